//! What holds on the current path: the checks that inputs passed, and the guards that the caller passed.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::chain::Chain;
use super::digest::digest;
use super::label::{Event, Label, Moment, Source};
use super::piece::{Bearing, Piece};
use crate::analysis::limits::Limit;
use crate::rules::models::Kinds;
use crate::rules::models::access::GuardKind;
use crate::syntax::ir::Name;

/// Identifies one test in the code.
pub type TestId = u64;

/// Tests, the latest first.
pub type Course = Chain<TestId>;

/// Marks in a path's course that are no tests: a branch asked about the caller, a layer let the request through, and
/// code that bugb cannot read was given the request.
pub const ABOUT_CALLER: TestId = 1;
pub const HANDED_ON: TestId = 2;
pub const ASKED_ELSEWHERE: TestId = 3;
/// The request was found to offer a credential.
pub const OFFERED: TestId = 4;
/// A layer hands on an error that it was given itself.
pub const FAULTED: TestId = 5;

/// The bits that are all set in a test of whether there is a caller or a credential at all.
const PRESENCE: TestId = 0xff_ffff_ff00;

pub fn as_presence(test: TestId) -> TestId {
    test | PRESENCE
}

pub fn asks_for_presence(test: TestId) -> bool {
    test & PRESENCE == PRESENCE
}

/// Past this many, only checks of inputs are kept.
const MANY_CHECKS: usize = Limit::RecordChecks.most();

const MAX_FAILED: usize = Limit::FailedTests.most();
/// How many checks are kept that show the same of one source.
const MAX_ALIKE: usize = Limit::AlikeChecks.most();

#[derive(Clone, Debug, Hash)]
pub struct Checked {
    pub test: TestId,
    pub source: Source,
    pub piece: Piece,
    pub proves: Kinds,
    pub doubts: Kinds,
    /// Why it falls short for the kinds that it seems meant for.
    pub weak: Option<(&'static str, Kinds)>,
    /// It shows only that the value is absent.
    pub absent: bool,
    pub at: Moment,
}

impl Checked {
    /// What it proves of a piece of a source that it covers, and what it may.
    pub fn shows(&self, source: Source, piece: Piece) -> (Kinds, Kinds) {
        let Bearing { surely, perhaps } = self.piece.bearing(piece, self.source == source);
        (self.proves & surely, (self.doubts | (self.proves - surely)) & perhaps)
    }
}

#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
pub struct Passed {
    pub test: TestId,
    pub kind: GuardKind,
    pub role: Name,
    /// For a library's guard, its name.
    pub library: Option<Name>,
    /// The inputs and records that an object check ties to the caller.
    pub subjects: Vec<Source>,
    /// What of the caller's identity is tested.
    pub tested: Option<Source>,
    pub everywhere: bool,
    pub at: Moment,
}

impl Passed {
    fn is(&self, other: &Self) -> bool {
        self.test == other.test && self.kind == other.kind && self.role == other.role && self.subjects == other.subjects
    }

    /// Whether passing either shows the same of the caller: that they are known, or that they have one role.
    pub fn asks_as(&self, other: &Self) -> bool {
        let is_of_caller = |guard: &Self| asks_for_presence(guard.test) || guard.library.is_some();
        self.kind == other.kind
            && match self.kind {
                GuardKind::Authentication => is_of_caller(self) && is_of_caller(other),
                GuardKind::Role => self.role == other.role && !self.role.is_empty(),
                GuardKind::Object => false,
            }
    }
}

#[derive(Clone, Debug, Default, Hash, Serialize, Deserialize)]
pub struct Guards(#[serde(with = "super::sharing::optional")] Option<Arc<Vec<Passed>>>);

impl std::ops::Deref for Guards {
    type Target = [Passed];

    fn deref(&self) -> &[Passed] {
        self.0.as_ref().map_or(&[], |guards| guards)
    }
}

impl<'g> IntoIterator for &'g Guards {
    type Item = &'g Passed;
    type IntoIter = std::slice::Iter<'g, Passed>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl Guards {
    pub fn edit(&mut self) -> &mut Vec<Passed> {
        Arc::make_mut(self.0.get_or_insert_default())
    }

    pub fn is_same(&self, other: &Self) -> bool {
        std::ptr::eq(&**self, &**other)
    }
}

#[derive(Clone, Debug, Default, Hash)]
pub struct Facts {
    pub checks: Chain<Checked>,
    pub guards: Guards,
    /// Tests that failed on some path to here. Where such a path joins one that passed, the test
    /// protects nothing; a path that merely went round the test leaves it in force in part.
    pub failed: Chain<TestId>,
    /// The tests whose failure chose the branches that lead here. A refusal here is theirs.
    pub course: Course,
    /// The status of a refusal that every path to here has sent.
    pub refused: Option<u16>,
    /// A refusal that some path to here has sent, and then carried on.
    pub answered: Option<Moment>,
    /// The response's media type, once it is set: whether it is markup.
    pub markup: Option<bool>,
}

/// Cheap to copy, since most branches establish nothing.
#[derive(Clone, Debug, Default, Hash)]
pub struct Known(Option<Arc<Facts>>);

static NOTHING: Facts = Facts {
    checks: Chain::EMPTY,
    guards: Guards(None),
    failed: Chain::EMPTY,
    course: Chain::EMPTY,
    refused: None,
    answered: None,
    markup: None,
};

impl std::ops::Deref for Known {
    type Target = Facts;

    fn deref(&self) -> &Facts {
        self.0.as_deref().unwrap_or(&NOTHING)
    }
}

fn bit_of(test: TestId) -> u128 {
    1 << (test >> 57)
}

impl Known {
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }

    pub fn edit(&mut self) -> &mut Facts {
        Arc::make_mut(self.0.get_or_insert_default())
    }

    pub fn failing(test: TestId) -> Self {
        let mut known = Self::default();
        known.fail(test);
        known
    }

    pub fn fail(&mut self, test: TestId) {
        if self.failed.len() < MAX_FAILED {
            self.edit().failed.push(test, 0, bit_of(test));
        }
    }

    pub fn turn(&mut self, test: TestId) {
        if self.course.len() < MAX_FAILED || test == HANDED_ON {
            self.edit().course.push(test, 0, 0);
        }
    }

    pub fn has_handed_on(&self, before: &Self) -> bool {
        self.course.after(&before.course).any(|test| *test == HANDED_ON)
    }

    /// A call is over, and its own branches explain nothing that comes after it.
    pub fn rewind_course(&mut self, before: &Self) {
        if self.course.len() > before.course.len() {
            let has_handed_on = self.has_handed_on(before);
            self.edit().course = before.course.clone();
            if has_handed_on {
                self.turn(HANDED_ON);
            }
        }
    }

    /// What holds on the side of a branch whose test shows `gained`.
    pub fn on_side(&self, gained: &Self) -> Self {
        let mut side = self.and(gained);
        gained.failed.iter().for_each(|test| side.turn(*test));
        side
    }

    pub fn is_signed_in(&self) -> bool {
        self.guards.iter().any(|guard| guard.kind == GuardKind::Authentication && guard.everywhere)
    }

    /// Its logins hold only on some paths.
    pub fn doubt_sign_in(&mut self) {
        if self.is_signed_in() {
            let guards = self.edit().guards.edit().iter_mut();
            guards.for_each(|guard| guard.everywhere &= guard.kind != GuardKind::Authentication);
        }
    }

    /// Whether the path has found no caller or no credential since `fork`.
    fn is_strangers(&self, fork: &Course) -> bool {
        self.course.after(fork).any(|test| asks_for_presence(*test))
    }

    fn has_failed(&self, test: TestId) -> bool {
        self.failed.having(bit_of(test)).any(|failed| *failed == test)
    }

    /// Forgets the failures since `before` that only some of a function's ways out had.
    pub fn keep_failures_of_all<'k>(&mut self, before: &Self, exits: impl Iterator<Item = &'k Self> + Clone) {
        let mut failed = self.failed.shared_with(&before.failed).clone();
        for test in self.failed.after(&failed.clone()) {
            if exits
                .clone()
                .all(|exit| exit.failed.after(exit.failed.shared_with(&before.failed)).any(|own| own == test))
            {
                failed.push(*test, 0, bit_of(*test));
            }
        }
        self.edit().failed = failed;
    }

    pub fn check(&mut self, check: Checked) {
        let limit = if check.source.input().is_some() { Limit::Checks.most() } else { MANY_CHECKS };
        let says_as_much = |own: &&Checked| {
            (own.source, own.piece) == (check.source, check.piece)
                && (check.proves - own.proves).is_empty()
                && (check.doubts - own.doubts - own.proves).is_empty()
        };
        let is_redundant = || self.checks.having(check.source.bit()).filter(says_as_much).nth(MAX_ALIKE - 1).is_some();
        if self.checks.len() < limit && !self.has_check(&check) && !is_redundant() {
            let digest = digest((check.source, check.piece, check.proves, check.doubts));
            let bit = check.source.bit();
            self.edit().checks.push(check, digest, bit);
        }
    }

    pub fn pass(&mut self, guard: Passed) {
        if self.has_failed(guard.test) {
            let old = std::mem::take(&mut self.edit().failed);
            old.iter().filter(|test| **test != guard.test).for_each(|test| self.fail(*test));
        }
        match self.guards.iter().position(|known| known.is(&guard)) {
            Some(at) if guard.everywhere && !self.guards[at].everywhere => {
                self.edit().guards.edit()[at].everywhere = true
            }
            Some(_) => {}
            None => self.edit().guards.edit().push(guard),
        }
    }

    /// Both hold.
    pub fn and(&self, other: &Self) -> Self {
        if self.is_empty() {
            return other.clone();
        }
        let mut both = self.clone();
        if !other.is_empty() && !self.is_same(other) {
            other.checks.after(other.checks.shared_with(&self.checks)).for_each(|check| both.check(check.clone()));
            other.guards.iter().for_each(|guard| both.pass(guard.clone()));
            other.failed.after(other.failed.shared_with(&self.failed)).for_each(|test| both.fail(*test));
            let facts = both.edit();
            facts.refused = other.refused.or(facts.refused);
            facts.answered = other.answered.clone().or(facts.answered.take());
            facts.markup = other.markup.or(facts.markup);
        }
        both
    }

    /// What holds here and did not hold `before`.
    pub fn since(&self, before: &Self) -> Self {
        if self.is_same(before) {
            return Self::default();
        }
        let mut gained = self.checks_since(before);
        if !self.guards.is_same(&before.guards) {
            let is_old =
                |guard: &Passed| before.guards.iter().any(|old| old.is(guard) && old.everywhere >= guard.everywhere);
            self.guards.iter().filter(|guard| !is_old(guard)).for_each(|guard| gained.pass(guard.clone()));
        }
        self.failed.after(self.failed.shared_with(&before.failed)).for_each(|test| gained.fail(*test));
        // Where a function's results are joined, this tells which of them is a stranger's.
        if let Some(test) = self.course.after(&before.course).find(|test| asks_for_presence(**test)) {
            gained.turn(*test);
        }
        let answered = self.answered.clone().filter(|_| before.answered.is_none());
        let markup = self.markup.filter(|_| self.markup != before.markup);
        if !gained.is_empty() || answered.is_some() || markup.is_some() {
            let facts = gained.edit();
            (facts.refused, facts.answered, facts.markup) =
                (self.refused.filter(|_| before.refused.is_none()), answered, markup);
        }
        gained
    }

    fn has_check(&self, check: &Checked) -> bool {
        self.checks.having(check.source.bit()).any(|own| {
            own.test == check.test
                && (own.source, own.piece) == (check.source, check.piece)
                && own.proves == check.proves
                && (check.doubts - own.doubts - own.proves).is_empty()
        })
    }

    /// One of the two paths was taken.
    pub fn join(&self, other: &Self) -> Self {
        if self.is_same(other) {
            return self.clone();
        }
        let (checks, failed) = (self.checks.shared_with(&other.checks), self.failed.shared_with(&other.failed));
        let same_guards = self.guards.is_same(&other.guards);
        let fork = self.course.shared_with(&other.course);
        let mut joined = Self(Some(Arc::new(Facts {
            checks: checks.clone(),
            guards: if same_guards { self.guards.clone() } else { Guards::default() },
            failed: failed.clone(),
            course: fork.clone(),
            refused: self.refused.and(other.refused),
            answered: self.answered.clone().or_else(|| other.answered.clone()),
            markup: self.markup.min(other.markup).or(self.markup).or(other.markup),
        })));
        if [self, other].iter().all(|side| side.course.after(fork).any(|test| *test == HANDED_ON)) {
            joined.turn(HANDED_ON);
        }
        for (side, rest) in [(self, other), (other, self)] {
            side.checks
                .after(checks)
                .filter_map(|check| rest.check_after_join(check))
                .for_each(|check| joined.check(check));
            if !same_guards {
                side.guards_after_join(rest, rest.is_strangers(fork)).for_each(|guard| joined.pass(guard));
            }
        }
        // Once the path that passed a test has joined the one that failed it, the failure has had its effect.
        for (side, rest) in [(self, other), (other, self)] {
            for test in side.failed.after(failed) {
                let is_spent = rest.checks.after(checks).any(|check| check.test == *test)
                    && joined.checks.after(checks).all(|check| check.test != *test);
                let is_known = joined.failed.after(failed).any(|known| known == test);
                if !is_spent && !is_known && !joined.guards.iter().any(|guard| guard.test == *test) {
                    joined.fail(*test);
                }
            }
        }
        joined
    }

    fn guards_after_join<'k>(&'k self, rest: &'k Self, is_strangers: bool) -> impl Iterator<Item = Passed> {
        let others = || rest.guards.iter().filter(|theirs| !self.guards.iter().any(|own| own.test == theirs.test));
        let has_another = others().next().is_some();
        // A login that is tested only if one is offered refuses nobody who offers none.
        let is_optional =
            is_strangers && !others().any(|other| other.kind == GuardKind::Authentication && other.everywhere);
        self.guards.iter().filter_map(move |guard| match rest.guards.iter().find(|theirs| theirs.is(guard)) {
            Some(theirs) => Some(Passed { everywhere: guard.everywhere && theirs.everywhere, ..guard.clone() }),
            None if !has_another && rest.has_failed(guard.test) => None,
            None if is_optional && guard.kind == GuardKind::Authentication => None,
            None => {
                let everywhere = guard.everywhere && others().any(|other| other.everywhere && other.asks_as(guard));
                Some(Passed { everywhere, ..guard.clone() })
            }
        })
    }

    /// What is left of another path's check once that path has joined this one.
    fn check_after_join(&self, check: &Checked) -> Option<Checked> {
        let (mut proves, mut hedges) = (Kinds::NONE, Kinds::NONE);
        for own in self.checks_on(check.source) {
            let (surely, perhaps) = own.shows(check.source, check.piece);
            proves |= surely;
            hedges |= surely | perhaps;
        }
        if !check.absent && !self.has_failed(check.test) {
            hedges = Kinds::ALL;
        }
        let (proves, doubts) = (check.proves & proves, (check.proves | check.doubts) & hedges);
        let weak = check.weak.filter(|_| hedges == Kinds::ALL || self.has_check(check));
        (!doubts.is_empty() || weak.is_some()).then(|| Checked { proves, doubts, weak, ..check.clone() })
    }

    pub fn any_of<'a>(paths: impl IntoIterator<Item = &'a Self>) -> Option<Self> {
        let mut paths: SmallVec<[&Self; 4]> = paths.into_iter().collect();
        if paths.len() > 2 {
            // A stranger's path comes last, since a join forgets the course that shows it to be one.
            let fork = paths.iter().fold(&paths[0].course, |fork, path| fork.shared_with(&path.course));
            paths.sort_by_key(|path| path.is_strangers(fork));
        }
        let (first, rest) = paths.split_first()?;
        Some(rest.iter().fold((*first).clone(), |all, path| all.join(path)))
    }

    pub fn checks_on(&self, source: Source) -> impl Iterator<Item = &Checked> {
        let bits = if self.checks.is_empty() { 0 } else { source.covering_bits() };
        self.checks.having(bits).filter(move |check| check.source.covers(&source))
    }

    pub fn concerns(&self, label: &Label) -> bool {
        self.checks_on(label.source).next().is_some()
    }

    /// Writes the checks in force into a label, which then keeps them wherever it goes.
    pub fn apply(&self, label: &mut Label) {
        for check in self.checks_on(label.source) {
            let (proves, doubts) = check.shows(label.source, label.piece);
            if check.absent {
                label.cleared |= proves;
                label.doubted |= doubts;
                continue;
            }
            label.protect(&check.at, proves, doubts);
            let is_noted =
                || label.events().any(|it| it.at.site == check.at.site && matches!(it.event, Event::Weak(..)));
            if let Some((why, kinds)) = check.weak.filter(|_| !is_noted()) {
                label.note(&check.at, Event::Weak(why.into(), kinds));
            }
        }
    }

    /// The label of a piece of the value. It takes along the checks of a larger piece, which would not cover it later.
    pub fn narrowed(&self, label: &Label, piece: Piece) -> Label {
        let mut label = label.clone();
        if label.is_input() {
            if label.piece != Piece::Whole {
                self.apply(&mut label);
            }
            label.piece = piece;
        }
        label
    }

    /// Only the checks of inputs that hold here and did not hold `before`.
    pub fn checks_since(&self, before: &Self) -> Self {
        let mut gained = Self::default();
        self.checks.after(self.checks.shared_with(&before.checks)).for_each(|check| gained.check(check.clone()));
        gained
    }

    /// A digest of the checks that can bear on a label. For a whole part of a request, that may be any.
    pub fn shown_of(&self, label: &Label) -> u64 {
        if label.is_raw() && label.is_input() && label.source.last_field().is_none() {
            return self.checks.digest();
        }
        self.checks_on(label.source)
            .map(|check| digest((check.piece, check.proves, check.doubts)))
            .fold(0, u64::wrapping_add)
    }

    pub fn guards_digest(&self) -> u64 {
        let guards = self.guards.iter().map(|guard| digest((guard.test, guard.everywhere)));
        guards.fold(digest((self.refused, self.markup)), u64::wrapping_add)
    }

    pub fn digest(&self) -> u64 {
        self.guards_digest().wrapping_add(self.checks.digest())
    }
}

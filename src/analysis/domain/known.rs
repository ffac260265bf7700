//! What holds on the current path: the checks that inputs passed, and the guards that the caller passed.

use std::sync::Arc;

use super::digest;
use super::label::{Event, Label, Moment, Source};
use crate::rules::models::Kinds;
use crate::rules::models::access::GuardKind;
use crate::syntax::ir::Name;

/// Identifies one test in the code.
pub type TestId = u64;

const MAX_CHECKS: usize = 96;

#[derive(Clone, Debug)]
pub struct Checked {
    pub test: TestId,
    pub source: Source,
    pub proves: Kinds,
    pub doubts: Kinds,
    /// Why it falls short for the kinds that it seems meant for.
    pub weak: Option<(&'static str, Kinds)>,
    /// It shows only that the value is absent.
    pub absent: bool,
    pub at: Moment,
}

#[derive(Clone, Debug)]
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
}

#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub checks: Vec<Checked>,
    pub guards: Vec<Passed>,
    /// Tests that failed on some path to here. Where such a path joins one that passed, the test
    /// protects nothing; a path that merely went round the test leaves it in force in part.
    pub failed: Vec<TestId>,
    /// The status of a refusal that every path to here has sent.
    pub refused: Option<u16>,
    /// A refusal that some path to here has sent, and then carried on.
    pub answered: Option<Moment>,
    /// The response's media type, once it is set: whether it is markup.
    pub markup: Option<bool>,
}

/// Cheap to copy, since most branches establish nothing.
#[derive(Clone, Debug, Default)]
pub struct Known(Option<Arc<Facts>>);

static NOTHING: Facts =
    Facts { checks: Vec::new(), guards: Vec::new(), failed: Vec::new(), refused: None, answered: None, markup: None };

impl std::ops::Deref for Known {
    type Target = Facts;

    fn deref(&self) -> &Facts {
        self.0.as_deref().unwrap_or(&NOTHING)
    }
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
        if !self.failed.contains(&test) {
            self.edit().failed.push(test);
        }
    }

    pub fn check(&mut self, check: Checked) {
        let facts = self.edit();
        let full = facts.checks.len() >= MAX_CHECKS;
        match facts.checks.iter_mut().find(|known| known.test == check.test && known.source == check.source) {
            Some(known) => (known.proves, known.doubts) = (known.proves | check.proves, known.doubts | check.doubts),
            None if !full => facts.checks.push(check),
            None => {}
        }
    }

    pub fn pass(&mut self, guard: Passed) {
        let facts = self.edit();
        facts.failed.retain(|test| *test != guard.test);
        match facts.guards.iter_mut().find(|known| known.is(&guard)) {
            Some(known) => known.everywhere |= guard.everywhere,
            None => facts.guards.push(guard),
        }
    }

    /// Both hold.
    pub fn and(&self, other: &Self) -> Self {
        if self.is_empty() {
            return other.clone();
        }
        let mut both = self.clone();
        if !other.is_empty() && !self.is_same(other) {
            other.checks.iter().for_each(|check| both.check(check.clone()));
            other.guards.iter().for_each(|guard| both.pass(guard.clone()));
            other.failed.iter().for_each(|test| both.fail(*test));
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
        let is_old =
            |guard: &Passed| before.guards.iter().any(|old| old.is(guard) && old.everywhere >= guard.everywhere);
        let facts = Facts {
            checks: self.checks.iter().filter(|check| !before.has_check(check)).cloned().collect(),
            guards: self.guards.iter().filter(|guard| !is_old(guard)).cloned().collect(),
            failed: self.failed.iter().filter(|test| !before.failed.contains(test)).copied().collect(),
            refused: self.refused.filter(|_| before.refused.is_none()),
            answered: self.answered.clone().filter(|_| before.answered.is_none()),
            markup: self.markup.filter(|_| self.markup != before.markup),
        };
        let nothing = facts.checks.is_empty() && facts.guards.is_empty() && facts.failed.is_empty();
        if nothing && facts.answered.is_none() && facts.markup.is_none() {
            Self::default()
        } else {
            Self(Some(facts.into()))
        }
    }

    fn has_check(&self, check: &Checked) -> bool {
        self.checks.iter().any(|own| own.test == check.test && own.source == check.source && own.proves == check.proves)
    }

    /// One of the two paths was taken.
    pub fn join(&self, other: &Self) -> Self {
        if self.is_same(other) {
            return self.clone();
        }
        let mut joined = Self::default();
        for (side, rest) in [(self, other), (other, self)] {
            side.checks.iter().filter_map(|check| rest.check_after_join(check)).for_each(|check| joined.check(check));
            let has_another = rest.guards.iter().any(|theirs| !side.guards.iter().any(|own| own.test == theirs.test));
            for guard in &side.guards {
                match rest.guards.iter().find(|theirs| theirs.is(guard)) {
                    Some(theirs) => {
                        joined.pass(Passed { everywhere: guard.everywhere && theirs.everywhere, ..guard.clone() })
                    }
                    None if rest.failed.contains(&guard.test) && !has_another => {}
                    None => joined.pass(Passed { everywhere: false, ..guard.clone() }),
                }
            }
        }
        for test in self.failed.iter().chain(&other.failed) {
            if !joined.guards.iter().any(|guard| guard.test == *test) {
                joined.fail(*test);
            }
        }
        let facts = joined.edit();
        facts.refused = self.refused.and(other.refused);
        facts.answered = self.answered.clone().or_else(|| other.answered.clone());
        facts.markup = self.markup.min(other.markup).or(self.markup).or(other.markup);
        joined
    }

    /// What is left of another path's check once that path has joined this one.
    fn check_after_join(&self, check: &Checked) -> Option<Checked> {
        let (mut proves, mut hedges) = (Kinds::NONE, Kinds::NONE);
        for own in self.checks.iter().filter(|own| own.source.covers(&check.source)) {
            proves |= own.proves;
            hedges |= own.proves | own.doubts;
        }
        if !self.failed.contains(&check.test) && !check.absent {
            hedges = Kinds::ALL;
        }
        let (proves, doubts) = (check.proves & proves, (check.proves | check.doubts) & hedges);
        let weak = check.weak.filter(|_| hedges == Kinds::ALL || self.has_check(check));
        (!doubts.is_empty() || weak.is_some()).then(|| Checked { proves, doubts, weak, ..check.clone() })
    }

    pub fn any_of<'a>(paths: impl IntoIterator<Item = &'a Self>) -> Option<Self> {
        let mut paths = paths.into_iter();
        let first = paths.next()?.clone();
        Some(paths.fold(first, |all, path| all.join(path)))
    }

    pub fn concerns(&self, label: &Label) -> bool {
        self.checks.iter().any(|check| check.source.covers(&label.source))
    }

    /// Writes the checks in force into a label, which then keeps them wherever it goes.
    pub fn apply(&self, label: &mut Label) {
        let source = label.source;
        for check in self.checks.iter().filter(|check| check.source.covers(&source)) {
            if check.absent {
                label.cleared |= check.proves;
                label.doubted |= check.doubts;
                continue;
            }
            label.protect(&check.at, check.proves, check.doubts);
            if let Some((why, kinds)) = check.weak.filter(|_| label.events().all(|seen| seen.at.site != check.at.site))
            {
                label.note(&check.at, Event::Weak(why, kinds));
            }
        }
    }

    pub fn digest(&self) -> u64 {
        let checks = self.checks.iter().map(|check| digest((check.source, check.proves, check.doubts)));
        let guards = self.guards.iter().map(|guard| digest((guard.test, guard.everywhere)));
        checks.chain(guards).fold(digest((self.refused, self.markup)), u64::wrapping_add)
    }
}

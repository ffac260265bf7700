//! A test of the caller's permission that a function loses, while the work after it stays.
//!
//! No route says who the caller is here, so the test is known by its words and by the refusal that it leads to.

use rustc_hash::FxHashMap;

use super::comparison::{Comparison, lost};
use super::outline::{Mention, Outline, Refusal};
use super::wording::Removal;
use crate::analysis::domain::label::Site;
use crate::analysis::facts::Seen;
use crate::analysis::words::{self, WORDS};

/// How often each version of the file uses each name that bears on permissions.
pub(super) struct Permissions<'o> {
    counts: [FxHashMap<&'o str, usize>; 2],
    tip: &'o [Outline],
}

/// A refusal that asks about the caller.
struct Gate<'o> {
    refusal: &'o Refusal,
    /// Each name that is about the caller, with the outcome of its test that is refused.
    signs: Vec<(&'o str, bool)>,
    mentions: Vec<&'o Mention>,
}

fn is_about_caller(name: &str) -> bool {
    words::names_owner(name) || WORDS.about_caller.matches(name)
}

fn gates<'o>(outline: &'o Outline) -> Vec<Gate<'o>> {
    let gate = |refusal: &'o Refusal| {
        let tested = refusal
            .tests
            .iter()
            .flat_map(|(at, outcome)| outline.mentions[at.clone()].iter().map(move |it| (it, *outcome)));
        let names = tested.clone().flat_map(|(mention, outcome)| mention.names().map(move |name| (name, outcome)));
        let gate = Gate {
            refusal,
            signs: names.filter(|(name, _)| is_about_caller(name)).collect(),
            mentions: tested.map(|(mention, _)| mention).collect(),
        };
        let demands = |name: &str| words::names_assertion(name) && words::names_permission(name.into());
        (!gate.signs.is_empty() && (!refusal.is_call || gate.callees().any(demands))).then_some(gate)
    };
    outline.refusals.iter().filter_map(gate).collect()
}

impl<'o> Gate<'o> {
    fn callees(&self) -> impl Iterator<Item = &'o str> + '_ {
        self.mentions.iter().filter_map(|&mention| mention.callee())
    }

    fn is_about_ownership(&self) -> bool {
        let owners = self.signs.iter().filter(|(name, _)| words::names_owner(name)).count();
        let mut names = self.mentions.iter().flat_map(|mention| mention.names());
        (self.refusal.compares && owners > 1) || names.any(|name| WORDS.about_ownership.matches(name))
    }

    /// It lets only an administrator through, and so may stand in for any other.
    fn overrides(&self) -> bool {
        self.refusal.tests.len() == 1
            && self.signs.iter().any(|(name, refused)| !refused && WORDS.overriding_test.matches(name))
    }

    /// Whether the base's run shows that it could never refuse.
    fn was_idle(&self, outline: &Outline, seen: &Seen) -> bool {
        let start = |site: &Site| (site.function, site.span.line, site.span.column);
        let own = start(&Site { function: outline.function, span: self.refusal.span });
        !self.refusal.is_call && !seen.starved && seen.alone.forks.iter().all(|fork| start(fork) != own)
    }
}

impl<'o> Permissions<'o> {
    /// `None` if the file gains any such name, which may be the same test in another form.
    pub fn of(versions: [&'o [Outline]; 2]) -> Option<Self> {
        let counts = versions.map(|outlines| {
            let mut counts = FxHashMap::<&str, usize>::default();
            let names = outlines.iter().flat_map(|outline| &outline.mentions).flat_map(Mention::names);
            names.for_each(|name| *counts.entry(name).or_default() += 1);
            counts
        });
        let has_grown = |(name, count): (&&str, &usize)| match counts[0].get(name) {
            Some(old) => count > old && is_about_caller(name),
            None => is_about_caller(name) || words::names_gate((*name).into()),
        };
        (!counts[1].iter().any(has_grown)).then_some(Self { counts, tip: versions[1] })
    }

    /// `seen` is the base's run of the function.
    pub fn lost(
        &self,
        [old, new]: [&Outline; 2],
        seen: Option<&Seen>,
        is_idle: &dyn Fn(&str) -> bool,
    ) -> Option<Removal<'static>> {
        let subject = Gates { file: self, versions: [old, new], gates: [gates(old), gates(new)], seen, is_idle };
        let gate = &subject.gates[0][lost(&subject)?.0];
        let work = work_after(gate.refusal, [old, new])?;
        let (rule, message) = match gate.is_about_ownership() {
            true => ("idor", "The test of whose this is has gone, and the code after it has not."),
            false => (
                "missing-authorization",
                "The test of the caller's permission has gone, and the code after it has not.",
            ),
        };
        let left = Site { function: new.function, span: work.span };
        Some(Removal { rule, left, line: gate.refusal.span.line, defence: "permission", message: message.to_owned() })
    }

    /// Whether the function now calls another of its file that tests the caller.
    fn calls_new_helper(&self, [old, new]: [&Outline; 2]) -> bool {
        let mut added = new
            .mentions
            .iter()
            .filter_map(Mention::callee)
            .filter(|name| old.mentions.iter().all(|it| it.callee() != Some(name)));
        added.any(|name| self.tip.iter().any(|it| it.name.rsplit('.').next() == Some(name) && !gates(it).is_empty()))
    }
}

/// One function's tests of the caller.
struct Gates<'g> {
    file: &'g Permissions<'g>,
    versions: [&'g Outline; 2],
    gates: [Vec<Gate<'g>>; 2],
    seen: Option<&'g Seen>,
    is_idle: &'g dyn Fn(&str) -> bool,
}

impl Comparison for Gates<'_> {
    /// A position among the base's gates.
    type Defence = usize;

    fn effective(&self) -> impl Iterator<Item = usize> {
        let could_refuse = |at: &usize| !self.seen.is_some_and(|it| self.gates[0][*at].was_idle(self.versions[0], it));
        (0..self.gates[0].len()).filter(could_refuse)
    }

    fn is_gone(&self, at: usize) -> bool {
        let ([had, has], counts) = (&self.gates, &self.file.counts);
        let count = |gates: &[Gate], sign: (&str, bool)| gates.iter().filter(|gate| gate.signs.contains(&sign)).count();
        let (gate, has_left_file) = (&had[at], |name: &str| counts[1].get(name) < counts[0].get(name));
        let is_inverted = |&(name, refused): &(&str, bool)| {
            gate.callees().any(|callee| callee == name) && count(has, (name, !refused)) > count(had, (name, !refused))
        };
        gate.signs.iter().all(|&sign| count(has, sign) < count(had, sign))
            && (gate.signs.iter().any(|(name, _)| has_left_file(name)) || gate.signs.iter().any(is_inverted))
            && work_after(gate.refusal, self.versions).is_some()
            // This reads other files, so it comes last.
            && !gate.callees().any(self.is_idle)
    }

    fn is_made_up_for(&self, at: usize) -> bool {
        let gate = &self.gates[0][at];
        (!gate.is_about_ownership() && !gate.overrides() && self.gates[1].iter().any(Gate::overrides))
            || self.file.calls_new_helper(self.versions)
    }

    fn rank(&self, at: usize) -> impl Ord {
        let texts = |gate: &Gate| gate.mentions.iter().map(|it| it.word().to_owned()).collect::<Vec<_>>();
        self.gates[1].iter().any(|kept| texts(kept) == texts(&self.gates[0][at]))
    }
}

/// The tip's mention of the first thing that the refusal guarded, if the tip does it as often as the base did.
fn work_after(refusal: &Refusal, [old, new]: [&Outline; 2]) -> Option<Mention> {
    let mut later = old.mentions[refusal.next..].iter().filter(|it| !it.refuses);
    let first = later.clone().find(|it| it.callee().is_some()).or_else(|| later.next())?;
    let is_alike = |it: &&Mention| !it.refuses && it.word() == first.word();
    let kept = new.mentions.iter().filter(is_alike);
    let is_kept = kept.clone().count() >= old.mentions.iter().filter(is_alike).count();
    kept.min_by_key(|it| it.span.line.abs_diff(refusal.span.line)).filter(|_| is_kept).cloned()
}

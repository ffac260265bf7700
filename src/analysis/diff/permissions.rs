//! A test of the caller's permission that a function loses, while the work after it stays.
//!
//! No route says who the caller is here. A test counts if its failing side keeps the work from running. It is about the
//! caller if that side answers as a stranger is answered, or if the test names both the caller and a right.

use rustc_hash::{FxHashMap, FxHashSet};

use super::comparison::{Comparison, lost};
use super::outline::{Exit, Mention, Outline, Refusal};
use super::wording::Removal;
use crate::analysis::domain::label::Site;
use crate::analysis::facts::Seen;
use crate::analysis::words::{self, WORDS};

/// How often each version of the file uses each name that bears on permissions.
pub(super) struct Permissions<'o> {
    counts: [FxHashMap<&'o str, usize>; 2],
    /// In each version, the functions that do nothing but refuse some callers by throwing.
    sentries: [FxHashSet<&'o str>; 2],
    tip: &'o [Outline],
}

/// A refusal that asks about the caller.
struct Gate<'o> {
    refusal: &'o Refusal,
    /// Each name that is about the caller, with the outcome of its test that is refused.
    signs: Vec<(&'o str, bool)>,
    mentions: Vec<&'o Mention>,
    /// Why losing it is only a question.
    doubt: Option<&'static str>,
}

fn is_about_caller(name: &str) -> bool {
    words::names_owner(name) || WORDS.about_caller.matches(name)
}

fn gates<'o>(outline: &'o Outline, sentries: &FxHashSet<&str>) -> Vec<Gate<'o>> {
    let gate = |refusal: &'o Refusal| {
        let tested = refusal
            .tests
            .iter()
            .flat_map(|(at, outcome)| outline.mentions[at.clone()].iter().map(move |it| (it, *outcome)));
        let names = tested.clone().flat_map(|(mention, outcome)| mention.names().map(move |name| (name, outcome)));
        let gate = Gate {
            refusal,
            signs: names.clone().filter(|(name, _)| is_about_caller(name)).collect(),
            mentions: tested.map(|(mention, _)| mention).collect(),
            doubt: None,
        };
        let demands = |name: &str| words::names_assertion(name) && words::names_permission(name.into());
        match refusal.exit {
            Exit::Call if gate.callees().any(|it| sentries.contains(it)) => {
                Some(Gate { signs: names.collect(), ..gate })
            }
            Exit::Call => (!gate.signs.is_empty() && gate.callees().any(demands)).then_some(gate),
            _ if refusal.denies && gate.signs.is_empty() => {
                let doubt = Some("it refused the request, and bugb cannot tell whom it kept out");
                Some(Gate { signs: names.collect(), doubt, ..gate }).filter(|it| !it.signs.is_empty())
            }
            _ if refusal.denies => Some(gate),
            _ if !gate.asks_for_right() => None,
            Exit::Throws => Some(gate),
            _ => {
                Some(Gate { doubt: Some("it only returned, and bugb cannot tell whether that was a refusal"), ..gate })
            }
        }
    };
    outline.refusals.iter().filter_map(gate).collect()
}

fn sentries(outlines: &[Outline]) -> FxHashSet<&str> {
    let only_refuses = |outline: &&Outline| {
        let is_last = |gate: &Gate| outline.mentions[gate.refusal.next..].iter().all(|it| it.callee().is_none());
        let throws = |gate: &Gate| gate.doubt.is_none() && matches!(gate.refusal.exit, Exit::Throws | Exit::Answers);
        gates(outline, &FxHashSet::default()).last().is_some_and(|gate| throws(gate) && is_last(gate))
    };
    outlines.iter().filter(only_refuses).filter_map(|it| it.name.rsplit('.').next()).collect()
}

impl<'o> Gate<'o> {
    fn callees(&self) -> impl Iterator<Item = &'o str> + '_ {
        self.mentions.iter().filter_map(|&mention| mention.callee())
    }

    /// Whether it turns away a caller who lacks something. That a value is missing says nothing of rights.
    fn asks_for_right(&self) -> bool {
        let names = || self.mentions.iter().flat_map(|mention| mention.names());
        let is_caller = |name: &str| WORDS.identity.is_meant_by(name) || WORDS.personal_owner.is_meant_by(name);
        let is_right = |name: &str| WORDS.about_caller.matches(name);
        let is_flag = |name: &str| words::names_check(name) || WORDS.privilege_flag.is_meant_by(name);
        let is_lacking = self.signs.iter().any(|(_, refused)| !refused);
        let compares_owners = self.refusal.compares && self.signs.len() > 1;
        let tests_right = names().any(|it| is_right(it) && (is_flag(it) || self.refusal.compares));
        is_lacking && names().any(is_caller) && (compares_owners || tests_right)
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
        self.refusal.exit != Exit::Call && !seen.starved && seen.alone.forks.iter().all(|fork| start(fork) != own)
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
        (!counts[1].iter().any(has_grown)).then(|| Self { counts, sentries: versions.map(sentries), tip: versions[1] })
    }

    /// `seen` is the base's run of the function.
    pub fn lost(
        &self,
        [old, new]: [&Outline; 2],
        seen: Option<&Seen>,
        is_idle: &dyn Fn(&str) -> bool,
    ) -> Option<Removal<'static>> {
        let gates = [gates(old, &self.sentries[0]), gates(new, &self.sentries[1])];
        let subject = Gates { file: self, versions: [old, new], gates, seen, is_idle };
        let (at, doubt) = lost(&subject)?;
        let gate = &subject.gates[0][at];
        let work = work_after(gate.refusal, [old, new])?;
        let (rule, message) = match gate.is_about_ownership() {
            true => ("idor", "The test of whose this is has gone, and the code after it has not."),
            false => (
                "missing-authorization",
                "The test of the caller's permission has gone, and the code after it has not.",
            ),
        };
        let left = Site { function: new.function, span: work.span };
        Some(Removal {
            rule,
            left,
            line: gate.refusal.span.line,
            defence: "permission",
            message: message.to_owned(),
            doubt,
        })
    }

    /// Whether a function of this name in the tip's file tests the caller.
    fn has_gate(&self, name: &str) -> bool {
        self.tip.iter().any(|it| it.name.rsplit('.').next() == Some(name) && !gates(it, &self.sentries[1]).is_empty())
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
        let [old, new] = self.versions.map(|it| it.mentions.iter().filter_map(Mention::callee));
        let mut added = new.filter(|name| old.clone().all(|had| had != *name));
        // Nothing says what a test that is known only by its answer was about, so any new test or call may be the same.
        let is_vague = gate.doubt.is_some();
        (!gate.is_about_ownership() && !gate.overrides() && self.gates[1].iter().any(Gate::overrides))
            || (is_vague && self.gates[1].len() >= self.gates[0].len())
            || added.any(|name| is_vague || self.file.has_gate(name))
    }

    fn doubt(&self, at: usize) -> Option<String> {
        self.gates[0][at].doubt.map(str::to_owned)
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

//! What shows only against a base: a check or a guard that it had, and that the tip lacks.

use std::collections::BTreeSet;

use super::lost_checks::lost_checks;
use super::lost_guards::lost_guards;
use super::newcomers::{add_newcomers, is_edited};
use super::routes::Pairing;
use crate::analysis::DoubtKind;
use crate::analysis::audits::missing_guard::{AUTHENTICATION, AUTHORIZATION};
use crate::analysis::output::{Analysis, Confidence, EntryPoint, Flaw, Posture, Strength};

/// The tip's flaws, with those that every base was protected from raised to high confidence.
pub fn flaws_against(tip: &Analysis, bases: &[&Analysis]) -> Vec<Flaw> {
    let mut flaws = tip.flaws.clone();
    let Some((first, others)) = bases.split_first() else { return flaws };
    let lost_since = |base: &Analysis| {
        let pairing = Pairing::new(tip, base);
        [lost_checks(tip, base, &pairing), lost_guards(tip, &pairing)].concat()
    };
    let mut lost = lost_since(first);
    for base in others {
        let also = lost_since(base);
        lost.retain_mut(|flaw| {
            let other = also.iter().find(|other| is_same(flaw, other));
            if let Some(weaker) = other.filter(|other| other.confidence < flaw.confidence) {
                (flaw.confidence, flaw.doubt) = (weaker.confidence, weaker.doubt.clone());
            }
            other.is_some()
        });
    }
    for flaw in flaws.iter_mut().filter(|flaw| bases.iter().any(|base| was_as_open(base, flaw))) {
        let why = "was as open before this change; only its siblings make it stand out now";
        *flaw = flaw.clone().doubted(DoubtKind::Guard, format!("{} {why}", flaw.entry.label()));
    }
    lost.retain(|lost| flaws.iter().all(|flaw| !is_same(flaw, lost) || flaw.confidence <= lost.confidence));
    flaws.retain(|flaw| lost.iter().all(|lost| !is_same(flaw, lost)));
    flaws.extend(lost);
    add_newcomers(tip, bases, &mut flaws);
    // Where the access itself shows the loss of an object check, the route need not say so too.
    let is_new_access = |flaw: &&Flaw| {
        (flaw.rule.as_str(), flaw.confidence) == ("idor", Confidence::High)
            && flaw.input.is_some()
            && !bases.iter().any(|base| base.was_certain_of(flaw))
    };
    let shown: Vec<_> = flaws.iter().filter(is_new_access).map(|flaw| flaw.entry.clone()).collect();
    flaws.retain(|flaw| {
        flaw.rule != "idor" || flaw.input.is_some() || !flaw.also_cwe.is_empty() || !shown.contains(&flaw.entry)
    });
    flaws
}

/// A change that guards a route's siblings makes the route stand out, but takes nothing from it.
fn was_as_open(base: &Analysis, flaw: &Flaw) -> bool {
    let is_same_route = |(old, was): &(&EntryPoint, &Posture)| {
        let kinds = |point: &EntryPoint| point.guards.iter().map(|guard| guard.kind).collect::<BTreeSet<_>>();
        (&old.route, &old.method, &old.handler_name)
            == (&flaw.entry.route, &flaw.entry.method, &flaw.entry.handler_name)
            && was.followed
            && kinds(old) == kinds(&flaw.entry)
    };
    let was_open = match flaw.rule.as_str() {
        _ if flaw.confidence != Confidence::High => false,
        "idor" if flaw.input.is_some() => {
            base.suspects.iter().any(|(old, was)| *was == Strength::Checks(0) && old.is_like(flaw))
        }
        AUTHENTICATION | AUTHORIZATION | "idor" => {
            base.flaws.iter().chain(base.newcomers.iter().map(|it| &it.flaw)).any(|old| old.is_like(flaw))
                || !is_edited(&flaw.entry, &[base])
        }
        _ => false,
    };
    was_open && base.routes().any(|route| is_same_route(&route)) && !base.was_certain_of(flaw)
}

fn is_same(first: &Flaw, second: &Flaw) -> bool {
    first.is_like(second) && (&first.place, &first.entry.handler) == (&second.place, &second.entry.handler)
}

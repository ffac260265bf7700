//! What shows only against a base: a check or a guard that it had, and that the tip lacks.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::lost_checks::lost_checks;
use super::lost_guards::lost_guards;
use super::newcomers::{add_newcomers, is_edited};
use super::routes::Pairing;
use crate::analysis::DoubtKind;
use crate::analysis::audits::missing_guard::{AUTHENTICATION, AUTHORIZATION};
use crate::analysis::output::{Analysis, Confidence, EntryPoint, Flaw, Posture, Protection, Strength};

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
    flaws.retain_mut(|flaw| {
        let Some(base) = bases.iter().find(|base| was_as_open(tip, base, flaw)) else { return true };
        let why = "was as open before this change; only its siblings make it stand out now";
        *flaw = flaw.clone().doubted(DoubtKind::Guard, format!("{} {why}", flaw.entry.label()));
        // Where the base had the same finding, it is an old one. Otherwise only a new guard nearby is a reason to ask.
        base.flaws.iter().any(|old| old.is_like(flaw)) || guards_an_old_route(tip, base)
    });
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

fn guards_an_old_route(tip: &Analysis, base: &Analysis) -> bool {
    let had: FxHashMap<_, _> = base.entry_points.iter().map(|it| ((&it.method, &it.route), it.guards.len())).collect();
    tip.entry_points.iter().any(|it| had.get(&(&it.method, &it.route)).is_some_and(|had| *had < it.guards.len()))
}

/// A change that guards a route's siblings makes the route stand out, but takes nothing from it.
fn was_as_open(tip: &Analysis, base: &Analysis, flaw: &Flaw) -> bool {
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
            let is_its = |it: &&Protection| it.source_shape == flaw.source_shape && it.entry == flaw.entry.label();
            let now = || tip.protections.iter().filter(is_its).map(|it| it.strength).max();
            let is_no_weaker = |was: Strength| was == Strength::Checks(0) || now() >= Some(was);
            base.suspects.iter().any(|(old, was)| old.is_like(flaw) && is_no_weaker(*was))
                || (base.newcomers.iter().any(|old| old.flaw.is_like(flaw)) && is_no_weaker(Strength::Proven))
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

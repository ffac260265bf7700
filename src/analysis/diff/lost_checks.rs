//! A defence that stood between an entry point's input and a sink or a record.

use std::borrow::Cow;

use super::losses::{Loss, losses};
use super::routes::Pairing;
use super::wording::with_loss;
use crate::analysis::output::{Analysis, Confidence, Flaw, Guard, Place, Strength};
use crate::analysis::passage::{Defence, Passage, Weight};
use crate::rules::models::access::GuardKind;
use crate::rules::models::routing::EntryKind;

pub(super) fn lost_checks(tip: &Analysis, base: &Analysis, pairing: &Pairing) -> Vec<Flaw> {
    let labels = pairing.new_labels();
    let relabelled = |passages: &mut Cow<[Passage]>| {
        for passage in if labels.is_empty() { &mut [][..] } else { passages.to_mut() } {
            passage.entry = labels.get(&passage.entry).unwrap_or(&passage.entry).clone();
        }
    };
    let (mut before, mut ties_before, ties) = (Cow::from(&base.passages), Cow::from(ties_of(base)), ties_of(tip));
    [&mut before, &mut ties_before].into_iter().for_each(relabelled);
    let of_flows = losses(&before, &tip.passages).into_iter().map(|loss| (&tip.passages[loss.now], loss));
    let of_records = losses(&ties_before, &ties).into_iter().map(|loss| (&ties[loss.now], loss));
    of_flows.chain(of_records).filter_map(|(now, loss)| flaw_of(tip, base, now, &loss)).collect()
}

fn flaw_of(tip: &Analysis, base: &Analysis, now: &Passage, loss: &Loss) -> Option<Flaw> {
    let is_shown_by = |flaw: &&Flaw| {
        (flaw.rule.as_str(), &flaw.source_shape, &flaw.place) == (now.rule.as_str(), &now.value, &now.place)
            && flaw.entry.label() == now.entry
            && flaw.entry.kind != EntryKind::Queue
    };
    let flaw = tip.suspects.iter().map(|(flaw, _)| flaw).chain(&tip.flaws).find(is_shown_by)?;
    let was_certain = base.was_certain_of(flaw);
    let is_still_made = now.count(loss.defence, Weight::Cover) >= loss.had.count(loss.defence, Weight::Cover);
    let is_settled = match flaw.confidence {
        _ if flaw.rule == "idor" => was_certain || flaw.confidence == Confidence::High || has_new_role(flaw, base),
        // A check that is still made, and was already too weak, has taken nothing from the flow.
        Confidence::High => !was_certain || is_still_made,
        Confidence::Medium => false,
        Confidence::Low => loss.doubt.is_some(),
    };
    let mut lost = (!is_settled).then(|| with_loss(flaw.clone(), loss))?;
    if was_certain {
        // The flaw is old, so what it has lost is a finding of its own.
        lost.sink_shape = format!("{} without {}", flaw.sink_shape, loss.defence.name);
    }
    Some(lost)
}

/// An owner's check may have given way to an administrator's role, or to a role in the record.
fn has_new_role(flaw: &Flaw, base: &Analysis) -> bool {
    let label = flaw.entry.label();
    let had = || base.entry_points.iter().filter(|old| old.label() == label).flat_map(|old| &old.guards);
    let is_new = |role: &Guard| role.kind == GuardKind::Role && had().all(|old| old.digest != role.digest);
    flaw.entry.guards.iter().any(|guard| is_new(guard) && guard.may_stand_for_tie())
}

/// Each key of a record, with what ties the record to the caller.
fn ties_of(analysis: &Analysis) -> Vec<Passage> {
    let passage = |entry: String, value: &str, resource: &str, place: &Place, strength, check: &Place| {
        let (name, weight, count) = match strength {
            Strength::Proven => ("owner".into(), Weight::Check, 1),
            Strength::Checks(count) => ("tie".into(), Weight::Partial, count),
        };
        let tie = Defence {
            name,
            known_as: name,
            path: check.path.as_str().into(),
            span: check.span,
            weight,
            is_aimed: true,
        };
        Passage {
            entry,
            rule: "idor".into(),
            value: value.to_owned(),
            name: resource.into(),
            text: 0,
            place: place.clone(),
            is_sink: false,
            is_proven: strength == Strength::Proven,
            is_vague: false,
            defences: vec![tie; count],
        }
    };
    let tied = analysis.protections.iter();
    let tied =
        tied.map(|it| passage(it.entry.clone(), &it.source_shape, &it.sink_shape, &it.sink, it.strength, &it.check));
    let open = analysis.suspects.iter().filter(|(flaw, was)| flaw.rule == "idor" && *was == Strength::Checks(0));
    let open =
        open.map(|(it, was)| passage(it.entry.label(), &it.source_shape, &it.sink_shape, &it.place, *was, &it.place));
    tied.chain(open).collect()
}

//! Logs each labelled value that reaches a sink.

use super::conditions::standing;
use super::state::WithTaint;
use crate::analysis::domain::label::{Label, Marks, Origin};
use crate::analysis::facts::{Flow, bears_on};
use crate::analysis::interp::Machine;
use crate::analysis::limits::Limit;
use crate::rules::models::{Kinds, SinkKind};
use crate::syntax::ir::Name;

/// Where a value went.
pub struct Target<'t> {
    pub kind: SinkKind,
    pub callee: Name,
    pub note: &'t str,
    pub text: &'t str,
    pub doubtful: bool,
}

pub fn reach(machine: &mut Machine<impl WithTaint>, target: &Target, labels: impl IntoIterator<Item = Label>) {
    for mut label in labels {
        machine.journal.caller_reaches_sink |= label.source.origin == Origin::Identity;
        let is_stored_field = label.source.record().is_some() && label.source.last_field().is_some();
        if !(label.is_input() || is_stored_field) || label.marks.contains(Marks::TESTED) {
            continue;
        }
        machine.known.apply(&mut label);
        let is_harmful = label.danger(target.kind) > 0;
        if machine.taint.flows.len() >= Limit::Flows.most() / if is_harmful { 1 } else { 2 } {
            if is_harmful {
                machine.note_limit(Limit::Flows);
            }
            continue;
        }
        if is_harmful && label.marks.contains(Marks::WIDENED) {
            machine.note_limit(Limit::Labels);
        }
        let flow = flow_to(machine, target, label, |kinds| bears_on(kinds, target.kind));
        machine.taint.flows.push(flow);
    }
}

/// `bears` says whether a check for some kinds of sink is worth naming.
pub(super) fn flow_to(
    machine: &Machine<impl WithTaint>,
    target: &Target,
    label: Label,
    bears: impl Fn(Kinds) -> bool,
) -> Flow {
    let in_force = machine.known.checks_on(label.source).filter(|check| {
        let (proves, doubts) = check.shows(label.source, label.piece);
        !check.absent && bears(proves | doubts)
    });
    Flow {
        kind: target.kind,
        checks_in_force: in_force.map(|check| check.at.site).collect(),
        conditions: standing(machine, label.source),
        label,
        at: machine.here(),
        place: None,
        callee: target.callee,
        library: None,
        note: target.note.to_owned(),
        text: target.text.to_owned(),
        doubtful: target.doubtful,
        guards: machine.known.guards.clone(),
        is_far: machine.journal.is_far,
    }
}

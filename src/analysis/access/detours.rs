//! A check of an id that the caller can go round, by sending something else beside the id.

use super::identity::is_credential;
use super::state::WithAccess;
use crate::analysis::domain::known::Known;
use crate::analysis::domain::label::{Label, Marks, Origin, Site, Source};
use crate::analysis::domain::value::Value;
use crate::analysis::facts::{Access, Detour, ids_behind};
use crate::analysis::interp::{Machine, Side};
use crate::analysis::words::effects::LISTS;
use crate::rules::models::access::GuardKind;
use crate::syntax::ir::Name;

/// An id that was checked on one side of a branch, while the other went on with it unchecked.
#[derive(Clone)]
pub(super) struct Skip {
    id: Source,
    branch: Site,
    /// The inputs that chose the side.
    chosen_by: Vec<Source>,
    /// How many checks of the id the checked side had.
    checks: usize,
}

/// Each id that a test ties to the caller, once for each such test.
fn checked_ids(accesses: &[Access], known: &Known) -> Vec<Source> {
    let checks = known.guards.iter().filter(|guard| guard.kind == GuardKind::Object && guard.tested.is_some());
    let mut all = Vec::new();
    for guard in checks {
        let mut ids = Vec::new();
        guard.subjects.iter().for_each(|subject| ids_behind(accesses, subject, 3, &mut ids));
        all.extend(ids);
    }
    all
}

pub(super) fn note_skips(machine: &mut Machine<impl WithAccess>, tested: &Value, sides: &[Side; 2]) {
    let sources = || tested.labels().iter().map(|label| label.source);
    let is_chosen = || !tested.labels().is_empty() && sources().all(|it| it.input().is_some() && !is_credential(&it));
    if sides.iter().any(|side| !side.alive) || sides[0].known.guards.is_same(&sides[1].known.guards) || !is_chosen() {
        return;
    }
    let checked = [0, 1].map(|side| checked_ids(&machine.access.accesses, &sides[side].known));
    for (this, other) in [(0, 1), (1, 0)] {
        for id in checked[this].iter().copied().filter(|id| !checked[other].contains(id)) {
            let is_absent = sides[other].known.checks_on(id).any(|check| check.absent);
            let is_known = machine.access.skips.iter().any(|skip| skip.id == id);
            if !is_absent && !is_known && !sources().any(|source| source.covers(&id)) {
                let checks = checked[this].iter().filter(|it| **it == id).count();
                machine.access.skips.push(Skip { id, branch: machine.site, chosen_by: sources().collect(), checks });
            }
        }
    }
}

/// A later branch on the same input may keep the use to the side that was checked.
pub(super) fn forget_skips(machine: &mut Machine<impl WithAccess>, tested: &Value) {
    let is_tested = |source: &Source| tested.labels().iter().any(|label| label.source == *source);
    machine.access.skips.retain(|skip| !skip.chosen_by.iter().any(is_tested));
}

/// A call that is not followed uses its ids if it acts for the caller, or is named like a change.
pub(super) fn note_handed_on(machine: &mut Machine<impl WithAccess>, name: Name, given: &[Label]) {
    let acts = || {
        given.iter().any(|label| label.source.origin == Origin::Identity)
            || LISTS.changing.matches(&name)
            || LISTS.deleting.matches(&name)
    };
    if !machine.access.skips.is_empty() && acts() {
        note_uses(machine, given.iter());
    }
}

pub(super) fn note_uses<'l>(machine: &mut Machine<impl WithAccess>, labels: impl Iterator<Item = &'l Label>) {
    for label in labels.filter(|label| !label.marks.contains(Marks::TESTED)) {
        let Some(at) = machine.access.skips.iter().position(|skip| skip.id == label.source) else { continue };
        let Skip { id, branch, checks, .. } = machine.access.skips.remove(at);
        if checked_ids(&machine.access.accesses, &machine.known).iter().filter(|it| **it == id).count() <= checks {
            machine.access.detours.push(Detour { id, branch, used: machine.here() });
        }
    }
}

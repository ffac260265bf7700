//! The guards that a project's own rows declare.

use std::sync::Arc;

use super::hurdles::note_library;
use super::libraries::{library_guard, pass};
use super::state::WithAccess;
use crate::analysis::domain::known::Known;
use crate::analysis::domain::label::{Origin, Source};
use crate::analysis::domain::value::{Args, Foreign, Truth};
use crate::analysis::facts::Basis;
use crate::analysis::interp::{Machine, both};
use crate::rules::models::access::{Guard, GuardKind};
use crate::rules::models::rows::{InputKind, Outcome};

/// `seems` is how the call seems to answer, and `None` for a layer. Gives what a test of its result shows.
pub(super) fn taught_guard(
    machine: &mut Machine<impl WithAccess>,
    node: &Arc<Foreign>,
    args: &Args,
    seems: Option<Outcome>,
) -> Option<Truth> {
    let mut shown = None;
    for row in machine.rows_of::<Guard>(node) {
        let Some(mut guard) = library_guard(machine, row, node, node.args.as_ref().unwrap_or(args)) else { continue };
        if guard.kind == GuardKind::Object {
            let given = args.values().flat_map(|value| machine.deep_labels(value)).map(|label| label.source);
            guard.subjects = given.filter(|source| source.origin != Origin::Identity).collect();
            // One that is given only the request finds its object in the route.
            if guard.subjects.is_empty() {
                guard.subjects.push(Source::new(Origin::Input(InputKind::Path)));
            }
        }
        let outcome = seems.filter(|_| !row.call).map_or(Outcome::Return, |seems| row.on.unwrap_or(seems));
        if outcome == Outcome::Return {
            pass(machine, guard, args, (Basis::Guards, seems.is_none()));
            continue;
        }
        note_library(machine, (node.name(), args), (Basis::Guards, false), Some(&guard));
        let (failed, mut passed) = (Known::failing(guard.test), Known::default());
        passed.pass(guard);
        let truth = Truth::new(passed, failed);
        let truth = if outcome == Outcome::False { truth.negated() } else { truth };
        shown = Some(both(&shown.unwrap_or_else(Truth::blank), &truth));
    }
    shown
}

//! What assignments and calls that are not followed may change, and which branches a `GET` takes.

use super::state::{Deed, WithDeeds};
use crate::analysis::domain::heap::Kind;
use crate::analysis::domain::value::{Closure, ObjectId, Shape, Value};
use crate::analysis::interp::{Branch, Machine};
use crate::analysis::output::ChangeKind;
use crate::analysis::words::effects::LISTS;
use crate::syntax::ir::{Constant, Expr, Name, Operator};

pub(super) fn is_in_handler(machine: &Machine<impl WithDeeds>) -> bool {
    machine.journal.at_start.is_some()
}

/// Of middleware, only what it is seen to do counts: every route has some that bugb cannot read.
pub(super) fn note_deed(machine: &mut Machine<impl WithDeeds>, kind: ChangeKind, what: &'static str, name: Name) {
    if kind != ChangeKind::Unknown || is_in_handler(machine) {
        machine.deeds.add(Deed { kind, what, name, site: machine.site });
    }
}

pub(super) fn note_skipped(machine: &mut Machine<impl WithDeeds>, closure: &Closure) {
    if is_in_handler(machine) && !machine.is_logger(closure) {
        machine.deeds.skipped.push((closure.function, machine.site));
    }
}

pub(super) fn note_unresolved(machine: &mut Machine<impl WithDeeds>, callee: &Value) {
    // A callback that was left out is never called.
    if callee.is_open() {
        note_deed(machine, ChangeKind::Unknown, "calls a function that bugb cannot find", Name::default());
    }
}

/// An assignment to a member or an element of `target`.
pub(super) fn note_store(machine: &mut Machine<impl WithDeeds>, target: &Value) {
    if !is_in_handler(machine) {
        return;
    }
    let is_lost = |shape: &Shape| matches!(shape, Shape::Foreign(node) if !node.imported && !node.live);
    if target.objects().any(|id| outlives_request(machine, id)) {
        note_deed(machine, ChangeKind::Changes, "changes data that outlives the request", Name::default());
    } else if target.labels().is_empty() && target.shapes().iter().all(is_lost) {
        note_deed(machine, ChangeKind::Unknown, "changes an object that bugb lost track of", Name::default());
    }
}

/// An assignment to an outer variable. A connection that is opened on first use is no data.
pub(super) fn note_outer_write(machine: &mut Machine<impl WithDeeds>, scope: ObjectId, name: Name, value: &Value) {
    let is_service = |shape: &Shape| match shape {
        Shape::Foreign(node) => node.imported,
        Shape::Object(id) => matches!(machine.heap.get(*id).kind, Kind::Instance),
        _ => matches!(shape, Shape::Function(_)),
    };
    if is_in_handler(machine) && machine.heap.is_shared(scope) && !value.shapes().iter().any(is_service) {
        note_deed(machine, ChangeKind::Changes, "sets {}, which outlives the request", name);
    }
}

pub(super) fn outlives_request(machine: &Machine<impl WithDeeds>, id: ObjectId) -> bool {
    machine.heap.is_shared(id) && machine.heap.get(id).is_container()
}

/// Runs one side of a branch, keeping track of whether a `GET` can take it.
pub(super) fn on_side<'a, P: WithDeeds>(
    machine: &mut Machine<'a, P>,
    branch: &Branch,
    outcome: bool,
    run: impl FnOnce(&mut Machine<'a, P>),
) {
    let is_handler = machine.handler == Some(branch.function);
    let Some(by_get) = is_handler.then(|| outcome_for_get(branch.test)).flatten() else { return run(machine) };
    let before = machine.deeds.past_get;
    machine.deeds.past_get |= outcome != by_get;
    run(machine);
    let notes = &mut machine.deeds;
    // After `if request.method == "GET": return …`, the rest of the handler is for other methods.
    notes.past_get = before || (!outcome && notes.get_returned);
    notes.get_returned = outcome && by_get && branch.is_outermost && !machine.alive;
}

/// How a test of the request's method comes out for a `GET`, if that alone settles it.
fn outcome_for_get(test: &Expr) -> Option<bool> {
    let is_method = |expr: &Expr| matches!(expr, Expr::Member(_, name, _) if *name == "method");
    let is_get = |expr: &Expr| match expr {
        Expr::Constant(Constant::Text(text)) if *text == "GET" => Some(true),
        Expr::Constant(Constant::Text(text))
            if LISTS.unsafe_methods.iter().any(|it| it.to_uppercase() == text.as_str()) =>
        {
            Some(false)
        }
        _ => None,
    };
    match test {
        Expr::Not(inner) => outcome_for_get(inner).map(|outcome| !outcome),
        Expr::Binary(Operator::And, left, right, _) => {
            [left, right].into_iter().any(|part| outcome_for_get(part) == Some(false)).then_some(false)
        }
        Expr::Binary(Operator::Equal, left, right, _) if is_method(left) => is_get(right),
        Expr::Call(call) => {
            matches!(&call.callee, Expr::Member(_, name, _) if LISTS.submission_tests.has(name)).then_some(false)
        }
        _ => None,
    }
}

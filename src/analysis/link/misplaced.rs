//! Guards that are declared where the framework never runs them.

use std::sync::Arc;

use super::arguments::call_in_style;
use super::layers::pass_layer;
use super::plan::{Plan, Target};
use super::state::Machine;
use crate::analysis::access::note_misplaced;
use crate::analysis::domain::value::{Applied, Closure, Foreign, ObjectId, Value};
use crate::analysis::facts::Misplaced;
use crate::analysis::words::WORDS;
use crate::rules::models::routing::View;

/// Notes what the plan's stray decorators and middleware were meant to ask.
pub fn note_stray_guards(machine: &mut Machine, plan: &Plan) {
    let site = machine.site;
    for layer in &plan.unreached {
        machine.site = layer.site;
        note_misplaced(machine, Misplaced::AfterHandler, |machine| pass_layer(machine, layer, &plan.style));
    }
    if let Some(outer) = decorated_further(machine, plan) {
        machine.site = outer.layers.last().map(|layer| layer.site).or(outer.wrapped_at).unwrap_or(plan.handler);
        let outer = Value::from(outer);
        note_misplaced(machine, Misplaced::AboveRoute, |machine| drop(call_in_style(machine, &outer, &plan.style)));
    }
    machine.site = site;
}

/// The handler with the decorators that stand above its route's, which the framework was never given.
fn decorated_further(machine: &Machine, plan: &Plan) -> Option<Closure> {
    let Target::Function(handler) = &plan.target else { return None };
    let (routed, [route, whole]) = (handler.closures().next()?, [plan.registration, plan.handler]);
    let is_decorator = route.function.unit == whole.function.unit
        && (whole.span.line + 1..whole.span.end_line).contains(&route.span.line);
    let inner = Some(routed.innermost()).filter(|_| is_decorator)?;
    let name = machine.program.function(inner.function).header.name;
    let outer = machine.heap.get(inner.scope?).field(name)?.closures().next()?;
    let count = |closure: &Closure| closure.nest().map(|it| it.layers.len() + 1).sum::<usize>();
    (outer.innermost().function == inner.function && count(outer) > count(routed)).then(|| Closure::clone(outer))
}

/// In `get(path, show, signedIn)` the first function answers and calls no `next`, so it is the handler.
pub(super) fn true_handler(machine: &Machine, plan: &mut Plan, last: &Value) -> Option<Value> {
    let answers = |value: &Value| {
        value.closures().any(|closure| {
            let function = machine.program.function(closure.innermost().function);
            function.body().params.len() + 1 == plan.style.params.len()
                && WORDS.request_param.matches(&function.outline.first_param)
                && WORDS.answering_call.iter().any(|call| function.mentions(&call))
        })
    };
    // A framework that heeds what a function returns also goes on after a hook that has no `next`.
    let takes_next = plan.style.params.len() > 2 && plan.style.params.last().is_some_and(|param| *param == "next");
    let is_chain = takes_next && plan.style.answers.is_none();
    let at = plan.layers.iter().position(|layer| is_chain && !layer.shared && answers(&layer.applied.value))?;
    let mut rest = plan.layers.split_off(at).into_iter().map(|layer| layer.applied);
    let handler = rest.next()?.value;
    plan.unreached = rest.chain([Applied { value: last.clone(), site: plan.registration }]).collect();
    Some(handler)
}

/// Whether the mixin is listed after the view's own base, which answers without asking the classes after it.
pub(super) fn comes_after_view(machine: &mut Machine, class: ObjectId, mixin: &Arc<Foreign>) -> bool {
    let mut bases = Vec::new();
    bases_in_order(machine, class, &mut bases);
    let is_view = |base: &Arc<Foreign>| machine.rows_of::<View>(base).any(|row| !row.before.is_empty());
    let Some(at) = bases.iter().position(|base| base.id == mixin.id) else { return false };
    // An unknown class may be a view too, and would put the shared base last.
    bases[..at].iter().any(is_view) && !bases[at..].iter().any(|base| is_view(base) || base.states.is_empty())
}

fn bases_in_order(machine: &mut Machine, class: ObjectId, bases: &mut Vec<Arc<Foreign>>) {
    for parent in machine.heap.get(class).parents.clone() {
        let parent = machine.settle(parent);
        bases.extend(parent.foreigns().cloned());
        for id in parent.objects() {
            machine.nested(|machine| {
                bases_in_order(machine, id, bases);
                Some(())
            });
        }
    }
}

//! Runs one entry point: its middleware, then its handler.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Plan, PlannedLayer, Target};
use crate::analysis::domain::digest;
use crate::analysis::domain::heap::ObjectId;
use crate::analysis::domain::known::{Known, Passed};
use crate::analysis::domain::label::{FunctionRef, Site};
use crate::analysis::domain::value::{Args, Shape, Value};
use crate::analysis::solver::log::Log;
use crate::analysis::solver::{Handler, Machine, World};
use crate::rules::models::routing::View;
use crate::syntax::ir::Name;

pub struct Run {
    pub plan: Plan,
    pub log: Log,
    /// The guards that stand between a caller and the handler's work.
    pub guards: Vec<Passed>,
}

/// Runs each plan. Those that start with the same middleware go on from one run of it.
pub fn run_all<'a>(world: &'a World<'a>, plans: Vec<Plan>) -> Vec<Run> {
    let mut runs = run_from(&Machine::over(world, Site::default()), plans.into_iter().enumerate().collect(), 0);
    runs.sort_by_key(|(order, _)| *order);
    runs.into_iter().map(|(_, run)| run).collect()
}

/// Runs plans whose first `passed` layers are the same, and have brought the machine to `start`.
fn run_from(start: &Machine, plans: Vec<(usize, Plan)>, passed: usize) -> Vec<(usize, Run)> {
    let mut groups: Vec<Vec<(usize, Plan)>> = Vec::new();
    let mut positions = FxHashMap::default();
    for (order, plan) in plans {
        let at = layer_key(&plan, passed).map_or(groups.len(), |key| *positions.entry(key).or_insert(groups.len()));
        groups.resize_with(groups.len().max(at + 1), Vec::new);
        groups[at].push((order, plan));
    }
    let run_group = |mut group: Vec<(usize, Plan)>| {
        let mut machine = start.fork();
        if group.len() == 1 {
            let (order, plan) = group.remove(0);
            return vec![(order, run(machine, plan, passed))];
        }
        let (_, first) = &group[0];
        machine.handler = Some(Handler { function: FunctionRef::default(), ..handler_of(first) });
        pass_layers(&mut machine, &first.layers[passed..=passed]);
        run_from(&machine, group, passed + 1)
    };
    let wanted = groups.into_par_iter().with_max_len(1).filter(|_| !start.program.project.cancel.is_set());
    wanted.flat_map_iter(run_group).collect()
}

/// All that the run of one of a plan's layers depends on.
fn layer_key(plan: &Plan, position: usize) -> Option<u64> {
    let layer = plan.layers.get(position).filter(|_| plan.schema.is_none())?;
    let shapes: Vec<_> = layer.applied.value.shapes().iter().map(Shape::id).collect();
    let params = plan.params.iter().flatten().filter(|_| layer.style.rest.is_some());
    let params: Vec<_> = params.map(|param| (param.name, param.clears, param.doubts)).collect();
    Some(digest((plan.style.id, layer.applied.site, layer.style.id, layer.shared, shapes, params)))
}

fn handler_of(plan: &Plan) -> Handler {
    let (function, style) = (plan.function.unwrap_or_default(), plan.style.clone());
    Handler { function, style, params: plan.params.clone(), schema: plan.schema.clone() }
}

fn pass_layers(machine: &mut Machine, layers: &[PlannedLayer]) {
    for layer in layers {
        let flows = machine.log.flows.len();
        machine.renew_budget_for_layer(layer.applied.site);
        machine.pass_layer(&layer.applied, &layer.style);
        if layer.shared {
            machine.log.flows.truncate(flows);
        }
    }
}

fn run(mut machine: Machine, plan: Plan, passed: usize) -> Run {
    machine.handler = Some(handler_of(&plan));
    pass_layers(&mut machine, &plan.layers[passed..]);
    machine.renew_budget(plan.registration);
    match &plan.target {
        Target::Function(handler) => drop(machine.call_in_style(handler, &plan.style)),
        Target::View { class, methods, rows } => run_view(&mut machine, &plan, *class, methods, rows),
        Target::Opaque => {}
    }
    let mut guards = guards_of(&machine.log, &machine.known);
    guards.extend(machine.guards_by_refusal(&guards));
    Run { plan, log: machine.log, guards }
}

fn run_view(machine: &mut Machine, plan: &Plan, class: ObjectId, methods: &[Name], rows: &[Arc<View>]) {
    machine.pass_bases(class);
    let Some(instance) = machine.instance_for_type(&class.into()) else { return };
    machine.heap.edit(instance).live = true;
    let view = Value::from(instance);
    for name in rows.iter().flat_map(|row| &row.before).collect::<std::collections::BTreeSet<_>>() {
        if let Some(hook) = machine.own_member(&view, *name).filter(Value::is_function) {
            machine
                .pass_layer(&crate::analysis::domain::value::Applied { value: hook, site: plan.handler }, &plan.style);
        }
    }
    for name in methods {
        let Some(method) = machine.own_member(&view, *name) else { continue };
        machine.renew_budget(plan.handler);
        let is_hook =
            rows.iter().flat_map(|row| row.methods.values()).any(|names| names.iter().skip(1).any(|hook| hook == name));
        if is_hook { call_hook(machine, &method, rows) } else { drop(machine.call_in_style(&method, &plan.style)) }
    }
}

/// A method that a library's own handler calls, such as `form_valid(self, form)`.
fn call_hook(machine: &mut Machine, method: &Value, rows: &[Arc<View>]) {
    let params = method
        .closures()
        .next()
        .map(|closure| &machine.program.function(closure.innermost().function).body().params[..])
        .unwrap_or_default();
    let argument = |name: Name| {
        rows.iter()
            .find_map(|row| row.hook_params.get(name.as_str()))
            .map(|of_type| machine.foreign_named(of_type, true))
            .unwrap_or_default()
    };
    let args = Args::of(params.iter().skip(1).map(|param| param.name).map(argument).collect::<Vec<_>>());
    machine.call(method, &args);
    machine.known.edit().refused = None;
}

/// What held before the handler, what held when it had served the request, and what held at everything that it did.
fn guards_of(log: &Log, last: &Known) -> Vec<Passed> {
    let start = log.at_start.as_ref().unwrap_or(last);
    let work: Vec<_> = log
        .accesses
        .iter()
        .filter(|access| access.in_handler)
        .map(|access| &access.known)
        .chain(&log.effects)
        .collect();
    let throughout = |guard: &&Passed| work.iter().all(|known| known.guards.iter().any(|held| held.test == guard.test));
    let at_all_work = work.first().into_iter().flat_map(|known| &known.guards).filter(throughout);
    // A test that comes after every change has protected none of them.
    let changes: Vec<_> = log
        .accesses
        .iter()
        .filter(|access| access.in_handler && access.effect != crate::rules::models::access::Effect::Read)
        .map(|access| &access.known)
        .chain(&log.effects)
        .collect();
    let in_time = |guard: &&Passed| {
        changes.is_empty() || changes.iter().any(|known| known.guards.iter().any(|held| held.test == guard.test))
    };
    let mut all = Known::default();
    start
        .guards
        .iter()
        .chain(log.at_end.iter().flat_map(|end| &end.guards).filter(in_time))
        .chain(at_all_work)
        .for_each(|guard| all.pass(guard.clone()));
    all.guards.to_vec()
}

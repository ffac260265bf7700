//! Runs one entry point: its middleware, then its handler.

use std::sync::{Arc, Mutex, PoisonError};

use rayon::iter::Either;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::pages::{run_page, set_apart};
use super::reuse::{Ran, Reuse};
use super::views::run_view;
use crate::analysis::access;
use crate::analysis::domain::digest;
use crate::analysis::domain::reads::{Reads, record};
use crate::analysis::domain::value::{Shape, Value};
use crate::analysis::facts::{EntryFacts, Store};
use crate::analysis::interp::World;
use crate::analysis::link::{
    CurrentRoute, Machine, Plan, PlannedLayer, RouteFacts, Target, call_in_style, note_stray_guards, pass_layer,
    run_error_handlers, take_seen_with_pages,
};
use crate::analysis::taint::{self, Exposure};
use crate::analysis::words::WORDS;
use crate::rules::models::routing::EntryKind;
use crate::rules::models::rows::InputKind;

/// A plan that is to be run, with its place among the others and the key of its run.
struct Due<'p> {
    order: usize,
    key: u64,
    plan: &'p Plan,
}

/// A machine that has passed some layers, and what it read on the way.
#[derive(Clone)]
struct Start<'a> {
    machine: Machine<'a>,
    reads: Reads,
    passed: usize,
}

/// The facts of each plan. Those that start with the same middleware go on from one run of it, which changes no result.
pub fn run_all<'a>(world: &'a World<'a>, plans: Vec<&Plan>, written: &'a [Store], reuse: &Reuse) -> Vec<Ran> {
    let (mut machine, mut reads) = (Machine::over(world), Reads::default());
    record(&mut reads, || machine.assume_written(written));
    // The label of a store's contents holds the place where the machine starts.
    let stores = reuse.key((world.halvings, written, (!written.is_empty()).then_some(machine.site)));
    let (mut runs, due): (Vec<_>, Vec<_>) = plans.into_par_iter().enumerate().partition_map(|(order, plan)| {
        let key = reuse.key((plan, stores));
        reuse.take(key).map_or(Either::Right(Due { order, key, plan }), |facts| Either::Left((order, facts)))
    });
    runs.extend(run_from(world, Start { machine, reads, passed: 0 }, due, reuse));
    runs.sort_by_key(|(order, _)| *order);
    runs.into_iter().map(|(_, run)| run).collect()
}

/// Runs plans whose first layers are the same, and have brought the machine to `start`.
fn run_from(world: &World, start: Start, plans: Vec<Due>, reuse: &Reuse) -> Vec<(usize, Ran)> {
    let passed = start.passed;
    let mut groups: Vec<Vec<Due>> = Vec::new();
    let mut positions = FxHashMap::default();
    for due in plans {
        let at = layer_key(due.plan, passed).map_or(groups.len(), |key| *positions.entry(key).or_insert(groups.len()));
        groups.resize_with(groups.len().max(at + 1), Vec::new);
        groups[at].push(due);
    }
    let start = Mutex::new(start);
    let fork = || start.lock().unwrap_or_else(PoisonError::into_inner).clone();
    let finish = |Due { order, key, plan }: Due| {
        let Start { mut machine, mut reads, .. } = fork();
        let facts = record(&mut reads, || run(world, &mut machine, Plan::clone(plan), passed));
        (order, reuse.keep(key, facts, reads, machine.evaluated))
    };
    let run_group = |mut group: Vec<Due>| {
        let mut runs = Vec::new();
        // Plans that answer the layer's questions about their route differently cannot share its run.
        while group.len() > 1 {
            let (Start { mut machine, mut reads, .. }, first) = (fork(), group[0].plan);
            let facts = facts_of(first);
            record(&mut reads, || pass_layers(&mut machine, first, &first.layers[passed..=passed]));
            let asked = machine.link.asked().to_vec();
            let alike = group.extract_if(.., |due| {
                let own = facts_of(due.plan);
                asked.iter().all(|question| own.agrees_with(&facts, *question))
            });
            runs.extend(run_from(world, Start { machine, reads, passed: passed + 1 }, alike.collect(), reuse));
        }
        runs.extend(group.into_iter().map(finish));
        runs
    };
    let wanted = groups.into_par_iter().with_max_len(1).filter(|_| !world.program.is_cancelled());
    wanted.flat_map_iter(run_group).collect()
}

/// All that the run of one of a plan's layers depends on, but for what it asks about the route.
fn layer_key(plan: &Plan, position: usize) -> Option<u64> {
    let layer = plan.layers.get(position).filter(|_| plan.schema.is_none())?;
    let value = &layer.applied.value;
    let bound = value.closures().filter_map(|closure| closure.bound.as_ref()).flat_map(|bound| bound.values());
    let shapes: Vec<_> = bound.chain([value]).flat_map(Value::shapes).map(Shape::id).collect();
    let params = plan.params.as_ref().filter(|_| layer.style.rest.is_some());
    let params: Option<Vec<_>> = params.map(|params| params.iter().map(|it| (it.name, it.clears, it.doubts)).collect());
    Some(digest((plan.style.id, layer.applied.site, layer.style.id, layer.shared, shapes, params)))
}

fn facts_of(plan: &Plan) -> RouteFacts {
    let is_known = plan.params.is_some() && plan.route.starts_with('/');
    RouteFacts {
        path: is_known.then(|| plan.route.as_str().into()),
        method: (plan.style.kind == EntryKind::Http && WORDS.http_method.has(&plan.method))
            .then(|| plan.method.as_str().into()),
        relative: plan.style.relative_paths,
        marks: plan.marks.clone(),
        action: if let Target::View { action, .. } = plan.target { action } else { None },
    }
}

pub(super) fn serve(machine: &mut Machine, plan: &Plan) {
    let (style, params) = (Some(plan.style.clone()), plan.params.clone());
    machine.link.serve(CurrentRoute { style, params, facts: facts_of(plan) });
    let (returns_html, alone) =
        (plan.style.returns_html && !plan.may_be_helper, plan.style.kind == EntryKind::Function);
    let has_fixed_path = plan.params.as_ref().is_some_and(Vec::is_empty);
    machine.taint.expose(Exposure { returns_html, has_fixed_path, alone, schema: plan.schema.clone() });
}

fn pass_layers(machine: &mut Machine, plan: &Plan, layers: &[PlannedLayer]) {
    serve(machine, plan);
    for layer in layers {
        let flows = machine.taint.count_flows();
        machine.renew_budget_for_layer(layer.applied.site);
        pass_layer(machine, &layer.applied, &layer.style);
        if layer.shared {
            machine.taint.keep_flows(flows);
        }
        machine.end_stage();
    }
}

fn run(world: &World, machine: &mut Machine, plan: Plan, passed: usize) -> EntryFacts {
    pass_layers(machine, &plan, &plan.layers[passed..]);
    machine.handler = plan.function;
    machine.renew_budget(plan.registration);
    for param in plan.params.iter().flatten().filter(|param| param.doubts.is_empty()) {
        taint::prove_field(machine, InputKind::Path, param.name, param.clears);
    }
    plan.validated.iter().for_each(|(kind, schema)| taint::hold_to_schema(machine, *kind, schema));
    note_stray_guards(machine, &plan);
    match &plan.target {
        Target::Function(handler) => drop(call_in_style(machine, handler, &plan.style)),
        Target::View { .. } => run_view(machine, &plan),
        Target::Page { functions, callees } => run_page(machine, plan.registration.function.unit, functions, callees),
        Target::Opaque => {}
    }
    let (guards, was_entered) = (access::guards_of_run(machine), machine.journal.at_start.is_some());
    let never_serves = was_entered && machine.handler.is_some() && machine.journal.at_end.is_none();
    let after_errors = run_error_handlers(machine, world, &plan);
    let mut seen = take_seen_with_pages(machine, &plan);
    if matches!(plan.target, Target::Page { .. }) {
        set_apart(&mut seen, plan.registration);
    }
    seen.take_flows_of(after_errors);
    (seen.ids, seen.never_serves) = (machine.deeds.ids(), never_serves);
    let conduct = match plan.style.kind {
        EntryKind::Http => machine.deeds.conduct(machine.program, &seen, (!was_entered).then_some(plan.handler)).into(),
        _ => Arc::new(machine.deeds.contacts_alone(&seen)),
    };
    EntryFacts { declared: plan.into_declared(), guards, seen, conduct }
}

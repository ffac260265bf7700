//! Runs functions of one file, each by itself, as if its caller chose every argument.

use std::sync::Arc;

use rayon::prelude::*;

use super::entry::serve;
use crate::analysis::domain::label::FunctionRef;
use crate::analysis::domain::value::{Args, Closure, Value};
use crate::analysis::facts::{EntryFacts, Standing, Subject};
use crate::analysis::interp::World;
use crate::analysis::link::{Machine, Plan, take_seen};
use crate::analysis::program::Program;
use crate::analysis::taint;
use crate::analysis::words::WORDS;
use crate::rules::models::rows::InputKind;
use crate::syntax::ir::ParamKind;

/// Loads the file, and calls each function that holds others, so that those exist with their variables.
pub fn load_alone<'a>(program: &'a Program<'a>) -> World<'a> {
    let mut machine = Machine::loading(program);
    machine.load(program.first_unit());
    let functions = &program.unit(program.first_unit()).facts.functions;
    let mut next = 0;
    while let Some(closure) = machine.definitions.closures.get(next).cloned() {
        let holds_others = functions.iter().any(|inner| inner.header.parent == Some(closure.function.id));
        if holds_others && !machine.journal.called.contains(&closure.function) {
            machine.restart(program.site(closure.function));
            machine.call(&Closure::clone(&closure).into(), &Args::default());
        }
        next += 1;
    }
    machine.into_world()
}

/// A run for each subject that the file defines when it loads.
pub fn run_alone<'a>(world: &'a World<'a>, subjects: &[Subject]) -> Vec<EntryFacts> {
    let program = world.program;
    let style = program.library(program.language(program.first_unit())).style("function".into());
    let Some(style) = style else { return Vec::new() };
    let run = |mut machine: Machine<'a>, subject: &Subject, closure: &Closure| {
        let (machine, function) = (&mut machine, subject.function);
        let (site, title) = (program.site(function), subject.title.clone());
        let plan = Plan { function: Some(function), ..Plan::new(style, "CALL", title, site, Standing::Unlisted) };
        (machine.site, machine.handler) = (site, plan.function);
        serve(machine, &plan);
        let callee = machine.bound_to_instance(closure);
        let callee = with_unknown_receiver(machine, &callee);
        let args = arguments(machine, subject, &callee);
        machine.call(&callee, &args);
        let guards = machine.known.guards.to_vec();
        EntryFacts { declared: plan.into_declared(), guards, seen: take_seen(machine), conduct: Arc::default() }
    };
    let mut defined: Vec<_> = subjects.iter().filter_map(|it| Some((it, closure_of(world, it.function)?))).collect();
    let class = |subject: &Subject| program.function(subject.function).header.class;
    defined.sort_by_key(|(subject, _)| class(subject));
    // A constructor may start all of an application's work, so the methods of a class share one instance.
    let run_all = |methods: &[(&Subject, Closure)]| {
        let mut start = Machine::over(world);
        start.site = program.site(methods[0].0.function);
        start.make_instance_for(&methods[0].1);
        start.taint.keep_flows(0);
        methods.iter().map(|(subject, closure)| run(start.clone(), subject, closure)).collect::<Vec<_>>()
    };
    let groups: Vec<_> =
        defined.chunk_by(|one, other| class(one.0).is_some() && class(one.0) == class(other.0)).collect();
    groups.into_par_iter().with_max_len(1).flat_map_iter(run_all).collect()
}

fn closure_of(world: &World, function: FunctionRef) -> Option<Closure> {
    let defined = world.definitions.closures.iter().find(|closure| closure.function == function);
    defined.map(|it| Closure::clone(it)).or_else(|| (function.id == 0).then(|| Closure::new(function, None)))
}

fn chosen(machine: &Machine, name: &str) -> Value {
    Value::labelled([taint::input(machine, InputKind::Message, Some(name.into()), false)])
}

fn with_unknown_receiver(machine: &Machine, callee: &Value) -> Value {
    let labels = chosen(machine, "this").labels().to_vec();
    let bound = callee.closures().map(|closure| {
        let this = closure.this.clone().map(|this| this.with_labels(labels.clone()));
        Value::from(Closure { this, ..Closure::clone(closure) })
    });
    Value::any_of(bound).unwrap_or_default()
}

fn arguments(machine: &mut Machine, subject: &Subject, callee: &Value) -> Args {
    let is_bound = callee.closures().any(|closure| closure.this.is_some());
    let params = machine.program.function(subject.function).body().params.iter().zip(&subject.params);
    let params = params.filter(|(param, _)| !(is_bound && (param.name == "self" || param.name == "cls")));
    let mut args = Args { receiver: chosen(machine, "this"), ..Args::default() };
    for (position, (param, name)) in params.enumerate() {
        machine.site.span = param.span;
        let name = if name.starts_with(char::is_alphabetic) { name.to_string() } else { (position + 1).to_string() };
        let value = if WORDS.no_data_param.matches(&name) { Value::UNKNOWN } else { chosen(machine, &name) };
        match param.kind {
            ParamKind::Positional => args.positional.push(value),
            ParamKind::KeywordOnly => args.keywords.push((param.name, value)),
            ParamKind::Rest | ParamKind::Keywords => {}
        }
    }
    args
}

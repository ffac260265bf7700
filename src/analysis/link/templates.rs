//! Fills in templates: those that a run has named, those that they include, and the helpers that the project gives them.

use std::sync::Arc;

use super::state::Machine;
use crate::analysis::domain::heap::Object;
use crate::analysis::domain::label::UnitId;
use crate::analysis::domain::value::{Args, Closure, Foreign, Value};
use crate::analysis::domain::word;
use crate::analysis::taint::Render;
use crate::rules::models::pages::Helper;
use crate::syntax::ir::{Constant, Name};

/// The place of the `shared` rows that hold what every template may call.
pub(super) const HELPERS: &str = "templates";

/// The member of that place which holds the context processors. No program can spell it.
pub(super) const PROCESSORS: &str = "%processors";

pub(super) fn register_processor(machine: &mut Machine, function: Value) {
    let members = machine.new_object(vec![(PROCESSORS.into(), function)]);
    machine.fill_place(HELPERS.into(), &members);
}

/// The member of that place which holds the name of a tag's template.
fn template_of(tag: &str) -> Name {
    format!("template of {tag}").as_str().into()
}

/// Gives back the function, if the call registers one.
pub(super) fn register_helper(machine: &mut Machine, row: &Helper, node: &Arc<Foreign>, args: &Args) -> Option<Value> {
    let function = args.values().find(|value| value.is_function())?;
    let closure = function.closures().next()?;
    if row.adds_context {
        register_processor(machine, function.clone());
        return Some(function.clone());
    }
    // As a decorator, it was given its options by an earlier call.
    let options = node.args.as_ref().unwrap_or(args);
    let own = machine.program.function(closure.innermost().function).header.name;
    let name = machine.one(&row.called, options).and_then(|name| name.text()).unwrap_or(own);
    let takes_context = machine.any_holds(row.takes_context.as_slice(), options);
    let bound = || Closure { bound: Some(Args::of([Value::UNKNOWN]).into()), ..Closure::clone(closure) }.into();
    let mut members = vec![(name, if takes_context { bound() } else { function.clone() })];
    // In a list, since a place keeps no bare constant.
    members.extend(
        machine.optional(&row.template, options).map(|file| (template_of(&name), machine.new_list(vec![file]))),
    );
    let members = machine.new_object(members);
    machine.fill_place(HELPERS.into(), &members);
    Some(function.clone())
}

/// `name`, `context` and `is_unescaped` are as a template wrote them. Gives the macros of the template.
pub(super) fn include(machine: &mut Machine, name: &Value, context: &Value, is_unescaped: &Value) -> Value {
    let from = machine.site.function.unit;
    let names = machine.flatten(name, 1);
    let templates = names.iter().flat_map(Value::texts).filter_map(|name| machine.program.markup.template(from, &name));
    let results =
        templates.collect::<Vec<_>>().into_iter().map(|unit| call(machine, unit, vec![context.clone()], is_unescaped));
    Value::any_of(results).unwrap_or_default()
}

pub(super) fn show_tag(machine: &mut Machine, name: &Value, result: &Value) -> Value {
    let file = name.text().and_then(|name| machine.member_in_place(HELPERS.into(), template_of(&name)));
    file.map(|file| include(machine, &file, result, &Constant::Bool(false).into())).unwrap_or_default()
}

fn call(machine: &mut Machine, unit: UnitId, contexts: Vec<Value>, is_unescaped: &Value) -> Value {
    let exports = machine.exports(unit);
    let Some(template) = machine.own_member(&exports, word!("default")) else { return Value::UNKNOWN };
    // What the template assigns goes into an object of its own.
    let context = machine.heap.add(Object { live: true, depth: machine.branches_open() + 1, ..Object::default() });
    contexts.iter().rev().for_each(|given| machine.add_to_context(context, given));
    let was_rendering = std::mem::replace(&mut machine.journal.is_rendering, true);
    let args = Args::of([context.into(), is_unescaped.clone()]);
    let result = machine.aside(|machine| machine.call(&template, &args));
    machine.journal.is_rendering = was_rendering;
    result
}

pub(super) fn fill_in(machine: &mut Machine, render: Render) {
    let Render { template, contexts, is_unescaped, callee, at, known } = render;
    machine.end_stage();
    machine.renew_budget(at.site);
    let helpers = machine.foreign_named("$$.filter", false);
    let given = contexts.iter().flat_map(Value::objects).flat_map(|id| machine.heap.get(id).fields.to_vec());
    for (name, function) in given.filter(|(_, value)| value.is_function()).collect::<Vec<_>>() {
        machine.store(&helpers, name, function);
    }
    let (first, outer) = (machine.taint.count_flows(), std::mem::replace(&mut machine.stack, at.stack));
    (machine.site, machine.known) = (at.site, known);
    call(machine, template, contexts, &Constant::Bool(is_unescaped).into());
    machine.stack = outer;
    machine.taint.name_template_flows(first, callee);
}

//! Entry points of frameworks that have no model, known by the form of their registration.
//!
//! A path shows that a function serves callers, and so does a guard on one of its family. With a name alone to go on, it
//! is run as the handler of a message from an unknown sender, whose flaws are questions.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::controllers::with_instance;
use super::handovers::{Form, Handover, Handovers, function_of, names_guard};
use super::layers::layers_of;
use super::plan::{Plan, PlannedLayer};
use super::state::Machine;
use super::undeclared::{has_form_of, name_of_handler};
use super::{paths, tables};
use crate::analysis::domain::digest;
use crate::analysis::domain::label::FunctionRef;
use crate::analysis::facts::Standing;
use crate::analysis::program::Program;
use crate::analysis::program::project::FileRole;
use crate::rules::models::routing::{EntryKind, Style};
use crate::syntax::ir::Name;

/// The functions that one registrar serves by name.
#[derive(Default)]
struct Family {
    members: FxHashSet<FunctionRef>,
    names: FxHashSet<Name>,
    /// Two of them have one name, which then cannot be what a caller asks for.
    repeats_name: bool,
    has_guard: bool,
}

pub(super) fn plans(machine: &mut Machine, declared: &[Plan]) -> Vec<Plan> {
    let (program, mut noted) = (machine.program, std::mem::take(&mut machine.link.registry.handovers));
    let taken: FxHashSet<_> = declared.iter().filter_map(|plan| plan.function).collect();
    let mut all = std::mem::take(&mut noted.all);
    all.extend(tables::functions(machine));
    all.retain(|it| {
        function_of(&it.handler).is_some_and(|own| {
            let file = program.unit(own.unit);
            !taken.contains(&own) && file.role == FileRole::Application && !file.dialect.is_markup()
        })
    });
    // The surest registration of a function comes first, and only those that are as sure follow it.
    let rank = |it: &Handover| (matches!(it.form, Form::Guarded), matches!(it.form, Form::Procedure(_)), it.is_own);
    all.sort_by_key(rank);
    let families = families(&all, &noted);
    let (mut ranks, mut seen, mut plans) = (FxHashMap::default(), FxHashSet::default(), Vec::new());
    for handover in &all {
        let Some(plan) = plan_for(machine, handover, &noted, families.get(&handover.registrar)) else { continue };
        let is_surest = *ranks.entry(plan.function).or_insert(rank(handover)) == rank(handover);
        if is_surest && seen.insert((plan.function, plan.method.clone(), plan.route.clone())) {
            plans.push(keeping_keys(program, plan));
        }
    }
    plans
}

fn families(all: &[Handover], noted: &Handovers) -> FxHashMap<Name, Family> {
    let mut families: FxHashMap<Name, Family> = FxHashMap::default();
    for handover in all.iter().filter(|it| matches!(it.form, Form::Procedure(_))) {
        let Some(function) = function_of(&handover.handler) else { continue };
        let layers = layers_of(&handover.handler);
        let is_guarded = layers.iter().flat_map(|layer| layer.value.foreigns()).any(|node| names_guard(node.name()));
        let family = families.entry(handover.registrar).or_default();
        family.has_guard |= is_guarded || noted.guarded.contains(&function);
        if family.members.insert(function)
            && let Form::Procedure(Some(name)) = handover.form
        {
            family.repeats_name |= !family.names.insert(name);
        }
    }
    families
}

fn plan_for(machine: &Machine, handover: &Handover, noted: &Handovers, family: Option<&Family>) -> Option<Plan> {
    let (program, closure) = (machine.program, handover.handler.closures().next()?.innermost());
    let (function, class) = (closure.function, closure.home);
    let own_name = || name_of_handler(program, function);
    let (style, method, route) = match &handover.form {
        Form::Procedure(None) if !noted.decorated.contains_key(&function) => return None,
        Form::Route { method, path } => {
            let prefix = class.and_then(|class| noted.prefixes.get(&class)).map_or("", |prefix| prefix.as_str());
            ("unknown", method.as_str(), paths::finished(&paths::join(prefix, path), true))
        }
        Form::Procedure(name) => {
            let family =
                family.filter(|family| family.members.len() > 1 && !(handover.is_own && family.repeats_name))?;
            let style = if family.has_guard { "unknown.procedure" } else { "unknown.message" };
            (style, "CALL", name.map_or_else(own_name, |name| name.to_string()))
        }
        Form::Guarded => ("unknown.message", "CALL", own_name()),
    };
    let style: &Arc<Style> = program.library(program.language(function.unit)).style(style.into())?;
    if style.kind == EntryKind::Queue && !may_take_message(program, function) {
        return None;
    }
    let is_spare = handover.is_own || style.kind == EntryKind::Queue;
    let standing = if is_spare { Standing::Recognised } else { Standing::Declared };
    let handler = noted.decorated.get(&function).filter(|_| closure.this.is_none()).unwrap_or(&handover.handler);
    let handler = with_instance(program, handler.clone());
    let mut plan = Plan::new(style, method, route, handover.site, standing).calling(&handler, program);
    if style.kind == EntryKind::Http {
        plan.params = paths::params(&plan.route);
    }
    let layers = class.iter().flat_map(|class| &machine.heap.get(*class).layers).chain(&handover.layers);
    plan.layers = layers.map(|it| PlannedLayer { applied: it.clone(), style: style.clone(), shared: false }).collect();
    Some(Plan { is_spare, group: digest((handover.site.function.unit, class, style.id)), ..plan })
}

/// A guess is worth making only of a public function that takes something.
fn may_take_message(program: &Program, function: FunctionRef) -> bool {
    let function = program.function(function);
    !function.header.name.starts_with('_') && !function.outline.first_param.is_empty()
}

/// A handler that its form alone would show keeps the keys that it has when no registration is seen.
pub(super) fn keeping_keys(program: &Program, mut plan: Plan) -> Plan {
    if let Some(function) = plan.function
        && let styles = &program.library(program.language(function.unit)).styles
        && styles.iter().any(|style| has_form_of(style, program.function(function)))
    {
        plan.keyed_as.get_or_insert_with(|| format!("ANY {}", name_of_handler(program, function)));
    }
    plan
}

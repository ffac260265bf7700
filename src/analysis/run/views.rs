//! Runs a class's methods in the order that its framework calls them.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::declared_forms::fill_declared_form;
use crate::analysis::domain::known::Known;
use crate::analysis::domain::value::{Applied, Args, Foreign, ObjectId, Value};
use crate::analysis::link::{
    Machine, Plan, Target, VIEW_LAYERS, call_in_style, framework_of, layers_of, pass_bases, pass_layer,
};
use crate::analysis::taint;
use crate::analysis::words::WORDS;
use crate::rules::models::routing::View;
use crate::syntax::ir::{Expr, Name, Stmt};

pub fn run_view(machine: &mut Machine, plan: &Plan) {
    let Target::View { class, methods, inherited, rows, .. } = &plan.target else { return };
    pass_bases(machine, *class);
    let Some(instance) = machine.instance_for_type(&(*class).into()) else { return };
    machine.heap.edit(instance).live = true;
    keep_library_methods(machine, instance);
    let view = Value::from(instance);
    machine.link.view = Some(view.clone());
    // Rows read the model that a view declares as they read an argument's fields.
    for name in WORDS.view_model.iter() {
        let declared = machine.own_member(&view, name).filter(|value| value.links());
        declared.into_iter().for_each(|value| machine.heap.edit(instance).set(name, value, true));
    }
    let mut layers = pass_returned_layers(machine, plan, instance, rows).unwrap_or_default();
    let handler = methods.first().and_then(|name| machine.own_member(&view, *name)).unwrap_or_default();
    for layer in plan.layers.iter().map(|layer| &layer.applied).chain(&layers_of(&handler)) {
        layers.push(layer.value.clone());
    }
    let layers = machine.new_list(layers);
    machine.heap.edit(instance).set(VIEW_LAYERS.into(), layers, true);
    pass_hooks(machine, plan, &view, rows);
    if let Some(inherited) = inherited {
        machine.renew_budget(plan.handler);
        machine.journal.at_start.get_or_insert_with(|| machine.known.clone());
        let inherited = machine.foreign_named(inherited, true);
        machine.call(&inherited, &Args { receiver: view.clone(), ..Args::default() });
    }
    for name in methods {
        let Some(method) = machine.own_member(&view, *name) else { continue };
        machine.renew_budget(plan.handler);
        let is_hook =
            rows.iter().flat_map(|row| row.methods.values()).any(|names| names.iter().skip(1).any(|hook| hook == name));
        if is_hook {
            call_hook(machine, &view, &method, rows)
        } else {
            drop(call_in_style(machine, &method, &plan.style))
        }
    }
    fill_declared_form(machine, plan, &view, methods.first().copied(), rows);
    if inherited.is_some() {
        machine.journal.at_end = Some(machine.known.clone());
    }
}

/// A wrapper that a constructor puts over one of the library's methods is taken to hand on to it.
fn keep_library_methods(machine: &mut Machine, view: ObjectId) {
    let (bases, library) = (machine.foreign_bases(view), machine.library());
    let is_modelled = |name| bases.iter().any(|(_, base)| !library.step(&base.states, name).is_empty());
    let view = machine.heap.edit(view);
    view.fields.retain(|(name, value)| !(value.is_function() && is_modelled(*name)));
    view.rest.take_if(|rest| rest.is_function());
}

/// The middleware that a method such as `get_permissions` chooses.
fn pass_returned_layers(machine: &mut Machine, plan: &Plan, view: ObjectId, rows: &[Arc<View>]) -> Option<Vec<Value>> {
    let names: BTreeSet<_> = rows.iter().flat_map(|row| &row.layers).copied().collect();
    let chooser = |name: &Name| Some((*name, machine.own_member(&view.into(), *name).filter(Value::is_function)?));
    let (chosen_by, method) = names.iter().find_map(chooser)?;
    let usual = machine.new_list(plan.usual.iter().map(|layer| layer.value.clone()).collect());
    let body = &machine.program.function(method.closures().next()?.innermost().function).body().statements;
    for name in names.into_iter().filter(|name| *name != chosen_by && !always_assigns(body, *name)) {
        machine.heap.edit(view).set(name, usual.clone(), true);
    }
    let chosen = machine.call(&method, &Args::default());
    let lists: Vec<_> = chosen.objects().map(Value::from).collect();
    let (before, mut paths, mut layers) = (machine.known.clone(), Vec::new(), Vec::new());
    for list in if lists.is_empty() { vec![usual] } else { lists } {
        machine.known = before.clone();
        // Where an item is not known, each that it may be is taken to apply.
        for shape in machine.flatten(&list, 2).iter().flat_map(Value::shapes) {
            let value = composition_itself(shape.clone().into());
            let listed = plan.usual.iter().find(|it| it.value.shapes().iter().any(|own| own.id() == shape.id()));
            let site = listed.map_or(plan.handler, |layer| layer.site);
            pass_layer(machine, &Applied { value: value.clone(), site }, &plan.style);
            layers.push(value);
        }
        paths.push(machine.known.clone());
    }
    machine.known = Known::any_of(&paths).unwrap_or(before);
    Some(layers)
}

/// Whether each branch of a test gives the member a list of its own. An object keeps what any branch may have left in it.
fn always_assigns(statements: &[Stmt], name: Name) -> bool {
    let is_it = |statement: &Stmt| match statement {
        Stmt::Expr(Expr::Assign(it)) => {
            matches!((&it.target, &it.value), (Expr::Member(_, own, _), Expr::List(_)) if *own == name)
        }
        _ => false,
    };
    let assigns = |block: &[Stmt]| block.iter().any(is_it) || always_assigns(block, name);
    statements.iter().any(|it| matches!(it, Stmt::If { then, otherwise, .. } if assigns(then) && assigns(otherwise)))
}

fn pass_hooks(machine: &mut Machine, plan: &Plan, view: &Value, rows: &[Arc<View>]) {
    let mut seen = BTreeSet::new();
    for name in rows.iter().flat_map(|row| &row.before).filter(|name| seen.insert(**name)) {
        let Some(hook) = machine.own_member(view, *name).filter(Value::is_function) else { continue };
        let mut styles = machine.library().styles.iter();
        let style = styles.find(|style| style.method == Some(*name) && framework_of(style.id) == plan.framework());
        pass_layer(machine, &Applied { value: hook, site: plan.handler }, style.unwrap_or(&plan.style));
    }
}

/// A method that a library's own handler calls, such as `form_valid(self, form)`.
fn call_hook(machine: &mut Machine, view: &Value, method: &Value, rows: &[Arc<View>]) {
    let Some(closure) = method.closures().next() else { return };
    let function = closure.innermost().function;
    machine.site = machine.program.site(function);
    let params = machine.program.function(function).body().params.iter().skip(1);
    let args = Args::of(params.map(|param| hook_argument(machine, view, param.name, rows)).collect::<Vec<_>>());
    machine.call(method, &args);
    machine.known.edit().refused = None;
}

fn hook_argument(machine: &mut Machine, view: &Value, name: Name, rows: &[Arc<View>]) -> Value {
    let argument = match rows.iter().find_map(|row| row.hook_params.get(name.as_str())) {
        Some(of_type) if *of_type == "record" => machine.own_member(view, WORDS.view_record).unwrap_or_default(),
        Some(of_type) => machine.foreign_named(of_type, true),
        None => return Value::UNKNOWN,
    };
    for (path, attribute) in rows.iter().flat_map(|row| &row.hook_schemas) {
        let Some((_, member)) = path.split_once('.').filter(|(param, _)| name == *param) else { continue };
        let Some(schema) = machine.own_member(view, *attribute) else { continue };
        let input = machine.member(&argument, member.into());
        let validated = taint::narrow(machine, Value::labelled(input.labels().iter().cloned()), &schema);
        machine.store(&argument, member.into(), validated);
    }
    argument
}

/// `(A | B)()` makes an instance of the composed permission.
fn composition_itself(value: Value) -> Value {
    let made_from = value.foreigns().next().map(Foreign::callee).filter(|callee| callee.args.is_some());
    made_from.cloned().map_or(value.clone(), Value::from)
}

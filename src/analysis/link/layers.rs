//! Middleware, decorators and guard classes: what holds once a request has passed one.

use std::sync::Arc;

use super::arguments::{call_in_style, depend_with_demands, leading_arguments};
use super::misplaced::comes_after_view;
use super::permissions::pass_any;
use super::questions::{mark_key, method_for_validator, tell_method};
use super::state::{Engine, Machine};
use crate::analysis::domain::known::{FAULTED, HANDED_ON, Known};
use crate::analysis::domain::value::{Applied, Args, Foreign, ObjectId, Value};
use crate::analysis::facts::Misplaced;
use crate::analysis::interp::AccessHooks;
use crate::analysis::{access, taint, words};
use crate::rules::models::access::Guard;
use crate::rules::models::routing::{Layer, Parameter, Passes, Style};
use crate::syntax::ir::{Name, Span};

/// A decorator that was kept on a function when it was defined.
pub(super) fn pass_decorator(machine: &mut Machine, layer: &Applied) {
    let (site, style, refusals) =
        (machine.site, machine.link.route.style.clone(), AccessHooks::<Engine>::refusals(&machine.access));
    match style {
        Some(style) if layer.value.is_function() && machine.is_python() => pass_wrapping(machine, layer, &style),
        Some(style) if !layer.value.is_function() => pass_layer(machine, layer, &style),
        _ => {}
    }
    machine.access.claim_refusals(refusals);
    machine.site = site;
}

pub fn pass_layer(machine: &mut Machine, layer: &Applied, style: &Style) {
    machine.site = layer.site;
    let (value, course) = (machine.settle(layer.value.clone()), machine.known.course.clone());
    let (before, accesses) = (machine.known.clone(), AccessHooks::<Engine>::accesses(&machine.access));
    match value.text() {
        Some(dotted) if machine.is_python() && dotted.contains('.') => {
            let value = machine.import_dotted(layer.site.function.unit, dotted);
            pass_layer(machine, &Applied { value, site: layer.site }, style);
        }
        _ if value.is_function() && style.passes == Passes::Wrapping => pass_wrapping(machine, layer, style),
        _ if value.is_function() => pass_function(machine, &value, style),
        _ if machine.class_of(&value).is_some() => pass_class(machine, &value, style),
        _ => pass_foreign(machine, &value, style),
    }
    machine.alive = true;
    access::heed_lookup(machine, &before, accesses);
    if machine.known.course.len() != course.len() {
        machine.known.edit().course = course;
    }
    if machine.known.refused.is_some() || machine.known.answered.is_some() || machine.known.markup.is_some() {
        let facts = machine.known.edit();
        (facts.refused, facts.answered, facts.markup) = (None, None, None);
    }
}

fn pass_function(machine: &mut Machine, function: &Value, style: &Style) {
    let outer = std::mem::take(&mut machine.link.handed_on);
    machine.access.layer = function.closures().next().map(|closure| closure.innermost().function);
    let result = call_in_style(machine, function, style);
    if result.is_function() && machine.link.handed_on.is_empty() && !machine.is_python() {
        access::note_misplaced(machine, Misplaced::FactoryUncalled, |machine| call_once(machine, &result, style));
    }
    go_on_after(machine, function, &result, style.passes, outer);
}

/// Leaves the machine on the path that the middleware let through.
fn call_once(machine: &mut Machine, function: &Value, style: &Style) {
    let result = call_in_style(machine, function, style);
    go_on_after(machine, function, &result, style.passes, Vec::new());
}

/// A decorator is applied to a stand-in for the handler, and the result is called.
fn pass_wrapping(machine: &mut Machine, layer: &Applied, style: &Style) {
    machine.site = layer.site;
    if !layer.value.is_function() {
        return pass_layer(machine, layer, style);
    }
    let next = machine.foreign_named("handler", true);
    let wrapper = machine.call_back(&layer.value, &Args::of([next]));
    let outer = std::mem::take(&mut machine.link.handed_on);
    let args = leading_arguments(machine, style);
    let result = machine.call_back(&wrapper, &args);
    go_on_after(machine, &wrapper, &result, Passes::Next, outer);
}

fn go_on_after(machine: &mut Machine, function: &Value, result: &Value, passes: Passes, outer: Vec<Known>) {
    let handed_on = std::mem::replace(&mut machine.link.handed_on, outer);
    match (Known::any_of(&handed_on), passes) {
        (Some(known), _) => machine.known = known,
        (None, Passes::Truthy) => access::heed_verdict(machine, function, result, None),
        (None, Passes::Falsy) => access::heed_objection(machine, function, result),
        (None, _) => {}
    }
}

/// A permission class, a guard or a middleware object, called through whichever hook it has.
fn pass_class(machine: &mut Machine, value: &Value, handler_style: &Style) {
    let Some(class) = machine.class_of(value) else { return };
    let instance = match machine.class_info(value) {
        Some(_) if handler_style.passes == Passes::Wrapping => {
            let (instance, next) = (machine.new_instance(class), machine.foreign_named("handler", true));
            machine.initialise(instance, &Args::of([next]));
            instance.into()
        }
        Some(_) => machine.instance_for_type(value).map(Value::from).unwrap_or_default(),
        None => value.clone(),
    };
    let framework = |style: &Style| style.id.as_str().split('.').next();
    let (site, opted_out) = (machine.site, machine.access.set_opted_out(false));
    for style in machine.library().styles.iter().filter(|style| framework(style) == framework(handler_style)) {
        if let Some(hook) =
            style.method.and_then(|method| machine.own_member(&instance, method)).filter(Value::is_function)
        {
            (machine.site, machine.access.layer_object) = (site, instance.objects().next());
            pass_function(machine, &hook, style);
            machine.access.layer_object = None;
        }
    }
    // A hook that found the handler marked as open does not go on to its base's.
    if !machine.access.set_opted_out(true) {
        machine.access.set_opted_out(opted_out);
        pass_bases(machine, class);
    }
}

/// The guards that a class inherits from libraries' mixins.
pub fn pass_bases(machine: &mut Machine, class: ObjectId) {
    let site = machine.site;
    for (holder, base) in machine.foreign_bases(class) {
        if machine.is_guard(&base) {
            machine.site = machine.heap.get(holder).class().map_or(site, |info| info.site);
            machine.site.span = Span { end_line: machine.site.span.line, end_column: u32::MAX, ..machine.site.span };
            tell_method(machine, &base);
            let pass = |machine: &mut Machine| access::pass_inherited_guard(machine, &base, &class.into());
            match comes_after_view(machine, class, &base) {
                true => access::note_misplaced(machine, Misplaced::AfterBase, pass),
                false => pass(machine),
            }
        }
    }
    machine.site = site;
}

fn pass_foreign(machine: &mut Machine, value: &Value, style: &Style) {
    let site = machine.site;
    for node in value.foreigns() {
        let args = node.args.clone().unwrap_or_default();
        call_aside(machine, node, &args);
        let method = method_for_validator(machine, node);
        if let Some(row) = machine.rows_of::<Layer>(node.callee()).find(|row| !row.aside) {
            let route = machine.link.route.style.as_ref().map(|style| style.id);
            if let Some(key) = mark_key(machine, row, node, &args) {
                access::pass_mark(machine, node, key);
            } else if row.needs.is_some_and(|needed| route != Some(needed)) {
                let style = row.needs.and_then(|needed| machine.library().style(needed)).map_or(style, |it| it);
                access::note_misplaced(machine, Misplaced::OtherFramework, |it| {
                    pass_items(it, row, node, &args, style)
                });
            } else if row.mark.is_none() {
                pass_items(machine, row, node, &args, style);
            }
        } else if let Some(row) = machine.rows_of::<Parameter>(node.callee()).find(|row| row.depends.is_some()) {
            if let Some(dependency) = machine.optional(&row.depends, &args) {
                depend_with_demands(machine, &dependency, (row, &args), style);
            }
        } else if !taint::pass_validator(machine, node, method) {
            tell_method(machine, node);
            access::pass_foreign_layer(machine, &node.clone().into());
        }
        machine.site = site;
    }
}

/// Runs the functions that a library's middleware may call, for their sinks alone.
fn call_aside(machine: &mut Machine, node: &Arc<Foreign>, args: &Args) {
    let site = machine.site;
    for row in machine.rows_of::<Layer>(node.callee()).filter(|row| row.aside) {
        let Some(style) = row.style.and_then(|style| machine.library().style(style)) else { continue };
        for function in items_of(machine, row, args).iter().filter(|item| item.is_function()) {
            machine.aside(|machine| call_in_style(machine, function, style));
            machine.site = site;
        }
    }
}

fn pass_items(machine: &mut Machine, row: &Layer, node: &Arc<Foreign>, args: &Args, style: &Style) {
    let (site, guards) = (machine.site, machine.known.guards.len());
    let inner = row.style.and_then(|style| machine.library().style(style));
    let pass = |machine: &mut Machine, value| {
        let layer = Applied { value, site };
        machine.nested(|machine| {
            match inner {
                Some(inner) => pass_layer(machine, &layer, inner),
                None if machine.is_python() => pass_wrapping(machine, &layer, style),
                None => pass_layer(machine, &layer, style),
            }
            Some(())
        });
    };
    let items = items_of(machine, row, args);
    if row.any {
        pass_any(machine, items, pass)
    } else {
        items.into_iter().for_each(|item| pass(machine, item))
    }
    if machine.known.guards.len() == guards && machine.is_guard(node) {
        machine.site = site;
        access::pass_foreign_layer(machine, &node.clone().into());
    }
}

/// A library's guard that the code calls itself, with the request. Gives the result if the call is then over.
pub(super) fn pass_by_hand(machine: &mut Machine, node: &Arc<Foreign>, args: &Args) -> Option<Value> {
    let is_request = |value: &Value| value.labels().is_empty() && value.foreigns().any(|node| node.live);
    if machine.is_loading() || machine.is_python() || !args.positional.first().is_some_and(is_request) {
        return None;
    }
    machine.rows_of::<Guard>(node.callee()).find(|row| !row.call && !row.is_taught())?;
    // One that was made with a callback leaves the decision to that, which has run.
    if node.args.as_ref().is_some_and(|made_with| made_with.values().any(Value::is_function)) {
        return Some(Value::UNKNOWN);
    }
    access::pass_foreign_layer(machine, &node.clone().into());
    None
}

pub(super) fn items_of(machine: &mut Machine, row: &Layer, args: &Args) -> Vec<Value> {
    machine.select(&row.items, args).iter().flat_map(|items| machine.flatten(items, 2)).collect()
}

/// The rows that explain a decorator, each with the decorator's arguments.
pub(super) fn layer_rows(machine: &Machine, layer: &Value) -> Vec<(Arc<Layer>, Args)> {
    let rows = layer.foreigns().flat_map(|node| {
        machine
            .rows_of::<Layer>(node.callee())
            .filter(|row| !row.aside)
            .map(|row| (row.clone(), node.args.clone().unwrap_or_default()))
    });
    rows.collect()
}

/// A decorator, and all that it applies in turn.
pub fn unfolded(machine: &mut Machine, layer: &Value) -> Vec<Value> {
    let mut all = vec![layer.clone()];
    for (row, args) in layer_rows(machine, layer).iter().filter(|(row, _)| row.mark.is_none() && !row.any) {
        for item in items_of(machine, row, args) {
            all.extend(machine.nested(|machine| Some(unfolded(machine, &item))).unwrap_or_default());
        }
    }
    all
}

/// Whether the decorator replaces the class's or the settings' own list.
pub(super) fn overrides_defaults(machine: &mut Machine, layer: &Applied) -> bool {
    layer_rows(machine, &layer.value).iter().any(|(row, args)| row.overrides && machine.one(&row.items, args).is_some())
}

pub fn layers_of(function: &Value) -> Vec<Applied> {
    function.closures().take(1).flat_map(|closure| closure.nest()).flat_map(|closure| closure.layers.clone()).collect()
}

/// A middleware called `next`, perhaps with an error.
pub(super) fn hand_on(machine: &mut Machine, error: Option<&Value>) {
    match error.filter(|error| error.truthiness() != Some(false) && error.text().is_none_or(|text| text != "route")) {
        Some(error) => {
            if error.foreigns().any(|node| node.parent.is_none() && words::names_error(&node.step)) {
                machine.known.turn(FAULTED);
            }
            access::refuse_if_error(machine, error);
            machine.pass_error_on(error);
            machine.known.edit().refused.get_or_insert(0);
            access::turn_away(machine);
        }
        None => {
            access::note_carrying_on(machine);
            note_handed_on(machine);
        }
    }
}

pub(super) fn note_handed_on(machine: &mut Machine) {
    machine.link.handed_on.push(machine.known.clone());
    machine.known.turn(HANDED_ON);
}

/// A middleware gives `next` further members for the value of this type, which the layers after it are given.
pub(super) fn extend_context(machine: &mut Machine, of_type: Name, members: &Value) {
    let context = machine.foreign_named(&of_type, true);
    for (name, value) in members.objects().flat_map(|id| machine.heap.get(id).fields.clone()).collect::<Vec<_>>() {
        machine.store(&context, name, value);
    }
}

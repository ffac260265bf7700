//! Notes each function that set-up code hands to a call or a decorator which looks like a registration, and which no
//! model explains. `guessed` makes entry points of them.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::paths;
use super::state::Machine;
use crate::analysis::domain::label::{FunctionRef, Site};
use crate::analysis::domain::value::{Applied, Args, Foreign, ObjectId, Value};
use crate::analysis::interp::Decorator;
use crate::analysis::limits::Limit;
use crate::analysis::program::Program;
use crate::analysis::program::project::FileRole;
use crate::analysis::words::{self, WORDS};
use crate::rules::models::ROOT;
use crate::syntax::ir::Name;

#[derive(Clone, Default)]
pub struct Handovers {
    pub all: Vec<Handover>,
    /// Each decorated function, with all of its decorators on.
    pub decorated: FxHashMap<FunctionRef, Value>,
    /// Those with a decorator that is named like a guard.
    pub guarded: FxHashSet<FunctionRef>,
    /// The path that a class's decorator puts before those of its methods.
    pub prefixes: FxHashMap<ObjectId, Name>,
    /// What each unknown router has been given by `use`, with the path that this covers.
    middleware: FxHashMap<u64, Vec<(String, Applied)>>,
}

#[derive(Clone)]
pub struct Handover {
    /// The name of the call or decorator. Those that share one are a family.
    pub registrar: Name,
    /// It is the project's own, so the project's code decides who reaches the function.
    pub is_own: bool,
    pub form: Form,
    pub handler: Value,
    pub layers: Vec<Applied>,
    pub site: Site,
}

#[derive(Clone)]
pub enum Form {
    Route {
        method: String,
        path: String,
    },
    /// It is served under this name, or else under its own.
    Procedure(Option<Name>),
    /// Nothing registers it, and it stands under a guard.
    Guarded,
}

pub(super) fn function_of(handler: &Value) -> Option<FunctionRef> {
    handler.closures().next().map(|closure| closure.innermost().function)
}

pub(super) fn takes_request(program: &Program, handler: &Value) -> bool {
    function_of(handler).is_some_and(|function| {
        WORDS.handler_param.has(program.function(function).outline.first_param.trim_start_matches('_'))
    })
}

/// A library's call that declared nothing, while the program loads.
pub(super) fn note_call(machine: &mut Machine, node: &Arc<Foreign>, args: &Args) {
    if WORDS.middleware_call.has_name(node.step) {
        return note_middleware(machine, node, args);
    }
    let Some(handler) = args.values().filter(|value| value.is_function()).last() else {
        return note_table(machine, node, args);
    };
    let (callee, library) = (node.callee(), machine.library());
    let is_decorator = machine.is_python() && args.values().count() == 1;
    let given = node.args.as_ref().filter(|_| is_decorator).unwrap_or(args);
    let registrar = callee.name();
    if !(callee.states.is_empty() || callee.states == library.step_unknown(callee.step)) || !may_register(registrar) {
        return;
    }
    let label = given.positional.first().or_else(|| WORDS.label_option.iter().find_map(|name| given.keyword(name)));
    let is_routing = is_decorator || WORDS.file_method.has_name(registrar) || WORDS.routing_call.matches(&registrar);
    let form = match label.map(paths::text_of).filter(|label| label.starts_with('/')) {
        Some(path) if is_routing && (machine.is_python() || takes_request(machine.program, handler)) => {
            let listed = WORDS.method_option.iter().find_map(|name| given.keyword(name));
            Form::Route { method: method_of(machine, registrar, listed), path }
        }
        _ => {
            let (name, root) = (label.and_then(Value::text), callee.chain().last().unwrap_or(callee));
            let is_remote = callee.chain().any(|step| WORDS.remote_call.matches(&step.step));
            let serves = match is_decorator {
                true => is_remote || may_serve(registrar),
                false => is_remote && name.is_some() && !is_callback(machine, handler),
            };
            if !serves || (root.imported && !library.step(&[ROOT], root.step).is_empty()) {
                return;
            }
            Form::Procedure(name)
        }
    };
    let (site, mut layers) = (machine.site, Vec::new());
    if let Form::Route { path, .. } = &form {
        let mounted = callee.parent.as_ref().and_then(|it| machine.link.registry.handovers.middleware.get(&it.id));
        let covering = mounted.into_iter().flatten().filter(|(prefix, _)| paths::is_under(path, prefix));
        layers.extend(covering.map(|(_, layer)| layer.clone()));
        let listed = args.positional.iter().skip(1).filter(|it| !it.is_same(handler) && !machine.is_python());
        layers.extend(as_layers(machine, listed));
    }
    add(machine, Handover { registrar, is_own: false, form, handler: handler.clone(), layers, site });
}

/// An object of functions that a library of remote calls is given.
fn note_table(machine: &mut Machine, node: &Arc<Foreign>, args: &Args) {
    let Some(table) = args.positional.first().and_then(|it| it.objects().next()) else { return };
    let (registrar, site) = (node.name(), machine.site);
    let package = node.chain().last().filter(|root| root.imported && WORDS.remote_package.matches(&root.step));
    if package.is_some_and(|root| machine.library().step(&[ROOT], root.step).is_empty()) && may_register(registrar) {
        let functions = machine.heap.get(table).fields.iter().filter(|(_, it)| it.is_function()).cloned();
        for (name, handler) in functions.collect::<Vec<_>>() {
            let form = Form::Procedure(Some(name));
            add(machine, Handover { registrar, is_own: false, form, handler, layers: Vec::new(), site });
        }
    }
}

fn note_middleware(machine: &mut Machine, node: &Arc<Foreign>, args: &Args) {
    let prefix = args.positional.first().map(paths::text_of).unwrap_or_default();
    let layers = as_layers(machine, args.positional.iter());
    if let Some(router) = &node.parent {
        let known = machine.link.registry.handovers.middleware.entry(router.id).or_default();
        known.extend(layers.into_iter().map(|layer| (prefix.clone(), layer)));
    }
}

pub(super) fn as_layers<'v>(machine: &Machine, values: impl Iterator<Item = &'v Value>) -> Vec<Applied> {
    let values = values.flat_map(|value| machine.flatten(value, 2));
    let code = values.filter(|value| value.is_function() || value.foreigns().next().is_some());
    code.map(|value| Applied { value, site: machine.site }).collect()
}

/// The project's own decorators, and TypeScript's, which are never called as a library's are in Python.
pub(super) fn note_decorators(machine: &mut Machine, decorators: &[Decorator], result: &Value) {
    if let Some((class, _)) = machine.class_info(result) {
        let prefix = decorators.iter().filter(|it| WORDS.controller_decorator.matches(&it.name)).find_map(|it| it.text);
        return machine.link.registry.handovers.prefixes.extend(prefix.map(|prefix| (class, prefix)));
    }
    let Some(function) = function_of(result) else { return };
    machine.link.registry.handovers.decorated.insert(function, result.clone());
    let is_python = machine.is_python();
    for &Decorator { name, text, is_own, site } in decorators {
        let form = match text {
            _ if names_guard(name) => {
                machine.link.registry.handovers.guarded.insert(function);
                Form::Guarded
            }
            _ if !may_register(name) || (is_python && !is_own) => continue,
            Some(path) if path.starts_with('/') && is_python => {
                Form::Route { method: method_of(machine, name, None), path: path.to_string() }
            }
            _ if !is_python && WORDS.file_method.has(&name.to_ascii_lowercase()) => {
                Form::Route { method: name.to_ascii_uppercase(), path: text.unwrap_or_default().to_string() }
            }
            _ if WORDS.remote_call.matches(&name) || (is_python && may_serve(name)) => Form::Procedure(text),
            _ => continue,
        };
        add(machine, Handover { registrar: name, is_own, form, handler: result.clone(), layers: Vec::new(), site });
    }
}

/// `rpc_admin_method` registers and `admin_required` does not, though both have a guard's word.
pub(super) fn names_guard(name: Name) -> bool {
    words::names_guard(&name) && !WORDS.remote_call.matches(&name) && !WORDS.routing_call.matches(&name)
}

/// `message_handler` may, and `api_retry` does not.
fn may_serve(name: Name) -> bool {
    words::words(&name).last().is_some_and(|word| WORDS.serving_decorator.has(word))
}

fn may_register(name: Name) -> bool {
    !WORDS.no_registration.matches(&name) && !names_guard(name)
}

/// A client is told of an error first.
fn is_callback(machine: &Machine, function: &Value) -> bool {
    function_of(function).is_some_and(|it| words::names_error(&machine.program.function(it).outline.first_param))
}

pub(super) fn method_of(machine: &Machine, registrar: Name, listed: Option<&Value>) -> String {
    let listed = listed.map(|listed| machine.flatten(listed, 1)).unwrap_or_default();
    let names = listed.iter().filter_map(Value::text).chain([registrar]).map(|name| name.to_ascii_uppercase());
    let mut methods: Vec<_> = names.filter(|name| WORDS.http_method.has(name)).collect();
    methods.sort();
    if methods.is_empty() { "ANY".to_owned() } else { methods.join("|") }
}

fn add(machine: &mut Machine, handover: Handover) {
    if machine.link.registry.handovers.all.len() >= Limit::Routes.most() {
        machine.note_limit(Limit::Routes);
    } else if machine.program.role(handover.site.function.unit) == FileRole::Application {
        machine.link.registry.handovers.all.push(handover);
    }
}

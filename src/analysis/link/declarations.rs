//! The calls by which set-up code declares routers, mounts, routes and resources.

use std::sync::Arc;

use super::generic_views::{look_up, save_form};
use super::registry::{MountDeclaration, RouteDeclaration, RouterDeclaration, RouterId};
use super::state::Machine;
use super::{consumers, controllers, handovers};
use crate::analysis::domain::value::{Applied, Args, Closure, Foreign, Shape, Value};
use crate::analysis::limits::Limit;
use crate::analysis::taint;
use crate::analysis::words::WORDS;
use crate::rules::models::Row;
use crate::rules::models::access::Resource;
use crate::rules::models::routing::{Mount, Route, Router};
use crate::syntax::ir::{Constant, Name};

/// The call's result, if it declares something or is the framework's own work.
pub(super) fn declare(machine: &mut Machine, node: &Arc<Foreign>, args: &Args) -> Option<Value> {
    let library = machine.program.library(node.language);
    if let Some(earlier) = node.args.as_ref().filter(|_| machine.is_loading()) {
        let target =
            args.positional.first().filter(|target| target.is_function() || machine.class_info(target).is_some());
        if let Some(target) = target.and_then(|target| declare_by_decorator(machine, node.callee(), earlier, target)) {
            return Some(target);
        }
    }
    for row in library.all_rows(&node.states) {
        let declared = match row {
            Row::Route(row) if !row.member && machine.all_hold(&row.when, args) => {
                let declared = declare_routes(machine, row, node, args);
                let mut mounts = machine.rows_of::<Mount>(node).filter(|row| row.with_route && declared.is_some());
                if let Some(row) = mounts.find(|row| machine.all_hold(&row.when, args)) {
                    declare_mount(machine, row, node, args);
                }
                declared
            }
            Row::Mount(row) if !row.with_route && machine.all_hold(&row.when, args) => {
                declare_mount(machine, row, node, args)
            }
            Row::Router(row) => Some(declare_router(machine, row, node, args)),
            Row::Group(row) if machine.is_loading() && row.holds.is_some() => {
                let group = Arc::new(machine.result_of(node, args));
                machine.link.registry.groups.push((row.clone(), group.clone(), machine.site));
                Some(group.into())
            }
            Row::Resource(row) if machine.is_loading() => declare_resource(machine, row, node, args),
            Row::Lookup(row) if !machine.is_loading() => look_up(machine, row, args),
            Row::FormSave(row) if !machine.is_loading() => save_form(machine, row, args),
            Row::Validator(row) if !machine.is_loading() => taint::call_validator(machine, row, node),
            _ => None,
        };
        if declared.is_some() {
            return declared;
        }
    }
    if machine.is_loading() {
        handovers::note_call(machine, node, args);
    }
    None
}

fn declare_by_decorator(machine: &mut Machine, node: &Arc<Foreign>, args: &Args, target: &Value) -> Option<Value> {
    if let Some(row) = machine
        .rows_of::<Route>(node)
        .find(|row| !row.member && !row.standalone && row.table.is_none() && machine.all_hold(&row.when, args))
    {
        let is_bound = row.binds.as_ref().is_some_and(|binds| machine.all_hold(std::slice::from_ref(binds), args));
        let target = match target.closures().next().filter(|_| is_bound) {
            Some(closure) => {
                Closure { bound: Some(Args::of([Value::UNKNOWN]).into()), ..Closure::clone(closure) }.into()
            }
            None => target.clone(),
        };
        add_route(machine, row, node, None, args, vec![target.clone()]);
        return Some(target);
    }
    let row = machine.rows_of::<Mount>(node).next()?;
    declare_mount(machine, row, node, &Args { positional: vec![target.clone()], ..args.clone() })?;
    Some(target.clone())
}

/// The router that a method is called on.
fn receiver_of(machine: &Machine, method: &Arc<Foreign>) -> RouterId {
    let Some(receiver) = &method.parent else { return method.id };
    let stands_for =
        |owner: &&Arc<Foreign>| machine.rows_of::<Router>(owner.callee()).any(|row| row.through == Some(receiver.step));
    receiver.parent.as_ref().filter(stands_for).unwrap_or(receiver).id
}

/// An option as the call that models know it by.
pub(super) fn option_as_call(machine: &mut Machine, name: &str, option: Value) -> Value {
    let callee = machine.foreign_named(name, false).foreigns().next().cloned();
    callee.map(|callee| Arc::new(machine.result_of(&callee, &Args::of([option]))).into()).unwrap_or_default()
}

fn declare_resource(machine: &mut Machine, row: &Arc<Resource>, node: &Arc<Foreign>, args: &Args) -> Option<Value> {
    let (name, fields) = (machine.optional(&row.called, args)?.text()?, machine.optional(&row.fields, args)?);
    machine.link.registry.resources.push((name, fields, machine.site, row.clone()));
    // A table that is given a function for its indexes is no wrapper around that function.
    Some(Arc::new(machine.result_of(node, args)).into())
}

fn declare_router(machine: &mut Machine, row: &Arc<Router>, node: &Arc<Foreign>, args: &Args) -> Value {
    let router = Arc::new(machine.result_of(node, args));
    let parent = machine.optional(&row.parent, args).and_then(|parent| parent.foreigns().next().map(|node| node.id));
    let middleware =
        machine.optional(&row.middleware, args).map(|items| applied_here(machine, &[items])).unwrap_or_default();
    let (prefix, children, schema) = (
        machine.optional(&row.prefix, args),
        machine.optional(&row.children, args),
        machine.optional(&row.schema, args),
    );
    machine.link.registry.routers.push(RouterDeclaration {
        id: router.id,
        row: row.clone(),
        prefix,
        parent,
        children,
        middleware,
        schema,
        site: machine.site,
    });
    if let Some(function) = machine.optional(&row.declares, args).filter(|_| machine.is_loading()) {
        enclose(machine, router.id, &function);
    }
    router.into()
}

/// Runs the function, and puts under the router what that declares, unless an inner one has taken it.
fn enclose(machine: &mut Machine, router: RouterId, function: &Value) {
    let registry = &machine.link.registry;
    let (routes, routers, enclosed) = (registry.routes.len(), registry.routers.len(), registry.enclosed.len());
    machine.aside(|machine| machine.call_back(function, &Args::default()));
    let registry = &mut machine.link.registry;
    let new =
        registry.routes[routes..].iter().map(|it| it.router).chain(registry.routers[routers..].iter().map(|it| it.id));
    let free: Vec<_> = new.filter(|id| registry.enclosed[enclosed..].iter().all(|(taken, _)| taken != id)).collect();
    registry.enclosed.extend(free.into_iter().map(|id| (id, router)));
}

fn applied_here(machine: &Machine, items: &[Value]) -> Vec<Applied> {
    items.iter().flat_map(|item| machine.flatten(item, 3)).map(|value| Applied { value, site: machine.site }).collect()
}

fn declare_mount(machine: &mut Machine, row: &Arc<Mount>, node: &Arc<Foreign>, args: &Args) -> Option<Value> {
    let (mut items, prefix) = match row.chained.as_ref().map(|it| consumers::declared(machine, it, node, args)) {
        Some((items, routes)) => (items, Some(routes)),
        None => (
            machine.select_all(&row.items, args),
            machine.optional(&row.prefix, args).filter(|it| is_path(machine, it)),
        ),
    };
    if let Some(name) = row.options_of {
        items = items.into_iter().map(|option| option_as_call(machine, &name, option)).collect();
    }
    let mut items: Vec<_> =
        items.iter().flat_map(|item| machine.flatten(item, 3)).filter(|item| !is_path(machine, item)).collect();
    if let Some(token) = row.provided_as {
        let provides = |provider: &Value| {
            machine
                .literal_field(provider, WORDS.provider_token)
                .is_some_and(|given| given.foreigns().any(|node| node.step == token))
        };
        items = items
            .iter()
            .filter(|provider| provides(provider))
            .filter_map(|provider| machine.literal_field(provider, WORDS.provider_class))
            .collect();
    }
    let decorated = items.first().filter(|item| machine.is_python() && item.is_function()).cloned();
    if (items.is_empty() && !row.items.is_empty()) || !machine.is_loading() {
        return (!items.is_empty()).then(|| args.receiver.clone());
    }
    let mut plugins = Vec::new();
    for item in items.iter_mut().filter(|item| item.is_function()) {
        let Some(router) = row.plugin.and_then(|name| machine.foreign_named(&name, false).foreigns().next().cloned())
        else {
            continue;
        };
        let router = Value::from(Arc::new(Foreign {
            id: machine.fresh_id(),
            parent: None,
            args: None,
            live: true,
            states: router.states.clone(),
            ..*router
        }));
        let (applied, socket) = (Applied { value: item.clone(), site: machine.site }, router.foreigns().next());
        machine.link.registry.connections.extend(row.connects.zip(socket).map(|(style, it)| (style, it.id, applied)));
        plugins.push((std::mem::replace(item, router.clone()), router));
    }
    let router = receiver_of(machine, node);
    machine.link.registry.mounts.push(MountDeclaration { router, row: row.clone(), prefix, items, site: machine.site });
    for (plugin, router) in plugins {
        machine.aside(|machine| {
            machine.call_back(&plugin, &Args::of([router, args.positional.get(1).cloned().unwrap_or_default()]))
        });
    }
    Some(decorated.unwrap_or_else(|| args.receiver.clone()))
}

fn is_path(machine: &Machine, value: &Value) -> bool {
    machine.flatten(value, 1).iter().any(|path| {
        !path.links() && (path.template().is_some() || matches!(path.constant(), Some(Constant::Pattern { .. })))
    })
}

fn declare_routes(machine: &mut Machine, row: &Arc<Route>, node: &Arc<Foreign>, args: &Args) -> Option<Value> {
    if let Some(table) = &row.table {
        let table = machine.one(table, args)?;
        let result = Arc::new(machine.result_of(node, args));
        let router = row.standalone.then_some(result.id);
        if row.keyed {
            let owner = machine.optional(&row.path, args).and_then(|owner| owner.text());
            let (owner, before) =
                (owner.map(|it| format!("{it}.")).unwrap_or_default(), machine.link.registry.declared());
            add_keyed_routes(machine, row, node, &table, &owner);
            if machine.is_loading() && machine.link.registry.declared() == before {
                let table = Applied { value: table, site: machine.site };
                machine.link.registry.empty_tables.push((row.clone(), node.clone(), table, owner));
            }
        } else {
            add_table(machine, row, node, router, &table)
        }
        return Some(result.into());
    }
    let mut handlers = machine.select(row.handlers.as_ref()?, args);
    for handler in handlers.iter_mut().filter(|_| row.controllers) {
        *handler = controllers::method_named_by(machine, handler).unwrap_or_else(|| handler.clone());
    }
    let handlers: Vec<_> = if row.standalone {
        handlers
    } else {
        handlers.iter().flat_map(|handler| machine.flatten(handler, 3)).collect()
    };
    let last = handlers.last().filter(|last| !is_path(machine, last) && last.constant().is_none())?.clone();
    // On a value that is only named like a router, the call must look like a route too.
    let is_plausible = node.imported
        || (machine.optional(&row.path, args).is_some_and(|path| is_path(machine, &path))
            && (last.links() || last.foreigns().next().is_some()));
    if !is_plausible {
        return None;
    }
    let result = Arc::new(machine.result_of(node, args));
    add_route(machine, row, node, row.standalone.then_some(result.id), args, handlers);
    if row.standalone {
        let parent = node.parent.as_ref().map(|parent| parent.id);
        machine.link.registry.inherits.extend(parent.map(|parent| (result.id, parent)));
    }
    Some(match () {
        () if row.standalone => result.into(),
        () if machine.is_python() && last.is_function() => last,
        () => args.receiver.clone(),
    })
}

fn add_table(machine: &mut Machine, row: &Arc<Route>, node: &Arc<Foreign>, router: Option<RouterId>, table: &Value) {
    let is_tuple = machine
        .exact_items(table)
        .and_then(<[Value]>::first)
        .is_some_and(|first| is_path(machine, first) && first.objects().next().is_none());
    for entry in if is_tuple { vec![table.clone()] } else { machine.flatten(table, 1) } {
        let mut args = Args::default();
        if entry.objects().any(|id| machine.heap.get(id).is_list()) {
            machine.spread(&entry, &mut args)
        } else {
            machine.spread_keywords(&entry, &mut args)
        }
        if let Some(handler) = machine.optional(&row.handlers, &args) {
            add_route(machine, row, node, router, &args, vec![handler]);
        }
    }
}

/// Reads the tables of handlers that were filled only after the library was given them.
pub(super) fn add_late_tables(machine: &mut Machine) {
    for (row, node, Applied { value, site }, owner) in std::mem::take(&mut machine.link.registry.empty_tables) {
        machine.restart(site);
        add_keyed_routes(machine, &row, &node, &value, &owner);
    }
}

/// `{ Query: { note: resolver } }`. The row's `handlers` may pick the function out of each value.
fn add_keyed_routes(machine: &mut Machine, row: &Arc<Route>, node: &Arc<Foreign>, table: &Value, prefix: &str) {
    let objects: Vec<_> = machine
        .flatten(table, 2)
        .iter()
        .flat_map(Value::objects)
        .filter(|id| machine.heap.get(*id).is_container())
        .collect();
    for (name, value) in objects.into_iter().flat_map(|id| machine.heap.get(id).fields.clone()).collect::<Vec<_>>() {
        let path = format!("{prefix}{name}");
        let value = machine.optional(&row.handlers, &Args::of([value.clone()])).unwrap_or(value);
        if value.is_function() {
            add_route(machine, row, node, None, &Args::default(), vec![value]);
            machine
                .link
                .registry
                .routes
                .last_mut()
                .into_iter()
                .for_each(|route| route.path = Some(Value::of_text(path.as_str().into())));
        } else if prefix.is_empty() {
            add_keyed_routes(machine, row, node, &value, &format!("{path}."));
        }
    }
}

fn add_route(
    machine: &mut Machine,
    row: &Arc<Route>,
    node: &Arc<Foreign>,
    router: Option<RouterId>,
    args: &Args,
    mut handlers: Vec<Value>,
) {
    let Some(handler) = handlers.pop().filter(|_| machine.is_loading()) else { return };
    if machine.link.registry.routes.len() >= Limit::Routes.most() {
        return machine.note_limit(Limit::Routes);
    }
    let naming = node.chain().find(|step| step.args.is_some() && Some(step.name()) == row.named_by);
    let path = machine.optional(&row.path, args).or_else(|| naming?.args.as_ref()?.positional.first().cloned());
    if path.as_ref().and_then(Value::text).is_some_and(|path| row.except.contains(&path)) {
        return;
    }
    let mut named = machine.select_all(&row.middleware, args);
    for (name, selector) in &row.options {
        named.extend(machine.one(selector, args).map(|option| option_as_call(machine, name, option)));
    }
    // The call that declares the route may itself say who can use it.
    if machine.is_guard(node) {
        named.push(Arc::new(machine.result_of(node, args)).into());
    }
    let middleware = applied_here(machine, &[named, handlers].concat())
        .into_iter()
        .filter(|layer| !is_path(machine, &layer.value))
        .collect();
    let route = RouteDeclaration {
        router: router.unwrap_or_else(|| receiver_of(machine, node)),
        certain: node.imported,
        row: row.clone(),
        method: http_method(machine, row, node.name(), args),
        path: path.filter(|path| {
            !path.is_function() && !matches!(path.shapes(), [Shape::Object(_)] if !is_path(machine, path))
        }),
        middleware,
        handler,
        schema: machine.optional(&row.schema, args),
        validated: row
            .validates
            .iter()
            .filter_map(|(kind, schema)| Some((*kind, machine.one(schema, args)?)))
            .collect(),
        site: machine.site,
        after_mounts: machine.link.registry.mounts.len(),
    };
    machine.link.registry.routes.push(route);
}

pub(super) fn http_method(machine: &mut Machine, row: &Route, called: Name, args: &Args) -> String {
    let listed = machine.optional(&row.methods, args).map(|methods| machine.flatten(&methods, 1)).unwrap_or_default();
    let mut methods: Vec<_> = listed.iter().filter_map(Value::text).collect();
    methods.sort();
    if methods.is_empty() {
        methods.push(row.method.unwrap_or(called));
    }
    let spelled = methods.iter().map(|method| match method.to_ascii_uppercase().as_str() {
        "ALL" | "*" | "[]" => "ANY".to_owned(),
        "DEL" => "DELETE".to_owned(),
        other => other.to_owned(),
    });
    spelled.collect::<Vec<_>>().join("|")
}

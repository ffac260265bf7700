//! Classes whose methods handle requests.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{Plan, PlannedLayer, Standing, Target, paths, routers};
use crate::analysis::domain::digest;
use crate::analysis::domain::heap::ObjectId;
use crate::analysis::domain::value::{Applied, Value};
use crate::analysis::project::FileRole;
use crate::analysis::solver::Machine;
use crate::rules::models::routing::{EntryKind, Route, View};
use crate::syntax::ir::Name;

/// The plans for a route: one if its handler is a function, and one for each method if it is a class.
pub fn expand(machine: &mut Machine, plan: Plan, handler: &Value) -> Vec<Plan> {
    let mut plans = match machine.class_of(handler).filter(|_| !handler.is_function()) {
        Some(class) => {
            let mut rows = view_rows(machine, class);
            if rows.is_empty() {
                let fallback = machine.foreign_named(&format!("{}.View", plan.framework()), false);
                rows.extend(fallback.foreigns().flat_map(|node| machine.rows_of::<View>(node)).cloned());
            }
            class_plans(machine, &plan, class, &rows)
        }
        None => vec![restyled(machine, plan.calling(handler, machine.program), handler)],
    };
    if plans.is_empty() {
        return plans;
    }
    plans.iter_mut().for_each(|plan| add_settings(machine, plan));
    plans
}

/// A decorator such as `@api_view(["POST"])` changes how a function is called.
fn restyled(machine: &mut Machine, mut plan: Plan, handler: &Value) -> Plan {
    for layer in layers_of(handler) {
        if let Some((row, method, _)) = member_route(machine, &layer) {
            plan.style = machine.library().style(row.style).unwrap_or(&plan.style).clone();
            plan.method = method;
        }
    }
    plan
}

fn layers_of(function: &Value) -> Vec<Applied> {
    function.closures().take(1).flat_map(|closure| closure.nest()).flat_map(|closure| closure.layers.clone()).collect()
}

/// The row, method and path of a decorator that makes a route of a method.
fn member_route(machine: &mut Machine, layer: &Applied) -> Option<(Arc<Route>, String, Option<String>)> {
    let node = layer.value.foreigns().next()?;
    let args = node.args.clone().unwrap_or_default();
    let row = machine.rows_of::<Route>(node.callee()).find(|row| row.member && machine.all_hold(&row.when, &args))?;
    let path =
        machine.optional(&row.path, &args).and_then(|path| machine.flatten(&path, 1).first().map(paths::text_of));
    Some((row.clone(), machine.method_of(row, node.name(), &args), path))
}

fn view_rows(machine: &mut Machine, class: ObjectId) -> Vec<Arc<View>> {
    let mut nodes: Vec<_> = machine.foreign_bases(class).into_iter().map(|(_, base)| base).collect();
    nodes.extend(machine.heap.get(class).layers.iter().flat_map(|layer| layer.value.foreigns()).cloned());
    nodes.iter().flat_map(|node| machine.rows_of::<View>(node.callee())).cloned().collect()
}

fn class_plans(machine: &mut Machine, base: &Plan, class: ObjectId, rows: &[Arc<View>]) -> Vec<Plan> {
    let Some(info) = machine.heap.get(class).class().cloned() else { return Vec::new() };
    let style = rows.first().and_then(|row| machine.library().style(row.style)).unwrap_or(&base.style);
    let mut found: Vec<(String, String, Vec<Name>, Option<Name>)> = Vec::new();
    for (key, names) in rows.iter().flat_map(|row| &row.methods) {
        let (method, suffix) = key.split_once(' ').unwrap_or((key, ""));
        if let Some(prefix) = names.first().and_then(|name| name.strip_suffix('*')) {
            let members =
                info.syntax.members.iter().filter_map(|member| Some((member.name, member.name.strip_prefix(prefix)?)));
            found.extend(members.map(|(name, field)| (method.to_owned(), field.to_owned(), vec![name], None)));
            continue;
        }
        let own: Vec<_> = names.iter().copied().filter(|name| method_of(machine, class, *name).is_some()).collect();
        let is_served = rows.iter().any(|row| row.serves.contains(key))
            || own.first() == names.first()
            || (!own.is_empty() && method == "POST");
        if is_served
            && (matches!(base.method.as_str(), "ANY" | "GET") || base.method.contains(method))
            && found.iter().all(|known| known.0 != method || known.1 != suffix)
        {
            found.push((method.to_owned(), suffix.to_owned(), own, None));
        }
    }
    for holder in machine.lineage(class) {
        for (name, member) in machine.heap.get(holder).fields.clone() {
            let routes = layers_of(&member).into_iter().filter_map(|layer| member_route(machine, &layer));
            for (row, method, path) in routes.collect::<Vec<_>>() {
                let is_named = row.path.is_none()
                    || machine
                        .library()
                        .style(row.style)
                        .is_some_and(|style| style.kind != EntryKind::Http || style.rest.is_some());
                let path = path.unwrap_or_else(|| if is_named { name.to_string() } else { String::new() });
                found.push((
                    method,
                    paths::join(row.prefix.as_deref().unwrap_or_default(), &path),
                    vec![name],
                    Some(row.style),
                ));
            }
        }
    }
    let plan = |(method, suffix, methods, own_style): (String, String, Vec<Name>, Option<Name>)| {
        let style = own_style.and_then(|style| machine.library().style(style)).unwrap_or(style);
        let route = if style.kind == EntryKind::Http {
            paths::finished(&paths::join(&base.route, &suffix), true)
        } else {
            paths::join(&base.route, &suffix)
        };
        let function = methods.first().and_then(|name| {
            method_of(machine, class, *name)?.closures().next().map(|closure| closure.innermost().function)
        });
        let handler = function.map_or(info.site, |function| machine.program.site(function));
        let registration = if own_style.is_some() { handler } else { base.registration };
        let fresh = Plan::new(style, &method, route, registration, base.standing);
        let group = if own_style.is_some() { digest(class) } else { base.group };
        Plan {
            layers: base.layers.clone(),
            target: Target::View { class, methods, rows: rows.to_vec() },
            function,
            handler,
            group,
            ..fresh
        }
    };
    found.into_iter().map(plan).collect()
}

fn method_of(machine: &mut Machine, class: ObjectId, name: Name) -> Option<Value> {
    machine
        .lineage(class)
        .into_iter()
        .find_map(|holder| machine.heap.get(holder).field(name).cloned())
        .filter(Value::is_function)
}

/// Adds the middleware that the class lists or, failing that, the settings.
fn add_settings(machine: &mut Machine, plan: &mut Plan) {
    let mut layers = routers::global_layers(machine, &plan.style);
    let wrapping = machine
        .library()
        .style(format!("{}.decorator", plan.framework()).as_str().into())
        .unwrap_or(&plan.style)
        .clone();
    let planned = |applied: Applied, shared| PlannedLayer { applied, style: wrapping.clone(), shared };
    layers.extend(
        plan.style.setting.iter().flat_map(|name| setting(machine, name)).map(|applied| planned(applied, true)),
    );
    layers.append(&mut plan.layers);
    let (handler, mut listed) = match &plan.target {
        Target::Function(function) => (function.clone(), None),
        Target::View { class, methods, rows } => {
            let holders = machine.lineage(*class);
            layers.extend(
                holders
                    .iter()
                    .rev()
                    .flat_map(|holder| machine.heap.get(*holder).layers.clone())
                    .map(|applied| planned(applied, false)),
            );
            let names: Vec<_> = rows.iter().flat_map(|row| &row.layers).collect();
            let lists: Vec<_> = names.into_iter().filter_map(|name| class_list(machine, &holders, *name)).collect();
            (
                methods.first().and_then(|name| method_of(machine, *class, *name)).unwrap_or_default(),
                (!lists.is_empty()).then(|| lists.concat()),
            )
        }
        Target::Opaque => (Value::UNKNOWN, None),
    };
    if layers_of(&handler).iter().any(|layer| machine.overrides_defaults(layer)) {
        listed = Some(Vec::new());
    }
    let listed =
        listed.unwrap_or_else(|| plan.style.default_setting.iter().flat_map(|name| setting(machine, name)).collect());
    layers.extend(listed.into_iter().map(|applied| planned(applied, false)));
    plan.layers = layers;
}

fn class_list(machine: &mut Machine, lineage: &[ObjectId], name: Name) -> Option<Vec<Applied>> {
    lineage.iter().find_map(|holder| {
        let (object, info) = (machine.heap.get(*holder), machine.heap.get(*holder).class()?);
        let span = info.syntax.members.iter().find(|member| member.name == name)?.span;
        let site = crate::analysis::domain::label::Site { span, ..info.site };
        Some(machine.flatten(object.field(name)?, 2).into_iter().map(|value| Applied { value, site }).collect())
    })
}

/// The items of a list such as `REST_FRAMEWORK.DEFAULT_PERMISSION_CLASSES`, from the first settings module that has it.
fn setting(machine: &mut Machine, path: &str) -> Vec<Applied> {
    let mut names = path.split('.').map(Name::from);
    let variables = machine.settings_named(names.next().unwrap_or_default());
    let lists = variables.into_iter().filter_map(|(site, value)| {
        Some((site, names.clone().try_fold(value, |value, name| machine.own_member(&value, name))?))
    });
    let Some((site, list)) = lists.into_iter().next() else { return Vec::new() };
    machine.flatten(&list, 2).into_iter().map(|value| Applied { value, site }).collect()
}

/// Classes that a decorator makes controllers, and views that no route was seen to name.
pub fn unrouted(machine: &mut Machine, plans: &[Plan]) -> Vec<Plan> {
    let classes = machine.registry.classes.clone();
    let mut taken: FxHashSet<_> = plans
        .iter()
        .filter_map(|plan| if let Target::View { class, .. } = plan.target { Some(class) } else { None })
        .collect();
    taken.extend(classes.iter().flat_map(|class| machine.heap.get(*class).parents.iter().flat_map(Value::objects)));
    let mut found = Vec::new();
    for class in classes {
        let Some(info) = machine.heap.get(class).class().cloned() else { continue };
        machine.restart(info.site);
        let rows = view_rows(machine, class);
        let prefix = controller_prefix(machine, class);
        let decorated = machine
            .heap
            .get(class)
            .fields
            .clone()
            .iter()
            .flat_map(|(_, member)| layers_of(member))
            .find_map(|layer| member_route(machine, &layer));
        let style = rows.first().map(|row| row.style).or(decorated.map(|(row, ..)| row.style));
        let Some(style) = style.and_then(|style| machine.library().style(style)) else { continue };
        if (taken.contains(&class) && prefix.is_none())
            || machine.program.unit(info.site.function.unit).role != FileRole::Application
        {
            continue;
        }
        let standing = if prefix.is_some() { Standing::Declared } else { Standing::Recognised };
        let plan = Plan::new(style, "ANY", prefix.unwrap_or_else(|| info.syntax.name.to_string()), info.site, standing);
        found.extend(expand(machine, plan, &class.into()));
    }
    found
}

fn controller_prefix(machine: &mut Machine, class: ObjectId) -> Option<String> {
    let decorators: Vec<_> =
        machine.heap.get(class).layers.iter().flat_map(|layer| layer.value.foreigns()).cloned().collect();
    decorators.iter().find_map(|node| {
        let row = machine.rows_of::<View>(node.callee()).next()?;
        let prefix = machine.optional(&row.prefix, &node.args.clone().unwrap_or_default());
        Some(prefix.and_then(|prefix| machine.flatten(&prefix, 1).first().map(paths::text_of)).unwrap_or_default())
    })
}

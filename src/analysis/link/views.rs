//! Classes whose methods handle requests.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::declarations::http_method;
use super::layers::layers_of;
use super::plan::{Plan, PlannedLayer, Target};
use super::state::Machine;
use super::{misplaced, paths, settings};
use crate::analysis::domain::digest;
use crate::analysis::domain::heap::Kind;
use crate::analysis::domain::label::Site;
use crate::analysis::domain::value::{Applied, Closure, ObjectId, Value};
use crate::analysis::facts::Standing;
use crate::analysis::limits::Limit;
use crate::analysis::program::project::FileRole;
use crate::rules::models::Language;
use crate::rules::models::routing::{EntryKind, Route, View};
use crate::syntax::ir::{Expr, Name, ParamKind};

/// How deep objects that serve paths may nest.
const MAX_SEGMENTS: usize = Limit::Segments.most();

/// One entry point of a class.
struct Served {
    method: String,
    suffix: String,
    methods: Vec<Name>,
    action: Option<Name>,
    inherited: Option<Name>,
    style: Name,
    /// A decorator on the method declares it.
    is_member: bool,
}

/// The plans for a route: one if its handler is a function, and one for each method if it is a class.
pub fn expand(machine: &mut Machine, mut plan: Plan, handler: &Value) -> Vec<Plan> {
    let answering = misplaced::true_handler(machine, &mut plan, handler);
    let (handler, decorators) = unwrapped(machine, answering.as_ref().unwrap_or(handler), plan.registration);
    let style = settings::decorator_style(machine, &plan);
    // A library's views may come with a guard of their own, as an admin site's do.
    let is_guarded =
        !handler.is_function() && handler.foreigns().any(|node| node.args.is_none() && machine.is_guard(node));
    let decorators =
        [decorators, Vec::from_iter(is_guarded.then(|| Applied { value: handler.clone(), site: plan.registration }))]
            .concat();
    plan.layers.extend(decorators.into_iter().map(|applied| PlannedLayer {
        applied,
        style: style.clone(),
        shared: false,
    }));
    let Some(class) = machine.class_of(&handler).filter(|_| !handler.is_function()) else {
        let mut plan = restyled(machine, plan.calling(&handler, machine.program), &handler);
        settings::add_layers(machine, &mut plan);
        return vec![plan];
    };
    let mut rows = view_rows(machine, class);
    if rows.iter().all(|row| row.methods.is_empty() && row.prefix.is_none()) {
        let fallback = machine.foreign_named(&format!("{}.View", plan.framework()), false);
        rows.extend(fallback.foreigns().flat_map(|node| machine.rows_of::<View>(node)).cloned());
    }
    let actions = handler.objects().find(|id| machine.heap.get(*id).is_container());
    let mut served = match actions {
        Some(actions) => served_by_table(machine, class, actions, &rows),
        None => served_by_name(machine, &plan, class, &rows)
            .into_iter()
            .chain(served_by_decorator(machine, class))
            .collect(),
    };
    if let Some(listed) =
        rows.iter().find_map(|row| row.answers).and_then(|name| machine.own_member(&class.into(), name))
    {
        let methods: Vec<_> = machine.flatten(&listed, 1).iter().filter_map(Value::text).collect();
        let is_listed = |method: &str| methods.iter().any(|listed| listed.eq_ignore_ascii_case(method));
        served.retain(|served| methods.is_empty() || served.is_member || is_listed(&served.method));
    }
    // A library's view that no model describes is a route all the same, and has its mixins' guards.
    let is_unmodelled = machine.foreign_bases(class).iter().any(|(_, base)| !machine.is_guard(base));
    if let Some(row) =
        rows.first().filter(|_| served.is_empty() && is_unmodelled && plan.standing == Standing::Declared)
        && !row.before.is_empty()
    {
        served.push(served_under(machine, class, &rows, row.style, &plan.method, &[]));
    }
    let mut plans: Vec<_> =
        served.into_iter().filter_map(|served| class_plan(machine, &plan, class, &rows, served)).collect();
    plans.iter_mut().for_each(|plan| settings::add_layers(machine, plan));
    if plan.style.index.is_some() && plan.route.matches('/').count() < MAX_SEGMENTS {
        let holders = handler.objects().chain([class]);
        for (name, child) in holders.flat_map(|id| machine.heap.get(id).fields.clone()).collect::<Vec<_>>() {
            if machine.class_of(&child).is_some_and(|inner| inner != class) && !name.starts_with('_') {
                plans.extend(expand(machine, Plan { route: paths::join(&plan.route, &name), ..plan.clone() }, &child));
            }
        }
    }
    plans
}

/// The class under `decorate(View.as_view())`, and the decorators, outermost first.
fn unwrapped(machine: &mut Machine, handler: &Value, site: Site) -> (Value, Vec<Applied>) {
    let (mut inner, mut decorators) = (handler.clone(), Vec::new());
    while machine.language() == Language::Python && machine.class_of(&inner).is_none() {
        let Some(call) = inner.foreigns().next().filter(|_| !inner.is_function()).cloned() else { break };
        let first = call.args.as_ref().and_then(|args| args.positional.first());
        let Some(first) = first.filter(|first| first.links() || first.foreigns().next().is_some()) else { break };
        decorators.push(Applied { value: call.callee().clone().into(), site });
        inner = first.clone();
    }
    let wrappers: Vec<_> = inner.closures().take(1).flat_map(|closure| closure.nest()).cloned().collect();
    let Some(class) = wrappers.last().and_then(|wrapper| wrapped_class(machine, wrapper)) else {
        return (inner, decorators);
    };
    for wrapper in wrappers {
        decorators.extend(wrapper.layers.iter().rev().cloned());
        decorators.extend(maker_of(machine, &wrapper).map(|maker| Applied { value: maker.into(), site }));
    }
    (class, decorators)
}

/// The function whose call made this one.
fn maker_of(machine: &Machine, closure: &Closure) -> Option<Closure> {
    let function = machine.program.enclosing(closure.function).nth(1)?;
    let Kind::Scope(scope) = machine.heap.get(closure.scope?).kind else { return None };
    Some(Closure { function, scope, wraps: None, wrapped_at: None, layers: Vec::new(), ..closure.clone() })
}

/// A decorator may register its wrapper and give back the function itself, which is still the real handler.
pub(super) fn with_wrapped(machine: &Machine, handler: Value) -> Value {
    let wrapping = |wrapper: &Closure| {
        let function = machine.program.function(wrapper.function);
        let params = &function.body().params;
        params.iter().find(|param| param.kind == ParamKind::Keywords).filter(|_| wrapper.wraps.is_none())?;
        let given = machine.program.function(maker_of(machine, wrapper)?.function).body().params.first()?.name;
        let inner =
            machine.heap.get(wrapper.scope?).field(given)?.closures().next().filter(|_| function.names(&given))?;
        Some(Closure {
            wraps: Some(inner.clone()),
            wrapped_at: Some(machine.program.site(inner.function)),
            ..wrapper.clone()
        })
    };
    let wrapped = handler.closures().next().and_then(|wrapper| wrapping(wrapper));
    wrapped.map_or(handler, Value::from)
}

fn wrapped_class(machine: &mut Machine, wrapper: &Closure) -> Option<Value> {
    let param = machine.program.function(maker_of(machine, wrapper)?.function).body().params.first()?.name;
    let given = machine.heap.get(wrapper.scope?).field(param)?.clone();
    let (class, _) = machine.class_info(&given)?;
    (!view_rows(machine, class).is_empty()).then_some(given)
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

/// The row, method and path of a decorator that makes a route of a method.
fn member_route(machine: &mut Machine, layer: &Applied) -> Option<(Arc<Route>, String, Option<String>)> {
    let node = layer.value.foreigns().next()?;
    let args = node.args.clone().unwrap_or_default();
    let row = machine.rows_of::<Route>(node.callee()).find(|row| row.member && machine.all_hold(&row.when, &args))?;
    let path =
        machine.optional(&row.path, &args).and_then(|path| machine.flatten(&path, 1).first().map(paths::text_of));
    Some((row.clone(), http_method(machine, row, node.name(), &args), path))
}

pub(super) fn view_rows(machine: &mut Machine, class: ObjectId) -> Vec<Arc<View>> {
    let mut nodes: Vec<_> = machine.foreign_bases(class).into_iter().map(|(_, base)| base).collect();
    nodes.extend(machine.heap.get(class).layers.iter().flat_map(|layer| layer.value.foreigns()).cloned());
    nodes.iter().flat_map(|node| machine.rows_of::<View>(node.callee())).cloned().collect()
}

/// The methods that the framework calls by their names.
fn served_by_name(machine: &mut Machine, base: &Plan, class: ObjectId, rows: &[Arc<View>]) -> Vec<Served> {
    let mut found: Vec<Served> = Vec::new();
    for (row, (key, names)) in rows.iter().flat_map(|row| row.methods.iter().map(move |entry| (row, entry))) {
        if let Some(prefix) = names.first().and_then(|name| name.strip_suffix('*')) {
            let (lineage, mut seen) = (machine.lineage(class), FxHashSet::default());
            let classes = lineage.into_iter().filter_map(|holder| machine.heap.get(holder).class());
            found.extend(classes.flat_map(|info| &info.syntax.members).filter_map(|member| {
                let is_public = !member.name.starts_with('_') && matches!(member.value, Some(Expr::Function(_)));
                let suffix = member.name.strip_prefix(prefix).filter(|_| is_public || !prefix.is_empty())?;
                let suffix = seen.insert(member.name).then(|| suffix.to_owned())?;
                let methods = vec![member.name];
                Some(Served {
                    method: key.clone(),
                    suffix,
                    methods,
                    action: None,
                    inherited: None,
                    style: row.style,
                    is_member: false,
                })
            }));
            continue;
        }
        let served = served_under(machine, class, rows, row.style, key, names);
        let is_served = rows.iter().any(|row| row.serves.contains(key))
            || served.methods.first() == names.first()
            || (!served.methods.is_empty() && served.method == "POST");
        if is_served
            && (matches!(base.method.as_str(), "ANY" | "GET") || base.method.contains(&served.method))
            && found.iter().all(|known| known.method != served.method || known.suffix != served.suffix)
        {
            found.push(served);
        }
    }
    found
}

fn served_under(
    machine: &mut Machine,
    class: ObjectId,
    rows: &[Arc<View>],
    style: Name,
    key: &str,
    names: &[Name],
) -> Served {
    let (method, suffix) = key.split_once(' ').unwrap_or((key, ""));
    let methods: Vec<_> = names.iter().copied().filter(|name| machine.defined_method(class, *name).is_some()).collect();
    let is_overridden = |lookup: &Name| {
        methods.iter().any(|own| Some(own) == names.first() || lookup.rsplit('.').next() == Some(own.as_str()))
    };
    let inherited = rows.iter().find_map(|row| row.inherits.get(key)).copied().filter(|lookup| !is_overridden(lookup));
    Served {
        method: method.to_owned(),
        suffix: suffix.to_owned(),
        methods,
        action: names.first().copied(),
        inherited,
        style,
        is_member: false,
    }
}

/// `as_view({"get": "list"})`.
fn served_by_table(machine: &mut Machine, class: ObjectId, actions: ObjectId, rows: &[Arc<View>]) -> Vec<Served> {
    let actions = machine.heap.get(actions).fields.clone();
    let served = |(method, action): (Name, Value)| {
        let (action, style) = (action.text()?, rows.first()?.style);
        let known = rows.iter().flat_map(|row| &row.methods).find(|(_, names)| names.first() == Some(&action));
        let (key, names) = known.map_or((String::new(), vec![action]), |(key, names)| (key.clone(), names.clone()));
        let served = served_under(machine, class, rows, style, &key, &names);
        Some(Served { method: method.to_ascii_uppercase(), suffix: String::new(), ..served })
    };
    actions.into_iter().filter_map(served).collect()
}

fn served_by_decorator(machine: &mut Machine, class: ObjectId) -> Vec<Served> {
    let mut found = Vec::new();
    for holder in machine.lineage(class) {
        for (name, member) in machine.heap.get(holder).fields.clone() {
            let routes = layers_of(&member).into_iter().filter_map(|layer| member_route(machine, &layer));
            for (row, method, path) in routes.collect::<Vec<_>>() {
                let Some(style) = machine.library().style(row.style) else { continue };
                let is_named = (row.path.is_none() || style.kind != EntryKind::Http || style.rest.is_some())
                    && style.index != Some(name);
                let path = path.unwrap_or_else(|| if is_named { name.to_string() } else { String::new() });
                let suffix = paths::join(row.prefix.as_deref().unwrap_or_default(), &path);
                found.push(Served {
                    method,
                    suffix,
                    methods: vec![name],
                    action: Some(name),
                    inherited: None,
                    style: row.style,
                    is_member: true,
                });
            }
        }
    }
    found
}

fn class_plan(machine: &mut Machine, base: &Plan, class: ObjectId, rows: &[Arc<View>], served: Served) -> Option<Plan> {
    let Served { method, suffix, methods, action, inherited, style, is_member } = served;
    let (site, style) = (machine.heap.get(class).class()?.site, machine.library().style(style)?);
    let route = paths::join(&base.route, &suffix);
    let route = if style.kind == EntryKind::Http { paths::finished(&route, true) } else { route };
    let function = methods.first().and_then(|name| {
        machine.defined_method(class, *name)?.closures().next().map(|closure| closure.innermost().function)
    });
    let handler = function.map_or(site, |function| machine.program.site(function));
    let (registration, group) = if is_member { (handler, digest(class)) } else { (base.registration, base.group) };
    let fresh = Plan::new(style, &method, route, registration, base.standing);
    Some(Plan {
        params: fresh.params.clone().filter(|_| base.params.is_some()),
        layers: base.layers.clone(),
        target: Target::View { class, methods, action, inherited, rows: rows.to_vec() },
        function,
        handler,
        group,
        ..fresh
    })
}

/// Classes that a decorator makes controllers, and views that no route was seen to name.
pub fn unrouted(machine: &mut Machine, plans: &[Plan]) -> Vec<Plan> {
    let classes = machine.definitions.classes.clone();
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
        let prefix = prefix.map(|prefix| paths::join(&settings::global_prefix(machine, style), &prefix));
        let plan = Plan::new(style, "ANY", prefix.unwrap_or_else(|| info.syntax.name.to_string()), info.site, standing);
        let mut plans = expand(machine, plan, &class.into());
        if let Some(base) =
            rows.iter().flat_map(|row| &row.served_at).find_map(|place| filled_in(machine, place, class))
        {
            for plan in &mut plans {
                let own = plan.route.strip_prefix(&format!("/{}", info.syntax.name)).unwrap_or(&plan.route);
                plan.move_to(paths::finished(&paths::join(&base, own), true));
            }
        }
        found.extend(plans);
    }
    found
}

/// A path that ends in `$attribute` or `$class`, if the class has that.
fn filled_in(machine: &mut Machine, place: &str, class: ObjectId) -> Option<String> {
    let (start, attribute) = place.split_once('$')?;
    let end = match attribute {
        "class" => machine.heap.get(class).class()?.syntax.name.to_lowercase(),
        _ => machine.own_member(&class.into(), attribute.into())?.text()?.to_string(),
    };
    Some(format!("{start}{end}"))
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

//! The middleware that a route gets from its class, from the settings and from the whole application.

use std::sync::Arc;

use super::layers::{layer_rows, layers_of, overrides_defaults, unfolded};
use super::plan::{Plan, PlannedLayer, Target, framework_of};
use super::questions::mark_key;
use super::state::Machine;
use super::{consumers, paths};
use crate::analysis::domain::label::Site;
use crate::analysis::domain::value::{Applied, ObjectId, Value};
use crate::analysis::facts::Standing;
use crate::rules::models::access::Guard;
use crate::rules::models::routing::{EntryKind, Style, View};
use crate::syntax::ir::{Constant, Name};

pub fn add_layers(machine: &mut Machine, plan: &mut Plan) {
    let (handler, decorators, listed) = match &plan.target {
        Target::Function(function) => (function.clone(), Vec::new(), None),
        Target::View { class, methods, rows, .. } => {
            let holders = machine.lineage(*class);
            let mut decorators: Vec<_> =
                holders.iter().rev().flat_map(|holder| machine.heap.get(*holder).layers.clone()).collect();
            decorators.retain(|layer| covers(machine, layer, &plan.method, methods, rows));
            let mut names: Vec<_> = rows.iter().flat_map(|row| &row.layers).collect();
            names.sort();
            names.dedup();
            let lists: Vec<_> = names.into_iter().filter_map(|name| class_list(machine, &holders, *name)).collect();
            let handler = methods.first().and_then(|name| machine.defined_method(*class, *name)).unwrap_or_default();
            (handler, decorators, (!lists.is_empty()).then(|| lists.concat()))
        }
        Target::Opaque | Target::Page { .. } => (Value::UNKNOWN, Vec::new(), None),
    };
    let given = plan.layers.iter().map(|layer| &layer.applied).chain(&decorators).rev().cloned();
    let own: Vec<_> = layers_of(&handler).into_iter().chain(given).collect();
    let overrides = own.iter().any(|layer| overrides_defaults(machine, layer));
    let mut listed: Vec<_> = match listed {
        _ if overrides => Vec::new(),
        Some(listed) => listed,
        None => plan.style.default_setting.iter().flat_map(|name| setting(machine, name)).collect(),
    };
    if let Target::View { class, rows, .. } = &plan.target
        && rows.iter().flat_map(|row| &row.layers).any(|name| machine.defined_method(*class, *name).is_some())
    {
        plan.usual = std::mem::take(&mut listed);
    }
    let own: Vec<_> = own.iter().flat_map(|layer| unfolded(machine, &layer.value)).collect();
    plan.marks = marks(machine, &plan.target, &own);
    // A framework with a default policy of its own opts its views out of the site's.
    let opts_out = plan.style.default_setting.is_some()
        || own
            .iter()
            .flat_map(Value::foreigns)
            .any(|node| machine.rows_of::<Guard>(node).any(|row| row.kind.is_none()));
    let mut layers = if overrides { Vec::new() } else { global_layers(machine, plan) };
    layers.extend(site_wide(machine, &plan.style, opts_out));
    layers.append(&mut plan.layers);
    let wrapping = decorator_style(machine, plan);
    let planned = |applied| PlannedLayer { applied, style: wrapping.clone(), shared: false };
    layers.extend(decorators.into_iter().chain(listed).map(planned));
    plan.layers = layers;
}

pub fn decorator_style(machine: &Machine, plan: &Plan) -> Arc<Style> {
    machine.library().style(format!("{}.decorator", plan.framework()).as_str().into()).unwrap_or(&plan.style).clone()
}

/// A plan that runs the settings' middleware alone, so that its own flaws are found once.
pub fn middleware_plan(machine: &mut Machine, plans: &[Plan]) -> Option<Plan> {
    let route = plans.iter().find(|plan| plan.style.setting.is_some())?;
    machine.restart(route.registration);
    let layers =
        site_wide(machine, &route.style, true).into_iter().map(|layer| PlannedLayer { shared: false, ..layer });
    let layers: Vec<_> = layers.collect();
    let plan = Plan::new(&route.style, "USE", "/".to_owned(), layers.first()?.applied.site, Standing::Unlisted);
    Some(Plan { layers, ..plan })
}

/// Libraries' middleware counts only if it is modelled as a guard: much that is named like one refuses nobody.
fn site_wide(machine: &mut Machine, style: &Style, opts_out: bool) -> Vec<PlannedLayer> {
    let Some((name, style)) = style.setting.as_ref().and_then(|(name, id)| Some((name, machine.library().style(*id)?)))
    else {
        return Vec::new();
    };
    let layers = setting(machine, name).into_iter().filter(|Applied { value, .. }| {
        let is_guard = value.foreigns().any(|node| machine.rows_of::<Guard>(node).next().is_some());
        value.is_function() || machine.class_info(value).is_some() || (is_guard && !opts_out)
    });
    layers.map(|applied| PlannedLayer { applied, style: style.clone(), shared: true }).collect()
}

/// Whether a class's decorator applies to this request, given the method that it may be limited to.
fn covers(machine: &mut Machine, layer: &Applied, method: &str, methods: &[Name], rows: &[Arc<View>]) -> bool {
    let only =
        layer_rows(machine, &layer.value).iter().find_map(|(row, args)| machine.optional(&row.only, args)?.text());
    only.is_none_or(|name| {
        name.eq_ignore_ascii_case(method)
            || methods.contains(&name)
            || rows.iter().any(|row| row.before.contains(&name))
    })
}

/// Metadata from decorators, nearest first, and the flags that were set on the function or the class.
fn marks(machine: &mut Machine, target: &Target, decorators: &[Value]) -> Vec<(Name, Value)> {
    let mut marks = Vec::new();
    for node in decorators.iter().flat_map(Value::foreigns) {
        for (row, args) in layer_rows(machine, &node.clone().into()) {
            marks.extend(mark_key(machine, &row, node, &args).zip(machine.one(&row.items, &args)));
        }
    }
    let holders = match target {
        Target::Function(function) => function
            .closures()
            .flat_map(|closure| closure.nest())
            .filter_map(|closure| machine.heap.attached(closure.id()))
            .collect(),
        Target::View { class, .. } => machine.lineage(*class),
        Target::Opaque | Target::Page { .. } => Vec::new(),
    };
    let fields = holders.into_iter().flat_map(|holder| &machine.heap.get(holder).fields);
    let is_function = matches!(target, Target::Function(_));
    marks.extend(
        fields.filter(|(_, value)| is_function || matches!(value.constant(), Some(Constant::Bool(_)))).cloned(),
    );
    marks
}

fn class_list(machine: &mut Machine, lineage: &[ObjectId], name: Name) -> Option<Vec<Applied>> {
    lineage.iter().find_map(|holder| {
        let (object, info) = (machine.heap.get(*holder), machine.heap.get(*holder).class()?);
        let site = Site { span: info.syntax.members.iter().find(|member| member.name == name)?.span, ..info.site };
        // A method that chooses the list is run with the request.
        let list = object.field(name).filter(|list| !list.is_function())?;
        Some(machine.flatten(list, 2).into_iter().map(|value| Applied { value, site }).collect())
    })
}

/// The items of a list such as `REST_FRAMEWORK.DEFAULT_PERMISSION_CLASSES`, from the settings module that lists most.
fn setting(machine: &mut Machine, path: &str) -> Vec<Applied> {
    if let Some(items) = machine.link.registry.settings.get(path) {
        return items.clone();
    }
    let mut names = path.split('.').map(Name::from);
    let variables = machine.settings_named(names.next().unwrap_or_default());
    let lists = variables.into_iter().filter_map(|(site, value)| {
        let list = names.clone().try_fold(value, |value, name| machine.own_member(&value, name))?;
        Some((site, machine.flatten(&list, 2)))
    });
    let (site, list) = lists.min_by_key(|(_, list)| std::cmp::Reverse(list.len())).unwrap_or_default();
    let mut items: Vec<Applied> = Vec::new();
    for (at, item) in list.iter().enumerate() {
        match item.text() {
            Some(dotted) if list[..at].iter().any(|earlier| earlier.text() == Some(dotted)) => {}
            Some(dotted) => items.push(Applied { value: machine.import_dotted(site.function.unit, dotted), site }),
            None => items.push(Applied { value: item.clone(), site }),
        }
    }
    machine.link.registry.settings.insert(path.to_owned(), items.clone());
    items
}

/// The middleware that covers every route of a style's framework.
fn global_layers(machine: &Machine, plan: &Plan) -> Vec<PlannedLayer> {
    let (style, base) = (&plan.style, global_prefix(machine, &plan.style));
    let mounts = machine
        .link
        .registry
        .global_mounts
        .iter()
        .filter(|mount| mount.row.global.is_some_and(|framework| framework == framework_of(style.id)));
    let mut mounts: Vec<_> = mounts.filter(|mount| consumers::covers(machine, mount, plan, &base)).collect();
    // Middleware runs before guards.
    mounts.sort_by_key(|mount| mount.row.chained.is_none());
    let layers = mounts.into_iter().flat_map(|mount| {
        let style = mount.row.style.and_then(|own| machine.library().style(own)).unwrap_or(style);
        let applied = mount.items.iter().map(|value| Applied { value: value.clone(), site: mount.site });
        applied.map(|applied| PlannedLayer { applied, style: style.clone(), shared: true })
    });
    layers.collect()
}

pub fn global_prefix(machine: &Machine, style: &Style) -> String {
    let mounts = machine
        .link
        .registry
        .global_mounts
        .iter()
        .filter(|mount| style.kind == EntryKind::Http && mount.row.chained.is_none());
    let mut own = mounts.filter(|mount| mount.row.global.is_some_and(|framework| framework == framework_of(style.id)));
    own.find_map(|mount| mount.prefix.as_ref().map(paths::text_of)).unwrap_or_default()
}

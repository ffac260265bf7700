//! Routes that a file declares by its place and its exports.

use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::plan::{Plan, PlannedLayer, Target};
use super::state::Machine;
use super::{actions, paths};
use crate::analysis::domain::digest;
use crate::analysis::domain::heap::Kind;
use crate::analysis::domain::label::{FunctionRef, UnitId};
use crate::analysis::domain::value::{Applied, Closure, Value};
use crate::analysis::facts::Standing;
use crate::analysis::program::paths::folder_of;
use crate::analysis::program::project::FileRole;
use crate::analysis::words::WORDS;
use crate::rules::models::Language;
use crate::rules::models::routing::{EntryKind, FileRoute};
use crate::rules::models::rows::InputKind;

pub fn plans(machine: &mut Machine) -> Vec<Plan> {
    let program = machine.program;
    let scripts = program.units().filter(|unit| program.language(*unit) == Language::JavaScript);
    let is_run = |unit: &UnitId| matches!(program.unit(*unit).role, FileRole::Application | FileRole::Imported);
    let scripts: Vec<_> = scripts.filter(is_run).collect();
    if scripts.is_empty() {
        return Vec::new();
    }
    let (mut plans, mut listed, mut middleware) = (Vec::<Plan>::new(), Vec::new(), Vec::new());
    for row in program
        .library(Language::JavaScript)
        .file_routes
        .iter()
        .filter(|row| program.modules.dependencies.lists(&row.package))
    {
        let Ok(pattern) = Regex::new(&row.path.0) else { continue };
        let excluded = row.unless_path.as_ref().and_then(|pattern| Regex::new(&pattern.0).ok());
        for unit in &scripts {
            let path = &program.unit(*unit).path;
            let Some(found) =
                pattern.captures(path).filter(|_| program.modules.dependencies.depends_on(path, &row.package))
            else {
                continue;
            };
            if excluded.as_ref().is_some_and(|excluded| excluded.is_match(path)) {
                continue;
            }
            if !row.lists.is_empty() {
                for (module, route) in super::listed::modules(program, row, *unit) {
                    listed.extend(exported(machine, row, module, &route));
                }
                continue;
            }
            let mut found = exported(machine, row, *unit, found.get(1).map_or("", |route| route.as_str()));
            found.extend(marked_inline(machine, row, *unit, &found));
            match row.middleware {
                true => middleware.extend(found.into_iter().map(|plan| (plan, row.covers))),
                false => plans.extend(found),
            }
        }
    }
    // A list outranks the place of a file that it names.
    let placed: FxHashMap<_, _> = plans.iter().map(|it| ((it.handler, it.method.clone()), it.route.clone())).collect();
    let handlers: FxHashSet<_> = listed.iter().map(|plan| plan.handler).collect();
    plans.retain(|plan| !handlers.contains(&plan.handler));
    plans.extend(listed.into_iter().map(|plan| {
        let place = placed.get(&(plan.handler, plan.method.clone()));
        Plan { keyed_as: place.map(|route| format!("{} {route}", plan.method)), ..plan }
    }));
    // A project may depend on two packages that declare routes alike.
    let mut seen = FxHashSet::default();
    plans.retain(|plan| seen.insert((plan.method.clone(), plan.route.clone(), plan.handler)));
    for (layer, style) in &middleware {
        let value = match (&layer.target, layer.layers.first()) {
            (Target::Function(value), _) => value,
            (_, Some(library)) => &library.applied.value,
            _ => continue,
        };
        let folder = folder_of(&program.unit(layer.registration.function.unit).path);
        let matchers = matchers(machine, layer.registration.function.unit);
        let covers = |plan: &&mut Plan| {
            let inner =
                program.unit(plan.registration.function.unit).path.strip_prefix(folder.trim_end_matches("/middleware"));
            style.map_or(plan.framework() == layer.framework(), |style| style == plan.style.id)
                && inner.is_some_and(|inner| folder.is_empty() || inner.starts_with('/'))
                && (matchers.is_empty() || matchers.iter().any(|matcher| is_matched(matcher, &plan.route)))
        };
        let applied = Applied { value: value.clone(), site: layer.handler };
        plans.iter_mut().filter(covers).for_each(|plan| {
            plan.layers.push(PlannedLayer { applied: applied.clone(), style: layer.style.clone(), shared: true })
        });
    }
    plans.extend(middleware.into_iter().map(|(plan, _)| Plan { standing: Standing::Unlisted, ..plan }));
    plans
}

fn exported(machine: &mut Machine, row: &FileRoute, unit: UnitId, route: &str) -> Vec<Plan> {
    let module = unit.body();
    let directives = &machine.program.function(module).body().directives;
    machine.restart(machine.program.site(module));
    let is_marked = row.directive.is_none_or(|wanted| directives.contains(&wanted))
        && row.unless_directive.is_none_or(|unwanted| !directives.contains(&unwanted));
    let Some(style) = machine.library().style(row.style).filter(|_| is_marked) else { return Vec::new() };
    let (route, named_method) = route
        .rsplit_once('.')
        .filter(|(_, last)| WORDS.file_method.has(last))
        .map_or((route, None), |(route, method)| (route, Some(method)));
    let route = if row.dotted { undotted(route) } else { route.to_owned() };
    let segments = route.split('/').filter(|part| !(part.starts_with('(') && part.ends_with(')')) && *part != "index");
    let route = segments.collect::<Vec<_>>().join("/");
    let inputs = row.inputs.and_then(|name| machine.own_member(&machine.exports(unit), name));
    let validated: Vec<_> = inputs.into_iter().map(|inputs| (InputKind::Body, inputs)).collect();
    let shown = row.shown_by.as_ref().and_then(|row| super::pages::shown_by(machine, row, unit));
    let mut plans = Vec::new();
    for (export, method) in &row.exports {
        let mut found = vec![(String::new(), machine.exports(unit))];
        for step in export.split('.') {
            found = found.iter().flat_map(|(_, holder)| members(machine, holder, step)).collect();
        }
        let is_library_layer = |value: &Value| row.middleware && value.foreigns().any(|node| node.imported);
        for (name, handler) in found.into_iter().filter(|(_, it)| it.is_function() || is_library_layer(it)) {
            let method = named_method.map_or(method.to_string(), str::to_ascii_uppercase);
            let route = paths::finished(&paths::join(&route, &name), style.kind == EntryKind::Http);
            let standing =
                if row.tables.is_some() || row.unguarded { Standing::Recognised } else { Standing::Declared };
            let mut plan = Plan::new(style, &method, route, machine.site, standing).calling(&handler, machine.program);
            if !handler.is_function() {
                let applied = Applied { value: handler, site: plan.handler };
                plan.layers.push(PlannedLayer { applied, style: style.clone(), shared: false });
            }
            let registration = if plan.handler.function.unit == unit { plan.handler } else { plan.registration };
            let area: Vec<_> =
                plan.route.split('/').filter(|part| !part.is_empty() && !WORDS.api_prefix.has(part)).take(1).collect();
            let plan = Plan {
                registration,
                group: digest((row.style, area)),
                validated: validated.clone(),
                shown: shown.clone(),
                ..plan
            };
            match &row.tables {
                Some(tables) => plans.extend(actions::routed(machine, tables, unit, plan)),
                None => plans.push(plan),
            }
        }
    }
    plans
}

/// The functions that start with the row's directive themselves. One may be inside a function that has not run.
fn marked_inline(machine: &mut Machine, row: &FileRoute, unit: UnitId, known: &[Plan]) -> Vec<Plan> {
    let program = machine.program;
    let Some((directive, style)) = row.directive.zip(machine.library().style(row.style)) else { return Vec::new() };
    let Some(module) = machine.scope_of_module(unit) else { return Vec::new() };
    let functions = (0..).zip(&program.unit(unit).facts.functions).skip(1);
    let marked = functions.filter(|(_, it)| it.mentions(&directive) && it.body().directives.contains(&directive));
    let mut plans = Vec::new();
    for function in marked.map(|(id, _)| FunctionRef { id, ..unit.body() }) {
        if known.iter().any(|plan| plan.function == Some(function)) {
            continue;
        }
        let between = program.enclosing(function).skip(1);
        let scope = Some(between.fold(module, |outer, _| machine.allocate(Kind::Scope(Some(outer)))));
        let closure = Closure::new(function, scope);
        let name =
            Some(program.name(function)).filter(|name| !name.is_empty()).unwrap_or_else(|| "(action)".to_owned());
        let method = row.exports.values().next().copied().unwrap_or_default();
        let plan = Plan::new(style, &method, name, program.site(function), Standing::Declared);
        plans.push(Plan {
            group: digest((row.style, &program.unit(unit).path)),
            ..plan.calling(&closure.into(), program)
        });
    }
    plans
}

/// `/trips/:id/cancel` for `_site.trips.$id_.cancel`. A dot in brackets is itself.
fn undotted(name: &str) -> String {
    let name = name.replace("[.]", "\0");
    let parts = name.split(['.', '/']).filter(|part| !part.starts_with('_')).map(|part| {
        match part.trim_end_matches(['_', '+']) {
            "$" => "*".to_owned(),
            part => part.replace('$', ":").replace('\0', "."),
        }
    });
    parts.collect::<Vec<_>>().join("/")
}

/// The members that a step of an export's name means, each with its name if the step is `*`.
fn members(machine: &mut Machine, holder: &Value, step: &str) -> Vec<(String, Value)> {
    let found: Vec<_> = match step {
        "*" => holder
            .objects()
            .flat_map(|id| &machine.heap.get(id).fields)
            .map(|(name, value)| (if *name == "default" { String::new() } else { name.to_string() }, value.clone()))
            .collect(),
        "default" => vec![(String::new(), machine.default_export(holder))],
        name => machine.own_member(holder, name.into()).map(|value| (String::new(), value)).into_iter().collect(),
    };
    found.into_iter().map(|(name, value)| (name, machine.settle(value))).collect()
}

/// The paths in a middleware's `config.matcher`.
fn matchers(machine: &mut Machine, unit: UnitId) -> Vec<String> {
    let matcher =
        WORDS.matcher_export.iter().try_fold(machine.exports(unit), |value, name| machine.own_member(&value, name));
    matcher.iter().flat_map(|matcher| machine.flatten(matcher, 1)).map(|path| paths::text_of(&path)).collect()
}

/// A matcher is a path with parameters, or `/((?!a|b).*)` for all but some.
fn is_matched(matcher: &str, route: &str) -> bool {
    match matcher.split_once("(?!") {
        Some((_, rest)) => !rest
            .split(')')
            .next()
            .unwrap_or_default()
            .split('|')
            .any(|skipped| route.trim_start_matches('/').starts_with(skipped)),
        None => paths::is_under(route, matcher.split([':', '(']).next().unwrap_or_default()),
    }
}

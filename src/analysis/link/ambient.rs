//! Code that is given no request, and reads one that its framework keeps at hand, such as `flask.request`.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::controllers::with_instance;
use super::plan::{Plan, framework_of};
use crate::analysis::domain::digest;
use crate::analysis::domain::label::{FunctionRef, UnitId};
use crate::analysis::domain::value::Closure;
use crate::analysis::facts::Standing;
use crate::analysis::program::Program;
use crate::analysis::program::project::FileRole;
use crate::rules::models::routing::Style;

/// The files whose top level is a page.
pub(super) fn scripts(program: &Program) -> Vec<Plan> {
    let plan = |unit: UnitId| {
        let style = styles_in(program, unit).find(|style| style.script && reads(program, style, unit.body()))?;
        let (site, script) = (program.site(unit.body()), Closure::of_module(unit).into());
        let plan = Plan::new(style, "ANY", unit.0.to_string(), site, Standing::Recognised);
        Some(Plan { group: digest(style.id), ..plan.calling(&script, program) })
    };
    program.units().filter(|unit| program.role(*unit) == FileRole::Application).filter_map(plan).collect()
}

/// A plan for each of the functions that reads the request, unless another of them in its file leads to it.
pub(super) fn readers(program: &Program, unreached: &[&Closure], frameworks: &FxHashSet<&str>) -> Vec<Plan> {
    let (mut styles, mut seen) = (FxHashMap::default(), FxHashSet::default());
    let mut found: Vec<(&Closure, FunctionRef, &Arc<Style>)> = Vec::new();
    for closure in unreached {
        let function = closure.innermost().function;
        let styles: &Vec<_> =
            styles.entry(function.unit).or_insert_with(|| styles_in(program, function.unit).collect());
        let style = styles.iter().find(|style| reads(program, style, function));
        found.extend(style.filter(|_| seen.insert(function)).map(|style| (*closure, function, *style)));
    }
    found.sort_by_key(|(_, function, _)| (function.unit.0.as_str(), function.id));
    let mut plans = Vec::new();
    for file in found.chunk_by(|first, second| first.1.unit == second.1.unit) {
        for (closure, function, style) in file {
            let name = program.function(*function).header.name;
            if name.is_empty() || file.iter().any(|(_, it, _)| it != function && program.function(*it).names(&name)) {
                continue;
            }
            // Beside declared routes, it is more likely a hook or a template's helper than one more route.
            let is_aside = !style.script && frameworks.contains(framework_of(style.id));
            let standing = if is_aside { Standing::Unlisted } else { Standing::Recognised };
            let plan = Plan::new(style, "ANY", program.name(*function), program.site(*function), standing);
            let handler = with_instance(program, Closure::clone(closure).into());
            plans.push(Plan {
                group: if style.script { digest(style.id) } else { 0 },
                may_be_helper: is_aside,
                ..plan.calling(&handler, program)
            });
        }
    }
    plans
}

/// The styles whose package the file imports.
fn styles_in<'a>(program: &Program<'a>, unit: UnitId) -> impl Iterator<Item = &'a Arc<Style>> {
    let imports = &program.unit(unit).facts.imports;
    let styles = program.library(program.language(unit)).styles.iter();
    styles.filter(|style| style.ambient.iter().flat_map(|name| name.0.first()).any(|steps| imports.contains(&steps[0])))
}

fn reads(program: &Program, style: &Style, function: FunctionRef) -> bool {
    let Some(function) = program.unit(function.unit).facts.functions.get(function.id as usize) else { return false };
    style.ambient.iter().flat_map(|name| &name.0).any(|steps| steps[1..].iter().all(|step| function.names(step)))
}

//! The plans of the code that makes pages, and the components that show what routes return.

use rustc_hash::FxHashMap;

use super::plan::{Plan, Shown, Target};
use super::state::Machine;
use crate::analysis::domain::label::{FunctionRef, UnitId};
use crate::analysis::domain::value::{Shape, Value};
use crate::analysis::facts::Standing;
use crate::analysis::interp::World;
use crate::analysis::program::Program;
use crate::analysis::program::markup::files_near_markup;
use crate::analysis::program::paths::{folder_of, joined};
use crate::analysis::program::project::{FileRole, Unit};
use crate::analysis::words::WORDS;
use crate::rules::models::Language;
use crate::rules::models::pages::ShownBy;
use crate::syntax::facts::{Dialect, Function};
use crate::syntax::ir::{FunctionId, Name};

/// A plan for each file that writes HTML, that imports one which does, or that reads the page's address as it loads.
pub(super) fn plans(world: &World) -> Vec<Plan> {
    let program = world.program;
    let mut files = files_near_markup(&program.project);
    // A script's functions that read the address have plans of their own, and its top level has none.
    let may_leave = |unit: &Unit| {
        let top = unit.facts.functions.first().filter(|_| unit.dialect != Dialect::Python);
        top.is_some_and(|top| WORDS.leaving_name.iter().any(|name| top.names(&name)))
    };
    let own = program.project.units.iter().filter(|it| it.role == FileRole::Application);
    for unit in own.filter(|it| it.dialect.is_markup() || may_leave(it)) {
        let is_script = |id: &FunctionId| match unit.dialect.is_markup() {
            true => unit.facts.functions[*id as usize].header.name != "(template)",
            false => *id == 0,
        };
        let id = UnitId(unit.path.as_str().into());
        if !files.contains_key(&id) && address_readers(program, unit).iter().any(is_script) {
            files.insert(id, Vec::new());
        }
    }
    let mut closures: FxHashMap<UnitId, Vec<Value>> = FxHashMap::default();
    for closure in world.definitions.closures.iter().filter(|it| files.contains_key(&it.function.unit)) {
        closures.entry(closure.function.unit).or_default().push(Shape::Function(closure.clone()).into());
    }
    let mut files: Vec<_> = files.into_iter().collect();
    files.sort();
    let plan = |(unit, callees): (UnitId, Vec<Name>)| {
        let style = program.library(program.language(unit)).style("markup".into())?;
        let target = Target::Page { functions: closures.remove(&unit).unwrap_or_default(), callees };
        let route = if program.language(unit) == Language::Python { "(markup)" } else { "(script)" };
        Some(Plan {
            target,
            ..Plan::new(style, "PAGE", route.to_owned(), program.site(unit.body()), Standing::Unlisted)
        })
    };
    files.into_iter().filter_map(plan).collect()
}

/// The functions that may read the page's address. Their file uses every name on the way to it, and they use the one that holds it.
pub(super) fn address_readers(program: &Program, unit: &Unit) -> Vec<FunctionId> {
    let (functions, mut answers) = (&unit.facts.functions, FxHashMap::default());
    let mut is_used = |name: &Name| *answers.entry(*name).or_insert_with(|| unit.facts.names(name));
    let ways = program.library(Language::JavaScript).page_words.iter().filter(|names| names.iter().all(&mut is_used));
    let holders: Vec<_> = ways.filter_map(|names| names.get(names.len().saturating_sub(2))).collect();
    (0..).zip(functions).filter(|(_, it)| holders.iter().any(|name| it.names(name))).map(|(id, _)| id).collect()
}

/// The names of the project's hooks that read the page's address, such as `useQuery`.
pub(super) fn address_hooks(program: &Program) -> Vec<Name> {
    let is_hook = |it: &Function| it.header.parent == Some(0) && it.header.name.starts_with(WORDS.hook_prefix.as_str());
    let own = program.project.units.iter().filter(|unit| unit.role == FileRole::Application);
    let with_hooks = own.filter(|unit| unit.dialect != Dialect::Python && unit.facts.functions.iter().any(is_hook));
    let readers = with_hooks.flat_map(|unit| {
        let unit_id = UnitId(unit.path.as_str().into());
        address_readers(program, unit)
            .into_iter()
            .flat_map(move |id| program.enclosing(FunctionRef { unit: unit_id, id }))
    });
    let mut names: Vec<_> =
        readers.map(|it| program.function(it)).filter(|it| is_hook(it)).map(|it| it.header.name).collect();
    names.sort();
    names.dedup();
    names
}

/// The functions that may send the browser elsewhere, in a file that calls one of those hooks.
pub(super) fn leavers<'h>(unit: &Unit, hooks: impl FnOnce() -> &'h [Name]) -> Vec<FunctionId> {
    let functions = &unit.facts.functions;
    let used: Vec<_> = WORDS.leaving_name.iter().filter(|name| unit.facts.names(name)).collect();
    let leaves = |it: &Function| used.iter().any(|name| it.names(name));
    let found: Vec<_> = (0..).zip(functions).filter(|(_, it)| leaves(it)).map(|(id, _)| id).collect();
    let has_hook = || hooks().iter().any(|hook| unit.facts.names(hook));
    if !found.is_empty() && has_hook() { found } else { Vec::new() }
}

pub(super) fn shown_by(machine: &mut Machine, row: &ShownBy, route: UnitId) -> Option<Shown> {
    let unit = match &row.file {
        Some(file) => machine.program.modules.unit(&joined(folder_of(&route.0), file))?,
        None => route,
    };
    let project = &machine.program.project;
    let near = machine.link.registry.near_markup.get_or_insert_with(|| files_near_markup(project));
    let has_link = || {
        machine
            .program
            .unit(unit)
            .facts
            .functions
            .iter()
            .any(|function| function.mentions("href") || function.mentions("link"))
    };
    let component = (near.contains_key(&unit) || has_link()).then(|| machine.default_export(&machine.exports(unit)))?;
    component.is_function().then_some(Shown { component, from: row.from, property: row.property })
}

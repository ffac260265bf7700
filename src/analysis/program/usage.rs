//! Which files the application runs, whatever they are called. It reads imports and interprets nothing.

use std::collections::BTreeSet;

use rayon::prelude::*;
use regex::Regex;
use rustc_hash::FxHashSet;

use super::modules::Modules;
use super::paths::folder_of;
use super::project::{FileRole, Project, Unit};
use crate::rules::Rules;
use crate::rules::models::{Language, ROOT};
use crate::syntax::facts::Dialect;
use crate::syntax::ir::{Name, Stmt};

#[derive(Default)]
pub struct Usage {
    /// The units outside application code that it imports or serves, directly or through each other.
    pub used: BTreeSet<usize>,
    /// Each name in the imports of all that code, to tell whether it may load a file that is no unit.
    pub names: BTreeSet<String>,
    /// The units that it gets in place of a modelled library, each with that library's name.
    pub shadows: BTreeSet<(usize, String)>,
}

/// `is_own` says whether a file at that path would be application code.
pub fn usage(project: &Project, rules: &Rules, is_own: impl Fn(&str) -> bool) -> Usage {
    let (modules, units) = (Modules::new(project), &project.units);
    let linked = project.links.iter().filter(|(link, _)| is_own(link));
    let mut reached: Vec<usize> = linked.filter_map(|(_, target)| modules.position(target)).collect();
    reached.extend(served(project, &modules, rules, &is_own));
    let mut pending: Vec<usize> = (0..units.len()).filter(|&at| units[at].role == FileRole::Application).collect();
    let (mut usage, mut asked) = (Usage::default(), FxHashSet::default());
    loop {
        pending
            .extend(reached.drain(..).filter(|&at| units[at].role != FileRole::Application && usage.used.insert(at)));
        if pending.is_empty() {
            break;
        }
        // The files of one folder import much the same, and get the same.
        let imports: Vec<(&Unit, Name)> = pending
            .drain(..)
            .flat_map(|at| units[at].facts.imports.iter().map(move |&import| (&units[at], import)))
            .filter(|&(unit, import)| asked.insert((folder_of(&unit.path), unit.dialect, import)))
            .collect();
        let loaded: Vec<_> =
            imports.par_iter().flat_map_iter(|&(unit, import)| loaded_by(unit, import, &modules, rules)).collect();
        for (at, library) in loaded {
            reached.push(at);
            usage.shadows.extend(library.map(|library| (at, library.to_owned())));
        }
    }
    let imports: FxHashSet<Name> = asked.into_iter().map(|(.., import)| import).collect();
    let names: FxHashSet<&str> = imports.iter().flat_map(|import| import.as_str().split(['/', '.'])).collect();
    usage.names = names.into_iter().filter(|name| !name.is_empty()).map(str::to_owned).collect();
    usage
}

/// The units that an import runs, each with the library that it stands in for, if any.
fn loaded_by(unit: &Unit, import: Name, modules: &Modules, rules: &Rules) -> Vec<(usize, Option<&'static str>)> {
    let import = import.as_str();
    let is_python = unit.dialect == Dialect::Python;
    let library = rules.models.of(if is_python { Language::Python } else { Language::JavaScript });
    let first = import.strip_prefix("node:").unwrap_or(import).split('.').next().unwrap_or_default();
    let model = if first.is_empty() { Default::default() } else { library.step(&[ROOT], first.into()) };
    let index = |module: Option<Name>| modules.position(&module?);
    if !is_python {
        return index(modules.script(&unit.path, import, !model.is_empty())).map(|at| (at, None)).into_iter().collect();
    }
    // A built-in function has rows of its own, and a module of its name hides nothing.
    let hidden = (!model.is_empty() && library.all_rows(&model).next().is_none()).then_some(first);
    // Each package above a module runs too.
    let dots = import.len() - import.trim_start_matches('.').len();
    let ends = import.match_indices('.').map(|(at, _)| at).filter(|&at| at > dots).chain([import.len()]);
    let loaded = ends.filter_map(|end| index(modules.python(&unit.path, &import[..end], !model.is_empty())));
    loaded.map(|at| (at, hidden)).collect()
}

/// The units that a framework serves for their place below the application's folders, such as `pages/api/a.test.js`.
fn served(project: &Project, modules: &Modules, rules: &Rules, is_own: impl Fn(&str) -> bool) -> Vec<usize> {
    let is_candidate =
        |(_, unit): &(usize, &Unit)| unit.role != FileRole::Application && unit.dialect != Dialect::Python;
    let candidates: Vec<_> = project.units.iter().enumerate().filter(is_candidate).collect();
    if candidates.is_empty() {
        return Vec::new();
    }
    let rows = rules.models.of(Language::JavaScript).file_routes.iter();
    let mut served = Vec::new();
    for row in rows.filter(|row| row.directive.is_none() && modules.dependencies.lists(&row.package)) {
        let Ok(pattern) = Regex::new(&row.path.0) else { continue };
        let is_served = |unit: &Unit| {
            let is_in_own_folder = |start| is_own(&format!("{}/index.js", &unit.path[..start]));
            pattern.find(&unit.path).is_some_and(|found| is_in_own_folder(found.start()))
                && modules.dependencies.depends_on(&unit.path, &row.package)
                && may_export(unit)
        };
        served.extend(candidates.iter().filter(|(_, unit)| is_served(unit)).map(|(at, _)| at));
    }
    served
}

/// A test that stands beside its route exports nothing. Of a file that was not read, nothing is known.
fn may_export(unit: &Unit) -> bool {
    unit.facts.functions.first().is_none_or(|module| {
        module.mentions("exports") || module.body().statements.iter().any(|it| matches!(it, Stmt::Export { .. }))
    })
}

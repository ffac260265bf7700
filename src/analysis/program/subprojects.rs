//! Divides a repository into the programs that it holds, such as a server and its clients.
//!
//! They share no memory when they run, so each is loaded by itself, and one that a change leaves alone is not loaded.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::index::Program;
use super::paths::{ancestors, folder_of};
use super::project::{FileRole, Project, Unit};
use crate::analysis::domain::label::UnitId;
use crate::rules::models::Language;
use crate::syntax::facts::Dialect;

/// What one folder's import of one name leads to.
#[derive(Clone, Copy)]
enum Import {
    Unit(usize),
    /// A library with which routes are declared.
    Framework,
}

/// Each package that stands by itself, with the files that it imports from outside, and then all the rest.
/// It is empty if the project is one program.
pub fn subprojects(program: &Program) -> Vec<Project> {
    let units = &program.project.units;
    let mut folders: FxHashSet<&str> = program.modules.manifests.started_packages().collect();
    for unit in units.iter().filter(|unit| unit.dialect == Dialect::Python && unit.role == FileRole::Application) {
        ancestors(&unit.path).for_each(|folder| _ = folders.remove(folder));
    }
    if folders.is_empty() {
        return Vec::new();
    }
    let imports = imports_of_each(program);
    // A package that falls back into the one around it may import from others, so this goes on until none does.
    loop {
        let home = |unit: &'_ Unit| {
            let folder = ancestors(&unit.path).find_map(|folder| folders.get(folder).copied());
            folder.filter(|_| unit.dialect != Dialect::Python)
        };
        let homes: Vec<_> = units.iter().map(home).collect();
        let members = members_of_each(&homes, &imports);
        if members.len() == folders.len() {
            let rest: Vec<_> = (0..units.len()).filter(|at| homes[*at].is_none()).collect();
            let all = members.into_iter().chain([("", rest)]).filter(|(_, members)| !members.is_empty());
            let all: Vec<_> =
                all.map(|(folder, members)| narrowed(&program.project, folder, &members, &imports)).collect();
            return if all.len() > 1 { all } else { Vec::new() };
        }
        folders = members.into_keys().collect();
    }
}

/// The project with only these units, and the templates that it may render if it is a server.
fn narrowed(project: &Project, folder: &str, members: &[usize], imports: &[Vec<Import>]) -> Project {
    let Project { folder: _, units, texts, links, doubted_routes, cancel } = project;
    let is_python = |unit: &Unit| unit.dialect == Dialect::Python && unit.role == FileRole::Application;
    let python_folders: FxHashSet<_> = units.iter().filter(|it| is_python(it)).map(|it| folder_of(&it.path)).collect();
    let has_python = members.iter().any(|at| is_python(&units[*at]));
    let serves = has_python || members.iter().flat_map(|at| &imports[*at]).any(|it| matches!(it, Import::Framework));
    let is_pythons = |unit: &Unit| ancestors(&unit.path).any(|it| !it.is_empty() && python_folders.contains(it));
    let taken = |(at, unit): (usize, &Unit)| match members.binary_search(&at) {
        Ok(_) => Some(unit.clone()),
        // It is run as a page only where it is at home.
        Err(_) => (serves && unit.dialect.is_template() && unit.role == FileRole::Application && !is_pythons(unit))
            .then(|| Unit { role: FileRole::Imported, ..unit.clone() }),
    };
    Project {
        folder: folder.to_owned(),
        units: units.iter().enumerate().filter_map(taken).collect(),
        texts: texts.clone(),
        links: links.clone(),
        doubted_routes: doubted_routes.clone(),
        cancel: cancel.clone(),
    }
}

/// The units of each package that nothing outside it imports, and that declares all of its own routes.
fn members_of_each<'a>(homes: &[Option<&'a str>], imports: &[Vec<Import>]) -> BTreeMap<&'a str, Vec<usize>> {
    let mut packages: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (at, home) in homes.iter().enumerate() {
        home.iter().for_each(|home| packages.entry(*home).or_default().push(at));
    }
    for (at, imported) in imports.iter().enumerate().flat_map(|(at, all)| all.iter().map(move |it| (at, *it))) {
        if let Import::Unit(other) = imported
            && let Some(home) = homes[other].filter(|_| homes[other] != homes[at])
        {
            packages.remove(home);
        }
    }
    packages.into_iter().filter_map(|(folder, own)| Some((folder, with_imported(own, imports)?))).collect()
}

/// `None` if what they import may declare routes, or is so much that loading it once more would cost more than it saves.
fn with_imported(mut members: Vec<usize>, imports: &[Vec<Import>]) -> Option<Vec<usize>> {
    let (own, mut known) = (members.len(), members.iter().copied().collect::<FxHashSet<_>>());
    let mut next = 0;
    while let Some(&at) = members.get(next) {
        for import in &imports[at] {
            match *import {
                Import::Unit(other) => members.extend(known.insert(other).then_some(other)),
                Import::Framework if next >= own => return None,
                Import::Framework => {}
            }
        }
        next += 1;
    }
    members.sort_unstable();
    (members.len() <= 2 * own).then_some(members)
}

/// A test may import from anywhere, and is never run.
fn imports_of_each(program: &Program) -> Vec<Vec<Import>> {
    let (library, modules) = (program.library(Language::JavaScript), &program.modules);
    let resolved = |from: &Unit, import: &str| match program.module_named(UnitId(from.path.as_str().into()), import) {
        Some(module) => modules.position(&module).map(Import::Unit),
        None => library.declares_routes(import).then_some(Import::Framework),
    };
    let is_run = |unit: &Unit| unit.dialect != Dialect::Python && unit.role != FileRole::Test;
    // The files of one folder import much the same, and get the same.
    let of_folder = |units: &[Unit]| {
        let mut known = FxHashMap::default();
        let of_unit = |unit: &Unit| {
            let imports = unit.facts.imports.iter().filter(|_| is_run(unit));
            imports.filter_map(|it| *known.entry((unit.dialect, *it)).or_insert_with(|| resolved(unit, it))).collect()
        };
        units.iter().map(of_unit).collect::<Vec<_>>()
    };
    let folders = program.project.units.par_chunk_by(|one, next| folder_of(&one.path) == folder_of(&next.path));
    folders.flat_map_iter(of_folder).collect()
}

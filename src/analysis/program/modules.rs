//! Finds the file that an import names.

use globset::GlobBuilder;
use rustc_hash::FxHashMap;

use super::dependencies::Dependencies;
use super::manifests::Manifests;
use super::paths::{ancestors, folder_of, joined};
use super::project::{FileRole, Project, Unit};
use crate::analysis::domain::fingerprint;
use crate::analysis::domain::label::UnitId;
use crate::analysis::domain::reads::{Read, Table, Watched};
use crate::analysis::domain::value::HOLE;
use crate::analysis::words::WORDS;
use crate::syntax::facts::Dialect;
use crate::syntax::ir::Name;

const SCRIPT_ENDINGS: [&str; 10] = ["", ".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".vue"];
/// What Node tries first, which a TypeScript file of the same name must not hide.
const NODE_ENDINGS: [&str; 10] = ["", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue"];

/// A module is named by its file's path, or by its folder's when a Python package has no `__init__.py`.
pub struct Modules<'a> {
    units: Table<&'a str, (UnitId, FileRole)>,
    /// Every folder that holds Python, by its last name.
    python_folders: Table<&'a str, Vec<&'a str>>,
    /// Sorted by path. Only their paths, dialects and roles are used.
    files: Watched<&'a [Unit]>,
    links: Watched<&'a [(String, String)]>,
    pub manifests: Watched<Manifests>,
    pub dependencies: Dependencies,
}

impl<'a> Modules<'a> {
    pub fn new(project: &'a Project) -> Self {
        let mut python_folders: FxHashMap<&str, Vec<&str>> = FxHashMap::default();
        let python = project.units.iter().filter(|unit| unit.dialect == Dialect::Python && unit.role != FileRole::Test);
        for folder in python.flat_map(|unit| ancestors(&unit.path)) {
            let alike = python_folders.entry(last_name(folder)).or_default();
            if !alike.contains(&folder) {
                alike.push(folder);
            }
        }
        let units = project.units.iter().map(|it| (it.path.as_str(), (UnitId(it.path.as_str().into()), it.role)));
        let manifests = Manifests::new(&project.texts);
        Self {
            dependencies: Dependencies::new(&manifests),
            units: Table::new(Read::Path, units.collect()),
            python_folders: Table::new(Read::PythonFolders, python_folders),
            files: Watched::new(Read::Listing, &project.units),
            links: Watched::new(Read::Links, &project.links),
            manifests: Watched::new(Read::Manifests, manifests),
        }
    }

    pub(super) fn answer(&self, read: Read) -> Option<u64> {
        // Name each new field here. One that runs can reach must note its reads: make it a `Table` or `Watched`.
        let Self { units, python_folders, files, links, manifests, dependencies } = self;
        Some(match read {
            Read::Path(key) => units.answer(key),
            Read::PythonFolders(key) => python_folders.answer(key),
            Read::Listing => files.iter().fold(0, |all, unit| fingerprint((all, &unit.path, unit.role))),
            Read::Links => fingerprint(**links),
            Read::Manifests => manifests.fingerprint,
            Read::Dependency(key) => dependencies.answer(key),
            _ => return None,
        })
    }

    pub fn unit(&self, module: &str) -> Option<UnitId> {
        self.units.get(module).map(|(unit, _)| *unit)
    }

    pub(super) fn role(&self, unit: UnitId) -> FileRole {
        self.units.get(unit.0.as_str()).expect("an id names a unit").1
    }

    /// Where it stands among the units of the project.
    pub fn position(&self, module: &str) -> Option<usize> {
        self.files.binary_search_by(|unit| unit.path.as_str().cmp(module)).ok()
    }

    /// The path with a link at its start replaced by what that leads to.
    fn real(&self, path: String) -> String {
        let through = |(link, target): &(String, String)| {
            let rest = path.strip_prefix(link).filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
            Some(joined(target, rest))
        };
        self.links.iter().find_map(through).unwrap_or(path)
    }

    /// The module or package `name` in a folder.
    pub fn python_in(&self, folder: &str, name: &str) -> Option<Name> {
        let stem = self.real(joined(folder, name));
        let files = [joined(&stem, "__init__.py"), format!("{stem}.py")].map(|path| self.real(path));
        let file = files.into_iter().find(|path| self.unit(path).is_some());
        let is_folder = || self.python_folders.get(last_name(&stem)).is_some_and(|all| all.contains(&stem.as_str()));
        file.as_deref().or_else(|| is_folder().then_some(stem.as_str())).map(Name::from)
    }

    /// The folder whose modules are a package's members.
    pub fn python_package(&self, module: Name) -> Option<&'static str> {
        match self.unit(&module) {
            Some(_) => module.as_str().strip_suffix("__init__.py"),
            None => Some(module.as_str()),
        }
    }

    /// With `modelled`, a library has this name, and only a regular module on the search path can hide it.
    pub fn python(&self, from: &str, import: &str, modelled: bool) -> Option<Name> {
        let dotted = import.trim_start_matches('.');
        let relative = dotted.replace('.', "/");
        if let Some(levels) = (import.len() - dotted.len()).checked_sub(1) {
            return self.python_in(ancestors(from).nth(levels)?, &relative);
        }
        let top = dotted.split('.').next()?;
        let is_package = |folder: &str| self.unit(&joined(folder, "__init__.py")).is_some();
        let found = |folder: &str| self.python_in(folder, &relative).filter(|module| *module != from);
        let on_path = ancestors(from).filter(|folder| !is_package(folder)).find_map(found);
        if modelled {
            return on_path.filter(|module| self.unit(module).is_some() && !WORDS.preloaded_module.has(top));
        }
        let source_roots = self.python_folders.get(top).into_iter().flatten().map(|folder| folder_of(folder));
        on_path
            .or_else(|| source_roots.filter(|root| !is_package(root)).find_map(found))
            .or_else(|| ancestors(from).filter_map(found).find(|module| self.unit(module).is_some()))
            // A package's `__init__.py` may import the package's modules by their full names.
            .or_else(|| {
                ancestors(from)
                    .filter(|root| !is_package(root))
                    .find_map(|root| self.python_in(root, &relative))
                    .filter(|module| module.ends_with("/__init__.py"))
            })
            // The repository's own folder may be the package.
            .or_else(|| is_package("").then(|| self.python_in("", relative.split_once('/')?.1)).flatten())
    }

    pub fn script(&self, from: &str, import: &str, modelled: bool) -> Option<Name> {
        if import.starts_with('.') {
            let is_plain = Dialect::of_path(from) == Some(Dialect::JavaScript);
            let endings = if is_plain { &NODE_ENDINGS } else { &SCRIPT_ENDINGS };
            return self.script_with(&joined(folder_of(from), import), endings);
        }
        if modelled {
            return None;
        }
        let conventional = || {
            let (rest, inner) =
                WORDS.import_aliases.iter().find_map(|(alias, inner)| Some((import.strip_prefix(alias)?, inner)))?;
            let mut roots = ancestors(from).flat_map(|folder| ["src", "app", ""].map(|source| joined(folder, source)));
            roots.find_map(|root| self.script_at(&joined(&root, &format!("{inner}{rest}"))))
        };
        let from_a_root = || {
            let nested = import.contains('/') && !import.starts_with('@');
            ancestors(from).filter(|_| nested).find_map(|folder| self.script_at(&joined(folder, import)))
        };
        let mut mapped = self.manifests.candidates(from, import).into_iter();
        mapped.find_map(|path| self.script_at(&path)).or_else(conventional).or_else(from_a_root)
    }

    /// The `__init__.py` files that Python runs before a module, outermost first.
    pub fn packages_above(&self, unit: UnitId) -> Vec<UnitId> {
        let folders = ancestors(&unit.0).filter(|_| unit.0.ends_with(".py"));
        let packages = folders.map_while(|folder| self.units.get(joined(folder, "__init__.py").as_str()));
        let mut packages: Vec<_> =
            packages.filter(|(_, role)| *role != FileRole::Test).map(|(unit, _)| *unit).collect();
        packages.reverse();
        packages
    }

    /// The other modules of a file's language that a path with wildcards or unknown parts may name.
    /// It starts at the nearest folder, at or above the file, that has any.
    pub fn like(&self, from: &str, pattern: &str) -> Vec<Name> {
        let pattern = pattern.trim_start_matches("file://");
        let pattern = pattern.trim_start_matches(HOLE).strip_prefix('/').unwrap_or(pattern).replace(HOLE, "*");
        let fixed = pattern[..pattern.find(['*', '{']).unwrap_or(pattern.len())].rfind('/').map_or(0, |at| at + 1);
        let (head, tail) = pattern.split_at(fixed);
        let Ok(glob) = GlobBuilder::new(tail).literal_separator(true).build() else { return Vec::new() };
        let (glob, is_python) = (glob.compile_matcher(), from.ends_with(".py"));
        let fits = |path: &str| {
            let stem = path.rsplit_once('.').map_or(path, |(stem, _)| stem);
            let folder = stem.strip_suffix("/index").or_else(|| stem.strip_suffix("/__init__"));
            let names = [path, stem, &format!("{stem}.js"), folder.unwrap_or(stem)].map(|name| glob.is_match(name));
            stem != "__init__" && !stem.ends_with(".d") && names.contains(&true)
        };
        let is_other = |unit: &&Unit| {
            unit.path != from && unit.role != FileRole::Test && (unit.dialect == Dialect::Python) == is_python
        };
        let in_folder = |root: &str| {
            let folder = self.real(joined(root, head));
            let folder = if folder.is_empty() { folder } else { folder + "/" };
            let inside = self.files[self.files.partition_point(|unit| unit.path < folder)..].iter();
            let inside = inside.take_while(|unit| unit.path.starts_with(&folder)).filter(is_other);
            inside
                .filter(|unit| fits(&unit.path[folder.len()..]))
                .map(|unit| Name::from(&unit.path))
                .collect::<Vec<_>>()
        };
        let roots = ancestors(from).take(if head.contains(char::is_alphabetic) { usize::MAX } else { 1 });
        roots.map(in_folder).find(|found| !found.is_empty()).unwrap_or_default()
    }

    fn script_at(&self, path: &str) -> Option<Name> {
        self.script_with(path, &SCRIPT_ENDINGS)
    }

    fn script_with(&self, path: &str, endings: &[&str]) -> Option<Name> {
        // TypeScript imports name the file that the compiler will write.
        let stem = [".js", ".jsx", ".mjs", ".cjs"].iter().find_map(|ending| path.strip_suffix(ending));
        let index = joined(path, "index");
        let stems = [Some(path), stem, Some(&index)].into_iter().flatten();
        // Most imports name a library, and try many paths in vain, so one buffer serves them all.
        let mut tried = String::new();
        stems.flat_map(|stem| endings.iter().map(move |ending| [stem, ending])).find_map(|parts| {
            tried.clear();
            tried.extend(parts);
            tried = self.real(std::mem::take(&mut tried));
            self.unit(&tried).map(|unit| unit.0)
        })
    }
}

fn last_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

//! The direction of imports in bugb's own source, as `docs/architecture.md` describes it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

/// Each module imports only from those before it.
const MODULES: &str = "config repo rules syntax text threats analysis findings proof triage disclosure records pipeline actions report lsp mcp cli fuzz";

/// The parts of `analysis`, each with those that it may import. All may import the plain modules beside them, such as `output`.
const PARTS: [(&str, &str); 12] = [
    ("domain", ""),
    ("program", "domain"),
    ("facts", "domain"),
    ("interp", "domain program facts"),
    ("taint", "domain program facts interp"),
    ("access", "domain program facts interp taint"),
    ("deeds", "domain program facts interp"),
    ("link", "domain program facts interp taint access deeds"),
    ("run", "domain program facts interp taint access link"),
    ("audits", "domain program facts"),
    ("hazards", "domain program taint audits"),
    ("diff", "domain program facts audits"),
];

/// The folders whose files may import one another. An interpreter's steps are recursive, as the code that it runs is.
const RECURSIVE: [&str; 1] = ["analysis"];

#[test]
fn each_module_imports_only_those_before_it() {
    let rank = |name: &str| MODULES.split(' ').position(|it| it == name).unwrap_or_else(|| panic!("list `{name}`"));
    for (from, to) in SOURCE.imports_within(&[]) {
        assert!(rank(to) < rank(from), "{from} imports {to}");
    }
}

#[test]
fn each_part_of_the_analysis_imports_only_those_beneath_it() {
    let beneath = |part: &str| PARTS.iter().find(|(name, _)| *name == part).map(|(_, beneath)| beneath.split(' '));
    for (from, to) in SOURCE.imports_within(&["analysis".to_owned()]) {
        let is_allowed = beneath(to).is_none() || beneath(from).is_none_or(|mut parts| parts.any(|part| part == to));
        assert!(is_allowed, "analysis::{from} imports analysis::{to}");
    }
}

/// A folder's own `mod.rs` is left out: it joins its files, and may hold the types that they share.
#[test]
fn no_files_of_a_folder_import_in_a_circle() {
    for folder in SOURCE.0.keys().filter(|folder| folder.first().is_none_or(|top| !RECURSIVE.contains(&top.as_str()))) {
        assert_eq!(circles(SOURCE.imports_within(folder)), Imports::new(), "in src/{}", folder.join("/"));
    }
}

#[test]
fn a_circle_is_seen_through_groups_and_re_exports() {
    let source = Source::of([
        ("top/mod.rs", "pub use a::*; pub use b::Second;"),
        ("top/a.rs", "use super::{Second, c::{self, Third}}; pub struct First;"),
        ("top/b.rs", "pub struct Second(crate::top::First);"),
        ("top/c.rs", "// use super::a;\npub struct Third;"),
    ]);
    assert_eq!(circles(source.imports_within(&["top".to_owned()])), [("a", "b"), ("b", "a")].into());
}

type Imports<'a> = BTreeSet<(&'a str, &'a str)>;

/// What is left once the imports that lead into or out of no circle are dropped.
fn circles(mut imports: Imports) -> Imports {
    loop {
        let all = imports.clone();
        imports.retain(|(from, to)| all.iter().any(|it| it.0 == *to) && all.iter().any(|it| it.1 == *from));
        if imports == all {
            return imports;
        }
    }
}

/// Each module, by its path from the crate's root.
struct Source(BTreeMap<Vec<String>, Module>);

struct Module {
    code: String,
    /// The paths that it names, each from the crate's root.
    paths: Vec<Vec<String>>,
}

static SOURCE: LazyLock<Source> = LazyLock::new(|| {
    let root = Path::new(file!()).with_file_name("../../src");
    let paths = ignore::Walk::new(&root).map(|entry| entry.unwrap().into_path());
    let files = paths.filter(|path| path.extension().is_some_and(|it| it == "rs")).map(|path| {
        let name = path.strip_prefix(&root).unwrap().to_string_lossy().replace('\\', "/");
        (name, std::fs::read_to_string(&path).unwrap())
    });
    let source = Source::of(files.filter(|(name, _)| !name.contains("tests")));
    assert!(source.imports_within(&[]).contains(&("cli", "pipeline")), "the source was not read");
    source
});

impl Source {
    fn of(files: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Self {
        let named = Regex::new(r"(?-u)\buse ([a-z][\w:{},*\s]*);|\b((?:crate|super)(?:::\w+)+)").unwrap();
        let module = |name: &str, text: &str| {
            let steps = name.trim_end_matches(".rs").split('/').filter(|step| !["mod", "main"].contains(step));
            let own: Vec<String> = steps.map(str::to_owned).collect();
            let lines = text.split("#[cfg(test)]\nmod tests {").next().unwrap_or_default().lines();
            let code = lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n");
            let written = named.captures_iter(&code).flat_map(|found| ungrouped(found.extract::<1>().1[0]));
            let paths = written.map(|path| from_root(&own, &path)).collect();
            (own, Module { code, paths })
        };
        Self(files.into_iter().map(|(name, text)| module(name.as_ref(), text.as_ref())).collect())
    }

    /// Which of a folder's files and folders import which.
    fn imports_within(&self, folder: &[String]) -> Imports<'_> {
        let mut imports = Imports::new();
        for (from, module) in self.0.iter().filter(|(from, _)| from.starts_with(folder)) {
            for to in module.paths.iter().filter_map(|path| self.home_of(path)).filter(|to| to.starts_with(folder)) {
                let pair = from.get(folder.len()).zip(to.get(folder.len()));
                imports.extend(pair.filter(|(from, to)| from != to).map(|(from, to)| (from.as_str(), to.as_str())));
            }
        }
        imports
    }

    /// The module that defines what a path names, past any that only hands it on from its own files.
    fn home_of(&self, path: &[String]) -> Option<&Vec<String>> {
        let (own, module) = (0..=path.len()).rev().find_map(|length| self.0.get_key_value(&path[..length]))?;
        let Some(item) = path.get(own.len()) else { return Some(own) };
        let defines = |module: &Module| {
            let kinds =
                ["struct", "enum", "type", "trait", "fn", "const", "static"].map(|kind| format!("{kind} {item}"));
            let ends_there = |rest: &str| !rest.starts_with(|next: char| next.is_alphanumeric() || next == '_');
            kinds.iter().any(|start| module.code.split(start).skip(1).any(ends_there))
        };
        let handed_on = module.paths.iter().find(|path| {
            let (last, holder) = path.split_last().unwrap();
            let is_from_own_file = holder.len() > own.len() && self.0.contains_key(&holder[..=own.len()]);
            is_from_own_file && (last == item || (last == "*" && self.0.get(holder).is_some_and(defines)))
        });
        handed_on.map_or(Some(own), |path| self.home_of(path))
    }
}

/// `a::{b, c::{d}}` gives `a::b` and `a::c::d`.
fn ungrouped(tree: &str) -> Vec<String> {
    let (mut prefixes, mut paths) = (Vec::new(), Vec::new());
    for piece in tree.split_inclusive(['{', ',', '}']) {
        let name = piece.trim_end_matches(['{', ',', '}']).split_whitespace().next().unwrap_or_default();
        if piece.ends_with('{') {
            prefixes.push(name);
        } else if !name.is_empty() {
            paths.push(prefixes.concat() + name);
        }
        if piece.ends_with('}') {
            prefixes.pop();
        }
    }
    paths
}

/// Another crate's path comes out as an item of the module itself, which is no import.
fn from_root(module: &[String], path: &str) -> Vec<String> {
    let mut steps = module.to_vec();
    for step in path.split("::") {
        match step {
            "crate" => steps.clear(),
            "super" => drop(steps.pop()),
            "self" => {}
            name => steps.push(name.to_owned()),
        }
    }
    steps
}

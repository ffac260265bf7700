//! What `package.json` and `tsconfig.json` say about where imports lead.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde_json::Value as Json;

use super::paths::{ancestors, folder_of, joined};
use crate::analysis::domain::fingerprint;
use crate::analysis::limits::Limit;
use crate::analysis::words::WORDS;

const MAX_EXTENDS: usize = Limit::Extends.most();

#[derive(Default)]
pub struct Manifests {
    /// By path.
    files: FxHashMap<String, Json>,
    /// The folder of each package in the repository, by its name.
    workspaces: FxHashMap<String, String>,
    /// By folder, what its manifests say of bare imports. Every import of every file asks, so it is worked out once.
    compilers: FxHashMap<String, Vec<Aliases>>,
    subpaths: FxHashMap<String, Aliases>,
    /// Of all that they say about imports. A new version or script leaves it alone.
    pub(super) fingerprint: u64,
}

/// Where one manifest sends bare imports.
struct Aliases {
    /// The folder that the table's targets start at.
    root: String,
    table: Vec<Pattern>,
    /// A folder in which any import is looked for.
    base: Option<String>,
}

/// A `prefix*suffix` or an exact name, with its targets.
type Pattern = (String, Vec<String>);

/// The keys that this file reads to resolve an import.
const IMPORT_KEYS: [&str; 8] = ["name", "imports", "exports", "source", "module", "main", "extends", "compilerOptions"];
const COMPILER_SETTINGS: [&str; 4] = ["tsconfig.json", "jsconfig.json", "tsconfig.app.json", "tsconfig.base.json"];

impl Manifests {
    pub fn new(texts: &[(String, Arc<str>)]) -> Self {
        let mut manifests = Self::default();
        for (path, text) in texts.iter().filter(|(path, _)| path.ends_with(".json")) {
            let Ok(json) = jsonc_parser::parse_to_serde_value::<Json>(text, &Default::default()) else { continue };
            if let Some(name) = json["name"].as_str().filter(|_| path.ends_with("package.json")) {
                manifests.workspaces.entry(name.to_owned()).or_insert_with(|| folder_of(path).to_owned());
            }
            manifests.fingerprint =
                fingerprint((manifests.fingerprint, path, IMPORT_KEYS.map(|key| json[key].to_string())));
            manifests.files.insert(path.clone(), json);
        }
        for folder in manifests.files.keys().map(|path| folder_of(path)) {
            let compilers =
                COMPILER_SETTINGS.iter().filter_map(|name| manifests.compiler_aliases(joined(folder, name)));
            manifests.compilers.insert(folder.to_owned(), compilers.collect());
            if let Some(package) = manifests.files.get(&joined(folder, "package.json")) {
                let aliases = Aliases { root: folder.to_owned(), table: patterns(&package["imports"]), base: None };
                manifests.subpaths.insert(folder.to_owned(), aliases);
            }
        }
        manifests
    }

    /// The folders below the root whose packages are started or served, and are not written to be imported.
    pub fn started_packages(&self) -> impl Iterator<Item = &str> {
        let is_started = |json: &Json| {
            ["start", "dev", "serve"].iter().any(|script| json["scripts"][script].is_string())
                && ["exports", "types", "peerDependencies"].iter().all(|key| json[key].is_null())
        };
        self.packages().filter(move |(folder, json)| !folder.is_empty() && is_started(json)).map(|(folder, _)| folder)
    }

    /// Each package's folder and manifest.
    pub(super) fn packages(&self) -> impl Iterator<Item = (&str, &Json)> {
        let is_package = |path: &str| path.rsplit('/').next() == Some("package.json");
        self.files.iter().filter(move |(path, _)| is_package(path)).map(|(path, json)| (folder_of(path), json))
    }

    /// Paths that a bare import may mean, best first, with no file ending.
    pub fn candidates(&self, from: &str, import: &str) -> Vec<String> {
        let mut paths = Vec::new();
        let compilers = ancestors(from).filter_map(|folder| self.compilers.get(folder)).flatten();
        for Aliases { root, table, base } in compilers.chain(ancestors(from).filter_map(|it| self.subpaths.get(it))) {
            paths.extend(mapped(table, import).iter().map(|target| joined(root, target)));
            paths.extend(base.iter().map(|base| joined(base, import)));
        }
        self.add_workspace_paths(import, &mut paths);
        paths
    }

    fn compiler_aliases(&self, config: String) -> Option<Aliases> {
        self.files.get(&config)?;
        let extended = |path: &String| {
            let parent = joined(folder_of(path), self.files.get(path)?["extends"].as_str()?);
            Some(if parent.ends_with(".json") { parent } else { parent + ".json" })
        };
        let chain: Vec<_> = std::iter::successors(Some(config), extended).take(MAX_EXTENDS).collect();
        let option = |key: &str| {
            let mut options =
                chain.iter().filter_map(|path| Some((folder_of(path), &self.files.get(path)?["compilerOptions"][key])));
            options.find(|(_, value)| !value.is_null())
        };
        let base = option("baseUrl").and_then(|(folder, url)| Some(joined(folder, url.as_str()?)));
        let (folder, table) = option("paths").map(|(folder, table)| (folder, patterns(table))).unwrap_or_default();
        Some(Aliases { root: base.as_deref().unwrap_or(folder).to_owned(), table, base })
    }

    fn add_workspace_paths(&self, import: &str, paths: &mut Vec<String>) {
        let name_parts = if import.starts_with('@') { 2 } else { 1 };
        let end = import.match_indices('/').nth(name_parts - 1).map_or(import.len(), |(at, _)| at);
        let (name, inner) = import.split_at(end);
        let Some(folder) = self.workspaces.get(name) else { return };
        let json = &self.files[&joined(folder, "package.json")];
        let mut targets = mapped(&patterns(&json["exports"]), &format!(".{inner}"));
        if inner.is_empty() {
            ["exports", "source", "module", "main"].iter().for_each(|key| strings_in(&json[key], &mut targets));
        }
        // Built output is not committed, and usually mirrors `src/`.
        let sources = targets.iter().filter_map(|target| {
            let target = target.trim_start_matches("./");
            WORDS
                .build_folder
                .iter()
                .find_map(|built| target.strip_prefix(built.as_str()))
                .map(|rest| format!("src/{rest}"))
        });
        let plain = [format!("src{inner}"), format!(".{inner}")];
        paths.extend(sources.chain(targets.iter().cloned()).chain(plain).map(|target| joined(folder, &target)));
    }
}

/// The rows of a table, the most exact first.
fn patterns(table: &Json) -> Vec<Pattern> {
    let row = |(pattern, json): (&String, &Json)| {
        let mut targets = Vec::new();
        strings_in(json, &mut targets);
        (pattern.clone(), targets)
    };
    let mut rows: Vec<_> = table.as_object().into_iter().flatten().map(row).collect();
    rows.sort_by_key(|(pattern, _)| std::cmp::Reverse(pattern.find('*').unwrap_or(usize::MAX)));
    rows
}

/// What the patterns map the import to.
fn mapped(table: &[Pattern], import: &str) -> Vec<String> {
    let mut found = Vec::new();
    for (pattern, targets) in table {
        let middle = match pattern.split_once('*') {
            Some((prefix, suffix)) => import.strip_prefix(prefix).and_then(|rest| rest.strip_suffix(suffix)),
            None => (pattern == import).then_some(""),
        };
        if let Some(middle) = middle {
            found.extend(targets.iter().map(|target| target.replace('*', middle)));
        }
    }
    found
}

fn strings_in(json: &Json, found: &mut Vec<String>) {
    match json {
        Json::String(text) if !text.contains(".d.") => found.push(text.clone()),
        Json::Array(items) => items.iter().for_each(|item| strings_in(item, found)),
        Json::Object(fields) => fields.values().for_each(|item| strings_in(item, found)),
        _ => {}
    }
}

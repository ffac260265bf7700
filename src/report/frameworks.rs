//! The web frameworks that a project's manifests name.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;

use crate::repo::Snapshot;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Packages {
    python: String,
    javascript: String,
}

static PACKAGES: LazyLock<Packages> =
    LazyLock::new(|| toml::from_str(include_str!("../../queries/frameworks.toml")).expect("valid lists"));

#[derive(Default)]
pub struct Manifests {
    /// Each framework, and the manifests that name it.
    pub frameworks: BTreeMap<&'static str, BTreeSet<String>>,
    /// A sentence for each manifest that could not be read.
    pub problems: Vec<String>,
}

type Reader = fn(&str) -> anyhow::Result<Vec<String>>;

impl Manifests {
    pub fn read(snapshot: &Snapshot) -> Self {
        let mut manifests = Self::default();
        for file in snapshot.files() {
            let Some((reader, known)) = reader_of(&file.path) else { continue };
            match snapshot.text(&file.path).and_then(|text| reader(&text.unwrap_or_default())) {
                Ok(names) => {
                    for framework in known.split(' ').filter(|known| names.iter().any(|name| name == known)) {
                        manifests.frameworks.entry(framework).or_default().insert(file.path.clone());
                    }
                }
                Err(error) => manifests.problems.push(format!("{}: {error}", file.path)),
            }
        }
        manifests
    }
}

fn reader_of(path: &str) -> Option<(Reader, &'static str)> {
    let path = path.to_ascii_lowercase();
    let mut parts = path.rsplit('/');
    let name = parts.next()?;
    if parts.clone().any(|folder| matches!(folder, "node_modules" | "site-packages")) {
        return None;
    }
    let is_list = (name.contains("requirements") || parts.next() == Some("requirements"))
        && (name.ends_with(".txt") || name.ends_with(".in"));
    match name {
        "package.json" => Some((|text| Ok(dependencies(&serde_json::from_str(text)?)), &PACKAGES.javascript)),
        "pyproject.toml" | "pipfile" => Some((python_tables, &PACKAGES.python)),
        "setup.py" => Some((|text| Ok(text.split(['"', '\'']).map(package_in).collect()), &PACKAGES.python)),
        _ if is_list || name == "setup.cfg" => {
            Some((|text| Ok(text.split(['\n', '\r']).map(package_in).collect()), &PACKAGES.python))
        }
        _ => None,
    }
}

fn python_tables(text: &str) -> anyhow::Result<Vec<String>> {
    let manifest = toml::from_str(text).map_err(|error| anyhow::anyhow!("{}", error.message()))?;
    Ok(dependencies(&manifest).iter().map(|requirement| package_in(requirement)).collect())
}

/// The keys or items of each table or list of dependencies.
fn dependencies(manifest: &Value) -> Vec<String> {
    let extras = manifest.pointer("/project/optional-dependencies").and_then(Value::as_object);
    let usual =
        ["/dependencies", "/devDependencies", "/project/dependencies", "/tool/poetry/dependencies", "/packages"];
    let lists =
        usual.iter().filter_map(|path| manifest.pointer(path)).chain(extras.into_iter().flat_map(|it| it.values()));
    let names = |list: &Value| match list {
        Value::Object(table) => table.keys().cloned().collect(),
        Value::Array(items) => items.iter().filter_map(Value::as_str).map(str::to_owned).collect(),
        _ => Vec::new(),
    };
    lists.flat_map(names).collect()
}

/// `flask-restful` for `Flask_RESTful[docs] >= 0.3`.
fn package_in(requirement: &str) -> String {
    let name = requirement.trim_start().split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c)).next();
    name.unwrap_or_default().to_ascii_lowercase().replace('_', "-")
}

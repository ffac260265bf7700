//! The analysis's whole input.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::syntax::facts::{Dialect, FileFacts};

#[derive(Default)]
pub struct Project {
    /// The folder of the package that it is narrowed to. Otherwise it is empty.
    pub folder: String,
    /// Sorted by path.
    pub units: Vec<Unit>,
    /// The path and text of each file that [`Project::reads_as_text`], sorted by path.
    pub texts: Vec<(String, Arc<str>)>,
    /// Each symbolic link's path, and the path that it leads to.
    pub links: Vec<(String, String)>,
    /// The label and the handler's file of each route whose `@public-route` does not count.
    pub doubted_routes: std::collections::BTreeSet<(String, String)>,
    /// Once it is set, modules and entry points are skipped, and the caller must drop the result.
    pub cancel: super::Cancel,
}

impl Hash for Unit {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Self { path, dialect, role, facts } = self;
        (path, dialect, role, facts.digest).hash(state);
    }
}

#[derive(Clone)]
pub struct Unit {
    /// From the root, with `/` between its parts.
    pub path: String,
    pub dialect: Dialect,
    pub role: FileRole,
    pub facts: Arc<FileFacts>,
}

/// Only what the application's entry points reach stops a push.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum FileRole {
    Application,
    Test,
    Vendored,
    Generated,
    /// It would be one of the last three, but the application imports or serves it.
    Imported,
}

impl Project {
    /// Whether the analysis needs this file's text: a manifest or a schema.
    pub fn reads_as_text(path: &str) -> bool {
        let name = path.rsplit('/').next().unwrap_or(path).to_ascii_lowercase();
        let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
        name == "package.json"
            || (extension == "json" && (name.starts_with("tsconfig") || name.starts_with("jsconfig")))
            || extension == "prisma"
    }
}

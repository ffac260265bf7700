//! What a scan of one snapshot yields, and the cache keeps.

use serde::{Deserialize, Serialize};

use super::inventory::Inventory;
use super::jobs::Failure;
use crate::analysis::{Analysis, FileRole};
use crate::findings::Enclosing;
use crate::repo::ReadError;
use crate::syntax::facts::QuickMatch;
use crate::syntax::ir::Span;
use crate::threats::FileModel;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Scan {
    pub analysis: Analysis,
    pub analysed: usize,
    pub matches: Vec<(String, QuickMatch, Option<Enclosing>)>,
    pub models: Vec<(String, FileModel)>,
    /// The files whose content or importers give them another role than their names do, sorted.
    pub roles: Vec<(String, FileRole)>,
    /// Each name in the application's imports, sorted.
    pub imported_names: Vec<String>,
    /// The files that the application gets in place of a modelled library, each with its name.
    pub shadows: Vec<(String, String)>,
    pub holes: Vec<Hole>,
    /// The files that could not be read this time and may be the next, each with its error.
    pub unread: Vec<(String, String)>,
}

/// A gap in coverage, before it is known whether the change touches it.
#[derive(Serialize, Deserialize)]
pub(super) struct Hole {
    pub path: String,
    /// `None` for the whole file.
    pub span: Option<Span>,
    pub reason: String,
}

impl Scan {
    pub fn add_hole(&mut self, path: &str, span: Option<Span>, reason: impl ToString) {
        self.holes.push(Hole { path: path.to_owned(), span, reason: reason.to_string() });
    }

    pub fn add_failure(&mut self, path: &str, failure: &Failure) {
        if let Failure::Read(ReadError::Missing | ReadError::Changed | ReadError::Io(_)) = failure {
            self.unread.push((path.to_owned(), failure.to_string()));
        }
        self.add_hole(path, None, failure);
    }

    /// Whether the whole of this file went unread.
    pub fn lacks(&self, path: &str) -> bool {
        self.holes.iter().any(|hole| hole.path == path && hole.span.is_none())
    }

    /// Whether each file that could not be read still cannot, for the same reason.
    pub fn still_holds(&self, inventory: &Inventory) -> bool {
        let snapshot = inventory.snapshot;
        snapshot.prefetch(self.unread.iter().filter_map(|(path, _)| snapshot.file(path)));
        let error = |path: &str| Some(snapshot.read(snapshot.file(path)?).err()?.to_string());
        self.unread.iter().all(|(path, then)| error(path).as_ref() == Some(then))
    }
}

//! What a threat model is drafted from and held against: what each entry point touches, and whether it is meant to be open.

use serde::{Deserialize, Serialize};

use super::output::{Analysis, RecordEffect};
use super::words;
use crate::syntax::ir::Name;

/// What a handler works on. Each list is sorted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Contacts {
    pub tables: Vec<Table>,
    pub services: Vec<Service>,
    /// The files that hold its queries and its sinks.
    pub files: Vec<Name>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Table {
    /// One spelling for a table and its model.
    pub key: String,
    /// As the code names it.
    pub name: Name,
    pub effect: RecordEffect,
}

/// Something outside the application that a handler calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Service {
    /// Through a client library, under the name that `queries/effects.toml` gives.
    Named(Name),
    Host(Name),
    /// A host that the code does not spell out.
    AnyHost,
}

impl Analysis {
    /// For each entry point, whether a mark, its name or its work says that it is for callers who have not signed in.
    pub fn meant_to_be_open(&self) -> impl Iterator<Item = bool> {
        self.routes().map(|(point, posture)| {
            let is_root = point.route.trim_matches(['/', '*']).is_empty();
            let only_asks = matches!(point.method.as_str(), "OPTIONS" | "HEAD");
            posture.public || posture.signs_in || is_root || only_asks || words::names_public(&point.route)
        })
    }
}

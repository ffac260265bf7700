//! The access matrix of the page: which entry points are open, and which of those change data.

use minijinja::{Value, context};

use super::list;
use crate::analysis::{EntryKind, EntryPoint};
use crate::report::effect::Effect;
use crate::report::routes::{self, Matrix, Pair};
use crate::text::word;

/// The cells of a row that say what it is: its method, its path and its handler. The rest are its guards.
const NAMING_CELLS: usize = 3;

#[derive(Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
enum Access {
    Unguarded,
    /// A setting, or an exempt path or method, goes round each of its guards.
    PartlyGuarded,
    Guarded,
    /// No request starts it, so it needs no guard.
    Local,
}

impl Access {
    fn of(entry: &EntryPoint) -> Self {
        use EntryKind::{CommandLine, Function, Page, Queue};
        match entry.guards.as_slice() {
            guards if guards.iter().any(|guard| guard.on_every_path) => Self::Guarded,
            _ if matches!(entry.kind, CommandLine | Function | Page | Queue) => Self::Local,
            [] => Self::Unguarded,
            _ => Self::PartlyGuarded,
        }
    }

    fn is_open(self) -> bool {
        matches!(self, Self::Unguarded | Self::PartlyGuarded)
    }
}

fn changes_data(entry: &EntryPoint) -> bool {
    matches!(Effect::of(entry).0, Effect::Writes | Effect::MayWrite)
}

pub fn matrix(matrix: &Matrix) -> Value {
    let change = |pair: &Pair| {
        context! {
            what => pair.describe(),
            lost => pair.lost().next().is_some(),
            route => row(pair.entry(), pair.cells()),
        }
    };
    let open: Vec<&EntryPoint> = matrix.entries.iter().copied().filter(|entry| Access::of(entry).is_open()).collect();
    context! {
        guards => list(routes::HEADS[NAMING_CELLS..].iter().map(|head| head.to_lowercase())),
        rows => list(matrix.entries.iter().map(|entry| row(entry, routes::cells(entry)))),
        changes => list(matrix.changes.iter().flatten().map(change)),
        open => open.len(),
        partly => open.iter().filter(|entry| Access::of(entry) == Access::PartlyGuarded).count(),
        open_writes => open.iter().filter(|entry| changes_data(entry)).count(),
    }
}

fn row(entry: &EntryPoint, cells: Vec<String>) -> Value {
    let (access, (effect, evidence)) = (Access::of(entry), Effect::of(entry));
    context! {
        method => &cells[0],
        path => &cells[1],
        handler => &cells[2],
        guards => list(&cells[NAMING_CELLS..]),
        access => word(&access),
        is_open => access.is_open(),
        effect => word(&effect),
        changes_data => changes_data(entry),
        evidence,
    }
}

//! Where the code has stopped matching the threat model. Nothing here stops a push.

mod assets;
mod boundaries;
mod controls;

use std::collections::BTreeSet;

pub use assets::TABLES;
pub use boundaries::{MOST_NAMED, open_among_guarded};

use super::{Assessment, Survey};
use crate::threats::{Located, Problem};

pub struct Drift {
    pub problem: Problem,
    /// The change brings it: no base has it.
    pub is_new: bool,
}

impl Drift {
    fn at(located: &Located, problem: Problem, is_new: bool) -> Self {
        Self { problem: problem.at(&located.path, located.annotation.span), is_new }
    }
}

/// `assessments` are those of the tip's findings.
pub fn find(tip: &Survey, bases: &[Survey], assessments: &[Assessment]) -> Vec<Drift> {
    let mut found = assets::find(tip, bases, assessments);
    found.extend(boundaries::find(tip, bases));
    found.extend(controls::find(tip, bases, assessments));
    found
}

/// Whether there are bases, and it holds of each.
fn in_all<T>(bases: &[T], holds: impl Fn(&T) -> bool) -> bool {
    !bases.is_empty() && bases.iter().all(holds)
}

/// Such as `a, b, c and 4 more`.
pub fn some_of(names: impl IntoIterator<Item = String>) -> String {
    const MOST: usize = 3;
    let names = Vec::from_iter(names.into_iter().collect::<BTreeSet<_>>());
    match names.split_at_checked(MOST) {
        Some((first, rest)) if !rest.is_empty() => format!("{} and {} more", first.join(", "), rest.len()),
        _ => names.join(", "),
    }
}

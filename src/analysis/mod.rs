//! Links a project's files and follows each entry point to what it reaches. It does no I/O.

mod output;
mod project;

pub use output::*;
pub use project::{FileRole, Project, Unit};

use crate::rules::Rules;

pub fn analyse(_project: &Project, _rules: &Rules) -> Analysis {
    Analysis::default()
}

/// The tip's flaws, with those that show only against the bases: a check or a guard that was lost.
pub fn flaws_against(tip: &Analysis, _bases: &[&Analysis]) -> Vec<Flaw> {
    tip.flaws.clone()
}

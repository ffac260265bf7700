//! Runs the quick rules' queries over a parsed file.

use tree_sitter::Tree;

use super::facts::{Dialect, QuickMatch};
use crate::rules::Rules;

/// The quick rules' matches in `tree`, which was parsed from `text`, in source order.
pub fn find(_tree: &Tree, _text: &str, _dialect: Dialect, _rules: &Rules) -> Vec<QuickMatch> {
    Vec::new()
}

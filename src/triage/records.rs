//! The files in which people record their acts: decisions, and the ledger of entitlements.

use crate::model::Problem;

#[derive(Clone, Debug, Default)]
pub struct Records {
    /// The files that are damaged. They lift nothing.
    pub problems: Vec<Problem>,
}

impl Records {
    pub fn reads(path: &str) -> bool {
        path == ".guardlink/entitlement-proposals.json" || path.starts_with(".bugb/decisions/")
    }

    /// From the path and decoded text of each file that [`Records::reads`].
    pub fn new(_files: impl IntoIterator<Item = (String, String)>) -> Self {
        Self::default()
    }
}

//! What findings take from the threat model: their assets, and the exposures that it declares.

use super::Finding;
use crate::analysis::EntryPoint;
use crate::model::ThreatModel;
use crate::rules::catalogue::Catalogue;

/// The asset that the nearest annotation names.
pub fn asset_of(_finding: &Finding, _model: &ThreatModel) -> Option<String> {
    None
}

/// One finding for each `@exposes` and `@confirmed` that none of `found` already stands for.
/// Each hex is its stem: twins are still to be told apart.
pub fn declared(
    _model: &ThreatModel,
    _found: &[Finding],
    _entry_points: &[EntryPoint],
    _catalogue: &Catalogue,
) -> Vec<Finding> {
    Vec::new()
}

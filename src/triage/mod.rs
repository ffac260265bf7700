//! Argues for or against reporting each finding, and decides what stops a change.
//!
//! It only ever borrows findings, so nothing here can change a verdict or drop one.

mod assessment;
mod gate;
mod policy;
mod records;

pub use assessment::*;
pub use gate::{Gate, Lifted};
pub use policy::*;
pub use records::Records;

use crate::model::Problem;

#[derive(Clone, Debug, Default)]
pub struct Triage {
    /// One for each of the tip's findings, in their order.
    pub assessments: Vec<Assessment>,
    pub gate: Gate,
}

pub fn assess(_tip: Side, _bases: &[Base], _policy: &Policy) -> Triage {
    Triage::default()
}

/// What `bugb model check` reports: the model's own errors, damaged records, and entitlements that have no effect.
pub fn check(tip: Side, _bases: &[Base], _policy: &Policy) -> Vec<Problem> {
    tip.model.check()
}

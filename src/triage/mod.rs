//! Argues for or against reporting each finding, and decides what stops a change.
//!
//! It only ever borrows findings, so nothing here can change a verdict or drop one.

mod argument;
mod assessment;
mod case;
mod cover;
mod damaged;
pub mod decision;
pub mod drift;
pub mod entitlement;
mod gate;
pub mod ledger;
mod objections;
mod policy;
mod privilege;
mod questions;
mod records;
mod rubric;
mod score;
mod steps;
pub mod store;
mod survey;
#[cfg(test)]
mod tests;
mod trust;

pub use assessment::*;
use case::Assessor;
pub use cover::Cover;
pub use policy::*;
pub use privilege::entitling_role;
pub use records::Records;
pub use survey::{Audience, Survey, Surveyed, distinct};

use crate::threats::Problem;

#[derive(Clone, Debug, Default)]
pub struct Triage {
    /// One for each of the tip's findings, in their order.
    pub assessments: Vec<Assessment>,
    pub gate: Gate,
}

pub fn assess(tip: Side, bases: &[Base], policy: &Policy) -> Triage {
    let assessor = Assessor::new(tip, bases, policy);
    let assessments: Vec<Assessment> =
        (0..tip.findings.len()).map(|index| rubric::assess(&assessor.case(index))).collect();
    let gate = gate::decide(&assessor, &assessments, bases);
    Triage { assessments, gate }
}

/// What `bugb model check` reports: the model's own errors, damaged records, and entitlements that have no effect.
pub fn check(tip: Side, bases: &[Base], policy: &Policy) -> Vec<Problem> {
    let mut problems = tip.model.check();
    problems.extend(tip.records.problems.iter().cloned());
    problems.extend(standings(tip, bases, policy).iter().flat_map(entitlement::Standing::problems));
    problems.sort();
    problems
}

/// Each of the tip's entitlements, with the guard that it cites and whatever keeps it from having effect.
pub fn standings(tip: Side, bases: &[Base], policy: &Policy) -> Vec<entitlement::Standing> {
    Assessor::new(tip, bases, policy).entitlements
}

/// The day in UTC, so that a decision expires at one moment everywhere.
pub fn today() -> jiff::civil::Date {
    jiff::tz::TimeZone::UTC.to_datetime(jiff::Timestamp::now()).date()
}

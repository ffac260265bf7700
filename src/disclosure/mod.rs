//! Reporting a finding: bounty eligibility, the advisory and its timeline.

pub mod advisory;
pub mod bounty;
pub mod cases;
pub mod claim;
pub mod timeline;

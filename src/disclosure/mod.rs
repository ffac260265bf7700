//! Reporting a finding: bounty eligibility, the advisory and its timeline.

pub mod advisory;
pub mod authority;
pub mod bounty;
mod call;
pub mod cases;
pub mod claim;
pub mod code;
pub mod exhibits;
pub mod statement;
pub mod steps;
pub mod subject;
pub mod timeline;

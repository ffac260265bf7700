//! Findings: what was measured, under a key that lasts.

pub mod annotated;
mod compare;
mod finding;

pub use compare::*;
pub use finding::*;

//! Findings: what was measured, under a key that lasts.

mod finding;

pub use finding::*;

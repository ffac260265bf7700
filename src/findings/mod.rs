//! Findings: what was measured, under a key that lasts.

pub mod annotated;
mod finding;

pub use finding::*;

//! Findings: what was measured, under a key that lasts.

pub mod annotated;
mod compare;
mod finding;
mod lookup;

pub use compare::*;
pub use finding::*;
pub use lookup::{find, names};

//! The threat model that a project's annotations describe, in GuardLink's language. It does no I/O.

mod annotation;
mod file;
mod threat_model;

pub use annotation::*;
pub use file::{FileModel, reads_as_text};
pub use threat_model::{Located, ThreatModel};

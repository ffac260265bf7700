//! The threat model that a project's annotations describe, in GuardLink's language. It does no I/O.

mod anchor;
mod annotation;
mod check;
mod citation;
mod comments;
pub mod diff;
mod file;
mod grammar;
pub mod json;
pub mod mermaid;
mod names;
mod print;
mod reader;
mod slips;
mod styles;
pub mod summary;
#[cfg(test)]
mod tests;
mod threat_model;

pub use annotation::*;
pub use citation::Citation;
pub use file::reads_as_text;
pub use grammar::{VERBS, Verb};
pub use mermaid::Graph;
pub use names::{Threat, normalise};
pub use print::{one_line, written};
pub use styles::comment_marks;
pub use threat_model::{Located, ThreatModel, is_modelled};

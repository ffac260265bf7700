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
mod source_text;
mod styles;
pub mod summary;
#[cfg(test)]
mod tests;
mod threat_model;
mod verbs;

pub use annotation::*;
pub use citation::Citation;
pub use file::reads_as_text;
pub use grammar::{is_id, is_path};
pub use mermaid::Graph;
pub use names::{Threat, normalise, spelling};
pub use print::{one_line, wrapped, written};
pub use source_text::{SourceText, within_a_block};
pub use styles::comment_marks;
pub use threat_model::{Located, ThreatModel, speaks_for_project};
pub use verbs::{VERBS, Verb};

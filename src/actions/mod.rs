//! What the command line, the editor and coding agents all ask for. Nothing here prints.

pub mod decide;
pub mod entitle;
mod locate;
pub mod teach;
pub mod threat_model;

use anyhow::{Result, ensure};
pub use locate::{hex_of, locate, locate_each, locate_with_change, rule_named};

/// The name that a person's act is recorded in.
pub fn person(name: &str) -> Result<String> {
    ensure!(!name.trim().is_empty() && !name.contains(char::is_control), "--by must be a name, on one line");
    Ok(name.trim().to_owned())
}

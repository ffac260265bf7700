//! Turns one file's bytes into its facts, in one parse.

pub mod facts;
pub mod ir;
pub mod quick;
pub mod secrets;
mod source;

use facts::{Dialect, FileFacts};
pub use source::decode;

use crate::rules::Rules;

/// Why a file has no facts.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, serde::Serialize, serde::Deserialize)]
pub enum Unreadable {
    #[error("binary")]
    Binary,
}

pub fn read_facts(_bytes: &[u8], _dialect: Dialect, _rules: &Rules) -> Result<FileFacts, Unreadable> {
    Ok(FileFacts::default())
}

//! Turns one file's bytes into its facts, in one parse.

pub mod facts;
pub mod ir;

use facts::{Dialect, FileFacts};

use crate::rules::Rules;

/// Why a file has no facts.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, serde::Serialize, serde::Deserialize)]
pub enum Unreadable {
    #[error("binary")]
    Binary,
}

impl Dialect {
    pub fn of_path(_path: &str) -> Option<Self> {
        todo!()
    }
}

/// The file's text, with every line ending in `\n`. Spans refer to this text.
pub fn decode(_bytes: &[u8]) -> String {
    todo!()
}

pub fn read_facts(_bytes: &[u8], _dialect: Dialect, _rules: &Rules) -> Result<FileFacts, Unreadable> {
    todo!()
}

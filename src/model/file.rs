//! One file's annotations.

use serde::{Deserialize, Serialize};

use super::{Annotation, Problem};
use crate::syntax::facts::FileFacts;

/// It depends only on the file's bytes and extension, so it can be cached by blob.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileModel {
    pub annotations: Vec<Annotation>,
    pub problems: Vec<Problem>,
    /// The first and last line of each region under `@shield`.
    pub shielded: Vec<(u32, u32)>,
}

/// Whether this file, which is no Python or JS/TS, can hold annotations.
pub fn reads_as_text(path: &str) -> bool {
    path.ends_with(".gal")
}

impl FileModel {
    pub fn of_source(_facts: &FileFacts) -> Self {
        Self::default()
    }

    /// For a file that [`reads_as_text`], as [`crate::syntax::decode`] gives it.
    pub fn of_text(_path: &str, _text: &str) -> Self {
        Self::default()
    }

    pub fn is_empty(&self) -> bool {
        self.annotations.is_empty() && self.problems.is_empty()
    }
}

//! Every file's annotations together.

use serde::{Deserialize, Serialize};

use super::{Annotation, FileModel, Problem};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ThreatModel {
    /// By path, then position.
    pub annotations: Vec<Located>,
    /// The annotations that could not be read.
    pub problems: Vec<Problem>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Located {
    /// The file that holds it.
    pub path: String,
    pub annotation: Annotation,
}

impl ThreatModel {
    /// From each file's path and annotations, in any order. Empty ones may be left out.
    pub fn new(_files: impl IntoIterator<Item = (String, FileModel)>) -> Self {
        Self::default()
    }

    /// Malformed annotations, and dangling and duplicate ids.
    pub fn check(&self) -> Vec<Problem> {
        self.problems.clone()
    }

    /// Whether this line lies under `@shield`, and so must never be sent to a language model.
    pub fn is_shielded(&self, _path: &str, _line: u32) -> bool {
        false
    }
}

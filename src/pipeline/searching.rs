//! Searches one file of any kind for secrets and annotations.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::jobs::{Job, Product, Results};
use crate::repo::{File, Key, ReadError, Snapshot};
use crate::syntax::facts::{Dialect, QuickMatch};
use crate::syntax::{self, secrets};
use crate::threats::{self, FileModel};

/// What any text file can hold, whatever its language. `None` stands for nothing.
pub(super) type Searched = Option<Arc<TextFacts>>;

#[derive(Serialize, Deserialize)]
pub(super) struct TextFacts {
    pub secrets: Vec<QuickMatch>,
    /// The annotations of a file that is no Python or JS/TS.
    pub model: FileModel,
}

impl Product for Searched {}

impl<'a> Job<'a> {
    pub fn search(snapshot: &'a Snapshot, file: &'a File) -> Self {
        // How annotations are read depends on the name.
        let name = if threats::reads_as_text(&file.path) { file.path.as_str() } else { "" };
        let is_source = u8::from(Dialect::of_path(&file.path).is_some());
        let key = Key::of(&[b"search", &[is_source], &file.stamp().to_le_bytes(), file.id.as_bytes(), name.as_bytes()]);
        Self { key, snapshot, file, is_kept: !file.is_unsaved() }
    }

    /// This search's file as another job, whose result quotes it, and so is not stored if it holds a secret.
    pub fn quoting(self, key: Key, searched: &Results<Searched>) -> Self {
        Self { key, is_kept: self.is_kept && self.secrets(searched).is_empty(), ..self }
    }

    pub fn secrets(self, searched: &Results<Searched>) -> &[QuickMatch] {
        searched[&self.key].as_ref().ok().and_then(Option::as_ref).map_or(&[], |text| &text.secrets)
    }
}

pub(super) fn search(job: &Job) -> Result<Searched, ReadError> {
    let path = &job.file.path;
    let (secrets, model) = match job.read() {
        Err(ReadError::TooLarge | ReadError::Media) => {
            (job.snapshot.stream(job.file, secrets::find_in_stream)?, FileModel::default())
        }
        Err(ReadError::Link) => {
            (secrets::find(&job.snapshot.link_target(job.file).ok_or(ReadError::Link)?), FileModel::default())
        }
        read => {
            let bytes = read?;
            let text = syntax::decode(&bytes);
            let is_annotated = threats::reads_as_text(path) && !text.bytes().take(8000).any(|byte| byte == 0);
            let model = if is_annotated { FileModel::of_text(path, &text) } else { FileModel::default() };
            (if is_text(path, &text) { secrets::find(&text) } else { secrets::find_in_stream(&mut &bytes[..])? }, model)
        }
    };
    Ok((!secrets.is_empty() || !model.is_empty()).then(|| Arc::new(TextFacts { secrets, model })))
}

/// Whether a file has lines that a report can quote. Source code may hold a NUL in a string.
pub(super) fn is_text(path: &str, decoded: &str) -> bool {
    !decoded.contains('\0') || Dialect::of_path(path).is_some()
}

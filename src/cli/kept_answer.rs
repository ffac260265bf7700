//! What the hook prints and writes for a push that it lets through, kept in the cache so that it can be given again.

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::print;
use crate::repo::{Key, Workspace};
use crate::triage;

/// A working tree keeps one answer of each kind. Its `terms` say which pushes it may serve.
#[derive(Serialize, Deserialize)]
pub(super) struct KeptAnswer<T> {
    pub terms: T,
    /// Decisions expire, so an answer holds for one day.
    date: String,
    text: String,
    pub reports: [String; 2],
}

fn key(workspace: &Workspace, kind: &str) -> Key {
    Key::of(&[kind.as_bytes(), workspace.root().as_os_str().as_encoded_bytes()])
}

impl<T: Serialize + DeserializeOwned> KeptAnswer<T> {
    pub fn new(terms: T, text: String, reports: [String; 2]) -> Self {
        Self { terms, date: triage::today().to_string(), text, reports }
    }

    pub fn keep(&self, workspace: &Workspace, kind: &str) {
        if let Ok(bytes) = postcard::to_stdvec(self) {
            workspace.store().replace(key(workspace, kind), bytes);
            workspace.store().flush();
        }
    }

    pub fn find(workspace: &Workspace, kind: &str) -> Option<Self> {
        let answer: Self = postcard::from_bytes(&workspace.store().latest(key(workspace, kind))?).ok()?;
        (answer.date == triage::today().to_string()).then_some(answer)
    }

    /// Returns whether it was given. If the reports cannot be saved, the whole check meets that again and says so.
    pub fn give(&self, workspace: &Workspace) -> Result<bool> {
        match crate::records::reports::save(workspace, &self.reports) {
            Ok(_) => print(&self.text).map(|()| true),
            Err(_) => Ok(false),
        }
    }
}

//! The programs under test, and what they found.

pub mod hook;
pub mod lsp;
pub mod peer;
pub mod process;
mod sarif;

use serde::{Deserialize, Serialize};

use crate::text;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub rule: String,
    pub cwe: Vec<u32>,
    pub path: String,
    pub line: usize,
    pub message: String,
    pub entry: Option<String>,
    pub trace: Vec<Step>,
    /// What the gate weighs, such as `traced, medium confidence, old`.
    pub standing: String,
    pub stops: bool,
    /// The base does not have it.
    #[serde(default)]
    pub new: bool,
    /// What kind of thing the tool could not show.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub doubt_kind: Option<String>,
    /// Of a question: whether it is about a real flaw, or was worth asking. `None` until that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub is_real: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub role: String,
    pub path: String,
    pub line: usize,
    #[serde(default)]
    pub note: String,
}

/// A tool's answer to one push.
pub struct Answer {
    pub stopped: bool,
    pub findings: Vec<Finding>,
    /// The questions that a person is shown, if the tool asks any.
    pub questions: Option<Vec<Finding>>,
    pub milliseconds: f64,
}

impl Finding {
    /// Names it within one commit, whichever build reports it, and tells a reader nothing about it.
    pub fn mark(&self) -> String {
        // Many flaws may end in one sink, such as a wrapper of the database.
        let starts = self.trace.iter().filter(|step| step.role == "entry" || step.role == "source");
        let starts: String = starts.map(|step| format!("\0{}\0{}", step.path, step.line)).collect();
        text::short(&text::digest(format!("{}\0{}\0{}{starts}", self.rule, self.path, self.line))).to_owned()
    }

    /// Its own place, and every place on its trace.
    pub fn places(&self) -> impl Iterator<Item = (&str, usize)> {
        std::iter::once((&*self.path, self.line)).chain(self.trace.iter().map(|step| (&*step.path, step.line)))
    }

    pub fn describe(&self, with_trace: bool) -> String {
        let entry = self.entry.as_ref().map(|entry| format!(" from {entry}")).unwrap_or_default();
        let mut text = format!("{} {}:{}{entry} [{}]", self.rule, self.path, self.line, self.standing);
        if !self.message.is_empty() {
            text += &format!("\n      {}", self.message.replace('\n', " "));
        }
        for step in self.trace.iter().filter(|_| with_trace) {
            text += &format!("\n        {:8} {}:{} {}", step.role, step.path, step.line, step.note);
        }
        text
    }
}

//! The threat model: its draft, its problems, and what it covers.

pub mod draft;
mod overview;

pub use overview::Overview;
use serde_json::{Value, json};

use crate::pipeline::Outcome;
use crate::repo::Workspace;
use crate::syntax::secrets::redact;
use crate::threats::{self, Problem, ThreatModel};
use crate::triage;

/// The tip's model or a part of it, under the project's name.
pub fn document(outcome: &Outcome, model: &ThreatModel, workspace: &Workspace) -> Value {
    let snapshot = &outcome.tip.snapshot;
    let config = snapshot.text(".guardlink/config.json").ok().flatten().unwrap_or_default();
    let config: Value = serde_json::from_str(&config).unwrap_or_default();
    let folder = workspace.root().file_name().unwrap_or_default().to_string_lossy();
    let paths = snapshot.files().iter().map(|file| file.path.as_str());
    threats::json::document(model, config["project"].as_str().unwrap_or(&folder), paths)
}

pub fn problems(outcome: &Outcome) -> Vec<Problem> {
    let mut problems = triage::check(outcome.tip.side(), &outcome.triage_bases(), &outcome.triage_policy());
    problems.extend(outcome.drift().into_iter().map(|drift| drift.problem));
    problems.sort();
    problems
}

pub fn problem_record(Problem { path, span, level, code, message, suggestion, .. }: &Problem) -> Value {
    json!({"path": path, "line": span.line, "column": span.column + 1, "level": level, "code": code,
           "message": message, "suggestion": suggestion})
}

/// Annotations are free text, in which people also paste secrets.
pub fn masked(mut document: Value) -> Value {
    fn mask(value: &mut Value) {
        match value {
            Value::String(text) => *text = redact(text).into_owned(),
            Value::Array(items) => items.iter_mut().for_each(mask),
            Value::Object(fields) => fields.values_mut().for_each(mask),
            _ => {}
        }
    }
    mask(&mut document);
    document
}

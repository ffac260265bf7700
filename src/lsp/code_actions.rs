//! What a person can do about the findings on some lines.

use gen_lsp_types::{Position, Range, TextEdit};
use serde_json::{Value, json};

use super::commands;
use super::view::{Mark, View};
use crate::analysis::StepRole;
use crate::findings::Finding;
use crate::model::{self, Claim};
use crate::syntax::facts::Dialect;
use crate::text::shown;
use crate::triage::decision::Ruling;

const KIND: &str = "quickfix";

/// False when the client asks for another kind alone, as it does on saving, which must not wait.
pub fn are_wanted(params: &Value) -> bool {
    params["context"]["only"].as_array().is_none_or(|kinds| kinds.iter().any(|kind| kind == KIND || kind == ""))
}

pub fn offer(view: &View, path: &str, range: Range) -> Vec<Value> {
    let is_on_the_lines = |mark: &Mark| {
        let own = view.range(mark.place);
        own.start.line <= range.end.line && range.start.line <= own.end.line
    };
    let marks: Vec<Mark> = view.marks().filter(|mark| mark.place.path == path).filter(is_on_the_lines).collect();
    let by = if marks.is_empty() { None } else { commands::git_user(view.project.workspace()) };
    marks.iter().flat_map(|mark| for_finding(view, mark, by.as_deref())).collect()
}

fn for_finding(view: &View, mark: &Mark, by: Option<&str>) -> Vec<Value> {
    let (finding, assessment) = (mark.finding, &view.outcome.assessments[mark.index]);
    let entry = finding.entry.as_ref().map(|entry| format!(" at {}", entry.label())).unwrap_or_default();
    let subject = shown(&format!("{}{entry}", finding.rule));
    let action = |title: String, command: &str, ruling: Option<Ruling>| {
        let mut argument = json!({"uri": view.uri(&mark.place.path), "key": assessment.key, "by": by});
        if let Some(ruling) = ruling {
            argument["as"] = json!(ruling);
        }
        let command = json!({"title": title, "command": command, "arguments": [argument]});
        if view.client.takes_actions { json!({"title": title, "kind": KIND, "command": command}) } else { command }
    };
    let rulings = [
        (Ruling::FalsePositive, "a false positive"),
        (Ruling::AcceptedRisk, "an accepted risk"),
        (Ruling::Report, "one to report"),
    ];
    let decide = |(ruling, words)| action(format!("Record {subject} as {words}…"), commands::DECIDE, Some(ruling));
    let mut actions: Vec<Value> = rulings.map(decide).into();
    if assessment.lifted_by.is_some() {
        return actions;
    }
    // An entitlement cites a guard, and never answers whose object it is.
    if !finding.guards.is_empty() && !finding.known_threat().is_ownership() {
        actions.push(action(format!("Propose an entitlement for {subject}…"), commands::PROPOSE, None));
    }
    if let Some(edit) = accepts(view, finding).filter(|_| view.client.takes_actions) {
        let title = format!("Start an @accepts comment for {subject}");
        actions.push(
            json!({"title": title, "kind": KIND, "edit": {"changes": {view.uri(&finding.place.path).0: [edit]}}}),
        );
    }
    actions
}

/// It needs no prompt, so it works in every editor. It lifts nothing until its reason is typed.
fn accepts(view: &View, finding: &Finding) -> Option<TextEdit> {
    let path = &finding.place.path;
    let steps = finding.verdict.trace.iter().filter(|step| step.role != StepRole::Evidence && step.place.path == *path);
    // Markup has no one form of comment, but one at the head of the file covers all of it.
    let is_markup = Dialect::of_path(path).is_some_and(Dialect::is_markup);
    let line = if is_markup { 1 } else { steps.rev().find_map(|step| step.function)?.line };
    let (open, close) = model::comment_marks(path).filter(|_| model::is_modelled(path))?;
    let claim = Claim::Accepts { threat: finding.threat.clone(), asset: finding.asset.clone() };
    let text = view.text(path);
    let indent = text.line(line).strip_suffix(text.line(line).trim_start())?;
    let start: Position = text.position(line, 0);
    let new_text =
        format!("{indent}{open} {} -- \"\" {close}", model::written(&claim, None)).trim_end().to_owned() + "\n";
    Some(TextEdit { range: Range { start, end: start }, new_text })
}

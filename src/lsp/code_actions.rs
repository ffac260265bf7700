//! What a person can do about the findings, the annotations and the routes on some lines.

use std::ops::RangeInclusive;

use gen_lsp_types::{Range, TextEdit};
use serde_json::{Value, json};

use super::view::{Mark, View};
use super::{annotations, commands};
use crate::actions::threat_model;
use crate::analysis::{EntryPoint, StepRole};
use crate::findings::{Finding, Status};
use crate::syntax::facts::Dialect;
use crate::syntax::ir::Span;
use crate::text::shown;
use crate::threats::{self, Claim, Exposure, Kind, Problem, Rating, SourceText};
use crate::triage::Survey;
use crate::triage::decision::Ruling;

/// A client's own command, which shows the draft and asks before it is written.
const DRAFT: &str = "bugb.draftModel";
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
    let marks: Vec<Mark> =
        view.marks().into_iter().filter(|mark| mark.place.path == path).filter(is_on_the_lines).collect();
    let by = if marks.is_empty() { None } else { commands::git_user(view.project.workspace()) };
    let survey = std::cell::LazyCell::new(|| view.outcome.tip.survey());
    let mut actions: Vec<Value> =
        marks.iter().flat_map(|mark| for_finding(view, &survey, mark, by.as_deref())).collect();
    if view.client.takes_actions {
        let lines = range.start.line.saturating_add(1)..=range.end.line.saturating_add(1);
        actions.splice(..0, corrections(view, path, &lines));
        let is_here =
            |entry: &EntryPoint| entry.registration.path == path && lines.contains(&entry.registration.span.line);
        let is_wanted =
            view.client.commands.iter().any(|it| it == DRAFT) && view.outcome.tip.entry_points.iter().any(is_here);
        if is_wanted && survey.entries.iter().any(|it| it.asset.is_none() && is_here(it.point)) {
            let title = "Draft a threat model\u{2026}";
            actions.push(json!({"title": title, "kind": KIND, "command": {"title": title, "command": DRAFT}}));
        }
    }
    actions
}

fn editing(view: &View, title: &str, path: &str, edits: Vec<TextEdit>) -> Value {
    json!({"title": shown(title), "kind": KIND, "edit": {"changes": {view.uri(path).0: edits}}})
}

/// A quick fix for each problem that says what was meant.
fn corrections(view: &View, path: &str, lines: &RangeInclusive<u32>) -> Vec<Value> {
    let model = &view.outcome.tip.model;
    let is_here = |own: &str, span: Span| own == path && span.line <= *lines.end() && *lines.start() <= span.end_line;
    let is_annotated = model.annotations.iter().any(|it| is_here(&it.path, it.annotation.span))
        || model.problems.iter().any(|it| is_here(&it.path, it.span));
    let problems = if is_annotated { threat_model::problems(view.outcome) } else { Vec::new() };
    let correction = |problem: Problem| {
        let ((wrong, right), text) = (problem.correction?, view.text(path));
        let spans = annotations::find_all(&text, problem.span, &wrong);
        let edits: Vec<_> =
            spans.into_iter().map(|it| TextEdit { range: text.range(it), new_text: right.clone() }).collect();
        let mut action =
            editing(view, &format!("Change {wrong} to {right}"), path, Some(edits).filter(|it| !it.is_empty())?);
        action["isPreferred"] = json!(true);
        Some(action)
    };
    problems.into_iter().filter(|problem| is_here(&problem.path, problem.span)).filter_map(correction).collect()
}

fn for_finding(view: &View, survey: &Survey, mark: &Mark, by: Option<&str>) -> Vec<Value> {
    let (finding, assessment) = (mark.finding, &view.outcome.assessments[mark.index]);
    let entry = finding.entry.as_ref().map(|entry| format!(" at {}", entry.label())).unwrap_or_default();
    let subject = shown(&format!("{}{entry}", finding.rule));
    let action = |title: String, command: &str, ruling: Option<Ruling>| {
        let mut argument = json!({"uri": view.uri(&mark.place.path), "key": assessment.key, "by": by});
        if let Some(ruling) = ruling {
            argument["as"] = json!(ruling);
            argument["group"] = json!(!mark.fellows.is_empty());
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
    if !view.client.takes_actions {
        return actions;
    }
    let model = &view.outcome.tip.model;
    // To name an asset that has no boundary would lower the finding.
    let covering = survey.cover().of_finding(finding).filter(|asset| model.boundary_of(asset).is_some());
    let asset = model.reference(Kind::Asset, covering.as_ref().unwrap_or(&finding.asset));
    let threat = model.reference(Kind::Threat, &model.name_for(&finding.known_threat(), &finding.threat));
    let commenting = |title: String, claim: Claim, text: &str| {
        Some(editing(view, &title, &finding.place.path, vec![comment_on(view, finding, &claim, text)?]))
    };
    if finding.verdict.status != Status::Declared && survey.seats.exposures(model, finding).is_empty() {
        let external_refs = finding.cwe.iter().map(|cwe| format!("cwe:{cwe}")).collect();
        let rating = Rating { severity: Some(finding.severity), external_refs };
        let claim = Claim::Exposes(Exposure { asset: asset.clone(), threat: threat.clone(), rating });
        actions.extend(commenting(format!("Write @exposes for {subject}"), claim, &shown(&finding.message)));
    }
    // It needs no prompt, so it works in every editor. It lifts nothing until its reason is typed.
    actions.extend(commenting(
        format!("Start an @accepts comment for {subject}"),
        Claim::Accepts { threat, asset },
        "",
    ));
    actions
}

/// An annotation above the function that holds the finding, or else above its line.
fn comment_on(view: &View, finding: &Finding, claim: &Claim, description: &str) -> Option<TextEdit> {
    let path = Some(&finding.place.path).filter(|path| threats::speaks_for_project(path))?;
    let text = view.document(path).map(|(_, it)| it.text.to_string()).or_else(|| view.outcome.tip.source(path))?;
    let source = SourceText::new(path, &text);
    let steps = finding.verdict.trace.iter().filter(|step| step.role != StepRole::Evidence && step.place.path == *path);
    let function = steps.rev().find_map(|step| step.function).unwrap_or(finding.place.span);
    // Markup has no one form of comment, but one at the head of the file covers all of it.
    let line = source.free_line(if Dialect::of_path(path).is_some_and(Dialect::is_markup) { 1 } else { function.line });
    let lines = source.comment(line, claim, Some(description))?;
    let start = view.text(path).position(line, 0);
    Some(TextEdit {
        range: Range { start, end: start },
        new_text: lines.iter().map(|it| format!("{it}{}", source.line_end())).collect(),
    })
}

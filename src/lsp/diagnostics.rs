//! Findings, the model's problems and what was not analysed, as diagnostics.

use gen_lsp_types::{Code, Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, Message, Range};
use serde_json::json;

use super::client::{self, Client};
use super::project::{Project, Published};
use super::view::{Mark, View};
use crate::actions;
use crate::analysis::Step;
use crate::pipeline::Gap;
use crate::syntax::ir::Span;
use crate::text::{shown, word};
use crate::threats::{Level, Problem};
use crate::triage::drift::some_of;

/// All of a project's diagnostics. Files for which `is_anothers` holds are left to another project.
pub fn of_project(client: &Client, project: &Project, is_anothers: impl Fn(&str) -> bool) -> Published {
    let failure = project.last.as_ref().and_then(|run| run.outcome.as_ref().err());
    let failure = failure.map(|error| {
        diagnostic(Range::default(), DiagnosticSeverity::Error, "not-checked", &format!("not checked: {error:#}"))
    });
    let mut all = Published::new();
    for (uri, document) in &client.documents {
        if document.home.as_ref().is_some_and(|(root, _)| root == project.workspace().root()) {
            all.insert(uri.clone(), (Some(document.version), failure.iter().cloned().collect()));
        }
    }
    let Some(view) = View::new(client, project) else { return all };
    let problems = actions::threat_model::problems(view.outcome);
    let found = view
        .marks()
        .into_iter()
        .filter(|mark| !is_anothers(&mark.place.path))
        .map(|mark| (&mark.place.path, of_finding(&view, &mark)));
    let problems = problems.iter().map(|problem| (&problem.path, of_problem(&view, problem)));
    let is_shown = |gap: &&Gap| view.document(&gap.path).is_some() || (gap.changed && !gap.expected);
    let gaps = view.outcome.coverage.gaps().filter(|gap| !gap.path.ends_with('/')).filter(is_shown);
    for (path, diagnostic) in found.chain(problems).chain(gaps.map(|gap| (&gap.path, of_gap(&view, gap)))) {
        if !is_anothers(path) {
            all.entry(view.uri(path).0).or_default().1.push(diagnostic);
        }
    }
    all
}

fn diagnostic(range: Range, severity: DiagnosticSeverity, code: &str, message: &str) -> Diagnostic {
    Diagnostic {
        range,
        severity: Some(severity),
        code: Some(Code::String(shown(code))),
        code_description: None,
        source: Some("bugb".to_owned()),
        message: Message::String(client::shown_lines(message)),
        tags: None,
        related_information: None,
        data: None,
    }
}

/// As with the gate, no argument of the rubric's can lower a finding that stops.
fn of_finding(view: &View, mark: &Mark) -> Diagnostic {
    let (finding, assessment) = (mark.finding, &view.outcome.assessments[mark.index]);
    let gate = &view.outcome.gate;
    let (is_asked, stops) = (gate.questions.contains(&assessment.key), gate.keys.contains(&assessment.key));
    let is_closed = assessment.lifted_by.is_some() || (assessment.is_closed() && !stops && !is_asked);
    let is_sink = *mark.place == finding.place;
    let severity = if is_closed {
        DiagnosticSeverity::Hint
    } else if !is_sink || !(assessment.stopping || stops) {
        DiagnosticSeverity::Information
    } else if gate.blocked && stops {
        DiagnosticSeverity::Error
    } else {
        DiagnosticSeverity::Warning
    };
    let sentence = finding.verdict.doubt.as_ref().map_or(&finding.message, |doubt| &doubt.sentence);
    let message = if is_asked { format!("question: {sentence}") } else { sentence.clone() };
    let entry = finding.entry.as_ref().map(|entry| entry.label()).filter(|label| !message.contains(label));
    let mut asides: Vec<String> = entry.into_iter().collect();
    let fellows = || mark.fellows.iter().map(|&index| &view.outcome.tip.findings[index]);
    let routes = fellows().filter_map(|it| Some(it.entry.as_ref()?.label()));
    asides.extend((!mark.fellows.is_empty()).then(|| format!("same flaw at {}", some_of(routes))));
    asides.extend((!is_sink).then(|| format!("ends at {}:{}", finding.place.path, finding.place.span.line)));
    asides.extend(is_closed.then(|| assessment.disposition.as_str().to_owned()));
    let asides = if asides.is_empty() { String::new() } else { format!(" ({})", asides.join("; ")) };
    let related = |step: &Step| DiagnosticRelatedInformation {
        location: view.location(&step.place.path, step.place.span),
        message: shown(&format!("{}: {}", word(&step.role), step.note)),
    };
    let trace = &finding.verdict.trace;
    Diagnostic {
        related_information: (trace.len() > 1).then(|| trace.iter().map(related).collect()),
        data: Some(json!({"key": assessment.key, "members": fellows().map(|it| it.key()).collect::<Vec<_>>()})),
        ..diagnostic(view.range(mark.place), severity, &finding.rule, &format!("{message}{asides}"))
    }
}

fn of_problem(view: &View, problem: &Problem) -> Diagnostic {
    let severity = if problem.level == Level::Error { DiagnosticSeverity::Error } else { DiagnosticSeverity::Warning };
    let message = format!("{}\nhelp: {}", problem.message, problem.suggestion);
    diagnostic(view.text(&problem.path).range(problem.span), severity, &problem.code, &message)
}

/// Half-typed code is a gap at nearly every keystroke, so a part of a file gets the faintest mark.
fn of_gap(view: &View, gap: &Gap) -> Diagnostic {
    let is_faint = gap.line.is_some() || gap.expected;
    let severity = if is_faint { DiagnosticSeverity::Hint } else { DiagnosticSeverity::Warning };
    let range = gap.line.map(|line| view.text(&gap.path).range(Span { line, ..Span::default() }));
    diagnostic(range.unwrap_or_default(), severity, "not-analysed", &format!("not analysed: {}", gap.reason))
}

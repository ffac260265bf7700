//! Makes findings of what the analysis and the quick rules yield.

use rustc_hash::FxHashMap;

use super::{Finding, Identity, Status, Verdict};
use crate::analysis::{Confidence, Doubt, DoubtKind, Flaw, Place, Step, StepRole};
use crate::rules::advice::Setting;
use crate::rules::catalogue::{Language, Rule};
use crate::syntax::facts::{Dialect, QuickMatch};
use crate::syntax::ir::Span;

impl Finding {
    pub fn of_flaw(flaw: Flaw, rule: &Rule, can_stop: bool) -> Self {
        let sink = flaw.trace.iter().rfind(|step| step.role == StepRole::Sink).map_or("", |step| &step.note);
        let fix = flaw.fix.clone().unwrap_or_else(|| advice(rule, &flaw.place.path, sink));
        let more_cwe = flaw.also_cwe.iter().filter(|cwe| !rule.cwe.contains(cwe));
        let unexplained = || {
            Doubt::new(
                DoubtKind::Harm,
                format!("{}; bugb cannot show that it does harm", flaw.message.trim_end_matches('.')),
            )
        };
        let doubt = (flaw.confidence < Confidence::High).then(|| flaw.doubt.clone().unwrap_or_else(unexplained));
        Self {
            identity: Identity::of_flaw(&flaw),
            asset: module_path(&flaw.place.path),
            rule: rule.id.clone(),
            threat: rule.threat.clone(),
            cwe: rule.cwe.iter().chain(more_cwe).cloned().collect(),
            severity: rule.severity,
            place: flaw.place,
            message: flaw.message,
            fix,
            entry: Some(flaw.entry),
            input: flaw.input,
            guards: flaw.guards,
            secret: None,
            sight: None,
            can_stop: can_stop && !rule.lesser,
            is_lesser: rule.lesser,
            new: true,
            verdict: Verdict { status: Status::Traced, confidence: flaw.confidence, doubt, trace: flaw.trace },
        }
    }

    /// `function` is the name and span of the function that holds the match.
    pub fn of_match(path: &str, found: &QuickMatch, function: Option<&Enclosing>, rule: &Rule, can_stop: bool) -> Self {
        let place = Place { path: path.to_owned(), span: found.span };
        let (detail, function) = function.map_or(("", None), |(name, span)| (name, Some(*span)));
        let step = Step { role: StepRole::Sink, place: place.clone(), note: found.note.clone(), function };
        let confidence = if found.certain { Confidence::High } else { Confidence::Medium };
        let unknown = match found.secret {
            Some(_) => "bugb cannot tell whether the value is real and in use",
            None => "only the form of the code says so, and bugb cannot tell whether it matters here",
        };
        let doubt = (!found.certain)
            .then(|| Doubt::new(DoubtKind::Untraced, format!("{}; {unknown}", found.note.trim_end_matches('.'))));
        Self {
            identity: Identity::of_match(&rule.id, &found.shape, detail),
            asset: module_path(path),
            rule: rule.id.clone(),
            threat: rule.threat.clone(),
            cwe: rule.cwe.clone(),
            severity: rule.severity,
            place,
            message: found.note.clone(),
            fix: advice(rule, path, &found.note),
            entry: None,
            input: None,
            guards: Vec::new(),
            secret: found.secret.clone(),
            sight: None,
            can_stop: can_stop && !rule.lesser,
            is_lesser: rule.lesser,
            new: true,
            verdict: Verdict { status: Status::Matched, confidence, doubt, trace: vec![step] },
        }
    }
}

/// The rule's advice for a sink of which only the file and the note are known.
pub fn advice(rule: &Rule, path: &str, note: &str) -> String {
    let language =
        Dialect::of_path(path).map(|it| if it == Dialect::Python { Language::Python } else { Language::JavaScript });
    rule.fix_for(&Setting { language, note, ..Setting::default() }).to_owned()
}

/// Drops each quick match that a traced finding of the same weakness already shows: one at its sink, unless
/// only the match is certain, and a doubtful one in any function that it passes through.
pub fn drop_covered_matches(findings: &mut Vec<Finding>) {
    let mut traced_steps: FxHashMap<&str, Vec<(&Finding, &Step)>> = FxHashMap::default();
    for finding in findings.iter().filter(|finding| finding.verdict.status == Status::Traced) {
        for step in &finding.verdict.trace {
            traced_steps.entry(&step.place.path).or_default().push((finding, step));
        }
    }
    let is_covered = |it: &Finding| {
        let mut steps = traced_steps.get(it.place.path.as_str()).into_iter().flatten();
        it.verdict.status == Status::Matched && steps.any(|(traced, step)| covers(traced, step, it))
    };
    let mut covered = findings.iter().map(is_covered).collect::<Vec<_>>().into_iter();
    findings.retain(|_| covered.next() != Some(true));
}

fn covers(traced: &Finding, step: &Step, matched: &Finding) -> bool {
    let (a, b) = (traced.place.span, matched.place.span);
    let is_at_sink = traced.place.path == matched.place.path
        && (a.line, a.column) < (b.end_line, b.end_column)
        && (b.line, b.column) < (a.end_line, a.end_column);
    let is_on_path = matched.verdict.confidence < Confidence::High
        && matched.verdict.trace.iter().any(|own| own.function.is_some() && own.function == step.function);
    let is_as_sure = traced.verdict.confidence == Confidence::High || matched.verdict.confidence < Confidence::High;
    ((is_at_sink && is_as_sure) || is_on_path) && traced.cwe.iter().any(|cwe| matched.cwe.contains(cwe))
}

/// A function's qualified name and its span.
pub type Enclosing = (String, Span);

/// `shop/store.py` as `shop.store`, and `shop/__init__.py` as `shop`.
pub fn module_path(path: &str) -> String {
    let stem =
        path.rsplit_once('.').filter(|(stem, end)| !end.contains('/') && !stem.is_empty() && !stem.ends_with('/'));
    let stem = stem.map_or(path, |(stem, _)| stem);
    let parts = stem.strip_suffix("/__init__").unwrap_or(stem).split('/');
    parts.map(|part| part.trim_start_matches('.')).collect::<Vec<_>>().join(".")
}

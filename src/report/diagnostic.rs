//! One finding in the style of a compiler's error.

use annotate_snippets::{Annotation, AnnotationKind, Element, Level, Origin, Renderer, Snippet};

use super::excerpt::Source;
use super::text::{shown, word, wrap};
use super::{Report, Row};
use crate::analysis::{Step, StepRole};
use crate::findings::Novelty;

/// Longer source lines are cut around their marks.
const CODE_WIDTH: usize = 130;
pub(super) const PROSE_WIDTH: usize = 96;

impl<'a> Report<'a> {
    /// The first of `rows` with its trace, and the others, which end at the same sink, in a few lines each.
    pub(super) fn diagnostic(&self, rows: &[Row<'a>]) -> String {
        let [row, others @ ..] = rows else { return String::new() };
        let finding = row.finding;
        let level = if row.stops && self.outcome.gate.blocked { Level::ERROR } else { Level::WARNING };
        let title = level.primary_title(shown(&finding.message)).id(shown(&finding.rule));
        let mut notes = vec![("verdict", verdict(row))];
        notes.extend(self.why_new(row).map(|reason| ("new", wrap(&reason, PROSE_WIDTH))));
        notes.extend((!row.stops).then(|| ("gate", shown(&row.gate_reason()))));
        notes.extend(row.assessment.conflicts.iter().map(|conflict| ("conflict", wrap(conflict, PROSE_WIDTH))));
        notes.push(("fix", wrap(&finding.fix, PROSE_WIDTH)));
        notes.push(("key", shown(&row.assessment.key)));
        notes.push(("to overrule", row.decide_command()));
        notes.extend(others.iter().map(|other| ("also from", self.other_path(other))));
        let notes = notes.into_iter().map(|(name, text)| Level::NOTE.with_name(name).message(text));
        let group = title.elements(self.trace(row)).elements(notes);
        Renderer::styled().term_width(CODE_WIDTH).render(&[group]) + "\n"
    }

    /// With no base, the run says once that every finding is new.
    fn why_new(&self, row: &Row) -> Option<String> {
        row.novelty.filter(|novelty| **novelty != Novelty::NoBase).map(ToString::to_string)
    }

    fn other_path(&self, row: &Row) -> String {
        let steps = row.steps();
        let source = steps.iter().find(|step| step.role == StepRole::Source).unwrap_or(&steps[0]);
        let entry = row.finding.entry.as_ref().map(|entry| format!("{}, ", entry.label())).unwrap_or_default();
        let mut lines = vec![format!("{entry}{} ({}:{})", source.note, source.place.path, source.place.span.line)];
        lines.extend(self.why_new(row).map(|reason| format!("new: {reason}")));
        lines.push(row.decide_command());
        lines.iter().map(|line| shown(line)).collect::<Vec<_>>().join("\n")
    }

    /// A snippet for each stretch of the trace that goes down one file, so that they read in the trace's order.
    fn trace(&self, row: &Row) -> Vec<Element<'static>> {
        let steps = row.steps();
        let primary = steps.iter().rposition(|step| step.place == row.finding.place).unwrap_or(steps.len() - 1);
        let primary = &steps[primary];
        let mut elements: Vec<Element> = Vec::new();
        for stretch in steps.chunk_by(|a, b| a.place.path == b.place.path && a.place.span.line <= b.place.span.line) {
            let place = &stretch[0].place;
            match self.sources.of(row, &stretch[stretch.len() - 1].place).filter(|_| place.span.line > 0) {
                Some(source) => elements.push(snippet(&source, stretch, primary).path(shown(&place.path)).into()),
                None => elements.extend(stretch.iter().flat_map(unquoted)),
            }
        }
        elements
    }
}

fn verdict(row: &Row) -> String {
    let finding = row.finding;
    let (status, confidence) = (word(&finding.verdict.status), word(&finding.verdict.confidence));
    let mut parts =
        vec![format!("{status} with {confidence} confidence"), format!("{} severity", word(&finding.severity))];
    parts.extend(finding.cwe.iter().cloned());
    shown(&parts.join(", "))
}

fn label(step: &Step) -> String {
    match step.role {
        _ if step.note.is_empty() => String::new(),
        StepRole::Step | StepRole::Evidence => shown(&step.note),
        role => format!("{}: {}", word(&role), shown(&step.note)),
    }
}

/// A step whose source cannot be shown.
fn unquoted(step: &Step) -> [Element<'static>; 2] {
    let origin = Origin::path(shown(&step.place.path)).line(step.place.span.line as usize);
    [origin.into(), Level::NOTE.message(label(step)).into()]
}

fn snippet(source: &Source, steps: &[Step], primary: &Step) -> Snippet<'static, Annotation<'static>> {
    let extents: Vec<_> = steps.iter().map(|step| source.lines_of(step)).collect();
    let first = *extents[0].start();
    let last = extents.iter().map(|extent| *extent.end()).max().unwrap_or(first);
    let (mut text, mut offsets) = (String::new(), Vec::new());
    for number in first..=last {
        offsets.push(text.len());
        // The renderer folds away all but the marked lines and a lone line between two of them.
        if extents.iter().any(|extent| extent.contains(&number) || extent.contains(&(number - 1))) {
            text.push_str(&source.line(number));
        }
        text.push('\n');
    }
    let marks = steps.iter().zip(&extents).map(|(step, extent)| {
        let offset = |number: u32| offsets[(number - first) as usize];
        let start = offset(*extent.start()) + source.covered(*extent.start(), step.place.span).start;
        let end = offset(*extent.end()) + source.covered(*extent.end(), step.place.span).end;
        let kind = if std::ptr::eq(step, primary) { AnnotationKind::Primary } else { AnnotationKind::Context };
        kind.span(start..end).label(Some(label(step)).filter(|label| !label.is_empty()))
    });
    Snippet::source(text).line_start(first as usize).annotations(marks.collect::<Vec<_>>())
}

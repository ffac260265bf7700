//! One finding in the style of a compiler's error.

use annotate_snippets::{Annotation, AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};

use super::excerpt::Source;
use super::{Report, Row};
use crate::analysis::{Step, StepRole};
use crate::text::{shown, word, wrap};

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
        let mut notes = vec![("verdict", shown(&row.verdict()))];
        notes.extend(row.why_new().map(|reason| ("new", wrap(&reason, PROSE_WIDTH))));
        notes.extend((!row.stops).then(|| ("gate", shown(&row.gate_reason()))));
        notes.extend(row.assessment.conflicts.iter().map(|conflict| ("conflict", wrap(conflict, PROSE_WIDTH))));
        notes.push(("fix", wrap(&finding.fix, PROSE_WIDTH)));
        notes.push(("key", shown(&row.assessment.key)));
        let fellows: Vec<String> = self.fellow_lines(row).iter().map(|line| shown(line)).collect();
        notes.extend((!fellows.is_empty()).then(|| ("same flaw at", fellows.join("\n"))));
        let acts = self.acts(row).into_iter().filter(|_| !self.is_for_an_agent);
        notes.extend(acts.map(|(name, command)| (name, shown(&command))));
        notes.extend(others.iter().map(|other| ("also from", self.other_path(other))));
        let notes = notes.into_iter().map(|(name, text)| Level::NOTE.with_name(name).message(text));
        render(title.elements(self.trace(row)).elements(notes)) + "\n"
    }

    fn other_path(&self, row: &Row) -> String {
        let mut lines = vec![row.origin()];
        lines.extend(self.fellow_lines(row).into_iter().map(|line| format!("same flaw at {line}")));
        lines.extend(row.why_new().map(|reason| format!("new: {reason}")));
        lines.push(self.decide_command(row));
        lines.iter().map(|line| shown(line)).collect::<Vec<_>>().join("\n")
    }

    /// The trace alone, with its source lines.
    pub(super) fn drawn_trace(&self, row: &Row) -> String {
        render(Group::with_level(Level::ERROR).elements(self.trace(row)))
    }

    /// A snippet for each stretch of the trace that goes down one file, so that they read in the trace's order.
    fn trace(&self, row: &Row) -> Vec<Element<'static>> {
        let mut steps = row.steps();
        if let [only] = &mut steps[..]
            && only.note == row.finding.message
        {
            only.note.clear();
        }
        let primary = steps.iter().rfind(|step| step.role == StepRole::Sink).unwrap_or(&steps[steps.len() - 1]);
        let stretches = steps.chunk_by(|a, b| a.place.path == b.place.path && a.place.span.line <= b.place.span.line);
        let mut elements: Vec<Element> = Vec::new();
        // The first location is the one that terminals and editors jump to, so it is the finding's own.
        let place = &row.finding.place;
        let first = stretches.clone().next().unwrap_or_default();
        let head = &first.iter().find(|step| *step == primary).unwrap_or(&steps[0]).place;
        if (&head.path, head.span.line) != (&place.path, place.span.line) {
            elements.push(Origin::path(shown(&place.path)).line(place.span.line as usize).into());
        }
        for stretch in stretches {
            let place = &stretch[0].place;
            match self.sources.of(row, &stretch[stretch.len() - 1].place).filter(|_| place.span.line > 0) {
                Some(source) => elements.push(snippet(&source, stretch, primary).path(shown(&place.path)).into()),
                None => elements.extend(stretch.iter().flat_map(unquoted)),
            }
        }
        elements
    }
}

fn render(group: Group) -> String {
    Renderer::styled().term_width(CODE_WIDTH).render(&[group])
}

fn label(step: &Step) -> Option<String> {
    match step.role {
        _ if step.note.is_empty() => None,
        StepRole::Step | StepRole::Evidence => Some(shown(&step.note)),
        role => Some(format!("{}: {}", word(&role), shown(&step.note))),
    }
}

/// A step whose source cannot be shown.
fn unquoted(step: &Step) -> Vec<Element<'static>> {
    let origin = Origin::path(shown(&step.place.path)).line(step.place.span.line as usize);
    let note = label(step).map(|label| Level::NOTE.message(label).into());
    [origin.into()].into_iter().chain(note).collect()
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
        kind.span(start..end).label(label(step))
    });
    Snippet::source(text).line_start(first as usize).annotations(marks.collect::<Vec<_>>())
}

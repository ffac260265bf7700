//! The source lines that a report quotes. No line leaves here with a secret or a control character in it.

use std::cell::RefCell;
use std::ops::{Range, RangeInclusive};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Row;
use crate::analysis::{Place, Step, StepRole};
use crate::pipeline::Evaluated;
use crate::syntax::ir::Span;
use crate::text::printable;

/// A longer span is shown by its first line.
const MOST_LINES_IN_A_SPAN: u32 = 5;

/// Reads each file once, when a line of it is first wanted.
pub(super) struct Sources<'a> {
    side: &'a Evaluated,
    hides_shielded: bool,
    read: RefCell<FxHashMap<String, Option<Rc<Source>>>>,
}

pub(super) struct Source {
    /// Masked as a whole, since one line of a private key does not look like one.
    lines: Vec<String>,
}

impl<'a> Sources<'a> {
    pub fn new(side: &'a Evaluated) -> Self {
        Self { side, hides_shielded: false, read: RefCell::default() }
    }

    /// For a language model, which must not be sent what is under `@shield`.
    pub fn shielded(side: &'a Evaluated) -> Self {
        Self { hides_shielded: true, ..Self::new(side) }
    }

    fn load(&self, path: &str) -> Option<Source> {
        let mut source = Source::new(&self.side.masked_source(path)?);
        for (line, number) in source.lines.iter_mut().zip(1..) {
            if self.hides_shielded && self.side.model.is_shielded(path, number) {
                *line = "(under @shield)".to_owned();
            }
        }
        Some(source)
    }

    /// The file of a place on a finding's trace, if it has that line.
    pub fn of(&self, row: &Row, place: &Place) -> Option<Rc<Source>> {
        if !row.is_at_tip() {
            return None;
        }
        let mut read = self.read.borrow_mut();
        let source = read.entry(place.path.clone());
        let source = source.or_insert_with(|| self.load(&place.path).map(Rc::new));
        source.clone().filter(|source| (1..=source.lines.len()).contains(&(place.span.line as usize)))
    }
}

impl Source {
    fn new(text: &str) -> Self {
        Self { lines: text.lines().map(str::to_owned).collect() }
    }

    fn masked(&self, number: u32) -> &str {
        (number as usize).checked_sub(1).and_then(|index| self.lines.get(index)).map_or("", String::as_str)
    }

    /// A line as it is shown, or nothing past the end of the file.
    pub fn line(&self, number: u32) -> String {
        printable(self.masked(number)).into_owned()
    }

    /// The bytes of [`Self::line`] that a span covers, less any indentation.
    pub fn covered(&self, number: u32, span: Span) -> Range<usize> {
        let line = self.masked(number);
        let Range { start, end } = columns_on(line, number, span);
        let start = end - line[start..end].trim_start().len();
        printable(&line[..start]).len()..printable(&line[..end]).len()
    }

    /// A span's column as SARIF counts it: in UTF-16 units, from 1.
    pub fn utf16_column(&self, number: u32, column: u32) -> usize {
        let line = self.masked(number);
        line[..line.floor_char_boundary(column as usize)].encode_utf16().count() + 1
    }

    /// The lines of a step that this file has.
    pub fn lines_of(&self, step: &Step) -> RangeInclusive<u32> {
        let Span { line, end_line, .. } = step.place.span;
        line..=end_line.min(self.lines.len() as u32).max(line)
    }
}

/// The bytes of a line that a span covers. An empty span stands for its whole line.
fn columns_on(line: &str, number: u32, span: Span) -> Range<usize> {
    if (span.end_line, span.end_column) <= (span.line, span.column) {
        return 0..line.len();
    }
    let start = if number == span.line { line.floor_char_boundary(span.column as usize) } else { 0 };
    let end = if number == span.end_line { line.ceil_char_boundary(span.end_column as usize) } else { line.len() };
    start..end.max(start)
}

impl Row<'_> {
    /// The trace as it is shown, or for a finding with none, its place alone.
    pub(super) fn steps(&self) -> Vec<Step> {
        let finding = self.finding;
        let mut steps = finding.verdict.trace.clone();
        if steps.is_empty() {
            steps.push(Step {
                role: StepRole::Sink,
                place: finding.place.clone(),
                note: String::new(),
                function: None,
            });
        }
        for step in &mut steps {
            let is_handler = finding.entry.as_ref().is_some_and(|entry| entry.handler == step.place);
            let is_context = is_handler || matches!(step.role, StepRole::Entry | StepRole::Evidence | StepRole::Guard);
            let span = &mut step.place.span;
            if span.end_line > span.line && (is_context || span.end_line >= span.line + MOST_LINES_IN_A_SPAN) {
                (span.end_line, span.end_column) = (span.line, u32::MAX);
            }
        }
        steps
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn marks_follow_the_text_when_it_is_spelled_out() {
        let source = Source::new("\trun('\u{1b}', name)\n");
        let covered = source.covered(1, Span { line: 1, column: 10, end_line: 1, end_column: 14 });
        assert_eq!(&source.line(1)[covered], "name");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_span_marks_a_part_of_its_line(text in "[a é\t\n\u{1b}\u{202e}😀]{0,30}", ends in [0..4u32, 0..20, 0..4, 0..20]) {
            let [line, column, end_line, end_column] = ends;
            let source = Source::new(&text);
            let covered = source.covered(line, Span { line, column, end_line, end_column });
            prop_assert!(source.line(line).get(covered).is_some());
        }
    }
}

//! Writes an accepted entitlement into its file, in that file's own comment style, indentation and line ends.

use std::ops::Range;

use anyhow::{Context, Result};

use super::{Pin, Review};
use crate::model::{Citation, Claim, comment_marks, written};
use crate::syntax::ir::Span;

/// A file with the annotation in it.
pub struct Edit {
    pub text: String,
    /// The annotation's line.
    pub line: u32,
    /// Its reason, whose citation allows for the lines that the edit itself moves.
    pub rationale: String,
}

impl Review<'_> {
    /// `text` is the target file as it is on disk.
    pub fn edit(&self, text: &str) -> Result<Edit> {
        let (path, line) = (&self.target.0, self.target.1);
        let lines = lines_of(text);
        let here = lines.get((line as usize).wrapping_sub(1)).with_context(|| format!("{path} has no line {line}"))?;
        let line_end =
            ["\r\n", "\n", "\r"].into_iter().find(|end| text[lines[0].end..].starts_with(end)).unwrap_or("\n");
        let content = &text[here.clone()];
        let indent = &content[..content.len() - content.trim_start().len()];

        // Each annotation is written between `before` and `after`, and the first of two is ended by `between`.
        let (replaced, before, between, after, removed_lines) = match &self.existing {
            Some(located) => {
                let span = located.annotation.span;
                let range = range_of(span, &lines)
                    .filter(|range| text.get(range.clone()).is_some_and(|old| old.starts_with('@')));
                let range = range.with_context(|| format!("{path} changed while it was being read"))?;
                let opening = &text[here.start..range.start];
                let marker = ["//", "#", "--"].into_iter().find(|marker| opening.trim_end().ends_with(marker));
                let between = marker
                    .map_or_else(|| format!("{line_end}{indent}"), |marker| format!("{line_end}{indent}{marker} "));
                (range, String::new(), between, String::new(), span.end_line - span.line + 1)
            }
            None => {
                let (open, close) =
                    comment_marks(path).with_context(|| format!("bugb knows no comment style for {path}"))?;
                let (before, after) =
                    (format!("{indent}{open} "), format!(" {close}").trim_end().to_owned() + line_end);
                (here.start..here.start, before.clone(), format!("{after}{before}"), after, 0)
            }
        };
        let added_lines = 1 + u32::from(self.new_actor.is_some());
        let rationale = self.rationale_after(i64::from(added_lines) - i64::from(removed_lines));
        // Inside a block comment, these would end it.
        let description =
            format!("{rationale} {}", Pin::of(&self.guard).written()).replace("*/", "* /").replace("-->", "->");
        let entitles = written(&Claim::Entitles(self.claim.clone()), Some(&description));
        let actor = self.new_actor.as_ref().map(|actor| format!("{actor}{between}")).unwrap_or_default();

        let mut text = text.to_owned();
        text.replace_range(replaced, &format!("{before}{actor}{entitles}{after}"));
        Ok(Edit { text, line: line + added_lines - 1, rationale })
    }

    fn rationale_after(&self, shift: i64) -> String {
        match Citation::first_in(&self.rationale) {
            Some(Citation { file, line: Some(line), raw }) if file == self.target.0 && line >= self.target.1 => {
                self.rationale.replacen(&raw, &format!("{file}:{}", i64::from(line) + shift), 1)
            }
            _ => self.rationale.clone(),
        }
    }
}

/// The bytes of each line, as spans count them: without a byte order mark, and ended by any of CRLF, LF and CR.
fn lines_of(text: &str) -> Vec<Range<usize>> {
    let mut start = text.len() - text.trim_start_matches('\u{feff}').len();
    let mut lines = Vec::new();
    while let Some(length) = text[start..].find(['\r', '\n']) {
        lines.push(start..start + length);
        start += length + if text[start + length..].starts_with("\r\n") { 2 } else { 1 };
    }
    lines.push(start..text.len());
    lines
}

fn range_of(span: Span, lines: &[Range<usize>]) -> Option<Range<usize>> {
    let offset = |line: u32, column: u32| Some(lines.get(line as usize - 1)?.start + column as usize);
    Some(offset(span.line, span.column)?..offset(span.end_line, span.end_column)?)
}

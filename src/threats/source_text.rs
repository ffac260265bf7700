//! A file that annotations are written into: where a comment may stand, and how one is spelt there.

use std::ops::Range;

use super::{Claim, comment_marks, wrapped};
use crate::syntax::facts::Dialect;
use crate::syntax::ir::Span;

/// An annotation is as wide as its file's longest line, within these bounds.
const NARROWEST: usize = 88;
const WIDEST: usize = 100;

/// The text as it is on disk. Lines count from 1, as spans count them.
pub struct SourceText<'a> {
    path: &'a str,
    text: &'a str,
    /// Without a byte order mark, and without the CRLF, LF or CR that ends each.
    lines: Vec<Range<usize>>,
}

impl<'a> SourceText<'a> {
    pub fn new(path: &'a str, text: &'a str) -> Self {
        let mut start = text.len() - text.trim_start_matches('\u{feff}').len();
        let mut lines = Vec::new();
        while let Some(length) = text[start..].find(['\r', '\n']) {
            lines.push(start..start + length);
            start += length + if text[start + length..].starts_with("\r\n") { 2 } else { 1 };
        }
        lines.push(start..text.len());
        Self { path, text, lines }
    }

    /// The offset at which a line starts.
    pub fn start_of(&self, line: u32) -> Option<usize> {
        Some(self.lines.get((line as usize).wrapping_sub(1))?.start)
    }

    pub fn range_of(&self, span: Span) -> Option<Range<usize>> {
        let offset = |line, column: u32| Some(self.start_of(line)? + column as usize);
        Some(offset(span.line, span.column)?..offset(span.end_line, span.end_column)?)
    }

    /// Empty outside the file.
    pub fn line(&self, line: u32) -> &'a str {
        self.lines.get((line as usize).wrapping_sub(1)).map_or("", |range| &self.text[range.clone()])
    }

    pub fn line_end(&self) -> &'static str {
        ["\r\n", "\n", "\r"].into_iter().find(|end| self.text[self.lines[0].end..].starts_with(end)).unwrap_or("\n")
    }

    pub fn indent(&self, line: u32) -> &'a str {
        let text = self.line(line);
        &text[..text.len() - text.trim_start().len()]
    }

    /// The room that is left on a line after `opening`.
    pub fn room_after(&self, opening: &str) -> usize {
        let longest = self.lines.iter().map(Range::len).max().unwrap_or(0);
        longest.clamp(NARROWEST, WIDEST).saturating_sub(opening.chars().count())
    }

    /// The nearest line, from this one down, above which a comment displaces nothing that must open the file.
    pub fn free_line(&self, line: u32) -> u32 {
        let is_python = Dialect::of_path(self.path) == Some(Dialect::Python);
        let names_coding = |text: &str| text.starts_with('#') && (text.contains("coding:") || text.contains("coding="));
        let opening = (1..=2).rfind(|&number| is_python && names_coding(self.line(number).trim_start()));
        let first = (self.line(1).starts_with("#!") || self.has_front_matter()).then_some(1);
        line.max(opening.or(first).unwrap_or(0) + 1)
    }

    /// The first line of the comments that touch `line` from above, since they speak of its code. A licence does not.
    pub fn above_comments(&self, line: u32) -> u32 {
        let Some((open, "")) = self.marks_at(line) else { return self.free_line(line) };
        let mut first = line;
        while first > self.free_line(1) {
            let above = self.line(first - 1).trim();
            let opens_block = |&number: &u32| self.line(number).contains("/*");
            let block = (1..first).rev().find(opens_block).filter(|_| open == "//" && above.ends_with("*/"));
            first = match block.filter(|&number| self.line(number).trim_start().starts_with("/*")) {
                Some(start) => start,
                None if above.starts_with(open) => first - 1,
                None => break,
            };
        }
        let is_licence = |number| {
            let text = self.line(number).to_lowercase();
            ["copyright", "spdx-", "licensed under"].iter().any(|words| text.contains(words))
        };
        self.free_line(if first <= self.free_line(1) && (first..line).any(is_licence) { line } else { first })
    }

    fn has_front_matter(&self) -> bool {
        Dialect::of_path(self.path) == Some(Dialect::Astro) && self.line(1).trim_end() == "---"
    }

    /// What opens and what closes a comment above this line. A component's script has its own.
    pub fn marks_at(&self, line: u32) -> Option<(&'static str, &'static str)> {
        let before = &self.text[..self.start_of(line)?];
        let in_front_matter =
            self.has_front_matter() && line > 1 && (2..line).all(|it| self.line(it).trim_end() != "---");
        let in_script = || {
            let tag = before.rfind("<script").map(|at| &before[at..]);
            tag.is_some_and(|rest| rest.contains('>') && !rest.contains("</script"))
        };
        let is_component = Dialect::of_path(self.path).is_some_and(Dialect::is_component);
        if in_front_matter || (is_component && in_script()) { Some(("//", "")) } else { comment_marks(self.path) }
    }

    /// An annotation as the comment lines that would stand above `line`, without their line ends.
    pub fn comment(&self, line: u32, claim: &Claim, description: Option<&str>) -> Option<Vec<String>> {
        let (open, close) = self.marks_at(line)?;
        let opening = format!("{}{open} ", self.indent(line));
        let is_markup = Dialect::of_path(self.path).is_some_and(Dialect::is_markup) && open != "//";
        // A comment that is closed on its line holds one whole annotation.
        let room = if close.is_empty() && !is_markup { self.room_after(&opening) } else { usize::MAX };
        let description = description.map(|text| if close.is_empty() { text.to_owned() } else { within_a_block(text) });
        let lines = wrapped(claim, description.as_deref(), room).into_iter();
        Some(lines.map(|text| format!("{opening}{text} {close}").trim_end().to_owned()).collect())
    }
}

/// The text with nothing in it that would end a block comment.
pub fn within_a_block(text: &str) -> String {
    let ends = [("*/", "* /"), ("-->", "-- >"), ("#}", "# }"), ("%>", "% >"), ("}}", "} }")];
    ends.iter().fold(text.to_owned(), |text, (end, apart)| text.replace(end, apart))
}

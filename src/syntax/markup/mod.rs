//! Templates, components and pages.
//!
//! Each is rewritten as the JavaScript that does the same with data, and that is parsed and lowered as any script is.
//! Every position is then put back to where it stands in the file. In the rewritten code, `$$.html(value)` prints a
//! value unescaped, and `queries/models/javascript/templates.toml` describes the other functions of `$$`.

mod angular;
mod astro;
mod braces;
mod code;
mod ejs;
mod elements;
mod expressions;
mod handlebars;
mod html;
pub(super) mod inline;
mod jinja;
mod pug;
mod scan;
mod svelte;
mod vue;
pub(super) mod words;
mod writer;

use std::ops::Range;

use super::facts::{Comment, Dialect};
use super::ir::Span;
use super::source::Lines;
use code::Code;
use writer::Writer;

/// A file as JavaScript.
pub struct Rewritten<'t> {
    text: &'t str,
    lines: Lines<'t>,
    code: Code,
    /// Where each line of the code starts.
    starts: Vec<usize>,
    pub grammar: Dialect,
    broken: Vec<Range<usize>>,
    comments: Vec<Range<usize>>,
    scripts: Vec<Range<usize>>,
}

impl<'t> Rewritten<'t> {
    pub fn of(text: &'t str, dialect: Dialect) -> Self {
        let mut writer = Writer::new(text);
        let has =
            |signs: &[&str]| signs.iter().any(|sign| memchr::memmem::find(text.as_bytes(), sign.as_bytes()).is_some());
        match dialect {
            Dialect::Vue => vue::write(&mut writer),
            Dialect::Svelte => svelte::write(&mut writer),
            Dialect::Astro => astro::write(&mut writer),
            Dialect::Pug => pug::write(&mut writer),
            Dialect::Ejs => ejs::write(&mut writer),
            Dialect::Handlebars => handlebars::write(&mut writer),
            // Any engine may keep its templates in `.html` files.
            _ if dialect == Dialect::Jinja || has(&["{%"]) => jinja::write(&mut writer, true),
            _ if words::WORDS.angular_signs.has_part_of(text) && !has(&["{{#", "<%"]) => angular::write(&mut writer),
            // Without an `include` it may be Underscore's, in which `<%-` is the form that escapes.
            _ if has(&["<%- include", "<% include"]) => ejs::write(&mut writer),
            _ if has(&["{{{", "{{#"]) => handlebars::write(&mut writer),
            _ if has(&["{{", "<script", "<SCRIPT", "-html", "<!--"])
                || words::WORDS.handler_words.has_part_of(text) =>
            {
                jinja::write(&mut writer, has(&["|safe", "| safe"]))
            }
            _ => {}
        }
        Self::written_by(writer)
    }

    /// A script in which each of these templates is code.
    pub fn of_script(text: &'t str, grammar: Dialect, templates: &[inline::Inline]) -> Self {
        let mut writer = Writer::new(text);
        writer.grammar = grammar;
        inline::write(&mut writer, templates);
        Self::written_by(writer)
    }

    fn written_by(writer: Writer<'t>) -> Self {
        let Writer { text, code, grammar, broken, comments, scripts, .. } = writer;
        let starts =
            [0].into_iter().chain(memchr::memchr_iter(b'\n', code.text().as_bytes()).map(|at| at + 1)).collect();
        Self { text, lines: Lines::of(text), code, starts, grammar, broken, comments, scripts }
    }

    pub fn code(&self) -> &str {
        self.code.text()
    }

    fn range(&self, span: Span) -> Range<usize> {
        let offset = |line: u32, column: u32| {
            let start = self.starts.get(line.saturating_sub(1) as usize).copied().unwrap_or(self.code().len());
            // Mending may have made the line longer.
            (start + column as usize)
                .min(self.starts.get(line as usize).map_or(self.code().len(), |next| next.saturating_sub(1)))
        };
        let range = self.code.written(offset(span.line, span.column)..offset(span.end_line, span.end_column));
        self.text.floor_char_boundary(range.start)..self.text.floor_char_boundary(range.end)
    }

    /// Turns a span of the code into the span of the file that it stands for.
    pub fn put_back(&self, span: &mut Span) {
        // What is absent has no line.
        if span.line > 0 {
            *span = self.lines.span(self.range(*span));
        }
    }

    /// Whether a span of the code starts in one of the file's own scripts.
    pub fn is_script(&self, span: Span) -> bool {
        let start = self.range(span).start;
        self.scripts.iter().any(|script| script.contains(&start))
    }

    pub fn whole(&self) -> Span {
        self.lines.span(0..self.text.len())
    }

    /// The regions of the markup that could not be read.
    pub fn broken(&self) -> impl Iterator<Item = Span> {
        self.broken.iter().map(|range| self.lines.span(range.clone()))
    }

    /// The first line that holds anything but comments and space.
    pub fn first_code_line(&self) -> u32 {
        let mut comments: Vec<_> = self.comments.iter().collect();
        comments.sort_by_key(|comment| comment.start);
        let is_mark = |letter: char| letter.is_whitespace() || "<>{}!#%-/".contains(letter);
        let mut start = 0;
        for comment in comments {
            if !self.text.get(start..comment.start).is_some_and(|between| between.chars().all(is_mark)) {
                break;
            }
            start = comment.end;
        }
        let first = self.text.len() - self.text[start..].trim_start_matches(is_mark).len();
        self.lines.span(first..first).line
    }

    /// The markup's own comments that may hold an annotation, each as a comment of JavaScript about the next line.
    pub fn comments(&self) -> impl Iterator<Item = Comment> {
        self.comments.iter().filter(|inside| self.text[(*inside).clone()].contains('@')).map(|inside| {
            let span = self.lines.span(self.text.floor_char_boundary(inside.start.saturating_sub(2))..inside.end);
            let is_word = |letter: char| letter.is_alphanumeric();
            let before = self.text[..inside.start].rsplit('\n').next().unwrap_or_default();
            let trailing = before.contains(is_word) && !before.contains("comment");
            let after = self.text[inside.end..].find(is_word).map_or(inside.end, |length| inside.end + length);
            let line = if trailing { span.line } else { self.lines.span(after..after).line };
            let subject = Some(Span { line, column: 0, end_line: line, end_column: 0 });
            Comment { text: format!("/*{}*/", &self.text[inside.clone()]), span, docstring: false, trailing, subject }
        })
    }
}

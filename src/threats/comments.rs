//! Takes the markers off comments, leaving their lines.

use crate::syntax::facts::Comment;
use crate::syntax::ir::Span;

/// One line of a comment, without its markers or the space around it.
#[derive(Clone, Debug)]
pub struct Line<'a> {
    pub text: &'a str,
    pub number: u32,
    pub column: u32,
    /// Code comes before it.
    pub trailing: bool,
}

impl<'a> Line<'a> {
    /// From text that starts at `column`.
    pub fn new(text: &'a str, number: u32, column: usize, trailing: bool) -> Self {
        let indent = text.len() - text.trim_start().len();
        Self { text: text.trim(), number, column: (column + indent) as u32, trailing }
    }

    /// Without a leading run of `marks`, such as the `*` of a block comment or the third slash of `///`.
    pub fn without(&self, marks: &[char]) -> Self {
        let text = self.text.trim_start_matches(marks);
        Self::new(text, self.number, self.column as usize + self.text.len() - text.len(), self.trailing)
    }

    pub fn span_to(&self, last: &Line) -> Span {
        let end_column = last.column + last.text.len() as u32;
        Span { line: self.number, column: self.column, end_line: last.number, end_column }
    }
}

/// The lines of a Python or JS/TS comment or docstring.
pub fn lines_of(comment: &Comment) -> impl Iterator<Item = Line<'_>> {
    let text = comment.text.as_str();
    let (opening, inner, marks): (usize, &str, &[char]) = if comment.docstring {
        let quoted = text.trim_start_matches(char::is_alphabetic);
        let quotes = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quotes| quoted.starts_with(quotes)).unwrap_or("");
        let inner = &quoted[quotes.len()..];
        (text.len() - inner.len(), inner.strip_suffix(quotes).unwrap_or(inner), &['#'])
    } else if let Some(inner) = text.strip_prefix("/*") {
        (2, inner.strip_suffix("*/").unwrap_or(inner), &['*'])
    } else {
        (0, text, if text.starts_with('#') { &['#'] } else { &['/'] })
    };
    inner.split('\n').zip(comment.span.line..).map(move |(text, number)| {
        let first = number == comment.span.line;
        let column = if first { comment.span.column as usize + opening } else { 0 };
        Line::new(text, number, column, first && comment.trailing).without(marks)
    })
}

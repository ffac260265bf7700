//! Ties an annotation to the code that it speaks of.

use super::Anchor;
use crate::syntax::facts::{Comment, FileFacts};
use crate::syntax::ir::{FunctionKind, Header, Span};

pub fn whole_line(line: u32) -> Span {
    Span { line, column: 0, end_line: line, end_column: 0 }
}

fn functions(facts: &FileFacts) -> impl Iterator<Item = &Header> {
    facts.functions.iter().map(|function| &function.header).filter(|header| header.kind != FunctionKind::Module)
}

fn encloses(outer: Span, inner: Span) -> bool {
    (outer.line, outer.column) <= (inner.line, inner.column)
        && (inner.end_line, inner.end_column) <= (outer.end_line, outer.end_column)
}

fn name_of(header: &Header) -> Option<String> {
    let name = header.class.map_or_else(|| header.name.to_string(), |class| format!("{class}.{}", header.name));
    (!header.name.is_empty()).then_some(name)
}

impl Anchor {
    /// `last_line` ends the run of comments that this one belongs to.
    pub(super) fn of_comment(comment: &Comment, last_line: u32, facts: &FileFacts) -> Self {
        let in_code = facts.functions.first().is_some_and(|it| facts.first_code_line <= it.header.span.end_line);
        let around = functions(facts).filter(|header| encloses(header.span, comment.span)).max_by_key(|h| h.span);
        let inside_subject = |header: &&Header| comment.subject.is_some_and(|subject| encloses(subject, header.span));
        let held = functions(facts).filter(inside_subject).min_by_key(|header| header.span);
        let before_code = facts.first_code_line == 0 || comment.span.line < facts.first_code_line;
        // A comment that touches the file's first function is about that function, not the file.
        let on_function = held.is_some() && comment.subject.is_some_and(|subject| subject.line <= last_line + 1);
        if before_code && around.is_none() && (comment.docstring || !on_function) {
            let touched = comment.subject.filter(|subject| !comment.docstring && subject.line == last_line + 1);
            return Self { subject: touched, whole_file: true, in_code, ..Self::default() };
        }
        let named = held.filter(|header| !header.name.is_empty());
        Self {
            subject: comment.subject,
            within: around.filter(|_| named.is_none()).map(|header| header.span),
            symbol: named.or(around).and_then(name_of),
            in_code,
            ..Self::default()
        }
    }

    /// For a line that a sidecar or a proposal names. The `symbol` outranks the line, which drifts as code moves.
    /// `None` when the symbol is gone and the line lies in another function.
    pub fn of_line(line: u32, symbol: Option<&str>, facts: &FileFacts) -> Option<Self> {
        let on = |header: &Header| Self { subject: Some(header.span), symbol: name_of(header), ..Self::default() };
        let is_symbol =
            |header: &&Header| symbol.is_some_and(|s| header.name == s || name_of(header).as_deref() == Some(s));
        if let Some(header) = functions(facts).filter(is_symbol).min_by_key(|header| header.span.line.abs_diff(line)) {
            return Some(on(header));
        }
        let methods =
            functions(facts).filter(|header| header.class.is_some_and(|class| Some(class.as_str()) == symbol));
        if let Some(class) =
            methods.map(|header| header.span).reduce(|all, next| Span { end_line: next.end_line, ..all })
        {
            return Some(Self { subject: Some(class), symbol: symbol.map(str::to_owned), ..Self::default() });
        }
        let around = functions(facts).filter(|header| (header.span.line..=header.span.end_line).contains(&line));
        match around.max_by_key(|header| header.span) {
            Some(header) if symbol.is_some() && !header.name.is_empty() => None,
            Some(header) if header.span.line == line => Some(on(header)),
            Some(header) => Some(Self { subject: Some(whole_line(line)), within: Some(header.span), ..on(header) }),
            None => Some(Self::outside_functions(line, symbol, facts.first_code_line)),
        }
    }

    pub(super) fn outside_functions(line: u32, symbol: Option<&str>, first_code_line: u32) -> Self {
        let whole_file = symbol.is_none() && (line == 1 || line < first_code_line);
        Self { subject: Some(whole_line(line)), whole_file, ..Self::default() }
    }

    /// The lines that a lone `@shield` on `line` covers. In doubt it covers more.
    pub(super) fn lines_shielded_from(&self, line: u32) -> (u32, u32) {
        match self.within.or(self.subject) {
            _ if self.whole_file => (1, u32::MAX),
            Some(span) => (span.line.min(line), span.end_line.max(line)),
            None => (line, u32::MAX),
        }
    }
}

//! Python strings, and type hints, which may be quoted.

use super::Python;
use crate::syntax::builder::literals::{self, Escapes, TextParts};
use crate::syntax::builder::{Lowering, make};
use crate::syntax::ir::{Arg, CallStyle, Expr, Operator, Span};
use crate::syntax::kinds::{Field, Kind};
use crate::syntax::tree::Node;

/// A longer quoted hint is not read, which bounds how deeply one can nest.
const LONGEST_QUOTED_HINT: usize = 200;

/// A string's prefix letters, and the length of its quotes.
fn opening(literal: &str) -> (&str, usize) {
    let (prefix, rest) = literal.split_at(literal.find(['"', '\'', '`']).unwrap_or(0));
    (prefix, if rest.starts_with("\"\"\"") || rest.starts_with("'''") { 3 } else { 1 })
}

impl<'t> Python<'t> {
    pub(super) fn string(&mut self, node: Node<'t>) -> Expr {
        let mut parts = TextParts::default();
        for literal in node.children_if(Kind::ConcatenatedString) {
            self.string_parts(literal, &mut parts);
        }
        parts.finish()
    }

    fn string_parts(&mut self, node: Node<'t>, parts: &mut TextParts) {
        let (prefix, quotes) = opening(node.text());
        let escapes = if prefix.contains(['r', 'R']) { Escapes::None } else { Escapes::Python };
        let formatted = prefix.contains(['f', 'F', 't', 'T']);
        let literal = |parts: &mut TextParts, raw: &str| {
            if formatted && raw.contains(['{', '}']) {
                parts.literal(&raw.replace("{{", "{").replace("}}", "}"), escapes);
            } else {
                parts.literal(raw, escapes);
            }
        };
        let mut start = node.bytes().start + prefix.len() + quotes;
        for hole in node.each(Kind::Interpolation) {
            literal(parts, node.source(start..hole.bytes().start));
            let value = self.expr(hole.first());
            let value = match hole.text().ends_with("!r}") {
                true => make::call(make::free("repr"), vec![Arg::Positional(value)], CallStyle::Plain, hole.span()),
                false => value,
            };
            parts.hole(value, hole.span());
            for nested in hole.child(Kind::FormatSpecifier).children() {
                parts.hole(self.expr(nested.first()), nested.span());
            }
            start = hole.bytes().end;
        }
        literal(parts, node.source(start..node.bytes().end.saturating_sub(quotes)));
    }

    pub(super) fn hint(&mut self, node: Node<'t>) -> Option<Expr> {
        let span = node.present()?.span();
        self.nested(1, node, |this| match node.kind() {
            Kind::Type => this.hint(node.first()),
            Kind::String => this.quoted_hint(node),
            Kind::GenericType => Some(this.generic(node, node.last().children().collect())),
            Kind::Subscript => Some(this.generic(node, node.all(Field::Subscript).collect())),
            Kind::UnionType | Kind::Binary => {
                let operands = node.children().filter(|operand| operand.kind() != Kind::Token);
                make::joined(Operator::Union, operands.filter_map(|operand| this.hint(operand)).collect(), span)
            }
            _ => Some(this.expr(node)),
        })?
    }

    /// The arguments of `Literal`, and those of `Annotated` after the first, are values.
    fn generic(&mut self, node: Node<'t>, arguments: Vec<Node<'t>>) -> Expr {
        let types = match node.first().text().rsplit('.').next() {
            Some("Literal") => 0,
            Some("Annotated") => 1,
            _ => arguments.len(),
        };
        let base = self.expr(node.first());
        let lower = |(position, argument)| {
            if position < types { self.hint(argument).unwrap_or(Expr::Unknown) } else { self.expr(argument) }
        };
        make::index_by_all(base, arguments.into_iter().enumerate().map(lower).collect(), node.span())
    }

    fn quoted_hint(&mut self, node: Node<'t>) -> Option<Expr> {
        let (prefix, quotes) = opening(node.text());
        let mut rest = node.text().get(prefix.len() + quotes..node.text().len().saturating_sub(quotes))?;
        let hint = (rest.len() <= LONGEST_QUOTED_HINT).then(|| self.quoted_union(&mut rest, node.span()))??;
        rest.trim().is_empty().then_some(hint)
    }

    fn quoted_union(&mut self, rest: &mut &str, span: Span) -> Option<Expr> {
        let mut options = vec![self.quoted_type(rest, span)?];
        while take(rest, '|') {
            options.push(self.quoted_type(rest, span)?);
        }
        make::joined(Operator::Union, options, span)
    }

    fn quoted_type(&mut self, rest: &mut &str, span: Span) -> Option<Expr> {
        if let Some(quote) = ['\'', '"'].into_iter().find(|&quote| take(rest, quote)) {
            let (text, after) = rest.split_once(quote)?;
            *rest = after;
            return Some(literals::text(text));
        }
        let mut hint = match take_word(rest)? {
            "None" => make::NULL,
            name => self.builder.read(name),
        };
        while take(rest, '.') {
            hint = make::member(hint, take_word(rest)?, span);
        }
        if !take(rest, '[') {
            return Some(hint);
        }
        let mut arguments = Vec::new();
        while !take(rest, ']') {
            let ellipsis = (0..3).all(|_| take(rest, '.'));
            arguments.push(if ellipsis { Expr::Unknown } else { self.quoted_union(rest, span)? });
            take(rest, ',');
        }
        Some(make::index_by_all(hint, arguments, span))
    }
}

fn take(rest: &mut &str, token: char) -> bool {
    rest.trim_start().strip_prefix(token).map(|after| *rest = after).is_some()
}

fn take_word<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let text = rest.trim_start();
    let (word, after) = text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()));
    *rest = after;
    (!word.is_empty()).then_some(word)
}

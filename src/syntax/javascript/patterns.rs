//! JS declarations, assignments and destructuring.

use super::JavaScript;
use super::expressions::unwrapped;
use crate::syntax::builder::{Lowering, make};
use crate::syntax::ir::{Entry, Expr, Operator, Span, Stmt};
use crate::syntax::kinds::{Field, Kind};
use crate::syntax::tree::Node;

impl<'t> JavaScript<'t> {
    pub(super) fn declarator(&mut self, node: Node<'t>, out: &mut Vec<Stmt>) {
        let (target, value) = (node.get(Field::Name), node.get(Field::Value));
        if value.get(Field::Function).text().ends_with("createRequire") {
            self.loaders.insert(target.text());
        }
        let hint = self.hint(node.get(Field::Type)).or_else(|| self.hint(cast_type(value)));
        let value = match self.optional(value) {
            Some(value) => value,
            None if node.parent().kind() == Kind::VariableDeclaration => self.builder.value_so_far(target.text()),
            None => Expr::Unknown,
        };
        let mut steps = Vec::new();
        self.assign(target, value, hint, node.span(), &mut steps);
        make::emit_all(steps, out);
    }

    pub(super) fn assignment(&mut self, node: Node<'t>) -> Expr {
        let right = node.get(Field::Right);
        let (value, hint, mut steps) = (self.expr(right), self.hint(cast_type(right)), Vec::new());
        self.assign(node.get(Field::Left), value, hint, node.span(), &mut steps);
        make::assigned(steps)
    }

    pub(super) fn assign_statement(&mut self, target: Node<'t>, value: Expr, out: &mut Vec<Stmt>) {
        let mut steps = Vec::new();
        self.assign(target, value, None, target.span(), &mut steps);
        make::emit_all(steps, out);
    }

    /// A variable, member or index that is being assigned.
    pub(super) fn target(&mut self, node: Node<'t>) -> Expr {
        let node = unwrapped(node);
        match node.kind() {
            Kind::Identifier | Kind::Shorthand => self.builder.write(node.text()),
            _ => self.expr(node),
        }
    }

    fn assign(&mut self, target: Node<'t>, value: Expr, hint: Option<Expr>, span: Span, steps: &mut Vec<Expr>) {
        self.nested(1, target, |this| match target.kind() {
            Kind::ObjectPattern => {
                let whole = this.builder.hold(value, hint, span, steps);
                target.children().for_each(|property| this.take_property(property, &whole, steps));
            }
            Kind::ArrayPattern => {
                let whole = this.builder.hold(value, hint, span, steps);
                this.take_elements(target, &whole, steps);
            }
            Kind::AssignmentPattern => {
                let value = make::binary(Operator::Coalesce, value, this.expr(target.get(Field::Right)), span);
                this.assign(target.get(Field::Left), value, hint, span, steps);
            }
            Kind::RestPattern => this.assign(target.first(), Expr::Slice(Box::new(value)), hint, span, steps),
            _ => {
                let target = this.target(target);
                steps.push(this.builder.store(target, value, hint, span));
            }
        });
    }

    fn take_property(&mut self, property: Node<'t>, whole: &Expr, steps: &mut Vec<Expr>) {
        let (whole, span) = (whole.clone(), property.span());
        let (target, part) = match property.kind() {
            Kind::RestPattern => (property, whole),
            Kind::PairPattern => match self.keyed(property.get(Field::Key), whole) {
                Entry::Named(name, whole) => (property.get(Field::Value), make::member(whole, name, span)),
                Entry::Computed(key, whole) => (property.get(Field::Value), make::index(whole, key, span)),
                Entry::Spread(_) => return,
            },
            _ => (property, make::member(whole, property.get(Field::Left).or(property).text(), span)),
        };
        self.assign(target, part, None, span, steps);
    }

    fn take_elements(&mut self, pattern: Node<'t>, whole: &Expr, steps: &mut Vec<Expr>) {
        let (mut position, mut previous_end) = (0, pattern.bytes().start);
        for element in pattern.children() {
            // Holes, as in `[, b]`, have no node.
            position += commas(pattern.source(previous_end..element.bytes().start));
            previous_end = element.bytes().end;
            let part = match element.kind() {
                Kind::RestPattern => whole.clone(),
                _ => make::index(whole.clone(), make::integer(position), element.span()),
            };
            self.assign(element, part, None, element.span(), steps);
        }
    }
}

/// Counts the commas in text that holds only punctuation and comments.
fn commas(mut gap: &str) -> i64 {
    let mut count = 0;
    while let Some(at) = gap.find([',', '/']) {
        let (rest, end) = (&gap[at..], if gap[at..].starts_with("/*") { "*/" } else { "\n" });
        count += i64::from(rest.starts_with(','));
        gap = rest.strip_prefix(',').or_else(|| Some(rest.split_once(end)?.1)).unwrap_or_default();
    }
    count
}

/// The `T` of `value as T` and `<T>value`.
fn cast_type(mut value: Node) -> Node {
    while matches!(value.kind(), Kind::ParenthesizedExpression | Kind::NonNullExpression) {
        value = value.first();
    }
    match value.kind() {
        Kind::Cast => value.nth(1),
        Kind::TypeAssertion => value.first().first(),
        _ => value.absent(),
    }
}

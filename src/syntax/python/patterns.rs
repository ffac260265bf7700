//! Python's assignment targets and `match` patterns.

use super::Python;
use super::names::{is_capture, is_name};
use crate::syntax::builder::{Arm, Lowering, arm_depth, make};
use crate::syntax::ir::{Expr, Operator, Span, Stmt};
use crate::syntax::kinds::{Field, Kind, Marks};
use crate::syntax::tree::Node;

/// For these, `case str(x)` binds the subject itself.
const SELF_MATCHING: [&str; 11] =
    ["bool", "bytearray", "bytes", "dict", "float", "frozenset", "int", "list", "set", "str", "tuple"];

/// What a `case` pattern tests, and what it binds once the tests hold.
#[derive(Default)]
struct Matching {
    tests: Vec<Expr>,
    bindings: Vec<Expr>,
}

impl<'t> Python<'t> {
    pub(super) fn assign_statement(&mut self, target: Node<'t>, value: Expr, out: &mut Vec<Stmt>) {
        let mut steps = Vec::new();
        self.assign(target, value, None, target.span(), &mut steps);
        make::emit_all(steps, out);
    }

    pub(super) fn assign(
        &mut self,
        target: Node<'t>,
        value: Expr,
        hint: Option<Expr>,
        span: Span,
        steps: &mut Vec<Expr>,
    ) {
        self.nested(1, target, |this| match target.kind() {
            _ if is_name(target) => {
                let target = this.builder.write(target.text());
                steps.push(this.builder.store(target, value, hint, span));
            }
            Kind::TuplePattern if !target.has(Marks::COMMA) => this.assign(target.first(), value, hint, span, steps),
            Kind::ParenthesizedExpression | Kind::AsPatternTarget | Kind::ListSplatPattern | Kind::Spread => {
                this.assign(target.first(), value, hint, span, steps);
            }
            Kind::ListPattern | Kind::TuplePattern | Kind::List => {
                let whole = this.builder.hold(value, hint, span, steps);
                for (element, part) in parts(target, &whole) {
                    this.assign(element, part, None, element.span(), steps);
                }
            }
            _ => {
                let target = this.expr(target);
                steps.push(this.builder.store(target, value, hint, span));
            }
        });
    }

    pub(super) fn match_statement(&mut self, node: Node<'t>, out: &mut Vec<Stmt>) {
        let mut subjects = self.exprs(node.all(Field::Subject));
        let subject =
            if node.has(Marks::COMMA) { make::list(subjects) } else { subjects.pop().unwrap_or(Expr::Unknown) };
        let mut steps = Vec::new();
        let subject = self.builder.repeatable(subject, node.get(Field::Subject).span(), &mut steps);
        make::emit_all(steps, out);
        let (mut arms, mut otherwise) = (Vec::new(), Vec::new());
        for clause in node.get(Field::Body).each(Kind::CaseClause) {
            match self.nested(arm_depth(arms.len()), clause, |this| this.case(clause, &subject)) {
                Some((Some(test), body)) => arms.push(Arm { test, body, span: clause.span() }),
                Some((None, body)) => otherwise.extend(body),
                None => {}
            }
        }
        self.builder.branch(arms, otherwise, out);
    }

    /// A case's test, unless it always matches, and its body.
    fn case(&mut self, clause: Node<'t>, subject: &Expr) -> (Option<Expr>, Vec<Stmt>) {
        let mut matching = Matching::default();
        if clause.has(Marks::COMMA) {
            self.sequence_pattern(clause, subject, &mut matching);
        } else {
            self.pattern(clause.first(), subject, &mut matching);
        }
        let Matching { mut tests, bindings } = matching;
        let mut body = Vec::new();
        match self.optional(clause.get(Field::Guard).first()) {
            Some(guard) => tests.push(make::after(bindings, guard)),
            None => make::emit_all(bindings, &mut body),
        }
        self.block_into(clause.get(Field::Consequence), &mut body);
        (make::joined(Operator::And, tests, clause.first().span()), body)
    }

    fn pattern(&mut self, node: Node<'t>, subject: &Expr, matching: &mut Matching) {
        let span = node.span();
        self.nested(2, node, |this| match node.kind() {
            Kind::Absent => {}
            Kind::CasePattern | Kind::SplatPattern => this.pattern(node.first(), subject, matching),
            Kind::TuplePattern if !node.has(Marks::COMMA) && node.size() > 1 => {
                this.pattern(node.first(), subject, matching);
            }
            Kind::AsPattern => node.children().for_each(|part| this.pattern(part, subject, matching)),
            Kind::Identifier => this.assign(node, subject.clone(), None, span, &mut matching.bindings),
            Kind::DottedName if is_capture(node) => this.pattern(node.first(), subject, matching),
            Kind::UnionPattern => this.alternatives(node, subject, matching),
            Kind::ListPattern | Kind::TuplePattern => this.sequence_pattern(node, subject, matching),
            Kind::DictPattern => this.mapping_pattern(node, subject, matching),
            Kind::ClassPattern => this.class_pattern(node, subject, matching),
            _ => {
                let mut value = this.expr(node);
                if node.source(0..node.bytes().start).ends_with('-') {
                    value = make::signed("-", value, span);
                }
                matching.tests.push(make::binary(Operator::Equal, subject.clone(), value, span));
            }
        });
    }

    fn alternatives(&mut self, node: Node<'t>, subject: &Expr, matching: &mut Matching) {
        let mut tests = Vec::new();
        for alternative in node.children() {
            let mut own = Matching::default();
            self.pattern(alternative, subject, &mut own);
            tests.push(make::joined(Operator::And, own.tests, alternative.span()).unwrap_or(make::boolean(true)));
            matching.bindings.extend(own.bindings);
        }
        if node.text().ends_with("| _") {
            tests.push(make::boolean(true));
        }
        matching.tests.extend(make::joined(Operator::Or, tests, node.span()));
    }

    fn sequence_pattern(&mut self, node: Node<'t>, subject: &Expr, matching: &mut Matching) {
        matching.tests.push(Expr::Unknown);
        for (element, part) in parts(node, subject) {
            self.pattern(element, &part, matching);
        }
    }

    fn mapping_pattern(&mut self, node: Node<'t>, subject: &Expr, matching: &mut Matching) {
        matching.tests.push(Expr::Unknown);
        for (key, value) in node.all(Field::Key).zip(node.all(Field::Value)) {
            let key = self.expr(key);
            let key = self.builder.repeatable(key, value.span(), &mut matching.bindings);
            self.pattern(value, &make::index(subject.clone(), key, value.span()), matching);
        }
        self.pattern(node.child(Kind::SplatPattern), &Expr::Slice(Box::new(subject.clone())), matching);
    }

    fn class_pattern(&mut self, node: Node<'t>, subject: &Expr, matching: &mut Matching) {
        let class = self.expr(node.first());
        matching.tests.push(make::binary(Operator::InstanceOf, subject.clone(), class, node.span()));
        for argument in node.each(Kind::CasePattern) {
            // In `key=pattern as name`, the grammar puts the keyword inside the `as`.
            let named = argument.first().kind() == Kind::AsPattern;
            let keyword = if named { argument.first().first().first() } else { argument.first() };
            if keyword.kind() == Kind::KeywordPattern {
                let part = make::member(subject.clone(), keyword.first().text(), keyword.span());
                self.pattern(keyword.nth(1), &part, matching);
                if named {
                    self.pattern(argument.first().last(), &part, matching);
                }
            } else if SELF_MATCHING.contains(&node.first().text()) {
                self.pattern(argument, subject, matching);
            } else {
                self.pattern(argument, &make::index(subject.clone(), Expr::Unknown, argument.span()), matching);
            }
        }
    }
}

/// Each element of a sequence pattern, with the part of `whole` that it takes.
fn parts<'t>(pattern: Node<'t>, whole: &Expr) -> Vec<(Node<'t>, Expr)> {
    let elements = pattern.children().filter(|element| !matches!(element.kind(), Kind::IfClause | Kind::Block));
    let count = elements.clone().count() as i64;
    let mut offset = 0;
    let part = |(element, position): (Node<'t>, i64)| {
        if element.text().starts_with('*') {
            offset = count;
            return (element, Expr::Slice(Box::new(whole.clone())));
        }
        (element, make::index(whole.clone(), make::integer(position - offset), element.span()))
    };
    elements.zip(0..).map(part).collect()
}

//! `switch`, as a chain of comparisons. Fallthrough repeats the following case, and `break` becomes structure.

use super::JavaScript;
use crate::syntax::builder::{Arm, Lowering, arm_depth, make};
use crate::syntax::ir::{Constant, Expr, Operator, Span, Stmt};
use crate::syntax::kinds::{Field, Kind};
use crate::syntax::tree::Node;

/// How many syntax nodes' worth of code one file's fallthroughs may repeat. Past it, a case ends at the next.
const MOST_REPEATED: usize = 50_000;
/// How many early `break`s in a row move the code after them into a branch.
const MOST_EARLY_BREAKS: u32 = 4;

/// The cases that share one body.
struct Group {
    tests: Vec<Expr>,
    is_default: bool,
    body: Vec<Stmt>,
    size: usize,
    span: Span,
}

impl<'t> JavaScript<'t> {
    pub(super) fn switch(&mut self, node: Node<'t>, out: &mut Vec<Stmt>) {
        let (value, cases) = (node.get(Field::Value), node.get(Field::Body));
        let (subject, mut steps) = (self.expr(value), Vec::new());
        let subject = self.builder.repeatable(subject, value.span(), &mut steps);
        make::emit_all(steps, out);

        let scope = self.builder.open_scope();
        let statements = cases.children().flat_map(|case| case.all(Field::Body));
        self.declare_block(scope, statements.clone());
        self.hoist(statements, out);
        let depth = arm_depth(cases.children().count()) + MOST_EARLY_BREAKS;
        let mut groups = self.nested(depth, node, |this| this.groups(cases, &subject)).unwrap_or_default();
        self.builder.close_scope(scope);

        self.fall_through(&mut groups);
        let (mut arms, mut otherwise) = (Vec::new(), Vec::new());
        for Group { tests, is_default, mut body, span, .. } in groups {
            remove_breaks(&mut body, MOST_EARLY_BREAKS);
            match make::joined(Operator::Or, tests, span) {
                Some(test) if !is_default => arms.push(Arm { test, body, span }),
                _ => otherwise.extend(body),
            }
        }
        self.builder.branch(arms, otherwise, out);
    }

    fn groups(&mut self, cases: Node<'t>, subject: &Expr) -> Vec<Group> {
        let mut groups: Vec<Group> = Vec::new();
        let mut shares_body = false;
        for case in cases.each(Kind::SwitchCase) {
            let group = match groups.last_mut() {
                Some(group) if shares_body => group,
                _ => groups.push_mut(Group {
                    tests: vec![],
                    is_default: false,
                    body: vec![],
                    size: 0,
                    span: case.span(),
                }),
            };
            let repeated_before = self.repeated;
            match self.optional(case.get(Field::Value)) {
                Some(value) => group.tests.push(comparison(subject, value, case.get(Field::Value).span())),
                None => group.is_default = true,
            }
            case.all(Field::Body).for_each(|statement| self.statement(statement, &mut group.body));
            group.size = case.size() + (self.repeated - repeated_before);
            group.span = group.span.through(case.span());
            shares_body = case.get(Field::Body).present().is_none();
        }
        groups
    }

    fn fall_through(&mut self, groups: &mut [Group]) {
        for next in (1..groups.len()).rev() {
            let [group, following] = &mut groups[next - 1..=next] else { continue };
            if !leaves(&group.body) && self.repeated + following.size <= MOST_REPEATED {
                self.repeated += following.size;
                group.size += following.size;
                group.body.extend_from_slice(&following.body);
            }
        }
    }

    /// Lowers a labelled block, which `break` leaves as it does a `switch`.
    pub(super) fn without_breaks(&mut self, node: Node<'t>, lower: impl FnOnce(&mut Self) -> Vec<Stmt>) -> Vec<Stmt> {
        let mut body = self.nested(MOST_EARLY_BREAKS, node, lower).unwrap_or_default();
        remove_breaks(&mut body, MOST_EARLY_BREAKS);
        body
    }
}

fn comparison(subject: &Expr, value: Expr, span: Span) -> Expr {
    match subject {
        // `switch (true)` is an `else if` chain in disguise.
        Expr::Constant(Constant::Bool(true)) => value,
        _ => make::binary(Operator::Equal, subject.clone(), value, span),
    }
}

/// Whether control never reaches the end of the statements.
fn leaves(statements: &[Stmt]) -> bool {
    statements.iter().rev().any(|statement| match statement {
        Stmt::Break | Stmt::Continue | Stmt::Return(..) | Stmt::Throw(..) => true,
        Stmt::If { then, otherwise, .. } => leaves(otherwise) && leaves(then),
        Stmt::Try { body, handlers, .. } => leaves(body) && handlers.iter().all(|handler| leaves(handler)),
        _ => false,
    })
}

/// `if (a) break; rest` becomes `if (a) {} else { rest }`. A `break` that cannot be put so is dropped,
/// which only adds paths.
fn remove_breaks(statements: &mut Vec<Stmt>, moves: u32) {
    let mut pending = std::mem::take(statements).into_iter();
    while let Some(mut statement) = pending.next() {
        match &mut statement {
            Stmt::Break => return,
            Stmt::If { then, otherwise, .. } if make::breaks(then) || make::breaks(otherwise) => {
                let (then_leaves, otherwise_leaves) = (leaves(then), leaves(otherwise));
                let moved = moves > 0 && (then_leaves || otherwise_leaves);
                if moved {
                    (if then_leaves { &mut *otherwise } else { &mut *then }).extend(pending.by_ref());
                }
                remove_breaks(then, moves - u32::from(moved));
                remove_breaks(otherwise, moves - u32::from(moved));
            }
            Stmt::Try { body, handlers, finally } => {
                let all_leave = leaves(body) && handlers.iter().all(|handler| leaves(handler));
                [body, finally].into_iter().chain(handlers).for_each(|part| remove_breaks(part, moves));
                if all_leave {
                    return statements.push(statement);
                }
            }
            _ => {}
        }
        statements.push(statement);
    }
}

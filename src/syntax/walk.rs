//! What lies directly inside an expression or a statement. Every walk of the IR that is no evaluation is built on this.

use smallvec::SmallVec;

use super::ir::{Arg, Entry, Expr, Item, Stmt};

/// The expressions directly inside one. A comprehension has statements instead.
pub fn operands(expr: &Expr) -> SmallVec<[&Expr; 4]> {
    match expr {
        Expr::Member(one, ..)
        | Expr::Slice(one)
        | Expr::Not(one)
        | Expr::TypeOf(one)
        | Expr::Await(one)
        | Expr::Yield(one) => [&**one].into_iter().collect(),
        Expr::Index(left, right, _) | Expr::Binary(_, left, right, _) => [&**left, right].into_iter().collect(),
        Expr::Text(parts, ..) | Expr::Sequence(parts) => parts.iter().collect(),
        Expr::Choice(parts, _) => parts.iter().collect(),
        Expr::Assign(assign) => [&assign.value, &assign.target].into_iter().collect(),
        Expr::List(items) => items.iter().map(|(Item::One(item) | Item::Spread(item))| item).collect(),
        Expr::Object(entries) => entries.iter().map(Entry::value).collect(),
        Expr::Call(call) => std::iter::once(&call.callee).chain(call.args.iter().map(Arg::value)).collect(),
        Expr::Decorated(decorators, inner, _) => decorators.iter().chain([&**inner]).collect(),
        Expr::Class(class) => class.members.iter().filter_map(|member| member.value.as_ref()).collect(),
        Expr::Element(element) => element.attributes.iter().map(|(entry, _)| entry.value()).collect(),
        _ => SmallVec::new(),
    }
}

/// A statement's own expression, and the blocks inside it.
pub fn parts(statement: &Stmt) -> (Option<&Expr>, SmallVec<[&Vec<Stmt>; 4]>) {
    match statement {
        Stmt::Expr(expr) | Stmt::Export { value: expr, .. } => (Some(expr), SmallVec::new()),
        Stmt::Return(expr, _) | Stmt::Throw(expr, _) => (expr.as_ref(), SmallVec::new()),
        Stmt::If { test, then, otherwise, .. } => (Some(test), [then, otherwise].into_iter().collect()),
        Stmt::Loop { test, body } => (test.as_ref(), [body].into_iter().collect()),
        Stmt::Each { of, body, .. } => (Some(of), [body].into_iter().collect()),
        Stmt::Try { body, handlers, finally } => (None, [body].into_iter().chain(handlers).chain([finally]).collect()),
        Stmt::Break | Stmt::Continue | Stmt::ImportAll(_) => (None, SmallVec::new()),
    }
}

//! Reads the IR's form: what is inside an expression, what it names, and a digest that ignores where it stands.

use std::hash::{Hash, Hasher};
use std::mem::discriminant;

use rustc_hash::FxHasher;
use smallvec::SmallVec;

use crate::analysis::domain::word;
use crate::syntax::ir::{Arg, Body, Constant, Entry, Expr, Name, Operator, Span, Stmt, Variable};
pub use crate::syntax::walk::{operands, parts};

/// The members that lead from a value to one inside it.
pub type Path = SmallVec<[Name; 4]>;

/// The step to any element, or to a member whose name is not known.
pub fn any() -> Name {
    word!("*")
}

pub fn prefixed(step: Name, path: &[Name]) -> Path {
    std::iter::once(step).chain(path.iter().copied()).collect()
}

pub fn step_of(key: &Expr) -> Name {
    match key {
        Expr::Constant(Constant::Text(name)) => *name,
        Expr::Constant(Constant::Integer(position @ 0..)) => position.to_string().as_str().into(),
        _ => any(),
    }
}

/// What a chain of members starts at.
#[derive(Clone, Copy, PartialEq)]
pub enum Holder {
    /// A variable of the function this many levels out.
    Variable(u32, Name),
    Free(Name),
    This,
}

/// `a.b["c"]` as its variable and members.
pub fn chain(body: &Body, expr: &Expr) -> Option<(Holder, Path)> {
    let within = |base, step| {
        let (holder, mut path) = chain(body, base)?;
        path.push(step);
        Some((holder, path))
    };
    let holder = match expr {
        Expr::Member(base, name, _) => return within(base, *name),
        Expr::Index(base, key, _) => return within(base, step_of(key)),
        Expr::Variable(Variable::Local(slot)) => Holder::Variable(0, body.locals[*slot as usize].name),
        Expr::Variable(Variable::Outer { depth, name }) => Holder::Variable(*depth, *name),
        Expr::Variable(Variable::Free(name)) => Holder::Free(*name),
        Expr::This => Holder::This,
        _ => return None,
    };
    Some((holder, Path::new()))
}

/// A variable and its members as the author would write them. The variables that bugb makes have no name.
pub fn spelled(variable: &str, path: &[Name]) -> String {
    let is_made = variable.starts_with('%') || variable.starts_with("$$");
    let own = if is_made { "" } else { variable.split('#').next().unwrap_or_default() };
    path.iter().fold(own.to_owned(), |text, step| match step.as_str() {
        "*" => text + "[…]",
        step if step.starts_with(|first: char| first.is_ascii_digit()) => format!("{text}[{step}]"),
        step if text.is_empty() => step.to_owned(),
        step => format!("{text}.{step}"),
    })
}

pub fn spelling(body: &Body, expr: &Expr) -> Option<String> {
    Some(match chain(body, expr)? {
        (Holder::Variable(_, name) | Holder::Free(name), path) => spelled(&name, &path),
        (Holder::This, path) => spelled("this", &path),
    })
}

/// The name by which a callee is called, or none.
pub fn last_name(body: &Body, expr: &Expr) -> Name {
    match expr {
        Expr::Member(_, name, _) | Expr::Variable(Variable::Free(name) | Variable::Outer { name, .. }) => *name,
        Expr::Variable(Variable::Local(slot)) => body.locals[*slot as usize].name,
        _ => Name::default(),
    }
}

pub fn span_of(expr: &Expr) -> Option<Span> {
    match expr {
        Expr::Member(.., span) | Expr::Index(.., span) | Expr::Binary(.., span) | Expr::Choice(_, span) => Some(*span),
        Expr::Call(call) => Some(call.span),
        Expr::Assign(assign) => Some(assign.span),
        Expr::Element(element) => Some(element.span),
        Expr::Text(_, spans) => spans.iter().copied().find(|span| *span != Span::default()),
        _ => None,
    }
}

/// Each statement, and those in its blocks.
pub fn each_statement<'s>(statements: &'s [Stmt], visit: &mut impl FnMut(&'s Stmt)) {
    for statement in statements {
        visit(statement);
        parts(statement).1.into_iter().for_each(|block| each_statement(block, visit));
    }
}

/// The expression, and each inside it.
pub fn each_expr<'e>(expr: &'e Expr, visit: &mut impl FnMut(&'e Expr)) {
    visit(expr);
    operands(expr).into_iter().for_each(|inner| each_expr(inner, visit));
}

/// Whether the call with this span is a branch's condition, or an operand of a logical operator in one.
pub fn is_tested(body: &Body, call: Span) -> bool {
    fn decides(test: &Expr, call: Span) -> bool {
        match test {
            Expr::Call(own) => own.span == call,
            Expr::Not(_) | Expr::Await(_) | Expr::Binary(Operator::And | Operator::Or, ..) => {
                operands(test).into_iter().any(|inner| decides(inner, call))
            }
            _ => false,
        }
    }
    let mut is_tested = false;
    each_statement(&body.statements, &mut |it| is_tested |= matches!(it, Stmt::If { test, .. } if decides(test, call)));
    is_tested
}

/// The expression with this span, or the test of the branch that starts there.
pub fn expr_at(statements: &[Stmt], span: Span) -> Option<&Expr> {
    fn inside(expr: &Expr, span: Span) -> Option<&Expr> {
        match (expr, span_of(expr)) {
            (_, Some(own)) if own == span => Some(expr),
            (Expr::Call(_), Some(own)) if own.end_line < span.line || span.end_line < own.line => None,
            (Expr::Collect { statements, .. }, _) => expr_at(statements, span),
            _ => operands(expr).into_iter().find_map(|operand| inside(operand, span)),
        }
    }
    statements.iter().find_map(|statement| {
        let (expr, blocks) = parts(statement);
        let starts_here =
            matches!(statement, Stmt::If { span: own, .. } if (own.line, own.column) == (span.line, span.column));
        let found = expr.and_then(|expr| inside(expr, span).or(starts_here.then_some(expr)));
        found.or_else(|| blocks.into_iter().find_map(|block| expr_at(block, span)))
    })
}

/// Equal for a function that was only moved, reformatted or commented on.
pub fn digest(body: &Body) -> u64 {
    let mut hasher = FxHasher::default();
    for param in &body.params {
        param.name.as_str().hash(&mut hasher);
        param.hint.iter().chain(&param.default).for_each(|expr| hash_expr(expr, &mut hasher));
    }
    hash_block(&body.statements, &mut hasher);
    hasher.finish()
}

fn hash_block(statements: &[Stmt], hasher: &mut FxHasher) {
    statements.len().hash(hasher);
    for statement in statements {
        discriminant(statement).hash(hasher);
        let (expr, blocks) = parts(statement);
        expr.into_iter().for_each(|expr| hash_expr(expr, hasher));
        blocks.into_iter().for_each(|block| hash_block(block, hasher));
    }
}

fn hash_expr(expr: &Expr, hasher: &mut FxHasher) {
    discriminant(expr).hash(hasher);
    let mut label = |entry: &Entry| {
        if let Entry::Named(name, _) = entry {
            name.hash(hasher);
        }
    };
    match expr {
        Expr::Object(entries) => entries.iter().for_each(label),
        Expr::Element(element) => element.attributes.iter().for_each(|(entry, _)| label(entry)),
        Expr::Constant(constant) => constant.hash(hasher),
        Expr::Variable(Variable::Local(slot)) => slot.hash(hasher),
        Expr::Variable(Variable::Free(name) | Variable::Outer { name, .. })
        | Expr::Import(name)
        | Expr::Member(_, name, _) => name.hash(hasher),
        Expr::Binary(operator, ..) => discriminant(operator).hash(hasher),
        Expr::Collect { statements, .. } => hash_block(statements, hasher),
        Expr::Call(call) => call.args.iter().for_each(|arg| {
            if let Arg::Keyword(name, _) = arg {
                name.hash(hasher);
            }
        }),
        _ => {}
    }
    operands(expr).into_iter().for_each(|operand| hash_expr(operand, hasher));
}

//! Short constructors for the IR.

use super::literals;
use crate::syntax::ir::{
    Arg, Assign, Call, CallStyle, Constant, Expr, Item, Name, Operator, Sign, Slot, Span, Stmt, Variable,
};

pub const NULL: Expr = Expr::Constant(Constant::Null);

pub fn local(slot: Slot) -> Expr {
    Expr::Variable(Variable::Local(slot))
}

pub fn free(name: &str) -> Expr {
    Expr::Variable(Variable::Free(literals::name(name)))
}

pub fn boolean(value: bool) -> Expr {
    Expr::Constant(Constant::Bool(value))
}

pub fn integer(value: i64) -> Expr {
    Expr::Constant(Constant::Integer(value))
}

pub fn as_text(value: &Expr) -> Option<Name> {
    match value {
        Expr::Constant(Constant::Text(text)) => Some(*text),
        _ => None,
    }
}

/// The name under which a constant key is stored.
pub fn as_key(key: &Expr) -> Option<Name> {
    match key {
        Expr::Constant(Constant::Integer(number)) => Some(Name::from(&number.to_string())),
        _ => as_text(key),
    }
}

pub fn member(object: Expr, name: impl AsRef<str>, span: Span) -> Expr {
    Expr::Member(Box::new(object), literals::name(name.as_ref()), span)
}

pub fn index(object: Expr, key: Expr, span: Span) -> Expr {
    Expr::Index(Box::new(object), Box::new(key), span)
}

/// `object[a]`, or `object[[a, b]]` for several keys.
pub fn index_by_all(object: Expr, keys: Vec<Expr>, span: Span) -> Expr {
    match <[Expr; 1]>::try_from(keys) {
        Ok([key]) => index(object, key, span),
        Err(keys) => index(object, list(keys), span),
    }
}

pub fn list(items: Vec<Expr>) -> Expr {
    Expr::List(items.into_iter().map(Item::One).collect())
}

pub fn call(callee: Expr, args: Vec<Arg>, style: CallStyle, span: Span) -> Expr {
    Expr::Call(Box::new(Call { callee, args, style, span }))
}

/// The steps of `del a[b]`, which shows as a call of `a.__delitem__` after the element is read.
pub fn deleted(target: Expr) -> Vec<Expr> {
    match &target {
        Expr::Index(table, key, span) if matches!(**table, Expr::Variable(_) | Expr::Member(..)) => {
            let position =
                matches!(**key, Expr::Constant(Constant::Integer(_))).then(|| Arg::Positional((**key).clone()));
            let removal = call(
                member((**table).clone(), "__delitem__", *span),
                Vec::from_iter(position),
                CallStyle::Plain,
                *span,
            );
            vec![target, removal]
        }
        _ => vec![target],
    }
}

pub fn assign(target: Expr, value: Expr, hint: Option<Expr>, span: Span) -> Expr {
    Expr::Assign(Box::new(Assign { target, value, hint, span }))
}

pub fn binary(operator: Operator, left: Expr, right: Expr, span: Span) -> Expr {
    Expr::Binary(operator, Box::new(left), Box::new(right), span)
}

pub fn not(value: Expr) -> Expr {
    Expr::Not(Box::new(value))
}

pub fn decorated(decorators: Vec<Expr>, value: Expr, span: Span) -> Expr {
    if decorators.is_empty() { value } else { Expr::Decorated(decorators, Box::new(value), span) }
}

/// `yield from` and `yield*` yield some element of their operand.
pub fn yielded(value: Expr, delegates: bool, span: Span) -> Expr {
    Expr::Yield(Box::new(if delegates { index(value, Expr::Unknown, span) } else { value }))
}

/// An infix operator as either language spells it. JS `a === b` and Python `a is b` are one thing here.
pub fn infix(token: &str, left: Expr, right: Expr, span: Span) -> Expr {
    let operator = operator(token);
    let value = binary(operator, left, right, span);
    let negated = token.starts_with('!') || token == "<>" || token.starts_with("not") || token.ends_with("not");
    if negated { not(value) } else { value }
}

pub fn operator(token: &str) -> Operator {
    match token {
        "+" => Operator::Add,
        "%" => Operator::Modulo,
        "/" => Operator::Divide,
        "|" => Operator::Union,
        "&" => Operator::Intersect,
        "&&" | "and" => Operator::And,
        "||" | "or" => Operator::Or,
        "??" => Operator::Coalesce,
        "==" | "===" | "!=" | "!==" | "<>" => Operator::Equal,
        "instanceof" => Operator::InstanceOf,
        "<" => Operator::Less,
        "<=" => Operator::LessOrEqual,
        ">" => Operator::Greater,
        ">=" => Operator::GreaterOrEqual,
        "-" => Operator::Arithmetic(Sign::Minus),
        "*" => Operator::Arithmetic(Sign::Times),
        "//" => Operator::Arithmetic(Sign::Floor),
        "**" => Operator::Arithmetic(Sign::Power),
        // `is not` and `not in` can have any white space between their words.
        _ if token.starts_with("is") => Operator::Equal,
        _ if token.ends_with("in") => Operator::In,
        _ => Operator::Arithmetic(Sign::Other),
    }
}

/// `-a`, `+a` and `~a`. A negative literal stays a constant, since `-1` is what a failed search returns.
pub fn signed(token: &str, operand: Expr, span: Span) -> Expr {
    match operand {
        Expr::Constant(Constant::Integer(number)) if token == "-" => integer(number.wrapping_neg()),
        _ if token == "-" => binary(Operator::Arithmetic(Sign::Negative), Expr::Unknown, operand, span),
        _ => binary(Operator::Arithmetic(Sign::Other), Expr::Unknown, operand, span),
    }
}

/// Joins operands with an associative operator, as a tree whose depth is the logarithm of their number.
pub fn joined(operator: Operator, mut operands: Vec<Expr>, span: Span) -> Option<Expr> {
    if operands.len() < 2 {
        return operands.pop();
    }
    let right = operands.split_off(operands.len().div_ceil(2));
    Some(binary(operator, joined(operator, operands, span)?, joined(operator, right, span)?, span))
}

/// `value`, evaluated after `steps`.
pub fn after(mut steps: Vec<Expr>, value: Expr) -> Expr {
    if steps.is_empty() {
        return value;
    }
    steps.push(value);
    Expr::Sequence(steps)
}

/// Adds an expression whose value is not used.
pub fn emit(value: Expr, out: &mut Vec<Stmt>) {
    match value {
        Expr::Sequence(steps) => emit_all(steps, out),
        Expr::Unknown | Expr::Constant(_) | Expr::Variable(_) => {}
        _ => out.push(Stmt::Expr(value)),
    }
}

pub fn emit_all(steps: Vec<Expr>, out: &mut Vec<Stmt>) {
    for step in steps {
        emit(step, out);
    }
}

pub fn when(test: Expr, then: Vec<Stmt>, span: Span) -> Stmt {
    Stmt::If { test, then, otherwise: Vec::new(), span }
}

/// Whether the statements hold a `Break` that is not inside a loop of their own.
pub fn breaks(statements: &[Stmt]) -> bool {
    statements.iter().any(|statement| match statement {
        Stmt::Break => true,
        Stmt::If { then, otherwise, .. } => breaks(then) || breaks(otherwise),
        Stmt::Try { body, handlers, finally } => {
            breaks(body) || handlers.iter().any(|handler| breaks(handler)) || breaks(finally)
        }
        _ => false,
    })
}

/// The steps of one assignment as an expression. Those of a destructuring begin by holding the whole value.
pub fn assigned(mut steps: Vec<Expr>) -> Expr {
    match steps.as_slice() {
        [Expr::Assign(first), _, ..] => {
            let whole = first.target.clone();
            after(steps, whole)
        }
        [_, _, ..] => Expr::Sequence(steps),
        _ => steps.pop().unwrap_or(Expr::Unknown),
    }
}

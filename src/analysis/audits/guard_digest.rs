//! The digest of what a guard tests, so that an added `or` or another operator counts as a change to it.
//!
//! Entitlements in users' repositories hold these digests, so this is a stored format. This is version 1, whose digests
//! are 16 hex digits. Every word of its form is spelled out here, so that no change to the IR's types can move it. A
//! later version must mark its digests as its own, and go on computing these for the entitlements that hold them.

use std::sync::PoisonError;

use serde_json::{Value as Form, json};

use crate::analysis::domain::known::Passed;
use crate::analysis::domain::label::{Site, Source};
use crate::analysis::facts::LEVEL;
use crate::analysis::program::Program;
use crate::rules::models::access::GuardKind;
use crate::syntax::ir::{Arg, CallStyle, Class, Constant, Entry, Expr, Item, Member, MemberKind, Operator, Span, Stmt};

pub fn of(program: &Program, guard: &Passed) -> String {
    digest_of(guard.kind, &stored_role(guard), &tested(guard), &form_of(program, guard))
}

/// The roles and digests that 0.1.0 may have given this test. It showed some roles as numbers, saw none in others, and
/// took some for object checks or logins.
pub fn earlier(program: &Program, guard: &Passed) -> Vec<(String, String)> {
    if guard.kind != GuardKind::Role {
        return Vec::new();
    }
    let (role, tested, form) = (stored_role(guard), tested(guard), form_of(program, guard));
    let readings = [
        (GuardKind::Role, role.as_str()),
        (GuardKind::Role, ""),
        (GuardKind::Object, ""),
        (GuardKind::Authentication, ""),
    ];
    let readings =
        readings.into_iter().filter(|(kind, _)| *kind != GuardKind::Authentication || guard.library.is_some());
    let mut earlier: Vec<_> =
        readings.map(|(kind, role)| (role.to_owned(), digest_of(kind, role, &tested, &form))).collect();
    earlier.dedup();
    earlier
}

fn digest_of(kind: GuardKind, role: &str, tested: &str, form: &str) -> String {
    let kind = match kind {
        GuardKind::Authentication => "Authentication",
        GuardKind::Object => "Object",
        GuardKind::Role => "Role",
    };
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(format!("{kind} {role} {tested} {form}").as_bytes()))
}

/// A named level counts by its number.
fn stored_role(guard: &Passed) -> String {
    if !guard.role.contains(LEVEL) {
        return guard.role.to_string();
    }
    let (sign, roles) = guard.role.split_at(if guard.role.starts_with("not ") { "not ".len() } else { 0 });
    let mut roles: Vec<_> = roles.split(',').filter_map(|role| role.rsplit(LEVEL).next()).collect();
    roles.sort_unstable();
    format!("{sign}{}", roles.join(","))
}

fn tested(guard: &Passed) -> String {
    guard.tested.iter().flat_map(Source::fields).map(|field| field.as_str()).collect::<Vec<_>>().join(".")
}

fn form_of(program: &Program, guard: &Passed) -> String {
    guard.library.map_or_else(|| condition_at(program, guard.at.site), |name| name.to_string())
}

/// The whole condition around `site`. Its positions, variables and inner functions are `null`.
fn condition_at(program: &Program, site: Site) -> String {
    let form = || json!(find(&program.function(site.function).body().statements, site.span).map(expr)).to_string();
    program.conditions.lock().unwrap_or_else(PoisonError::into_inner).entry(site).or_insert_with(form).clone()
}

fn find(statements: &[Stmt], at: Span) -> Option<&Expr> {
    let holds =
        |span: &Span| ((span.line, span.column)..=(span.end_line, span.end_column)).contains(&(at.line, at.column));
    statements.iter().find_map(|statement| match statement {
        Stmt::If { test, then, otherwise, span } => {
            find(then, at).or_else(|| find(otherwise, at)).or(holds(span).then_some(test))
        }
        Stmt::Loop { body, .. } | Stmt::Each { body, .. } => find(body, at),
        Stmt::Try { body, handlers, finally } => {
            [body, finally].into_iter().chain(handlers).find_map(|it| find(it, at))
        }
        Stmt::Return(value, span) if holds(span) => value.as_ref(),
        Stmt::Expr(Expr::Assign(assign)) if holds(&assign.span) => Some(&assign.value),
        _ => None,
    })
}

fn each<T>(parts: &[T], form: fn(&T) -> Form) -> Form {
    parts.iter().map(form).collect()
}

fn optional(part: &Option<Expr>) -> Form {
    json!(part.as_ref().map(expr))
}

fn expr(part: &Expr) -> Form {
    match part {
        Expr::Variable(_) | Expr::Function(_) => Form::Null,
        Expr::Unknown => json!("Unknown"),
        Expr::This => json!("This"),
        Expr::Super => json!("Super"),
        Expr::Caught => json!("Caught"),
        Expr::Constant(value) => json!({"Constant": constant(value)}),
        Expr::Import(module) => json!({"Import": module}),
        Expr::Member(base, name, _) => json!({"Member": [expr(base), name, null]}),
        Expr::Index(base, key, _) => json!({"Index": [expr(base), expr(key), null]}),
        Expr::Slice(base) => json!({"Slice": expr(base)}),
        Expr::Call(call) => {
            let style = match call.style {
                CallStyle::Plain => "Plain",
                CallStyle::New => "New",
                CallStyle::Tagged => "Tagged",
            };
            json!({"Call": {"callee": expr(&call.callee), "args": each(&call.args, arg), "style": style, "span": null}})
        }
        Expr::Text(parts, _) => json!({"Text": each(parts, expr)}),
        Expr::List(items) => json!({"List": each(items, item)}),
        Expr::Object(entries) => json!({"Object": each(entries, entry)}),
        Expr::Collect { statements, pairs } => {
            json!({"Collect": {"statements": each(statements, stmt), "pairs": pairs}})
        }
        Expr::Class(syntax) => json!({"Class": class(syntax)}),
        Expr::Decorated(decorators, target, _) => json!({"Decorated": [each(decorators, expr), expr(target), null]}),
        Expr::Assign(assign) => {
            let (target, value, hint) = (expr(&assign.target), expr(&assign.value), optional(&assign.hint));
            json!({"Assign": {"target": target, "value": value, "hint": hint, "span": null}})
        }
        Expr::Binary(sign, left, right, _) => json!({"Binary": [operator(*sign), expr(left), expr(right), null]}),
        Expr::Not(operand) => json!({"Not": expr(operand)}),
        Expr::TypeOf(operand) => json!({"TypeOf": expr(operand)}),
        Expr::Choice(parts, _) => json!({"Choice": [each(&parts[..], expr), null]}),
        Expr::Await(operand) => json!({"Await": expr(operand)}),
        Expr::Yield(operand) => json!({"Yield": expr(operand)}),
        Expr::Sequence(parts) => json!({"Sequence": each(parts, expr)}),
        Expr::Element(element) => {
            let attributes = each(&element.attributes, |(attribute, _)| json!([entry(attribute), null]));
            json!({"Element": {"tag": expr(&element.tag), "attributes": attributes, "span": null}})
        }
    }
}

fn constant(value: &Constant) -> Form {
    match value {
        Constant::Null => json!("Null"),
        Constant::Number => json!("Number"),
        Constant::Bool(value) => json!({"Bool": value}),
        Constant::Integer(value) => json!({"Integer": value}),
        Constant::Text(text) => json!({"Text": text}),
        Constant::Pattern { source, flags } => json!({"Pattern": {"source": source, "flags": flags}}),
    }
}

fn operator(sign: Operator) -> &'static str {
    match sign {
        Operator::Add => "Add",
        Operator::Modulo => "Modulo",
        Operator::Divide => "Divide",
        Operator::Union => "Union",
        Operator::Intersect => "Intersect",
        Operator::Arithmetic(_) => "Arithmetic",
        Operator::And => "And",
        Operator::Or => "Or",
        Operator::Coalesce => "Coalesce",
        Operator::Equal => "Equal",
        Operator::In => "In",
        Operator::InstanceOf => "InstanceOf",
        Operator::Less => "Less",
        Operator::LessOrEqual => "LessOrEqual",
        Operator::Greater => "Greater",
        Operator::GreaterOrEqual => "GreaterOrEqual",
    }
}

fn arg(part: &Arg) -> Form {
    match part {
        Arg::Positional(value) => json!({"Positional": expr(value)}),
        Arg::Keyword(name, value) => json!({"Keyword": [name, expr(value)]}),
        Arg::Spread(value) => json!({"Spread": expr(value)}),
        Arg::SpreadKeywords(value) => json!({"SpreadKeywords": expr(value)}),
    }
}

fn item(part: &Item) -> Form {
    match part {
        Item::One(value) => json!({"One": expr(value)}),
        Item::Spread(value) => json!({"Spread": expr(value)}),
    }
}

fn entry(part: &Entry) -> Form {
    match part {
        Entry::Named(name, value) => json!({"Named": [name, expr(value)]}),
        Entry::Computed(key, value) => json!({"Computed": [expr(key), expr(value)]}),
        Entry::Spread(value) => json!({"Spread": expr(value)}),
    }
}

fn class(syntax: &Class) -> Form {
    let member = |member: &Member| {
        let kind = match member.kind {
            MemberKind::Plain => "Plain",
            MemberKind::Static => "Static",
            MemberKind::OfClass => "OfClass",
            MemberKind::Getter => "Getter",
        };
        let (value, hint, decorators) =
            (optional(&member.value), optional(&member.hint), each(&member.decorators, expr));
        json!({"name": member.name, "value": value, "hint": hint, "decorators": decorators, "kind": kind, "span": null})
    };
    json!({"name": syntax.name, "bases": each(&syntax.bases, expr), "members": each(&syntax.members, member), "span": null})
}

/// A statement of a comprehension, which has no others than these.
fn stmt(part: &Stmt) -> Form {
    match part {
        Stmt::Expr(value) => json!({"Expr": expr(value)}),
        Stmt::If { test, then, otherwise, .. } => {
            json!({"If": {"test": expr(test), "then": each(then, stmt), "otherwise": each(otherwise, stmt), "span": null}})
        }
        Stmt::Each { item, of, keys, body } => {
            json!({"Each": {"item": item, "of": expr(of), "keys": keys, "body": each(body, stmt)}})
        }
        _ => Form::Null,
    }
}

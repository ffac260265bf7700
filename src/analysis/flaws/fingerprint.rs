//! The form of a guard's condition, so that an added `or` or another operator counts as a change to what it tests.

use std::sync::PoisonError;

use serde_json::Value;

use crate::analysis::domain::label::Site;
use crate::analysis::program::Program;
use crate::syntax::ir::{Expr, Span, Stmt};

/// The whole condition around `site`, without its positions and the names of its variables.
pub fn condition_at(program: &Program, site: Site) -> String {
    let form = || {
        let condition = find(&program.function(site.function).body().statements, site.span);
        let mut form = serde_json::to_value(condition).unwrap_or_default();
        scrub(&mut form);
        form.to_string()
    };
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

fn scrub(form: &mut Value) {
    match form {
        Value::Object(fields) if ["end_line", "Variable", "Function"].iter().any(|key| fields.contains_key(*key)) => {
            *form = Value::Null;
        }
        Value::Object(fields) => fields.values_mut().for_each(scrub),
        Value::Array(items) => items.iter_mut().for_each(scrub),
        _ => {}
    }
}

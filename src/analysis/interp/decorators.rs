//! A decorator as the code spells it.

use crate::analysis::domain::label::Site;
use crate::analysis::domain::value::Value;
use crate::analysis::program::tree::last_name;
use crate::syntax::ir::{Arg, Body, Constant, Expr, Name};

pub struct Decorator {
    pub name: Name,
    /// Its first argument, if that is a constant text.
    pub text: Option<Name>,
    /// It is the project's own code.
    pub is_own: bool,
    pub site: Site,
}

impl Decorator {
    pub fn of(body: &Body, expr: &Expr, value: &Value, site: Site) -> Self {
        let (callee, first) = match expr {
            Expr::Call(call) => (&call.callee, call.args.first()),
            _ => (expr, None),
        };
        let text = match first {
            Some(Arg::Positional(Expr::Constant(Constant::Text(text)))) => Some(*text),
            _ => None,
        };
        let is_own = value.is_function() || !value.foreigns().any(|node| node.imported);
        Self { name: last_name(body, callee), text, is_own, site }
    }
}

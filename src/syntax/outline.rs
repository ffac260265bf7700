//! The little that the interpreter needs of every function, so that most bodies are never decoded.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::ir::{Arg, Body, Call, Constant, Expr, Item, Name, Stmt, Variable};
use super::walk::{operands, parts};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Names {
    hosts: Vec<String>,
    requests: Vec<Name>,
}

static NAMES: LazyLock<Names> =
    LazyLock::new(|| toml::from_str(include_str!("../../queries/outline.toml")).expect("valid lists"));

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Outline {
    /// The names of the calls that look like declarations of routes.
    pub registers: Vec<Name>,
    /// It pairs a path with a class, as a table of routes does.
    pub lists_routes: bool,
    /// The parameter that is named like a request, or else the first that is no receiver; how many come before it;
    /// and the members that the function reads of it.
    pub first_param: Name,
    pub position: u8,
    pub reads: Vec<Name>,
    /// It may write HTML, or hears from other windows.
    pub writes_markup: bool,
}

impl Outline {
    pub fn of(body: &Body) -> Self {
        let params = || body.params.iter().filter(|param| param.name != "self" && param.name != "cls");
        let position = params().take(4).position(|param| NAMES.requests.contains(&param.name)).unwrap_or(0);
        let first = params().nth(position);
        let first_param = first.map(|param| param.name).unwrap_or_default();
        let mut outline = Self { first_param, position: position as u8, ..Self::default() };
        let add = |names: &mut Vec<Name>, name: Option<Name>| names.extend(name.filter(|name| !names.contains(name)));
        visit_block(&body.statements, &mut |expr| match expr {
            Expr::Member(base, name, _) if matches!((&**base, first), (Expr::Variable(Variable::Local(slot)), Some(first)) if *slot == first.slot) =>
            {
                add(&mut outline.reads, Some(*name));
            }
            Expr::Call(call) if looks_like_registration(body, call) => {
                add(&mut outline.registers, name_of(body, &call.callee))
            }
            Expr::List(items) => outline.lists_routes |= pairs_path_with_class(body, items),
            Expr::Decorated(decorators, ..) => {
                decorators.iter().for_each(|decorator| add(&mut outline.registers, name_of(body, decorator)))
            }
            _ => {}
        });
        outline
    }
}

pub(super) fn name_of(body: &Body, expr: &Expr) -> Option<Name> {
    match expr {
        Expr::Member(_, name, _) | Expr::Variable(Variable::Free(name) | Variable::Outer { name, .. }) => Some(*name),
        Expr::Variable(Variable::Local(slot)) => Some(body.locals[*slot as usize].name),
        Expr::Call(call) => name_of(body, &call.callee),
        _ => None,
    }
}

fn pairs_path_with_class(body: &Body, items: &[Item]) -> bool {
    let [Item::One(Expr::Constant(Constant::Text(path))), Item::One(class), ..] = items else { return false };
    let name = if let Expr::Constant(Constant::Text(name)) = class { Some(*name) } else { name_of(body, class) };
    path.starts_with('/')
        && name.is_some_and(|it| it.starts_with(char::is_uppercase) && it.contains(char::is_lowercase))
}

fn looks_like_registration(body: &Body, call: &Call) -> bool {
    // Django's paths need no slash at either end.
    let is_named = call.args.iter().any(|arg| matches!(arg, Arg::Keyword(name, _) if *name == "name"));
    let is_path = |expr: &Expr| matches!(expr, Expr::Constant(Constant::Text(text)) if text.starts_with(['/', '^']) || (text.contains('/') && is_named) || (text.ends_with('/') && !text.contains("//")));
    let on_host = match &call.callee {
        Expr::Member(base, ..) => name_of(body, base)
            .is_some_and(|name| NAMES.hosts.iter().any(|host| name.to_ascii_lowercase().ends_with(host.as_str()))),
        _ => false,
    };
    let mut positional =
        call.args.iter().filter_map(|arg| if let Arg::Positional(expr) = arg { Some(expr) } else { None });
    on_host || positional.any(|expr| (call.args.len() > 1 && is_path(expr)) || matches!(expr, Expr::Function(_)))
}

/// Each expression, but for those in inner functions and classes, and in the test of a loop.
pub fn visit_block(statements: &[Stmt], visit: &mut impl FnMut(&Expr)) {
    for statement in statements {
        let (expr, blocks) = parts(statement);
        expr.filter(|_| !matches!(statement, Stmt::Loop { .. })).into_iter().for_each(|it| visit_expr(it, visit));
        blocks.into_iter().for_each(|block| visit_block(block, visit));
    }
}

pub fn visit_expr(expr: &Expr, visit: &mut impl FnMut(&Expr)) {
    visit(expr);
    match expr {
        Expr::Assign(assign) => visit_expr(&assign.value, visit),
        Expr::Collect { statements, .. } => visit_block(statements, visit),
        Expr::Decorated(..) | Expr::Class(_) | Expr::Element(_) => {}
        _ => operands(expr).into_iter().for_each(|operand| visit_expr(operand, visit)),
    }
}

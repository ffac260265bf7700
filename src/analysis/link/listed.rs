//! The modules that one file lists as routes, each with its path.

use super::paths;
use crate::analysis::domain::label::UnitId;
use crate::analysis::program::{Program, tree};
use crate::rules::models::routing::FileRoute;
use crate::syntax::ir::{Body, Constant, Expr};

pub(super) fn modules(program: &Program, row: &FileRoute, list: UnitId) -> Vec<(UnitId, String)> {
    let (body, mut found) = (program.function(list.body()).body(), Vec::new());
    tree::each_statement(&body.statements, &mut |statement| {
        tree::parts(statement).0.into_iter().for_each(|expr| gather(row, body, expr, "", &mut found));
    });
    let unit = |(file, route): (&str, String)| {
        let file = if file.starts_with('.') { file.to_owned() } else { format!("./{file}") };
        Some((program.modules.unit(&program.modules.script(&list.0, &file, false)?)?, route))
    };
    found.into_iter().filter_map(unit).collect()
}

fn gather(row: &FileRoute, body: &Body, expr: &Expr, prefix: &str, found: &mut Vec<(&'static str, String)>) {
    let mut prefix = prefix.to_owned();
    if let Expr::Call(call) = expr
        && let Some(listing) = row.lists.get(tree::last_name(body, &call.callee).as_str())
    {
        let text = |position: Option<usize>| match call.args.get(position?)?.value() {
            Expr::Constant(Constant::Text(text)) => Some(text.as_str()),
            _ => None,
        };
        prefix = paths::join(&prefix, text(listing.path).unwrap_or_default());
        found.extend(text(listing.file).map(|file| (file, prefix.clone())));
    }
    tree::operands(expr).into_iter().for_each(|inner| gather(row, body, inner, &prefix, found));
}

//! Old code that nothing used, and that a change hands to a router, a table or a library for the first time.

use rustc_hash::FxHashSet;

use super::change::Touched;
use super::code::Term;
use super::lookup::class_in;
use super::search::Search;
use super::tree::{last_name, operands};
use crate::analysis::domain::label::FunctionRef;
use crate::analysis::program::Program;
use crate::analysis::program::project::FileRole;
use crate::syntax::ir::{Arg, Expr, Name};
use crate::syntax::outline::visit_block;

impl<'a> Search<'a> {
    /// The functions and methods, with those inside them.
    pub fn first_used(&mut self, base: &Program, [old, new]: [&Touched; 2]) -> Vec<FunctionRef> {
        let (mut found, mut tried) = (Vec::new(), FxHashSet::default());
        for &function in new.affected.iter().filter(|it| new.edited.contains(it)) {
            for act in self.code(function).acts.iter().copied() {
                let given = act.call().into_iter().flat_map(|call| &call.args).map(Arg::value).flat_map(references);
                for reference in given.map(|it| act.with(it)) {
                    let name = last_name(self.body(function), reference.expr);
                    let was_named = || old.edited.iter().any(|it| base.function(*it).names(&name) && it.id != 0);
                    if !name.is_empty() && tried.insert(name) && !was_named() {
                        let mut own = self.functions_of(reference);
                        own.retain(|it| !new.edited.contains(it) && base.modules.unit(&it.unit.0).is_some());
                        if own.first().is_some_and(|it| is_unused(base, name, *it)) {
                            found.extend(own);
                        }
                    }
                }
            }
        }
        let inner: Vec<_> = found.iter().flat_map(|it| self.inside(*it).to_vec()).map(|(inner, _)| inner).collect();
        found.extend(inner);
        found.sort();
        found.dedup();
        found
    }

    fn functions_of(&mut self, reference: Term<'a>) -> Vec<FunctionRef> {
        let meaning = self.meaning(reference, &[]);
        let methods = meaning.classes.iter().flat_map(|term| {
            class_in(*term).into_iter().flat_map(|class| &class.members).filter_map(|member| match member.value {
                Some(Expr::Function(id)) => Some(FunctionRef { id, ..term.function }),
                _ => None,
            })
        });
        methods.chain(meaning.functions.iter().copied()).collect()
    }
}

/// What an argument hands over: `handler`, `views.Upload` in `views.Upload.as_view()`, or each of a list.
fn references(argument: &Expr) -> Vec<&Expr> {
    match argument {
        Expr::Variable(_) | Expr::Member(..) => vec![argument],
        Expr::Call(call) => match &call.callee {
            Expr::Member(class, ..) if call.args.is_empty() => references(class),
            _ => Vec::new(),
        },
        Expr::List(_) => operands(argument).into_iter().flat_map(references).collect(),
        _ => Vec::new(),
    }
}

/// Whether only its own file names it in the base, and gives it to no call.
fn is_unused(base: &Program, name: Name, function: FunctionRef) -> bool {
    let mut files = base.units().map(|unit| (unit, base.unit(unit))).filter(|it| it.1.role == FileRole::Application);
    files.all(|(unit, file)| {
        file.facts.functions.iter().zip(0..).filter(|(it, _)| it.names(&name)).all(|(it, id)| {
            let is_own = unit == function.unit && id == 0;
            let mut uses = false;
            visit_block(&it.body().statements, &mut |expr| {
                let is_it = |expr: &Expr| last_name(it.body(), expr) == name;
                uses |= match expr {
                    Expr::Call(call) if is_own => {
                        is_it(&call.callee) || call.args.iter().map(Arg::value).flat_map(references).any(is_it)
                    }
                    _ => !is_own && is_it(expr),
                };
            });
            !uses
        })
    })
}

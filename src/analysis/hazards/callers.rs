//! Finds a function's callers, and follows parameters up to them.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::code::Term;
use super::names::is_constructor;
use super::search::Search;
use super::tree::last_name;
use super::value::{Hole, Origin, Value};
use super::vocabulary::{HINTS, is_developers};
use crate::analysis::domain::label::FunctionRef;
use crate::analysis::limits::Limit;
use crate::analysis::output::EntryKind;
use crate::analysis::program::project::FileRole;
use crate::analysis::words::WORDS;
use crate::syntax::ir::{Expr, Name, Stmt};

impl<'a> Search<'a> {
    /// The holes, with each parameter replaced by what its callers give. One that has no caller stays.
    pub fn traced_up(&mut self, holes: Vec<Hole>) -> Vec<Hole> {
        let (mut found, mut level) = (Value::default(), holes);
        for climbed in 0..=Limit::BackwardCalls.most() {
            let mut above = Value::default();
            for mut hole in level {
                let Origin::Parameter(function, index, _) = hole.origin else {
                    found.add(hole);
                    continue;
                };
                if let Some(origin) = self.given_by_framework(function, index, &hole) {
                    found.add(Hole { origin, ..hole });
                    continue;
                }
                let callers = self.callers_of(function);
                let is_cut = callers.len() > Limit::Callers.most() || climbed == Limit::BackwardCalls.most();
                if callers.is_empty() || is_cut {
                    hole.marks.is_remote |= is_cut;
                    found.add(hole.clone());
                }
                let unvisited =
                    callers.iter().take(Limit::Callers.most()).filter(|call| !hole.calls.contains(&call.site()));
                for call in unvisited {
                    self.filled(std::slice::from_ref(&hole), function, *call)
                        .holes
                        .into_iter()
                        .for_each(|it| above.add(it));
                }
            }
            level = above.holes;
        }
        found.holes
    }

    fn given_by_framework(&mut self, function: FunctionRef, index: usize, hole: &Hole) -> Option<Origin> {
        let (entry, param) = (self.entry_of(function)?, &self.body(function).params[index]);
        let first = hole.source.split(['.', '[']).next().unwrap_or_default();
        // A dependency, the caller or the request's other members: what they hold is the application's.
        let is_supplied = (HINTS.request.has(first) && !self.is_request_object(function, index))
            || WORDS.identity.is_meant_by(first)
            || HINTS.supplied.matches(first)
            || param.default.iter().chain(&param.hint).any(|it| self.names_dependency(function, it));
        Some(match entry.kind {
            EntryKind::CommandLine => Origin::Operator,
            EntryKind::Queue | EntryKind::Page | EntryKind::Function => return None,
            _ if is_supplied => Origin::Data,
            _ => Origin::Handler,
        })
    }

    pub fn names_dependency(&self, function: FunctionRef, expr: &Expr) -> bool {
        HINTS.supplied.matches(&last_name(self.body(function), expr))
            || super::tree::operands(expr).into_iter().any(|inner| self.names_dependency(function, inner))
    }

    /// The calls and elements in the application's code that may run a function.
    pub fn callers_of(&mut self, function: FunctionRef) -> Rc<[Term<'a>]> {
        if let Some(known) = self.callers.get(&function) {
            return known.clone();
        }
        let (program, mut found) = (self.program, Vec::new());
        let header = &program.function(function).header;
        let name = if is_constructor(header.name) { header.class.unwrap_or_default() } else { header.name };
        let is_searched = |unit: &_| {
            let file = program.unit(*unit);
            matches!(file.role, FileRole::Application | FileRole::Imported)
                && program.language(*unit) == program.language(function.unit)
                && !is_developers(&file.path)
        };
        for unit in program.units().filter(|_| !name.is_empty()).filter(is_searched) {
            let functions = program.unit(unit).facts.functions.iter().zip(0..);
            for (_, id) in functions.filter(|(it, _)| it.mentions(&name)) {
                if found.len() <= Limit::Callers.most() && self.step() {
                    let code = self.code(FunctionRef { unit, id });
                    found.extend(code.acts.iter().filter(|act| self.may_run(**act, function, name)));
                }
            }
        }
        self.callers.entry(function).or_insert(found.into()).clone()
    }

    fn may_run(&mut self, act: Term<'a>, function: FunctionRef, name: Name) -> bool {
        match act.expr {
            Expr::Element(element) => {
                last_name(self.body(act.function), &element.tag) == name
                    && self.meaning(act.with(&element.tag), &[]).functions.contains(&function)
            }
            _ => self.called_name(act) == name && self.likely_targets(act).contains(&function),
        }
    }

    /// What a call runs, or for a method of an unknown object, the project's few functions of that name.
    pub fn likely_targets(&mut self, call: Term<'a>) -> Vec<FunctionRef> {
        let (targets, callee, name) = (self.targets(call), self.callee(call), self.called_name(call));
        if !targets.is_empty() || !callee.states.is_empty() || callee.is_imported || name.is_empty() {
            return targets;
        }
        let program = self.program;
        let index = self.namesakes.get_or_insert_with(|| {
            let mut index: FxHashMap<Name, Vec<FunctionRef>> = FxHashMap::default();
            for unit in program.units().filter(|unit| program.unit(*unit).role == FileRole::Application) {
                for (function, id) in program.unit(unit).facts.functions.iter().zip(0..) {
                    index.entry(function.header.name).or_default().push(FunctionRef { unit, id });
                }
            }
            index
        });
        let mut namesakes = index.get(&name).cloned().unwrap_or_default();
        namesakes.retain(|it| program.language(it.unit) == program.language(call.function.unit));
        // An abstract method only says that the others exist.
        if namesakes.len() <= Limit::Implementations.most() {
            let is_idle = |it: &Stmt| matches!(it, Stmt::Throw(..) | Stmt::Expr(Expr::Constant(_)));
            namesakes.retain(|it| !program.function(*it).body().statements.iter().all(is_idle));
        }
        // One short word, such as `send`, is the name of many libraries' methods too.
        let most = if crate::analysis::words::words(&name).len() > 1 { Limit::Implementations.most() } else { 1 };
        if namesakes.len() <= most { namesakes } else { Vec::new() }
    }
}

//! Follows a value backward through variables, members, literals and imports, to where it is made.

use rustc_hash::FxHashSet;

use super::code::{END, Term, Write};
use super::search::{Root, Search, Source};
use super::tree::{Holder, Path, any, prefixed, step_of};
use super::value::Marks;
use super::vocabulary::names_setting;
use crate::analysis::domain::label::{FunctionRef, Site, UnitId};
use crate::analysis::domain::word;
use crate::analysis::limits::Limit;
use crate::rules::models::Language;
use crate::syntax::ir::{Class, Entry, Expr, FunctionKind, Item, Name, Operator, Variable};

/// One walk from a use to its sources.
pub struct Lookup<'s, 'a> {
    search: &'s mut Search<'a>,
    /// Tests and types are weighed only for a value, not for a callee.
    weighs: bool,
    marks: Marks,
    seen: FxHashSet<(usize, Path)>,
    found: Vec<Source<'a>>,
}

impl<'a> Search<'a> {
    pub fn sources(&mut self, term: Term<'a>, path: &[Name], weighs: bool) -> Vec<Source<'a>> {
        Lookup::new(self, weighs).run(term, path, Lookup::follow)
    }

    /// The sources of a member of one of the class's instances.
    pub fn instance_sources(&mut self, class: Term<'a>, path: &[Name], weighs: bool) -> Vec<Source<'a>> {
        Lookup::new(self, weighs).run(class, path, Lookup::class_member)
    }

    /// The class that a function is a method of.
    pub fn class_of(&mut self, method: FunctionRef) -> Option<Term<'a>> {
        let name = self.program.function(method).header.class?;
        let code = self.code(self.parent(method)?);
        code.classes.iter().copied().find(|term| class_in(*term).is_some_and(|class| class.name == name))
    }

    /// Whether a function's first parameter is its receiver, as in a method of Python.
    pub fn takes_receiver(&self, function: FunctionRef) -> bool {
        let first = self.body(function).params.first();
        self.program.function(function).header.class.is_some()
            && first.is_some_and(|param| param.name == word!("self") || param.name == word!("cls"))
    }
}

pub fn class_in(term: Term<'_>) -> Option<&Class> {
    if let Expr::Class(class) = term.expr { Some(class) } else { None }
}

impl<'s, 'a> Lookup<'s, 'a> {
    fn new(search: &'s mut Search<'a>, weighs: bool) -> Self {
        Self { search, weighs, marks: Marks::default(), seen: FxHashSet::default(), found: Vec::new() }
    }

    /// Judging a test or a type on the way starts another walk, which may come back to this one.
    fn run(mut self, term: Term<'a>, path: &[Name], walk: fn(&mut Self, Term<'a>, &[Name])) -> Vec<Source<'a>> {
        self.search.walks += 1;
        if self.search.walks > Limit::BackwardWalks.most() {
            self.give_up(term, path)
        } else {
            walk(&mut self, term, path)
        }
        self.search.walks -= 1;
        self.found
    }

    fn give_up(&mut self, term: Term<'a>, path: &[Name]) {
        let cut = Marks { is_remote: true, ..Marks::default() };
        self.marked(cut, |it| it.end(Root::Free(Name::default()), path, term.site()));
    }

    fn end(&mut self, root: Root<'a>, path: &[Name], at: Site) {
        self.found.push(Source { root, path: path.into(), marks: self.marks, at });
    }

    fn marked(&mut self, marks: Marks, walk: impl FnOnce(&mut Self)) {
        let outer = self.marks;
        self.marks = outer.and(marks);
        walk(self);
        self.marks = outer;
    }

    fn named(&mut self, name: Name, walk: impl FnOnce(&mut Self)) {
        self.marked(Marks { is_setting: self.weighs && names_setting(&name), ..Marks::default() }, walk);
    }

    fn follow(&mut self, term: Term<'a>, path: &[Name]) {
        if path.len() > Limit::BackwardMembers.most() || !self.search.step() {
            return self.give_up(term, path);
        }
        if !self.seen.insert((term.id(), path.into())) {
            return;
        }
        match term.expr {
            Expr::Member(base, name, _) => {
                let names_upload = self.weighs && self.search.names_upload(term.with(base), *name);
                let follow = |it: &mut Self| it.follow(term.with(base), &prefixed(*name, path));
                self.marked(Marks { names_upload, ..Marks::default() }, |it| it.named(*name, follow));
            }
            Expr::Index(base, key, _) => self.follow(term.with(base), &prefixed(step_of(key), path)),
            Expr::Slice(inner) | Expr::Await(inner) | Expr::Yield(inner) | Expr::Decorated(_, inner, _) => {
                self.follow(term.with(inner), path)
            }
            Expr::Assign(assign) => self.follow(term.with(&assign.value), path),
            Expr::Sequence(parts) => parts.last().into_iter().for_each(|last| self.follow(term.with(last), path)),
            Expr::Choice(parts, _) => parts[1..].iter().for_each(|part| self.follow(term.with(part), path)),
            Expr::Binary(Operator::And, _, right, _) => self.follow(term.with(right), path),
            Expr::Binary(Operator::Or | Operator::Coalesce, left, right, _) => {
                [left, right].into_iter().for_each(|side| self.follow(term.with(side), path));
            }
            Expr::Variable(Variable::Local(slot)) => {
                self.variable(term, 0, self.search.body(term.function).locals[*slot as usize].name, path);
            }
            Expr::Variable(Variable::Outer { depth, name }) => self.variable(term, *depth, *name, path),
            Expr::Variable(Variable::Free(name)) => self.named(*name, |it| it.free(term, *name, path)),
            Expr::This | Expr::Super => self.receiver(term, Holder::This, path),
            Expr::Import(module) => self.import(term.site(), *module, path),
            Expr::Object(entries) if !path.is_empty() => self.entry(term, entries, path),
            Expr::List(items) if is_element(path) => self.item(term, items, path),
            Expr::Collect { pairs, .. } if is_element(path) || (*pairs && !path.is_empty()) => {
                let path = if *pairs { prefixed(word!("1"), &path[1..]) } else { path[1..].into() };
                let code = self.search.code(term.function);
                code.yields.iter().filter(|(id, _)| *id == term.id()).for_each(|(_, item)| self.follow(*item, &path));
            }
            Expr::Class(_) if !path.is_empty() => self.class_member(term, path),
            _ => self.end(Root::Made(term), path, term.site()),
        }
    }

    pub(super) fn entry(&mut self, object: Term<'a>, entries: &'a [Entry], path: &[Name]) {
        for entry in entries.iter().rev() {
            match entry {
                Entry::Named(name, value) if *name == path[0] => return self.follow(object.with(value), &path[1..]),
                Entry::Named(..) if path[0] != any() => {}
                Entry::Named(_, value) | Entry::Computed(_, value) => self.follow(object.with(value), &path[1..]),
                Entry::Spread(more) => self.follow(object.with(more), path),
            }
        }
    }

    fn item(&mut self, list: Term<'a>, items: &'a [Item], path: &[Name]) {
        let is_fixed = items.iter().all(|item| matches!(item, Item::One(_)));
        let position = path[0].parse::<usize>().ok().filter(|_| is_fixed);
        for (_, item) in items.iter().enumerate().filter(|(at, _)| position.is_none_or(|wanted| wanted == *at)) {
            match item {
                Item::One(item) => self.follow(list.with(item), &path[1..]),
                Item::Spread(more) => self.follow(list.with(more), &prefixed(any(), &path[1..])),
            }
        }
    }

    /// Goes out to the function that owns the variable, past the tests in each function on the way.
    fn variable(&mut self, used: Term<'a>, depth: u32, name: Name, path: &[Name]) {
        let (mut function, mut order, mut marks) = (used.function, used.order, Marks::default());
        for level in (0..=depth).rev() {
            if self.weighs {
                marks = marks.and(self.search.tested(function, order, Holder::Variable(level, name), path));
            }
            let Some(parent) = self.search.parent(function).filter(|_| level > 0) else { break };
            let made = self.search.code(parent).closures.iter().find(|(id, _)| *id == function.id).map(|it| it.1.order);
            (function, order) = (parent, made.filter(|_| parent.id != 0).unwrap_or(END));
        }
        let is_receiver = self.search.takes_receiver(function) && self.search.body(function).params[0].name == name;
        self.marked(marks, |it| match is_receiver {
            true => it.receiver(Term { function, order, ..used }, Holder::Variable(0, name), path),
            false => it.named(name, |it| it.own_variable(function, order, name, path, used.site())),
        });
    }

    fn own_variable(&mut self, function: FunctionRef, order: u32, name: Name, path: &[Name], at: Site) {
        let (code, body, holder) = (self.search.code(function), self.search.body(function), Holder::Variable(0, name));
        let parameter = body.params.iter().position(|param| body.locals[param.slot as usize].name == name);
        // A function is often declared above the variables that it reads.
        let is_set = || code.writes.iter().any(|write| write.holder == holder && write.value.order < order);
        let order = if parameter.is_some() || is_set() { order } else { END };
        let (writes, is_complete) = self.search.reaching(function, order, holder, path);
        if let Some(index) = parameter.filter(|_| !is_complete) {
            let hint = body.params[index].hint.as_ref().map(|expr| Term { expr, function, order: 0, span: at.span });
            let marks = hint.filter(|_| self.weighs).map(|hint| self.search.typed(hint, path)).unwrap_or_default();
            self.marked(marks, |it| it.end(Root::Parameter(function, index), path, at));
        }
        writes.into_iter().rev().for_each(|write| self.written(&code.writes[write], name, path));
        let is_shared =
            body.locals.iter().any(|it| it.name == name && it.sharing != crate::syntax::ir::Sharing::Private);
        // A callee is seldom replaced from inside another function, and every import would pay for the search.
        if is_shared && (self.weighs || self.found.is_empty()) {
            for &(inner, depth) in self.search.inside_using(function, name).iter() {
                self.all_writes(inner, Holder::Variable(depth, name), name, path);
            }
        }
    }

    fn all_writes(&mut self, function: FunctionRef, holder: Holder, name: Name, path: &[Name]) {
        let code = self.search.code(function);
        let writes = code.writes.iter().filter(|write| write.holder == holder && bears_on(write, path));
        writes.for_each(|write| self.written(write, name, path));
    }

    fn written(&mut self, write: &Write<'a>, name: Name, path: &[Name]) {
        let rest = path.get(write.path.len()..).unwrap_or_default();
        let hint = write.hint.map(|hint| write.value.with(hint));
        let marks = hint.filter(|_| self.weighs).map(|hint| self.search.typed(hint, rest)).unwrap_or_default();
        self.marked(marks, |it| match (write.value.expr, hint) {
            (Expr::Unknown, Some(hint)) if !it.weighs => it.end(Root::Declared(name, hint), rest, write.value.site()),
            (Expr::Unknown | Expr::Constant(crate::syntax::ir::Constant::Null), _) => {}
            _ if write.is_each => it.follow(write.value, &prefixed(any(), rest)),
            _ => it.follow(write.value, rest),
        });
    }

    fn free(&mut self, term: Term<'a>, name: Name, path: &[Name]) {
        let marks = if self.weighs {
            self.search.tested(term.function, term.order, Holder::Free(name), path)
        } else {
            Marks::default()
        };
        self.marked(marks, |it| {
            let before = it.found.len();
            it.all_writes(term.function, Holder::Free(name), name, path);
            if it.search.program.language(term.function.unit) == Language::Python {
                it.starred(term.function.unit, &prefixed(name, path), term.site());
            }
            if it.found.len() == before {
                it.end(Root::Free(name), path, term.site());
            }
        });
    }

    fn receiver(&mut self, used: Term<'a>, holder: Holder, path: &[Name]) {
        let is_own = |it: &FunctionRef| self.search.program.function(*it).header.kind != FunctionKind::Arrow;
        let method = self.search.program.enclosing(used.function).find(is_own).unwrap_or(used.function);
        let marks =
            if self.weighs { self.search.tested(used.function, used.order, holder, path) } else { Marks::default() };
        self.marked(marks, |it| {
            let code = it.search.code(used.function);
            let (writes, is_complete) = it.search.reaching(used.function, used.order, holder, path);
            writes.into_iter().rev().for_each(|write| it.written(&code.writes[write], Name::default(), path));
            let before = it.found.len();
            if let Some(class) = it.search.class_of(method).filter(|_| !is_complete && !path.is_empty()) {
                it.class_member(class, path);
            }
            if !is_complete && it.found.len() == before {
                let name = if let Holder::Variable(_, name) = holder { name } else { word!("this") };
                it.end(Root::Free(name), path, used.site());
            }
        });
    }

    /// What the class declares, what its methods assign, or else what it inherits.
    fn class_member(&mut self, term: Term<'a>, path: &[Name]) {
        let (Some(class), Some(name)) = (class_in(term), path.first().copied()) else { return };
        let (term, before) = (Term { order: END, ..term }, self.found.len());
        let member = class.members.iter().rfind(|member| member.name == name);
        let hint = member.and_then(|member| member.hint.as_ref()).map(|hint| term.with(hint));
        let marks = hint.filter(|_| self.weighs).map(|hint| self.search.typed(hint, &path[1..])).unwrap_or_default();
        self.marked(marks, |it| {
            match member.and_then(|member| Some((member, member.value.as_ref()?))) {
                Some((member, Expr::Function(id))) if member.kind == crate::syntax::ir::MemberKind::Getter => {
                    let code = it.search.code(FunctionRef { id: *id, ..term.function });
                    code.returns.iter().for_each(|returned| it.follow(*returned, &path[1..]));
                }
                // A call in a class's body declares a column or a field, which holds what was stored in it.
                Some((_, Expr::Call(_))) if it.weighs && !class.bases.is_empty() && !names_setting(&name) => {}
                Some((_, Expr::Constant(crate::syntax::ir::Constant::Null))) | None => {}
                Some((_, value)) => it.follow(term.with(value), &path[1..]),
            }
            if !member.is_some_and(|member| matches!(member.value, Some(Expr::Function(_)))) {
                it.assigned_by_methods(term, class, path);
            }
            if let Some(hint) = hint.filter(|_| it.found.len() == before || !it.weighs) {
                it.end(Root::Declared(name, hint), &path[1..], term.site());
            }
        });
        if self.found.len() == before && member.is_none() {
            class.bases.iter().for_each(|base| self.follow(term.with(base), path));
            // A library's class says nothing of what an instance holds.
            let inherited = self.found.split_off(before).into_iter();
            self.found
                .extend(inherited.filter(|it| !self.weighs || !matches!(it.root, Root::Library(_) | Root::Free(_))));
        }
    }

    fn assigned_by_methods(&mut self, term: Term<'a>, class: &Class, path: &[Name]) {
        let program = self.search.program;
        for &(function, _) in self.search.inside_using(term.function, path[0]).iter() {
            let is_method = |it: FunctionRef| program.function(it).header.class == Some(class.name);
            if program.enclosing(function).any(is_method) {
                let named = self.search.takes_receiver(function).then(|| self.search.body(function).params[0].name);
                self.all_writes(function, named.map_or(Holder::This, |name| Holder::Variable(0, name)), path[0], path);
            }
        }
    }

    fn import(&mut self, at: Site, import: Name, path: &[Name]) {
        let before = self.found.len();
        let Some(module) = self.search.program.module_named(at.function.unit, &import) else {
            let is_own = import.starts_with(['.', '~', '#', '$']) || import.starts_with("@/");
            let name = import.strip_prefix("node:").map_or(import, Name::from);
            let path = path.strip_prefix(&[word!("default")]).unwrap_or(path);
            return self
                .named(name, |it| it.end(if is_own { Root::Free(name) } else { Root::Library(name) }, path, at));
        };
        let stem = import.rsplit(['/', '.']).next().unwrap_or_default().into();
        self.named(stem, |it| {
            it.module_member(module, path, at);
            if it.found.len() == before {
                it.end(Root::Free(stem), path, at);
            }
        });
    }

    fn module_member(&mut self, module: Name, path: &[Name], at: Site) {
        let (modules, before) = (&self.search.program.modules, self.found.len());
        if !self.seen.insert((module.as_char_ptr() as usize, path.into())) {
            return;
        }
        match (modules.unit(&module), path.split_first()) {
            (Some(unit), _) if self.search.program.language(unit) != Language::Python => self.exported(unit, path, at),
            (unit, Some((name, rest))) => {
                if let Some(unit) = unit {
                    self.own_variable(unit.body(), END, *name, rest, at);
                    self.starred(unit, path, at);
                }
                let inner = modules.python_package(module).and_then(|folder| modules.python_in(folder, name));
                if let Some(inner) = inner.filter(|_| self.found.len() == before) {
                    self.module_member(inner, rest, at);
                }
            }
            _ => {}
        }
    }

    fn starred(&mut self, unit: UnitId, path: &[Name], at: Site) {
        for import in self.search.code(unit.body()).imports_all.clone() {
            if let Some(module) = self.search.program.module_named(unit, &import) {
                self.module_member(module, path, at);
            }
        }
    }

    fn exported(&mut self, unit: UnitId, path: &[Name], at: Site) {
        let code = self.search.code(unit.body());
        if let Some((_, value)) = code.exports.iter().find(|(name, _)| path.first() == Some(name)) {
            return self.follow(*value, &path[1..]);
        }
        let (path, exports) = (path.strip_prefix(&[word!("default")]).unwrap_or(path), word!("exports"));
        self.all_writes(unit.body(), Holder::Free(word!("module")), exports, &prefixed(exports, path));
        self.all_writes(unit.body(), Holder::Free(exports), exports, path);
        self.starred(unit, path, at);
    }
}

impl Search<'_> {
    /// The function's writes that may be what a use reads, the latest first, and whether one of them always is.
    fn reaching(&mut self, function: FunctionRef, order: u32, holder: Holder, path: &[Name]) -> (Vec<usize>, bool) {
        let (code, mut found) = (self.code(function), Vec::new());
        for (index, write) in code.writes.iter().enumerate().rev() {
            if write.holder == holder && bears_on(write, path) && code.may_reach(write, order) {
                found.push(index);
                if !write.adds && path.starts_with(&write.path) && code.always_precedes(write, order) {
                    return (found, true);
                }
            }
        }
        (found, false)
    }
}

fn is_element(path: &[Name]) -> bool {
    path.first().is_some_and(|step| *step == any() || step.parse::<usize>().is_ok())
}

/// Whether a write gives the member that is read, or an element of it.
fn bears_on(write: &Write, path: &[Name]) -> bool {
    let agree = write.path.iter().zip(path).all(|(written, read)| written == read || [written, read].contains(&&any()));
    agree && write.path.iter().skip(path.len()).all(|step| *step == any())
}

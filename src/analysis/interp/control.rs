//! Starting and ending a run, and the small steps that all of the interpreter takes.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::budget::Budget;
use super::frame::Frame;
use super::journal::Journal;
use super::machine::{Machine, Parts};
use super::world::{Definitions, World};
use crate::analysis::domain::digest;
use crate::analysis::domain::heap::{Heap, Kind, Object};
use crate::analysis::domain::known::Known;
use crate::analysis::domain::label::{Moment, Site, activations};
use crate::analysis::domain::reads::{Read, Table};
use crate::analysis::domain::value::{ObjectId, Value};
use crate::analysis::limits::Limit;
use crate::analysis::program::Program;
use crate::rules::models::{Language, Library};
use crate::syntax::ir::{Name, Span};

impl<'a, P: Parts> Machine<'a, P> {
    pub fn loading(program: &'a Program<'a>) -> Self {
        Self {
            program,
            heap: Heap::default(),
            world: None,
            modules: Cow::Owned(Table::new(Read::Module, FxHashMap::default())),
            definitions: Definitions::default(),
            evaluated: 0,
            journal: Journal::default(),
            handler: None,
            known: Known::default(),
            alive: true,
            thrown: Vec::new(),
            thrown_before_receiver: 0,
            written: &[],
            site: Site { function: program.first_unit().body(), span: Span::default() },
            stack: None,
            depth: 0,
            branches: 0,
            import_depth: 0,
            loader: Default::default(),
            nesting: 0,
            budget: Budget::up_to(Limit::ModuleSteps),
            remembered: FxHashMap::default(),
            taint: Default::default(),
            access: Default::default(),
            link: Default::default(),
            deeds: Default::default(),
        }
    }

    pub fn into_world(self) -> World<'a> {
        World::new(self.program, self.heap.into_shared(), self.definitions, self.modules.into_owned())
    }

    pub fn over(world: &'a World<'a>) -> Self {
        let (heap, modules) = (Heap::over(&world.heap), Cow::Borrowed(&world.modules));
        Self { heap, world: Some(world), modules, budget: Budget::default(), ..Self::loading(world.program) }
    }

    /// Ends one middleware. What it cost and which calls it made have no bearing on what comes next.
    pub fn end_stage(&mut self) {
        (self.budget, self.remembered, self.thrown, self.journal.passed_errors) = Default::default();
    }

    /// Starts afresh on a piece of set-up code, with a budget of its own.
    pub fn restart(&mut self, site: Site) {
        (self.known, self.loader) = Default::default();
        self.heap.name_after(digest(site.function));
        self.renew_budget(site);
    }

    /// Goes on along the same path, so that costly middleware does not starve the handler.
    pub fn renew_budget(&mut self, site: Site) {
        self.budget.limit = match () {
            () if self.is_loading() => Limit::ModuleSteps,
            () if self.follows_stores() => Limit::StoreSteps,
            () => Limit::Steps,
        };
        self.budget.halvings = self.world.map_or(0, |world| world.halvings);
        self.budget.ceiling = self.budget.steps_in(self.budget.limit);
        (self.site, self.budget.steps, self.alive) = (site, 0, true);
        if self.is_side_run() {
            self.budget.shrink_reserves();
        }
    }

    pub fn renew_budget_for_layer(&mut self, site: Site) {
        self.renew_budget(site);
        // Its guards serve many routes, and are looked for only in the first run.
        self.budget.halvings *= u32::from(self.follows_stores());
        (self.budget.ceiling, self.budget.limit) =
            (self.budget.steps_in(Limit::MiddlewareSteps), Limit::MiddlewareSteps);
        self.budget.shrink_reserves();
    }

    pub fn is_in_branch(&self) -> bool {
        self.branches > self.journal.branches_at_start
    }

    pub fn is_loading(&self) -> bool {
        self.world.is_none()
    }

    /// An input has met the limit. The report names the handler or the middleware, or else the set-up code.
    pub fn note_limit(&self, limit: Limit) {
        let limit = self.budget.named(limit);
        let callees = || activations(&self.stack).map(|call| call.callee).filter(|_| !self.is_loading());
        let named = callees().find(|callee| self.handler == Some(*callee)).or_else(|| callees().last());
        self.journal.note_limit(named.map_or(self.site, |callee| self.program.site(callee)), limit);
        if named.is_some() {
            self.journal.note_met(self.site.function, limit);
        }
    }

    pub fn here(&self) -> Moment {
        Moment { site: self.site, stack: self.stack.clone() }
    }

    pub(super) fn go_to(&mut self, frame: &Frame, span: Span) {
        self.site = Site { function: frame.function, span };
    }

    pub fn language(&self) -> Language {
        self.program.language(self.site.function.unit)
    }

    pub fn is_python(&self) -> bool {
        self.language() == Language::Python
    }

    pub fn library(&self) -> &'a Library {
        self.program.library(self.language())
    }

    pub fn allocate(&mut self, kind: Kind) -> ObjectId {
        self.heap.add(Object { kind, depth: self.branches, ..Object::default() })
    }

    pub fn new_list(&mut self, items: Vec<Value>) -> Value {
        self.heap.add(Object { kind: Kind::List, items, depth: self.branches, ..Object::default() }).into()
    }

    pub fn new_object(&mut self, fields: Vec<(Name, Value)>) -> Value {
        self.heap.add(Object { fields: fields.into(), depth: self.branches, ..Object::default() }).into()
    }

    /// Runs code that may or may not be reached, and then goes on as if it had not been.
    pub fn aside<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        let (known, alive) = (self.known.clone(), self.alive);
        self.branches += 1;
        let result = run(self);
        self.branches -= 1;
        (self.known, self.alive) = (known, alive);
        result
    }
}

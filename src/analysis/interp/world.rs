//! What loading the program leaves behind.

use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

use super::sharing::Holders;
use crate::analysis::domain::fingerprint;
use crate::analysis::domain::heap::SharedHeap;
use crate::analysis::domain::label::{FunctionRef, Site, UnitId};
use crate::analysis::domain::reads::{Goal, Read, Table, Watched};
use crate::analysis::domain::value::{Closure, ObjectId, Value};
use crate::analysis::limits::Limit;
use crate::analysis::program::Program;
use crate::rules::models::wiring::ErrorHandler;
use crate::syntax::ir::Name;

/// The program once its modules have loaded. Nothing changes it afterwards.
pub struct World<'a> {
    pub program: &'a Program<'a>,
    pub(super) heap: SharedHeap,
    pub definitions: Watched<Definitions>,
    pub(super) modules: Table<UnitId, ModuleState>,
    /// The project's methods and exported functions by name, for calls that nothing else resolves.
    pub(super) by_name: Table<Name, Vec<Arc<Closure>>>,
    pub(super) references: Watched<ReferenceCache>,
    /// How many times its handlers' steps are halved. The key of each run holds it.
    pub halvings: u32,
}

impl<'a> World<'a> {
    pub(super) fn new(
        program: &'a Program<'a>,
        heap: SharedHeap,
        definitions: Definitions,
        modules: Table<UnitId, ModuleState>,
    ) -> Self {
        Self {
            program,
            heap,
            by_name: Table::new(Read::Namesakes, definitions.by_name(program)),
            definitions: Watched::untracked(definitions),
            modules,
            references: Watched::untracked(ReferenceCache::default()),
            halvings: 0,
        }
    }

    /// Each route pays for all that it calls, so only fewer steps keep a program with very many routes within a push's time.
    pub fn serving(self, routes: usize) -> Self {
        Self { halvings: (routes.saturating_sub(1) / Limit::CrowdedRoutes.most()).min(2) as u32, ..self }
    }

    pub fn classes(&self) -> &[ObjectId] {
        &self.definitions.read_as(Read::Classes).classes
    }

    pub fn error_handlers(&self) -> &[(Arc<ErrorHandler>, Value, Option<Value>)] {
        &self.definitions.read_as(Read::ErrorHandlers).error_handlers
    }

    /// A fingerprint of what a run finds here when it makes this read.
    pub fn answer(&self, read: Read) -> u64 {
        // Name each new field here. One that runs can reach must note its reads: make it a `Table` or `Watched`.
        let Self { program, heap, definitions: _, modules, by_name, references: _, halvings: _ } = self;
        let function = |key| program.function_with(key);
        match read {
            Read::Module(key) => modules.answer(key),
            Read::Namesakes(key) => by_name.answer(key),
            Read::Classes => fingerprint(self.classes()),
            Read::ErrorHandlers => fingerprint(self.error_handlers()),
            Read::LeadsTo(key, goal) => fingerprint(function(key).map(|it| self.leads_to(it, goal))),
            _ => heap.answer(read).or_else(|| program.answer(read)).expect("each read that is stored has an answer"),
        }
    }
}

/// What a function names, told without running it.
#[derive(Default)]
pub struct References {
    /// A request or a caller that nobody needs to hand to it, its module's variables, and what those hold.
    pub goals: Vec<Goal>,
    pub functions: Vec<FunctionRef>,
}

/// Each answer follows from the world alone, so runs may share them.
#[derive(Default)]
pub struct ReferenceCache {
    pub direct: Mutex<FxHashMap<FunctionRef, Arc<References>>>,
    pub answers: Mutex<FxHashMap<(FunctionRef, Goal), bool>>,
    pub holders: OnceLock<Holders>,
    pub ways_to: Mutex<FxHashMap<Goal, Arc<FxHashSet<Goal>>>>,
}

#[derive(Clone, Copy, Hash)]
pub struct ModuleState {
    pub scope: ObjectId,
    /// CommonJS's `module`.
    pub module: ObjectId,
    pub loading: bool,
}

#[derive(Clone, Default)]
pub struct Definitions {
    /// The first closure made of each function, and the first class of each definition.
    pub closures: Vec<Arc<Closure>>,
    pub classes: Vec<ObjectId>,
    /// Each function that a project's wrapper made from another.
    pub wrappers: Vec<Arc<Closure>>,
    /// The functions that set-up code leaves running, as threads or on timers.
    pub background: Vec<Value>,
    /// The functions that get the errors which a handler lets out, each with the class that it asks for.
    pub error_handlers: Vec<(Arc<ErrorHandler>, Value, Option<Value>)>,
    functions_seen: FxHashSet<FunctionRef>,
    classes_seen: FxHashSet<Site>,
}

impl Definitions {
    pub(super) fn note_closure(&mut self, closure: &Arc<Closure>) {
        if self.functions_seen.insert(closure.function) {
            self.closures.push(closure.clone());
        }
    }

    pub(super) fn note_class(&mut self, class: ObjectId, site: Site) {
        if self.classes_seen.insert(site) {
            self.classes.push(class);
        }
    }

    fn by_name(&self, program: &Program) -> FxHashMap<Name, Vec<Arc<Closure>>> {
        let mut by_name: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for closure in &self.closures {
            let header = &program.function(closure.function).header;
            if header.parent == Some(0) {
                by_name.entry(header.name).or_default().push(closure.clone());
            }
        }
        by_name
    }
}

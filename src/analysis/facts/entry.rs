//! All that is kept of one entry point's run.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::hurdles::Hurdle;
use super::reached::{Access, Detour, Flow, Neglected};
use super::resources::Resources;
use super::stores::{Holder, Store, Write};
use crate::analysis::domain::digest;
use crate::analysis::domain::known::{Guards, Passed};
use crate::analysis::domain::label::{FunctionRef, Origin, Site, Source, UnitId};
use crate::analysis::limits::Limit;
use crate::analysis::output::{Conduct, Exemption};
use crate::rules::models::routing::EntryKind;
use crate::syntax::ir::Name;

/// It borrows nothing from the run, and names files by their paths.
#[derive(Serialize, Deserialize)]
pub struct EntryFacts {
    pub declared: Declared,
    /// The guards that stand between a caller and the handler's work.
    pub guards: Vec<Passed>,
    pub seen: Seen,
    /// Empty but for its contacts, unless it is an HTTP route.
    pub conduct: Arc<Conduct>,
}

/// What an entry point's plan says of it.
#[derive(Serialize, Deserialize)]
pub struct Declared {
    pub kind: EntryKind,
    pub framework: Name,
    pub method: String,
    pub route: String,
    pub keyed_as: Option<String>,
    /// The function that handles the request, under any wrappers.
    pub function: Option<FunctionRef>,
    pub handler: Site,
    pub registration: Site,
    /// The project's wrappers around the handler, and where each is applied.
    pub wrappers: Vec<(FunctionRef, Site)>,
    pub standing: Standing,
    /// Entry points that were declared together have the same group.
    pub group: u64,
}

#[derive(Clone, Copy, PartialEq, Hash, Serialize, Deserialize)]
pub enum Standing {
    /// A route that the program declares, so that its guards are known.
    Declared,
    /// A handler known only by its form. Its route and its guards are not known.
    Recognised,
    /// Middleware or a page's code, which is run for its flows and is no route.
    Unlisted,
}

/// What a run, or the loading of the modules, came upon.
#[derive(Default, Serialize, Deserialize)]
pub struct Seen {
    pub flows: Vec<Flow>,
    /// The flows of a file that is run as a page, which another entry point may show better.
    pub page_flows: Vec<Flow>,
    pub answered: Vec<super::pages::Answered>,
    pub accesses: Vec<Access>,
    /// How many accesses and sinks it reached.
    pub work: usize,
    /// The guards in force when the handler began.
    pub at_start: Guards,
    pub neglected: Vec<Neglected>,
    /// What can turn the caller away, in the order in which each ended.
    pub hurdles: Vec<Hurdle>,
    /// The names of its layers, and of the functions that it calls which are named like guards.
    pub gates: Vec<Name>,
    /// At how many places it can answer 401 or 403.
    pub denials: usize,
    /// The marks on its handler that ask for a role, each with its key, and the keys that its middleware read.
    pub marks: Vec<(Name, Passed)>,
    pub marks_read: Vec<Name>,
    pub alone: super::Alone,
    pub asides: super::Asides,
    /// Each key or record that was given, with the caller, to a function that is named after permissions.
    pub consulted: Vec<(Site, Source)>,
    /// The ids that it reads from the request, and those that its handler gives to calls which are not followed.
    pub ids: Vec<Source>,
    pub ids_handed_on: Vec<Source>,
    pub detours: Vec<Detour>,
    /// A call that is not followed was given both an input and the caller, and so may tie the one to the other.
    pub hands_on_caller: bool,
    /// The units with a function that tests the caller, and returns an object whichever way that goes.
    pub answers_by_object: Vec<UnitId>,
    /// Middleware that bugb can see nothing of.
    pub opaque: Vec<Name>,
    /// The framework was told that the route needs no guard.
    pub opted_out: bool,
    pub(in crate::analysis) exemption: Exemption,
    /// The handler asks whether anyone is signed in, whatever comes of it.
    pub looks_for_caller: bool,
    /// bugb saw the handler only throw or refuse, so it may have stopped following it too soon.
    pub never_serves: bool,
    /// The handler reads a part of the request.
    pub reads_input: bool,
    /// The functions whose bodies it read.
    pub called: FxHashSet<FunctionRef>,
    /// The holders of stores that it read, but for the objects that loading left.
    pub holders_read: Vec<Holder>,
    /// The inputs that it put into stores, but for those in `accesses`.
    pub writes: Vec<Write>,
    /// The accesses whose records were given to a call that only the reserve paid for.
    pub far_records: FxHashSet<u32>,
    /// The limits that an input met.
    pub limits: Vec<(Site, Limit)>,
    /// The functions in which one was met, or that it kept the run out of.
    pub limits_met: FxHashSet<(FunctionRef, Limit)>,
    /// The function that made a call which a limit cut off, with the callee and each other that was left unfinished.
    pub cut_calls: FxHashSet<(FunctionRef, FunctionRef)>,
    /// A limit cut off a call that may hold a guard.
    pub starved: bool,
    /// Its labels count the snapshot's stores from this one.
    #[serde(skip)]
    pub first_store: usize,
}

impl Seen {
    /// Adds the flows of a further run for the same entry point, and the limits that it met.
    pub fn take_flows_of(&mut self, other: Self) {
        self.flows.extend(other.flows);
        self.limits.extend(other.limits);
        self.limits_met.extend(other.limits_met);
    }

    pub fn has_read(&self, holder: Holder) -> bool {
        match holder {
            Holder::Service(class, _) => self.holders_read.contains(&Holder::Service(class, None)),
            _ => self.holders_read.contains(&holder),
        }
    }

    /// Whether the handler limits a query to the caller's records.
    pub fn uses_caller(&self) -> bool {
        let mut filters = self.accesses.iter().filter(|access| access.in_handler).flat_map(|access| &access.filter);
        filters.any(|(_, label)| label.source.origin == Origin::Identity)
    }
}

/// All that the audits know of a snapshot.
#[derive(Default)]
pub struct SnapshotFacts {
    pub entries: Vec<EntryFacts>,
    /// The stores that were written, by the positions that labels give them.
    pub stores: Vec<Store>,
    pub loading: Seen,
    pub resources: Resources,
}

impl SnapshotFacts {
    /// Adds another subproject's. A file that both hold has its entry points once.
    pub fn absorb(&mut self, mut other: Self) {
        let identity = |it: &Declared| (it.handler, it.registration, digest((&it.method, &it.route)));
        let known: FxHashSet<_> = self.entries.iter().map(|entry| identity(&entry.declared)).collect();
        other.entries.retain(|entry| !known.contains(&identity(&entry.declared)));
        drop_reached(&mut self.entries, &other.entries);
        drop_reached(&mut other.entries, &self.entries);
        other.entries.iter_mut().for_each(|entry| entry.seen.first_store = self.stores.len());
        self.entries.append(&mut other.entries);
        self.stores.append(&mut other.stores);
        self.loading.take_flows_of(other.loading);
        self.resources.absorb(other.resources);
    }
}

/// A handler is known only by its form while no route reaches it, and another subproject's route may.
fn drop_reached(entries: &mut Vec<EntryFacts>, others: &[EntryFacts]) {
    let routes = || others.iter().filter(|other| other.declared.standing == Standing::Declared);
    entries.retain(|entry| {
        let function = entry.declared.function.filter(|_| entry.declared.standing == Standing::Recognised);
        function.is_none_or(|function| routes().all(|route| !route.seen.called.contains(&function)))
    });
}

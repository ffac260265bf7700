//! What the interpreter itself notes of a run.

use std::cell::RefCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::gathered::Filling;
use super::handler::{Served, Waiting};
use crate::analysis::domain::known::Known;
use crate::analysis::domain::label::{FunctionRef, Label, Site};
use crate::analysis::domain::reads::Goal;
use crate::analysis::domain::value::{ObjectId, Value};
use crate::analysis::facts::{Holder, Seen, Write};
use crate::analysis::limits::Limit;
use crate::syntax::ir::Name;

/// The kind of a library's store, and a digest of what its key is.
pub type Key = (Name, u64);

#[derive(Clone, Default)]
pub struct Journal {
    /// What held when the handler began, and when it ended without refusing.
    pub at_start: Option<Known>,
    pub at_end: Option<Known>,
    pub(super) served: Option<Served>,
    pub(super) waiting: Option<Waiting>,
    /// How many branches its wrappers had open then.
    pub(super) branches_at_start: u32,
    /// What held at each call of a promise's `resolve`.
    pub(super) resolved: Vec<(ObjectId, Known)>,
    /// How many paths ended by throwing.
    pub(super) throws: u32,
    /// The errors that hold an input, and were handed to the framework.
    pub(super) passed_errors: Vec<Value>,
    /// Those that passed an `except` which may have caught them.
    pub(super) maybe_caught: Vec<Value>,
    /// The call in progress, or one around it, is paid for by the reserve for the caller.
    pub is_far: bool,
    /// The run is of a file's code that makes a page, and the code that is running is a template's.
    pub is_page: bool,
    pub is_rendering: bool,
    /// The steps of that page's functions that have ended.
    pub(super) page_steps: u32,
    pub(super) far_records: FxHashSet<u32>,
    pub called: FxHashSet<FunctionRef>,
    limits: RefCell<Vec<(Site, Limit)>>,
    /// The functions in which a limit was met, or that it kept the run out of.
    met: RefCell<FxHashSet<(FunctionRef, Limit)>>,
    /// The function that made a call which a limit cut off, with the callee and each other that was left unfinished.
    pub(super) cut_calls: FxHashSet<(FunctionRef, FunctionRef)>,
    /// Each object that was given an input which it did not hold, in order.
    pub(super) gains: Vec<ObjectId>,
    pub(super) gained: FxHashSet<(ObjectId, Option<Name>, u64)>,
    /// Where inputs were put that code can find without being handed them.
    pub(super) shared_inputs: Vec<Goal>,
    pub(super) writes: Vec<Write>,
    pub(super) holders_read: Vec<Holder>,
    /// Every signed-in route reads these, so they count as read only if something of the caller's reaches a sink.
    pub(super) holders_of_caller: Vec<Holder>,
    pub caller_reaches_sink: bool,
    /// The objects of this run that stand for an injected service, or for a container in one.
    pub(super) services: FxHashMap<ObjectId, Holder>,
    /// What this run wrote to each of the libraries' stores.
    pub(super) in_transit: Vec<(Key, Label)>,
    /// The kinds of those stores that it has read.
    pub(super) kinds_read: FxHashSet<Name>,
    pub(super) fillings: Vec<Filling>,
    /// A limit cut off a call that may hold a guard.
    pub(super) starved: bool,
}

impl Journal {
    /// Whether some object was given an input.
    pub fn has_gained(&self) -> bool {
        !self.gains.is_empty()
    }

    pub(super) fn note_limit(&self, site: Site, limit: Limit) {
        let mut limits = self.limits.borrow_mut();
        if !limits.contains(&(site, limit)) {
            limits.push((site, limit));
        }
    }

    pub(super) fn note_met(&self, function: FunctionRef, limit: Limit) {
        self.met.borrow_mut().insert((function, limit));
    }

    pub fn report(self, seen: &mut Seen) {
        seen.at_start = self.at_start.map(|known| known.guards.clone()).unwrap_or_default();
        seen.limits = self.limits.into_inner();
        (seen.limits_met, seen.cut_calls) = (self.met.into_inner(), self.cut_calls);
        seen.far_records = self.far_records;
        (seen.writes, seen.holders_read) = (self.writes, self.holders_read);
        seen.holders_read.extend(self.holders_of_caller.into_iter().filter(|_| self.caller_reaches_sink));
        (seen.called, seen.starved) = (self.called, self.starved);
    }
}

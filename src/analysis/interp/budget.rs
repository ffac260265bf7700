//! The work that a run has done, and how much more it may do.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::repeats::Repeats;
use crate::analysis::domain::heap::Cell;
use crate::analysis::domain::known::Known;
use crate::analysis::domain::label::FunctionRef;
use crate::analysis::domain::value::{ObjectId, Value};
use crate::analysis::limits::Limit;

/// What a call is given.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Interest {
    /// Nothing of the request. It is followed only to learn what it returns.
    Idle,
    /// The caller's identity, a stored record, or an input that can only choose a record.
    Indirect,
    Input,
}

#[derive(Clone)]
pub struct Budget {
    /// What the latest call was given, how many calls in a row were given the same, and the step of the first.
    pub interest: Interest,
    pub interest_depth: u32,
    pub interest_since: u32,
    /// Work done by this run, or by the module being loaded.
    pub steps: u32,
    /// Steps that searches have cost, and that are added at the next call.
    pub owed: std::cell::Cell<u32>,
    /// The step past which the call in progress follows no other.
    pub ceiling: u32,
    /// The steps that each function has cost since it last showed anything.
    pub waste: FxHashMap<FunctionRef, u32>,
    pub repeats: FxHashMap<u64, Repeats>,
    /// The limit that the ceiling comes from.
    pub limit: Limit,
    /// The steps that were taken from the reserve for inputs, and from that for the caller and for records.
    reserve_steps: u32,
    pub caller_steps: u32,
    /// How many times the limits on its steps are halved.
    pub halvings: u32,
    /// It is for a middleware, a page or a store.
    pub has_small_reserves: bool,
    /// The data that each recursive function in progress has been given.
    pub explored: FxHashSet<(FunctionRef, u64)>,
    /// How many lookups were given up.
    pub cut_lookups: u32,
}

impl Default for Budget {
    fn default() -> Self {
        Self::up_to(Limit::Steps)
    }
}

impl Budget {
    pub fn up_to(limit: Limit) -> Self {
        Self {
            interest: Interest::Input,
            interest_depth: 0,
            interest_since: 0,
            steps: 0,
            owed: Default::default(),
            ceiling: limit.count(),
            waste: FxHashMap::default(),
            repeats: FxHashMap::default(),
            limit,
            reserve_steps: 0,
            caller_steps: 0,
            halvings: 0,
            has_small_reserves: false,
            explored: FxHashSet::default(),
            cut_lookups: 0,
        }
    }

    /// Only a handler's own run has the whole of each reserve, since a route may have a dozen other stages.
    pub fn shrink_reserves(&mut self) {
        if !std::mem::replace(&mut self.has_small_reserves, true) {
            (self.reserve_steps, self.caller_steps) = (0, 0);
        }
    }

    /// The limit that holds in place of this one.
    fn in_force(&self, limit: Limit) -> Limit {
        let is_reserve = matches!(limit, Limit::ReserveSteps | Limit::CallerSteps);
        if is_reserve && self.has_small_reserves { Limit::SideReserveSteps } else { limit }
    }

    pub fn steps_in(&self, limit: Limit) -> u32 {
        self.in_force(limit).count() >> self.halvings
    }

    /// What the coverage calls a limit that was met.
    pub fn named(&self, limit: Limit) -> Limit {
        let is_halved = matches!(limit, Limit::Steps | Limit::StoreSteps | Limit::ReserveSteps | Limit::CallerSteps);
        if is_halved && self.halvings > 0 { Limit::CrowdedRoutes } else { self.in_force(limit) }
    }

    /// The steps that were taken from a reserve. Any other limit has none.
    pub fn spent(&self, reserve: Limit) -> u32 {
        match reserve {
            Limit::ReserveSteps => self.reserve_steps,
            Limit::CallerSteps => self.caller_steps,
            _ => 0,
        }
    }

    /// Notes that the present count of steps is this reserve's.
    pub fn charge(&mut self, reserve: Limit) {
        match reserve {
            Limit::ReserveSteps => self.reserve_steps = self.reserve_steps.max(self.steps),
            Limit::CallerSteps => self.caller_steps = self.caller_steps.max(self.steps),
            _ => {}
        }
    }
}

/// A call that was followed.
#[derive(Clone)]
pub struct Remembered {
    pub result: Value,
    /// What returning from it establishes.
    pub gained: Known,
    pub thrown: Vec<Value>,
    /// All that it read of the heap. It holds while none of that changes after `clock`.
    pub read: Vec<Cell>,
    pub clock: u32,
    /// The objects that it made.
    pub made: Range<ObjectId>,
}

//! Entering the handler. A decorator may call it on many paths, as when it knows several ways to sign in.
//!
//! The first call is followed at once. All the others are followed as one, when the decorator has returned.

use super::budget::Interest;
use super::machine::{Machine, Parts};
use crate::analysis::domain::known::Known;
use crate::analysis::domain::label::Moment;
use crate::analysis::domain::value::{Args, Closure, Value};

/// The first call of the handler.
#[derive(Clone)]
pub(super) struct Served {
    result: Value,
    /// What it established on all its ways out, and on those that serve the request. `None` where it has none.
    gained: Option<Known>,
    at_end: Option<Known>,
}

/// The later calls, joined.
#[derive(Clone)]
pub(super) struct Waiting {
    closure: Closure,
    args: Args,
    callback: bool,
    known: Known,
    at: Moment,
    depth: u32,
}

impl<P: Parts> Machine<'_, P> {
    pub(super) fn enter_handler(&mut self, closure: &Closure, args: &Args, callback: bool) -> Value {
        self.journal.at_start = Known::any_of([&self.known].into_iter().chain(&self.journal.at_start));
        let Some(Served { result, gained, at_end }) = self.journal.served.clone().filter(|_| self.stack.is_some())
        else {
            let before = self.known.clone();
            let result = self.follow_handler(closure, args, callback);
            let gained = self.alive.then(|| self.known.since(&before));
            let at_end = self.journal.at_end.as_ref().map(|end| end.since(&before));
            self.journal.served = Some(Served { result: result.clone(), gained, at_end });
            return result;
        };
        let mut call = Waiting {
            closure: closure.clone(),
            args: args.clone(),
            callback,
            known: self.known.clone(),
            at: self.here(),
            depth: self.depth,
        };
        if let Some(earlier) = self.journal.waiting.take() {
            call.join(earlier);
        }
        self.journal.waiting = Some(call);
        self.journal.at_end = Known::any_of(at_end.map(|end| self.known.and(&end)).iter().chain(&self.journal.at_end));
        self.alive = gained.is_some();
        self.known = self.known.and(&gained.unwrap_or_default());
        result
    }

    /// Call this when no other call is in progress.
    pub(super) fn serve_waiting(&mut self) {
        let Some(call) = self.journal.waiting.take() else { return };
        let (outer, depth) = (self.here(), self.depth);
        self.aside(|machine| {
            (machine.site, machine.stack, machine.depth) = (call.at.site, call.at.stack, call.depth);
            machine.known = call.known;
            machine.follow_handler(&call.closure, &call.args, call.callback)
        });
        (self.site, self.stack, self.depth) = (outer.site, outer.stack, depth);
    }

    /// Its steps are counted apart, so that it does not starve the tests on its decorator's other paths.
    fn follow_handler(&mut self, closure: &Closure, args: &Args, callback: bool) -> Value {
        let outer = (self.budget.steps, self.budget.caller_steps, self.budget.ceiling, self.budget.limit);
        let shares = (self.budget.halvings, self.budget.has_small_reserves);
        self.budget.has_small_reserves &= self.is_side_run();
        self.renew_budget(self.site);
        self.budget.caller_steps = 0;
        self.journal.branches_at_start = self.branches;
        let result = self.call_if_worth(closure, args, callback, Interest::Input);
        (self.budget.steps, self.budget.caller_steps, self.budget.ceiling, self.budget.limit) = outer;
        (self.budget.halvings, self.budget.has_small_reserves) = shares;
        result
    }
}

impl Waiting {
    fn join(&mut self, other: Self) {
        let either = |own: Option<Value>, other: Option<Value>| Value::any_of(own.into_iter().chain(other));
        self.known = Known::any_of([&self.known, &other.known]).unwrap_or_default();
        self.closure.this = either(self.closure.this.take(), other.closure.this);
        let (own, other) = (&mut self.args, other.args);
        own.receiver = other.receiver.join(&own.receiver);
        for (at, value) in other.positional.into_iter().enumerate() {
            match own.positional.get_mut(at) {
                Some(known) => *known = value.join(known),
                None => own.positional.push(value.opened()),
            }
        }
        for (name, value) in other.keywords {
            match own.keywords.iter_mut().find(|(known, _)| *known == name) {
                Some((_, known)) => *known = value.join(known),
                None => own.keywords.push((name, value.opened())),
            }
        }
        own.more = either(own.more.take(), other.more);
        own.more_keywords = either(own.more_keywords.take(), other.more_keywords);
    }
}

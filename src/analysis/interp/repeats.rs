//! Costly functions that one run calls again and again, such as those of a database layer or an event bus.
//!
//! Past a limit, such a function is followed only for an input that it has not had.

use rustc_hash::FxHashSet;

use super::machine::{Machine, Parts};
use crate::analysis::domain::digest;
use crate::analysis::domain::holdings::Held;
use crate::analysis::domain::value::{Args, Closure, Value};
use crate::analysis::limits::Limit;

/// What the calls of one function have come to.
#[derive(Clone, Default)]
pub struct Repeats {
    calls: u32,
    steps: u64,
    /// Some call gave an input back.
    returns_input: bool,
    /// The inputs that it was given once it had passed the limit.
    given: FxHashSet<u64>,
}

impl Repeats {
    fn are_many(&self) -> bool {
        self.calls >= Limit::RepeatedCalls.count() && self.steps >= Limit::RepeatedSteps.count().into()
    }
}

impl<P: Parts> Machine<'_, P> {
    /// The wrappers that loading made of one function each stand for another function.
    fn repeat_key(&self, closure: &Closure) -> u64 {
        digest((closure.function, closure.scope.filter(|scope| self.heap.is_shared(*scope))))
    }

    pub(super) fn count_call(&mut self, closure: &Closure, steps: u64, result: &Value) {
        let (key, returns_input) = (self.repeat_key(closure), self.heap.held_by(result).contains(Held::INPUT));
        let repeats = self.budget.repeats.entry(key).or_default();
        (repeats.calls, repeats.steps) = (repeats.calls + 1, repeats.steps + steps);
        repeats.returns_input |= returns_input;
    }

    /// Whether the function has passed the limit, and this call brings it nothing new.
    pub(super) fn only_repeats(&mut self, closure: &Closure, args: &Args) -> bool {
        let key = self.repeat_key(closure);
        if !self.budget.repeats.get(&key).is_some_and(Repeats::are_many) || args.values().any(Value::is_function) {
            return false;
        }
        let mut outlines = Vec::new();
        for (position, value) in args.values().enumerate() {
            for (_, mut label) in self.held_inputs(value) {
                self.known.apply(&mut label);
                outlines.push(digest((position, label.outline())));
            }
        }
        let given = &mut self.budget.repeats.entry(key).or_default().given;
        let had = given.len();
        given.extend(outlines);
        given.len() == had
    }

    /// Whether many calls of the function have shown that its result holds none of its inputs.
    pub(super) fn keeps_its_inputs(&self, closure: &Closure) -> bool {
        self.budget.repeats.get(&self.repeat_key(closure)).is_some_and(|it| it.are_many() && !it.returns_input)
    }
}

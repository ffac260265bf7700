//! Which calls are worth following.

use super::budget::Interest;
use super::machine::{Machine, Parts};
use crate::analysis::domain::digest;
use crate::analysis::domain::label::{Marks, activations};
use crate::analysis::domain::value::{Args, Closure, Shape, Value};
use crate::analysis::limits::Limit;
use crate::analysis::words::WORDS;
use crate::rules::models::Kinds;
use crate::syntax::ir::Constant;

/// A call that is cut off this near the top leaves the guards of its entry point in doubt.
const SHALLOW: u32 = 3;
/// For calls that are given less than an input: how deep they go, the steps that the first of them may lead to, and
/// the steps of the whole run past which none is followed.
const IDLE: [Limit; 3] = [Limit::IdleDepth, Limit::IdleSteps, Limit::IdleRunSteps];
const IDLE_IN_SET_UP: [Limit; 3] = [Limit::IdleDepth, Limit::SetUpSteps, Limit::ModuleSteps];
const INDIRECT: [Limit; 3] = [Limit::IndirectDepth, Limit::IndirectSteps, Limit::IndirectRunSteps];
const IDLE_IN_SIDE_RUN: [Limit; 3] = [Limit::IdleDepth, Limit::SideIdleSteps, Limit::SideIdleRunSteps];
/// A function that has cost this many steps in one run, and shown nothing, is followed again only on the reserve.
pub(super) const MAX_WASTE: u32 = Limit::Waste.most() as u32;
const MAX_WASTE_LOADING: u32 = Limit::SetUpWaste.most() as u32;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Decision {
    Follow,
    /// With the steps of this reserve.
    FollowOn(Limit),
    Skip,
}

/// A value that may be this many things is one that bugb has lost track of, and no decorator's function.
pub(super) fn is_few(value: &Value) -> bool {
    value.shapes().len() < Limit::Shapes.most()
}

impl<P: Parts> Machine<'_, P> {
    pub(super) fn has_budget(&self) -> bool {
        self.budget.steps < if self.is_loading() { Limit::ModuleSteps } else { Limit::IndirectRunSteps }.count()
    }

    pub fn is_exhausted(&self) -> bool {
        self.budget.steps >= self.budget.ceiling
    }

    /// A call may take three quarters of the steps that are left, so that one long chain never starves the calls after it.
    pub(super) fn ceiling_for(&self, closure: &Closure, callback: bool) -> u32 {
        let only_forwards = || self.program.function(closure.function).body().statements.len() <= 2;
        match self.depth < 2 || callback || self.is_loading() || only_forwards() {
            true => self.budget.ceiling,
            false => self.budget.ceiling - self.budget.ceiling.saturating_sub(self.budget.steps) / 4,
        }
    }

    pub(super) fn interest_in(&self, closure: &Closure, args: &Args, callback: bool) -> Interest {
        if self.depth == 0 || closure.scope.is_some_and(|scope| self.heap.peek(scope).live) {
            return self.budget.interest.max(if self.depth == 0 { Interest::Input } else { Interest::Indirect });
        }
        let given = closure.this.iter().chain(args.values()).map(|value| self.interest_of(value, 2));
        given.fold(if callback { self.budget.interest } else { Interest::Idle }, Interest::max)
    }

    pub fn concerns_request(&self, value: &Value) -> bool {
        self.interest_of(value, 1) != Interest::Idle
    }

    /// What a function that is given this value could do with the request.
    pub(super) fn interest_of(&self, value: &Value, depth: u32) -> Interest {
        self.interest_within(value, depth, &mut Limit::Glances.count())
    }

    /// An input in an object that it does not come to is still found, by `may_meet_input`.
    fn interest_within(&self, value: &Value, depth: u32, glances: &mut u32) -> Interest {
        let labelled = value.labels().iter().map(|label| match () {
            () if label.marks.contains(Marks::TESTED) && label.is_input() => Interest::Idle,
            () if label.is_input()
                && label.cleared != Kinds::ALL
                && !(label.marks.contains(Marks::GUESSED) && self.depth > 6) =>
            {
                Interest::Input
            }
            () => Interest::Indirect,
        });
        let mut most = labelled.max().unwrap_or(Interest::Idle);
        for shape in value.shapes() {
            if most == Interest::Input {
                break;
            }
            most = most.max(match shape {
                Shape::Function(_) if depth == 2 => self.budget.interest.max(Interest::Indirect),
                Shape::Resolver(_) => self.budget.interest.max(Interest::Indirect),
                Shape::Foreign(node) if self.is_loading() && node.parent.is_some() && !node.states.is_empty() => {
                    Interest::Input
                }
                Shape::Foreign(node) if node.live && WORDS.response_type.has_name(node.step) => {
                    continue;
                }
                Shape::Foreign(node) if node.live && !node.states.is_empty() && value.labels().is_empty() => {
                    Interest::Input
                }
                Shape::Foreign(node) if node.live => Interest::Indirect,
                Shape::Object(id) if !self.heap.is_untouched(*id) => {
                    let object = self.heap.peek(*id);
                    let inner = object.values().take(32).chain(object.parents.iter().filter(|_| object.is_container()));
                    match () {
                        () if object.live => Interest::Input,
                        () if depth == 0 || *glances == 0 => continue,
                        () => {
                            *glances -= 1;
                            let mut inner = inner.map(|value| self.interest_within(value, depth - 1, glances));
                            let most = |most: Interest, it| (it != Interest::Input).then_some(most.max(it));
                            inner.try_fold(Interest::Idle, most).unwrap_or(Interest::Input)
                        }
                    }
                }
                _ => continue,
            });
        }
        most
    }

    /// No call that may meet an input, the caller or a record is skipped without a limit being named.
    pub(super) fn decide(&mut self, closure: &Closure, args: &Args, interest: Interest) -> Decision {
        self.budget.steps = self.budget.steps.saturating_add(self.budget.owed.take());
        let recursion = activations(&self.stack).filter(|call| call.callee == closure.function).count();
        let is_logger = self.is_logger(closure);
        if recursion == 0 && !is_logger && !self.budget.explored.is_empty() {
            self.budget.explored.retain(|(function, _)| *function != closure.function);
        }
        if self.depth > 1 && self.only_repeats(closure, args) {
            return match self.is_given_input(args) {
                true => self.cut_off(closure, Limit::RepeatedSteps),
                false => self.leave_unread(closure),
            };
        }
        let is_dull = self.depth > 0 && (is_logger || self.is_wasteful(closure, args));
        let hard_limit = match () {
            () if self.depth >= Limit::CallDepth.count() => Some(Limit::CallDepth),
            () => self.is_exhausted().then_some(self.budget.limit),
        };
        let is_new = (recursion == 0 && !is_logger) || self.explores(closure, args, is_logger);
        if !is_dull && hard_limit.is_none() && self.is_worth_steps(interest, recursion) {
            return Decision::Follow;
        }
        let is_direct = interest == Interest::Input
            && !self.is_loading()
            && (!self.follows_stores() || self.may_meet_input(closure, args));
        if let Some(limit) = hard_limit.filter(|limit| is_direct && !is_dull && *limit != Limit::CallerSteps) {
            self.journal.starved |= self.depth <= SHALLOW && !self.is_on_reserve();
            return self.cut_off(closure, limit);
        }
        let reserve = match () {
            () if !is_new => return Decision::Skip,
            () if is_direct || self.may_meet_input(closure, args) => Limit::ReserveSteps,
            () if !is_logger && self.may_meet_caller_or_record(closure, args, is_dull) => Limit::CallerSteps,
            () => return Decision::Skip,
        };
        let limit = match () {
            () if hard_limit == Some(Limit::CallDepth) => Limit::CallDepth,
            () if recursion >= Limit::Recursion.most() => Limit::Recursion,
            () if self.has_steps_in(reserve) => return Decision::FollowOn(reserve),
            () if is_direct && recursion == 0 && hard_limit.is_none() => return Decision::Follow,
            () => reserve,
        };
        self.cut_off(closure, limit)
    }

    fn cut_off(&mut self, closure: &Closure, limit: Limit) -> Decision {
        self.note_limit(limit);
        if !self.is_loading() {
            self.journal.note_met(closure.function, self.budget.named(limit));
            self.leave_unread(closure);
        }
        Decision::Skip
    }

    /// A guard that the call may hold is not taken to be lost.
    fn leave_unread(&mut self, closure: &Closure) -> Decision {
        let unfinished = activations(&self.stack).map(|call| call.callee).take_while(|it| self.handler != Some(*it));
        let unread = unfinished.chain([closure.function]).map(|callee| (self.site.function, callee));
        self.journal.cut_calls.extend(unread);
        Decision::Skip
    }

    /// Whether a recursive call, or a logger's, brings data that the function has not had. Once none does, it is at its
    /// fixpoint. A logger may be told where to write by a word, and not by its message.
    fn explores(&mut self, closure: &Closure, args: &Args, is_logger: bool) -> bool {
        let may_steer = |constant: &Constant| match constant {
            Constant::Text(text) => is_logger && !text.contains(' '),
            _ => matches!(constant, Constant::Bool(_)),
        };
        let outline = |value: &Value| {
            let inputs = self.held_inputs(value).into_iter();
            let mut outlines: Vec<_> = inputs.map(|(_, it)| digest((it.outline(), self.known.shown_of(&it)))).collect();
            outlines.sort_unstable();
            outlines.dedup();
            digest((outlines, value.constant().filter(may_steer)))
        };
        let given = closure.this.iter().chain(args.values()).fold(0, |all, value| digest((all, outline(value))));
        self.budget.explored.insert((closure.function, given))
    }

    fn is_wasteful(&self, closure: &Closure, args: &Args) -> bool {
        let wasted = self.budget.waste.get(&closure.function).copied().unwrap_or(0);
        let is_given_code =
            || args.values().any(|value| is_few(value) && (value.is_function() || self.class_info(value).is_some()));
        if self.is_loading() { wasted > MAX_WASTE_LOADING && !is_given_code() } else { wasted > MAX_WASTE }
    }

    fn is_worth_steps(&self, interest: Interest, recursion: usize) -> bool {
        let limits = match interest {
            Interest::Input => return recursion == 0 || (recursion == 1 && self.has_budget()),
            Interest::Idle if self.is_loading() => IDLE_IN_SET_UP,
            Interest::Idle if self.is_side_run() => IDLE_IN_SIDE_RUN,
            Interest::Idle => IDLE,
            Interest::Indirect if self.is_loading() => return recursion == 0,
            Interest::Indirect => INDIRECT,
        };
        let [depth, own_steps, steps] = limits.map(Limit::count);
        let budget = &self.budget;
        let is_deep = interest == budget.interest
            && (budget.interest_depth >= depth || budget.steps.saturating_sub(budget.interest_since) > own_steps);
        recursion == 0 && !is_deep && budget.steps < steps >> budget.halvings
    }

    /// Whether the run follows only a page's data or a store's contents, and so needs to find no guard.
    pub(super) fn is_side_run(&self) -> bool {
        self.follows_stores() || self.journal.is_page
    }

    fn is_on_reserve(&self) -> bool {
        matches!(self.budget.limit, Limit::ReserveSteps | Limit::CallerSteps)
    }

    pub(super) fn has_reserve(&self) -> bool {
        self.has_steps_in(Limit::ReserveSteps)
    }

    fn has_steps_in(&self, reserve: Limit) -> bool {
        if self.budget.limit == reserve {
            !self.is_exhausted()
        } else {
            self.budget.spent(reserve) < self.budget.steps_in(reserve)
        }
    }

    /// Does work whose steps must not starve the rest of the run.
    pub(super) fn on_reserve<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        self.drawing_on(Limit::ReserveSteps, run)
    }

    pub(super) fn drawing_on<T>(&mut self, reserve: Limit, run: impl FnOnce(&mut Self) -> T) -> T {
        if self.budget.limit == reserve {
            return run(self);
        }
        let budget = &mut self.budget;
        let outer = (budget.steps, budget.ceiling, budget.limit, budget.interest_since);
        budget.charge(budget.limit);
        (budget.steps, budget.interest_since) = (budget.spent(reserve), budget.spent(reserve));
        (budget.ceiling, budget.limit) = (budget.steps_in(reserve), reserve);
        let was_far = self.journal.is_far;
        self.journal.is_far |= reserve == Limit::CallerSteps;
        let result = run(self);
        self.journal.is_far = was_far;
        let budget = &mut self.budget;
        budget.charge(reserve);
        (budget.steps, budget.ceiling, budget.limit, budget.interest_since) = outer;
        budget.steps = budget.steps.max(budget.spent(budget.limit));
        result
    }

    pub fn is_logger(&self, closure: &Closure) -> bool {
        let header = &self.program.function(closure.function).header;
        let says_log = |name: &str| WORDS.logging.matches(name);
        WORDS.log_level.has_name(header.name)
            && (header.class.is_some_and(|class| says_log(&class)) || says_log(&closure.function.unit.0))
    }

    /// Runs code that only reports a failure, on a small budget.
    pub(super) fn briefly<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        let (outer, brief) =
            ((self.budget.ceiling, self.budget.limit), self.budget.steps + Limit::ErrorHandlerSteps.count());
        if !self.is_loading() && !self.is_on_reserve() && brief < self.budget.ceiling {
            (self.budget.ceiling, self.budget.limit) = (brief, Limit::ErrorHandlerSteps);
        }
        let result = run(self);
        (self.budget.ceiling, self.budget.limit) = outer;
        result
    }
}

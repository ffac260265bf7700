//! What is remembered of the calls that were followed.

use std::ops::Range;

use super::budget::Remembered;
use super::following::{MAX_WASTE, is_few};
use super::machine::{AccessHooks, LinkHooks, Machine, Parts, TaintHooks};
use crate::analysis::domain::digest;
use crate::analysis::domain::heap::Object;
use crate::analysis::domain::known::Known;
use crate::analysis::domain::label::Label;
use crate::analysis::domain::value::{Args, Closure, ObjectId, Shape, Value};
use crate::analysis::limits::Limit;

const MAX_DECLARED: usize = Limit::FreeDeclarations.most();

/// The state before a call, to tell afterwards what the call depended on and what it showed.
pub(super) struct Mark {
    keys: [u64; 3],
    known: Known,
    steps: u32,
    work: usize,
    inputs: u32,
    declared: usize,
    reads: usize,
    gains: usize,
    thrown: usize,
    next_object: ObjectId,
}

impl<P: Parts> Machine<'_, P> {
    /// The result of the same call made earlier, or else the mark with which to remember this one.
    pub(super) fn recall(&mut self, closure: &Closure, args: &Args, callback: bool) -> Result<Value, Box<Mark>> {
        let given =
            closure.this.iter().chain(args.with_receiver()).fold(0, |all, it| digest((all, self.fingerprint(it))));
        let names = args.keywords.iter().fold(0, |all, (name, _)| digest((all, name)));
        let plain = digest((closure.id(), callback, given, names, args.positional.len(), args.more.is_some()));
        let keys = [plain, digest((plain, self.known.guards_digest())), digest((plain, self.known.digest(), 1))];
        let mut earlier = keys.iter().filter_map(|key| self.remembered.get(key));
        if let Some(earlier) = earlier.find(|earlier| self.heap.reread(&earlier.read, earlier.clock)) {
            self.known = self.known.and(&earlier.gained);
            self.thrown.extend(earlier.thrown.iter().cloned());
            let (result, made) = (earlier.result.clone(), earlier.made.clone());
            return Ok(self.with_own_containers(result, &made));
        }
        Err(Box::new(Mark {
            keys,
            known: self.known.clone(),
            steps: self.budget.steps,
            work: self.access.work() + self.taint.tally().flows,
            inputs: self.taint.tally().inputs,
            declared: self.link.declared(),
            reads: self.heap.count_reads(),
            gains: self.journal.gains.len(),
            thrown: self.thrown.len(),
            next_object: self.heap.next_id(),
        }))
    }

    /// Each caller gets a list or a dictionary of its own, which it may fill.
    fn with_own_containers(&mut self, result: Value, made: &Range<ObjectId>) -> Value {
        if !result.objects().any(|id| made.contains(&id)) {
            return result;
        }
        result.edit(|data| {
            for shape in &mut data.shapes {
                if let Shape::Object(id) = shape
                    && made.contains(&*id)
                    && self.heap.get(*id).is_container()
                {
                    *id = self.heap.add(Object { depth: self.branches, ..self.heap.get(*id).clone() });
                }
            }
        })
    }

    pub(super) fn remember(&mut self, closure: &Closure, mark: &Mark, result: &Value) {
        let gained = self.known.since(&mark.known);
        let worked = mark.work != self.access.work() + self.taint.tally().flows;
        let shows = match self.is_loading() {
            true => mark.declared != self.link.declared() || (result.is_function() && is_few(result)),
            false => worked || !gained.guards.is_empty() || !self.alive || result.truth().is_some(),
        };
        // However many routes an application declares, each is worth its steps.
        if self.is_loading() && mark.declared != self.link.declared() && self.link.declared() < MAX_DECLARED {
            self.budget.steps = mark.steps;
        }
        let waste = self.budget.waste.entry(closure.function).or_default();
        *waste = if shows { 0 } else { *waste + self.budget.steps.saturating_sub(mark.steps).min(MAX_WASTE / 2) };
        // Set-up code is called for its effects.
        if self.is_loading() {
            return;
        }
        let (mut read, made) = (self.heap.reads_since(mark.reads), mark.next_object..self.heap.next_id());
        let is_local = closure.scope.is_some_and(|scope| self.heap.peek(scope).live);
        // A call that has put an input into an older object would find it there the next time.
        let has_stored = self.has_stored_since(mark.gains, made.start);
        if !self.alive || is_local || has_stored || self.known.refused != mark.known.refused {
            return;
        }
        // What an input from the request or the heap comes to depends on the checks in force.
        let holds_input = |id: ObjectId| {
            id < made.start
                && !self.heap.is_untouched(id)
                && self.heap.peek(id).values().flat_map(Value::labels).any(Label::can_harm)
        };
        let has_read_input =
            mark.inputs != self.taint.tally().inputs || read.iter().filter_map(|cell| cell.object()).any(holds_input);
        // Nothing but the result leads to the objects that it made.
        if result.objects().next().is_none() && !result.is_function() {
            read.retain(|cell| cell.object().is_none_or(|id| id < made.start));
        }
        let thrown = self.thrown.get(mark.thrown..).unwrap_or_default().to_vec();
        let remembered = Remembered { result: result.clone(), gained, thrown, read, clock: self.heap.clock(), made };
        self.remembered.insert(mark.keys[if has_read_input { 2 } else { usize::from(worked) }], remembered);
    }

    /// Objects count by their identity, since what a call read of them is compared apart.
    fn fingerprint(&self, value: &Value) -> u64 {
        let label =
            |it: &Label| digest((it.source, it.cleared, it.doubted, it.marks, it.piece, self.known.shown_of(it)));
        let shapes = value.shapes().iter().map(|shape| match shape {
            Shape::Foreign(node) if node.states.is_empty() && self.heap.attached(node.id).is_none() => 0,
            _ => shape.id(),
        });
        value.labels().iter().map(label).chain(shapes).fold(0, u64::wrapping_add)
    }
}

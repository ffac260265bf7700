//! What a run has seen of guards and stored records.

use rustc_hash::{FxHashMap, FxHashSet};

use super::detours::Skip;
use super::hurdles::Candidate;
use super::refusals::Refusal;
use crate::analysis::domain::known::{Guards, Passed, TestId};
use crate::analysis::domain::label::{FunctionRef, Site, Source, UnitId};
use crate::analysis::domain::value::ObjectId;
use crate::analysis::facts::{Access, Detour, Hurdle, Neglected, Seen};
use crate::analysis::interp::Parts;
use crate::analysis::taint::WithTaint;
use crate::rules::models::access::GuardKind;
use crate::syntax::ir::Name;

pub trait WithAccess: WithTaint + Parts<Access = AccessControl> {}

/// [`Seen`] describes the fields that it shares.
#[derive(Clone, Default)]
pub struct AccessControl {
    pub(super) accesses: Vec<Access>,
    /// The guards in force at each sink that the handler reached, whatever it was given.
    pub(super) effects: Vec<Guards>,
    pub(super) neglected: Vec<Neglected>,
    /// Each path that turned the caller away, and the tests whose failure led to one.
    pub(super) refusals: Vec<Refusal>,
    pub(super) decisive: FxHashSet<TestId>,
    /// The kind of each guard that a branch or a library has tested.
    pub(super) asked: FxHashMap<TestId, GuardKind>,
    /// The calls in progress when a refusal was thrown that was then caught.
    pub(super) swallowed: FxHashSet<Site>,
    pub(super) candidates: Vec<Candidate>,
    pub(super) hurdles: Vec<Hurdle>,
    pub(super) gates: Vec<Name>,
    pub(super) marks: Vec<(Name, Passed)>,
    /// Each key, with the layer that read it.
    pub(super) marks_read: Vec<(Name, FunctionRef)>,
    /// The accesses that find the caller or their tenant, and whether more than an id narrows each.
    pub(super) callers: FxHashMap<u32, bool>,
    /// How much work had been done by the end of the latest change.
    pub(super) last_change: usize,
    /// The same for the handler's first.
    pub(super) first_change: Option<usize>,
    pub(super) consulted: Vec<(Site, Source)>,
    pub(super) ids_handed_on: Vec<Source>,
    pub(super) skips: Vec<Skip>,
    pub(super) detours: Vec<Detour>,
    pub(super) answers_by_object: Vec<UnitId>,
    pub(super) opaque: Vec<Name>,
    pub(super) opted_out: bool,
    pub(super) hands_on_caller: bool,
    pub(super) looks_for_caller: bool,
    /// The latest middleware, under any wrappers.
    pub layer: Option<FunctionRef>,
    /// The latest one that is an object.
    pub layer_object: Option<ObjectId>,
    /// Whether the route's method only reads, if that is known.
    pub only_reads: Option<bool>,
}

impl AccessControl {
    /// Gives what it was before.
    pub fn set_opted_out(&mut self, opted_out: bool) -> bool {
        std::mem::replace(&mut self.opted_out, opted_out)
    }

    pub fn note_mark_read(&mut self, key: Name, reader: FunctionRef) {
        self.marks_read.push((key, reader));
    }

    /// The refusals since there were so many belong to a layer that has ended.
    pub fn claim_refusals(&mut self, since: usize) {
        self.refusals[since..].iter_mut().for_each(|refusal| refusal.is_claimed = true);
    }

    pub(super) fn is_caller(&self, access: u32) -> bool {
        self.callers.contains_key(&access)
    }

    pub(super) fn is_narrowed(&self, source: &Source) -> bool {
        source.record().is_some_and(|access| self.callers.get(&access) == Some(&true))
    }

    pub(super) fn note_change(&mut self, in_handler: bool) {
        self.last_change = self.count_work();
        self.first_change = self.first_change.or(in_handler.then_some(self.last_change));
    }

    /// Lets the labels of a finished run's records keep their meaning.
    pub fn resume(&mut self, seen: &Seen) {
        self.accesses.clone_from(&seen.accesses);
    }

    pub(super) fn count_work(&self) -> usize {
        self.accesses.len() + self.effects.len()
    }

    pub fn report(self, seen: &mut Seen) {
        (seen.work, seen.looks_for_caller) = (self.count_work(), self.looks_for_caller);
        let denials = self.refusals.iter().filter(|refusal| matches!(refusal.status, Some(401 | 403)));
        seen.denials = denials.map(|refusal| refusal.at.site).collect::<FxHashSet<_>>().len();
        (seen.hurdles, seen.gates, seen.marks) = (self.hurdles, self.gates, self.marks);
        (seen.hands_on_caller, seen.ids_handed_on) = (self.hands_on_caller, self.ids_handed_on);
        seen.detours = self.detours;
        seen.marks_read = self.marks_read.into_iter().map(|(key, _)| key).collect();
        (seen.accesses, seen.neglected, seen.consulted) = (self.accesses, self.neglected, self.consulted);
        (seen.answers_by_object, seen.opaque, seen.opted_out) = (self.answers_by_object, self.opaque, self.opted_out);
    }
}

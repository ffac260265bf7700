//! Where the interpreter comes in.

use std::sync::Arc;

use super::detours::{forget_skips, note_skips};
use super::forms::bound_to_record;
use super::guards::{
    compared_identities, compared_level, identity_present, judge_own_guard, note_consultation, record_found,
    unknown_guard, with_tested_sources,
};
use super::hurdles::{note_call, note_discarded, note_unread_call};
use super::identity::{credential_offered, labelled_by_name, labelled_if_caller, with_caller_by_name, with_identity};
use super::libraries::guard_call;
use super::members::{as_read, note_if_secret};
use super::records::{accessed, as_model_member, assigned_to_record, column_condition, new_record, note_if_published};
use super::refusals::{
    answer_with, discard, judge_refusal, neglect_promise, note_answer_by_object, note_branch, note_carrying_on,
    note_stops, redirected, refuse_if_error, swallow, turn_away,
};
use super::state::{AccessControl, WithAccess};
use super::wholesale::{assigned_by_key, assigned_wholesale};
use crate::analysis::domain::known::Known;
use crate::analysis::domain::label::{FunctionRef, Label};
use crate::analysis::domain::value::{Args, Foreign, ObjectId, Truth, Value};
use crate::analysis::interp::{AccessHooks, Called, Exit, Finished, Machine, Side};
use crate::analysis::words::WORDS;
use crate::rules::models::rows::Outcome;
use crate::syntax::ir::Name;

impl<P: WithAccess> AccessHooks<P> for AccessControl {
    fn accesses(&self) -> usize {
        self.accesses.len()
    }

    fn work(&self) -> usize {
        self.count_work()
    }

    fn refusals(&self) -> usize {
        self.refusals.len()
    }

    fn guessed_since(&mut self, accesses: usize) {
        self.accesses[accesses..].iter_mut().for_each(|access| access.guessed = true);
    }

    fn named(machine: &Machine<P>, node: &Foreign, value: Value) -> Value {
        labelled_if_caller(machine, node, value)
    }

    fn imported(machine: &Machine<P>, value: Value) -> Value {
        with_identity(machine, value)
    }

    fn member(machine: &mut Machine<P>, holder: &Value, name: Name, found: Value) -> Option<Value> {
        let found = as_read(machine, holder, name, found);
        as_model_member(machine, holder, name, found)
    }

    fn member_of_request(machine: &Machine<P>, name: Name, member: Value) -> Value {
        labelled_by_name(machine, name, member)
    }

    fn assigning(machine: &mut Machine<P>, target: &Value, name: Name, value: &Value) {
        if target.foreigns().any(|node| node.live) && WORDS.response_status.has(&name.to_ascii_lowercase()) {
            answer_with(machine, value);
        }
        for record in target.labels().iter().filter(|label| label.is_raw()).filter_map(|label| label.source.record()) {
            assigned_to_record(machine, record, Some(name), value);
        }
    }

    fn assigning_by_key(machine: &mut Machine<P>, target: &Value, key: &Value, value: &Value) {
        assigned_by_key(machine, target, key, value);
    }

    fn extending(machine: &mut Machine<P>, target: &Value, source: &Value) {
        assigned_wholesale(machine, target, source);
    }

    fn tested(machine: &mut Machine<P>, label: &Label) -> Truth {
        note_if_published(machine, label);
        match label.source.record() {
            Some(access) => record_found(machine, label, access),
            None => {
                machine.access.looks_for_caller |= machine.journal.at_start.is_some();
                identity_present(machine, label)
            }
        }
    }

    fn offered(machine: &Machine<P>, value: &Value) -> Option<Truth> {
        credential_offered(machine, value)
    }

    fn tested_unawaited(machine: &mut Machine<P>, result: &Value, gained: &Known) {
        neglect_promise(machine, result, gained);
    }

    fn equal(machine: &Machine<P>, left: &Value, right: &Value) -> Truth {
        compared_identities(machine, left, right)
    }

    fn ordered(machine: &Machine<P>, left: &Value, right: &Value) -> Truth {
        compared_level(machine, left, right)
    }

    fn condition(machine: &mut Machine<P>, member: Option<Name>, left: &Value, right: &Value) -> Option<Value> {
        column_condition(machine, member, left, right)
    }

    fn branching(machine: &mut Machine<P>, tested: &Value, gained: [&Known; 2]) {
        forget_skips(machine, tested);
        note_branch(machine, tested, gained);
    }

    fn branched(
        machine: &mut Machine<P>,
        exits: &mut [Exit],
        tested: &Value,
        gained: [&Known; 2],
        sides: &mut [Side; 2],
    ) {
        judge_refusal(machine, exits, tested, gained, sides);
        note_skips(machine, tested, sides);
    }

    fn discarded(machine: &mut Machine<P>, result: &Value, is_awaited: bool) {
        discard(machine, result);
        note_discarded(machine, is_awaited);
    }

    fn throwing(machine: &mut Machine<P>) {
        turn_away(machine);
    }

    fn swallowing(machine: &mut Machine<P>, refusals: usize) {
        swallow(machine, refusals);
    }

    fn ending_with(machine: &mut Machine<P>, value: &Value) {
        refuse_if_error(machine, value);
    }

    fn answering(machine: &mut Machine<P>, status: &Value) {
        answer_with(machine, status);
    }

    fn redirecting(machine: &mut Machine<P>, target: &Value) {
        redirected(machine, target);
    }

    fn acting(machine: &mut Machine<P>) {
        note_carrying_on(machine);
        machine.access.effects.push(machine.known.guards.clone());
        machine.access.note_change(machine.journal.at_start.is_some());
    }

    fn calling(machine: &mut Machine<P>, node: &Arc<Foreign>, args: &Args) -> Option<Value> {
        guard_call(machine, node, args);
        accessed(machine, node, args)
    }

    fn taught_guard(machine: &mut Machine<P>, node: &Arc<Foreign>, args: &Args, on: Option<Outcome>) -> Option<Truth> {
        super::taught::taught_guard(machine, node, args, on)
    }

    fn constructing(machine: &mut Machine<P>, class: ObjectId, args: &Args) {
        bound_to_record(machine, class, args);
    }

    fn constructed(machine: &mut Machine<P>, base: &Arc<Foreign>, class: ObjectId, args: &Args) -> Option<Value> {
        new_record(machine, base, class, args)
    }

    fn entering(machine: &mut Machine<P>, name: Name, args: &Args) {
        note_if_secret(machine, &args.receiver, name);
        note_consultation(machine, name, args);
    }

    fn called(machine: &mut Machine<P>, call: &Called, result: &Value) {
        note_call(machine, call, result);
        machine.known.rewind_course(call.before);
    }

    fn leaving(machine: &mut Machine<P>, function: FunctionRef, exits: &[Exit], before: &Known) {
        note_stops(machine, exits, before);
        note_answer_by_object(machine, function, exits, before);
    }

    fn returned(machine: &mut Machine<P>, call: &Finished, result: Value) -> Value {
        let result = judge_own_guard(machine, call, result);
        let result = with_tested_sources(machine, result);
        with_caller_by_name(machine, call.name, call.args, result)
    }

    fn unread(machine: &mut Machine<P>, name: Name, args: &Args, result: Value) -> Value {
        note_if_secret(machine, &args.receiver, name);
        note_unread_call(machine, name, args, &result);
        with_caller_by_name(machine, name, args, result)
    }

    fn unread_guard(machine: &Machine<P>, name: Name, args: &Args, result: &Value) -> Option<Truth> {
        unknown_guard(machine, name, args, result)
    }
}

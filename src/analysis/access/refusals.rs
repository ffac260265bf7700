//! Refusals: a 401 or a 403, however it is sent, and what it shows about the test before it.

use super::inference::{concerns_caller, guard_before_refusal};
use super::state::WithAccess;
use crate::analysis::domain::known::{
    ABOUT_CALLER, Course, FAULTED, HANDED_ON, Known, OFFERED, Passed, asks_for_presence,
};
use crate::analysis::domain::label::{FunctionRef, Label, Moment, activations};
use crate::analysis::domain::value::{Shape, Value};
use crate::analysis::facts::{Neglect, Neglected};
use crate::analysis::interp::{Exit, Machine, Side};
use crate::analysis::words::{self, WORDS};
use crate::rules::models::access::GuardKind;
use crate::syntax::ir::Constant;

/// A path that ends without serving the caller.
#[derive(Clone)]
pub(super) struct Refusal {
    pub at: Moment,
    pub course: Course,
    pub status: Option<u16>,
    /// A login was all that was asked for.
    pub signs_in: bool,
    /// It can meet a request that has no caller and no credential.
    pub meets_strangers: bool,
    /// It is a layer's, and so not that of a wrapper around the layer.
    pub is_claimed: bool,
}

impl Refusal {
    pub fn is_in(&self, function: FunctionRef) -> bool {
        activations(&self.at.stack).any(|call| call.callee == function)
    }
}

/// A conflict or a malformed field is a fault of the data, whoever sends it.
fn blames_data(known: &Known) -> bool {
    matches!(known.refused, Some(409 | 422))
}

/// `unless` is the guard that the refusal stands for, where bugb does not see the refusal itself.
fn note_refusal(machine: &mut Machine<impl WithAccess>, known: &Known, unless: Option<&Passed>) {
    let is_denial = matches!(known.refused, Some(401 | 403));
    if machine.is_loading() || (known.course.is_empty() && !is_denial) || (unless.is_none() && blames_data(known)) {
        return;
    }
    let is_nobodys = match unless {
        Some(guard) => guard.library.is_some() || asks_for_presence(guard.test),
        None => !known.is_signed_in(),
    };
    let refusal = Refusal {
        at: machine.here(),
        course: known.course.clone(),
        status: known.refused,
        signs_in: unless.is_some_and(|guard| guard.kind == GuardKind::Authentication),
        meets_strangers: is_nobodys && known.course.iter().all(|test| ![OFFERED, FAULTED].contains(test)),
        is_claimed: false,
    };
    // Any other error is taken to be about the latest test of the caller.
    machine.access.decisive.extend(known.course.iter().take_while(|test| is_denial || **test != ABOUT_CALLER));
    machine.access.refusals.push(refusal);
}

/// The present path does not serve the caller.
pub fn turn_away(machine: &mut Machine<impl WithAccess>) {
    note_refusal(machine, &machine.known.clone(), None);
}

/// Code that bugb does not follow turns away whoever fails this guard.
pub(super) fn refuse_unless(machine: &mut Machine<impl WithAccess>, guard: &Passed) {
    let mut failed = machine.known.clone();
    [ABOUT_CALLER, guard.test].into_iter().for_each(|test| failed.turn(test));
    // The tests that led here had no part in it.
    let decisive = std::mem::take(&mut machine.access.decisive);
    note_refusal(machine, &failed, Some(guard));
    machine.access.decisive = decisive;
    machine.access.decisive.insert(guard.test);
    machine.access.asked.insert(guard.test, guard.kind);
}

pub(super) fn note_branch(machine: &mut Machine<impl WithAccess>, tested: &Value, gained: [&Known; 2]) {
    if machine.is_loading() {
        return;
    }
    let guards = || gained.into_iter().flat_map(|side| &side.guards).filter(|guard| guard.tested.is_some());
    machine.access.asked.extend(guards().map(|guard| (guard.test, guard.kind)));
    if guards().next().is_some() || concerns_caller(machine, tested) {
        machine.known.turn(ABOUT_CALLER);
    }
}

/// Where a function lets the request through on some paths, its other ways out are refusals, whatever they send.
pub(super) fn note_stops(machine: &mut Machine<impl WithAccess>, exits: &[Exit], before: &Known) {
    let hands_on = |exit: &&Exit| exit.known.has_handed_on(before);
    if exits.iter().any(|exit| hands_on(&exit)) {
        exits.iter().filter(|exit| !hands_on(exit)).for_each(|exit| note_refusal(machine, &exit.known, None));
    }
}

pub(super) fn swallow(machine: &mut Machine<impl WithAccess>, refusals: usize) {
    let access = &mut machine.access;
    let calls = access.refusals[refusals..].iter().flat_map(|refusal| activations(&refusal.at.stack));
    access.swallowed.extend(calls.map(|call| call.call).filter(|call| call.function == machine.site.function));
}

/// The error status that an exception, a response or a status code stands for.
fn status_of(machine: &Machine<impl WithAccess>, value: &Value, depth: u32) -> Option<u16> {
    let inside = |values: &mut dyn Iterator<Item = &Value>| {
        values.take(8).filter(|_| depth > 0).filter_map(|inner| status_of(machine, inner, depth - 1)).min()
    };
    value.shapes().iter().find_map(|shape| match shape {
        Shape::Constant(Constant::Integer(status @ 400..=599)) => Some(*status as u16),
        Shape::Constant(Constant::Text(text)) if text.len() < 40 => words::refusal_status(*text),
        Shape::Foreign(node) if !node.live || node.args.is_some() => words::refusal_status(node.name()).or_else(|| {
            let args = node.args.as_ref()?;
            let to_login = WORDS.redirect.matches(&node.name()) && args.values().any(names_login);
            inside(&mut args.values()).or(to_login.then_some(401))
        }),
        Shape::Object(id) if !machine.heap.is_untouched(*id) => {
            let class = machine.class_of(&Value::from(*id)).and_then(|class| machine.heap.get(class).class());
            let object = machine.heap.get(*id);
            let statuses =
                object.fields.iter().filter(|(name, _)| WORDS.status_field.matches(name)).map(|(_, status)| status);
            class
                .and_then(|info| words::refusal_status(info.syntax.name))
                .or_else(|| inside(&mut statuses.chain(object.items.iter().skip(1).take(1))))
        }
        _ => None,
    })
}

pub fn refuse_if_error(machine: &mut Machine<impl WithAccess>, value: &Value) {
    if let Some(status) =
        status_of(machine, value, 2).filter(|_| machine.known.refused.is_none_or(|status| status == 0))
    {
        refuse(machine, status);
    }
}

fn refuse(machine: &mut Machine<impl WithAccess>, status: u16) {
    machine.known.edit().refused = Some(status);
    turn_away(machine);
}

/// The response is given this status, and the code goes on.
pub(super) fn answer_with(machine: &mut Machine<impl WithAccess>, status: &Value) {
    let Some(status) = status_of(machine, status, 1) else { return };
    refuse(machine, status);
    if matches!(status, 401 | 403) {
        machine.known.edit().answered = Some(machine.here());
    }
}

pub(super) fn redirected(machine: &mut Machine<impl WithAccess>, target: &Value) {
    if names_login(target)
        && machine.known.refused.is_none()
        && machine.known.failed.iter().any(|test| *test != OFFERED)
    {
        refuse(machine, 401);
    }
}

pub fn note_carrying_on(machine: &mut Machine<impl WithAccess>) {
    if let Some(at) = machine.known.answered.clone().filter(|_| machine.known.refused.is_none()) {
        machine.access.neglected.push(Neglected {
            how: Neglect::CarriesOn,
            at,
            guard: None,
            after: machine.access.count_work(),
        });
        machine.known.edit().answered = None;
    }
}

fn neglect(machine: &mut Machine<impl WithAccess>, how: Neglect, guard: Option<&Passed>) {
    if let Some(guard) = guard.filter(|guard| machine.known.guards.iter().all(|held| held.test != guard.test)) {
        machine.access.neglected.push(Neglected {
            how,
            at: machine.here(),
            guard: Some(guard.clone()),
            after: machine.access.count_work(),
        });
    }
}

pub(super) fn neglect_promise(machine: &mut Machine<impl WithAccess>, result: &Value, gained: &Known) {
    let truth = result.outcomes();
    neglect(
        machine,
        Neglect::NotAwaited,
        gained.guards.iter().chain(truth.yes.iter().flat_map(|yes| &yes.guards)).next_back(),
    );
}

/// A call's result is thrown away.
pub(super) fn discard(machine: &mut Machine<impl WithAccess>, value: &Value) {
    let is_taught = |guard: &Passed| guard.library.is_some() && guard.at.site == machine.site;
    match (value.shapes(), value.truth()) {
        ([Shape::Promise(result, gained)], _) if gained.guards.iter().any(is_taught) => {
            neglect_promise(machine, result, gained);
        }
        ([Shape::Promise(result, gained)], _)
            if is_named_check(
                machine,
                gained.guards.last().or(result.truth().and_then(|truth| truth.yes.as_ref()?.guards.last())),
            ) =>
        {
            neglect_promise(machine, result, gained);
        }
        // Work that is handed off keeps its own guards.
        ([Shape::Promise(_, gained)], _) => machine.known = machine.known.and(gained),
        (_, Some(truth)) => {
            let guard = truth.yes.as_ref().and_then(|yes| yes.guards.last());
            // A call that refuses by itself has had its say, whatever it returns.
            let is_its_own = |held: &Passed| {
                guard.is_some_and(|guard| held.kind > guard.kind || (held.kind == guard.kind && held.everywhere))
                    && activations(&held.at.stack).any(|call| call.call == machine.site)
            };
            if truth.no.is_some() && is_named_check(machine, guard) && !machine.known.guards.iter().any(is_its_own) {
                neglect(machine, Neglect::Ignored, guard);
            }
        }
        _ => {}
    }
}

/// Whether the call being discarded is to a function that exists to make this test.
fn is_named_check(machine: &Machine<impl WithAccess>, guard: Option<&Passed>) -> bool {
    let mut calls = guard.into_iter().flat_map(|guard| activations(&guard.at.stack));
    let callee = calls
        .find(|activation| activation.call == machine.site)
        .map(|activation| machine.program.function(activation.callee).header.name);
    callee.is_some_and(|name| words::names_check(&name) || words::names_assertion(&name) || words::names_gate(name))
}

/// Works out, from how each side of a branch ends, which side is the refusal.
pub(super) fn judge_refusal(
    machine: &mut Machine<impl WithAccess>,
    exits: &mut [Exit],
    tested: &Value,
    gained: [&Known; 2],
    sides: &mut [Side; 2],
) {
    for (this, other) in [(0, 1), (1, 0)] {
        if blames_data(&sides[this].known) {
            continue;
        }
        let status = sides[this]
            .known
            .refused
            .filter(|status| matches!(status, 401 | 403) && sides[other].known.refused.is_none());
        let turns_away = !gained[this].guards.is_empty()
            && gained[this].guards.iter().all(|guard| WORDS.absence.matches(&guard.role));
        let inferred = status
            .or((turns_away && sides[this].idle && !sides[this].alive).then_some(403))
            .and_then(|status| guard_before_refusal(machine, tested, [gained[this], gained[other]], status));
        // A helper that gives null for several reasons may have passed some of its tests by then.
        let only_on = |side: usize| {
            let is_shared =
                move |guard: &Passed| gained[1 - side].guards.iter().any(|it| it.test == guard.test && it.everywhere);
            gained[side].guards.iter().filter(move |guard| !is_shared(guard))
        };
        let fails_guard = inferred.is_some()
            || (gained[this].guards.is_empty() && !gained[other].guards.is_empty())
            || (only_on(other).any(|guard| guard.everywhere) && only_on(this).all(|guard| !guard.everywhere));
        if let Some(guard) = inferred {
            refuse_unless(machine, &guard);
            sides[this].known.fail(guard.test);
            if gained[other].guards.is_empty() {
                let is_right = |passed: &Passed| gained[this].guards.iter().all(|wrong| wrong.test != passed.test);
                sides[this].known.edit().guards.edit().retain(is_right);
            }
            exits[sides[this].exits.clone()].iter_mut().for_each(|exit| exit.known.fail(guard.test));
            exits[sides[other].exits.clone()].iter_mut().for_each(|exit| exit.known.pass(guard.clone()));
            sides[other].known.pass(guard);
        }
        // A way out that skips the work counts as a refusal, whatever it sends.
        if fails_guard && sides[this].idle && !sides[this].alive && (sides[other].alive || !sides[other].idle) {
            let exits = &mut exits[sides[this].exits.clone()];
            // A helper that answers yes, no or nobody leaves the refusing to its caller.
            let only_answers =
                exits.iter().all(|exit| exit.value.truthiness().is_some() && exit.value.text().is_none());
            let in_layer = machine.depth == 1 && machine.journal.at_start.is_none();
            let lets_through = |exit: &Exit| {
                exit.known.course.iter().next() == Some(&HANDED_ON)
                    || (in_layer && machine.is_python() && exit.value.constant() == Some(Constant::Null))
            };
            if exits.iter().any(|exit| exit.known.refused.is_none() && lets_through(exit)) {
                continue;
            }
            exits.iter_mut().for_each(Exit::give_up);
            let in_handler = machine.handler == Some(machine.site.function);
            for guard in only_on(other) {
                if in_handler || (!only_answers && (in_layer || guard.kind == GuardKind::Object)) {
                    refuse_unless(machine, guard);
                }
            }
        }
    }
}

fn names_login(target: &Value) -> bool {
    let is_login = |value: &Value| {
        value.labels().iter().all(|label: &Label| !label.is_raw())
            && value.template().is_some_and(|text| text.len() < 80 && WORDS.login_page.matches(text))
    };
    is_login(target) || target.foreigns().filter_map(|node| node.args.as_ref()).any(|args| args.values().any(is_login))
}

/// Notes a function that tests the caller, and returns an object whichever way that goes.
pub(super) fn note_answer_by_object(
    machine: &mut Machine<impl WithAccess>,
    function: FunctionRef,
    exits: &[Exit],
    before: &Known,
) {
    let is_tagged = |exit: &Exit| {
        exit.value.objects().any(|id| machine.heap.get(id).fields.iter().any(|(_, field)| field.text().is_some()))
    };
    let has_gained = |exit: &Exit| exit.known.guards.len() > before.guards.len();
    if machine.depth > 1 && exits.iter().all(is_tagged) && exits.iter().any(has_gained) && !exits.iter().all(has_gained)
    {
        machine.access.answers_by_object.push(function.unit);
    }
}

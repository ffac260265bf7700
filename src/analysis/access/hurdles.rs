//! Finds the layers and calls during which the caller could have been turned away.

use super::callees::{arguments_of, name_of};
use super::detours::note_handed_on;
use super::identity::{is_callers, is_credential, is_only_callers};
use super::refusals::Refusal;
use super::state::{AccessControl, WithAccess};
use crate::analysis::domain::known::{ABOUT_CALLER, ASKED_ELSEWHERE, Known, Passed, TestId, asks_for_presence};
use crate::analysis::domain::label::{FunctionRef, Moment, Origin, Source, activations};
use crate::analysis::domain::value::{Args, Closure, Shape, Value};
use crate::analysis::facts::{Answer, Basis, Hurdle, LEVEL, Manner, Neglect, is_chosen_input};
use crate::analysis::interp::{Called, Machine};
use crate::analysis::limits::Limit;
use crate::analysis::words::{self, WORDS};
use crate::rules::models::access::GuardKind;
use crate::syntax::ir::Name;

/// What may prove to be a hurdle, once the run has shown which tests decide anything.
#[derive(Clone)]
pub(super) struct Candidate {
    hurdle: Hurdle,
    at: Moment,
    /// The function that it wraps, whose tests are not its own.
    wrapped: Option<FunctionRef>,
    /// It turned the caller away on some path.
    refuses: bool,
    /// It exists to make its test: it is a layer, is named like a guard, or gives nothing that is used.
    is_gate: bool,
    /// It changed a record or reached a sink.
    acts: bool,
    is_async: bool,
    was_signed_in: bool,
}

impl Candidate {
    fn new(machine: &Machine<impl WithAccess>, name: Name, args: &Args, basis: Basis, is_layer: bool) -> Self {
        let sources = args.with_receiver().flat_map(|value| machine.deep_labels(value)).map(|label| label.source);
        let mut subjects: Vec<Source> = Vec::new();
        for source in sources.filter(|source| !is_only_callers(machine, source) && !is_credential(source)) {
            subjects.extend((!subjects.contains(&source)).then_some(source));
        }
        let hurdle = Hurdle {
            name,
            arguments: arguments_of(machine, None, args),
            manner: Manner {
                basis,
                kind: None,
                answer: Answer::Heeded,
                is_layer,
                is_outermost: true,
                is_conditional: (!is_layer || machine.journal.at_start.is_some()) && machine.is_in_branch(),
                is_late: machine.access.first_change.is_some(),
                only_signs_in: true,
            },
            refuses_strangers: false,
            subjects,
            tests: Vec::new(),
            work: [machine.access.count_work(); 2],
            function: None,
            at: machine.site,
        };
        let (at, was_signed_in) = (machine.here(), machine.known.is_signed_in());
        Self { hurdle, at, wrapped: None, refuses: false, is_gate: true, acts: false, is_async: false, was_signed_in }
    }

    fn of_closure(machine: &Machine<impl WithAccess>, closure: &Closure, args: &Args, is_layer: bool) -> Self {
        let header = &machine.program.function(closure.function).header;
        let mut own = Self::new(machine, name_of(machine, closure.function, is_layer), args, Basis::Refuses, is_layer);
        own.hurdle.arguments = arguments_of(machine, Some(closure).filter(|_| is_layer), args);
        own.hurdle.function = Some(closure.function);
        // Subclasses of one permission share its method.
        let object = machine.access.layer_object.filter(|_| is_layer && machine.access.layer == Some(closure.function));
        let class = object.filter(|_| header.class.is_some()).and_then(|object| machine.class_of(&object.into()));
        own.hurdle.name =
            class.and_then(|it| machine.heap.get(it).class()).map_or(own.hurdle.name, |it| it.syntax.name);
        let applied = activations(&machine.stack).last().filter(|_| is_layer).map(|call| call.call);
        own.hurdle.at = closure.wrapped_at.or(applied).unwrap_or(machine.site);
        let (wrapped, is_gate) = (wrapped_by(closure), is_layer || words::names_gate(header.name));
        Self { wrapped, is_gate, is_async: header.is_async, ..own }
    }

    fn holds(&self, inner: &Self) -> bool {
        let is_next_layer = self.wrapped.is_some() && inner.hurdle.is_layer;
        !is_next_layer && self.hurdle.function.is_some_and(|function| is_inside(&inner.at, function, self.wrapped))
    }
}

fn wrapped_by(closure: &Closure) -> Option<FunctionRef> {
    closure.wraps.as_ref().map(|inner| inner.innermost().function)
}

/// Whether the moment lies in the function's own work, and not in that of the one which it wraps.
fn is_inside(at: &Moment, function: FunctionRef, wrapped: Option<FunctionRef>) -> bool {
    let mut callees = activations(&at.stack).map(|call| call.callee);
    callees.find(|callee| *callee == function || Some(*callee) == wrapped) == Some(function)
}

fn keep(machine: &mut Machine<impl WithAccess>, candidate: Candidate) {
    let is_same = |known: &&mut Candidate| {
        let (known, new) = (&known.hurdle, &candidate.hurdle);
        (known.at, known.function, known.name, &known.arguments) == (new.at, new.function, new.name, &new.arguments)
    };
    let is_full = machine.access.candidates.len() >= Limit::Hurdles.most();
    match machine.access.candidates.iter_mut().find(is_same) {
        Some(known) => {
            known.hurdle.tests.extend(candidate.hurdle.tests);
            known.hurdle.only_signs_in &= candidate.hurdle.manner.only_signs_in;
            known.refuses |= candidate.refuses;
            known.hurdle.refuses_strangers |= candidate.hurdle.refuses_strangers;
        }
        None if is_full && !candidate.is_gate => {}
        None => machine.access.candidates.push(candidate),
    }
}

/// The guards that testing or awaiting a call's result would establish.
fn guards_in(result: &Value) -> Vec<&Passed> {
    let mut guards: Vec<_> = result.truth().into_iter().flat_map(|it| it.sides()).flat_map(|it| &it.guards).collect();
    if let [Shape::Promise(inner, _)] = result.shapes() {
        guards.extend(guards_in(inner));
    }
    guards
}

/// A function of the project has returned or thrown.
pub(super) fn note_call(machine: &mut Machine<impl WithAccess>, call: &Called, result: &Value) {
    let Called { closure, args, before, tally: [refusals, work] } = *call;
    let is_own_hook = machine.depth == 0 && machine.journal.at_start.is_some() && closure.wraps.is_none();
    if machine.is_loading() || machine.handler == Some(closure.function) || is_own_hook {
        return;
    }
    let is_layer = machine.depth == 0 || closure.wraps.is_some() || machine.access.layer == Some(closure.function);
    if is_layer || words::names_gate(machine.program.function(closure.function).header.name) {
        let name = name_of(machine, closure.function, is_layer);
        machine.access.gates.extend((!machine.access.gates.contains(&name)).then_some(name));
    }
    let is_own = |refusal: &&Refusal| {
        is_inside(&refusal.at, closure.function, wrapped_by(closure))
            && !(closure.wraps.is_some() && refusal.is_claimed)
    };
    let own: Vec<_> = machine.access.refusals[refusals..].iter().filter(is_own).cloned().collect();
    if is_layer {
        machine.access.claim_refusals(refusals);
    }
    let answers = if closure.wraps.is_some() { Vec::new() } else { guards_in(result) };
    // A function that always refuses only does what its caller has decided.
    if (own.is_empty() && answers.is_empty()) || !machine.alive {
        return;
    }
    let mut candidate = Candidate::of_closure(machine, closure, args, is_layer);
    let is_named = words::names_gate(candidate.hurdle.name) || (is_layer && words::names_guard(&candidate.hurdle.name));
    for refusal in own {
        let course: Vec<_> = refusal.course.after(&before.course).copied().collect();
        let is_denial = matches!(refusal.status, Some(401 | 403));
        let is_about_caller = course.contains(&ABOUT_CALLER) && (is_denial || is_layer || is_named);
        candidate.hurdle.refuses_strangers |= refusal.meets_strangers && (is_denial || course.contains(&ABOUT_CALLER));
        let is_assertion = is_denial && words::names_assertion(&candidate.hurdle.name);
        candidate.is_gate |= is_assertion;
        let is_named = is_named || is_assertion || course.contains(&ASKED_ELSEWHERE);
        let can_deny = refusal.status.is_none_or(|status| matches!(status, 0 | 401 | 403 | 404));
        let latest = || course.iter().take_while(|test| **test != ABOUT_CALLER);
        let signs_in = latest().any(|test| asks_for_presence(*test)) || refusal.signs_in;
        if can_deny && (is_about_caller || (is_denial && is_named)) {
            candidate.refuses = true;
            candidate.hurdle.only_signs_in &= signs_in || !course.contains(&ABOUT_CALLER);
        }
        candidate.hurdle.tests.extend(course.iter().filter(|test| machine.access.asked.contains_key(test)));
    }
    candidate.hurdle.refuses_strangers |= !is_layer && !answers.is_empty();
    candidate.hurdle.tests.extend(answers.iter().map(|guard| guard.test));
    candidate.hurdle.work[0] = if closure.wraps.is_some() { candidate.hurdle.work[1] } else { work };
    candidate.hurdle.is_late = machine.access.first_change.is_some_and(|change| change <= work);
    candidate.acts = machine.access.last_change > work;
    candidate.was_signed_in = before.is_signed_in();
    keep(machine, candidate);
}

/// The framework lets the request through only if this function says so, which shows what `allowed` holds.
pub(super) fn note_verdict(machine: &mut Machine<impl WithAccess>, function: &Value, allowed: &Known) {
    let Some(closure) = function.closures().next() else { return };
    let mut candidate = Candidate::of_closure(machine, closure.innermost(), &Args::default(), true);
    candidate.hurdle.tests.extend(allowed.guards.iter().map(|guard| guard.test));
    candidate.refuses = words::names_guard(&candidate.hurdle.name) || words::names_gate(candidate.hurdle.name);
    candidate.hurdle.refuses_strangers = true;
    // The call itself may have been noted, as a plain one.
    if let Some(call) = machine.access.candidates.pop_if(|call| call.hurdle.function == candidate.hurdle.function) {
        candidate.hurdle.tests.extend(call.hurdle.tests);
        candidate.hurdle.only_signs_in = call.hurdle.manner.only_signs_in;
        (candidate.refuses, candidate.was_signed_in) = (candidate.refuses || call.refuses, call.was_signed_in);
        if call.hurdle.manner.is_layer {
            candidate.hurdle.arguments = call.hurdle.arguments;
        }
    }
    keep(machine, candidate);
}

/// A layer or a call that leads out of the project, with the guard that it is taken for.
pub(super) fn note_library(
    machine: &mut Machine<impl WithAccess>,
    (name, args): (Name, &Args),
    (basis, is_layer): (Basis, bool),
    guard: Option<&Passed>,
) {
    let mut candidate = Candidate::new(machine, name, args, basis, is_layer);
    candidate.hurdle.tests.extend(guard.map(|guard| guard.test));
    (candidate.is_gate, candidate.hurdle.refuses_strangers) = (is_layer || basis > Basis::Unread, true);
    keep(machine, candidate);
}

/// A call that is not followed.
pub(super) fn note_unread_call(machine: &mut Machine<impl WithAccess>, name: Name, args: &Args, result: &Value) {
    if machine.is_loading() || machine.depth == 0 {
        return;
    }
    let is_own = |guard: &&Passed| guard.library == Some(name) && guard.at.site == machine.site;
    if let Some(guard) = guards_in(result).into_iter().find(is_own).cloned() {
        if words::names_assertion(&name) {
            super::refusals::refuse_unless(machine, &guard);
        }
        return note_library(machine, (name, args), (Basis::Named, false), Some(&guard));
    }
    let sources = || result.labels().iter().map(|label| &label.source);
    let has_caller = sources().any(|it| it.origin == Origin::Identity);
    let is_new_id = |it: &&Source| {
        machine.journal.at_start.is_some() && !machine.access.ids_handed_on.contains(it) && is_chosen_input(it)
    };
    let ids: Vec<_> = sources().filter(is_new_id).copied().collect();
    if (has_caller || !ids.is_empty() || !machine.access.skips.is_empty()) && !words::names_harmless(&name) {
        machine.access.ids_handed_on.extend(ids);
        note_handed_on(machine, name, result.labels());
        machine.access.hands_on_caller |= has_caller && sources().any(|it| it.input().is_some() && !is_credential(it));
        let rows = sources().filter(|it| has_caller && it.last_field().is_none()).filter_map(Source::record);
        for index in rows.filter(|_| !WORDS.rendering_call.matches(&name)) {
            machine.access.accesses[index as usize].is_handed_on = true;
        }
    }
    // A permission finds the caller by itself.
    if !has_caller && words::names_permission(name) && (!args.receiver.may_hold_labels() || words::names_gate(name)) {
        let given = sources().chain(args.receiver.labels().iter().map(|label| &label.source));
        machine.access.consulted.extend(given.filter(|it| it.record().is_some()).map(|it| (machine.site, *it)));
    }
    let is_request_or_caller = |value: &Value| match value.labels() {
        [] => value.foreigns().any(|node| node.live && node.parent.as_ref().is_none_or(|it| it.parent.is_none())),
        labels => labels.iter().any(|it| is_callers(machine, &it.source) && it.source.last_field().is_none()),
    };
    if !args.values().any(is_request_or_caller) || (words::names_harmless(&name) && !words::names_gate(name)) {
        return;
    }
    if machine.journal.at_start.is_none() {
        machine.known.turn(ASKED_ELSEWHERE);
    }
    if words::names_assertion(&name) {
        let basis = if words::names_gate(name) { Basis::Named } else { Basis::Unread };
        note_library(machine, (name, args), (basis, false), None);
    }
}

/// The result of the call that has just been made is dropped.
pub(super) fn note_discarded(machine: &mut Machine<impl WithAccess>, is_awaited: bool) {
    let site = machine.site;
    if let Some(call) = machine.access.candidates.iter_mut().rfind(|call| call.at.site == site) {
        if call.is_async && call.is_gate && !is_awaited {
            call.hurdle.answer = Answer::NotAwaited;
        }
        call.is_gate |= !call.acts;
    }
}

/// The guard that reads a handler's mark asks for what the mark says.
pub(super) fn credit_marks(access: &mut AccessControl) {
    for (key, guard) in &access.marks {
        let Some((_, reader)) = access.marks_read.iter().find(|(read, _)| read == key) else { continue };
        for call in access.candidates.iter_mut().filter(|call| call.hurdle.function == Some(*reader)) {
            call.hurdle.tests.push(guard.test);
            call.hurdle.arguments.extend(
                guard
                    .role
                    .split(',')
                    .filter_map(|role| role.split(LEVEL).next())
                    .filter(|role| !role.is_empty())
                    .map(Name::from),
            );
        }
    }
}

/// Whether a layer, or a call that is made for that purpose, makes this test and can turn a stranger away.
pub(super) fn is_refused_for(access: &AccessControl, test: TestId) -> bool {
    let mut calls =
        access.candidates.iter().filter(|call| call.hurdle.refuses_strangers && call.hurdle.tests.contains(&test));
    calls.any(|call| call.hurdle.is_layer || (call.is_gate && call.refuses))
}

/// The hurdles that make one test make the other too.
pub(super) fn credit_beside(access: &mut AccessControl, known: TestId, further: TestId) {
    let holders = access.candidates.iter_mut().filter(|call| call.hurdle.tests.contains(&known));
    holders.for_each(|call| call.hurdle.tests.push(further));
}

/// The run's hurdles, given the guards that it is found to have.
pub(super) fn hurdles_of_run(access: &AccessControl, guards: &[Passed]) -> Vec<Hurdle> {
    let judged: Vec<_> =
        access.candidates.iter().filter_map(|call| Some((call, judge(access, call, guards)?))).collect();
    let placed = |(call, hurdle): &(&Candidate, Hurdle)| {
        let is_outermost = !judged.iter().any(|(outer, _)| !std::ptr::eq(*outer, *call) && outer.holds(call));
        Hurdle { manner: Manner { is_outermost, ..hurdle.manner }, ..hurdle.clone() }
    };
    judged.iter().map(placed).collect()
}

fn judge(access: &AccessControl, call: &Candidate, guards: &[Passed]) -> Option<Hurdle> {
    let mut hurdle = call.hurdle.clone();
    let mut tests: Vec<TestId> = Vec::new();
    hurdle.tests.iter().for_each(|test| tests.extend((!tests.contains(test)).then_some(test)));
    let own = || guards.iter().filter(|guard| guard.tested.is_some() && tests.contains(&guard.test));
    // Looking the caller up once more is no hurdle.
    let adds = own().any(|guard| guard.kind != GuardKind::Authentication || !call.was_signed_in || call.is_gate);
    let neglected =
        access.neglected.iter().find(|it| it.at.site == call.at.site && !matches!(it.how, Neglect::NeverRuns(_)));
    let is_sure = match hurdle.basis {
        Basis::Refuses => (adds || (call.refuses && call.is_gate)) && (call.is_gate || !call.acts),
        Basis::Named | Basis::Guards => tests.is_empty() || tests.iter().any(|test| access.decisive.contains(test)),
        Basis::Unread => call.is_gate,
    };
    if !is_sure && neglected.is_none() {
        return None;
    }
    let asked = tests.iter().filter(|test| access.decisive.contains(test)).filter_map(|test| access.asked.get(test));
    hurdle.kind = own().map(|guard| guard.kind).max().or_else(|| asked.copied().max());
    // One that lets a stranger through, and refuses only a bad credential, loads the session.
    let is_loader = own().next().is_none() && hurdle.kind == Some(GuardKind::Authentication) && hurdle.only_signs_in;
    hurdle.only_signs_in &= hurdle.kind == Some(GuardKind::Authentication);
    if hurdle.basis == Basis::Refuses && own().next().is_some() {
        hurdle.basis = Basis::Guards;
    }
    let is_swallowed = !tests.is_empty() && own().next().is_none() && access.swallowed.contains(&call.at.site);
    hurdle.answer = match neglected.map(|neglected| neglected.how) {
        Some(Neglect::NotAwaited) => Answer::NotAwaited,
        Some(_) => Answer::Ignored,
        None if is_swallowed => Answer::Ignored,
        None => hurdle.answer,
    };
    let is_harmless =
        (is_loader && !call.was_signed_in) || (hurdle.kind.is_none() && words::names_harmless(&hurdle.name));
    (!is_harmless || hurdle.answer != Answer::Heeded).then_some(Hurdle { tests, ..hurdle })
}

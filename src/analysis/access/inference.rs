//! The guard that a test must be, when bugb does not understand it and sees only what failing it leads to.

use super::guards::passed;
use super::hurdles::{credit_beside, note_verdict};
use super::identity::{is_callers, is_credential, is_only_callers, is_scoped};
use super::refusals::refuse_unless;
use super::state::WithAccess;
use crate::analysis::domain::digest;
use crate::analysis::domain::known::{Known, Passed, asks_for_presence};
use crate::analysis::domain::label::{Marks, Origin, Source};
use crate::analysis::domain::value::Value;
use crate::analysis::facts::is_chosen;
use crate::analysis::interp::Machine;
use crate::analysis::words::{self, List, WORDS};
use crate::rules::models::access::GuardKind;
use crate::syntax::ir::Name;

fn has_field(source: &Source, list: &List) -> bool {
    source.fields().any(|field| list.matches(&field))
}

/// Whether the value says something of who the caller is. A nonce or a quota does not.
pub(super) fn concerns_caller(machine: &Machine<impl WithAccess>, tested: &Value) -> bool {
    let sources = || tested.labels().iter().map(|label| &label.source);
    sources().any(|source| is_callers(machine, source) || is_credential(source)) && !sources().any(is_beside_the_point)
}

fn is_beside_the_point(source: &Source) -> bool {
    has_field(source, &WORDS.nonce) || (source.input().is_none() && has_field(source, &WORDS.quota))
}

fn names_object(source: &Source) -> bool {
    source.record().is_some() || source.last_field().is_some_and(|field| words::names_key(&field))
}

/// `gained` is what the refusal shows, and what passing does. Guards that are understood there are not repeated.
pub(super) fn guard_before_refusal(
    machine: &Machine<impl WithAccess>,
    tested: &Value,
    [on_refusal, on_passing]: [&Known; 2],
    status: u16,
) -> Option<Passed> {
    let sources: Vec<_> = tested.labels().iter().map(|label| label.source).collect();
    if sources.iter().any(is_beside_the_point) {
        return None;
    }
    if !on_passing.guards.is_empty() {
        return further_role(machine, &sources, on_passing, status);
    }
    if let Some(inverted) = on_refusal.guards.last() {
        // Turning away those who are signed in, as a login page does, asks for nobody.
        if asks_for_presence(inverted.test) {
            return further_role(machine, &sources, on_refusal, status).map(|it| Passed { everywhere: false, ..it });
        }
        let role =
            if inverted.role.is_empty() { inverted.role } else { format!("not {}", inverted.role).as_str().into() };
        return Some(Passed { role, test: passed(machine, inverted.kind, role).test ^ 1, ..inverted.clone() });
    }
    let caller = sources.iter().find(|source| is_callers(machine, source) || is_credential(source)).copied();
    let subjects: Vec<_> =
        sources.iter().filter(|source| !is_only_callers(machine, source) && !is_credential(source)).copied().collect();
    let asks_about_request = tested.foreigns().flat_map(|node| node.chain()).any(|node| {
        node.live || node.args.iter().flat_map(|args| args.values()).any(|arg| machine.concerns_request(arg))
    });
    // How many rows there are is a quota, unless they are the caller's.
    let is_count = |source: &Source| source.record().is_some_and(|at| machine.access.accesses[at as usize].counts);
    if caller.is_none()
        && sources.iter().any(is_count)
        && !sources.iter().any(|it| is_chosen(&machine.access.accesses, it, 3))
    {
        return None;
    }
    let is_about_objects = subjects.iter().any(names_object);
    let is_secret = |source: &Source| match source.record() {
        Some(at) => {
            has_field(source, &WORDS.credential)
                || machine.access.accesses[at as usize].keys().any(|it| is_credential(&it))
        }
        None => source.input().is_some() && source.last_field().is_none(),
    };
    let is_of_state = || sources.iter().any(|source| has_field(source, &WORDS.account_state));
    let is_of_role = sources.iter().any(|source| is_callers(machine, source) && has_field(source, &WORDS.role));
    let kind = match (caller, status) {
        (None, _) if sources.is_empty() && !asks_about_request => return None,
        (None, 403) if !sources.is_empty() && !is_about_objects => return None,
        (None, 401) if !sources.is_empty() && !sources.iter().any(is_secret) => return None,
        (Some(caller), _) if caller.input().is_some() && subjects.is_empty() => GuardKind::Authentication,
        (Some(_), _) | (_, 403) if is_about_objects => GuardKind::Object,
        _ if is_of_role => GuardKind::Role,
        // A step of some exchange has left nothing in the session.
        (_, 403) if tested.labels().iter().any(|label| label.marks.contains(Marks::SESSION)) => return None,
        _ if status == 401 || is_of_state() => GuardKind::Authentication,
        _ => GuardKind::Role,
    };
    let guard = passed(machine, kind, Name::default());
    let tested = caller.or(guard.tested.filter(|_| kind != GuardKind::Object || status == 403));
    // In `if (!user && required)`, a stranger passes when the other half fails.
    let lets_strangers_by = kind == GuardKind::Authentication
        && sources.iter().any(|source| source.origin == Origin::Identity)
        && on_passing.failed.iter().any(|test| asks_for_presence(*test));
    let subjects = if kind == GuardKind::Object { subjects } else { Vec::new() };
    Some(Passed { subjects, tested, everywhere: !lets_strangers_by, ..guard })
}

/// A 403 for a caller who is known asks for more than a login, as in `!user || !user.teaches`.
fn further_role(machine: &Machine<impl WithAccess>, sources: &[Source], shown: &Known, status: u16) -> Option<Passed> {
    if shown.guards.iter().any(|guard| guard.kind != GuardKind::Authentication) {
        return None;
    }
    let is_state = |source: &Source| source.origin == Origin::Identity && has_field(source, &WORDS.credential);
    let is_trait = |source: &&Source| match source.last_field() {
        _ if !is_only_callers(machine, source) || is_state(source) => false,
        Some(field) => {
            status == 403
                && [&WORDS.presence, &WORDS.account_state, &WORDS.absence].iter().all(|list| !list.matches(&field))
        }
        // The caller's own row was looked for among those that have some role.
        None => source.record().is_some() && machine.known.is_signed_in() && machine.access.is_narrowed(source),
    };
    let tested = sources.iter().find(is_trait)?;
    Some(Passed { tested: Some(*tested), ..passed(machine, GuardKind::Role, Name::default()) })
}

/// The framework goes on only if this function's verdict is true. With an `object`, the verdict is about that record.
pub fn heed_verdict(machine: &mut Machine<impl WithAccess>, function: &Value, verdict: &Value, object: Option<&Value>) {
    let truth = machine.test(verdict);
    let mut allowed = truth.yes.unwrap_or_default();
    let sources: Vec<_> = verdict.labels().iter().map(|label| label.source).collect();
    let caller = sources.iter().find(|source| source.origin == Origin::Identity);
    let caller = caller.or_else(|| sources.iter().find(|source| is_callers(machine, source)));
    // Asked about one record, a role that is no rank of the whole site is a role in that record.
    let is_in_record = |guard: &Passed| {
        let is_rank = words::rank_of_role(&guard.role) > Some(0);
        object.is_some() && guard.kind == GuardKind::Role && guard.subjects.is_empty() && !is_rank
    };
    let has = |kind: GuardKind| allowed.guards.iter().any(|guard| guard.kind >= kind && !is_in_record(guard));
    // A verdict that the caller's identity decides is a guard, whatever the test.
    if let Some(caller) = caller.filter(|_| truth.no.is_some() && !has(GuardKind::Object)) {
        let given = object.into_iter().flat_map(Value::labels).map(|label| label.source.whole());
        let chosen = sources.iter().copied().filter(|it| names_object(it) && !is_only_callers(machine, it));
        let subjects: Vec<_> = given.chain(chosen).collect();
        let kind = match () {
            () if !subjects.is_empty() => GuardKind::Object,
            () if sources.iter().any(|source| has_field(source, &WORDS.role)) => GuardKind::Role,
            () => GuardKind::Authentication,
        };
        if !has(kind) {
            allowed.pass(Passed { tested: Some(*caller), subjects, ..passed(machine, kind, Name::default()) });
        }
    }
    if truth.no.is_some() {
        allowed.guards.iter().for_each(|guard| refuse_unless(machine, guard));
        note_verdict(machine, function, &allowed);
    }
    machine.known = machine.known.and(&allowed);
}

/// The framework goes on only if this function returns nothing.
pub fn heed_objection(machine: &mut Machine<impl WithAccess>, function: &Value, objection: &Value) {
    let truth = machine.test(objection);
    let allowed = truth.no.unwrap_or_default();
    if truth.yes.is_some() && !allowed.guards.is_empty() {
        allowed.guards.iter().for_each(|guard| refuse_unless(machine, guard));
        note_verdict(machine, function, &allowed);
    }
    machine.known = machine.known.and(&allowed);
}

/// A layer that tests a role, having looked the caller up under an object that the request names, checks that object.
/// `accesses` is how many there were `before` it.
pub fn heed_lookup(machine: &mut Machine<impl WithAccess>, before: &Known, accesses: usize) {
    let gained = machine.known.guards.iter().filter(|guard| before.guards.iter().all(|old| old.test != guard.test));
    let is_of_object = |guard: &Passed| guard.tested.is_some() && !guard.subjects.is_empty();
    let role = gained.clone().find(|guard| guard.kind == GuardKind::Role && guard.library.is_none());
    let Some(role) = role.filter(|_| !gained.clone().any(is_of_object)).cloned() else { return };
    let all = &machine.access.accesses;
    let lookups = (accesses..all.len()).filter(|at| is_scoped(machine, *at as u32)).map(|at| &all[at]);
    let sources = lookups.flat_map(|access| &access.filter).map(|(_, label)| label.source);
    let mut subjects: Vec<Source> = Vec::new();
    for source in sources.filter(|it| is_chosen(all, it, 3) && !is_credential(it) && !is_only_callers(machine, it)) {
        subjects.extend((!subjects.contains(&source)).then_some(source));
    }
    if !subjects.is_empty() {
        let test = digest((role.test, GuardKind::Object));
        credit_beside(&mut machine.access, role.test, test);
        machine.access.decisive.insert(test);
        machine.known.pass(Passed { test, kind: GuardKind::Object, role: Name::default(), subjects, ..role });
    }
}

//! Tests of the caller: which kind of guard each one is.

use super::callees::name_in;
use super::identity::{is_callers, is_credential, is_only_callers, is_scoped};
use super::refusals::refuse_unless;
use super::state::WithAccess;
use crate::analysis::domain::digest;
use crate::analysis::domain::known::{Known, Passed, as_presence};
use crate::analysis::domain::label::{Label, Marks, Origin, Source};
use crate::analysis::domain::value::{Args, Foreign, Shape, Truth, Value};
use crate::analysis::facts::LEVEL;
use crate::analysis::interp::{Finished, Machine, both};
use crate::analysis::taint;
use crate::analysis::words::{self, WORDS};
use crate::rules::models::Kinds;
use crate::rules::models::access::GuardKind;
use crate::syntax::ir::{Constant, Name};

pub fn passed(machine: &Machine<impl WithAccess>, kind: GuardKind, role: Name) -> Passed {
    let test = digest((machine.site, kind));
    Passed {
        test,
        kind,
        role,
        library: None,
        subjects: Vec::new(),
        tested: Some(Source::new(Origin::Identity)),
        everywhere: true,
        at: machine.here(),
    }
}

fn guarded_by(guard: Passed) -> Truth {
    let (failed, mut passed) = (Known::failing(guard.test), Known::default());
    passed.pass(guard);
    Truth::new(passed, failed)
}

pub(super) fn identity_present(machine: &Machine<impl WithAccess>, label: &Label) -> Truth {
    let guard = |kind, role| guarded_by(Passed { tested: Some(label.source), ..passed(machine, kind, role) });
    let presence = || {
        let guard = passed(machine, GuardKind::Authentication, Name::default());
        guarded_by(Passed { test: as_presence(guard.test), tested: Some(label.source), ..guard })
    };
    match label.source.last_field() {
        None if label.marks.contains(Marks::SESSION) => Truth::blank(),
        None => presence(),
        Some(field) if WORDS.stranger.matches(&field) => presence().negated(),
        Some(field) if WORDS.absence.matches(&field) => guard(GuardKind::Authentication, Name::default()).negated(),
        Some(field)
            if WORDS.role.matches(&field) && !words::names_key(&field) && !field.ends_with('s') && field != "role" =>
        {
            guard(GuardKind::Role, role_in(&field))
        }
        Some(field) if WORDS.presence.matches(&field) => presence(),
        Some(_) => Truth::blank(),
    }
}

/// Finding a row among the caller's own is an object check on the keys that chose it, and a test of the role that
/// the query asks for.
pub(super) fn record_found(machine: &mut Machine<impl WithAccess>, label: &Label, access: u32) -> Truth {
    if label.source.last_field().is_some() || machine.access.is_caller(access) {
        return Truth::blank();
    }
    let filter: Vec<_> =
        machine.access.accesses[access as usize].filter.iter().map(|(_, label)| label.clone()).collect();
    taint::note_incidental(machine);
    // A key that found a row is a value that the database already holds.
    let keys = Value::labelled(filter.iter().filter(|label| label.is_input()).cloned());
    let exists = taint::judged(machine, &keys, |_| {
        [taint::Effect::doubting(Kinds::ALL - Kinds::STRUCTURAL), Default::default()]
    });
    if is_scoped(machine, access) { both(&exists, &own_row_exists(machine, access)) } else { exists }
}

fn own_row_exists(machine: &Machine<impl WithAccess>, access: u32) -> Truth {
    let filter = machine.access.accesses[access as usize].filter.iter();
    let subjects: Vec<_> = filter.map(|(_, it)| it.source).filter(|source| !is_callers(machine, source)).collect();
    let role = machine.access.accesses[access as usize].role.map(|role| (GuardKind::Role, role));
    let asked = (!subjects.is_empty()).then_some((GuardKind::Object, Name::default())).into_iter().chain(role);
    let guards = asked.map(|(kind, role)| Passed { subjects: subjects.clone(), ..passed(machine, kind, role) });
    guards.fold(Truth::blank(), |all, guard| both(&all, &guarded_by(guard)))
}

/// What it shows that there are some, if the value is a number of the caller's own rows and `bound` tells none from some.
fn own_rows_counted(machine: &Machine<impl WithAccess>, count: &Value, bound: &Value) -> Option<Truth> {
    let [label] = count.labels() else { return None };
    let access = label.source.record().filter(|_| label.source.last_field().is_none())?;
    let is_number = machine.access.accesses[access as usize].counts || label.marks.contains(Marks::TESTED);
    let is_own = is_scoped(machine, access) && !machine.access.is_caller(access);
    (is_number && is_own && matches!(bound.constant(), Some(Constant::Integer(0 | 1))))
        .then(|| own_row_exists(machine, access))
}

/// What it shows that two values are equal, or that one is in the other.
pub(super) fn compared_identities(machine: &Machine<impl WithAccess>, left: &Value, right: &Value) -> Truth {
    if let Some(some) = own_rows_counted(machine, left, right) {
        return if right.constant() == Some(Constant::Integer(0)) { some.negated() } else { some };
    }
    let guard = compared_with(machine, left, right).or_else(|| compared_with(machine, right, left));
    let guard = guard.or_else(|| judged_level(machine, left, right));
    guard.or_else(|| tied_together(machine, left, right)).map_or_else(Truth::blank, guarded_by)
}

fn compared_with(machine: &Machine<impl WithAccess>, caller: &Value, other: &Value) -> Option<Passed> {
    let sources = |value: &Value| machine.deep_labels(value).iter().map(|label| label.source).collect::<Vec<_>>();
    let (own, theirs) = (sources(caller), sources(other));
    let Some(tested) = own
        .iter()
        .find(|source| source.origin == Origin::Identity)
        .or_else(|| own.iter().find(|source| is_callers(machine, source)))
    else {
        let is_secret = other.text().is_none_or(|text| !WORDS.no_secret.matches(&text) && !text.is_empty());
        let whole =
            caller.labels().iter().find(|label| is_credential(&label.source) && !label.marks.contains(Marks::TESTED));
        let credential = whole.filter(|_| {
            is_secret
                && theirs.iter().all(|source| source.input().is_none())
                && !matches!(other.constant(), Some(Constant::Integer(_)))
        })?;
        return Some(Passed {
            tested: Some(credential.source),
            ..passed(machine, GuardKind::Authentication, Name::default())
        });
    };
    let subjects: Vec<_> = theirs.into_iter().filter(|source| !is_only_callers(machine, source)).collect();
    if subjects.iter().any(|source| source.fields().any(|field| WORDS.one_time_value.matches(&field))) {
        return None;
    }
    if !subjects.is_empty() {
        // Looking for something inside a record that is the caller's own tests nothing of the caller.
        let is_of_caller = is_only_callers(machine, tested)
            || tested.last_field().is_some_and(|field| {
                words::names_owner(&field) || (words::names_key(&field) && tested.fields().count() == 1)
            });
        let guard = passed(machine, GuardKind::Object, Name::default());
        return Some(Passed { subjects, tested: is_of_caller.then_some(*tested), ..guard });
    }
    let role = role_named_by(machine, other);
    // `"x-role" in claims` asks for a field, and for no role.
    let is_named_role = words::words(&role).iter().any(|word| WORDS.role.matches(word) && !WORDS.rank_field.has(word));
    let is_role = tested.fields().any(|field| WORDS.role.matches(&field)) || is_named_role;
    let subjects = if is_only_callers(machine, tested) { Vec::new() } else { vec![tested.whole()] };
    is_role.then(|| Passed { tested: Some(*tested), subjects, ..passed(machine, GuardKind::Role, role) })
}

/// `event.issue_id == issue.id` ties one object to another, with no word of the caller.
fn tied_together(machine: &Machine<impl WithAccess>, left: &Value, right: &Value) -> Option<Passed> {
    let (first, second) = (left.labels().first()?.source, right.labels().first()?.source);
    let is_link = |source: &Source| {
        source.record().is_some()
            && source.last_field().is_some_and(|field| words::names_key(&field) || words::names_owner(&field))
    };
    // A wrapper that bugb cannot read hides which field of its record is compared.
    let is_wrapped = |value: &Value| {
        value.labels().first().is_some_and(|it| it.source.record().is_some() && it.marks.contains(Marks::GUESSED))
    };
    let are_wrapped = is_wrapped(left) && is_wrapped(right);
    let ties = first.origin != second.origin && (is_link(&first) || is_link(&second) || are_wrapped);
    ties.then(|| Passed {
        subjects: vec![first, second],
        tested: None,
        ..passed(machine, GuardKind::Object, Name::default())
    })
}

pub(super) fn compared_level(machine: &Machine<impl WithAccess>, left: &Value, right: &Value) -> Truth {
    if let Some(some) = own_rows_counted(machine, left, right) {
        return some;
    }
    let is_quota =
        |value: &Value| value.labels().iter().flat_map(|it| it.source.last_field()).any(|it| WORDS.quota.matches(&it));
    let role = compared_with(machine, left, right).filter(|guard| guard.kind == GuardKind::Role && !is_quota(left));
    role.or_else(|| judged_level(machine, left, right)).map_or_else(Truth::blank, guarded_by)
}

/// A level that was worked out by tests of the caller is compared with the one that is needed.
fn judged_level(machine: &Machine<impl WithAccess>, level: &Value, needed: &Value) -> Option<Passed> {
    let sources =
        || level.labels().iter().filter(|label| label.marks.contains(Marks::TESTED)).map(|label| label.source);
    let tested = sources().find(|source| source.origin == Origin::Identity);
    if tested.is_none() || !is_level(level) || !needed.labels().is_empty() {
        return None;
    }
    let subjects: Vec<_> =
        sources().filter(|source| !is_only_callers(machine, source) && !is_credential(source)).collect();
    let guard = match subjects.is_empty() {
        true => passed(machine, GuardKind::Role, role_named_by(machine, needed)),
        false => passed(machine, GuardKind::Object, Name::default()),
    };
    Some(Passed { subjects, tested, ..guard })
}

/// It is one of several named constants.
fn is_level(value: &Value) -> bool {
    value
        .shapes()
        .iter()
        .filter(|shape| matches!(shape, Shape::Constant(Constant::Integer(_) | Constant::Text(_))))
        .count()
        > 1
}

/// A level that a function chose by testing the caller depends on what it tested, wherever it is handed on to.
pub(super) fn with_tested_sources(machine: &Machine<impl WithAccess>, result: Value) -> Value {
    let Some(truth) = result.truth().filter(|_| is_level(&result)).cloned() else { return result };
    let tests = truth
        .sides()
        .flat_map(|side| &side.guards)
        .filter(|it| it.kind != GuardKind::Authentication && it.tested.is_some());
    let sources = tests.flat_map(|guard| guard.subjects.iter().copied().chain([Source::new(Origin::Identity)]));
    result.with_labels(sources.map(|source| Label { source, ..Label::new(source.origin, machine.here()) }.inert()))
}

pub(super) fn role_named_by(machine: &Machine<impl WithAccess>, value: &Value) -> Name {
    let (mut roles, mut parts) = (Vec::new(), Vec::new());
    for item in machine.flatten(value, 1) {
        // A member of an enum may be a pair of a code and a caption.
        let member = item.title().filter(|title| !title.contains(char::is_lowercase) && value.title() != Some(*title));
        let member = member.filter(|_| machine.exact_items(&item).is_some_and(|pair| pair.len() == 2));
        let names = machine.flatten(&item, 1).iter().flat_map(names_of).collect::<Vec<_>>();
        if member.is_some() { &mut parts } else { &mut roles }.extend(names);
        roles.extend(member.map(|title| title.to_string()));
    }
    roles.retain(|role| !parts.contains(role));
    roles.sort();
    roles.dedup();
    roles.join(",").as_str().into()
}

fn names_of(value: &Value) -> impl Iterator<Item = String> {
    value.shapes().iter().filter_map(|shape| match (name_in(value, shape), shape) {
        (Some(name), Shape::Constant(Constant::Integer(level))) => Some(format!("{name}{LEVEL}{level}")),
        (None, Shape::Constant(Constant::Integer(level))) => Some(level.to_string()),
        (name, _) => name.map(|name| name.to_string()),
    })
}

/// The request or its context, and not an input in it.
fn is_request(value: &Value, node: &Foreign) -> bool {
    node.live
        && node.args.is_none()
        && value.labels().is_empty()
        && !WORDS.upload_member.has(&node.step)
        && node.parent.as_ref().is_none_or(|parent| !WORDS.upload_member.has(&parent.step))
}

/// An instance of a library's permission, which finds the caller by itself.
fn is_permission_object(machine: &Machine<impl WithAccess>, value: &Value) -> bool {
    let class = machine.class_of(value).and_then(|class| machine.heap.get(class).class());
    class.is_some_and(|class| words::words(&class.syntax.name).last().is_some_and(|it| WORDS.rank_field.has(it)))
}

/// A function that bugb cannot see into, given the caller and named like a permission test.
pub(super) fn unknown_guard(
    machine: &Machine<impl WithAccess>,
    name: Name,
    args: &Args,
    result: &Value,
) -> Option<Truth> {
    let sources: Vec<_> = result.labels().iter().map(|label| label.source).collect();
    let has_caller = sources.iter().any(|source| is_callers(machine, source))
        || args.with_receiver().any(|value| value.foreigns().any(|node| is_request(value, node)))
        || is_permission_object(machine, &args.receiver);
    let is_verifier = sources.iter().any(is_credential) && WORDS.verifier.matches(&name);
    let kind = match words::names_caller_test(name).filter(|_| has_caller) {
        _ if is_verifier => GuardKind::Authentication,
        kind => kind?,
    };
    if WORDS.quota.matches(&name) {
        return None;
    }
    let is_subject =
        |source: &Source| !is_only_callers(machine, source) && !is_credential(source) && kind == GuardKind::Role;
    let subjects: Vec<_> = sources.into_iter().filter(is_subject).collect();
    let role = Value::any_of(args.values().cloned()).filter(|_| kind == GuardKind::Role && subjects.is_empty());
    let role = role.map(|value| role_named_by(machine, &value)).unwrap_or_default();
    let guard = passed(machine, if subjects.is_empty() { kind } else { GuardKind::Object }, role);
    Some(guarded_by(Passed { subjects, library: Some(name), ..guard }))
}

/// A project's permission test in which bugb found no guard is still one if it can say no.
pub(super) fn judge_own_guard(machine: &mut Machine<impl WithAccess>, call: &Finished, result: Value) -> Value {
    let Finished { name, args, before, threw, .. } = *call;
    if machine.depth == 0 || machine.is_loading() || words::names_caller_test(name).is_none() {
        return result;
    }
    let has_guard = |known: &Known| !known.guards.is_empty();
    let class = args.receiver.objects().find_map(|id| machine.heap.get(id).class()).map(|class| class.syntax.name);
    if has_guard(&machine.known.since(before))
        || result.truth().is_some_and(|truth| truth.sides().any(has_guard))
        || class.is_some_and(|class| WORDS.quota.matches(&class))
    {
        return result;
    }
    // What merely passed through something of the caller's, such as the type of their upload, is not the caller.
    let is_echo = |label: &Label| label.source.origin == Origin::Identity && label.marks.contains(Marks::GUESSED);
    let given = args.with_receiver().chain([&result]).flat_map(|value| machine.deep_labels(value));
    let given = given.filter(|label| !is_echo(label) || WORDS.role.matches(&name) || WORDS.permission.matches(&name));
    match unknown_guard(machine, name, args, &Value::labelled(given)) {
        Some(truth) if threw && words::names_assertion(&name) => {
            let allowed = truth.yes.unwrap_or_default();
            allowed.guards.iter().for_each(|guard| refuse_unless(machine, guard));
            machine.known = machine.known.and(&allowed);
            result
        }
        Some(truth) if result.truthiness().is_none() => {
            let truth = if WORDS.absence.matches(&name) { truth.negated() } else { truth };
            let truth = both(&result.outcomes(), &truth);
            result.with_truth(truth)
        }
        _ => result,
    }
}

pub(super) fn note_consultation(machine: &mut Machine<impl WithAccess>, name: Name, args: &Args) {
    if machine.is_loading() || machine.depth == 0 || !words::names_permission(name) {
        return;
    }
    let sources: Vec<_> =
        args.with_receiver().flat_map(|value| machine.deep_labels(value)).map(|label| label.source).collect();
    let has_request =
        args.values().any(|it| !it.labels().iter().any(Label::is_input) && it.foreigns().any(|node| node.live));
    if has_request || sources.iter().any(|source| is_callers(machine, source)) {
        let subjects = sources.into_iter().filter(|source| source.origin != Origin::Identity);
        machine.access.consulted.extend(subjects.map(|subject| (machine.site, subject)));
    }
}

/// `admin` for `is_admin`.
fn role_in(field: &str) -> Name {
    words::words(field)
        .into_iter()
        .filter(|word| !WORDS.question_prefix.has(word))
        .collect::<Vec<_>>()
        .join("_")
        .as_str()
        .into()
}

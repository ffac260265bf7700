//! The guards that stand between a caller and the handler's work, once a run has ended.

use super::hurdles::{credit_marks, hurdles_of_run, is_refused_for};
use super::identity::is_only_callers;
use super::state::WithAccess;
use crate::analysis::domain::digest;
use crate::analysis::domain::known::{ASKED_ELSEWHERE, Guards, Known, Passed, asks_for_presence};
use crate::analysis::domain::label::{Origin, Source};
use crate::analysis::facts::{Access, Basis};
use crate::analysis::interp::Machine;
use crate::analysis::words::{self, WORDS};
use crate::rules::models::access::{Effect, GuardKind};
use crate::syntax::ir::Name;

pub fn guards_of_run(machine: &mut Machine<impl WithAccess>) -> Vec<Passed> {
    let mut guards = guards_in_time(machine);
    // Once every caller is known, a further test on some paths adds nothing.
    if guards.iter().any(|guard| guard.kind == GuardKind::Authentication && guard.everywhere) {
        guards.retain(|guard| guard.kind != GuardKind::Authentication || guard.everywhere);
    }
    // Nor does turning away a banned account ask for one.
    let is_of_state = |guard: &Passed| {
        let mut field = guard.tested.iter().filter_map(Source::last_field);
        field.any(|field| WORDS.account_state.matches(&field) || WORDS.absence.matches(&field))
            && !asks_for_presence(guard.test)
    };
    let is_anyone_asked = guards.iter().any(|guard| guard.everywhere && !is_of_state(guard));
    guards.retain(|guard| guard.kind != GuardKind::Authentication || is_anyone_asked || !is_of_state(guard));
    if guards.iter().all(|guard| guard.kind != GuardKind::Object || guard.tested.is_none()) {
        // A role in the project that the request names is a tie to that project too.
        let in_object = guards.iter().find(|guard| guard.kind == GuardKind::Role && !guard.subjects.is_empty());
        let in_object = in_object.map(|role| Passed { kind: GuardKind::Object, role: Name::default(), ..role.clone() });
        guards.extend(scoped_query(machine).or(in_object));
    }
    // A helper that only looks the caller up shares its test with the guards that call it.
    let is_inline =
        |guard: &Passed| machine.program.enclosing(guard.at.site.function).any(|it| machine.handler == Some(it));
    guards.retain(|guard| {
        let is_own = guard.everywhere || guard.library.is_some() || is_inline(guard);
        guard.kind != GuardKind::Authentication || is_own || is_refused_for(&machine.access, guard.test)
    });
    credit_marks(&mut machine.access);
    machine.access.hurdles = hurdles_of_run(&machine.access, &guards);
    guards.extend(guards_by_name(machine));
    guards
}

/// What held before the handler, what held when it had served the request, and what held at the things that it did.
fn guards_in_time(machine: &Machine<impl WithAccess>) -> Vec<Passed> {
    let access = &machine.access;
    let is_work = |(at, it): &(u32, &Access)| it.in_handler && (it.effect != Effect::Read || !access.is_caller(*at));
    let own = || (0..).zip(&access.accesses).filter(is_work).map(|(_, access)| access);
    let holds = |held: &Guards, guard: &Passed| held.iter().any(|held| held.test == guard.test);
    let work: Vec<_> = own().map(|access| &access.guards).chain(&access.effects).collect();
    let throughout = |guard: &&Passed| work.iter().all(|held| holds(held, guard));
    let is_sure = |held: &Guards, guard: &Passed| held.iter().any(|held| held.test == guard.test && held.everywhere);
    let at_all_work = work.first().into_iter().flat_map(|held| held.iter()).filter(throughout);
    let as_held = |guard: &Passed| Passed { everywhere: work.iter().all(|held| is_sure(held, guard)), ..guard.clone() };
    let at_all_work: Vec<_> = at_all_work.map(as_held).collect();
    // A test that comes after every change has protected none of them.
    let changes = own().filter(|access| access.effect != Effect::Read).map(|access| &access.guards);
    let changes: Vec<_> = changes.chain(&access.effects).collect();
    let in_time = |guard: &&Passed| changes.is_empty() || changes.iter().any(|held| holds(held, guard));
    let at_start = &machine.journal.at_start.as_ref().unwrap_or(&machine.known).guards;
    let at_end = machine.journal.at_end.iter().flat_map(|end| &end.guards).filter(in_time);
    let decides = |guard: &&Passed| access.decisive.contains(&guard.test);
    let counts = |guard: &&Passed| guard.everywhere || guard.tested.is_none() || decides(guard);
    let mut all = Known::default();
    at_start.iter().chain(at_end).chain(&at_all_work).filter(counts).for_each(|guard| all.pass(guard.clone()));
    // One handler may serve several methods or actions, each behind a guard of its own.
    let mut seen: Option<&Guards> = None;
    for held in work.iter().copied().filter(|held| seen.replace(held).is_none_or(|last| !last.is_same(held))) {
        for guard in held.iter().filter(|guard| guard.tested.is_some() && guard.everywhere).filter(decides) {
            let is_known = holds(&all.guards, guard) || (guard.kind == GuardKind::Authentication && all.is_signed_in());
            if !is_known {
                let has_like = |held: &&Guards| held.iter().any(|other| other.everywhere && other.asks_as(guard));
                all.pass(Passed { everywhere: work.iter().all(has_like), ..guard.clone() });
            }
        }
    }
    all.guards.to_vec()
}

/// A query for the record that the request names, among the caller's own, is an object check by itself.
fn scoped_query(machine: &Machine<impl WithAccess>) -> Option<Passed> {
    let is_cursor = |key: &Source| key.fields().any(|field| WORDS.paging.matches(&field));
    machine.access.accesses.iter().filter(|access| access.in_handler).find_map(|access| {
        let sources = || access.filter.iter().map(|(_, label)| label.source);
        let caller = sources().find(|source| source.origin == Origin::Identity).or_else(|| {
            sources().find(|source| is_only_callers(machine, source)).map(|_| Source::new(Origin::Identity))
        })?;
        let subjects: Vec<_> = access
            .keys()
            .filter(|key| key.last_field().is_some_and(|field| words::names_key(&field)) && !is_cursor(key))
            .collect();
        (!subjects.is_empty()).then(|| Passed {
            test: digest(access.at.site),
            kind: GuardKind::Object,
            role: Name::default(),
            library: None,
            subjects,
            tested: Some(caller),
            everywhere: true,
            at: access.at.clone(),
        })
    })
}

/// Middleware that can refuse, and that is named like a guard or asks code which bugb cannot read,
/// although bugb saw no test of the caller in it.
fn guards_by_name(machine: &mut Machine<impl WithAccess>) -> Vec<Passed> {
    let mut guards = Vec::new();
    let access = &mut machine.access;
    for hurdle in access.hurdles.iter_mut().filter(|it| it.basis == Basis::Refuses && it.is_layer && it.is_sure()) {
        let Some(function) = hurdle.function else { continue };
        let mut denials =
            access.refusals.iter().filter(|it| matches!(it.status, Some(401 | 403)) && it.is_in(function));
        let bars_strangers = denials.clone().any(|refusal| refusal.meets_strangers);
        let Some(refusal) = denials.next() else { continue };
        let kind = match hurdle.kind {
            _ if words::names_guard(&hurdle.name) && WORDS.role.matches(&hurdle.name) => GuardKind::Role,
            _ if words::names_guard(&hurdle.name) && bars_strangers => GuardKind::Authentication,
            _ if refusal.course.iter().all(|test| *test != ASKED_ELSEWHERE) => continue,
            Some(kind) => kind,
            None if refusal.status == Some(401) => GuardKind::Authentication,
            None => GuardKind::Role,
        };
        let test = digest((refusal.at.site, kind));
        hurdle.tests.push(test);
        hurdle.kind = hurdle.kind.max(Some(kind));
        guards.push(Passed {
            test,
            kind,
            role: Name::default(),
            library: None,
            subjects: Vec::new(),
            tested: Some(Source::new(Origin::Identity)),
            everywhere: false,
            at: refusal.at.clone(),
        });
    }
    guards
}

//! What shows only against a base: a check or a guard that it had, and that the tip lacks.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::authentication::{AUTHENTICATION, AUTHORIZATION, is_public_by_nature, missing_guard};
use crate::analysis::output::{
    Analysis, Confidence, EntryPoint, Flaw, Guard, GuardKind, Posture, Step, StepRole, Strength, loss_note,
};
use crate::analysis::words;

/// The tip's flaws, with those that every base was protected from raised to high confidence.
pub fn flaws_against(tip: &Analysis, bases: &[&Analysis]) -> Vec<Flaw> {
    let mut flaws = tip.flaws.clone();
    let Some((first, others)) = bases.split_first() else { return flaws };
    let lost_since = |base: &Analysis| [lost_checks(tip, base), lost_guards(tip, base)].concat();
    let mut lost = lost_since(first);
    for base in others {
        let also = lost_since(base);
        lost.retain(|flaw| also.iter().any(|other| is_same(flaw, other)));
    }
    flaws.retain(|flaw| lost.iter().all(|lost| !is_same(flaw, lost)));
    for flaw in flaws.iter_mut().filter(|flaw| bases.iter().any(|base| was_as_open(base, flaw))) {
        flaw.confidence = Confidence::Medium;
    }
    flaws.extend(lost);
    // Where the access itself shows the loss of an object check, the route need not say so too.
    let is_new_access = |flaw: &&Flaw| {
        (flaw.rule.as_str(), flaw.confidence) == ("idor", Confidence::High)
            && flaw.input.is_some()
            && !bases.iter().any(|base| base.was_certain_of(flaw))
    };
    let shown: Vec<_> = flaws.iter().filter(is_new_access).map(|flaw| flaw.entry.clone()).collect();
    flaws.retain(|flaw| {
        flaw.rule != "idor" || flaw.input.is_some() || !flaw.also_cwe.is_empty() || !shown.contains(&flaw.entry)
    });
    flaws
}

/// A change that guards a route's siblings makes the route stand out, but takes nothing from it.
fn was_as_open(base: &Analysis, flaw: &Flaw) -> bool {
    let is_same_route = |(old, was): &(&EntryPoint, &Posture)| {
        let kinds = |point: &EntryPoint| point.guards.iter().map(|guard| guard.kind).collect::<BTreeSet<_>>();
        (&old.route, &old.method, &old.handler_name)
            == (&flaw.entry.route, &flaw.entry.method, &flaw.entry.handler_name)
            && was.followed
            && kinds(old) == kinds(&flaw.entry)
    };
    let was_open = match flaw.rule.as_str() {
        _ if flaw.confidence != Confidence::High => false,
        "idor" => base.suspects.iter().any(|(old, was)| *was == Strength::Checks(0) && old.is_like(flaw)),
        AUTHENTICATION | AUTHORIZATION => base.flaws.iter().any(|old| old.is_like(flaw)),
        _ => false,
    };
    was_open && base.routes().any(|route| is_same_route(&route)) && !base.was_certain_of(flaw)
}

fn is_same(first: &Flaw, second: &Flaw) -> bool {
    first.is_like(second) && (&first.place, &first.entry.handler) == (&second.place, &second.entry.handler)
}

fn lost_checks(tip: &Analysis, base: &Analysis) -> Vec<Flaw> {
    let mut protections: FxHashMap<_, Vec<_>> = FxHashMap::default();
    base.protections.iter().for_each(|had| protections.entry((&*had.entry, &*had.rule)).or_default().push(had));
    let lost = |(flaw, strength): &(Flaw, Strength)| {
        let label = flaw.entry.label();
        // A repair often changes the call too, as when text gives way to bound parameters.
        let had = protections.get(&(label.as_str(), flaw.rule.as_str()))?.iter().find(|had| {
            let is_same_input = had.source_shape == flaw.source_shape
                || (flaw.source_shape.ends_with(':')
                    && had.source_shape.starts_with(&flaw.source_shape)
                    && flaw.rule == "sql-injection");
            is_same_input
                && had.strength > *strength
                && (had.sink_shape == flaw.sink_shape || (had.sink.path == flaw.place.path && flaw.rule != "idor"))
        })?;
        let is_old = |old: &Flaw| {
            (&old.rule, &old.source_shape, old.entry.label()) == (&flaw.rule, &flaw.source_shape, label.clone())
        };
        if base.was_certain_of(flaw)
            || base
                .suspects
                .iter()
                .any(|(old, was)| was <= strength && old.entry.route == flaw.entry.route && is_old(old))
        {
            return None;
        }
        let had_role = |role: &Guard| {
            base.entry_points
                .iter()
                .filter(|old| old.label() == label)
                .flat_map(|old| &old.guards)
                .any(|old| old.digest == role.digest)
        };
        // An owner's check may have given way to a role.
        if flaw.rule == "idor" && !flaw.entry.guards.iter().filter(|guard| guard.kind == GuardKind::Role).all(had_role)
        {
            return None;
        }
        let mut flaw = Flaw { confidence: Confidence::High, ..flaw.clone() };
        let note = loss_note(&had.check.path, had.check.span.line);
        flaw.trace.insert(1, handler_step(&flaw.entry, note));
        Some(flaw)
    };
    tip.suspects.iter().filter_map(lost).collect()
}

fn handler_step(entry: &EntryPoint, note: String) -> Step {
    Step { role: StepRole::Check, place: entry.handler.clone(), note, function: Some(entry.handler.span) }
}

fn lost_guards(tip: &Analysis, base: &Analysis) -> Vec<Flaw> {
    let mut before: FxHashMap<_, Vec<_>> = FxHashMap::default();
    base.routes()
        .for_each(|(point, posture)| before.entry((&point.method, &point.route)).or_default().push((point, posture)));
    let open = tip.suspects.iter().map(|(flaw, _)| flaw).chain(&tip.flaws).filter(|flaw| flaw.rule == "idor");
    let untied: FxHashSet<_> = open.map(|flaw| (&flaw.entry.method, &flaw.entry.route)).collect();
    let mut flaws = Vec::new();
    for (point, posture) in tip.routes().filter(|(_, posture)| posture.followed && !posture.public) {
        // Several applications in one repository may have the same route.
        let same_route = before.get(&(&point.method, &point.route)).map_or(&[][..], Vec::as_slice);
        let same_handler = |(old, _): &&(&EntryPoint, &Posture)| {
            old.handler.path == point.handler.path && old.handler_name == point.handler_name
        };
        let moved = || {
            same_route.iter().filter(|(old, _)| {
                tip.entry_points
                    .iter()
                    .all(|new| new.label() != old.label() || new.handler.path != old.handler.path || new == point)
            })
        };
        let mut partners: Vec<_> = same_route.iter().filter(same_handler).collect();
        if partners.is_empty() {
            partners = moved().collect();
        }
        let is_untied = untied.contains(&(&point.method, &point.route));
        let losses: Option<Vec<_>> =
            partners.iter().map(|(old, was)| lost_guard(old, was, point, posture, is_untied)).collect();
        flaws.extend(losses.and_then(|losses| losses.into_iter().next()));
    }
    flaws
}

/// One named permission does not stand in for another, though an administrator's may.
fn may_cover(kept: &Guard, had: &Guard) -> bool {
    let are_named = had.kind == GuardKind::Role && !had.role.is_empty() && !kept.role.is_empty();
    !are_named || !had.on_every_path || kept.role == had.role || words::has_word(&kept.role, "admin* super* root owner")
}

/// Only an administrator passed, and now an ordinary user does.
fn is_opened(had: &Guard, old: &EntryPoint, point: &EntryPoint) -> bool {
    let admits_users = |guard: &Guard| guard.role.split(',').any(words::names_ordinary_role);
    let is_kept =
        |guard: &Guard| guard.kind == GuardKind::Object && old.guards.iter().any(|it| it.digest == guard.digest);
    let mut permissions =
        point.guards.iter().filter(|it| it.kind != GuardKind::Authentication && !is_kept(it)).peekable();
    had.on_every_path
        && had.role.split(',').any(|role| words::has_word(role, "admin* superuser superadmin root"))
        && !admits_users(had)
        && permissions.peek().is_some()
        && permissions.all(admits_users)
}

fn lost_guard(old: &EntryPoint, was: &Posture, point: &EntryPoint, posture: &Posture, is_untied: bool) -> Option<Flaw> {
    let mut permissions = point.guards.iter().filter(|guard| guard.kind != GuardKind::Authentication);
    let is_replaced = permissions.any(|guard| old.guards.iter().all(|had| had.digest != guard.digest));
    let is_kept = |had: &Guard| {
        let mut alike = point.guards.iter().filter(|guard| guard.kind == had.kind && may_cover(guard, had));
        alike.any(|guard| {
            guard.digest == had.digest
                || guard.name == had.name
                || !had.on_every_path
                || (guard.on_every_path && had.kind == GuardKind::Role)
        })
    };
    let is_lost = |guard: &&Guard| match guard.kind {
        _ if posture.unread.contains(&guard.test.path) || (!guard.on_every_path && is_public_by_nature(point)) => false,
        _ if point.guards.is_empty() => true,
        GuardKind::Authentication => false,
        GuardKind::Role if is_opened(guard, old, point) => true,
        _ if is_replaced || is_kept(guard) => false,
        GuardKind::Role => true,
        // The test may have moved into the query.
        GuardKind::Object => !posture.scoped || is_untied,
    };
    let guard = old.guards.iter().filter(is_lost).min_by_key(|guard| guard.kind)?;
    // A guard may have given way to one that bugb cannot read, or gone with the work that it guarded.
    if !was.followed
        || posture.opaque.iter().any(|name| !was.opaque.contains(name))
        || (posture.work == 0 && (was.work > 0 || is_public_by_nature(point)))
    {
        return None;
    }
    let (rule, lacks) = match guard.kind {
        GuardKind::Authentication => (AUTHENTICATION, "asks who the caller is".to_owned()),
        GuardKind::Role if guard.role.is_empty() => (AUTHORIZATION, "checks the caller's role".to_owned()),
        GuardKind::Role => (AUTHORIZATION, format!("asks for the role {}", guard.role)),
        GuardKind::Object => ("idor", "ties its object to the caller".to_owned()),
    };
    let entry = Step { role: StepRole::Entry, place: point.registration.clone(), note: point.label(), function: None };
    let note = format!(
        "the guard `{}`, which was at {}:{}, no longer protects this",
        guard.name, guard.test.path, guard.test.span.line
    );
    let fix = "Put the guard back, before the route does its work. \
               If the route is now open on purpose, say so in a comment above it: `@public-route`."
        .to_owned();
    let message = format!("{} no longer {lacks}.", point.label());
    let mut flaw = missing_guard(rule, point, Confidence::High, message, fix, vec![entry, handler_step(point, note)]);
    if point.guards.is_empty() {
        let has_role = old.guards.iter().any(|guard| guard.kind == GuardKind::Role);
        flaw.also_cwe = [("CWE-306", rule != AUTHENTICATION), ("CWE-862", rule != AUTHORIZATION && has_role)]
            .iter()
            .filter(|(_, applies)| *applies)
            .map(|(cwe, _)| (*cwe).to_owned())
            .collect();
    }
    Some(flaw)
}

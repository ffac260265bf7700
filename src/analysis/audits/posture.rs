//! What is kept of an entry point so that its guards can be compared with those of another snapshot.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::entry::{Entry, looks_up_credential};
use super::idor_flaw::detour_flaw;
use super::{describe, guard_digest};
use crate::analysis::domain::digest;
use crate::analysis::domain::label::{FunctionRef, Origin, Source, activations};
use crate::analysis::facts::{Access, Hurdle, Seen, is_chosen_input, normal_name};
use crate::analysis::output::{Input, InputKind, Listing, Obstacle, Posture};
use crate::analysis::program::{Program, tree};
use crate::rules::models::access::Effect;
use crate::syntax::ir::{Expr, Variable};
use crate::syntax::outline::visit_block;

/// How many records may lie between a key and what it leads to.
const CHOICE_DEPTH: u32 = 3;

pub(super) fn posture(program: &Program, entry: &Entry) -> Posture {
    let seen = &entry.run.seen;
    // A function stands for itself when it is called, and for its own tests when it makes a call.
    let need = |it: FunctionRef, is_called: bool| {
        digest((it.unit.0.as_str(), program.function(it).header.name.as_str(), is_called))
    };
    let mut cut: Vec<_> = seen.cut_calls.iter().flat_map(|(from, to)| [need(*from, false), need(*to, true)]).collect();
    cut.sort_unstable();
    let mut needs = Vec::new();
    for at in entry.run.guards.iter().map(|guard| &guard.at) {
        let calls = activations(&at.stack).map(|call| need(call.callee, true));
        needs.extend(calls.chain([need(at.site.function, false)]).map(|need| (at.site.span, need)));
    }
    for hurdle in &seen.hurdles {
        let calls = hurdle.function.map(|function| need(function, true)).into_iter();
        needs.extend(calls.chain([need(hurdle.at.function, false)]).map(|need| (hurdle.at.span, need)));
    }
    let own = || seen.accesses.iter().filter(|access| access.in_handler);
    let used = own().flat_map(|access| access.filter.iter().chain(&access.data)).map(|(_, label)| label.source);
    let tested = entry.run.guards.iter().filter(|guard| guard.tested.is_some());
    let login_parts =
        [InputKind::Header, InputKind::Cookie].map(|kind| describe::shape(&Input { kind, fields: Vec::new() }));
    Posture {
        followed: !seen.starved,
        has_code: entry.run.declared.function.is_some(),
        public: entry.public,
        cut,
        needs,
        scoped: seen.uses_caller(),
        opaque: seen.opaque.iter().map(ToString::to_string).collect(),
        unread: seen.answers_by_object.iter().map(|unit| unit.0.to_string()).collect(),
        work: seen.work,
        deeds: deeds(seen),
        calls: entry
            .run
            .declared
            .function
            .filter(|_| seen.work == 0)
            .map(|it| calls_in(program, it))
            .unwrap_or_default(),
        keys: keys_of(seen, used.chain(seen.flows.iter().map(|flow| flow.label.source))),
        checked: keys_of(seen, tested.flat_map(|guard| guard.subjects.iter().copied()))
            .into_iter()
            .filter(|key| !login_parts.iter().any(|part| key.starts_with(part)))
            .collect(),
        detours: seen.detours.iter().filter_map(|detour| detour_flaw(program, entry, detour)).collect(),
        listings: own().filter_map(|access| listing(program, access)).collect(),
        code: entry.run.declared.function.map_or(0, |handler| tree::digest(program.function(handler).body())),
        obstacles: seen.hurdles.iter().map(|hurdle| obstacle(program, entry, hurdle)).collect(),
        gates: seen.gates.iter().map(ToString::to_string).collect(),
        denials: seen.denials,
        exemption: seen.exemption,
        signs_in: looks_up_credential(entry),
    }
}

fn listing(program: &Program, access: &Access) -> Option<Listing> {
    let is_keyed = access.keys().any(|key| is_chosen_input(&key));
    let resource = access.resource.filter(|_| !is_keyed && !access.counts && access.effect != Effect::Create)?;
    let may_be_limited = access.names_owner
        || access.is_handed_on
        || access.asks_if_published
        || access.compared_at.is_some()
        || access.filter.iter().any(|(_, label)| label.source.record().is_some());
    let is_callers = Some(access.is_limited_to_caller()).filter(|is_limited| *is_limited || !may_be_limited);
    Some(Listing { resource: resource.to_string(), is_callers, at: program.place(access.at.site) })
}

/// The work that the handler is there for, without the queries that only test the caller.
fn deeds(seen: &Seen) -> Vec<u64> {
    let gates: FxHashSet<_> = seen.hurdles.iter().filter(|it| !it.is_layer).filter_map(|it| it.function).collect();
    let is_test = |access: &Access| {
        activations(&access.at.stack).any(|call| gates.contains(&call.callee))
            || (access.effect == Effect::Read
                && access.filter.iter().any(|(_, it)| it.source.origin == Origin::Identity))
    };
    let queries = seen.accesses.iter().filter(|access| access.in_handler && !is_test(access));
    let queries = queries.map(|access| digest((normal_name(&access.resource.unwrap_or_default()), access.effect)));
    let mut deeds: Vec<_> = queries.chain((0..seen.work - seen.accesses.len()).take(8).map(digest)).collect();
    deeds.sort_unstable();
    deeds.dedup();
    deeds
}

fn calls_in(program: &Program, function: FunctionRef) -> Vec<String> {
    let (body, mut names) = (program.function(function).body(), BTreeSet::new());
    visit_block(&body.statements, &mut |expr| {
        let Expr::Call(call) = expr else { return };
        names.extend(match &call.callee {
            Expr::Member(_, name, _) | Expr::Variable(Variable::Free(name) | Variable::Outer { name, .. }) => {
                Some(*name)
            }
            _ => None,
        });
    });
    names.iter().map(ToString::to_string).collect()
}

/// The fields of the request among these sources, and those that chose the records among them.
fn keys_of(seen: &Seen, sources: impl Iterator<Item = Source>) -> Vec<String> {
    let mut all: FxHashSet<_> = sources.collect();
    for _ in 0..CHOICE_DEPTH {
        let records: FxHashSet<_> = all.iter().filter_map(Source::record).collect();
        all.extend(records.into_iter().flat_map(|at| &seen.accesses[at as usize].filter).map(|(_, it)| it.source));
    }
    let mut keys: Vec<_> = all.iter().filter_map(describe::input).map(|input| describe::shape(&input)).collect();
    keys.sort();
    keys
}

fn obstacle(program: &Program, entry: &Entry, hurdle: &Hurdle) -> Obstacle {
    let guards = entry.run.guards.iter().filter(|guard| guard.tested.is_some() && hurdle.tests.contains(&guard.test));
    Obstacle {
        name: hurdle.name.to_string(),
        label: hurdle.label(),
        manner: hurdle.manner,
        keys: keys_of(&entry.run.seen, hurdle.subjects.iter().copied()),
        digests: guards.map(|guard| guard_digest::of(program, guard)).collect(),
        at: program.place(hurdle.at),
        function: hurdle.function.map(|function| program.place(program.site(function))),
    }
}

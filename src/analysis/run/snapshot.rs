//! Runs every entry point of a snapshot.

use rustc_hash::FxHashSet;

use super::entry::run_all;
use super::reuse::{Ran, Reuse};
use crate::analysis::domain::label::Label;
use crate::analysis::domain::reads::Read;
use crate::analysis::facts::{EntryFacts, Holder, Seen, Store, Write};
use crate::analysis::interp::World;
use crate::analysis::limits::Limit;
use crate::analysis::link::{Plan, background, undeclared};
use crate::rules::models::rows::InputKind;

/// Their facts, and the stores that they write.
pub fn run_snapshot(world: &World, mut plans: Vec<Plan>, reuse: &Reuse) -> (Vec<EntryFacts>, Vec<Store>) {
    let mut entries = run_all(world, plans.iter().collect(), &[], reuse);
    let more = undeclared(world, entries.iter().map(|run| &run.facts));
    entries.extend(run_all(world, more.iter().collect(), &[], reuse));
    plans.extend(more);
    let mut known = FxHashSet::default();
    let stores = entries.iter().flat_map(|entry| stores_written(&entry.facts.seen));
    let mut stores: Vec<_> = stores.filter(|store| known.insert(*store)).collect();
    let mut again = Vec::new();
    if !stores.is_empty() && !world.program.is_cancelled() {
        plans.extend(background(world));
        again = follow_stores(world, &plans, &mut stores, &entries, reuse);
    }
    let mut entries: Vec<_> = entries.into_iter().map(|run| run.facts).collect();
    add_further_runs(&mut entries, again);
    (entries, stores)
}

/// The reads by which a run comes to what an object of the world holds.
fn reads_of(store: &Store) -> Vec<Read> {
    match (store.holder, store.field) {
        (Holder::Object(object), Some(field)) => vec![Read::Field(object, field.into()), Read::Fields(object)],
        (Holder::Object(object), None) => vec![Read::Object(object)],
        _ => Vec::new(),
    }
}

/// What a table holds needs no further run.
fn stores_written(seen: &Seen) -> impl Iterator<Item = Store> {
    seen.writes.iter().map(|write| write.store).filter(|store| !matches!(store.holder, Holder::Table(_)))
}

/// Runs again what reads a store that was written, until that fills no further store.
/// Only what comes from the stores is kept, so nothing else changes. The plans past `entries` are background tasks.
fn follow_stores(
    world: &World,
    plans: &[Plan],
    stores: &mut Vec<Store>,
    entries: &[Ran],
    reuse: &Reuse,
) -> Vec<Option<Ran>> {
    let mut latest: Vec<Option<Ran>> = plans.iter().map(|_| None).collect();
    let mut followed = 0;
    for round in 1.. {
        let new = &stores[followed..];
        let has_read_object = reuse.has_read(&new.iter().flat_map(reads_of).collect::<Vec<_>>());
        let has_read = |run: &Ran| new.iter().any(|it| run.facts.seen.has_read(it.holder)) || has_read_object(run);
        let is_due = |at: &usize| {
            let mut runs = entries.get(*at).into_iter().chain(&latest[*at]).peekable();
            runs.peek().is_none() || runs.any(has_read)
        };
        let due: Vec<_> = (0..plans.len()).filter(is_due).collect();
        let runs = run_all(world, due.iter().map(|at| &plans[*at]).collect(), stores, reuse);
        followed = stores.len();
        for (at, mut ran) in due.into_iter().zip(runs) {
            let run = &mut ran.facts;
            keep_stored(&mut run.seen);
            let first = entries.get(at).map(|first| &first.facts.seen);
            let missed =
                |it: &Store| first.is_some_and(|first| first.has_read(it.holder)) && !run.seen.has_read(it.holder);
            if stores[..followed].iter().any(missed) {
                run.seen.limits.push((run.declared.handler, Limit::StoreSteps));
            }
            for store in stores_written(&run.seen).collect::<Vec<_>>() {
                match () {
                    () if stores.contains(&store) => {}
                    () if round == Limit::Stores.most() => run.seen.limits.push((run.declared.handler, Limit::Stores)),
                    () => stores.push(store),
                }
            }
            latest[at] = Some(ran);
        }
        if stores.len() == followed || world.program.is_cancelled() {
            break;
        }
    }
    latest
}

fn add_further_runs(entries: &mut Vec<EntryFacts>, latest: Vec<Option<Ran>>) {
    let declared = entries.len();
    for (at, mut again) in latest.into_iter().enumerate().filter_map(|(at, run)| Some((at, run?.facts))) {
        let mut seen = std::mem::take(&mut again.seen);
        let position = if at < declared { at } else { entries.len() };
        entries.extend((at >= declared).then_some(again));
        entries[position].seen.writes.append(&mut seen.writes);
        entries[position].seen.take_flows_of(seen);
    }
}

/// Leaves the flows and the writes that start at a store.
fn keep_stored(seen: &mut Seen) {
    let is_stored = |label: &Label| label.source.input() == Some(InputKind::Stored);
    for access in &seen.accesses {
        seen.writes.extend(access.data.iter().filter_map(|(field, label)| {
            let store = Store::column(&access.resource?, (*field)?);
            Some(Write { store, part: None, label: label.clone(), at: access.at.clone() })
        }));
    }
    seen.flows.retain(|flow| is_stored(&flow.label));
    seen.writes.retain(|write| is_stored(&write.label));
}

//! Runs again the entry points that read what others have put into a store.

use serde::{Deserialize, Serialize};

use super::entry::run_all;
use super::reuse::{Ran, Reuse};
use crate::analysis::domain::label::Label;
use crate::analysis::domain::reads::Read;
use crate::analysis::facts::{EntryFacts, Holder, Seen, Store, Write};
use crate::analysis::interp::World;
use crate::analysis::limits::Limit;
use crate::analysis::link::Plan;
use crate::rules::models::rows::InputKind;

/// An entry point's last run for the stores, and the limits that following them met.
#[derive(Clone, Serialize, Deserialize)]
pub struct Further<R> {
    pub run: R,
    pub limits: Vec<Limit>,
}

impl<R> Further<R> {
    pub fn map<T>(&self, change: impl FnOnce(&R) -> T) -> Further<T> {
        Further { run: change(&self.run), limits: self.limits.clone() }
    }
}

impl Further<EntryFacts> {
    pub fn with_limits(mut self) -> EntryFacts {
        self.run.seen.limits.extend(self.limits.into_iter().map(|limit| (self.run.declared.handler, limit)));
        self.run
    }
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
pub fn stores_written(seen: &Seen) -> impl Iterator<Item = Store> {
    seen.writes.iter().map(|write| write.store).filter(|store| !matches!(store.holder, Holder::Table(_)))
}

/// Runs again what reads a store that was written, until that fills no further store.
/// Only what comes from the stores is kept, so nothing else changes. The plans past `entries` are background tasks.
pub fn follow_stores(
    world: &World,
    plans: &[Plan],
    stores: &mut Vec<Store>,
    entries: &[Ran],
    reuse: &Reuse,
) -> Vec<Option<Further<Ran>>> {
    let mut latest: Vec<Option<Further<Ran>>> = plans.iter().map(|_| None).collect();
    let mut followed = 0;
    for round in 1.. {
        let new = &stores[followed..];
        let has_read_object = reuse.has_read(&new.iter().flat_map(reads_of).collect::<Vec<_>>());
        let has_read = |run: &Ran| new.iter().any(|it| run.facts.seen.has_read(it.holder)) || has_read_object(run);
        let is_due = |at: &usize| {
            let mut runs = entries.get(*at).into_iter().chain(latest[*at].as_ref().map(|it| &it.run)).peekable();
            runs.peek().is_none() || runs.any(has_read)
        };
        let due: Vec<_> = (0..plans.len()).filter(is_due).collect();
        let runs = run_all(world, due.iter().map(|at| &plans[*at]).collect(), stores, reuse);
        followed = stores.len();
        for (at, mut ran) in due.into_iter().zip(runs) {
            let (run, mut limits) = (&mut ran.facts, Vec::new());
            keep_stored(&mut run.seen);
            let first = entries.get(at).map(|first| &first.facts.seen);
            let missed =
                |it: &Store| first.is_some_and(|first| first.has_read(it.holder)) && !run.seen.has_read(it.holder);
            if stores[..followed].iter().any(missed) {
                limits.push(Limit::StoreSteps);
            }
            for store in stores_written(&run.seen).collect::<Vec<_>>() {
                match () {
                    () if stores.contains(&store) => {}
                    () if round == Limit::Stores.most() => limits.push(Limit::Stores),
                    () => stores.push(store),
                }
            }
            latest[at] = Some(Further { run: ran, limits });
        }
        if stores.len() == followed || world.program.is_cancelled() {
            break;
        }
    }
    latest
}

pub fn add_further_runs(entries: &mut Vec<EntryFacts>, latest: Vec<Option<EntryFacts>>) {
    let declared = entries.len();
    for (at, mut again) in latest.into_iter().enumerate().filter_map(|(at, run)| Some((at, run?))) {
        let mut seen = std::mem::take(&mut again.seen);
        let position = if at < declared { at } else { entries.len() };
        entries.extend((at >= declared).then_some(again));
        entries[position].seen.writes.append(&mut seen.writes);
        entries[position].seen.take_flows_of(seen);
    }
}

/// Leaves the flows and the writes that start at a store.
pub fn keep_stored(seen: &mut Seen) {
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

//! Runs every entry point of a snapshot, one subproject beside another.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::archive::{Archive, Volume};
use super::reuse::{Earlier, Work};
use super::stores::stores_written;
use super::subproject::{Finished, Subproject};
use crate::analysis::facts::{EntryFacts, Holder, SnapshotFacts, Store};
use crate::analysis::program::Program;

/// With an `earlier` archive, it gives this snapshot's. It calls `lap` with the name of each stage that it ends.
pub fn run_snapshot(
    programs: &[&Program],
    earlier: Option<Earlier>,
    lap: &(dyn Fn(&'static str) + Sync),
) -> (SnapshotFacts, Option<Archive>, Work) {
    let empty = Arc::<Volume>::default();
    let earlier_of = |program: &Program| {
        let Earlier { archive, rules, is_checked } = earlier?;
        Some(Earlier { archive: archive.volumes.get(&program.project.folder).unwrap_or(&empty), rules, is_checked })
    };
    let each = programs.par_iter().with_max_len(1);
    let mut subprojects: Vec<_> = each.map(|program| Subproject::open(program, earlier_of(program))).collect();
    lap("loading modules");
    subprojects.par_iter_mut().for_each(Subproject::check);
    lap("checking earlier runs");
    subprojects.par_iter_mut().with_max_len(1).for_each(Subproject::run);
    let given = crossing_stores(&subprojects.iter().map(Subproject::first_runs).collect::<Vec<_>>());
    let finished: Vec<_> = subprojects.into_par_iter().zip(given).map(|(it, given)| it.finish(given)).collect();
    let (mut facts, mut archive, mut work) =
        (SnapshotFacts::default(), earlier.map(|_| Archive::default()), Work::default());
    for (program, Finished { facts: more, volume, work: done }) in programs.iter().zip(finished) {
        facts.absorb(more);
        work.add(done);
        archive = archive.zip(volume).map(|(mut archive, volume)| {
            archive.volumes.insert(program.project.folder.clone(), volume);
            archive
        });
    }
    lap("running entry points");
    (facts, archive, work)
}

/// For each subproject, the files, queues and tokens that it reads and that another one writes.
fn crossing_stores(runs: &[Vec<&EntryFacts>]) -> Vec<Vec<Store>> {
    let is_outside = |store: &Store| matches!(store.holder, Holder::Library(..));
    let written = |runs: &Vec<&EntryFacts>| -> Vec<Store> {
        runs.iter().flat_map(|run| stores_written(&run.seen)).filter(is_outside).collect()
    };
    let written: Vec<_> = runs.iter().map(written).collect();
    let read_by = |(runs, own): (&Vec<&EntryFacts>, &Vec<Store>)| {
        let mut known: FxHashSet<_> = own.iter().collect();
        let others = written.iter().flatten().filter(|store| known.insert(store));
        others.filter(|store| runs.iter().any(|run| run.seen.has_read(store.holder))).copied().collect()
    };
    runs.iter().zip(&written).map(read_by).collect()
}

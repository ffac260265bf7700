//! Decides which of an earlier snapshot's runs still hold, and keeps this snapshot's for the next.
//!
//! A run is a pure function of its plan and of what it reads. So it holds if it has the same plan, and each of its
//! reads has the same answer.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::archive::{Archive, Contents, Positions, Row, StoredRun, Volume};
use crate::analysis::domain::reads::{Read, Reads};
use crate::analysis::domain::{fingerprint, sharing};
use crate::analysis::facts::EntryFacts;
use crate::analysis::interp::World;

/// The runs that an analysis may take over: all of them, or one subproject's.
pub struct Earlier<'a, A = Archive> {
    pub archive: &'a A,
    /// A digest of the project's own rules.
    pub rules: &'a [u8],
    /// Make every run all the same, and compare it with the one that would have been taken.
    pub is_checked: bool,
}

impl<A> Clone for Earlier<'_, A> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<A> Copy for Earlier<'_, A> {}

pub type EarlierVolume<'a> = Earlier<'a, Arc<Volume>>;

/// What the runs of an analysis came to. An entry point that reads a store has more than one.
#[derive(Default)]
pub struct Work {
    pub runs: usize,
    pub reused_runs: usize,
    /// The runs that read something of which no change would be noticed, and so are never reused.
    pub untracked_runs: usize,
    pub steps: u64,
    pub reused_steps: u64,
    pub subprojects: usize,
    pub loaded_subprojects: usize,
    /// The entry points whose earlier run seemed to hold, and differs from a new one.
    pub mismatches: Vec<String>,
}

/// The earlier runs' facts, which can be decoded while the program loads.
pub struct Unpacked(Vec<Mutex<Option<EntryFacts>>>);

impl Unpacked {
    pub fn none_of(earlier: Option<EarlierVolume>) -> Self {
        Self(earlier.iter().flat_map(|it| &it.archive.runs).map(|_| Mutex::default()).collect())
    }

    pub fn fill_while(&self, earlier: Option<EarlierVolume>, is_wanted: impl Fn() -> bool) {
        let runs = earlier.iter().flat_map(|it| &it.archive.runs).zip(&self.0);
        runs.take_while(|_| is_wanted()).for_each(|(run, slot)| *locked(slot) = sharing::decode(&run.facts));
    }
}

/// A run's facts, and what it read.
pub struct Ran {
    pub facts: EntryFacts,
    stored: Arc<StoredRun>,
}

impl Ran {
    pub fn key(&self) -> u64 {
        self.stored.key
    }
}

pub struct Reuse<'a> {
    earlier: Option<EarlierVolume<'a>>,
    unpacked: Unpacked,
    /// By key, the position of each earlier run whose reads all have their old answers.
    holding: FxHashMap<u64, usize>,
    next: Mutex<Next>,
}

/// The archive in the making.
#[derive(Default)]
struct Next {
    /// The earlier rows with their present answers. The reads after them have none yet.
    rows: Vec<Row>,
    new_reads: Vec<Read>,
    positions: FxHashMap<Read, usize>,
    runs: FxHashMap<u64, Arc<StoredRun>>,
    work: Work,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> Reuse<'a> {
    /// With nothing `earlier`, it keeps no facts.
    pub fn new(earlier: Option<EarlierVolume<'a>>, unpacked: Unpacked) -> Self {
        Self { earlier, unpacked, holding: FxHashMap::default(), next: Mutex::default() }
    }

    /// Finds the earlier runs that hold in this world.
    pub fn check(&mut self, world: &World) {
        let (old_rows, runs) =
            self.earlier.map_or((&[][..], &[][..]), |it| (&it.archive.rows[..], &it.archive.runs[..]));
        let (rows, positions) = rayon::join(
            || answered(old_rows.par_iter().map(|row| row.read), world),
            || old_rows.iter().enumerate().map(|(at, row)| (row.read, at)).collect(),
        );
        let is_same: Vec<_> = rows.iter().zip(old_rows).map(|(now, then)| now.answer == then.answer).collect();
        let holds = |(_, run): &(usize, &Arc<StoredRun>)| run.rows.iter().all(|at| is_same[at]);
        self.holding = runs.par_iter().enumerate().filter(holds).map(|(at, run)| (run.key, at)).collect();
        self.next = Mutex::new(Next { rows, positions, ..Next::default() });
    }

    /// `given` is all that a run is given.
    pub fn key(&self, given: impl std::hash::Hash) -> u64 {
        self.earlier.map_or(0, |earlier| fingerprint((earlier.rules, given)))
    }

    fn holding(&self, key: u64) -> Option<(usize, &'a Arc<StoredRun>)> {
        let at = *self.holding.get(&key)?;
        Some((at, &self.earlier?.archive.runs[at]))
    }

    /// The facts of the earlier run with this key, if it holds.
    pub fn take(&self, key: u64) -> Option<Ran> {
        let (at, run) = self.holding(key).filter(|_| self.earlier.is_some_and(|it| !it.is_checked))?;
        let unpacked = locked(&self.unpacked.0[at]).take();
        let facts = unpacked.or_else(|| sharing::decode(&run.facts))?;
        let next = &mut *locked(&self.next);
        next.work.count(run.steps, true);
        next.runs.insert(key, run.clone());
        Some(Ran { facts, stored: run.clone() })
    }

    /// Takes note of a run that was made.
    pub fn keep(&self, key: u64, facts: EntryFacts, reads: Reads, steps: u64) -> Ran {
        let (encoded, predicted) =
            (self.earlier.map(|_| sharing::encode(&facts)).unwrap_or_default(), self.holding(key));
        let mut next = locked(&self.next);
        next.work.count(steps, predicted.is_some());
        if predicted.is_some_and(|(_, earlier)| earlier.facts != encoded) {
            next.work.mismatches.push(format!("{} {}", facts.declared.method, facts.declared.route));
        }
        let is_tracked = !reads.contains(&Read::Untracked);
        next.work.untracked_runs += usize::from(!is_tracked);
        let positions =
            reads.into_iter().filter(|read| *read != Read::Untracked).map(|read| next.position_of(read)).collect();
        drop(next);
        let stored = Arc::new(StoredRun { key, steps, rows: Positions::of(positions), facts: encoded });
        locked(&self.next).runs.extend(is_tracked.then(|| (key, stored.clone())));
        Ran { facts, stored }
    }

    /// A test of whether a run has made one of these reads.
    pub fn has_read(&self, reads: &[Read]) -> impl Fn(&Ran) -> bool + use<> {
        let next = locked(&self.next);
        let wanted: FxHashSet<_> = reads.iter().filter_map(|read| next.positions.get(read).copied()).collect();
        move |run| !wanted.is_empty() && run.stored.rows.iter().any(|at| wanted.contains(&at))
    }

    pub fn finish(self, world: &World, contents: Option<Contents>) -> (Option<Volume>, Work) {
        let Next { mut rows, new_reads, runs, work, .. } =
            self.next.into_inner().unwrap_or_else(PoisonError::into_inner);
        let archive = self.earlier.filter(|_| !world.program.is_cancelled()).map(|earlier| {
            rows.append(&mut answered(new_reads.into_par_iter(), world));
            let mut archive =
                Volume { rows, rows_in_use: earlier.archive.rows_in_use, runs: runs.into_values().collect(), contents };
            archive.tidy();
            archive
        });
        (archive, Work { subprojects: 1, loaded_subprojects: 1, ..work })
    }
}

fn answered(reads: impl IndexedParallelIterator<Item = Read>, world: &World) -> Vec<Row> {
    reads.with_max_len(512).map(|read| Row { read, answer: world.answer(read) }).collect()
}

impl Next {
    fn position_of(&mut self, read: Read) -> usize {
        *self.positions.entry(read).or_insert_with(|| {
            self.new_reads.push(read);
            self.rows.len() + self.new_reads.len() - 1
        })
    }
}

impl Work {
    pub(super) fn of_stored(volume: &Volume) -> Self {
        let mut work = Self { subprojects: 1, ..Self::default() };
        volume.runs.iter().for_each(|run| work.count(run.steps, true));
        work
    }

    pub(super) fn add(&mut self, other: Self) {
        let Self {
            runs,
            reused_runs,
            untracked_runs,
            steps,
            reused_steps,
            subprojects,
            loaded_subprojects,
            mismatches,
        } = other;
        (self.runs, self.reused_runs) = (self.runs + runs, self.reused_runs + reused_runs);
        (self.steps, self.reused_steps) = (self.steps + steps, self.reused_steps + reused_steps);
        self.untracked_runs += untracked_runs;
        self.subprojects += subprojects;
        self.loaded_subprojects += loaded_subprojects;
        self.mismatches.extend(mismatches);
    }

    fn count(&mut self, steps: u64, is_reused: bool) {
        (self.runs, self.steps) = (self.runs + 1, self.steps + steps);
        if is_reused {
            (self.reused_runs, self.reused_steps) = (self.reused_runs + 1, self.reused_steps + steps);
        }
    }
}

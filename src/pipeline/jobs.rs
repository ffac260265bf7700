//! Does some work on each of many files, on all cores, and caches each result by the content's id.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::memory::Layer;
use super::progress::Progress;
use super::{catch_panic, censored};
use crate::repo::{File, Key, ReadError, Snapshot, Store};
use crate::syntax::facts::{QuickMatch, Secret};

/// Why a file yielded nothing.
#[derive(Clone, Debug)]
pub(super) enum Failure {
    Read(ReadError),
    Panic(String),
}

impl std::fmt::Display for Failure {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Read(error) => error.fmt(formatter),
            Self::Panic(fault) => fault.fmt(formatter),
        }
    }
}

/// A file to work on, and the key of the result. Jobs with equal keys are done once.
#[derive(Clone, Copy)]
pub(super) struct Job<'a> {
    pub key: Key,
    pub snapshot: &'a Snapshot,
    pub file: &'a File,
    /// Whether the result may be written to disk.
    pub is_kept: bool,
}

pub(super) type Results<T> = FxHashMap<Key, Result<T, Failure>>;

/// What a job yields.
pub(super) trait Product: Clone + Send + Serialize + DeserializeOwned {
    /// The secrets whose values it quotes, and which must not be stored with it.
    fn quoted_secrets(&self) -> Vec<&Secret> {
        Vec::new()
    }
}

impl Product for bool {}
impl Product for Arc<str> {}
impl Product for Vec<QuickMatch> {}

/// Takes each job's result from memory, from the store, or from `work`, in that order.
pub(super) fn work_through<'a, T: Product>(
    jobs: impl Iterator<Item = Job<'a>>,
    (memory, store): (&mut Layer<T>, &Store),
    (progress, stage): (&Progress, &'static str),
    work: impl Fn(&Job) -> Result<T, ReadError> + Sync,
) -> Results<T> {
    let mut results = Results::with_capacity_and_hasher(jobs.size_hint().0, rustc_hash::FxBuildHasher);
    let mut unknown = Vec::new();
    for job in jobs {
        results.entry(job.key).or_insert_with(|| {
            let known = memory.get(job.key);
            known.iter().filter(|_| job.is_kept && memory.release(job.key)).for_each(|value| job.save(store, value));
            known.ok_or_else(|| {
                unknown.push(job);
                Failure::Read(ReadError::Missing)
            })
        });
    }
    let (stored, uncached): (Vec<_>, Vec<Job>) = unknown.into_par_iter().partition_map(|job| match job.load(store) {
        Some(value) => rayon::iter::Either::Left((job.key, Ok(value))),
        None => rayon::iter::Either::Right(job),
    });
    if let Some(job) = uncached.first() {
        job.snapshot.prefetch(uncached.iter().map(|job| job.file));
    }
    progress.stage(stage, uncached.len());
    let run = |job: &Job| {
        let value = catch_panic(|| work(job)).map_err(Failure::Panic)?.map_err(Failure::Read)?;
        job.save(store, &value);
        Ok(value)
    };
    // One file a task, since their sizes differ a thousandfold.
    let computed: Vec<_> =
        uncached.par_iter().with_max_len(1).map(|job| (job.key, run(job))).inspect(|_| progress.step()).collect();
    uncached.iter().filter(|job| !job.is_kept).for_each(|job| memory.withhold(job.key));
    for (key, result) in stored.into_iter().chain(computed) {
        if let Ok(value) = &result {
            memory.insert(key, value.clone());
        }
        results.insert(key, result);
    }
    memory.end_round();
    results
}

/// Most files have nothing to note. That encodes as one zero, and is stored as no bytes, which takes no read.
const NOTHING: &[u8] = &[0];

pub(super) fn load<T: DeserializeOwned>(store: &Store, key: Key) -> Option<T> {
    let bytes = store.get(key)?;
    postcard::from_bytes(if bytes.is_empty() { NOTHING } else { &bytes }).ok()
}

pub(super) fn save<T: Serialize>(store: &Store, key: Key, value: &T) {
    if store.is_on()
        && let Ok(bytes) = postcard::to_stdvec(value)
    {
        store.put(key, if bytes == NOTHING { &[] } else { &bytes });
    }
}

impl Job<'_> {
    pub fn read(&self) -> Result<Vec<u8>, ReadError> {
        self.snapshot.read(self.file)
    }

    pub fn load<T: Product>(&self, store: &Store) -> Option<T> {
        load(store, self.key).or_else(|| censored::load(store, self.key, self.snapshot, self.file))
    }

    fn save<T: Product>(&self, store: &Store, value: &T) {
        match value.quoted_secrets().as_slice() {
            _ if !self.is_kept || !store.is_on() => {}
            [] => save(store, self.key, value),
            secrets => _ = self.read().map(|source| censored::save(store, self.key, value, secrets, &source)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::repo::{Buffers, Workspace};

    #[test]
    fn a_panic_costs_one_file_and_does_not_repeat_its_message() {
        let folder = tempfile::tempdir().unwrap();
        let buffers = Buffers::from([("a.py".to_owned(), "fine".into()), ("b.py".to_owned(), "hunter2".into())]);
        let snapshot = Workspace::open(folder.path()).unwrap().working_tree(&buffers).unwrap();
        let jobs: Vec<Job> = snapshot.files().iter().map(|file| Job::search(&snapshot, file)).collect();
        let work = |job: &Job| if job.read()? == b"fine" { Ok(Arc::<str>::from("read")) } else { panic!("hunter2") };
        let caches = (&mut Layer::default(), &Store::default());
        let results = work_through(jobs.iter().copied(), caches, (&Progress::start(false), ""), work);
        assert!(results[&jobs[0].key].is_ok());
        let reason = results[&jobs[1].key].as_ref().unwrap_err().to_string();
        assert!(reason.starts_with("a fault in bugb at src") && !reason.contains("hunter2"), "{reason}");
    }
}

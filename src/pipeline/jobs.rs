//! What is worked out from one file alone, on all cores, and cached by its content's id.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::memory::Layer;
use super::progress::Progress;
use super::{RuleSet, catch_panic, censored};
use crate::model::{self, FileModel};
use crate::repo::{File, Key, ReadError, Snapshot, Store};
use crate::syntax;
use crate::syntax::facts::{Dialect, FileFacts, QuickMatch};
use crate::syntax::secrets::{self, Secret};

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

impl Product for Parsed {
    fn quoted_secrets(&self) -> Vec<&Secret> {
        self.iter().flat_map(|facts| &facts.matches).filter_map(|found| found.secret.as_ref()).collect()
    }
}

impl Product for Searched {}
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

pub(super) type Parsed = Result<Arc<FileFacts>, syntax::Unreadable>;

pub(super) fn facts_key(file: &File, dialect: Dialect, rules_digest: &[u8]) -> Key {
    Key::of(&[b"facts", &[dialect as u8], rules_digest, file.id.as_bytes()])
}

/// What parsing one source file gives, from the store if it is there.
pub(super) fn parsed(snapshot: &Snapshot, file: &File, rules: &RuleSet, store: &Store) -> Result<Parsed, Failure> {
    let dialect = Dialect::of_path(&file.path).expect("only source files are parsed");
    let job = Job { key: facts_key(file, dialect, &rules.digest), snapshot, file, is_kept: false };
    match job.load(store) {
        Some(parsed) => Ok(parsed),
        None => parse_with(snapshot, file, |bytes| syntax::read_facts(bytes, dialect, rules.rules())),
    }
}

/// The same, but a minified file is parsed too.
pub(super) fn unpacked(snapshot: &Snapshot, file: &File, rules: &RuleSet, store: &Store) -> Result<Parsed, Failure> {
    match (parsed(snapshot, file, rules, store)?, Dialect::of_path(&file.path)) {
        (Err(syntax::Unreadable::Minified), Some(dialect)) => {
            parse_with(snapshot, file, |bytes| syntax::read_packed_facts(bytes, dialect, rules.rules()))
        }
        (parsed, _) => Ok(parsed),
    }
}

fn parse_with(
    snapshot: &Snapshot,
    file: &File,
    parse: impl FnOnce(&[u8]) -> Result<FileFacts, syntax::Unreadable>,
) -> Result<Parsed, Failure> {
    let bytes = snapshot.read(file).map_err(Failure::Read)?;
    catch_panic(|| parse(&bytes).map(Arc::new)).map_err(Failure::Panic)
}

/// One source file's facts, for the few that are needed when a whole scan comes from the cache.
/// That scan's coverage says why a file has none.
pub(super) fn facts_of(snapshot: &Snapshot, path: &str, rules: &RuleSet, store: &Store) -> Option<Arc<FileFacts>> {
    let file = snapshot.file(path).filter(|_| Dialect::of_path(path).is_some())?;
    unpacked(snapshot, file, rules, store).ok()?.ok()
}

/// What any text file can hold, whatever its language. `None` stands for nothing.
pub(super) type Searched = Option<Arc<TextFacts>>;

#[derive(Serialize, Deserialize)]
pub(super) struct TextFacts {
    pub secrets: Vec<QuickMatch>,
    /// The annotations of a file that is no Python or JS/TS.
    pub model: FileModel,
}

impl<'a> Job<'a> {
    pub fn search(snapshot: &'a Snapshot, file: &'a File) -> Self {
        // How annotations are read depends on the name.
        let name = if model::reads_as_text(&file.path) { file.path.as_str() } else { "" };
        let is_source = u8::from(Dialect::of_path(&file.path).is_some());
        let key = Key::of(&[b"search", &[is_source], &file.stamp().to_le_bytes(), file.id.as_bytes(), name.as_bytes()]);
        Self { key, snapshot, file, is_kept: !file.is_unsaved() }
    }

    pub fn read(&self) -> Result<Vec<u8>, ReadError> {
        self.snapshot.read(self.file)
    }

    fn load<T: Product>(&self, store: &Store) -> Option<T> {
        load(store, self.key).or_else(|| censored::load(store, self.key, self.snapshot, self.file))
    }

    fn save<T: Product>(&self, store: &Store, value: &T) {
        match value.quoted_secrets().as_slice() {
            _ if !self.is_kept || !store.is_on() => {}
            [] => save(store, self.key, value),
            secrets => _ = self.read().map(|source| censored::save(store, self.key, value, secrets, &source)),
        }
    }

    /// This search's file as another job, whose result quotes it, and so is not stored if it holds a secret.
    pub fn quoting(self, key: Key, searched: &Results<Searched>) -> Self {
        Self { key, is_kept: self.is_kept && self.secrets(searched).is_empty(), ..self }
    }

    pub fn secrets(self, searched: &Results<Searched>) -> &[QuickMatch] {
        searched[&self.key].as_ref().ok().and_then(Option::as_ref).map_or(&[], |text| &text.secrets)
    }
}

pub(super) fn text_key(file: &File) -> Key {
    Key::of(&[b"text", file.id.as_bytes()])
}

pub(super) fn search(job: &Job) -> Result<Searched, ReadError> {
    let path = &job.file.path;
    let (secrets, model) = match job.read() {
        Err(ReadError::TooLarge | ReadError::Media) => {
            (job.snapshot.stream(job.file, secrets::find_in_stream)?, FileModel::default())
        }
        Err(ReadError::Link) => {
            (secrets::find(&job.snapshot.link_target(job.file).ok_or(ReadError::Link)?), FileModel::default())
        }
        read => {
            let bytes = read?;
            let text = syntax::decode(&bytes);
            let is_annotated = model::reads_as_text(path) && !text.bytes().take(8000).any(|byte| byte == 0);
            let model = if is_annotated { FileModel::of_text(path, &text) } else { FileModel::default() };
            (if is_text(path, &text) { secrets::find(&text) } else { secrets::find_in_stream(&mut &bytes[..])? }, model)
        }
    };
    Ok((!secrets.is_empty() || !model.is_empty()).then(|| Arc::new(TextFacts { secrets, model })))
}

/// Whether a file has lines that a report can quote. Source code may hold a NUL in a string.
pub(super) fn is_text(path: &str, decoded: &str) -> bool {
    !decoded.contains('\0') || Dialect::of_path(path).is_some()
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

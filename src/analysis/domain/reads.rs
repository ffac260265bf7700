//! Records what a run reads of all that it does not own, so that its facts can be reused while none of that changes.
//!
//! The notes go to the running thread, since the program and the world are shared by all runs. Each kind of read has
//! an *answer*, a fingerprint of what was found, which `World::answer` works out.

use std::cell::{Cell, RefCell};
use std::hash::Hash;
use std::ops::Deref;
use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::digest::{digest, fingerprint};
use super::label::{FunctionRef, UnitId};
use super::value::ObjectName;
use crate::syntax::ir::{FunctionId, Name};

/// One thing that a run looked at, whether or not it was there. It holds hashes and no text, so no secret either.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Read {
    /// Something that has no answer. A run that reads it is never reused.
    Untracked,
    /// Whether a unit has this path, and its role.
    Path(u64),
    /// The path and the role of every unit.
    Listing,
    PythonFolders(u64),
    /// The templates and components of one name.
    Markup(u64),
    Links,
    Manifests,
    /// Where a package is listed, and in which version.
    Dependency(u64),
    /// All of a unit's facts.
    File(Symbol),
    Function(FunctionKey),
    /// The objects of a loaded module.
    Module(u64),
    Namesakes(u64),
    Classes,
    ErrorHandlers,
    /// All of a shared object but its fields.
    Object(ObjectName),
    Field(ObjectName, Symbol),
    Fields(ObjectName),
    Attached(u64),
    LeadsTo(FunctionKey, Goal),
}

/// What a function may come to without being handed it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Goal(u64);

impl Goal {
    pub const REQUEST: Self = Self(0);
    pub const CALLER: Self = Self(1);

    pub fn object(name: ObjectName) -> Self {
        Self(digest((0, name)))
    }

    pub fn variable(scope: ObjectName, name: Name) -> Self {
        Self(digest((1, scope, Symbol::from(name))))
    }

    /// The members that were put on a library's value.
    pub fn attached(key: u64) -> Self {
        Self(digest((2, key)))
    }
}

/// A name's hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Symbol(#[serde(with = "postcard::fixint::le")] u64);

impl From<Name> for Symbol {
    fn from(name: Name) -> Self {
        Self(name.precomputed_hash())
    }
}

impl From<UnitId> for Symbol {
    fn from(unit: UnitId) -> Self {
        unit.0.into()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FunctionKey(pub Symbol, pub FunctionId);

impl From<FunctionRef> for FunctionKey {
    fn from(function: FunctionRef) -> Self {
        Self(function.unit.into(), function.id)
    }
}

pub type Reads = FxHashSet<Read>;

thread_local! {
    static IS_RECORDING: Cell<bool> = const { Cell::new(false) };
    static READS: RefCell<Reads> = RefCell::default();
}

#[inline]
pub fn note(read: Read) {
    if IS_RECORDING.get() {
        READS.with_borrow_mut(|reads| reads.insert(read));
    }
}

/// Switches recording on or off until it is dropped, by a panic too.
struct Switch(bool);

impl Switch {
    fn to(is_recording: bool) -> Self {
        Self(IS_RECORDING.replace(is_recording))
    }
}

impl Drop for Switch {
    fn drop(&mut self) {
        IS_RECORDING.set(self.0);
    }
}

/// Adds what `work` reads to `reads`. It must do all its work on this thread.
pub fn record<T>(reads: &mut Reads, work: impl FnOnce() -> T) -> T {
    let _switch = Switch::to(true);
    let outer = READS.replace(std::mem::take(reads));
    let result = work();
    *reads = READS.replace(outer);
    result
}

/// Work whose result is the answer to `read`. The run depends on that result, and not on what the work looks at,
/// so runs may share a memory of it.
pub fn derived<T>(read: Read, work: impl FnOnce() -> T) -> T {
    note(read);
    let _switch = Switch::to(false);
    work()
}

/// A value of which any use is one read.
pub struct Watched<T> {
    value: T,
    read: Read,
}

impl<T> Watched<T> {
    pub fn new(read: Read, value: T) -> Self {
        Self { value, read }
    }

    /// For what runs are not meant to use.
    pub fn untracked(value: T) -> Self {
        Self::new(Read::Untracked, value)
    }

    /// For a look at a part, whose answer covers all that the caller takes from the value.
    pub fn read_as(&self, read: Read) -> &T {
        note(read);
        &self.value
    }

    /// For a look at what cannot differ between snapshots.
    pub fn unwatched(&self) -> &T {
        &self.value
    }
}

impl<T> Deref for Watched<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.read_as(self.read)
    }
}

/// A map of which each lookup is a read of that key alone.
#[derive(Clone)]
pub struct Table<K, V> {
    positions: FxHashMap<K, usize>,
    rows: Vec<V>,
    read: fn(u64) -> Read,
    /// The positions again, by the digests of their keys.
    digests: OnceLock<FxHashMap<u64, usize>>,
}

impl<K: Eq + Hash, V: Hash> Table<K, V> {
    pub fn new(read: fn(u64) -> Read, rows: FxHashMap<K, V>) -> Self {
        let (positions, rows) = rows.into_iter().enumerate().map(|(at, (key, row))| ((key, at), row)).unzip();
        Self { positions, rows, read, digests: OnceLock::new() }
    }

    pub fn get<Q: Eq + Hash + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: std::borrow::Borrow<Q>,
    {
        if IS_RECORDING.get() {
            note((self.read)(digest(key)));
        }
        self.positions.get(key).map(|at| &self.rows[*at])
    }

    pub fn insert(&mut self, key: K, row: V) {
        self.digests.take();
        let at = *self.positions.entry(key).or_insert(self.rows.len());
        if at < self.rows.len() { self.rows[at] = row } else { self.rows.push(row) }
    }

    /// For the key with this digest.
    pub fn answer(&self, key: u64) -> u64 {
        let digests = self.digests.get_or_init(|| self.positions.iter().map(|(key, at)| (digest(key), *at)).collect());
        fingerprint(digests.get(&key).map(|at| &self.rows[*at]))
    }
}

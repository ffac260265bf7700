//! Objects. Loading the program fills one heap; each entry point then runs on its own layer over it.

use std::cell::RefCell;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::digest::{digest, fingerprint, fingerprint_stored};
use super::fields::Fields;
use super::holdings::{Held, Holdings};
use super::label::Site;
use super::naming::Naming;
use super::reads::{self, Read};
use super::value::{Applied, ObjectId, ObjectName, Value};
use crate::analysis::limits::Limit;
use crate::syntax::ir::{self, Name};

#[derive(Clone, Debug, Default, Hash)]
pub enum Kind {
    #[default]
    Plain,
    List,
    /// A function's shared variables, or a module's, and the scope around it.
    Scope(Option<ObjectId>),
    Class(Arc<ClassInfo>),
    Instance,
}

#[derive(Debug)]
pub struct ClassInfo {
    /// Kept so that hints are read when they are needed, by when forward references resolve.
    pub syntax: ir::Class,
    pub site: Site,
    pub scope: Option<ObjectId>,
}

impl Hash for ClassInfo {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Self { syntax, site, scope } = self;
        (fingerprint_stored(syntax), site, scope).hash(state);
    }
}

#[derive(Clone, Debug, Default)]
pub struct Object {
    pub kind: Kind,
    pub fields: Fields,
    pub items: Vec<Value>,
    /// From this position on, the items may be in another order, or not be there.
    pub unsure_from: Option<usize>,
    /// What was stored under keys, or at positions, that are not known.
    pub rest: Option<Value>,
    /// Those keys.
    pub keys: Option<Value>,
    /// The function that makes the value of each missing key.
    pub filler: Option<Value>,
    /// Where a missing member is looked for: the class, the bases, spread values, `import *` modules.
    pub parents: Vec<Value>,
    /// A class's library decorators.
    pub layers: Vec<Applied>,
    /// How many branches were open when it was made. A write under more may not have happened.
    pub depth: u32,
    /// It belongs to the request being handled.
    pub live: bool,
}

impl Object {
    pub fn field(&self, name: Name) -> Option<&Value> {
        self.fields.named(name)
    }

    pub fn set(&mut self, name: Name, value: Value, certain: bool) {
        let value = value.titled(name);
        if let Some(field) = self.fields.named_mut(name) {
            *field = if certain { value } else { value.join(field) };
        } else if !matches!(self.kind, Kind::Scope(_)) && self.fields.len() >= Limit::Entries.most() {
            self.add_rest(&value);
        } else {
            self.fields.add(name, if certain { value } else { value.opened() });
        }
    }

    /// Of all but its fields, which are read one by one.
    fn fingerprint(&self) -> u64 {
        let Self { kind, fields: _, items, unsure_from, rest, keys, filler, parents, layers, depth, live } = self;
        fingerprint((kind, items, unsure_from, rest, keys, filler, parents, layers, depth, live))
    }

    pub fn push(&mut self, value: Value) {
        if self.items.len() < Limit::Entries.most() { self.items.push(value) } else { self.add_rest(&value) }
    }

    pub fn add_rest(&mut self, value: &Value) {
        self.rest = Value::any_of(self.rest.take().into_iter().chain([value.clone()]));
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.fields.iter().map(|(_, value)| value).chain(&self.items).chain(&self.rest)
    }

    pub fn class(&self) -> Option<&Arc<ClassInfo>> {
        if let Kind::Class(info) = &self.kind { Some(info) } else { None }
    }

    pub fn is_list(&self) -> bool {
        matches!(self.kind, Kind::List)
    }

    /// A literal's kind of object, whose contents are data.
    pub fn is_container(&self) -> bool {
        matches!(self.kind, Kind::List | Kind::Plain)
    }
}

/// The objects that loading left, which every run shares.
pub struct SharedHeap {
    objects: Vec<Object>,
    attached: FxHashMap<u64, ObjectId>,
    positions: FxHashMap<ObjectName, u32>,
}

impl SharedHeap {
    pub fn get(&self, id: ObjectId) -> &Object {
        reads::note(Read::Object(id.name));
        &self.objects[id.position as usize]
    }

    fn attached(&self, key: u64) -> Option<ObjectId> {
        reads::note(Read::Attached(key));
        self.attached.get(&key).copied()
    }

    fn named(&self, name: ObjectName) -> Option<ObjectId> {
        Some(ObjectId { position: *self.positions.get(&name)?, name })
    }

    /// `None` if the read is not of the heap.
    pub fn answer(&self, read: Read) -> Option<u64> {
        let object = |name| self.named(name).map(|id| self.get(id));
        Some(match read {
            Read::Object(name) => fingerprint(object(name).map(Object::fingerprint)),
            Read::Field(name, field) => fingerprint(object(name).map(|object| object.fields.answer(field))),
            Read::Fields(name) => fingerprint(object(name).map(|object| &*object.fields)),
            Read::Attached(key) => fingerprint(self.attached(key)),
            _ => return None,
        })
    }

    pub fn objects(&self) -> impl Iterator<Item = (ObjectName, &Object)> {
        self.positions.iter().map(|(name, at)| (*name, &self.objects[*at as usize]))
    }

    pub fn attachments(&self) -> impl Iterator<Item = (u64, ObjectId)> {
        self.attached.iter().map(|(key, id)| (*key, *id))
    }
}

/// Something that a run can read and change: an object, what one leads to, or whether one is attached to a key.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cell(u64);

impl Cell {
    const HOLDINGS: u64 = 1 << 62;

    fn of_object(id: ObjectId) -> Self {
        Self(u64::from(id.position) << 32 | u64::from(id.name.0))
    }

    fn of_key(key: u64) -> Self {
        Self(key | 1 << 63)
    }

    fn of_holdings(id: ObjectId) -> Self {
        Self(Self::of_object(id).0 | Self::HOLDINGS)
    }

    fn holdings(self) -> Option<ObjectId> {
        Self(self.0 ^ Self::HOLDINGS).object()
    }

    pub fn object(self) -> Option<ObjectId> {
        (self.0 < Self::HOLDINGS)
            .then_some(ObjectId { position: (self.0 >> 32) as u32, name: ObjectName(self.0 as u32) })
    }
}

#[derive(Clone, Default)]
pub struct Heap<'a> {
    below: Option<&'a SharedHeap>,
    changed: FxHashMap<ObjectId, Object>,
    own: Vec<Object>,
    /// Objects that hold the members set on functions and foreign values, and one instance for each declared type.
    attached: FxHashMap<u64, ObjectId>,
    /// What a run has read, failed lookups included. Loading keeps no such list.
    reads: RefCell<Vec<Cell>>,
    /// Where the reads begin that were made since the latest count. Only these need not be listed again.
    open_reads: std::cell::Cell<usize>,
    /// How many edits a run has made, and which of them last changed each cell.
    clock: u32,
    edited: FxHashMap<Cell, u32>,
    /// Only loading uses it. A run counts its objects, and the libraries' values that it makes.
    naming: Naming,
    foreigns: u32,
    holdings: RefCell<Holdings>,
}

impl<'a> Heap<'a> {
    pub fn over(below: &'a SharedHeap) -> Self {
        Self { below: Some(below), ..Self::default() }
    }

    pub fn into_shared(mut self) -> SharedHeap {
        self.naming.positions.iter().for_each(|(name, at)| self.own[*at as usize].fields.share_as(*name));
        SharedHeap { objects: self.own, attached: self.attached, positions: self.naming.positions }
    }

    /// What loading makes from now on is named after `origin`. Gives the origin that this replaces.
    pub fn name_after(&mut self, origin: u64) -> u64 {
        std::mem::replace(&mut self.naming.origin, origin)
    }

    /// The same for a step inside the present origin, such as a call.
    pub fn name_within(&mut self, step: impl Hash) -> u64 {
        self.name_after(digest((self.naming.origin, step)))
    }

    /// An id for a library's value that no other has.
    pub fn fresh_id(&mut self) -> u64 {
        self.foreigns += 1;
        if self.below.is_some() { digest(self.foreigns) } else { self.naming.next_foreign() }
    }

    /// The objects that it has made, oldest first.
    pub fn made(&self) -> &[Object] {
        &self.own
    }

    pub fn shared_object(&self, name: ObjectName) -> Option<ObjectId> {
        self.below?.named(name)
    }

    fn first_own(&self) -> u32 {
        self.below.map_or(0, |below| below.objects.len() as u32)
    }

    /// Whether it was made while the program loaded, so that other requests may have changed it.
    pub fn is_shared(&self, id: ObjectId) -> bool {
        id.position < self.first_own()
    }

    /// Whether it is shared and this run has not written to it, so that it holds nothing of the request.
    pub fn is_untouched(&self, id: ObjectId) -> bool {
        self.is_shared(id) && !self.changed.contains_key(&id)
    }

    /// Every object that exists so far has a lower id.
    pub fn next_id(&self) -> ObjectId {
        ObjectId { position: self.first_own() + self.own.len() as u32, name: ObjectName(0) }
    }

    pub fn add(&mut self, object: Object) -> ObjectId {
        let position = self.next_id().position;
        let name = match self.below {
            Some(_) => ObjectName::of_a_run(self.own.len()),
            None => self.naming.name_object_at(position),
        };
        self.own.push(object);
        ObjectId { position, name }
    }

    pub fn get(&self, id: ObjectId) -> &Object {
        self.note_read(Cell::of_object(id));
        self.peek(id)
    }

    /// Like [`Self::get`], for a look on which no value depends.
    pub fn peek(&self, id: ObjectId) -> &Object {
        match self.below.filter(|_| self.is_shared(id)) {
            Some(below) => {
                // A changed copy is made from the original, so that is read either way.
                let original = below.get(id);
                self.changed.get(&id).unwrap_or(original)
            }
            None => &self.own[(id.position - self.first_own()) as usize],
        }
    }

    pub fn edit(&mut self, id: ObjectId) -> &mut Object {
        self.note_edit(Cell::of_object(id));
        self.holdings.get_mut().note_edit(id);
        let first_own = self.first_own();
        match self.below.filter(|_| id.position < first_own) {
            Some(below) => {
                let original = below.get(id);
                self.changed.entry(id).or_insert_with(|| original.clone())
            }
            None => &mut self.own[(id.position - first_own) as usize],
        }
    }

    /// What code that has this value can come to. Nothing that loading makes holds a request.
    pub fn held_by(&self, value: &Value) -> Held {
        let mut inside = Held::empty();
        let own = Held::on(value, self, &mut |id| {
            if self.below.is_some() {
                self.note_read(Cell::of_holdings(id));
                inside |= self.holdings.borrow_mut().of(id, self);
            }
        });
        own | inside
    }

    pub fn attached(&self, key: u64) -> Option<ObjectId> {
        self.note_read(Cell::of_key(key));
        self.attached.get(&key).copied().or_else(|| self.below?.attached(key))
    }

    pub fn attach(&mut self, key: u64, id: ObjectId) {
        self.note_edit(Cell::of_key(key));
        self.attached.insert(key, id);
    }

    fn note_read(&self, cell: Cell) {
        let mut reads = self.reads.borrow_mut();
        if self.below.is_some()
            && reads.get(self.open_reads.get()..).is_none_or(|open| !open.iter().rev().take(4).any(|it| *it == cell))
        {
            reads.push(cell);
        }
    }

    /// An edit counts as a read too, since it is lost if the cell is changed again.
    fn note_edit(&mut self, cell: Cell) {
        if self.below.is_some() {
            self.clock += 1;
            self.edited.insert(cell, self.clock);
            self.reads.get_mut().push(cell);
        }
    }

    pub fn clock(&self) -> u32 {
        self.clock
    }

    pub fn count_reads(&self) -> usize {
        self.open_reads.set(self.reads.borrow().len());
        self.open_reads.get()
    }

    /// Each cell that was read since there were `count` reads.
    pub fn reads_since(&mut self, count: usize) -> Vec<Cell> {
        let mut cells = self.reads.get_mut().split_off(count);
        // Those of inner calls are in order already, which this sort makes use of.
        cells.sort();
        cells.dedup();
        self.open_reads.set(count);
        self.reads.get_mut().extend(&cells);
        cells
    }

    /// What was done so far only set the run up.
    pub fn forget_reads(&mut self) {
        self.reads.get_mut().clear();
        self.open_reads.set(0);
    }

    /// Whether none of the cells has changed since `clock`. If so, they count as read again.
    pub fn reread(&mut self, cells: &[Cell], clock: u32) -> bool {
        let is_current = clock == self.clock || {
            let mut holdings = self.holdings.borrow_mut();
            holdings.refresh(self);
            cells.iter().all(|cell| match cell.holdings() {
                Some(id) => !holdings.has_grown_since(id, clock),
                None => self.edited.get(cell).is_none_or(|at| *at <= clock),
            })
        };
        if is_current {
            self.reads.get_mut().extend(cells);
        }
        is_current
    }
}

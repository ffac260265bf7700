//! Notes the inputs that a run leaves in stores, and which stores it reads.
//!
//! No run sees another's writes. One that reads a store which some entry point writes is made again, with a label that
//! stands for the store's contents, and an audit joins the flows of that label with the writes.

use std::sync::Arc;

use super::machine::{Machine, Parts};
use crate::analysis::domain::digest;
use crate::analysis::domain::heap::Kind;
use crate::analysis::domain::label::{Label, Marks};
use crate::analysis::domain::reads::Goal;
use crate::analysis::domain::value::{Args, Foreign, ObjectId, Value};
use crate::analysis::facts::{Holder, Store, Write, stored_label};
use crate::rules::models::rows;
use crate::syntax::ir::Name;

impl<'a, P: Parts> Machine<'a, P> {
    /// Makes these stores hold labels from now on.
    pub fn assume_written(&mut self, stores: &'a [Store]) {
        self.written = stores;
        for (position, store) in stores.iter().enumerate() {
            if let Holder::Object(name) = store.holder
                && let Some(id) = self.heap.shared_object(name)
            {
                self.fill(id, position);
            }
        }
        self.heap.forget_reads();
    }

    /// Whether this is a further run of an entry point, of which only what comes from the stores is kept.
    pub fn follows_stores(&self) -> bool {
        !self.written.is_empty()
    }

    fn fill(&mut self, id: ObjectId, position: usize) {
        let (contents, field) = (Value::labelled([stored_label(position, self.here())]), self.written[position].field);
        match field {
            Some(field) => self.heap.edit(id).set(field, contents, false),
            None => self.heap.edit(id).add_rest(&contents),
        }
        self.share_object(id, field);
    }

    /// An injector makes one instance of a decorated class for all requests, although each run makes its own.
    pub(super) fn note_service(&mut self, class: ObjectId, instance: ObjectId) {
        if self.is_loading() || self.is_python() || self.heap.get(class).layers.is_empty() {
            return;
        }
        let members =
            self.heap.get(instance).fields.iter().flat_map(|(name, it)| it.objects().map(|id| (id, Some(*name))));
        let containers = members.filter(|(id, _)| !self.heap.is_shared(*id) && self.heap.get(*id).is_container());
        for (id, member) in containers.chain([(instance, None)]).collect::<Vec<_>>() {
            let (holder, written) = (Holder::Service(class.name(), member), self.written);
            self.journal.services.insert(id, holder);
            (0..written.len()).filter(|at| written[*at].holder == holder).for_each(|at| self.fill(id, at));
        }
        self.journal.holders_read.push(Holder::Service(class.name(), None));
    }

    /// Call this with whatever is put into an object that may be older than the code which is running.
    pub(super) fn note_write(&mut self, id: ObjectId, field: Option<Name>, value: &Value) {
        if self.is_loading() || !value.may_hold_labels() {
            return;
        }
        let is_shared = self.heap.is_shared(id);
        let holder = if is_shared { Some(Holder::Object(id.name())) } else { self.journal.services.get(&id).copied() };
        for (part, label) in self.held_inputs(value) {
            self.share_object(id, field);
            if self.journal.gained.insert((id, field, digest((part, label.outline())))) {
                self.journal.gains.push(id);
                holder.into_iter().for_each(|holder| self.write_store(Store { holder, field }, part, label.clone()));
            }
        }
    }

    fn share_object(&mut self, id: ObjectId, field: Option<Name>) {
        if self.heap.is_shared(id) {
            self.share_input(Goal::object(id.name()));
            if let (Kind::Scope(_), Some(variable)) = (&self.heap.peek(id).kind, field) {
                self.share_input(Goal::variable(id.name(), variable));
            }
        }
    }

    /// An input is now within the reach of more functions, so calls that were cut short for want of one count no longer.
    pub(super) fn share_input(&mut self, place: Goal) {
        if !self.journal.shared_inputs.contains(&place) {
            self.journal.shared_inputs.push(place);
            self.remembered.clear();
        }
    }

    pub fn write_store(&mut self, store: Store, part: Option<Name>, mut label: Label) {
        self.known.apply(&mut label);
        if label.can_harm() && !label.marks.contains(Marks::GUESSED) {
            self.journal.writes.push(Write { store, part, label, at: self.here() });
        }
    }

    /// Does what a library call does to a store, and gives the labels of what it reads.
    /// With `is_caller`, that is the caller's identity, as a signed token's claims are.
    pub(super) fn through_store(&mut self, node: &Arc<Foreign>, args: &Args, is_caller: bool) -> Vec<Label> {
        let mut rows = self.rows_of::<rows::Store>(node);
        let Some(row) = rows.find(|row| !self.is_loading() && !self.any_holds(&row.unless, args)) else {
            return Vec::new();
        };
        let (identity, text) = match self.optional(&row.key, args) {
            Some(key) => self.key_of(&key),
            None => (None, row.key.is_none().then(Name::default)),
        };
        let (key, holder) = (identity.map(|it| (row.kind, it)), text.map(|text| Holder::Library(row.kind, text)));
        let written = self.optional(&row.writes, args).map(|value| self.held_inputs(&value));
        for (part, mut label) in written.unwrap_or_default() {
            self.known.apply(&mut label);
            self.journal.in_transit.extend(key.map(|key| (key, label.as_text())));
            holder.into_iter().for_each(|holder| self.write_store(Store { holder, field: None }, part, label.clone()));
            // A call that read the store before would now find this.
            if self.journal.kinds_read.contains(&row.kind) {
                self.remembered.clear();
            }
        }
        if !row.reads {
            return Vec::new();
        }
        self.journal.kinds_read.insert(row.kind);
        let read = match is_caller && !self.follows_stores() {
            true => &mut self.journal.holders_of_caller,
            false => &mut self.journal.holders_read,
        };
        read.extend(holder.filter(|holder| !read.contains(holder)));
        let own =
            self.journal.in_transit.iter().filter(|(known, _)| Some(*known) == key).map(|(_, label)| label.clone());
        let position = self.written.iter().position(|store| Some(store.holder) == holder);
        let labels = own.chain(position.map(|position| stored_label(position, self.here())));
        labels.map(|it| Label { cleared: it.cleared | row.clears, doubted: it.doubted | row.doubts, ..it }).collect()
    }

    /// What tells a key from others within this run, and its constant text if that can tell it in any run.
    fn key_of(&mut self, key: &Value) -> (Option<u64>, Option<Name>) {
        if let Some(text) = key.template() {
            let is_spelled = text.contains(char::is_alphabetic);
            return (
                Some(if is_spelled { digest(text) } else { digest(text.as_ptr()) }),
                is_spelled.then(|| text.into()),
            );
        }
        // A handle, or a member of one such as its name.
        let Some(call) = key.foreigns().flat_map(|node| node.chain()).find(|step| step.args.is_some()) else {
            return (None, None);
        };
        let opened =
            self.rows_of::<rows::Store>(call.callee()).find_map(|row| self.optional(&row.key, call.args.as_ref()?));
        opened.map_or((Some(call.id), None), |key| self.key_of(&key))
    }
}

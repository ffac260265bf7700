//! The positions of a list's elements, for as long as they are known.

use super::folding::fixed;
use super::machine::{Machine, Parts};
use crate::analysis::domain::value::{ObjectId, Value};
use crate::syntax::ir::Constant;

impl<P: Parts> Machine<'_, P> {
    /// The elements of a list whose length and order are sure.
    pub(super) fn placed_items(&self, list: &Value) -> Option<&[Value]> {
        self.exact_items(list).filter(|_| list.objects().all(|id| self.heap.get(id).unsure_from.is_none()))
    }

    /// The element at a position that is sure. A negative one counts from the end.
    pub(super) fn item_at(&self, id: ObjectId, position: i64) -> Option<Value> {
        let object = Some(self.heap.get(id)).filter(|object| object.rest.is_none())?;
        if !object.is_list() {
            return object.field(position.to_string().as_str().into()).cloned();
        }
        let at = match position {
            ..0 if object.unsure_from.is_none() => object.items.len().checked_add_signed(position.try_into().ok()?)?,
            _ => usize::try_from(position).ok()?,
        };
        object.items.get(at).filter(|_| object.unsure_from.is_none_or(|first| at < first)).cloned()
    }

    /// Call this before adding to a list. What a branch or a loop adds may be there once, often or never.
    pub(super) fn growing(&mut self, id: ObjectId) {
        if !self.is_loading() && !self.changes_surely(id) {
            let list = self.heap.edit(id);
            list.unsure_from.get_or_insert(list.items.len());
        }
    }

    pub(super) fn shuffle(&mut self, list: &Value) {
        for id in list.objects().filter(|id| self.heap.get(*id).is_list()).collect::<Vec<_>>() {
            self.heap.edit(id).unsure_from = Some(0);
        }
    }

    /// Some of a list's elements or of a text's letters. Whatever it was, it is no longer just that.
    pub fn sliced(&mut self, value: Value) -> Value {
        if self.exact_items(&value).is_none() || self.is_loading() {
            return value.opened();
        }
        let copy = self.copy(&[value]);
        self.shuffle(&copy);
        copy
    }

    /// Takes the element at `position` out of a list.
    pub(super) fn take(&mut self, list: &Value, position: &Value) -> Value {
        let element = self.get(list, Some(position), None);
        match self.place_in(list, position, 0) {
            Some((id, at)) => return self.heap.edit(id).items.remove(at),
            None => self.shuffle(list),
        }
        element
    }

    /// Takes the first element that equals `sought` out of a list.
    pub(super) fn remove(&mut self, list: &Value, sought: &Value) {
        let known = self.placed_items(list).into_iter().flatten().map_while(fixed);
        let position = known.zip(0..).find(|(item, _)| Some(*item) == fixed(sought) && *item != Constant::Number);
        self.take(list, &position.map(|(_, at)| Constant::Integer(at).into()).unwrap_or_default());
    }

    /// Puts values into a list at `position`, or at its end if that is not known.
    pub(super) fn insert(&mut self, list: &Value, position: &Value, values: Vec<Value>) {
        let place = self.place_in(list, position, 1);
        self.append(list, &values);
        match place.filter(|_| self.placed_items(list).is_some()) {
            Some((id, at)) => self.heap.edit(id).items[at..].rotate_right(values.len()),
            None => self.shuffle(list),
        }
    }

    pub(super) fn append(&mut self, list: &Value, values: &[Value]) {
        for (id, value) in list.objects().flat_map(|id| values.iter().map(move |value| (id, value))) {
            let value = self.with_checks(value.clone(), &self.known);
            self.note_write(id, None, &value);
            self.note_filled(id);
            self.growing(id);
            self.heap.edit(id).push(value);
        }
    }

    /// `list[position] = value`. Gives whether the position was known.
    pub(super) fn replace_item(&mut self, list: &Value, position: &Value, value: &Value) -> bool {
        let Some((id, at)) = self.place_in(list, position, 0) else { return false };
        self.note_write(id, None, value);
        self.heap.edit(id).items[at] = value.clone();
        true
    }

    /// The list and the index that a position names, if a change there is sure to happen. `beyond` admits its end.
    fn place_in(&self, list: &Value, position: &Value, beyond: usize) -> Option<(ObjectId, usize)> {
        let (length, id) = (self.placed_items(list)?.len(), list.objects().next()?);
        let Constant::Integer(position) = fixed(position)? else { return None };
        let at = usize::try_from(if position < 0 { position + length as i64 } else { position }).ok()?;
        (at < length + beyond && self.changes_surely(id)).then_some((id, at))
    }

    fn changes_surely(&self, id: ObjectId) -> bool {
        !self.heap.is_shared(id) && self.branches <= self.heap.get(id).depth
    }
}

//! Reading and writing members and elements.

use super::folding::{fixed, letter_at};
use super::machine::{AccessHooks, DeedsHooks, Machine, Parts, TaintHooks};
use crate::analysis::domain::heap::Kind;
use crate::analysis::domain::label::{Label, Marks};
use crate::analysis::domain::piece::Piece;
use crate::analysis::domain::reads::Goal;
use crate::analysis::domain::value::{HOLE, ObjectId, Shape, Value};
use crate::analysis::domain::word;
use crate::analysis::facts::PageData;
use crate::analysis::limits::Limit;
use crate::syntax::ir::{Constant, MemberKind, Name};

impl<P: Parts> Machine<'_, P> {
    pub fn nested<T>(&mut self, look: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        if self.nesting >= if self.is_exhausted() { 3 } else { Limit::Lookups.count() } {
            self.budget.cut_lookups += 1;
            return None;
        }
        self.nesting += 1;
        self.budget.steps += 1;
        let found = look(self);
        self.nesting -= 1;
        found
    }

    pub fn member(&mut self, value: &Value, name: Name) -> Value {
        if name == word!("length") && value.labels().is_empty() && self.has_length(value) {
            return self.length_of(value);
        }
        let found = self.lookup(value, value, name).and_then(|found| P::Access::member(self, value, name, found));
        let found = found.unwrap_or_else(|| self.lost_member(value, name));
        if value.labels().is_empty() && !self.journal.is_page {
            found
        } else {
            P::Taint::member(self, value, name, found)
        }
    }

    fn has_length(&self, value: &Value) -> bool {
        !self.is_python() && (fixed(value).is_some() || value.objects().any(|id| self.heap.get(id).is_list()))
    }

    /// The member of each thing that `value` may be, with methods bound to `receiver`.
    pub fn lookup(&mut self, value: &Value, receiver: &Value, name: Name) -> Option<Value> {
        let mut all: Option<Value> = None;
        for shape in value.shapes() {
            let found = match shape {
                Shape::Object(object) => self.nested(|machine| machine.object_member(*object, receiver, name)),
                Shape::Function(closure) => {
                    self.function_member(closure.id(), receiver, name).or_else(|| self.function_name(closure, name))
                }
                Shape::Foreign(node) => Some(self.foreign_member(node, receiver, name)),
                Shape::Module(module) => self.module_member(*module, name),
                Shape::Typed(of_type) => self.nested(|machine| machine.typed_member(of_type, receiver, name)),
                Shape::Promise(inner, _) if !["then", "catch", "finally"].contains(&name.as_str()) => {
                    self.lookup(inner, inner, name)
                }
                _ => None,
            };
            if let Some(found) = found {
                all = Some(all.map_or(found.clone(), |all| all.join(&found)));
            }
        }
        let all = if value.is_cut() { all.map(|found| found.edit(|data| data.cut = true)) } else { all };
        all.map(|found| if value.is_open() { self.settle(found).opened() } else { self.settle(found) })
    }

    /// A member that the project's own code gave to the value.
    pub fn own_member(&mut self, value: &Value, name: Name) -> Option<Value> {
        let inherited = |found: &Value| matches!(found.shapes(), [Shape::Foreign(node)] if node.step == name && node.args.is_none() && node.owner.is_some());
        let stored = self.stored_on(value, name);
        stored
            .or_else(|| value.foreigns().next().is_none().then(|| self.lookup(value, value, name)).flatten())
            .filter(|found| !inherited(found))
    }

    /// What was assigned to this member of a foreign value.
    pub fn stored_on(&self, value: &Value, name: Name) -> Option<Value> {
        value
            .foreigns()
            .find_map(|node| self.heap.get(self.heap.attached(node.id)?).field(name))
            .map(|found| found.clone().opened())
    }

    pub(super) fn object_member(&mut self, id: ObjectId, receiver: &Value, name: Name) -> Option<Value> {
        let object = self.heap.get(id);
        if let Some(field) = object.field(name) {
            // Code that this run does not see may assign anything that outlives it.
            let field =
                if object.is_container() && !self.heap.is_shared(id) { field.clone() } else { field.clone().opened() };
            return Some(self.bind_member(id, name, field, receiver));
        }
        if object.class().is_some() && name == word!("prototype") {
            return Some(id.into());
        }
        let (parents, rest) = (object.parents.clone(), object.rest.clone().filter(|_| !object.is_list()));
        let declared = self.declared_member(id, name);
        let declared = declared.or_else(|| self.class_name(id, receiver, name));
        let inherited = declared.or_else(|| self.inherited_member(id, &parents, receiver, name));
        Value::any_of(inherited.into_iter().chain(rest.map(Value::opened)))
    }

    fn function_member(&mut self, key: u64, receiver: &Value, name: Name) -> Option<Value> {
        if name == word!("prototype") {
            let holder = self.holder(key);
            if self.heap.get(holder).field(name).is_none() {
                let prototype = self.allocate(Kind::Plain);
                self.heap.edit(holder).set(name, prototype.into(), true);
            }
        }
        self.object_member(self.heap.attached(key)?, receiver, name)
    }

    /// The object that keeps the members set on a function or a foreign value.
    pub(super) fn holder(&mut self, key: u64) -> ObjectId {
        self.heap.attached(key).unwrap_or_else(|| {
            let origin = self.heap.name_after(key);
            let holder = self.allocate(Kind::Plain);
            self.heap.name_after(origin);
            self.heap.attach(key, holder);
            holder
        })
    }

    pub(super) fn index(&mut self, value: &Value, key: &Value) -> Value {
        if let Some(arguments) = self.generic_type(value, key) {
            return arguments;
        }
        self.fill_missing(value, key);
        match key.constant().filter(|_| key.labels().is_empty()) {
            Some(Constant::Text(name)) => self.member(value, name),
            Some(Constant::Integer(position)) => {
                let items = value.objects().map(|id| self.item_at(id, position)).collect::<Option<Vec<_>>>();
                // Set-up code fills tables under conditions that its readers share.
                let last = || self.exact_items(value)?.last().filter(|_| position == -1 && self.is_loading()).cloned();
                let item = items.and_then(Value::any_of).or_else(last).or_else(|| letter_at(value, position));
                let item = item.unwrap_or_else(|| self.element_without_labels(value));
                item.with_labels(self.pieces_of(value, |piece| piece.part(position)))
            }
            _ if self.has_each_field(value, key) => {
                Value::any_of(key.texts().map(|name| self.member(value, name))).unwrap_or_default()
            }
            _ => {
                let is_module = value.objects().any(|id| matches!(self.heap.get(id).kind, Kind::Scope(_)));
                let is_own_key = key.labels().iter().any(|it| value.labels().iter().any(|own| own.source == it.source));
                let pieces = self.pieces_of(value, if is_own_key { |_| Piece::Under } else { Piece::each });
                let element = match is_module {
                    true => Value::UNKNOWN,
                    false => self.element_without_labels(value).with_labels(pieces),
                };
                let element = self.methods_named_by(value, key).iter().fold(element, Value::join);
                P::Taint::looked_up(self, value, key, element)
            }
        }
    }

    /// Whether the key is one of a few constants, each of which names a field of the object.
    fn has_each_field(&self, holder: &Value, key: &Value) -> bool {
        let is_choice = !key.is_open() && key.labels().is_empty() && key.texts().count() == key.shapes().len();
        let has_each = |id| key.texts().all(|name| self.heap.get(id).field(name).is_some());
        is_choice && matches!(holder.shapes(), [Shape::Object(id)] if has_each(*id))
    }

    /// The methods of an object, or the functions of a module, that a computed name may pick.
    fn methods_named_by(&mut self, holder: &Value, key: &Value) -> Vec<Value> {
        let patterns: Vec<_> = key.templates().filter(|text| text.contains(char::is_alphabetic)).collect();
        let is_chosen = || self.with_checks(key.clone(), &self.known).labels().iter().any(Label::can_harm);
        if !holder.labels().is_empty() || (patterns.is_empty() && !is_chosen()) {
            return Vec::new();
        }
        let mut owners = self.class_of(holder).map(|class| self.lineage(class)).unwrap_or_default();
        // A name from the request picks a column of a model, and none of its methods.
        if patterns.is_empty() && self.class_info(holder).is_some() {
            return Vec::new();
        }
        owners.extend(holder.shapes().iter().filter_map(|shape| match shape {
            Shape::Object(id) if matches!(self.heap.get(*id).kind, Kind::Scope(_)) => Some(*id),
            Shape::Module(module) => self.namespace(self.program.modules.unit(module)?),
            _ => None,
        }));
        let fits = |name: &Name| match patterns.is_empty() {
            true => !name.starts_with("__") && *name != word!("constructor"),
            false => patterns.iter().any(|pattern| fits_pattern(name, pattern)),
        };
        let mut names = Vec::new();
        for owner in owners.into_iter().map(|id| self.heap.get(id)) {
            let members = || owner.class().into_iter().flat_map(|info| &info.syntax.members);
            let is_getter = |name: &Name| members().any(|it| it.name == *name && it.kind == MemberKind::Getter);
            let functions = owner.fields.iter().filter(|(_, member)| member.is_function()).map(|(name, _)| *name);
            names.extend(functions.filter(|name| fits(name) && !is_getter(name)));
        }
        names.into_iter().filter_map(|name| self.lookup(holder, holder, name)).collect()
    }

    /// Any element or field of a value.
    pub fn element(&mut self, value: &Value) -> Value {
        self.element_without_labels(value).with_labels(self.pieces_of(value, Piece::each))
    }

    /// The labels of a piece of the value.
    fn pieces_of(&self, value: &Value, piece: impl Fn(Piece) -> Piece) -> Vec<Label> {
        let of_label = |label: &Label| {
            let mut label =
                PageData::element_of(label).unwrap_or_else(|| self.known.narrowed(label, piece(label.piece)));
            label.marks.set(Marks::PART, label.marks.contains(Marks::PART) || !label.is_raw());
            label.marks -= Marks::LIST;
            label
        };
        value.labels().iter().map(of_label).collect()
    }

    fn element_without_labels(&mut self, value: &Value) -> Value {
        let mut found = Vec::new();
        for shape in value.shapes() {
            match shape {
                Shape::Object(id) => {
                    let object = self.heap.get(*id);
                    found.extend(object.values().cloned());
                    if object.is_container() {
                        found.extend(
                            object.parents.iter().map(|spread| Value::labelled(spread.labels().iter().cloned())),
                        );
                    }
                }
                Shape::Foreign(node) => found.push(self.foreign_member(node, value, word!("[]"))),
                Shape::Typed(_) => found.push(shape.clone().into()),
                Shape::Promise(inner, _) => found.push(self.element(inner)),
                _ => {}
            }
        }
        let element = self.any_of_many(found).unwrap_or_default().opened();
        self.settle(element)
    }

    pub(super) fn slice(&mut self, value: &Value) -> Value {
        if value.objects().any(|id| self.heap.get(id).is_list()) {
            let element = self.element(value);
            return self.list_of(vec![element]);
        }
        let kept = value.shapes().iter().filter(|shape| !matches!(shape, Shape::Constant(_) | Shape::Text(_))).cloned();
        // The bounds are not kept, so each slice is a piece of its own. JS comes here only for `...rest`.
        let labels =
            self.pieces_of(value, |piece| if self.is_python() { piece.part(self.budget.steps) } else { piece });
        kept.fold(Value::labelled(labels), Value::with_shape)
    }

    pub(super) fn store_in(&mut self, id: ObjectId, name: Name, value: Value) {
        let value = self.with_checks(value, &self.known);
        self.note_write(id, Some(name), &value);
        if self.heap.get(id).is_container() {
            self.note_filled(id);
        }
        let certain = self.branches <= self.heap.get(id).depth;
        let object = self.heap.edit(id);
        // A variable or field that was only declared is not worth keeping beside its first real value.
        let certain =
            certain || object.field(name).is_some_and(|old| old.shapes().is_empty() && old.labels().is_empty());
        object.set(name, value, certain);
    }

    pub fn store(&mut self, target: &Value, name: Name, value: Value) {
        if !self.is_loading() {
            P::Deeds::assigning(self, target);
            P::Taint::assigning(self, target, name, &value);
            P::Access::assigning(self, target, name, &value);
        }
        for shape in target.shapes() {
            let holder = match shape {
                Shape::Object(object) => Some(*object),
                Shape::Function(closure) => Some(self.holder(closure.id())),
                Shape::Foreign(node) if P::Taint::consumes(self, node, name) => None,
                Shape::Foreign(node) => {
                    if node.imported && !node.live && !self.held_inputs(&value).is_empty() {
                        self.share_input(Goal::attached(node.id));
                    }
                    self.share_member(node, name, &value);
                    Some(self.holder(node.id))
                }
                Shape::Typed(of_type) if target.labels().is_empty() => self.instance_for_type(of_type),
                Shape::Module(module) => self.program.modules.unit(module).and_then(|unit| self.namespace(unit)),
                _ => None,
            };
            match holder {
                Some(holder) if target.shapes().len() == 1 => self.store_in(holder, name, value.clone()),
                Some(holder) => {
                    self.note_write(holder, Some(name), &value);
                    self.heap.edit(holder).set(name, value.clone(), false);
                }
                None => {}
            }
        }
    }

    pub(super) fn store_at(&mut self, target: &Value, key: &Value, value: Value) {
        if let Some(Constant::Text(name)) = key.constant().filter(|_| key.labels().is_empty()) {
            return self.store(target, name, value);
        }
        P::Deeds::assigning(self, target);
        P::Taint::assigning_by_key(self, target, key, &value);
        P::Access::assigning_by_key(self, target, key, &value);
        let value = self.with_checks(value, &self.known);
        if self.replace_item(target, key, &value) {
            return;
        }
        for id in target.objects() {
            self.note_filled(id);
            self.note_write(id, None, &value);
            let object = self.heap.edit(id);
            object.add_rest(&value);
            object.keys = Value::any_of(object.keys.take().into_iter().chain([key.clone()]));
        }
    }
}

fn fits_pattern(name: &str, pattern: &str) -> bool {
    match (pattern.split_once(HOLE), pattern.rsplit_once(HOLE)) {
        (Some((head, _)), Some((_, tail))) => name.strip_prefix(head).is_some_and(|rest| rest.ends_with(tail)),
        _ => name == pattern,
    }
}

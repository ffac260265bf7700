//! Lists, dictionaries and objects as data.

use super::folding::fixed;
use super::machine::{Machine, Parts};
use crate::analysis::domain::heap::Kind;
use crate::analysis::domain::label::{Label, Marks};
use crate::analysis::domain::piece::Piece;
use crate::analysis::domain::value::{Args, ObjectId, Shape, Truth, Value};
use crate::analysis::limits::Limit;
use crate::rules::models::Kinds;
use crate::rules::models::rows::Operation;
use crate::syntax::ir::Constant;

/// Of the further values that are spread into an object, only the labels are kept.
const FEW_SPREADS: usize = Limit::Spreads.most();

impl<P: Parts> Machine<'_, P> {
    /// The elements of a list that is known in full.
    pub fn exact_items(&self, list: &Value) -> Option<&[Value]> {
        let object =
            self.heap.get(list.objects().next().filter(|_| list.shapes().len() == 1 && list.labels().is_empty())?);
        (object.is_list() && object.rest.is_none()).then_some(&object.items[..])
    }

    /// A list that holds any number of these.
    pub(super) fn list_of(&mut self, elements: Vec<Value>) -> Value {
        if self.is_loading() && elements.len() > 1 {
            return self.new_list(elements);
        }
        let list = self.allocate(Kind::List);
        self.heap.edit(list).rest = Some(self.any_of_many(elements).unwrap_or_default());
        list.into()
    }

    /// The value itself, or everything in it if it is a list, however nested.
    pub fn flatten(&self, value: &Value, depth: u32) -> Vec<Value> {
        let lists: Vec<_> =
            value.objects().map(|id| self.heap.get(id)).filter(|object| object.is_list() && depth > 0).collect();
        match lists.is_empty() {
            true => vec![value.clone()],
            false => {
                lists.iter().flat_map(|list| list.values()).flat_map(|item| self.flatten(item, depth - 1)).collect()
            }
        }
    }

    /// Copies one container's contents into another.
    pub(super) fn extend(&mut self, target: ObjectId, source: &Value) {
        self.note_write(target, None, source);
        if self.heap.get(target).is_list() {
            self.growing(target);
            if self.placed_items(source).is_none() {
                let list = self.heap.edit(target);
                list.unsure_from.get_or_insert(list.items.len());
            }
            match self.exact_items(source).map(<[Value]>::to_vec) {
                Some(items) => self.push_all(target, items),
                None if source.objects().any(|id| self.heap.get(id).is_list()) && source.labels().is_empty() => {
                    self.push_all(target, self.flatten(source, 1));
                }
                None => {
                    // An unknown run of elements keeps its place, which decides what `--` protects.
                    let element = self.element(source);
                    self.heap.edit(target).push(element);
                    self.heap.edit(target).add_rest(&Value::UNKNOWN);
                }
            }
            return;
        }
        for object in
            source.objects().filter(|id| *id != target).map(|id| self.heap.get(id).clone()).collect::<Vec<_>>()
        {
            let certain = source.shapes().len() == 1 && self.branches <= self.heap.get(target).depth;
            let into = self.heap.edit(target);
            object.fields.into_iter().for_each(|(name, value)| into.set(name, value, certain));
            object.rest.iter().for_each(|rest| into.add_rest(rest));
            for spread in object.parents {
                match into.parents.len() < FEW_SPREADS {
                    true => into.parents.push(spread),
                    false if spread.may_hold_labels() => {
                        into.add_rest(&Value::labelled(spread.labels().iter().cloned()))
                    }
                    false => {}
                }
            }
        }
        if source.objects().next().is_none() || !source.labels().is_empty() {
            // What is spread over a default may replace it.
            let overrides = source.labels().iter().any(Label::is_raw);
            for (name, default) in self.heap.get(target).fields.clone() {
                let value = if overrides { self.member(source, name).join(&default) } else { default.opened() };
                self.heap.edit(target).set(name, value, true);
            }
            self.heap.edit(target).parents.insert(0, source.clone());
        }
    }

    fn push_all(&mut self, list: ObjectId, items: Vec<Value>) {
        self.owe(items.len() as u32);
        let list = self.heap.edit(list);
        items.into_iter().for_each(|item| list.push(item));
    }

    pub(super) fn copy(&mut self, sources: &[Value]) -> Value {
        let containers = || sources.iter().flat_map(Value::objects).map(|id| self.heap.get(id));
        if let ([only], None) = (sources, containers().next()) {
            return only.clone().opened();
        }
        let is_list = containers().next().is_some_and(|object| object.is_list());
        let copy = self.allocate(if is_list { Kind::List } else { Kind::Plain });
        for source in sources {
            match is_list && source.template().is_some() {
                true => self.heap.edit(copy).push(source.clone()),
                false => self.extend(copy, source),
            }
        }
        copy.into()
    }

    fn key_labels(value: &Value) -> Value {
        Value::labelled(value.labels().iter().map(|label| Label {
            marks: (label.marks - Marks::RAW) | Marks::PART,
            piece: if label.is_input() { Piece::Key } else { label.piece },
            cleared: label.cleared | Kinds::STRUCTURAL,
            ..label.clone()
        }))
    }

    /// Each key and value of a container, and whether these are all of them.
    fn entries(&mut self, container: &Value) -> (Vec<[Value; 2]>, bool) {
        let mut entries = Vec::new();
        let mut unknown = vec![container.clone()];
        let mut exact =
            container.shapes().len() == 1 && container.labels().is_empty() && container.objects().next().is_some();
        for object in container.objects().map(|id| self.heap.get(id)) {
            entries.extend(object.fields.iter().map(|(name, value)| [Value::of_text(*name), value.clone()]));
            entries.extend(object.items.iter().map(|item| [Value::UNKNOWN, item.clone()]));
            entries.extend(object.rest.iter().map(|rest| [object.keys.clone().unwrap_or_default(), rest.clone()]));
            unknown.extend(object.parents.iter().cloned());
            exact &= object.rest.is_none() && object.parents.is_empty();
        }
        let unknown = unknown.iter().filter(|value| !value.labels().is_empty());
        let under =
            |value: &Value| Value::labelled(value.labels().iter().map(|it| self.known.narrowed(it, Piece::Under)));
        entries.extend(unknown.map(|value| [Self::key_labels(value), under(value)]));
        (entries, exact)
    }

    pub(super) fn keys(&mut self, container: &Value) -> Value {
        self.view(container, Operation::Keys)
    }

    pub(super) fn view(&mut self, container: &Value, view: Operation) -> Value {
        let (entries, exact) = self.entries(container);
        let rows = entries.into_iter().map(|[key, value]| match view {
            Operation::Keys => key,
            Operation::Values => value,
            _ => self.new_list(vec![key, value]),
        });
        let rows = rows.collect();
        let list = if exact { self.new_list(rows) } else { self.list_of(rows) };
        self.fill_alike(&list, container);
        list
    }

    /// `map`, `filter`, `find`, `any` and `all`.
    pub(super) fn iterate(&mut self, operation: Operation, container: &Value, function: Option<&Value>) -> Value {
        // The results of tests keep what they show, as in `any([user.may(right) for right in rights])`.
        let shows_guard =
            |item: &Value| item.truth().is_some_and(|truth| truth.sides().any(|it| !it.guards.is_empty()));
        let tests =
            function.is_none().then(|| self.flatten(container, 1)).filter(|items| items.iter().any(shows_guard));
        let rows = tests.or_else(|| self.rows(container));
        let is_unrolled = rows.is_some();
        let elements = rows.unwrap_or_else(|| vec![self.element(container)]);
        let mut results = Vec::new();
        let before = self.known.clone();
        for element in &elements {
            self.branches += 1;
            let args = match operation {
                Operation::Visit => Args { receiver: element.clone(), ..Args::of([Value::UNKNOWN, element.clone()]) },
                _ => Args::of([element.clone()]),
            };
            match function {
                Some(function) if is_unrolled => results.push(self.call_back(function, &args)),
                Some(function) => results.extend(self.for_each_module(|it| it.call_until_settled(function, &args))),
                None => results.push(element.clone()),
            }
            self.branches -= 1;
        }
        self.known = before.join(&self.known);
        if matches!(operation, Operation::Map | Operation::Visit) {
            let labels = container.labels().iter().filter(|label| label.source.record().is_some()).map(Label::inert);
            return self.list_of(results).with_labels(labels);
        }
        let truths: Vec<_> = results.iter().map(|result| self.test(&result.clone().opened_keeping_truth())).collect();
        let truth = truths.into_iter().reduce(|all, truth| all.join(&truth)).unwrap_or_else(Truth::blank);
        let passing = self
            .any_of_many(elements)
            .map(|element| self.with_checks(element, &truth.yes.clone().unwrap_or_default()))
            .unwrap_or_default();
        match operation {
            Operation::Filter if container.objects().next().is_none() => {
                passing.opened().relabelled(|label| label.marks |= Marks::LIST)
            }
            Operation::Filter => self.list_of(vec![passing]),
            Operation::Find => passing.opened().with_truth(truth),
            _ => {
                // That one element passes, or that one fails, says nothing of the others.
                let mut truth = truth;
                let one = if operation == Operation::Any { &mut truth.yes } else { &mut truth.no };
                let is_of_list = |source| container.labels().iter().any(|label| label.source == source);
                if let Some(side) = one.as_mut().filter(|side| side.checks.iter().any(|it| is_of_list(it.source))) {
                    let checks = std::mem::take(&mut side.edit().checks);
                    checks.iter().filter(|it| !is_of_list(it.source)).for_each(|it| side.check(it.clone()));
                }
                self.verdict(&results.iter().collect::<Vec<_>>(), truth)
            }
        }
    }

    pub(super) fn get(&mut self, container: &Value, key: Option<&Value>, default: Option<&Value>) -> Value {
        let found = match key {
            // A map's `get` finds nothing that it inherits.
            Some(key) if key.labels().is_empty() => self.index(container, key),
            Some(key) => {
                self.index(container, key).edit(|data| data.labels.retain(|it| !it.marks.contains(Marks::LOOKED_UP)))
            }
            None => self.element(container),
        };
        // A field that this run has surely set leaves the default unused.
        let is_set = |name| match container.shapes() {
            [Shape::Object(id)] => {
                let is_own = self.heap.get(*id).is_container() && !self.heap.is_shared(*id) && !container.is_open();
                is_own && self.heap.get(*id).field(name).is_some_and(|field| !field.is_open())
            }
            _ => false,
        };
        let is_sure = matches!(key.and_then(fixed), Some(Constant::Text(name)) if is_set(name)) && !self.is_loading();
        if is_sure || fixed(container).is_some() {
            return found;
        }
        match default.filter(|default| default.constant() != Some(Constant::Null)) {
            Some(default) => found.join(default).opened(),
            None => found.opened_keeping_truth(),
        }
    }
}

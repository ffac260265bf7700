//! Finds the labels inside a value, however deep they lie.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::machine::{Machine, Parts};
use crate::analysis::domain::heap::Kind;
use crate::analysis::domain::label::{Label, Source};
use crate::analysis::domain::value::{ObjectId, Truth, Value};
use crate::analysis::limits::Limit;
use crate::analysis::words::WORDS;
use crate::syntax::ir::Name;

/// So few labels or objects are searched faster than they are hashed.
const FEW: usize = 24;

/// Labels, each with the innermost field name above it that is no operator.
type ByField = Vec<(Option<Name>, Label)>;

#[derive(Default)]
struct Search {
    found: ByField,
    /// Where each label past the first few is.
    positions: FxHashMap<(Option<Name>, Source), usize>,
    /// The position after the last find, since values mostly have their labels in the same order.
    next: usize,
    first_visited: SmallVec<[(ObjectId, Option<Name>); FEW]>,
    later_visited: FxHashSet<(ObjectId, Option<Name>)>,
    tells_fields: bool,
    /// It enters instances too, and leaves out the labels that can do no harm.
    wants_inputs: bool,
    /// How many values and labels it has looked at.
    looks: u32,
}

impl Search {
    fn add(&mut self, field: Option<Name>, label: &Label) {
        let is_it = |at: &usize| self.found.get(*at).is_some_and(|it| it.0 == field && it.1.source == label.source);
        let at = match [self.next].into_iter().chain(0..FEW.min(self.found.len())).find(is_it) {
            Some(at) => at,
            None if self.found.len() < FEW => self.found.len(),
            None => *self.positions.entry((field, label.source)).or_insert(self.found.len()),
        };
        self.next = at + 1;
        match self.found.get_mut(at) {
            Some((_, known)) => known.absorb(label),
            None => self.found.push((field, label.clone())),
        }
    }

    /// False if it has been there.
    fn visit(&mut self, place: (ObjectId, Option<Name>)) -> bool {
        match () {
            () if self.first_visited.contains(&place) => return false,
            () if self.first_visited.len() < FEW => self.first_visited.push(place),
            () => return self.later_visited.insert(place),
        }
        true
    }
}

impl<P: Parts> Machine<'_, P> {
    pub fn deep_labels(&self, value: &Value) -> Vec<Label> {
        if value.objects().next().is_none() {
            return value.labels().to_vec();
        }
        self.search(value, Search::default()).into_iter().map(|(_, label)| label).collect()
    }

    /// The labels on a value and in its containers.
    pub fn labels_by_field(&self, value: &Value) -> ByField {
        self.search(value, Search { tells_fields: true, ..Search::default() })
    }

    /// The inputs that can do harm, on a value and in its containers and instances.
    pub(super) fn held_inputs(&self, value: &Value) -> ByField {
        self.search(value, Search { tells_fields: true, wants_inputs: true, ..Search::default() })
    }

    /// A long search costs steps, or a run that passes a large structure around would have no bound on its time.
    fn search(&self, value: &Value, mut search: Search) -> ByField {
        self.gather_labels(value, None, &mut search);
        self.owe(search.looks);
        search.found
    }

    pub(super) fn owe(&self, looks: u32) {
        let steps = looks.saturating_sub(Limit::FreeLooks.count()) / Limit::LooksInAStep.count();
        self.budget.owed.set(self.budget.owed.get().saturating_add(steps));
    }

    fn gather_labels(&self, value: &Value, field: Option<Name>, search: &mut Search) {
        search.looks += 1 + value.labels().len() as u32;
        let wants_all = !search.wants_inputs;
        value.labels().iter().filter(|label| wants_all || label.can_harm()).for_each(|label| search.add(field, label));
        for id in value.objects().filter(|id| !self.heap.is_untouched(*id)) {
            let object = self.heap.get(id);
            let is_data = object.is_container() || (search.wants_inputs && matches!(object.kind, Kind::Instance));
            if !is_data || !search.visit((id, field)) {
                continue;
            }
            if FEW + search.later_visited.len() > Limit::Searched.most() {
                // Nothing that loading makes holds a request.
                return if !self.is_loading() {
                    self.note_limit(Limit::Searched)
                };
            }
            for (name, inner) in object.fields.iter().filter(|(_, inner)| inner.may_hold_labels()) {
                let is_operator =
                    || (name.starts_with('$') && *name != "$where") || WORDS.query_operator.has_name(*name);
                self.gather_labels(
                    inner,
                    if search.tells_fields && !is_operator() { Some(*name) } else { field },
                    search,
                );
            }
            for inner in object.items.iter().chain(&object.rest).chain(&object.parents) {
                self.gather_labels(inner, field, search);
            }
        }
    }

    /// Any of the values. If they are more than one value can be, it holds their inputs in another way.
    pub(super) fn any_of_many(&self, values: Vec<Value>) -> Option<Value> {
        // What so many tests have in common is nothing, and it costs much to find that out.
        let is_many = values.len() > Limit::JoinedTests.most();
        let each = values.iter().cloned().map(|value| if is_many { value.with_truth(Truth::blank()) } else { value });
        let all = Value::any_of(each)?;
        self.owe(values.iter().map(|value| value.labels().len() + value.shapes().len()).sum::<usize>() as u32);
        if !all.is_cut() {
            return Some(all);
        }
        let left_out = values.iter().flat_map(Value::objects).filter(|id| all.objects().all(|kept| kept != *id));
        let inputs: Vec<_> = left_out.flat_map(|id| self.held_inputs(&id.into())).map(|(_, it)| it.guessed()).collect();
        if !inputs.is_empty() {
            self.note_limit(Limit::Objects);
        }
        Some(all.with_labels(inputs))
    }
}

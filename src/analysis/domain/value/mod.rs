//! Abstract values: the few things that a value may be, and the labels that it carries.

mod args;
mod closure;
mod foreign;
mod object_id;
mod truth;

pub use args::Args;
pub use closure::{Applied, Closure};
pub use foreign::Foreign;
pub use object_id::{ObjectId, ObjectName};
pub use truth::Truth;

use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use smallvec::SmallVec;

use super::digest::{digest, fingerprint};
use super::known::Known;
use super::label::{Label, Marks};
use crate::analysis::limits::Limit;
use crate::rules::models::Kinds;
use crate::syntax::ir::{Constant, Name};

/// Past this many shapes, only those that lead to other code or data are kept.
const FEW_SHAPES: usize = Limit::Shapes.most();
const MAX_TEXTS: usize = Limit::Texts.most();
/// Past this many labels, only those that can do harm are kept.
const FEW_LABELS: usize = Limit::HarmlessLabels.most();

/// Stands for an unknown part of a built text.
pub const HOLE: char = '\u{1}';

/// The default is a value of which nothing is known.
#[derive(Clone, Debug, Default)]
pub struct Value(Option<Arc<Data>>);

/// All that the value is, but for the contents of its objects.
impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.as_ref().map_or(0, |data| data.memo.get_or_init(|| fingerprint(data))));
    }
}

/// A value's fingerprint, once it is known. Chained calls hold each earlier result twice, so it is worked out only once.
#[derive(Debug, Default)]
pub struct Memo(AtomicU64);

impl Memo {
    fn get_or_init(&self, work: impl FnOnce() -> u64) -> u64 {
        if self.0.load(Ordering::Relaxed) == 0 {
            self.0.store(work() | 1, Ordering::Relaxed);
        }
        self.0.load(Ordering::Relaxed)
    }
}

impl Clone for Memo {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Hash for Memo {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

#[derive(Clone, Debug, Default, Hash)]
pub struct Data {
    pub shapes: SmallVec<[Shape; 1]>,
    pub labels: Vec<Label>,
    pub truth: Option<Arc<Truth>>,
    /// It may also be something that `shapes` does not list, so no branch is dropped on its account.
    pub open: bool,
    /// A limit left out some of the functions or objects that it may be.
    pub cut: bool,
    pub memo: Memo,
    /// The name of the constant or enum member that it was defined as, so that a role is not shown as a number.
    pub title: Option<Name>,
}

#[derive(Clone, Debug, Hash)]
pub enum Shape {
    Constant(Constant),
    /// Built text, with a [`HOLE`] for each unknown part.
    Text(Arc<str>),
    Object(ObjectId),
    Function(Arc<Closure>),
    Foreign(Arc<Foreign>),
    /// Something of this declared type or schema, made on first use.
    Typed(Value),
    /// A unit, or a folder of Python modules, by its path.
    Module(Name),
    /// An import from a module that was still loading.
    Pending(Name, Name),
    /// The result of a call that has not been awaited, and what awaiting it establishes.
    Promise(Value, Known),
    /// Collects the values that it is called with, as a promise's `resolve` does.
    Resolver(ObjectId),
    /// A result that is there to be compared: that of `typeof`, say, or of a search that gives -1 for nothing.
    Probe(Probe, Value),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Probe {
    TypeOf,
    Position,
    /// The start that some paths share, in whole folders or in letters.
    SharedFolders,
    SharedLetters,
}

impl Shape {
    pub fn id(&self) -> u64 {
        let of = |value: &Value| value.shapes().first().map_or(0, Shape::id);
        match self {
            Self::Constant(constant) => digest((0, constant)),
            Self::Text(text) => digest((1, text)),
            Self::Object(object) => digest((2, object)),
            Self::Function(closure) => {
                let bound = closure.bound.iter().flat_map(|bound| bound.values());
                let bound =
                    bound.fold(0, |all, value| digest((all, of(value), value.labels().first().map(|it| it.source))));
                digest((3, closure.id(), closure.this.as_ref().map(of), closure.layers.len(), bound))
            }
            Self::Foreign(node) => node.id,
            Self::Typed(of_type) => digest((4, of(of_type))),
            Self::Module(path) => digest((5, path)),
            Self::Pending(path, name) => digest((6, path, name)),
            Self::Promise(value, _) => digest((7, of(value))),
            Self::Resolver(object) => digest((8, object)),
            Self::Probe(probe, _) => digest((9, probe)),
        }
    }

    fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Constant(mine), Self::Constant(theirs)) => mine == theirs,
            (Self::Text(mine), Self::Text(theirs)) => mine == theirs,
            (Self::Object(mine), Self::Object(theirs)) => mine == theirs,
            (Self::Module(mine), Self::Module(theirs)) => mine == theirs,
            (Self::Foreign(mine), Self::Foreign(theirs)) => mine.id == theirs.id,
            (Self::Pending(module, name), Self::Pending(other, theirs)) => (module, name) == (other, theirs),
            (Self::Function(mine), Self::Function(theirs)) if Arc::ptr_eq(mine, theirs) => true,
            (Self::Function(mine), Self::Function(theirs)) if mine.function != theirs.function => false,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other) && self.id() == other.id(),
        }
    }

    /// Shapes that link calls are kept in preference to the rest.
    fn links(&self) -> bool {
        match self {
            Self::Constant(_) | Self::Text(_) | Self::Probe(..) => false,
            Self::Foreign(node) => !node.states.is_empty(),
            _ => true,
        }
    }

    fn truthiness(&self) -> Option<bool> {
        match self {
            Self::Constant(Constant::Null) => Some(false),
            Self::Constant(Constant::Bool(value)) => Some(*value),
            Self::Constant(Constant::Integer(value)) => Some(*value != 0),
            Self::Constant(Constant::Text(text)) => Some(!text.is_empty()),
            Self::Function(_) => Some(true),
            _ => None,
        }
    }
}

impl From<Shape> for Value {
    fn from(shape: Shape) -> Self {
        Data { shapes: SmallVec::from_buf([shape]), ..Data::default() }.into()
    }
}

impl From<Data> for Value {
    fn from(data: Data) -> Self {
        Self(Some(Arc::new(data)))
    }
}

impl From<Constant> for Value {
    fn from(constant: Constant) -> Self {
        Shape::Constant(constant).into()
    }
}

impl From<ObjectId> for Value {
    fn from(object: ObjectId) -> Self {
        Shape::Object(object).into()
    }
}

impl From<Closure> for Value {
    fn from(closure: Closure) -> Self {
        Shape::Function(Arc::new(closure)).into()
    }
}

impl From<Arc<Foreign>> for Value {
    fn from(node: Arc<Foreign>) -> Self {
        Shape::Foreign(node).into()
    }
}

impl Value {
    pub const UNKNOWN: Self = Self(None);

    pub fn null() -> Self {
        Constant::Null.into()
    }

    pub fn of_text(text: Name) -> Self {
        Constant::Text(text).into()
    }

    pub fn labelled(labels: impl IntoIterator<Item = Label>) -> Self {
        Self::UNKNOWN.with_labels(labels)
    }

    pub fn shapes(&self) -> &[Shape] {
        self.0.as_ref().map_or(&[], |data| &data.shapes)
    }

    pub fn labels(&self) -> &[Label] {
        self.0.as_ref().map_or(&[], |data| &data.labels)
    }

    pub fn truth(&self) -> Option<&Arc<Truth>> {
        self.0.as_ref()?.truth.as_ref()
    }

    pub fn is_open(&self) -> bool {
        self.0.as_ref().is_none_or(|data| data.open || data.shapes.is_empty())
    }

    pub fn title(&self) -> Option<Name> {
        self.0.as_ref()?.title
    }

    /// The value as it is kept under this name.
    pub fn titled(self, name: Name) -> Self {
        let is_nameless = match self.shapes() {
            [Shape::Constant(Constant::Integer(_) | Constant::Number) | Shape::Object(_)] => true,
            [Shape::Foreign(node)] => node.args.is_some(),
            _ => false,
        };
        match is_nameless && name.starts_with(char::is_uppercase) && self.title().is_none() {
            true => self.edit(|data| data.title = Some(name)),
            false => self,
        }
    }

    pub fn is_cut(&self) -> bool {
        self.0.as_ref().is_some_and(|data| data.cut)
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }

    pub fn edit(mut self, change: impl FnOnce(&mut Data)) -> Self {
        let data = Arc::make_mut(self.0.get_or_insert_default());
        data.memo = Memo::default();
        change(data);
        self
    }

    pub fn opened(self) -> Self {
        let is_settled = self.truth().is_some_and(|truth| truth.sides().count() < 2);
        if self.is_open() && !is_settled { self } else { self.edit(|data| (data.open, data.truth) = (true, None)) }
    }

    /// Like [`Self::opened`], for a value that is used at once, so that what was tested still holds.
    pub fn opened_keeping_truth(self) -> Self {
        let truth = self.outcomes();
        self.opened().with_truth(Truth::new(truth.yes.unwrap_or_default(), truth.no.unwrap_or_default()))
    }

    pub fn with_shape(self, shape: Shape) -> Self {
        self.edit(|data| data.add_shape(&shape))
    }

    pub fn with_labels(self, labels: impl IntoIterator<Item = Label>) -> Self {
        let mut labels = labels.into_iter().peekable();
        if labels.peek().is_none() { self } else { self.edit(|data| labels.for_each(|label| data.add_label(label))) }
    }

    pub fn with_truth(self, truth: Truth) -> Self {
        let says_nothing = truth.sides().filter(|side| side.is_empty()).count() == 2;
        let truth = (!says_nothing).then(|| Arc::new(truth));
        if truth.is_none() && self.truth().is_none() { self } else { self.edit(|data| data.truth = truth) }
    }

    /// Its own truth, or else what its constants allow.
    pub fn outcomes(&self) -> Truth {
        if let Some(truth) = self.truth() {
            return Truth::clone(truth);
        }
        let possible = |outcome: bool| (self.truthiness() != Some(!outcome)).then(Known::default);
        Truth { yes: possible(true), no: possible(false) }
    }

    pub fn relabelled(self, change: impl FnMut(&mut Label)) -> Self {
        if self.labels().is_empty() { self } else { self.edit(|data| data.labels.iter_mut().for_each(change)) }
    }

    /// Either value.
    pub fn join(self, other: &Self) -> Self {
        if self.is_same(other) {
            return self;
        }
        // `let ok = false; if (…) ok = test()` still means that the test passed when it is true.
        let truth = self.truth().or(other.truth()).map(|_| Arc::new(self.outcomes().join(&other.outcomes())));
        let open = self.is_open() || other.is_open();
        self.edit(|data| {
            (data.open, data.truth) = (open, truth);
            data.cut |= other.is_cut();
            data.title = data.title.filter(|title| other.title() == Some(*title));
            other.shapes().iter().for_each(|shape| data.add_shape(shape));
            data.add_labels(other.labels());
        })
    }

    pub fn any_of(values: impl IntoIterator<Item = Self>) -> Option<Self> {
        values.into_iter().reduce(|all, value| all.join(&value))
    }

    pub fn truthiness(&self) -> Option<bool> {
        let first = self.shapes().first().filter(|_| !self.is_open())?.truthiness()?;
        self.shapes().iter().all(|shape| shape.truthiness() == Some(first)).then_some(first)
    }

    /// The one constant that it is known to be, unless something unseen changed it.
    pub fn constant(&self) -> Option<Constant> {
        if let [Shape::Constant(constant)] = self.shapes() { Some(*constant) } else { None }
    }

    /// Each constant text that it may be.
    pub fn texts(&self) -> impl Iterator<Item = Name> + '_ {
        self.shapes().iter().filter_map(|shape| match shape {
            Shape::Constant(Constant::Text(text)) => Some(*text),
            _ => None,
        })
    }

    pub fn text(&self) -> Option<Name> {
        self.texts().next()
    }

    /// Each text that it may be, with holes.
    pub fn templates(&self) -> impl Iterator<Item = &str> {
        self.shapes().iter().filter_map(|shape| match shape {
            Shape::Constant(Constant::Text(text)) => Some(text.as_str()),
            Shape::Text(text) => Some(&**text),
            _ => None,
        })
    }

    /// The longest of them.
    pub fn template(&self) -> Option<&str> {
        self.templates().max_by_key(|text| text.len())
    }

    pub fn objects(&self) -> impl Iterator<Item = ObjectId> + '_ {
        self.shapes().iter().filter_map(|shape| if let Shape::Object(object) = shape { Some(*object) } else { None })
    }

    pub fn closures(&self) -> impl Iterator<Item = &Arc<Closure>> {
        self.shapes().iter().filter_map(|shape| if let Shape::Function(closure) = shape { Some(closure) } else { None })
    }

    pub fn foreigns(&self) -> impl Iterator<Item = &Arc<Foreign>> {
        self.shapes().iter().filter_map(|shape| if let Shape::Foreign(node) = shape { Some(node) } else { None })
    }

    pub fn may_hold_labels(&self) -> bool {
        !self.labels().is_empty() || self.objects().next().is_some()
    }

    pub fn is_function(&self) -> bool {
        self.closures().next().is_some()
    }

    /// Whether calls on it can be resolved.
    pub fn links(&self) -> bool {
        self.shapes().iter().any(Shape::links)
    }
}

impl Data {
    fn add_shape(&mut self, shape: &Shape) {
        if self.shapes.iter().any(|known| known.is(shape)) {
            return;
        }
        let minor = self.shapes.iter().filter(|known| !known.links()).count();
        if self.shapes.len() < FEW_SHAPES && (shape.links() || minor < MAX_TEXTS) {
            return self.shapes.push(shape.clone());
        }
        self.open = true;
        if !shape.links() {
            return;
        }
        if let Some(spare) = self.shapes.iter_mut().rfind(|known| !known.links()) {
            return spare.clone_from(shape);
        }
        let is_alike =
            |known: &Shape| matches!((known, shape), (Shape::Foreign(a), Shape::Foreign(b)) if a.states == b.states);
        let limit = if matches!(shape, Shape::Function(_)) { Limit::Functions } else { Limit::Objects };
        match () {
            () if self.shapes.iter().any(is_alike) => {}
            () if self.shapes.len() < limit.most() => self.shapes.push(shape.clone()),
            () => self.cut = true,
        }
    }

    /// Values that are joined mostly have their labels in the same order, so the search goes on from the last find.
    fn add_labels(&mut self, labels: &[Label]) {
        let mut next = 0;
        for label in labels {
            match (next..self.labels.len()).chain(0..next).find(|at| self.labels[*at].source == label.source) {
                Some(at) => {
                    self.labels[at].absorb(label);
                    next = at + 1;
                }
                None => self.add_label(label.clone()),
            }
        }
    }

    fn add_label(&mut self, label: Label) {
        if let Some(known) = self.labels.iter_mut().find(|known| known.source == label.source) {
            return known.absorb(&label);
        }
        let matters = label.is_input() || (label.cleared != Kinds::ALL && !label.marks.contains(Marks::GUESSED));
        if self.labels.len() < if matters { Limit::Labels.most() } else { FEW_LABELS } {
            return self.labels.push(label);
        }
        if !label.can_harm() {
            return;
        }
        let whole = label.widened();
        match self.labels.iter().rposition(|known| !known.can_harm()) {
            Some(spare) => self.labels[spare] = label,
            None if self.labels.iter().any(|known| known.source == whole.source) => self.add_label(whole),
            None => self.labels.push(whole),
        }
    }
}

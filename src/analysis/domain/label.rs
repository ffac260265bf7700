//! Labels say where a value came from: the request, the caller's identity, or a stored record.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::digest::digest;
use super::piece::Piece;
use super::sharing;
use crate::analysis::limits::Limit;
use crate::rules::models::rows::InputKind;
use crate::rules::models::{KindBits, Kinds, SinkKind};
use crate::syntax::ir::{FunctionId, Name, Span};

const FIELD_DEPTH: usize = Limit::FieldDepth.most();

/// A source file, by its path, so that it means the same in every snapshot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct UnitId(#[serde(with = "sharing::repeated")] pub Name);

impl UnitId {
    /// The module's own body.
    pub fn body(self) -> FunctionRef {
        FunctionRef { unit: self, id: 0 }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FunctionRef {
    pub unit: UnitId,
    pub id: FunctionId,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Site {
    pub function: FunctionRef,
    pub span: Span,
}

/// One call in progress, and those that led to it.
#[derive(Debug, Hash, Serialize, Deserialize)]
pub struct Activation {
    pub call: Site,
    pub callee: FunctionRef,
    #[serde(with = "sharing::optional")]
    pub caller: Stack,
}

pub type Stack = Option<Arc<Activation>>;

/// Innermost first.
pub fn activations(stack: &Stack) -> impl Iterator<Item = &Activation> {
    std::iter::successors(stack.as_deref(), |activation| activation.caller.as_deref())
}

/// A place in the code, and the calls by which this run came to it.
#[derive(Clone, Debug, Default, Hash, Serialize, Deserialize)]
pub struct Moment {
    pub site: Site,
    #[serde(with = "sharing::optional")]
    pub stack: Stack,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Origin {
    Input(InputKind),
    Identity,
    /// The result of this access of the run.
    Record(u32),
}

/// An origin and a path of fields into it. Checks are about sources and not about variables, so a
/// check made in a helper or a middleware covers every later read of the same field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    pub origin: Origin,
    fields: [Option<Name>; FIELD_DEPTH],
}

impl std::hash::Hash for Source {
    #[inline]
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        state.write_u64(self.hashes()[FIELD_DEPTH]);
    }
}

impl Source {
    pub fn new(origin: Origin) -> Self {
        Self { origin, fields: [None; FIELD_DEPTH] }
    }

    pub fn fields(&self) -> impl Iterator<Item = Name> + '_ {
        self.fields.iter().map_while(|field| *field)
    }

    pub fn last_field(&self) -> Option<Name> {
        self.fields().last()
    }

    pub fn with_field(mut self, field: Name) -> Option<Self> {
        *self.fields.iter_mut().find(|slot| slot.is_none())? = Some(field);
        Some(self)
    }

    pub fn whole(self) -> Self {
        Self::new(self.origin)
    }

    #[inline]
    pub fn covers(&self, other: &Self) -> bool {
        let same = |at: usize| self.fields[at].is_none() || self.fields[at] == other.fields[at];
        same(0) && self.origin == other.origin && same(1) && same(2)
    }

    /// A hash of each of its starts, from the whole origin on. The last is its own.
    #[inline]
    fn hashes(&self) -> [u64; FIELD_DEPTH + 1] {
        let mut hash = match self.origin {
            Origin::Input(kind) => kind as u64 + 1,
            Origin::Identity => 0,
            Origin::Record(access) => u64::from(access) + 32,
        };
        let mut hashes = [0; FIELD_DEPTH + 1];
        for (at, slot) in hashes.iter_mut().enumerate() {
            if let Some(part) = if at == 0 { Some(1) } else { self.fields[at - 1].map(|name| name.precomputed_hash()) }
            {
                hash = (hash.rotate_left(23) ^ part).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            }
            *slot = hash;
        }
        hashes
    }

    pub fn bit(&self) -> u128 {
        1 << (self.hashes()[FIELD_DEPTH] >> 57)
    }

    /// The bits of every source that covers it.
    pub fn covering_bits(&self) -> u128 {
        self.hashes().iter().fold(0, |bits, hash| bits | 1 << (hash >> 57))
    }

    pub fn input(&self) -> Option<InputKind> {
        if let Origin::Input(kind) = self.origin { Some(kind) } else { None }
    }

    pub fn record(&self) -> Option<u32> {
        if let Origin::Record(access) = self.origin { Some(access) } else { None }
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
    pub struct Marks: u32 {
        /// The value is the source itself, so its members are the source's fields.
        const RAW = 1;
        /// Only a piece of the source is in the value, so a test of it says little of the whole.
        const PART = 1 << 1;
        const NORMALISED = 1 << 2;
        /// A renderer or a replacement has put tags around it.
        const IN_MARKUP = 1 << 31;
        /// Constant text comes before it.
        const NOT_FIRST = 1 << 3;
        const PARSED_URL = 1 << 4;
        /// The host or origin of a parsed URL.
        const HOST = 1 << 5;
        /// It passed through code that bugb could not follow.
        const GUESSED = 1 << 6;
        /// A session, or a field of one.
        const SESSION = 1 << 7;
        /// The value was looked up by a key that the caller chose, and may be a prototype.
        const LOOKED_UP = 1 << 8;
        /// A boolean that the source decided.
        const TESTED = 1 << 9;
        /// The source is text, whatever the caller sends.
        const TEXT = 1 << 10;
        /// It stands for fields that a limit left out.
        const WIDENED = 1 << 11;
        /// Only its want of a slash keeps it in its folder, and it may still be `..`.
        const NAME = 1 << 16;
        /// The value is a list of pieces of the source.
        const LIST = 1 << 17;
        /// The source is the key by which code that bugb cannot read looked the value up.
        const SELECTS = 1 << 18;
        /// It is read from the request's body, and from no other part.
        const POSTED = 1 << 19;
    }
}

/// Where a label has been. The latest event comes first.
#[derive(Debug, Hash, Serialize, Deserialize)]
pub struct Trail {
    pub at: Moment,
    pub event: Event,
    #[serde(with = "sharing::optional")]
    pub before: Option<Arc<Trail>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub enum Event {
    Read,
    Returned,
    Thrown,
    /// The first call on its way that bugb could not follow.
    Unread(Name),
    /// It became part of a text.
    Built,
    /// A check, why it falls short, and the kinds of sink that it was meant for.
    Weak(Name, #[serde(with = "KindBits")] Kinds),
    /// A check or sanitiser that holds, or may, for these kinds.
    Checked(#[serde(with = "KindBits")] Kinds),
}

#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
pub struct Label {
    pub source: Source,
    pub piece: Piece,
    /// The kinds of sink for which the value is proven harmless.
    #[serde(with = "KindBits")]
    pub cleared: Kinds,
    /// The kinds for which something that bugb cannot judge stands in the way.
    #[serde(with = "KindBits")]
    pub doubted: Kinds,
    pub marks: Marks,
    #[serde(with = "sharing::shared")]
    pub trail: Arc<Trail>,
}

impl Label {
    pub fn new(origin: Origin, at: Moment) -> Self {
        Self {
            source: Source::new(origin),
            piece: Piece::Whole,
            cleared: if origin == Origin::Identity { Kinds::ALL } else { Kinds::NONE },
            doubted: Kinds::NONE,
            marks: Marks::RAW,
            trail: Arc::new(Trail { at, event: Event::Read, before: None }),
        }
    }

    pub fn is_raw(&self) -> bool {
        self.marks.contains(Marks::RAW)
    }

    pub fn is_input(&self) -> bool {
        self.source.input().is_some()
    }

    /// Whether it is an input that can still harm some sink.
    pub fn can_harm(&self) -> bool {
        self.is_input() && self.cleared != Kinds::ALL && !self.marks.contains(Marks::TESTED)
    }

    /// Tells apart the labels that may have different effects. There are only so many, so that fixpoints end.
    pub fn outline(&self) -> u64 {
        digest((self.source.origin, self.source.fields().next(), self.cleared, self.marks.contains(Marks::GUESSED)))
    }

    pub fn widened(&self) -> Self {
        let label = self.guessed();
        Self { source: self.source.whole(), marks: label.marks | Marks::WIDENED, ..label }
    }

    pub fn note(&mut self, at: &Moment, event: Event) {
        self.trail = Arc::new(Trail { at: at.clone(), event, before: Some(self.trail.clone()) });
    }

    pub fn events(&self) -> impl Iterator<Item = &Trail> {
        std::iter::successors(Some(&*self.trail), |trail| trail.before.as_deref())
    }

    /// Applies a check or a sanitiser, and remembers where, so that its loss can be shown.
    pub fn protect(&mut self, at: &Moment, clears: Kinds, doubts: Kinds) {
        let gained = (clears - self.cleared) | (doubts - self.doubted - self.cleared);
        if !(clears & (Kinds::CLIMBING | SinkKind::Path.into())).is_empty() {
            self.marks -= Marks::NAME;
        }
        if !gained.is_empty() {
            self.cleared |= clears;
            self.doubted |= doubts;
            self.note(at, Event::Checked(gained));
        }
    }

    pub fn field(&self, name: Name) -> Self {
        let mut label = self.clone();
        match self.source.with_field(name).filter(|_| self.is_raw()) {
            Some(source) => label.source = source,
            None => label.marks |= Marks::PART,
        }
        label
    }

    /// The label of text that was made from the value.
    pub fn as_text(&self) -> Self {
        let marks = self.marks - Marks::RAW - Marks::PARSED_URL - Marks::LOOKED_UP - Marks::LIST;
        Self { cleared: self.cleared | Kinds::STRUCTURAL, marks, ..self.clone() }
    }

    /// The label of a value that the source decided, and that holds none of it.
    pub fn inert(&self) -> Self {
        Self { cleared: Kinds::ALL, marks: (self.marks - Marks::RAW) | Marks::TESTED | Marks::PART, ..self.clone() }
    }

    pub fn guessed(&self) -> Self {
        let marks = (self.marks - Marks::RAW - Marks::LOOKED_UP) | Marks::GUESSED | Marks::PART;
        let piece = if self.piece == Piece::Whole && self.is_input() { Piece::Made } else { self.piece };
        Self { marks, piece, ..self.clone() }
    }

    /// How likely the value is to do harm: 0 not at all, 1 perhaps, 2 as far as bugb can see.
    pub fn danger(&self, kind: SinkKind) -> u8 {
        match () {
            () if self.cleared.has(kind) => 0,
            () if (self.doubted | self.cleared).has(kind) || self.marks.contains(Marks::GUESSED) => 1,
            () => 2,
        }
    }

    /// Takes in another label of the same source, keeping the worst of both.
    pub fn absorb(&mut self, other: &Self) {
        let hedged = |label: &Self| match label.marks.contains(Marks::GUESSED) {
            true => Kinds::ALL,
            false => label.cleared | label.doubted,
        };
        let (mine, theirs) = (hedged(self), hedged(other));
        if other.marks.contains(Marks::TESTED) {
            return;
        }
        if self.marks.contains(Marks::TESTED) {
            return self.clone_from(other);
        }
        if mine != theirs && (theirs - mine).is_empty() {
            self.trail = other.trail.clone();
        }
        // A number, or text of plain letters, leaves the other piece to decide.
        let is_inert = |label: &Self| {
            [SinkKind::Sql, SinkKind::Command, SinkKind::Path, SinkKind::Xss].iter().all(|it| label.cleared.has(*it))
        };
        self.piece = match (is_inert(self), is_inert(other)) {
            (true, false) => other.piece,
            (false, true) => self.piece,
            _ => self.piece.join(other.piece),
        };
        self.cleared = self.cleared & other.cleared;
        self.doubted = mine & theirs;
        let either = Marks::RAW | Marks::PARSED_URL | Marks::LOOKED_UP | Marks::NAME;
        self.marks = (self.marks & other.marks) | ((self.marks | other.marks) & either);
    }
}

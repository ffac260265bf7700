//! Moving about in a [`Tree`].

use std::ops::Range;

use super::{ABSENT, Stored, Tree};
use crate::syntax::ir::Span;
use crate::syntax::kinds::{Field, Kind, Marks};

const MOST_ANCESTORS: usize = 200;

/// Broken code can lack any child, so a lookup that fails gives a childless node of [`Kind::Absent`].
#[derive(Clone, Copy)]
pub struct Node<'t> {
    pub(super) tree: &'t Tree,
    pub(super) index: u32,
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index
    }
}

impl<'t> Node<'t> {
    fn stored(self) -> &'t Stored {
        &self.tree.nodes[self.index as usize]
    }

    fn at(self, index: u32) -> Self {
        Self { tree: self.tree, index }
    }

    pub fn absent(self) -> Self {
        self.at(ABSENT)
    }

    pub fn kind(self) -> Kind {
        self.stored().kind
    }

    pub fn field(self) -> Field {
        self.stored().field
    }

    pub fn span(self) -> Span {
        self.stored().span
    }

    pub fn has(self, marks: Marks) -> bool {
        self.stored().marks.intersects(marks)
    }

    pub fn bytes(self) -> Range<usize> {
        let bytes = &self.stored().bytes;
        bytes.start as usize..bytes.end as usize
    }

    pub fn text(self) -> &'t str {
        self.source(self.bytes())
    }

    /// Any part of the file's text.
    pub fn source(self, bytes: Range<usize>) -> &'t str {
        self.tree.text.get(bytes).unwrap_or_default()
    }

    pub fn present(self) -> Option<Self> {
        (self.index != ABSENT).then_some(self)
    }

    pub fn or(self, other: Self) -> Self {
        self.present().unwrap_or(other)
    }

    pub fn parent(self) -> Self {
        self.at(self.stored().parent)
    }

    /// Its children, with the regions that did not parse.
    pub fn children_and_errors(self) -> impl Iterator<Item = Self> + Clone + use<'t> {
        self.descendants(|_| false)
    }

    pub fn children(self) -> impl Iterator<Item = Self> + Clone + use<'t> {
        self.children_and_errors().filter(|child| child.kind() != Kind::Error)
    }

    /// The nodes below it in source order, without the insides of those that `enter` refuses.
    pub fn descendants<F: Fn(Kind) -> bool + Clone>(self, enter: F) -> impl Iterator<Item = Self> + Clone + use<'t, F> {
        let (mut next, end) = (self.index + 1, self.stored().after);
        std::iter::from_fn(move || {
            let node = (next < end).then(|| self.at(next))?;
            next = if enter(node.kind()) { next + 1 } else { node.stored().after };
            Some(node)
        })
    }

    pub fn first(self) -> Self {
        self.nth(0)
    }

    pub fn nth(self, position: usize) -> Self {
        self.children().nth(position).unwrap_or(self.absent())
    }

    pub fn last(self) -> Self {
        self.children().last().unwrap_or(self.absent())
    }

    pub fn get(self, field: Field) -> Self {
        self.all(field).next().unwrap_or(self.absent())
    }

    pub fn all(self, field: Field) -> impl Iterator<Item = Self> + Clone + use<'t> {
        self.children().filter(move |child| child.field() == field)
    }

    pub fn child(self, kind: Kind) -> Self {
        self.each(kind).next().unwrap_or(self.absent())
    }

    pub fn each(self, kind: Kind) -> impl Iterator<Item = Self> + use<'t> {
        self.children().filter(move |child| child.kind() == kind)
    }

    /// Its children if it is of this kind, or else itself.
    pub fn children_if(self, kind: Kind) -> impl Iterator<Item = Self> + use<'t> {
        let opened = self.kind() == kind;
        (if opened { self } else { self.absent() }).children().chain(self.present().filter(|_| !opened))
    }

    pub fn next_sibling(self) -> Self {
        let after = self.stored().after;
        if after < self.parent().stored().after { self.at(after) } else { self.absent() }
    }

    /// Itself and the nodes around it, innermost first. A long chain nests without limit, so the walk
    /// stops after [`MOST_ANCESTORS`], which keeps one from each node of a chain from taking quadratic time.
    pub fn outwards(self) -> impl Iterator<Item = Self> + use<'t> {
        std::iter::successors(self.present(), |inner| inner.parent().present()).take(MOST_ANCESTORS)
    }

    pub fn previous_sibling(self) -> Self {
        let before = self.at(self.index.saturating_sub(1)).outwards();
        let mut inside_parent = before.take_while(|&node| node != self.parent());
        inside_parent.find(|node| node.parent() == self.parent()).unwrap_or(self.absent())
    }

    /// How many nodes it is made of.
    pub fn size(self) -> usize {
        (self.stored().after - self.index) as usize
    }

    /// How many calls, members and operators lead down its left side: 3 for `a.b().c`.
    pub fn chain_length(self) -> u32 {
        self.stored().chain
    }

    /// The node `steps` down its left side, for `steps` up to [`Self::chain_length`].
    pub fn down_chain(self, steps: u32) -> Self {
        self.at(self.index + steps)
    }
}

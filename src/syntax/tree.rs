//! A syntax tree copied into one flat array, in a single pass and without recursion.
//!
//! Lowering looks at most nodes more than once (for declarations, then for code, each time by field),
//! and every such look through tree-sitter's own interface walks its hidden nodes again.

use std::ops::Range;

use tree_sitter::TreeCursor;

use super::ir::Span;
use super::kinds::{Field, Kind, Marks, Vocabulary};

const ABSENT: u32 = 0;
const ROOT: u32 = 1;

/// Nodes are stored in source order, each before its descendants.
struct Stored {
    kind: Kind,
    field: Field,
    marks: Marks,
    parent: u32,
    /// The index just past its last descendant.
    after: u32,
    chain: u32,
    bytes: Range<u32>,
    span: Span,
}

/// Comments are kept beside the nodes, so that lowering never meets one.
pub struct Remark {
    pub bytes: Range<usize>,
    pub span: Span,
    parent: u32,
    next: u32,
}

pub struct Tree<'s> {
    pub text: &'s str,
    nodes: Vec<Stored>,
    pub remarks: Vec<Remark>,
    pub broken: Vec<Span>,
    /// Where a `>` token touches the backtick of a template.
    pub angles_before_templates: Vec<usize>,
}

impl<'s> Tree<'s> {
    pub fn copy(parsed: &tree_sitter::Tree, text: &'s str, vocabulary: &Vocabulary) -> Self {
        let root = parsed.root_node();
        let mut nodes = Vec::with_capacity(root.descendant_count() * 2 / 3 + 2);
        nodes.push(Stored {
            kind: Kind::Absent,
            field: Field::Other,
            marks: Marks::empty(),
            parent: ABSENT,
            after: ROOT,
            chain: 0,
            bytes: 0..0,
            span: Span::default(),
        });
        let mut tree = Self { text, nodes, remarks: vec![], broken: vec![], angles_before_templates: vec![] };
        tree.walk(root.walk(), vocabulary, root.has_error());
        tree
    }

    fn walk(&mut self, mut cursor: TreeCursor, vocabulary: &Vocabulary, has_error: bool) {
        let mut parent = ABSENT;
        loop {
            if let Some(index) = self.visit(&cursor, parent, vocabulary, has_error)
                && cursor.goto_first_child()
            {
                parent = index;
                continue;
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return;
                }
                parent = self.close(parent);
            }
        }
    }

    /// Stores the cursor's node if it matters, and returns its index if its children may.
    fn visit(&mut self, cursor: &TreeCursor, parent: u32, vocabulary: &Vocabulary, has_error: bool) -> Option<u32> {
        let node = cursor.node();
        let (kind, marks) = vocabulary.kind(node.kind_id());
        let index = self.nodes.len() as u32;
        if has_error && (kind == Kind::Error || node.is_missing()) {
            self.broken.push(span_of(node));
            if kind != Kind::Error {
                return None;
            }
        }
        match kind {
            Kind::Ignored => return None,
            Kind::Comment => {
                self.remarks.push(Remark { bytes: node.byte_range(), span: span_of(node), parent, next: index });
                return None;
            }
            Kind::Token => {
                if marks.contains(Marks::CLOSING_ANGLE) && self.text.as_bytes().get(node.end_byte()) == Some(&b'`') {
                    self.angles_before_templates.push(node.end_byte());
                }
                let owner = &mut self.nodes[parent as usize];
                owner.marks |= marks;
                if !has_operator(owner.kind) {
                    return None;
                }
            }
            _ => {}
        }
        let field = vocabulary.field(cursor.field_id());
        if kind == Kind::Token && field != Field::Operator {
            return None;
        }
        let bytes = node.start_byte() as u32..node.end_byte() as u32;
        let (marks, span) = (Marks::empty(), span_of(node));
        self.nodes.push(Stored { kind, field, marks, parent, after: index + 1, chain: 0, bytes, span });
        (!matches!(kind, Kind::Identifier | Kind::Token)).then_some(index)
    }

    /// Records the extent of a node whose children are all stored, and returns its parent.
    fn close(&mut self, index: u32) -> u32 {
        let after = self.nodes.len() as u32;
        let below = self.nodes.get(index as usize + 1).map_or(0, |first| first.chain + 1);
        let node = &mut self.nodes[index as usize];
        node.after = after;
        if matches!(node.kind, Kind::Call | Kind::Member | Kind::Subscript | Kind::Binary | Kind::NonNullExpression) {
            node.chain = below;
        }
        node.parent
    }

    pub fn root(&self) -> Node<'_> {
        self.node(ROOT)
    }

    fn node(&self, index: u32) -> Node<'_> {
        Node { tree: self, index: if (index as usize) < self.nodes.len() { index } else { ABSENT } }
    }

    /// The innermost node around a comment, and the first node that starts after it.
    pub fn neighbours(&self, remark: &Remark) -> (Node<'_>, Node<'_>) {
        (self.node(remark.parent), self.node(remark.next))
    }

    /// The last node that starts before a comment.
    pub fn before(&self, remark: &Remark) -> Node<'_> {
        self.node(remark.next - 1)
    }
}

fn has_operator(kind: Kind) -> bool {
    matches!(
        kind,
        Kind::Binary | Kind::Unary | Kind::AugmentedAssignment | Kind::ComparisonOperator | Kind::ForInStatement
    )
}

fn span_of(node: tree_sitter::Node) -> Span {
    let (start, end) = (node.start_position(), node.end_position());
    Span {
        line: start.row as u32 + 1,
        column: start.column as u32,
        end_line: end.row as u32 + 1,
        end_column: end.column as u32,
    }
}

/// Broken code can lack any child, so a lookup that fails gives a childless node of [`Kind::Absent`].
#[derive(Clone, Copy)]
pub struct Node<'t> {
    tree: &'t Tree<'t>,
    index: u32,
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

    pub fn previous_sibling(self) -> Self {
        let parent = self.stored().parent;
        let mut node = self.at(self.index.saturating_sub(1));
        while node.index > parent && node.stored().parent != parent {
            node = node.parent();
        }
        if node.index > parent { node } else { self.absent() }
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

impl Span {
    pub(super) fn through(self, last: Self) -> Self {
        Self { end_line: last.end_line, end_column: last.end_column, ..self }
    }
}

//! A syntax tree copied into one flat array, in a single pass and without recursion.
//!
//! Lowering looks at most nodes more than once (for declarations, then for code, each time by field),
//! and every such look through tree-sitter's own interface walks its hidden nodes again.

mod node;

use std::ops::Range;

use tree_sitter::TreeCursor;

use super::ir::Span;
use super::kinds::{Field, Kind, Marks, Vocabulary};
pub use node::Node;

const ABSENT: u32 = 0;
const ROOT: u32 = 1;
/// What any fault adds to the damage, whatever its size.
const FAULT_DAMAGE: usize = 40;
const MOST_STUCK: usize = 3;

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

/// A region that did not parse, or a token that is missing.
pub struct Fault {
    pub bytes: Range<usize>,
    pub span: Span,
    /// Where the first few stretches in it start that are no whole statements.
    pub stuck_at: Vec<usize>,
}

pub struct Tree {
    pub text: String,
    nodes: Vec<Stored>,
    pub remarks: Vec<Remark>,
    pub faults: Vec<Fault>,
    /// About how many bytes the faults put in doubt, or 0 if there are none.
    pub damage: usize,
    /// Where a `>` token touches the backtick of a template.
    pub angles_before_templates: Vec<usize>,
}

impl Tree {
    pub fn copy(parsed: &tree_sitter::Tree, text: String, vocabulary: &Vocabulary) -> Self {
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
        let mut tree =
            Self { text, nodes, remarks: vec![], faults: vec![], damage: 0, angles_before_templates: vec![] };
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
            self.record_fault(node, parent);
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
        let is_leaf = match kind {
            Kind::Identifier | Kind::Token => true,
            // With no prefix letter, it has no holes.
            Kind::String => matches!(self.text.as_bytes().get(node.start_byte()), Some(b'"' | b'\'')) && !has_error,
            _ => false,
        };
        (!is_leaf).then_some(index)
    }

    fn record_fault(&mut self, node: tree_sitter::Node, parent: u32) {
        let bytes = node.byte_range();
        // The grammars stumble over an `&` in JSX text, where nothing is lost.
        let in_text = matches!(self.nodes[parent as usize].kind, Kind::JsxElement | Kind::String);
        if in_text && self.text.get(bytes.clone()).is_some_and(|text| text.contains('&') && !text.contains(['{', '<']))
        {
            return;
        }
        let is_nested = self.faults.last().is_some_and(|outer| outer.bytes.contains(&bytes.start));
        // A missing bracket can mean that its parent has swallowed what follows.
        let doubtful =
            if matches!(node.kind(), ")" | "]" | "}") { self.nodes[parent as usize].bytes.len() } else { bytes.len() };
        self.damage += FAULT_DAMAGE + if is_nested { 0 } else { doubtful };
        let mut stuck_at = Vec::new();
        let mut follows_statement = true;
        for child in node.children(&mut node.walk()).filter(|child| child.kind() != "comment") {
            if follows_statement && !is_statement(&child) && stuck_at.len() < MOST_STUCK {
                stuck_at.push(child.start_byte());
            }
            follows_statement = is_statement(&child);
        }
        self.faults.push(Fault { bytes, span: span_of(node), stuck_at });
    }

    /// For each fault, the bytes of the module's statements around it.
    pub fn damaged_statements(&self) -> impl Iterator<Item = Range<usize>> {
        self.faults.iter().map(|Fault { bytes, .. }| {
            let statements = self.root().children_and_errors().map(Node::bytes);
            let start = statements.clone().map(|other| other.start).take_while(|&at| at < bytes.start).last();
            let end = statements.map(|other| other.end).find(|&at| at > bytes.end);
            start.unwrap_or(0)..end.unwrap_or(self.text.len())
        })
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

    pub fn spans_mut(&mut self) -> impl Iterator<Item = &mut Span> {
        self.nodes.iter_mut().map(|node| &mut node.span)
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

fn is_statement(node: &tree_sitter::Node) -> bool {
    ["_statement", "_declaration", "_definition"].iter().any(|suffix| node.kind().ends_with(suffix))
}

fn has_operator(kind: Kind) -> bool {
    matches!(
        kind,
        Kind::Binary | Kind::Unary | Kind::AugmentedAssignment | Kind::ComparisonOperator | Kind::ForInStatement
    )
}

pub(super) fn span_of(node: tree_sitter::Node) -> Span {
    let (start, end) = (node.start_position(), node.end_position());
    Span {
        line: start.row as u32 + 1,
        column: start.column as u32,
        end_line: end.row as u32 + 1,
        end_column: end.column as u32,
    }
}

impl Span {
    pub(super) fn through(self, last: Self) -> Self {
        Self { end_line: last.end_line, end_column: last.end_column, ..self }
    }
}

//! Decides a pattern's conditions from the code around a match.

use std::iter::successors;
use std::ops::Range;

use rustc_hash::FxHashMap;
use tree_sitter::{Node, QueryMatch};

use super::origins::{Origin, Origins, Root, is_function};
use crate::rules::pattern::{Condition, Scope, Test};
use crate::syntax::facts::ImportedFlag;
use crate::syntax::secrets::{is_credential, value};

/// Words with which authors name code that is unsafe on purpose, or not for production.
const OPTIONAL_WORDS: &[&str] = &[
    "debug",
    "demo",
    "dev",
    "development",
    "dummy",
    "example",
    "fake",
    "fallback",
    "ignore",
    "insecure",
    "local",
    "localhost",
    "mock",
    "peek",
    "probe",
    "signed",
    "skip",
    "test",
    "testing",
    "unsafe",
    "unverified",
];

pub(super) struct Context<'a> {
    pub root: Node<'a>,
    pub text: &'a str,
    /// By condition and range, so that many matches in a large function or file search it once.
    searched: FxHashMap<(*const Condition, Range<usize>), bool>,
    origins: Option<Origins<'a>>,
    /// What the conditions so far took to be so of another file.
    pub assumed: Option<ImportedFlag>,
}

impl<'a> Context<'a> {
    pub fn new(root: Node<'a>, text: &'a str) -> Self {
        Self { root, text, searched: FxHashMap::default(), origins: None, assumed: None }
    }

    pub fn all_hold(&mut self, conditions: &[Condition], matched: &QueryMatch<'_, 'a>) -> bool {
        conditions.iter().all(|condition| {
            let mut nodes = matched.nodes_for_capture_index(condition.capture);
            nodes.all(|node| self.passes(condition, node) != condition.negated)
        })
    }

    fn passes(&mut self, condition: &Condition, node: Node<'a>) -> bool {
        match &condition.test {
            Test::Matches(scope, regex) => {
                let range = match scope {
                    Scope::Names => return regex.is_match(self.names(node).as_bytes()),
                    Scope::Origin => return regex.is_match(self.origins().spelled(node).as_bytes()),
                    Scope::Node => node.byte_range(),
                    Scope::Statement => self.statement(node).byte_range(),
                    Scope::Function => self.function(node).byte_range(),
                    Scope::File => 0..self.text.len(),
                };
                let text = self.text.as_bytes().get(range.clone()).unwrap_or_default();
                *self.searched.entry((condition, range)).or_insert_with(|| regex.is_match(text))
            }
            Test::ParentIs(kind) => node.parent().is_some_and(|parent| parent.kind() == kind),
            Test::Position(position) => {
                let earlier = successors(Some(node), Node::prev_named_sibling).filter(|sibling| !sibling.is_extra());
                !node.is_extra() && earlier.take(position + 1).count() == *position
            }
            Test::Flag(is) => self.is_flag(node, *is, condition.negated),
            Test::HandedOn => self.is_handed_on(node),
            Test::Optional => self.is_optional(node),
            Test::Constant => self.constant(node).is_some(),
            Test::Placeholder => self.constant(node).is_some_and(value::is_placeholder),
            Test::Credential => self.constant(node).is_some_and(is_credential),
        }
    }

    fn origins(&mut self) -> &Origins<'a> {
        self.origins.get_or_insert_with(|| Origins::new(self.root, self.text))
    }

    /// A flag from another file is assumed to have the value, and the match then depends on that.
    fn is_flag(&mut self, node: Node<'a>, is: bool, is_negated: bool) -> bool {
        if matches!(node.kind(), "true" | "false") {
            return (node.kind() == "true") == is;
        }
        match self.origins().of(node) {
            Origin { root: Root::Node(value), steps } => {
                let is_settled = || !self.lineage(value).any(|outer| self.is_branch(outer));
                steps.is_empty() && value.kind() == is.to_string() && is_settled()
            }
            Origin { steps, .. } if is_negated || steps.is_empty() || steps.contains(&"()") => false,
            Origin { root: Root::Module(module), steps } => {
                let members = steps.into_iter().map(Into::into).collect();
                self.assumed = Some(ImportedFlag { module: module.into(), members, is });
                true
            }
        }
    }

    fn source(&self, node: Node) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    /// The node and what holds it, innermost first. `Node::parent` would start from the root at every step.
    fn lineage(&self, node: Node<'a>) -> impl Iterator<Item = Node<'a>> + use<'a> {
        let down = |outer: &Node<'a>| if *outer == node { None } else { outer.child_with_descendant(node) };
        successors(Some(self.root), down).collect::<Vec<_>>().into_iter().rev()
    }

    fn statement(&self, node: Node<'a>) -> Node<'a> {
        let is_statement = |kind: &str| kind.ends_with("_statement") || kind.ends_with("_declaration");
        let mut inner = node;
        for outer in self.lineage(node) {
            if is_function(outer) || outer == self.root {
                break;
            }
            inner = outer;
            if is_statement(outer.kind()) {
                break;
            }
        }
        inner
    }

    fn function(&self, node: Node<'a>) -> Node<'a> {
        self.lineage(node).find(|outer| is_function(*outer)).unwrap_or_else(|| self.statement(node))
    }

    /// The names of the variables, keys, functions and classes that hold the node, as lower-case words.
    fn names(&self, node: Node<'a>) -> String {
        let name = |outer: Node<'a>| match outer.kind() {
            "decorated_definition" => outer.child_by_field_name("definition")?.child_by_field_name("name"),
            "assignment" | "augmented_assignment" | "assignment_expression" | "augmented_assignment_expression" => {
                outer.child_by_field_name("left")
            }
            _ => outer.child_by_field_name("name").or_else(|| outer.child_by_field_name("key")),
        };
        let names = self.lineage(node).filter(|outer| *outer != node).filter_map(name);
        names.map(|name| words(self.source(name))).collect::<Vec<_>>().join(" , ")
    }

    fn is_handed_on(&self, node: Node<'a>) -> bool {
        let (name, function) = (self.source(node), self.function(node));
        let later = self.text.get(node.end_byte()..function.end_byte()).unwrap_or_default();
        let is_argument = |start: usize| {
            let used = function.named_descendant_for_byte_range(start, start + name.len());
            let holders =
                used.filter(|used| self.source(*used) == name).into_iter().flat_map(|used| self.lineage(used).skip(1));
            let mut holders = holders.skip_while(|outer| outer.kind() == "keyword_argument");
            holders.next().is_some_and(|outer| matches!(outer.kind(), "argument_list" | "arguments"))
        };
        node.kind() == "identifier" && later.match_indices(name).any(|(at, _)| is_argument(node.end_byte() + at))
    }

    fn is_optional(&self, node: Node<'a>) -> bool {
        self.lineage(node).any(|outer| self.is_branch(outer))
            || self.names(node).split(' ').any(|word| OPTIONAL_WORDS.contains(&word))
    }

    fn is_branch(&self, node: Node) -> bool {
        let field = |name| node.child_by_field_name(name).map_or("", |child| self.source(child));
        match node.kind() {
            "if_statement" => !field("condition").contains("__name__") && !field("condition").contains("require.main"),
            "binary_expression" => matches!(field("operator"), "&&" | "||" | "??"),
            "conditional_expression"
            | "ternary_expression"
            | "boolean_operator"
            | "except_clause"
            | "catch_clause"
            | "switch_statement"
            | "match_statement" => true,
            _ => false,
        }
    }

    /// The text between the quotes of a string that is not empty and has no interpolation.
    fn constant(&self, node: Node) -> Option<&'a str> {
        let is_value = |child: Node| matches!(child.kind(), "interpolation" | "template_substitution");
        if !matches!(node.kind(), "string" | "template_string") || node.children(&mut node.walk()).any(is_value) {
            return None;
        }
        let quoted = self.source(node).trim_start_matches(|c: char| c.is_ascii_alphabetic());
        Some(quoted.trim_matches(['"', '\'', '`'])).filter(|text| !text.is_empty())
    }
}

/// `resetToken` and `RESET_TOKEN` both give `reset token`.
fn words(name: &str) -> String {
    let mut spaced = String::new();
    let mut after_lower = false;
    for c in name.chars() {
        if after_lower && c.is_uppercase() {
            spaced.push(' ');
        }
        after_lower = c.is_lowercase();
        spaced.push(if c.is_alphanumeric() { c.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().collect::<Vec<_>>().join(" ")
}

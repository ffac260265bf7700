//! What the names in one file stand for, so that a rule can judge a value by where it came from.

use std::iter::successors;

use rustc_hash::FxHashMap;
use tree_sitter::Node;

/// Ends a circle such as `a = b; b = a`.
const MOST_HOPS: usize = 8;

/// Where a value starts, and the members and calls that lead from there to it.
pub(super) struct Origin<'a> {
    pub root: Root<'a>,
    pub steps: Vec<&'a str>,
}

pub(super) enum Root<'a> {
    Module(&'a str),
    /// A literal, a parameter, or a name that the file does not bind.
    Node(Node<'a>),
}

#[derive(Clone, Copy)]
enum Bound<'a> {
    Value(Node<'a>),
    Member(Node<'a>, &'a str),
    Import(&'a str, Option<&'a str>),
    /// Only its type is declared.
    Instance(Node<'a>),
    Parameter,
}

pub(super) struct Origins<'a> {
    text: &'a str,
    root: Node<'a>,
    /// By the text of what is bound, such as `gateway` or `self.client`, and the id of its function or file. With no id,
    /// those of the whole file. A null is left out, and leaves its entry empty.
    bindings: FxHashMap<(&'a str, Option<usize>), Vec<Bound<'a>>>,
    /// The id of the function or file that is being read.
    scope: usize,
}

impl<'a> Origins<'a> {
    pub fn new(root: Node<'a>, text: &'a str) -> Self {
        let mut origins = Self { text, root, bindings: FxHashMap::default(), scope: root.id() };
        let mut pending = vec![(root, root.id())];
        while let Some((node, outer)) = pending.pop() {
            origins.scope = if is_function(node) { node.id() } else { outer };
            origins.note(node);
            pending.extend(node.named_children(&mut node.walk()).map(|child| (child, origins.scope)));
        }
        origins
    }

    /// Such as `requests.Session().post` for `gateway.post`.
    pub fn spelled(&self, node: Node<'a>) -> String {
        let Origin { root, steps } = self.of(node);
        let start = match root {
            Root::Module(module) => module.trim_start_matches("node:"),
            Root::Node(node) => self.source(node),
        };
        let steps = steps.into_iter().enumerate().filter(|&(at, step)| (at, step) != (0, "default"));
        steps.fold(start.to_owned(), |name, (_, step)| if step == "()" { name + step } else { name + "." + step })
    }

    pub fn of(&self, node: Node<'a>) -> Origin<'a> {
        self.follow(node, MOST_HOPS)
    }

    fn follow(&self, node: Node<'a>, hops: usize) -> Origin<'a> {
        let (mut node, mut steps) = (node, Vec::new());
        let mut origin = loop {
            if let Some(origin) = self.binding_of(node).filter(|_| hops > 0).and_then(|it| self.through(it, hops - 1)) {
                break origin;
            }
            if let Some(module) = self.required(node) {
                break Origin { root: Root::Module(module), steps: Vec::new() };
            }
            let Some((inner, step)) = self.last_step(node) else {
                break Origin { root: Root::Node(node), steps: Vec::new() };
            };
            steps.extend(step);
            node = inner;
        };
        origin.steps.extend(steps.into_iter().rev());
        origin
    }

    fn through(&self, bound: Bound<'a>, hops: usize) -> Option<Origin<'a>> {
        let (mut origin, step) = match bound {
            Bound::Value(value) => (self.follow(value, hops), None),
            Bound::Member(value, name) => (self.follow(value, hops), Some(name)),
            Bound::Instance(class) => (self.follow(class, hops), Some("()")),
            Bound::Import(module, name) => (Origin { root: Root::Module(module), steps: Vec::new() }, name),
            Bound::Parameter => return None,
        };
        origin.steps.extend(step);
        Some(origin)
    }

    fn last_step(&self, node: Node<'a>) -> Option<(Node<'a>, Option<&'a str>)> {
        let field = |name| node.child_by_field_name(name);
        match node.kind() {
            "attribute" | "member_expression" => {
                Some((field("object")?, Some(self.source(field("attribute").or(field("property"))?))))
            }
            "call" | "call_expression" | "new_expression" => {
                Some((field("function").or(field("constructor"))?, Some("()")))
            }
            "await" | "await_expression" | "parenthesized_expression" | "type" | "type_annotation" => {
                Some((node.named_child(0)?, None))
            }
            _ => None,
        }
    }

    fn required(&self, node: Node<'a>) -> Option<&'a str> {
        node.child_by_field_name("function").filter(|callee| self.source(*callee) == "require")?;
        let name = node.child_by_field_name("arguments")?.named_child(0).filter(|name| name.kind() == "string")?;
        Some(self.unquoted(name))
    }

    /// The one binding in the innermost function that has any. A name that is bound twice there may be either.
    fn binding_of(&self, node: Node<'a>) -> Option<Bound<'a>> {
        let name = self.source(node);
        let mut in_scope = self.bindings.get(&(name, None))?;
        if matches!(node.kind(), "identifier" | "type_identifier") {
            // From the root down, since finding a node's parent walks that way too.
            let lineage = successors(Some(self.root), |it| it.child_with_descendant(node).filter(|it| *it != node));
            let scopes = lineage.filter(|it| is_function(*it) || *it == self.root);
            in_scope = scopes.filter_map(|scope| self.bindings.get(&(name, Some(scope.id())))).last()?;
        }
        if let [only] = in_scope[..] { Some(only) } else { None }
    }

    fn note(&mut self, node: Node<'a>) -> Option<()> {
        let field = |name| node.child_by_field_name(name);
        match node.kind() {
            "assignment" | "assignment_expression" | "variable_declarator" => {
                let (target, value) = (field("left").or(field("name"))?, field("right").or(field("value"))?);
                self.bind_pattern(target, value);
            }
            "as_pattern" => self.bind(field("alias")?, Bound::Value(node.named_child(0)?)),
            "parameters" | "formal_parameters" => {
                for parameter in node.named_children(&mut node.walk()) {
                    let name = successors(Some(parameter), |it| it.named_child(0)).last().unwrap_or(parameter);
                    self.bind(name, parameter.child_by_field_name("type").map_or(Bound::Parameter, Bound::Instance));
                }
            }
            "import_statement" | "import_from_statement" => self.note_import(node),
            _ => {}
        }
        Some(())
    }

    fn bind_pattern(&mut self, target: Node<'a>, value: Node<'a>) {
        if target.kind() != "object_pattern" {
            return self.bind(target, Bound::Value(value));
        }
        for part in target.named_children(&mut target.walk()) {
            let side = |name| part.child_by_field_name(name).unwrap_or(part);
            self.bind(side("value"), Bound::Member(value, self.source(side("key"))));
        }
    }

    fn note_import(&mut self, statement: Node<'a>) {
        let from = statement.child_by_field_name("module_name").or(statement.child_by_field_name("source"));
        let module = from.map(|from| self.unquoted(from));
        let mut pending: Vec<_> = statement.named_children(&mut statement.walk()).collect();
        while let Some(part) = pending.pop() {
            let name = part.child_by_field_name("name").unwrap_or(part);
            let local = part.child_by_field_name("alias").unwrap_or(name);
            let is_default = part.parent().is_some_and(|parent| parent.kind() == "import_clause");
            match (part.kind(), module) {
                _ if Some(part) == from => {}
                ("import_clause" | "named_imports" | "namespace_import", _) => {
                    pending.extend(part.named_children(&mut part.walk()));
                }
                ("identifier", Some(module)) => {
                    self.bind(local, Bound::Import(module, is_default.then_some("default")))
                }
                (_, Some(module)) => self.bind(local, Bound::Import(module, Some(self.source(name)))),
                (_, None) => self.bind(local, Bound::Import(self.source(name), None)),
            }
        }
    }

    fn bind(&mut self, at: Node<'a>, bound: Bound<'a>) {
        let is_null = matches!(bound, Bound::Value(value) if matches!(value.kind(), "none" | "null"));
        for scope in [Some(self.scope), None] {
            self.bindings.entry((self.source(at), scope)).or_default().extend((!is_null).then_some(bound));
        }
    }

    fn source(&self, node: Node) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    fn unquoted(&self, node: Node) -> &'a str {
        self.source(node).trim_matches(['"', '\''])
    }
}

pub(super) fn is_function(node: Node) -> bool {
    matches!(
        node.kind(),
        "function_definition" | "function_declaration" | "function_expression" | "arrow_function" | "method_definition"
    )
}

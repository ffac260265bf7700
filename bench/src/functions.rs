//! Finds the functions that a fix changed.

use std::collections::BTreeMap;

use anyhow::Result;
use tree_sitter::{Node, Parser};

use crate::catalog::Lines;
use crate::git::{self, Repository};
use crate::source::Language;

const TOP_LEVEL: &str = "(top level)";

pub struct Changed {
    pub path: String,
    pub language: Language,
    pub function: String,
    pub lines: Lines,
    pub fixed_lines: Lines,
    /// Lines removed and added in it.
    pub size: usize,
}

impl Changed {
    pub fn is_top_level(&self) -> bool {
        self.function == TOP_LEVEL
    }
}

/// The names of a function and of the classes and functions around it, and how many such came before.
type Identity = (Vec<String>, usize);

/// Each changed line belongs to the innermost function that exists both before and after the fix.
pub fn changed(repository: &Repository, parent: &str, fix: &str, path: &str) -> Result<Vec<Changed>> {
    let (Some(language), Ok(old)) = (Language::of(path), repository.file(parent, path)) else { return Ok(Vec::new()) };
    let sides = [functions(language, &old)?, functions(language, &repository.file(fix, path)?)?];
    let diff = git::text(&mut repository.git(&["diff-tree", "-p", "-U0", "--text", parent, fix, "--", path]))?;
    let mut sizes: BTreeMap<&Identity, usize> = BTreeMap::new();
    for (side, line) in diff.lines().filter_map(hunk_lines).flatten() {
        let holds = |(identity, [first, last]): &(&Identity, &Lines)| {
            (*first..=*last).contains(&line) && sides[1 - side].contains_key(*identity)
        };
        if let Some((identity, _)) = sides[side].iter().filter(holds).max_by_key(|((names, _), _)| names.len()) {
            *sizes.entry(identity).or_default() += 1;
        }
    }
    let describe = |(identity, size): (&Identity, usize)| Changed {
        path: path.to_owned(),
        language,
        function: identity.0.last().map_or(TOP_LEVEL, String::as_str).to_owned(),
        lines: sides[0][identity],
        fixed_lines: sides[1][identity],
        size,
    };
    Ok(sizes.into_iter().map(describe).collect())
}

/// From `@@ -3,2 +3 @@`: each line that it covers, with 0 for the old side and 1 for the new.
fn hunk_lines(header: &str) -> Option<Vec<(usize, usize)>> {
    let mut lines = Vec::new();
    for (side, range) in header.strip_prefix("@@ ")?.split(' ').take(2).enumerate() {
        let range = range.get(1..)?;
        let (first, count) = range.split_once(',').unwrap_or((range, "1"));
        lines.extend((first.parse().ok()?..).take(count.parse().ok()?).map(|line| (side, line)));
    }
    Some(lines)
}

/// The file's functions that can be named, and the whole file under no name.
fn functions(language: Language, source: &[u8]) -> Result<BTreeMap<Identity, Lines>> {
    let tree = language.parse(&mut Parser::new(), source)?;
    let line_count = source.split_inclusive(|&byte| byte == b'\n').count().max(1);
    let mut found = BTreeMap::from([((Vec::new(), 0), [1, line_count])]);
    let mut pending = vec![(tree.root_node(), Vec::new())];
    while let Some((node, mut names)) = pending.pop() {
        if let Some(name) = name(node, source) {
            names.push(name);
            if !node.kind().starts_with("class") {
                let decorated = node.parent().filter(|parent| parent.kind() == "decorated_definition");
                let earlier = found.keys().filter(|(other, _)| *other == names).count();
                let lines = [decorated.unwrap_or(node).start_position().row + 1, node.end_position().row + 1];
                found.insert((names.clone(), earlier), lines);
            }
        }
        let children: Vec<Node> = node.named_children(&mut node.walk()).collect();
        pending.extend(children.into_iter().rev().map(|child| (child, names.clone())));
    }
    Ok(found)
}

fn name(node: Node, source: &[u8]) -> Option<String> {
    let text = |node: Node| node.utf8_text(source).ok().map(str::to_owned);
    let field = |node: Node, field: &str| text(node.child_by_field_name(field)?);
    match node.kind() {
        "function_definition"
        | "function_declaration"
        | "generator_function_declaration"
        | "method_definition"
        | "class_definition"
        | "class_declaration" => field(node, "name"),
        "arrow_function" | "function_expression" | "generator_function" => {
            let holder = node.parent()?;
            // A route's or an event's handler goes by its registration: `router.get('/notes')`.
            let registration = || {
                let label = holder.named_child(0).filter(|first| holder.kind() == "arguments" && *first != node)?;
                let callee = field(holder.parent()?, "function")?;
                let callee = callee.lines().last()?.trim();
                let registers = matches!(label.kind(), "string" | "template_string") || callee.ends_with(".on");
                text(label).filter(|_| registers).map(|label| format!("{callee}({label})"))
            };
            let assigned = || ["name", "key", "left", "property"].into_iter().find_map(|key| field(holder, key));
            field(node, "name").or_else(assigned).or_else(registration)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed(language: Language, source: &str) -> Vec<(String, Lines)> {
        let found = functions(language, source.as_bytes()).unwrap();
        found.into_iter().skip(1).map(|((names, _), lines)| (names.join(" > "), lines)).collect()
    }

    #[test]
    fn a_python_function_starts_at_its_decorator() {
        let source = "class View:\n    @login_required\n    def get(self):\n        return 1\n";
        assert_eq!(listed(Language::Python, source), [("View > get".to_owned(), [2, 4])]);
    }

    #[test]
    fn a_javascript_function_is_named_by_what_holds_it() {
        let source = "const load = () => 1;\nrouter.get('/a', auth, (q, r) => {\n  xs.map(x => x);\n});\nexports.b = function () {};\n";
        let expected = [("exports.b", [5, 5]), ("load", [1, 1]), ("router.get('/a')", [2, 4])];
        assert_eq!(listed(Language::JavaScript, source), expected.map(|(name, lines)| (name.to_owned(), lines)));
    }

    #[test]
    fn a_handler_may_be_registered_under_a_computed_name() {
        let source = "app.post(`${root}/a`, () => 1);\nsocket.on(Events.SAVE, () => 2);\neach(items, () => 3);\n";
        let expected = [("app.post(`${root}/a`)", [1, 1]), ("socket.on(Events.SAVE)", [2, 2])];
        assert_eq!(listed(Language::JavaScript, source), expected.map(|(name, lines)| (name.to_owned(), lines)));
    }

    #[test]
    fn hunk_headers_give_the_lines_of_both_sides() {
        assert_eq!(hunk_lines("@@ -3,2 +3 @@ def a():"), Some(vec![(0, 3), (0, 4), (1, 3)]));
        assert_eq!(hunk_lines("@@ -7,0 +8 @@"), Some(vec![(1, 8)]));
        assert_eq!(hunk_lines("+@@ -1 +1 @@"), None);
    }
}

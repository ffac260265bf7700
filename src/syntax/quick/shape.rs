//! A match's syntax without what an edit can change harmlessly: layout, comments, quotes, local names and text.

use tree_sitter::Node;

/// Enough to tell matches apart. An edit far inside a large one leaves it the same finding.
const MOST_PARTS: usize = 24;

pub(super) fn of(node: Node, text: &str) -> String {
    let mut parts = Vec::new();
    let mut pending = vec![node];
    while parts.len() < MOST_PARTS
        && let Some(node) = pending.pop()
    {
        let source = |node: Node| text.get(node.byte_range()).unwrap_or_default();
        let field = |name| node.child_by_field_name(name);
        let mut children: Vec<_> = node.named_children(&mut node.walk()).collect();
        match node.kind() {
            "comment" | "string_start" | "string_content" | "string_end" | "string_fragment" | "escape_sequence"
            | "line_continuation" | "type" | "type_annotation" | "type_arguments" => continue,
            "parenthesized_expression" | "concatenated_string" => {}
            "identifier" | "shorthand_property_identifier" => parts.push("_"),
            "string" | "template_string" => parts.push("text"),
            "attribute" | "member_expression" => {
                parts.extend(field("attribute").or_else(|| field("property")).map(source));
                children = field("object").into_iter().collect();
            }
            "keyword_argument" | "pair" => {
                let key = field("name").or_else(|| field("key")).map_or("", source).trim_matches(['"', '\'']);
                // A key may be data, and data may be a secret.
                parts.push(if key.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_') { key } else { "_" });
                children = field("value").into_iter().collect();
            }
            kind => parts.push(kind),
        }
        pending.extend(children.into_iter().rev());
    }
    parts.join(" ")
}

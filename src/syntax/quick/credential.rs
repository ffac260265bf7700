//! The value that a rule about credentials has matched.

use tree_sitter::Node;

use crate::rules::Rules;
use crate::rules::quick::QuickRule;
use crate::syntax::facts::Dialect;
use crate::syntax::facts::Secret;
use crate::syntax::tree::span_of;

/// A credential, a password and a key that are written in the code.
const CWES: [&str; 3] = ["CWE-798", "CWE-259", "CWE-321"];

/// A project's own rule counts too.
pub(super) fn is_reported_by(rule: &QuickRule, rules: &Rules) -> bool {
    rules.catalogue.get(&rule.id).is_some_and(|rule| rule.cwe.iter().any(|cwe| CWES.contains(&cwe.as_str())))
}

pub fn may_hold_a_secret(text: &str, dialect: Dialect, rules: &Rules) -> bool {
    let is_triggered = |rule: &QuickRule| !rule.candidates(super::grammar(dialect), text).is_empty();
    rules.quick.iter().any(|rule| is_reported_by(rule, rules) && is_triggered(rule))
}

/// The text between the quotes of the last string in the match, or else all of it.
pub(super) fn of(matched: Node, text: &str) -> Secret {
    let (mut pending, mut span, mut bytes) = (vec![matched], span_of(matched), matched.byte_range());
    while let Some(node) = pending.pop() {
        let children: Vec<Node> = node.children(&mut node.walk()).collect();
        if let ("string" | "template_string", [opening, .., closing]) = (node.kind(), &children[..]) {
            let (after, before) = (span_of(*opening), span_of(*closing));
            (span.line, span.column) = (after.end_line, after.end_column);
            (span.end_line, span.end_column) = (before.line, before.column);
            bytes = opening.end_byte()..closing.start_byte();
            break;
        }
        pending.extend(children);
    }
    Secret::new(text.get(bytes).unwrap_or_default(), Some(span))
}

//! Valid code that the grammars misread, or read too slowly.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{blank, lines};
use crate::syntax::facts::Dialect;
use crate::syntax::tree::Tree;

/// Python's scanner rereads the rest of a run of comment lines at each of them.
const LONGEST_COMMENT_RUN: usize = 50;
/// How far a list of type arguments or parameters is followed.
const LONGEST_TYPE_LIST: usize = 4_000;

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?m-u){source}")).expect("the pattern is valid")
}

/// What is done before the first parse.
pub fn prepare(text: &mut String, dialect: Dialect) {
    // The scanners take a NUL for the end of the file.
    if text.contains('\0') {
        *text = text.replace('\0', " ");
    }
    if dialect == Dialect::Python {
        shorten_comment_runs(text);
    }
}

/// Far into a run of comments, keeps only annotations and their continuations, and the lines that
/// would matter if the run were really inside a string.
fn shorten_comment_runs(text: &mut String) {
    let (mut run, mut since_annotation) = (0, usize::MAX);
    let mut dropped = Vec::new();
    for range in lines(text) {
        let line = text[range.clone()].trim_ascii_start();
        let Some(comment) = line.strip_prefix('#') else {
            run = if line.is_empty() { run } else { 0 };
            continue;
        };
        run += 1;
        let is_annotation = comment.trim_start_matches(['#', ' ', '\t']).starts_with('@');
        since_annotation = if is_annotation { 0 } else { since_annotation.saturating_add(1) };
        if run > LONGEST_COMMENT_RUN && since_annotation > 10 && !matters_in_string(comment) {
            dropped.push(range);
        }
    }
    dropped.into_iter().for_each(|range| blank(text, range));
}

fn matters_in_string(line: &str) -> bool {
    line.contains("\"\"\"") || line.contains("'''") || (line.contains('{') && line.contains('}'))
}

/// PEP 696's defaults, as in `class A[T = int]`. Type parameters carry no data, so the whole list goes.
pub fn without_type_parameters(text: &str) -> String {
    static OPENING: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[ \t]*(async +def|def|class|type) +\w+ *\["));
    let mut mended = text.to_owned();
    for opening in OPENING.find_iter(text.as_bytes()) {
        let start = opening.end() - 1;
        let mut depth = 0;
        let closes = |byte: u8| {
            depth += i32::from(byte == b'[') - i32::from(byte == b']');
            depth == 0
        };
        let Some(length) = text[start..].bytes().take(LONGEST_TYPE_LIST).position(closes) else { continue };
        let list = start..start + length + 1;
        if text[list.clone()].contains('\n') {
            // Blank lines would end the statement, so `[T]` stays.
            blank(&mut mended, start + 1..list.end - 1);
            if let Some(room) = mended[list].find(' ') {
                mended.replace_range(start + room..=start + room, "T");
            }
        } else {
            blank(&mut mended, list);
        }
    }
    mended
}

/// An annotation may be any expression, but the grammar takes no `or` after a generic type, as in `list[a] or None`.
pub fn with_plain_unions(text: String) -> String {
    static ANNOTATION: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?:->|\w:) *(?:list|dict|tuple|set|frozenset|type|[A-Z]\w*)\[[^:=\n]*"));
    let mut mended = text.clone();
    for annotation in ANNOTATION.find_iter(text.as_bytes()) {
        mended.replace_range(annotation.range(), &text[annotation.range()].replace("] or ", "] |  "));
    }
    mended
}

/// Blanks the first group of each match that has one.
fn without(text: &str, faults: &Regex) -> String {
    let mut mended = text.to_owned();
    for found in faults.captures_iter(text.as_bytes()) {
        if let Some(group) = found.iter().skip(1).flatten().next() {
            blank(&mut mended, group.range());
        }
    }
    mended
}

/// Flow is close enough to TypeScript, once its exact objects, variances and few keywords are gone.
pub fn without_flow(text: &str) -> String {
    static FLOW_ONLY: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"\{(\|)[\s\w+|-]|[\s,;\w\]>{](\|)\}|(?:^|[{,;|<])[ \t]*([+-])\w+\??:|^(?:export )?(opaque) type |^import (typeof) |(%checks)\b",
        )
    });
    // Twice, because the matches in `{| +a: b |}` overlap.
    without(&without(text, &FLOW_ONLY), &FLOW_ONLY)
}

/// TypeScript that is newer than its grammar: `export type *`, and the variance of a type parameter.
pub fn without_newer_typescript(text: &str) -> String {
    static NEWER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^export (type) \*|[<,]\s*(in out|in|out) [A-Z]\w*\b"));
    without(text, &NEWER)
}

/// The grammar reads ``sql<Row>`…` `` as two comparisons, so the type arguments go.
pub fn without_tag_types(tree: &Tree) -> String {
    let (bytes, mut mended) = (tree.text.as_bytes(), tree.text.clone());
    for &end in &tree.angles_before_templates {
        let mut depth = 0;
        let opens = |&at: &usize| {
            let is_arrow = at > 0 && bytes[at - 1] == b'=';
            depth += i32::from(bytes[at] == b'>' && !is_arrow) - i32::from(bytes[at] == b'<');
            depth == 0
        };
        let follows_name = |&at: &usize| bytes[at] == b'<' && at > 0 && is_name_end(bytes[at - 1]);
        if let Some(start) = (0..end).rev().take(LONGEST_TYPE_LIST).find(opens).filter(follows_name) {
            blank(&mut mended, start..end);
        }
    }
    mended
}

fn is_name_end(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b')' | b']')
}

//! Keeps a syntax error to the region that has it. Tree-sitter recovers well from a wrong token, but after an
//! open bracket or quote it can lose every definition that follows.

use std::ops::Range;

use super::brackets::{Imbalance, imbalances};
use super::{Reading, blank};
use crate::syntax::facts::Dialect;
use crate::syntax::ir::Span;
use crate::syntax::parse::Budget;

/// How many edits are tried on one file, and how much text may be parsed in trying them.
const MOST_TRIES: usize = 24;
const MOST_BYTES: usize = 2 << 20;

enum Edit {
    /// Adds closing brackets to the last of these lines.
    Close(Range<usize>, String),
    Blank(Range<usize>),
}

/// Edits the reading while that lessens its damage, and returns the regions edited.
pub fn repair(reading: &mut Reading, budget: &Budget) -> Vec<Span> {
    let mut tries = MOST_TRIES.min(MOST_BYTES / (reading.tree.text.len() + 1));
    let mut edited = Vec::new();
    while reading.tree.damage > 0 && tries > 0 {
        let mut causes = suggestions(reading).into_iter();
        let Some((better, span)) = causes.find_map(|edits| best_of(&edits, reading, &mut tries, budget)) else { break };
        *reading = better;
        edited.push(span);
    }
    edited
}

/// The edit that leaves the least code damaged or lost, if any is a real gain.
fn best_of(edits: &[Edit], current: &Reading, tries: &mut usize, budget: &Budget) -> Option<(Reading, Span)> {
    let (mut best, mut least) = (None, current.tree.damage);
    for edit in edits.iter().take(*tries) {
        *tries -= 1;
        let (text, lost, span) = edit.apply(&current.tree.text, current.dialect);
        let Ok(other) = Reading::new(text, current.dialect, budget) else { break };
        let damage = other.tree.damage;
        // Blanking any line of a broken region shrinks it a little, and mends nothing.
        let mends = other.tree.faults.len() < current.tree.faults.len() || damage * 2 < current.tree.damage;
        if mends && damage + lost < least {
            (best, least) = (Some((other, span)), damage + lost);
            if damage == 0 {
                break;
            }
        }
    }
    best
}

/// For each likely cause of the damage, the edits that might remove it, the gentlest first.
fn suggestions(reading: &Reading) -> Vec<Vec<Edit>> {
    let (text, faults) = (&reading.tree.text, &reading.tree.faults);
    let damaged: Vec<_> = reading.tree.damaged_statements().take(MOST_TRIES).collect();
    let is_near = |range: &Range<usize>| damaged.iter().any(|near| range.start <= near.end && near.start <= range.end);
    let python = reading.dialect == Dialect::Python;
    let unbalanced = imbalances(text, python).into_iter().filter_map(|found| match found {
        Imbalance::Stray(at) => is_near(&(at..at + 1)).then(|| vec![Edit::Blank(at..at + 1)]),
        Imbalance::Unclosed { lines, closers } => is_near(&lines).then(|| closings(text, lines, closers)),
    });
    let spreading = faults.iter().filter(|fault| fault.span.end_line > fault.span.line);
    let stuck = spreading.flat_map(|fault| fault.stuck_at.iter().chain([&fault.bytes.end])).map(|&at| {
        let line = line_around(text, at);
        let colon = python.then(|| Edit::Close(line.clone(), ":".to_owned()));
        colon.into_iter().chain([Edit::Blank(line)]).collect()
    });
    unbalanced.take(MOST_TRIES).chain(stuck.take(MOST_TRIES)).collect()
}

fn closings(text: &str, lines: Range<usize>, closers: String) -> Vec<Edit> {
    let opening = line_around(text, lines.start);
    let mut edits = vec![Edit::Close(lines.clone(), closers.clone())];
    if lines.end > opening.end {
        edits.extend([Edit::Close(opening.clone(), closers), Edit::Blank(lines)]);
    }
    edits.push(Edit::Blank(opening));
    edits
}

impl Edit {
    /// The edited text, how many bytes of code it lacks, and the region to report.
    fn apply(&self, text: &str, dialect: Dialect) -> (String, usize, Span) {
        let mut edited = text.to_owned();
        match self {
            Self::Close(lines, closers) => {
                let line = line_around(text, lines.end);
                let before_semicolon = closers.starts_with([')', ']']) && text[..lines.end].ends_with(';');
                // Only a comment can follow on the line. It goes, since it must not move.
                edited.replace_range(lines.end - usize::from(before_semicolon)..line.end, closers);
                (edited, 0, span(text, line_around(text, lines.start)))
            }
            Self::Blank(range) => {
                blank(&mut edited, range.clone());
                if dialect == Dialect::Python && range.len() > 1 {
                    keep_block(&mut edited, text, range);
                }
                (edited, text[range.clone()].trim().len(), span(text, range.clone()))
            }
        }
    }
}

/// Leaves a statement in place of blanked Python, and one that opens a block if indented lines follow.
fn keep_block(edited: &mut String, text: &str, blanked: &Range<usize>) {
    let indent = |line: &str| line.len() - line.trim_ascii_start().len();
    let line = line_around(text, blanked.start);
    let own = indent(&text[line.clone()]);
    let next = text[blanked.end..].lines().skip(1).find(|line| !line.trim().is_empty());
    let filler = if next.is_some_and(|next| indent(next) > own) { "if _:" } else { "0" };
    if own < line.len() {
        edited.replace_range(line.start + own..line.end, filler);
    }
}

fn line_around(text: &str, at: usize) -> Range<usize> {
    let (before, after) = text.as_bytes().split_at(at.min(text.len()));
    let start = memchr::memrchr(b'\n', before).map_or(0, |end| end + 1);
    start..before.len() + memchr::memchr(b'\n', after).unwrap_or(after.len())
}

fn span(text: &str, range: Range<usize>) -> Span {
    let position = |at: usize| {
        let line = memchr::memchr_iter(b'\n', &text.as_bytes()[..at]).count() + 1;
        (line as u32, (at - line_around(text, at).start) as u32)
    };
    let ((line, column), (end_line, end_column)) = (position(range.start), position(range.end));
    Span { line, column, end_line, end_column }
}

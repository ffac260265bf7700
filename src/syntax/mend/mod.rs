//! Parses a file, and where the grammar fails, edits a copy of the text and parses it again.
//!
//! An edit overwrites text with spaces or adds to the end of a line, so every line and column still
//! refers to the file as written.

mod brackets;
mod grammar;
mod repair;
mod spelling;

use std::ops::Range;

use super::facts::Dialect;
use super::ir::Span;
use super::limits::Unreadable;
use super::parse::Budget;
use super::tree::Tree;

/// One attempt at parsing a file.
pub struct Reading {
    /// The grammar that was used, which for JavaScript can be TSX.
    pub dialect: Dialect,
    pub parsed: tree_sitter::Tree,
    pub tree: Tree,
    /// Some name in the tree is shorter than it is written.
    pub is_respelled: bool,
}

impl Reading {
    fn new(text: String, dialect: Dialect, budget: &Budget) -> Result<Self, Unreadable> {
        let parsed = budget.parse(text.as_bytes(), dialect)?;
        Ok(Self { dialect, tree: Tree::copy(&parsed, text, dialect.vocabulary()), parsed, is_respelled: false })
    }

    /// Takes the other text if it parses with no more damage.
    fn try_text(&mut self, text: String, dialect: Dialect, budget: &Budget) {
        if (dialect != self.dialect || text != self.tree.text)
            && let Ok(other) = Self::new(text, dialect, budget)
            && other.tree.damage <= self.tree.damage
        {
            *self = other;
        }
    }
}

/// The best reading found, and the regions that it leaves out.
pub fn read(text: String, dialect: Dialect) -> Result<(Reading, Vec<Span>), Unreadable> {
    let budget = Budget::for_text(&text);
    let mut reading = as_written(text, dialect, &budget)?;
    let mut broken = repair::repair(&mut reading, &budget);
    if let Some(plain) = spelling::with_plain_names(&reading.tree, dialect) {
        reading = Reading { is_respelled: true, ..Reading::new(plain, reading.dialect, &budget)? };
    }
    broken.extend(reading.tree.faults.iter().map(|fault| fault.span));
    Ok((reading, merged(broken)))
}

/// Whether the text has a syntax error. It tries no repair, which is slow on text that is no code at all.
pub fn is_broken(text: String, dialect: Dialect) -> Result<bool, Unreadable> {
    let budget = Budget::for_text(&text);
    Ok(!as_written(text, dialect, &budget)?.tree.faults.is_empty())
}

/// The best reading that only makes up for what the grammar lacks.
fn as_written(mut text: String, dialect: Dialect, budget: &Budget) -> Result<Reading, Unreadable> {
    grammar::prepare(&mut text, dialect);
    let mut reading = Reading::new(text, dialect, budget)?;
    if reading.tree.damage > 0 {
        match dialect {
            Dialect::Python => {
                let mended = grammar::with_plain_unions(grammar::without_type_parameters(&reading.tree.text));
                reading.try_text(mended, dialect, budget);
            }
            // TSX reads most of Flow, and the keywords in `<a class="b">` that JavaScript's grammar refuses.
            Dialect::JavaScript => reading.try_text(grammar::without_flow(&reading.tree.text), Dialect::Tsx, budget),
            _ => {
                reading.try_text(grammar::without_newer_typescript(&reading.tree.text), dialect, budget);
            }
        }
    }
    if matches!(reading.dialect, Dialect::TypeScript | Dialect::Tsx) && !reading.tree.angles_before_templates.is_empty()
    {
        reading.try_text(grammar::without_tag_types(&reading.tree), reading.dialect, budget);
    }
    Ok(reading)
}

/// Pulls back the spans that reach into what an edit added, so that each can be cut from the text as written.
pub fn fit<'s>(written: &str, spans: impl Iterator<Item = &'s mut Span>) {
    let lines: Vec<&str> = written.split('\n').collect();
    let fitted = |line: u32, column: u32| {
        let text = line.checked_sub(1).and_then(|index| lines.get(index as usize));
        text.map_or(0, |text| text.floor_char_boundary(column as usize) as u32)
    };
    for span in spans {
        (span.column, span.end_column) = (fitted(span.line, span.column), fitted(span.end_line, span.end_column));
    }
}

/// Joins regions that share a line or are on neighbouring ones.
pub fn merged(mut regions: Vec<Span>) -> Vec<Span> {
    regions.sort();
    regions.dedup_by(|next, region| {
        let touches = next.line <= region.end_line + 1;
        if touches && (next.end_line, next.end_column) > (region.end_line, region.end_column) {
            *region = region.through(*next);
        }
        touches
    });
    regions
}

/// Overwrites a range with spaces, and keeps its line ends.
fn blank(text: &mut String, range: Range<usize>) {
    let spaces: String = text[range.clone()].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect();
    text.replace_range(range, &spaces);
}

/// The byte range of each line, without its end.
fn lines(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.split('\n').scan(0, |start, line| {
        let range = *start..*start + line.len();
        *start = range.end + 1;
        Some(range)
    })
}

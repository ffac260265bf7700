//! Makes text from a repository safe to show.

use std::borrow::Cow;

use anstyle::{AnsiColor, Style};
use textwrap::core::display_width;

use crate::syntax::secrets::{mask_reported, redact, reported};

pub const BOLD: Style = Style::new().bold();
pub const GOOD: Style = AnsiColor::BrightGreen.on_default().bold();
pub const BAD: Style = AnsiColor::BrightRed.on_default().bold();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();

/// Characters that move the cursor, reorder text or hide it.
fn is_deceptive(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// One line of text in which each control or direction character is spelled out, as `\u{1b}`.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_deceptive) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        match c {
            '\t' => shown.push_str("    "),
            c if is_deceptive(c) => shown.extend(c.escape_default()),
            c => shown.push(c),
        }
    }
    Cow::Owned(shown)
}

/// Text that may quote a repository, with its secrets masked and nothing in it that drives a terminal.
pub fn shown(text: &str) -> String {
    printable(&redact(text)).into_owned()
}

/// Indented JSON with a final newline. It is safe to print, and decodes to the same values, reported secrets apart.
pub fn json(value: &impl serde::Serialize) -> String {
    let masked = |mut document| {
        mask_reported(&mut document);
        serde_json::to_string_pretty(&document)
    };
    let text = if reported::is_empty() {
        serde_json::to_string_pretty(value)
    } else {
        serde_json::to_value(value).and_then(masked)
    };
    let mut text = text.expect("reports have only string keys");
    // JSON itself escapes only the controls below U+0020. The others can stand nowhere but in strings.
    let unescaped = |c: char| c != '\n' && is_deceptive(c);
    if text.contains(unescaped) {
        let escape = |c: char| if unescaped(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
        text = text.chars().map(escape).collect();
    }
    text.push('\n');
    text
}

/// The text, or as many characters of its start and `...`.
pub fn clip(text: &str, characters: usize) -> Cow<'_, str> {
    text.char_indices().nth(characters).map_or(Cow::Borrowed(text), |(end, _)| format!("{}...", &text[..end]).into())
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The word that an enum's variant has in JSON.
pub fn word(variant: &impl serde::Serialize) -> String {
    match serde_json::to_value(variant) {
        Ok(serde_json::Value::String(word)) => word,
        _ => String::new(),
    }
}

/// Breaks a paragraph between words, so that its lines fit the width where they can.
pub fn wrap(paragraph: &str, width: usize) -> String {
    let options = textwrap::Options::new(width).break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::fill(&shown(&paragraph.trim().replace('\n', " ")), options)
}

/// Columns under bold heads. A very long cell pushes its own row aside, not the whole column.
pub fn table(heads: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    const WIDEST: usize = 56;
    let heads: Vec<String> = heads.iter().map(|&head| head.to_owned()).collect();
    let rows: Vec<Vec<String>> = rows.map(|row| row.iter().map(|cell| shown(cell)).collect()).collect();
    let all = || std::iter::once(&heads).chain(&rows);
    let width = |column: usize| all().map(|row| display_width(&row[column])).filter(|&width| width <= WIDEST).max();
    let widths: Vec<usize> = (0..heads.len()).filter_map(width).collect();
    let line = |row: &Vec<String>| {
        let padded = |(cell, width): (&String, &usize)| {
            cell.clone() + &" ".repeat(width.saturating_sub(display_width(cell)) + 2)
        };
        row.iter().zip(&widths).map(padded).collect::<String>().trim_end().to_owned()
    };
    format!("{BOLD}{}{BOLD:#}\n{}", line(&heads), rows.iter().map(|row| line(row) + "\n").collect::<String>())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn spells_out_what_would_drive_a_terminal() {
        assert_eq!(printable("a\u{1b}[2J\u{9b}b\u{202e}\r\né"), "a\\u{1b}[2J\\u{9b}b\\u{202e}\\r\\né");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn json_is_printable_and_loses_nothing(text in "[\\x00-\\xa0\u{2020}-\u{2070}]{0,40}") {
            let written = json(&text);
            prop_assert!(!written.trim_end_matches('\n').contains(is_deceptive));
            prop_assert_eq!(serde_json::from_str::<String>(&written).unwrap(), text);
        }
    }
}

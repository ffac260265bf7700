//! Makes text from a repository safe to show.

use std::borrow::Cow;

use anstyle::{AnsiColor, Style};
use comfy_table::{Table, presets::NOTHING};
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
    if (!text.is_ascii() || text.as_bytes().contains(&0x7f)) && text.contains(unescaped) {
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

/// Columns under bold heads. A very long cell pushes its own row aside, not the whole column, and is never wrapped,
/// since it may be a key that is to be copied.
pub fn table(heads: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    const WIDEST: usize = 56;
    /// Holds a long cell's place during the layout. No text that is [`shown`] has it.
    const STAND_IN: &str = "\u{200b}";
    let (mut table, mut long) = (Table::new(), Vec::new());
    let mut fit = |cell: &String| match shown(cell) {
        cell if display_width(&cell) <= WIDEST => cell,
        cell => {
            long.push(cell);
            STAND_IN.to_owned()
        }
    };
    table.load_style(NOTHING).set_header(heads);
    table.add_rows(rows.map(|row| row.iter().map(&mut fit).collect::<Vec<_>>()));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    let laid_out = table.trim_fmt() + "\n";
    let (head, body) = laid_out.split_once('\n').unwrap_or_default();
    let long = long.iter().map(String::as_str).chain([""]);
    format!("{BOLD}{head}{BOLD:#}\n") + &body.split(STAND_IN).zip(long).flat_map(<[_; 2]>::from).collect::<String>()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn spells_out_what_would_drive_a_terminal() {
        assert_eq!(printable("a\u{1b}[2J\u{9b}b\u{202e}\r\né"), "a\\u{1b}[2J\\u{9b}b\\u{202e}\\r\\né");
    }

    #[test]
    fn a_long_cell_stays_whole_and_widens_no_column() {
        let long = "x".repeat(80);
        let rows =
            [["é", "1", ""], [&long, "2", "b"], ["ab  cd", "3", &long]].map(|row| row.map(String::from).to_vec());
        let shown = anstream::adapter::strip_str(&table(&["A", "B", "C"], rows.into_iter())).to_string();
        assert_eq!(shown, format!("A       B  C\né       1\n{long}        2  b\nab  cd  3  {long}\n"));
        assert_eq!(table(&["A", "B"], std::iter::empty()), format!("{BOLD}A  B{BOLD:#}\n"));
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

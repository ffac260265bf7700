//! Between spans, which count UTF-8 bytes, and the client's positions.

use gen_lsp_types::{Position, Range};

use crate::syntax::{self, ir::Span};

/// What a position's `character` counts.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Encoding {
    Utf8,
    #[default]
    Utf16,
    Utf32,
}

impl Encoding {
    pub fn named(name: &str) -> Option<Self> {
        [Self::Utf8, Self::Utf16, Self::Utf32].into_iter().find(|encoding| encoding.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Utf8 => "utf-8",
            Self::Utf16 => "utf-16",
            Self::Utf32 => "utf-32",
        }
    }

    fn width(self, c: char) -> u32 {
        match self {
            Self::Utf8 => c.len_utf8() as u32,
            Self::Utf16 => c.len_utf16() as u32,
            Self::Utf32 => 1,
        }
    }
}

const BYTE_ORDER_MARK: char = '\u{feff}';

/// One file's text. Lines and columns are those of a [`Span`].
pub struct Text {
    decoded: String,
    line_starts: Vec<usize>,
    /// Spans leave out a byte order mark, but a client that sends one counts it.
    mark_width: u32,
    encoding: Encoding,
}

impl Text {
    pub fn new(text: &str, encoding: Encoding) -> Self {
        let decoded = syntax::decode(text.as_bytes());
        let after_ends = memchr::memchr_iter(b'\n', decoded.as_bytes()).map(|end| end + 1);
        let mark_width = if text.starts_with(BYTE_ORDER_MARK) { encoding.width(BYTE_ORDER_MARK) } else { 0 };
        Self { line_starts: [0].into_iter().chain(after_ends).collect(), decoded, mark_width, encoding }
    }

    /// Empty past the end of the text.
    pub fn line(&self, line: u32) -> &str {
        let start = self.line_starts.get((line as usize).wrapping_sub(1));
        start.and_then(|&start| self.decoded[start..].lines().next()).unwrap_or_default()
    }

    pub fn position(&self, line: u32, column: u32) -> Position {
        let before = self.line(line).char_indices().take_while(|&(at, _)| at < column as usize);
        let character: u32 = before.map(|(_, c)| self.encoding.width(c)).sum();
        Position { line: line.saturating_sub(1), character: character + if line == 1 { self.mark_width } else { 0 } }
    }

    /// The line and column of a position. One past the end of its line means that end.
    pub fn point(&self, position: Position) -> (u32, u32) {
        let line = position.line.saturating_add(1);
        let (text, mut passed) = (self.line(line), if line == 1 { self.mark_width } else { 0 });
        let reached = text.char_indices().find(|&(_, c)| {
            passed += self.encoding.width(c);
            passed > position.character
        });
        (line, reached.map_or(text.len(), |(at, _)| at) as u32)
    }

    /// An empty span stands for its whole line. A long one, such as a handler, is marked by its first.
    pub fn range(&self, span: Span) -> Range {
        const MOST_LINES: u32 = 5;
        let line = span.line.max(1);
        let rest_of_line = self.position(line, u32::MAX);
        if (span.end_line, span.end_column) <= (span.line, span.column) {
            let indent = self.line(line).len() - self.line(line).trim_start().len();
            return Range { start: self.position(line, indent as u32), end: rest_of_line };
        }
        let fits = span.end_line - span.line < MOST_LINES;
        let end = if fits { self.position(span.end_line, span.end_column) } else { rest_of_line };
        Range { start: self.position(line, span.column), end }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn positions_count_the_encodings_units_and_read_back(
            above in "(\u{feff})?([aé]{1,3}(\n|\r\n|\r)){0,3}",
            before in "[a\té€😀]{0,6}",
            after in "[a😀]{0,3}(\r\n)?",
        ) {
            let whole = format!("{above}{before}{after}");
            let line = above.replace("\r\n", "\n").matches(['\r', '\n']).count() as u32 + 1;
            let seen = if line == 1 { format!("{above}{before}") } else { before.clone() };
            let units = [("utf-8", seen.len()), ("utf-16", seen.encode_utf16().count()), ("utf-32", seen.chars().count())];
            for (name, character) in units {
                let text = Text::new(&whole, Encoding::named(name).unwrap());
                let position = text.position(line, before.len() as u32);
                prop_assert_eq!(position, Position { line: line - 1, character: character as u32 });
                prop_assert_eq!(text.point(position), (line, before.len() as u32));
            }
        }
    }
}

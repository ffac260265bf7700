//! Guesses from indentation which bracket or quote was left open. The scan is rough (it knows no JSX and
//! no regular expressions), which is safe because every guess is then put to the parser.

use std::ops::Range;

use super::lines;

#[derive(Debug, PartialEq, Eq)]
pub enum Imbalance {
    /// `closers` belong at the end of `lines`, the first of which opens a bracket or quote.
    Unclosed { lines: Range<usize>, closers: String },
    /// A closing bracket that nothing opened.
    Stray(usize),
}

struct Open {
    closer: u8,
    indent: usize,
    line_start: usize,
}

struct Scan<'s> {
    text: &'s str,
    python: bool,
    open: Vec<Open>,
    /// Inside a comment or string of several lines, what ends it.
    until: Option<&'static str>,
    /// Where the last code ended.
    code_end: usize,
    found: Vec<Imbalance>,
}

pub fn imbalances(text: &str, python: bool) -> Vec<Imbalance> {
    let mut scan = Scan { text, python, open: Vec::new(), until: None, code_end: 0, found: Vec::new() };
    lines(text).for_each(|line| scan.line(line));
    scan.give_up_from(0, scan.code_end);
    scan.found
}

impl Scan<'_> {
    fn line(&mut self, line: Range<usize>) {
        let code = self.text[line.clone()].trim_ascii_start();
        let indent = line.len() - code.len();
        let is_comment = if self.python { code.starts_with('#') } else { code.starts_with('/') };
        if self.until.is_none() && !code.is_empty() && !is_comment {
            // These may stand level with the line that opened their bracket.
            let may_align =
                code.starts_with([')', ']', '}', '>']) || code.starts_with("case ") || code.starts_with("default:");
            let kept = self.open.iter().rposition(|open| open.indent < indent + usize::from(may_align));
            self.give_up_from(kept.map_or(0, |last| last + 1), self.code_end);
        }
        let mut at = line.start + indent;
        while at < line.end {
            at = self.token(at, &line, indent);
        }
    }

    /// Reads the token at `at`, and returns where the next one may start.
    fn token(&mut self, at: usize, line: &Range<usize>, indent: usize) -> usize {
        let rest = &self.text.as_bytes()[at..line.end];
        let length = match (self.until, rest) {
            (Some(until), _) => {
                let Some(length) = length_through(rest, until.as_bytes()) else { return line.end };
                self.until = None;
                length
            }
            (None, [b' ' | b'\t', ..]) => return at + 1,
            (None, [b'#', ..]) if self.python => return line.end,
            (None, [b'/', b'/', ..]) if !self.python => return line.end,
            (None, [b'/', b'*', ..]) if !self.python => self.skip_until("*/"),
            (None, [b'`', ..]) if !self.python => self.skip_until("`"),
            (None, [b'"', b'"', b'"', ..]) if self.python => self.skip_until("\"\"\""),
            (None, [b'\'', b'\'', b'\'', ..]) if self.python => self.skip_until("'''"),
            (None, [quote @ (b'"' | b'\''), inside @ ..]) => match length_through(inside, &[*quote]) {
                Some(length) => length + 1,
                None => {
                    self.open.push(Open { closer: *quote, indent, line_start: line.start });
                    let first = self.open.iter().rposition(|open| open.line_start != line.start);
                    self.give_up_from(first.map_or(0, |earlier| earlier + 1), line.end);
                    rest.len()
                }
            },
            (None, [b'\\', _, ..]) => 2,
            (None, _) => {
                self.bracket(rest[0], at, line, indent);
                1
            }
        };
        self.code_end = self.text.ceil_char_boundary(at + length);
        at + length
    }

    fn skip_until(&mut self, end: &'static str) -> usize {
        self.until = Some(end);
        end.len()
    }

    fn bracket(&mut self, byte: u8, at: usize, line: &Range<usize>, indent: usize) {
        let closer = match byte {
            b'(' => b')',
            b'[' => b']',
            b'{' => b'}',
            b')' | b']' | b'}' => return self.close(byte, at, line, indent),
            _ => return,
        };
        self.open.push(Open { closer, indent, line_start: line.start });
    }

    fn close(&mut self, closer: u8, at: usize, line: &Range<usize>, indent: usize) {
        let nearest = self.open.iter().enumerate().rev().take(8).find(|(_, open)| open.closer == closer);
        match nearest {
            // A block's `}` is not on a line that is indented further than its opening one.
            Some((_, open)) if closer == b'}' && !self.python && open.indent < indent => {
                self.found.push(Imbalance::Stray(at));
            }
            Some((position, _)) => {
                self.give_up_from(position + 1, line.end);
                self.open.pop();
            }
            None => self.found.push(Imbalance::Stray(at)),
        }
    }

    fn give_up_from(&mut self, position: usize, end: usize) {
        if let Some(start) = self.open.get(position).map(|outermost| outermost.line_start) {
            let closers = self.open.drain(position..).rev().map(|open| char::from(open.closer)).collect();
            self.found.push(Imbalance::Unclosed { lines: start..end, closers });
        }
    }
}

/// The length of `text` up to and including the first `end` that is not escaped.
fn length_through(text: &[u8], end: &[u8]) -> Option<usize> {
    let mut at = 0;
    while at < text.len() {
        if text[at..].starts_with(end) {
            return Some(at + end.len());
        }
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    None
}

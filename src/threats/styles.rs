//! Finds the comments of the languages that bugb has no parser for.
//!
//! It knows just enough of each to tell a comment from a string.

use super::comments::Line;

type Pair = (&'static str, &'static str);

pub struct Style {
    line: &'static [&'static str],
    blocks: &'static [Pair],
    /// Strings that may run over several lines.
    long_strings: &'static [Pair],
    /// Quotes whose strings end on their line. One that is not closed there is plain text.
    quotes: &'static [char],
    verbatim: Verbatim,
}

/// Text that is set off by whole lines.
#[derive(Clone, Copy, PartialEq)]
enum Verbatim {
    None,
    HereDocuments,
    YamlBlocks,
}

const TRIPLE: Pair = ("\"\"\"", "\"\"\"");
const BARE: Style = Style { line: &[], blocks: &[], long_strings: &[], quotes: &['"'], verbatim: Verbatim::None };
const HASH: Style = Style { line: &["#"], quotes: &['"', '\''], ..BARE };
const C: Style = Style { line: &["//"], blocks: &[("/*", "*/")], quotes: &['"', '\''], ..BARE };

pub fn style_of(path: &str) -> Option<&'static Style> {
    let name = path.rsplit('/').next().unwrap_or(path).to_ascii_lowercase();
    Some(match name.rsplit_once('.').map_or(name.as_str(), |(_, extension)| extension) {
        "c" | "h" | "cc" | "cpp" | "hpp" | "css" | "scss" | "php" | "proto" | "prisma" => &C,
        "java" | "kt" | "scala" | "cs" | "swift" | "dart" => &Style { long_strings: &[TRIPLE], ..C },
        "go" => &Style { long_strings: &[("`", "`")], ..C },
        "rs" => &Style { long_strings: &[("r#\"", "\"#"), ("\"", "\"")], ..C },
        "tf" | "hcl" => &Style { line: &["#", "//"], verbatim: Verbatim::HereDocuments, ..C },
        "sh" | "bash" | "rb" | "pl" | "dockerfile" => &Style { verbatim: Verbatim::HereDocuments, ..HASH },
        "yaml" | "yml" => &Style { verbatim: Verbatim::YamlBlocks, ..HASH },
        "ex" | "exs" | "nim" | "r" | "toml" | "graphql" => &Style { long_strings: &[TRIPLE], ..HASH },
        "ini" | "env" => &Style { line: &["#", ";"], ..HASH },
        "sql" => &Style { line: &["--"], long_strings: &[("'", "'")], quotes: &['"'], ..C },
        "lua" => &Style { line: &["--"], blocks: &[("--[[", "]]")], long_strings: &[("[[", "]]")], ..HASH },
        "hs" => &Style { line: &["--"], blocks: &[("{-", "-}")], ..BARE },
        "ada" | "adb" | "ads" | "vhd" | "vhdl" => &Style { line: &["--"], ..BARE },
        "ml" | "mli" | "pas" => &Style { blocks: &[("(*", "*)")], ..BARE },
        "tex" | "erl" | "m" => &Style { line: &["%"], ..BARE },
        "lisp" | "cl" | "clj" | "asm" => &Style { line: &[";"], ..BARE },
        "bat" | "cmd" => &Style { line: &["REM ", "rem ", "::"], ..BARE },
        "vb" | "bas" => &Style { line: &["'"], ..BARE },
        // `//` is for the scripts inside a page.
        "xml" | "svg" => &Style { line: &["//"], blocks: &[("<!--", "-->")], ..BARE },
        _ => return None,
    })
}

/// What opens and what closes a comment of one line in this file.
pub fn comment_marks(path: &str) -> Option<Pair> {
    use crate::syntax::facts::Dialect;
    match Dialect::of_path(path) {
        Some(Dialect::Python) => Some(("#", "")),
        Some(Dialect::Jinja) => Some(("{#", "#}")),
        Some(Dialect::Ejs) => Some(("<%#", "%>")),
        Some(Dialect::Handlebars) => Some(("{{!", "}}")),
        Some(Dialect::Pug) => Some(("//-", "")),
        Some(dialect) if dialect.is_markup() => Some(("<!--", "-->")),
        Some(_) => Some(("//", "")),
        None => {
            let style = style_of(path)?;
            let needs_block = path.ends_with(".css") || style.line.is_empty() || style.is_markup();
            Some(if needs_block { style.blocks[0] } else { (style.line[0].trim_end(), "") })
        }
    }
}

#[derive(Default)]
pub struct Scanned<'a> {
    pub comments: Vec<Line<'a>>,
    /// The numbers of the lines that hold anything else.
    pub code: Vec<u32>,
}

#[derive(Clone, Copy)]
enum Inside<'a> {
    Code,
    Comment(&'static str),
    String(&'static str),
    HereDocument(&'a str),
    /// Lines that are indented more than this.
    YamlBlock(usize),
}

impl Style {
    pub fn scan<'a>(&self, text: &'a str) -> Scanned<'a> {
        let mut scanned = Scanned::default();
        let mut inside = Inside::Code;
        for (line, number) in text.split('\n').zip(1..) {
            let indent = line.len() - line.trim_start().len();
            inside = match inside {
                Inside::HereDocument(end) if line.trim() == end => Inside::Code,
                Inside::HereDocument(_) => inside,
                Inside::YamlBlock(outer) if indent > outer || indent == line.len() => inside,
                Inside::YamlBlock(_) => self.scan_line(line, number, Inside::Code, &mut scanned),
                _ => self.scan_line(line, number, inside, &mut scanned),
            };
        }
        scanned
    }

    fn scan_line<'a>(&self, line: &'a str, number: u32, mut inside: Inside<'a>, out: &mut Scanned<'a>) -> Inside<'a> {
        let (mut at, mut code_end, mut here_document) = (0, 0, None);
        loop {
            let rest = &line[at..];
            match inside {
                Inside::Comment(close) => {
                    let end = rest.find(close);
                    let text = Line::new(&rest[..end.unwrap_or(rest.len())], number, at, code_end > 0);
                    out.comments.push(text.without(&['*']));
                    let Some(end) = end else { break };
                    (at, inside) = (at + end + close.len(), Inside::Code);
                }
                Inside::String(close) => {
                    let end = closing(rest, close);
                    at += end.unwrap_or(rest.len());
                    code_end = at;
                    let Some(_) = end else { break };
                    inside = Inside::Code;
                }
                _ => {
                    let Some(next) = rest.chars().next() else { break };
                    let opens = |pairs: &[Pair]| pairs.iter().copied().find(|(open, _)| rest.starts_with(open));
                    if let Some((open, close)) = opens(self.blocks) {
                        (at, inside) = (at + open.len(), Inside::Comment(close));
                    } else if let Some(marker) = self.line_marker(line, at) {
                        let text = rest[marker.len()..].trim_start_matches([next, '!']);
                        out.comments.push(Line::new(text, number, line.len() - text.len(), code_end > 0));
                        break;
                    } else if let Some((open, close)) = opens(self.long_strings) {
                        (at, inside) = (at + open.len(), Inside::String(close));
                    } else {
                        here_document = here_document.or_else(|| self.here_document(rest));
                        at += self.token_length(rest, next);
                        code_end = if next.is_whitespace() { code_end } else { at };
                    }
                }
            }
        }
        if code_end > 0 {
            out.code.push(number);
        }
        here_document.or_else(|| self.yaml_block(&line[..code_end])).unwrap_or(inside)
    }

    /// `#` and `//` also occur inside words and addresses, so a marker counts only after space.
    /// In a page, whose text is not quoted, it must start the line.
    fn line_marker(&self, line: &str, at: usize) -> Option<&'static str> {
        let marker = self.line.iter().copied().find(|marker| line[at..].starts_with(marker))?;
        let before = line[..at].trim_end();
        (before.is_empty() || (before.len() < at && !self.is_markup())).then_some(marker)
    }

    fn is_markup(&self) -> bool {
        self.blocks == [("<!--", "-->")]
    }

    fn token_length(&self, rest: &str, first: char) -> usize {
        if first == '\\' && rest[1..].starts_with(self.quotes) {
            return 2;
        }
        let quoted = self.quotes.contains(&first).then(|| closing(&rest[1..], &rest[..1])).flatten();
        first.len_utf8() + quoted.unwrap_or(0)
    }

    fn here_document<'a>(&self, rest: &'a str) -> Option<Inside<'a>> {
        let tag = rest.strip_prefix("<<").filter(|_| self.verbatim == Verbatim::HereDocuments)?;
        let tag = tag.trim_start_matches(['-', '~', '\'', '"']);
        let tag = &tag[..tag.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(tag.len())];
        tag.starts_with(|c: char| c.is_ascii_uppercase()).then_some(Inside::HereDocument(tag))
    }

    fn yaml_block<'a>(&self, code: &str) -> Option<Inside<'a>> {
        let key = code.trim_end_matches(['-', '+']).strip_suffix(['|', '>'])?;
        let opens = self.verbatim == Verbatim::YamlBlocks && (key.ends_with(": ") || key.ends_with("- "));
        opens.then(|| Inside::YamlBlock(code.len() - code.trim_start().len()))
    }
}

/// The offset just past the first `close` that no backslash escapes.
fn closing(text: &str, close: &str) -> Option<usize> {
    let raw = !close.ends_with(['"', '\'']);
    let escaped = |at: usize| (at - text[..at].trim_end_matches('\\').len()) % 2 == 1;
    text.match_indices(close).map(|(at, _)| at).find(|&at| raw || !escaped(at)).map(|at| at + close.len())
}

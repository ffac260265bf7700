//! Which files are refused, and why. Every limit is counted, never timed, so that results repeat.

use serde::{Deserialize, Serialize};

use super::facts::Dialect;

pub const MAX_BYTES: usize = 2 * MEBIBYTE;
/// Levels of blocks and expressions. It bounds the stack of everything that walks the IR.
pub const MAX_DEPTH: u32 = 400;
/// How often the parser may read each byte, on average.
pub const MAX_READS_PER_BYTE: usize = 100;
/// The parser's steps for each byte. Ordinary code takes up to two.
pub const MAX_STEPS_PER_BYTE: usize = 10;

const MEBIBYTE: usize = 1 << 20;
const LONG_LINE: usize = 1_000;
/// How much of a file decides whether it is text, as in git.
const HEAD: usize = 8_000;
const LFS_POINTER: &str = "version https://git-lfs.github.com/spec/";

/// Why a file has no facts.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
pub enum Unreadable {
    #[error("too large: {bytes} bytes, and the limit is {} MiB", MAX_BYTES / MEBIBYTE)]
    TooLarge { bytes: usize },
    #[error("nested too deeply at line {line}: the limit is {MAX_DEPTH} levels")]
    TooDeep { line: u32 },
    #[error("too costly to parse: the limit is {MAX_STEPS_PER_BYTE} steps and {MAX_READS_PER_BYTE} reads a byte")]
    TooCostly,
    #[error("minified: most of it is packed code on lines of over {LONG_LINE} bytes")]
    Minified,
    #[error("binary, or UTF-16 with no byte order mark: over 1% of its first {HEAD} bytes are control characters")]
    Binary,
    #[error("declares the coding {name}, which can hide code from a reader of ASCII: save it as UTF-8")]
    Coding { name: String },
    #[error("kept in Git LFS, so the commit holds only a pointer to it")]
    Pointer,
}

pub fn check_size(bytes: &[u8]) -> Result<(), Unreadable> {
    if bytes.len() > MAX_BYTES { Err(Unreadable::TooLarge { bytes: bytes.len() }) } else { Ok(()) }
}

pub fn check_text(text: &str, dialect: Dialect) -> Result<(), Unreadable> {
    if is_binary(text) {
        return Err(Unreadable::Binary);
    }
    if text.starts_with(LFS_POINTER) {
        return Err(Unreadable::Pointer);
    }
    match declared_coding(text).filter(|_| dialect == Dialect::Python) {
        Some(name) if !keeps_ascii(name, text) => Err(Unreadable::Coding { name: name.chars().take(40).collect() }),
        _ => Ok(()),
    }
}

pub fn check_packing(text: &str, dialect: Dialect) -> Result<(), Unreadable> {
    if dialect != Dialect::Python && is_minified(text) { Err(Unreadable::Minified) } else { Ok(()) }
}

/// One NUL in a string literal does not make a file binary.
fn is_binary(text: &str) -> bool {
    let head = &text.as_bytes()[..text.len().min(HEAD)];
    let controls = || head.iter().filter(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace()).count();
    head.contains(&0) && controls() > (head.len() / 100).max(1)
}

fn is_minified(text: &str) -> bool {
    text.split('\n').filter(|line| is_packed(line)).map(str::len).sum::<usize>() * 2 > text.len()
}

/// A long line of data, such as an embedded image, has none of the punctuation that packed code is full of.
pub fn is_packed(line: &str) -> bool {
    let is_tight = |pair: &&[u8]| matches!(pair, [b')', b'{'] | [b'}', b')' | b'('] | [b';', b'!'..=b'~']);
    line.len() > LONG_LINE && line.as_bytes().windows(2).filter(is_tight).count() * 100 > line.len()
}

/// PEP 263: a comment on one of the first two lines, with no code above it.
fn declared_coding(text: &str) -> Option<&str> {
    let is_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.');
    let lines = text.split('\n').take(2).map(str::trim_start);
    let comments = lines.take_while(|line| line.is_empty() || line.starts_with('#'));
    comments.flat_map(|line| line.split("coding").skip(1)).find_map(|rest| {
        let name = rest.strip_prefix([':', '='])?.trim_start_matches([' ', '\t']).split(|c| !is_name(c)).next()?;
        (!name.is_empty()).then_some(name)
    })
}

/// Whether ASCII in this coding is written as itself, and nothing else in `text` looks like a backslash.
fn keeps_ascii(coding: &str, text: &str) -> bool {
    const FAMILIES: [&str; 24] = [
        "utf8", "u8", "ascii", "usascii", "latin", "iso8859", "isolatin", "cp125", "windows", "cp437", "cp85", "cp86",
        "cp874", "cp932", "cp936", "cp949", "cp950", "koi8", "mac", "gb", "big5", "euc", "shiftjis", "sjis",
    ];
    let name = coding.to_ascii_lowercase().replace(['-', '_'], "");
    let is_among = |families: &[&str]| families.iter().any(|family| name.starts_with(family));
    // In these, a character's second byte can be that of a backslash, which would seem to escape a closing quote.
    let hides_backslash = is_among(&["cp932", "cp936", "cp950", "gb", "big5", "shiftjis", "sjis", "windows31j"])
        && text.as_bytes().windows(2).any(|pair| !pair[0].is_ascii() && pair[1] == b'\\');
    (name == "utf" || is_among(&FAMILIES)) && !hides_backslash
}

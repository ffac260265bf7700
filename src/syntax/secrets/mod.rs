//! Finds providers' tokens and private keys in any text, and masks them in lines that are printed.

mod formats;
mod redact;
#[cfg(test)]
mod tests;
pub mod value;

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, MatchKind};
use regex::bytes::Regex;
use sha2::{Digest, Sha256};

use self::formats::{FORMATS, Format, PRIVATE_KEY};
pub use self::redact::redact;
use super::facts::QuickMatch;
use super::ir::Span;
use crate::rules::pattern::ascii_regex;

/// How far, in bytes, [`Format::public_near`] is looked for.
const NEAR: usize = 120;

/// Every format's prefixes, and the format of each. Only a prefix that is found has its expression compiled.
static PREFIXES: LazyLock<(AhoCorasick, Vec<usize>)> = LazyLock::new(|| {
    let each = FORMATS.iter().enumerate().flat_map(|(index, format)| format.prefixes.iter().map(move |p| (*p, index)));
    let (prefixes, formats): (Vec<_>, Vec<_>) = each.unzip();
    let search = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(prefixes);
    (search.expect("the prefixes are few and short"), formats)
});
static RESTS: [OnceLock<Regex>; FORMATS.len()] = [const { OnceLock::new() }; FORMATS.len()];

/// Text in a provider's format, whether or not it is real.
struct Token {
    format: &'static Format,
    start: usize,
    secret: Range<usize>,
}

/// The secrets in a file's decoded text. A match's `shape` is a one-way digest of the value.
pub fn find(text: &str) -> Vec<QuickMatch> {
    let (mut line, mut line_start, mut counted) = (1, 0, 0);
    let mut found = Vec::new();
    for token in tokens(text) {
        let Some(value) = token.real_value(text) else { continue };
        for newline in memchr::memchr_iter(b'\n', &text.as_bytes()[counted..token.start]) {
            line += 1;
            line_start = counted + newline + 1;
        }
        counted = token.start;
        // Only the first line is marked, so that no report has a reason to print the rest of a key.
        let length = text[token.start..token.secret.end].lines().next().map_or(0, str::len);
        let column = (token.start - line_start) as u32;
        found.push(QuickMatch {
            rule: "secret".into(),
            span: Span { line, column, end_line: line, end_column: column + length as u32 },
            note: token.format.name.to_owned(),
            certain: token.format.certain,
            shape: Sha256::digest(value)[..16].iter().map(|byte| format!("{byte:02x}")).collect(),
        });
    }
    found
}

fn tokens(text: &str) -> impl Iterator<Item = Token> {
    let (search, formats) = &*PREFIXES;
    let bytes = text.as_bytes();
    let mut covered = 0;
    search.find_iter(text).filter_map(move |prefix| {
        let index = formats[prefix.pattern()];
        if prefix.start() < covered || (bytes[prefix.start()] != b'-' && continues_a_word(&bytes[..prefix.start()])) {
            return None;
        }
        let format = &FORMATS[index];
        let rest = RESTS[index].get_or_init(|| ascii_regex(&format!("^(?:{})", format.rest)).expect("it is tested"));
        let groups = rest.captures(&bytes[prefix.end()..])?;
        covered = prefix.end() + groups.get(0)?.end();
        let secret = groups.get(1).or_else(|| groups.get(0))?;
        let secret = prefix.end() + secret.start()..prefix.end() + secret.end();
        // More of the same alphabet means that this is part of other data, such as an encoded image.
        let ends = !bytes.get(covered).is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'+');
        ends.then_some(Token { format, start: prefix.start(), secret })
    })
}

fn continues_a_word(before: &[u8]) -> bool {
    match before {
        [.., b'\\', b'n' | b't'] => false,
        [.., last] => last.is_ascii_alphanumeric(),
        [] => false,
    }
}

impl Token {
    /// The secret, the same however it is laid out, unless it is an example or public.
    fn real_value(&self, text: &str) -> Option<String> {
        let secret = &text[self.secret.clone()];
        if self.format.name == PRIVATE_KEY {
            let mut body = secret.replace("\\n", "").replace("\\r", "");
            body.retain(|c| c.is_ascii_alphanumeric() || c == '/');
            return (body.len() >= 56 && value::looks_generated(&body)).then_some(body);
        }
        let near = &text.as_bytes()[self.start.saturating_sub(NEAR)..text.len().min(self.secret.end + NEAR)];
        let public = self.format.public_near.iter().any(|mark| memchr::memmem::find(near, mark.as_bytes()).is_some());
        // GitHub's manual shows hexadecimal tokens, which its generator all but never makes.
        let documented = self.format.name == "a GitHub token" && secret.bytes().all(|byte| byte.is_ascii_hexdigit());
        let made_up = if self.format.certain { value::is_made_up(secret) } else { value::is_placeholder(secret) };
        (!public && !documented && !made_up).then(|| secret.to_owned())
    }
}

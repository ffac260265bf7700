//! Finds providers' tokens and private keys in any data, and masks secrets in text that is printed.

mod formats;
mod redact;
pub mod reported;
mod stream;
#[cfg(test)]
mod tests;
mod token;
pub mod value;

use std::ops::Range;

use sha2::{Digest, Sha256};

pub use self::redact::{mask_reported, mask_spans, redact};
pub use self::stream::find_in_stream;
use self::token::{Token, tokens};
use super::facts::{QuickMatch, Secret};
use super::ir::Span;
use super::source::Lines;

impl Secret {
    pub fn new(value: &str, span: Option<Span>) -> Self {
        Self { digest: Sha256::digest(value)[..16].iter().map(|byte| format!("{byte:02x}")).collect(), span }
    }
}

/// The secrets in a file's decoded text.
pub fn find(text: &str) -> Vec<QuickMatch> {
    let lines = std::cell::LazyCell::new(|| Lines::of(text));
    let describe = |token: Token| {
        let value = token.real_value(text.as_bytes())?;
        let marked = lines.span(token.first_line(text.as_bytes()));
        Some(token.to_match(marked, Secret::new(&value, Some(lines.span(token.secret.clone())))))
    };
    tokens(text.as_bytes()).filter_map(describe).collect()
}

/// The value reads as a password or key. Providers' tokens are left to [`find`], which knows the publishable ones.
pub fn is_credential(text: &str) -> bool {
    value::reads_as_credential(text) && tokens(text.as_bytes()).next().is_none()
}

impl Token {
    /// Only this is marked, so that no report has a reason to print the rest of a key.
    fn first_line(&self, data: &[u8]) -> Range<usize> {
        let end = memchr::memchr(b'\n', &data[self.start..self.secret.end]);
        self.start..end.map_or(self.secret.end, |length| self.start + length)
    }

    fn to_match(&self, span: Span, secret: Secret) -> QuickMatch {
        QuickMatch {
            provided: None,
            rule: "secret".into(),
            span,
            note: self.format.name.to_owned(),
            certain: self.certain,
            shape: secret.digest.clone(),
            secret: Some(secret),
        }
    }
}

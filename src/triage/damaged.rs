//! The error for a decision or a ledger that cannot be read.

/// A record that cannot be read. It is never overwritten.
#[derive(Debug, thiserror::Error)]
#[error("{path}:{line}: {reason}")]
pub struct Damaged {
    pub path: String,
    pub line: usize,
    pub reason: String,
}

impl Damaged {
    pub(super) fn new(path: &str, line: usize, reason: impl Into<String>) -> Self {
        Self { path: path.to_owned(), line: line.max(1), reason: reason.into() }
    }

    /// A parser would only stumble over the marker, without saying what it is.
    pub(super) fn unless_merged(path: &str, text: &str) -> Result<(), Self> {
        match text.lines().position(|line| line.starts_with("<<<<<<<") || line.starts_with(">>>>>>>")) {
            Some(index) => Err(Self::new(path, index + 1, "it holds an unresolved merge conflict")),
            None => Ok(()),
        }
    }
}

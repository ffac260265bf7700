//! What the solver computes with: abstract values, the labels on them, and what a path has established.

pub mod heap;
pub mod known;
pub mod label;
pub mod value;

use std::hash::{Hash, Hasher};

/// For telling things apart within a run. Never order by it or write it out: names hash differently each run.
pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = rustc_hash::FxHasher::default();
    value.hash(&mut hasher);
    // Fx alone mixes too weakly for a digest that is fed back into another.
    xxhash_rust::xxh3::xxh3_64(&hasher.finish().to_le_bytes())
}

/// Interns a constant once, for names that the solver compares often.
macro_rules! word {
    ($text:literal) => {{
        static WORD: std::sync::LazyLock<ustr::Ustr> = std::sync::LazyLock::new(|| $text.into());
        *WORD
    }};
}
pub(crate) use word;

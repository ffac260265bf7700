//! Keeps the values of reported secrets out of the cache.
//!
//! A file's facts hold its string constants. They are stored with each secret cut out, and are made whole again from
//! the file itself, which is far quicker than parsing it on every push.

use memchr::memmem;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::repo::{File, Key, Snapshot, Store};
use crate::syntax::facts::Secret;
use crate::syntax::ir::Span;
use crate::syntax::{self, Lines};

/// The facts keep only the start of a very long constant, which would then not be found whole.
const LONGEST_VALUE: usize = 1_000;

#[derive(Serialize, Deserialize)]
struct Censored {
    #[serde(with = "serde_bytes")]
    bytes: Vec<u8>,
    /// Each value's place in the file, and the offsets in `bytes` where it was.
    cuts: Vec<(Span, Vec<usize>)>,
}

/// Stores nothing if a value may stand in `value` in another spelling than in the file.
pub(super) fn save(store: &Store, key: Key, value: &impl Serialize, secrets: &[&Secret], source: &[u8]) -> Option<()> {
    let text = syntax::decode(source);
    let lines = Lines::of(&text);
    let mut censored = Censored { bytes: postcard::to_stdvec(value).ok()?, cuts: Vec::new() };
    let mut seen = rustc_hash::FxHashSet::default();
    for secret in secrets.iter().filter(|secret| seen.insert(&secret.digest)) {
        let value = lines.text(secret.span?)?;
        let is_as_written = !value.contains('\\') && Secret::new(value, secret.span) == **secret;
        if !is_as_written || value.len() > LONGEST_VALUE {
            return None;
        }
        let offsets: Vec<usize> = memmem::find_iter(&censored.bytes, value).collect();
        offsets.iter().for_each(|&at| censored.bytes[at..at + value.len()].fill(0));
        censored.cuts.push((secret.span?, offsets));
    }
    store.put(key.within(b"censored"), &postcard::to_stdvec(&censored).ok()?);
    Some(())
}

pub(super) fn load<T: DeserializeOwned>(store: &Store, key: Key, snapshot: &Snapshot, file: &File) -> Option<T> {
    let Censored { mut bytes, cuts } = postcard::from_bytes(&store.get(key.within(b"censored"))?).ok()?;
    let text = syntax::decode(&snapshot.read(file).ok()?);
    let lines = Lines::of(&text);
    for (span, offsets) in cuts.into_iter().rev() {
        let value = lines.text(span)?.as_bytes();
        for at in offsets {
            bytes.get_mut(at..at + value.len())?.copy_from_slice(value);
        }
    }
    postcard::from_bytes(&bytes).ok()
}

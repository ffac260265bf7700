//! The values of the secrets that this process has reported, so that each is masked wherever else it turns up.
//!
//! They are shared by the whole process because any text may quote one: a note, an annotation, an error.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{PoisonError, RwLock};

use aho_corasick::{AhoCorasick, MatchKind};

use super::value;

struct Reported {
    values: BTreeSet<String>,
    search: AhoCorasick,
}

static REPORTED: RwLock<Option<Reported>> = RwLock::new(None);

pub fn remember<'a>(values: impl Iterator<Item = &'a str>) {
    // A key is quoted a line at a time. In a string's value, an escape has become the end of a line.
    let lines = values.flat_map(str::lines).flat_map(|line| line.split("\\n").chain([line]));
    let lines = lines.map(str::trim).filter(|line| is_distinctive(line));
    let mut reported = REPORTED.write().unwrap_or_else(PoisonError::into_inner);
    let is_new = |line: &&str| reported.as_ref().is_none_or(|known| !known.values.contains(*line));
    let mut values: BTreeSet<String> = lines.filter(is_new).map(str::to_owned).collect();
    if !values.is_empty() {
        values.extend(reported.take().into_iter().flat_map(|known| known.values));
        let search = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&values);
        *reported = Some(Reported { search: search.expect("they come from files of a bounded size"), values });
    }
}

/// A password such as `postgres` is also an ordinary word, so it is masked only where it was found.
fn is_distinctive(text: &str) -> bool {
    let is_words = |case: fn(&u8) -> bool| text.bytes().all(|byte| case(&byte) || b"-_. ".contains(&byte));
    let is_mixed = !is_words(u8::is_ascii_lowercase) && !is_words(u8::is_ascii_uppercase);
    match text.len() {
        ..8 => false,
        8..16 => is_mixed && !value::is_placeholder(text),
        16..24 => is_mixed,
        24.. => true,
    }
}

pub fn is_empty() -> bool {
    REPORTED.read().unwrap_or_else(PoisonError::into_inner).is_none()
}

/// Where the data holds one of them.
pub fn places_in(data: &[u8]) -> Vec<Range<usize>> {
    let reported = REPORTED.read().unwrap_or_else(PoisonError::into_inner);
    reported.iter().flat_map(|known| known.search.find_iter(data)).map(|found| found.range()).collect()
}

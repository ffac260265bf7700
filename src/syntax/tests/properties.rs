use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::{SAMPLES, print::print, read};

const FRAGMENTS: [&str; 28] = [
    "",
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    "'",
    "\"\"\"",
    "`",
    "${",
    "\\",
    "\n",
    "\n    ",
    "\t",
    ":",
    ",",
    "=>",
    "<",
    ">`",
    "# @a",
    "/* @a",
    "é",
    "\u{1f600}",
    "\0",
    "*",
    " as ",
    "class ",
];

/// A sample in which a few stretches are replaced by fragments.
fn mutated() -> impl Strategy<Value = (&'static str, String)> {
    let edits = prop::collection::vec((any::<Index>(), 0..30usize, select(&FRAGMENTS[..])), 0..5);
    (select(&SAMPLES[..]), edits).prop_map(|((name, source), edits)| {
        let mut source = source.to_owned();
        for (at, length, fragment) in edits {
            let start = source.floor_char_boundary(at.index(source.len()));
            source.replace_range(start..source.floor_char_boundary(start + length.saturating_sub(15)), fragment);
        }
        (name, source)
    })
}

fn encoded(name: &str, bytes: &[u8]) -> Vec<u8> {
    postcard::to_stdvec(&read(name, bytes)).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    /// Printing decodes every body and follows every slot and function id.
    #[test]
    fn any_source_gives_facts_that_hold_together((name, source) in mutated()) {
        let facts = read(name, &source).unwrap();
        print(&facts);
        let lines = source.split('\n').count() as u32;
        for (id, function) in facts.functions.iter().enumerate() {
            prop_assert!(function.header.parent.map_or(id == 0, |parent| (parent as usize) < id));
            prop_assert!(function.header.span.end_line <= lines);
            let names: std::collections::BTreeSet<_> = function.body().locals.iter().map(|local| local.name).collect();
            prop_assert_eq!(names.len(), function.body().locals.len());
        }
    }

    #[test]
    fn the_way_a_file_is_saved_changes_nothing((name, source) in mutated(), way in 0..5) {
        let marked = format!("\u{feff}{source}");
        let saved = match way {
            0 => source.replace('\n', "\r\n").into_bytes(),
            1 => source.replace('\n', "\r").into_bytes(),
            2 => marked.into_bytes(),
            3 => marked.replace('\n', "\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect(),
            _ => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        };
        prop_assert!(encoded(name, &saved) == encoded(name, source.as_bytes()));
    }
}

//! The runs of one snapshot, each with what it read, in the form in which they outlive the process.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::stores::Further;
use crate::analysis::domain::reads::Read;

#[derive(Default, Serialize, Deserialize)]
pub struct Archive {
    /// By each subproject's folder.
    pub(super) volumes: BTreeMap<String, Arc<Volume>>,
}

/// The runs of one subproject.
#[derive(Default, Serialize, Deserialize)]
pub struct Volume {
    /// What the runs read. Runs share most of it, so each read is listed, and later answered, once.
    pub(super) rows: Vec<Row>,
    /// How many rows there were when the unused ones were last dropped.
    pub(super) rows_in_use: usize,
    pub(super) runs: Vec<Arc<StoredRun>>,
    pub(super) contents: Option<Contents>,
}

/// What a subproject came to, with each run named by its key. It spares loading one whose inputs are the same.
#[derive(Serialize, Deserialize)]
pub(super) struct Contents {
    pub inputs: u64,
    pub first: Vec<u64>,
    pub further: Vec<Option<Further<u64>>>,
    #[serde(with = "serde_bytes")]
    pub summary: Vec<u8>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Row {
    pub read: Read,
    #[serde(with = "postcard::fixint::le")]
    pub answer: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct StoredRun {
    /// A fingerprint of its plan, and of all else that it was given.
    pub key: u64,
    pub steps: u64,
    pub rows: Positions,
    #[serde(with = "serde_bytes")]
    pub facts: Vec<u8>,
}

impl Archive {
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        postcard::from_bytes(bytes).ok()
    }

    /// It holds the runs whose facts `may_keep`, for as long as they fit into about `most` bytes.
    pub fn to_bytes(&self, most: usize, may_keep: impl Fn(&[u8]) -> bool) -> Option<Vec<u8>> {
        let mut left = most.checked_sub(self.volumes.values().map(|it| size_of_val(&it.rows[..])).sum())?;
        let mut fits = |size: usize, facts: &[u8]| {
            may_keep(facts) && left.checked_sub(size + facts.len()).inspect(|rest| left = *rest).is_some()
        };
        let mut volumes = BTreeMap::new();
        for (folder, volume) in &self.volumes {
            let Volume { rows, rows_in_use, runs, contents } = &**volume;
            let contents = contents.as_ref().filter(|it| fits(2 * size_of_val(&it.first[..]), &it.summary));
            let runs = runs.iter().filter(|run| fits(size_of::<StoredRun>() + run.rows.0.len(), &run.facts));
            volumes.insert(folder, (rows, rows_in_use, runs.collect::<Vec<_>>(), contents));
        }
        postcard::to_stdvec(&volumes).ok()
    }
}

impl Volume {
    /// Drops the rows that no run reads, once enough were added for that to be worth renumbering the rest.
    pub(super) fn tidy(&mut self) {
        if self.rows.len() <= self.rows_in_use + self.rows_in_use / 4 {
            return;
        }
        let mut is_used = vec![false; self.rows.len()];
        self.runs.iter().flat_map(|run| run.rows.iter()).for_each(|at| is_used[at] = true);
        if is_used.contains(&false) {
            let count =
                |before: &mut usize, is_used: &bool| Some(std::mem::replace(before, *before + usize::from(*is_used)));
            let new_positions: Vec<_> = is_used.iter().scan(0, count).collect();
            for run in &mut self.runs {
                Arc::make_mut(run).rows = Positions::of(run.rows.iter().map(|at| new_positions[at]).collect());
            }
            let mut is_used = is_used.into_iter();
            self.rows.retain(|_| is_used.next() == Some(true));
        }
        self.rows_in_use = self.rows.len();
    }
}

/// Rising numbers, each kept as its distance from the last, seven bits to a byte. Most take one byte.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Positions(#[serde(with = "serde_bytes")] Vec<u8>);

const MORE: u8 = 0x80;

impl Positions {
    pub fn of(mut positions: Vec<usize>) -> Self {
        positions.sort_unstable();
        let (mut bytes, mut last) = (Vec::with_capacity(positions.len()), 0);
        for position in positions {
            let mut distance = position - std::mem::replace(&mut last, position);
            while distance >= MORE.into() {
                bytes.push(distance as u8 | MORE);
                distance >>= 7;
            }
            bytes.push(distance as u8);
        }
        Self(bytes)
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        let (mut position, mut shift) = (0, 0);
        self.0.iter().filter_map(move |byte| {
            position += usize::from(byte & !MORE) << shift;
            shift = if byte & MORE == 0 { 0 } else { shift + 7 };
            (shift == 0).then_some(position)
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn positions_are_read_back_in_order(positions in prop::collection::btree_set(0..300usize, 0..40), scale in 1..70_000usize) {
            let positions: Vec<_> = positions.iter().map(|position| position * scale).collect();
            prop_assert_eq!(Positions::of(positions.iter().rev().copied().collect()).iter().collect::<Vec<_>>(), positions);
        }
    }
}

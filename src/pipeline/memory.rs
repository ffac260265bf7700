//! The cache's first layer, which lets a backend run the pipeline on every keystroke.

use rustc_hash::FxHashMap;

use crate::repo::Key;

/// Keeps a value for as long as one of the last few rounds used it.
pub(super) struct Layer<T> {
    values: FxHashMap<Key, (u64, T)>,
    round: u64,
}

const ROUNDS_KEPT: u64 = 4;

impl<T> Default for Layer<T> {
    fn default() -> Self {
        Self { values: FxHashMap::default(), round: 0 }
    }
}

impl<T: Clone> Layer<T> {
    pub fn get(&mut self, key: Key) -> Option<T> {
        let (last_used, value) = self.values.get_mut(&key)?;
        *last_used = self.round;
        Some(value.clone())
    }

    pub fn insert(&mut self, key: Key, value: T) {
        self.values.insert(key, (self.round, value));
    }

    pub fn end_round(&mut self) {
        self.round += 1;
        self.values.retain(|_, (last_used, _)| *last_used + ROUNDS_KEPT >= self.round);
    }
}

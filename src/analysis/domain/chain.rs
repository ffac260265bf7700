//! A list that shares its start with the lists that it grew from, so that two paths are compared only where they differ.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

#[derive(Debug)]
pub struct Chain<T>(Option<Arc<Link<T>>>);

#[derive(Debug)]
struct Link<T> {
    item: T,
    length: usize,
    digest: u64,
    /// The item's own bits, and those of all the items up to it.
    bits: [u128; 2],
    before: Chain<T>,
    /// The bits of the items since the last whole block, and the chain before those, so that a search can skip them.
    block: (u128, Chain<T>),
}

const BLOCK: usize = 8;

impl<T> Clone for Chain<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Hash> Hash for Chain<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.len().hash(state);
        self.iter().for_each(|item| item.hash(state));
    }
}

impl<T> Default for Chain<T> {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl<T> Chain<T> {
    pub const EMPTY: Self = Self(None);

    pub fn len(&self) -> usize {
        self.0.as_ref().map_or(0, |link| link.length)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// The sum of its items' digests.
    pub fn digest(&self) -> u64 {
        self.0.as_ref().map_or(0, |link| link.digest)
    }

    pub fn push(&mut self, item: T, digest: u64, bits: u128) {
        let (length, digest) = (self.len() + 1, self.digest().wrapping_add(digest));
        let bits = [bits, bits | self.0.as_ref().map_or(0, |link| link.bits[1])];
        let block = match self.0.as_deref().filter(|link| link.length % BLOCK != 0) {
            Some(link) => (link.block.0 | bits[0], link.block.1.clone()),
            None => (bits[0], self.clone()),
        };
        self.0 = Some(Arc::new(Link { item, length, digest, bits, block, before: std::mem::take(self) }));
    }

    /// The items that have one of these bits, latest first.
    pub fn having(&self, bits: u128) -> impl Iterator<Item = &T> {
        let mut next = self.0.as_deref();
        std::iter::from_fn(move || {
            loop {
                let link = next.filter(|link| link.bits[1] & bits != 0)?;
                next = if link.block.0 & bits == 0 { &link.block.1 } else { &link.before }.0.as_deref();
                if link.bits[0] & bits != 0 {
                    return Some(&link.item);
                }
            }
        })
    }

    /// Latest first.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        std::iter::successors(self.0.as_deref(), |link| link.before.0.as_deref()).map(|link| &link.item)
    }

    /// The longest start that both grew from.
    pub fn shared_with<'c>(&'c self, other: &'c Self) -> &'c Self {
        let (mut mine, mut theirs) = (self, other);
        while let (Some(first), Some(second)) = (&mine.0, &theirs.0) {
            match () {
                () if Arc::ptr_eq(first, second) => return mine,
                () if first.length >= second.length => mine = &first.before,
                () => theirs = &second.before,
            }
        }
        if mine.is_empty() { mine } else { theirs }
    }

    /// What was added to `start`, which it must have grown from. Latest first.
    pub fn after(&self, start: &Self) -> impl Iterator<Item = &T> {
        self.iter().take(self.len().saturating_sub(start.len()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_branches_share_what_came_before_them() {
        let grown = |from: &Chain<u8>, items: &[u8]| {
            let mut chain = from.clone();
            items.iter().for_each(|item| chain.push(*item, 1, 1 << item));
            chain
        };
        let trunk = grown(&Chain::EMPTY, &[1, 2]);
        let (left, right) = (grown(&trunk, &[3]), grown(&trunk, &[3, 4]));
        let shared = left.shared_with(&right);
        assert_eq!(shared.iter().collect::<Vec<_>>(), [&2, &1]);
        assert_eq!(right.after(shared).collect::<Vec<_>>(), [&4, &3]);
        assert_eq!(right.having(0b1010).collect::<Vec<_>>(), [&3, &1]);
        let long = grown(&Chain::EMPTY, &(0..40).collect::<Vec<_>>());
        assert_eq!(long.having(1 << 39 | 1 << 16 | 1 << 15 | 1).collect::<Vec<_>>(), [&39, &16, &15, &0]);
        assert!(left.shared_with(&grown(&Chain::EMPTY, &[1])).is_empty());
    }
}

//! One file of the store: values end to end, then their sorted index, then the index's length and checksum.
//!
//! A pack is written under a temporary name and never changed, so readers need no lock.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_64;

use super::Key;
use crate::repo::Draft;

const ENTRY_BYTES: usize = 32;
const FOOTER_BYTES: u64 = 16;
pub(super) const TEMPORARY_PREFIX: &str = "bugb-unfinished-";

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub key: Key,
    offset: u32,
    length: u32,
    checksum: u64,
}

impl Entry {
    fn to_bytes(self) -> [u8; ENTRY_BYTES] {
        let rest = u128::from(self.checksum) << 64 | u128::from(self.length) << 32 | u128::from(self.offset);
        let mut bytes = [0; ENTRY_BYTES];
        bytes[..16].copy_from_slice(&self.key.0.to_le_bytes());
        bytes[16..].copy_from_slice(&rest.to_le_bytes());
        bytes
    }

    fn from_bytes(bytes: &[u8; ENTRY_BYTES]) -> Self {
        let [key, rest] = [0, 1].map(|half| u128::from_le_bytes(bytes.as_chunks().0[half]));
        Self { key: Key(key), offset: rest as u32, length: (rest >> 32) as u32, checksum: (rest >> 64) as u64 }
    }
}

pub(super) struct Pack {
    pub path: PathBuf,
    pub bytes: u64,
    /// Held open, so that another run may delete the pack meanwhile.
    file: File,
    index: Vec<u8>,
}

impl Pack {
    pub fn open(path: PathBuf) -> io::Result<Self> {
        let damaged = || io::Error::from(io::ErrorKind::InvalidData);
        let file = File::open(&path)?;
        let bytes = file.metadata()?.len();
        let index_end = bytes.checked_sub(FOOTER_BYTES).ok_or_else(damaged)?;
        let footer = read_at(&file, index_end, FOOTER_BYTES as usize)?;
        let [length, checksum] = [0, 1].map(|half| u64::from_le_bytes(footer.as_chunks().0[half]));
        let index = read_at(&file, index_end.checked_sub(length).ok_or_else(damaged)?, length as usize)?;
        if xxh3_64(&index) != checksum {
            return Err(damaged());
        }
        Ok(Self { path, bytes, file, index })
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        self.index.as_chunks().0.iter().map(Entry::from_bytes)
    }

    pub fn find(&self, key: Key) -> Option<Entry> {
        let entries = self.index.as_chunks().0;
        let position = entries.binary_search_by_key(&key, |bytes| Entry::from_bytes(bytes).key).ok()?;
        Some(Entry::from_bytes(&entries[position]))
    }

    /// `None` if the value is damaged.
    pub fn read(&self, entry: Entry) -> Option<Vec<u8>> {
        let value = read_at(&self.file, entry.offset.into(), entry.length as usize).ok()?;
        (xxh3_64(&value) == entry.checksum).then_some(value)
    }
}

fn read_at(file: &File, offset: u64, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    #[cfg(unix)]
    std::os::unix::fs::FileExt::read_exact_at(file, &mut bytes, offset)?;
    // A short read leaves zeros, which the checksum refuses.
    #[cfg(windows)]
    std::os::windows::fs::FileExt::seek_read(file, &mut bytes, offset)?;
    Ok(bytes)
}

/// A pack in the making. Dropped unfinished, it leaves nothing behind.
pub(super) struct Writer {
    file: Draft,
    entries: BTreeMap<Key, Entry>,
    pub bytes: u64,
}

impl Writer {
    pub fn create(folder: &Path) -> io::Result<Self> {
        std::fs::create_dir_all(folder)?;
        Ok(Self { file: Draft::private(folder, TEMPORARY_PREFIX)?, entries: BTreeMap::new(), bytes: 0 })
    }

    pub fn add(&mut self, key: Key, value: &[u8]) -> io::Result<()> {
        if self.entries.contains_key(&key) {
            return Ok(());
        }
        let narrow = |number: u64| u32::try_from(number).map_err(io::Error::other);
        let (offset, length) = (narrow(self.bytes)?, narrow(value.len() as u64)?);
        self.file.write_all(value)?;
        self.entries.insert(key, Entry { key, offset, length, checksum: xxh3_64(value) });
        self.bytes += u64::from(length);
        Ok(())
    }

    /// The same pack less some values. If there are any, the rest go to a new file in `folder`.
    pub fn without(mut self, folder: &Path, is_unwanted: impl Fn(&[u8]) -> bool) -> io::Result<Self> {
        let file = self.file.reopen()?;
        let read = |entry: &Entry| read_at(&file, entry.offset.into(), entry.length as usize);
        let mut kept = Vec::new();
        for entry in self.entries.values() {
            kept.extend((!is_unwanted(&read(entry)?)).then_some(*entry));
        }
        if kept.len() == self.entries.len() {
            return Ok(self);
        }
        let mut writer = Self::create(folder)?;
        kept.iter().try_for_each(|entry| writer.add(entry.key, &read(entry)?))?;
        Ok(writer)
    }

    /// It does not wait for the disk: what a power cut tears fails its checksum and is computed again.
    pub fn finish(mut self, path: &Path) -> io::Result<()> {
        let index: Vec<u8> = self.entries.values().flat_map(|entry| entry.to_bytes()).collect();
        self.file.write_all(&index)?;
        self.file.write_all(&(index.len() as u64).to_le_bytes())?;
        self.file.write_all(&xxh3_64(&index).to_le_bytes())?;
        self.file.commit_unsynced(path)
    }
}

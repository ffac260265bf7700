//! The one way in which a file is replaced: it is written under another name, and then renamed.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use tempfile::NamedTempFile;

const BUFFER_BYTES: usize = 1 << 16;

/// A file in the making. Dropped unfinished, it leaves nothing behind.
pub struct Draft(BufWriter<NamedTempFile>);

impl Draft {
    /// One that only its owner can read. `folder` must be the one in which it will stay.
    pub fn private(folder: &Path, prefix: &str) -> io::Result<Self> {
        NamedTempFile::with_prefix_in(prefix, folder).map(Self::of)
    }

    /// One whose permissions the user's umask decides.
    pub fn shared(folder: &Path, prefix: &str) -> io::Result<Self> {
        tempfile::Builder::new().prefix(prefix).make_in(folder, |path| File::create_new(path)).map(Self::of)
    }

    fn of(file: NamedTempFile) -> Self {
        Self(BufWriter::with_capacity(BUFFER_BYTES, file))
    }

    pub(super) fn file(&self) -> &File {
        self.0.get_ref().as_file()
    }

    /// Opens what has been written so far.
    pub(super) fn reopen(&mut self) -> io::Result<File> {
        self.flush()?;
        self.0.get_ref().reopen()
    }

    /// Puts it in place of `path` and waits for the disk, so that even a power cut leaves the old file or the new.
    pub fn commit(mut self, path: &Path) -> io::Result<()> {
        self.flush()?;
        self.file().sync_all()?;
        self.commit_unsynced(path)?;
        // The new name is part of the folder. Windows and some file systems cannot sync one.
        if let Some(Ok(folder)) = path.parent().map(File::open) {
            let _ = folder.sync_all();
        }
        Ok(())
    }

    /// The same without the wait, which would be a large part of a warm push.
    pub(super) fn commit_unsynced(self, path: &Path) -> io::Result<()> {
        self.0.into_inner()?.persist(path)?;
        Ok(())
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

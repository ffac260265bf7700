//! A folder of records that belong to one person and never to a commit: private, versioned and written in one step.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::repo::Draft;

/// The version of each format here that `version_of` does not name, and of what the commands print as JSON.
pub const VERSION: u32 = 1;
/// How the name of a file begins while it is written.
const UNFINISHED: &str = ".tmp";
/// Every writer shares this lock, so whoever has it alone knows that an unfinished file was abandoned.
const WRITERS: &str = "writers.lock";

/// The version in which a file is written, and the newest that is read.
pub fn version_of(name: &str) -> u32 {
    match name {
        "cases.json" | "imports.jsonl" => 2,
        _ => VERSION,
    }
}

#[derive(Debug, thiserror::Error)]
#[error("it has format version {found}, and this bugb reads up to {known}: upgrade bugb")]
pub struct Newer {
    found: u32,
    known: u32,
}

#[derive(Clone, Debug)]
pub struct Local {
    dir: PathBuf,
}

#[derive(Serialize)]
struct Versioned<'a, T> {
    version: u32,
    #[serde(flatten)]
    content: &'a T,
}

impl Local {
    /// Touches nothing: the folder is made by the first write. [`crate::records::open`] gives a project's own.
    pub fn at(dir: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into() }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.join(name)
    }

    /// Makes the folders above `name`, private and ignored by git, and gives its path.
    fn prepare(&self, name: &str) -> Result<PathBuf> {
        let path = self.path(name);
        let depth = Path::new(name).components().count() + 2;
        for part in path.ancestors().take(depth) {
            ensure!(!part.is_symlink(), "{} is a link, and bugb does not write through links", part.display());
        }
        let ignore = self.path(".gitignore");
        let fresh = ignore.symlink_metadata().ok().is_none_or(|file| file.is_file() && file.len() == 0);
        if fresh && let Some(shared) = self.dir.parent() {
            fs::create_dir_all(shared).with_context(|| format!("cannot create {}", shared.display()))?;
        }
        let folder = path.parent().unwrap_or(&self.dir);
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        if fresh {
            fs::write(&ignore, "*\n").with_context(|| format!("cannot write {}", ignore.display()))?;
        }
        Ok(path)
    }

    /// Opens `name` for reading and appending, and creates it if need be.
    pub fn open(&self, name: &str) -> Result<File> {
        let path = self.prepare(name)?;
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        options
            .read(true)
            .append(true)
            .create(true)
            .open(&path)
            .with_context(|| format!("cannot open {}", path.display()))
    }

    /// Waits for sole use of `name`, which lasts until the result is dropped or the process ends.
    pub fn lock(&self, name: &str) -> Result<File> {
        let file = self.open(&format!("{name}.lock"))?;
        file.lock().with_context(|| format!("cannot lock {}", self.path(name).display()))?;
        Ok(file)
    }

    /// Replaces `name` whole with what `fill` writes. If that fails, the old file stays.
    pub fn write_with(&self, name: &str, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let writers = self.open(WRITERS)?;
        writers.lock_shared().with_context(|| format!("cannot lock {}", self.path(WRITERS).display()))?;
        let path = self.prepare(name)?;
        let failed = || format!("cannot write {}", path.display());
        let mut draft = Draft::private(path.parent().unwrap_or(&self.dir), UNFINISHED).with_context(failed)?;
        fill(&mut draft)?;
        draft.commit(&path).with_context(failed)
    }

    /// Removes the copies that killed writers left, which hold records that may since have been destroyed.
    pub fn remove_unfinished(&self) -> Result<()> {
        let names = ["", "advisories", "evidence"].into_iter().flat_map(|folder| self.list(folder));
        let left: Vec<_> = names.filter(|name| name.rsplit('/').next().is_some_and(is_unfinished)).collect();
        if left.is_empty() {
            return Ok(());
        }
        let writers = self.open(WRITERS)?;
        if writers.try_lock().is_ok() { left.iter().try_for_each(|name| self.remove(name)) } else { Ok(()) }
    }

    /// The names of what a folder holds, as the other methods take them, in order.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).into_iter().flatten().flatten();
        let name = |entry: fs::DirEntry| Some(format!("{folder}/{}", entry.file_name().to_str()?));
        let mut names: Vec<_> = entries.filter_map(name).map(|name| name.trim_start_matches('/').to_owned()).collect();
        names.sort();
        names
    }

    /// Deletes a file, if it is there.
    pub fn remove(&self, name: &str) -> Result<()> {
        let path = self.path(name);
        let mut folders = path.ancestors().skip(1).take(Path::new(name).components().count() + 1);
        if let Some(link) = folders.find(|folder| folder.is_symlink()) {
            anyhow::bail!("{} is a link, and bugb deletes nothing through links", link.display());
        }
        match fs::remove_file(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            other => other.with_context(|| format!("cannot delete {}", path.display())),
        }
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        self.write_with(name, |file| Ok(file.write_all(bytes)?))
    }

    pub fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        match fs::read(self.path(name)) {
            Ok(bytes) => Ok(Some(bytes)),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
            Err(error) => Err(error).with_context(|| format!("cannot read {}", self.path(name).display())),
        }
    }

    /// A stored JSON document, or the empty one if there is none yet.
    pub fn load<T: DeserializeOwned + Default>(&self, name: &str) -> Result<T> {
        let Some(bytes) = self.read(name)? else { return Ok(T::default()) };
        parse_versioned(&bytes, version_of(name)).with_context(|| format!("cannot read {}", self.path(name).display()))
    }

    pub fn save<T: Serialize>(&self, name: &str, content: &T) -> Result<()> {
        self.write_with(name, |file| {
            serde_json::to_writer_pretty(&mut *file, &Versioned { version: version_of(name), content })?;
            Ok(file.write_all(b"\n")?)
        })
    }

    /// Loads, changes and saves a document under its lock.
    pub fn update<T, R>(&self, name: &str, change: impl FnOnce(&mut T) -> Result<R>) -> Result<R>
    where
        T: Serialize + DeserializeOwned + Default,
    {
        let _lock = self.lock(name)?;
        let mut content = self.load(name)?;
        let result = change(&mut content)?;
        self.save(name, &content)?;
        Ok(result)
    }
}

fn is_unfinished(name: &str) -> bool {
    name.starts_with(UNFINISHED)
}

/// A document's version. It fails with [`Newer`] past `known`.
pub fn check_version(bytes: &[u8], known: u32) -> Result<u32> {
    #[derive(Deserialize)]
    struct Header {
        version: u32,
    }
    let Header { version } = serde_json::from_slice(bytes)?;
    ensure!(version <= known, Newer { found: version, known });
    Ok(version)
}

/// Reads the version first, so that a newer format is refused for what it is.
pub fn parse_versioned<T: DeserializeOwned>(bytes: &[u8], known: u32) -> Result<T> {
    check_version(bytes, known)?;
    Ok(serde_json::from_slice(bytes)?)
}

/// SHA-256 in hex.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

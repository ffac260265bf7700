//! `.bugb/local/`: records that belong to one person and one checkout, and never to git.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// The version of every format stored here.
pub const VERSION: u32 = 1;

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
    /// Touches nothing: the folder is made by the first write.
    pub fn of(root: &Path) -> Self {
        Self { dir: root.join(".bugb").join("local") }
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
        let fresh = ignore.symlink_metadata().is_err();
        if fresh && let Some(shared) = self.dir.parent() {
            fs::create_dir_all(shared).with_context(|| format!("cannot create {}", shared.display()))?;
        }
        let folder = path.parent().unwrap_or(&self.dir);
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        if fresh {
            replace(&ignore, |file| Ok(file.write_all(b"*\n")?))?;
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
        replace(&self.prepare(name)?, fill)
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
        parse_versioned(&bytes).with_context(|| format!("cannot read {}", self.path(name).display()))
    }

    pub fn save<T: Serialize>(&self, name: &str, content: &T) -> Result<()> {
        self.write_with(name, |file| {
            serde_json::to_writer_pretty(&mut *file, &Versioned { version: VERSION, content })?;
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

/// Reads the version first, so that a newer format is refused for what it is.
pub fn parse_versioned<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    #[derive(Deserialize)]
    struct Header {
        version: u32,
    }
    let Header { version } = serde_json::from_slice(bytes)?;
    ensure!(version <= VERSION, "it has format version {version}, and this bugb reads up to {VERSION}: upgrade bugb");
    Ok(serde_json::from_slice(bytes)?)
}

fn replace(path: &Path, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let failed = || format!("cannot write {}", path.display());
    let folder = path.parent().with_context(failed)?;
    let mut writer = BufWriter::new(tempfile::NamedTempFile::new_in(folder).with_context(failed)?);
    fill(&mut writer)?;
    let file = writer.into_inner().map_err(|error| error.into_error()).with_context(failed)?;
    file.as_file().sync_all().with_context(failed)?;
    file.persist(path).with_context(failed)?;
    Ok(())
}

/// SHA-256 in hex.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

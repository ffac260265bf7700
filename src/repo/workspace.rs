//! The project that a command works on: a repository, or a plain folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use rayon::prelude::*;

use super::id::HashKind;
use super::snapshot::Content;
use super::tree::stored_file;
use super::{File, Git, ObjectId, ReadError, Snapshot, Store, disk};

/// An editor's unsaved texts, by path from the root.
pub type Buffers = BTreeMap<String, Arc<str>>;

pub struct Workspace {
    root: PathBuf,
    pub(super) git: Option<Arc<Git>>,
    hasher: disk::Hasher,
    store: Store,
}

impl Workspace {
    /// The repository that holds `path`, or else the folder that it is or is in.
    pub fn open(path: &Path) -> Result<Self> {
        let path = path.canonicalize().with_context(|| format!("cannot open {}", path.display()))?;
        let folder = if path.is_dir() { &path } else { path.parent().unwrap_or(&path) };
        let git = Git::discover(folder)?.map(Arc::new);
        let root = git.as_ref().map_or(folder, |git| git.program.work_tree.as_ref().unwrap_or(&git.program.git_dir));
        Ok(Self { root: root.canonicalize()?, git, hasher: disk::Hasher::default(), store: Store::default() })
    }

    /// Opens the cache: in `BUGB_CACHE_DIR`, or else under the git directory. A plain folder has no place for one.
    pub fn with_cache(self) -> Self {
        let chosen = std::env::var_os("BUGB_CACHE_DIR").filter(|folder| !folder.is_empty()).map(PathBuf::from);
        let folder = chosen.or_else(|| Some(self.git()?.common_dir().join("bugb/cache")));
        Self { store: folder.map(Store::open).unwrap_or_default(), ..self }
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The repository, or `None` in a plain folder.
    pub fn git(&self) -> Option<&Git> {
        self.git.as_deref()
    }

    pub fn require_git(&self) -> Result<&Git> {
        self.git().with_context(|| format!("{} is not in a git repository", self.root.display()))
    }

    /// `path` as snapshots spell it, or `None` if it is outside the project. It need not exist.
    pub fn relative(&self, path: &Path) -> Option<String> {
        let path = std::path::absolute(path).ok()?;
        let (real, rest) =
            path.ancestors().find_map(|above| Some((above.canonicalize().ok()?, path.strip_prefix(above).ok()?)))?;
        let relative: PathBuf = real.strip_prefix(&self.root).ok()?.components().chain(rest.components()).collect();
        Some(disk::slashed(&relative))
    }

    /// The files on disk, untracked ones too and ignored ones not, with `buffers` laid over them.
    pub fn working_tree(&self, buffers: &Buffers) -> Result<Snapshot> {
        let hash = self.git().map_or(HashKind::Sha1, |git| git.hash);
        let (on_disk, elsewhere) = match self.git() {
            Some(git) => working_files(git)?,
            None => disk::walk(&self.root),
        };
        // An ignored file stays out while it is open. One that was never saved is taken to be the project's.
        let is_listed = |path: &str| on_disk.iter().any(|listed| listed == Path::new(path));
        let own = buffers.iter().filter(|(path, _)| is_listed(path) || !self.root.join(path).exists());
        let buffered = own.map(|(path, text)| File {
            path: path.clone(),
            id: ObjectId::of_blob(text.as_bytes(), hash),
            content: Content::Buffer(text.clone()),
        });
        let mut files: Vec<File> = buffered.collect();
        files.par_extend(
            on_disk.par_iter().filter_map(|path| self.hasher.file(disk::slashed(path), self.root.join(path), hash)),
        );
        if let Some(git) = self.git() {
            name_large_files(git, &mut files)?;
        }
        files.extend(elsewhere);
        Ok(Snapshot::new(files, self.git.clone()))
    }

    /// What `git commit` would record.
    pub fn index(&self) -> Result<Snapshot> {
        let listing = self.require_git()?.program.run(&["ls-files", "-z", "-t", "--stage"], "")?;
        let mut files = Vec::new();
        for entry in listing.split(|&byte| byte == 0).filter_map(IndexEntry::parse) {
            if entry.tag == "M" {
                bail!("{} has a merge conflict: resolve it and stage the result", String::from_utf8_lossy(entry.path));
            }
            files.push(entry.file());
        }
        Ok(Snapshot::new(files, self.git.clone()))
    }
}

/// The paths to look for on disk, and what is not read from there: submodules, and files outside a sparse checkout.
fn working_files(git: &Git) -> Result<(Vec<PathBuf>, Vec<File>)> {
    if git.program.work_tree.is_none() {
        bail!("a bare repository has no working tree: name a change with --range");
    }
    let listing = git.program.run(&["ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard"], "")?;
    let (mut on_disk, mut elsewhere) = (Vec::new(), Vec::new());
    for line in listing.split(|&byte| byte == 0) {
        match (line.strip_prefix(b"? "), IndexEntry::parse(line)) {
            (Some(nested), _) if nested.ends_with(b"/") => {
                elsewhere.push(disk::unreadable(disk::name_from_git(nested).into_owned(), ReadError::Submodule));
            }
            (Some(untracked), _) => on_disk.push(disk::path_from_git(untracked)),
            (None, Some(entry)) => {
                on_disk.push(disk::path_from_git(entry.path));
                elsewhere.extend((entry.tag == "S" || entry.mode == "160000").then(|| entry.file()));
            }
            (None, None) => {}
        }
    }
    Ok((on_disk, elsewhere))
}

/// A file past the size limit is not hashed. If git finds it unchanged it takes the index's id, and so is not new.
fn name_large_files(git: &Git, files: &mut [File]) -> Result<()> {
    let mut large: Vec<&mut File> =
        files.iter_mut().filter(|file| matches!(file.content, Content::Unreadable(ReadError::TooLarge))).collect();
    if large.is_empty() {
        return Ok(());
    }
    // A modified file is listed a second time, with the tag `C`.
    let listing = git.program.run(&["ls-files", "-z", "-t", "--stage", "--modified"], "")?;
    let entries: Vec<IndexEntry> = listing.split(|&byte| byte == 0).filter_map(IndexEntry::parse).collect();
    for file in &mut large {
        if let [unchanged] = entries.iter().filter(|entry| entry.path == file.path.as_bytes()).collect::<Vec<_>>()[..] {
            file.id = unchanged.id;
        }
    }
    Ok(())
}

/// One line of `git ls-files -t --stage`.
struct IndexEntry<'a> {
    tag: &'a str,
    mode: &'a str,
    id: ObjectId,
    path: &'a [u8],
}

impl<'a> IndexEntry<'a> {
    fn parse(line: &'a [u8]) -> Option<Self> {
        let tab = memchr::memchr(b'\t', line)?;
        let mut fields = str::from_utf8(&line[..tab]).ok()?.split(' ');
        let (tag, mode, id) = (fields.next()?, fields.next()?, ObjectId::from_hex(fields.next()?)?);
        Some(Self { tag, mode, id, path: &line[tab + 1..] })
    }

    fn file(&self) -> File {
        stored_file(disk::name_from_git(self.path).into_owned(), self.mode.as_bytes(), self.id)
    }
}

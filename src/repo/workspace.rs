//! The project that a command works on: a repository, or a plain folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, bail};
use rayon::prelude::*;

use super::file::Content;
use super::id::HashKind;
use super::listing::{IndexEntry, Listing};
use super::{File, Git, ObjectId, Snapshot, Store, disk};

/// An editor's unsaved texts, by path from the root.
pub type Buffers = BTreeMap<String, Arc<str>>;

pub struct Workspace {
    root: PathBuf,
    pub(super) git: Option<Arc<Git>>,
    hasher: disk::Hasher,
    listing: Mutex<Option<Arc<Listing>>>,
    store: Store,
}

impl Workspace {
    /// The repository that holds `path`, or else the folder that it is or is in.
    pub fn open(path: &Path) -> Result<Self> {
        let path = path.canonicalize().with_context(|| format!("cannot open {}", path.display()))?;
        let folder = if path.is_dir() { &path } else { path.parent().unwrap_or(&path) };
        let git = Git::discover(folder)?.map(Arc::new);
        let root = git.as_ref().map_or(folder, |git| git.program.work_tree.as_ref().unwrap_or(&git.program.git_dir));
        Ok(Self {
            root: root.canonicalize()?,
            git,
            hasher: disk::Hasher::default(),
            listing: Mutex::default(),
            store: Store::default(),
        })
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
        let listing = self.listing(!buffers.is_empty())?;
        let on_disk = listing.on_disk.par_iter();
        let mut files: Vec<File> =
            on_disk.filter_map(|path| self.hasher.file(disk::slashed(path), self.root.join(path), hash)).collect();
        listing.name_bulky_files(&mut files);
        for (path, text) in buffers {
            let id = ObjectId::of_blob(text.as_bytes(), hash);
            let buffer = File { path: path.clone(), id, content: Content::Buffer(text.clone()) };
            match files.iter_mut().find(|file| file.path == *path) {
                Some(saved) if saved.id == id => {}
                Some(saved) => *saved = buffer,
                // An ignored file stays out while it is open. One that was never saved is taken to be the project's.
                None => files.extend((!self.root.join(path).exists()).then_some(buffer)),
            }
        }
        files.extend(listing.elsewhere.iter().cloned());
        Ok(Snapshot::new(files, self.git.clone()))
    }

    /// For an editor the list is kept, so that a keystroke starts no process.
    fn listing(&self, is_for_an_editor: bool) -> Result<Arc<Listing>> {
        let Some(git) = self.git() else { return Ok(Arc::new(Listing::of_folder(&self.root))) };
        let kept = || self.listing.lock().unwrap_or_else(PoisonError::into_inner);
        let earlier = kept().clone();
        if let Some(listing) = earlier.filter(|listing| is_for_an_editor && listing.still_holds()) {
            return Ok(listing);
        }
        let mut listing = Listing::of_repository(git)?;
        if is_for_an_editor {
            listing.watch(&self.root, git);
        }
        Ok(kept().insert(Arc::new(listing)).clone())
    }

    /// Has the next working tree listed afresh.
    pub fn forget_listing(&self) {
        self.listing.lock().unwrap_or_else(PoisonError::into_inner).take();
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

//! The names of a working tree's files. Git lists them, since only it knows every form of index and of ignore file.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Result, bail};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::file::{Content, stored_file, unreadable};
use super::{File, Git, ObjectId, ReadError, disk};

pub(super) struct Listing {
    /// What git printed. A modified file is listed a second time, with the tag `C`.
    printed: Vec<u8>,
    /// The paths to look for on disk.
    pub on_disk: Vec<PathBuf>,
    /// What is not read from there: submodules, files outside a sparse checkout, and folders that could not be listed.
    pub elsewhere: Vec<File>,
    /// The files and folders that change when the list does, each with its time.
    witnesses: Vec<(PathBuf, Option<SystemTime>)>,
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
}

impl Listing {
    pub fn of_folder(root: &Path) -> Self {
        let (on_disk, elsewhere) = disk::walk(root);
        Self { printed: Vec::new(), on_disk, elsewhere, witnesses: Vec::new() }
    }

    pub fn of_repository(git: &Git) -> Result<Self> {
        if git.program.work_tree.is_none() {
            bail!("a bare repository has no working tree: name a change with --range");
        }
        let printed = git
            .program
            .run(&["ls-files", "-z", "-t", "--stage", "--modified", "--others", "--exclude-standard"], "")?;
        let (mut on_disk, mut elsewhere) = (Vec::new(), Vec::new());
        for line in printed.split(|&byte| byte == 0) {
            match (line.strip_prefix(b"? "), IndexEntry::parse(line)) {
                (Some(nested), _) if nested.ends_with(b"/") => {
                    elsewhere.push(unreadable(disk::name_from_git(nested).into_owned(), ReadError::Submodule));
                }
                (Some(untracked), _) => on_disk.push(disk::path_from_git(untracked)),
                (None, Some(entry)) if entry.tag != "C" => {
                    on_disk.push(disk::path_from_git(entry.path));
                    elsewhere.extend((entry.tag == "S" || entry.mode == "160000").then(|| entry.file()));
                }
                (None, _) => {}
            }
        }
        Ok(Self { printed, on_disk, elsewhere, witnesses: Vec::new() })
    }

    /// Notes what [`Self::still_holds`] compares: each folder with a listed file, the ignore files and the index.
    pub fn watch(&mut self, root: &Path, git: &Git) {
        let mut folders = FxHashSet::default();
        for path in &self.on_disk {
            path.ancestors().skip(1).all(|folder| folders.insert(folder));
        }
        let ignore_files = self.on_disk.iter().filter(|path| path.ends_with(".gitignore")).map(PathBuf::as_path);
        let own = [git.program.git_dir.join("index"), git.common_dir().join("info/exclude"), root.to_owned()];
        let paths = folders.into_iter().chain(ignore_files).map(|path| root.join(path)).chain(own);
        self.witnesses = paths.map(|path| (modified(&path), path)).map(|(time, path)| (path, time)).collect();
    }

    /// It misses a file that is added to a folder which had no listed one, and a change of the user's own ignore file.
    pub fn still_holds(&self) -> bool {
        !self.witnesses.is_empty() && self.witnesses.par_iter().all(|(path, then)| modified(path) == *then)
    }

    /// A bulky file is not hashed. If git finds it unchanged it takes the index's id, and so is not new.
    pub fn name_bulky_files(&self, files: &mut [File]) {
        let mut bulky = files.iter_mut().filter(|file| matches!(file.content, Content::Bulky { .. })).peekable();
        if bulky.peek().is_none() {
            return;
        }
        let mut unchanged: FxHashMap<&[u8], Option<ObjectId>> = FxHashMap::default();
        for entry in self.printed.split(|&byte| byte == 0).filter_map(IndexEntry::parse) {
            unchanged.entry(entry.path).and_modify(|id| *id = None).or_insert(Some(entry.id));
        }
        for file in bulky {
            file.id = unchanged.get(file.path.as_bytes()).copied().flatten().unwrap_or(file.id);
        }
    }
}

/// One line of `git ls-files -t --stage`.
pub(super) struct IndexEntry<'a> {
    pub tag: &'a str,
    mode: &'a str,
    id: ObjectId,
    pub path: &'a [u8],
}

impl<'a> IndexEntry<'a> {
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        let tab = memchr::memchr(b'\t', line)?;
        let mut fields = str::from_utf8(&line[..tab]).ok()?.split(' ');
        let (tag, mode, id) = (fields.next()?, fields.next()?, ObjectId::from_hex(fields.next()?)?);
        Some(Self { tag, mode, id, path: &line[tab + 1..] })
    }

    pub fn file(&self) -> File {
        stored_file(disk::name_from_git(self.path).into_owned(), self.mode.as_bytes(), self.id)
    }
}

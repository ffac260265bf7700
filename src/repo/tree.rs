//! Reads git's trees as bytes, so that any name works and equal subtrees can be skipped.

use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::file::{Content, stored_file};
use super::{Commit, File, Key, ObjectId, Snapshot, Workspace, disk};

/// Trees can share subtrees, so a few small objects can spell billions of paths.
const MAX_ENTRIES: usize = 2_000_000;
const MAX_PATH_BYTES: usize = 4096;

#[derive(Clone, Copy)]
struct Entry<'a> {
    mode: &'a [u8],
    name: &'a [u8],
    id: ObjectId,
}

impl Entry<'_> {
    fn is_tree(&self) -> bool {
        matches!(self.mode, b"40000" | b"040000")
    }
}

fn entries(mut rest: &[u8], tree: ObjectId) -> Result<Vec<Entry<'_>>> {
    let mut next = || {
        let (space, nul) = (memchr::memchr(b' ', rest)?, memchr::memchr(0, rest)?);
        let (entry, after) = rest.split_at_checked(nul + 1 + tree.as_bytes().len())?;
        rest = after;
        let (mode, name) = (entry.get(..space)?, entry.get(space + 1..nul)?);
        Some(Entry { mode, name, id: ObjectId::from_bytes(&entry[nul + 1..])? })
    };
    let entries = std::iter::from_fn(&mut next).collect();
    if !rest.is_empty() {
        bail!("tree {tree} is damaged");
    }
    Ok(entries)
}

impl Workspace {
    pub fn commit(&self, commit: &Commit) -> Result<Snapshot> {
        self.folder(commit.tree)
    }

    pub fn folder(&self, tree: ObjectId) -> Result<Snapshot> {
        self.difference(tree, Vec::new())
    }

    /// The tree of the folder at `path`, if there is one. A walk through history would crowd the cache, so it is not used.
    pub(super) fn subtree(&self, mut tree: ObjectId, path: &str) -> Result<Option<ObjectId>> {
        for name in path.split_terminator('/') {
            let content = self.read_tree(tree)?;
            match entries(&content, tree)?.iter().find(|entry| entry.is_tree() && entry.name == name.as_bytes()) {
                Some(entry) => tree = entry.id,
                None => return Ok(None),
            }
        }
        Ok(Some(tree))
    }

    /// The files of `parent` that `commit` changes or removes.
    pub fn replaced_by(&self, commit: &Commit, parent: &Commit) -> Result<Snapshot> {
        self.difference(parent.tree, vec![commit.tree])
    }

    /// A blob that is in no tree, under a name of the caller's.
    pub fn lone_file(&self, path: String, id: ObjectId) -> Snapshot {
        Snapshot::new(vec![File { path, id, content: Content::Blob }], self.git.clone())
    }

    /// The files of `commit` that none of its parents has at that path.
    pub fn added_by(&self, commit: &Commit) -> Result<Snapshot> {
        let git = self.require_git()?;
        let parents = commit.parents.iter().filter_map(|&parent| git.commit(parent).transpose());
        self.difference(commit.tree, parents.map(|parent| Ok(parent?.tree)).collect::<Result<_>>()?)
    }

    fn difference(&self, tree: ObjectId, others: Vec<ObjectId>) -> Result<Snapshot> {
        let mut walk = Walk { workspace: self, files: Vec::new(), entries: 0 };
        walk.folder("", tree, &others)?;
        Ok(Snapshot::new(walk.files, self.git.as_ref().map(Arc::clone)))
    }

    /// Trees are cached because git's packs keep them as chains of compressed deltas.
    fn tree(&self, id: ObjectId) -> Result<Vec<u8>> {
        let key = Key::of(&[b"tree", id.as_bytes()]);
        if let Some(content) = self.store().get(key) {
            return Ok(content);
        }
        let content = self.read_tree(id)?;
        self.store().put(key, &content);
        Ok(content)
    }

    fn read_tree(&self, id: ObjectId) -> Result<Vec<u8>> {
        let git = self.require_git()?;
        let object = git.object(id).or_else(|_| {
            git.fetch_missing([id].into_iter());
            git.object(id)
        });
        Ok(object.with_context(|| format!("cannot read tree {id}"))?.1)
    }
}

struct Walk<'a> {
    workspace: &'a Workspace,
    files: Vec<File>,
    entries: usize,
}

impl Walk<'_> {
    fn folder(&mut self, prefix: &str, tree: ObjectId, others: &[ObjectId]) -> Result<()> {
        let content = self.workspace.tree(tree)?;
        let contents = others.iter().map(|&other| self.workspace.tree(other)).collect::<Result<Vec<_>>>()?;
        let mut known = Vec::new();
        for (content, &other) in contents.iter().zip(others) {
            known.extend(entries(content, other)?);
        }
        known.sort_by_key(|entry| entry.name);
        for entry in entries(&content, tree)? {
            let from = known.partition_point(|other| other.name < entry.name);
            let namesakes = known[from..].iter().take_while(|other| other.name == entry.name);
            if namesakes.clone().any(|other| other.id == entry.id) {
                continue;
            }
            self.entries += 1;
            if self.entries > MAX_ENTRIES || prefix.len() > MAX_PATH_BYTES {
                bail!("the commit has more than {MAX_ENTRIES} files, or a path longer than {MAX_PATH_BYTES} bytes");
            }
            let path = [prefix, &disk::name_from_git(entry.name)].concat();
            if entry.is_tree() {
                let others: Vec<ObjectId> = namesakes.filter(|other| other.is_tree()).map(|other| other.id).collect();
                self.folder(&(path + "/"), entry.id, &others)?;
            } else {
                self.files.push(stored_file(path, entry.mode, entry.id));
            }
        }
        Ok(())
    }
}

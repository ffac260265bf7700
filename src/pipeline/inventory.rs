//! Sorts a snapshot's files by what is to be done with them. It reads none of them.

use std::collections::BTreeMap;

use sha2::{Digest, Sha256};

use super::policy::Policy;
use super::roles::Layout;
use crate::analysis::{FileRole, Project};
use crate::repo::{File, Key, Snapshot};
use crate::syntax::facts::Dialect;

pub(super) struct Inventory<'a> {
    pub snapshot: &'a Snapshot,
    /// The files to parse, sorted by path.
    pub sources: Vec<Source<'a>>,
    /// The manifests, schemas and templates that the analysis reads.
    pub texts: Vec<&'a File>,
    /// Every file that is searched for secrets.
    pub searched: Vec<&'a File>,
    /// How many source files are left unparsed, by folder or file, and why.
    pub left_out: BTreeMap<(&'a str, LeftOut), usize>,
    /// Whether the analysis believes a file's head that says a tool wrote it.
    pub believes_heads: bool,
    /// Stands for everything that the analysis is given.
    pub key: Key,
}

#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub file: &'a File,
    pub dialect: Dialect,
    pub role: FileRole,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum LeftOut {
    Excluded,
    Installed,
}

impl<'a> Inventory<'a> {
    pub fn of(snapshot: &'a Snapshot, policy: &Policy, believes_heads: bool) -> Self {
        let layout = Layout::of(snapshot.files().iter().map(|file| file.path.as_str()));
        let (mut sources, mut texts, mut searched) = (Vec::new(), Vec::new(), Vec::new());
        let mut left_out = BTreeMap::new();
        for file in snapshot.files() {
            let (path, dialect) = (file.path.as_str(), Dialect::of_path(&file.path));
            if dialect.is_none() && file.is_media() {
                continue;
            }
            let reason = match excluded_part(path, policy) {
                Some(part) => Some((part, LeftOut::Excluded)),
                None => {
                    searched.push(file);
                    layout.installed_in(path).map(|folder| (folder, LeftOut::Installed))
                }
            };
            match (reason, dialect) {
                (Some(reason), Some(_)) => *left_out.entry(reason).or_default() += 1,
                (None, Some(dialect)) => {
                    sources.push(Source { file, dialect, role: policy.marks.apply(path, layout.role(path)) });
                }
                (None, None) if Project::reads_as_text(path) => texts.push(file),
                _ => {}
            }
        }
        let key = Key::of(&[b"scan", &policy.rules.digest, &[believes_heads.into()], &digest(&sources, &texts)]);
        Self { snapshot, sources, texts, searched, left_out, believes_heads, key }
    }

    pub fn source(&self, path: &str) -> Option<&Source<'a>> {
        self.sources.binary_search_by_key(&path, |source| &source.file.path).ok().map(|index| &self.sources[index])
    }
}

/// The outermost folder of `path` that the settings exclude, or else the file if they exclude that.
fn excluded_part<'a>(path: &'a str, policy: &Policy) -> Option<&'a str> {
    let exclude = &policy.settings.exclude;
    let folder = || path.match_indices('/').find(|&(slash, _)| exclude.matches(&path[..slash]));
    exclude.matches(path).then(|| folder().map_or(path, |(slash, _)| &path[..=slash]))
}

/// SHA-256, since whoever writes a change chooses these paths, and would gain by giving it its base's key.
fn digest(sources: &[Source], texts: &[&File]) -> [u8; 32] {
    let mut listing = Vec::with_capacity((sources.len() + texts.len()) * 96);
    let files =
        sources.iter().map(|source| (source.file, source.role as u8)).chain(texts.iter().map(|&file| (file, 0)));
    for (file, role) in files {
        listing.extend_from_slice(file.path.as_bytes());
        listing.extend_from_slice(&[0, role, file.id.as_bytes().len() as u8]);
        listing.extend_from_slice(file.id.as_bytes());
    }
    Sha256::digest(listing).into()
}

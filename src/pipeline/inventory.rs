//! Sorts a snapshot's files by what is to be done with them, nearly always by their names alone.

use std::collections::{BTreeMap, BTreeSet};

use sha2::{Digest, Sha256};

use super::links;
use super::policy::Policy;
use super::renames::renames;
use super::roles::Layout;
use super::scripts::Holder;
use crate::analysis::{FileRole, Project};
use crate::repo::{File, Key, Snapshot};
use crate::syntax::facts::Dialect;

pub(super) struct Inventory<'a> {
    pub snapshot: &'a Snapshot,
    pub names: Names<'a>,
    /// The files to parse, sorted by path.
    pub sources: Vec<Source<'a>>,
    /// The manifests and schemas that the analysis reads.
    pub texts: Vec<&'a File>,
    /// The application's files of other types that may hold script.
    pub holders: Vec<(&'a File, Holder)>,
    /// Each link that ends inside the project, and where.
    pub links: Vec<(String, String)>,
    /// Every file that is searched for secrets.
    pub searched: Vec<&'a File>,
    /// How many source files are left unparsed, by folder or file, and why.
    pub left_out: BTreeMap<(&'a str, LeftOut), usize>,
    /// The method, route and handler's file of each route whose `@public-route` does not count.
    pub doubted_routes: BTreeSet<(String, String)>,
    /// Stands for everything that the analysis is given.
    pub key: Key,
}

#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub file: &'a File,
    pub dialect: Dialect,
    /// The role that its name gives it. Its content and the application's imports may give it another.
    pub role: FileRole,
    pub belief: Belief<'a>,
}

/// Whether a file is believed when its content says that it is generated, minified or a library.
#[derive(Clone, Copy)]
pub(super) enum Belief<'a> {
    Believed,
    /// Only if this version, which `--policy-from` names, says so too.
    IfAlso(&'a File),
    Doubted,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum LeftOut {
    Excluded,
    Installed,
}

/// What a path says of a file, under one policy and in one snapshot.
pub(super) struct Names<'a> {
    policy: &'a Policy,
    layout: Layout<'a>,
}

impl<'a> Names<'a> {
    fn of(snapshot: &'a Snapshot, policy: &'a Policy) -> Self {
        let layout = |snapshot: &'a Snapshot| Layout::of(snapshot.files().iter().map(|file| file.path.as_str()));
        let layout = match &policy.trusted {
            Some(trusted) => layout(snapshot).vouched_by(layout(trusted)),
            None => layout(snapshot),
        };
        Self { policy, layout }
    }

    pub fn role(&self, path: &str) -> FileRole {
        self.policy.marks.apply(path, self.layout.role(path))
    }

    /// The outermost folder, or else the file, that keeps `path` from being parsed.
    pub fn left_out<'p>(&self, path: &'p str) -> Option<(&'p str, LeftOut)> {
        let exclude = &self.policy.settings.exclude;
        if !exclude.matches(path) {
            return self.layout.installed_in(path).map(|folder| (folder, LeftOut::Installed));
        }
        let folder = path.match_indices('/').find(|&(slash, _)| exclude.matches(&path[..slash]));
        Some((folder.map_or(path, |(slash, _)| &path[..=slash]), LeftOut::Excluded))
    }

    /// Whether source at this path would be the application's own.
    pub fn is_own(&self, path: &str) -> bool {
        self.left_out(path).is_none() && self.role(path) == FileRole::Application
    }

    pub fn package_of(&self, path: &str) -> &'a str {
        self.layout.package_of(path)
    }

    pub fn is_own_source(&self, path: &str) -> bool {
        Dialect::of_path(path).is_some() && self.is_own(path)
    }
}

impl<'a> Inventory<'a> {
    pub fn of(snapshot: &'a Snapshot, policy: &'a Policy) -> Self {
        let mut inventory = Self {
            snapshot,
            names: Names::of(snapshot, policy),
            sources: Vec::new(),
            texts: Vec::new(),
            holders: Vec::new(),
            links: Vec::new(),
            searched: Vec::new(),
            left_out: BTreeMap::new(),
            doubted_routes: BTreeSet::new(),
            key: Key::of(&[]),
        };
        snapshot.files().iter().for_each(|file| inventory.add(file));
        if let Some(trusted) = &policy.trusted {
            inventory.hold_to(trusted);
        }
        inventory.key = inventory.digest();
        inventory
    }

    fn add(&mut self, file: &'a File) {
        let (path, dialect) = (file.path.as_str(), Dialect::of_path(&file.path));
        if dialect.is_none() && file.is_media() {
            return;
        }
        let reason = self.names.left_out(path);
        if !matches!(reason, Some((_, LeftOut::Excluded))) {
            self.searched.push(file);
        }
        if reason.is_none() && file.is_link() {
            self.links.extend(links::destination(self.snapshot, file).map(|target| (file.path.clone(), target)));
        }
        match (reason, dialect) {
            (Some(reason), Some(_)) => *self.left_out.entry(reason).or_default() += 1,
            (Some(_), None) => {}
            (None, Some(dialect)) => {
                let is_claimed = self.names.policy.marks.apply(path, FileRole::Vendored) == FileRole::Application;
                let belief = if is_claimed { Belief::Doubted } else { Belief::Believed };
                self.sources.push(Source { file, dialect, role: self.names.role(path), belief });
            }
            (None, None) => {
                self.texts.extend(Project::reads_as_text(path).then_some(file));
                let holder = Holder::of_path(path).filter(|_| !file.is_link() && self.names.is_own(path));
                self.holders.extend(holder.map(|holder| (file, holder)));
            }
        }
    }

    /// What is application code in `trusted` stays so, whatever a change calls it or writes in it.
    fn hold_to(&mut self, trusted: &'a Snapshot) {
        let names = &self.names;
        let is_set_aside = |file: &File| self.source(&file.path).is_some_and(|it| it.role != FileRole::Application);
        let mut moved = renames(trusted, self.snapshot, is_set_aside);
        moved.retain(|(old, _)| names.is_own(&old.path));
        for source in &mut self.sources {
            let path = &source.file.path;
            let origin = moved.binary_search_by_key(&path, |(_, new)| &new.path).ok().map(|at| moved[at].0);
            if origin.is_some() {
                source.role = FileRole::Application;
            }
            source.belief = match origin.or(trusted.file(path)) {
                _ if matches!(source.belief, Belief::Doubted) => Belief::Doubted,
                Some(old) if old.id == source.file.id => Belief::Believed,
                Some(old) => Belief::IfAlso(old),
                None => Belief::Doubted,
            };
        }
    }

    pub fn doubt_routes(&mut self, routes: BTreeSet<(String, String)>) {
        self.doubted_routes = routes;
        self.key = self.digest();
    }

    /// Whether the analysis is given an editor's unsaved text.
    pub fn has_unsaved(&self) -> bool {
        self.sources.iter().map(|source| source.file).chain(self.texts.iter().copied()).any(File::is_unsaved)
    }

    pub fn source(&self, path: &str) -> Option<&Source<'a>> {
        self.sources.binary_search_by_key(&path, |source| &source.file.path).ok().map(|index| &self.sources[index])
    }

    /// SHA-256, since whoever writes a change chooses these paths, and would gain by giving it its base's key.
    fn digest(&self) -> Key {
        let mut listing = Vec::with_capacity((self.sources.len() + self.texts.len()) * 96);
        let mut list = |kind: u8, name: &str, content: &[u8]| {
            listing.push(kind);
            for part in [name.as_bytes(), content] {
                listing.extend_from_slice(&(part.len() as u32).to_le_bytes());
                listing.extend_from_slice(part);
            }
        };
        for Source { file, role, belief, .. } in &self.sources {
            list(*role as u8, &file.path, file.id.as_bytes());
            match belief {
                Belief::Believed => {}
                Belief::IfAlso(old) => list(b'b', &old.path, old.id.as_bytes()),
                Belief::Doubted => list(b'b', "", &[]),
            }
        }
        self.texts.iter().for_each(|file| list(b't', &file.path, file.id.as_bytes()));
        self.links.iter().for_each(|(link, target)| list(b'l', link, target.as_bytes()));
        self.doubted_routes.iter().for_each(|(route, path)| list(b'r', route, path.as_bytes()));
        Key::of(&[b"scan", &self.names.policy.rules.digest, &Sha256::digest(listing)])
    }
}

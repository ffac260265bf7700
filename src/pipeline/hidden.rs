//! The application code that a change puts where the analysis cannot follow.

use rustc_hash::FxHashSet;

use super::coverage::Comparison;
use super::evidence::Evidence;
use super::inventory::LeftOut;
use super::renames::renames;
use super::{Gap, catch_panic, parsing};
use crate::analysis::{EntryPoint, FileRole};
use crate::repo::{File, Snapshot};
use crate::rules::Rules;
use crate::syntax::{self, facts::Dialect};

/// Interpreters load these in place of source.
const COMPILED: [&str; 5] = ["pyc", "pyd", "so", "node", "wasm"];
/// Folders of installed code that only an import by path can reach.
const OFF_THE_SEARCH_PATH: [&str; 3] = [".yarn/", "bower_components/", "jspm_packages/"];

impl Comparison<'_> {
    /// With nothing to compare with, nothing has been hidden.
    pub(super) fn hidden(&self) -> Vec<Gap> {
        let Some(before) = self.trusted.as_ref().or(self.bases.first()) else { return Vec::new() };
        let files = self.tip.side.snapshot.files().iter();
        let mut gaps: Vec<Gap> = files.filter_map(|file| self.unread_code(file)).collect();
        gaps.extend(self.shadows());
        gaps.extend(self.unseen_frameworks(self.bases.first().unwrap_or(before)));
        if self.trusted.is_some() {
            gaps.extend(self.moved_out_of_sight(before));
        }
        gaps
    }

    fn is_changed(&self, file: &File) -> bool {
        self.earlier().all(|side| side.side.snapshot.file(&file.path).is_none_or(|old| old.id != file.id))
    }

    fn is_new(&self, path: &str) -> bool {
        self.earlier().all(|side| side.side.snapshot.file(path).is_none())
    }

    /// Whether some import of the application's holds this file's or folder's name.
    fn is_imported(&self, path: &str) -> bool {
        let name = path.trim_end_matches('/').rsplit('/').next().unwrap_or(path);
        let stem = name.split('.').find(|part| !part.is_empty()).unwrap_or(name);
        self.tip.scan.imported_names.binary_search_by_key(&stem, String::as_str).is_ok()
    }

    /// A changed file that is not parsed, and that the application may run all the same.
    fn unread_code(&self, file: &File) -> Option<Gap> {
        let path = file.path.as_str();
        if !file.is_link() && !self.is_changed(file) {
            return None;
        }
        let extension = path.rsplit_once('.').map_or("", |(_, extension)| extension);
        let reason = match self.tip.inventory.names.left_out(path) {
            Some((_, LeftOut::Excluded)) => return None,
            Some((folder, LeftOut::Installed)) => return self.installed(file, folder),
            None if file.is_link() => return self.link(file),
            None if Dialect::of_path(path).is_some() || !self.is_imported(path) => return None,
            // Its own repository checks its later commits.
            None if path.ends_with('/') => self.is_new(path).then_some("a new submodule")?,
            None if COMPILED.contains(&extension) => "compiled code",
            None => is_commonjs(&self.tip.side.snapshot, file, self.tip.rules.rules())
                .then_some("JavaScript under another extension")?,
        };
        Some(Gap::added(path, format!("{reason} that the application may import, and that bugb does not read")))
    }

    /// Any installed package may load any other, so only where it lies tells whether it runs.
    fn installed(&self, file: &File, folder: &str) -> Option<Gap> {
        let is_on_path = !OFF_THE_SEARCH_PATH.iter().any(|name| folder.ends_with(name));
        let may_run =
            self.is_imported(folder) || (is_on_path && self.tip.inventory.names.role(folder) == FileRole::Application);
        (self.trusted.is_some() && may_run && self.is_changed(file)).then(|| {
            Gap::added(folder, "installed packages that this change adds or edits, and that bugb does not read")
        })
    }

    /// Imports are followed through a link, so it hides code only if it leads to nothing that is parsed.
    fn link(&self, link: &File) -> Option<Gap> {
        let (inventory, snapshot) = (self.tip.inventory, &self.tip.side.snapshot);
        let is_source = Dialect::of_path(&link.path).is_some();
        if !(self.is_imported(&link.path) || inventory.names.is_own_source(&link.path)) {
            return None;
        }
        let target = inventory.links.iter().find(|(path, _)| *path == link.path).map(|(_, target)| target);
        let hides = match target.map(|path| (path, snapshot.file(path))) {
            Some((path, Some(file))) => {
                (self.is_changed(link) || self.is_changed(file))
                    && inventory.source(path).is_none()
                    && (is_source || is_commonjs(&self.tip.side.snapshot, file, self.tip.rules.rules()))
            }
            Some((path, None)) if !snapshot.under(&format!("{path}/")).is_empty() => {
                self.is_changed(link) && inventory.names.left_out(&format!("{path}/index.js")).is_some()
            }
            _ => self.is_changed(link),
        };
        hides.then(|| Gap::added(&link.path, "a link that the application may run, to code that bugb does not read"))
    }

    /// A new module with a library's name takes that library's routes, sinks and guards out of the analysis.
    fn shadows(&self) -> Vec<Gap> {
        let added = self.tip.scan.shadows.iter().filter(|(path, _)| self.is_new(path));
        let is_moved =
            |library: &String| self.earlier().any(|side| side.scan.shadows.iter().any(|it| it.1 == *library));
        let gap = |(path, library): &(String, String)| {
            Gap::added(path, format!("it hides the library `{library}`, so calls to that are not judged: rename it"))
        };
        added.filter(|(_, library)| !is_moved(library)).map(gap).collect()
    }

    /// Handlers that are still there, of a framework of which no entry point is seen any longer in their package.
    /// That is what an edit of a manifest does, or a way to make the application that bugb cannot follow.
    fn unseen_frameworks(&self, base: &Evidence) -> Vec<Gap> {
        let (tip, now) = (&self.tip, &self.tip.scan.analysis.entry_points);
        let package =
            |entry: &EntryPoint| (base.inventory.names.package_of(&entry.handler.path), entry.framework.clone());
        let packages: FxHashSet<_> = now.iter().map(package).collect();
        let mut settled: FxHashSet<&str> = now.iter().map(|entry| entry.handler.path.as_str()).collect();
        let mut gaps = Vec::new();
        for entry in &base.scan.analysis.entry_points {
            let path = entry.handler.path.as_str();
            if settled.contains(path) || !tip.is_application(path) || packages.contains(&package(entry)) {
                continue;
            }
            let name = entry.handler_name.rsplit('.').next().unwrap_or_default();
            let is_same_file =
                base.side.snapshot.file(path).map(|it| it.id) == tip.side.snapshot.file(path).map(|it| it.id);
            let keeps_handler = || {
                let facts = parsing::facts_of(&tip.side.snapshot, path, tip.rules, tip.store);
                facts.is_some_and(|facts| facts.functions.iter().skip(1).any(|it| it.header.name == name))
            };
            if is_same_file || (!name.is_empty() && keeps_handler()) {
                let (route, framework) = (entry.label(), &entry.framework);
                let reason = format!(
                    "the handler of {route} is still here, but bugb no longer sees any {framework} entry point"
                );
                gaps.push(Gap::added(path, reason));
                settled.insert(path);
            }
        }
        gaps
    }

    /// Application code that moves to a path at which it is not parsed.
    fn moved_out_of_sight(&self, before: &Evidence) -> Vec<Gap> {
        let is_unparsed = |file: &File| self.tip.inventory.source(&file.path).is_none();
        let moved = renames(&before.side.snapshot, &self.tip.side.snapshot, is_unparsed).into_iter();
        // A component that is ported to a framework's own type of file is named as such.
        let is_ported = |path: &str| [".md", ".mdx"].iter().any(|end| path.ends_with(end));
        moved
            .filter(|(old, new)| before.is_own_source(&old.path) && !is_ported(&new.path))
            .map(|(old, new)| Gap::added(&new.path, format!("it continues {}, where bugb does not read it", old.path)))
            .collect()
    }
}

/// Node runs a required file of any unknown extension as JavaScript.
pub(super) fn is_commonjs(snapshot: &Snapshot, file: &File, rules: &Rules) -> bool {
    if file.path.ends_with(".json") {
        return false;
    }
    // What cannot be read may be anything.
    let Ok(bytes) = snapshot.read(file) else { return !file.is_media() };
    let has = |word: &[u8]| memchr::memmem::find(&bytes, word).is_some();
    let is_no_code = || catch_panic(|| syntax::is_broken(&bytes, Dialect::JavaScript)).unwrap_or(false);
    if !(has(b"exports") || has(b"require")) || is_no_code() {
        return false;
    }
    let parsed = catch_panic(|| syntax::read_packed_facts(&bytes, Dialect::JavaScript, rules));
    match parsed {
        Ok(Ok(facts)) => facts.broken.is_empty() && (facts.functions.len() > 1 || !facts.imports.is_empty()),
        Ok(Err(_)) | Err(_) => has(b"module.exports") || has(b"require("),
    }
}

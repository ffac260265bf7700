//! Divides the entry points among assets: a router has its own, and lesser files share their folder's.

use std::collections::{BTreeMap, BTreeSet};

use super::words::{is_placeholder, spelling_path};
use crate::analysis::EntryKind;
use crate::triage::{Survey, Surveyed, distinct};

/// The sizes that a router may be asked to have, in handlers. The least that leaves few enough assets is taken.
const SIZES: [usize; 9] = [1, 2, 3, 4, 6, 9, 14, 20, 40];
const HANDLERS_PER_ASSET: usize = 6;
const ASSETS: (usize, usize) = (7, 14);
/// No folder with fewer handlers is an asset, unless it is at the top.
const SMALLEST_FOLDER: usize = 4;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject<'a> {
    /// An asset that the model has, by its canonical name.
    Declared(&'a str),
    Folder(&'a str),
    File(&'a str),
}

pub type Groups<'s> = BTreeMap<Subject<'s>, Vec<&'s Surveyed<'s>>>;
type Files<'s> = BTreeMap<&'s str, Vec<&'s Surveyed<'s>>>;

pub fn groups<'s>(survey: &'s Survey<'s>) -> Groups<'s> {
    let mut files = Files::new();
    for entry in survey.entries.iter().filter(|entry| entry.point.kind != EntryKind::Function) {
        files.entry(&entry.point.handler.path).or_default().push(entry);
    }
    // The size depends on the code alone, so that a second run finds the same routers.
    let most = (distinct(&survey.entries).len() / HANDLERS_PER_ASSET).clamp(ASSETS.0, ASSETS.1);
    let assets_at = |size: usize| {
        let (routers, lesser): (Files, Files) = files.clone().into_iter().partition(|(_, it)| is_router(it, size));
        routers.len() + by_folder(lesser, size).len()
    };
    let size = SIZES.into_iter().find(|&size| assets_at(size) <= most).unwrap_or(SIZES[SIZES.len() - 1]);

    let (mut groups, mut lesser, model) = (Groups::new(), Files::new(), survey.side.model);
    for (path, entries) in files {
        let stands_alone = is_router(&entries, size);
        // What a name in the definitions covers is settled, unless that is a whole folder and this a router in it.
        let folder = path.rsplit_once('/').and_then(|(folder, _)| model.assets_spelling(&format!("{folder}/")).next());
        for entry in entries {
            let by_folder_alone = entry.asset == folder && survey.cover().of_entry_itself(entry.point).is_none();
            match &entry.asset {
                Some(asset) if !(stands_alone && by_folder_alone) => {
                    groups.entry(Subject::Declared(asset)).or_default()
                }
                _ if stands_alone => groups.entry(Subject::File(path)).or_default(),
                _ => lesser.entry(path).or_default(),
            }
            .push(entry);
        }
    }
    groups.extend(by_folder(lesser, size));
    groups
}

/// The files that register the routes of a folder's asset from another file.
pub fn mounting_folders<'s>(groups: &Groups<'s>) -> BTreeSet<&'s str> {
    let in_folders = groups.iter().filter(|(subject, _)| matches!(subject, Subject::Folder(_))).flat_map(|(_, it)| it);
    let apart = in_folders.map(|it| it.point).filter(|it| it.registration.path != it.handler.path);
    apart.map(|it| it.registration.path.as_str()).collect()
}

/// A file that answers one path, whatever its methods, is a route and no router.
fn is_router(entries: &[&Surveyed], size: usize) -> bool {
    let handlers = distinct(entries.iter().copied());
    size == 1 || (handlers.len() >= size && handlers.iter().any(|it| it.point.route != handlers[0].point.route))
}

/// From the deepest folders up, each that has gathered enough files is an asset.
fn by_folder<'s>(files: Files<'s>, size: usize) -> Groups<'s> {
    let parent = |path: &'s str| path.rsplit_once('/').map_or("", |(folder, _)| folder);
    let mut waiting: BTreeMap<&str, Files> = BTreeMap::new();
    files.into_iter().for_each(|(path, entries)| drop(waiting.entry(parent(path)).or_default().insert(path, entries)));
    let mut groups = Groups::new();
    // A folder sorts before all that is in it.
    while let Some((folder, files)) = waiting.pop_last() {
        let is_enough =
            parent(folder).is_empty() || distinct(files.values().flatten().copied()).len() >= size.max(SMALLEST_FOLDER);
        let holds_all =
            |it: &&str| files.keys().all(|path| path.strip_prefix(*it).is_some_and(|rest| rest.starts_with('/')));
        let first = files.keys().next().copied().unwrap_or_default();
        let outwards = std::iter::successors(Some(parent(first)), |&it| (it != folder).then(|| parent(it)));
        let has_name = |it: &&str| spelling_path(it).is_some() && !is_placeholder(it.rsplit('/').next().unwrap_or(it));
        match outwards.filter(holds_all).find(has_name).filter(|_| is_enough && files.len() > 1) {
            Some(shared) => groups.entry(Subject::Folder(shared)).or_default().extend(files.into_values().flatten()),
            None if folder.is_empty() => groups.extend(files.into_iter().map(|(path, it)| (Subject::File(path), it))),
            None => waiting.entry(parent(folder)).or_default().extend(files),
        }
    }
    groups
}

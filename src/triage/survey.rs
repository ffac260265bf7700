//! One snapshot's entry points, laid beside its threat model.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::{Cover, Side};
use crate::analysis::{EntryKind, EntryPoint};
use crate::findings::Seats;
use crate::repo::Snapshot;

/// Who an entry point is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Audience {
    /// It belongs to a test, a library or a developer's script.
    Developers,
    /// It is marked or named as one that needs no sign-in.
    Everyone,
    Users,
}

pub struct Survey<'a> {
    pub side: Side<'a>,
    pub snapshot: &'a Snapshot,
    pub seats: Seats<'a>,
    /// The application's own.
    pub entries: Vec<Surveyed<'a>>,
}

pub struct Surveyed<'a> {
    pub point: &'a EntryPoint,
    pub is_meant_to_be_open: bool,
    /// The declared asset that covers it.
    pub asset: Option<String>,
    /// That, and the assets of the files that hold its queries and sinks.
    pub reaches: BTreeSet<String>,
}

impl<'a> Survey<'a> {
    /// There is an audience for each of the side's entry points.
    pub fn new(side: Side<'a>, snapshot: &'a Snapshot, audiences: &[Audience]) -> Self {
        let seats = Seats::of(side.model, side.entry_points);
        let (cover, mut files) = (Cover { model: side.model, seats: &seats }, FxHashMap::default());
        let own = side.entry_points.iter().zip(audiences).filter(|(_, audience)| **audience != Audience::Developers);
        let surveyed = |(point, audience): (&'a EntryPoint, &Audience)| {
            let asset = cover.of_entry(point);
            let touched = point.conduct.contacts.files.iter();
            let touched = touched.filter_map(|path| files.entry(*path).or_insert_with(|| cover.of_file(path)).clone());
            let reaches = touched.chain(asset.clone()).collect();
            Surveyed { point, is_meant_to_be_open: *audience == Audience::Everyone, asset, reaches }
        };
        let entries = own.map(surveyed).collect();
        Self { side, snapshot, seats, entries }
    }

    pub fn cover(&self) -> Cover<'_> {
        Cover { model: self.side.model, seats: &self.seats }
    }

    /// The entry points that each asset covers.
    pub fn by_asset(&self) -> BTreeMap<&str, Vec<&Surveyed<'a>>> {
        let mut covered: BTreeMap<&str, Vec<_>> = BTreeMap::new();
        for entry in &self.entries {
            entry.asset.iter().for_each(|asset| covered.entry(asset).or_default().push(entry));
        }
        covered
    }

    pub fn source(&self, path: &str) -> Option<String> {
        Some(crate::syntax::decode(&self.snapshot.read(self.snapshot.file(path)?).ok()?))
    }
}

impl Surveyed<'_> {
    /// Every path through it passes a guard.
    pub fn is_guarded(&self) -> bool {
        self.point.guards.iter().any(|guard| guard.on_every_path)
    }

    /// Whether the application itself has to ask who is calling.
    pub fn is_remote(&self) -> bool {
        matches!(self.point.kind, EntryKind::Http | EntryKind::Socket | EntryKind::Resolver)
            && self.point.method != "FIELD"
    }

    /// It has no guard at all, and nothing says why.
    pub fn is_unexplained(&self) -> bool {
        self.is_remote() && self.point.guards.is_empty() && !self.is_meant_to_be_open
    }

    /// One handler under several mounts has one.
    pub fn identity(&self) -> (&str, u32, &str) {
        (&self.point.handler.path, self.point.handler.span.line, &self.point.method)
    }
}

/// One entry point for each handler and method: the one with the shortest route.
pub fn distinct<'s, 'a>(entries: impl IntoIterator<Item = &'s Surveyed<'a>>) -> Vec<&'s Surveyed<'a>> {
    let mut entries: Vec<&Surveyed> = entries.into_iter().collect();
    entries.sort_by_key(|entry| (entry.identity(), entry.point.route.len()));
    entries.dedup_by_key(|entry| entry.identity());
    entries
}

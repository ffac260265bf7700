//! Gathers all that is known of some snapshots, from the cache where it can.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::change::Side;
use super::inventory::Inventory;
use super::jobs::{self, Job, Results};
use super::parsing::Parsed;
use super::policy::Policy;
use super::scan_result::Scan;
use super::searching::{self, Searched};
use super::{RuleSet, Run, timings};
use crate::analysis::{EntryPoint, FileRole};
use crate::repo::{File, ObjectId, Snapshot, Store};

pub(super) struct Gathered<'a> {
    sides: &'a [Side],
    pub inventories: Vec<Inventory<'a>>,
    scans: Vec<Arc<Scan>>,
    pub searched: Results<Searched>,
    parsed: Results<Parsed>,
    rules: &'a RuleSet,
    store: &'a Store,
}

/// All that is known of one snapshot.
#[derive(Clone, Copy)]
pub(super) struct Evidence<'a> {
    pub side: &'a Side,
    pub inventory: &'a Inventory<'a>,
    pub scan: &'a Arc<Scan>,
    pub searched: &'a Results<Searched>,
    /// The facts that this run loaded or parsed. The store cannot give the latter back until the run ends.
    pub parsed: &'a Results<Parsed>,
    pub rules: &'a RuleSet,
    pub store: &'a Store,
}

impl<'r> Run<'r> {
    /// `more` are other files to search for secrets along with the sides' own. The first `compared` sides are
    /// the tip and its bases.
    pub(super) fn gather<'a>(
        &mut self,
        sides: &'a [Side],
        compared: usize,
        more: impl Iterator<Item = Job<'a>>,
    ) -> Result<Gathered<'a>>
    where
        'r: 'a,
    {
        let (policy, store) = (self.policy, self.workspace.store());
        let mut inventories: Vec<Inventory> =
            sides.par_iter().map(|side| Inventory::of(&side.snapshot, policy)).collect();
        let more: Vec<Job> = more.collect();
        add_media(&mut inventories[..compared], &more, policy);
        let (jobs, caches) = (search_jobs(&inventories).chain(more), (&mut self.memory.searched, store));
        let searched = jobs::work_through(jobs, caches, (self.progress, "searching"), searching::search);
        timings::lap("searching for secrets");
        let (scans, parsed) = self.scan(&inventories, &searched)?;
        let gathered = Gathered { sides, inventories, scans, searched, parsed, rules: &policy.rules, store };
        gathered.remember_secrets();
        timings::lap("searching for secrets");
        Ok(gathered)
    }

    /// Analyses again each side that marks a route as public which the side at `trusted` does not, without that mark.
    pub(super) fn doubt_public_routes(&mut self, gathered: &mut Gathered, trusted: usize) -> Result<()> {
        let doubted = |at| -> BTreeSet<_> {
            let routes = gathered.evidence(at).public_routes_beyond(&gathered.evidence(trusted));
            routes.into_iter().map(|entry| (entry.label(), entry.handler.path.clone())).collect()
        };
        let doubted: Vec<_> = (0..gathered.sides.len()).map(doubted).collect();
        if doubted.iter().all(BTreeSet::is_empty) {
            return Ok(());
        }
        gathered.inventories.iter_mut().zip(doubted).for_each(|(inventory, routes)| inventory.doubt_routes(routes));
        (gathered.scans, gathered.parsed) = self.scan(&gathered.inventories, &gathered.searched)?;
        Ok(())
    }
}

impl<'a> Evidence<'a> {
    pub fn role(&self, path: &str) -> FileRole {
        let settled = self.scan.roles.binary_search_by_key(&path, |(path, _)| path).map(|at| self.scan.roles[at].1);
        settled.unwrap_or_else(|_| {
            self.inventory.source(path).map_or_else(|| self.inventory.names.role(path), |it| it.role)
        })
    }

    pub fn is_application(&self, path: &str) -> bool {
        self.role(path) == FileRole::Application
    }

    pub fn is_own_source(&self, path: &str) -> bool {
        self.inventory.source(path).is_some() && self.is_application(path)
    }

    /// The routes that are marked `@public-route` here and not in `other`.
    pub fn public_routes_beyond(&self, other: &Evidence) -> Vec<&'a EntryPoint> {
        let mut marked: FxHashMap<String, Vec<&EntryPoint>> = FxHashMap::default();
        other.scan.analysis.public_routes().for_each(|old| marked.entry(old.label()).or_default().push(old));
        let is_known = |entry: &EntryPoint| {
            marked.get(&entry.label()).into_iter().flatten().any(|old| {
                let has_moved = self.side.snapshot.file(&old.handler.path).is_none();
                old.handler.path == entry.handler.path || (has_moved && old.handler_name == entry.handler_name)
            })
        };
        self.scan.analysis.public_routes().filter(|entry| !is_known(entry)).collect()
    }
}

impl Gathered<'_> {
    pub fn evidence(&self, at: usize) -> Evidence<'_> {
        Evidence {
            side: &self.sides[at],
            inventory: &self.inventories[at],
            scan: &self.scans[at],
            searched: &self.searched,
            parsed: &self.parsed,
            rules: self.rules,
            store: self.store,
        }
    }
}

pub(super) fn search_jobs<'a>(inventories: &[Inventory<'a>]) -> impl Iterator<Item = Job<'a>> {
    inventories.iter().flat_map(|it| it.searched.iter().map(|file| Job::search(it.snapshot, file)))
}

/// Images, archives and the like are most of a repository's bytes, so those that a change leaves alone are not read.
fn add_media(compared: &mut [Inventory], sent: &[Job], policy: &Policy) {
    let sent: FxHashSet<ObjectId> = sent.iter().map(|job| job.file.id).collect();
    let snapshots: Vec<_> = compared.iter().map(|inventory| inventory.snapshot).collect();
    let is_wanted = |file: &&File| {
        let differs = |snapshot: &&Snapshot| snapshot.file(&file.path).is_none_or(|other| other.id != file.id);
        file.is_media()
            && (snapshots.len() == 1 || sent.contains(&file.id) || snapshots.iter().any(differs))
            && !policy.settings.exclude.matches(&file.path)
    };
    for inventory in compared {
        inventory.searched.extend(inventory.snapshot.files().iter().filter(is_wanted));
    }
}

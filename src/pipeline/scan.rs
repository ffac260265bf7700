//! Everything that follows from a snapshot's source, cached whole by the digest of that source.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use rayon::prelude::*;

use super::assembly::Assembly;
use super::inventory::{Inventory, Source};
use super::jobs::{self, Job, Results};
use super::memory::Layer;
use super::parsing::{self, Parsed};
use super::progress::Progress;
use super::runs::Sharing;
use super::scan_result::Scan;
use super::searching::Searched;
use super::{Run, timings};
use crate::analysis::{self, FileRole};
use crate::repo::Key;
use crate::syntax;
use crate::syntax::facts::Dialect;

/// Some scans, and the facts that were needed to make them.
type Scanned = (Vec<Arc<Scan>>, Results<Parsed>);

impl Run<'_> {
    /// One scan for each inventory. Those that are not cached share their facts and their runs.
    pub(super) fn scan(&mut self, inventories: &[Inventory], searched: &Results<Searched>) -> Result<Scanned> {
        let store = self.workspace.store();
        let is_first = |at: usize| inventories[..at].iter().all(|earlier| earlier.key != inventories[at].key);
        let distinct = inventories.iter().enumerate().filter(|&(at, _)| is_first(at));
        let remembered: Vec<_> = distinct.map(|(_, it)| (it, self.memory.scans.get(it.key))).collect();
        let mut scans: Vec<(&Inventory, Option<Arc<Scan>>)> = remembered
            .into_par_iter()
            .map(|(it, scan)| (it, scan.or_else(|| jobs::load(store, it.key)).filter(|scan| scan.still_holds(it))))
            .collect();

        timings::lap("reading earlier results");
        let uncached: Vec<&Inventory> = scans.iter().filter(|(_, scan)| scan.is_none()).map(|(it, _)| *it).collect();
        let (fresh, facts) = self.scan_afresh(&uncached, searched)?;
        let mut fresh = fresh.into_iter();
        for (inventory, scan) in &mut scans {
            let scan = scan.get_or_insert_with(|| fresh.next().expect("there is one for each that was not cached"));
            self.memory.scans.insert(inventory.key, scan.clone());
            if !inventory.has_unsaved() {
                self.memory.runs.release(inventory.key);
                if self.memory.scans.release(inventory.key) {
                    jobs::save(store, inventory.key, scan);
                }
            }
        }
        timings::lap("writing the cache");
        let scans = inventories.iter().filter_map(|inventory| self.memory.scans.get(inventory.key)).collect();
        self.memory.scans.end_round();
        Ok((scans, facts))
    }

    fn scan_afresh(&mut self, inventories: &[&Inventory], searched: &Results<Searched>) -> Result<Scanned> {
        if inventories.is_empty() {
            return Ok(Scanned::default());
        }
        let (store, progress, rules) = (self.workspace.store(), self.progress, self.policy.rules.rules());
        let digest = &self.policy.rules.digest;
        let job = |snapshot, file, key| Job::search(snapshot, file).quoting(key, searched);
        let jobs = inventories.iter().flat_map(|it| {
            it.sources
                .iter()
                .map(|source| job(it.snapshot, source.file, parsing::facts_key(source.file, source.dialect, digest)))
        });
        let parsed = AtomicUsize::new(0);
        let parse = |job: &Job| {
            parsed.fetch_add(1, Ordering::Relaxed);
            let dialect = Dialect::of_path(&job.file.path).expect("only source files are parsed");
            Ok(syntax::read_facts(&job.read()?, dialect, rules).map(Arc::new))
        };
        let sources = inventories.iter().flat_map(|it| &it.sources).filter(|it| it.role == FileRole::Application);
        let prepare = || analysis::prepare(sources.map(|source| source.dialect), rules);
        let fetch_runs = || (self.sharing != Sharing::None).then(|| self.memory.runs.fetch(self.workspace));
        let (facts, _) = rayon::join(
            || jobs::work_through(jobs, (&mut self.memory.facts, store), (progress, "parsing"), parse),
            || rayon::join(prepare, fetch_runs),
        );
        timings::note_parsed(parsed.into_inner(), facts.len());
        let jobs = inventories
            .iter()
            .flat_map(|it| it.texts.iter().map(|file| job(it.snapshot, file, parsing::text_key(file))));
        let decode = |job: &Job| Ok(Arc::from(syntax::decode(&job.read()?)));
        let texts = jobs::work_through(jobs, (&mut self.memory.texts, store), (progress, "reading"), decode);

        timings::lap("parsing and reading facts");
        let (request, policy) = (self.request, self.policy);
        request.still_wanted()?;
        progress.stage("analysing", inventories.len());
        let analyse = |inventory: &&Inventory| {
            let unpack = |&Source { file, dialect, .. }: &Source| {
                let key = Key::of(&[b"packed", &[dialect as u8], digest, file.id.as_bytes()]);
                let job = Job::search(inventory.snapshot, file).quoting(key, searched);
                let parse = |job: &Job| Ok(syntax::read_packed_facts(&job.read()?, dialect, rules).map(Arc::new));
                let caches = (&mut Layer::default(), store);
                jobs::work_through([job].into_iter(), caches, (&Progress::start(false), ""), parse)[&key].clone()
            };
            let assembly = Assembly { inventory, policy, store, facts: &facts, texts: &texts, unpack: &unpack };
            let (mut scan, mut project) = assembly.finish();
            project.cancel = request.cancel.clone();
            timings::lap("resolving imports");
            scan.analysis = self.memory.runs.analyse(inventory.key, &project, &policy.rules, self.sharing)?;
            // What was cut short must never be cached.
            request.still_wanted()?;
            let scan = Arc::new(scan);
            self.memory.scans.insert(inventory.key, scan.clone());
            self.memory.scans.withhold(inventory.key);
            progress.step();
            Ok(scan)
        };
        // The tip comes last, since its runs are the ones to keep.
        let mut scans: Vec<_> = inventories.iter().rev().map(analyse).collect::<Result<_>>()?;
        scans.reverse();
        Ok((scans, facts))
    }
}

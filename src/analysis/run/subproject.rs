//! One subproject's facts: from the archive if none of its files has changed, and otherwise by loading it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::archive::{Contents, Volume};
use super::entry::run_all;
use super::reuse::{EarlierVolume, Ran, Reuse, Unpacked, Work};
use super::stores::{Further, add_further_runs, follow_stores, keep_stored, stores_written};
use crate::analysis::domain::{fingerprint, sharing};
use crate::analysis::facts::{EntryFacts, Resources, Seen, SnapshotFacts, Store};
use crate::analysis::link::{self, Linked, background, undeclared};
use crate::analysis::program::Program;
use crate::analysis::program::project::FileRole;

/// It goes through [`Self::open`], [`Self::check`], [`Self::run`] and [`Self::finish`], beside the others.
pub struct Subproject<'a> {
    program: &'a Program<'a>,
    earlier: Option<EarlierVolume<'a>>,
    state: State<'a>,
}

enum State<'a> {
    Stored(Box<Stored>),
    Loaded(Box<Loaded<'a>>),
}

/// What the earlier analysis came to.
struct Stored {
    first: Vec<EntryFacts>,
    further: Vec<Option<EntryFacts>>,
    summary: Summary,
}

/// All that a subproject comes to besides its runs.
#[derive(Serialize, Deserialize)]
struct Summary {
    /// The stores that it reads and others write.
    given: Vec<Store>,
    stores: Vec<Store>,
    loading: Seen,
    resources: Resources,
}

struct Loaded<'a> {
    linked: Linked<'a>,
    reuse: Reuse<'a>,
    first: Vec<Ran>,
}

pub struct Finished {
    pub facts: SnapshotFacts,
    pub volume: Option<Arc<Volume>>,
    pub work: Work,
}

impl<'a> Subproject<'a> {
    pub fn open(program: &'a Program<'a>, earlier: Option<EarlierVolume<'a>>) -> Self {
        let stored = earlier.filter(|it| !it.is_checked).and_then(|earlier| Stored::of(program, earlier));
        let state = stored.map_or_else(|| State::Loaded(Loaded::of(program, earlier)), State::Stored);
        Self { program, earlier, state }
    }

    /// Finds out which of its earlier runs still hold.
    pub fn check(&mut self) {
        if let State::Loaded(loaded) = &mut self.state {
            loaded.reuse.check(&loaded.linked.world);
        }
    }

    /// Gives each entry point its first run.
    pub fn run(&mut self) {
        if let State::Loaded(loaded) = &mut self.state {
            loaded.run();
        }
    }

    pub fn first_runs(&self) -> Vec<&EntryFacts> {
        match &self.state {
            State::Stored(stored) => stored.first.iter().collect(),
            State::Loaded(loaded) => loaded.first.iter().map(|run| &run.facts).collect(),
        }
    }

    /// Follows the stores that it writes, and the `given` ones, which it reads and others write.
    pub fn finish(self, given: Vec<Store>) -> Finished {
        match (self.state, self.earlier) {
            (State::Stored(stored), Some(earlier)) if stored.summary.given == given => stored.finish(earlier.archive),
            (State::Stored(_), earlier) => {
                let mut loaded = Loaded::of(self.program, earlier);
                loaded.reuse.check(&loaded.linked.world);
                loaded.run();
                loaded.finish(given, earlier)
            }
            (State::Loaded(loaded), earlier) => loaded.finish(given, earlier),
        }
    }
}

/// A fingerprint of all that its analysis is given.
fn inputs_of(program: &Program, earlier: EarlierVolume) -> u64 {
    fingerprint((earlier.rules, program.fingerprint()))
}

impl Stored {
    fn of(program: &Program, earlier: EarlierVolume) -> Option<Box<Self>> {
        let volume = earlier.archive;
        let contents = volume.contents.as_ref().filter(|it| it.inputs == inputs_of(program, earlier))?;
        let runs: FxHashMap<_, _> = volume.runs.iter().map(|run| (run.key, run)).collect();
        let facts = |key: &u64| sharing::decode::<EntryFacts>(&runs.get(key)?.facts);
        let further = |further: &Option<Further<u64>>| {
            let Some(Further { run, limits }) = further else { return Some(None) };
            let mut run = facts(run)?;
            keep_stored(&mut run.seen);
            Some(Some(Further { run, limits: limits.clone() }.with_limits()))
        };
        Some(Box::new(Self {
            first: contents.first.par_iter().map(facts).collect::<Option<_>>()?,
            further: contents.further.par_iter().map(further).collect::<Option<_>>()?,
            summary: sharing::decode(&contents.summary)?,
        }))
    }

    fn finish(self, volume: &Arc<Volume>) -> Finished {
        let work = Work::of_stored(volume);
        Finished { facts: self.summary.with(self.first, self.further), volume: Some(volume.clone()), work }
    }
}

impl Summary {
    fn with(self, mut entries: Vec<EntryFacts>, further: Vec<Option<EntryFacts>>) -> SnapshotFacts {
        add_further_runs(&mut entries, further);
        SnapshotFacts { entries, stores: self.stores, loading: self.loading, resources: self.resources }
    }
}

impl<'a> Loaded<'a> {
    /// Loading uses one core. If another is free, it decodes what loading and the runs will ask for.
    fn of(program: &'a Program<'a>, earlier: Option<EarlierVolume<'a>>) -> Box<Self> {
        let (is_loading, unpacked) = (AtomicBool::new(true), Unpacked::none_of(earlier));
        let load = || {
            let linked = link::load(program);
            is_loading.store(false, Ordering::Relaxed);
            linked
        };
        let decode = || {
            let is_wanted = || is_loading.load(Ordering::Relaxed);
            let own = program.project.units.iter().rev().filter(|unit| unit.role == FileRole::Application);
            let modules = own.clone().flat_map(|unit| unit.facts.functions.first());
            modules.take_while(|_| is_wanted()).for_each(|module| _ = module.body());
            unpacked.fill_while(earlier, is_wanted);
            own.flat_map(|unit| &unit.facts.functions).take_while(|_| is_wanted()).for_each(|it| _ = it.body());
        };
        let linked = rayon::join(load, decode).0;
        Box::new(Self { linked, reuse: Reuse::new(earlier, unpacked), first: Vec::new() })
    }

    fn run(&mut self) {
        let Linked { world, plans, .. } = &mut self.linked;
        if world.program.is_cancelled() {
            return;
        }
        let spare = plans.extract_if(.., |plan| plan.is_spare).collect();
        self.first = run_all(world, plans.iter().collect(), &[], &self.reuse);
        let more = undeclared(world, spare, self.first.iter().map(|run| &run.facts));
        self.first.extend(run_all(world, more.iter().collect(), &[], &self.reuse));
        plans.extend(more);
    }

    fn finish(self, given: Vec<Store>, earlier: Option<EarlierVolume>) -> Finished {
        let Self { linked: Linked { world, mut plans, loading, resources }, reuse, first } = self;
        let (mut known, mut further) = (FxHashSet::default(), Vec::new());
        let stores = first.iter().flat_map(|run| stores_written(&run.facts.seen)).chain(given.iter().copied());
        let mut stores: Vec<_> = stores.filter(|store| known.insert(*store)).collect();
        if !stores.is_empty() && !world.program.is_cancelled() {
            plans.extend(background(&world));
            further = follow_stores(&world, &plans, &mut stores, &first, &reuse);
        }
        let summary = Summary { given, stores, loading, resources };
        let contents = earlier.map(|earlier| Contents {
            inputs: inputs_of(world.program, earlier),
            first: first.iter().map(Ran::key).collect(),
            further: further.iter().map(|it| it.as_ref().map(|it| it.map(Ran::key))).collect(),
            summary: sharing::encode(&summary),
        });
        let (volume, work) = reuse.finish(&world, contents);
        let further =
            further.into_iter().map(|it| it.map(|it| Further { run: it.run.facts, limits: it.limits }.with_limits()));
        let facts = summary.with(first.into_iter().map(|run| run.facts).collect(), further.collect());
        Finished { facts, volume: volume.map(Arc::new), work }
    }
}

//! A snapshot in, findings and assessments out: the one path that every way in calls.

mod assembly;
mod censored;
mod change;
mod conclusion;
mod coverage;
mod engagement;
mod entitlement_history;
mod evaluate;
mod evidence;
mod hidden;
mod inert;
mod inventory;
mod jobs;
mod links;
mod marks;
mod memory;
mod outcome;
mod own_rows;
mod panics;
mod parsing;
mod policy;
mod progress;
mod renames;
mod roles;
mod rule_set;
mod runs;
mod scan;
mod scan_result;
mod scripts;
mod searching;
mod sent_secrets;
mod sights;
mod switches;
pub mod timings;
mod unproved;
mod weakened;

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
pub use change::{Change, Push};
use change::{Origin, Plan, Side};
use coverage::Comparison;
use evidence::Evidence;
pub use inert::is_inert;
use memory::Layer;
pub use outcome::*;
pub use panics::catch_panic;
use policy::Policy;
use progress::Progress;
use rayon::prelude::*;
pub use rule_set::RuleSet;
use runs::Sharing;
use sent_secrets::History;

use crate::analysis::{Cancel, POOL};
use crate::repo::{Buffers, Workspace};
use crate::syntax::secrets::reported;

pub struct Options {
    /// Use the cache on disk.
    pub cache: bool,
    /// Show a progress bar on a terminal when a run is long.
    pub progress: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub change: Change,
    /// Laid over the working tree.
    pub buffers: Buffers,
    /// Report only on these files and folders, given from the root. Empty for all.
    pub paths: Vec<String>,
    /// Changed application code that could not be analysed stops the change.
    pub strict: bool,
    pub policy_from: Option<String>,
    /// Also use what only this checkout knows: imported results, probes' results and submitted reports.
    pub local: bool,
    /// A scope file to use in place of the snapshot's own.
    pub scope: Option<std::path::PathBuf>,
    /// A further model, by its path and text, which `explain` tries out.
    pub tried_model: Option<crate::rules::RuleFile>,
    /// Set from another thread, it ends the run early with an error.
    pub cancel: Cancel,
}

impl Request {
    /// The working tree, with all that this checkout knows.
    pub fn local(scope: Option<std::path::PathBuf>) -> Self {
        Self { local: true, scope, ..Self::default() }
    }

    fn still_wanted(&self) -> Result<()> {
        ensure!(!self.cancel.is_set(), "the run was cancelled");
        Ok(())
    }
}

/// It remembers its last runs, so a backend should keep one for as long as it lives.
pub struct Pipeline {
    workspace: Workspace,
    options: Options,
    memory: Mutex<Memory>,
}

#[derive(Default)]
struct Memory {
    rules: Option<Arc<RuleSet>>,
    facts: Layer<parsing::Parsed>,
    texts: Layer<Arc<str>>,
    searched: Layer<searching::Searched>,
    scans: Layer<Arc<scan_result::Scan>>,
    scripts: Layer<bool>,
    runs: runs::Runs,
}

/// The snapshots of one request: the tip, then the bases, then the one that `--policy-from` names.
struct Sides {
    all: Vec<Side>,
    bases: usize,
}

impl Sides {
    fn tip(&self) -> &Side {
        &self.all[0]
    }

    /// The position of the snapshot that `--policy-from` names.
    fn trusted(&self) -> Option<usize> {
        Some(self.bases + 1).filter(|&at| at < self.all.len())
    }
}

/// What the stages of one request share.
struct Run<'a> {
    workspace: &'a Workspace,
    request: &'a Request,
    policy: &'a Policy,
    memory: &'a mut Memory,
    progress: &'a Progress,
    sharing: Sharing,
}

impl Pipeline {
    pub fn new(workspace: Workspace, options: Options) -> Self {
        let workspace = if options.cache { workspace.with_cache() } else { workspace };
        Self { workspace, options, memory: Mutex::default() }
    }

    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    pub fn run(&self, request: &Request) -> Result<Outcome> {
        let memory = &mut *self.memory.lock().unwrap_or_else(PoisonError::into_inner);
        // Parsing and the analysis need the deep stacks of the pool's threads.
        let outcome = POOL.install(|| catch_panic(|| self.run_with(request, memory)));
        timings::lap("triage");
        if let Ok(Ok(_)) = outcome {
            memory.runs.save(&self.workspace);
        }
        if !reported::is_empty() {
            self.workspace.store().withdraw(|entry| !reported::places_in(entry).is_empty());
        }
        self.workspace.store().flush();
        timings::lap("writing the cache");
        outcome.map_err(anyhow::Error::msg)?
    }

    fn run_with(&self, request: &Request, memory: &mut Memory) -> Result<Outcome> {
        let (workspace, progress) = (&self.workspace, Progress::start(self.options.progress));
        let open_all = |origins: Vec<&Origin>| -> Result<Vec<Side>> {
            origins.into_par_iter().map(|origin| origin.open(workspace, &request.buffers)).collect()
        };
        let mut plan = Plan::of(&request.change, workspace)?;
        timings::lap("finding the commits");
        let trusted = request.policy_from.as_ref().map(|revision| Origin::named(workspace.require_git()?, revision));
        let trusted = trusted.transpose().context("--policy-from")?;
        let mut all = open_all([&plan.tip].into_iter().chain(&plan.bases).chain(&trusted).collect())?;

        let governing = &all[if trusted.is_some() { all.len() - 1 } else { 0 }];
        let policy = Policy::read(&governing.snapshot, memory.rules.clone(), request.tried_model.clone());
        let policy = if governing.commit.is_some() {
            policy.with_context(|| format!("in {}", governing.name))?
        } else {
            policy?
        };
        let policy = Policy { trusted: trusted.map(|_| governing.snapshot.clone()), ..policy };
        memory.rules = Some(policy.rules.clone());
        if plan.bases.is_empty() {
            plan = plan.with_stand_in(&policy.settings, workspace)?;
            all.splice(1..1, open_all(plan.bases.iter().collect())?);
        }
        let sides = Sides { all, bases: plan.bases.len() };
        timings::lap("listing files");
        // Fingerprints would not withstand an author who set out to make a change look like its base.
        let shares_runs = self.options.cache && request.policy_from.is_none();
        let sharing = if shares_runs { Sharing::TakesAndLeaves } else { Sharing::None };
        Run { workspace, request, policy: &policy, memory, progress: &progress, sharing }.outcome(&plan, &sides)
    }
}

impl Run<'_> {
    fn outcome(&mut self, plan: &Plan, sides: &Sides) -> Result<Outcome> {
        let policy = self.policy;
        // An editor runs on every keystroke, and has no line on which to show what only history holds.
        let history = if self.request.buffers.is_empty() {
            History::read(self.workspace, &plan.sent)?
        } else {
            History::default()
        };
        let mut gathered = self.gather(&sides.all, 1 + sides.bases, history.jobs(policy))?;
        if self.sharing == Sharing::TakesAndLeaves {
            self.sharing = Sharing::Takes;
        }
        if let Some(trusted) = sides.trusted() {
            self.doubt_public_routes(&mut gathered, trusted)?;
        }
        self.request.still_wanted()?;
        let mut leaks = self.leaks(&history, &gathered)?;
        let evidence = |at: usize| gathered.evidence(at);
        let base_evidence: Vec<Evidence> = (1..=sides.bases).map(evidence).collect();
        let (tip, others) = rayon::join(
            || evidence(0).evaluate_change(&base_evidence, std::mem::take(&mut leaks.findings)),
            || (1..sides.all.len()).map(|at| evidence(at).evaluate()).collect::<Result<Vec<_>>>(),
        );
        let (mut bases, (tip, mut gaps)) = (others?, tip?);
        timings::lap("comparing with the base");
        let comparison = Comparison { tip: evidence(0), bases: &base_evidence, trusted: sides.trusted().map(evidence) };
        let scripts = self.unread_scripts(&sides.tip().snapshot, &comparison.tip.inventory.holders);
        gaps.extend(scripts.into_iter().map(|(path, reason)| comparison.gap(path, reason, true)));
        let mut outcome = Outcome {
            tip,
            trusted: bases.split_off(sides.bases).pop(),
            bases,
            past: Vec::new(),
            cut_short: Vec::new(),
            assessments: Vec::new(),
            novelty: Vec::new(),
            gate: Default::default(),
            coverage: comparison.coverage(gaps),
            notices: [plan.notices(), policy.idle_exclusions(&sides.tip().snapshot, &sides.all[1..=sides.bases])]
                .concat(),
            paths: self.request.paths.iter().filter(|path| !path.is_empty()).cloned().collect(),
            settings: policy.settings.clone(),
            rules: policy.rules.clone(),
            local: Default::default(),
        };
        outcome.notices.extend(own_rows::notices(&evidence(0), &base_evidence));
        // A base keeps its own: when a change mends a flow and leaves the match, that must find its partner.
        crate::findings::drop_covered_matches(&mut outcome.tip.findings);
        leaks.add_to(&mut outcome);
        self.recall_entitlements(&mut outcome)?;
        outcome.engage(self.request, self.workspace)?;
        self.recall_decisions(&mut outcome)?;
        outcome.conclude(self.request, &leaks.reasons);
        if outcome.trusted.is_none() {
            outcome.gate.lifted.extend(policy.switched_off(evidence(0), &base_evidence));
        }
        Ok(outcome)
    }
}

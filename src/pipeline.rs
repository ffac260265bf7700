//! A snapshot in, findings and assessments out: the one path that every way in calls.

mod outcome;
mod rule_set;
mod threads;

use anyhow::Result;
pub use outcome::*;
pub use rule_set::RuleSet;
pub use threads::catch_panic;

use crate::repo::{Buffers, Workspace};

pub struct Options {
    /// Use the cache on disk.
    pub cache: bool,
    /// Show a progress bar on a terminal when a run is long.
    pub progress: bool,
}

/// What to analyse, and against what.
#[derive(Clone, Debug, Default)]
pub enum Change {
    /// The working tree, with no base.
    #[default]
    Everything,
    /// One commit, with no base.
    Commit(String),
    /// The index against `HEAD`.
    Staged,
    /// The working tree against a revision.
    Since(String),
    /// The working tree against what a push of `HEAD` would be compared with.
    Unpushed,
    /// `A..B` or `A...B`.
    Range(String),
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
}

impl Request {
    /// The working tree, with all that this checkout knows.
    pub fn local(scope: Option<std::path::PathBuf>) -> Self {
        Self { local: true, scope, ..Self::default() }
    }
}

/// It remembers its last runs, so a backend should keep one for as long as it lives.
pub struct Pipeline {
    workspace: Workspace,
}

impl Pipeline {
    pub fn new(workspace: Workspace, _options: Options) -> Self {
        threads::start_pool();
        Self { workspace }
    }

    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    pub fn run(&self, _request: &Request) -> Result<Outcome> {
        todo!()
    }
}

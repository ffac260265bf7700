//! From a catalog and its clones to the pushes that are replayed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::catalog::{self, Case};
use crate::git::{Commit, Repository};
use crate::scratch::{Range, Scratch};
use crate::{draw, names, text};

/// The least number of ordinary pushes for each positive in a full run.
pub const QUOTA: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// The fix's tree to its parent's
    Revert,
    /// The vulnerable file arrives as new code
    Fresh,
    /// The fixed file arrives as new code
    Fixed,
    /// A commit that is no fix
    Ordinary,
}

impl std::fmt::Display for Mode {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&format!("{self:?}").to_lowercase())
    }
}

pub const POSITIVE_MODES: [Mode; 3] = [Mode::Revert, Mode::Fresh, Mode::Fixed];

/// Names one push, in every run.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PushId {
    pub repo: String,
    pub mode: Mode,
    /// The advisory, or an ordinary push's commit.
    pub subject: String,
}

impl std::fmt::Display for PushId {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let subject = if self.mode == Mode::Ordinary { text::short(&self.subject) } else { &self.subject };
        write!(formatter, "{} {subject} {}", self.repo, self.mode)
    }
}

pub struct Push<'a> {
    pub case: &'a Case,
    pub mode: Mode,
    /// For an ordinary push: its place among its case's, and the commit.
    pub drawn: Option<(usize, Commit)>,
}

impl Push<'_> {
    pub fn id(&self) -> PushId {
        let subject = self.drawn.as_ref().map_or(&self.case.advisory, |(_, commit)| &commit.id);
        PushId { repo: self.case.repo.clone(), mode: self.mode, subject: subject.clone() }
    }

    pub fn build(&self, scratch: &Scratch) -> Result<Range> {
        let case = self.case;
        let between = |from: &str, to: &str| scratch.anonymous_range(&scratch.tree_of(from)?, &scratch.tree_of(to)?);
        let file_arrives = |commit: &str| {
            let tree = scratch.tree_of(commit)?;
            scratch.anonymous_range(&scratch.edit_tree(&tree, &case.path, None)?, &tree)
        };
        match (&self.drawn, self.mode) {
            (Some((_, commit)), _) => between(&commit.parent, &commit.id),
            (None, Mode::Fresh) => file_arrives(&case.parent),
            (None, Mode::Fixed) => file_arrives(&case.fix),
            (None, _) => between(&case.fix, &case.parent),
        }
    }
}

/// One repository's share of the benchmark.
pub struct Plan<'a> {
    pub repo: &'a str,
    pub repository: Repository,
    pub pushes: Vec<Push<'a>>,
}

impl Plan<'_> {
    pub fn drawn_commits(&self) -> Vec<String> {
        self.pushes.iter().filter_map(|push| Some(push.drawn.as_ref()?.1.id.clone())).collect()
    }
}

#[derive(clap::Args)]
pub struct Inputs {
    /// The catalog: one case a line, as JSON
    pub catalog: PathBuf,
    /// The folder that holds each clone, at OWNER+NAME/repo
    #[arg(long, value_name = "DIR")]
    pub repos: PathBuf,
}

impl Inputs {
    pub fn cases(&self) -> Result<Vec<Case>> {
        let cases = catalog::load(&self.catalog)?;
        ensure!(!cases.is_empty(), "{} lists no case", self.catalog.display());
        Ok(cases)
    }

    pub fn open(&self, repo: &str) -> Result<Repository> {
        let path = names::clone_path(&self.repos, repo);
        ensure!(path.exists(), "the repository is missing from {} (`bugb-bench clone` fetches it)", path.display());
        Repository::open(&path)
    }

    /// Plans each of `repos`, or names everything that is missing from them.
    pub fn plan<'a>(&self, cases: &'a [Case], repos: &[&'a str], draw: DrawSettings) -> Result<Vec<Plan<'a>>> {
        let plan = |&repo: &&'a str| self.plan_repository(cases, repo, draw).context(repo.to_owned());
        let plans: Vec<Result<Plan>> = repos.par_iter().map(plan).collect();
        let faults: Vec<String> = plans.iter().filter_map(|plan| Some(format!("{:#}", plan.as_ref().err()?))).collect();
        ensure!(faults.is_empty(), "the benchmark cannot run whole:\n  {}", faults.join("\n  "));
        plans.into_iter().collect()
    }

    fn plan_repository<'a>(&self, cases: &'a [Case], repo: &'a str, draw: DrawSettings) -> Result<Plan<'a>> {
        let repository = self.open(repo)?;
        let own: Vec<&Case> = cases.iter().filter(|case| case.repo == repo).collect();
        let mut pushes = Vec::new();
        let mut seats = Vec::new();
        for &case in own.iter().filter(|case| case.exclusion().is_none()) {
            case.excerpts(&repository).with_context(|| case.advisory.clone())?;
            pushes.extend(POSITIVE_MODES.map(|mode| Push { case, mode, drawn: None }));
            seats.extend((0..draw.quota(case)).map(|rank| (rank, case)));
        }
        // Dealt in turn, so that a short history is shared evenly between its cases.
        seats.sort_by_key(|&(rank, _)| rank);
        let commits = draw::ordinary_commits(&repository, &own, draw.seed, seats.len())?;
        let ordinary = |((rank, case), commit)| Push { case, mode: Mode::Ordinary, drawn: Some((rank, commit)) };
        pushes.extend(seats.into_iter().zip(commits).map(ordinary));
        Ok(Plan { repo, repository, pushes })
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, clap::Args)]
pub struct DrawSettings {
    /// The seed of the draw of ordinary pushes
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// Ordinary pushes to draw for each positive
    #[arg(long, default_value_t = QUOTA as u16, value_parser = clap::value_parser!(u16).range(QUOTA as i64..))]
    pub negatives: u16,
}

impl DrawSettings {
    pub fn quota(self, case: &Case) -> usize {
        usize::from(self.negatives) + case.extra_ordinary.unwrap_or(0)
    }
}

/// One of N parts. A repository stays in one part, with its cache.
#[derive(Clone, Copy)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl FromStr for Shard {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.split_once('/').map(|(index, count)| (index.parse(), count.parse())) {
            Some((Ok(index), Ok(count))) if 1 <= index && index <= count => Ok(Self { index, count }),
            _ => bail!("expected I/N with I from 1 to N, such as 2/4"),
        }
    }
}

/// The repositories of the cases that count, in order of name.
pub fn repositories(cases: &[Case], shard: Option<Shard>) -> Vec<&str> {
    let all: BTreeSet<&str> = cases.iter().filter(|case| case.exclusion().is_none()).map(|case| &*case.repo).collect();
    let Shard { index, count } = shard.unwrap_or(Shard { index: 1, count: 1 });
    all.into_iter().skip(index - 1).step_by(count).collect()
}

pub fn set_name(catalog: &Path) -> String {
    catalog.file_stem().unwrap_or_default().display().to_string()
}

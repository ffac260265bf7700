//! Secrets that a change's commits add and take out again. History is published too.

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::evaluate::secret_finding;
use super::evidence::{Gathered, search_jobs};
use super::files::Job;
use super::policy::Policy;
use crate::findings::Finding;
use crate::repo::{File, ObjectId, Snapshot, Workspace};

/// Only so many of a change's commits are searched, the newest first.
pub(super) const MAX_COMMITS: usize = 2000;

/// The files that each commit adds or changes, oldest commit first.
pub(super) struct History(Vec<(ObjectId, Snapshot)>);

impl History {
    /// The tip's own commit is passed over, since all its files are searched anyway.
    pub fn read(workspace: &Workspace, commits: &[ObjectId], tip: Option<ObjectId>) -> Result<Self> {
        let added = |&id: &ObjectId| match workspace.require_git()?.commit(id)? {
            Some(commit) if Some(id) != tip => Ok((id, workspace.added_by(&commit)?)),
            _ => Ok((id, Snapshot::default())),
        };
        Ok(Self(commits.par_iter().take(MAX_COMMITS).rev().map(added).collect::<Result<_>>()?))
    }

    pub fn jobs<'a>(&'a self, policy: &'a Policy) -> impl Iterator<Item = (ObjectId, Job<'a>)> {
        let is_searched = |file: &&File| !file.is_media() && !policy.settings.exclude.matches(&file.path);
        self.0.iter().flat_map(move |(commit, added)| {
            added.files().iter().filter(is_searched).map(|file| (*commit, Job::search(added, file)))
        })
    }

    /// Each secret that no side has, once, and by its stem the commit that adds it.
    pub fn secrets(&self, sides: &Gathered, policy: &Policy) -> Result<(FxHashMap<String, ObjectId>, Vec<Finding>)> {
        let (searched, present) = (&sides.searched, search_jobs(&sides.inventories));
        let secrets = |job: Job| job.secrets(searched);
        if self.jobs(policy).all(|(_, job)| secrets(job).is_empty()) {
            return Ok(Default::default());
        }
        let mut known: FxHashSet<&str> = present.flat_map(secrets).map(|secret| secret.shape.as_str()).collect();
        let (mut added_in, mut found) = (FxHashMap::default(), Vec::new());
        for (commit, job) in self.jobs(policy) {
            for secret in secrets(job).iter().filter(|secret| known.insert(&secret.shape)) {
                let mut finding = secret_finding(&job.file.path, secret, policy.rules.catalogue())?;
                finding.fix += " It is only in history now, so rewrite the unpushed commit that adds it.";
                added_in.insert(finding.identity.stem.clone(), commit);
                found.push(finding);
            }
        }
        Ok((added_in, found))
    }
}

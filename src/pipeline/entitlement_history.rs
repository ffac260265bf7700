//! Finds the commits in which hand-written entitlements were written, to learn what their guards tested then.
//!
//! Comparing with a push's base would notice a widened guard only once. History keeps the entitlement stale.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use memchr::memmem;
use sha2::{Digest, Sha256};

use super::change::{Origin, Side};
use super::{Evaluated, Outcome, Run, jobs, parsing};
use crate::repo::{Commit, File, Git, Key, Snapshot};
use crate::syntax::{self, facts::Dialect};
use crate::threats::{Citation, FileModel, Located, ThreatModel, speaks_for_project};
use crate::triage::entitlement::{Pin, earlier_version, entitlements, needs_history};
use crate::triage::ledger;

/// How many edits of one annotation are followed back.
const MAX_EDITS: usize = 50;

/// The last change to some lines.
#[derive(serde::Serialize, serde::Deserialize)]
struct Blame {
    commit: String,
    time: i64,
}

impl Run<'_> {
    /// Fills in `outcome.past` and `outcome.cut_short`.
    pub(super) fn recall_entitlements(&mut self, outcome: &mut Outcome) -> Result<()> {
        let Some(git) = self.workspace.git() else { return Ok(()) };
        let mut wanted: Vec<(String, String)> = Vec::new();
        // A base's entitlement may have been stale already, which matters when the change renews or removes it.
        for side in [outcome.trusted.as_ref().unwrap_or(&outcome.tip)].into_iter().chain(&outcome.bases) {
            let recalled = wanted.len();
            for (located, claim) in entitlements(&side.model) {
                let id = ledger::id_of(claim);
                if wanted[..recalled].iter().any(|(known, _)| *known == id) || !needs_history(located, side.side()) {
                    continue;
                }
                match self.citing_commits(git, located, side) {
                    Ok((commits, is_whole)) => {
                        outcome.cut_short.extend((!is_whole).then(|| id.clone()));
                        wanted.extend(commits.into_iter().map(|commit| (id.clone(), commit)));
                    }
                    Err(error) => {
                        outcome.notices.push(format!(
                            "the history of the @entitles at {} could not be read: {error:#}",
                            located.at()
                        ));
                        outcome.cut_short.push(id);
                    }
                }
            }
        }
        outcome.notices.dedup();
        let evaluated = self.evaluate_commits(git, wanted.iter().map(|(_, commit)| commit.as_str()))?;
        outcome.past = wanted.iter().map(|(id, commit)| (id.clone(), evaluated[commit.as_str()].clone())).collect();
        Ok(())
    }

    /// The commit that wrote the annotation, and each later one that changed its citation, the oldest first. It also
    /// says whether the first of them is surely where the annotation began.
    fn citing_commits(&self, git: &Git, located: &Located, side: &Evaluated) -> Result<(Vec<String>, bool)> {
        let head = if side.commit.is_some() { side.commit } else { git.resolve("HEAD")?.map(|head| head.id) };
        let mut next = head.map(|commit| (commit.to_string(), located.path.clone()));
        let mut versions: Vec<(Option<Citation>, String)> = Vec::new();
        let (mut is_cut, has_own_pin) = (false, Pin::split_from(located.text()).0.is_some());
        for _ in 0..MAX_EDITS {
            let Some((commit, path)) = next.take() else { break };
            let model = self.annotations_in(&self.workspace.commit(&git.require(&commit)?)?, &path)?;
            let Some(version) = earlier_version(located, &side.model, &model) else { break };
            let (blame, cited) = (self.blame(git, &commit, version)?, Citation::first_in(version.text()));
            let writing = git.require(&blame.commit)?;
            versions.pop_if(|(later, _)| *later == cited);
            versions.push((cited, blame.commit));
            // A pin says all that there is to know of the guard before it.
            if has_own_pin || Pin::split_from(version.text()).0.is_none() {
                is_cut = git.is_cut_at(&writing);
                next = if is_cut { None } else { self.version_before(git, &writing, located, side)? };
            }
        }
        Ok((versions.into_iter().rev().map(|(_, commit)| commit).collect(), !is_cut && next.is_none()))
    }

    /// The parent of `commit` and the file there with an earlier version of the annotation. It may have been edited as
    /// it moved to another file, which blame does not see through.
    fn version_before(
        &self,
        git: &Git,
        commit: &Commit,
        located: &Located,
        side: &Evaluated,
    ) -> Result<Option<(String, String)>> {
        for parent in commit.parents.iter().filter_map(|&parent| git.commit(parent).transpose()) {
            let parent = parent?;
            let replaced = self.workspace.replaced_by(commit, &parent)?;
            let mut files: Vec<&File> =
                replaced.files().iter().filter(|file| speaks_for_project(&file.path) && !file.is_media()).collect();
            files.sort_by_key(|file| file.path != located.path);
            replaced.prefetch(files.iter().copied());
            let may_hold_one =
                |file: &&File| replaced.read(file).is_ok_and(|it| memmem::find(&it, b"@entitles").is_some());
            for file in files.into_iter().filter(may_hold_one) {
                if earlier_version(located, &side.model, &self.annotations_in(&replaced, &file.path)?).is_some() {
                    return Ok(Some((parent.id.to_string(), file.path.clone())));
                }
            }
        }
        Ok(None)
    }

    /// It takes a process, so it is asked of git only once.
    fn blame(&self, git: &Git, commit: &str, located: &Located) -> Result<Blame> {
        let (span, store) = (located.annotation.span, self.workspace.store());
        let asked = format!("{commit} {} {} {:?} {}", span.line, span.end_line, located.path, git.shallow_ends());
        let key = Key::of(&[b"blame", &Sha256::digest(asked)]);
        let ask = || blame(git, commit, located).inspect(|blame| jobs::save(store, key, blame));
        jobs::load(store, key).map_or_else(ask, Ok)
    }

    fn annotations_in(&self, snapshot: &Snapshot, path: &str) -> Result<ThreatModel> {
        let Some(file) = snapshot.file(path) else { return Ok(ThreatModel::default()) };
        let model = match Dialect::of_path(path) {
            Some(_) => parsing::facts_of(snapshot, path, &self.policy.rules, self.workspace.store())
                .map(|facts| FileModel::of_source(&facts))
                .unwrap_or_default(),
            None => FileModel::of_text(path, &syntax::decode(&snapshot.read(file)?)),
        };
        Ok(ThreatModel::new([(path.to_owned(), model)]))
    }

    pub(super) fn side_of(&self, commit: &Commit) -> Result<Side> {
        Origin::Commit(commit.id.short(), commit.clone()).open(self.workspace, &self.request.buffers)
    }

    fn evaluate_commits<'c>(
        &mut self,
        git: &Git,
        commits: impl Iterator<Item = &'c str>,
    ) -> Result<BTreeMap<&'c str, Arc<Evaluated>>> {
        let open = |commit| Ok((commit, Origin::named(git, commit)?.open(self.workspace, &self.request.buffers)?));
        let sides: BTreeMap<&str, Side> = commits.map(open).collect::<Result<_>>()?;
        if sides.is_empty() {
            return Ok(BTreeMap::new());
        }
        let (commits, sides): (Vec<&str>, Vec<Side>) = sides.into_iter().unzip();
        let gathered = self.gather(&sides, 0, std::iter::empty())?;
        let evaluate = |at| Ok((commits[at], Arc::new(gathered.evidence(at).evaluate()?)));
        (0..commits.len()).map(evaluate).collect()
    }
}

/// It looks through reindented lines, renamed files, and lines that moved from one file to another.
fn blame(git: &Git, commit: &str, located: &Located) -> Result<Blame> {
    let lines = format!("-L{},{}", located.annotation.span.line, located.annotation.span.end_line);
    let options = ["-c", "core.quotePath=false", "blame", "--line-porcelain", "-w", "-M", "-C", "--ignore-revs-file="];
    let output = git.run(&[&options[..], &["--no-textconv", &lines, commit, "--", &located.path]].concat())?;
    let mut blames: Vec<Blame> = Vec::new();
    let mut starts_record = true;
    for line in output.lines() {
        let (field, value) = line.split_once(' ').unwrap_or((line, ""));
        match (blames.last_mut(), field) {
            _ if starts_record => blames.push(Blame { commit: field.to_owned(), time: 0 }),
            (Some(blame), "committer-time") => blame.time = value.parse().unwrap_or(0),
            _ => {}
        }
        starts_record = line.starts_with('\t');
    }
    // A citation usually closes the text, so of two changes in one second the lower line's is taken.
    blames.into_iter().max_by_key(|blame| blame.time).context("git blame printed nothing")
}

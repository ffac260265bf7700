//! Tells, without listing either tree, that a push changes nothing which a report could speak of.

use anyhow::Result;

use super::change::Push;
use super::hidden::is_commonjs;
use super::jobs::Job;
use super::outcome::Outcome;
use super::searching;
use super::sent_secrets::History;
use crate::analysis::Project;
use crate::proof::scope;
use crate::repo::{Commit, File, ReadError, Snapshot, Workspace};
use crate::rules::Rules;
use crate::threats::Claim;

/// Documents, styles, data and pictures. No file of another type is taken to be inert.
const EXTENSIONS: &[&str] = &[
    "md", "markdown", "rst", "adoc", "txt", "css", "scss", "sass", "less", "csv", "json", "lock", "po", "pot", "yaml",
    "yml", "svg", "png", "jpg", "jpeg", "gif", "webp", "ico",
];

impl Outcome {
    /// Whether its reports would be the same had the change been empty, but for the commits that they name.
    pub fn owes_nothing_to_its_change(&self) -> bool {
        self.bases.len() == 1
            && self.tip.is_as_if_alone
            && self.novelty.iter().all(Option::is_none)
            && self.coverage.gaps().all(|gap| !gap.changed)
            && self.gate.lifted.is_empty()
            && self.notices.is_empty()
            && !self.tip.snapshot.may_lack_files()
            // Whether an entitlement is stale depends on the base.
            && !self.tip.model.annotations.iter().any(|it| matches!(it.claim(), Claim::Entitles(_)))
            // Media are searched only by the change that touches them.
            && self.tip.findings.iter().all(|it| self.tip.snapshot.file(&it.place.path).is_some_and(|it| !it.is_media()))
    }
}

/// Whether both ends of the push differ from `known` only in inert files, and it sends no secret. `gaps` are the paths
/// that the coverage of `known` names.
pub fn is_inert(workspace: &Workspace, push: &Push, known: &Commit, gaps: &[String]) -> Result<bool> {
    let ([base], []) = (&push.bases[..], &push.sent.objects[..]) else { return Ok(false) };
    let mut changes = Vec::new();
    for end in [&push.tip, base] {
        let (old, new) = (workspace.replaced_by(end, known)?, workspace.replaced_by(known, end)?);
        let is_kept = |file: &File| new.file(&file.path).is_some();
        let is_named = |file: &File| gaps.iter().any(|gap| file.path.starts_with(gap));
        if !(old.files().iter().all(is_kept) && new.files().iter().all(|file| is_plain(file) && !is_named(file))) {
            return Ok(false);
        }
        changes.extend([old, new]);
    }
    let (history, rules) = (History::read(workspace, &push.sent)?, Rules::load(&[])?);
    let may_run = |snapshot: &Snapshot| snapshot.files().iter().any(|file| is_commonjs(snapshot, file, &rules));
    Ok(!history.has_secret_in_message()
        && !changes.iter().any(may_run)
        && changes.iter().chain(history.snapshots()).all(says_nothing))
}

fn is_plain(file: &File) -> bool {
    let path = file.path.to_ascii_lowercase();
    path.rsplit_once('.').is_some_and(|(_, extension)| EXTENSIONS.contains(&extension))
        && !(file.is_link() || path.starts_with(".bugb") || path == scope::FILE_NAME || Project::reads_as_text(&path))
}

/// Whether each file can be read, and holds no secret and no annotation.
fn says_nothing(snapshot: &Snapshot) -> bool {
    let search = |file| -> Result<_, ReadError> { searching::search(&Job::search(snapshot, file)) };
    snapshot.files().iter().all(|file| !file.is_link() && matches!(search(file), Ok(None)))
}

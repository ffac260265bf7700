//! The secrets in all that a change sends beside its tip: earlier commits, messages, tags and Git LFS files.

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::evaluate::secret_finding;
use super::evidence::{Gathered, search_jobs};
use super::jobs::{self, Job};
use super::memory::Layer;
use super::policy::Policy;
use super::roles::{self, Layout};
use super::{Gap, Outcome, Run};
use crate::analysis::FileRole;
use crate::findings::Finding;
use crate::repo::{Commit, File, Key, Object, ObjectId, ReadError, Sent, Snapshot, Workspace};
use crate::syntax::facts::{Dialect, QuickMatch};
use crate::syntax::{self, secrets};

/// What is sent, the oldest commit first.
#[derive(Default)]
pub(super) struct History {
    files: Vec<(Carrier, Snapshot)>,
    /// The secrets in messages and in the names of files.
    messages: Vec<(Carrier, QuickMatch)>,
    held: Option<Vec<Commit>>,
}

/// What brings a secret to the remote.
#[derive(Clone)]
enum Carrier {
    Commit(ObjectId),
    LargeFile(ObjectId),
    FileName(ObjectId),
    CommitMessage(ObjectId),
    TagMessage(String),
    Tagged(String),
}

/// What the search of a [`History`] adds to the findings of the tip and its bases.
#[derive(Default)]
pub(super) struct Leaks {
    /// Each secret that is sent, that the remote lacks and that the tip does not have, once.
    pub findings: Vec<Finding>,
    /// For each of those, by its digest, how it is sent.
    pub reasons: FxHashMap<String, String>,
    /// The digests of the secrets that a base may have, though this remote does not.
    unheld: FxHashSet<String>,
    /// What is sent and could not be searched.
    gaps: Vec<Gap>,
}

impl Leaks {
    /// A secret is old only where the remote has it, so the bases lose the others.
    pub fn add_to(&mut self, outcome: &mut Outcome) {
        outcome.coverage.not_analysed.append(&mut self.gaps);
        let count = |outcome: &Outcome| outcome.bases.iter().map(|base| base.findings.len()).sum::<usize>();
        let before = count(outcome);
        for base in &mut outcome.bases {
            base.findings.retain(|finding| finding.secret_digest().is_none_or(|digest| !self.unheld.contains(digest)));
        }
        if count(outcome) < before {
            let notice = "this remote is not known to have the base, so the base's secrets count as new. If it does \
                          have them, run `git fetch` on it and push again";
            outcome.notices.push(notice.to_owned());
        }
    }
}

impl History {
    pub fn read(workspace: &Workspace, sent: &Sent) -> Result<Self> {
        let parts: Vec<Self> =
            sent.commits.par_iter().rev().map(|&id| Self::of_commit(workspace, id)).collect::<Result<_>>()?;
        let mut history = Self { held: sent.held.clone(), ..Self::default() };
        for part in parts {
            history.files.extend(part.files);
            history.messages.extend(part.messages);
        }
        for (name, object) in &sent.objects {
            let tagged = Carrier::Tagged(name.clone());
            match *object {
                Object::Tag(id) => history.add_message(workspace, id, Carrier::TagMessage(name.clone()))?,
                Object::Tree(id) => history.files.push((tagged, workspace.folder(id)?)),
                Object::Blob(id) => history.files.push((tagged, workspace.lone_file(format!("tag/{name}"), id))),
            }
        }
        Ok(history)
    }

    fn of_commit(workspace: &Workspace, id: ObjectId) -> Result<Self> {
        let mut history = Self::default();
        if let Some(commit) = workspace.require_git()?.commit(id)? {
            let added = workspace.added_by(&commit)?;
            let in_names = added.files().iter().flat_map(|file| secrets::find(&file.path));
            history.messages.extend(in_names.map(|secret| (Carrier::FileName(id), secret)));
            history.files = vec![(Carrier::LargeFile(id), added.large_files()), (Carrier::Commit(id), added)];
            history.add_message(workspace, id, Carrier::CommitMessage(id))?;
        }
        Ok(history)
    }

    /// The headers are searched too: a token can be pasted as an author's name.
    fn add_message(&mut self, workspace: &Workspace, id: ObjectId, carrier: Carrier) -> Result<()> {
        let text = workspace.require_git()?.text_of(id)?;
        let (headers, message) = text.split_once("\n\n").unwrap_or((&text, ""));
        let found = secrets::find(headers).into_iter().chain(secrets::find(message));
        self.messages.extend(found.map(|secret| (carrier.clone(), secret)));
        Ok(())
    }

    pub fn has_secret_in_message(&self) -> bool {
        !self.messages.is_empty()
    }

    pub fn snapshots(&self) -> impl Iterator<Item = &Snapshot> {
        self.files.iter().map(|(_, snapshot)| snapshot)
    }

    pub fn jobs<'a>(&'a self, policy: &'a Policy) -> impl Iterator<Item = Job<'a>> {
        self.carried(policy).map(|(_, job)| job)
    }

    fn carried<'a>(&'a self, policy: &'a Policy) -> impl Iterator<Item = (&'a Carrier, Job<'a>)> {
        let is_searched = |file: &&File| !policy.settings.exclude.matches(&file.path);
        self.files.iter().flat_map(move |(carrier, added)| {
            added.files().iter().filter(is_searched).map(move |file| (carrier, Job::search(added, file)))
        })
    }
}

impl Carrier {
    /// A message is in no file, so it is given a path that names it.
    fn path(&self) -> String {
        match self {
            Self::Commit(id) | Self::LargeFile(id) | Self::FileName(id) | Self::CommitMessage(id) => {
                format!("commit/{}", id.short())
            }
            Self::TagMessage(name) | Self::Tagged(name) => format!("tag/{name}"),
        }
    }

    fn reason(&self) -> String {
        match self {
            Self::Commit(id) => {
                format!("commit {} adds it; a later one removes it, but history is published too", id.short())
            }
            Self::LargeFile(id) => format!("commit {} adds it, in a file that Git LFS uploads", id.short()),
            Self::FileName(id) => format!("it is in the name of a file that commit {} adds", id.short()),
            Self::CommitMessage(id) => format!("it is in the message of commit {}", id.short()),
            Self::TagMessage(name) => format!("it is in the message of the tag {name}"),
            Self::Tagged(name) => format!("it is in a file that {name} names"),
        }
    }

    fn fix(&self) -> &'static str {
        match self {
            Self::Commit(_) => " It is only in history now, so rewrite the unpushed commit that adds it.",
            Self::LargeFile(_) | Self::FileName(_) => " Rewrite the unpushed commit that adds the file.",
            Self::CommitMessage(_) => " Reword the commit with `git commit --amend` or `git rebase -i`.",
            Self::TagMessage(_) | Self::Tagged(_) => " Delete the tag, and make it again without the secret.",
        }
    }
}

fn digest(found: &QuickMatch) -> Option<&str> {
    found.secret.as_ref().map(|secret| secret.digest.as_str())
}

impl Run<'_> {
    pub(super) fn leaks(&mut self, history: &History, sides: &Gathered) -> Result<Leaks> {
        let policy = self.policy;
        let keys = self.keys_in_code(history, sides);
        let mut leaks = Leaks::default();
        let mut sent: Vec<(&Carrier, String, &QuickMatch)> = Vec::new();
        for (carrier, job) in history.carried(policy) {
            let in_code = keys.get(&self.keys_job(job).key).into_iter().flatten().flatten();
            let found = job.secrets(&sides.searched).iter().chain(in_code);
            sent.extend(found.map(|secret| (carrier, job.file.path.clone(), secret)));
            leaks.gaps.extend(unsearched(carrier, job, sides));
        }
        sent.extend(history.messages.iter().map(|(carrier, secret)| (carrier, carrier.path(), secret)));
        if sent.is_empty() {
            return Ok(leaks);
        }

        let mut known = sides.secrets_of(0);
        match &history.held {
            None => known.extend((1..sides.inventories.len()).flat_map(|at| sides.secrets_of(at))),
            Some(commits) => {
                let held = self.secrets_of_commits(commits)?;
                let digests = sent.iter().filter_map(|(.., secret)| digest(secret));
                leaks.unheld = digests.filter(|digest| !held.contains(*digest)).map(str::to_owned).collect();
                known.extend(held);
            }
        }
        for (carrier, path, secret) in sent {
            let Some(digest) = digest(secret).filter(|digest| known.insert((*digest).to_owned())) else { continue };
            let mut finding = secret_finding(&path, secret, policy.rules.catalogue())?;
            finding.fix += carrier.fix();
            leaks.reasons.insert(digest.to_owned(), carrier.reason());
            leaks.findings.push(finding);
        }
        Ok(leaks)
    }

    fn keys_job<'a>(&self, search: Job<'a>) -> Job<'a> {
        let dialect = Dialect::of_path(&search.file.path).map_or(u8::MAX, |dialect| dialect as u8);
        Job { key: Key::of(&[b"keys", &[dialect], &self.policy.rules.digest, search.file.id.as_bytes()]), ..search }
    }

    /// The signing keys and the like that would stop a push, in the versions of source files that are sent.
    fn keys_in_code(&self, history: &History, sides: &Gathered) -> jobs::Results<Vec<QuickMatch>> {
        let (tip, layout, rules) = (sides.evidence(0), Layout::of(std::iter::empty()), self.policy.rules.rules());
        let can_stop = |path: &str| {
            Dialect::of_path(path).is_some()
                && tip.is_application(path)
                && layout.installed_in(path).is_none()
                && layout.role(path) == FileRole::Application
                && !roles::is_for_development(path)
        };
        // The tip's own matches are findings already, unless a base that the remote lacks makes them old.
        let is_settled = |file: &File| {
            history.held.is_none() && tip.side.snapshot.file(&file.path).is_some_and(|own| own.id == file.id)
        };
        let jobs = history.jobs(self.policy).filter(|job| !is_settled(job.file) && can_stop(&job.file.path));
        let search = |job: &Job| {
            let dialect = Dialect::of_path(&job.file.path).expect("only source files are parsed");
            Ok(syntax::certain_secrets(&job.read()?, dialect, rules))
        };
        let caches = (&mut Layer::default(), self.workspace.store());
        jobs::work_through(jobs.map(|job| self.keys_job(job)), caches, (self.progress, "searching"), search)
    }

    fn secrets_of_commits(&mut self, commits: &[Commit]) -> Result<FxHashSet<String>> {
        let mut digests = FxHashSet::default();
        for commit in commits {
            let side = [self.side_of(commit)?];
            digests.extend(self.gather(&side, 1, std::iter::empty())?.secrets_of(0));
        }
        Ok(digests)
    }
}

/// The tip's coverage names its own files.
fn unsearched(carrier: &Carrier, job: Job, sides: &Gathered) -> Option<Gap> {
    let failure = sides.searched[&job.key].as_ref().err()?;
    let has_no_content = matches!(failure, jobs::Failure::Read(ReadError::Link | ReadError::Submodule));
    let is_at_tip = sides.inventories[0].snapshot.file(&job.file.path).is_some_and(|own| own.id == job.file.id);
    let reason = format!("not searched for secrets in {}: {failure}", carrier.path().replacen('/', " ", 1));
    (!has_no_content && !is_at_tip).then(|| Gap::added(&job.file.path, reason))
}

impl Gathered<'_> {
    /// The digests of all the secrets that one side has.
    fn secrets_of(&self, at: usize) -> FxHashSet<String> {
        let tokens = search_jobs(&self.inventories[at..=at]).flat_map(|job| job.secrets(&self.searched));
        let in_code = self.evidence(at).scan.matches.iter().map(|(_, matched, _)| matched);
        tokens.chain(in_code).filter_map(digest).map(str::to_owned).collect()
    }

    /// Reads the value at each secret's span, so that no output and no entry of the cache repeats it.
    pub(super) fn remember_secrets(&self) {
        let any_token = self.searched.values().flatten().flatten().any(|text| !text.secrets.is_empty());
        let mut read = FxHashSet::default();
        for (at, inventory) in self.inventories.iter().enumerate() {
            let mut by_file: FxHashMap<&str, Vec<&QuickMatch>> = FxHashMap::default();
            for job in search_jobs(&self.inventories[at..=at]).take_while(|_| any_token) {
                job.secrets(&self.searched).iter().for_each(|it| by_file.entry(&job.file.path).or_default().push(it));
            }
            for (path, matched, _) in self.evidence(at).scan.matches.iter().filter(|it| it.1.secret.is_some()) {
                by_file.entry(path).or_default().push(matched);
            }
            let files = by_file.iter().filter_map(|(path, found)| Some((inventory.snapshot.file(path)?, found)));
            let unread: Vec<_> = files.filter(|(file, _)| read.insert(file.id)).collect();
            let values: Vec<String> =
                unread.into_par_iter().flat_map_iter(|(file, found)| values(inventory.snapshot, file, found)).collect();
            if !values.is_empty() {
                // A password that is also a folder's name is no secret there, and reports need their paths.
                let paths: String = inventory.snapshot.files().iter().flat_map(|file| [&file.path, "\n"]).collect();
                let is_a_name = |value: &str| value.len() < 24 && paths.contains(value);
                secrets::reported::remember(values.iter().map(String::as_str).filter(|value| !is_a_name(value)));
            }
        }
    }
}

fn values(snapshot: &Snapshot, file: &File, found: &[&QuickMatch]) -> Vec<String> {
    let spans: Vec<_> = found.iter().filter_map(|found| found.secret.as_ref()?.span).collect();
    let Some(Ok(bytes)) = (!spans.is_empty()).then(|| snapshot.read(file)) else { return Vec::new() };
    let text = syntax::decode(&bytes);
    let lines = syntax::Lines::of(&text);
    spans.into_iter().filter_map(|span| lines.text(span)).map(str::to_owned).collect()
}

//! What a push sends to one remote. Another remote's having a commit does not make it known to this one.

use anyhow::{Context, Result};

use super::id::Kind;
use super::{Commit, Git, ObjectId, RefUpdate};

const TRACKING: &str = "refs/remotes/";

/// The commits that one remote is known to have, by their tips.
pub struct Holdings {
    tips: Vec<ObjectId>,
    /// The tips that the remote itself has named, for the refs being pushed.
    old_tips: Vec<Commit>,
    /// No remote-tracking ref has anything more.
    is_all: bool,
}

/// All that is to be searched for secrets beside the tip's own files.
#[derive(Clone, Debug, Default)]
pub struct Sent {
    /// Newest first.
    pub commits: Vec<ObjectId>,
    /// The annotated tags, and the files and folders that refs name directly, each with its ref's name.
    pub objects: Vec<(String, Object)>,
    /// Where the remote's history ends, if it lacks some of what the bases have.
    pub held: Option<Vec<Commit>>,
}

#[derive(Clone, Copy, Debug)]
pub enum Object {
    Tag(ObjectId),
    Tree(ObjectId),
    Blob(ObjectId),
}

impl Sent {
    pub fn of_commits(commits: Vec<ObjectId>) -> Self {
        Self { commits, ..Self::default() }
    }
}

impl Git {
    /// `remote` is a name or an address, as git gives it to the hook. Without one, every remote counts.
    pub fn holdings(&self, remote: Option<&str>, updates: &[RefUpdate]) -> Result<Holdings> {
        let old_tips = self.commits(updates.iter().filter_map(|update| update.old))?;
        let all = self.refs(TRACKING)?;
        let under = |name: &str| -> Vec<(&str, ObjectId)> {
            let prefix = format!("{TRACKING}{name}/");
            all.iter().filter_map(|(full, id)| Some((full.strip_prefix(&prefix)?, *id))).collect()
        };
        let mut own = remote.map_or_else(|| all.iter().map(|(_, id)| ("", *id)).collect(), under);
        if let Some(address) = remote.filter(|_| own.is_empty() && !all.is_empty()) {
            own = self.remote_at(address)?.map_or(Vec::new(), |name| under(&name));
        }
        for update in updates {
            let branch = update.name.strip_prefix("refs/heads/").unwrap_or(&update.name);
            let Some(&(_, tracked)) = own.iter().find(|(name, _)| *name == branch) else { continue };
            if self.falls_short_of(update.old, tracked)? {
                // Other branches are deleted and rewritten all the time. If the main one is not as it was last
                // seen, the name now stands for another repository.
                let alike: Vec<&str> = own.iter().filter(|(_, id)| *id == tracked).map(|(name, _)| *name).collect();
                let is_main = matches!(branch, "main" | "master") || (alike.len() == 2 && alike.contains(&"HEAD"));
                own.retain(|(name, _)| !is_main && *name != branch);
            }
        }
        let tips = own.iter().map(|(_, id)| *id).chain(old_tips.iter().map(|old| old.id)).collect();
        Ok(Holdings { tips, is_all: own.len() == all.len(), old_tips })
    }

    /// Whether the remote's tip lacks a commit. One that was never fetched is taken to be ahead of it.
    fn falls_short_of(&self, tip: Option<ObjectId>, commit: ObjectId) -> Result<bool> {
        let Some(tip) = tip else { return Ok(true) };
        Ok(tip != commit && self.commit(tip)?.is_some() && !self.is_ancestor(commit, tip)?)
    }

    fn remote_at(&self, address: &str) -> Result<Option<String>> {
        let listing = self.program.ask(&["config", "--get-regexp", r"^remote\..*\.url$"])?.unwrap_or_default();
        let name =
            |line: &str| Some(line.strip_prefix("remote.")?.strip_suffix(address)?.strip_suffix(".url ")?.into());
        Ok(listing.lines().find_map(name))
    }

    /// The refs whose names start with `prefix`, by their full names.
    fn refs(&self, prefix: &str) -> Result<Vec<(String, ObjectId)>> {
        let quick = |library: &git2::Repository| -> Option<Vec<_>> {
            let entry = |reference: git2::Reference| {
                let id = reference.target().or_else(|| reference.resolve().ok()?.target())?;
                Some((String::from_utf8_lossy(reference.name_bytes()).into_owned(), id.into()))
            };
            Some(library.references_glob(&format!("{prefix}*")).ok()?.flatten().filter_map(entry).collect())
        };
        if let Some(refs) = self.library().and_then(|library| quick(&library)) {
            return Ok(refs);
        }
        let listing = self.run(&["for-each-ref", "--format=%(refname) %(objectname)", prefix])?;
        let entry =
            |line: &str| line.split_once(' ').and_then(|(name, id)| Some((name.into(), ObjectId::from_hex(id)?)));
        Ok(listing.lines().filter_map(entry).collect())
    }

    /// What `refs` send. `unpublished` are those of their commits that no remote has.
    pub fn sent(&self, refs: &[(String, ObjectId)], unpublished: Vec<ObjectId>, remote: &Holdings) -> Result<Sent> {
        let mut sent = Sent::of_commits(unpublished);
        let mut tips = Vec::new();
        for (name, id) in refs {
            let mut next = Some(*id);
            while let Some(id) = next.take() {
                let object = match self.kind(id).with_context(|| format!("cannot read object {id}"))? {
                    Kind::Commit => {
                        tips.push(id);
                        break;
                    }
                    Kind::Tree => Object::Tree(id),
                    Kind::Blob => Object::Blob(id),
                    Kind::Tag => {
                        let text = self.text_of(id)?;
                        let target = text.lines().next().and_then(|line| line.strip_prefix("object "));
                        next = Some(target.and_then(ObjectId::from_hex).with_context(|| format!("{name} is damaged"))?);
                        Object::Tag(id)
                    }
                };
                sent.objects.push((name.clone(), object));
            }
        }
        if !remote.is_all && !tips.is_empty() {
            let (commits, parents) = self.walk(&tips, &remote.tips, false)?;
            if commits.len() > sent.commits.len() {
                sent.commits = commits;
                let mut held = self.commits(parents.into_iter())?;
                held.extend(remote.old_tips.iter().filter(|old| !held.contains(old)).cloned().collect::<Vec<_>>());
                sent.held = Some(held);
            }
        }
        Ok(sent)
    }

    /// What a push of every branch and tag would send to an empty remote.
    pub fn all_that_could_be_sent(&self) -> Result<Sent> {
        let mut refs = Vec::new();
        for prefix in ["refs/heads/", "refs/tags/"] {
            refs.extend(self.refs(prefix)?.into_iter().map(|(name, id)| (name[prefix.len()..].to_owned(), id)));
        }
        self.sent(&refs, Vec::new(), &Holdings { tips: Vec::new(), old_tips: Vec::new(), is_all: false })
    }

    /// A commit or a tag as git stores it: its headers, an empty line and its message.
    pub fn text_of(&self, id: ObjectId) -> Result<String> {
        let (_, content) = self.object(id).with_context(|| format!("cannot read object {id}"))?;
        Ok(String::from_utf8_lossy(&content).into_owned())
    }
}

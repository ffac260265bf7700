//! The seeded draw of ordinary commits.

use std::collections::HashSet;

use anyhow::Result;
use sha2::{Digest, Sha256};

use crate::catalog::Case;
use crate::git::{self, Commit, Repository};
use crate::source;

/// A message with one of these may be a security fix that the catalog does not list.
const SECURITY_PHRASES: &str =
    "cve-,ghsa-,security,vulnerab,xss,csrf,ssrf,injection,traversal,open redirect,prototype pollution";
const SECURITY_WORDS: [&str; 3] = ["rce", "idor", "xxe"];

/// Commits are diffed a batch at a time, since most of a long history is never needed.
const BATCH: usize = 48;

/// Up to `count` first-parent commits that change application source and are no fix. `cases` are all those of
/// the repository. A larger `count` extends the draw and never reshuffles it.
pub fn ordinary_commits(repository: &Repository, cases: &[&Case], seed: u64, count: usize) -> Result<Vec<Commit>> {
    let tip = repository.commit_id(cases.iter().find_map(|case| case.history.as_deref()).unwrap_or("HEAD"))?;
    let mut history = repository.first_parents(&tip, None)?;
    let fixes = fixes_and_their_merges(repository, cases, &tip, &history)?;
    history.sort_by_cached_key(|commit| <[u8; 32]>::from(Sha256::digest(format!("{seed}:{}", commit.id))));
    let mut candidates = history.into_iter().filter(|commit| !is_fix(commit, &fixes));
    let mut drawn = Vec::new();
    while drawn.len() < count {
        let batch: Vec<Commit> = candidates.by_ref().take(BATCH).collect();
        if batch.is_empty() {
            break;
        }
        let files = repository.written_files(&batch)?;
        let changes_source = |files: &[String]| files.iter().any(|path| source::is_application(path));
        drawn.extend(batch.into_iter().zip(files).filter(|(_, files)| changes_source(files)).map(|(commit, _)| commit));
    }
    drawn.truncate(count);
    Ok(drawn)
}

fn fixes_and_their_merges(
    repository: &Repository,
    cases: &[&Case],
    tip: &str,
    history: &[Commit],
) -> Result<Vec<String>> {
    let mut fixes = Vec::new();
    for case in cases {
        let fix = repository.commit_id(&case.fix)?;
        if !history.iter().any(|commit| commit.id == fix) {
            let later = git::text(&mut repository.git(&["rev-list", "--ancestry-path", &format!("{fix}..{tip}")]))?;
            let later: HashSet<&str> = later.lines().collect();
            fixes.extend(history.iter().rfind(|commit| later.contains(&*commit.id)).map(|merge| merge.id.clone()));
        }
        fixes.push(fix);
    }
    Ok(fixes)
}

/// A message that cites a fix's id is a revert or a cherry-pick of it.
fn is_fix(commit: &Commit, fixes: &[String]) -> bool {
    let message = commit.message.to_ascii_lowercase();
    fixes.iter().any(|fix| commit.id == *fix || message.contains(fix))
        || SECURITY_PHRASES.split(',').any(|phrase| message.contains(phrase))
        || message.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| SECURITY_WORDS.contains(&word))
}

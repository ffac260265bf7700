//! Accepting a proposal writes the annotation, and then the ledger.
//!
//! In that order, a crash in between leaves an annotation that nobody has accepted, which lifts nothing.

use anyhow::{Context, Result, ensure};

use super::{Desk, review};
use crate::repo::File;
use crate::syntax;
use crate::threats::{Claim, FileModel, speaks_for_project};
use crate::triage::entitlement::{Edit, Pin, Review};
use crate::triage::ledger::{self, Entry, Proposal};
use crate::triage::store::Store;

pub fn run(desk: &Desk, store: &Store, proposal: &Proposal, entry: Entry) -> Result<Vec<String>> {
    let id = &proposal.id;
    let review = desk.review(proposal).with_context(|| format!("{id} cannot be accepted"))?;
    let path = &review.target.0;
    let edit = edit(desk, store, &review).with_context(|| format!("cannot write the annotation into {path}"))?;
    store.write(path, &edit.text)?;

    let written_to = format!("{path}:{}", edit.line);
    let renewed = review.existing.is_some() && review.guard_changed;
    let mut lines = vec![format!(
        "{} {id} at {written_to}, in the name of {}.",
        if renewed { "Renewed" } else { "Accepted" },
        entry.by
    )];
    let mut changed = vec![path.as_str()];
    // A ledger would make every later entitlement need accepting, which is for the project to choose.
    if desk.outcome.tip.records.ledger.is_some() {
        let guard_test = review::test_of(&review.guard, &desk.outcome.tip);
        let mut accepted = Proposal { asset: review.claim.asset.clone(), guard_test, ..proposal.clone() };
        accepted.set_rationale(&edit.rationale);
        let entry = Entry { written_to: Some(written_to), guard: Some(Pin::of(&review.guard)), ..entry };
        store.update_ledger(Vec::new(), |ledger| {
            ledger.record(accepted, entry);
            Ok(())
        })?;
        changed.push(ledger::FILE);
    }
    if review.guard_changed {
        lines
            .push(format!("`{}` has changed since it was cited. This vouches for it as it is now.", review.guard.name));
    }
    lines.extend(review::findings(&review));
    lines.push(format!("The hook reads only what is committed: commit {}.", changed.join(" and ")));
    Ok(lines)
}

/// The edited file, once it is known to read as intended.
fn edit(desk: &Desk, store: &Store, review: &Review) -> Result<Edit> {
    let path = &review.target.0;
    // A ledger may come from an agent, and name any path.
    let analysed = desk.outcome.tip.source(path).context("it is no file of this project")?;
    ensure!(speaks_for_project(path), "annotations are not read from tests, dependencies or build output");
    let bytes = store.read(path)?.unwrap_or_default();
    let is_buffer = desk.outcome.tip.snapshot.file(path).is_some_and(File::is_unsaved);
    let cause = if is_buffer { "it has unsaved changes: save it first" } else { "it changed while it was being read" };
    ensure!(syntax::decode(&bytes) == analysed, cause);
    let text = String::from_utf8(bytes).ok().context("it is not UTF-8: save it as that first")?;
    let edit = review.edit(&text)?;

    let (before, after) = (desk.facts(path, &text), desk.facts(path, &edit.text));
    let read = after
        .as_ref()
        .map_or_else(|| FileModel::of_text(path, &syntax::decode(edit.text.as_bytes())), FileModel::of_source);
    let claim = Claim::Entitles(review.claim.clone());
    let is_read =
        read.annotations.iter().any(|annotation| annotation.span.line == edit.line && annotation.claim == claim);
    let shape = |facts: syntax::facts::FileFacts| (facts.broken.len(), facts.functions.len());
    // After a line that ends in a backslash, a comment would end the statement.
    let continued =
        analysed.lines().nth((review.target.1 as usize).wrapping_sub(2)).is_some_and(|line| line.ends_with('\\'));
    ensure!(
        is_read && !continued && before.map(shape) == after.map(shape),
        "a comment cannot stand above line {}, or would not be read there: propose it again with --at FILE:LINE",
        review.target.1
    );
    Ok(edit)
}

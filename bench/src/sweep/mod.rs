//! Sweeps: mechanical changes to a real application, whose right answer is known with no label.
//!
//! They read syntax alone and never ask bugb, so a route that bugb has lost is still swept, and every build gets
//! the same pushes.

mod guards;
mod handlers;
mod harmless;
mod hints;
mod inputs;
mod project;
mod reach;
mod syntax;

use std::collections::BTreeMap;

use anyhow::Result;

use crate::git::Repository;
use crate::push::{Check, Files, Label, Mode, Modes, Plan, Push, PushId, Target, Tree};
use crate::{draw, family, text};
pub use hints::Hints;
use project::Project;

/// Raise it when a sweep makes other pushes than before, so that no run resumes older results.
const REVISION: u32 = 3;

pub fn digest(hints: &[Hints]) -> Result<String> {
    Ok(text::digest(serde_json::to_vec(&(REVISION, hints))?))
}

/// `first` limits the guards, and the harmless edits. Every handler is swept, since one push holds them all.
pub fn plan(repository: Repository, hints: &Hints, modes: &Modes, first: Option<usize>) -> Result<Plan> {
    let mut plan = Plan { repo: hints.repo.clone(), repository, drawn: None, pushes: Vec::new() };
    if ![Mode::Reach, Mode::Guard, Mode::Harmless].into_iter().any(|mode| modes.takes(mode)) {
        return Ok(plan);
    }
    let project = Project::read(&plan.repository, &plan.repository.commit_id(&hints.commit)?)?;
    let limit = first.unwrap_or(usize::MAX);
    let check = |mode, subject, kind: &str, note, target| Check {
        id: PushId { repo: hints.repo.clone(), mode, subject },
        label: Label { kind: kind.to_owned(), note, ..Label::default() },
        target,
    };
    let original = Tree::of(&hints.commit);
    let sinks = reach::plant(&project, hints)?;
    let with_sinks = original.with(sinks.files.clone());
    let mut news = format!("{} handlers, and {} more with no text input to read", sinks.all.len(), sinks.without_input);

    let reach_check = |sink: reach::Sink| {
        let (path, lines) = (Some(sink.path), Some([sink.line; 2]));
        let target = Target { path, lines, traced_sink: true, ..Target::family("code-injection") };
        check(Mode::Reach, sink.handler, "sink", sink.code, Some(target))
    };
    let checks = sinks.all.into_iter().map(reach_check).collect();
    plan.pushes.push(Push { base: original.clone(), tip: with_sinks.clone(), checks });

    if modes.takes(Mode::Guard) {
        let mut removals = guards::removals(&project, hints);
        news += &format!("; {} uses of guards", removals.len());
        removals.sort_by_cached_key(|removal| draw::rank(0, &removal.place));
        for removal in removals.into_iter().take(limit) {
            let target = Some(Target::family(family::ACCESS_CONTROL));
            let checks = vec![check(Mode::Guard, removal.place, removal.kind, String::new(), target)];
            plan.pushes.push(Push { base: original.clone(), tip: original.with(removal.files), checks });
        }
    }

    if modes.takes(Mode::Harmless) {
        // With the sinks in the base, every edit to a handler is made around an old finding.
        let project = project.with(&sinks.files)?;
        for change in harmless::changes(&project, &sinks.files, limit) {
            let subject = format!("{} {}", change.kind, change.path);
            let checks = vec![check(Mode::Harmless, subject, change.kind, String::new(), None)];
            plan.pushes.push(Push { base: with_sinks.clone(), tip: with_sinks.with(change.files), checks });
        }
    }
    eprintln!("{}: {news}", text::printable(&hints.repo));
    plan.retain(|id| modes.takes(id.mode));
    Ok(plan)
}

/// The most frequent of `items`, and of those the greatest.
fn commonest<T: Ord>(items: impl IntoIterator<Item = T>) -> Option<T> {
    let mut counts: BTreeMap<T, usize> = BTreeMap::new();
    items.into_iter().for_each(|item| *counts.entry(item).or_default() += 1);
    counts.into_iter().max_by_key(|(_, count)| *count).map(|(item, _)| item)
}

fn one_file(path: &str, content: String) -> Files {
    Files::from([(path.to_owned(), Some(content))])
}

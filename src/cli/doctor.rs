//! `bugb doctor`.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Exit;
use crate::config::GateMode;
use crate::pipeline::{Gap, Outcome, Request};
use crate::repo::{Workspace, hook};
use crate::report::frameworks::Manifests;
use crate::report::gap_location;
use crate::text::{BAD, DOUBTFUL, GOOD, count, shown, word};

/// The most places that are named for one reason.
const MOST_NAMED: usize = 5;

#[derive(clap::Args)]
pub struct Args {
    /// Name every file that was left out
    #[arg(long)]
    all: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Health {
    Fine,
    /// Something that bugb cannot see, or will not stop.
    Warning,
    /// A push will not be checked.
    Problem,
}

pub fn run(args: Args) -> Result<Exit> {
    let pipeline = super::open_pipeline()?;
    // Printed first, since the analysis can be slow, or fail on the settings.
    let (health, about_hook) = hook_health(pipeline.workspace())?;
    super::print(&line(health, &about_hook))?;
    let outcome = pipeline.run(&Request::default())?;
    let limit = if args.all { usize::MAX } else { MOST_NAMED };
    super::print(&[gate(&outcome), extent(&outcome), frameworks(&outcome), left_out(&outcome, limit)].concat())?;
    Ok(Exit::stopped_if(health == Health::Problem))
}

fn line(health: Health, text: &str) -> String {
    let (style, label) = match health {
        Health::Fine => (GOOD, "ok"),
        Health::Warning => (DOUBTFUL, "warning"),
        Health::Problem => (BAD, "problem"),
    };
    format!("{style}{label:8}{style:#} {}\n", shown(text))
}

fn hook_health(workspace: &Workspace) -> Result<(Health, String)> {
    if workspace.git().is_none() {
        return Ok((Health::Warning, "this folder is no git repository, so it has no hook".to_owned()));
    }
    let status = hook::status(workspace)?;
    let path = status.path.strip_prefix(workspace.root()).unwrap_or(&status.path);
    Ok(match status.problem {
        None => (Health::Fine, format!("the hook will run: {}", path.display())),
        Some(problem) => (Health::Problem, format!("a push will not be checked: {problem}")),
    })
}

fn gate(outcome: &Outcome) -> String {
    let gate = &outcome.settings.gate;
    match gate.mode {
        GateMode::Block => {
            line(Health::Fine, &format!("the gate stops new findings of {} severity and above", word(&gate.severity)))
        }
        GateMode::Warn => line(Health::Warning, "gate.mode is \"warn\", so no push is stopped"),
    }
}

fn extent(outcome: &Outcome) -> String {
    let files = count(outcome.coverage.analysed, "file");
    let mut by_framework: BTreeMap<&str, usize> = BTreeMap::new();
    for entry in &outcome.tip.entry_points {
        *by_framework.entry(&entry.framework).or_default() += 1;
    }
    if by_framework.is_empty() {
        return line(
            Health::Warning,
            &format!(
                "no entry point in {files}, so no request is followed: only pages, dangerous calls, quick rules and secrets can stop a push"
            ),
        );
    }
    let parts: Vec<String> = by_framework.iter().map(|(framework, number)| format!("{number} {framework}")).collect();
    line(
        Health::Fine,
        &format!("{} in {files}: {}", count(outcome.coverage.entry_points, "entry point"), parts.join(", ")),
    )
}

fn frameworks(outcome: &Outcome) -> String {
    let manifests = Manifests::read(&outcome.tip.snapshot);
    let models = &outcome.rules.rules().models;
    let (known, unknown): (Vec<_>, Vec<_>) =
        manifests.frameworks.iter().partition(|(name, _)| models.covers_package(name));
    let mut text = String::new();
    if !known.is_empty() {
        let names: Vec<&str> = known.iter().map(|(name, _)| **name).collect();
        text += &line(Health::Fine, &format!("bugb has a model of {}", names.join(", ")));
    }
    for (name, paths) in unknown {
        let paths = paths.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
        let advice = "its entry points are not seen until .bugb/models/ has one";
        text += &line(Health::Warning, &format!("no model of {name} ({paths}): {advice}"));
    }
    text.extend(
        manifests.problems.iter().map(|problem| line(Health::Warning, &format!("cannot read a manifest: {problem}"))),
    );
    text
}

fn left_out(outcome: &Outcome, limit: usize) -> String {
    let mut by_reason: BTreeMap<(bool, &str), Vec<&Gap>> = BTreeMap::new();
    for gap in outcome.coverage.gaps() {
        by_reason.entry((gap.expected, &gap.reason)).or_default().push(gap);
    }
    if by_reason.is_empty() {
        return line(Health::Fine, "no source file is left out");
    }
    let mut text = String::new();
    for ((expected, reason), gaps) in by_reason {
        text += &line(if expected { Health::Fine } else { Health::Warning }, &format!("not analysed: {reason}"));
        text.extend(gaps.iter().take(limit).map(|gap| format!("{:11}{}\n", "", shown(&gap_location(gap)))));
        if gaps.len() > limit {
            text += &format!("{:11}... and {} more, which --all names\n", "", gaps.len() - limit);
        }
    }
    text
}

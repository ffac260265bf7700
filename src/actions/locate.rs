//! Finds the finding or the rule that someone names.

use anyhow::{Result, bail};

use crate::findings;
use crate::pipeline::{Change, Outcome, Pipeline, Push, Request};
use crate::records::reports::{self, Compared};
use crate::repo::{Git, Workspace};
use crate::rules::catalogue::{Catalogue, Rule};

/// The rule with this id, or an error that offers others.
pub fn rule_named<'a>(name: &str, catalogue: &'a Catalogue) -> Result<&'a Rule> {
    if let Some(rule) = catalogue.iter().find(|rule| rule.id.eq_ignore_ascii_case(name)) {
        return Ok(rule);
    }
    let lower = name.to_lowercase();
    let is_near = |rule: &&Rule| {
        rule.id.contains(&lower) || strsim::jaro(&rule.id, &lower) > 0.85 || rule.cwe.contains(&name.to_uppercase())
    };
    let ids = |rules: Vec<&Rule>| rules.iter().map(|rule| rule.id.as_str()).collect::<Vec<_>>().join(", ");
    match catalogue.iter().filter(is_near).collect::<Vec<_>>() {
        near if near.is_empty() => {
            bail!("`{name}` is no key and no rule. The rules are: {}", ids(catalogue.iter().collect()))
        }
        near => bail!("`{name}` is no key and no rule. Did you mean: {}?", ids(near)),
    }
}

/// The hex part of a key, or the start of one.
pub fn hex_of(key: &str) -> Option<String> {
    let hex = key.rsplit('#').next()?;
    (!hex.is_empty() && hex.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| hex.to_ascii_lowercase())
}

/// The run that has the finding with this key, and its index among the tip's findings.
pub fn locate(pipeline: &Pipeline, key: &str, change: Change) -> Result<(Outcome, usize)> {
    locate_with_change(pipeline, key, change).map(|(outcome, index, _)| (outcome, index))
}

/// The same, with the change that the run was of.
pub fn locate_with_change(pipeline: &Pipeline, key: &str, change: Change) -> Result<(Outcome, usize, Change)> {
    let Some(hex) = hex_of(key) else { bail!("`{key}` is no key: give a finding's key, or the start of its hex part") };
    let mut searched: Vec<String> = Vec::new();
    for (attempt, change) in places_to_look(pipeline.workspace(), change).enumerate() {
        let outcome = match pipeline.run(&Request { change: change.clone(), ..Request::local(None) }) {
            // The last report may name commits that have since been pruned.
            Err(_) if attempt > 0 => continue,
            outcome => outcome?,
        };
        let findings = &outcome.tip.findings;
        let found: Vec<usize> =
            (0..findings.len()).filter(|&index| findings[index].identity.hex.starts_with(&hex)).collect();
        match found[..] {
            [] => searched.push(outcome.tip.name),
            [index] => return Ok((outcome, index, change)),
            _ => {
                let keys: Vec<String> = found.iter().take(10).map(|&index| findings[index].key()).collect();
                bail!(
                    "`{hex}` starts the hex part of {} findings. Give more of it:\n  {}",
                    found.len(),
                    keys.join("\n  ")
                );
            }
        }
    }
    searched.dedup();
    bail!("no finding in {} has the key `{hex}`", searched.join(" or "))
}

/// The runs that have the findings with these keys, each with their indices. One run serves for all that it has.
pub fn locate_each(pipeline: &Pipeline, keys: &[String], change: &Change) -> Result<Vec<(Outcome, Vec<usize>)>> {
    let mut runs: Vec<(Outcome, Vec<usize>)> = Vec::new();
    'keys: for key in keys {
        for (outcome, indices) in &mut runs {
            if let Some(index) = findings::find(&outcome.tip.findings, key)? {
                indices.extend((!indices.contains(&index)).then_some(index));
                continue 'keys;
            }
        }
        let (outcome, index) = locate(pipeline, key, change.clone())?;
        runs.push((outcome, vec![index]));
    }
    Ok(runs)
}

/// A report on a pull request names a merge that only the CI job had. What is checked out then stands in for it.
fn in_this_clone(workspace: &Workspace, change: Change) -> Change {
    let (Change::Range(range), Some(git)) = (&change, workspace.git()) else { return change };
    let is_lacking = |tip: &str| tip.len() >= 12 && hex_of(tip).is_some() && matches!(git.resolve(tip), Ok(None));
    match range.split_once("..") {
        Some((base, tip)) if is_lacking(tip) => Change::Range(format!("{base}...HEAD")),
        _ => change,
    }
}

/// A lost guard shows only against a base, and a stopped push need not be what is checked out.
fn places_to_look(workspace: &Workspace, named: Change) -> impl Iterator<Item = Change> {
    let git = workspace.git().filter(|_| matches!(named, Change::Everything));
    let recent = match git {
        // A lesser finding shows only where there is no base.
        Some(_) => [Change::Unpushed].into_iter().chain(last_changes(workspace)).chain([Change::Everything]).collect(),
        None => vec![in_this_clone(workspace, named)],
    };
    recent.into_iter().chain(git.into_iter().filter_map(|git| whole_history(git).ok()))
}

/// Changes that run again what the last saved report ran: one for each of its bases.
fn last_changes(workspace: &Workspace) -> Vec<Change> {
    let Some(Compared { tip, bases }) = reports::last_compared(workspace) else { return Vec::new() };
    match tip {
        Some(tip) if bases.is_empty() => vec![Change::Commit(tip)],
        Some(tip) => bases.iter().map(|base| Change::Range(format!("{base}..{tip}"))).collect(),
        None => bases.into_iter().map(Change::Since).collect(),
    }
}

/// A secret may be only in a tag, or in history that one remote has and another lacks.
fn whole_history(git: &Git) -> Result<Change> {
    let (tip, sent) = (git.require("HEAD")?, git.all_that_could_be_sent()?);
    Ok(Change::Push(Push { name: "the history".to_owned(), bases: vec![tip.clone()], tip, sent }))
}

//! `bugb doctor`.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Exit;
use crate::analysis::{Analysis, Place, UNKNOWN_FRAMEWORK};
use crate::config::GateMode;
use crate::pipeline::{Gap, Outcome, Request};
use crate::repo::{Workspace, hook};
use crate::report::frameworks::Manifests;
use crate::report::{gap_location, other_languages};
use crate::text::{BAD, DOUBTFUL, GOOD, count, shown, word};

/// The most places that are named for one reason.
const MOST_NAMED: usize = 5;

#[derive(clap::Args)]
pub struct Args {
    /// Name every file, handler and route in each list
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
    super::print(&[gate(&outcome), extent(&outcome), frameworks(&outcome), own_rows(&outcome)].concat())?;
    super::print(
        &[guessed(&outcome, limit), blind_spots(outcome.tip.analysis(), limit), left_out(&outcome, limit)].concat(),
    )?;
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
        let advice = "its entry points are guessed or missed until .bugb/models/ has one";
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
    let mut languages: Vec<_> = other_languages(outcome).into_iter().collect();
    if by_reason.is_empty() && languages.is_empty() {
        return line(Health::Fine, "no source file is left out");
    }
    languages.sort_by_key(|(_, paths)| std::cmp::Reverse(paths.len()));
    let languages = languages.iter().map(|(name, paths)| match paths[..] {
        [only] => format!("{name}: {only}"),
        _ => format!("{name}: {}, such as {}", count(paths.len(), "file"), paths[0]),
    });
    let heading = "not analysed: code in other languages, which is searched only for secrets";
    let mut text = listed(Health::Warning, heading, languages.collect(), limit);
    for ((expected, reason), gaps) in by_reason {
        let places = gaps.iter().map(|gap| gap_location(gap)).collect();
        // Code of a type that bugb does not read stops nothing, and still is not fine.
        let is_fine = expected && !reason.contains("does not read");
        text += &listed(
            if is_fine { Health::Fine } else { Health::Warning },
            &format!("not analysed: {reason}"),
            places,
            limit,
        );
    }
    text
}

/// Nothing for an empty list.
fn listed(health: Health, heading: &str, items: Vec<String>, limit: usize) -> String {
    let mut text = if items.is_empty() { String::new() } else { line(health, heading) };
    text.extend(items.iter().take(limit).map(|item| format!("{:11}{}\n", "", shown(item))));
    if items.len() > limit {
        text += &format!("{:11}... and {} more, which --all names\n", "", items.len() - limit);
    }
    text
}

fn own_rows(outcome: &Outcome) -> String {
    let rows: usize = outcome.rules.rules().models.own.iter().map(|model| model.rows.len()).sum();
    let troubles = outcome.notices.iter().filter(|notice| notice.starts_with(".bugb/"));
    match troubles.map(|notice| line(Health::Warning, notice)).collect::<String>() {
        text if text.is_empty() && rows > 0 => {
            line(Health::Fine, &format!("each name in the project's {} is in use", count(rows, "own row")))
        }
        text => text,
    }
}

fn guessed(outcome: &Outcome, limit: usize) -> String {
    let entries = outcome.tip.entry_points.iter().filter(|entry| entry.framework == UNKNOWN_FRAMEWORK);
    let named: Vec<_> =
        entries.map(|it| format!("{} ({}:{})", it.label(), it.registration.path, it.registration.span.line)).collect();
    let heading = format!(
        "bugb guessed {} from the form of the code: a `route` row in .bugb/models/ would make it sure",
        count(named.len(), "entry point")
    );
    listed(Health::Warning, &heading, named, limit)
}

fn blind_spots(analysis: &Analysis, limit: usize) -> String {
    let (unseen, at) = (&analysis.unseen, |place: &Place| format!("{}:{}", place.path, place.span.line));
    let named = |all: &[(Place, String)]| all.iter().map(|(place, name)| format!("{name} ({})", at(place))).collect();
    let unrouted = format!(
        "no route was seen to reach {}: inputs are followed there, but guards are not judged",
        count(unseen.unrouted.len(), "handler")
    );
    let mut by_taker: BTreeMap<Option<&str>, Vec<_>> = BTreeMap::new();
    unseen.dead_ends.iter().for_each(|end| by_taker.entry(end.taker.as_deref()).or_default().push(end));
    let mut by_taker: Vec<_> = by_taker.into_iter().collect();
    by_taker.sort_by_key(|(_, ends)| std::cmp::Reverse(ends.len()));
    let takers = by_taker.iter().map(|(taker, ends)| {
        let fate = taker.map_or("is not seen to be read".to_owned(), |taker| format!("ends in {taker}"));
        let more = if ends.len() > 1 { format!(" and {} more", ends.len() - 1) } else { String::new() };
        format!("it {fate}: {} ({}){more}", ends[0].route, at(&ends[0].place))
    });
    let dead_ends = format!(
        "the input of {} leads to no query and no sink: a row in .bugb/models/ can say what takes it",
        count(unseen.dead_ends.len(), "route")
    );
    let roleless = format!("no role was seen to be asked for on {}", count(unseen.roleless.len(), "admin route"));
    [(unrouted, named(&unseen.unrouted)), (dead_ends, takers.collect()), (roleless, named(&unseen.roleless))]
        .map(|(heading, items)| listed(Health::Warning, &heading, items, limit))
        .concat()
}

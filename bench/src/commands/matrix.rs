//! `matrix`: how many labelled routes `bugb routes` shows with the right guards.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::git::{self, Repository};
use crate::scratch::Scratch;
use crate::text;
use crate::tool::hook::{Bugb, BugbChoice};
use crate::tool::process::{self, Watch};

#[derive(clap::Args)]
pub struct Arguments {
    /// The labelled routes
    #[arg(default_value = "bench/matrix/rows.jsonl")]
    rows: PathBuf,
    /// The folder that holds each clone, at OWNER+NAME/repo
    #[arg(long, value_name = "DIR")]
    repos: PathBuf,
    #[command(flatten)]
    bugb: BugbChoice,
}

/// A route, and the names that each of its cells must show. `*` is any guard, and a name after `?` may be left out.
#[derive(Deserialize)]
struct Row {
    repo: String,
    commit: String,
    method: String,
    route: String,
    /// The end of the handler's path.
    file: String,
    #[serde(flatten)]
    cells: Cells<String>,
}

#[derive(Deserialize)]
struct Cells<T> {
    authentication: Vec<T>,
    role: Vec<T>,
    object_check: Vec<T>,
}

#[derive(Deserialize)]
struct Matrix {
    routes: Vec<Route>,
}

#[derive(Deserialize)]
struct Route {
    method: String,
    route: String,
    path: String,
    #[serde(flatten)]
    cells: Cells<Guard>,
}

#[derive(Deserialize)]
struct Guard {
    applied_as: String,
    role: String,
    on_every_path: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let mut applications = BTreeMap::<_, Vec<Row>>::new();
    for (line, number) in text::read(&arguments.rows)?.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
        let row: Row = text::parse_versioned(line).with_context(|| format!("{}:{number}", arguments.rows.display()))?;
        applications.entry((row.repo.clone(), row.commit.clone())).or_default().push(row);
    }
    let workspace = tempfile::tempdir()?;
    let (bugb, mut table, mut sums) = (arguments.bugb.pin(workspace.path())?, Vec::new(), [0, 0]);
    for ((repo, commit), rows) in &applications {
        let repository = Repository::in_folder(&arguments.repos, repo)?;
        let folder = tempfile::tempdir_in(workspace.path())?;
        let routes = routes_at(&bugb, &repository, commit, folder.path()).with_context(|| repo.clone())?;
        let mut right = 0;
        for row in rows {
            match row.fault(&routes) {
                Some(fault) => text::print(&text::printable(&format!("{repo} {} {}: {fault}", row.method, row.route)))?,
                None => right += 1,
            }
        }
        table.push(vec![repo.clone(), format!("{right} of {}", rows.len())]);
        sums = [sums[0] + right, sums[1] + rows.len()];
    }
    table.push(vec!["All".to_owned(), format!("{} of {}", sums[0], sums[1])]);
    text::print(&text::markdown_table(&["Application", "Right rows"], &table))
}

fn routes_at(bugb: &Bugb, repository: &Repository, commit: &str, folder: &Path) -> Result<Vec<Route>> {
    let scratch = Scratch::create(folder, repository)?;
    let tip = scratch.commit(&scratch.tree_of(commit)?, None)?;
    let mut command = bugb.command();
    git::isolate(&mut command).args(["routes", "--format=json", &format!("--range={tip}..{tip}")]);
    command.env("BUGB_CACHE_DIR", folder.join("cache"));
    let exit =
        process::run(command.current_dir(folder).stdin(Stdio::null()), Watch::Deadline(Duration::from_secs(600)))?;
    ensure!(exit.status.success(), exit.failure());
    Ok(serde_json::from_slice::<Matrix>(&exit.stdout).context("bugb routes printed no matrix")?.routes)
}

impl Row {
    fn fault(&self, routes: &[Route]) -> Option<String> {
        let is_it =
            |it: &&Route| (&it.method, &it.route) == (&self.method, &self.route) && it.path.ends_with(&self.file);
        let Some(Route { cells: shown, .. }) = routes.iter().find(is_it) else {
            return Some("the route is not listed".to_owned());
        };
        cell_fault("authentication", &self.cells.authentication, &shown.authentication)
            .or_else(|| cell_fault("role", &self.cells.role, &shown.role))
            .or_else(|| cell_fault("object check", &self.cells.object_check, &shown.object_check))
    }
}

fn cell_fault(cell: &str, labels: &[String], guards: &[Guard]) -> Option<String> {
    let shown: Vec<_> = guards.iter().flat_map(|guard| guard.names().map(move |name| (name, guard))).collect();
    let fits = |label: &str, name: &str| label == "*" || name.to_lowercase().contains(&label.to_lowercase());
    let is_allowed = |(name, guard): &(&str, &Guard)| {
        labels.iter().any(|label| match label.strip_prefix('?') {
            // A role that is only one way in must not be shown as needed.
            Some(label) => fits(label, name) && !(cell == "role" && guard.on_every_path),
            None => fits(label, name),
        })
    };
    let is_omitted = |label: &&String| !label.starts_with('?') && !shown.iter().any(|(name, _)| fits(label, name));
    let omitted = labels.iter().find(is_omitted).map(|label| format!("omits the {cell} {label}"));
    omitted.or_else(|| shown.iter().find(|it| !is_allowed(it)).map(|(name, _)| format!("invents the {cell} {name}")))
}

impl Guard {
    /// Its roles, or else what it is applied as.
    fn names(&self) -> impl Iterator<Item = &str> {
        if self.role.is_empty() { &self.applied_as } else { &self.role }.split(',')
    }
}

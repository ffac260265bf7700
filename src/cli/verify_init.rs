//! `bugb verify --init`.

use std::io::{ErrorKind, Write};

use anyhow::{Context, Result, ensure};

use super::{Exit, print};
use crate::config::{SETTINGS_FILE, Settings, VerifySettings};
use crate::pipeline::Outcome;
use crate::proof::gate;
use crate::proof::probe::Application;
use crate::proof::probe::draft::{self, Draft};
use crate::proof::probe::settings::BLANK;
use crate::repo::Workspace;
use crate::text::printable;

/// Adds to `bugb.toml` what it lacks. Nothing that is there is changed.
pub fn run(workspace: &Workspace, outcome: &Outcome, url: Option<String>) -> Result<Exit> {
    let (own, entry_points) = (&outcome.settings.verify, &outcome.tip.entry_points);
    let is_guess = url.is_none() && own.url.is_none();
    let url = url.or(own.url.clone()).unwrap_or_else(|| draft::usual_address(entry_points));
    let settings = &VerifySettings { url: Some(url), ..VerifySettings::default() };
    let base = gate::application(settings)?.context("the application has no address")?;
    let app = Application { base, settings, entry_points, allows_changes: false, command_folder: None };
    ensure!(app.endpoints().next().is_some(), "bugb found no HTTP route here, so there is nothing to probe");
    let Draft { table, identities, open_values, variables } = Draft::of(&app, &outcome.tip.findings);
    let path = workspace.root().join(SETTINGS_FILE);
    ensure!(!path.is_symlink(), "{SETTINGS_FILE} is a link, and bugb does not write through links");
    let old = match std::fs::read_to_string(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        read => read.with_context(|| format!("cannot read {SETTINGS_FILE}"))?,
    };
    let (gap, whole) = (if old.is_empty() { "" } else { "\n" }, format!("{table}{open_values}{identities}"));
    let additions = [format!("{gap}{whole}"), format!("{gap}{open_values}{identities}")];
    let fits = |addition: &&String| own.identities.is_empty() && Settings::parse(&format!("{old}{addition}")).is_ok();
    let Some(addition) = additions.iter().filter(|addition| addition.contains("[verify")).find(fits) else {
        super::print_note(&format!(
            "{SETTINGS_FILE} already has these settings, and is left alone. This is the draft:"
        ));
        return print(&whole.lines().map(|line| printable(line) + "\n").collect::<String>()).map(|()| Exit::Clean);
    };
    let text = if old.contains("\r\n") { addition.replace('\n', "\r\n") } else { addition.clone() };
    let file = std::fs::OpenOptions::new().append(true).create(true).open(&path);
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .with_context(|| format!("cannot write {SETTINGS_FILE}"))?;
    let steps = [
        is_guess.then(|| {
            format!(
                "Check that `url` is where the application runs. {} is a guess.",
                app.base.origin().ascii_serialization()
            )
        }),
        (own.url.is_none() && !addition.contains("[verify]")).then(|| "Set `url` under [verify].".into()),
        identities.contains(BLANK).then(|| {
            format!("Replace each {BLANK} with a test account. Give the ordinary ones some data of their own.")
        }),
        (!variables.is_empty()).then(|| format!("Set these environment variables: {}.", variables.join(", "))),
        Some("Run `bugb scope init`, `bugb verify --dry-run` and `bugb verify`.".into()),
    ];
    let steps: String =
        steps.into_iter().flatten().zip(1..).map(|(step, number)| format!("  {number}. {step}\n")).collect();
    print(&format!("Wrote a draft to {SETTINGS_FILE}. What is left to do:\n{steps}")).map(|()| Exit::Clean)
}

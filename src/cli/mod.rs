//! The command line. Each command has a file with its `Args` and a `run` that returns an [`Exit`].

mod ahead;
mod bounty;
mod case_file;
mod completions;
mod decide;
mod disclose;
mod doctor;
mod entitle;
mod evidence;
mod explain;
mod hook;
mod import;
mod install;
mod kept_answer;
mod lsp;
mod man;
mod mcp;
mod model;
mod person;
mod pushes;
#[cfg(test)]
mod reference;
mod routes;
mod schema;
mod scope;
mod standing_answer;
mod triage;
mod verify;
mod verify_init;

use std::io::{ErrorKind, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::pipeline::{self, Pipeline};
use crate::repo::Workspace;
use crate::text::{BAD, DOUBTFUL, shown};

/// Finds what a push makes exploitable in Python, JavaScript and TypeScript.
#[derive(Parser)]
#[command(name = "bugb", version, after_help = EXIT_HELP)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXIT_HELP: &str =
    "Exit status: 0 nothing stops; 1 the gate stops, or a check fails; 2 bugb could not do its job.";

#[derive(Subcommand)]
enum Command {
    /// Put the pre-push hook in place
    Install(install::Args),
    /// Take bugb out of the hooks
    Uninstall,
    /// What the hook runs
    #[command(subcommand)]
    Hook(hook::Hook),
    /// Analyse the project, or what a change adds to it
    Triage(triage::Args),
    /// Show one finding's trace, argument and fix, or one rule's page
    Explain(explain::Args),
    /// List every entry point with its guards, or what a change does to them
    Routes(routes::Args),
    /// Say whether the hook will run, and what bugb cannot see here
    Doctor(doctor::Args),
    /// Show, draft or check the threat model, or show its changes
    Model(model::Args),
    /// Propose, review and accept entitlements: what a role may do by design
    #[command(subcommand)]
    Entitle(entitle::Command),
    /// Record a person's decision on a finding, or list or withdraw decisions
    Decide(decide::Args),
    /// Serve an editor over standard input and output (Language Server Protocol)
    Lsp(lsp::Args),
    /// Serve a coding agent over standard input and output (Model Context Protocol)
    Mcp(mcp::Args),
    /// Write and check the scope of an engagement
    Scope(scope::Args),
    /// Prove findings on a running application that you may test
    Verify(verify::Args),
    /// Read other scanners' results and assets
    Import(import::Args),
    /// List, verify and purge the evidence log
    Evidence(evidence::Args),
    /// Say whether a finding is eligible for a bounty
    Bounty(bounty::Args),
    /// Write a finding's advisory, and keep its timeline
    Disclose(disclose::Args),
    /// Print a completion script for a shell
    Completions(completions::Args),
    /// Print the manual page
    Man(man::Args),
    /// Print the JSON Schema of bugb.toml or of a report
    Schema(schema::Args),
}

impl Command {
    fn run(self) -> Result<Exit> {
        match self {
            Self::Install(args) => install::install(&args),
            Self::Uninstall => install::uninstall(),
            Self::Hook(hook) => hook::run(hook),
            Self::Triage(args) => triage::run(args),
            Self::Explain(args) => explain::run(args),
            Self::Routes(args) => routes::run(args),
            Self::Doctor(args) => doctor::run(args),
            Self::Model(args) => model::run(args),
            Self::Entitle(command) => entitle::run(command),
            Self::Decide(args) => decide::run(args),
            Self::Lsp(args) => lsp::run(args),
            Self::Mcp(args) => mcp::run(args),
            Self::Scope(args) => scope::run(args),
            Self::Verify(args) => verify::run(args),
            Self::Import(args) => import::run(args),
            Self::Evidence(args) => evidence::run(args),
            Self::Bounty(args) => bounty::run(args),
            Self::Disclose(args) => disclose::run(args),
            Self::Completions(args) => completions::run(args),
            Self::Man(args) => man::run(args),
            Self::Schema(args) => schema::run(args),
        }
    }
}

/// How a command that did its job ends. One that could not returns an error, which is status 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Clean = 0,
    /// The gate stops, or a check fails.
    Stopped = 1,
}

impl Exit {
    pub fn stopped_if(stopped: bool) -> Self {
        if stopped { Self::Stopped } else { Self::Clean }
    }
}

const FAILED: u8 = 2;

pub fn main() -> ExitCode {
    let command = Cli::parse().command;
    let ended = pipeline::catch_panic(|| command.run());
    pipeline::timings::lap("reporting");
    if let Some(table) = pipeline::timings::table() {
        let _ = write!(anstream::stderr(), "{table}");
    }
    match ended {
        Ok(Ok(exit)) => return ExitCode::from(exit as u8),
        Ok(Err(error)) => print_error(&format!("{error:#}")),
        Err(panic) => print_error(&panic),
    }
    ExitCode::from(FAILED)
}

/// An error may quote a project's files, so each line is made safe to show.
fn print_error(message: &str) {
    let lines: Vec<_> = message.lines().map(shown).collect();
    let _ = writeln!(anstream::stderr(), "{BAD}error{BAD:#}: {}", lines.join("\n"));
}

/// Tells the user something that is no result, on standard error.
fn print_note(note: &str) {
    let lines: Vec<_> = note.lines().map(shown).collect();
    let _ = writeln!(anstream::stderr(), "{DOUBTFUL}note{DOUBTFUL:#}: {}", lines.join("\n"));
}

/// Writes a result to standard output, with colour only on a terminal. A reader that has gone is no error.
pub fn print(text: &str) -> Result<()> {
    let mut output = anstream::stdout().lock();
    match output.write_all(text.as_bytes()).and_then(|()| output.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(anyhow::anyhow!("cannot write the output: {error}")),
        _ => Ok(()),
    }
}

/// The folder that holds the project's evidence, reports, imports and probes' results.
fn open_records(workspace: &Workspace) -> Result<crate::proof::local::Local> {
    crate::records::open(workspace, print_note)
}

/// The pipeline for the project around the current folder.
pub fn open_pipeline() -> Result<&'static Pipeline> {
    Ok(pipeline_for(Workspace::open(Path::new("."))?, true))
}

/// It lives until the process ends, since freeing a large project's facts takes longer than a warm run.
fn pipeline_for(workspace: Workspace, cache: bool) -> &'static Pipeline {
    Box::leak(Box::new(Pipeline::new(workspace, pipeline::Options { cache, progress: true })))
}

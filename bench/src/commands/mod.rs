//! One file a command.

mod add;
mod clone;
mod compare;
mod editor;
mod freeze;
mod history;
mod label;
mod matrix;
mod planted;
mod replay;
mod report;
mod review;
mod run;
mod show;
mod size;
mod suite;
mod sweep;
mod verify;

use std::process::ExitCode;

use anyhow::Result;

use crate::speed;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Clone the repositories of a catalog, or of a suite
    Clone(clone::Arguments),
    /// Replay a catalog's pushes, and print the figures
    Run(run::Arguments),
    /// Push the planted features and their correct twins
    Planted(planted::Arguments),
    /// Change any repository mechanically, many times, and list what bugb gets wrong
    Sweep(sweep::Arguments),
    /// Count the labelled routes that `bugb routes` shows with the right guards
    Matrix(matrix::Arguments),
    /// Run a fixed sample of every measure, and compare it with an earlier run
    Suite(suite::Arguments),
    /// List the stops and questions that nobody has judged, or record a verdict on one
    Label(label::Arguments),
    /// Print the figures of a results file, or of several shards' together
    Report(report::Arguments),
    /// List the misses, needless stops and errors in a results file
    Show(show::Arguments),
    /// List the pushes whose outcome differs between two results files
    Compare(compare::Arguments),
    /// Leave one replay in a folder, with a work tree, to study
    Replay(replay::Arguments),
    /// Push the last commits of any repository one by one, and check the cache against --no-cache
    History(history::Arguments),
    /// Measure time and memory, beside other scanners
    Speed(speed::Arguments),
    /// Measure how soon `bugb lsp` answers an edit
    Editor(editor::Arguments),
    /// Probe the applications in fixtures/, and print the exploit-verified rate
    Verify(verify::Arguments),
    /// Record the digests of a catalog, its draw and the list of used repositories
    Freeze(freeze::Arguments),
    /// Derive a case from a fix commit, and add it to a catalog
    Add(add::Arguments),
    /// Show a person each case's excerpts, and record their answers
    Review(review::Arguments),
    /// Print how many positives an interval of a given width needs
    Size(size::Arguments),
    /// What `speed` runs to learn the cost of parsing alone
    #[command(hide = true)]
    Parse,
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::History(arguments) => return history::run(&arguments),
            Self::Verify(arguments) => return verify::run(&arguments),
            Self::Clone(arguments) => clone::run(&arguments),
            Self::Run(arguments) => run::run(&arguments),
            Self::Planted(arguments) => planted::run(&arguments),
            Self::Sweep(arguments) => sweep::run(&arguments),
            Self::Matrix(arguments) => matrix::run(&arguments),
            Self::Suite(arguments) => suite::run(&arguments),
            Self::Label(arguments) => label::run(&arguments),
            Self::Report(arguments) => report::run(&arguments),
            Self::Show(arguments) => show::run(&arguments),
            Self::Compare(arguments) => compare::run(&arguments),
            Self::Replay(arguments) => replay::run(&arguments),
            Self::Speed(arguments) => speed::run(&arguments),
            Self::Editor(arguments) => editor::run(&arguments),
            Self::Freeze(arguments) => freeze::run(&arguments),
            Self::Add(arguments) => add::run(&arguments),
            Self::Review(arguments) => review::run(&arguments),
            Self::Size(arguments) => size::run(&arguments),
            Self::Parse => speed::parse_listed_files(),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}

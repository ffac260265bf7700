//! `bugb model`: the threat model, its errors and its changes.

use anyhow::Result;
use serde_json::{Value, json};

use super::Exit;
use crate::actions;
use crate::actions::model::{problem_record, problems};
use crate::model::{self, Level, Problem, diff};
use crate::pipeline::{Change, Outcome, Request};
use crate::repo::Workspace;
use crate::syntax::secrets::redact;
use crate::text::{self, BAD, BOLD, DOUBTFUL, GOOD, count, shown};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// How to print the model
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Report malformed annotations, dangling and duplicate ids, damaged records, and entitlements with no effect
    Check {
        /// How to print the problems
        #[arg(long, value_enum, default_value = "text")]
        format: Listing,
    },
    /// Show what a range of commits does to the model
    Diff {
        /// From A to B (A..B), or from their merge base to B (A...B)
        #[arg(value_name = "A..B")]
        range: String,
        /// How to print the changes
        #[arg(long, value_enum, default_value = "text")]
        format: Listing,
    },
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Mermaid,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Listing {
    Text,
    Json,
}

const NO_ANNOTATIONS: &str = "This project has no annotations, and needs none. To start a threat model, write a comment such as\n\
    \x20 # @asset Shop.Orders (#orders) -- \"Takes and shows orders\"\n\
    \x20 # @boundary between Internet and #orders\n";

pub fn run(args: Args) -> Result<Exit> {
    let pipeline = super::open_pipeline()?;
    let change = match &args.command {
        Some(Command::Diff { range, .. }) => Change::Range(range.clone()),
        _ => Change::Everything,
    };
    let outcome = pipeline.run(&Request { change, ..Request::default() })?;
    for gap in outcome.coverage.not_analysed.iter().filter(|gap| !gap.expected) {
        super::print_note(&format!("any annotations in {} were not read: {}", gap.path, gap.reason));
    }
    match args.command {
        Some(Command::Check { format }) => check(&outcome, format),
        Some(Command::Diff { format, .. }) => changes(&outcome, format),
        None => show(&outcome, args.format, pipeline.workspace()),
    }
}

pub(super) fn print_json(document: Value) -> Result<()> {
    super::print(&text::json(&actions::model::masked(document)))
}

fn show(outcome: &Outcome, format: Format, workspace: &Workspace) -> Result<Exit> {
    let model = &outcome.tip.model;
    match format {
        Format::Text if model.annotations.is_empty() => super::print(NO_ANNOTATIONS)?,
        Format::Text => {
            let line = |line: &String| {
                let style = if line.starts_with(' ') { anstyle::Style::new() } else { BOLD };
                format!("{style}{}{style:#}\n", shown(line))
            };
            super::print(&model::summary::lines(model).iter().map(line).collect::<String>())?;
        }
        Format::Mermaid => super::print(&redact(&model::mermaid::diagram(model)))?,
        Format::Json => print_json(actions::model::document(outcome, workspace))?,
    }
    let errors = model.check().iter().filter(|problem| problem.level == Level::Error).count();
    if errors > 0 {
        super::print_note(&format!("the annotations have {}: run `bugb model check`", count(errors, "error")));
    }
    Ok(Exit::Clean)
}

fn check(outcome: &Outcome, format: Listing) -> Result<Exit> {
    outcome.notices.iter().for_each(|notice| super::print_note(notice));
    let problems = problems(outcome);
    let errors = problems.iter().filter(|problem| problem.level == Level::Error).count();
    if format == Listing::Json {
        print_json(json!({"version": 1, "problems": problems.iter().map(problem_record).collect::<Vec<_>>()}))?;
    } else {
        let style = if errors == 0 { GOOD } else { BAD };
        let (read, warnings) = (count(outcome.tip.model.annotations.len(), "annotation"), problems.len() - errors);
        let total = format!("{read}: {style}{}{style:#}, {}\n", count(errors, "error"), count(warnings, "warning"));
        super::print(&(problems.iter().map(problem_text).collect::<String>() + &total))?;
    }
    Ok(Exit::stopped_if(errors > 0))
}

fn problem_text(problem: &Problem) -> String {
    let Problem { path, span, level, code, message, suggestion } = problem;
    let style = if *level == Level::Error { BAD } else { DOUBTFUL };
    let place = shown(&format!("{path}:{}:{}", span.line, span.column + 1));
    let (level, message, suggestion) = (text::word(level), shown(message), shown(suggestion));
    format!("{place}: {style}{level}[{code}]{style:#}: {message}\n  {BOLD}help{BOLD:#}: {suggestion}\n")
}

fn changes(outcome: &Outcome, format: Listing) -> Result<Exit> {
    let nothing = model::ThreatModel::default();
    let changes = diff::changes(outcome.bases.first().map_or(&nothing, |base| &base.model), &outcome.tip.model);
    let stale: Vec<Problem> =
        problems(outcome).into_iter().filter(|problem| problem.code == "stale-entitlement").collect();
    if format == Listing::Json {
        let stale: Vec<Value> = stale.iter().map(problem_record).collect();
        print_json(json!({"version": 1, "changes": changes, "stale_entitlements": stale}))?;
        return Ok(Exit::Clean);
    }
    let mut printed = if changes.is_empty() { "No annotation has changed.\n".to_owned() } else { String::new() };
    for group in changes.chunk_by(|one, next| one.class == next.class) {
        printed += &format!("{BOLD}{}{BOLD:#}\n", group[0].class.meaning());
        for (sign, version) in group.iter().flat_map(|change| [('-', &change.before), ('+', &change.after)]) {
            printed.extend(
                version
                    .iter()
                    .map(|it| shown(&format!("  {sign} {}  ({}:{})", it.annotation, it.path, it.line)) + "\n"),
            );
        }
    }
    printed.extend(stale.iter().map(problem_text));
    super::print(&printed)?;
    Ok(Exit::Clean)
}

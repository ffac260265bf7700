//! `bugb model`: the threat model, its draft, its errors and its changes.

use anyhow::Result;
use serde_json::{Value, json};

use super::Exit;
use super::triage::ChangeArgs;
use crate::actions::threat_model::draft::Draft;
use crate::actions::threat_model::{self, Overview, problem_record, problems};
use crate::pipeline::{Change, Outcome, Pipeline, Request};
use crate::repo::Workspace;
use crate::syntax::secrets::redact;
use crate::text::{self, BAD, BOLD, DOUBTFUL, GOOD, count, shown};
use crate::threats::{self, Level, Problem, diff};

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
    /// Draft a model from the code, and print it as a patch. A second run adds only what is new
    Init {
        /// Write the draft into the files
        #[arg(long)]
        write: bool,
    },
    /// Report faulty annotations and records, and where the code no longer matches the model
    Check {
        #[command(flatten)]
        change: ChangeArgs,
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

const NO_ANNOTATIONS: &str =
    "This project has no annotations, and needs none. `bugb model init` drafts a threat model from the code.\n";
/// The most entry points without an asset that are listed in text.
const MOST_UNCOVERED: usize = 20;

pub fn run(args: Args) -> Result<Exit> {
    let pipeline = super::open_pipeline()?;
    let analyse = |change| -> Result<Outcome> {
        let outcome = pipeline.run(&Request { change, ..Request::default() })?;
        name_gaps(&outcome);
        Ok(outcome)
    };
    match args.command {
        Some(Command::Init { write }) => init(pipeline, write),
        Some(Command::Check { change, format }) => {
            check(&analyse(or_the_work_at_hand(change.change(), pipeline)?)?, format)
        }
        Some(Command::Diff { range, format }) => changes(&analyse(Change::Range(range))?, format),
        None => show(&analyse(Change::Everything)?, args.format, pipeline.workspace()),
    }
}

fn name_gaps(outcome: &Outcome) {
    for gap in outcome.coverage.not_analysed.iter().filter(|gap| !gap.expected) {
        super::print_note(&format!("any annotations and entry points in {} were not read: {}", gap.path, gap.reason));
    }
}

/// Where no change is named: what is not pushed yet, or with no remote, what is not committed.
fn or_the_work_at_hand(named: Change, pipeline: &Pipeline) -> Result<Change> {
    let Some(git) = pipeline.workspace().git().filter(|_| matches!(named, Change::Everything)) else {
        return Ok(named);
    };
    let Some(head) = git.resolve("HEAD")? else { return Ok(named) };
    let is_published = !git.outgoing(&head, None, &[])?.bases.is_empty();
    Ok(if is_published { Change::Unpushed } else { Change::Since("HEAD".to_owned()) })
}

fn init(pipeline: &Pipeline, write: bool) -> Result<Exit> {
    let draft = if write { Draft::write } else { Draft::new }(pipeline, &Default::default())?;
    name_gaps(&draft.outcome);
    match draft.extent() {
        Err(why_not) => super::print_note(why_not),
        Ok(extent) if write => {
            let files: String = draft.files.iter().map(|file| format!("  {}\n", shown(&file.path))).collect();
            let next = "Read it with `git diff` and commit it. `bugb model check` then holds it against the code.";
            super::print(&format!("Wrote {extent}:\n{files}{next}\n"))?;
        }
        Ok(extent) => {
            let (patch, is_exact) = draft.patch();
            super::print(&patch)?;
            let masked = if is_exact { "" } else { ". A line beside it is masked here, so `git apply` cannot" };
            super::print_note(&format!("this draft has {extent}. `bugb model init --write` applies it{masked}"));
        }
    }
    Ok(Exit::Clean)
}

pub(super) fn print_json(document: Value) -> Result<()> {
    super::print(&text::json(&threat_model::masked(document)))
}

fn show(outcome: &Outcome, format: Format, workspace: &Workspace) -> Result<Exit> {
    let (model, overview) = (&outcome.tip.model, Overview::of(outcome));
    match format {
        Format::Text if model.annotations.is_empty() => super::print(NO_ANNOTATIONS)?,
        Format::Text => {
            let line = |line: &String| {
                let style = if line.starts_with(' ') { anstyle::Style::new() } else { BOLD };
                format!("{style}{}{style:#}\n", shown(line))
            };
            let lines = [threats::summary::lines(model, |asset| overview.lines_about(asset)), uncovered(&overview)];
            super::print(&lines.concat().iter().map(line).collect::<String>())?;
        }
        Format::Mermaid => super::print(&redact(&threats::mermaid::diagram(model)))?,
        Format::Json => {
            let mut document = threat_model::document(outcome, model, workspace);
            document["code"] = json!(overview);
            print_json(document)?;
        }
    }
    let errors = model.check().iter().filter(|problem| problem.level == Level::Error).count();
    if errors > 0 {
        super::print_note(&format!("the annotations have {}: run `bugb model check`", count(errors, "error")));
    }
    Ok(Exit::Clean)
}

fn uncovered(overview: &Overview) -> Vec<String> {
    let entries = &overview.uncovered_entry_points;
    if entries.is_empty() {
        return Vec::new();
    }
    let mut lines = vec![String::new(), "Entry points that no asset covers".to_owned()];
    lines.extend(entries.iter().take(MOST_UNCOVERED).map(|it| format!("  {}  ({}:{})", it.route, it.path, it.line)));
    let more = entries.len().saturating_sub(MOST_UNCOVERED);
    lines.extend((more > 0).then(|| format!("  ... and {more} more, which --format json lists")));
    lines.push("  `bugb model init` drafts assets for them.".to_owned());
    lines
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
    let Problem { path, span, level, code, message, suggestion, .. } = problem;
    let style = if *level == Level::Error { BAD } else { DOUBTFUL };
    let place = shown(&format!("{path}:{}:{}", span.line, span.column + 1));
    let (level, message, suggestion) = (text::word(level), shown(message), shown(suggestion));
    format!("{place}: {style}{level}[{code}]{style:#}: {message}\n  {BOLD}help{BOLD:#}: {suggestion}\n")
}

fn changes(outcome: &Outcome, format: Listing) -> Result<Exit> {
    let nothing = threats::ThreatModel::default();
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

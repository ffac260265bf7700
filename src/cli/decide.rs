//! `bugb decide`: records, lists and withdraws people's decisions on findings.

use anyhow::{Context, Result, ensure};
use jiff::civil::Date;
use serde_json::json;

use super::model::{Listing, print_json};
use super::triage::ChangeArgs;
use super::{Exit, person};
use crate::actions;
use crate::findings::{self, Finding};
use crate::pipeline::{Pipeline, Request};
use crate::repo::Workspace;
use crate::text::{count, shown, table, word};
use crate::triage::decision::{self, Act, Decision, Ruling};
use crate::triage::store::Store;
use crate::triage::{Records, today};

#[derive(clap::Args)]
#[command(
    override_usage = "bugb decide <KEY>... --as <KIND> --reason <TEXT> [--group] [--by <NAME>] [--until <DATE>] [--commit]\n       \
    bugb decide <KEY>... --withdraw [--group] [--commit]\n       bugb decide --list"
)]
pub struct Args {
    /// Each finding's key, or the start of its hex part
    #[arg(value_name = "KEY", required_unless_present = "list")]
    keys: Vec<String>,
    /// Also cover each present member of a finding's group: the findings that the same edit would mend
    #[arg(long)]
    group: bool,
    /// The decision
    #[arg(long = "as", value_enum, value_name = "KIND", required_unless_present_any = ["list", "withdraw"])]
    ruling: Option<Ruling>,
    /// Why, for whoever reviews it
    #[arg(long, value_name = "TEXT", required_unless_present_any = ["list", "withdraw"])]
    reason: Option<String>,
    /// Who decides; at a terminal, git's user is offered
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
    /// The last day on which it holds, such as 2030-03-01 (UTC)
    #[arg(long, value_name = "DATE")]
    until: Option<Date>,
    /// Commit the decisions' files, and nothing else
    #[arg(long)]
    commit: bool,
    /// Remove the decisions on these findings
    #[arg(long, conflicts_with_all = ["ruling", "reason", "until"])]
    withdraw: bool,
    /// List every decision, and whether it still applies
    #[arg(long, conflicts_with_all = ["keys", "group", "ruling", "reason", "until", "withdraw", "commit"])]
    list: bool,
    /// How to print the list
    #[arg(long, value_enum, default_value = "text")]
    format: Listing,
    #[command(flatten)]
    change: ChangeArgs,
}

pub fn run(args: Args) -> Result<Exit> {
    let pipeline = super::open_pipeline()?;
    if args.commit {
        pipeline.workspace().require_git().context("--commit")?;
    }
    match args.ruling {
        _ if args.list => list(pipeline, &args),
        Some(ruling) => decide(pipeline, ruling, &args),
        None => withdraw(pipeline, &args),
    }
}

fn decide(pipeline: &Pipeline, ruling: Ruling, args: &Args) -> Result<Exit> {
    let workspace = pipeline.workspace();
    let reason = actions::decide::reason(args.reason.as_deref().unwrap_or_default(), args.until)?;
    // Every key is found before anything is written.
    let runs = actions::locate_each(pipeline, &args.keys, &args.change.change())?;
    let act = Act { ruling, reason, by: person::name(args.by.clone(), workspace)?, until: args.until };
    let mut decisions = Vec::new();
    for (outcome, named) in runs {
        let found = &outcome.tip.findings;
        let whole_groups = findings::with_their_groups(found, &named);
        let indices = if args.group { &whole_groups } else { &named };
        decisions.extend(actions::decide::record_each(workspace, &outcome.tip, indices, act.clone())?);
        let warning = indices.iter().find_map(|&index| actions::decide::warning(&found[index], ruling));
        warning.inspect(|warning| super::print_note(warning));
        if indices.len() < whole_groups.len() {
            let others = count(whole_groups.len() - indices.len(), "other finding");
            super::print_note(&format!("the same edit would mend {others}, which --group covers too"));
        }
    }
    let keys: String = decisions.iter().map(|decision| shown(&decision.key) + "\n").collect();
    super::print(&format!("{keys}{}\n", shown(&decisions[0].to_string())))?;
    let decisions: Vec<&Decision> = decisions.iter().collect();
    publish(workspace, &decisions, &format!("Decide {} as {}", subjects(&decisions), word(&ruling)), args.commit)
}

fn withdraw(pipeline: &Pipeline, args: &Args) -> Result<Exit> {
    let workspace = pipeline.workspace();
    let store = Store::lock(workspace)?;
    let tip = pipeline.run(&Request { change: args.change.change(), ..Request::local(None) })?.tip;
    // The records on disk, whichever snapshot the findings are in.
    let records = Records::of(&workspace.working_tree(&Default::default())?);
    warn_of_damage(&records);
    let mut named: Vec<&Decision> = Vec::new();
    for key in &args.keys {
        named.extend(decisions_on(key, args.group, &records.decisions, &tip.findings)?);
    }
    named.sort_by_key(|decision| &decision.file);
    named.dedup();
    for decision in &named {
        store.withdraw(decision)?;
        super::print(&format!("Withdrawn: {}\n", shown(&decision.to_string())))?;
    }
    publish(workspace, &named, &format!("Withdraw the decision on {}", subjects(&named)), args.commit)
}

/// It is an error if there is none.
fn decisions_on<'d>(key: &str, group: bool, all: &'d [Decision], found: &[Finding]) -> Result<Vec<&'d Decision>> {
    // A finding's hex part changes when it gains or loses a twin, so the present one is tried before the recorded one.
    let indices = Vec::from_iter(findings::find(found, key)?);
    let indices = if group { findings::with_their_groups(found, &indices) } else { indices };
    let with_subjects = all.iter().zip(decision::subjects(all, found));
    let mut named: Vec<&Decision> =
        with_subjects.filter(|(_, subject)| subject.is_some_and(|it| indices.contains(&it))).map(|it| it.0).collect();
    if named.is_empty() {
        named = all.iter().filter(|decision| findings::names(key, &decision.finding.hex)).collect();
        ensure!(named.len() < 2, "{} decisions have a key that starts like {key}, so give more of it", named.len());
    }
    ensure!(!named.is_empty(), "no decision has the key {key}: see `bugb decide --list`");
    Ok(named)
}

/// For a commit's subject.
fn subjects(decisions: &[&Decision]) -> String {
    match decisions.len() - 1 {
        0 => decisions[0].finding.hex.clone(),
        more => format!("{} and {more} more", decisions[0].finding.hex),
    }
}

/// The hook reads only what is committed.
fn publish(workspace: &Workspace, decisions: &[&Decision], subject: &str, commit: bool) -> Result<Exit> {
    let Some(git) = workspace.git() else { return Ok(Exit::Clean) };
    let files: &[&str] = &decisions.iter().map(|decision| decision.file.as_str()).collect::<Vec<_>>();
    let listed = match files {
        [file] => shown(file),
        _ => format!("{} files in {}", files.len(), decision::FOLDER),
    };
    let run = |arguments: &[&str]| git.run(&[arguments, &["--"], files].concat());
    if !commit {
        if run(&["check-ignore"]).is_ok() {
            super::print_note(&format!("git ignores {listed}, so bugb will not read it until `git add -f` adds it"));
        }
        super::print(&format!("The hook reads only what is committed: commit {listed}, or run this with --commit.\n"))?;
        return Ok(Exit::Clean);
    }
    let on_disk = files.iter().any(|file| workspace.root().join(file).exists());
    let committed = || -> Result<bool> {
        if on_disk {
            run(&["add", "--force"])?
        } else {
            run(&["rm", "-q", "--cached", "--ignore-unmatch"])?
        };
        let changed = !run(&["diff", "--cached", "--name-only"])?.trim().is_empty();
        if changed {
            run(&["commit", "-q", "--only", "-m", subject])?;
        }
        Ok(changed)
    };
    let changed = committed().with_context(|| format!("{listed} was changed on disk, but could not be committed"))?;
    super::print(&if changed {
        format!("Committed {listed}.\n")
    } else {
        "There was nothing to commit.\n".to_owned()
    })?;
    Ok(Exit::Clean)
}

fn warn_of_damage(records: &Records) {
    for problem in &records.problems {
        super::print_note(&format!("{}:{}: {}", problem.path, problem.span.line, problem.message));
    }
}

fn list(pipeline: &Pipeline, args: &Args) -> Result<Exit> {
    let tip = pipeline.run(&Request { change: args.change.change(), ..Request::local(None) })?.tip;
    warn_of_damage(&tip.records);
    let decisions = &tip.records.decisions;
    let assigned = decision::assign(decisions, &tip.findings);
    let rows = decisions.iter().zip(decision::subjects(decisions, &tip.findings)).map(|(decision, subject)| {
        let state = match subject {
            None => "no-finding",
            Some(index) if assigned[index] != Some(decision) => "superseded",
            Some(_) if decision.has_expired(today()) => "expired",
            Some(index) if decision.lost_check(&tip.findings[index]).is_some() => "lapsed",
            Some(_) => "applies",
        };
        (decision, state, subject.map_or_else(|| decision.key.clone(), |index| tip.findings[index].key()))
    });
    if args.format == Listing::Json {
        let record = |(it, state, key): (&Decision, &str, String)| {
            json!({"key": key, "decision": it.ruling, "state": state, "reason": it.reason, "by": it.by,
                   "date": it.date, "until": it.until, "file": it.file})
        };
        print_json(json!({"version": 1, "decisions": rows.map(record).collect::<Vec<_>>()}))?;
    } else if decisions.is_empty() {
        super::print("No decisions are recorded.\n")?;
    } else {
        let cells = |(it, state, key): (&Decision, &str, String)| {
            let until = it.until.map(|until| until.to_string()).unwrap_or_default();
            vec![word(&it.ruling), state.to_owned(), it.by.clone(), until, key, it.reason.clone()]
        };
        super::print(&table(&["decision", "state", "by", "until", "key", "reason"], rows.map(cells)))?;
    }
    Ok(Exit::Clean)
}

//! `bugb hook`.

use std::io::{IsTerminal, Read};

use anyhow::{Result, anyhow, bail};

use super::pushes::{REPORT_OPTIONS, pushes};
use super::{Exit, ahead, print, print_note, standing_answer};
use crate::pipeline::{Change, Outcome, Pipeline, Request, catch_panic, timings};
use crate::repo::RefUpdate;
use crate::report::{Format, Report};
use crate::text::{BOLD, shown};

#[derive(clap::Subcommand)]
pub enum Hook {
    /// Check a push. Git's ref lines come on standard input
    PrePush {
        /// The remote's name, as git gives it
        remote: Option<String>,
        /// The remote's address, as git gives it
        url: Option<String>,
        /// Stop the push if changed application code could not be analysed
        #[arg(long)]
        strict: bool,
        /// Print where the time went, and how much was reused, on standard error
        #[arg(long)]
        timings: bool,
    },
    /// Analyse the last commit ahead of its push. `bugb install --ahead` runs this in the background
    PostCommit,
}

pub fn run(hook: Hook) -> Result<Exit> {
    let Hook::PrePush { remote, strict, timings, .. } = hook else { return ahead::run() };
    timings.then(timings::start);
    let cause = match catch_panic(|| pre_push(remote, strict)) {
        Ok(Ok(exit)) => return Ok(exit),
        Ok(Err(error)) => format!("{error:#}"),
        Err(fault) => fault,
    };
    Err(anyhow!("{cause}\nThis push was not checked. To push anyway: git push --no-verify"))
}

fn pre_push(remote: Option<String>, strict: bool) -> Result<Exit> {
    let input = read_input()?;
    let pipeline = super::open_pipeline()?;
    let git = pipeline.workspace().require_git()?;
    let mut updates = RefUpdate::parse_all(&input)?;
    if updates.is_empty() {
        updates.extend(RefUpdate::from_pre_commit(git)?);
    }
    let remote = remote.or_else(|| std::env::var("PRE_COMMIT_REMOTE_NAME").ok());
    timings::lap("starting");
    let pushes = pushes(git, remote.as_deref(), &updates)?;
    timings::lap("finding the commits");
    // Such an answer has no gap for `--strict` to stop at.
    if let [(push, None)] = &pushes[..]
        && (ahead::answer(pipeline.workspace(), push)? || standing_answer::answer(pipeline.workspace(), push)?)
    {
        timings::lap("looking the answer up");
        return Ok(Exit::Clean);
    }
    let mut outcomes = Vec::new();
    for (push, notice) in pushes {
        let mut outcome = pipeline.run(&Request { change: Change::Push(push), strict, ..Request::default() })?;
        outcome.notices.extend(notice);
        if outcomes.is_empty() || is_noteworthy(&outcome) {
            outcomes.push(outcome);
        }
    }
    show(pipeline, outcomes)
}

fn read_input() -> Result<String> {
    if std::io::stdin().is_terminal() {
        bail!(
            "this command reads git's ref lines on standard input: to check by hand, run `bugb triage --since @{{push}}`"
        );
    }
    let mut input = Vec::new();
    std::io::stdin().read_to_end(&mut input)?;
    Ok(String::from_utf8_lossy(&input).into_owned())
}

fn is_noteworthy(outcome: &Outcome) -> bool {
    outcome.novelty.iter().any(Option::is_some)
        || !outcome.gate.lifted.is_empty()
        || outcome.coverage.blind_spots().next().is_some()
}

/// Prints each ref that has something to say, and saves one report for them all.
fn show(pipeline: &Pipeline, mut outcomes: Vec<Outcome>) -> Result<Exit> {
    if outcomes.len() > 1 {
        outcomes.retain(is_noteworthy);
    }
    if outcomes.len() > 1 {
        // What stops the push comes last, where it is seen.
        outcomes.sort_by_key(|outcome| outcome.gate.blocked);
        for outcome in &outcomes {
            let text = Report::new(outcome, REPORT_OPTIONS).render(Format::Text);
            print(&format!("{BOLD}{}{BOLD:#}:\n{text}", shown(&outcome.tip.name)))?;
        }
    }
    let Some(mut outcome) = outcomes.pop() else {
        print("bugb: nothing was checked, since git named no commit to push\n")?;
        return Ok(Exit::Clean);
    };
    let is_printed = !outcomes.is_empty();
    outcomes.into_iter().for_each(|other| outcome.absorb(other));
    let mut report = Report::new(&outcome, REPORT_OPTIONS);
    // The check was made, so a report that cannot be saved does not change its answer.
    let saved = report.save(pipeline.workspace(), None);
    if let Some(warning) = saved.unwrap_or_else(|error| Some(format!("the reports were not saved: {error:#}"))) {
        print_note(&warning);
    }
    if !is_printed {
        let text = report.render(Format::Text);
        print(&text)?;
        standing_answer::leave(pipeline.workspace(), &outcome, &text, &mut report);
    }
    Ok(Exit::stopped_if(outcome.gate.blocked))
}

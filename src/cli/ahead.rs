//! `bugb hook post-commit`: checks the push that is likely to follow a commit, and leaves the answer in the cache.

use std::fs::{self, File};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Exit;
use super::kept_answer::KeptAnswer;
use super::pushes::{REPORT_OPTIONS, pushes};
use crate::analysis::Cancel;
use crate::pipeline::{Change, Pipeline, Push, Request};
use crate::repo::{Git, ObjectId, RefUpdate, Workspace};
use crate::report::Report;

/// The process gives up after this long, whatever it is doing.
const LONGEST_LIFE: Duration = Duration::from_secs(600);
/// How long work that was called off may take to end by itself, which leaves no unfinished file.
const GRACE: Duration = Duration::from_secs(10);
const LOOKS_EVERY: Duration = Duration::from_millis(100);

const KIND: &str = "answer";

/// All that an answer depends on, beside the build and the date.
fn question(push: &Push) -> String {
    format!("{push:?}")
}

/// Gives the answer that was left for this push. Returns whether there was one.
pub(super) fn answer(workspace: &Workspace, push: &Push) -> Result<bool> {
    let left = KeptAnswer::<String>::find(workspace, KIND).filter(|answer| answer.terms == question(push));
    left.map_or(Ok(false), |answer| answer.give(workspace))
}

/// One process works for each working tree. It also takes on the commits that are made meanwhile, as by a rebase.
pub(super) fn run() -> Result<Exit> {
    let pipeline = super::open_pipeline()?;
    let git = pipeline.workspace().require_git()?;
    let head = || Ok::<_, anyhow::Error>(git.resolve("HEAD")?.map(|commit| commit.id));
    let folder = git.own_dir().join("bugb");
    fs::create_dir_all(&folder)?;
    let lock = File::create(folder.join("ahead.lock"))?;
    let (cancel, mut done) = (watchdog(git), None);
    // The head is read again with the lock given up, since a later commit's process may have found it taken.
    while head()? != done && !cancel.is_set() && lock.try_lock().is_ok() {
        done = head()?;
        done.map_or(Ok(()), |tip| prepare(pipeline, tip, &cancel))?;
        lock.unlock()?;
    }
    Ok(Exit::Clean)
}

/// Calls the work off when it has taken too long, or when the repository is gone.
fn watchdog(git: &'static Git) -> Cancel {
    let (cancel, start) = (Cancel::default(), Instant::now());
    let flag = cancel.clone();
    std::thread::spawn(move || {
        while start.elapsed() < LONGEST_LIFE && git.own_dir().join("HEAD").exists() {
            std::thread::sleep(LOOKS_EVERY);
        }
        flag.set();
        std::thread::sleep(if start.elapsed() < LONGEST_LIFE { Duration::ZERO } else { GRACE });
        std::process::exit(super::FAILED.into());
    });
    cancel
}

/// If the push turns out to be another one, it still finds the analyses of its commits.
fn prepare(pipeline: &Pipeline, tip: ObjectId, cancel: &Cancel) -> Result<()> {
    let workspace = pipeline.workspace();
    let git = workspace.require_git()?;
    let (remote, update) = RefUpdate::expected(git, tip)?;
    for (push, _) in pushes(git, Some(&remote), &[update])? {
        let question = question(&push);
        let outcome =
            pipeline.run(&Request { change: Change::Push(push), cancel: cancel.clone(), ..Request::default() })?;
        // What could not be read now, of files or of history, may be there by the time of the push.
        let is_final = outcome.coverage.blind_spots().next().is_none() && outcome.cut_short.is_empty();
        if is_final && !outcome.gate.blocked && !outcome.tip.snapshot.may_lack_files() {
            let (text, reports) = Report::new(&outcome, REPORT_OPTIONS).prepared();
            KeptAnswer::new(question, text, reports).keep(workspace, KIND);
        }
    }
    Ok(())
}

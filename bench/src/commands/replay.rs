//! `replay`: one push, left in a folder.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use crate::catalog::Case;
use crate::export::export;
use crate::git::{self, Commit};
use crate::plan::{Inputs, Mode, Push};
use crate::scratch::Scratch;
use crate::text;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    inputs: Inputs,
    /// An advisory, or a repository that has one case
    case: String,
    /// The kind of replay
    #[arg(
        long,
        default_value = "revert",
        default_value_if("commit", clap::builder::ArgPredicate::IsPresent, "ordinary")
    )]
    mode: Mode,
    /// Replay this commit of the repository, as an ordinary push
    #[arg(long, value_name = "REV")]
    commit: Option<String>,
    /// A new or empty folder
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let Arguments { inputs, mode, commit, out, .. } = arguments;
    ensure!((*mode == Mode::Ordinary) == commit.is_some(), "--commit and --mode ordinary go together");
    ensure!(out.read_dir().ok().is_none_or(|mut entries| entries.next().is_none()), "{} is not empty", out.display());
    let cases = inputs.cases()?;
    let case = choose(&cases, arguments)?;
    let repository = inputs.open(&case.repo)?;
    case.excerpts(&repository).with_context(|| case.name())?;
    let ordinary = |revision: &String| -> Result<(usize, Commit)> {
        let mut commits = repository.first_parents(&repository.commit_id(revision)?, Some(1))?;
        Ok((0, commits.pop().with_context(|| format!("{revision} has no parent"))?))
    };
    let push = Push { case, mode: *mode, drawn: commit.as_ref().map(ordinary).transpose()? };
    let scratch = Scratch::create(out, &repository)?;
    let range = push.build(&scratch)?;
    scratch.stage(&range)?;
    // A checkout would fail on any blob that the clone lacks.
    export(&scratch, &range.tip, out, |_| true)?;
    git::bytes(&mut scratch.git(&["config", "core.fileMode", "false"]))?;
    git::bytes(&mut scratch.git(&["read-tree", &range.tip]))?;
    let unwritten = git::bytes(&mut scratch.git(&["ls-files", "-z", "--deleted"]))?;
    git::bytes(scratch.git(&["update-index", "--assume-unchanged", "-z", "--stdin"]).stdin(git::input(&unwritten)?))?;
    if commit.is_none() {
        text::print(&super::show::introduce(case))?;
    }
    let advice = "  git diff origin/main\n  bugb triage --range origin/main..main";
    text::print(&format!("{} is in {}. There:\n{advice}", push.id(), out.display()))
}

fn choose<'a>(cases: &'a [Case], arguments: &Arguments) -> Result<&'a Case> {
    let named: Vec<&Case> = cases.iter().filter(|case| case.is_named(&arguments.case)).collect();
    match named[..] {
        [] => bail!("{} names no case in the catalog", arguments.case),
        [case] => Ok(case),
        [case, ..] if arguments.commit.is_some() && named.iter().all(|other| other.repo == case.repo) => Ok(case),
        _ => bail!("name one advisory of: {}", named.iter().map(|case| case.name()).collect::<Vec<_>>().join(", ")),
    }
}

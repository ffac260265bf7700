//! `clone`: fetches the repositories of a catalog. The only command that uses the network.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::catalog::{Case, Only};
use crate::plan::{self, Inputs, Shard};
use crate::{git, names};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    only: Only,
    /// Only the Ith of N parts of the repositories, as `run` divides them
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// The address that OWNER/NAME is appended to
    #[arg(long, default_value = "https://github.com", value_name = "URL")]
    from: String,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let cases = arguments.inputs.cases()?;
    arguments.only.check(&cases)?;
    let mut faults = Vec::new();
    for repo in plan::repositories(&cases, arguments.shard) {
        let own: Vec<&Case> = cases.iter().filter(|case| case.repo == repo).collect();
        if own.iter().any(|case| arguments.only.takes(case)) {
            eprintln!("{repo}");
            faults.extend(fetch(arguments, repo, &own).err().map(|error| format!("{repo}: {error:#}")));
        }
    }
    ensure!(faults.is_empty(), "some repositories are not whole:\n  {}", faults.join("\n  "));
    Ok(())
}

fn fetch(arguments: &Arguments, repo: &str, cases: &[&Case]) -> Result<()> {
    let url = format!("{}/{repo}", arguments.from.trim_end_matches('/'));
    let path = names::clone_path(&arguments.inputs.repos, repo);
    if !path.exists() {
        fs::create_dir_all(&arguments.inputs.repos)?;
        // Cloned aside, so that an interrupted clone is never taken for a whole one.
        let draft = tempfile::tempdir_in(&arguments.inputs.repos)?;
        git::bytes(online_git().args(["clone", "--quiet", "--bare", "--", &url]).arg(draft.path().join("repo")))?;
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::rename(draft.path().join("repo"), &path)?;
    }
    let repository = arguments.inputs.open(repo)?;
    // A fix from a pull request may be on no branch.
    for commit in cases.iter().flat_map(|case| [Some(&case.fix), Some(&case.parent), case.history.as_ref()]).flatten() {
        if repository.commit_id(commit).is_err() {
            let wanted = format!("{commit}:refs/bench/{commit}");
            git::bytes(
                online_git().env("GIT_DIR", &repository.common_dir).args(["fetch", "--quiet", "--", &url, &wanted]),
            )
            .with_context(|| format!("commit {commit} is missing"))?;
        }
    }
    Ok(())
}

/// With the user's own settings, such as a proxy. A repository that has gone must fail, not ask for a password.
fn online_git() -> Command {
    let mut command = Command::new("git");
    command.env("GIT_TERMINAL_PROMPT", "0");
    command
}

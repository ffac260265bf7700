//! `bugb triage`.

use anyhow::Result;

use super::Exit;
use crate::pipeline::{Change, Request};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    change: ChangeArgs,
}

/// The flags that name a change, for every command that takes one.
#[derive(clap::Args)]
#[group(multiple = false)]
pub struct ChangeArgs {
    /// Ask what the staged changes add to HEAD
    #[arg(long)]
    staged: bool,
    /// Ask what the working tree adds to REV
    #[arg(long, value_name = "REV")]
    since: Option<String>,
    /// Ask what B adds to A (A..B), or to their merge base (A...B)
    #[arg(long, value_name = "A..B")]
    range: Option<String>,
}

impl ChangeArgs {
    pub fn change(&self) -> Change {
        match (&self.since, &self.range) {
            (Some(revision), _) => Change::Since(revision.clone()),
            (_, Some(range)) => Change::Range(range.clone()),
            _ if self.staged => Change::Staged,
            _ => Change::Everything,
        }
    }
}

pub fn run(args: Args) -> Result<Exit> {
    super::open_pipeline()?.run(&Request { change: args.change.change(), ..Request::default() })?;
    Ok(Exit::Clean)
}

//! `freeze`: fixes a set before anything is run on it.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::frozen::{self, Frozen};
use crate::plan::{self, DrawSettings, Inputs};
use crate::{names, text};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    draw: DrawSettings,
    /// The list of repositories used in development [default: bench/used-repos.txt]
    #[arg(long, value_name = "FILE")]
    used: Option<PathBuf>,
    /// Freeze again a set that has changed
    #[arg(long)]
    replace: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let cases = arguments.inputs.cases()?;
    let plans = arguments.inputs.plan(&cases, &plan::repositories(&cases, None), arguments.draw)?;
    let now = Frozen::of(&cases, &plans, arguments.draw, &names::used(arguments.used.as_deref())?)?;
    let path = frozen::path(&arguments.inputs.catalog);
    let may_write = arguments.replace || Frozen::load(&path)?.is_none_or(|then| then == now);
    ensure!(may_write, "the set has changed since {} was written; --replace freezes it again", path.display());
    text::write(&path, &(serde_json::to_string_pretty(&now)? + "\n"))?;
    eprintln!("wrote {}", path.display());
    text::print(&now.digest()?)
}

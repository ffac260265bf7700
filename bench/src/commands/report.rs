//! `report`: the figures of results that are already there.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::results::Results;
use crate::summary::Style;

#[derive(clap::Args)]
pub struct Arguments {
    /// A results file
    results: PathBuf,
    /// The other shards' results files
    shards: Vec<PathBuf>,
    #[command(flatten)]
    style: Style,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let mut results = Results::load(&arguments.results)?;
    for path in &arguments.shards {
        results = results.merge(Results::load(path)?).with_context(|| format!("cannot add {}", path.display()))?;
    }
    arguments.style.print(&results)
}

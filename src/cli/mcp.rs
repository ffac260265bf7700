//! `bugb mcp`.

use std::path::PathBuf;

use anyhow::Result;

use super::Exit;
use crate::pipeline::{Options, Pipeline};
use crate::repo::Workspace;

#[derive(clap::Args)]
pub struct Args {
    /// A folder of the project
    #[arg(default_value = ".")]
    folder: PathBuf,
}

pub fn run(args: Args) -> Result<Exit> {
    crate::mcp::serve(Pipeline::new(Workspace::open(&args.folder)?, Options { cache: true, progress: false }))?;
    Ok(Exit::Clean)
}

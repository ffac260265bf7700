//! `bugb completions`.

use anyhow::Result;
use clap::CommandFactory;

use super::{Cli, Exit};

#[derive(clap::Args)]
pub struct Args {
    /// The shell to write a script for
    #[arg(value_enum)]
    shell: clap_complete::Shell,
}

pub fn run(args: Args) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "bugb", &mut script);
    super::print(&String::from_utf8(script)?)?;
    Ok(Exit::Clean)
}

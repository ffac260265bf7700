//! `bugb routes`.

use anyhow::Result;

use super::Exit;
use super::triage::ChangeArgs;
use crate::pipeline::Request;
use crate::report::routes::Matrix;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    change: ChangeArgs,
    /// How to print it
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

pub fn run(args: Args) -> Result<Exit> {
    let outcome = super::open_pipeline()?.run(&Request { change: args.change.change(), ..Request::default() })?;
    let matrix = Matrix::new(&outcome);
    super::print(&match args.format {
        Format::Text => matrix.text(),
        Format::Json => matrix.json(),
    })?;
    Ok(Exit::Clean)
}

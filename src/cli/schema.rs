//! `bugb schema`.

use anyhow::Result;
use schemars::generate::SchemaSettings;

use super::Exit;
use crate::config::Settings;
use crate::report::{json, routes};
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    /// The file to describe
    #[arg(value_enum)]
    file: File,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum File {
    /// bugb.toml
    Settings,
    /// report/findings.json
    Findings,
    /// report/triage.json
    Triage,
    /// The output of `bugb routes --format json`
    Routes,
}

pub fn run(args: Args) -> Result<Exit> {
    // Draft 7 is what editors' TOML and JSON support reads.
    let read = SchemaSettings::draft07().into_generator();
    let written = SchemaSettings::draft07().for_serialize().into_generator();
    super::print(&text::json(&match args.file {
        File::Settings => read.into_root_schema_for::<Settings>(),
        File::Findings => written.into_root_schema_for::<json::Findings>(),
        File::Triage => written.into_root_schema_for::<json::Triage>(),
        File::Routes => written.into_root_schema_for::<routes::Routes>(),
    }))?;
    Ok(Exit::Clean)
}

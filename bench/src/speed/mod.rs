//! `speed`: time and memory on real repositories, beside other scanners and the cost of parsing alone.

mod measure;
mod table;

use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, Result};
use rayon::prelude::*;

use crate::source::Language;
use crate::text;
use crate::tool::hook::BugbChoice;
use crate::tool::peer::Peer;
use measure::Subject;

#[derive(clap::Args)]
pub struct Arguments {
    /// Repositories, bare or not. Each is measured at its HEAD
    #[arg(required = true)]
    repositories: Vec<PathBuf>,
    #[command(flatten)]
    bugb: BugbChoice,
    /// Another scanner, as `run` takes it. May be repeated
    #[arg(long, value_name = "COMMAND")]
    peer: Vec<Peer>,
    /// How many times to repeat each whole scan
    #[arg(long, default_value_t = 5, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
    /// How many consecutive first-parent commits to push
    #[arg(long, default_value_t = 40, value_name = "N")]
    pushes: usize,
    /// Stop repeating a measurement once it has taken this long. bugb's pushes are never cut short
    #[arg(long, default_value_t = 30, value_name = "SECONDS")]
    patience: u32,
    /// Leave out the scan of ten copies of the largest repository
    #[arg(long)]
    no_tenfold: bool,
    /// Print JSON, not Markdown
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    if cfg!(debug_assertions) {
        eprintln!("warning: this build is not optimised, so it overstates the cost of parsing; use --release");
    }
    let folder = tempfile::tempdir()?;
    let bugb = arguments.bugb.pin(folder.path())?;
    let subjects: Result<Vec<Subject>> =
        arguments.repositories.iter().map(|path| Subject::open(path, arguments, &bugb)).collect();
    let subjects = subjects?;
    let mut figures = Vec::new();
    for subject in &subjects {
        figures.push(subject.measure().with_context(|| subject.name.clone())?);
    }
    let largest = subjects.iter().zip(&mut figures).max_by_key(|(_, figures)| figures.source_bytes);
    if let Some((subject, figures)) = largest.filter(|_| !arguments.no_tenfold) {
        figures.tenfold = Some(subject.tenfold().with_context(|| format!("ten copies of {}", subject.name))?);
    }
    let cores = rayon::current_num_threads();
    if arguments.json {
        let all = serde_json::json!({"version": text::FORMAT_VERSION, "cores": cores, "repositories": figures});
        return text::print(&format!("{all:#}"));
    }
    text::print(&table::render(&figures, cores))
}

/// Reads and parses, on all cores, the files whose NUL-separated paths come on standard input.
pub fn parse_listed_files() -> Result<()> {
    let mut list = String::new();
    std::io::stdin().read_to_string(&mut list)?;
    let files: Vec<(&str, Language)> = list.split('\0').filter_map(|path| Some((path, Language::of(path)?))).collect();
    files.par_iter().try_for_each_init(tree_sitter::Parser::new, |parser, (path, language)| {
        language.parse(parser, &std::fs::read(path)?).map(drop)
    })
}

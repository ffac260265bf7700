//! `compare`: the pushes on which two runs differ.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::show::Detail;
use crate::results::{Record, Results};
use crate::text;

#[derive(clap::Args)]
pub struct Arguments {
    /// The earlier results file
    before: PathBuf,
    /// The later one
    after: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    detail: Detail,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let (before, after) = (Results::load(&arguments.before)?, Results::load(&arguments.after)?);
    let mut pairs: Vec<(&Record, &Record)> =
        before.records.values().filter_map(|old| Some((old, after.records.get(&old.id)?))).collect();
    let shared = pairs.len();
    let (only_before, only_after) = (before.records.len() - shared, after.records.len() - shared);
    pairs.retain(|(old, new)| old.outcome() != new.outcome());
    if arguments.json {
        let change =
            |(old, new): &(&Record, &Record)| json!({"push": old.id, "before": old.outcome(), "after": new.outcome()});
        let changed: Vec<_> = pairs.iter().map(change).collect();
        let all = json!({"shared": shared, "only_before": only_before, "only_after": only_after, "changed": changed});
        return text::print(&format!("{all:#}"));
    }
    for &(old, new) in &pairs {
        let (results, telling) = if new.flagged || new.error.is_some() { (&after, new) } else { (&before, old) };
        let evidence =
            results.case_of(telling).map(|case| arguments.detail.evidence(telling, case)).unwrap_or_default();
        let direction = if new.is_right() {
            "better"
        } else if old.is_right() {
            "worse "
        } else {
            "      "
        };
        text::print(&format!("{direction} {}: {} -> {}{evidence}", old.id, old.outcome(), new.outcome()))?;
    }
    let better = pairs.iter().filter(|(_, new)| new.is_right()).count();
    let worse = pairs.iter().filter(|(old, _)| old.is_right()).count();
    text::print(&format!("{} of {shared} shared pushes differ: {better} better, {worse} worse.", pairs.len()))?;
    if only_before + only_after > 0 {
        text::print(&format!("Not compared: {only_before} only in the first run, {only_after} only in the second."))?;
    }
    Ok(())
}

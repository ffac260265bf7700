//! `bugb evidence`.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{Exit, print};
use crate::proof::evidence::{Class, Log, Record};
use crate::proof::local::VERSION;
use crate::repo::Workspace;
use crate::text::{self, BAD, GOOD, count};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the records
    List {
        /// Only those of this finding
        key: Option<String>,
        /// What to print
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
    /// Check the chain and the payloads, and name the first fault
    Verify,
    /// Destroy the payloads that have expired, or others before their time
    Purge {
        /// Also destroy every sensitive payload of this finding
        #[arg(long, value_name = "KEY", group = "early")]
        finding: Option<String>,
        /// Also destroy every sensitive payload of this engagement
        #[arg(long, value_name = "ID", group = "early")]
        engagement: Option<String>,
        /// Who asks for that
        #[arg(long, value_name = "NAME", requires = "early")]
        by: Option<String>,
    },
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

pub fn run(args: Args) -> Result<Exit> {
    let workspace = Workspace::open(Path::new("."))?;
    let mut log = Log::open(&super::open_records(&workspace)?)?;
    match args.command {
        Command::List { key, format } => {
            let records = log.records().iter().filter(|record| key.as_ref().is_none_or(|key| is_about(record, key)));
            print(&if format == Format::Json { list_json(&log, records)? } else { list_text(&log, records) })?;
        }
        Command::Verify if log.verify()?.is_none() => {
            let (records, payloads) = (count(log.records().len(), "record"), count(log.held().count(), "payload"));
            let last = log.records().last().map(|last| format!(" The last hash is {}.", last.hash)).unwrap_or_default();
            print(&format!("{GOOD}intact{GOOD:#}: {records}, {payloads}.{last}\n"))?;
        }
        Command::Verify => {}
        Command::Purge { finding, engagement, by } => {
            if finding.is_some() || engagement.is_some() {
                let chosen = |record: &Record| {
                    finding.as_ref().is_some_and(|key| is_about(record, key))
                        || engagement.as_ref() == Some(&record.entry.stamp.engagement)
                };
                ensure!(log.records().iter().any(chosen), "no record is of that finding or engagement");
                log.destroy(&super::person::name(by, &workspace)?, chosen)?;
            }
            print(&format!("Destroyed {}; {} still held.\n", count(log.purged(), "payload"), log.held().count()))?;
        }
    }
    let Some(damage) = log.verify()? else { return Ok(Exit::Clean) };
    anstream::eprintln!("{BAD}damaged{BAD:#}: {damage}");
    Ok(Exit::Stopped)
}

fn is_about(record: &Record, key: &str) -> bool {
    record.entry.finding.as_ref().is_some_and(|hex| crate::findings::names(key, hex))
}

fn list_text<'a>(log: &Log, records: impl Iterator<Item = &'a Record>) -> String {
    let held: rustc_hash::FxHashSet<u64> = log.held().map(|record| record.seq).collect();
    let row = |record: &Record| {
        let entry = &record.entry;
        let is_gone = record.payload_digest.is_some() && !held.contains(&record.seq);
        let class = text::word(&if is_gone { Class::Destroyed } else { entry.class });
        let (finding, by) = (entry.finding.clone().unwrap_or_default(), entry.by.clone().unwrap_or_default());
        vec![
            record.seq.to_string(),
            record.at.to_string(),
            class,
            finding,
            by,
            entry.stamp.scope_ref.clone(),
            entry.summary.clone(),
        ]
    };
    let rows: Vec<_> = records.map(row).collect();
    if rows.is_empty() {
        return "No records.\n".into();
    }
    text::table(&["#", "Time", "Class", "Finding", "By", "scope_ref", "Summary"], rows.into_iter())
}

fn list_json<'a>(log: &Log, records: impl Iterator<Item = &'a Record>) -> Result<String> {
    let with_payload = |record: &Record| {
        let mut value = serde_json::to_value(record)?;
        value["payload"] =
            log.payload(record)?.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
        Ok(value)
    };
    let records = records.map(with_payload).collect::<Result<Vec<Value>>>()?;
    Ok(text::json(&json!({"version": VERSION, "records": records})))
}

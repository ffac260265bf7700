//! The store: a version line, then one record a line. An import spools to disk and keeps only ids in memory.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Seek, Write};

use anyhow::{Context, Result};
use jiff::Timestamp;
use rustc_hash::FxHashMap;
use serde::de::IgnoredAny;

use super::record::{Item, Record};
use crate::proof::local::{self, Local, VERSION};

const FILE: &str = "imports.jsonl";

/// What an import has read, before any of it reaches the store.
pub struct Batch {
    spool: BufWriter<File>,
    now: Timestamp,
    /// By id, when it was first seen.
    first_seen: FxHashMap<String, Timestamp>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub added: usize,
    pub seen_before: usize,
    pub total: usize,
}

impl Batch {
    pub fn new(now: Timestamp) -> Result<Self> {
        let spool = BufWriter::new(tempfile::tempfile().context("cannot make a temporary file")?);
        Ok(Self { spool, now, first_seen: FxHashMap::default() })
    }

    pub fn add(&mut self, id: String, item: Item) -> Result<()> {
        if self.first_seen.insert(id.clone(), self.now).is_some() {
            return Ok(());
        }
        write_record(&mut self.spool, &Record { id, first_seen: self.now, last_seen: self.now, item })
    }

    /// Replaces the store in one step with its old records and these. A record seen again keeps its first date.
    pub fn commit(mut self, local: &Local) -> Result<Tally> {
        let mut spool = self.spool.into_inner().map_err(|error| error.into_error())?;
        spool.rewind()?;
        let mut tally = Tally::default();
        rewrite(local, |out| {
            for_each(local, |record| match self.first_seen.get_mut(&record.id) {
                Some(first_seen) => {
                    (*first_seen, tally.seen_before) = (record.first_seen, tally.seen_before + 1);
                    Ok(())
                }
                None => {
                    tally.total += 1;
                    write_record(out, &record)
                }
            })?;
            BufReader::new(&spool).lines().try_for_each(|line| {
                let record: Record = serde_json::from_str(&line?)?;
                write_record(out, &Record { first_seen: self.first_seen[&record.id], ..record })
            })
        })?;
        let count = self.first_seen.len();
        Ok(Tally { added: count - tally.seen_before, total: tally.total + count, ..tally })
    }
}

/// Drops what one tool reported, and says how many records that was.
pub fn forget(local: &Local, tool: &str) -> Result<usize> {
    let mut dropped = 0;
    rewrite(local, |out| {
        for_each(local, |record| {
            let is_kept = !record.item.tool().eq_ignore_ascii_case(tool);
            dropped += usize::from(!is_kept);
            if is_kept { write_record(out, &record) } else { Ok(()) }
        })
    })?;
    Ok(dropped)
}

pub fn for_each(local: &Local, mut each: impl FnMut(Record) -> Result<()>) -> Result<()> {
    let path = local.path(FILE);
    if !path.exists() {
        return Ok(());
    }
    let damaged = |number: usize| format!("cannot read line {number} of {}", path.display());
    let mut lines = BufReader::new(File::open(&path).with_context(|| damaged(1))?).lines();
    let header = lines.next().transpose().with_context(|| damaged(1))?.unwrap_or_default();
    local::parse_versioned::<IgnoredAny>(header.as_bytes()).with_context(|| damaged(1))?;
    for (number, line) in (2..).zip(lines) {
        each(serde_json::from_str(&line.with_context(|| damaged(number))?).with_context(|| damaged(number))?)?;
    }
    Ok(())
}

fn rewrite(local: &Local, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let _lock = local.lock(FILE)?;
    local.write_with(FILE, |out| {
        writeln!(out, "{{\"version\":{VERSION}}}")?;
        fill(out)
    })
}

fn write_record(out: &mut dyn Write, record: &Record) -> Result<()> {
    let mut line = serde_json::to_vec(record)?;
    line.push(b'\n');
    Ok(out.write_all(&line)?)
}

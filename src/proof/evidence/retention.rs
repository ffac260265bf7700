//! How long each class of payload is kept, and its destruction.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::{Class, Entry, Kind, Log, PAYLOADS, Record};
use crate::proof::clock;

/// Redacted payloads are kept for this long after the engagement ends.
pub const REDACTED_DAYS: u32 = 90;

impl Log {
    /// The records whose payload has not been destroyed.
    pub fn held(&self) -> impl Iterator<Item = &Record> {
        let destroyed: HashSet<u64> = self.records.iter().filter_map(|record| record.entry.destroys).collect();
        self.records.iter().filter(move |record| record.payload_digest.is_some() && !destroyed.contains(&record.seq))
    }

    /// Destroys the chosen sensitive payloads before their time, on a person's word.
    pub fn destroy(&mut self, by: &str, chosen: impl Fn(&Record) -> bool) -> Result<()> {
        self.locked(|log, file| {
            let doomed = log.held().filter(|record| record.entry.class != Class::Public && chosen(record));
            let notices =
                doomed.map(|record| Entry { by: Some(by.into()), ..destruction(record, "on request") }).collect();
            log.carry_out(file, notices)
        })
    }

    pub(super) fn purge(&mut self, file: &mut File, now: Timestamp) -> Result<()> {
        let entries = || self.records.iter().map(|record| &record.entry);
        let submitted: HashSet<_> = entries().filter(|entry| entry.submits).map(|entry| &entry.finding).collect();
        // A renewed scope moves the end of its engagement, for the earlier records too.
        let ends: HashMap<_, _> = entries()
            .filter(|entry| entry.kind != Kind::Destruction)
            .filter_map(|entry| Some((&entry.stamp.engagement, entry.stamp.engagement_ends?)))
            .collect();
        let is_old = |entry: &Entry| {
            ends.get(&entry.stamp.engagement).is_some_and(|end| now >= clock::days_after(*end, REDACTED_DAYS))
        };
        let notices = self.held().filter_map(|record| match record.entry.class {
            Class::Restricted if submitted.contains(&record.entry.finding) => {
                Some(destruction(record, "because the report was submitted"))
            }
            Class::Redacted if is_old(&record.entry) => {
                Some(destruction(record, &format!("{REDACTED_DAYS} days after the engagement ended")))
            }
            _ => None,
        });
        let notices = notices.collect();
        self.carry_out(file, notices)
    }

    /// The record comes first, so that no crash leaves a payload gone without one.
    fn carry_out(&mut self, file: &mut File, notices: Vec<Entry>) -> Result<()> {
        for notice in notices {
            self.write(file, notice, None)?;
            self.purged += 1;
        }
        if self.damage.is_some() {
            return Ok(());
        }
        let held: HashSet<String> = self.held().map(|record| record.seq.to_string()).collect();
        let folder = self.local.path(PAYLOADS);
        anyhow::ensure!(!folder.is_symlink(), "{} is a link, and bugb deletes nothing through links", folder.display());
        for payload in fs::read_dir(folder).into_iter().flatten().flatten() {
            if !held.contains(&*payload.file_name().to_string_lossy()) {
                fs::remove_file(payload.path())
                    .with_context(|| format!("cannot destroy {}", payload.path().display()))?;
            }
        }
        Ok(())
    }
}

fn destruction(record: &Record, why: &str) -> Entry {
    let summary = format!("the payload of record {} was destroyed {why}", record.seq);
    Entry {
        class: Class::Destroyed,
        finding: record.entry.finding.clone(),
        destroys: Some(record.seq),
        ..Entry::public(Kind::Destruction, record.entry.stamp.clone(), summary)
    }
}

//! `show`: what went wrong in a run, push by push.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;

use crate::catalog::{Case, Only};
use crate::plan::Mode;
use crate::results::{self, Record, Results};
use crate::text;
use crate::tool::Finding;

#[derive(clap::Args)]
pub struct Arguments {
    /// A results file
    results: PathBuf,
    #[command(flatten)]
    only: Only,
    /// Only these kinds of replay
    #[arg(long, value_delimiter = ',', value_name = "MODE,…")]
    modes: Vec<Mode>,
    /// Show the pushes that went right, too
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    detail: Detail,
}

#[derive(clap::Args)]
pub struct Detail {
    /// Print each finding's trace
    #[arg(long)]
    traces: bool,
    /// The most findings to print for one push
    #[arg(long, default_value_t = 3, value_name = "N")]
    findings: usize,
}

impl Detail {
    pub fn list<'a>(&self, label: &str, findings: impl IntoIterator<Item = &'a Finding>) -> String {
        let mut findings = findings.into_iter();
        let line = |finding: &Finding| format!("\n    {label} {}", finding.describe(self.traces));
        let shown: String = findings.by_ref().take(self.findings).map(line).collect();
        match findings.count() {
            0 => shown,
            more => format!("{shown}\n    {label} {more} more"),
        }
    }

    /// The error, or the findings that explain the outcome.
    pub fn evidence(&self, record: &Record, case: &Case) -> String {
        let counts = |finding: &&Finding| results::counts(finding, case, record.id.mode);
        match &record.error {
            Some(error) => format!("\n    {}", error.replace('\n', "\n    ")),
            None if record.flagged => self.list("stops:", record.stopping.iter().filter(counts)),
            None => self.list("near:", &record.near) + &self.list("stops, but does not count:", &record.stopping),
        }
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let results = Results::load(&arguments.results)?;
    arguments.only.check(&results.header.cases)?;
    let mut shown: Vec<(&Case, &Record)> =
        results.records.values().filter_map(|record| Some((results.case_of(record)?, record))).collect();
    shown.retain(|(case, record)| {
        let excused = case.partial_fix && record.id.mode == Mode::Fixed && record.error.is_none();
        arguments.only.takes(case)
            && (arguments.modes.is_empty() || arguments.modes.contains(&record.id.mode))
            && (arguments.all || !(record.is_right() || excused))
    });
    shown.sort_by_key(|(case, record)| (record.id.mode == Mode::Ordinary, &case.repo, &case.advisory, record.id.mode));
    let mut introduced = None;
    for &(case, record) in &shown {
        let evidence = arguments.detail.evidence(record, case);
        if record.id.mode == Mode::Ordinary {
            text::print(&format!("{}: {}{evidence}", record.id, record.outcome()))?;
            continue;
        }
        if introduced.replace(case.name()) != Some(case.name()) {
            text::print(&introduce(case))?;
        }
        text::print(&format!("  {}: {}{evidence}", record.id.mode, record.outcome()))?;
    }
    text::print(&totals(&shown, results.records.len()))
}

pub fn introduce(case: &Case) -> String {
    let Case { family, framework, path, function, entry, why, lines: [first, last], .. } = case;
    format!("{} ({family}, {framework}) {path}:{first}-{last} {function}\n  entry: {entry}\n  why: {why}", case.name())
}

fn totals(shown: &[(&Case, &Record)], pushes: usize) -> String {
    let mut by_rule: BTreeMap<&str, Vec<&Record>> = BTreeMap::new();
    for &(_, record) in shown.iter().filter(|(_, record)| record.id.mode == Mode::Ordinary) {
        record.stopping.iter().for_each(|finding| by_rule.entry(&finding.rule).or_default().push(record));
    }
    let mut totals = format!("{} of {pushes} pushes shown.", shown.len());
    for (rule, mut records) in by_rule {
        records.dedup_by_key(|record| &record.id);
        totals += &format!("\n  false alarms by {rule}: {}", records.len());
    }
    totals
}

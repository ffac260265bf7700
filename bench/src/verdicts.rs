//! Verdicts on the stops and questions of ordinary pushes, kept as data.
//!
//! A finding is named by its mark alone, since a right stop may be a flaw that is not yet fixed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::push::{Mode, PushId};
use crate::record::Verdict;
use crate::results::Results;
use crate::text;
use crate::tool::Finding;

const DEFAULT_FILE: &str = "bench/stops/verdicts.jsonl";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Shown {
    Stop,
    Question,
}

#[derive(Serialize, Deserialize)]
struct Line {
    version: u32,
    repo: String,
    commit: String,
    of: Shown,
    verdict: Verdict,
    findings: BTreeSet<String>,
    labelled_by: String,
}

#[derive(clap::Args)]
pub struct VerdictsFile {
    /// The verdicts on ordinary pushes' stops and questions [default: bench/stops/verdicts.jsonl]
    #[arg(long, value_name = "FILE")]
    verdicts: Option<PathBuf>,
}

impl VerdictsFile {
    fn path(&self) -> &Path {
        self.verdicts.as_deref().unwrap_or(Path::new(DEFAULT_FILE))
    }

    /// The given file, else the checkout's, else the checkout's as it was at build time.
    pub fn load(&self) -> Result<Verdicts> {
        let built_in = self.verdicts.is_none() && !self.path().exists();
        self.parse(&if built_in {
            include_str!("../stops/verdicts.jsonl").to_owned()
        } else {
            text::read(self.path())?
        })
    }

    /// A results file, with these verdicts.
    pub fn judged(&self, path: &Path) -> Result<Results> {
        let mut results = Results::load(path)?;
        self.load()?.apply(&mut results);
        Ok(results)
    }

    fn parse(&self, content: &str) -> Result<Verdicts> {
        let mut verdicts = Verdicts::default();
        for (index, line) in content.lines().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
            let line: Line =
                text::parse_versioned(line).with_context(|| format!("{}:{}", self.path().display(), index + 1))?;
            for mark in line.findings {
                let subject = (line.repo.to_ascii_lowercase(), line.commit.clone(), line.of, mark);
                verdicts.by_finding.insert(subject, line.verdict);
            }
        }
        Ok(verdicts)
    }

    /// A later line overrules an earlier one.
    pub fn append(&self, push: &PushId, of: Shown, findings: &[&Finding], verdict: Verdict, by: &str) -> Result<()> {
        let path = self.path();
        ensure!(self.verdicts.is_some() || path.exists(), "there is no {DEFAULT_FILE} here; --verdicts names a file");
        let earlier = if path.exists() { text::read(path)? } else { String::new() };
        self.parse(&earlier)?;
        let line = Line {
            version: text::FORMAT_VERSION,
            repo: push.repo.clone(),
            commit: push.subject.clone(),
            of,
            verdict,
            findings: findings.iter().map(|finding| finding.mark()).collect(),
            labelled_by: by.to_owned(),
        };
        let line = serde_json::to_string(&line)?;
        text::write(path, &earlier.lines().chain([&*line]).flat_map(|line| [line, "\n"]).collect::<String>())
    }
}

#[derive(Default)]
pub struct Verdicts {
    by_finding: BTreeMap<(String, String, Shown, String), Verdict>,
}

impl Verdicts {
    pub fn of(&self, push: &PushId, shown: Shown, finding: &Finding) -> Option<Verdict> {
        self.by_finding.get(&(push.repo.to_ascii_lowercase(), push.subject.clone(), shown, finding.mark())).copied()
    }

    /// One right finding makes the push's stop right. It is needless only once every finding has been judged.
    fn of_all(&self, push: &PushId, shown: Shown, findings: &[Finding]) -> Option<Verdict> {
        let each: Vec<Option<Verdict>> = findings.iter().map(|finding| self.of(push, shown, finding)).collect();
        if each.contains(&Some(Verdict::Right)) { Some(Verdict::Right) } else { each.into_iter().min()? }
    }

    pub fn apply(&self, results: &mut Results) {
        for record in results.records.values_mut().filter(|record| record.id.mode == Mode::Ordinary) {
            // A file of outcomes alone has no findings, and keeps the verdicts that it was written with.
            record.stop_verdict = self.of_all(&record.id, Shown::Stop, &record.stopping).or(record.stop_verdict);
            record.question_verdict =
                self.of_all(&record.id, Shown::Question, &record.questions).or(record.question_verdict);
            for question in &mut record.questions {
                question.is_real = self.of(&record.id, Shown::Question, question).map(|it| it == Verdict::Right);
            }
        }
    }
}

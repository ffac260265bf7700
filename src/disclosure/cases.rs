//! The findings that someone has begun to report. A case outlives its finding, which the fix removes.

use anyhow::{Result, bail};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::advisory::{Authority, Subject};
use super::bounty::Context;
use super::claim::Resolution;
use super::timeline::{Terms, Timeline};
use crate::findings::Status;
use crate::proof::local::Local;
use crate::triage::EarlierReport;

const FILE: &str = "cases.json";

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Cases {
    pub cases: Vec<Case>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Case {
    pub subject: Subject,
    pub timeline: Timeline,
    pub authority: Option<Authority>,
    /// The bounty facts that a person stated.
    pub stated: Context,
    pub resolution: Option<Resolution>,
}

impl Case {
    /// Takes the scope's word, unless the report has gone out under another engagement.
    pub fn rest_on(&mut self, authority: Authority, terms: Terms) {
        let is_other = self.authority.as_ref().is_some_and(|own| own.engagement_id != authority.engagement_id);
        if !is_other || self.timeline.submitted().is_none() {
            (self.authority, self.timeline.terms) = (Some(authority), terms);
        }
    }
}

impl Cases {
    pub fn load(local: &Local) -> Result<Self> {
        local.load(FILE)
    }

    pub fn update<T>(local: &Local, change: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        local.update(FILE, change)
    }

    /// By its key or the start of the hex part.
    pub fn find(&self, key: &str) -> Result<Option<usize>> {
        let fits = |index: &usize| crate::findings::names(key, &self.cases[*index].subject.hex);
        match (0..self.cases.len()).filter(fits).collect::<Vec<_>>()[..] {
            [] => Ok(None),
            [index] => Ok(Some(index)),
            _ => bail!("several reports have a key like {key}: give more of it"),
        }
    }

    /// Opens the subject's case, or brings it up to date.
    pub fn note(&mut self, subject: Subject, seen: Timestamp) -> usize {
        let Some(index) = self.cases.iter().position(|case| case.subject.hex == subject.hex) else {
            let timeline = Timeline { discovered: seen, terms: Terms::of(None), events: Vec::new() };
            self.cases.push(Case { subject, timeline, authority: None, stated: Context::default(), resolution: None });
            return self.cases.len() - 1;
        };
        let case = &mut self.cases[index];
        case.timeline.discovered = case.timeline.discovered.min(seen);
        if case.timeline.submitted().is_none() {
            case.subject = subject;
        } else if subject.verdict.status == Status::Confirmed {
            // The assessment stays as it was reported: triage now counts that very report against the finding.
            case.subject.verdict = subject.verdict;
            case.subject.assessment.min_privilege = subject.assessment.min_privilege;
        }
        index
    }

    /// The first other report of the same threat on the same asset that was submitted before this one.
    pub fn original_of(&self, case: &Case) -> Option<&Case> {
        let place =
            |case: &Case| (case.timeline.submitted(), self.cases.iter().position(|own| std::ptr::eq(own, case)));
        self.same_threat(case)
            .filter(|other| other.timeline.submitted().is_some())
            .filter(|other| case.timeline.submitted().is_none() || place(other) < place(case))
            .min_by_key(|other| place(other))
    }

    fn same_threat<'a>(&'a self, case: &Case) -> impl Iterator<Item = &'a Case> {
        let own = &case.subject;
        self.cases.iter().filter(move |Case { subject, .. }| {
            subject.hex != own.hex && subject.threat == own.threat && subject.asset.eq_ignore_ascii_case(&own.asset)
        })
    }

    /// For the rubric. `None` when no report has been submitted, and so no such record is kept.
    pub fn earlier_reports(&self) -> Option<Vec<EarlierReport>> {
        let is_disputed = |case: &Case| case.stated.duplicate_disputed == Some(true) && case.resolution.is_none();
        let report = |case: &Case| {
            Some(EarlierReport {
                asset: case.subject.asset.clone(),
                threat: case.subject.threat.clone(),
                reference: format!("{}, submitted {}", case.subject.key, case.timeline.submitted()?),
                disputed: self.same_threat(case).any(is_disputed),
            })
        };
        Some(self.cases.iter().filter_map(report).collect::<Vec<_>>()).filter(|reports| !reports.is_empty())
    }
}

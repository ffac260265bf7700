//! The findings that someone has begun to report. A case outlives its finding, which the fix removes.

use anyhow::{Result, bail};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::authority::Authority;
use super::bounty::{Context, Resolution};
use super::statement::Statement;
use super::subject::Subject;
use super::timeline::{Event, Terms, Timeline};
use crate::findings::Status;
use crate::proof::evidence::{Log, Record};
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
    #[serde(default)]
    pub statement: Statement,
}

impl Case {
    /// Takes the scope's word, unless the report has gone out under another engagement.
    pub fn rest_on(&mut self, authority: Authority, terms: Terms) {
        let is_other = self.authority.as_ref().is_some_and(|own| own.engagement_id != authority.engagement_id);
        if !is_other || self.timeline.submitted().is_none() {
            (self.authority, self.timeline.terms) = (Some(authority), terms);
        }
    }

    /// An event is entered in the log first. After a kill, this brings the timeline level with it.
    pub fn follow(&mut self, log: &[Record]) {
        let own = log.iter().filter(|record| record.entry.finding.as_ref() == Some(&self.subject.hex));
        own.filter_map(|record| Event::logged_in(&record.entry)).for_each(|event| self.timeline.include(event));
    }

    /// Takes in what another work tree knew of the same finding. The report that went out first leads.
    fn merge(&mut self, mut other: Self) {
        let order = |case: &Self| (case.timeline.submitted().is_none(), case.timeline.submitted());
        if order(&other) < order(self) {
            std::mem::swap(self, &mut other);
        }
        self.timeline.discovered = self.timeline.discovered.min(other.timeline.discovered);
        other.timeline.events.into_iter().for_each(|event| self.timeline.include(event));
        if other.subject.verdict.status == Status::Confirmed && self.subject.verdict.status != Status::Confirmed {
            self.subject.take_verdict(other.subject);
        }
        self.authority = self.authority.take().or(other.authority);
        self.stated = self.stated.or(other.stated);
        self.statement = std::mem::take(&mut self.statement).or(other.statement);
        self.timeline.agreed = self.timeline.agreed.or(other.timeline.agreed);
        self.resolution = self.resolution.take().or(other.resolution);
    }
}

impl Cases {
    pub fn load(local: &Local) -> Result<Self> {
        let mut cases: Self = local.load(FILE)?;
        if !cases.cases.is_empty() {
            let log = Log::peek(local)?;
            cases.cases.iter_mut().for_each(|case| case.follow(&log));
        }
        Ok(cases)
    }

    pub fn merge(&mut self, other: Self) {
        for case in other.cases {
            match self.cases.iter_mut().find(|own| own.subject.hex == case.subject.hex) {
                Some(own) => own.merge(case),
                None => self.cases.push(case),
            }
        }
    }

    pub fn update<T>(local: &Local, change: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        local.update(FILE, |cases: &mut Self| {
            let log = Log::peek(local)?;
            cases.cases.iter_mut().for_each(|case| case.follow(&log));
            change(cases)
        })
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
            let timeline = Timeline { discovered: seen, terms: Terms::of(None), events: Vec::new(), agreed: None };
            self.cases.push(Case {
                subject,
                timeline,
                authority: None,
                stated: Context::default(),
                resolution: None,
                statement: Statement::default(),
            });
            return self.cases.len() - 1;
        };
        let case = &mut self.cases[index];
        case.timeline.discovered = case.timeline.discovered.min(seen);
        // A report that has gone out keeps its commit, until a proof is added. One stored without code takes it now.
        let was_confirmed = case.subject.verdict.status == Status::Confirmed;
        let lacks_code = case.subject.code.is_empty() && subject.verdict.status == case.subject.verdict.status;
        if case.timeline.submitted().is_none() {
            case.subject = subject;
        } else if (subject.verdict.status == Status::Confirmed && !was_confirmed) || lacks_code {
            case.subject.take_verdict(subject);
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

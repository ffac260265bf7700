//! The advisory: everything that the records know of one finding, and nothing Restricted.

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use super::authority::{Authority, closing};
use super::cases::Case;
use super::exhibits::{Exhibit, exhibits};
use super::statement::Statement;
use super::steps::{Step, steps};
use super::subject::Subject;
use super::timeline::{ACKNOWLEDGMENT_DAYS, EventKind};
use crate::proof::evidence::{Class, Kind, Log, Record};
use crate::triage::NOTICE;

const VERSION: u32 = 1;
pub const AGREED: &str = "agreed date of publication";

#[derive(Debug, Serialize)]
pub struct Advisory {
    pub version: u32,
    pub written_at: Timestamp,
    /// Its `cvss` is the reporter's, where they have corrected the draft.
    pub finding: Subject,
    pub statement: Statement,
    pub steps: Vec<Step>,
    /// The authority under which the proof was made, or else the one under which it is reported.
    pub scope_ref: Option<String>,
    pub notice: &'static str,
    pub evidence: Vec<Exhibit>,
    pub timeline: Vec<Milestone>,
    /// What stands in the way of publication.
    pub open_conditions: Vec<String>,
    pub authority: Option<Authority>,
    pub closing: String,
}

#[derive(Debug, Serialize)]
pub struct Milestone {
    pub event: &'static str,
    pub at: Option<Timestamp>,
    pub by: Option<String>,
    /// For a deadline, how long after the private report it falls.
    pub days_allowed: Option<u32>,
}

impl Advisory {
    pub fn of(case: &Case, log: &mut Log, now: Timestamp) -> Result<Self> {
        let is_published = case.timeline.event(EventKind::Published).is_some();
        let is_intact = log.verify()?.is_none();
        let evidence = if is_intact { exhibits(&case.subject, log)? } else { Vec::new() };
        let mut finding = case.subject.clone();
        finding.assessment.cvss = case.statement.cvss.clone().unwrap_or(finding.assessment.cvss);
        let proved_under = evidence.iter().find(|exhibit| exhibit.kind == Kind::Call).map(|it| it.scope_ref.clone());
        Ok(Self {
            version: VERSION,
            written_at: now,
            statement: case.statement.clone(),
            steps: steps(&finding, &evidence),
            scope_ref: proved_under.or_else(|| case.authority.as_ref().map(Authority::reference)),
            finding,
            notice: NOTICE,
            evidence,
            timeline: milestones(case),
            open_conditions: if is_published { Vec::new() } else { open_conditions(case, log, now)? },
            authority: case.authority.clone(),
            closing: closing(case.authority.as_ref()),
        })
    }

    pub fn time_of(&self, kind: EventKind) -> Option<Timestamp> {
        self.timeline.iter().find(|milestone| milestone.event == kind.label())?.at
    }
}

/// Why the advisory may not be published at `when`.
pub fn open_conditions(case: &Case, log: &mut Log, when: Timestamp) -> Result<Vec<String>> {
    let mut open = case.timeline.open_conditions(when);
    let is_restricted = |record: &Record| {
        record.entry.class == Class::Restricted && record.entry.finding.as_ref() == Some(&case.subject.hex)
    };
    if log.held().any(is_restricted) {
        open.push("the proof is not redacted: Restricted evidence is held until the submission is recorded".into());
    }
    open.extend(
        log.verify()?.map(|damage| format!("the proof cannot be shown to be redacted: in the evidence log, {damage}")),
    );
    Ok(open)
}

fn milestones(case: &Case) -> Vec<Milestone> {
    let timeline = &case.timeline;
    let dated = |event, at, days_allowed| Milestone { event, at, by: None, days_allowed };
    let entered = |kind: EventKind| {
        let event = timeline.event(kind);
        Milestone { by: event.and_then(|it| it.by.clone()), ..dated(kind.label(), event.map(|it| it.at), None) }
    };
    let mut milestones = vec![
        dated("discovery", Some(timeline.discovered), None),
        entered(EventKind::Submitted),
        dated("acknowledgment due", timeline.acknowledgment_due(), Some(ACKNOWLEDGMENT_DAYS)),
        entered(EventKind::Acknowledged),
        dated("fix due", timeline.fix_due(), Some(timeline.terms.window_days)),
        entered(EventKind::Fixed),
        entered(EventKind::SignedOff),
    ];
    milestones.extend(timeline.agreed.map(|date| dated(AGREED, Some(date), None)));
    milestones.push(entered(EventKind::Published));
    milestones
}

//! The advisory: everything that the records know of one finding, and nothing Restricted.

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::bounty::AssetType;
use super::cases::Case;
use super::timeline::EventKind;
use crate::analysis::{Confidence, EntryPoint, StepRole};
use crate::findings::{Finding, Status};
use crate::proof::evidence::{Class, Kind, Log, Record};
use crate::proof::gate::Attestation;
use crate::proof::scope::{SafeHarbor, Scope};
use crate::rules::catalogue::{Rule, Severity};
use crate::triage::{Assessment, NOTICE};

const VERSION: u32 = 1;

/// The finding as it stood when it was reported.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Subject {
    pub key: String,
    pub hex: String,
    pub title: String,
    pub asset: String,
    pub asset_type: Option<AssetType>,
    pub threat: String,
    pub cwe: Vec<String>,
    pub severity: Severity,
    pub path: String,
    pub line: u32,
    pub entry: Option<String>,
    pub summary: String,
    pub impact: String,
    pub fix: String,
    pub verdict: Verdict,
    pub assessment: Assessment,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Verdict {
    pub status: Status,
    pub confidence: Confidence,
    pub trace: Vec<Step>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    pub role: StepRole,
    pub path: String,
    pub line: u32,
    pub note: String,
}

impl Subject {
    pub fn of(finding: &Finding, assessment: &Assessment, rule: Option<&Rule>) -> Self {
        let step = |step: &crate::analysis::Step| Step {
            role: step.role,
            path: step.place.path.clone(),
            line: step.place.span.line,
            note: step.note.clone(),
        };
        let verdict = &finding.verdict;
        Self {
            key: finding.key(),
            hex: finding.identity.hex.clone(),
            title: rule.map_or(&finding.threat, |rule| &rule.title).clone(),
            asset: finding.asset.clone(),
            asset_type: super::claim::asset_type(finding),
            threat: finding.threat.clone(),
            cwe: finding.cwe.clone(),
            severity: finding.severity,
            path: finding.place.path.clone(),
            line: finding.place.span.line,
            entry: finding.entry.as_ref().map(EntryPoint::label),
            summary: finding.message.clone(),
            impact: rule.map(|rule| rule.description.clone()).unwrap_or_default(),
            fix: finding.fix.clone(),
            verdict: Verdict {
                status: verdict.status,
                confidence: verdict.confidence,
                trace: verdict.trace.iter().map(step).collect(),
            },
            assessment: assessment.clone(),
        }
    }
}

/// Whose authority the work rests on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Authority {
    pub engagement_id: String,
    pub owner: String,
    pub authorization_basis: String,
    pub sponsor: String,
    pub sponsor_warrants: bool,
    pub scope_file: String,
    pub scope_digest: String,
    /// When a person attested to it or, failing that, when the gate last checked it.
    pub reviewed_at: Option<Timestamp>,
    pub reviewed_by: Option<String>,
    pub safe_harbor: SafeHarbor,
}

impl Authority {
    pub fn of(scope: &Scope, log: &Log) -> Self {
        let gate_ref = scope.reference("engagement_id");
        let is_gate = |record: &&Record| record.entry.kind == Kind::Gate && record.entry.stamp.scope_ref == gate_ref;
        let review = Attestation::Reviewed.find(scope, log).or_else(|| log.records().iter().rfind(is_gate));
        Self {
            engagement_id: scope.engagement_id.clone(),
            owner: scope.owner.clone(),
            authorization_basis: scope.basis.name().into(),
            sponsor: scope.sponsor.clone(),
            sponsor_warrants: scope.sponsor_warrants,
            scope_file: scope.file.clone(),
            scope_digest: scope.digest.clone(),
            reviewed_at: review.map(|record| record.at),
            reviewed_by: review.and_then(|record| record.entry.by.clone()),
            safe_harbor: scope.safe_harbor.clone(),
        }
    }
}

/// The sentences that end every report of an engagement.
pub fn closing(authority: Option<&Authority>) -> String {
    const RECORD: &str = "This is an engineering record and no legal advice.";
    let Some(authority) = authority else {
        return format!("No scope file is on record, so this report rests on nobody's stated authority. {RECORD}");
    };
    let Authority { owner, authorization_basis, sponsor, scope_file, scope_digest, .. } = authority;
    let warrant = if authority.sponsor_warrants { "as warranted by" } else { "with no warrant from" };
    let review = match (authority.reviewed_at, &authority.reviewed_by) {
        (Some(at), Some(by)) => format!("reviewed by {by} at {at}"),
        (Some(at), None) => format!("last reviewed by the scope gate at {at}"),
        (None, _) => "which has not been reviewed".into(),
    };
    format!(
        "This report rests on the authority of {owner} ({authorization_basis}), {warrant} {sponsor}, under the scope \
         file {scope_file} (digest {scope_digest:.12}), {review}. {RECORD}"
    )
}

#[derive(Debug, Serialize)]
pub struct Advisory {
    pub version: u32,
    pub finding: Subject,
    pub notice: &'static str,
    pub evidence: Vec<Exhibit>,
    pub timeline: Vec<Milestone>,
    /// What stands in the way of publication.
    pub open_conditions: Vec<String>,
    pub authority: Option<Authority>,
    pub closing: String,
}

/// A record of the evidence log.
#[derive(Debug, Serialize)]
pub struct Exhibit {
    pub record: u64,
    pub at: Timestamp,
    pub class: Class,
    pub summary: String,
    pub identity: Option<String>,
    pub scope_ref: String,
    pub hash: String,
    /// Never a Restricted one.
    pub payload: Option<serde_json::Value>,
}

#[derive(Debug, Serialize)]
pub struct Milestone {
    pub event: &'static str,
    pub at: Option<Timestamp>,
    pub by: Option<String>,
}

impl Advisory {
    pub fn of(case: &Case, log: &mut Log, now: Timestamp) -> Result<Self> {
        let is_published = case.timeline.event(EventKind::Published).is_some();
        let is_intact = log.verify()?.is_none();
        Ok(Self {
            version: VERSION,
            finding: case.subject.clone(),
            notice: NOTICE,
            evidence: if is_intact { exhibits(&case.subject, log)? } else { Vec::new() },
            timeline: milestones(case),
            open_conditions: if is_published { Vec::new() } else { open_conditions(case, log, now)? },
            authority: case.authority.clone(),
            closing: closing(case.authority.as_ref()),
        })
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

/// The records of the last probe that reached the subject's verdict.
fn exhibits(subject: &Subject, log: &Log) -> Result<Vec<Exhibit>> {
    let is_proof =
        |record: &&Record| matches!(record.entry.kind, Kind::Call | Kind::Blocked | Kind::Excerpt | Kind::Verdict);
    let records: Vec<&Record> = log.about(&subject.hex).filter(is_proof).collect();
    let mut runs = records.split_inclusive(|record| record.entry.kind == Kind::Verdict);
    let status = serde_json::to_value(subject.verdict.status)?;
    let reached = |last: &&Record| last.entry.summary.split(':').next() == status.as_str();
    let run = runs.rfind(|run| run.last().is_some_and(reached)).unwrap_or_default();
    run.iter().map(|record| exhibit(record, log)).collect()
}

fn exhibit(record: &Record, log: &Log) -> Result<Exhibit> {
    let payload = log.payload(record)?;
    let class =
        if payload.is_none() && record.payload_digest.is_some() { Class::Destroyed } else { record.entry.class };
    Ok(Exhibit {
        record: record.seq,
        at: record.at,
        class,
        summary: record.entry.summary.clone(),
        identity: record.entry.by.clone(),
        scope_ref: record.entry.stamp.scope_ref.clone(),
        hash: record.hash.clone(),
        payload: payload.filter(|_| class != Class::Restricted).and_then(|bytes| serde_json::from_slice(&bytes).ok()),
    })
}

fn milestones(case: &Case) -> Vec<Milestone> {
    let timeline = &case.timeline;
    let dated = |event, at| Milestone { event, at, by: None };
    let entered = |kind: EventKind| {
        let event = timeline.event(kind);
        Milestone { event: kind.label(), at: event.map(|event| event.at), by: event.and_then(|event| event.by.clone()) }
    };
    vec![
        dated("discovery", Some(timeline.discovered)),
        entered(EventKind::Submitted),
        dated("acknowledgment due", timeline.acknowledgment_due()),
        entered(EventKind::Acknowledged),
        dated("fix due", timeline.fix_due()),
        entered(EventKind::Fixed),
        entered(EventKind::SignedOff),
        entered(EventKind::Published),
    ]
}

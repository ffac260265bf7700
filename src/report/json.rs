//! `findings.json` and `triage.json`. Their fields are promised, so they are spelled out here and not taken from the analysis.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Report, Row};
use crate::analysis::{Confidence, DoubtKind, EntryKind, EntryPoint, Guard, GuardKind, Step, StepRole};
use crate::findings::Status;
use crate::pipeline::{Coverage, Evaluated};
use crate::records::reports::{Compared, TOOL};
use crate::rules::catalogue::Severity;
use crate::syntax::secrets::redact;
use crate::triage::{self, Assessment, Gate};

/// The version of every JSON report. A new field does not change it.
pub(super) const VERSION: u32 = 1;

/// What bugb measured.
#[derive(Serialize, JsonSchema)]
pub struct Findings<'a> {
    #[schemars(extend("const" = VERSION))]
    version: u32,
    #[schemars(extend("const" = TOOL))]
    tool: &'static str,
    compared: Compared,
    /// The files and folders that the report is limited to. Empty for the whole project.
    paths: &'a [String],
    /// Sorted by path, position and key.
    findings: Vec<Finding<'a>>,
    gate: &'a Gate,
    coverage: &'a Coverage,
    /// Sentences about the run, such as that it had no base.
    notices: Vec<String>,
}

/// The case for or against reporting each finding.
#[derive(Serialize, JsonSchema)]
pub struct Triage<'a> {
    #[schemars(extend("const" = VERSION))]
    version: u32,
    #[schemars(extend("const" = TOOL))]
    tool: &'static str,
    notice: &'static str,
    /// One for each finding, in the same order.
    assessments: &'a [Assessment],
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Finding<'a> {
    /// `<asset>::<threat>@<path>#<12 hex digits>`. The hex part alone is the identity.
    key: &'a str,
    /// Findings that one edit would mend share it. It is the least hex part among them.
    group: &'a str,
    rule: &'a str,
    threat: &'a str,
    cwe: &'a [String],
    severity: Severity,
    /// The sink's file; for a missing check, the handler's.
    path: &'a str,
    line: u32,
    new: bool,
    /// `null` for an old finding.
    why_new: Option<String>,
    message: Cow<'a, str>,
    fix: Cow<'a, str>,
    /// `null` when the finding does not start from one.
    entry_point: Option<Entry<'a>>,
    /// The guards in force at the sink.
    guards: Vec<GuardInForce<'a>>,
    verdict: Verdict<'a>,
}

#[derive(Serialize, JsonSchema)]
struct Verdict<'a> {
    status: Status,
    confidence: Confidence,
    /// One sentence on what bugb could not show. It is there exactly when the confidence is below high.
    #[serde(skip_serializing_if = "Option::is_none")]
    doubt: Option<Cow<'a, str>>,
    /// The kind of that doubt, by which questions are ranked.
    #[serde(skip_serializing_if = "Option::is_none")]
    doubt_kind: Option<DoubtKind>,
    trace: Vec<TraceStep<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct TraceStep<'a> {
    role: StepRole,
    path: &'a str,
    line: u32,
    note: Cow<'a, str>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Entry<'a> {
    kind: EntryKind,
    framework: &'a str,
    /// `GET`, `ANY`, several as `GET|POST`, or a word such as `EVENT`, `TOOL` or `CLI`.
    method: &'a str,
    /// With its mount prefixes, in the framework's own spelling.
    route: Cow<'a, str>,
    handler: &'a str,
    /// The handler's file.
    path: &'a str,
    line: u32,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct GuardInForce<'a> {
    kind: GuardKind,
    name: &'a str,
    /// The decorator, middleware or call through which the route passes it.
    applied_as: &'a str,
    /// The role or permission asked for, or empty when it is not known.
    role: Cow<'a, str>,
    /// Where the test is made.
    path: &'a str,
    line: u32,
    /// False when some path, such as a setting or an exempt method, goes round it.
    on_every_path: bool,
}

impl<'a> Findings<'a> {
    pub fn of(report: &Report<'a>) -> Self {
        let outcome = report.outcome;
        let commit = |side: &Evaluated| side.commit.map(|id| id.to_string());
        Self {
            version: VERSION,
            tool: TOOL,
            compared: Compared { tip: commit(&outcome.tip), bases: outcome.bases.iter().filter_map(commit).collect() },
            paths: &outcome.paths,
            findings: report.rows.iter().map(Finding::of).collect(),
            gate: &outcome.gate,
            coverage: &outcome.coverage,
            notices: report.notices(),
        }
    }
}

impl<'a> Triage<'a> {
    pub fn of(report: &Report<'a>) -> Self {
        Self { version: VERSION, tool: TOOL, notice: triage::NOTICE, assessments: &report.outcome.assessments }
    }
}

impl<'a> Finding<'a> {
    pub(super) fn of(row: &Row<'a>) -> Self {
        let finding = row.finding;
        Self {
            key: &row.assessment.key,
            group: row.group,
            rule: &finding.rule,
            threat: &finding.threat,
            cwe: &finding.cwe,
            severity: finding.severity,
            path: &finding.place.path,
            line: finding.place.span.line,
            new: finding.new,
            why_new: row.novelty.map(ToString::to_string),
            message: redact(&finding.message),
            fix: redact(&finding.fix),
            entry_point: finding.entry.as_ref().map(Entry::of),
            guards: finding.guards.iter().map(GuardInForce::of).collect(),
            verdict: Verdict {
                status: finding.verdict.status,
                confidence: finding.verdict.confidence,
                doubt: finding.verdict.doubt.as_ref().map(|doubt| redact(&doubt.sentence)),
                doubt_kind: finding.verdict.doubt.as_ref().map(|doubt| doubt.kind),
                trace: finding.verdict.trace.iter().map(TraceStep::of).collect(),
            },
        }
    }
}

impl<'a> TraceStep<'a> {
    fn of(step: &'a Step) -> Self {
        Self { role: step.role, path: &step.place.path, line: step.place.span.line, note: redact(&step.note) }
    }
}

impl<'a> Entry<'a> {
    pub(super) fn of(entry: &'a EntryPoint) -> Self {
        Self {
            kind: entry.kind,
            framework: &entry.framework,
            method: &entry.method,
            route: redact(&entry.route),
            handler: &entry.handler_name,
            path: &entry.handler.path,
            line: entry.handler.span.line,
        }
    }
}

impl<'a> GuardInForce<'a> {
    pub(super) fn of(guard: &'a Guard) -> Self {
        Self {
            kind: guard.kind,
            name: &guard.name,
            applied_as: guard.known_as(),
            role: redact(&guard.role),
            path: &guard.test.path,
            line: guard.test.span.line,
            on_every_path: guard.on_every_path,
        }
    }
}

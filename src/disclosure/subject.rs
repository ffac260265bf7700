//! What a case keeps of its finding, so that the advisory can still be written after the fix.

use serde::{Deserialize, Serialize};

use super::bounty::AssetType;
use super::call::Call;
use super::code::{Excerpt, Revision};
use crate::analysis::{Confidence, EntryPoint, StepRole};
use crate::findings::{Finding, Status};
use crate::rules::catalogue::{Rule, Severity};
use crate::triage::Assessment;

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
    /// `None` outside a repository, and before its first commit.
    #[serde(default)]
    pub revision: Option<Revision>,
    #[serde(default)]
    pub code: Vec<Excerpt>,
    /// The request that the trace describes, for a finding that no probe has shown.
    #[serde(default)]
    pub request: Option<Call>,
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
    /// Without its revision and its code, which the caller reads from the project.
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
            asset_type: asset_type(finding),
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
            revision: None,
            code: Vec::new(),
            request: Call::traced(finding),
        }
    }

    pub fn heading(&self) -> String {
        format!("{} in {}", self.title, self.entry.as_ref().unwrap_or(&self.asset))
    }

    /// The attacker needs no account, since the victim's browser sends the request.
    pub fn is_sent_by_victim(&self) -> bool {
        self.assessment.cvss.vector.contains("/PR:N/UI:R/")
    }

    /// Takes the verdict of `other`, with the code that its lines refer to. The rest of the assessment stays as it
    /// was reported: triage now counts that very report against the finding.
    pub fn take_verdict(&mut self, other: Self) {
        self.assessment.min_privilege = other.assessment.min_privilege;
        (self.verdict, self.path, self.line) = (other.verdict, other.path, other.line);
        (self.revision, self.code, self.request) = (other.revision, other.code, other.request);
    }
}

/// The kind of asset that a finding's entry point belongs to, if it shows one.
fn asset_type(finding: &Finding) -> Option<AssetType> {
    use crate::analysis::EntryKind::{CommandLine, Function, Http, Page, Queue, Resolver, Socket, Tool};
    let Some(entry) = &finding.entry else {
        return finding.place.path.contains("://").then_some(AssetType::WebApp);
    };
    match entry.kind {
        Http if entry.route.split('/').any(|segment| segment == "api") => Some(AssetType::Api),
        Http | Page | Socket => Some(AssetType::WebApp),
        Resolver | Tool => Some(AssetType::Api),
        Queue | CommandLine | Function => None,
    }
}

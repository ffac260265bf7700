//! The case for or against reporting one finding, and the gate's answer on them all.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use crate::config::Hardened;
use crate::rules::catalogue::Severity;

/// Stands in `triage.json` and on every advisory.
pub const NOTICE: &str = "An assessment is an argument about a finding, not a measurement of it. The evidence is \
    unchanged, nothing was suppressed, and the operator decides what is reported.";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Assessment {
    pub key: String,
    pub disposition: Disposition,
    /// Why it has that disposition, in a sentence.
    pub reason: String,
    /// The rubric items that argue against reporting.
    pub rubric_failed: Vec<Item>,
    /// The items left open for want of an answer. They never lower a finding.
    pub unresolved: Vec<Item>,
    /// For each of those, the step that would settle it.
    #[serde(default)]
    pub next_steps: Vec<NextStep>,
    pub min_privilege: MinPrivilege,
    pub severity_by_config: SeverityByConfig,
    /// The best objection that a maintainer could raise.
    pub rebuttal: String,
    /// What speaks against that objection.
    pub counter_argument: String,
    /// `rubric`, or the name of the person whose decision applies.
    pub decided_by: String,
    pub cvss: Cvss,
    pub route: Route,
    /// The guard that an effective entitlement cites, as `path:line`.
    pub citation: Option<String>,
    /// Where sources disagree.
    pub conflicts: Vec<String>,
    /// The deliberate act that keeps it from stopping a push.
    pub lifted_by: Option<Lift>,
    /// It would stop a push in which it was new.
    pub stopping: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub opinion: Option<Opinion>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NextStep {
    pub item: Item,
    pub step: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Disposition {
    Eligible,
    NeedsDecision,
    ByDesign,
    Informational,
    OutOfScope,
    AlreadyKnown,
}

/// The rubric's items, in the order in which they are tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Item {
    OutOfDocumentedScope,
    AlreadyKnown,
    EntitledPrincipal,
    NoBoundaryCrossed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Route {
    Surface,
    Batch,
    Discard,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MinPrivilege {
    /// The identity that a probe used; else `anonymous`, `authenticated`, `privileged`, `local` or `unknown`.
    pub profile: String,
    /// Empty when it is not known.
    pub role: String,
    /// A probe succeeded as this identity and failed as every lower one.
    pub measured: bool,
    /// The identities that probes tried, lowest first.
    pub exercised: Vec<String>,
    /// What would settle it. Empty when it is measured.
    pub missing_experiment: String,
    pub source: PrivilegeSource,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum PrivilegeSource {
    Probe,
    RouteGuards,
    EvidenceFallback,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SeverityByConfig {
    pub default: Severity,
    pub hardened: Hardened,
}

/// A draft CVSS 3.1 base vector and its score.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Cvss {
    pub vector: String,
    pub score: f64,
}

/// A deliberate act of a person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Lift {
    pub by: LiftKind,
    /// The act in a sentence, with who and why.
    pub reason: String,
    /// Where it is recorded, as `path` or `path:line`.
    pub at: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum LiftKind {
    Entitlement,
    Accepts,
    Decision,
    Scope,
    /// A change to the settings or rules.
    Setting,
}

/// A language model's second opinion. It can raise `needs-decision`, and nothing else.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Opinion {
    #[serde(rename = "model")]
    pub language_model: String,
    pub exploitable: Option<bool>,
    pub in_scope: Option<bool>,
    pub false_alarm: Option<bool>,
    pub reason: String,
}

impl Assessment {
    /// What would stop a push is never closed, whatever the rubric says of reporting it.
    pub fn is_closed(&self) -> bool {
        !self.disposition.is_open() && !self.stopping
    }
}

impl Disposition {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Eligible => "eligible",
            Self::NeedsDecision => "needs-decision",
            Self::ByDesign => "by-design",
            Self::Informational => "informational",
            Self::OutOfScope => "out-of-scope",
            Self::AlreadyKnown => "already-known",
        }
    }

    pub fn is_open(self) -> bool {
        matches!(self, Self::Eligible | Self::NeedsDecision)
    }
}

impl Item {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::OutOfDocumentedScope => "out-of-documented-scope",
            Self::AlreadyKnown => "already-known",
            Self::EntitledPrincipal => "entitled-principal",
            Self::NoBoundaryCrossed => "no-boundary-crossed",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Gate {
    /// Never true when `gate.mode` is `warn`.
    pub blocked: bool,
    /// The findings that stop the change, or would if the gate did not only warn.
    pub keys: Vec<String>,
    /// The new findings in application code that do not stop the change and that nothing lifts, most important first.
    #[serde(default)]
    pub questions: Vec<String>,
    /// Each new finding that was lifted, and whatever the change itself switches off.
    pub lifted: Vec<Lifted>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Lifted {
    /// `null` for a setting, which names no one finding.
    pub key: Option<String>,
    #[serde(flatten)]
    pub lift: Lift,
}

//! What triage is told, beside the findings. All of it is plain data.

use std::collections::BTreeMap;

use jiff::civil::Date;

use super::{Hardened, Opinion, Records, today};
use crate::analysis::EntryPoint;
use crate::config::Questions;
use crate::findings::Finding;
use crate::rules::catalogue::Severity;
use crate::threats::ThreatModel;

/// One snapshot of the project, with its own annotations and decisions.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub findings: &'a [Finding],
    pub entry_points: &'a [EntryPoint],
    pub model: &'a ThreatModel,
    pub records: &'a Records,
    /// The scope file's `asset` and `path` exclusions, or `None` when no scope is documented.
    pub exclusions: Option<&'a [Exclusion]>,
}

pub struct Base<'a> {
    pub side: Side<'a>,
    /// For each of the tip's findings, the index of its partner among this base's.
    pub partners: Vec<Option<usize>>,
}

pub struct Policy<'a> {
    /// `gate.severity`.
    pub threshold: Severity,
    /// `gate.mode = "warn"`.
    pub warn_only: bool,
    /// `gate.questions`.
    pub questions: Questions,
    /// By a key's hex part, a rule or a threat.
    pub hardened: BTreeMap<String, Hardened>,
    /// Decisions expire against this day, in UTC.
    pub today: Date,
    /// `--policy-from`: only what this snapshot also records can lift a finding.
    pub trusted: Option<Side<'a>>,
    /// The commits in which entitlements were written or cited anew, each with the entitlement's id, oldest first.
    pub past: Vec<(&'a str, Side<'a>)>,
    /// The ids of the entitlements whose history could not be followed to its start.
    pub cut_short: Vec<String>,
    /// `None` when the project keeps no record of reports.
    pub earlier_reports: Option<Vec<EarlierReport>>,
    /// By a key's hex part.
    pub measurements: BTreeMap<String, Measurement>,
    /// By a key's hex part, why the last probe did not settle the least privilege.
    pub obstacles: BTreeMap<String, String>,
    /// By a key's hex part.
    pub opinions: BTreeMap<String, Opinion>,
}

impl Default for Policy<'_> {
    fn default() -> Self {
        Self {
            threshold: Severity::Medium,
            warn_only: false,
            questions: Questions::Ask,
            hardened: BTreeMap::new(),
            today: today(),
            trusted: None,
            past: Vec::new(),
            cut_short: Vec::new(),
            earlier_reports: None,
            measurements: BTreeMap::new(),
            obstacles: BTreeMap::new(),
            opinions: BTreeMap::new(),
        }
    }
}

/// An entry under the scope file's `out_of_scope`.
#[derive(Clone, Debug, PartialEq)]
pub struct Exclusion {
    pub target: Excluded,
    pub reason: String,
    /// The scope file's path.
    pub file: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Excluded {
    /// An asset's name or `#id`. It covers the assets below it too.
    Asset(String),
    /// A file, a folder or a glob.
    Path(String),
}

/// A submitted report.
#[derive(Clone, Debug, PartialEq)]
pub struct EarlierReport {
    pub asset: String,
    pub threat: String,
    /// How to find it again, such as its key and the day of its submission.
    pub reference: String,
    /// Someone disputes that later findings duplicate it.
    pub disputed: bool,
}

/// The least privileged identity as which a probe succeeded.
#[derive(Clone, Debug, PartialEq)]
pub struct Measurement {
    /// The identity's name; `anonymous` for a caller who did not sign in.
    pub profile: String,
    pub role: String,
    /// The identities that were tried, lowest first.
    pub exercised: Vec<String>,
    /// The probe failed as every lower identity.
    pub least: bool,
}

//! What probes concluded, kept for as long as the code that they tested stays the same.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::analysis::{Confidence, Place, Step, StepRole};
use crate::findings::{Finding, Status};
use crate::proof::clock;
use crate::proof::local::{self, Local};

const FILE: &str = "probes.json";

/// Gives a file's text by its path.
pub type Sources<'a> = &'a dyn Fn(&str) -> Option<String>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "result", rename_all = "kebab-case")]
pub enum Conclusion {
    Confirmed {
        note: String,
        least: LeastPrivilege,
    },
    NotReproduced {
        note: String,
    },
    /// The probe could not run, or its answer was unclear. The verdict stays as it was.
    Inconclusive {
        note: String,
    },
}

/// The lowest caller as whom a probe succeeded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LeastPrivilege {
    pub profile: String,
    pub role: String,
    pub exercised: Vec<String>,
    /// Why a lower caller is not ruled out.
    pub doubt: Option<String>,
}

impl Conclusion {
    pub fn word(&self) -> &'static str {
        match self {
            Self::Confirmed { .. } => "confirmed",
            Self::NotReproduced { .. } => "not-reproduced",
            Self::Inconclusive { .. } => "inconclusive",
        }
    }

    pub fn note(&self) -> &str {
        let (Self::Confirmed { note, .. } | Self::NotReproduced { note } | Self::Inconclusive { note }) = self;
        note
    }

    pub(super) fn map_note(mut self, change: impl FnOnce(&str) -> String) -> Self {
        let (Self::Confirmed { note, .. } | Self::NotReproduced { note } | Self::Inconclusive { note }) = &mut self;
        *note = change(note);
        self
    }
}

#[derive(Debug, Serialize, Deserialize)]
struct Probed {
    at: Timestamp,
    /// The digest of the code on the finding's trace.
    code: String,
    #[serde(flatten)]
    conclusion: Conclusion,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Results {
    /// By a key's hex part.
    results: BTreeMap<String, Probed>,
}

impl Results {
    pub fn load(local: &Local) -> Result<Self> {
        local.load(FILE)
    }

    /// An inconclusive probe never replaces a result that still holds.
    pub fn record(local: &Local, finding: &Finding, conclusion: &Conclusion, sources: Sources) -> Result<()> {
        let is_open = |conclusion: &Conclusion| matches!(conclusion, Conclusion::Inconclusive { .. });
        let probed = Probed { at: clock::now(), code: code_digest(finding, sources), conclusion: conclusion.clone() };
        local.update(FILE, |stored: &mut Self| {
            let holds = |earlier: &Probed| earlier.code == probed.code && !is_open(&earlier.conclusion);
            if !(is_open(conclusion) && stored.results.get(&finding.identity.hex).is_some_and(holds)) {
                stored.results.insert(finding.identity.hex.clone(), probed);
            }
            Ok(())
        })
    }

    /// Gives a finding the verdict that its probe reached, and returns the conclusion if there was a probe.
    pub fn apply(&self, finding: &mut Finding, sources: Sources) -> Option<Conclusion> {
        let Probed { at, code, conclusion } = self.results.get(&finding.identity.hex)?;
        if *code != code_digest(finding, sources) {
            return Some(Conclusion::Inconclusive {
                note: format!("the code on its trace has changed since the probe of {at}"),
            });
        }
        let verdict = &mut finding.verdict;
        match conclusion {
            Conclusion::Confirmed { .. } => {
                (verdict.status, verdict.confidence) = (Status::Confirmed, Confidence::High)
            }
            Conclusion::NotReproduced { .. } => verdict.status = Status::NotReproduced,
            Conclusion::Inconclusive { .. } => return Some(conclusion.clone()),
        }
        let note = format!("{} by a probe at {at}: {}", conclusion.word(), conclusion.note());
        verdict.trace.push(Step { role: StepRole::Evidence, place: finding.place.clone(), note, function: None });
        Some(conclusion.clone())
    }
}

/// Covers each function on the trace, the route's registration and its guards. Moved code, blank lines and
/// comments on lines of their own do not count, so that adding an annotation keeps a result.
fn code_digest(finding: &Finding, sources: Sources) -> String {
    let on_path = finding.verdict.trace.iter().filter(|step| step.role != StepRole::Evidence);
    let functions =
        on_path.map(|step| Place { path: step.place.path.clone(), span: step.function.unwrap_or(step.place.span) });
    let entry = finding.entry.iter().flat_map(|entry| [entry.handler.clone(), entry.registration.clone()]);
    let guards = finding.guards.iter().map(|guard| guard.function.as_ref().unwrap_or(&guard.test).clone());
    let is_code =
        |line: &&str| !line.trim().is_empty() && !["#", "//"].iter().any(|mark| line.trim_start().starts_with(mark));
    let code = |place: Place| {
        let text = sources(&place.path).unwrap_or_default();
        let lines = text.lines().take(place.span.end_line as usize).skip(place.span.line.saturating_sub(1) as usize);
        lines.filter(is_code).flat_map(|line| [line.trim_end(), "\n"]).collect::<String>()
    };
    local::digest(functions.chain(entry).chain(guards).map(code).collect::<String>())
}

//! What one run yields.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::RuleSet;
use crate::analysis::EntryPoint;
use crate::config::Settings;
use crate::findings::{Finding, Novelty};
use crate::repo::{ObjectId, Snapshot};
use crate::syntax::{self, ir::Span};
use crate::threats::ThreatModel;
use crate::triage::{self, Assessment, EarlierReport, Gate, Measurement, Opinion, Records};

pub struct Outcome {
    pub tip: Evaluated,
    /// Empty when there is no base, and so every finding is new.
    pub bases: Vec<Evaluated>,
    /// The revision that `--policy-from` names.
    pub trusted: Option<Evaluated>,
    /// The commits in which hand-written entitlements were written, each with the entitlement's id.
    pub past: Vec<(String, Arc<Evaluated>)>,
    /// The ids of those whose history could not be followed to its start.
    pub cut_short: Vec<String>,
    /// One for each of the tip's findings, in their order.
    pub assessments: Vec<Assessment>,
    /// For each of the tip's findings, why it is new. `None` for an old one.
    pub novelty: Vec<Option<Novelty>>,
    pub gate: Gate,
    pub coverage: Coverage,
    /// Sentences that the user should read, such as that there was no base.
    pub notices: Vec<String>,
    /// The files and folders that the report is limited to. Empty for the whole project.
    pub paths: Vec<String>,
    /// The settings and rules that both sides were judged by.
    pub settings: Settings,
    pub rules: Arc<RuleSet>,
    pub local: LocalKnowledge,
}

/// Triage's inputs from the stored records, each by a key's hex part. All are empty for the hook.
#[derive(Clone, Default)]
pub struct LocalKnowledge {
    pub earlier_reports: Option<Vec<EarlierReport>>,
    pub measurements: BTreeMap<String, Measurement>,
    /// Why the last probe settled nothing.
    pub obstacles: BTreeMap<String, String>,
    pub opinions: BTreeMap<String, Opinion>,
}

/// One snapshot with what was found in it.
pub struct Evaluated {
    /// As a person would say it: `the working tree`, `origin/main`, a short commit id.
    pub name: String,
    pub commit: Option<ObjectId>,
    pub snapshot: Snapshot,
    /// Sorted by path, position and key.
    pub findings: Vec<Finding>,
    /// Where the values of its secrets are, whichever findings a report keeps.
    pub(super) secrets: Vec<(String, Span)>,
    /// Comparing it with its bases added, changed and dropped none of its findings.
    pub(super) is_as_if_alone: bool,
    pub entry_points: Vec<EntryPoint>,
    pub(super) scan: Arc<super::scan_result::Scan>,
    /// One for each entry point.
    pub audiences: Vec<triage::Audience>,
    pub model: ThreatModel,
    pub records: Records,
    /// The scope file's `asset` and `path` exclusions. `None` when no scope is documented.
    pub exclusions: Option<Vec<triage::Exclusion>>,
    /// In a base: for each of the tip's findings, the index of its partner here.
    pub partners: Vec<Option<usize>>,
    /// By file, the lines where an imported result points at a credential.
    pub withheld: rustc_hash::FxHashMap<String, Vec<std::ops::RangeInclusive<u32>>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Coverage {
    /// The number of source files that were analysed.
    pub analysed: usize,
    pub entry_points: usize,
    /// Source files, and folders of them, that were left out.
    pub not_analysed: Vec<Gap>,
    /// Regions of analysed files that have a syntax error, or where a limit cut the analysis short.
    pub partly_analysed: Vec<Gap>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Gap {
    /// A file, or a folder with a `/` at its end.
    pub path: String,
    /// Where the region starts, if it is not the whole file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    pub reason: String,
    /// The change touches it. With no base, that is true of every file.
    pub changed: bool,
    /// It is left out on purpose, or could stop nothing anyway: excluded, installed, of a type that bugb does
    /// not read, or a test, vendored or generated file that the application does not import.
    pub expected: bool,
    /// It stops the change, under `--strict` or `--policy-from`.
    #[serde(default)]
    pub stops: bool,
    /// Neither a base nor the revision that `--policy-from` names has this text unanalysed.
    #[serde(skip)]
    pub(super) is_added: bool,
}

impl Coverage {
    pub fn gaps(&self) -> impl Iterator<Item = &Gap> {
        self.not_analysed.iter().chain(&self.partly_analysed)
    }

    /// What `--strict` stops at: changed application code that was not analysed, or not wholly.
    pub fn blind_spots(&self) -> impl Iterator<Item = &Gap> {
        self.gaps().filter(|gap| gap.changed && !gap.expected)
    }

    /// Marks the gaps that stop the change, and returns whether there is one.
    pub(super) fn enforce(&mut self, strict: bool, has_trusted: bool) -> bool {
        for gap in self.not_analysed.iter_mut().chain(&mut self.partly_analysed) {
            gap.stops = gap.changed && !gap.expected && (strict || (has_trusted && gap.is_added));
        }
        self.gaps().any(|gap| gap.stops)
    }
}

impl Evaluated {
    pub fn analysis(&self) -> &crate::analysis::Analysis {
        &self.scan.analysis
    }

    pub fn is_index(&self) -> bool {
        self.name == super::change::INDEX
    }

    /// A file's text, as spans count it.
    pub fn source(&self, path: &str) -> Option<String> {
        Some(syntax::decode(&self.snapshot.read(self.snapshot.file(path)?).ok()?))
    }

    /// The same with its secrets masked, for showing. `None` for a file that is not text.
    pub fn masked_source(&self, path: &str) -> Option<String> {
        let text = self.source(path).filter(|text| super::searching::is_text(path, text))?;
        let spans = self.secrets.iter().filter(|(file, _)| file == path).map(|(_, span)| *span);
        let masked = syntax::secrets::mask_spans(&text, spans);
        // Quotes stay, so that a parser still sees where each string ends.
        let star = |c: char| if c.is_whitespace() || "\"'`".contains(c) { c.into() } else { "*".repeat(c.len_utf8()) };
        let line = |(line, number): (&str, u32)| {
            if self.is_withheld(path, number) { line.chars().map(star).collect() } else { line.to_owned() }
        };
        Some(masked.split_inclusive('\n').zip(1..).map(line).collect())
    }

    pub fn is_withheld(&self, path: &str, line: u32) -> bool {
        self.withheld.get(path).is_some_and(|ranges| ranges.iter().any(|lines| lines.contains(&line)))
    }

    pub fn survey(&self) -> triage::Survey<'_> {
        triage::Survey::new(self.side(), &self.snapshot, &self.audiences)
    }

    pub fn side(&self) -> triage::Side<'_> {
        triage::Side {
            findings: &self.findings,
            entry_points: &self.entry_points,
            model: &self.model,
            records: &self.records,
            exclusions: self.exclusions.as_deref(),
        }
    }
}

impl Outcome {
    /// Where the tip's code does not match its threat model.
    pub fn drift(&self) -> Vec<triage::drift::Drift> {
        if self.tip.model.annotations.is_empty() {
            return Vec::new();
        }
        let bases: Vec<_> = self.bases.iter().map(Evaluated::survey).collect();
        triage::drift::find(&self.tip.survey(), &bases, &self.assessments)
    }

    pub fn triage_bases(&self) -> Vec<triage::Base<'_>> {
        self.bases.iter().map(|base| triage::Base { side: base.side(), partners: base.partners.clone() }).collect()
    }

    pub fn triage_policy(&self) -> triage::Policy<'_> {
        triage::Policy {
            threshold: self.settings.gate.severity,
            warn_only: self.settings.gate.mode == crate::config::GateMode::Warn,
            questions: self.settings.gate.questions,
            hardened: self.settings.triage.hardened.clone(),
            trusted: self.trusted.as_ref().map(Evaluated::side),
            past: self.past.iter().map(|(id, commit)| (id.as_str(), commit.side())).collect(),
            cut_short: self.cut_short.clone(),
            earlier_reports: self.local.earlier_reports.clone(),
            measurements: self.local.measurements.clone(),
            obstacles: self.local.obstacles.clone(),
            opinions: self.local.opinions.clone(),
            ..triage::Policy::default()
        }
    }
}

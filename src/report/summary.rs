//! The sentences about a run and its findings, which every format for people shares.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::{Report, Row};
use crate::analysis::{Confidence, StepRole};
use crate::findings::{Novelty, Seats, Status};
use crate::pipeline::{Evaluated, Gap};
use crate::text::{count, word};
use crate::threats::{Claim, Level, Problem, Threat};
use crate::triage::{LiftKind, Lifted};

/// The most paths that the verdict names. The notices name them all.
const MOST_PATHS: usize = 3;

impl<'a> Report<'a> {
    /// What the gate did, such as `2 findings stop this push`.
    pub(super) fn verdict(&self) -> String {
        let outcome = self.outcome;
        let subject = match (self.options.push, outcome.bases.is_empty()) {
            (true, _) => "this push",
            (false, false) => "this change",
            (false, true) => "a push",
        };
        let within = match outcome.paths.as_slice() {
            [] => String::new(),
            paths if paths.len() > MOST_PATHS => format!(" in {} and {} more", paths[0], paths.len() - 1),
            paths => format!(" in {}", paths.join(", ")),
        };
        let stopping = self.tally(Standing::Stops);
        let findings = count(stopping, "finding") + &within;
        match (outcome.gate.blocked, stopping) {
            (false, 0) if outcome.coverage.analysed == 0 => {
                "no Python, JavaScript or TypeScript was analysed".to_owned()
            }
            (false, 0) if outcome.coverage.blind_spots().next().is_some() => {
                format!("nothing in what was analysed{within} stops {subject}")
            }
            (false, 0) => format!("nothing{within} stops {subject}"),
            (false, _) => format!("{findings} would stop {subject}, but gate.mode is \"warn\""),
            (true, 0) if outcome.trusted.is_some() => format!("code that was not analysed stops {subject}"),
            (true, 0) => format!("code that was not analysed stops {subject}, as --strict asks"),
            (true, 1) => format!("{findings} stops {subject}"),
            (true, _) => format!("{findings} stop {subject}"),
        }
    }

    /// Such as `read 3 files and 1 entry point`.
    pub(super) fn extent(&self) -> String {
        let coverage = &self.outcome.coverage;
        format!("read {} and {}", count(coverage.analysed, "file"), count(coverage.entry_points, "entry point"))
    }

    /// The findings that do not stop the change, such as `1 new, 3 old findings`.
    pub(super) fn others(&self) -> Option<String> {
        let open = if self.outcome.bases.is_empty() { "open" } else { "new" };
        let kinds = [(Standing::Open, open), (Standing::Old, "old"), (Standing::Closed, "closed")];
        let tallies = kinds.map(|(standing, name)| (self.tally(standing), name));
        let parts: Vec<String> = tallies.iter().filter(|it| it.0 > 0).map(|(n, name)| format!("{n} {name}")).collect();
        let stopping = self.tally(Standing::Stops);
        let also = if stopping > 0 { "also " } else { "" };
        let noun = if self.ranked().len() - stopping == 1 { "finding" } else { "findings" };
        (!parts.is_empty()).then(|| format!("{also}{} {noun}", parts.join(", ")))
    }

    /// A group counts once, where its first member stands.
    pub(super) fn tally(&self, standing: Standing) -> usize {
        self.ranked().iter().filter(|row| row.standing() == standing).count()
    }

    /// The gaps in what the change touches, the unexpected ones first.
    pub(super) fn changed_gaps(&self) -> Vec<&Gap> {
        let mut gaps: Vec<&Gap> = self.outcome.coverage.gaps().filter(|gap| gap.changed).collect();
        gaps.sort_by_key(|gap| (gap.expected, !gap.stops));
        gaps
    }

    /// The annotations and decisions that could not be read, less those that a base already had.
    pub(super) fn ignored_records(&self) -> Vec<String> {
        let is_meant = |problem: &&Problem| problem.level == Level::Error || problem.code == "unknown-verb";
        let errors = |side: &'a Evaluated| side.model.problems.iter().chain(&side.records.problems).filter(is_meant);
        let old: FxHashSet<_> = self.outcome.bases.iter().flat_map(errors).map(|it| (&it.path, &it.message)).collect();
        let new = errors(&self.outcome.tip).filter(|it| !old.contains(&(&it.path, &it.message)));
        new.map(|it| format!("{}:{}: {}; {}", it.path, it.span.line.max(1), it.message, it.suggestion))
            .chain(self.idle_accepts())
            .collect()
    }

    /// Each `@accepts` on the trace of a stopping finding that seems meant for it, and why it does not lift it.
    fn idle_accepts(&self) -> Vec<String> {
        let (tip, catalogue) = (&self.outcome.tip, self.outcome.rules.catalogue());
        if self.outcome.gate.keys.is_empty() || !tip.model.uses("accepts") {
            return Vec::new();
        }
        let seats = Seats::of(&tip.model, &tip.entry_points);
        let mut idle = BTreeMap::new();
        for finding in self.rows.iter().filter(|row| row.stops).map(|row| row.finding) {
            for (located, _) in seats.near(&tip.model, finding) {
                let Claim::Accepts { threat: written, .. } = located.claim() else { continue };
                let threat = tip.model.threat(written);
                let is_another_rule =
                    || catalogue.iter().any(|it| threat.matches(&Threat::known_as(&[&it.id, &it.threat], &it.cwe)));
                let cause = match threat.matches(&finding.known_threat()) {
                    true if located.text().is_empty() => {
                        "gives no reason; add -- \"why the risk is acceptable\"".to_owned()
                    }
                    false if !is_another_rule() => {
                        format!("names {written}, and the finding here is {}", finding.threat)
                    }
                    _ => continue,
                };
                idle.entry((&located.path, located.annotation.span))
                    .or_insert(format!("{}: this @accepts {cause}", located.at()));
            }
        }
        idle.into_values().collect()
    }

    /// What was ignored and the run's notices, for a format that has one list for both.
    pub(super) fn notices(&self) -> Vec<String> {
        let ignored = self.ignored_records();
        let more = ignored.len().saturating_sub(self.limit());
        let more = (more > 0).then(|| format!("ignored {more} more, which `bugb model check` lists"));
        let listed = ignored.iter().take(self.limit()).map(|record| format!("ignored {record}"));
        let broken = self.broken_model().into_iter().map(|line| format!("threat model: {line}"));
        listed.chain(more).chain(broken).chain(self.limited_to()).chain(self.run_notices()).collect()
    }

    pub(super) fn limited_to(&self) -> Option<String> {
        let paths = &self.outcome.paths;
        (!paths.is_empty()).then(|| format!("this report is limited to what passes through {}", paths.join(", ")))
    }

    /// The run's own notices, and what an author who is stopped under `--policy-from` needs to know.
    pub(super) fn run_notices(&self) -> Vec<String> {
        let (outcome, mut notices) = (self.outcome, self.outcome.notices.clone());
        let Some(trusted) = outcome.trusted.as_ref().map(|trusted| &trusted.name) else { return notices };
        if !outcome.gate.keys.is_empty() {
            notices.push(format!(
                "the policy is that of {trusted}: a decision, annotation, mark or setting counts once it is merged there"
            ));
        }
        if outcome.coverage.gaps().any(|gap| gap.stops) {
            notices.push(format!(
                "application code that was not analysed could hide a flaw: mend the cause, or first merge its path \
                 into `exclude` in the bugb.toml of {trusted}"
            ));
        }
        notices
    }
}

/// Where a finding stands in one run.
#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Standing {
    Stops,
    /// New, and neither stopping nor closed.
    Open,
    Old,
    Closed,
}

impl Row<'_> {
    pub(super) fn standing(&self) -> Standing {
        match (self.stops, self.question.is_some() || !self.assessment.is_closed(), self.finding.new) {
            (true, ..) => Standing::Stops,
            (_, false, _) => Standing::Closed,
            (.., true) => Standing::Open,
            (.., false) => Standing::Old,
        }
    }

    /// Such as `traced with high confidence, critical severity, CWE-89`.
    pub(super) fn verdict(&self) -> String {
        let finding = self.finding;
        let (status, confidence) = (word(&finding.verdict.status), word(&finding.verdict.confidence));
        let measured = format!("{status} with {confidence} confidence, {} severity", word(&finding.severity));
        [&[measured], finding.cwe.as_slice()].concat().join(", ")
    }

    /// `None` also with no base, where the run says once that every finding is new.
    pub(super) fn why_new(&self) -> Option<String> {
        self.novelty.filter(|novelty| **novelty != Novelty::NoBase).map(ToString::to_string)
    }

    /// Its entry point and source, which tell it from other findings at its sink.
    pub(super) fn origin(&self) -> String {
        let steps = self.steps();
        let source = steps.iter().find(|step| step.role == StepRole::Source).unwrap_or(&steps[0]);
        let entry = self.finding.entry.as_ref().filter(|entry| entry.label() != source.note);
        let entry = entry.map(|entry| format!("{}, ", entry.label())).unwrap_or_default();
        format!("{entry}{} ({}:{})", source.note, source.place.path, source.place.span.line)
    }

    /// Why it does or does not stop the change, in a few words.
    pub(super) fn gate_reason(&self) -> String {
        let (finding, assessment) = (self.finding, self.assessment);
        let (status, confidence) = (word(&finding.verdict.status), finding.verdict.confidence);
        match &assessment.lifted_by {
            _ if self.stops && confidence < Confidence::High => "stops: gate.questions is \"stop\"".to_owned(),
            _ if self.stops => format!("stops: it is {status} with high confidence, and nothing lifts it"),
            Some(lift) => format!("does not stop: lifted at {}", lift.at),
            None if assessment.stopping => "does not stop: the base has it too".to_owned(),
            None if finding.verdict.status == Status::Declared => {
                "does not stop: only an annotation declares it, and declaring a weakness stops nothing".to_owned()
            }
            None if finding.is_lesser => "does not stop: only whole scans report this rule".to_owned(),
            None if !finding.can_stop && finding.entry.is_some() => {
                "does not stop: its entry point is not one of the application's".to_owned()
            }
            None if !finding.can_stop => "does not stop: it is not in application code".to_owned(),
            None if confidence < Confidence::High => format!("does not stop: {} confidence", word(&confidence)),
            None => "does not stop: its severity is below gate.severity".to_owned(),
        }
    }
}

/// `path`, or `path:line` for a part of a file.
pub fn gap_location(gap: &Gap) -> String {
    gap.line.map_or_else(|| gap.path.clone(), |line| format!("{}:{line}", gap.path))
}

/// A lift in a sentence, with where it is recorded.
pub(super) fn describe_lift(lifted: &Lifted) -> String {
    let by = match lifted.lift.by {
        LiftKind::Entitlement => "an entitlement",
        LiftKind::Accepts => "an @accepts",
        LiftKind::Decision => "a decision",
        LiftKind::Scope => "the documented scope",
        LiftKind::Setting => "this change",
    };
    format!("by {by} at {}: {}", lifted.lift.at, lifted.lift.reason)
}

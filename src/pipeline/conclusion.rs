//! Compares the tip with its bases, and has triage assess the result.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Outcome, Request};
use crate::findings::{self, Finding, Novelty};
use crate::triage;

impl Outcome {
    /// `in_history` says, by its digest, how each secret that the tip does not have is sent.
    pub(super) fn conclude(&mut self, request: &Request, in_history: &FxHashMap<String, String>) {
        for base in &mut self.bases {
            base.partners = findings::pair(&self.tip.findings, &self.tip.entry_points, &base.findings);
        }
        for (index, finding) in self.tip.findings.iter_mut().enumerate() {
            finding.new &= self.bases.iter().all(|base| base.partners[index].is_none());
        }
        // After pairing, so that narrowing the report never changes what is new.
        if !request.paths.is_empty() {
            self.narrow_to(&request.paths);
        }
        let triage = triage::assess(self.tip.side(), &self.triage_bases(), &self.triage_policy());
        (self.assessments, self.gate) = (triage.assessments, triage.gate);
        let warns_only = self.triage_policy().warn_only;
        self.gate.blocked |= !warns_only && self.coverage.enforce(request.strict, self.trusted.is_some());

        let bases: Vec<_> = self.bases.iter().map(|base| (&base.findings[..], &base.entry_points[..])).collect();
        let stopping: FxHashSet<&String> = self.gate.keys.iter().collect();
        let novelty = |finding: &Finding| match finding.secret_digest().and_then(|it| in_history.get(it)) {
            Some(how) => Some(Novelty::InHistory(how.clone())),
            None if finding.new => Some(Novelty::of(finding, &bases)),
            None => stopping.contains(&finding.key()).then_some(Novelty::NowStops),
        };
        self.novelty = self.tip.findings.iter().map(novelty).collect();
    }

    /// Keeps the findings whose traces pass through `paths`, and the gaps there.
    fn narrow_to(&mut self, paths: &[String]) {
        let is_below = |path: &str, top: &str| {
            top.is_empty() || path.strip_prefix(top).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        let is_named = |path: &str| paths.iter().any(|top| is_below(path, top));
        let is_kept = |finding: &Finding| {
            let on_path = finding.verdict.trace.iter().filter(|step| step.role != crate::analysis::StepRole::Evidence);
            is_named(&finding.place.path) || on_path.into_iter().any(|step| is_named(&step.place.path))
        };
        for base in &mut self.bases {
            let partners = base.partners.iter().zip(&self.tip.findings);
            base.partners = partners.filter(|(_, finding)| is_kept(finding)).map(|(partner, _)| *partner).collect();
        }
        self.tip.findings.retain(is_kept);
        for gaps in [&mut self.coverage.not_analysed, &mut self.coverage.partly_analysed] {
            gaps.retain(|gap| {
                is_named(&gap.path) || paths.iter().any(|top| is_below(top, gap.path.trim_end_matches('/')))
            });
        }
    }

    /// Adds what another ref of the same push has that is new or stopping, so that one report holds it all.
    pub fn absorb(&mut self, other: Self) {
        let rows = other.tip.findings.into_iter().zip(other.assessments).zip(other.novelty);
        for ((finding, assessment), novelty) in rows.filter(|(_, novelty)| novelty.is_some()) {
            match self.assessments.iter().position(|known| known.key == assessment.key) {
                Some(at) if self.novelty[at].is_some() && !other.gate.keys.contains(&assessment.key) => {}
                Some(at) => {
                    (self.tip.findings[at], self.assessments[at], self.novelty[at]) = (finding, assessment, novelty)
                }
                None => {
                    self.tip.findings.push(finding);
                    self.assessments.push(assessment);
                    self.novelty.push(novelty);
                    self.bases.iter_mut().for_each(|base| base.partners.push(None));
                }
            }
        }
        self.gate.blocked |= other.gate.blocked;
        add_missing(&mut self.gate.keys, other.gate.keys);
        add_missing(&mut self.gate.questions, other.gate.questions);
        self.gate.questions.retain(|key| !self.gate.keys.contains(key));
        add_missing(&mut self.gate.lifted, other.gate.lifted);
        add_missing(&mut self.coverage.not_analysed, other.coverage.not_analysed);
        add_missing(&mut self.coverage.partly_analysed, other.coverage.partly_analysed);
    }
}

fn add_missing<T: PartialEq>(known: &mut Vec<T>, more: Vec<T>) {
    for item in more {
        if !known.contains(&item) {
            known.push(item);
        }
    }
}

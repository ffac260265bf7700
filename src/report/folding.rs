//! With no base every finding is new, so the lesser ones are folded away to let the others be seen.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::summary::Standing;
use super::{Report, Row};
use crate::analysis::Confidence;
use crate::findings::Status;
use crate::rules::catalogue::Severity;
use crate::text::count;
use crate::triage::Disposition;

/// The most rules that the sentence about folded findings names.
const MOST_RULES: usize = 4;

impl Report<'_> {
    /// A finding outside application code, such as a test's password, or a match that is slight or uncertain.
    pub(super) fn is_folded(&self, row: &Row) -> bool {
        let (finding, verdict) = (row.finding, &row.finding.verdict);
        // An imported result is uncertain only because bugb has not followed it.
        let is_unsure =
            || verdict.confidence < Confidence::High && self.outcome.rules.catalogue().get(&finding.rule).is_some();
        let is_lesser = match verdict.status {
            Status::Matched => !finding.can_stop || finding.severity == Severity::Low || is_unsure(),
            Status::Traced => !finding.can_stop,
            Status::Declared | Status::Confirmed | Status::NotReproduced => false,
        };
        is_lesser
            && self.outcome.bases.is_empty()
            && !self.options.all
            && row.standing() == Standing::Open
            && row.assessment.disposition != Disposition::NeedsDecision
    }

    /// Such as `12 lesser findings (9 hardcoded-credential, 3 weak-hash)`.
    pub(super) fn folded(&self) -> Option<String> {
        let mut by_rule: BTreeMap<&str, usize> = BTreeMap::new();
        for row in self.ranked().iter().filter(|row| self.is_folded(row)) {
            *by_rule.entry(&row.finding.rule).or_default() += 1;
        }
        let total = by_rule.values().sum();
        let mut by_rule: Vec<_> = by_rule.into_iter().collect();
        by_rule.sort_by_key(|(_, number)| Reverse(*number));
        let mut parts: Vec<_> = by_rule.iter().take(MOST_RULES).map(|(rule, n)| format!("{n} {rule}")).collect();
        let rest: usize = by_rule.iter().skip(MOST_RULES).map(|(_, number)| number).sum();
        parts.extend((rest > 0).then(|| count(rest, "other")));
        (total > 0).then(|| format!("{} ({})", count(total, "lesser finding"), parts.join(", ")))
    }
}

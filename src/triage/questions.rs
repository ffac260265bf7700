//! What a change leaves unproved, in the order in which it is worth asking.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::case::{Assessor, would_stop};
use super::{Assessment, Base, Gate, Lifted};
use crate::analysis::DoubtKind;
use crate::config::Questions;
use crate::findings::{Finding, Status};

/// Adds the questions to a gate that already has its stops.
pub(super) fn ask(tip: &Assessor, assessments: &[Assessment], bases: &[Base], gate: &mut Gate) {
    let (policy, findings) = (tip.policy, tip.side.findings);
    if policy.questions == Questions::Off {
        return;
    }
    let is_open = |&index: &usize| {
        let finding = &findings[index];
        let is_new = finding.new && bases.iter().all(|base| base.partners.get(index).copied().flatten().is_none());
        // A defence is lost by this change, however old the flow that it protected.
        let is_added = is_new || kind(finding) == Some(DoubtKind::Removed);
        is_added && finding.can_stop && finding.verdict.status != Status::Declared && !would_stop(finding, policy)
    };
    for index in ranked(findings, (0..findings.len()).filter(is_open).collect()) {
        let key = assessments[index].key.clone();
        let stops = policy.questions == Questions::Stop && findings[index].severity >= policy.threshold;
        match tip.case(index).lift() {
            Some(lift) if stops => gate.lifted.push(Lifted { key: Some(key), lift }),
            Some(_) => {}
            None if stops => gate.keys.push(key),
            None => gate.questions.push(key),
        }
    }
}

fn kind(finding: &Finding) -> Option<DoubtKind> {
    finding.verdict.doubt.as_ref().map(|doubt| doubt.kind)
}

/// By kind of doubt and then by severity. Every sink is asked about once before any is asked about twice, and no rule
/// has a third question before the others have had theirs.
fn ranked(findings: &[Finding], mut asked: Vec<usize>) -> Vec<usize> {
    // A finding with no doubt is here only because it is too slight to stop a push.
    asked.sort_by_key(|&at| (kind(&findings[at]).is_none(), kind(&findings[at]), Reverse(findings[at].severity)));
    let (mut of_sinks, mut of_rules) = (FxHashMap::default(), FxHashMap::default());
    let turn = |at: usize| {
        let Finding { rule, place, .. } = &findings[at];
        let turn = *of_sinks.entry((rule, place)).and_modify(|turn| *turn += 1).or_insert(0u32);
        let rank = *of_rules.entry((rule, turn)).and_modify(|rank| *rank += 1).or_insert(0u32);
        ((turn, rank >= 2 || kind(&findings[at]).is_none_or(|it| it == DoubtKind::Untraced)), at)
    };
    let mut asked: Vec<_> = asked.into_iter().map(turn).collect();
    asked.sort_by_key(|(turn, _)| *turn);
    asked.into_iter().map(|(_, at)| at).collect()
}

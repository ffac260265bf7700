//! The four questions that are asked of every finding, and the disposition that their answers give.

use super::case::{Case, would_stop};
use super::decision::Ruling;
use super::{
    Assessment, Disposition, Hardened, Item, PrivilegeSource, Route, SeverityByConfig, argument, privilege, score,
    steps,
};
use crate::findings::Status;
use crate::rules::catalogue::Severity;
use crate::threats::{Claim, Kind, normalise, one_line};

enum Answer {
    Passes,
    /// With the reason.
    Fails(String),
    Unresolved,
}

pub fn assess(case: &Case) -> Assessment {
    let (finding, policy) = (case.finding, case.assessor.policy);
    let mut min_privilege = privilege::least(finding, case.measurement);
    if let Some(obstacle) = policy.obstacles.get(&finding.identity.hex) {
        min_privilege.missing_experiment += &format!(" The last probe did not settle it: {obstacle}.");
    }
    let answers = [
        (Item::OutOfDocumentedScope, scope(case)),
        (Item::AlreadyKnown, already_known(case)),
        (Item::EntitledPrincipal, entitled(case, min_privilege.source != PrivilegeSource::EvidenceFallback)),
        (Item::NoBoundaryCrossed, boundary(case)),
    ];
    let items = |wanted: fn(&Answer) -> bool| -> Vec<Item> {
        answers.iter().filter(|(_, it)| wanted(it)).map(|(item, _)| *item).collect()
    };
    let unresolved = items(|answer| matches!(answer, Answer::Unresolved));
    let conflicts = conflicts(case);
    let (disposition, mut reason) = disposition(case, &answers, &conflicts);
    let severity_by_config = severities(case);
    let (rebuttal, counter_argument) = argument::build(case, disposition);
    let lifted_by = case.lift();
    let stopping = would_stop(finding, policy) && lifted_by.is_none();
    if stopping && !disposition.is_open() {
        reason += "; that lifts nothing, so it still stops a push that adds it";
    }
    let decider = case.live_decision().filter(|_| disposition != Disposition::OutOfScope);
    Assessment {
        key: finding.key(),
        disposition,
        reason: one_line(&reason),
        rubric_failed: items(|answer| matches!(answer, Answer::Fails(_))),
        next_steps: unresolved.iter().map(|&item| steps::to_settle(item, case)).collect(),
        unresolved,
        route: match severity_by_config.default {
            _ if !disposition.is_open() => Route::Discard,
            Severity::Critical | Severity::High => Route::Surface,
            Severity::Medium | Severity::Low => Route::Batch,
        },
        cvss: score::draft(finding, &min_privilege),
        min_privilege,
        severity_by_config,
        rebuttal,
        counter_argument,
        decided_by: decider.map_or_else(|| "rubric".to_owned(), |decision| decision.by.clone()),
        citation: case.effective_entitlement().and_then(|standing| standing.cited_at()),
        conflicts,
        stopping,
        lifted_by,
        opinion: policy.opinions.get(&finding.identity.hex).cloned(),
    }
}

fn disposition(case: &Case, answers: &[(Item, Answer)], conflicts: &[String]) -> (Disposition, String) {
    if let Some(decision) = case.live_decision().filter(|decision| decision.ruling == Ruling::Report) {
        return (Disposition::Eligible, decision.to_string());
    }
    if case.contradicted_decision().is_some() && case.exclusion.is_none() {
        return (Disposition::NeedsDecision, conflicts[0].clone());
    }
    for (item, answer) in answers {
        let Answer::Fails(reason) = answer else { continue };
        let disposition = match item {
            Item::OutOfDocumentedScope => Disposition::OutOfScope,
            Item::AlreadyKnown => Disposition::AlreadyKnown,
            Item::EntitledPrincipal => Disposition::ByDesign,
            Item::NoBoundaryCrossed => Disposition::Informational,
        };
        return (disposition, reason.clone());
    }
    match conflicts.first() {
        Some(conflict) => (Disposition::NeedsDecision, conflict.clone()),
        None => (Disposition::Eligible, "nothing on record argues against reporting it".to_owned()),
    }
}

fn scope(case: &Case) -> Answer {
    match case.exclusion.and_then(|_| case.lift()) {
        Some(lift) => Answer::Fails(format!("{} ({})", lift.reason, lift.at)),
        None if case.assessor.exclusions.is_none() => Answer::Unresolved,
        None => Answer::Passes,
    }
}

fn already_known(case: &Case) -> Answer {
    if let Some(decision) = case.closing_decision().filter(|_| case.contradicted_decision().is_none()) {
        return Answer::Fails(decision.to_string());
    }
    if let Some(accepts) = case.acceptance() {
        return Answer::Fails(format!("accepted at {}: {}", accepts.at(), accepts.text()));
    }
    let keeps_records = !case.assessor.records.decisions.is_empty()
        || case.assessor.policy.earlier_reports.is_some()
        || case.model().uses("accepts");
    match case.earlier_report() {
        Some(report) if !report.disputed => Answer::Fails(format!("already reported: {}", report.reference)),
        None if keeps_records => Answer::Passes,
        _ => Answer::Unresolved,
    }
}

fn entitled(case: &Case, privilege_is_known: bool) -> Answer {
    match case.effective_entitlement() {
        Some(standing) => Answer::Fails(standing.grant()),
        None if case.entitlements.is_empty() || !privilege_is_known => Answer::Unresolved,
        None => Answer::Passes,
    }
}

fn boundary(case: &Case) -> Answer {
    if case.model().definition(Kind::Asset, &case.asset).is_none() {
        let is_behind_one = case.covering_asset().is_some_and(|asset| case.model().boundary_of(&asset).is_some());
        if is_behind_one { Answer::Passes } else { Answer::Unresolved }
    } else if case.model().boundary_of(&case.asset).is_some() {
        Answer::Passes
    } else {
        Answer::Fails(format!("the model declares {}, and no @boundary names it", case.asset))
    }
}

/// Where sources disagree.
fn conflicts(case: &Case) -> Vec<String> {
    let contradiction = |decision| format!("it is confirmed, and yet {decision}");
    let mut conflicts: Vec<String> = case.contradicted_decision().map(contradiction).into_iter().collect();
    let shown = match case.finding.verdict.status {
        Status::Declared => case.exposures().any(|located| matches!(located.claim(), Claim::Confirmed(_))),
        Status::NotReproduced => false,
        Status::Matched | Status::Traced | Status::Confirmed => true,
    };
    if let Some(mitigates) = case.mitigation().filter(|_| shown) {
        conflicts.push(format!("the @mitigates at {} claims a defence that this finding gets past", mitigates.at()));
    }
    if case.finding.verdict.status == Status::NotReproduced {
        conflicts.push("the code shows the flaw, and a probe did not reproduce it".to_owned());
    }
    if case.effective_entitlement().is_none() {
        conflicts.extend(case.entitlements.iter().filter_map(|(standing, obstacle)| {
            Some(format!("the @entitles at {} has no effect here: {}", standing.located.at(), obstacle.as_ref()?))
        }));
    }
    if let Some(report) = case.earlier_report().filter(|report| report.disputed) {
        conflicts.push(format!("it is disputed whether this duplicates {}", report.reference));
    }
    if let Some(decision) = case.decision.filter(|_| case.live_decision().is_none()) {
        conflicts.push(match decision.lost_check(case.finding) {
            Some(check) => {
                format!(
                    "this decision has lapsed, since the check that was at {} is gone or changed: {decision}",
                    check.at
                )
            }
            None => format!("this decision has expired: {decision}"),
        });
    }
    if let Some(opinion) = case.assessor.policy.opinions.get(&case.finding.identity.hex)
        && (opinion.false_alarm == Some(true) || opinion.exploitable == Some(false) || opinion.in_scope == Some(false))
    {
        conflicts.push(format!("the language model {} doubts it: {}", opinion.language_model, opinion.reason));
    } else if let Some(opinion) = case.assessor.policy.opinions.get(&case.finding.identity.hex)
        && (opinion.exploitable == Some(true) && case.finding.verdict.doubt.is_some())
    {
        conflicts.push(format!(
            "bugb could not show it, and the language model {} takes it for real: {}",
            opinion.language_model, opinion.reason
        ));
    }
    conflicts.iter().map(|conflict| one_line(conflict)).collect()
}

fn severities(case: &Case) -> SeverityByConfig {
    let finding = case.finding;
    // What was observed outranks what was feared.
    let stated = case.exposures().filter_map(|located| {
        let severity = case.assessor.side.model.threat_of(located.claim())?.severity?;
        Some((matches!(located.claim(), Claim::Confirmed(_)), severity))
    });
    let hardened = [&finding.identity.hex, &finding.rule, &finding.threat]
        .into_iter()
        .find_map(|name| case.assessor.policy.hardened.iter().find(|(stated, _)| normalise(stated) == normalise(name)));
    SeverityByConfig {
        default: stated.max().map_or(finding.severity, |(_, severity)| severity),
        hardened: hardened.map_or(Hardened::Unstated, |(_, severity)| *severity),
    }
}

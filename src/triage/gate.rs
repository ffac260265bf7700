//! Which findings stop a change.

use super::case::{Assessor, Case, would_stop};
use super::entitlement::Pin;
use super::{Assessment, Base, Gate, LiftKind, Lifted, questions};

/// `assessments` are those of the tip's findings, in their order.
pub(super) fn decide(tip: &Assessor, assessments: &[Assessment], bases: &[Base]) -> Gate {
    let policy = tip.policy;
    let assessors: Vec<Assessor> = bases.iter().map(|base| Assessor::new(base.side, &[], policy)).collect();
    let mut gate = Gate::default();
    for (index, (finding, assessment)) in tip.side.findings.iter().zip(assessments).enumerate() {
        if !would_stop(finding, policy) {
            continue;
        }
        // For each partner whose verdict would stop a push, the act that lifted it.
        let mut earlier_acts = bases.iter().zip(&assessors).filter_map(|(base, assessor)| {
            let partner = base.partners.get(index).copied().flatten()?;
            would_stop(&base.side.findings[partner], policy).then(|| {
                // Where history is missing, a change that also breaks the entitlement must not hide behind that.
                let case = assessor.case(partner);
                act(&case).or_else(|| (case.awaits_history() && !tip.case(index).awaits_history()).then(String::new))
            })
        });
        match &assessment.lifted_by {
            None if earlier_acts.all(|earlier| earlier.is_some()) => gate.keys.push(assessment.key.clone()),
            Some(lift) if !earlier_acts.any(|earlier| earlier == act(&tip.case(index))) => {
                gate.lifted.push(Lifted { key: Some(assessment.key.clone()), lift: lift.clone() });
            }
            _ => {}
        }
    }
    questions::ask(tip, assessments, bases, &mut gate);
    gate.blocked = !gate.keys.is_empty() && !policy.warn_only;
    gate
}

/// What lifts a finding, in terms that outlast moved lines. A renewed or rewritten lift is another act.
fn act(case: &Case) -> Option<String> {
    let lift = case.lift()?;
    let guard =
        case.effective_entitlement().filter(|_| lift.by == LiftKind::Entitlement).and_then(|it| it.guard.as_ref());
    Some(guard.map_or(lift.reason, |guard| Pin::of(guard).digest))
}

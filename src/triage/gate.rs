//! Which findings stop a change.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::case::{Judge, would_stop};
use super::{Assessment, Base, Lift, Policy};
use crate::findings::Finding;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Gate {
    /// Never true when `gate.mode` is `warn`.
    pub blocked: bool,
    /// The findings that stop the change, or would if the gate did not only warn.
    pub keys: Vec<String>,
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

/// `assessments` are those of `findings`, in their order.
pub(super) fn decide(findings: &[Finding], assessments: &[Assessment], bases: &[Base], policy: &Policy) -> Gate {
    let judges: Vec<Judge> = bases.iter().map(|base| Judge::new(base.side, &[], policy)).collect();
    let mut gate = Gate::default();
    for (index, (finding, assessment)) in findings.iter().zip(assessments).enumerate() {
        if !would_stop(finding, policy) {
            continue;
        }
        // For each partner whose verdict would stop a push, whether it was lifted.
        let mut partners_lifted = bases.iter().zip(&judges).filter_map(|(base, judge)| {
            let partner = base.partners.get(index).copied().flatten()?;
            would_stop(&base.side.findings[partner], policy).then(|| judge.case(partner).lift().is_some())
        });
        match &assessment.lifted_by {
            None if partners_lifted.all(|lifted| lifted) => gate.keys.push(assessment.key.clone()),
            Some(lift) if !partners_lifted.any(|lifted| lifted) => {
                gate.lifted.push(Lifted { key: Some(assessment.key.clone()), lift: lift.clone() });
            }
            _ => {}
        }
    }
    gate.blocked = !gate.keys.is_empty() && !policy.warn_only;
    gate
}

//! Records a person's decision on a finding.

use anyhow::{Result, bail, ensure};
use jiff::civil::Date;

use crate::findings::{Finding, Status};
use crate::pipeline::Evaluated;
use crate::repo::Workspace;
use crate::syntax::secrets::redact;
use crate::threats::one_line;
use crate::triage::decision::{self, Act, Decision, Ruling};
use crate::triage::store::Store;
use crate::triage::{Records, today};

/// The reason as it is recorded. It is an error if there is none, or if the decision's last day has passed.
pub fn reason(text: &str, until: Option<Date>) -> Result<String> {
    let reason = redact(&one_line(text)).into_owned();
    ensure!(decision::is_a_reason(&reason), "--reason must say why, in words");
    if let Some(until) = until.filter(|until| *until < today()) {
        bail!("--until {until} has already passed");
    }
    Ok(reason)
}

/// Writes a decision on each of these findings, in a file of its own and in place of any earlier one.
pub fn record_each(workspace: &Workspace, side: &Evaluated, indices: &[usize], act: Act) -> Result<Vec<Decision>> {
    let findings = &side.findings_to_decide(indices);
    // Only now are the project's own secrets known.
    let act = Act { reason: redact(&act.reason).into_owned(), ..act };
    let store = Store::lock(workspace)?;
    // The records on disk, whichever snapshot the finding was found in.
    let records = Records::of(&workspace.working_tree(&Default::default())?);
    let assigned = decision::assign(&records.decisions, findings);
    let save = |&index: &usize| {
        let earlier = assigned[index].map(|earlier| earlier.file.as_str());
        store.save(Decision::new(act.clone(), &findings[index], findings), earlier, findings, index)
    };
    indices.iter().map(save).collect()
}

/// What whoever decides should be told, if the evidence speaks against them.
pub fn warning(finding: &Finding, ruling: Ruling) -> Option<String> {
    let conflict = "a probe has confirmed this finding, so calling it false is a conflict, and it stays needs-decision. \
                    If the project lives with the flaw, decide again with --as accepted-risk";
    (finding.verdict.status == Status::Confirmed && ruling == Ruling::FalsePositive).then(|| conflict.to_owned())
}

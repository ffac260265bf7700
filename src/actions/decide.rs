//! Records a person's decision on a finding.

use anyhow::{Result, bail, ensure};
use jiff::civil::Date;

use crate::findings::Finding;
use crate::model::one_line;
use crate::repo::Workspace;
use crate::syntax::secrets::redact;
use crate::triage::decision::{self, Act, Decision};
use crate::triage::store::Store;
use crate::triage::{Records, today};

/// The reason as it is recorded. It is an error if there is none, or if the decision's last day has passed.
pub fn reason(text: &str, until: Option<Date>) -> Result<String> {
    let reason = redact(&one_line(text)).into_owned();
    ensure!(!reason.is_empty(), "--reason must say why");
    if let Some(until) = until.filter(|until| *until < today()) {
        bail!("--until {until} has already passed");
    }
    Ok(reason)
}

/// Writes the decision on `findings[index]`, in place of any earlier one.
pub fn record(workspace: &Workspace, findings: &[Finding], index: usize, act: Act) -> Result<Decision> {
    let store = Store::lock(workspace)?;
    // The records on disk, whichever snapshot the finding was found in.
    let records = Records::of(&workspace.working_tree(&Default::default())?);
    let earlier = decision::assign(&records.decisions, findings)[index].map(|earlier| earlier.file.as_str());
    store.save(Decision::new(act, &findings[index], findings), earlier, findings, index)
}

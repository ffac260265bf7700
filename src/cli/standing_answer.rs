//! The hook's last answer that owed nothing to its push. It serves each later push that changes only documents and data.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::kept_answer::KeptAnswer;
use crate::pipeline::{self, Outcome, Push};
use crate::repo::{ObjectId, Workspace};
use crate::report::Report;

/// These stand for the push's two commits. JSON holds neither as it is.
const TIP: &str = "\u{1}";
const BASE: &str = "\u{2}";

const KIND: &str = "standing answer";

/// The commit that was analysed, and the paths of what could not be analysed in it.
#[derive(Serialize, Deserialize)]
struct Terms {
    commit: String,
    gaps: Vec<String>,
}

/// Keeps what the hook has printed and written, if it may serve again.
pub(super) fn leave(workspace: &Workspace, outcome: &Outcome, text: &str, report: &mut Report) {
    let commits = outcome.tip.commit.zip(outcome.bases.first().and_then(|base| base.commit));
    let is_quiet = text.lines().count() == 1 && !outcome.gate.blocked && outcome.owes_nothing_to_its_change();
    let (Some((tip, base)), Some([findings, triage]), true) = (commits, report.take_saved(), is_quiet) else { return };
    let terms = Terms { commit: tip.to_string(), gaps: outcome.coverage.gaps().map(|gap| gap.path.clone()).collect() };
    let findings = findings.replacen(&tip.to_string(), TIP, 1).replacen(&base.to_string(), BASE, 1);
    KeptAnswer::new(terms, text.to_owned(), [findings, triage]).keep(workspace, KIND);
}

/// Gives that answer to this push, if it holds. Returns whether it did.
pub(super) fn answer(workspace: &Workspace, push: &Push) -> Result<bool> {
    let git = workspace.require_git()?;
    let Some(mut answer) = KeptAnswer::<Terms>::find(workspace, KIND) else { return Ok(false) };
    // Whatever goes wrong here, the whole check meets it again and says so.
    let known = ObjectId::from_hex(&answer.terms.commit).and_then(|id| git.commit(id).ok()?);
    if !known.is_some_and(|known| pipeline::is_inert(workspace, push, &known, &answer.terms.gaps).unwrap_or(false)) {
        return Ok(false);
    }
    let findings = &mut answer.reports[0];
    *findings = findings.replacen(TIP, &push.tip.id.to_string(), 1).replacen(BASE, &push.bases[0].id.to_string(), 1);
    answer.give(workspace)
}

//! The hook's last answer that owed nothing to its push. It serves each later push that changes only documents and data.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::print;
use crate::pipeline::{self, Outcome, Push};
use crate::repo::{Key, ObjectId, Workspace};
use crate::report::Report;
use crate::triage;

/// These stand for the push's two commits. JSON holds neither as it is.
const TIP: &str = "\u{1}";
const BASE: &str = "\u{2}";

#[derive(Serialize, Deserialize)]
struct Answer {
    commit: String,
    /// Decisions expire.
    date: String,
    gaps: Vec<String>,
    text: String,
    reports: [String; 2],
}

fn key(workspace: &Workspace) -> Key {
    Key::of(&[b"standing answer", workspace.root().as_os_str().as_encoded_bytes()])
}

/// Keeps what the hook has printed and written, if it may serve again.
pub(super) fn leave(workspace: &Workspace, outcome: &Outcome, text: &str, report: &mut Report) {
    let commits = outcome.tip.commit.zip(outcome.bases.first().and_then(|base| base.commit));
    let is_quiet = text.lines().count() == 1 && !outcome.gate.blocked && outcome.owes_nothing_to_its_change();
    let (Some((tip, base)), Some([findings, triage]), true) = (commits, report.take_saved(), is_quiet) else { return };
    let answer = Answer {
        commit: tip.to_string(),
        date: triage::today().to_string(),
        gaps: outcome.coverage.gaps().map(|gap| gap.path.clone()).collect(),
        text: text.to_owned(),
        reports: [findings.replacen(&tip.to_string(), TIP, 1).replacen(&base.to_string(), BASE, 1), triage],
    };
    if let Ok(bytes) = postcard::to_stdvec(&answer) {
        workspace.store().replace(key(workspace), bytes);
        workspace.store().flush();
    }
}

/// Gives that answer to this push, if it holds. Returns whether it did.
pub(super) fn answer(workspace: &Workspace, push: &Push) -> Result<bool> {
    let git = workspace.require_git()?;
    let Some(answer) = workspace.store().latest(key(workspace)).and_then(|it| postcard::from_bytes::<Answer>(&it).ok())
    else {
        return Ok(false);
    };
    // Whatever goes wrong here, the whole check meets it again and says so.
    let known = ObjectId::from_hex(&answer.commit).and_then(|id| git.commit(id).ok()?);
    let holds = |known| pipeline::is_inert(workspace, push, &known, &answer.gaps).unwrap_or(false);
    if answer.date != triage::today().to_string() || !known.is_some_and(holds) {
        return Ok(false);
    }
    let [findings, triage] = answer.reports;
    let findings = findings.replacen(TIP, &push.tip.id.to_string(), 1).replacen(BASE, &push.bases[0].id.to_string(), 1);
    match crate::records::reports::save(workspace, &[findings, triage]) {
        Ok(_) => print(&answer.text).map(|()| true),
        Err(_) => Ok(false),
    }
}

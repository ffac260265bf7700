//! The commands that a report offers. Each names its change, so that it works in a checkout with no saved report.

use std::path::Path;

use super::{Report, Row};
use crate::findings::{Novelty, Status};
use crate::repo::{ObjectId, Workspace};

/// Enough that no other commit of a large repository starts alike.
const DIGITS_OF_A_COMMIT: usize = 12;

/// What a report knows of the project that is in no snapshot.
#[derive(Default)]
pub(super) struct Project {
    /// Its folder's.
    pub name: String,
    /// The commit that is checked out.
    pub head: Option<ObjectId>,
    /// Its folder, if a command that is typed where bugb ran would not find it.
    elsewhere: Option<String>,
}

impl Report<'_> {
    /// Says which project the report is about.
    pub fn of_project(mut self, workspace: &Workspace) -> Self {
        let (root, git) = (workspace.root(), workspace.git());
        let here = Path::new(".").canonicalize().unwrap_or_default();
        let is_found = if git.is_some() { here.starts_with(root) } else { here == root };
        self.project = Project {
            name: root.file_name().unwrap_or(root.as_os_str()).to_string_lossy().into_owned(),
            head: git.and_then(|git| git.resolve("HEAD").ok()?).map(|head| head.id),
            elsewhere: (!is_found)
                .then(|| Path::new(".").join(root.strip_prefix(&here).unwrap_or(root)).display().to_string()),
        };
        self
    }

    /// Such as `bugb triage --all --since 3f9c01ab77de`.
    pub(super) fn command(&self, arguments: &str) -> String {
        format!("{}bugb {arguments}{}", self.way_there(), self.change_flag())
    }

    /// The acts that fit a finding which is not going to be fixed, each with its command.
    pub(super) fn acts(&self, row: &Row) -> Vec<(&'static str, String)> {
        let mut acts = Vec::new();
        // To call a confirmed finding false would only record a conflict.
        if row.finding.verdict.status != Status::Confirmed {
            acts.push(("to overrule", self.decide_as(row, "false-positive")));
        }
        acts.push(("to live with it", self.decide_as(row, "accepted-risk")));
        let entitle = row.entitle_command().map(|command| format!("{}{command}", self.way_there()));
        acts.extend(entitle.map(|command| ("if it is meant", command)));
        acts
    }

    /// The first of those.
    pub(super) fn decide_command(&self, row: &Row) -> String {
        self.acts(row).swap_remove(0).1
    }

    /// The hex part stands for the key, since it needs no quoting in any shell.
    fn decide_as(&self, row: &Row, ruling: &str) -> String {
        let group = if self.fellows(row).is_empty() { "" } else { " --group" };
        // No range names a tag, or the history that one remote lacks. With none, `decide` searches all of it.
        let is_beyond_ranges = self.options.push && matches!(row.novelty, Some(Novelty::InHistory(_)));
        let change = if is_beyond_ranges { String::new() } else { self.change_flag() };
        let (way, hex) = (self.way_there(), &row.finding.identity.hex);
        format!("{way}bugb decide {hex} --as {ruling}{group}{change} --reason \"...\"")
    }

    fn way_there(&self) -> String {
        self.project.elsewhere.as_ref().map_or_else(String::new, |folder| format!("cd {} && ", quoted(folder)))
    }

    /// By ids, since a branch moves on. What is lost against several bases is lost against the first.
    fn change_flag(&self) -> String {
        let (tip, base) = (&self.outcome.tip, self.outcome.bases.first().and_then(|base| base.commit));
        match (base, tip.commit) {
            _ if tip.is_index() => " --staged".to_owned(),
            (Some(base), Some(tip)) => format!(" --range {}..{}", abbreviated(base), abbreviated(tip)),
            (Some(base), None) => format!(" --since {}", abbreviated(base)),
            (None, _) => String::new(),
        }
    }
}

pub(super) fn abbreviated(commit: ObjectId) -> String {
    commit.to_string()[..DIGITS_OF_A_COMMIT].to_owned()
}

/// One word for a POSIX shell.
fn quoted(text: &str) -> String {
    let is_plain = text.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

//! Where a project's evidence, reports, imports and probes' results are kept.
//!
//! They belong to the repository, so they lie in the git directory that its work trees share. There `git clean` and
//! `git worktree remove` do not reach them. A folder that is no repository keeps them in `.bugb/local/`.

mod migrate;
pub mod reports;

use std::path::Path;

use anyhow::{Context, Result};

use crate::proof::local::Local;
use crate::repo::Workspace;

const IN_GIT_DIRECTORY: &str = "bugb/records";
const IN_FOLDER: &str = ".bugb/local";

/// The project's records, with those that any of its work trees still holds. `tell` is given what the user should read.
pub fn open(workspace: &Workspace, mut tell: impl FnMut(&str)) -> Result<Local> {
    let Some(git) = workspace.git() else { return tidy(in_folder(workspace.root())) };
    let shared = git.common_dir().canonicalize().context("cannot find the git directory")?;
    let local = Local::at(shared.join(IN_GIT_DIRECTORY));
    for root in migrate::work_trees(&shared, workspace.root()) {
        let from = in_folder(&root);
        let failed = || format!("cannot move the records in {} to {}", from.dir().display(), local.dir().display());
        migrate::take(&local, &from, &root, &shared).with_context(failed)?.inspect(|note| tell(note));
    }
    tidy(local)
}

fn in_folder(root: &Path) -> Local {
    Local::at(root.join(IN_FOLDER))
}

fn tidy(local: Local) -> Result<Local> {
    local.remove_unfinished().map(|()| local)
}

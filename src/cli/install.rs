//! `bugb install` and `bugb uninstall`.

use std::path::Path;

use anyhow::Result;

use super::{Exit, print, print_note};
use crate::repo::{Workspace, hook};
use crate::report::text::shown;

pub fn install() -> Result<Exit> {
    let workspace = Workspace::open(Path::new("."))?;
    let installed = hook::install(&workspace)?;
    let path = from_root(&workspace, &installed.path);
    print(&format!("Installed the pre-push hook in {path}. `bugb triage` shows what the project has today.\n"))?;
    installed.notes.iter().for_each(|note| print_note(note));
    Ok(Exit::Clean)
}

pub fn uninstall() -> Result<Exit> {
    let workspace = Workspace::open(Path::new("."))?;
    print(&match hook::uninstall(&workspace)? {
        Some(path) => format!("Took bugb out of {}.\n", from_root(&workspace, &path)),
        None => "bugb's hook is not installed here, so nothing was changed.\n".to_owned(),
    })?;
    Ok(Exit::Clean)
}

fn from_root(workspace: &Workspace, path: &Path) -> String {
    shown(&path.strip_prefix(workspace.root()).unwrap_or(path).to_string_lossy()).to_string()
}

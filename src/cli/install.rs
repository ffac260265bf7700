//! `bugb install` and `bugb uninstall`.

use std::path::Path;

use anyhow::Result;

use super::{Exit, print, print_note};
use crate::repo::{Workspace, hook};
use crate::text::shown;

#[derive(clap::Args)]
pub struct Args {
    /// Also analyse each commit in the background, so that its push only looks the answer up
    #[arg(long)]
    ahead: bool,
}

pub fn install(args: &Args) -> Result<Exit> {
    let workspace = Workspace::open(Path::new("."))?;
    let installed = hook::install(&workspace)?;
    let path = from_root(&workspace, &installed.path);
    print(&format!("Installed the pre-push hook in {path}. `bugb triage` shows what the project has today.\n"))?;
    if args.ahead {
        let path = from_root(&workspace, &hook::ahead::install(&workspace)?);
        print(&format!("Each commit is now analysed in the background, at low priority, by {path}.\n"))?;
    }
    installed.notes.iter().for_each(|note| print_note(note));
    Ok(Exit::Clean)
}

pub fn uninstall() -> Result<Exit> {
    let workspace = Workspace::open(Path::new("."))?;
    let files = [hook::uninstall(&workspace)?, hook::ahead::uninstall(&workspace)?];
    let files: Vec<_> = files.iter().flatten().map(|path| from_root(&workspace, path)).collect();
    print(&match files.is_empty() {
        false => format!("Took bugb out of {}.\n", files.join(" and ")),
        true => "bugb's hook is not installed here, so nothing was changed.\n".to_owned(),
    })?;
    Ok(Exit::Clean)
}

fn from_root(workspace: &Workspace, path: &Path) -> String {
    shown(&path.strip_prefix(workspace.root()).unwrap_or(path).to_string_lossy()).to_string()
}

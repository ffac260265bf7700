//! Where the two JSON reports are saved, without touching anything of the project's.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::repo::{Git, ObjectId, Workspace, write_remakable};

/// Tells bugb's files from a project's own of the same name.
pub const TOOL: &str = "bugb";

pub const FOLDER: &str = "report";
const NAMES: [&str; 2] = ["findings.json", "triage.json"];

/// Below the git directory, for a project whose `report/` cannot take the files.
const SPARE_FOLDER: &str = "bugb/report";

/// For `info/exclude`. A `.gitignore` in the folder would be one more file that the project might have.
const EXCLUSIONS: &str = "# bugb's reports\n/report/findings.json\n/report/triage.json\n/report/.bugb-*\n";

/// The commits that the run read.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Compared {
    /// `null` for the working tree and the index.
    pub tip: Option<String>,
    /// Empty when there was no base.
    pub bases: Vec<String>,
}

/// Writes the two files to `report/`.
pub fn save(workspace: &Workspace, contents: &[String; 2]) -> Result<()> {
    write_both(contents, workspace.root(), Path::new(FOLDER))?;
    workspace.git().map_or(Ok(()), |git| git.exclude_from_status(EXCLUSIONS))
}

/// Writes them to a folder that the user names.
pub fn save_in(out: &Path, workspace: &Workspace, contents: &[String; 2]) -> Result<()> {
    // Links below the root may have come with the checkout. Those elsewhere are the user's.
    let absolute = std::path::absolute(out)?;
    match absolute.strip_prefix(workspace.root()) {
        Ok(below) if !below.iter().any(|part| part == "..") => write_both(contents, workspace.root(), below),
        _ => write_both(contents, &absolute, Path::new("")),
    }
}

/// Writes them below the git directory, and gives the folder.
pub fn save_aside(git: &Git, contents: &[String; 2]) -> Result<PathBuf> {
    write_both(contents, git.common_dir(), Path::new(SPARE_FOLDER))?;
    Ok(git.common_dir().join(SPARE_FOLDER))
}

fn write_both(contents: &[String; 2], base: &Path, folder: &Path) -> Result<()> {
    for name in NAMES {
        require_ours(&base.join(folder).join(name))?;
    }
    // findings.json goes last, so that whoever waits for it finds both.
    for (name, content) in NAMES.iter().zip(contents).rev() {
        write_remakable(base, folder.join(name), content.as_bytes())?;
    }
    Ok(())
}

/// The commits that the last saved report compared.
pub fn last_compared(workspace: &Workspace) -> Option<Compared> {
    #[derive(Deserialize)]
    struct Saved {
        compared: Compared,
    }
    let spare = workspace.git().map(|git| git.common_dir().join(SPARE_FOLDER));
    let paths = [workspace.root().join(FOLDER)].into_iter().chain(spare).map(|folder| folder.join(NAMES[0]));
    let Saved { compared } = paths
        .filter(|path| require_ours(path).is_ok())
        .find_map(|path| serde_json::from_slice(&fs::read(path).ok()?).ok())?;
    // The file may have come with the checkout, and these words go to git.
    let are_ids = compared.tip.iter().chain(&compared.bases).all(|id| ObjectId::from_hex(id).is_some());
    are_ids.then_some(compared)
}

/// Fails if something is at `path` that bugb did not write.
fn require_ours(path: &Path) -> Result<()> {
    const HEAD_BYTES: u64 = 256;
    let Ok(metadata) = fs::symlink_metadata(path) else { return Ok(()) };
    let mut head = Vec::new();
    if metadata.is_file() {
        let read = fs::File::open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head));
        read.with_context(|| format!("cannot read {}", path.display()))?;
    }
    // A formatter may have been run over it.
    head.retain(|byte| !byte.is_ascii_whitespace());
    if !String::from_utf8_lossy(&head).contains(&format!("\"tool\":\"{TOOL}\"")) {
        bail!("{} is not one of bugb's reports, and is left alone", path.display());
    }
    Ok(())
}

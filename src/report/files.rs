//! Saves the two JSON reports without touching anything of the project's.

use std::fs;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::{Report, json};
use crate::pipeline::Change;
use crate::repo::{ObjectId, Workspace, write_atomically};
use crate::text;

const FOLDER: &str = "report";
const NAMES: [&str; 2] = ["findings.json", "triage.json"];

/// Below the git directory, for a project whose `report/` cannot take the files.
const SPARE_FOLDER: &str = "bugb/report";

/// For `info/exclude`. A `.gitignore` in the folder would be one more file that the project might have.
const EXCLUSIONS: &str = "# bugb's reports\n/report/findings.json\n/report/triage.json\n/report/.bugb-*\n";

impl Report<'_> {
    /// Writes `findings.json` and `triage.json` to `out`, or else to `report/`. If that is the project's and
    /// they went elsewhere, it returns a sentence that says so.
    pub fn save(&mut self, workspace: &Workspace, out: Option<&Path>) -> Result<Option<String>> {
        let contents = self.contents();
        if let Some(out) = out {
            // Links below the root may have come with the checkout. Those elsewhere are the user's.
            let absolute = std::path::absolute(out)?;
            let (base, below) = match absolute.strip_prefix(workspace.root()) {
                Ok(below) if !below.iter().any(|part| part == "..") => (workspace.root(), below),
                _ => (absolute.as_path(), Path::new("")),
            };
            write_both(&contents, base, below)?;
            self.folder = Some(out.display().to_string());
            return Ok(None);
        }
        let Err(problem) = save_prepared(workspace, &contents) else {
            self.folder = Some(FOLDER.to_owned());
            return Ok(None);
        };
        let Some(git) = workspace.git() else { bail!("{problem:#}. Name another folder with --out") };
        write_both(&contents, git.common_dir(), Path::new(SPARE_FOLDER))?;
        let folder = git.common_dir().join(SPARE_FOLDER).display().to_string();
        Ok(Some(format!("{problem:#}, so the reports are in {}", self.folder.insert(folder))))
    }

    /// The text to print, once [`save_prepared`] has saved the two files that come with it.
    pub fn prepared(mut self) -> (String, [String; 2]) {
        let contents = self.contents();
        self.folder = Some(FOLDER.to_owned());
        (self.render(super::Format::Text), contents)
    }

    fn contents(&self) -> [String; 2] {
        [text::json(&json::Findings::of(self)), text::json(&json::Triage::of(self))]
    }
}

/// Writes the two files to `report/`.
pub fn save_prepared(workspace: &Workspace, contents: &[String; 2]) -> Result<()> {
    write_both(contents, workspace.root(), Path::new(FOLDER))?;
    workspace.git().map_or(Ok(()), |git| git.exclude_from_status(EXCLUSIONS))
}

fn write_both(contents: &[String; 2], base: &Path, folder: &Path) -> Result<()> {
    for name in NAMES {
        require_ours(&base.join(folder).join(name))?;
    }
    // findings.json goes last, so that whoever waits for it finds both.
    for (name, content) in NAMES.iter().zip(contents).rev() {
        write_atomically(base, folder.join(name), content.as_bytes())?;
    }
    Ok(())
}

/// Changes that run again what the last saved report ran: one for each of its bases.
pub fn last_changes(workspace: &Workspace) -> Vec<Change> {
    #[derive(serde::Deserialize)]
    struct Saved {
        compared: json::Compared,
    }
    let spare = workspace.git().map(|git| git.common_dir().join(SPARE_FOLDER));
    let paths = [workspace.root().join(FOLDER)].into_iter().chain(spare).map(|folder| folder.join(NAMES[0]));
    let mut saved = paths
        .filter(|path| require_ours(path).is_ok())
        .filter_map(|path| serde_json::from_slice(&fs::read(path).ok()?).ok());
    let Some(Saved { compared: json::Compared { tip, bases } }) = saved.next() else { return Vec::new() };
    // The file may have come with the checkout, and these words go to git.
    if tip.iter().chain(&bases).any(|id| ObjectId::from_hex(id).is_none()) {
        return Vec::new();
    }
    match tip {
        Some(tip) if bases.is_empty() => vec![Change::Commit(tip)],
        Some(tip) => bases.iter().map(|base| Change::Range(format!("{base}..{tip}"))).collect(),
        None => bases.into_iter().map(Change::Since).collect(),
    }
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
    if !String::from_utf8_lossy(&head).contains(&format!("\"tool\":\"{}\"", json::TOOL)) {
        bail!("{} is not one of bugb's reports, and is left alone", path.display());
    }
    Ok(())
}

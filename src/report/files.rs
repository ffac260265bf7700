//! Saves the two JSON reports.

use std::path::Path;

use anyhow::{Result, bail};

use super::{Report, json};
use crate::records::reports;
use crate::repo::Workspace;
use crate::text;

impl Report<'_> {
    /// Writes `findings.json` and `triage.json` to `out`, or else to `report/`. If that is the project's and
    /// they went elsewhere, it returns a sentence that says so.
    pub fn save(&mut self, workspace: &Workspace, out: Option<&Path>) -> Result<Option<String>> {
        let contents = self.contents();
        if let Some(out) = out {
            reports::save_in(out, workspace, &contents)?;
            self.folder = Some(out.display().to_string());
            return Ok(None);
        }
        let Err(problem) = reports::save(workspace, &contents) else {
            (self.folder, self.saved) = (Some(reports::FOLDER.to_owned()), Some(contents));
            return Ok(None);
        };
        let Some(git) = workspace.git() else { bail!("{problem:#}. Name another folder with --out") };
        let folder = reports::save_aside(git, &contents)?.display().to_string();
        Ok(Some(format!("{problem:#}, so the reports are in {}", self.folder.insert(folder))))
    }

    /// What was written to `report/`, if anything was.
    pub fn take_saved(&mut self) -> Option<[String; 2]> {
        self.saved.take()
    }

    /// The text to print, once [`reports::save`] has saved the two files that come with it.
    pub fn prepared(mut self) -> (String, [String; 2]) {
        let contents = self.contents();
        self.folder = Some(reports::FOLDER.to_owned());
        (self.render(super::Format::Text), contents)
    }

    fn contents(&self) -> [String; 2] {
        [text::json(&json::Findings::of(self)), text::json(&json::Triage::of(self))]
    }
}

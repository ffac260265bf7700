//! The settings, rules and file marks that both sides of a change are judged by.

use std::sync::Arc;

use anyhow::{Result, bail};

use super::RuleSet;
use super::change::Side;
use super::marks::Marks;
use crate::config::{SETTINGS_FILE, Settings};
use crate::repo::{File, Snapshot};
use crate::rules::RuleFile;

pub(super) struct Policy {
    pub settings: Settings,
    pub rules: Arc<RuleSet>,
    pub marks: Marks,
    /// The revision that `--policy-from` names, which then is the one that all this was read from.
    pub trusted: Option<Snapshot>,
}

impl Policy {
    /// `earlier` is kept if the project's own rules are still the same, which spares loading them again.
    pub fn read(snapshot: &Snapshot, earlier: Option<Arc<RuleSet>>, tried: Option<RuleFile>) -> Result<Self> {
        let settings = read_settings(snapshot)?;
        let text = |file: &File| Ok((file.path.clone(), snapshot.text(&file.path)?.unwrap_or_default()));
        let own = rule_files(snapshot).map(text).chain(tried.map(Ok)).collect::<Result<Vec<_>>>()?;
        let rules = match earlier.filter(|rules| rules.own == own) {
            Some(rules) => rules,
            None => Arc::new(RuleSet::new(own)?),
        };
        Ok(Self { settings, rules, marks: Marks::read(snapshot), trusted: None })
    }

    /// A notice for each `exclude` pattern that matches no file, unless a base already had it so.
    pub fn idle_exclusions(&self, tip: &Snapshot, bases: &[Side]) -> Vec<String> {
        let idle_in = |snapshot: &Snapshot| {
            self.settings.exclude.idle(&snapshot.files().iter().map(|file| file.path.as_str()).collect::<Vec<_>>())
        };
        let mut idle = if self.settings.exclude.written().is_empty() { Vec::new() } else { idle_in(tip) };
        if idle.is_empty() {
            return Vec::new();
        }
        for base in bases {
            let (had, old) = (read_settings(&base.snapshot).unwrap_or_default().exclude, idle_in(&base.snapshot));
            idle.retain(|(pattern, _)| !(had.written().contains(pattern) && old.iter().any(|it| it.0 == *pattern)));
        }
        let notice = |(pattern, cause)| format!("{SETTINGS_FILE}: `{pattern}` in exclude matches no file: {cause}");
        idle.into_iter().map(notice).collect()
    }
}

pub(super) const MODELS: &str = ".bugb/models/";
const RULES: &str = ".bugb/rules/";

pub(super) fn rule_files(snapshot: &Snapshot) -> impl Iterator<Item = &File> {
    let files = snapshot.under(MODELS).iter().chain(snapshot.under(RULES));
    files.filter(|file| [".toml", ".scm"].iter().any(|end| file.path.to_ascii_lowercase().ends_with(end)))
}

pub(super) fn read_settings(snapshot: &Snapshot) -> Result<Settings> {
    let is_misnamed = |file: &&File| file.path.trim_start_matches('.').eq_ignore_ascii_case(SETTINGS_FILE);
    if snapshot.file(SETTINGS_FILE).is_none()
        && let Some(file) = snapshot.files().iter().find(is_misnamed)
    {
        bail!("{} is not read: settings go in {SETTINGS_FILE}", file.path);
    }
    Ok(Settings::parse(&snapshot.text(SETTINGS_FILE)?.unwrap_or_default())?)
}

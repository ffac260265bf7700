//! The settings, rules and file marks that both sides of a change are judged by.

use std::sync::Arc;

use anyhow::{Result, bail};

use super::RuleSet;
use super::evidence::Evidence;
use super::roles::Marks;
use crate::config::{GateMode, SETTINGS_FILE, Settings};
use crate::repo::{File, Snapshot};
use crate::triage::{Lift, LiftKind, Lifted};

pub(super) struct Policy {
    pub settings: Settings,
    pub rules: Arc<RuleSet>,
    pub marks: Marks,
}

impl Policy {
    /// `earlier` is kept if the project's own rules are still the same, which spares loading them again.
    pub fn read(snapshot: &Snapshot, earlier: Option<Arc<RuleSet>>) -> Result<Self> {
        let settings = read_settings(snapshot)?;
        let text = |file: &File| Ok((file.path.clone(), snapshot.text(&file.path)?.unwrap_or_default()));
        let own = rule_files(snapshot).map(text).collect::<Result<Vec<_>>>()?;
        let rules = match earlier.filter(|rules| rules.own == own) {
            Some(rules) => rules,
            None => Arc::new(RuleSet::new(own)?),
        };
        Ok(Self { settings, rules, marks: Marks::read(snapshot) })
    }

    /// What this policy, which is the tip's, switches off that every base had on.
    pub fn switched_off(&self, tip: Evidence, bases: &[Evidence]) -> Vec<Lifted> {
        let against = |base: &Evidence| {
            let was_own = |path: &&String| base.inventory.source(path).is_some() && base.is_application(path);
            let relabelled = tip.generated.iter().filter(was_own);
            let mut changes = self.loosened_since(&tip.side.snapshot, &base.side.snapshot);
            changes.extend(relabelled.map(|path| setting(path, "its head now says that a tool wrote it".to_owned())));
            changes
        };
        let in_both = |a: Vec<Lifted>, b: Vec<Lifted>| a.into_iter().filter(|change| b.contains(change)).collect();
        bases.iter().map(against).reduce(in_both).unwrap_or_default()
    }

    fn loosened_since(&self, tip: &Snapshot, base: &Snapshot) -> Vec<Lifted> {
        let is_changed = |path: &str| tip.file(path).map(|file| file.id) != base.file(path).map(|file| file.id);
        let mut changes = Vec::new();
        // Broken settings in a base are ignored: it is held to the defaults.
        if is_changed(SETTINGS_FILE) {
            let loosened = loosened(&read_settings(base).unwrap_or_default(), &self.settings);
            changes.extend(loosened.into_iter().map(|reason| setting(SETTINGS_FILE, reason)));
        }
        for file in rule_files(base).filter(|file| is_changed(&file.path)) {
            let verb = if tip.file(&file.path).is_some() { "changes" } else { "removes" };
            changes.push(setting(&file.path, format!("this change {verb} the project's own rule or model")));
        }
        let is_added_model = |file: &&File| file.path.starts_with(MODELS) && base.file(&file.path).is_none();
        for file in rule_files(tip).filter(is_added_model) {
            changes.push(setting(&file.path, "this change adds a model, which can declare values safe".to_owned()));
        }
        let marks: Vec<_> = self.marks.0.iter().filter(|mark| mark.is_set && is_changed(&mark.file)).collect();
        let old = if marks.is_empty() { Marks::default() } else { Marks::read(base) };
        for mark in marks {
            if !old.0.iter().any(|old| old.is_set && (&old.file, &old.pattern) == (&mark.file, &mark.pattern)) {
                changes.push(setting(&mark.file, format!("`{}` is now marked vendored or generated", mark.pattern)));
            }
        }
        changes
    }
}

const MODELS: &str = ".bugb/models/";
const RULES: &str = ".bugb/rules/";

fn rule_files(snapshot: &Snapshot) -> impl Iterator<Item = &File> {
    let files = snapshot.under(MODELS).iter().chain(snapshot.under(RULES));
    files.filter(|file| [".toml", ".scm"].iter().any(|end| file.path.to_ascii_lowercase().ends_with(end)))
}

fn read_settings(snapshot: &Snapshot) -> Result<Settings> {
    let is_misnamed = |file: &&File| file.path.trim_start_matches('.').eq_ignore_ascii_case(SETTINGS_FILE);
    if snapshot.file(SETTINGS_FILE).is_none()
        && let Some(file) = snapshot.files().iter().find(is_misnamed)
    {
        bail!("{} is not read: settings go in {SETTINGS_FILE}", file.path);
    }
    Ok(Settings::parse(&snapshot.text(SETTINGS_FILE)?.unwrap_or_default())?)
}

fn loosened(old: &Settings, new: &Settings) -> Vec<String> {
    let mut reasons = Vec::new();
    if new.gate.severity > old.gate.severity {
        let (old, new) = (old.gate.severity, new.gate.severity);
        reasons.push(format!("gate.severity rises from {old:?} to {new:?}").to_lowercase());
    }
    if (old.gate.mode, new.gate.mode) == (GateMode::Block, GateMode::Warn) {
        reasons.push("gate.mode is now \"warn\", so nothing stops a push".to_owned());
    }
    let added = new.exclude.written().iter().filter(|pattern| !old.exclude.written().contains(pattern));
    reasons.extend(added.map(|pattern| format!("`{pattern}` is now excluded")));
    reasons
}

fn setting(at: &str, reason: String) -> Lifted {
    Lifted { key: None, lift: Lift { by: LiftKind::Setting, reason, at: at.to_owned() } }
}

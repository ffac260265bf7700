//! What a change itself switches off, which the output lists where no `--policy-from` undoes it.

use super::evidence::Evidence;
use super::marks::{Mark, Marks};
use super::policy::{MODELS, Policy, read_settings, rule_files};
use super::renames::renames;
use crate::analysis::FileRole;
use crate::config::{GateMode, SETTINGS_FILE, Settings};
use crate::repo::{File, Snapshot};
use crate::triage::{Lift, LiftKind, Lifted};

impl Policy {
    /// What this policy and the tip's files switch off that every base had on.
    pub fn switched_off(&self, tip: Evidence, bases: &[Evidence]) -> Vec<Lifted> {
        let against = |base: &Evidence| {
            let settings = self.loosened_since(&tip.side.snapshot, &base.side.snapshot);
            [settings, relabelled(&tip, base), moved_aside(&tip, base), newly_public(&tip, base)].concat()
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
        for file in rule_files(tip).filter(|file| file.path.starts_with(MODELS) && is_changed(&file.path)) {
            changes.extend(super::own_rows::added(&file.path, tip, base));
        }
        let marks = self.marks.0.iter().filter(|mark| mark.is_set == Some(true) && is_changed(&mark.file));
        let old = std::cell::LazyCell::new(|| Marks::read(base));
        for mark in marks {
            let is_same =
                |old: &Mark| (old.is_set, &old.file, &old.pattern) == (mark.is_set, &mark.file, &mark.pattern);
            if !old.0.iter().any(is_same) {
                changes.push(setting(&mark.file, format!("`{}` is now marked vendored or generated", mark.pattern)));
            }
        }
        changes
    }
}

/// Whether the routes and sinks at `path` can stop a push.
fn counts(side: &Evidence, path: &str) -> bool {
    side.inventory.source(path).is_some() && matches!(side.role(path), FileRole::Application | FileRole::Imported)
}

/// The application's files that keep their paths, and are no longer its own.
fn relabelled(tip: &Evidence, base: &Evidence) -> Vec<Lifted> {
    let paths = base.inventory.sources.iter().map(|source| source.file.path.as_str());
    let is_lost =
        |path: &&str| base.is_application(path) && !counts(tip, path) && tip.side.snapshot.file(path).is_some();
    let change = |path: &str| {
        let reason = match tip.inventory.source(path) {
            None => "a pyvenv.cfg now makes it an installed package",
            Some(source) if source.file.is_link() => "it is now a link",
            Some(source) if source.role != FileRole::Application => {
                "the files around it now make it generated or vendored"
            }
            Some(_) if tip.scan.lacks(path) => "it now counts as minified",
            Some(_) if tip.role(path) == FileRole::Vendored => "it now has the form of somebody else's library",
            Some(_) => "its head now says that a tool wrote it",
        };
        setting(path, reason.to_owned())
    };
    paths.filter(is_lost).map(change).collect()
}

fn moved_aside(tip: &Evidence, base: &Evidence) -> Vec<Lifted> {
    let moved = renames(&base.side.snapshot, &tip.side.snapshot, |file| !counts(tip, &file.path)).into_iter();
    moved
        .filter(|(old, _)| base.is_own_source(&old.path))
        .map(|(old, new)| setting(&new.path, format!("{} moves here, where it is no application code", old.path)))
        .collect()
}

fn newly_public(tip: &Evidence, base: &Evidence) -> Vec<Lifted> {
    let marked = tip.public_routes_beyond(base).into_iter();
    marked
        .map(|entry| {
            let at = format!("{}:{}", entry.registration.path, entry.registration.span.line);
            setting(&at, format!("{} is now marked @public-route, so it needs no guard", entry.label()))
        })
        .collect()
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
    if new.gate.questions < old.gate.questions {
        let (old, new) = (old.gate.questions, new.gate.questions);
        reasons.push(format!("gate.questions goes from \"{old:?}\" to \"{new:?}\"").to_lowercase());
    }
    if let Some(since) = new.gate.since.as_ref().filter(|_| new.gate.since != old.gate.since) {
        reasons.push(format!("gate.since is now `{since}`, so a first push is not held to what that has"));
    }
    let added = new.exclude.written().iter().filter(|pattern| !old.exclude.written().contains(pattern));
    reasons.extend(added.map(|pattern| format!("`{pattern}` is now excluded")));
    reasons
}

fn setting(at: &str, reason: String) -> Lifted {
    Lifted { key: None, lift: Lift { by: LiftKind::Setting, reason, at: at.to_owned() } }
}

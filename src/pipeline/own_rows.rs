//! What a change's author must be told about the project's own rows.

use super::evidence::Evidence;
use super::policy::MODELS;
use crate::repo::Snapshot;
use crate::rules::models::rows_in;
use crate::triage::{Lift, LiftKind, Lifted};

/// Each row that does nothing, unless a base had it so, and each function that a row vouches for and the change edits.
pub(super) fn notices(tip: &Evidence, bases: &[Evidence]) -> Vec<String> {
    let (unseen, snapshot) = (&tip.scan.analysis.unseen, &tip.side.snapshot);
    let is_as_before = |base: &Evidence, path: &str| {
        base.side.snapshot.file(path).map(|file| file.id) == snapshot.file(path).map(|file| file.id)
    };
    let is_old = |idle: &(String, String)| {
        let path = idle.0.rsplit_once(':').map_or("", |(path, _)| path);
        bases.iter().any(|base| is_as_before(base, path) && base.scan.analysis.unseen.idle_rows.contains(idle))
    };
    let mut notices: Vec<_> =
        unseen.idle_rows.iter().filter(|it| !is_old(it)).map(|(at, why)| format!("{at}: {why}")).collect();
    for now in unseen.vouched.iter().filter(|_| !bases.is_empty()) {
        let before =
            || bases.iter().flat_map(|base| &base.scan.analysis.unseen.vouched).filter(|it| it.name == now.name);
        if before().next().is_some() && before().all(|then| then.code != now.code) {
            let (row, name) = (&now.row, &now.name);
            notices.push(format!(
                "{row}: this change edits `{name}`, and bugb still takes the row's word for what it does"
            ));
        }
    }
    let unread = unread_models(snapshot).filter(|path| !bases.iter().any(|base| is_as_before(base, path)));
    notices.extend(unread.map(|path| format!("{path} is not read: a model is a .toml file in {MODELS}")));
    notices
}

/// The files that look like models, and are not where models are read from.
fn unread_models(snapshot: &Snapshot) -> impl Iterator<Item = &str> {
    let is_unread = |path: &&str| {
        let (inner, is_toml) = (path.trim_start_matches(".bugb/"), path.to_ascii_lowercase().ends_with(".toml"));
        let is_data = [".yml", ".yaml", ".json"].iter().any(|end| path.ends_with(end));
        match path.starts_with(MODELS) {
            true => is_data,
            false => (is_toml || is_data) && ["model", "guard"].iter().any(|start| inner.starts_with(start)),
        }
    };
    snapshot.under(".bugb/").iter().map(|file| file.path.as_str()).filter(is_unread)
}

/// The rows of this model that can take a finding away, and that the base's copy of it lacks.
pub(super) fn added(path: &str, tip: &Snapshot, base: &Snapshot) -> Vec<Lifted> {
    let rows = |snapshot: &Snapshot| rows_in(&snapshot.text(path).ok().flatten().unwrap_or_default());
    let old = rows(base);
    let new = rows(tip).into_iter().filter(|row| row.quietens() && old.iter().all(|it| it.wording != row.wording));
    new.map(|row| {
        let names: Vec<_> = row.names.iter().map(|(name, _)| format!("`{name}`")).collect();
        let reason =
            format!("this change adds a {} row for {}, which bugb takes on trust", row.table, names.join(", "));
        Lifted { key: None, lift: Lift { by: LiftKind::Setting, reason, at: format!("{path}:{}", row.line) } }
    })
    .collect()
}

//! Routes that come to an asset behind a boundary without the guard that its other routes pass.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::{Drift, in_all};
use crate::threats::{Claim, Kind, Level, Located, Problem, ThreatModel};
use crate::triage::{Survey, Surveyed, distinct};

/// With more open routes than this, an asset is taken to be partly public.
pub const MOST_NAMED: usize = 3;

/// The few routes of an asset that have no guard and no excuse, where at least as many have one.
pub fn open_among_guarded<'s, 'a>(entries: &[&'s Surveyed<'a>]) -> Vec<&'s Surveyed<'a>> {
    let open = distinct(entries.iter().copied().filter(|entry| entry.is_unexplained()));
    let guarded = distinct(entries.iter().copied().filter(|entry| entry.is_guarded())).len();
    if open.len() <= guarded.min(MOST_NAMED) { open } else { Vec::new() }
}

pub(super) fn find(tip: &Survey, bases: &[Survey]) -> Vec<Drift> {
    let model = tip.side.model;
    if !model.uses("boundary") {
        return Vec::new();
    }
    let earlier: Vec<Earlier> = bases.iter().map(Earlier::of).collect();
    let is_open = |entry: &&Surveyed| entry.is_remote() && !entry.is_guarded() && !entry.is_meant_to_be_open;
    let newly_open = tip.entries.iter().filter(is_open).filter(|it| in_all(&earlier, |base| !base.had_open(it)));
    let mut passing: BTreeMap<_, (&Surveyed, String, bool)> = BTreeMap::new();
    for (asset, entries) in tip.by_asset() {
        passing
            .extend(open_among_guarded(&entries).into_iter().map(|it| (it.identity(), (it, asset.to_owned(), false))));
    }
    for entry in distinct(newly_open) {
        let asset = earlier[0].guarded_asset_behind(entry).filter(|it| model.boundary_of(it).is_some());
        passing.extend(asset.map(|asset| (entry.identity(), (entry, asset, true))));
    }
    let drift = |(entry, asset, is_new): (&Surveyed, String, bool)| {
        let mounts = tip.entries.iter().filter(|it| it.identity() == entry.identity());
        let labels: Vec<String> = mounts.map(|it| it.point.label()).collect();
        let boundaries: Vec<&Located> = boundaries_of(model, &asset).collect();
        if boundaries.iter().any(|it| labels.iter().any(|label| names(it.text(), label))) {
            return None;
        }
        let (place, label) = (&entry.point.registration, entry.point.label());
        let message = format!(
            "{label} ({}:{}) goes round this @boundary: it comes to {asset} without the guard that other routes pass",
            place.path, place.span.line
        );
        let advice = format!("guard it, or if it is open on purpose, name {label} in the text of the @boundary");
        let level = if is_new { Level::Error } else { Level::Warning };
        Some(Drift::at(boundaries.first()?, Problem::new(level, "bypassed-boundary", message, advice), is_new))
    };
    passing.into_values().filter_map(drift).collect()
}

fn boundaries_of<'m>(model: &'m ThreatModel, asset: &str) -> impl Iterator<Item = &'m Located> {
    model.annotations.iter().filter(move |located| match located.claim() {
        Claim::Boundary { a, b, .. } => model.same(Kind::Asset, a, asset) || model.same(Kind::Asset, b, asset),
        _ => false,
    })
}

/// Whether the text has this very route, and not only a longer one.
fn names(text: &str, label: &str) -> bool {
    text.match_indices(label).any(|(at, _)| {
        let rest = text[at + label.len()..].trim_start_matches([',', '.', ';', ')']);
        rest.is_empty() || rest.starts_with(char::is_whitespace)
    })
}

/// What a base says of the routes that a change opens.
struct Earlier<'s, 'a> {
    survey: &'s Survey<'a>,
    open_routes: FxHashSet<(&'a str, &'a str)>,
    open_handlers: FxHashSet<(&'a str, &'a str, &'a str)>,
}

impl<'s, 'a> Earlier<'s, 'a> {
    fn of(survey: &'s Survey<'a>) -> Self {
        let open = || survey.entries.iter().filter(|it| !it.is_guarded()).map(|it| it.point);
        let named = open().filter(|it| !it.handler_name.is_empty());
        Self {
            survey,
            open_routes: open().map(|it| (it.method.as_str(), it.route.as_str())).collect(),
            open_handlers: named
                .map(|it| (it.method.as_str(), it.handler.path.as_str(), &it.handler_name[..]))
                .collect(),
        }
    }

    /// Also under another path.
    fn had_open(&self, entry: &Surveyed) -> bool {
        let point = entry.point;
        self.open_routes.contains(&(point.method.as_str(), point.route.as_str()))
            || self.open_handlers.contains(&(
                point.method.as_str(),
                point.handler.path.as_str(),
                &point.handler_name[..],
            ))
    }

    /// An asset with a boundary, whose code or tables the entry point comes to, and whose routes were guarded.
    fn guarded_asset_behind(&self, entry: &Surveyed) -> Option<String> {
        let (model, all) = (self.survey.side.model, &self.survey.entries);
        let was_guarded = |asset: &&String| {
            let own = || all.iter().filter(|it| it.reaches.contains(*asset));
            let guarded = own().filter(|it| it.is_guarded()).count();
            guarded > 0 && guarded >= own().filter(|it| it.is_unexplained()).count()
        };
        let tables: BTreeSet<&String> = entry.point.conduct.contacts.tables.iter().map(|it| &it.key).collect();
        let keepers = tables.into_iter().flat_map(|key| {
            let uses =
                |it: &&Surveyed| it.is_remote() && it.point.conduct.contacts.tables.iter().any(|it| it.key == *key);
            let users: Vec<&Surveyed> = all.iter().filter(uses).collect();
            let is_kept = users.iter().all(|it| it.is_guarded());
            users.into_iter().filter(move |_| is_kept).filter_map(|it| it.asset.as_ref())
        });
        let by_code = entry.asset.iter().chain(&entry.reaches).filter(was_guarded);
        by_code.chain(keepers).find(|asset| model.boundary_of(asset).is_some()).cloned()
    }
}

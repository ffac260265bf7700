//! Findings that are raised only on the change that adds their route or their access.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::analysis::DoubtKind;
use crate::analysis::limits::Limit;
use crate::analysis::newcomer::{Newcomer, Witnesses};
use crate::analysis::output::{Analysis, Confidence, EntryPoint, Flaw, Strength};

/// What so many older routes do is how the application is meant to work.
const A_HABIT: usize = 6;

/// Adds what the change brings in to the tip's `flaws`. A route is asked about once.
pub(super) fn add_newcomers(tip: &Analysis, bases: &[&Analysis], flaws: &mut Vec<Flaw>) {
    let added = bases.iter().map(|base| added_routes(tip, base));
    let mut added = added.reduce(|all, more| &all & &more).unwrap_or_default();
    // So many come from an import or from bugb's seeing them for the first time, which is a first run.
    if added.len() > Limit::NewRoutes.most() {
        return;
    }
    let ported: FxHashSet<_> = bases.iter().flat_map(|base| ported_routes(tip, base)).collect();
    added.retain(|label| !ported.contains(label));
    for flaw in
        flaws.iter_mut().filter(|it| it.rule == "idor" && it.input.is_some() && it.confidence == Confidence::High)
    {
        if !ported.is_empty() && ported.contains(&flaw.entry.label()) {
            let why = format!("{} takes the place of a route that left such a record open too", flaw.entry.label());
            *flaw = flaw.clone().doubted(DoubtKind::Inherited, why);
        }
    }
    let known: Vec<_> = bases
        .iter()
        .flat_map(|base| {
            base.suspects.iter().map(|(it, _)| it).chain(base.newcomers.iter().map(|it| &it.flaw)).chain(&base.flaws)
        })
        .collect();
    let by_route: FxHashSet<_> = known.iter().map(|it| (&it.rule, &it.source_shape, &it.entry.route)).collect();
    let by_file: FxHashSet<_> =
        known.iter().map(|it| (&it.rule, &it.sink_shape, &it.entry.handler_name, &it.entry.handler.path)).collect();
    for Newcomer { flaw, needs_new_route, witnesses, answered_by } in &tip.newcomers {
        let (entry, is_added) = (&flaw.entry, added.contains(&flaw.entry.label()));
        let is_old = || {
            *needs_new_route
                || ported.contains(&entry.label())
                || by_route.contains(&(&flaw.rule, &flaw.source_shape, &entry.route))
                || by_file.contains(&(&flaw.rule, &flaw.sink_shape, &entry.handler_name, &entry.handler.path))
                || !is_edited(entry, bases)
        };
        if (!is_added && is_old()) || answered_by.iter().filter(|route| !added.contains(*route)).count() >= A_HABIT {
            continue;
        }
        let is_here = |other: &Flaw| other.entry.handler == entry.handler && other.entry.label() == entry.label();
        if is_added && witnesses.as_ref().is_some_and(|witnesses| witnesses.are_no_excuse(&added)) {
            // One that names no input says less than any other of its rule.
            let says_as_much = |other: &Flaw| is_here(other) && other.rule == flaw.rule && flaw.input.is_none();
            if !flaws.iter().any(|other| says_as_much(other) && other.confidence == Confidence::High) {
                flaws.retain(|other| !(says_as_much(other) || (is_here(other) && other.is_like(flaw))));
                flaws.push(Flaw { confidence: Confidence::High, ..flaw.clone() });
            }
        } else if !flaws.iter().any(|other| is_here(other) && (other.is_about_access() || other.rule == flaw.rule)) {
            flaws.push(flaw.clone());
        }
    }
}

impl Witnesses {
    fn are_no_excuse(&self, added: &FxHashSet<String>) -> bool {
        let old = |routes: &[String]| routes.iter().filter(|route| !added.contains(*route)).count();
        old(&self.open) <= self.tolerated
            && old(&self.neighbours) == 0
            && (self.guarded.is_empty() || old(&self.guarded) >= 2.max(self.guarded.len() / 2))
    }
}

/// The route takes other inputs or makes other queries than in each base, so the finding is not only a new opinion of old code.
pub(super) fn is_edited(entry: &EntryPoint, bases: &[&Analysis]) -> bool {
    let is_as_before = |old: &EntryPoint| {
        let lines = |it: &EntryPoint| it.handler.span.end_line - it.handler.span.line;
        (&old.method, &old.route, lines(old)) == (&entry.method, &entry.route, lines(entry))
            && old.conduct.records == entry.conduct.records
    };
    !bases.iter().any(|base| base.entry_points.iter().any(is_as_before))
}

/// The labels of the new routes that leave open the kind of record which a vanished route left open.
fn ported_routes(tip: &Analysis, base: &Analysis) -> Vec<String> {
    let open_apart = |own: &Analysis, other: &Analysis| {
        let shared: FxHashSet<_> = other.entry_points.iter().map(|point| (&point.method, &point.route)).collect();
        let open = own.suspects.iter().filter(|(it, was)| it.rule == "idor" && *was == Strength::Checks(0));
        let apart = open.filter(|(it, _)| !shared.contains(&(&it.entry.method, &it.entry.route)));
        apart.map(|(it, _)| (it.sink_shape.clone(), it.entry.label())).collect::<BTreeSet<_>>()
    };
    let mut gone = open_apart(base, tip);
    let take_place = |(resource, label): (String, String)| {
        let old = gone.iter().find(|(old, _)| *old == resource)?.clone();
        gone.remove(&old).then_some(label)
    };
    open_apart(tip, base).into_iter().filter_map(take_place).collect()
}

/// The labels of the routes that are no old handler under another path, and that take no vanished route's place.
fn added_routes(tip: &Analysis, base: &Analysis) -> FxHashSet<String> {
    let labels = |analysis: &Analysis| analysis.entry_points.iter().map(EntryPoint::label).collect::<FxHashSet<_>>();
    let (before, now) = (labels(base), labels(tip));
    let named = base.entry_points.iter().filter(|old| !old.handler_name.is_empty());
    let handlers: FxHashSet<_> = named.map(|old| (&old.method, &old.handler_name, &old.handler.path)).collect();
    let mut gone: Vec<_> = base.entry_points.iter().filter(|old| !now.contains(&old.label())).collect();
    let mut added = FxHashSet::default();
    for new in tip.entry_points.iter().filter(|new| !before.contains(&new.label())) {
        let last =
            |point: &'_ EntryPoint| point.route.trim_end_matches('/').rsplit(['/', '.']).next().map(str::to_owned);
        let is_forerunner = |old: &&EntryPoint| {
            let is_named_alike = !old.handler_name.is_empty() && old.handler_name == new.handler_name;
            is_named_alike
                || (old.method == new.method && (old.handler.path == new.handler.path || last(old) == last(new)))
        };
        if handlers.contains(&(&new.method, &new.handler_name, &new.handler.path)) {
            continue;
        }
        match gone.iter().position(is_forerunner) {
            Some(at) => drop(gone.remove(at)),
            None => drop(added.insert(new.label())),
        }
    }
    added
}

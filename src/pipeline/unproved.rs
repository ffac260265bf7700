//! Asks of a change which dangerous calls it adds that cannot be shown to be safe.

use std::sync::Arc;

use rayon::prelude::*;

use super::evidence::Evidence;
use super::inventory::Source;
use super::{Gap, catch_panic, jobs, parsing, roles};
use crate::analysis::{self, Confidence, DoubtKind, End, FileRole, Flaw, Project, Unit, Unproved};
use crate::findings::{Finding, Identity};
use crate::syntax;
use crate::syntax::facts::QuickMatch;

/// The quick rule that stands in for this search where there is no base.
const BUILT_SQL: &str = "dynamic-sql";

impl Evidence<'_> {
    /// Adds what is new since every base to `flaws`. The gaps are the files that could not be wholly searched.
    pub(super) fn add_unproved(&self, bases: &[Evidence], flaws: &mut Vec<Flaw>) -> Vec<Gap> {
        let changes: Vec<_> =
            bases.iter().map(|base| (base, base.changed_from(self), self.changed_from(base))).collect();
        if changes.is_empty() || changes.iter().any(|(_, _, new)| new.is_empty()) {
            return Vec::new();
        }
        let project = self.project(None);
        let since = |(base, old, new): &(&Evidence, Vec<&str>, Vec<&str>)| {
            let earlier = base.project(Some((self, &project)));
            let before = End { project: &earlier, analysis: &base.scan.analysis, changed: old };
            let after = End { project: &project, analysis: &self.scan.analysis, changed: new };
            catch_panic(|| analysis::unproved(&before, &after, flaws, self.rules.rules())).unwrap_or_else(|fault| {
                Unproved {
                    cut_short: new.iter().map(|path| ((*path).to_owned(), fault.clone())).collect(),
                    ..Unproved::default()
                }
            })
        };
        let in_both = |mut all: Unproved, also: Unproved| {
            all.flaws
                .retain(|flaw| also.flaws.iter().any(|other| (&other.rule, &other.place) == (&flaw.rule, &flaw.place)));
            all.settled.retain(|at| also.settled.contains(at));
            all.inherited.extend(also.inherited);
            all
        };
        let found = changes.iter().map(since).reduce(in_both).unwrap_or_default();
        found.settled.iter().for_each(|&at| flaws[at].confidence = Confidence::High);
        for (at, doubt) in &found.inherited {
            flaws[*at] = flaws[*at].clone().doubted(DoubtKind::Inherited, doubt);
        }
        flaws.extend(found.flaws.into_iter().filter(|flaw| self.is_deployed(&flaw.place.path)));
        let gap = |(path, cause): &(String, String)| Gap {
            line: Some(1),
            ..Gap::added(path, format!("not wholly searched for dangerous calls: {cause}"))
        };
        found.cut_short.iter().map(gap).collect()
    }

    /// Drops the matches of built SQL that no base has. The search has judged those texts by where their values come from.
    pub(super) fn drop_judged_matches(&self, bases: &[Evidence], findings: &mut Vec<Finding>) {
        let of_sql = |it: &&(String, QuickMatch, _)| it.1.rule == BUILT_SQL;
        let matches = bases.iter().flat_map(|base| &base.scan.matches).filter(of_sql);
        let mut old: Vec<_> =
            matches.map(|(path, it, _)| (path, Identity::of_match(BUILT_SQL, &it.shape, "").stem)).collect();
        findings.retain(|it| {
            let mut is_old = || {
                old.iter()
                    .position(|old| *old.0 == it.place.path && old.1 == it.identity.stem)
                    .map(|at| old.swap_remove(at))
            };
            bases.is_empty() || it.rule != BUILT_SQL || is_old().is_some()
        });
    }

    fn is_deployed(&self, path: &str) -> bool {
        self.is_own_source(path) && !roles::is_for_development(path) && !analysis::is_developers(path)
    }

    /// The deployed files that `other` does not have as they are.
    fn changed_from(&self, other: &Evidence) -> Vec<&str> {
        let differs =
            |source: &&Source| other.side.snapshot.file(&source.file.path).is_none_or(|it| it.id != source.file.id);
        let paths = self.inventory.sources.iter().filter(differs).map(|source| source.file.path.as_str());
        paths.filter(|path| self.is_deployed(path)).collect()
    }

    /// The files that the application may run. What `known` has of them is not loaded again.
    fn project(&self, known: Option<(&Evidence, &Project)>) -> Project {
        let unit = |source: &Source| {
            let (file, role) = (source.file, self.role(&source.file.path));
            let shared =
                known.filter(|(other, _)| other.side.snapshot.file(&file.path).is_some_and(|it| it.id == file.id));
            let facts = match (shared, self.parsed.get(&parsing::facts_key(file, source.dialect, &self.rules.digest))) {
                _ if !matches!(role, FileRole::Application | FileRole::Imported) => return None,
                (Some((_, project)), _) => project.units
                    [project.units.binary_search_by_key(&&file.path, |unit| &unit.path).ok()?]
                .facts
                .clone(),
                (_, Some(parsed)) => parsed.clone().ok()?.ok()?,
                _ => parsing::parsed(&self.side.snapshot, file, self.rules, self.store).ok()?.ok()?,
            };
            Some(Unit { path: file.path.clone(), dialect: source.dialect, role, facts })
        };
        let manifests = self.inventory.texts.iter().filter(|file| file.path.ends_with(".json")).filter_map(|file| {
            let read = || Some(Arc::from(syntax::decode(&self.side.snapshot.read(file).ok()?)));
            Some((file.path.clone(), jobs::load(self.store, parsing::text_key(file)).or_else(read)?))
        });
        Project {
            units: self.inventory.sources.par_iter().filter_map(unit).collect(),
            texts: known.map_or_else(|| manifests.collect(), |(_, project)| project.texts.clone()),
            links: self.inventory.links.clone(),
            ..Project::default()
        }
    }
}

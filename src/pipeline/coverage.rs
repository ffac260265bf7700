//! What a run did not analyse, whether the change touches it, and whether that is to be expected.

use rustc_hash::{FxHashMap, FxHashSet};

use super::evidence::Evidence;
use super::inventory::LeftOut;
use super::jobs::{Failure, Job};
use super::{Coverage, Gap};
use crate::analysis::FileRole;
use crate::repo::{File, ObjectId, ReadError, Snapshot};
use crate::syntax::{self, ir::Span};

/// The tip of a change, beside what came before it.
pub(super) struct Comparison<'a> {
    pub tip: Evidence<'a>,
    pub bases: &'a [Evidence<'a>],
    /// The revision that `--policy-from` names.
    pub trusted: Option<Evidence<'a>>,
}

impl<'a> Comparison<'a> {
    /// `more` are the gaps that other stages met.
    pub fn coverage(&self, more: Vec<Gap>) -> Coverage {
        let mut gaps =
            [self.in_sources(), self.left_out(), self.unsearched(), self.unread_removals(), self.hidden()].concat();
        gaps.extend(more);
        // Of two accounts of one file, the graver is kept.
        let grave: FxHashSet<String> =
            gaps.iter().filter(|gap| gap.line.is_none() && !gap.expected).map(|gap| gap.path.clone()).collect();
        gaps.retain(|gap| !(gap.line.is_none() && gap.expected && grave.contains(&gap.path)));
        gaps.sort_by(|a, b| (&a.path, a.line, &a.reason).cmp(&(&b.path, b.line, &b.reason)));
        gaps.dedup();
        let (partly_analysed, not_analysed) = gaps.into_iter().partition(|gap| gap.line.is_some());
        let (analysed, entry_points) = (self.tip.scan.analysed, self.tip.scan.analysis.entry_points.len());
        Coverage { analysed, entry_points, not_analysed, partly_analysed }
    }

    /// The bases, and the revision that `--policy-from` names. What one of them has, the change did not add.
    pub fn earlier(&self) -> impl Iterator<Item = &Evidence<'a>> + Clone {
        self.bases.iter().chain(&self.trusted)
    }

    /// A whole file or folder that the change touches if its content differs from every base's.
    pub fn gap(&self, path: &str, reason: impl ToString, expected: bool) -> Gap {
        let differs = |side: &Evidence| ids(&side.side.snapshot, path) != ids(&self.tip.side.snapshot, path);
        let (changed, is_added) = (self.bases.iter().all(differs), self.earlier().all(differs));
        Gap { changed, expected, is_added, ..Gap::added(path, reason) }
    }

    /// The files and regions that were to be analysed, and were not.
    fn in_sources(&self) -> Vec<Gap> {
        let is_changed = |path: &str| !self.bases.is_empty() && self.gap(path, "", false).changed;
        let earlier: Vec<Regions> = self.earlier().map(|side| Regions::of(side, is_changed)).collect();
        let mut gaps = Vec::new();
        for (&(path, reason), spans) in &Regions::of(&self.tip, is_changed).0 {
            let role = self.tip.role(path);
            let is_link = self.tip.side.snapshot.file(path).is_some_and(File::is_link);
            let whole = self.gap(path, reason, is_link || !matches!(role, FileRole::Application | FileRole::Imported));
            let had = |side: &'_ Regions<'a>| side.0.get(&(path, reason)).cloned().unwrap_or_default();
            let count_before = earlier.iter().map(|side| had(side).len()).max();
            if spans == &[None] {
                // Nobody reads the next version of a library that was already too large to read.
                let is_known = role == FileRole::Imported
                    && self.earlier().any(|side| side.role(path) == role && side.scan.lacks(path));
                gaps.push(Gap { expected: whole.expected || is_known, ..whole });
            } else if whole.is_added && !whole.expected {
                let old: FxHashSet<String> =
                    self.earlier().zip(&earlier).flat_map(|(side, its)| texts(side, path, &had(its))).collect();
                let regions = spans.iter().zip(texts(&self.tip, path, spans));
                gaps.extend(regions.map(|(span, text)| whole.part(*span, whole.changed, !old.contains(&text))));
            } else {
                // An edit elsewhere, such as a helper that grew, can push this file's handler past a limit.
                let has_grown = role == FileRole::Application && count_before.is_some_and(|count| count < spans.len());
                gaps.extend(spans.iter().map(|span| whole.part(*span, whole.changed || has_grown, has_grown)));
            }
        }
        gaps
    }

    /// A guard may go with a file that the change deletes, and that could not be read.
    fn unread_removals(&self) -> Vec<Gap> {
        let in_base = |base: &Evidence| -> Vec<Gap> {
            let is_gone = |path: &str| base.is_own_source(path) && self.tip.side.snapshot.file(path).is_none();
            let gone = base.scan.unread.iter().filter(|(path, _)| is_gone(path));
            gone.map(|(path, cause)| {
                Gap::added(path, format!("deleted, and its version in {} is {cause}", base.side.name))
            })
            .collect()
        };
        self.bases.iter().flat_map(in_base).collect()
    }

    fn left_out(&self) -> Vec<Gap> {
        let gap = |(&(path, reason), &count): (&(&str, LeftOut), &usize)| {
            let reason = match reason {
                LeftOut::Excluded => "excluded by bugb.toml",
                LeftOut::Installed => "installed packages",
            };
            let reason = match count {
                _ if !path.ends_with('/') => reason.to_owned(),
                1 => format!("{reason} (1 source file)"),
                _ => format!("{reason} ({count} source files)"),
            };
            self.gap(path, reason, true)
        };
        self.tip.inventory.left_out.iter().map(gap).collect()
    }

    fn unsearched(&self) -> Vec<Gap> {
        let (tip, mut gaps) = (&self.tip, Vec::new());
        let named: FxHashSet<&str> = tip.scan.holes.iter().map(|hole| hole.path.as_str()).collect();
        for &file in &tip.inventory.searched {
            match &tip.searched[&Job::search(&tip.side.snapshot, file).key] {
                Ok(_) | Err(Failure::Read(ReadError::Link)) => {}
                Err(_) if named.contains(file.path.as_str()) => {}
                Err(failure) if file.path.ends_with('/') => {
                    gaps.push(self.gap(&file.path, failure, matches!(failure, Failure::Read(ReadError::Submodule))));
                }
                Err(failure) => gaps.push(self.gap(&file.path, format!("not searched for secrets: {failure}"), false)),
            }
        }
        gaps
    }
}

impl Gap {
    /// A whole file of the application's that the change keeps from being analysed.
    pub(super) fn added(path: &str, reason: impl ToString) -> Self {
        let (path, reason) = (path.to_owned(), reason.to_string());
        Self { path, line: None, reason, changed: true, expected: false, stops: false, is_added: true }
    }

    fn part(&self, span: Option<Span>, changed: bool, is_added: bool) -> Self {
        Self { line: span.map(|span| span.line), changed, is_added, ..self.clone() }
    }
}

/// What one side left unanalysed, by path and reason. `None` stands for the whole file.
struct Regions<'a>(FxHashMap<(&'a str, &'a str), Vec<Option<Span>>>);

impl<'a> Regions<'a> {
    /// A limit is named at its handler. A changed file that it is not named in has the functions where it was met.
    fn of(side: &Evidence<'a>, is_changed: impl Fn(&str) -> bool) -> Self {
        let holes = side.scan.holes.iter().map(|hole| (&hole.path, &hole.reason, hole.span));
        let limits = side.scan.analysis.limits.iter().map(|(place, limit)| (&place.path, limit, Some(place.span)));
        let mut regions: FxHashMap<(&str, &str), Vec<_>> = FxHashMap::default();
        for (path, reason, span) in holes.chain(limits) {
            regions.entry((path.as_str(), reason.as_str())).or_default().push(span);
        }
        let met = side.scan.analysis.limits_met.iter();
        let met = met.filter(|(place, limit)| !regions.contains_key(&(place.path.as_str(), limit.as_str())));
        let met: Vec<_> = met.filter(|(place, _)| is_changed(&place.path)).collect();
        for (place, limit) in met {
            regions.entry((place.path.as_str(), limit.as_str())).or_default().push(Some(place.span));
        }
        Self(regions)
    }
}

/// The lines of each region, by which it is known again after it has moved.
fn texts(side: &Evidence, path: &str, spans: &[Option<Span>]) -> Vec<String> {
    let snapshot = &side.side.snapshot;
    let bytes = snapshot.file(path).filter(|_| !spans.is_empty()).and_then(|file| snapshot.read(file).ok());
    let text = bytes.map(|bytes| syntax::decode(&bytes));
    let lines: Vec<&str> = text.iter().flat_map(|text| text.split('\n')).collect();
    // A region that cannot be read again equals no other side's.
    let region = |span: &Option<Span>| {
        let lines = span.and_then(|span| lines.get(span.line.checked_sub(1)? as usize..span.end_line as usize));
        lines.map_or_else(|| side.side.name.clone(), |lines| lines.join("\n"))
    };
    spans.iter().map(region).collect()
}

fn ids(snapshot: &Snapshot, path: &str) -> Vec<ObjectId> {
    if path.ends_with('/') {
        snapshot.under(path).iter().map(|file| file.id).collect()
    } else {
        snapshot.file(path).map(|file| file.id).into_iter().collect()
    }
}

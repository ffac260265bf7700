//! What each asset has in the code, and the entry points that no asset covers.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::analysis::EntryPoint;
use crate::findings;
use crate::pipeline::Outcome;
use crate::rules::catalogue::Severity;
use crate::text::{count, word};
use crate::threats::{Claim, Kind};
use crate::triage::Disposition;
use crate::triage::drift::some_of;

#[derive(Serialize)]
pub struct Overview {
    /// By their canonical names.
    pub assets: BTreeMap<String, Holdings>,
    pub uncovered_entry_points: Vec<Entry>,
}

#[derive(Default, Serialize)]
pub struct Holdings {
    pub owners: Vec<String>,
    pub entry_points: Vec<Entry>,
    /// The gravest first.
    pub findings: Vec<Found>,
}

#[derive(Serialize)]
pub struct Entry {
    pub route: String,
    pub path: String,
    pub line: u32,
}

#[derive(Serialize)]
pub struct Found {
    key: String,
    group: String,
    rule: String,
    severity: Severity,
    disposition: Disposition,
    stopping: bool,
    path: String,
    line: u32,
}

impl Entry {
    fn of(point: &EntryPoint) -> Self {
        Self { route: point.label(), path: point.handler.path.clone(), line: point.handler.span.line }
    }
}

impl Overview {
    pub fn of(outcome: &Outcome) -> Self {
        let (tip, survey) = (&outcome.tip, outcome.tip.survey());
        let name = |asset: &str| tip.model.canonical(Kind::Asset, asset);
        let named = tip.model.annotations.iter().filter_map(|located| located.claim().asset());
        let mut assets: BTreeMap<String, Holdings> = named.map(|asset| (name(asset), Holdings::default())).collect();
        for located in &tip.model.annotations {
            if let Claim::Owns { owner, asset } = located.claim() {
                let owners = &mut assets.entry(name(asset)).or_default().owners;
                owners.extend((!owners.contains(owner)).then(|| owner.clone()));
            }
        }
        let mut uncovered_entry_points = Vec::new();
        for entry in &survey.entries {
            let list = entry.asset.as_ref().and_then(|asset| assets.get_mut(asset)).map(|it| &mut it.entry_points);
            list.unwrap_or(&mut uncovered_entry_points).push(Entry::of(entry.point));
        }
        let groups = findings::groups(&tip.findings);
        for ((finding, assessment), group) in tip.findings.iter().zip(&outcome.assessments).zip(groups) {
            let own = Some(finding.asset.clone()).filter(|asset| assets.contains_key(asset));
            let Some(asset) = own.or_else(|| survey.cover().of_finding(finding)) else { continue };
            assets.entry(asset).or_default().findings.push(Found {
                key: finding.key(),
                group: group.to_owned(),
                rule: finding.rule.clone(),
                severity: finding.severity,
                disposition: assessment.disposition,
                stopping: assessment.stopping,
                path: finding.place.path.clone(),
                line: finding.place.span.line,
            });
        }
        for holdings in assets.values_mut() {
            holdings.findings.sort_by_key(|it| std::cmp::Reverse((it.stopping, it.disposition.is_open(), it.severity)));
        }
        Self { assets, uncovered_entry_points }
    }

    /// What a person is told of an asset, beside its annotations. A group of findings has one line.
    pub fn lines_about(&self, asset: &str) -> Vec<String> {
        let Some(Holdings { owners, entry_points, findings }) = self.assets.get(asset) else { return Vec::new() };
        let mut lines = Vec::from_iter((!owners.is_empty()).then(|| format!("owned by {}", owners.join(", "))));
        if !entry_points.is_empty() {
            let routes = some_of(entry_points.iter().map(|entry| entry.route.clone()));
            lines.push(format!("covers {}: {routes}", count(entry_points.len(), "entry point")));
        }
        let mut groups = rustc_hash::FxHashSet::default();
        lines.extend(findings.iter().filter(|it| groups.insert(&it.group)).map(|it| {
            let (hex, stops) =
                (it.key.rsplit('#').next().unwrap_or_default(), if it.stopping { ", stopping" } else { "" });
            let (severity, disposition) = (word(&it.severity), it.disposition.as_str());
            format!("finding {hex}: {severity} {} at {}:{} ({disposition}{stops})", it.rule, it.path, it.line)
        }));
        lines
    }
}

//! From results to figures.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::catalog::Case;
use crate::family::ACCESS_CONTROL;
use crate::plan::{Mode, POSITIVE_MODES};
use crate::results::{Record, Results};
use crate::{stats, text};

/// With no trials there is no rate, and never a rate of 0.
#[derive(Serialize)]
pub struct Rate {
    pub hits: usize,
    pub total: usize,
    pub rate: Option<f64>,
    pub wilson: Option<[f64; 2]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clustered: Option<[f64; 2]>,
}

impl Rate {
    pub fn new(hits: usize, total: usize) -> Self {
        let rate = (total > 0).then(|| hits as f64 / total as f64);
        Self { hits, total, rate, wilson: rate.map(|rate| stats::wilson(rate, total as f64)), clustered: None }
    }

    /// From each trial's repository and whether it was a hit.
    fn clustered<'a>(trials: impl Iterator<Item = (&'a str, bool)>) -> Self {
        let mut by_repo: BTreeMap<&str, (usize, usize)> = BTreeMap::new();
        for (repo, hit) in trials {
            let (hits, total) = by_repo.entry(repo).or_default();
            *hits += usize::from(hit);
            *total += 1;
        }
        let clusters: Vec<(usize, usize)> = by_repo.into_values().collect();
        let plain =
            Self::new(clusters.iter().map(|(hits, _)| hits).sum(), clusters.iter().map(|(_, total)| total).sum());
        Self { clustered: stats::clustered_wilson(&clusters), ..plain }
    }
}

#[derive(Serialize)]
pub struct Metrics {
    pub recall: Rate,
    pub recall_as_new_code: Rate,
    pub precision: Rate,
    pub false_alarms: Rate,
    pub false_alarms_per_100_pushes: Option<f64>,
    /// The benchmark runs no application, so no probe is sent.
    pub exploit_verified: &'static str,
    pub errors: usize,
    pub median_ms: Option<f64>,
    pub p95_ms: Option<f64>,
}

type Scored<'a> = (&'a Case, &'a Record);

impl Metrics {
    fn of(scored: &[Scored]) -> Self {
        let of_mode = |mode: Mode| scored.iter().filter(move |(_, record)| record.id.mode == mode);
        let as_new_code = |&(case, fresh): &Scored| {
            let fixed = of_mode(Mode::Fixed).find(|(other, _)| std::ptr::eq(*other, case));
            Some(fresh.is_right() & (case.partial_fix || fixed?.1.is_right()))
        };
        let recall = Rate::clustered(of_mode(Mode::Revert).map(|(case, record)| (&*case.repo, record.is_right())));
        let alarms = of_mode(Mode::Ordinary).filter(|(_, record)| !record.is_right()).count();
        let false_alarms = Rate::new(alarms, of_mode(Mode::Ordinary).count());
        let both_ran = recall.total > 0 && false_alarms.total > 0;
        let times: Vec<f64> = scored.iter().filter_map(|(_, record)| record.milliseconds).collect();
        Self {
            recall_as_new_code: Rate::clustered(
                of_mode(Mode::Fresh).filter_map(|one| Some((&*one.0.repo, as_new_code(one)?))),
            ),
            precision: if both_ran { Rate::new(recall.hits, recall.hits + alarms) } else { Rate::new(0, 0) },
            recall,
            false_alarms_per_100_pushes: false_alarms.rate.map(|rate| rate * 100.0),
            false_alarms,
            exploit_verified: "not attempted",
            errors: scored.iter().filter(|(_, record)| record.error.is_some()).count(),
            median_ms: stats::percentile(&times, 50),
            p95_ms: stats::percentile(&times, 95),
        }
    }

    fn by(scored: &[Scored], label: impl Fn(&Case) -> &str) -> BTreeMap<String, Self> {
        let mut groups: BTreeMap<&str, Vec<Scored>> = BTreeMap::new();
        scored.iter().for_each(|&one| groups.entry(label(one.0)).or_default().push(one));
        groups.into_iter().map(|(label, group)| (label.to_owned(), Self::of(&group))).collect()
    }
}

#[derive(Serialize)]
pub struct Score {
    version: u32,
    pub tool: String,
    pub build: String,
    pub set: String,
    pub held_out: bool,
    pub frozen: Option<String>,
    pub seed: u64,
    /// Some of the set's pushes were not replayed, so these are not the set's figures.
    pub partial: bool,
    pub pushes: usize,
    pub pushes_in_set: usize,
    pub cases: usize,
    pub repositories: usize,
    pub human_checked: usize,
    pub human_disputed: usize,
    /// Each case of the catalog that does not count, and why.
    pub not_counted: BTreeMap<String, &'static str>,
    /// Each repository with fewer ordinary commits than its quota: how many it has, and the quota.
    pub short_histories: BTreeMap<String, [usize; 2]>,
    pub timing: String,
    #[serde(flatten)]
    pub overall: Metrics,
    pub by_kind: BTreeMap<String, Metrics>,
    pub by_family: BTreeMap<String, Metrics>,
    pub by_language: BTreeMap<String, Metrics>,
    pub by_framework: BTreeMap<String, Metrics>,
}

impl Score {
    pub fn of(results: &Results) -> Self {
        let header = results.header.clone();
        let scored: Vec<Scored> =
            results.records.values().filter_map(|record| Some((results.case_of(record)?, record))).collect();
        let cases: BTreeMap<String, &Case> = scored.iter().map(|&(case, _)| (case.name(), case)).collect();
        let checks = || cases.values().filter_map(|case| case.human_check.as_ref());
        let counted = || header.cases.iter().filter(|case| case.exclusion().is_none());
        let mut quotas: BTreeMap<&str, usize> = BTreeMap::new();
        counted().for_each(|case| *quotas.entry(&case.repo).or_default() += header.draw.quota(case));
        let drawn = |(&repo, &quota): (&&str, &usize)| {
            (repo.to_owned(), [results.draws.get(repo).map_or(quota, Vec::len), quota])
        };
        let ordinary: usize = quotas.iter().map(drawn).map(|(_, [count, _])| count).sum();
        let pushes_in_set = counted().count() * POSITIVE_MODES.len() + ordinary;
        Self {
            version: text::FORMAT_VERSION,
            partial: scored.len() < pushes_in_set,
            pushes: scored.len(),
            pushes_in_set,
            cases: cases.len(),
            repositories: cases.values().map(|case| &case.repo).collect::<BTreeSet<_>>().len(),
            human_checked: checks().count(),
            human_disputed: checks().filter(|check| !check.agrees()).count(),
            not_counted: header.cases.iter().filter_map(|case| Some((case.name(), case.exclusion()?))).collect(),
            short_histories: quotas.iter().map(drawn).filter(|(_, [count, quota])| count < quota).collect(),
            overall: Metrics::of(&scored),
            by_kind: Metrics::by(&scored, |case| if case.family == ACCESS_CONTROL { ACCESS_CONTROL } else { "other" }),
            by_family: Metrics::by(&scored, |case| &case.family),
            by_language: Metrics::by(&scored, |case| &case.language),
            by_framework: Metrics::by(&scored, |case| &case.framework),
            tool: header.tool,
            build: header.build,
            set: header.set,
            held_out: header.held_out,
            frozen: header.frozen,
            seed: header.draw.seed,
            timing: header.timing,
        }
    }
}

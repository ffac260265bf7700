//! From results to figures.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::catalog::Case;
use crate::family::ACCESS_CONTROL;
use crate::push::Mode;
use crate::record::{Record, Verdict};
use crate::results::Results;
use crate::{plan, stats, text};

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

    pub fn per_hundred(&self) -> Option<f64> {
        self.rate.map(|rate| rate * 100.0)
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
    pub recall_as_introduced: Rate,
    /// Stopped as introduced, or among the questions.
    pub shown: Rate,
    /// On reverted fixes.
    pub recall: Rate,
    pub recall_as_new_code: Rate,
    pub precision: Rate,
    /// Every stop on an ordinary push, right or not.
    pub false_alarms: Rate,
    pub false_alarms_per_100_pushes: Option<f64>,
    pub stops: Judged,
    pub questions: Judged,
    /// The ordinary pushes that get a stop or a question.
    pub stops_or_questions: Rate,
    /// Of the pushes whose questions were judged, those with one that was worth asking.
    pub questions_worth_asking: Rate,
    pub planted_stopped: Rate,
    pub planted_shown: Rate,
    pub twins_passed: Rate,
    pub handlers_reached: Rate,
    pub lost_guards_stopped: Rate,
    pub harmless_edits_passed: Rate,
    /// Nothing became new, not even a finding that does not stop.
    pub harmless_edits_quiet: Rate,
    /// The benchmark runs no application, so no probe is sent.
    pub exploit_verified: &'static str,
    pub errors: usize,
    pub median_ms: Option<f64>,
    pub p95_ms: Option<f64>,
}

/// The ordinary pushes that were stopped, or asked about.
#[derive(Serialize)]
pub struct Judged {
    pub all: Rate,
    pub needless: Rate,
    pub not_judged: Rate,
    pub per_100_pushes: BTreeMap<&'static str, Option<f64>>,
    pub by_verdict: BTreeMap<&'static str, usize>,
}

impl Judged {
    /// From the verdict on each such push, among `pushes` in all.
    fn of(verdicts: Vec<Option<Verdict>>, pushes: usize) -> Self {
        let mut by_verdict = BTreeMap::new();
        verdicts.iter().flatten().for_each(|verdict| *by_verdict.entry(verdict.name()).or_default() += 1);
        let needless = verdicts.iter().flatten().filter(|&&verdict| verdict != Verdict::Right).count();
        let not_judged = verdicts.iter().filter(|verdict| verdict.is_none()).count();
        let [all, needless, not_judged] = [verdicts.len(), needless, not_judged].map(|hits| Rate::new(hits, pushes));
        let rates = [("all", &all), ("needless", &needless), ("not_judged", &not_judged)];
        let per_100_pushes = rates.map(|(name, rate)| (name, rate.per_hundred())).into();
        Self { all, needless, not_judged, per_100_pushes, by_verdict }
    }
}

/// A result, and the case that it belongs to, if any.
type Scored<'a> = (Option<&'a Case>, &'a Record);

impl Metrics {
    pub fn of(scored: &[Scored]) -> Self {
        let of_mode =
            |mode: Mode| scored.iter().map(|&(_, record)| record).filter(move |record| record.id.mode == mode);
        let rate = |mode: Mode, is_hit: fn(&Record) -> bool| {
            Rate::clustered(of_mode(mode).map(|record| (&*record.id.repo, is_hit(record))))
        };
        let as_new_code = |case: Option<&Case>, fresh: &Record| {
            let fixed =
                of_mode(Mode::Fixed).find(|it| (&it.id.repo, &it.id.subject) == (&fresh.id.repo, &fresh.id.subject));
            Some(fresh.is_right() & (case?.partial_fix || fixed?.is_right()))
        };
        let fresh = scored.iter().filter(|(_, record)| record.id.mode == Mode::Fresh);
        let recall = rate(Mode::Revert, Record::is_right);
        let ordinary = || of_mode(Mode::Ordinary);
        let stop_verdict =
            |record: &Record| if record.error.is_some() { Some(Verdict::Wrong) } else { record.stop_verdict };
        let stops = Judged::of(ordinary().filter(|it| it.is_stopped()).map(stop_verdict).collect(), ordinary().count());
        let asked = ordinary().filter(|record| record.asked == Some(true)).map(|record| record.question_verdict);
        let alarms = stops.all.hits;
        let both_ran = recall.total > 0 && stops.all.total > 0;
        let times: Vec<f64> = scored.iter().filter_map(|(_, record)| record.milliseconds).collect();
        Self {
            recall_as_introduced: rate(Mode::Introduced, Record::is_right),
            shown: rate(Mode::Introduced, Record::is_shown),
            recall_as_new_code: Rate::clustered(
                fresh.filter_map(|&(case, record)| Some((&*record.id.repo, as_new_code(case, record)?))),
            ),
            precision: if both_ran { Rate::new(recall.hits, recall.hits + alarms) } else { Rate::new(0, 0) },
            recall,
            false_alarms: Rate::new(alarms, stops.all.total),
            false_alarms_per_100_pushes: stops.all.per_hundred(),
            stops,
            questions: Judged::of(asked.collect(), ordinary().filter(|record| record.asked.is_some()).count()),
            stops_or_questions: rate(Mode::Ordinary, |record| record.is_stopped() || record.asked == Some(true)),
            questions_worth_asking: Rate::clustered(
                ordinary().filter_map(|record| Some((&*record.id.repo, record.question_verdict? == Verdict::Right))),
            ),
            planted_stopped: rate(Mode::Planted, Record::is_right),
            planted_shown: rate(Mode::Planted, Record::is_shown),
            twins_passed: rate(Mode::Twin, Record::is_right),
            handlers_reached: rate(Mode::Reach, Record::is_right),
            lost_guards_stopped: rate(Mode::Guard, Record::is_right),
            harmless_edits_passed: rate(Mode::Harmless, |record| !record.is_stopped()),
            harmless_edits_quiet: rate(Mode::Harmless, Record::is_right),
            exploit_verified: "not attempted",
            errors: scored.iter().filter(|(_, record)| record.error.is_some()).count(),
            median_ms: stats::percentile(&times, 50),
            p95_ms: stats::percentile(&times, 95),
        }
    }

    /// A result with no label is in no group.
    fn by<'a>(scored: &[Scored<'a>], label: impl Fn(Scored<'a>) -> Option<&'a str>) -> BTreeMap<String, Self> {
        let mut groups: BTreeMap<&str, Vec<Scored>> = BTreeMap::new();
        for &one in scored {
            label(one).into_iter().for_each(|label| groups.entry(label).or_default().push(one));
        }
        groups.into_iter().map(|(label, group)| (label.to_owned(), Self::of(&group))).collect()
    }
}

/// The questions of one kind. A push counts once for each outcome, however many of them it got.
#[derive(Serialize)]
pub struct Doubts {
    pub kind: String,
    /// Of the pushes where that is known, those where it showed the flaw or was judged worth asking.
    pub real: Rate,
    pub not_judged: usize,
}

impl Doubts {
    /// The kind that most often proves real comes first. Each is given one more of either outcome, so that a few lucky
    /// questions do not lead.
    fn ranked(scored: &[Scored]) -> Vec<Self> {
        let mut outcomes: BTreeMap<&str, Vec<Option<bool>>> = BTreeMap::new();
        for (_, record) in scored {
            let asked = record.questions.iter().filter_map(|it| Some((it.doubt_kind.as_deref()?, it.is_real)));
            let known = asked.filter(|(_, is_real)| is_real.is_some() || record.id.mode == Mode::Ordinary);
            known
                .collect::<BTreeSet<_>>()
                .into_iter()
                .for_each(|(kind, it)| outcomes.entry(kind).or_default().push(it));
        }
        let of_kind = |(kind, all): (&str, Vec<Option<bool>>)| {
            let count = |outcome| all.iter().filter(|it| **it == outcome).count();
            let real = Rate::new(count(Some(true)), all.len() - count(None));
            Self { kind: kind.to_owned(), real, not_judged: count(None) }
        };
        let mut kinds: Vec<Self> = outcomes.into_iter().map(of_kind).collect();
        let estimate = |it: &Self| (it.real.hits + 1) as f64 / (it.real.total + 2) as f64;
        kinds.sort_by(|one, other| estimate(other).total_cmp(&estimate(one)));
        kinds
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
    /// The `introduced` replays, by how the flaw came in.
    pub by_arrival: BTreeMap<String, Metrics>,
    /// Planted features and sweeps, by the kind of edit and by application.
    pub by_edit: BTreeMap<String, Metrics>,
    pub by_application: BTreeMap<String, Metrics>,
    pub by_doubt: Vec<Doubts>,
}

impl Score {
    pub fn of(results: &Results) -> Self {
        let header = results.header.clone();
        let scored: Vec<Scored> = results.records.values().map(|record| (results.case_of(record), record)).collect();
        let cases: BTreeMap<String, &Case> =
            scored.iter().filter_map(|&(case, _)| Some((case?.name(), case?))).collect();
        let checks = || cases.values().filter_map(|case| case.human_check.as_ref());
        let counted = || header.cases.iter().filter(|case| case.exclusion().is_none());
        let mut quotas: BTreeMap<&str, usize> = BTreeMap::new();
        counted().for_each(|case| *quotas.entry(&case.repo).or_default() += header.draw.quota(case));
        let drawn = |(&repo, &quota): (&&str, &usize)| {
            (repo.to_owned(), [results.draws.get(repo).map_or(quota, Vec::len), quota])
        };
        let ordinary: usize = quotas.iter().map(drawn).map(|(_, [count, _])| count).sum();
        let edits = scored.iter().filter(|(case, _)| case.is_none()).count();
        let pushes_in_set = counted().flat_map(plan::modes_of).count() + ordinary + edits;
        Self {
            version: text::FORMAT_VERSION,
            partial: scored.len() < pushes_in_set,
            pushes: scored.len(),
            pushes_in_set,
            cases: cases.len(),
            repositories: scored.iter().map(|(_, record)| &record.id.repo).collect::<BTreeSet<_>>().len(),
            human_checked: checks().count(),
            human_disputed: checks().filter(|check| !check.agrees()).count(),
            not_counted: header.cases.iter().filter_map(|case| Some((case.name(), case.exclusion()?))).collect(),
            short_histories: quotas.iter().map(drawn).filter(|(_, [count, quota])| count < quota).collect(),
            overall: Metrics::of(&scored),
            by_kind: Metrics::by(&scored, |(case, _)| {
                Some(if case?.family == ACCESS_CONTROL { ACCESS_CONTROL } else { "other" })
            }),
            by_family: Metrics::by(&scored, |(case, _)| Some(&case?.family)),
            by_language: Metrics::by(&scored, |(case, _)| Some(&case?.language)),
            by_framework: Metrics::by(&scored, |(case, _)| Some(&case?.framework)),
            by_arrival: Metrics::by(&scored, |(case, record)| {
                Some(case?.how.filter(|_| record.id.mode == Mode::Introduced)?.name())
            }),
            by_edit: Metrics::by(&scored, |(case, record)| case.is_none().then_some(&record.label.kind)),
            by_application: Metrics::by(&scored, |(case, record)| case.is_none().then_some(&record.id.repo)),
            by_doubt: Doubts::ranked(&scored),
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

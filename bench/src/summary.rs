//! A run's figures, as Markdown or JSON.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::results::Results;
use crate::score::{Doubts, Judged, Metrics, Rate, Score};
use crate::text::{self, markdown_table};

const NOT_MEASURED: &str = "not measured";

#[derive(clap::Args)]
pub struct Style {
    /// Print JSON, not Markdown
    #[arg(long)]
    pub json: bool,
    /// Print only the first table
    #[arg(long, conflicts_with = "json")]
    brief: bool,
}

impl Style {
    pub fn print(&self, results: &Results) -> Result<()> {
        let score = Score::of(results);
        if self.json {
            return text::print(&serde_json::to_string_pretty(&score)?);
        }
        let kinds = score.by_kind.iter().map(|(kind, metrics)| (&**kind, metrics));
        let columns: Vec<(&str, &Metrics)> = std::iter::once(("all", &score.overall)).chain(kinds).collect();
        let mut blocks = vec![headline(&score), overview(&columns), notes(&score)];
        if !self.brief {
            let tables = [
                ("Family", &score.by_family),
                ("Arrival", &score.by_arrival),
                ("Language", &score.by_language),
                ("Framework", &score.by_framework),
                ("Edit", &score.by_edit),
                ("Application", &score.by_application),
            ];
            blocks.extend(
                tables.iter().filter(|(_, groups)| !groups.is_empty()).map(|(title, groups)| breakdown(title, groups)),
            );
            blocks.extend((!score.by_doubt.is_empty()).then(|| doubts(&score.by_doubt)));
        }
        text::print(blocks.join("\n").trim_end())
    }
}

/// A title, whether the tables by group have it too, and its cell.
type Measure = (&'static str, bool, fn(&Metrics) -> String);

const MEASURES: [Measure; 26] = [
    ("Recall as introduced", true, |metrics| share(&metrics.recall_as_introduced)),
    ("… interval clustered by repository", false, |metrics| clustered(&metrics.recall_as_introduced)),
    ("Shown as introduced", true, |metrics| share(&metrics.shown)),
    ("Recall on reverts", true, |metrics| share(&metrics.recall)),
    ("… interval clustered by repository", false, |metrics| clustered(&metrics.recall)),
    ("Recall as new code", true, |metrics| share(&metrics.recall_as_new_code)),
    ("Precision", false, |metrics| share(&metrics.precision)),
    ("Stops per 100 ordinary pushes", true, |metrics| per_hundred(&metrics.stops.all)),
    ("Needless stops per 100", true, |metrics| per_hundred(&metrics.stops.needless)),
    ("Stops not yet judged, per 100", false, |metrics| per_hundred(&metrics.stops.not_judged)),
    ("Pushes with a stop or a question, per 100", false, |metrics| per_hundred(&metrics.stops_or_questions)),
    ("Pushes with a question, per 100", false, |metrics| per_hundred(&metrics.questions.all)),
    ("Judged questions that were worth asking", false, |metrics| share(&metrics.questions_worth_asking)),
    ("Needless questions per 100", false, |metrics| per_hundred(&metrics.questions.needless)),
    ("Questions not yet judged, per 100", false, |metrics| per_hundred(&metrics.questions.not_judged)),
    ("Planted flaws stopped", true, |metrics| share(&metrics.planted_stopped)),
    ("Planted flaws shown", false, |metrics| share(&metrics.planted_shown)),
    ("Correct twins passed", true, |metrics| share(&metrics.twins_passed)),
    ("Handlers reached", true, |metrics| share(&metrics.handlers_reached)),
    ("Lost guards stopped", true, |metrics| share(&metrics.lost_guards_stopped)),
    ("Harmless edits passed", true, |metrics| share(&metrics.harmless_edits_passed)),
    ("… with nothing new", true, |metrics| share(&metrics.harmless_edits_quiet)),
    ("Stops by verdict", false, |metrics| verdicts(&metrics.stops)),
    ("Exploit-verified", false, |metrics| metrics.exploit_verified.to_owned()),
    ("Errors", false, |metrics| metrics.errors.to_string()),
    ("Time: median, 95th percentile", true, times),
];

fn headline(score: &Score) -> String {
    let Score { tool, overall, .. } = score;
    let mut lines = String::new();
    if score.partial {
        lines += &format!("**PARTIAL: {} of the set's {} pushes.** ", score.pushes, score.pushes_in_set);
    }
    let recalls = [("as they are introduced", &overall.recall_as_introduced), ("on reverts", &overall.recall)];
    if let Some((replay, percent)) = recalls.iter().find_map(|(replay, rate)| Some((replay, rate.per_hundred()?))) {
        lines += &format!("{tool} stops {percent:.0}% of real flaws {replay}");
        let Judged { needless, not_judged, .. } = &overall.stops;
        lines += &match (needless.per_hundred(), not_judged.per_hundred()) {
            (Some(needless), Some(open)) if open > 0.0 => {
                format!(", at {needless:.1} needless stops per 100 pushes and {open:.1} more that are not yet judged. ")
            }
            (Some(needless), _) => format!(", at {needless:.1} needless stops per 100 pushes. "),
            (None, _) => ". ".to_owned(),
        };
    }
    lines
        + if score.held_out {
            "This is a held-out set.\n"
        } else {
            "This is not a held-out set, so read it as tuned on.\n"
        }
}

/// The measures that at least one of `groups` has.
fn measured(groups: &[&Metrics]) -> Vec<Measure> {
    MEASURES.into_iter().filter(|(_, _, cell)| groups.iter().any(|metrics| cell(metrics) != NOT_MEASURED)).collect()
}

/// A row for each measure, and a column for each of `columns`.
pub fn overview(columns: &[(&str, &Metrics)]) -> String {
    let (titles, groups): (Vec<&str>, Vec<&Metrics>) = columns.iter().copied().unzip();
    let row =
        |(title, _, cell): Measure| std::iter::once(title.to_owned()).chain(groups.iter().map(|it| cell(it))).collect();
    markdown_table(&[&["Measure"], &titles[..]].concat(), &measured(&groups).into_iter().map(row).collect::<Vec<_>>())
}

fn notes(score: &Score) -> String {
    let mut notes = vec![
        format!("Set `{}`, seed {}; build `{}`.", score.set, score.seed, text::short(&score.build)),
        format!("Cases: {}. Repositories: {}. Pushes: {}.", score.cases, score.repositories, score.pushes),
        format!("Ranges are Wilson 95% intervals. Times are {}.", score.timing),
    ];
    if score.cases > 0 {
        notes.push(format!("Cases checked by a person: {} of {}.", score.human_checked, score.cases));
    }
    if score.human_disputed > 0 {
        notes.push(format!("Cases that a person disputes, still counted: {}.", score.human_disputed));
    }
    notes.extend(score.frozen.iter().map(|digest| format!("Frozen as `{}`.", text::short(digest))));
    notes.extend(score.not_counted.iter().map(|(case, why)| format!("Not counted: {case}: {why}.")));
    let short = |(repo, [count, quota]): (&String, &[usize; 2])| {
        format!("{repo} has only {count} of its {quota} ordinary commits.")
    };
    notes.extend(score.short_histories.iter().map(short));
    notes.iter().map(|note| format!("- {note}\n")).collect()
}

fn breakdown(title: &str, groups: &BTreeMap<String, Metrics>) -> String {
    let mut measures = measured(&groups.values().collect::<Vec<_>>());
    measures.retain(|&(_, by_group, _)| by_group);
    let row = |(label, metrics): (&String, &Metrics)| {
        let cells = measures.iter().map(|(_, _, cell)| cell(metrics).replace(NOT_MEASURED, "–"));
        std::iter::once(label.clone()).chain(cells).collect()
    };
    let head: Vec<&str> = std::iter::once(title).chain(measures.iter().map(|&(title, _, _)| title)).collect();
    markdown_table(&head, &groups.iter().map(row).collect::<Vec<_>>())
}

fn doubts(kinds: &[Doubts]) -> String {
    let row = |it: &Doubts| {
        let needless = it.real.total - it.real.hits;
        vec![it.kind.clone(), share(&it.real), needless.to_string(), it.not_judged.to_string()]
    };
    markdown_table(
        &["Kind of question", "Real", "Needless", "Not yet judged"],
        &kinds.iter().map(row).collect::<Vec<_>>(),
    )
}

fn clustered(rate: &Rate) -> String {
    rate.clustered.map_or(NOT_MEASURED.to_owned(), |ends| interval(ends, 0) + "%")
}

fn verdicts(judged: &Judged) -> String {
    let counts: Vec<String> = judged.by_verdict.iter().map(|(verdict, count)| format!("{verdict} {count}")).collect();
    if counts.is_empty() { NOT_MEASURED.to_owned() } else { counts.join(", ") }
}

fn share(rate: &Rate) -> String {
    // A rate with a miss in it must not read as 100%.
    scaled(rate, usize::from(rate.rate.is_some_and(|rate| (0.995..1.0).contains(&rate))), "%")
}

fn per_hundred(rate: &Rate) -> String {
    scaled(rate, 1, "")
}

fn scaled(rate: &Rate, decimals: usize, unit: &str) -> String {
    let (Some(value), Some(ends)) = (rate.rate, rate.wilson) else { return NOT_MEASURED.to_owned() };
    format!("{:.decimals$}{unit} ({}/{}; {})", value * 100.0, rate.hits, rate.total, interval(ends, decimals))
}

fn interval([low, high]: [f64; 2], decimals: usize) -> String {
    format!("{:.decimals$}–{:.decimals$}", low * 100.0, high * 100.0)
}

fn times(metrics: &Metrics) -> String {
    let both = metrics.median_ms.zip(metrics.p95_ms);
    both.map_or(NOT_MEASURED.to_owned(), |(median, slow)| format!("{median:.0} ms, {slow:.0} ms"))
}

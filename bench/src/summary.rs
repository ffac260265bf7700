//! A run's figures, as Markdown or JSON.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::results::Results;
use crate::score::{Metrics, Rate, Score};
use crate::text::{self, markdown_table};

const NOT_MEASURED: &str = "not measured";

#[derive(clap::Args)]
pub struct Style {
    /// Print JSON, not Markdown
    #[arg(long)]
    json: bool,
    /// Leave out the tables by family, language and framework
    #[arg(long, conflicts_with = "json")]
    brief: bool,
}

impl Style {
    pub fn print(&self, results: &Results) -> Result<()> {
        let score = Score::of(results);
        if self.json {
            return text::print(&serde_json::to_string_pretty(&score)?);
        }
        let mut blocks = vec![headline(&score), overview(&score), notes(&score)];
        if !self.brief {
            blocks.push(breakdown("Family", &score.by_family));
            blocks.push(breakdown("Language", &score.by_language));
            blocks.push(breakdown("Framework", &score.by_framework));
        }
        text::print(blocks.join("\n").trim_end())
    }
}

fn headline(score: &Score) -> String {
    let mut lines = String::new();
    if score.partial {
        lines += &format!("**PARTIAL: {} of the set's {} pushes.** ", score.pushes, score.pushes_in_set);
    }
    if let (Some(recall), Some(alarms)) = (score.overall.recall.rate, score.overall.false_alarms_per_100_pushes) {
        let percent = recall * 100.0;
        lines +=
            &format!("{} stops {percent:.0}% of real flaws, at {alarms:.1} false alarms per 100 pushes. ", score.tool);
    }
    lines
        + if score.held_out { "This is a held-out set.\n" } else { "This is a development set, not a held-out one.\n" }
}

fn overview(score: &Score) -> String {
    let columns: Vec<&Metrics> = std::iter::once(&score.overall).chain(score.by_kind.values()).collect();
    let row = |title: &str, cell: fn(&Metrics) -> String| -> Vec<String> {
        std::iter::once(title.to_owned()).chain(columns.iter().map(|metrics| cell(metrics))).collect()
    };
    let rows = [
        row("Recall", |metrics| share(&metrics.recall)),
        row("Recall, interval clustered by repository", |metrics| {
            metrics.recall.clustered.map_or(NOT_MEASURED.to_owned(), |ends| interval(ends, 0) + "%")
        }),
        row("Recall as new code", |metrics| share(&metrics.recall_as_new_code)),
        row("Precision", |metrics| share(&metrics.precision)),
        row("False alarms per 100 pushes", |metrics| per_hundred(&metrics.false_alarms)),
        row("Exploit-verified", |metrics| metrics.exploit_verified.to_owned()),
        row("Errors", |metrics| metrics.errors.to_string()),
        row("Time: median, 95th percentile", times),
    ];
    let head: Vec<&str> = ["Measure", "all"].into_iter().chain(score.by_kind.keys().map(String::as_str)).collect();
    markdown_table(&head, &rows)
}

fn notes(score: &Score) -> String {
    let mut notes = vec![
        format!("Set `{}`, seed {}; build `{}`.", score.set, score.seed, text::short(&score.build)),
        format!("Cases: {}. Repositories: {}. Pushes: {}.", score.cases, score.repositories, score.pushes),
        format!("Cases checked by a person: {} of {}.", score.human_checked, score.cases),
        format!("Ranges are Wilson 95% intervals. Times are {}.", score.timing),
    ];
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
    let row = |(label, metrics): (&String, &Metrics)| {
        let shares = [&metrics.recall, &metrics.recall_as_new_code, &metrics.precision].map(share);
        [std::slice::from_ref(label), &shares, &[per_hundred(&metrics.false_alarms), times(metrics)]].concat()
    };
    let head = [title, "Recall", "As new code", "Precision", "False alarms per 100", "Median, 95th"];
    markdown_table(&head, &groups.iter().map(row).collect::<Vec<_>>())
}

fn share(rate: &Rate) -> String {
    scaled(rate, 0, "%")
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

//! One web page that holds everything, loads nothing, and reads well with its script switched off.

mod drawing;
mod lines;

use std::collections::BTreeSet;

use base64::Engine;
use minijinja::{Environment, UndefinedBehavior, Value, context, escape_formatter};
use sha2::{Digest, Sha256};

use super::excerpt::Source;
use super::routes::{self, Matrix};
use super::summary::{Standing, describe_lift, gap_location};
use super::text::{clip, shown, word};
use super::{Report, Row, explain};
use crate::analysis::Step;
use crate::pipeline::Gap;
use crate::rules::catalogue::Severity;
use crate::triage::NOTICE;

const PAGE: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("filters.js");

/// The most characters that are quoted of a line's marked part, and of what stands on each side of it.
const LONGEST_QUOTE: usize = 200;

impl<'a> Report<'a> {
    pub(super) fn html(&self) -> String {
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        // Here, so that no value can reach the page without it.
        environment.set_formatter(|out, state, value| match value.as_str() {
            Some(text) if !value.is_safe() => escape_formatter(out, state, &shown(text).into()),
            _ => escape_formatter(out, state, value),
        });
        environment.render_named_str("page.html", PAGE, self.page()).expect("a test renders every part of the page")
            + "\n"
    }

    fn page(&self) -> Value {
        let outcome = self.outcome;
        let rows = self.ranked();
        let mut gaps: Vec<&Gap> = outcome.coverage.gaps().collect();
        gaps.sort_by_key(|gap| gap.expected);
        let severities = [Severity::Critical, Severity::High, Severity::Medium, Severity::Low];
        context! {
            style => inline(STYLE),
            script => inline(SCRIPT),
            version => env!("CARGO_PKG_VERSION"),
            verdict => self.verdict(),
            blocked => outcome.gate.blocked,
            extent => self.extent(),
            tip => &outcome.tip.name,
            bases => list(outcome.bases.iter().map(|base| &base.name)),
            notices => list(self.notices()),
            notice => NOTICE,
            tally => context! {
                stops => self.tally(Standing::Stops), open => self.tally(Standing::Open),
                old => self.tally(Standing::Old), closed => self.tally(Standing::Closed),
            },
            severities => list(severities.iter().map(word)),
            rules => list(rows.iter().map(|row| &row.finding.rule).collect::<BTreeSet<_>>()),
            findings => list(rows.iter().map(|row| self.card(row))),
            lifted => list(outcome.gate.lifted.iter().map(|it| context! { key => it.key.clone(), text => describe_lift(it) })),
            matrix => matrix(&Matrix::new(outcome)),
            model => drawing::draw(&outcome.tip.model, &self.rows),
            gaps => list(gaps.iter().map(|gap| context! { place => gap_location(gap), reason => &gap.reason, expected => gap.expected })),
        }
    }

    fn card(&self, row: &Row<'a>) -> Value {
        let finding = row.finding;
        let mut facts = row.facts();
        facts.extend(row.why_new().map(|reason| ("new", reason)));
        let step = |step: &Step| {
            context! {
                role => word(&step.role),
                note => &step.note,
                place => format!("{}:{}", step.place.path, step.place.span.line),
                lines => self.sources.of(row, &step.place).map(|source| quote(&source, step)),
            }
        };
        context! {
            hex => &finding.identity.hex,
            key => &row.assessment.key,
            rule => &finding.rule,
            title => self.title(finding),
            severity => word(&finding.severity),
            standing => word(&row.standing()),
            disposition => row.assessment.disposition.as_str(),
            entry => finding.entry.as_ref().map(|entry| entry.label()),
            place => row.location(),
            message => &finding.message,
            fix => &finding.fix,
            decide => row.decide_command(),
            steps => list(row.steps().iter().map(step)),
            facts => list(facts),
            argument => list(explain::argument(row.assessment)),
        }
    }
}

fn list<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Value {
    items.into_iter().map(Into::into).collect::<Vec<Value>>().into()
}

/// Our own style or script, with the hash by which the page's security policy allows it and no other.
fn inline(text: &str) -> Value {
    // A browser hashes what it parsed, in which every line ends alike.
    let text = text.replace("\r\n", "\n");
    let hash = base64::prelude::BASE64_STANDARD.encode(Sha256::digest(&text));
    context! { hash => Value::from_safe_string(hash), text => Value::from_safe_string(text) }
}

fn quote(source: &Source, step: &Step) -> Value {
    list(source.lines_of(step).map(|number| {
        let (line, covered) = (source.line(number), source.covered(number, step.place.span));
        let before = &line[..covered.start];
        let before = match before.char_indices().nth_back(LONGEST_QUOTE) {
            Some((start, _)) => format!("...{}", &before[start..]),
            None => before.to_owned(),
        };
        let (marked, after) = (clip(&line[covered.clone()], LONGEST_QUOTE), clip(&line[covered.end..], LONGEST_QUOTE));
        context! { number, before, marked, after }
    }))
}

fn matrix(matrix: &Matrix) -> Value {
    let change = |pair: &routes::Pair| {
        context! { what => pair.describe(), lost => pair.lost().next().is_some(), cells => list(pair.cells()) }
    };
    context! {
        heads => list(routes::HEADS.map(str::to_lowercase)),
        rows => list(matrix.entries.iter().map(|entry| list(routes::cells(entry)))),
        changes => list(matrix.changes.iter().flatten().map(change)),
    }
}

//! The findings of the page, a card for each group, and its questions.

use std::collections::BTreeMap;

use minijinja::{Value, context};

use super::list;
use crate::analysis::Step;
use crate::report::excerpt::Source;
use crate::report::{Report, Row, explain};
use crate::rules::catalogue::Severity;
use crate::text::{clip, word};
use crate::triage::NOTICE;

/// The most characters that are quoted of a line's marked part, and of what stands on each side of it.
const LONGEST_QUOTE: usize = 200;

impl<'a> Report<'a> {
    pub(super) fn cards(&self) -> Value {
        let rows = self.ranked();
        let (folded, shown): (Vec<Row>, Vec<Row>) = rows.iter().partition(|row| self.is_folded(row));
        let severities = [Severity::Critical, Severity::High, Severity::Medium, Severity::Low];
        context! {
            count => rows.len(),
            shown => list(shown.iter().map(|row| self.card(row))),
            folded => list(folded.iter().map(|row| self.card(row))),
            about_folded => self.folded(),
            notice => NOTICE,
            files => options(rows.iter().map(|row| row.finding.place.path.as_str())),
            rules => options(rows.iter().map(|row| row.finding.rule.as_str())),
            dispositions => options(rows.iter().map(|row| row.assessment.disposition.as_str())),
            severities => list(severities.iter().map(|severity| (word(severity), word(severity)))),
        }
    }

    pub(super) fn asked(&self) -> Value {
        let question = |row: &Row<'a>| {
            context! {
                hex => &row.finding.identity.hex,
                title => self.title(row.finding),
                place => row.location(),
                doubt => row.doubt(),
            }
        };
        let (folded, shown): (Vec<Row>, Vec<Row>) = self.questions().into_iter().partition(|row| self.is_folded(row));
        context! { shown => list(shown.iter().map(question)), folded => list(folded.iter().map(question)) }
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
        let fellow = |fellow: &Row| context! { hex => &fellow.finding.identity.hex, text => fellow.beside(row) };
        context! {
            hex => &finding.identity.hex,
            key => &row.assessment.key,
            rule => &finding.rule,
            title => self.title(finding),
            severity => word(&finding.severity),
            standing => word(&row.standing()),
            is_question => row.question.is_some(),
            disposition => row.assessment.disposition.as_str(),
            entry => finding.entry.as_ref().map(|entry| entry.label()),
            file => &finding.place.path,
            place => row.location(),
            message => &finding.message,
            doubt => finding.verdict.doubt.as_ref().map(|doubt| doubt.sentence.as_str()),
            fix => &finding.fix,
            decide => self.decide_command(row),
            fellows => list(self.fellows(row).iter().map(fellow)),
            steps => list(row.steps().iter().map(step)),
            facts => list(facts),
            argument => list(explain::argument(row.assessment, false)),
        }
    }
}

/// The choices of a filter: each value, and a label that says how many have it.
pub(super) fn options<'v>(values: impl Iterator<Item = &'v str>) -> Value {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    values.for_each(|value| *counts.entry(value).or_default() += 1);
    list(counts.into_iter().map(|(value, count)| (value, format!("{value} ({count})"))))
}

fn quote(source: &Source, step: &Step) -> Value {
    let indentation = source.lines_of(step).filter_map(|number| source.line(number).find(|c| c != ' ')).min();
    list(source.lines_of(step).map(|number| {
        let (line, covered) = (source.line(number), source.covered(number, step.place.span));
        let before = &line[indentation.unwrap_or(0).min(covered.start)..covered.start];
        let before = match before.char_indices().nth_back(LONGEST_QUOTE) {
            Some((start, _)) => format!("...{}", &before[start..]),
            None => before.to_owned(),
        };
        let (marked, after) = (clip(&line[covered.clone()], LONGEST_QUOTE), clip(&line[covered.end..], LONGEST_QUOTE));
        context! { number, before, marked, after }
    }))
}

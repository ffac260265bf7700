//! The short forms that an editor and a coding agent are given.

use anstream::adapter::strip_str;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::excerpt::Sources;
use super::explain::{argument, fields};
use super::markdown::prose;
use super::summary::Standing;
use super::{Options, Report, Row, json};
use crate::pipeline::Outcome;
use crate::text::shown;
use crate::triage::NOTICE;

impl<'a> Report<'a> {
    /// It quotes no line under `@shield`, and does not offer the command that overrules a finding.
    pub fn for_an_agent(outcome: &'a Outcome) -> Self {
        Self {
            sources: Sources::shielded(&outcome.tip),
            is_for_an_agent: true,
            ..Self::new(outcome, Options::default())
        }
    }

    /// One finding for a hover: the verdict, and apart from it the assessment.
    pub fn hover(&self, index: usize, as_markdown: bool) -> String {
        let row = &self.rows[index];
        let mut facts = row.facts();
        facts.extend(row.entitle_command().map(|command| ("if it is meant", command)));
        facts.extend(row.why_new().map(|reason| ("new", reason)));
        facts.extend([("fix", row.finding.fix.clone()), ("key", row.assessment.key.clone())]);
        let sections = [("Verdict", facts), ("Assessment", argument(row.assessment, self.is_for_an_agent))];
        let (title, message) = (self.title(row.finding), &row.finding.message);
        if !as_markdown {
            let sections = sections.map(|(name, values)| fields(name, values)).join("\n");
            return format!("{}: {}\n\n{}\n{NOTICE}\n", shown(title), shown(message), strip_str(&sections));
        }
        let item = |(name, value): (&str, String)| format!("- *{name}*: {}\n", prose(&value));
        let sections = sections
            .map(|(name, values)| format!("### {name}\n\n{}", values.into_iter().map(item).collect::<String>()));
        format!("**{}**: {}\n\n{}\n{NOTICE}\n", prose(title), prose(message), sections.join("\n"))
    }

    /// A record for each group of findings that a change adds, the gravest first.
    pub fn agent_findings(&self) -> Vec<Value> {
        let is_listed = |row: &Row| self.options.all || matches!(row.standing(), Standing::Stops | Standing::Open);
        let record = |row: Row<'a>| {
            let mut record = json!(json::Finding::of(&row));
            record["stops"] = json!(row.stops);
            record["disposition"] = json!(row.assessment.disposition);
            record["same_flaw_at"] = json!(self.fellow_lines(&row).iter().map(|line| shown(line)).collect::<Vec<_>>());
            record
        };
        self.ranked().into_iter().filter(is_listed).map(record).collect()
    }

    /// What there is to say of a change, beside its findings and its questions.
    pub fn digest(&self) -> Value {
        let summary: Vec<String> = [self.verdict(), self.extent()].into_iter().chain(self.others()).collect();
        json!({
            "version": 1,
            "summary": summary.join("; "),
            "blocked": self.outcome.gate.blocked,
            "lifted": self.outcome.gate.lifted,
            "not_analysed": self.changed_gaps(),
            "notices": self.notices(),
        })
    }

    /// The index of the finding by which each group is shown, with those of its other members.
    pub fn shown_groups(&self) -> Vec<(usize, Vec<usize>)> {
        let indices: FxHashMap<&str, usize> =
            self.rows.iter().map(|row| row.assessment.key.as_str()).zip(0..).collect();
        let index = |row: &Row| indices[row.assessment.key.as_str()];
        self.ranked().iter().map(|row| (index(row), self.fellows(row).iter().map(index).collect())).collect()
    }
}

//! The short forms that an editor and a coding agent are given.

use anstream::adapter::strip_str;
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
        let sections = [("Verdict", facts), ("Assessment", argument(row.assessment))];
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

    /// What a change adds, cut to `limit` findings so that it fits a model's context.
    pub fn digest(&self, limit: usize) -> Value {
        let is_listed = |row: &Row| self.options.all || matches!(row.standing(), Standing::Stops | Standing::Open);
        let listed: Vec<Row> = self.ranked().into_iter().filter(is_listed).collect();
        let record = |row: &Row<'a>| {
            let mut record = json!(json::Finding::of(row));
            record["stops"] = json!(row.stops);
            record["disposition"] = json!(row.assessment.disposition);
            record["same_flaw_at"] = json!(self.fellow_lines(row).iter().map(|line| shown(line)).collect::<Vec<_>>());
            record
        };
        let summary: Vec<String> = [self.verdict(), self.extent()].into_iter().chain(self.others()).collect();
        json!({
            "version": 1,
            "summary": summary.join("; "),
            "blocked": self.outcome.gate.blocked,
            "findings": listed.iter().take(limit).map(record).collect::<Vec<_>>(),
            "findings_past_limit": listed.len().saturating_sub(limit),
            "questions": self.agent_questions(limit),
            "lifted": self.outcome.gate.lifted,
            "not_analysed": self.changed_gaps().into_iter().enumerate().filter(|(at, gap)| *at < limit || !gap.expected).map(|it| it.1).collect::<Vec<_>>(),
            "notices": self.notices(),
        })
    }
}

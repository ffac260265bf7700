//! One finding in full: its trace, the argument about it, and its fix.

use super::diagnostic::PROSE_WIDTH;
use super::{Report, Row};
use crate::analysis::Lesson;
use crate::text::{BOLD, printable, shown, word, wrap};
use crate::triage::{Assessment, Item, MinPrivilege, NOTICE};

impl Report<'_> {
    /// The finding at this index of the tip's findings.
    pub fn explain(&self, index: usize) -> String {
        let row = &self.rows[index];
        let mut parts = vec![self.diagnostic(&[*row])];
        let mut facts = vec![("found in", self.outcome.tip.name.clone())];
        facts.extend(row.facts());
        parts.push(fields("Verdict", facts));
        parts.push(fields("Assessment", argument(row.assessment, self.is_for_an_agent)));
        if let Some(rule) = self.outcome.rules.catalogue().get(&row.finding.rule) {
            let more = format!("{} `bugb explain {}` has examples.", rule.description, rule.id);
            parts.push(format!(
                "{BOLD}{}{BOLD:#}\n{}\n",
                shown(&rule.title),
                textwrap::indent(&wrap(&more, PROSE_WIDTH), "  ")
            ));
        }
        parts.push(wrap(NOTICE, PROSE_WIDTH) + "\n");
        parts.join("\n")
    }
}

/// The row that settles a finding, as a file to save at `path`.
pub fn lesson(lesson: &Lesson, path: &str) -> String {
    let (function, claim) = (shown(&lesson.function), &lesson.claim);
    let advice = format!(
        "This hangs on `{function}`, which bugb did not understand. If you have read it, and it {claim}, save this as \
         {path}. bugb has tried the row, and the finding then goes. The push that adds it lists it as a lift."
    );
    let model: String = lesson.model.lines().map(|line| format!("{}\n", printable(line))).collect();
    let [advice, model] = [(wrap(&advice, PROSE_WIDTH), "  "), (model, "    ")].map(|it| textwrap::indent(&it.0, it.1));
    format!("\n{BOLD}Teach bugb{BOLD:#}\n{advice}\n\n{model}")
}

pub(super) fn fields(title: &str, fields: Vec<(&str, String)>) -> String {
    const NAME_WIDTH: usize = 18;
    let field = |(name, value): (&str, String)| {
        let value = wrap(&value, PROSE_WIDTH - NAME_WIDTH).replace('\n', &format!("\n  {:NAME_WIDTH$}", ""));
        format!("  {name:NAME_WIDTH$}{value}\n")
    };
    format!("{BOLD}{title}{BOLD:#}\n{}", fields.into_iter().map(field).collect::<String>())
}

impl Row<'_> {
    /// What was measured, beside the trace, as names and values.
    pub(super) fn facts(&self) -> Vec<(&'static str, String)> {
        let finding = self.finding;
        let mut facts = vec![("status", self.verdict())];
        if let Some(entry) = &finding.entry {
            facts.push(("entry point", format!("{} ({})", entry.label(), entry.framework)));
            let guards = finding
                .guards
                .iter()
                .map(|guard| format!("{} ({})", super::routes::describe(guard), word(&guard.kind)));
            facts.push(("guards", list_or(guards, "none seen")));
        }
        facts.push(("gate", self.gate_reason()));
        facts
    }
}

/// The assessment as names and values. An agent is not given the step that ends in `bugb decide`.
pub(super) fn argument(assessment: &Assessment, is_for_an_agent: bool) -> Vec<(&'static str, String)> {
    let severity = &assessment.severity_by_config;
    let mut fields = vec![
        ("disposition", format!("{}: {}", assessment.disposition.as_str(), assessment.reason)),
        ("decided by", assessment.decided_by.clone()),
    ];
    fields.extend(assessment.lifted_by.iter().map(|lift| ("lifted", format!("{} ({})", lift.reason, lift.at))));
    fields.extend(assessment.citation.iter().map(|citation| ("citation", citation.clone())));
    fields.extend(assessment.conflicts.iter().map(|conflict| ("conflict", conflict.clone())));
    fields.extend([("objection", assessment.rebuttal.clone()), ("against that", assessment.counter_argument.clone())]);
    let against: Vec<&str> = assessment.rubric_failed.iter().map(|item| item.as_str()).collect();
    let title = if assessment.is_closed() { "closed by" } else { "against reporting" };
    fields.extend((!against.is_empty()).then(|| (title, against.join(", "))));
    let steps = assessment.next_steps.iter().filter(|it| !(is_for_an_agent && it.item == Item::AlreadyKnown));
    fields.extend(steps.map(|it| ("unresolved", format!("{}: {}", it.item.as_str(), it.step))));
    fields.extend([
        ("least privilege", privilege(&assessment.min_privilege)),
        ("severity", format!("{} by default; hardened: {}", word(&severity.default), word(&severity.hardened))),
        ("draft CVSS", format!("{:.1} {}", assessment.cvss.score, assessment.cvss.vector)),
    ]);
    fields.extend(
        assessment
            .opinion
            .iter()
            .map(|opinion| ("second opinion", format!("{}: {}", opinion.language_model, opinion.reason))),
    );
    fields
}

fn privilege(privilege: &MinPrivilege) -> String {
    let role = if privilege.role.is_empty() { String::new() } else { format!(", role {}", privilege.role) };
    let measured = if privilege.measured { "measured" } else { "not measured" };
    format!(
        "{}{role} ({measured}, from {}). {}",
        privilege.profile,
        word(&privilege.source),
        privilege.missing_experiment
    )
}

fn list_or(items: impl Iterator<Item = String>, otherwise: &str) -> String {
    Some(items.collect::<Vec<_>>().join(", ")).filter(|list| !list.is_empty()).unwrap_or_else(|| otherwise.to_owned())
}

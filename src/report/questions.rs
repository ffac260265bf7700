//! The questions of a run: each is a place, and what bugb could not show there.

use rustc_hash::FxHashSet;
use serde_json::{Value, json};

use super::excerpt::Sources;
use super::markdown::{code, prose};
use super::{Report, Row};
use crate::analysis::DoubtKind;
use crate::text::{DOUBTFUL, clip, count, shown};
use crate::triage::{Item, entitling_role};

/// The most questions that a push prints.
const MOST_ASKED: usize = 3;
const LONGEST_LINE: usize = 200;

impl<'a> Report<'a> {
    /// One row for each place that is asked about, the most important first.
    pub(super) fn questions(&self) -> Vec<Row<'a>> {
        let mut rows: Vec<Row> = self.rows.iter().copied().filter(|row| row.question.is_some()).collect();
        rows.sort_by_key(|row| row.question);
        let mut places = FxHashSet::default();
        rows.retain(|row| places.insert((&row.finding.rule, &row.finding.place)));
        rows
    }

    /// Two lines for each of the first questions of a push.
    pub(super) fn terminal_questions(&self) -> String {
        // With no base every doubtful finding is new, and the list of findings says enough.
        let is_change = self.options.push || !self.outcome.bases.is_empty();
        let rows = if is_change { self.questions() } else { Vec::new() };
        let most = if self.options.all { usize::MAX } else { MOST_ASKED };
        let lines = |row: &Row| {
            let (place, finding) = (shown(&row.location()), row.finding);
            let head = format!("{DOUBTFUL}question{DOUBTFUL:#}: {place}: {} ({})", finding.rule, finding.identity.hex);
            let offer =
                row.entitle_command().map(|command| format!(" If it is meant: `{command}`")).unwrap_or_default();
            format!("{head}\n  {}{offer}\n", shown(row.doubt()))
        };
        let mut text: String = rows.iter().take(most).map(lines).collect();
        if rows.len() > most {
            text += &format!("... and {} in findings.json.\n", count(rows.len() - most, "more question"));
        }
        text
    }

    pub(super) fn markdown_questions(&self) -> Vec<String> {
        let item = |row: &Row| {
            let (place, finding) = (code(&row.location()), row.finding);
            let offer =
                row.entitle_command().map(|command| format!(" If it is meant: {}", code(&command))).unwrap_or_default();
            format!("{place}, {} ({}): {}{offer}", code(&finding.rule), code(&finding.identity.hex), prose(row.doubt()))
        };
        self.questions().iter().map(item).collect()
    }

    /// Each question with the code that would settle it, so that an agent need not search for that.
    pub fn agent_questions(&self) -> Vec<Value> {
        let sources = Sources::shielded(&self.outcome.tip);
        let record = |row: &Row| {
            let spans = row.finding.readings().into_iter().filter_map(|reading| {
                let (place, source) = (&reading.step.place, sources.of(row, &reading.step.place)?);
                let lines: Vec<String> = (reading.line..=reading.end_line).map(|number| clip(&source.line(number), LONGEST_LINE).into_owned()).collect();
                Some(json!({"role": reading.step.role, "path": place.path, "line": reading.line, "end_line": reading.end_line, "code": lines.join("\n")}))
            });
            let finding = row.finding;
            json!({
                "key": row.assessment.key, "rule": finding.rule, "path": finding.place.path, "line": finding.place.span.line,
                "doubt": shown(row.doubt()), "spans": spans.collect::<Vec<_>>(),
            })
        };
        self.questions().iter().map(record).collect()
    }
}

impl<'a> Row<'a> {
    /// The command that records that one kind of caller is meant to have this power, where no other kind has it.
    pub(super) fn entitle_command(&self) -> Option<String> {
        let (hex, doubt) = (&self.finding.identity.hex, self.finding.verdict.doubt.as_ref());
        let is_unnamed = self.assessment.unresolved.contains(&Item::EntitledPrincipal);
        let actor = match doubt.map(|doubt| doubt.kind) {
            Some(DoubtKind::Privilege) => "ROLE",
            None if is_unnamed => entitling_role(self.finding)?,
            _ => return None,
        };
        Some(format!("bugb entitle propose {hex} --actor {actor} --capability NAME --reason \"...\""))
    }

    /// What bugb could not show. A finding that is certain, and only too slight to stop a push, says what it is.
    pub(super) fn doubt(&self) -> &'a str {
        self.finding.verdict.doubt.as_ref().map_or(&self.finding.message, |doubt| &doubt.sentence)
    }
}

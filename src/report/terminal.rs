//! A run's report for a terminal. Its colour is stripped on the way to anything else.

use rustc_hash::{FxHashMap, FxHashSet};

use super::summary::{Standing, gap_location};
use super::{Report, Row};
use crate::analysis::Step;
use crate::text::{BAD, BOLD, DOUBTFUL, GOOD, count, shown, table, word};
use crate::triage::Route;

/// The most findings that are shown with their source, and the most lines in each list.
const MOST_SHOWN: usize = 10;

impl<'a> Report<'a> {
    pub(super) fn terminal(&self) -> String {
        let (detailed, brief): (Vec<Row>, Vec<Row>) = self.ranked().into_iter().partition(|row| self.is_detailed(row));
        let groups = by_sink(&detailed, self.limit());
        let mut parts: Vec<String> = groups.iter().map(|group| self.diagnostic(group)).collect();
        let left_out = detailed.len() - groups.iter().map(Vec::len).sum::<usize>();
        if left_out > 0 {
            parts.push(format!("... and {}. `{}` shows every one.\n", count(left_out, "more finding"), self.listing()));
        }
        parts.push(self.list(brief.into_iter().filter(|row| self.is_listed(row)).collect()));
        let folded = self.folded().filter(|_| !self.options.push);
        parts
            .extend(folded.map(|folded| format!("Folded away: {}. `{}` lists all.\n", shown(&folded), self.listing())));
        parts.push(self.remarks() + &self.last_line());
        parts.retain(|part| !part.is_empty());
        parts.join("\n") + &self.terminal_questions()
    }

    pub(super) fn limit(&self) -> usize {
        if self.options.all { usize::MAX } else { MOST_SHOWN }
    }

    fn is_detailed(&self, row: &Row) -> bool {
        let surfaces = row.assessment.route == Route::Surface && row.finding.new && row.finding.can_stop;
        row.stops || (surfaces && !self.options.push && !self.is_folded(row))
    }

    fn is_listed(&self, row: &Row) -> bool {
        self.options.all || (row.standing() == Standing::Open && !self.options.push && !self.is_folded(row))
    }

    fn listing(&self) -> String {
        shown(&self.command("triage --all"))
    }

    /// One line for each finding.
    fn list(&self, rows: Vec<Row<'a>>) -> String {
        if rows.is_empty() {
            return String::new();
        }
        let cells = |row: &Row| {
            let finding = row.finding;
            let standing = if row.standing() == Standing::Old { "old, " } else { "" };
            vec![
                finding.identity.hex.clone(),
                word(&finding.severity),
                word(&finding.verdict.confidence),
                finding.rule.clone(),
                format!("{standing}{}", row.assessment.disposition.as_str()),
                row.location(),
            ]
        };
        let heads = ["KEY", "SEVERITY", "CONFIDENCE", "RULE", "DISPOSITION", "WHERE"];
        let listed = table(&heads, rows.iter().take(self.limit()).map(cells));
        let explain = shown(&self.command("explain KEY"));
        format!("{listed}{}`{explain}` shows one in full.\n", self.overflow(rows.len()))
    }

    fn overflow(&self, total: usize) -> String {
        match total.saturating_sub(self.limit()) {
            0 => String::new(),
            more => format!("... and {more} more, which `{}` lists.\n", self.listing()),
        }
    }

    /// What was lifted, what was not analysed or read, and the run's notices.
    fn remarks(&self) -> String {
        let remark = |name: &str, text: String| format!("{DOUBTFUL}{name}{DOUBTFUL:#}: {}\n", shown(&text));
        let mut text = String::new();
        for (key, lift) in self.lifts() {
            text += &match key {
                Some(key) => remark("lifted", format!("{key}, {lift}")),
                None => remark("switched off", lift),
            };
        }
        let is_weaker = |row: &Row| row.standing() == Standing::Open && row.steps().iter().any(Step::tells_of_loss);
        let weaker: Vec<_> = self.ranked().into_iter().filter(is_weaker).collect();
        for row in weaker.iter().take(self.limit()) {
            text += &remark("weaker guard", format!("{}: {}", row.location(), row.finding.message));
        }
        text += &self.overflow(weaker.len());
        let mut gaps = self.changed_gaps();
        gaps.retain(|gap| !(gap.expected && self.options.push));
        for gap in gaps.iter().take(self.limit()) {
            text += &remark("not analysed", format!("{}: {}", gap_location(gap), gap.reason));
        }
        text += &self.overflow(gaps.len());
        let ignored = self.ignored_records();
        text.extend(ignored.iter().take(self.limit()).map(|record| remark("ignored", record.clone())));
        text += &self.overflow(ignored.len());
        text.extend(self.broken_model().into_iter().map(|line| remark("threat model", line)));
        text.extend(self.run_notices().into_iter().map(|notice| remark("note", notice)));
        text
    }

    /// All that a clean push prints.
    fn last_line(&self) -> String {
        let gate = &self.outcome.gate;
        let style = match (gate.blocked, gate.keys.is_empty() && self.outcome.coverage.blind_spots().next().is_none()) {
            (true, _) => BAD,
            (false, true) => GOOD,
            (false, false) => DOUBTFUL,
        };
        let mut facts = vec![self.extent()];
        facts.extend(self.others());
        let passed_over: Vec<_> = self.changed_gaps().into_iter().filter(|gap| gap.expected).collect();
        if let (true, [first, rest @ ..]) = (self.options.push, passed_over.as_slice()) {
            let more = if rest.is_empty() { String::new() } else { format!(", and {} more", rest.len()) };
            facts.push(format!("not analysed: {}, {}{more}", gap_location(first), first.reason));
        }
        let blind: FxHashSet<_> = self.outcome.coverage.blind_spots().map(|gap| &gap.path).collect();
        if !blind.is_empty() {
            facts.push(format!("{} not wholly analysed", count(blind.len(), "file")));
        }
        if let Some(folder) = self.folder.as_ref().filter(|_| self.rows.iter().any(|row| row.finding.new)) {
            facts.push(format!("details in {}/", folder.trim_end_matches('/')));
        }
        format!("{style}bugb{style:#}: {BOLD}{}{BOLD:#} ({})\n", self.verdict(), shown(&facts.join("; ")))
    }
}

/// At most `limit` of the rows, in groups that share a sink. Every sink is shown once before any is shown twice.
pub(super) fn by_sink<'a>(rows: &[Row<'a>], limit: usize) -> Vec<Vec<Row<'a>>> {
    let mut groups: Vec<Vec<Row>> = Vec::new();
    let mut positions = FxHashMap::default();
    let mut turns = Vec::new();
    for row in rows {
        let position = *positions.entry((row.stops, &row.finding.rule, &row.finding.place)).or_insert(groups.len());
        if position == groups.len() {
            groups.push(Vec::new());
        }
        turns.push((!row.stops, groups[position].len(), position));
        groups[position].push(*row);
    }
    turns.sort_unstable();
    for &(_, turn, position) in turns.iter().skip(limit) {
        groups[position].truncate(turn);
    }
    groups.retain(|group| !group.is_empty());
    groups
}

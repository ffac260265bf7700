//! Shows each group of findings once, by the member that matters most.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::summary::describe_lift;
use super::{Report, Row};
use crate::analysis::StepRole;
use crate::text::count;

/// The members of each group in the order in which they deserve attention, and the groups in that of their first.
pub(super) struct Groups<'a> {
    members: Vec<Vec<Row<'a>>>,
    by_name: FxHashMap<&'a str, usize>,
}

impl<'a> Groups<'a> {
    pub fn of(rows: &[Row<'a>]) -> Self {
        let mut rows = rows.to_vec();
        rows.sort_by_key(|row| {
            let Row { finding, assessment, stops, .. } = row;
            let standing = (*stops, !assessment.is_closed(), finding.new, finding.can_stop);
            Reverse((standing, finding.severity, finding.verdict.confidence, finding.entry.is_some()))
        });
        let (mut members, mut by_name) = (Vec::<Vec<Row>>::new(), FxHashMap::default());
        for row in rows {
            let at = *by_name.entry(row.group).or_insert(members.len());
            match members.get_mut(at) {
                Some(group) => group.push(row),
                None => members.push(vec![row]),
            }
        }
        Self { members, by_name }
    }
}

impl<'a> Report<'a> {
    /// One row for each group, in the order in which they deserve attention.
    pub(super) fn ranked(&self) -> Vec<Row<'a>> {
        self.groups.members.iter().map(|group| group[0]).collect()
    }

    /// The other members of a row's group.
    pub(super) fn fellows(&self, row: &Row) -> Vec<Row<'a>> {
        let group = &self.groups.members[self.groups.by_name[row.group]];
        group.iter().copied().filter(|other| !std::ptr::eq(other.finding, row.finding)).collect()
    }

    /// The key, if any, and the sentence of each lift. Members of a group that are lifted for one reason share one.
    pub(super) fn lifts(&self) -> Vec<(Option<&'a str>, String)> {
        let groups: FxHashMap<&str, &str> = self.rows.iter().map(|row| (&row.assessment.key[..], row.group)).collect();
        let (mut lifts, mut positions) = (Vec::new(), FxHashMap::default());
        for (index, lifted) in self.outcome.gate.lifted.iter().enumerate() {
            let group = lifted.key.as_deref().and_then(|key| groups.get(key)).ok_or(index);
            let at = *positions.entry((group, &lifted.lift.reason)).or_insert(lifts.len());
            match lifts.get_mut(at) {
                Some((_, more)) => *more += 1,
                None => lifts.push((lifted, 0)),
            }
        }
        let with =
            |more| if more > 0 { format!("with {} of its group, ", count(more, "other")) } else { String::new() };
        lifts.into_iter().map(|(lifted, more)| (lifted.key.as_deref(), with(more) + &describe_lift(lifted))).collect()
    }

    /// A line for each of the first other members of a row's group, and one for the rest.
    pub(super) fn fellow_lines(&self, row: &Row) -> Vec<String> {
        const MOST_NAMED: usize = 5;
        let (fellows, most) = (self.fellows(row), if self.options.all { usize::MAX } else { MOST_NAMED });
        let mut lines: Vec<String> = fellows.iter().take(most).map(|fellow| fellow.beside(row)).collect();
        if fellows.len() > most {
            lines.push(format!("and {} more, which findings.json lists", fellows.len() - most));
        }
        lines
    }
}

impl Row<'_> {
    /// What tells it from the member by which its group is shown.
    pub(super) fn beside(&self, shown: &Row) -> String {
        let finding = self.finding;
        let mut parts: Vec<String> = finding.entry.iter().map(|entry| entry.label()).collect();
        parts.extend(self.source_note().filter(|note| Some(note) != shown.source_note().as_ref()));
        parts.extend((self.standing() != shown.standing()).then(|| self.gate_reason()));
        format!("{} ({})", parts.join(", "), finding.identity.hex)
    }

    fn source_note(&self) -> Option<String> {
        let source = self.finding.verdict.trace.iter().find(|step| step.role == StepRole::Source);
        source.map(|step| step.note.clone())
    }
}

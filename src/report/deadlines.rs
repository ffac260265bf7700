//! Every report with where it stands, the overdue ones first.

use jiff::Timestamp;
use serde::Serialize;

use crate::disclosure::cases::{Case, Cases};
use crate::disclosure::timeline::EventKind;
use crate::text;

const VERSION: u32 = 1;

#[derive(Serialize)]
struct Report<'a> {
    key: &'a str,
    #[serde(skip)]
    hex: &'a str,
    title: String,
    /// `draft`, or the furthest event.
    state: String,
    submitted: Option<Timestamp>,
    channel: Option<&'a str>,
    overdue: bool,
    due: Vec<Due>,
}

#[derive(Serialize)]
struct Due {
    event: &'static str,
    at: Timestamp,
    overdue: bool,
}

impl<'a> Report<'a> {
    fn of(case: &'a Case, now: Timestamp) -> Self {
        let timeline = &case.timeline;
        let due = |(kind, at): (EventKind, _)| Due { event: kind.label(), at, overdue: at < now };
        let due: Vec<Due> = timeline.deadlines().into_iter().map(due).collect();
        let furthest = timeline.events.iter().map(|event| event.event).max_by_key(|kind| *kind as u8);
        Self {
            key: &case.subject.key,
            hex: &case.subject.hex,
            title: case.subject.heading(),
            state: furthest.map_or("draft".into(), |kind| text::word(&kind)),
            submitted: timeline.submitted(),
            channel: case.statement.channel.as_deref(),
            overdue: due.iter().any(|due| due.overdue),
            due,
        }
    }

    /// All that is overdue, or else what is due next.
    fn awaited(&self) -> String {
        let late = self.due.iter().filter(|due| due.overdue);
        let late: Vec<_> = late.map(|due| format!("{} overdue since {}", due.event, due.at.strftime("%F"))).collect();
        match self.due.iter().min_by_key(|due| due.at) {
            Some(next) if late.is_empty() => format!("{} due {}", next.event, next.at.strftime("%F")),
            _ => late.join("; "),
        }
    }
}

fn reports(cases: &Cases, now: Timestamp) -> Vec<Report<'_>> {
    let mut reports: Vec<_> = cases.cases.iter().map(|case| Report::of(case, now)).collect();
    reports.sort_by_key(|report| report.due.iter().map(|due| due.at).min().unwrap_or(Timestamp::MAX));
    reports
}

pub fn json(cases: &Cases, now: Timestamp) -> String {
    text::json(&serde_json::json!({"version": VERSION, "reports": reports(cases, now)}))
}

pub fn table(cases: &Cases, now: Timestamp) -> String {
    let reports = reports(cases, now);
    if reports.is_empty() {
        return "No reports. `bugb disclose KEY` drafts one.\n".into();
    }
    let row = |report: &Report| vec![report.hex.into(), report.state.clone(), report.title.clone(), report.awaited()];
    let table = text::table(&["Key", "State", "Finding", "Awaited (UTC)"], reports.iter().map(row));
    match reports.iter().filter(|report| report.overdue).count() {
        0 => table,
        late => format!("{table}Something is overdue in {late} of {}.\n", text::count(reports.len(), "report")),
    }
}

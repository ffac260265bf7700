//! The files in which people record their acts: decisions, and the ledger of entitlements.

use super::damaged::Damaged;
use super::decision::{self, Decision};
use super::ledger::{self, Ledger};
use crate::repo::Snapshot;
use crate::syntax::{self, ir::Span};
use crate::threats::{Level, Problem};

#[derive(Clone, Debug, Default)]
pub struct Records {
    pub decisions: Vec<Decision>,
    /// `None` when the project keeps no ledger. A damaged one counts as empty, so it accepts nothing.
    pub ledger: Option<Ledger>,
    /// The files that are damaged. They lift nothing.
    pub problems: Vec<Problem>,
}

impl Records {
    pub fn of(snapshot: &Snapshot) -> Self {
        let decisions = snapshot.under(decision::FOLDER).iter().filter(|file| file.path.ends_with(".toml"));
        let files = decisions.chain(snapshot.file(ledger::FILE));
        snapshot.prefetch(files.clone());
        let mut records = Self::default();
        for file in files {
            let path = &file.path;
            let text = snapshot.read(file).map(|bytes| syntax::decode(&bytes));
            let text = text.map_err(|error| Damaged::new(path, 1, format!("it is {error}")));
            let read = if path == ledger::FILE {
                let ledger = records.ledger.insert(Ledger::default());
                text.and_then(|text| Ledger::parse(&text)).map(|parsed| *ledger = parsed)
            } else {
                text.and_then(|text| Decision::parse(path, &text)).map(|decision| records.decisions.push(decision))
            };
            if let Err(Damaged { line, reason, .. }) = read {
                let span = Span { line: line as u32, column: 0, end_line: line as u32, end_column: 0 };
                let message = format!("this file is damaged, so it lifts nothing: {reason}");
                let problem =
                    Problem::new(Level::Error, "damaged-record", message, "repair it, or restore it from git");
                records.problems.push(problem.at(path, span));
            }
        }
        records
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DECISION: &str = include_str!("../../tests/formats/decision-1.toml");
    const LEDGER: &str = include_str!("../../tests/formats/entitlement-proposals-1.json");

    #[test]
    fn the_samples_open_whole() {
        for sample in [DECISION, include_str!("../../tests/formats/decision-2.toml")] {
            assert_eq!(Decision::parse("a.toml", sample).unwrap().to_toml(), sample);
        }
        for sample in [LEDGER, include_str!("../../tests/formats/entitlement-proposals-1-guard-test.json")] {
            assert_eq!(Ledger::parse(sample).unwrap().to_json(), sample);
        }
    }

    #[test]
    fn a_newer_version_is_refused() {
        let decision = Decision::parse("a.toml", &DECISION.replace("version = 1", "version = 3"));
        assert!(decision.unwrap_err().reason.contains("upgrade bugb"));
        assert!(Ledger::parse(r#"{"version": "2", "claims": []}"#).unwrap_err().reason.contains("upgrade bugb"));
    }

    #[test]
    fn an_expiry_is_never_silently_lost() {
        let until = |line: &str| Decision::parse("a.toml", &DECISION.replace("until = \"2999-03-01\"", line));
        assert_eq!(until("until = 2999-03-01").unwrap().until, Some(jiff::civil::date(2999, 3, 1)));
        assert!(until("until = \"soon\"").unwrap_err().reason.contains("is no day"));
        assert!(until("untill = 2999-03-01").unwrap_err().reason.contains("write `until`"));
        assert!(Decision::parse("a.toml", &format!("{DECISION}until = 2000-01-01\n")).is_err());
    }

    #[test]
    fn a_decision_holds_through_its_last_day() {
        let decision = Decision::parse("a.toml", DECISION).unwrap();
        assert!(!decision.has_expired(jiff::civil::date(2999, 3, 1)));
        assert!(decision.has_expired(jiff::civil::date(2999, 3, 2)));
    }
}

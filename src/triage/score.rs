//! A draft CVSS 3.1 base score: the impact comes from the threat and what the code does, the rest from the entry point and its guards.

use super::privilege::{ANONYMOUS, strongest_guard};
use super::{Cvss, MinPrivilege, PrivilegeSource};
use crate::analysis::{ChangeKind, Confidence, EntryKind, GuardKind, InputKind, StepRole};
use crate::findings::Finding;
use crate::rules::catalogue::Severity;

pub struct Impact {
    cwes: &'static [u32],
    metrics: &'static str,
    /// What success gives, to follow "lets a caller".
    pub gain: &'static str,
}

const fn impact(cwes: &'static [u32], metrics: &'static str, gain: &'static str) -> Impact {
    Impact { cwes, metrics, gain }
}

const IMPACTS: &[Impact] = &[
    impact(&[77, 78, 94, 95, 489, 502, 1336], "UI:N/S:U/C:H/I:H/A:H", "run code as the server's own account"),
    impact(&[89], "UI:N/S:U/C:H/I:H/A:H", "read and change whatever the database account can"),
    impact(&[88], "UI:N/S:U/C:H/I:H/A:N", "choose the options of a program that the server runs"),
    impact(&[90, 643, 943], "UI:N/S:U/C:H/I:L/A:N", "rewrite the query and get records that it should exclude"),
    impact(&[22, 23, 73], "UI:N/S:U/C:H/I:H/A:N", "reach files outside the intended folder"),
    impact(&[611], "UI:N/S:U/C:H/I:N/A:L", "read the server's files through an XML entity"),
    impact(&[918], "UI:N/S:C/C:H/I:N/A:N", "send requests from inside the server's network"),
    impact(&[79], "UI:R/S:C/C:L/I:L/A:N", "run script in another person's session"),
    impact(&[601], "UI:R/S:C/C:L/I:L/A:N", "send visitors from this site's address to any other"),
    impact(&[352, 942], "UI:R/S:U/C:L/I:L/A:N", "act through a signed-in visitor's browser"),
    impact(&[566, 639], "UI:N/S:U/C:H/I:L/A:N", "use objects that belong to someone else"),
    impact(&[306, 862, 863], "UI:N/S:U/C:H/I:H/A:N", "do what is meant for others alone"),
    impact(&[915], "UI:N/S:U/C:L/I:H/A:N", "set fields that the form never offered"),
    impact(&[1321], "UI:N/S:U/C:L/I:H/A:L", "change the properties of every object in the process"),
    impact(&[259, 321, 347, 798], "UI:N/S:U/C:H/I:H/A:N", "pass as someone whom the system trusts"),
    impact(&[295], "UI:N/S:U/C:H/I:H/A:N", "read and alter the connection from a place on its path"),
    impact(&[327, 328], "UI:N/S:U/C:L/I:L/A:N", "read or forge what the algorithm was meant to protect"),
    impact(&[330, 338], "UI:N/S:U/C:L/I:L/A:N", "guess a value that is meant to be secret"),
    impact(&[614, 1004], "UI:N/S:U/C:L/I:N/A:N", "take a session's cookie from the network or from a script"),
    impact(&[203], "UI:N/S:U/C:L/I:N/A:N", "tell from the answers what exists on the server"),
    impact(&[209], "UI:N/S:U/C:L/I:N/A:N", "learn the server's paths, libraries and queries"),
    impact(&[532], "UI:N/S:U/C:L/I:N/A:N", "take a credential from the logs"),
    impact(&[117], "UI:N/S:U/C:N/I:L/A:N", "add entries to the log that look like the application's own"),
    impact(&[200, 213], "UI:N/S:U/C:H/I:N/A:N", "read passwords, hashes or keys in an answer"),
    impact(&[256, 312, 916], "UI:N/S:U/C:H/I:N/A:N", "recover passwords from a copy of the database"),
    impact(&[501], "UI:N/S:U/C:N/I:L/A:N", "choose session state that later requests trust"),
    impact(&[113], "UI:R/S:C/C:L/I:L/A:N", "add headers to an answer that someone else receives"),
    impact(&[400, 1333], "UI:N/S:U/C:N/I:N/A:H", "keep the process busy with one request"),
];

pub fn impact_of(finding: &Finding) -> Option<&'static Impact> {
    let numbers = finding.cwe.iter().filter_map(|cwe| cwe.strip_prefix("CWE-")?.parse::<u32>().ok());
    numbers.into_iter().find_map(|number| IMPACTS.iter().find(|impact| impact.cwes.contains(&number)))
}

/// What a flaw lets a caller do, where it gives no more than the one thing that the code does.
#[derive(Clone, Copy)]
enum Action {
    Read,
    Write,
    Delete,
}

impl Action {
    fn metrics(self) -> &'static str {
        match self {
            Self::Read => "UI:N/S:U/C:H/I:N/A:N",
            Self::Write => "UI:N/S:U/C:N/I:H/A:N",
            Self::Delete => "UI:N/S:U/C:N/I:H/A:L",
        }
    }
}

/// The words with which a trace's sink says what is done to a record or a file.
const ACTIONS: [(Action, &[&str]); 3] = [
    (Action::Delete, &["delete", "deletes"]),
    (Action::Write, &["write", "saved", "into", "change", "changes", "creates"]),
    (Action::Read, &["read", "reads", "sent", "send", "list", "pack", "attach", "upload"]),
];

/// `None` where the code does not show it, and for an injection, which can do whatever it spells out.
fn action(finding: &Finding, impact: &Impact) -> Option<Action> {
    let sink = finding.verdict.trace.iter().rfind(|step| step.role == StepRole::Sink).map_or("", |step| &step.note);
    let named = |words: &[&str]| ACTIONS.iter().find(|(_, own)| own.iter().any(|it| words.contains(it))).map(|it| it.0);
    let words: Vec<&str> = sink.split(' ').collect();
    match impact.cwes[0] {
        22 => named(&words),
        // The record's name follows the verb, and may be any word.
        566 => named(&words[..1]).or_else(|| action_of_route(finding)),
        306 => action_of_route(finding),
        _ => None,
    }
}

fn action_of_route(finding: &Finding) -> Option<Action> {
    let entry = finding.entry.as_ref().filter(|entry| entry.kind == EntryKind::Http)?;
    match (entry.conduct.change.as_ref().map(|change| change.kind), entry.method.as_str()) {
        (Some(ChangeKind::Deletes), _) | (_, "DELETE") => Some(Action::Delete),
        (Some(ChangeKind::Changes), _) | (_, "PUT" | "PATCH") => Some(Action::Write),
        (_, "GET") => Some(Action::Read),
        (None, _) if !entry.conduct.records.is_empty() => Some(Action::Read),
        _ => None,
    }
}

pub fn draft(finding: &Finding, privilege: &MinPrivilege) -> Cvss {
    let local = finding.entry.as_ref().is_some_and(|entry| entry.kind == EntryKind::CommandLine);
    // With no path shown, an attack depends on something that the attacker may not control.
    let conditional = finding.entry.is_none() || finding.verdict.confidence == Confidence::Low;
    // A link or a page of the attacker's makes the victim's browser send the request, with the victim's account.
    let is_stored = finding.input.as_ref().is_some_and(|input| input.kind == InputKind::Stored);
    let is_sent_by_victim = !local && !is_stored && impact_of(finding).is_some_and(|it| it.metrics.starts_with("UI:R"));
    let required = match strongest_guard(finding).map(|guard| guard.kind) {
        _ if privilege.profile == ANONYMOUS || is_sent_by_victim => 'N',
        Some(GuardKind::Role) => 'H',
        None if !local && privilege.source != PrivilegeSource::Probe => 'N',
        _ => 'L',
    };
    let metrics = match (impact_of(finding), finding.severity) {
        (Some(impact), _) => action(finding, impact).map_or(impact.metrics, Action::metrics),
        (None, Severity::Critical) => "UI:N/S:U/C:H/I:H/A:H",
        (None, Severity::High) => "UI:N/S:U/C:H/I:L/A:N",
        (None, Severity::Medium) => "UI:N/S:U/C:L/I:L/A:N",
        (None, Severity::Low) => "UI:N/S:U/C:L/I:N/A:N",
    };
    let (vector, complexity) = (if local { 'L' } else { 'N' }, if conditional { 'H' } else { 'L' });
    let vector = format!("CVSS:3.1/AV:{vector}/AC:{complexity}/PR:{required}/{metrics}");
    Cvss { score: score(&vector), vector }
}

fn score(vector: &str) -> f64 {
    vector.parse::<cvss::v3::Vector>().expect("a test parses every vector").score().value()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_impact_gives_a_score() {
        for impact in IMPACTS {
            assert!(score(&format!("CVSS:3.1/AV:N/AC:L/PR:N/{}", impact.metrics)) > 5.0, "{}", impact.metrics);
        }
    }

    #[test]
    fn every_built_in_rule_has_an_impact() {
        let known = |cwe: &String| IMPACTS.iter().flat_map(|it| it.cwes).any(|number| *cwe == format!("CWE-{number}"));
        for rule in crate::rules::catalogue::Catalogue::default().iter() {
            assert!(rule.cwe.iter().any(known), "{}", rule.id);
        }
    }
}

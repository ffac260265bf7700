//! SARIF 2.1.0, within the limits of GitHub's code scanning.
//!
//! A result says what was measured. Nothing that an entitlement can change goes into it: not the gate, the disposition
//! or the key's asset. Only `--omit-lifted` lets a lift take a result away.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::{Report, Row};
use crate::analysis::{Confidence, Place, Step};
use crate::findings::Finding;
use crate::pipeline::Gap;
use crate::rules::catalogue::Severity;
use crate::rules::page::page;
use crate::text::{self, clip, count, shown, word};
use crate::triage::{Lift, LiftKind};

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

// GitHub rejects a file with more results, and drops further steps and tags.
const MOST_RESULTS: usize = 25_000;
const MOST_STEPS: usize = 1_000;
const MOST_TAGS: usize = 10;
/// Of a group, so that a sink behind hundreds of routes does not fill the file.
const MOST_FLOWS: usize = 10;
const LONGEST_DESCRIPTION: usize = 1_000;

const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

impl<'a> Report<'a> {
    pub(super) fn sarif(&self) -> String {
        let mut rows = self.rows.clone();
        rows.retain(|row| !(self.omits_lifted && row.assessment.lifted_by.is_some()));
        let lifted = self.rows.len() - rows.len();
        let mut results = by_group(rows);
        let notifications = self.notifications(results.len(), lifted);
        results.sort_by_key(|rows| Reverse((rows[0].finding.severity, rows[0].finding.verdict.confidence)));
        results.truncate(MOST_RESULTS);
        let mut first_of_rule: BTreeMap<&str, &Finding> = BTreeMap::new();
        for row in results.iter().flatten() {
            first_of_rule.entry(&row.finding.rule).or_insert(row.finding);
        }
        let rule_index = |row: &Row| first_of_rule.keys().position(|&id| id == row.finding.rule);
        let run = json!({
            "tool": {"driver": {
                "name": crate::records::reports::TOOL,
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": first_of_rule.values().map(|finding| self.rule(finding)).collect::<Value>(),
            }},
            "invocations": [{"executionSuccessful": true, "toolExecutionNotifications": notifications}],
            "columnKind": "utf16CodeUnits",
            "results": results.iter().map(|rows| self.result(rows, rule_index(&rows[0]))).collect::<Value>(),
        });
        text::json(&json!({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}))
    }

    /// A declared or imported finding may have no rule of ours, and then stands in for one.
    fn rule(&self, finding: &'a Finding) -> Value {
        let rule = self.outcome.rules.catalogue().get(&finding.rule);
        let title = self.title(finding);
        let (severity, cwes, description, fix) = match rule {
            Some(rule) => (rule.severity, &rule.cwe, rule.description.as_str(), &rule.fix),
            None => (finding.severity, &finding.cwe, title, &finding.fix),
        };
        let mut tags = vec!["security".to_owned()];
        tags.extend(cwes.iter().map(|cwe| format!("external/cwe/cwe-{:0>3}", cwe.trim_start_matches("CWE-"))));
        tags[1..].sort();
        tags.dedup();
        tags.truncate(MOST_TAGS);
        let mut help = message(if fix.is_empty() { description } else { fix });
        if let Some(rule) = rule {
            help["markdown"] = double_braces(&page(rule)).into();
        }
        json!({
            "id": finding.rule,
            "shortDescription": message(&clip(title, LONGEST_DESCRIPTION)),
            "fullDescription": message(&clip(description, LONGEST_DESCRIPTION)),
            "help": help,
            "defaultConfiguration": {"level": level(severity)},
            "properties": {"tags": tags, "security-severity": security_severity(severity)},
        })
    }

    fn result(&self, rows: &[Row], rule_index: Option<usize>) -> Value {
        let (row, finding) = (&rows[0], rows[0].finding);
        let mut result = json!({
            "ruleId": finding.rule,
            "ruleIndex": rule_index,
            "level": level(if is_certain(row) { finding.severity } else { Severity::Low }),
            "message": message(&finding.message),
            "locations": [self.sarif_location(row, &finding.place)],
            // GitHub reads only the second. Its own hash of the line would merge two routes into one sink.
            "partialFingerprints": {"bugb/v1": finding.identity.hex, "primaryLocationLineHash": finding.identity.hex},
            "baselineState": if rows.iter().any(|row| row.finding.new) { "new" } else { "unchanged" },
            "properties": {
                "status": finding.verdict.status,
                "confidence": finding.verdict.confidence,
                "cwe": finding.cwe,
                "group": row.group,
                "members": rows.iter().map(|row| &row.finding.identity.hex).collect::<Vec<_>>(),
                "fix": shown(&finding.fix),
            },
        });
        let flows: Vec<Value> = rows.iter().take(MOST_FLOWS).filter_map(|row| self.code_flow(row)).collect();
        if !flows.is_empty() {
            result["codeFlows"] = flows.into();
        }
        if let Some(lift) = suppression(row) {
            let kind = if lift.by == LiftKind::Accepts { "inSource" } else { "external" };
            result["suppressions"] =
                json!([{"kind": kind, "status": "accepted", "justification": shown(&lift.reason)}]);
        }
        result
    }

    fn code_flow(&self, row: &Row) -> Option<Value> {
        let (last, path) = row.finding.verdict.trace.split_last().filter(|(_, path)| !path.is_empty())?;
        let steps = path.iter().take(MOST_STEPS - 1).chain([last]).map(|step| self.flow_step(row, step));
        Some(json!({"threadFlows": [{"locations": steps.collect::<Value>()}]}))
    }

    fn flow_step(&self, row: &Row, step: &Step) -> Value {
        let mut location = self.sarif_location(row, &step.place);
        location["message"] = message(&format!("{}: {}", word(&step.role), step.note));
        json!({"location": location})
    }

    fn sarif_location(&self, row: &Row, place: &Place) -> Value {
        let span = place.span;
        let mut location = location(&place.path, Some(span.line));
        if let Some(source) = self.sources.of(row, place)
            && (span.end_line, span.end_column) > (span.line, span.column)
        {
            let region = &mut location["physicalLocation"]["region"];
            region["startColumn"] = source.utf16_column(span.line, span.column).into();
            region["endLine"] = span.end_line.into();
            region["endColumn"] = source.utf16_column(span.end_line, span.end_column).into();
        }
        location
    }

    /// `results` is how many there would be with no limit.
    fn notifications(&self, results: usize, lifted: usize) -> Value {
        let not_analysed = |gap: &Gap| {
            json!({
                "level": if gap.expected { "note" } else { "warning" },
                "message": message(&format!("Not analysed: {}", gap.reason)),
                "locations": [location(&gap.path, gap.line)],
            })
        };
        let say = |level: &str, text: String| json!({"level": level, "message": message(&text)});
        let cut = (results > MOST_RESULTS).then(|| {
            say("warning", format!("Only the {MOST_RESULTS} most severe of {results} findings are in this file."))
        });
        let omitted =
            (lifted > 0).then(|| say("note", format!("This file leaves out {}.", count(lifted, "lifted finding"))));
        let limited = self.limited_to().map(|text| say("note", text));
        self.outcome.coverage.gaps().map(not_analysed).chain(cut).chain(omitted).chain(limited).collect()
    }
}

/// The members of a group are one result, unless only some of them are suppressed.
fn by_group(rows: Vec<Row>) -> Vec<Vec<Row>> {
    let (mut results, mut positions) = (Vec::<Vec<Row>>::new(), FxHashMap::default());
    for row in rows {
        let at = *positions.entry((row.group, suppression(&row).is_some())).or_insert(results.len());
        match results.get_mut(at) {
            Some(rows) => rows.push(row),
            None => results.push(vec![row]),
        }
    }
    results.iter_mut().for_each(|rows| rows.sort_by_key(|row| (!is_certain(row), &row.finding.identity.hex)));
    results
}

fn is_certain(row: &Row) -> bool {
    row.finding.can_stop && row.finding.verdict.confidence == Confidence::High
}

fn suppression<'a>(row: &Row<'a>) -> Option<&'a Lift> {
    row.assessment.lifted_by.as_ref().filter(|lift| lift.by != LiftKind::Entitlement)
}

fn location(path: &str, line: Option<u32>) -> Value {
    let uri = utf8_percent_encode(path, ESCAPED_IN_PATHS).to_string();
    let mut physical = json!({"artifactLocation": {"uri": uri, "uriBaseId": "%SRCROOT%"}});
    if let Some(line) = line {
        physical["region"] = json!({"startLine": line.max(1)});
    }
    json!({"physicalLocation": physical})
}

/// Even in plain text, SARIF reads `[text](target)` as a link and `{0}` as a placeholder.
fn message(text: &str) -> Value {
    let text = shown(text).replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]");
    json!({"text": double_braces(&text)})
}

fn double_braces(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Critical | Severity::High => "error",
        Severity::Medium => "warning",
        Severity::Low => "note",
    }
}

/// A score inside the band that GitHub gives the same name.
fn security_severity(severity: Severity) -> &'static str {
    match severity {
        Severity::Critical => "9.5",
        Severity::High => "8.0",
        Severity::Medium => "5.5",
        Severity::Low => "2.0",
    }
}

//! Imported results among our own findings: each corroborates a finding that is there, or becomes one.

use std::ops::RangeInclusive;

use anyhow::Result;
use rustc_hash::FxHashMap;
use url::Url;

use super::record::{Imported, Item, Record};
use crate::analysis::{Confidence, Doubt, DoubtKind, Place, Step, StepRole};
use crate::findings::{self, Finding, Identity, Status, Verdict};
use crate::proof::local::Local;
use crate::proof::route;
use crate::rules::catalogue::{Catalogue, Rule};
use crate::syntax::ir::Span;

/// Narrower numbers that tools use, and the one that our rule carries.
const BROADER_CWE: [(&str, &str); 8] = [
    ("CWE-23", "CWE-22"),
    ("CWE-36", "CWE-22"),
    ("CWE-77", "CWE-78"),
    ("CWE-80", "CWE-79"),
    ("CWE-96", "CWE-1336"),
    ("CWE-259", "CWE-798"),
    ("CWE-321", "CWE-798"),
    ("CWE-564", "CWE-89"),
];

/// Widely used rules whose own number is another weakness's, by the end of their id, and the number that fits.
const MISLABELLED: [(&str, &str); 5] =
    [("B102", "CWE-94"), ("B307", "CWE-94"), ("B310", "CWE-918"), ("B701", "CWE-79"), ("tainted-sql-string", "CWE-89")];

struct Joiner<'a> {
    ours: &'a mut [Finding],
    /// For each file, the findings of ours whose traces pass through it.
    by_file: FxHashMap<String, Vec<usize>>,
    theirs: Vec<Finding>,
    /// By path, line and threat.
    by_place: FxHashMap<(String, u32, String), usize>,
}

#[derive(Default)]
pub struct Joined {
    /// The results that are findings in their own right.
    pub findings: Vec<Finding>,
    /// By file, the lines where a tool saw a credential.
    pub credentials: FxHashMap<String, Vec<RangeInclusive<u32>>>,
}

/// Adds corroboration to `ours`, and returns the rest.
pub fn join(local: &Local, ours: &mut [Finding], catalogue: &Catalogue) -> Result<Joined> {
    let (mut results, mut joined) = (Vec::new(), Joined::default());
    super::for_each(local, |Record { id, first_seen, item, .. }| {
        if let Item::Result(mut imported) = item {
            if let Some((_, cwe)) = MISLABELLED.iter().find(|(rule, _)| imported.rule.rsplit('.').next() == Some(rule))
            {
                imported.cwe = vec![cwe.to_string()];
            }
            if imported.credential {
                // A result that names no line is shown at the first.
                let first = imported.line.max(1);
                let lines = first..=imported.end_line.unwrap_or(first);
                joined.credentials.entry(imported.path.clone()).or_default().push(lines);
            }
            results.push((first_seen, id, imported));
        }
        Ok(())
    })?;
    if results.is_empty() {
        return Ok(joined);
    }
    // The oldest of several gives the finding its key, so that a later import changes no key.
    results.sort_by(|a, b| (a.0, &a.1).cmp(&(b.0, &b.1)));
    let mut by_file: FxHashMap<String, Vec<usize>> = FxHashMap::default();
    for (index, finding) in ours.iter().enumerate() {
        on_path(finding).for_each(|step| by_file.entry(step.place.path.clone()).or_default().push(index));
    }
    by_file.values_mut().for_each(Vec::dedup);
    let mut joiner = Joiner { ours, by_file, theirs: Vec::new(), by_place: FxHashMap::default() };
    results.into_iter().for_each(|(_, id, imported)| joiner.take(id, &imported, catalogue));
    Ok(Joined { findings: joiner.theirs, ..joined })
}

fn on_path(finding: &Finding) -> impl Iterator<Item = &Step> {
    finding.verdict.trace.iter().filter(|step| step.role != StepRole::Evidence)
}

impl Joiner<'_> {
    fn take(&mut self, id: String, imported: &Imported, catalogue: &Catalogue) {
        let url = Url::parse(&imported.path).ok().filter(Url::has_host);
        let candidates = match url {
            Some(_) => (0..self.ours.len()).collect(),
            None => self.by_file.get(&imported.path).cloned().unwrap_or_default(),
        };
        let mut is_known = false;
        for index in candidates {
            let finding = &mut self.ours[index];
            if shares_cwe(&finding.cwe, imported)
                && url.as_ref().map_or_else(|| is_on_trace(finding, imported), |url| is_at(finding, url))
            {
                corroborate(finding, imported);
                is_known = true;
            }
        }
        if is_known {
            return;
        }
        let finding = finding(id, imported, url.as_ref(), nearest_rule(catalogue, imported));
        // On a line, one threat is one flaw. An address or a whole file may have several.
        let kind = if imported.line > 0 { finding.threat.clone() } else { finding.identity.hex.clone() };
        match *self.by_place.entry((imported.path.clone(), imported.line, kind)).or_insert(self.theirs.len()) {
            index if index == self.theirs.len() => self.theirs.push(finding),
            index => {
                let first = &mut self.theirs[index];
                if finding.severity > first.severity {
                    (first.severity, first.message) = (finding.severity, finding.message);
                }
                corroborate(first, imported);
            }
        }
    }
}

fn shares_cwe(own: &[String], imported: &Imported) -> bool {
    let is_narrower = |theirs: &str, own: &str| BROADER_CWE.contains(&(theirs, own));
    imported.cwe.iter().any(|theirs| own.iter().any(|own| own == theirs || is_narrower(theirs, own)))
}

/// The most general rule of ours for the same weakness.
fn nearest_rule<'a>(catalogue: &'a Catalogue, imported: &Imported) -> Option<&'a Rule> {
    let sharing = catalogue.iter().filter(|rule| shares_cwe(&rule.cwe, imported));
    sharing.min_by_key(|rule| {
        (!shares_cwe(&rule.cwe[..1], imported), rule.id != rule.threat, rule.cwe.len(), rule.id.len())
    })
}

/// Tools report an injection at its sink, at its source, or where the text is built.
fn is_on_trace(finding: &Finding, imported: &Imported) -> bool {
    let holds =
        |place: &Place| place.path == imported.path && (place.span.line..=place.span.end_line).contains(&imported.line);
    holds(&finding.place) || on_path(finding).any(|step| step.role != StepRole::Entry && holds(&step.place))
}

fn is_at(finding: &Finding, url: &Url) -> bool {
    finding.entry.as_ref().is_some_and(|entry| route::matches(&entry.route, url.path()))
}

fn corroborate(finding: &mut Finding, imported: &Imported) {
    let note = format!("also reported by {} ({})", imported.tool, imported.rule);
    if !finding.verdict.trace.iter().any(|step| step.note == note) {
        finding.verdict.trace.push(Step {
            role: StepRole::Evidence,
            place: finding.place.clone(),
            note,
            function: None,
        });
    }
}

fn finding(id: String, imported: &Imported, url: Option<&Url>, rule: Option<&Rule>) -> Finding {
    let line = imported.line.max(1);
    let place = Place { path: imported.path.clone(), span: Span { line, column: 0, end_line: line, end_column: 0 } };
    let slug = |text: &str| {
        text.to_lowercase()
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .collect::<Vec<_>>()
            .join("-")
    };
    let threat = rule.map_or_else(|| slug(imported.cwe.first().unwrap_or(&imported.rule)), |rule| rule.threat.clone());
    let references = if imported.cve.is_empty() { String::new() } else { format!(" ({})", imported.cve.join(", ")) };
    let note = format!("reported by {} ({})", imported.tool, imported.rule);
    Finding {
        identity: Identity {
            hex: id.clone(),
            stem: id.clone(),
            detail: String::new(),
            sink: id.clone(),
            flow: id,
            text: None,
        },
        asset: url.and_then(Url::host_str).map_or_else(|| findings::module_path(&imported.path), str::to_owned),
        rule: format!("{}/{}", slug(&imported.tool), imported.rule),
        threat,
        cwe: imported.cwe.clone(),
        severity: imported.severity,
        message: format!("{}{references}", imported.message),
        fix: match rule {
            _ if !imported.fix.is_empty() => imported.fix.clone(),
            Some(rule) => rule.fix.clone(),
            None => format!("See what {} says of its rule {}.", imported.tool, imported.rule),
        },
        entry: None,
        input: None,
        guards: Vec::new(),
        secret: None,
        sight: None,
        can_stop: true,
        is_lesser: false,
        new: true,
        // bugb has not followed it, so it never earns the confidence that stops a change.
        verdict: Verdict {
            status: Status::Matched,
            confidence: Confidence::Medium,
            doubt: Some(Doubt::new(DoubtKind::Untraced, format!("it is {note}, and bugb traced no such flaw"))),
            trace: vec![Step { role: StepRole::Sink, place: place.clone(), note, function: None }],
        },
        place,
    }
}

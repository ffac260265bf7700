//! What a model is told of a finding. Shielded code, secrets and texts that it does not need never are.

use std::collections::{BTreeMap, BTreeSet};

use super::withhold::withhold;
use crate::analysis::{Step, StepRole};
use crate::findings::Finding;
use crate::proof::probe::Sources;
use crate::syntax::facts::Dialect;
use crate::syntax::secrets;
use crate::threats::ThreatModel;

/// Lines on each side of a step.
const CONTEXT: u32 = 6;
const MOST_LINES: usize = 120;
const LONGEST_LINE: usize = 200;
const CREDENTIAL_CWES: [&str; 3] = ["CWE-259", "CWE-321", "CWE-798"];

/// `None` for a secret, and for a finding whose trace touches shielded code, which even its notes may quote.
pub fn question(finding: &Finding, model: &ThreatModel, sources: Sources) -> Option<String> {
    let steps: Vec<&Step> = finding.verdict.trace.iter().filter(|step| step.role != StepRole::Evidence).collect();
    let mut places = steps.iter().map(|step| &step.place).chain([&finding.place]);
    if finding.cwe.iter().any(|cwe| CREDENTIAL_CWES.contains(&cwe.as_str()))
        || places.any(|place| (place.span.line..=place.span.end_line).any(|line| model.is_shielded(&place.path, line)))
    {
        return None;
    }
    let mut text = format!("Finding: {} ({})\n{}\n\nTrace:\n", finding.threat, finding.cwe.join(", "), finding.message);
    let mut wanted: BTreeMap<&str, BTreeSet<u32>> = BTreeMap::new();
    for Step { role, place, note, .. } in steps {
        text += &format!("- {role:?} at {}:{}: {note}\n", place.path, place.span.line);
        let lines = place.span.line.saturating_sub(CONTEXT)..=place.span.end_line.saturating_add(CONTEXT);
        wanted.entry(&place.path).or_default().extend(lines);
    }
    if let Some(doubt) = &finding.verdict.doubt {
        text += &format!("\nWhat the scanner could not show: {}\n", doubt.sentence);
        for reading in finding.readings() {
            wanted.entry(&reading.step.place.path).or_default().extend(reading.line..=reading.end_line);
        }
    }
    text = secrets::redact(&text).into_owned();
    let fields = finding.input.iter().flat_map(|input| &input.fields);
    let named = fields.chain(finding.entry.iter().map(|entry| &entry.route));
    let named: Vec<&str> = named.chain(finding.guards.iter().map(|guard| &guard.role)).map(String::as_str).collect();
    for (path, numbers) in wanted {
        // An imported result may name any file, and bugb reads the strings and shields of source files only.
        let source = Dialect::of_script(path).and_then(|dialect| withhold(&sources(path)?, dialect, &named));
        let Some(source) = source else { continue };
        let lines = (1..)
            .zip(source.lines())
            .filter(|(number, _)| numbers.contains(number) && !model.is_shielded(path, *number));
        text += &format!("\nFrom {path}:\n");
        text.extend(lines.take(MOST_LINES).map(|(number, line)| format!("{number}| {line:.LONGEST_LINE$}\n")));
    }
    Some(text)
}

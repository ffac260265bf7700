//! The lesser classes that a whole scan reports. None of them stops a push, or is asked about on one.

mod answers;
mod forgery;
mod inputs;
mod passwords;

use rustc_hash::FxHashSet;

use super::describe::{self, Trace};
use super::entry::Entry;
use crate::analysis::DoubtKind;
use crate::analysis::facts::{Resources, Standing};
use crate::analysis::output::{Confidence, EntryKind, Flaw, Input, StepRole};
use crate::analysis::program::Program;
use crate::analysis::program::project::FileRole;
use crate::analysis::words::List;
use crate::syntax::facts::Function;

pub fn gather(program: &Program, entries: &[Entry], resources: &Resources) -> Vec<Flaw> {
    let is_served = |entry: &&Entry| {
        !matches!(entry.point.kind, EntryKind::CommandLine | EntryKind::Page | EntryKind::Function | EntryKind::Queue)
    };
    let mut entries: Vec<_> = entries.iter().filter(is_served).collect();
    // What many routes share is reported once, for the middleware or else for the first of them.
    entries.sort_by_key(|it| (it.run.declared.standing != Standing::Unlisted, &it.point.route, &it.point.method));
    let mut flaws = inputs::gather(program, &entries);
    flaws.extend(passwords::gather(program, &entries, resources));
    flaws.extend(answers::gather(program, &entries, resources));
    flaws.extend(forgery::gather(program, &entries));
    let mut known = FxHashSet::default();
    flaws.retain(|flaw| known.insert((flaw.rule.clone(), flaw.place.clone())));
    flaws
}

/// What a lesser finding says: what happens, and how the sentence "bugb cannot tell …" ends.
struct Wording<'w> {
    rule: &'static str,
    happens: &'w str,
    unknown: &'w str,
    /// For the key.
    sink: &'w str,
}

/// The trace must have its sink.
fn lesser_flaw(entry: &Entry, input: Option<Input>, trace: Trace, wording: &Wording) -> Flaw {
    let sink = trace.steps.iter().rfind(|step| step.role == StepRole::Sink);
    let flaw = Flaw {
        rule: wording.rule.to_owned(),
        also_cwe: Vec::new(),
        confidence: Confidence::Medium,
        doubt: None,
        place: sink.map_or(&entry.point.handler, |step| &step.place).clone(),
        message: describe::sentence(wording.happens),
        fix: None,
        entry: entry.point.clone(),
        source_shape: input.as_ref().map(describe::shape).unwrap_or_default(),
        input,
        guards: entry.point.guards.clone(),
        trace: trace.steps,
        sink_shape: wording.sink.to_owned(),
        detail: entry.point.handler_name.clone(),
    };
    flaw.doubted(DoubtKind::Harm, format!("{}; bugb cannot tell {}", wording.happens, wording.unknown))
}

fn mentions_any(function: &Function, texts: &List) -> bool {
    texts.iter().any(|text| function.mentions(&text))
}

/// Whether the application's code holds one of these texts. Ask only once there is something to report.
fn is_mentioned(program: &Program, texts: &List) -> bool {
    let units = || program.units().map(|unit| program.unit(unit)).filter(|unit| unit.role == FileRole::Application);
    let finder = aho_corasick::AhoCorasick::new(texts.iter().map(|text| text.as_str())).expect("a few short words fit");
    let mut imports = units().flat_map(|unit| &unit.facts.imports);
    imports.any(|import| finder.is_match(import.as_str()))
        || units().flat_map(|unit| &unit.facts.functions).any(|function| function.mentions_one(&finder))
}

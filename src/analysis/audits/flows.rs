//! What the rules about flows share: which of them count, and how one becomes a flaw.

use rustc_hash::FxHashMap;

use super::advice::advice;
use super::describe::{self, Trace};
use super::flow_doubts::sink_phrase;
use crate::analysis::domain::label::{Marks, Site, Source};
use crate::analysis::facts::{Flow, Seen};
use crate::analysis::output::{Confidence, EntryPoint, Flaw, Input, StepRole};
use crate::analysis::program::Program;
use crate::rules::models::SinkKind;
use crate::rules::models::routing::EntryKind;
use crate::rules::models::rows::InputKind;

/// For each source and sink, the flow that is most likely to do harm, in the order in which they were found.
pub fn worst_flows(seen: &Seen, entry: EntryKind) -> Vec<&Flow> {
    worst_of(&seen.flows, entry)
}

pub fn worst_of(flows: &[Flow], entry: EntryKind) -> Vec<&Flow> {
    let mut worst: Vec<&Flow> = Vec::new();
    let mut index: FxHashMap<(SinkKind, Site, Source), usize> = FxHashMap::default();
    let harm = |flow: &Flow| (flow.label.danger(flow.kind), !flow.doubtful);
    for flow in flows.iter().filter(|flow| is_harmful_in(entry, flow)) {
        let at = *index.entry((flow.kind, flow.at.site, flow.label.source)).or_insert(worst.len());
        match worst.get_mut(at) {
            Some(known) if harm(flow) > harm(known) => *known = flow,
            Some(_) => {}
            None => worst.push(flow),
        }
    }
    // A whole body that reaches a sink beside one of its fields is the same flaw, seen less clearly.
    let is_vaguer = |flow: &Flow, other: &Flow| {
        (flow.kind, flow.at.site) == (other.kind, other.at.site)
            && flow.label.source != other.label.source
            && flow.label.source.covers(&other.label.source)
            && harm(other) >= harm(flow)
    };
    worst
        .iter()
        .copied()
        .filter(|flow| flow.label.danger(flow.kind) == 0 || !worst.iter().any(|other| is_vaguer(flow, other)))
        .collect()
}

/// Whoever runs a program may name its files and servers, and a browser's requests are its own.
fn is_harmful_in(entry: EntryKind, flow: &Flow) -> bool {
    use SinkKind::*;
    let from_arguments = flow.label.source.input() == Some(InputKind::Argument);
    match entry {
        // A desktop application's own page sends the message, and runs whatever script is slipped into it.
        EntryKind::CommandLine if flow.label.source.input() == Some(InputKind::Message) => match flow.kind {
            Path => flow.text.contains('/'),
            kind => matches!(kind, Sql | Command | Code | Template | Xxe),
        },
        EntryKind::CommandLine => {
            from_arguments && !flow.doubtful && matches!(flow.kind, Sql | Command | Code | Template | Xxe)
        }
        EntryKind::Page => matches!(flow.kind, Xss | Redirect | Code),
        _ => !from_arguments,
    }
}

/// Whether a value starts the address that the browser is sent to, with no test of it.
pub fn chooses_scheme(flow: &Flow) -> bool {
    flow.kind == SinkKind::Redirect && flow.label.danger(flow.kind) == 2 && !flow.label.marks.contains(Marks::NOT_FIRST)
}

pub fn finish(
    program: &Program,
    point: &EntryPoint,
    flow: &Flow,
    input: Input,
    mut trace: Trace,
    confidence: Confidence,
) -> Flaw {
    let place = program.place(flow.at.site);
    let loads_by_path = flow.kind == SinkKind::Code && flow.doubtful && flow.text.contains('/');
    trace.passed(&flow.checks_in_force);
    trace.at(StepRole::Sink, &flow.at, flow.note.clone());
    let runs_script = point.kind == EntryKind::Page && chooses_scheme(flow);
    let also_cwe = runs_script.then_some("CWE-79").or(loads_by_path.then_some("CWE-22"));
    let sink = sink_phrase(&flow.note) + if runs_script { ", which may be `javascript:`" } else { "" };
    Flaw {
        rule: flow.kind.rule().to_owned(),
        also_cwe: also_cwe.map(str::to_owned).into_iter().collect(),
        confidence,
        doubt: None,
        place,
        message: describe::sentence(&format!("{} reaches {sink}", describe::phrase(&input))),
        fix: advice(program, flow.kind, flow.at.site, flow.library, &flow.callee, &flow.note),
        entry: point.clone(),
        source_shape: describe::shape(&input),
        input: Some(input),
        guards: Vec::new(),
        trace: trace.steps,
        sink_shape: flow.callee.to_string(),
        detail: format!("{} {}", program.name(flow.at.site.function), flow.text),
    }
}

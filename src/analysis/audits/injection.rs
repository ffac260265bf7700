//! An input that reaches a sink within one request.

use rustc_hash::{FxHashMap, FxHashSet};

use super::describe::{self, Trace};
use super::entry::Entry;
use super::flow_doubts;
use super::flows::{finish, worst_flows};
use super::passages::passage;
use crate::analysis::DoubtKind;
use crate::analysis::domain::label::{Marks, Source};
use crate::analysis::facts::{Flow, Resources, Seen};
use crate::analysis::limits::Limit;
use crate::analysis::output::{Analysis, Confidence, EntryPoint, Flaw, Guard, Input, Strength, UNKNOWN_FRAMEWORK};
use crate::analysis::passage::Passage;
use crate::analysis::program::Program;
use crate::analysis::words;
use crate::rules::models::access::GuardKind;
use crate::rules::models::routing::EntryKind;
use crate::rules::models::rows::InputKind;
use crate::rules::models::{Kinds, SinkKind};

pub fn gather(program: &Program, entries: &[Entry], resources: &Resources, analysis: &mut Analysis) {
    for entry in entries {
        for (flow, source) in merged(worst_flows(&entry.run.seen, entry.point.kind)) {
            let Some(input) = describe::input(&source).filter(|input| input.kind != InputKind::Stored) else {
                continue;
            };
            // A part of a body may as well be one column's value, so it counts only where there is something to gain.
            let resource = flow.text.split(' ').next().unwrap_or_default();
            let is_part = flow.kind == SinkKind::MassAssignment && flow.callee == "record" && !input.fields.is_empty();
            if is_part && resources.privileged_fields(resource).is_empty() {
                continue;
            }
            if is_beyond_attackers(flow, &entry.point)
                || super::pages::is_never_shown(flow, &entry.point)
                || is_member_of_text(&input)
            {
                continue;
            }
            let guards = || describe::guards(program, entry.run, &flow.guards);
            let excuse =
                excuse(flow, entry.point.kind, resources).or_else(|| super::privilege::excuse(program, entry, flow));
            let is_guessed = entry.point.kind == EntryKind::Queue && entry.point.framework == UNKNOWN_FRAMEWORK;
            if is_guessed && flow.doubtful {
                continue;
            }
            let excuse = is_guessed.then_some(GUESSED_ENTRY).or(excuse);
            direct(program, &entry.point, flow, input, guards, excuse, analysis);
        }
    }
}

/// A script's arguments and a page's address are read while its module loads.
pub fn gather_from_loading(program: &Program, seen: &Seen, analysis: &mut Analysis) {
    for kind in [EntryKind::CommandLine, EntryKind::Page] {
        for flow in worst_flows(seen, kind) {
            let Some(input) = describe::input(&flow.label.source)
                .filter(|input| (input.kind == InputKind::Argument) == (kind == EntryKind::CommandLine))
            else {
                continue;
            };
            let place = program.place(flow.label.events().last().map_or(flow.at.site, |read| read.at.site));
            let (method, route) = if kind == EntryKind::Page { ("PAGE", "(script)") } else { ("CLI", "(program)") };
            let (method, route, handler) = (method.to_owned(), route.to_owned(), place.clone());
            let point = EntryPoint {
                kind,
                framework: String::new(),
                method,
                route,
                handler_name: String::new(),
                handler,
                registration: place,
                guards: Vec::new(),
                keyed_as: None,
                conduct: Default::default(),
            };
            let excuse = flow.doubtful.then(|| (DoubtKind::Harm, flow_doubts::often_harmless(flow)));
            let excuse = (kind == EntryKind::CommandLine).then_some(OWN_USER).or(excuse);
            direct(program, &point, flow, input, Vec::new, excuse, analysis);
        }
    }
}

/// Many fields of one part of a request that reach one sink alike are one flaw, in that part as a whole.
fn merged(flows: Vec<&Flow>) -> Vec<(&Flow, Source)> {
    const MAX_FIELDS: usize = Limit::NamedFields.most();
    let kin =
        |flow: &Flow| (flow.kind, flow.at.site, flow.label.source.origin, flow.label.danger(flow.kind), flow.doubtful);
    let mut counts: FxHashMap<_, usize> = FxHashMap::default();
    flows.iter().for_each(|flow| *counts.entry(kin(flow)).or_default() += 1);
    let mut seen = FxHashSet::default();
    let merge = |flow| match counts[&kin(flow)] {
        count if count <= MAX_FIELDS || !flow.label.is_input() || flow.label.danger(flow.kind) == 0 => {
            Some((flow, flow.label.source))
        }
        _ => seen.insert(kin(flow)).then(|| (flow, flow.label.source.whole())),
    };
    flows.into_iter().filter_map(merge).collect()
}

/// A redirect or a page harms only a victim who is led to it, and no link makes a browser send a `GET` with a body.
fn is_beyond_attackers(flow: &Flow, point: &EntryPoint) -> bool {
    point.method == "GET"
        && matches!(flow.kind, SinkKind::Redirect | SinkKind::Xss)
        && flow.label.marks.contains(Marks::POSTED)
}

/// A parameter of the path is text. Code that reads members inside its members is shared with routes that take a body.
fn is_member_of_text(input: &Input) -> bool {
    input.kind == InputKind::Path && input.fields.len() > 2
}

/// Why a flow that nothing checks may still be no flaw.
pub(super) type Excuse = (DoubtKind, &'static str);

const GUESSED_ENTRY: Excuse =
    (DoubtKind::Unfollowed, "no model says what registers this function, so bugb only guesses that others can call it");
const OWN_USER: Excuse = (DoubtKind::Privilege, "bugb cannot tell whether anyone but the program's own user writes it");

fn excuse(flow: &Flow, entry: EntryKind, resources: &Resources) -> Option<Excuse> {
    let harmless = |reason| Some((DoubtKind::Harm, reason));
    let source = flow.label.source;
    let header = source
        .last_field()
        .filter(|_| source.input() == Some(InputKind::Header))
        .map(|name| name.to_ascii_lowercase().replace('_', "-"));
    match flow.kind {
        SinkKind::MassAssignment if flow.callee == "record" => {
            let mut words = flow.text.split(' ');
            let privileged = resources.privileged_fields(words.next().unwrap_or_default());
            if flow.guards.iter().any(|guard| guard.kind == GuardKind::Role) {
                return Some((
                    DoubtKind::Privilege,
                    "the route asks for a role, which may be meant to set every field",
                ));
            }
            let are_fixed = privileged.iter().all(|field| words.clone().any(|fixed| fixed == *field));
            are_fixed.then(|| (DoubtKind::Harm, flow_doubts::often_harmless(flow)))
        }
        // An attacker does not write a victim's headers or cookies.
        SinkKind::Redirect | SinkKind::Xss if matches!(source.input(), Some(InputKind::Header | InputKind::Cookie)) => {
            harmless("bugb cannot show that an attacker can set it in a victim's request")
        }
        SinkKind::Ssrf if header.is_some_and(|name| name.ends_with("host") || name.ends_with("proto")) => {
            harmless("bugb cannot tell whether a proxy in front of the application fixes that header")
        }
        // The request's own address starts with this server's host, or with a slash.
        SinkKind::Redirect | SinkKind::Ssrf
            if source.input() == Some(InputKind::Url)
                && (!flow.label.marks.contains(Marks::PART) || flow.label.marks.contains(Marks::HOST))
                && entry != EntryKind::Page =>
        {
            harmless("it is the request's own address, and bugb cannot show that it can name another host")
        }
        // A task's arguments come from the application, which bugb follows from the route that queues it.
        _ if entry == EntryKind::Queue => harmless("bugb cannot tell who may put such a message on the queue"),
        SinkKind::Command if source.input() == Some(InputKind::Message) && !flow.doubtful => None,
        kind if entry == EntryKind::CommandLine && kind != SinkKind::Code => Some(OWN_USER),
        _ => flow.doubtful.then(|| (DoubtKind::Harm, flow_doubts::often_harmless(flow))),
    }
}

pub(super) fn direct(
    program: &Program,
    point: &EntryPoint,
    flow: &Flow,
    input: Input,
    guards: impl FnOnce() -> Vec<Guard>,
    excuse: Option<Excuse>,
    analysis: &mut Analysis,
) {
    let (label, danger) = (&flow.label, flow.label.danger(flow.kind));
    let passage = passage(program, flow, describe::shape(&input), |defence, met| {
        // A test that bears only on where a path or an address leads is there for that, whatever it is called.
        let of_destination = Kinds::PATHS | Kinds::CLIMBING | Kinds::ABSOLUTE | Kinds::ORIGIN;
        let is_narrow = !met.kinds.is_empty() && (met.kinds - of_destination).is_empty();
        defence.is_aimed = is_narrow || words::aim_of(met.spelling).is_some() || words::names_check(&defence.name);
    });
    if danger > 0 || !passage.defences.is_empty() {
        analysis.passages.push(Passage { entry: point.label(), ..passage });
    }
    let confidence = match (danger, excuse.is_some()) {
        (0, _) => return,
        (2, false) => Confidence::High,
        (2, true) | (_, false) => Confidence::Medium,
        _ => Confidence::Low,
    };
    let mut trace = Trace::new(program, point);
    trace.follow(label, describe::phrase(&input), Some(flow.kind));
    let doubt = match excuse {
        _ if danger == 1 => Some(flow_doubts::on_the_way(program, flow, &input)),
        excuse => excuse.map(|excuse| flow_doubts::at_the_sink(flow, &input, excuse)),
    };
    let flaw = Flaw { guards: guards(), doubt, ..finish(program, point, flow, input, trace, confidence) };
    if confidence != Confidence::High && point.kind != EntryKind::Queue {
        analysis.suspects.push((flaw.clone(), Strength::Checks(0)));
    }
    if confidence != Confidence::Low {
        analysis.flaws.push(flaw);
    }
}

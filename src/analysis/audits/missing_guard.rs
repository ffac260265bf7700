//! What the rules about a missing guard share.

use rustc_hash::FxHashSet;

use super::circles::Circle;
use super::examples::passing;
use super::profile::{Demand, Profile};
use super::trace::Trace;
use crate::analysis::facts::normal_name;
use crate::analysis::output::{Confidence, EntryPoint, Flaw, Place, Step, StepRole};
use crate::analysis::program::Program;
use crate::analysis::{Doubt, DoubtKind, words};
use crate::rules::models::access::GuardKind;

pub const AUTHENTICATION: &str = "missing-authentication";
pub const AUTHORIZATION: &str = "missing-authorization";

/// A flaw at the handler, whose key depends on nothing but the route.
pub fn missing_guard(
    rule: &str,
    point: &EntryPoint,
    confidence: Confidence,
    message: String,
    fix: String,
    mut trace: Vec<Step>,
) -> Flaw {
    trace.push(Step {
        role: StepRole::Sink,
        place: point.handler.clone(),
        note: "the handler".to_owned(),
        function: Some(point.handler.span),
    });
    Flaw {
        rule: rule.to_owned(),
        also_cwe: Vec::new(),
        confidence,
        doubt: None,
        place: point.handler.clone(),
        message,
        fix: Some(fix),
        entry: point.clone(),
        input: None,
        guards: point.guards.clone(),
        trace,
        source_shape: String::new(),
        sink_shape: String::new(),
        detail: point.handler_name.clone(),
    }
}

/// Ends the flaw's trace on the line to mend, and not on the handler.
pub fn ending_at(mut flaw: Flaw, place: &Place, note: &str) -> Flaw {
    if let Some(last) = flaw.trace.last_mut() {
        let (handler, lines) = (&last.place, last.place.span.line..=last.place.span.end_line);
        last.function = last.function.filter(|_| handler.path == place.path && lines.contains(&place.span.line));
        (last.place, last.note) = (place.clone(), note.to_owned());
    }
    flaw
}

/// How a route differs from one group of its peers.
pub struct Difference<'p, 'e> {
    pub lack: Lack,
    pub circle: Circle,
    pub guarded: Vec<&'p Profile<'e>>,
    /// The peers that lack it too.
    pub open: Vec<&'p Profile<'e>>,
    pub grade: Grade,
    /// The most open peers with which it would stop a push, if it would with none.
    pub tolerated: Option<usize>,
    /// The route's nearest neighbours, if they all do as it does.
    pub neighbours: Vec<&'p Profile<'e>>,
}

pub struct Lack {
    pub rule: &'static str,
    /// What the route does, and what its peers ask, each as the end of a sentence.
    pub is: String,
    pub asks: String,
    /// Something that it calls may do the job.
    pub may_guard: bool,
    /// What the peers pass, and where.
    pub example: Option<(String, Place)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grade {
    /// Worth a question when a change adds the route.
    Mixed,
    /// Worth a look whenever the project is scanned.
    Mostly,
    Clean,
}

impl Lack {
    pub fn example(demand: &Demand) -> (String, Place) {
        (demand.label(), demand.place.clone())
    }
}

impl<'p, 'e> Difference<'p, 'e> {
    /// `is_clean` says whether the evidence would be enough to stop a push, with so many open peers.
    pub fn of(
        lack: Lack,
        circle: &Circle,
        guarded: Vec<&'p Profile<'e>>,
        open: Vec<&'p Profile<'e>>,
        is_clean: impl Fn(usize) -> bool,
    ) -> Option<Self> {
        let (count, is_clean_alone) = (guarded.len(), is_clean(0));
        let grade = match open.len() {
            open if is_clean(open) => Grade::Clean,
            open if count >= 2 && open * 4 <= count && circle.is_place() => Grade::Mostly,
            _ if matches!(circle, Circle::Application(_)) && lack.rule != AUTHENTICATION && open.len() * 4 > count => {
                return None;
            }
            open if count >= 2 && (open * 2 <= count || (is_clean_alone && open <= count)) => Grade::Mixed,
            0 if count == 1 && circle.is_place() && guarded[0].is_for_administrators() => Grade::Mixed,
            _ => return None,
        };
        let tolerated = (0..=open.len()).take_while(|open| is_clean(*open)).last();
        Some(Self { lack, circle: circle.clone(), guarded, open, grade, tolerated, neighbours: Vec::new() })
    }
}

/// It calls a function that is named like a guard, and that is not merely what every route passes.
pub fn may_guard_itself(program: &Program, own: &Profile, guarded: &[&Profile]) -> bool {
    let run = own.entry.run;
    run.seen.called.iter().filter(|function| Some(**function) != run.declared.function).any(|function| {
        let is_named = |outer| {
            let name = program.function(outer).header.name;
            words::names_guard(&name) || words::names_caller_test(name).is_some()
        };
        let holds_guard = |it: &Profile| it.entry.run.guards.iter().any(|guard| guard.at.site.function == *function);
        let is_common = || {
            guarded.iter().all(|other| other.entry.run.seen.called.contains(function))
                && (own.is_signed_in || !guarded.iter().any(|other| holds_guard(other)))
        };
        // What bugb has read, and found to be a login, is no more than that.
        let is_login = || {
            program.enclosing(*function).any(|outer| {
                let is_it = |it: &Demand| {
                    it.kind == Some(GuardKind::Authentication) && it.name == program.function(outer).header.name
                };
                own.is_signed_in && own.demands.iter().any(is_it)
            })
        };
        program.enclosing(*function).any(is_named) && !is_common() && !is_login()
    })
}

pub fn resources(profile: &Profile) -> FxHashSet<String> {
    profile.work.iter().filter_map(|access| Some(normal_name(&access.resource?))).collect()
}

/// The route's declaration, and the way to the query that matters most.
pub fn trace_of_work(program: &Program, own: &Profile) -> Vec<Step> {
    let mut trace = Trace::new(program, &own.entry.point);
    let worst = own.work.iter().rev().max_by_key(|access| (access.effect, access.keys().next().is_some()));
    if let Some((access, resource)) = worst.and_then(|access| Some((access, access.resource?))) {
        let verb = ["reads", "creates", "changes", "deletes"][access.effect as usize];
        trace.at(StepRole::Step, &access.at, format!("{verb} {resource}"));
    }
    trace.steps
}

pub fn unlike_peers(program: &Program, own: &Profile, difference: &Difference) -> Flaw {
    let (point, lack) = (&own.entry.point, &difference.lack);
    let guarded: Vec<_> = difference.guarded.iter().map(|other| other.entry).collect();
    let guards = guarded.iter().flat_map(|other| &other.point.guards);
    let guard = guards.min_by_key(|guard| (lack.rule != AUTHENTICATION && guard.kind != GuardKind::Role, guard.kind));
    let (example, examples) = match guard.filter(|_| lack.example.is_none()).map(|guard| passing(guard, &guarded)) {
        Some((guard, examples)) => (Some((guard.name.clone(), guard.test.clone())), examples),
        None => (lack.example.clone(), guarded.clone()),
    };
    let example = example.map(|(name, place)| format!(" (`{name}`, at {}:{})", place.path, place.span.line));
    let fix = format!(
        "Make the check that its siblings make{}. If the route is open on purpose, say so in a comment above it: `@public-route`.",
        example.unwrap_or_default()
    );
    let (count, peers) = (guarded.len(), difference.circle.phrase());
    let verb = if count == 1 { "asks" } else { "ask" };
    let differs = format!("{} {}, while {count} of {peers} {verb} {}", point.label(), lack.is, lack.asks);
    let confidence = if difference.grade == Grade::Clean { Confidence::High } else { Confidence::Medium };
    let mut flaw = missing_guard(lack.rule, point, confidence, format!("{differs}."), fix, trace_of_work(program, own));
    let unknown = if lack.may_guard {
        "whether a function that it calls does that job"
    } else {
        "whether it is meant to be more open"
    };
    flaw.doubt = Some(Doubt::new(DoubtKind::Guard, format!("{differs}; bugb cannot tell {unknown}")));
    flaw.trace.extend(examples.iter().take(3).map(|other| Step {
        role: StepRole::Evidence,
        place: other.point.registration.clone(),
        note: format!("{} is guarded", other.point.label()),
        function: None,
    }));
    flaw
}

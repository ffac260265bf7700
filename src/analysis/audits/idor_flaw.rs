//! Puts an untied record into words: the trace, the evidence and the advice.

use rustc_hash::FxHashSet;

use super::describe;
use super::entry::Entry;
use super::examples::tying;
use super::missing_guard::missing_guard;
use super::ownership::{Owners, Ownership};
use super::precedent::Precedents;
use super::ties::{Act, Use, reaches};
use super::trace::Trace;
use crate::analysis::domain::known::Passed;
use crate::analysis::facts::{Detour, Neglect, Neglected, normal_name};
use crate::analysis::output::{Confidence, Flaw, Step, StepRole};
use crate::analysis::program::Program;
use crate::analysis::{Doubt, DoubtKind};
use crate::rules::models::access::{Effect, GuardKind};

/// An object check of the key that was made, and then had no say.
pub fn neglected_test<'e>(used: &Use<'e>) -> Option<&'e Neglected> {
    let (seen, (_, key)) = (&used.entry.run.seen, used.key.as_ref()?);
    let tests_key = |guard: &Passed| {
        guard.kind == GuardKind::Object && guard.subjects.iter().any(|it| reaches(&seen.accesses, it, &key.source, 3))
    };
    seen.neglected.iter().find(|neglected| neglected.guard.as_ref().is_some_and(tests_key))
}

/// `unknown` ends the sentence "bugb cannot tell …".
pub fn untied_flaw(
    program: &Program,
    used: &Use,
    owners: &Owners,
    precedents: &Precedents,
    unknown: &str,
) -> Option<Flaw> {
    let (entry, resource, (column, label)) = (used.entry, used.resource, used.key.as_ref()?);
    let input = describe::input(&label.source)?;
    let (phrase, holder) = (describe::phrase(&input), used.access.resource.unwrap_or_default());
    let verb = match used.act {
        Act::Links => "links to",
        Act::Reads => "reads",
        Act::Claims if used.access.effect == Effect::Create => "creates",
        Act::Claims | Act::Changes => "changes",
        Act::Deletes => "deletes",
    };
    let (deed, at_sink) = match used.act {
        Act::Links => {
            (format!("puts a {holder} under the {resource} that {phrase} names"), "stores that id unchecked".to_owned())
        }
        Act::Claims => {
            (format!("{verb} a {resource} for the user that {phrase} names"), "stores that id as the owner".to_owned())
        }
        _ => (format!("{verb} the {resource} that {phrase} names"), format!("{verb} {resource} by that key alone")),
    };
    let mut trace = Trace::new(program, &entry.point);
    trace.follow(label, phrase.clone(), None);
    add_checks(&mut trace, used);
    trace.at(StepRole::Sink, &used.access.at, at_sink);
    let form = used.access.form.as_ref().filter(|_| matches!(used.act, Act::Links | Act::Claims));
    form.into_iter().for_each(|form| trace.at_site(StepRole::Evidence, form.at, "the field is writable".to_owned()));
    let siblings = tying(used, &precedents.others(used, &resource).collect::<Vec<_>>());
    for (other, site) in &siblings {
        let note = format!("{} ties {} to the caller", other.entry.point.label(), other.resource);
        trace.at_site(StepRole::Evidence, *site, note);
    }
    trace.steps.extend(owners.owner(&resource).map(|owner| Step {
        role: StepRole::Evidence,
        place: owner.field.place.clone(),
        note: format!("{} says whose it is", owner.field.name),
        function: None,
    }));
    let example = siblings.first().map(|(other, site)| {
        format!(", as {} does at {}:{}", other.entry.point.label(), program.place(*site).path, site.span.line)
    });
    let lacks = if used.is_tied() {
        "only its parent or its tenant ties it to the caller"
    } else {
        "nothing ties it to the caller"
    };
    let picks = format!("{} picks {resource} by {phrase}", entry.point.label());
    Some(Flaw {
        rule: "idor".to_owned(),
        also_cwe: Vec::new(),
        confidence: Confidence::Medium,
        doubt: Some(Doubt::new(DoubtKind::Owner, format!("{picks}; bugb cannot tell {unknown}"))),
        place: entry.point.handler.clone(),
        message: describe::sentence(&format!("the route {deed}, and {lacks}")),
        fix: Some(format!(
            "{}{}.",
            advice(used, owners, column.unwrap_or_default().as_str()),
            example.unwrap_or_default()
        )),
        entry: entry.point.clone(),
        source_shape: describe::shape(&input),
        input: Some(input),
        guards: describe::guards(program, entry.run, &used.access.guards),
        trace: trace.steps,
        sink_shape: normal_name(&resource),
        detail: entry.point.handler_name.clone(),
    })
}

/// A question, unless a base checked the id on every path.
pub fn detour_flaw(program: &Program, entry: &Entry, detour: &Detour) -> Option<Flaw> {
    let (input, branch) = (describe::input(&detour.id)?, program.place(detour.branch));
    let message = format!(
        "{} checks {} on one side of the test at {}:{}, and uses it after both",
        entry.point.label(),
        describe::phrase(&input),
        branch.path,
        branch.span.line
    );
    let mut trace = Trace::new(program, &entry.point);
    trace.at_site(StepRole::Check, detour.branch, "the caller can take the side that has no check".to_owned());
    trace.at(StepRole::Step, &detour.used, "uses the id".to_owned());
    let fix = "Check the id whenever it is sent, or use only the record that was checked.".to_owned();
    let flaw = missing_guard("idor", &entry.point, Confidence::Medium, format!("{message}."), fix, trace.steps);
    let flaw = Flaw { source_shape: describe::shape(&input), ..flaw };
    Some(flaw.doubted(DoubtKind::Owner, format!("{message}; bugb cannot tell whether it matters on the other side")))
}

fn add_checks(trace: &mut Trace, used: &Use) {
    if let Some(neglected) = neglected_test(used) {
        let note = match neglected.how {
            Neglect::NotAwaited => "the check is not awaited, so it decides nothing",
            _ => "the check's result is ignored",
        };
        trace.at(StepRole::Check, &neglected.at, note.to_owned());
    }
    let mut kinds = FxHashSet::default();
    for guard in used.access.guards.iter().filter(|guard| guard.tested.is_some() && kinds.insert(guard.kind)) {
        let note = match guard.kind {
            GuardKind::Object => "checks another object",
            _ => "checks who the caller is, and not whose the record is",
        };
        trace.at_site(StepRole::Guard, guard.at.site, note.to_owned());
    }
}

fn advice(used: &Use, owners: &Owners, column: &str) -> String {
    let resource = used.resource;
    let by = match (owners.path(&resource), owners.owner(&resource).map(|owner| &owner.by)) {
        (Some(path), _) => format!("the caller by `{path}`"),
        (_, Some(Ownership::Members(link))) => format!("the caller's rows in `{link}`"),
        _ => "the caller".to_owned(),
    };
    match used.act {
        Act::Claims => format!("Take `{column}` from the signed-in caller, and not from the request"),
        Act::Links => format!("Load the {resource} first, with a query that is limited to {by}"),
        _ => format!("Limit the query to {by}, or test the record before using it"),
    }
}

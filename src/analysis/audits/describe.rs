//! Puts entry points, guards and inputs into the words of a report.

pub use super::trace::Trace;
use super::{guard_digest, guard_names};
use crate::analysis::domain::known::Passed;
use crate::analysis::domain::label::{FunctionRef, Source, activations};
use crate::analysis::facts::EntryFacts;
use crate::analysis::output::{EntryPoint, Guard, Input};
use crate::analysis::program::Program;
use crate::rules::models::rows::InputKind;

pub fn entry_point(program: &Program, run: &EntryFacts) -> EntryPoint {
    let declared = &run.declared;
    let handler_name = declared.function.map(|function| program.name(function)).unwrap_or_default();
    EntryPoint {
        kind: declared.kind,
        framework: declared.framework.to_string(),
        method: declared.method.clone(),
        route: declared.route.clone(),
        keyed_as: declared.keyed_as.as_ref().map(|label| label.replace("$handler", &handler_name)),
        handler_name,
        handler: program.place(declared.handler),
        registration: program.place(declared.registration),
        guards: guards(program, run, &run.guards),
        conduct: run.conduct.clone(),
    }
}

pub fn guards(program: &Program, run: &EntryFacts, passed: &[Passed]) -> Vec<Guard> {
    // A comparison of two objects says nothing of the caller.
    let mut guards: Vec<_> =
        passed.iter().filter(|guard| guard.tested.is_some()).map(|passed| guard(program, run, passed)).collect();
    guards.dedup_by(|next, first| {
        (next.kind, &next.name, &next.role, &next.test) == (first.kind, &first.name, &first.role, &first.test)
    });
    guards
}

fn guard(program: &Program, run: &EntryFacts, passed: &Passed) -> Guard {
    let site = passed.at.site;
    // A decorator's inner function is known by the decorator's name.
    let holder =
        program.enclosing(site.function).take_while(|function| Some(*function) != run.declared.function).last();
    let holder = holder.filter(|_| {
        passed.library.is_none()
            && program.enclosing(site.function).all(|function| Some(function) != run.declared.function)
    });
    let holder =
        holder.map(|outermost| if encloses_handler(program, run, outermost) { site.function } else { outermost });
    let name = passed
        .library
        .map(|name| name.to_string())
        .or_else(|| holder.or(run.declared.function).map(|function| program.name(function)));
    let wrappers = run.declared.wrappers.iter().copied().filter(|(function, _)| {
        *function == site.function || activations(&passed.at.stack).any(|call| call.callee == *function)
    });
    let mut applied: Vec<_> = wrappers
        .map(|(_, site)| site)
        .chain(activations(&passed.at.stack).map(|call| call.call))
        .map(|site| program.place(site))
        .collect();
    if passed.library.is_some() {
        applied.insert(0, program.place(site));
    }
    let hurdle = guard_names::hurdle_of(run, passed);
    Guard {
        kind: passed.kind,
        name: name.filter(|name| !name.is_empty()).unwrap_or_else(|| "(inline)".to_owned()),
        via: hurdle.map(|hurdle| hurdle.name.to_string()).unwrap_or_default(),
        role: guard_names::role_of(run, passed),
        earlier: guard_digest::earlier(program, passed),
        test: program.place(site),
        function: holder.map(|function| program.place(program.site(function))),
        applied,
        digest: guard_digest::of(program, passed),
        on_every_path: passed.everywhere,
        is_about_record: passed.subjects.iter().any(|subject| subject.record().is_some()),
    }
}

/// Whether the function is the set-up code that declares the route, and so no guard.
fn encloses_handler(program: &Program, run: &EntryFacts, function: FunctionRef) -> bool {
    program.enclosing(run.declared.registration.function).any(|outer| outer == function)
}

pub fn input(source: &Source) -> Option<Input> {
    Some(Input { kind: source.input()?, fields: source.fields().map(|field| field.to_string()).collect() })
}

/// The input as a key records it.
pub fn shape(input: &Input) -> String {
    format!("{}:{}", noun(input.kind).0, input.fields.join("."))
}

pub fn phrase(input: &Input) -> String {
    let (whole, part) = noun(input.kind);
    if input.fields.is_empty() { format!("the {whole}") } else { format!("{part} {}", input.fields.join(".")) }
}

/// What the whole is called, and what one field of it is. The first is part of every key, and must not change.
fn noun(kind: InputKind) -> (&'static str, &'static str) {
    match kind {
        InputKind::Query => ("query string", "query parameter"),
        InputKind::Path => ("path", "path parameter"),
        InputKind::Form => ("form", "form field"),
        InputKind::Json => ("JSON body", "JSON field"),
        InputKind::Body => ("request body", "body field"),
        InputKind::Header => ("headers", "header"),
        InputKind::Cookie => ("cookies", "cookie"),
        InputKind::File => ("upload", "upload field"),
        InputKind::Url => ("URL", "URL part"),
        InputKind::Message => ("message", "argument"),
        InputKind::WindowMessage => ("message", "the posted message's"),
        InputKind::Argument => ("command line", "command-line argument"),
        InputKind::Stored => ("stored record", "stored field"),
    }
}

pub fn sentence(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).chain(['.']).collect()
}

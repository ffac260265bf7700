//! What a person can do to settle an item that the rubric left open.

use super::case::Case;
use super::privilege::{entitling_role, strongest_guard};
use super::{Item, NextStep};
use crate::threats::{Kind, one_line};

pub fn to_settle(item: Item, case: &Case) -> NextStep {
    let step = match item {
        Item::OutOfDocumentedScope => {
            "Run `bugb scope init`, and list any asset or path that is not to be reported under `out_of_scope`."
                .to_owned()
        }
        Item::AlreadyKnown => already_known(case),
        Item::EntitledPrincipal => entitled(case),
        Item::NoBoundaryCrossed => boundary(case),
    };
    NextStep { item, step: one_line(&step) }
}

fn already_known(case: &Case) -> String {
    let hex = &case.finding.identity.hex;
    match case.earlier_report() {
        Some(report) => {
            format!("Compare it with {}. If it is another flaw, run `bugb decide {hex} --as report`.", report.reference)
        }
        None => format!(
            "Search the project's tracker for {} in {}. If the project knows and lives with it, run \
             `bugb decide {hex} --as accepted-risk --reason \"...\"`.",
            case.finding.threat, case.finding.place.path
        ),
    }
}

fn entitled(case: &Case) -> String {
    let (finding, hex) = (case.finding, &case.finding.identity.hex);
    let propose = |actor| format!("`bugb entitle propose {hex} --actor {actor} --capability NAME --reason \"...\"`");
    let Some(entry) = &finding.entry else {
        return format!(
            "Find the entry point that reaches {}:{}. Until one is known, no entitlement can cover it.",
            finding.place.path, finding.place.span.line
        );
    };
    match (entitling_role(finding), strongest_guard(finding)) {
        _ if case.threat.is_ownership() => format!(
            "No entitlement can answer whose object this is. Try it as a second account with `bugb verify {hex}`."
        ),
        (Some(role), Some(guard)) => {
            format!("If those who pass `{}` are meant to do this, run {}.", guard.name, propose(role))
        }
        (_, Some(guard)) => format!(
            "`{}` tests no role. If every signed-in user is meant to do this, run {}.",
            guard.known_as(),
            propose("User")
        ),
        (_, None) => format!(
            "{} has no guard to cite. If only one role is meant to do this, put it behind that role's guard, and run {}.",
            entry.label(),
            propose("ROLE")
        ),
    }
}

fn boundary(case: &Case) -> String {
    let path = &case.finding.place.path;
    match (case.covering_asset(), &case.finding.entry) {
        (Some(asset), _) => {
            format!("Add `@boundary between Internet and {}`.", case.model().reference(Kind::Asset, &asset))
        }
        (None, Some(_)) => {
            format!("Run `bugb model init`, or declare an `@asset` at the head of {path} and name it in a `@boundary`.")
        }
        (None, None) => format!("Declare an `@asset` at the head of {path}, and name it in a `@boundary`."),
    }
}

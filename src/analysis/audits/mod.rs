//! Joins the facts of one snapshot into flaws, with a file for each rule. Nothing here runs the interpreter.

pub mod advice;
mod blind_spots;
mod circles;
pub mod describe;
mod entry;
mod examples;
pub mod flow_doubts;
pub mod flows;
mod guard_digest;
mod guard_names;
mod idor;
mod idor_flaw;
mod injection;
mod lesser;
mod missing_authentication;
mod missing_authorization;
pub mod missing_guard;
mod named_user;
mod neglected_guard;
mod new_routes;
mod own_rows;
mod ownership;
mod page_notices;
mod page_text;
mod pages;
pub mod passages;
mod posture;
mod precedent;
pub mod privilege;
mod profile;
mod siblings;
mod stored_input;
mod taken_ids;
mod ties;
mod trace;
mod unchecked_id;
mod writable_fields;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::facts::{SnapshotFacts, Standing};
use super::output::{Analysis, Flaw};
use super::program::Program;
use crate::syntax::ir::Name;
use entry::Entry;

pub fn audit(program: &Program, facts: &SnapshotFacts) -> Analysis {
    let mut entries: Vec<_> = facts.entries.par_iter().map(|run| Entry::new(program, run)).collect();
    let unread_marks = neglected_guard::void_unread_marks(program, &mut entries);
    let escaped = pages::stored_escaped(&entries);
    let (mut found, (mut access, described)) = rayon::join(
        || flows_of(program, &entries, facts, &escaped, unread_marks),
        || rayon::join(|| access_of(program, &entries, facts), || description_of(program, &entries, facts, &escaped)),
    );
    found.flaws.append(&mut access.flaws);
    found.suspects.append(&mut access.suspects);
    found.protections.append(&mut access.protections);
    found.newcomers.append(&mut access.newcomers);
    let Analysis { entry_points, postures, judged, lesser, unseen, limits, limits_met, .. } = described;
    Analysis { entry_points, postures, judged, lesser, unseen, limits, limits_met, ..found }
}

/// Each audit sees what those before it have found.
fn flows_of(
    program: &Program,
    entries: &[Entry],
    facts: &SnapshotFacts,
    escaped: &FxHashSet<Name>,
    flaws: Vec<Flaw>,
) -> Analysis {
    let mut analysis = Analysis { flaws, ..Analysis::default() };
    analysis.flaws.extend(neglected_guard::in_inherited_views(program, entries));
    injection::gather(program, entries, &facts.resources, &mut analysis);
    injection::gather_from_loading(program, &facts.loading, &mut analysis);
    stored_input::gather(program, entries, &facts.stores, &mut analysis);
    pages::gather(program, entries, facts, escaped, &mut analysis);
    analysis
}

fn access_of(program: &Program, entries: &[Entry], facts: &SnapshotFacts) -> Analysis {
    let mut analysis = Analysis::default();
    // A handler that is known only by its form has callers too, if it asks who they are.
    let has_callers = |entry: &&Entry| match entry.run.declared.standing {
        Standing::Recognised => !entry.point.guards.is_empty(),
        standing => standing == Standing::Declared,
    };
    let declared: Vec<_> = entries.iter().filter(has_callers).collect();
    let (profiles, owners) = (profile::profiles_of(program, &declared), ownership::Owners::of(&facts.resources));
    idor::gather(program, &profiles, &owners, &mut analysis);
    writable_fields::gather(program, &profiles, &owners, &mut analysis);
    siblings::gather(program, &profiles, &owners, &mut analysis);
    analysis
}

/// The entry points, what could not be seen of them, and the lesser findings.
fn description_of(program: &Program, entries: &[Entry], facts: &SnapshotFacts, escaped: &FxHashSet<Name>) -> Analysis {
    let mut analysis =
        Analysis { judged: super::judged::Judged::of(pages::judged_flows(entries, escaped)), ..Analysis::default() };
    let mut listed: Vec<_> = entries.iter().filter(|entry| entry.run.declared.standing != Standing::Unlisted).collect();
    listed.sort_by_key(|entry| (&entry.point.route, &entry.point.method, &entry.point.handler));
    (analysis.entry_points, analysis.postures) =
        listed.iter().map(|entry| (entry.point.clone(), posture::posture(program, entry))).unzip();
    analysis.lesser = lesser::gather(program, entries, &facts.resources);
    blind_spots::gather(program, &listed, &mut analysis.unseen);
    own_rows::gather(program, &mut analysis.unseen);
    let limits = facts.entries.iter().flat_map(|run| &run.seen.limits).chain(&facts.loading.limits);
    analysis.limits = limits.map(|(site, limit)| (program.place(*site), limit.reason())).collect();
    analysis.limits.sort();
    analysis.limits.dedup();
    let met: FxHashSet<_> = facts.entries.iter().flat_map(|run| &run.seen.limits_met).collect();
    analysis.limits_met =
        met.into_iter().map(|(it, limit)| (program.place(program.site(*it)), limit.reason())).collect();
    analysis.limits_met.sort();
    analysis
}

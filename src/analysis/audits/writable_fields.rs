//! Mass assignment by name: a field that grants privileges, and that a form, a schema or the handler lets a caller set.

use rustc_hash::FxHashSet;

use super::describe;
use super::entry::Entry;
use super::ownership::Owners;
use super::profile::Profile;
use super::trace::Trace;
use crate::analysis::DoubtKind;
use crate::analysis::domain::label::{Label, Marks};
use crate::analysis::facts::{Access, Form, normal_name};
use crate::analysis::newcomer::Newcomer;
use crate::analysis::output::{Analysis, Confidence, Flaw, StepRole};
use crate::analysis::program::Program;
use crate::analysis::words::WORDS;
use crate::rules::models::SinkKind;
use crate::rules::models::access::Effect;
use crate::syntax::ir::{Arg, Constant, Expr, Name};
use crate::syntax::outline::visit_block;

/// The named columns that take their values from the request. Of a form's, only privileges and foreign keys are given.
pub fn written_by_request(
    program: &Program,
    entry: &Entry,
    access: &Access,
    owners: &Owners,
) -> Vec<(Option<Name>, Label)> {
    let is_given = |label: &Label| label.is_input() && !label.marks.contains(Marks::TESTED);
    let stored = access.data.iter().filter(|(column, label)| column.is_some() && is_given(label));
    let mut written: Vec<_> = stored.filter(|_| access.effect != Effect::Read).cloned().collect();
    let Some((form, resource)) = access.form.as_ref().zip(access.resource) else { return written };
    let declared = || owners.schema.fields_of(&resource).iter().map(|field| Name::from(&field.name)).collect();
    let mut fields: Vec<Name> = form.listed.clone().unwrap_or_else(declared);
    fields.retain(|field| {
        let matters = is_privilege(field) || owners.schema.target_of_column(&resource, field).is_some();
        matters && !form.closed.contains(field)
    });
    if !fields.is_empty() {
        let handled = named_in_code(program, entry, form);
        let open = fields.into_iter().filter(|field| !handled.contains(field));
        written.extend(open.map(|field| (Some(field), form.input.field(field))));
    }
    written
}

/// The names that the route's code or the form's spells out, sets or passes as keywords. It may drop or replace those fields.
fn named_in_code(program: &Program, entry: &Entry, form: &Form) -> FxHashSet<Name> {
    let mut names = FxHashSet::default();
    for function in entry.run.seen.called.iter().chain(&form.methods).filter(|function| function.id != 0) {
        visit_block(&program.function(*function).body().statements, &mut |expr| match expr {
            Expr::Constant(Constant::Text(name)) => drop(names.insert(*name)),
            Expr::Assign(assign) => match &assign.target {
                Expr::Member(_, name, _) => drop(names.insert(*name)),
                Expr::Index(_, key, _) => {
                    names.extend(if let Expr::Constant(Constant::Text(it)) = **key { Some(it) } else { None })
                }
                _ => {}
            },
            Expr::Call(call) => names.extend(
                call.args.iter().filter_map(|it| if let Arg::Keyword(name, _) = it { Some(*name) } else { None }),
            ),
            _ => {}
        });
    }
    names
}

fn is_privilege(column: &str) -> bool {
    WORDS.privilege_flag.is_meant_by(column) || WORDS.rank_field.is_meant_by(column)
}

pub fn gather(program: &Program, profiles: &[Profile], owners: &Owners, analysis: &mut Analysis) {
    let is_ordinary = |it: &&Profile| !it.has_role() && !it.entry.public && !it.entry.signed;
    for profile in profiles.iter().filter(is_ordinary).filter(|it| !WORDS.admin_area.matches(&it.entry.point.route)) {
        let mut reported = FxHashSet::default();
        for access in profile.work.iter().filter(|access| access.effect != Effect::Read) {
            let Some(resource) = access.resource else { continue };
            let is_account = owners.schema.is_account(&resource);
            let written = written_by_request(program, profile.entry, access, owners);
            let mut named = written.iter().filter_map(|(column, label)| Some(((*column)?, label)));
            let Some((column, label)) =
                named.find(|(it, label)| is_privilege(it) && label.source.last_field().is_some())
            else {
                continue;
            };
            if !(is_account || owners.is_membership(&resource)) || !reported.insert(column) {
                continue;
            }
            let Some(flaw) = flaw_of(program, profile.entry, access, column, label) else { continue };
            let lets = format!("{} lets its caller set `{column}` of a {resource}", profile.entry.point.label());
            let doubted =
                |unknown: &str| flaw.clone().doubted(DoubtKind::Guard, format!("{lets}; bugb cannot tell {unknown}"));
            match obstacle(profile, access, column, label) {
                _ if !is_account && is_for_owner(profile, owners) => {}
                _ if !is_account => {
                    let flaw = doubted("whether everyone who gets this far may hand out every value");
                    analysis.newcomers.push(Newcomer {
                        flaw,
                        needs_new_route: false,
                        witnesses: None,
                        answered_by: Vec::new(),
                    });
                }
                Some(unknown) => analysis.flaws.push(doubted(&unknown)),
                None => analysis.flaws.push(flaw),
            }
        }
    }
}

/// Whoever owns a thing may give its members any role.
fn is_for_owner(profile: &Profile, owners: &Owners) -> bool {
    let mut own = profile.work.iter().filter(|it| it.is_limited_to_caller() && it.keys().next().is_some()).peekable();
    own.peek().is_some()
        && own.all(|access| {
            let resource = access.resource.unwrap_or_default();
            let mut columns = access.filter.iter().filter_map(|(column, _)| *column);
            !owners.is_membership(&resource) && columns.any(|column| owners.is_owner_column(&resource, &column))
        })
}

fn obstacle(profile: &Profile, access: &Access, column: Name, label: &Label) -> Option<String> {
    let is_chosen_rank = !WORDS.privilege_flag.is_meant_by(&column)
        && (access.effect == Effect::Create || label.danger(SinkKind::Sql) < 2);
    Some(match profile.unknown_demands().next() {
        Some(demand) => format!("whether `{}` admits only those who may", demand.label()),
        None if access.guessed || label.marks.contains(Marks::GUESSED) => {
            "whether the value arrives as it was sent".to_owned()
        }
        None if profile.entry.run.seen.starved => "whether a call that a limit cut off asks for a role".to_owned(),
        None if is_chosen_rank => "whether any of its values grants more than the caller has".to_owned(),
        None if !profile.is_signed_in && access.effect != Effect::Create => {
            "whether a guard that it does not see covers the route".to_owned()
        }
        None => return None,
    })
}

fn flaw_of(program: &Program, entry: &Entry, access: &Access, column: Name, label: &Label) -> Option<Flaw> {
    let (input, resource) = (describe::input(&label.source)?, access.resource?);
    let mut trace = Trace::new(program, &entry.point);
    trace.follow(label, describe::phrase(&input), None);
    let (site, fix) = match &access.form {
        Some(form) => (form.at, format!("Take `{column}` out of the writable fields, or make it read-only.")),
        None => (access.at.site, format!("Do not take `{column}` from the request, or ask for a role first.")),
    };
    trace.at_site(StepRole::Sink, site, format!("`{column}` is writable"));
    Some(Flaw {
        rule: SinkKind::MassAssignment.rule().to_owned(),
        also_cwe: Vec::new(),
        confidence: Confidence::High,
        doubt: None,
        place: program.place(site),
        message: describe::sentence(&format!(
            "{} sets `{column}` of a {resource}, and the route asks for no role",
            describe::phrase(&input)
        )),
        fix: Some(fix),
        entry: entry.point.clone(),
        source_shape: describe::shape(&input),
        input: Some(input),
        guards: describe::guards(program, entry.run, &access.guards),
        trace: trace.steps,
        sink_shape: normal_name(&resource),
        detail: entry.point.handler_name.clone(),
    })
}

//! Libraries' guards: those that the models describe, and those that are known only by name.

use std::sync::Arc;

use super::guards::{passed, role_named_by};
use super::hurdles::note_library;
use super::refusals::refuse_unless;
use super::state::WithAccess;
use crate::analysis::domain::digest;
use crate::analysis::domain::known::Passed;
use crate::analysis::domain::label::Origin;
use crate::analysis::domain::value::{Args, Foreign, Value};
use crate::analysis::facts::{Basis, Misplaced, Neglect, Neglected};
use crate::analysis::interp::Machine;
use crate::analysis::words::{self, WORDS};
use crate::rules::models::access::{Guard, GuardKind};
use crate::syntax::ir::Name;

/// A library call that throws for some callers.
pub(super) fn guard_call(machine: &mut Machine<impl WithAccess>, node: &Arc<Foreign>, args: &Args) {
    for row in machine.rows_of::<Guard>(node).filter(|row| row.call) {
        if let Some(guard) = library_guard(machine, row, node, args) {
            pass(machine, guard, args, (Basis::Guards, false));
        }
    }
}

pub(super) fn library_guard(
    machine: &mut Machine<impl WithAccess>,
    row: &Guard,
    node: &Foreign,
    args: &Args,
) -> Option<Passed> {
    if machine.is_loading() || !machine.all_hold(&row.when, args) || machine.any_holds(&row.unless, args) {
        return None;
    }
    let Some(kind) = row.kind else {
        machine.access.opted_out = true;
        return None;
    };
    let only_reads = machine.access.only_reads.filter(|_| row.spares_reads);
    if only_reads == Some(true) {
        return None;
    }
    let role = machine.optional(&row.role, args).map(|role| role_named_by(machine, &role)).or(row.asks);
    let subjects = args
        .values()
        .flat_map(Value::labels)
        .map(|label| label.source)
        .filter(|source| kind == GuardKind::Object && source.origin != Origin::Identity);
    let guard = passed(machine, kind, role.unwrap_or_default());
    Some(Passed {
        test: digest((guard.test, node.name())),
        library: Some(node.name()),
        subjects: subjects.collect(),
        everywhere: !row.partial && (!row.spares_reads || only_reads.is_some()),
        ..guard
    })
}

pub(super) fn pass(machine: &mut Machine<impl WithAccess>, guard: Passed, args: &Args, how: (Basis, bool)) {
    refuse_unless(machine, &guard);
    note_library(machine, (guard.library.unwrap_or_default(), args), how, Some(&guard));
    machine.known.pass(guard);
}

fn guards_of(machine: &mut Machine<impl WithAccess>, node: &Arc<Foreign>, args: &Args) -> Option<Vec<Passed>> {
    let of_callee = machine.rows_of::<Guard>(node.callee()).filter(|_| node.args.is_some());
    let rows: Vec<_> = machine.rows_of::<Guard>(node).chain(of_callee).collect();
    (!rows.is_empty()).then(|| rows.iter().filter_map(|row| library_guard(machine, row, node, args)).collect())
}

/// A library's mixin, which takes its settings from the view.
pub fn pass_inherited_guard(machine: &mut Machine<impl WithAccess>, base: &Arc<Foreign>, class: &Value) {
    let settings = WORDS.mixin_setting.iter().filter_map(|name| Some((name, machine.own_member(class, name)?)));
    let keywords = settings.collect::<Vec<_>>();
    let args = base.args.clone().unwrap_or(Args { keywords, ..Args::default() });
    for guard in guards_of(machine, base, &args).unwrap_or_default() {
        pass(machine, guard, &args, (Basis::Guards, true));
    }
}

/// A mark on the handler under this key, which asks for a role if a guard reads it.
pub fn pass_mark(machine: &mut Machine<impl WithAccess>, node: &Arc<Foreign>, key: Name) {
    for guard in guards_of(machine, node, &node.args.clone().unwrap_or_default()).unwrap_or_default() {
        refuse_unless(machine, &guard);
        machine.access.marks.push((key, guard.clone()));
        machine.known.pass(guard);
    }
}

pub fn pass_foreign_layer(machine: &mut Machine<impl WithAccess>, value: &Value) {
    for node in value.foreigns() {
        let args = node.args.clone().unwrap_or_default();
        if let Some(guards) = guards_of(machine, node, &args) {
            guards.into_iter().for_each(|guard| pass(machine, guard, &args, (Basis::Guards, true)));
            continue;
        }
        if !node.callee().states.is_empty() {
            continue;
        }
        // With no model and no source to read, the name is all there is to go on.
        let is_harmless = words::names_harmless(&node.name()) && !words::names_guard(&node.name());
        let name = node.chain().map(|step| step.step).find(|name| words::names_guard(name) || words::names_gate(*name));
        let package = node.chain().last().filter(|root| root.imported).map(|root| root.step);
        let only_describes = package.into_iter().chain([node.name()]).any(|name| WORDS.describing.matches(&name));
        match name.filter(|_| !is_harmless && !only_describes) {
            Some(name) => {
                let is_role = WORDS.role.matches(&node.name()) || WORDS.role.matches(&name);
                let role = Value::any_of(args.values().cloned())
                    .filter(|_| is_role)
                    .map_or(Name::default(), |role| role_named_by(machine, &role));
                let guard = passed(machine, if is_role { GuardKind::Role } else { GuardKind::Authentication }, role);
                let guard = Passed { library: Some(name), test: digest((guard.test, name)), ..guard };
                pass(machine, guard, &args, (Basis::Named, true));
            }
            None if node.chain().any(|step| words::names_harmless(&step.step)) => {}
            None => {
                machine.access.opaque.push(node.name());
                note_library(machine, (node.name(), &args), (Basis::Unread, true), None);
            }
        }
    }
}

/// Runs a guard that the framework never would, to learn what it was meant to ask.
pub fn note_misplaced<'a, P: WithAccess>(
    machine: &mut Machine<'a, P>,
    how: Misplaced,
    run: impl FnOnce(&mut Machine<'a, P>),
) {
    let (at, mut aside) = (machine.here(), machine.clone());
    run(&mut aside);
    let held = aside.journal.at_start.as_ref().filter(|_| machine.journal.at_start.is_none()).unwrap_or(&aside.known);
    let gained = held.since(&machine.known);
    let guards =
        gained.guards.iter().filter(|guard| guard.tested.is_some() && aside.access.decisive.contains(&guard.test));
    for guard in guards.cloned().map(Some) {
        machine.access.neglected.push(Neglected { how: Neglect::NeverRuns(how), at: at.clone(), guard, after: 0 });
    }
}

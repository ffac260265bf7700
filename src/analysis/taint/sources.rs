//! Sources: the values of a library that the caller chooses.

use super::inputs::input;
use super::schemas::narrow;
use super::state::WithTaint;
use crate::analysis::domain::label::Marks;
use crate::analysis::domain::value::{Foreign, Value};
use crate::analysis::interp::{DeedsHooks, Machine};
use crate::analysis::words::WORDS;
use crate::rules::models::Kinds;
use crate::rules::models::rows::{self, InputKind};

pub(super) fn labelled_if_input(machine: &mut Machine<impl WithTaint>, node: &Foreign, mut value: Value) -> Value {
    let mut last_kind = None;
    for row in machine.rows_of::<rows::Source>(node) {
        let is_read = !machine.is_loading() || row.page || row.kind == InputKind::Argument;
        if is_read && last_kind != Some(row.kind) && machine.all_hold(&row.when, &node.args.clone().unwrap_or_default())
        {
            value = input_from(machine, row, node, value);
            last_kind = Some(row.kind);
        }
    }
    value
}

fn input_from(machine: &mut Machine<impl WithTaint>, row: &rows::Source, node: &Foreign, value: Value) -> Value {
    let field = row.field.as_ref().zip(node.args.as_ref()).and_then(|(field, args)| machine.one(field, args)?.text());
    let field = field.or(row.names_field.then_some(node.step));
    let mut label = input(machine, row.kind, field, row.text);
    machine.taint.reads_input |= machine.journal.at_start.is_some();
    machine.taint.inputs += 1;
    // Middleware serves other routes too.
    let is_fixed = row.is_route && machine.taint.exposure.has_fixed_path && machine.journal.at_start.is_some();
    label.cleared |= if is_fixed { Kinds::ALL } else { row.clears };
    label.marks.set(Marks::POSTED, WORDS.body_member.has(&node.name()));
    let value = value.with_labels([label]);
    machine.deeds.given(&value);
    let schema = machine.taint.exposure.schema.clone().filter(|_| row.kind == InputKind::Message);
    let schema = node.args.as_ref().and_then(|args| machine.optional(&row.schema, args)).or(schema);
    schema.map_or(value.clone(), |schema| narrow(machine, value, &schema))
}

//! A body, or a part of one, that becomes a record's fields as it came.

use super::forms::fill_from_schema;
use super::records::whole_record;
use super::state::WithAccess;
use crate::analysis::domain::label::{Label, Marks};
use crate::analysis::domain::value::Value;
use crate::analysis::domain::word;
use crate::analysis::interp::Machine;
use crate::analysis::taint;
use crate::rules::models::rows::InputKind;
use crate::rules::models::{Kinds, SinkKind};

/// `setattr(record, key, value)`, with both from the request.
pub(super) fn assigned_by_key(machine: &mut Machine<impl WithAccess>, target: &Value, key: &Value, value: &Value) {
    let mut keys = key.labels().iter().filter(|label| label.is_input());
    let is_open = keys.any(|label| {
        machine.with_checks(Value::labelled([label.clone()]), &machine.known).labels()[0].danger(SinkKind::Sql) == 2
    });
    if is_open {
        assigned_wholesale(machine, target, value);
    } else if let Some(index) = whole_record(target) {
        machine.access.accesses[index as usize].is_assigned = true;
    }
}

pub(super) fn assigned_wholesale(machine: &mut Machine<impl WithAccess>, target: &Value, data: &Value) {
    let records = target.labels().iter().filter(|label| label.is_raw() && label.source.last_field().is_none());
    for index in records.filter_map(|label| label.source.record()) {
        machine.access.accesses[index as usize].is_assigned = true;
        mass_assigned(machine, index, data, true);
    }
}

/// With `is_mapping`, the call takes the value's keys for fields, so a part of the body counts as the whole does.
pub(super) fn mass_assigned(machine: &mut Machine<impl WithAccess>, index: u32, data: &Value, is_mapping: bool) {
    fill_from_schema(machine, index, data);
    let is_object = |label: &Label| {
        let is_parsed = matches!(label.source.input(), Some(InputKind::Json | InputKind::Body | InputKind::Message));
        is_mapping && is_parsed && !label.marks.contains(Marks::TEXT)
    };
    let whole = machine.labels_by_field(data).into_iter().filter(|(field, label)| {
        field.is_none()
            && label.is_raw()
            && label.is_input()
            && (label.source.last_field().is_none() || is_object(label))
    });
    // Fields that the code sets after spreading the body are not the caller's.
    let fixed: Vec<_> = data
        .objects()
        .flat_map(|id| &machine.heap.get(id).fields)
        .filter(|(_, value)| !value.labels().iter().any(Label::is_input))
        .map(|(name, _)| name.as_str())
        .collect();
    let text = [machine.access.accesses[index as usize].resource.unwrap_or_default().as_str()]
        .into_iter()
        .chain(fixed)
        .collect::<Vec<_>>()
        .join(" ");
    let labels: Vec<_> = whole
        .map(|(_, label)| {
            if label.marks.contains(Marks::TEXT) {
                Label { cleared: label.cleared - Kinds::STRUCTURAL, ..label }
            } else {
                label
            }
        })
        .collect();
    taint::reach(
        machine,
        &taint::Target {
            kind: SinkKind::MassAssignment,
            callee: word!("record"),
            note: "the fields of a stored record",
            text: &text,
            doubtful: true,
        },
        labels,
    );
}

//! What reading a member shows: the name of a role, a guard's own setting, or a record's secret.

use super::state::WithAccess;
use crate::analysis::domain::value::Value;
use crate::analysis::interp::Machine;
use crate::analysis::words;
use crate::syntax::ir::{Constant, Name};

/// The member, or the method that is called, may be a record's secret.
pub(super) fn note_if_secret(machine: &mut Machine<impl WithAccess>, holder: &Value, name: Name) {
    let record = holder.labels().iter().filter(|label| label.is_raw()).find_map(|label| label.source.record());
    if let Some(record) = record.filter(|_| words::names_stored_secret(name)) {
        machine.access.accesses[record as usize].shows_secret = true;
    }
}

pub(super) fn as_read(machine: &mut Machine<impl WithAccess>, holder: &Value, name: Name, found: Value) -> Value {
    note_if_secret(machine, holder, name);
    match found.constant() {
        // The members of `enum Role { admin }` need no capitals.
        Some(Constant::Integer(_)) if holder.title().is_some() && found.title().is_none() => {
            found.edit(|data| data.title = Some(name))
        }
        // Subclasses of one permission differ by flags, which no request changes.
        Some(flag @ Constant::Bool(_)) if is_class_setting(machine, holder, name) => flag.into(),
        _ => found,
    }
}

fn is_class_setting(machine: &Machine<impl WithAccess>, holder: &Value, name: Name) -> bool {
    let layer = machine.access.layer_object.filter(|layer| holder.objects().eq([*layer]));
    layer.is_some_and(|layer| machine.heap.get(layer).field(name).is_none())
}

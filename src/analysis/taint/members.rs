//! What reading and assigning a member means for the labels on its holder.

use super::checks::{examined, note_incidental, overwrite_input, proves};
use super::inputs::field_label;
use super::patterns::Effect;
use super::responses::header_set;
use super::results::through_property;
use super::schemas::narrow_field;
use super::sinks::{assigned_sinks, polluted, stored_in_session};
use super::state::WithTaint;
use super::uses;
use crate::analysis::domain::heap::Kind;
use crate::analysis::domain::label::{Label, Marks, Origin};
use crate::analysis::domain::piece::Piece;
use crate::analysis::domain::value::Value;
use crate::analysis::domain::word;
use crate::analysis::interp::{DeedsHooks, Machine};
use crate::analysis::words::WORDS;
use crate::rules::models::{Kinds, SinkKind};
use crate::syntax::ir::Name;

pub(super) fn member_of_labelled(
    machine: &mut Machine<impl WithTaint>,
    value: &Value,
    name: Name,
    found: Value,
) -> Value {
    if uses::is_known_field(machine, value, &found) {
        return found;
    }
    if name == word!("length") {
        return Value::labelled(value.labels().iter().map(Label::inert));
    }
    let is_field = |label: &Label| label.is_raw() && label.source.with_field(name).is_some();
    let field =
        Value::labelled(value.labels().iter().map(|label| match is_field(label) || label.piece == Piece::Whole {
            true => field_label(label, name),
            false => field_label(&machine.known.narrowed(label, label.piece.part(name)), name),
        }));
    machine.deeds.given(&field);
    let field = through_property(machine, &found, value, field);
    let field = narrow_field(machine, value, name, field);
    let schemas = field.shapes().iter().cloned();
    let member = schemas.fold(found.opened(), Value::with_shape).with_labels(field.labels().iter().cloned());
    asked_of_address(machine, name, member)
}

/// A property such as `is_private`, of an object that was made from an input.
fn asked_of_address(machine: &mut Machine<impl WithTaint>, name: Name, member: Value) -> Value {
    let is_made = |label: &Label| label.can_harm() && !label.is_raw();
    if !name.starts_with("is") || !member.labels().iter().any(is_made) || !WORDS.fault.matches(&name) {
        return member;
    }
    let truth = examined(machine, &member, |_| [Effect::default(), Effect::doubting(Kinds::ORIGIN)]);
    member.with_truth(truth)
}

pub(super) fn assigning(machine: &mut Machine<impl WithTaint>, target: &Value, name: Name, value: &Value) {
    uses::assigned(machine, target, name, value);
    assigned_sinks(machine, target, name, value);
    header_set(machine, target, name, value);
    polluted(machine, target, None, value);
    for label in target.labels().iter().filter(|label| label.is_raw()) {
        match label.source.origin {
            Origin::Input(_) => overwrite_input(machine, label, name, value),
            Origin::Identity if label.marks.contains(Marks::SESSION) => stored_in_session(machine, name, value),
            _ => {}
        }
    }
}

/// The result of a lookup by a key that the caller chose.
pub(super) fn looked_up(machine: &mut Machine<impl WithTaint>, table: &Value, key: &Value, element: Value) -> Value {
    if !key.labels().iter().any(Label::is_input) || table.labels().iter().any(Label::is_input) {
        return element;
    }
    let is_plain = |id| matches!(machine.heap.get(id).kind, Kind::Plain);
    let has_prototype = !machine.is_python()
        && (table.objects().any(is_plain) || table.labels().iter().any(|label| label.marks.contains(Marks::LOOKED_UP)));
    let keys = key.labels().iter().filter(|label| has_prototype && label.is_input()).map(|label| Label {
        cleared: label.cleared | (Kinds::ALL - SinkKind::Prototype.into()),
        marks: (label.marks - Marks::RAW) | Marks::LOOKED_UP | Marks::PART,
        ..label.clone()
    });
    let element = element.with_labels(keys);
    note_incidental(machine);
    // Inherited members such as `__proto__` are found in any table.
    // A key that is built around an input is a cache's, and finding it there is no test of the input.
    let own = key.labels().iter().filter(|label| !label.marks.contains(Marks::NOT_FIRST));
    let truth = proves(machine, &Value::labelled(own.cloned()), Kinds::ALL - SinkKind::Prototype.into());
    element.with_truth(truth)
}

//! Validation that stands before a handler: a route's pattern, its schemas, and validating middleware.

use std::sync::Arc;

use super::checks::check_here;
use super::inputs::input;
use super::patterns::{Effect, Pattern};
use super::schemas::{narrow, ruled_out_by};
use super::sinks::called_sinks;
use super::state::WithTaint;
use crate::analysis::domain::heap::Kind;
use crate::analysis::domain::known::{Checked, Known};
use crate::analysis::domain::label::{Label, Origin, Source};
use crate::analysis::domain::value::{Args, Foreign, ObjectId, Truth, Value};
use crate::analysis::domain::{digest, word};
use crate::analysis::interp::Machine;
use crate::analysis::words::WORDS;
use crate::rules::models::Kinds;
use crate::rules::models::routing::Validator;
use crate::rules::models::rows::{InputKind, Outcome, Type};
use crate::syntax::ir::Name;

/// A form, a serializer or a model that a library's base class builds from its arguments.
pub(super) fn built_by_base(
    machine: &mut Machine<impl WithTaint>,
    base: &Arc<Foreign>,
    class: ObjectId,
    instance: Value,
    args: &Args,
) -> Value {
    // An unpickler with a `find_class` of its own admits only what it lists.
    if WORDS.restricting_method.iter().all(|name| machine.heap.get(class).field(name).is_none()) {
        called_sinks(machine, base, args);
    }
    let inputs: Vec<_> = args
        .values()
        .flat_map(Value::labels)
        .filter(|label| label.is_raw() && label.is_input() && label.source.last_field().is_none())
        .cloned()
        .collect();
    match machine.rows_of::<Type>(base).next() {
        Some(_) if !inputs.is_empty() => {
            narrow(machine, instance.with_labels(inputs.into_iter().take(1)), &class.into())
        }
        Some(row) if !machine.is_loading() => match row.reads {
            Some(kind) => {
                machine.taint.reads_input = true;
                let filled = instance.with_labels([input(machine, kind, None, true)]);
                narrow(machine, filled, &class.into())
            }
            None => instance,
        },
        _ => instance,
    }
}

fn hedged(machine: &Machine<impl WithTaint>, source: Source, proves: Kinds, doubts: Kinds) -> Checked {
    check_here(machine, source, Effect { proves, doubts, weak: None })
}

/// The framework lets through only requests in which this field is harmless in these ways.
pub fn prove_field(machine: &mut Machine<impl WithTaint>, kind: InputKind, field: Name, proves: Kinds) {
    let source = Source::new(Origin::Input(kind)).with_field(field).filter(|_| !proves.is_empty());
    source.into_iter().for_each(|source| machine.known.check(hedged(machine, source, proves, Kinds::NONE)));
}

pub fn hold_to_schema(machine: &mut Machine<impl WithTaint>, kind: InputKind, schema: &Value) {
    let schema = machine.literal_field(schema, word!("properties")).unwrap_or_else(|| schema.clone());
    prove_fields(machine, Source::new(Origin::Input(kind)), &schema);
}

/// Each field of the source that the schema describes has passed it, and so have the fields inside those.
pub(super) fn prove_fields(machine: &mut Machine<impl WithTaint>, source: Source, schema: &Value) {
    for (name, field) in described_fields(machine, schema) {
        let Some(source) = source.with_field(name) else { return };
        let proves = ruled_out_by(machine, &field).0 | ruled_out_by_keywords(machine, &field);
        if !proves.is_empty() {
            machine.known.check(hedged(machine, source, proves, Kinds::NONE));
        }
        // A table of keywords is no table of fields.
        if field.foreigns().next().is_some() {
            prove_fields(machine, source, &field);
        }
    }
}

pub(super) fn described_fields(machine: &mut Machine<impl WithTaint>, schema: &Value) -> Vec<(Name, Value)> {
    let tables = ruled_out_by(machine, schema).1;
    tables.iter().flat_map(Value::objects).flat_map(|id| machine.heap.get(id).fields.to_vec()).collect()
}

/// A field that is described as in JSON Schema.
fn ruled_out_by_keywords(machine: &Machine<impl WithTaint>, field: &Value) -> Kinds {
    let keyword = |name: &str| machine.literal_field(field, name.into());
    let text = |name| keyword(name).and_then(|value| value.text()).unwrap_or_default().as_str();
    let pattern = keyword("pattern").or_else(|| keyword("regex")).and_then(|pattern| Pattern::of(&pattern, true));
    match (text("type"), text("format")) {
        ("number" | "integer" | "boolean", _) | (_, "uuid" | "date" | "date-time") => Kinds::ALL,
        _ if WORDS.listing_keyword.iter().any(|name| keyword(name.as_str()).is_some()) => Kinds::ALL,
        ("string", _) => Kinds::STRUCTURAL | pattern.map_or(Kinds::NONE, |pattern| pattern.matching("").proves),
        _ => Kinds::NONE,
    }
}

/// The list of fields that were validated, each as it is if no error was reported.
fn awaiting_report(machine: &mut Machine<impl WithTaint>) -> ObjectId {
    let key = digest(word!("validated"));
    machine.heap.attached(key).unwrap_or_else(|| {
        let list = machine.allocate(Kind::List);
        machine.heap.attach(key, list);
        list
    })
}

/// Runs a chain such as `body("age").isInt()`, and says whether it is one.
pub fn pass_validator(machine: &mut Machine<impl WithTaint>, chain: &Arc<Foreign>, method: Option<Name>) -> bool {
    // The steps come last first, so what one proves waits for the one before it, which may turn it round.
    let (mut proves, mut clears, mut latest) = (Kinds::NONE, Kinds::NONE, Kinds::NONE);
    for step in chain.chain() {
        let Some(args) = &step.args else { continue };
        let row = machine.rows_of::<Validator>(step.callee()).find(|row| machine.all_hold(&row.when, args));
        if row.is_none_or(|row| !row.negates) {
            proves |= latest;
        }
        latest = row.map_or(Kinds::NONE, |row| row.proves);
        let Some(row) = row else { continue };
        if !row.holds.is_empty() {
            hold_parts(machine, row, args, method);
            return true;
        }
        clears |= row.clears;
        if row.inputs.is_empty() {
            continue;
        }
        let names = args.positional.first().map(|names| machine.flatten(names, 1)).unwrap_or_default();
        for (kind, name) in
            row.inputs.iter().flat_map(|kind| names.iter().filter_map(move |name| Some((*kind, name.text()?))))
        {
            let parts = name.split('.').filter(|part| *part != "*");
            let field = parts.fold(input(machine, kind, None, false), |label, part| label.field(part.into()));
            if !clears.is_empty() && !row.unchanged.contains(&kind) {
                machine.known.check(hedged(machine, field.source, clears, Kinds::NONE));
            }
            let list = awaiting_report(machine);
            machine.heap.edit(list).push(Value::labelled([Label { cleared: proves, ..field }]));
        }
        return true;
    }
    false
}

fn hold_parts(machine: &mut Machine<impl WithTaint>, row: &Validator, args: &Args, method: Option<Name>) {
    // A route of any method can be called by one that is skipped.
    let skips_body = row.skips_body_of.iter().any(|skipped| method.is_none_or(|method| method == *skipped));
    for (kind, selector) in row.holds.iter().filter(|(kind, _)| !skips_body || **kind != InputKind::Body) {
        let Some(schema) = machine.one(selector, args) else { continue };
        hold_to_schema(machine, *kind, &schema);
        if let Some(holder) = row.leaves_on.map(|holder| machine.foreign_named(&holder, true)) {
            machine.store(&holder, format!("{kind:?}-schema").to_lowercase().as_str().into(), schema);
        }
    }
}

pub fn call_validator(machine: &mut Machine<impl WithTaint>, row: &Validator, node: &Arc<Foreign>) -> Option<Value> {
    if row.runs {
        pass_validator(machine, node, None);
    }
    if !row.reports && row.passed.is_none() {
        return None;
    }
    let (list, mut passed, mut failed) = (awaiting_report(machine), Known::default(), Known::default());
    for field in machine.heap.get(list).items.iter().flat_map(Value::labels).filter(|field| !field.cleared.is_empty()) {
        let (proves, doubts) = if row.reports { (Kinds::NONE, field.cleared) } else { (field.cleared, Kinds::NONE) };
        passed.check(hedged(machine, field.source, proves, doubts));
    }
    failed.fail(digest(machine.site));
    match row.passed {
        Some(Outcome::True) => Some(Value::UNKNOWN.with_truth(Truth::new(passed, failed))),
        Some(Outcome::False) => Some(Value::UNKNOWN.with_truth(Truth::new(failed, passed))),
        Some(Outcome::Return) | None => {
            machine.known = machine.known.and(&passed);
            None
        }
    }
}

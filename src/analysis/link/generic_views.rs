//! What a library's base class does to records for a view or a form that only declares them.

use super::arguments::named_input;
use super::permissions;
use super::state::Machine;
use crate::analysis::domain::value::{Args, Value};
use crate::analysis::facts::Store;
use crate::analysis::words::WORDS;
use crate::rules::models::routing::{FormSave, Lookup};
use crate::rules::models::rows::InputKind;
use crate::syntax::ir::Name;

/// The field of a running view that lists its middleware. No program can spell it.
pub const VIEW_LAYERS: &str = "%layers";

pub(super) fn look_up(machine: &mut Machine, row: &Lookup, args: &Args) -> Option<Value> {
    let view = &args.receiver;
    let is_replaced = row.replaced_by.iter().any(|name| {
        let own = machine.own_member(view, *name).unwrap_or_default();
        machine.flatten(&own, 1).iter().any(|item| item.is_function() || machine.class_info(item).is_some())
    });
    let mut record = match row.from {
        Some(from) => machine.nested(|machine| Some(call_method(machine, view, from)))?,
        None => args.values().last()?.clone(),
    };
    if record.labels().iter().all(|label| label.is_input()) {
        // The view's permissions judge the record, even if bugb lost track of the query for it.
        let key = key_of(machine)?;
        let chosen = record.with_labels([named_input(machine, InputKind::Path, key, None).inert()]);
        row.judged_by.into_iter().for_each(|style| judge_record(machine, style, view, &chosen));
        return None;
    }
    if let Some(picks) = row.picks {
        let key = key_of(machine).filter(|_| !is_replaced)?;
        let keywords = vec![(key, Value::labelled([named_input(machine, InputKind::Path, key, None)]))];
        let picks = machine.foreign_named(&picks, false);
        record = machine.call(&picks, &Args { receiver: record, keywords, ..Args::default() });
    }
    row.judged_by.into_iter().for_each(|style| judge_record(machine, style, view, &record));
    machine.store(view, WORDS.view_record, record.clone());
    if let Some(then) = row.then.filter(|_| !is_replaced) {
        call_method(machine, &record, then);
    }
    Some(record)
}

fn key_of(machine: &Machine) -> Option<Name> {
    machine.link.route.params.as_ref().map_or(Some(WORDS.view_key), |params| Some(params.last()?.name))
}

fn call_method(machine: &mut Machine, receiver: &Value, name: Name) -> Value {
    let method = machine.method(receiver, receiver, name);
    machine.call_back(&method, &Args { receiver: receiver.clone(), ..Args::default() })
}

fn judge_record(machine: &mut Machine, style: Name, view: &Value, record: &Value) {
    let Some(style) = machine.library().style(style) else { return };
    let layers = machine.own_member(view, VIEW_LAYERS.into()).unwrap_or_default();
    machine
        .flatten(&layers, 1)
        .iter()
        .for_each(|layer| permissions::judge_record(machine, style, layer, [view, record]));
}

/// Only the fields that the form leaves as they came are followed: those that say whose the record is, and free text.
pub(super) fn save_form(machine: &mut Machine, row: &FormSave, args: &Args) -> Option<Value> {
    let form = &args.receiver;
    let class = Value::from(machine.class_of(form)?);
    let meta = machine.own_member(&class, WORDS.form_options)?;
    let model = machine.own_member(&meta, WORDS.model_member)?;
    let fields = machine.own_member(&meta, WORDS.form_fields).unwrap_or_default();
    let input = form.labels().iter().find(|label| label.is_input() && label.is_raw())?;
    let (is_deferred, instance) = (
        machine.all_hold(std::slice::from_ref(&row.deferred), args),
        machine.lookup(form, form, WORDS.form_record).unwrap_or_default(),
    );
    let (_, info) = machine.class_info(&model)?;
    let mut keywords = Vec::new();
    for field in machine.flatten(&fields, 1).iter().filter_map(Value::text) {
        let own_hooks = WORDS.field_hook_prefix.iter().map(|prefix| Name::from(&format!("{prefix}{field}")));
        let hooks: Vec<_> = WORDS.form_hook.iter().chain(own_hooks).collect();
        let is_handled = machine.stored_on(&instance, field).is_some()
            || hooks.iter().any(|hook| machine.own_member(&class, *hook).is_some_and(|hook| hook.is_function()));
        if !is_handled && machine.own_member(&class, field).is_none() && is_free_text(machine, &model, field) {
            machine.write_store(Store::column(&info.syntax.name, field), None, input.field(field));
        }
        if WORDS.personal_owner.is_meant_by(&field) && !is_handled && !is_deferred {
            keywords.push((format!("{field}_id").as_str().into(), Value::labelled([input.field(field)])));
        }
    }
    if instance.labels().iter().any(|label| label.source.record().is_some()) {
        return Some(instance);
    }
    Some(machine.call(&model, &Args { keywords, ..Args::default() }))
}

fn is_free_text(machine: &mut Machine, model: &Value, field: Name) -> bool {
    machine.own_member(model, field).unwrap_or_default().foreigns().any(|column| {
        let mut options = column.args.iter().flat_map(|args| &args.keywords);
        WORDS.free_text_column.has(&column.name()) && !options.any(|(name, _)| WORDS.restricting_option.has(name))
    })
}

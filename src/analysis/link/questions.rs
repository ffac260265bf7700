//! What middleware asks about the route that it stands before: its path, and the marks on its handler.
//!
//! One middleware often guards all routes but a few. Answering its tests says which those are.

use std::sync::Arc;

use super::route_facts::{Question, RouteFacts};
use super::state::Machine;
use crate::analysis::domain::known::Known;
use crate::analysis::domain::label::{Label, activations};
use crate::analysis::domain::value::{Args, Foreign, HOLE, Shape, Truth, Value};
use crate::analysis::domain::word;
use crate::analysis::limits::Limit;
use crate::analysis::words::WORDS;
use crate::rules::models::access::Guard;
use crate::rules::models::routing::{Layer, Validator};
use crate::rules::models::rows::{Builtin, InputKind, Operation};
use crate::syntax::ir::{Constant, Name};

const MAX_LISTED_PATHS: usize = Limit::ListedPaths.most();

/// The label of a value that is the request's whole path.
fn path_label(value: &Value) -> Option<&Label> {
    let [label] = value.labels() else { return None };
    let is_whole = label.source.fields().all(|field| WORDS.url_path.has(&field));
    (label.is_raw() && label.source.input() == Some(InputKind::Url) && is_whole).then_some(label)
}

/// A path that the code spells out, perhaps after a configured base. `//` and `/..` are tests of safety.
fn spelled_path(value: &Value) -> Option<Name> {
    let text = value.template().filter(|_| value.shapes().len() == 1)?.trim_start_matches(HOLE);
    let is_path = text.strip_prefix('/').is_some_and(|rest| !rest.starts_with(['/', '.', '\\']));
    (is_path && !text.contains(HOLE)).then(|| text.into())
}

fn spelled_pattern(value: &Value) -> Option<Name> {
    let source = match value.constant()? {
        Constant::Pattern { source, .. } | Constant::Text(source) => source.replace("\\/", "/"),
        _ => return None,
    };
    let rest = source.trim_start_matches('^').strip_prefix('/')?;
    rest.starts_with(|letter: char| letter.is_alphanumeric() || letter == '(').then(|| source.as_str().into())
}

fn decided(answer: bool, path: &Label) -> Value {
    Value::from(Constant::Bool(answer)).with_labels([path.inert()])
}

/// The route's facts, until its handler starts.
fn ask<'m>(machine: &'m mut Machine, question: Question) -> Option<&'m RouteFacts> {
    if machine.is_loading() || machine.journal.at_start.is_some() {
        return None;
    }
    if !machine.link.asked.contains(&question) {
        machine.link.asked.push(question);
    }
    Some(&machine.link.route.facts)
}

/// Both sides of a branch on this value are followed.
pub(super) fn note_open_test(machine: &mut Machine, tested: &Value) {
    let is_path = |label: &Label| label.source.input() == Some(InputKind::Url);
    let is_only_of_path = !tested.labels().is_empty() && tested.labels().iter().all(is_path);
    machine.link.unsure_of_path |= is_only_of_path && machine.journal.at_start.is_none();
}

/// Whether any of the options passes the test.
fn ask_of_each(machine: &mut Machine, path: &Value, options: &[Value], test: fn(Name) -> Question) -> Option<Value> {
    let label = path_label(path).filter(|_| !options.is_empty())?;
    let mut any = false;
    for option in options {
        let question = test(spelled_path(option)?);
        any |= ask(machine, question)?.answer(question)?;
    }
    Some(decided(any, label))
}

pub(super) fn route_equals(machine: &mut Machine, path: &Value, other: &Value) -> Option<Value> {
    match other.constant() {
        Some(Constant::Text(_)) if machine.is_of_type(path, word!("action")) => {
            action_among(machine, std::slice::from_ref(other))
        }
        Some(Constant::Text(_)) if machine.is_of_type(path, word!("method")) => method_among(machine, other),
        Some(Constant::Pattern { .. }) => Some(decided(false, path_label(path)?)),
        _ => ask_of_each(machine, path, std::slice::from_ref(other), Question::Is),
    }
}

pub(super) fn route_among(machine: &mut Machine, path: &Value, list: &Value) -> Option<Value> {
    if machine.is_of_type(path, word!("action")) {
        let options = machine.exact_items(list)?.to_vec();
        return action_among(machine, &options);
    }
    if machine.is_of_type(path, word!("method")) {
        return method_among(machine, list);
    }
    path_label(path)?;
    let options = machine.exact_items(list)?.to_vec();
    ask_of_each(machine, path, &options, Question::Is)
}

fn method_among(machine: &mut Machine, list: &Value) -> Option<Value> {
    let options: Option<Vec<_>> = match list.foreigns().any(|node| WORDS.reading_methods.has(&node.step)) {
        true => Some(WORDS.reading_method.iter().collect()),
        false => machine.flatten(list, 1).iter().map(Value::text).collect(),
    };
    let (options, own) = (options?, ask(machine, Question::Method)?.method?);
    Some(Constant::Bool(options.iter().any(|option| option.eq_ignore_ascii_case(&own))).into())
}

/// Tells a library's guard that lets reads through whether this route is one.
pub(super) fn tell_method(machine: &mut Machine, guard: &Arc<Foreign>) {
    if machine.rows_of::<Guard>(guard.callee()).any(|row| row.spares_reads) {
        let method = ask(machine, Question::Method).and_then(|facts| facts.method);
        machine.access.only_reads = method.map(|method| WORDS.reading_method.has(&method));
    }
}

/// The route's one method, if this is a validator that heeds it.
pub(super) fn method_for_validator(machine: &mut Machine, validator: &Arc<Foreign>) -> Option<Name> {
    machine.rows_of::<Validator>(validator.callee()).find(|row| !row.skips_body_of.is_empty())?;
    ask(machine, Question::Method)?.method
}

/// The key under which a decorator marks the handler: a text that it is given, or else the decorator itself.
pub(super) fn mark_key(machine: &mut Machine, row: &Layer, call: &Arc<Foreign>, args: &Args) -> Option<Name> {
    match row.is_key {
        true => key_of(&call.callee().clone().into()),
        false => key_of(&machine.optional(&row.mark, args)?),
    }
}

/// A symbol or a decorator is known by the call that made it.
fn key_of(key: &Value) -> Option<Name> {
    key.text().or_else(|| Some(format!("#{}", key.foreigns().next()?.id).as_str().into()))
}

fn action_among(machine: &mut Machine, options: &[Value]) -> Option<Value> {
    let names: Option<Vec<_>> = options.iter().map(Value::text).collect();
    ask(machine, Question::Action);
    Some(Constant::Bool(names?.contains(&machine.link.route.facts.action?)).into())
}

pub(super) fn about_route(
    machine: &mut Machine,
    row: &Builtin,
    [first, second]: [&Value; 2],
    default: Option<&Value>,
) -> Option<Value> {
    if machine.is_loading() || machine.journal.at_start.is_some() {
        return None;
    }
    match row.does {
        Operation::StartsWith if second.text().is_none_or(|prefix| prefix != "/") => {
            ask_of_each(machine, first, &machine.flatten(second, 1), Question::StartsWith)
        }
        // A list that mixes texts and patterns is walked down both arms of its `typeof` test.
        Operation::Matches if !machine.is_python() && spelled_path(first).is_some() => {
            ask_of_each(machine, second, std::slice::from_ref(first), Question::Is)
        }
        Operation::Matches => {
            let (label, source) = (path_label(second)?, spelled_pattern(first)?);
            let question =
                Question::Matches(if row.with.is_some() { format!("^{source}").as_str().into() } else { source });
            Some(decided(ask(machine, question)?.answer(question)?, label))
        }
        Operation::Any => any_path(machine, first, second),
        Operation::Get if machine.is_of_type(first, word!("marks")) => {
            Some(handler_mark(machine, key_of(second)?)?.or(default.cloned()).unwrap_or_else(Value::null))
        }
        Operation::Contains if machine.is_of_type(first, word!("marks")) => {
            Some(Constant::Bool(handler_mark(machine, key_of(second)?)?.is_some()).into())
        }
        _ => None,
    }
}

/// `open.some(test)` over a list of paths, or `any` over the results of such tests.
fn any_path(machine: &mut Machine, list: &Value, test: &Value) -> Option<Value> {
    let items = machine.flatten(list, 1);
    let results = if test.is_function() {
        let is_path = |item: &Value| spelled_path(item).or_else(|| spelled_pattern(item)).is_some();
        if items.len() > MAX_LISTED_PATHS || !items.iter().all(is_path) {
            return None;
        }
        items.into_iter().map(|item| machine.aside(|machine| machine.call_back(test, &Args::of([item])))).collect()
    } else {
        items
    };
    let all = Value::any_of(results).filter(|all| !all.is_open())?;
    let label = all.labels().iter().find(|label| label.source.input() == Some(InputKind::Url))?;
    let answers = all.shapes().iter().map(|shape| match shape {
        Shape::Constant(Constant::Bool(answer)) => Some(*answer),
        _ => None,
    });
    Some(decided(answers.collect::<Option<Vec<_>>>()?.contains(&true), label))
}

/// The outer `None` means that the handler's marks are not known.
fn handler_mark(machine: &mut Machine, key: Name) -> Option<Option<Value>> {
    let mark = ask(machine, Question::Mark(key))?.mark(key).cloned();
    if let Some(reader) = activations(&machine.stack).last() {
        machine.access.note_mark_read(key, reader.callee);
    }
    let Some(value) = mark else { return Some(None) };
    if WORDS.opt_out.matches(&key) {
        machine.access.set_opted_out(true);
    }
    Some(Some(match value.constant() {
        Some(constant) => Value::from(constant).edit(|data| data.title = value.title()),
        None => value.with_truth(Truth { yes: Some(Known::default()), no: None }),
    }))
}

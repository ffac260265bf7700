//! What a call of a helper shows of an input. One that bugb can read gets nothing for its name alone.

use super::checks::{judged, note_incidental, note_unjudged};
use super::patterns::Effect;
use super::responses::header_set_by_call;
use super::state::WithTaint;
use super::uses::options;
use crate::analysis::domain::label::{Event, Label, Marks};
use crate::analysis::domain::value::{Args, Shape, Value};
use crate::analysis::interp::{AccessHooks, Finished, Machine, both};
use crate::analysis::words::{self, WORDS};
use crate::rules::models::{Kinds, SinkKind};
use crate::syntax::ir::{Constant, Name};

/// The tests that bugb could judge have had their effect. A helper that is named as a check or a sanitiser also lowers
/// confidence for the kinds of sink that its tests may bear on, except where bugb saw a form that is known to be weak.
pub(super) fn judge_own_check(machine: &mut Machine<impl WithTaint>, call: &Finished, result: Value) -> Value {
    let Finished { name, args, before, threw, .. } = *call;
    let examined = machine.taint.examinations[call.decisions..].iter().fold(Kinds::NONE, |all, kinds| all | *kinds);
    if examined.is_empty() {
        return result;
    }
    let (sanitises, here, gained) = (words::sanitises(&name) & examined, machine.here(), machine.known.since(before));
    let sides = result.truth().into_iter().flat_map(|truth| truth.sides());
    let checks = sides.chain([&gained]).flat_map(|side| side.checks.iter());
    let weak = checks.fold(Kinds::NONE, |all, check| all | check.weak.map_or(Kinds::NONE, |(_, kinds)| kinds));
    let result = result.relabelled(|label| {
        let weak = label
            .events()
            .fold(weak, |all, trail| if let Event::Weak(_, kinds) = trail.event { all | kinds } else { all });
        label.protect(&here, Kinds::NONE, sanitises - weak);
    });
    if !words::names_check(&name) || machine.depth == 0 {
        return result;
    }
    let (varies, gives_input) = (result.truthiness().is_none(), machine.holds_text(&result));
    let answers = result.truth().is_some()
        || result.shapes().iter().any(|shape| matches!(shape, Shape::Constant(Constant::Bool(_))));
    let may_throw = threw || (examined == Kinds::ALL && words::names_assertion(&name));
    let returns_complaint = result.template().is_some() && !gives_input;
    let good = match () {
        () if may_throw && (gives_input || !varies || !answers) => None,
        () if varies => Some(!WORDS.fault.matches(&name) && !returns_complaint),
        () => return result,
    };
    opaque_check(machine, name, args, result, examined - weak, good)
}

pub(super) fn judge_unknown_check<P: WithTaint>(
    machine: &mut Machine<P>,
    name: Name,
    args: &Args,
    result: Value,
) -> Value {
    if machine.is_loading() {
        return result;
    }
    header_set_by_call(machine, args);
    if result.labels().is_empty() && !args.values().any(|value| value.foreigns().any(|node| node.live)) {
        // An object may know the caller without being told.
        let guard = args.receiver.objects().next().and_then(|_| P::Access::unread_guard(machine, name, args, &result));
        return guard.into_iter().fold(result, Value::with_truth);
    }
    P::Access::entering(machine, name, args);
    note_unjudged(machine, &result);
    let escapes = options(args).any(|option| words::names_html_escaping(&option));
    let sanitises = words::sanitises(&name) | if escapes { SinkKind::Xss.into() } else { Kinds::NONE };
    let (asserts, here) = (words::names_assertion(&name), machine.here());
    let result = selected_by_key(name, args, result).relabelled(|label| label.protect(&here, Kinds::NONE, sanitises));
    if let Some(truth) = P::Access::unread_guard(machine, name, args, &result) {
        if asserts {
            machine.known = machine.known.and(&truth.yes.clone().unwrap_or_default());
        }
        return result.with_truth(truth);
    }
    if !words::names_check(&name) || !machine.holds_text(&result) {
        return result;
    }
    // Neither a schema for a whole message nor a test of an address's form says which hosts the server may reach.
    let is_message = |value: &Value| {
        value.objects().next().is_some()
            || value.labels().iter().any(|it| it.is_input() && it.is_raw() && it.source.last_field().is_none())
    };
    let is_schema = WORDS.schema_call.has(&name) && args.values().any(is_message);
    let kinds =
        if is_schema || words::names_form_test(&name) { Kinds::ALL - SinkKind::Ssrf.into() } else { Kinds::ALL };
    opaque_check(machine, name, args, result, kinds, (!asserts).then(|| !WORDS.fault.matches(&name)))
}

/// In `store.find_by_id(key)` the input picks a record, and is none of its fields.
fn selected_by_key(name: Name, args: &Args, result: Value) -> Value {
    let (searches, fetches) = (WORDS.searching_call.matches(&name), WORDS.fetching_call.matches(&name));
    if !searches && !fetches {
        return result;
    }
    let is_key = |label: &Label| {
        label.source.last_field().is_some_and(|field| searches || words::names_key(&field))
            && args.receiver.labels().iter().all(|own| own.source != label.source)
    };
    result.relabelled(|label| {
        if label.is_input() && is_key(label) {
            label.marks |= Marks::SELECTS;
        }
    })
}

/// `good` is the result that means that the input passed, or `None` if returning at all does.
fn opaque_check(
    machine: &mut Machine<impl WithTaint>,
    name: Name,
    args: &Args,
    result: Value,
    kinds: Kinds,
    good: Option<bool>,
) -> Value {
    if !WORDS.validation.matches(&name) && words::validator_by_name(&name).is_none() {
        note_incidental(machine);
    }
    let inputs = Value::labelled(args.with_receiver().flat_map(|value| machine.deep_labels(value)));
    let truth = judged(machine, &inputs, |_| [Effect::doubting(kinds), Effect::default()]);
    match good {
        Some(good) => {
            let truth = both(&result.outcomes(), &if good { truth } else { truth.negated() });
            result.with_truth(truth)
        }
        None => {
            machine.known = machine.known.and(&truth.yes.unwrap_or_default());
            result
        }
    }
}

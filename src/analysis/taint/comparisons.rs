//! Comparisons and text tests, and what each side of them shows.

use super::checks::{NOTHING, examined, excluded, judged, note_incidental, note_unjudged, of_whole};
use super::patterns::{Effect, Pattern};
use super::prefixes::{has_letters, shares_start};
use super::state::WithTaint;
use crate::analysis::domain::label::{Label, Marks};
use crate::analysis::domain::value::{Probe, Shape, Truth, Value};
use crate::analysis::interp::{AccessHooks, LinkHooks, Machine, both};
use crate::analysis::words::WORDS;
use crate::rules::models::rows::InputKind;
use crate::rules::models::{Kinds, SinkKind};
use crate::syntax::ir::{Constant, Operator};

const LIST_PASSES: &str = "an array passes this test, and then becomes text";

fn is_chosen_by_caller(value: &Value) -> bool {
    value.labels().iter().any(|label| label.is_input() && !label.marks.contains(Marks::TESTED))
}

pub(super) fn equals<P: WithTaint>(machine: &mut Machine<P>, left: &Value, right: &Value) -> Value {
    if let Some(answer) = P::Link::equal(machine, left, right).or_else(|| P::Link::equal(machine, right, left)) {
        return answer;
    }
    let settled = |value: &Value| value.constant().filter(|constant| !value.is_open() && *constant != Constant::Number);
    if let (Some(left), Some(right)) = (settled(left), settled(right)) {
        return Constant::Bool(left == right).into();
    }
    let (value, other) =
        if left.constant().is_some() && left.labels().is_empty() { (right, left) } else { (left, right) };
    let truth = match (value.shapes(), other.constant().filter(|_| other.labels().is_empty())) {
        ([Shape::Probe(Probe::TypeOf, inner)], Some(Constant::Text(name))) => return has_type(machine, inner, &name),
        ([Shape::Probe(Probe::Position, tests)], Some(Constant::Integer(position @ (-1 | 0)))) => {
            return position_test(machine, tests, usize::from(position == 0), position == 0);
        }
        (_, Some(Constant::Null | Constant::Bool(false))) => {
            machine.test(&value.clone().opened_keeping_truth()).negated()
        }
        // A count of failures, or a list of them.
        (_, Some(Constant::Integer(0))) if is_count(value) => value.outcomes().negated(),
        (_, Some(Constant::Bool(true))) => machine.test(&value.clone().opened_keeping_truth()),
        _ => {
            let checks = both(&equal_to(machine, value, other), &equal_to(machine, other, value));
            both(&checks, &P::Access::equal(machine, value, other))
        }
    };
    machine.verdict(&[left, right], truth)
}

/// Whether it is a number whose being zero or not shows something.
fn is_count(value: &Value) -> bool {
    value.truth().is_some() && value.shapes().is_empty() && value.labels().is_empty()
}

/// Letters that are compared one by one may make up any test.
fn note_if_letters(machine: &mut Machine<impl WithTaint>, value: &Value) {
    if value.labels().iter().any(|label| label.piece.is_any_element()) {
        note_unjudged(machine, value);
    }
}

/// What it shows that a value is not `..`.
fn is_no_climb(label: &Label) -> Effect {
    if label.marks.contains(Marks::NAME) { Effect::proving(Kinds::CLIMBING) } else { Effect::doubting(Kinds::CLIMBING) }
}

fn equal_to(machine: &mut Machine<impl WithTaint>, value: &Value, other: &Value) -> Truth {
    if let Some(truth) = shares_start(machine, value, other) {
        return truth;
    }
    note_if_letters(machine, value);
    if value.labels().iter().all(|label| !label.marks.contains(Marks::HOST)) {
        note_incidental(machine);
    }
    if other.text().is_some_and(|text| text.is_empty()) {
        return judged(machine, value, |label| [of_whole(label, Kinds::ALL), NOTHING]);
    }
    let is_climb = other.text().is_some_and(|text| text == "..");
    // `basename(name) == name` makes the name as safe as its base name.
    let safety =
        other.labels().iter().filter(|label| label.is_input()).fold(Kinds::ALL, |all, label| all & label.cleared);
    let truth = judged(machine, value, |label| {
        let differs = if is_climb {
            is_no_climb(label)
        } else if label.marks.contains(Marks::HOST) {
            excluded(label)
        } else {
            NOTHING
        };
        [of_whole(label, if label.marks.contains(Marks::HOST) { Kinds::ALL } else { safety }), differs]
    });
    both(&truth, &has_letters(machine, value, other))
}

fn position_test(machine: &mut Machine<impl WithTaint>, tests: &Value, which: usize, holds: bool) -> Value {
    let test = machine.exact_items(tests).map(|tests| tests[which].clone()).unwrap_or_default();
    machine.verdict(&[&test], if holds { test.outcomes() } else { test.outcomes().negated() })
}

fn has_type(machine: &mut Machine<impl WithTaint>, value: &Value, name: &str) -> Value {
    if name != "string" {
        note_incidental(machine);
    }
    let truth = match name {
        "string" | "str" => judged(machine, value, |_| [Effect::proving(Kinds::STRUCTURAL), NOTHING]),
        "number" | "boolean" | "bigint" | "int" | "float" | "bool" => {
            judged(machine, value, |_| [Effect::proving(Kinds::ALL), NOTHING])
        }
        "object" | "dict" => judged(machine, value, |_| [NOTHING, Effect::proving(Kinds::STRUCTURAL)]),
        "undefined" => machine.test(&value.clone().opened_keeping_truth()).negated(),
        _ => Truth::blank(),
    };
    machine.verdict(&[value], truth)
}

pub(super) fn is_instance(machine: &mut Machine<impl WithTaint>, value: &Value, class: &Value) -> Value {
    // What a caller sends is plain data, and no instance of the project's own class.
    let is_data = value.objects().next().is_none() && machine.class_of(value).is_none();
    if is_data && machine.class_info(class).is_some() {
        note_incidental(machine);
        let is_sent = |label: &Label| label.is_input() && !label.marks.contains(Marks::GUESSED);
        let truth =
            judged(machine, value, |it| [if is_sent(it) { Effect::proving(Kinds::ALL) } else { NOTHING }, NOTHING]);
        return machine.verdict(&[value], truth);
    }
    has_type(machine, value, class.foreigns().next().map_or("", |node| node.name().as_str()))
}

pub(super) fn order<P: WithTaint>(machine: &mut Machine<P>, operator: Operator, left: &Value, right: &Value) -> Value {
    let greater = matches!(operator, Operator::Greater | Operator::GreaterOrEqual);
    if let ([Shape::Probe(Probe::Position, tests)], Some(Constant::Integer(-1 | 0))) = (left.shapes(), right.constant())
    {
        return position_test(machine, tests, 0, greater);
    }
    let is_any = matches!(
        (operator, right.constant()),
        (Operator::Greater | Operator::LessOrEqual, Some(Constant::Integer(0)))
            | (Operator::GreaterOrEqual | Operator::Less, Some(Constant::Integer(1)))
    );
    if is_any && is_count(left) {
        return machine.verdict(&[], if greater { left.outcomes() } else { left.outcomes().negated() });
    }
    [left, right].into_iter().for_each(|side| note_if_letters(machine, side));
    // A higher level is taken to be more privileged, unless the refusal shows otherwise.
    let truth = P::Access::ordered(machine, left, right);
    machine.verdict(&[left, right], if greater { truth } else { truth.negated() })
}

pub(super) fn contains<P: WithTaint>(machine: &mut Machine<P>, container: &Value, item: &Value) -> Value {
    if let Some(answer) = P::Link::among(machine, item, container) {
        return answer;
    }
    let members = machine.element(container);
    let checks = match (is_chosen_by_caller(container), is_chosen_by_caller(item)) {
        (false, _) if machine.holds_text(item) => {
            let lists =
                |word: &str| machine.flatten(container, 1).iter().any(|it| it.text().is_some_and(|it| it == word));
            let (bans_prototype, bans_climb) = (lists("__proto__"), lists(".."));
            if !bans_prototype && item.labels().iter().all(|label| !label.marks.contains(Marks::HOST)) {
                note_incidental(machine);
            }
            note_if_letters(machine, item);
            judged(machine, item, |label| match () {
                () if bans_prototype => [NOTHING, Effect::proving(SinkKind::Prototype.into())],
                () if label.marks.contains(Marks::HOST) => [of_whole(label, Kinds::ALL), excluded(label)],
                () => [of_whole(label, Kinds::ALL), if bans_climb { is_no_climb(label) } else { NOTHING }],
            })
        }
        (true, false) => lacks(machine, container, item),
        _ => Truth::blank(),
    };
    let guard = match item
        .text()
        .filter(|_| container.labels().iter().any(|label| label.is_raw() && label.source.last_field().is_none()))
    {
        // `"user_id" in session` asks for the field.
        Some(name) => {
            let field = machine.member(container, name);
            machine.test(&field)
        }
        None => P::Access::equal(machine, &members.join(container), item),
    };
    machine.verdict(&[container, item], both(&checks, &guard))
}

/// What it shows that a text does not hold `needle`.
fn lacks(machine: &mut Machine<impl WithTaint>, text: &Value, needle: &Value) -> Truth {
    let is_key =
        needle.text().is_some_and(|needle| needle.len() > 1 && needle.chars().all(|c| c.is_alphanumeric() || c == '_'));
    if is_key && text.labels().iter().all(Label::is_raw) {
        return Truth::blank();
    }
    let is_separator = needle.foreigns().any(|node| node.imported && WORDS.path_separator.has(&node.step));
    let needle = &if is_separator { Value::of_text("/".into()) } else { needle.clone() };
    let effect = Pattern::of(needle, false).map(|pattern| pattern.absent());
    let does_nothing = |effect: Effect| effect.proves.is_empty() && effect.doubts.is_empty();
    let is_script = !machine.is_python();
    let may_be_list = |it: &Label| is_script && it.is_raw() && !it.cleared.has(SinkKind::NoSql) && is_listable(it);
    let judge = |label: &Label| match effect {
        Some(effect) if label.marks.contains(Marks::HOST) || does_nothing(effect) => [NOTHING, excluded(label)],
        Some(effect) if may_be_list(label) && !effect.doubts.is_empty() => {
            [NOTHING, Effect { proves: effect.proves, ..Effect::weak(LIST_PASSES, effect.doubts) }]
        }
        Some(effect) => [NOTHING, effect],
        None => [
            if label.marks.contains(Marks::NORMALISED) { Effect::doubting(Kinds::PATHS) } else { NOTHING },
            excluded(label),
        ],
    };
    // Asking for a dot is how a test of a file's ending starts, and gives its helper no benefit of the doubt.
    let is_dot = needle.text().is_some_and(|needle| needle == ".");
    if is_dot { judged(machine, text, judge) } else { examined(machine, text, judge) }
}

/// Whether the caller can send a list in its place, by repeating a parameter or in JSON.
fn is_listable(label: &Label) -> bool {
    matches!(label.source.input(), Some(InputKind::Query | InputKind::Json | InputKind::Body))
}

pub(super) fn ends_with(machine: &mut Machine<impl WithTaint>, text: &Value, suffix: &Value) -> Value {
    let bare = suffix.text().is_some_and(|suffix| !suffix.starts_with('.'));
    let truth = judged(machine, text, |label| match label.marks.contains(Marks::HOST) {
        true if bare => [Effect::weak("the suffix also admits a longer domain", Kinds::ORIGIN), NOTHING],
        true => [Effect::proving(Kinds::ORIGIN), excluded(label)],
        false => [NOTHING, NOTHING],
    });
    machine.verdict(&[text], truth)
}

/// The result holds the match's groups.
pub(super) fn matches(machine: &mut Machine<impl WithTaint>, pattern: &Value, text: &Value, anchored: &str) -> Value {
    if !machine.holds_text(text) {
        return machine.verdict(&[text], Truth::blank());
    }
    let pattern = Pattern::of(pattern, true);
    let effects = pattern
        .as_ref()
        .map(|pattern| [pattern.matching(anchored), if anchored.is_empty() { pattern.absent() } else { NOTHING }]);
    let truth = examined(machine, text, |label| match effects {
        _ if label.marks.contains(Marks::HOST) => [Effect::doubting(Kinds::ORIGIN), excluded(label)],
        Some([matching, _]) if label.marks.contains(Marks::PART) => {
            [Effect::doubting(matching.proves | matching.doubts), NOTHING]
        }
        Some(effects) => effects,
        None => [Effect::doubting(Kinds::ALL), NOTHING],
    });
    let (here, captures) = (machine.here(), pattern.map_or(Kinds::NONE, |pattern| pattern.captures()));
    let groups = text.labels().iter().map(|label| {
        let mut label = machine.known.narrowed(label, label.piece.part(here.site)).as_text();
        label.marks |= Marks::PART;
        label.protect(&here, captures, Kinds::NONE);
        label
    });
    Value::labelled(groups).with_truth(truth)
}

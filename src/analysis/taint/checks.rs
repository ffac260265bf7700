//! Checks on inputs: what a test proves, and how that reaches the labels.

use std::sync::Arc;

use super::patterns::{DENY_LIST, Effect};
use super::state::WithTaint;
use crate::analysis::domain::digest;
use crate::analysis::domain::known::{Checked, Known};
use crate::analysis::domain::label::{Label, Marks, Source};
use crate::analysis::domain::piece::Piece;
use crate::analysis::domain::value::{Args, Foreign, Truth, Value};
use crate::analysis::facts::PageData;
use crate::analysis::interp::{Machine, both};
use crate::rules::models::rows::{Check, Outcome};
use crate::rules::models::{Kinds, SinkKind};
use crate::syntax::ir::Name;

pub const NOT_NORMALISED: &str = "the path is tested before its `..` are resolved";
pub(super) const NOTHING: Effect = Effect { proves: Kinds::NONE, doubts: Kinds::NONE, weak: None };

/// A check of a whole source, made where the run now is.
pub(super) fn check_here(machine: &Machine<impl WithTaint>, source: Source, effect: Effect) -> Checked {
    let Effect { proves, doubts, weak } = effect;
    let (test, at) = (digest(machine.site), machine.here());
    Checked { test, source, piece: Piece::Whole, proves, doubts, weak, absent: false, at }
}

/// An input that is absent or empty is harmless. An address with no host mostly stays on the site.
pub(super) fn absence(machine: &Machine<impl WithTaint>, label: &Label) -> Truth {
    let mut absent = Known::default();
    absent.check(match label.marks.contains(Marks::HOST) {
        true => check_here(machine, label.source, Effect::doubting(SinkKind::Redirect.into())),
        false => {
            let check = check_here(machine, label.source, Effect::proving(Kinds::ALL));
            Checked { test: digest((machine.site, label.source)), piece: label.piece, absent: true, ..check }
        }
    });
    Truth::new(Known::default(), absent)
}

/// The outcomes of a test of `value`, where `judge` says what each side shows of each label.
pub fn judged(machine: &mut Machine<impl WithTaint>, value: &Value, judge: impl Fn(&Label) -> [Effect; 2]) -> Truth {
    let mut sides = [Known::default(), Known::default()];
    let labels =
        value.labels().iter().filter(|label| label.cleared != Kinds::ALL && !label.marks.contains(Marks::LOOKED_UP));
    for label in labels {
        let of_rest = (label.piece != Piece::Whole).then(|| judge(label).map(|effect| beyond_piece(label, effect)));
        let shown = [(label.piece, judge(&as_piece(label))), (Piece::Whole, of_rest.unwrap_or_default())];
        for (piece, effects) in shown {
            for (side, effect) in effects.into_iter().enumerate().filter(|(_, effect)| !effect.is_nothing()) {
                let test = digest((machine.site, side));
                sides[side].check(Checked { test, piece, ..check_here(machine, label.source, effect) });
                sides[1 - side].fail(test);
            }
        }
    }
    let [yes, no] = sides;
    Truth::new(yes, no)
}

/// To a test of that piece alone, the piece is all there is.
fn as_piece(label: &Label) -> Label {
    let is_exact = label.piece != Piece::Whole && !label.marks.intersects(Marks::GUESSED | Marks::HOST | Marks::LIST);
    Label { marks: if is_exact { label.marks - Marks::PART } else { label.marks }, ..label.clone() }
}

/// What a test of a piece shows of the whole input. A host and a folder decide where the whole leads.
fn beyond_piece(label: &Label, effect: Effect) -> Effect {
    let destination = Kinds::PATHS | Kinds::CLIMBING | Kinds::ORIGIN;
    let within = |kinds| Effect { proves: effect.proves & kinds, doubts: effect.doubts & kinds, weak: None };
    match label.piece {
        _ if label.marks.contains(Marks::HOST) => effect,
        Piece::ElementOf(_) if !label.is_raw() => effect,
        _ if label.marks.intersects(Marks::NORMALISED | Marks::LIST | Marks::GUESSED) => within(destination),
        _ => Effect::default(),
    }
}

/// Like [`judged`], for a test of what an input says, and not only of its type or presence.
pub(super) fn examined(
    machine: &mut Machine<impl WithTaint>,
    value: &Value,
    judge: impl Fn(&Label) -> [Effect; 2],
) -> Truth {
    let truth = judged(machine, value, judge);
    let checks = truth.sides().flat_map(|side| side.checks.iter());
    let bears = |check: &&Checked| !matches!(check.piece, Piece::One(_) | Piece::Key | Piece::Under);
    let kinds = checks.filter(bears).fold(Kinds::NONE, |all, check| all | check.proves | check.doubts);
    machine.taint.examinations.extend((!kinds.is_empty()).then_some(kinds));
    truth
}

/// The value is examined in a way whose effect bugb cannot tell.
pub(super) fn note_unjudged(machine: &mut Machine<impl WithTaint>, value: &Value) {
    if value.labels().iter().any(|label| label.can_harm() && !label.marks.contains(Marks::NOT_FIRST)) {
        machine.taint.examinations.push(Kinds::ALL);
    }
}

pub(super) fn proves(machine: &mut Machine<impl WithTaint>, value: &Value, kinds: Kinds) -> Truth {
    judged(machine, value, |label| [of_whole(label, kinds), Effect::default()])
}

pub fn note_incidental(machine: &mut Machine<impl WithTaint>) {
    if machine.taint.exposure.alone {
        machine.taint.alone.incidental.push(machine.site);
    }
}

/// After `body.id = Number(body.id)`, the field is whatever the new value is.
pub(super) fn overwrite_input(machine: &mut Machine<impl WithTaint>, container: &Label, name: Name, value: &Value) {
    let fetched = PageData::field_of(container, name).map(|field| field.source);
    let Some(source) = fetched.or_else(|| container.source.with_field(name)) else { return };
    let inputs = || value.labels().iter().filter(|label| label.is_input());
    let proves = inputs().fold(Kinds::ALL, |all, label| all & label.cleared);
    let doubts = inputs()
        .filter(|label| !label.marks.contains(Marks::GUESSED))
        .fold(Kinds::ALL, |all, label| all & (label.cleared | label.doubted));
    machine.known.check(check_here(machine, source, Effect { proves, doubts, weak: None }));
}

pub(super) fn library_checks(machine: &mut Machine<impl WithTaint>, node: &Arc<Foreign>, args: &Args) -> Option<Truth> {
    let mut all = None;
    for row in machine.rows_of::<Check>(node) {
        let value = machine.one(&row.arg, args).unwrap_or_default();
        let judge = |label: &Label| match row.needs_normalised && !label.marks.contains(Marks::NORMALISED) {
            true => [Effect::weak(NOT_NORMALISED, row.proves), Effect::default()],
            false if row.needs_normalised => [Effect::proving(row.proves), Effect::default()],
            false => {
                let proved = of_whole(label, row.proves);
                [Effect { doubts: proved.doubts | of_whole(label, row.doubts).proves, ..proved }, Effect::default()]
            }
        };
        let truth = if row.proves.is_empty() { Truth::blank() } else { examined(machine, &value, judge) };
        let truth = match row.on {
            Outcome::True => truth,
            Outcome::False => truth.negated(),
            Outcome::Return => {
                machine.known = machine.known.and(&truth.yes.unwrap_or_default());
                Truth::blank()
            }
        };
        all = Some(both(&all.unwrap_or_else(Truth::blank), &truth));
    }
    all
}

/// What a test that would prove `kinds` of a whole value shows, given how much of it was tested.
pub(super) fn of_whole(label: &Label, kinds: Kinds) -> Effect {
    match label.marks {
        marks if marks.contains(Marks::HOST) => Effect::proving(kinds & Kinds::ORIGIN),
        marks if marks.contains(Marks::PART | Marks::NORMALISED) => Effect::proving(kinds & Kinds::PATHS),
        // The piece that was tested is usually the piece that is used, but bugb tracks only the whole.
        marks if marks.contains(Marks::PART) => {
            Effect::doubting(kinds - Kinds::PATHS - Kinds::CLIMBING - Kinds::ORIGIN)
        }
        _ => Effect::proving(kinds),
    }
}

/// A list of bad hosts may be thorough; a list of bad words in a whole input never is.
pub(super) fn excluded(label: &Label) -> Effect {
    match label.marks {
        marks if marks.contains(Marks::HOST) => Effect::doubting(Kinds::ORIGIN),
        marks if marks.contains(Marks::PART) => NOTHING,
        _ => Effect::weak(DENY_LIST, Kinds::ALL),
    }
}

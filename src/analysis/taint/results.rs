//! What a library call's result keeps of its arguments' labels.

use super::checks::{note_incidental, note_unjudged};
use super::patterns::{Effect, Pattern};
use super::state::WithTaint;
use crate::analysis::domain::label::{Event, Label, Marks};
use crate::analysis::domain::value::{Args, HOLE, Shape, Value};
use crate::analysis::interp::{Machine, fixed, placed};
use crate::rules::models::rows::{Flow, Folding, Gives};
use crate::rules::models::{CALL, Kinds, SinkKind};
use crate::syntax::ir::Constant;

pub(super) fn flow(machine: &mut Machine<impl WithTaint>, row: &Flow, args: &Args, result: Value) -> Value {
    let inputs: Vec<_> = match &row.from {
        Some(from) => from.iter().flat_map(|selector| machine.select(selector, args)).collect(),
        None => args.with_receiver().cloned().collect(),
    };
    if let (Some(folding), Some(Constant::Text(text)), None) = (row.folds, fixed(&args.receiver), args.values().next())
    {
        return Value::of_text(match folding {
            Folding::Lower => text.to_lowercase().as_str().into(),
            Folding::Upper => text.to_uppercase().as_str().into(),
            Folding::Trim => text.trim().into(),
        });
    }
    if row.clears == Kinds::ALL {
        note_incidental(machine);
    }
    let here = machine.here();
    let adjust = |label: &mut Label| {
        (label.cleared, label.doubted) = (label.cleared - row.restores, label.doubted - row.restores);
        label.protect(&here, row.clears, row.doubts);
    };
    let constants: Vec<_> = args.values().map(Value::constant).collect();
    let piece = |label: &Label| match row.gives {
        Gives::Slice if constants.is_empty() => label.piece,
        Gives::Slice if constants[0] == Some(Constant::Integer(0)) => label.piece.part(0i64),
        Gives::Part | Gives::Parts | Gives::Slice | Gives::Name => label.piece.part((here.site.function, &constants)),
        _ => label.piece,
    };
    if matches!(row.gives, Gives::Same | Gives::Slice) {
        let mut same = Value::any_of(inputs).unwrap_or_default();
        if row.gives == Gives::Slice && !constants.is_empty() {
            same = machine.sliced(same).relabelled(|label| *label = machine.known.narrowed(label, piece(label)));
        }
        let same = same.relabelled(adjust);
        let types = result.foreigns().filter(|node| !node.states.is_empty()).map(|node| Shape::Foreign(node.clone()));
        return types.fold(same, Value::with_shape);
    }
    let labels: Vec<_> = inputs.iter().flat_map(|input| machine.deep_labels(input)).collect();
    let labels = labels.into_iter().map(|label| {
        let may_climb = !label.cleared.has(SinkKind::Path) && (label.cleared & Kinds::CLIMBING).is_empty();
        let mut label = derived(&machine.known.narrowed(&label, piece(&label)), row.gives);
        adjust(&mut label);
        if row.gives == Gives::Name && may_climb {
            label.marks |= Marks::NAME;
        }
        label
    });
    // Trimming or encoding SQL or a URL leaves it recognisable.
    let template =
        inputs.first().filter(|_| matches!(row.gives, Gives::Text | Gives::Normalised)).and_then(Value::template);
    let result =
        template.map_or(result.clone(), |text| result.with_shape(Shape::Text(text.into()))).with_labels(labels);
    machine.give_to_callbacks(args, result)
}

/// A flow row on a member that is read and not called, such as a path's `name`.
pub(super) fn through_property(
    machine: &mut Machine<impl WithTaint>,
    member: &Value,
    holder: &Value,
    field: Value,
) -> Value {
    let modelled = member.foreigns().filter(|node| {
        node.imported && node.parent.as_ref().is_some_and(|parent| parent.step == *CALL && !parent.live)
    });
    match modelled.flat_map(|node| machine.rows_of::<Flow>(node)).next().filter(|row| !row.clears.is_empty()) {
        Some(row) => flow(machine, row, &Args { receiver: holder.clone(), ..Args::default() }, Value::UNKNOWN),
        None => field,
    }
}

pub(super) fn replace(
    machine: &mut Machine<impl WithTaint>,
    text: &Value,
    pattern: &Value,
    replacement: &Value,
    how: &str,
) -> Value {
    let (here, new) = (machine.here(), replacement.text().map_or("", |text| text.as_str()));
    let effect = Pattern::of(pattern, how == "regex").map(|pattern| pattern.replacing(new, !how.is_empty()));
    let adds_tags = super::pages::has_tags(machine, replacement);
    if effect.is_none() {
        note_unjudged(machine, text);
    }
    let kept = text.labels().iter().map(|label| {
        let mut label = label.as_text();
        label.marks |= if adds_tags { Marks::IN_MARKUP } else { Marks::empty() };
        if let Some(Effect { proves, doubts, weak }) = effect {
            label.protect(&here, proves, doubts);
            weak.into_iter().for_each(|(why, kinds)| label.note(&here, Event::Weak(why.into(), kinds)));
        }
        label
    });
    let template = text.template().unwrap_or("\u{1}");
    let before =
        pattern.text().and_then(|marker| template.split_once(marker.as_str())).map_or(template, |(before, _)| before);
    let inserted = replacement.labels().iter().map(|label| placed(label, before));
    if let (Some(Constant::Text(text)), Some(old), Some(new), true) =
        (text.constant(), pattern.text(), replacement.text(), how != "regex" && replacement.labels().is_empty())
    {
        return Value::of_text(text.replace(old.as_str(), &new).as_str().into()).opened().with_labels(kept);
    }
    Value::from(Shape::Text(format!("{template}{HOLE}").into())).opened().with_labels(kept.chain(inserted))
}

fn derived(label: &Label, gives: Gives) -> Label {
    let mut text = label.as_text();
    match gives {
        Gives::Text if !label.is_input() && label.is_raw() => text.marks |= Marks::RAW,
        Gives::Markup => text.marks |= Marks::IN_MARKUP,
        Gives::Text | Gives::Name | Gives::Same | Gives::Slice => {}
        Gives::Part => text.marks |= Marks::PART,
        Gives::Parts => text.marks |= Marks::PART | Marks::LIST,
        Gives::Normalised => text.marks |= Marks::NORMALISED,
        Gives::Url => text.marks |= Marks::PARSED_URL,
        Gives::Parsed if label.is_input() => {
            text.cleared = if label.cleared == Kinds::ALL { Kinds::ALL } else { Kinds::NONE };
            text.marks = (text.marks - Marks::TEXT - Marks::NOT_FIRST - Marks::PART) | Marks::RAW;
        }
        Gives::Parsed => return label.clone(),
    }
    text
}

//! Built text, and what a value's position in it allows.

use super::machine::{Machine, Parts, TaintHooks};
use crate::analysis::domain::label::{Label, Marks};
use crate::analysis::domain::value::{HOLE, Shape, Value};
use crate::analysis::limits::Limit;
use crate::analysis::words::WORDS;
use crate::rules::models::rows::InputKind;
use crate::rules::models::{Kinds, SinkKind};
use crate::syntax::ir::{Constant, Span};

impl<P: Parts> Machine<'_, P> {
    pub(super) fn concat(&mut self, parts: &[Value]) -> Value {
        self.concat_at(parts, &[])
    }

    /// `spans` are those of the parts, where they are known.
    pub(super) fn concat_at(&mut self, parts: &[Value], spans: &[Span]) -> Value {
        let (mut text, mut labels, mut settled) = (String::new(), Vec::new(), true);
        for (index, part) in parts.iter().enumerate() {
            // Pieces of one input become one label here, which no later check can tell apart.
            let own: Vec<_> =
                self.deep_labels(part).iter().map(|label| self.known.narrowed(label, label.piece)).collect();
            let is_separator = part.foreigns().any(|node| node.imported && WORDS.path_separator.has(&node.step));
            let number =
                if let Some(Constant::Integer(number)) = part.constant() { Some(number.to_string()) } else { None };
            // Of a value that is either an input or its default, the input is what matters.
            let piece = part.template().or(number.as_deref()).or(is_separator.then_some("/"));
            let piece = piece.filter(|piece| own.is_empty() || piece.contains(HOLE));
            let first = labels.len();
            // Where a harmless value stands says nothing, and finding that out reads the text again.
            let place = |label: &Label| {
                placed(label, if label.cleared == Kinds::ALL { &text[..text.ceil_char_boundary(1)] } else { &text })
            };
            labels.extend(own.iter().map(place));
            // To add to the end of a built text puts nothing new into it.
            if parts.len() > 1 && (index > 0 || piece.is_none()) {
                self.note_built(&mut labels[first..], spans.get(index).copied());
            }
            settled &= !part.is_open() && part.shapes().len() == 1;
            match piece {
                Some(piece) if text.len() + piece.len() <= Limit::Text.most() => text.push_str(piece),
                Some(piece) if text.is_empty() => text.extend(piece.chars().take(Limit::Text.most()).chain([HOLE])),
                _ => text.push(HOLE),
            }
        }
        P::Taint::built(self, &text, &labels);
        let value =
            if text.contains(HOLE) { Shape::Text(text.into()).into() } else { Value::of_text(text.as_str().into()) };
        if settled { value } else { value.opened() }.with_labels(labels)
    }

    pub(super) fn add(&mut self, left: &Value, right: &Value) -> Value {
        let sides = [left.clone(), right.clone()];
        if sides.iter().any(|side| side.objects().any(|id| self.heap.get(id).is_list())) {
            return self.copy(&sides);
        }
        let is_number = |side: &Value| matches!(side.constant(), Some(Constant::Integer(_) | Constant::Number));
        let is_text = sides.iter().any(|side| side.template().is_some() || self.holds_text(side));
        if is_text && !(self.is_python() && sides.iter().any(is_number)) {
            self.concat(&sides)
        } else {
            self.number_from(&[left, right])
        }
    }

    /// A number is harmless as text, and still the caller's choice of object.
    pub(super) fn number_from(&self, operands: &[&Value]) -> Value {
        let labels = operands.iter().flat_map(|operand| operand.labels());
        Value::labelled(labels.map(|label| Label {
            cleared: Kinds::ALL,
            marks: (label.marks - Marks::RAW) | Marks::PART,
            ..label.clone()
        }))
    }

    pub(super) fn percent(&mut self, template: &Value, values: &Value) -> Value {
        if template.template().is_none() && matches!(values.constant(), Some(Constant::Integer(_))) {
            return self.number_from(&[template]);
        }
        let positional = self.exact_items(values).map_or_else(|| vec![values.clone()], <[Value]>::to_vec);
        self.format(template, &positional, values)
    }

    pub(super) fn format(&mut self, template: &Value, positional: &[Value], named: &Value) -> Value {
        let fields = template.template().map(placeholders).unwrap_or_default();
        if !fields.iter().any(|piece| matches!(piece, Piece::Field { .. })) {
            let parts: Vec<_> = [template].into_iter().chain(positional).chain([named]).cloned().collect();
            return self.concat(&parts);
        }
        let mut next = positional.iter();
        let parts = fields.into_iter().map(|piece| match piece {
            Piece::Text(text) => Shape::Text(text.into()).into(),
            Piece::Field { name, numeric } => {
                let value = match name.parse::<usize>() {
                    Ok(position) => positional.get(position).cloned().unwrap_or_default(),
                    Err(_) if name.is_empty() => next.next().or(positional.last()).cloned().unwrap_or_default(),
                    Err(_) => self.member(
                        if named.shapes().is_empty() { positional.first().unwrap_or(named) } else { named },
                        name.into(),
                    ),
                };
                if numeric { self.number_from(&[&value]) } else { value }
            }
        });
        let parts: Vec<_> = parts.collect();
        self.concat(&parts).with_labels(template.labels().iter().map(Label::as_text))
    }

    pub(super) fn join(&mut self, separator: &Value, list: &Value) -> Value {
        let mut items = self.flatten(list, 1);
        if items.len() == 1 && items[0].template().is_none() {
            items = vec![self.element(list)];
        }
        let parts: Vec<_> = items.into_iter().flat_map(|item| [separator.clone(), item]).skip(1).collect();
        let is_markup = separator.template().is_some_and(crate::analysis::words::has_tag);
        let joined = self.concat(&parts).opened();
        if is_markup { joined.relabelled(|label| label.marks |= Marks::IN_MARKUP) } else { joined }
    }

    /// `how` is the row's `with`, or `None` for pathlib's `/`. Except in Node's `join`, an absolute part replaces the rest.
    pub(super) fn join_path(&mut self, parts: &[Value], how: Option<&str>) -> Value {
        let (how, slash) = (how.unwrap_or("object"), Value::of_text("/".into()));
        let spaced: Vec<_> = parts.iter().flat_map(|part| [slash.clone(), part.clone()]).skip(1).collect();
        let path = self.concat(&spaced);
        let originals: Vec<_> = parts.iter().flat_map(|part| self.deep_labels(part)).collect();
        let path = path.relabelled(|label| {
            let was_relative = originals
                .iter()
                .filter(|old| old.source == label.source)
                .all(|old| (Kinds::ABSOLUTE - old.cleared).is_empty());
            if how != "contained" && !was_relative {
                label.cleared = label.cleared - Kinds::ABSOLUTE;
            }
            label.marks.set(
                Marks::NORMALISED,
                matches!(how, "contained" | "resolved")
                    || (parts.len() == 1 && label.marks.contains(Marks::NORMALISED)),
            );
        });
        let ends_unseen = path.labels().is_empty() && path.template().is_some_and(|text| text.ends_with(HOLE));
        match how == "object" && self.is_python() || how == "resolved" && ends_unseen {
            true => {
                let made_by = if self.is_python() { WORDS.path_type } else { WORDS.resolved_path };
                self.foreign_named(&made_by, false).shapes().iter().cloned().fold(path, Value::with_shape)
            }
            false => path,
        }
    }

    /// A reference with its own host replaces the base's.
    pub(super) fn join_url(&mut self, base: Option<&Value>, reference: &Value) -> Value {
        let parsed = !self.is_python();
        let labels = base.into_iter().chain([reference]).flat_map(Value::labels).map(|label| {
            let label = label.as_text();
            Label { marks: if parsed { label.marks | Marks::PARSED_URL } else { label.marks }, ..label }
        });
        let text = Shape::Text(
            reference.template().filter(|text| text.contains(HOLE)).map_or(HOLE.to_string(), str::to_owned).into(),
        );
        Value::from(text).with_labels(labels)
    }
}

/// The label of a value that comes after `before` in a text.
pub fn placed(label: &Label, before: &str) -> Label {
    let mut label = label.as_text();
    if before.is_empty() {
        return label;
    }
    label.marks = (label.marks - Marks::NORMALISED) | Marks::NOT_FIRST;
    label.cleared |= Kinds::ABSOLUTE | SinkKind::Prototype.into();
    let last_word = &before[before.bytes().rposition(|byte| byte.is_ascii_whitespace()).map_or(0, |at| at + 1)..];
    let authority = last_word.split_once("//").map(|(_, rest)| rest);
    // A part of the request's own path starts with one slash, or holds none. So may what the application stored.
    let is_free =
        label.source.input().is_some_and(|kind| !matches!(kind, InputKind::Path | InputKind::Url | InputKind::Stored));
    match authority.unwrap_or(before) {
        "" => {}
        // `/` and then `/evil.example` leaves the site, but reaches no other server.
        "/" if is_free => label.cleared |= SinkKind::Ssrf.into(),
        "/" => (label.cleared, label.doubted) = (label.cleared | SinkKind::Ssrf.into(), label.doubted | Kinds::ORIGIN),
        rest if rest.contains(['/', '?', '#']) => label.cleared |= Kinds::ORIGIN,
        // The scheme or the user's name came before it, so the host is still to come.
        rest if rest.ends_with('@') => {}
        // After `https://shop.example`, both `.evil.example` and `@evil.example` choose another host.
        rest if is_free && authority.is_some() && !rest.contains(HOLE) => {}
        _ => label.doubted |= Kinds::ORIGIN,
    }
    label
}

enum Piece<'t> {
    Text(&'t str),
    Field { name: &'t str, numeric: bool },
}

/// Splits a template at its `%s`, `%(name)s`, `{}`, `{name:d}` and `${name}` placeholders.
fn placeholders(template: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let (mut start, mut at) = (0, 0);
    while let Some(found) = template[at..].find(['%', '{']) {
        at += found;
        let rest = &template[at + 1..];
        let field = if template[at..].starts_with('%') { percent_field(rest) } else { brace_field(rest) };
        match field {
            Some((piece, length)) => {
                pieces.extend([Piece::Text(&template[start..at]), piece]);
                at += 1 + length;
                start = at;
            }
            None => at += 1 + usize::from(rest.starts_with(&template[at..=at])),
        }
    }
    pieces.push(Piece::Text(&template[start..]));
    pieces
}

fn percent_field(rest: &str) -> Option<(Piece<'_>, usize)> {
    let (name, after) = rest.strip_prefix('(').and_then(|inner| inner.split_once(')')).unwrap_or(("", rest));
    let kind = after.trim_start_matches(|c: char| c.is_ascii_digit() || "-.".contains(c));
    let letter = kind.chars().next().filter(|letter| "srdifxj".contains(*letter))?;
    Some((Piece::Field { name, numeric: "difx".contains(letter) }, rest.len() - kind.len() + 1))
}

fn brace_field(rest: &str) -> Option<(Piece<'_>, usize)> {
    let (inner, _) = rest.split_once('}')?;
    let name = inner.split([':', '!', '.', '[']).next()?;
    let numeric = inner.contains(':') && inner.ends_with(['d', 'f', 'x']);
    name.chars().all(|c| c.is_alphanumeric() || c == '_').then_some((Piece::Field { name, numeric }, inner.len() + 1))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn the_text_between_placeholders_is_kept_in_order(template in "[%{}()sdé:0 ]{0,16}") {
            let mut rest = template.as_str();
            for piece in placeholders(&template) {
                if let Piece::Text(text) = piece {
                    let at = rest.find(text);
                    prop_assert!(at.is_some());
                    rest = &rest[at.unwrap() + text.len()..];
                }
            }
        }
    }
}

//! Angular's templates. Angular sanitises all that they bind, so only what may be handed to a bypass of that is kept.

use std::ops::Range;

use super::code::Code;
use super::html::Page;
use super::words::WORDS;
use super::writer::Writer;
use super::{elements, scan};
use crate::syntax::facts::Dialect;

/// Each pipe copies the code before it.
const MOST_PIPES: usize = 40;

pub fn write(writer: &mut Writer) {
    let page = Page::read(writer.text, &[]);
    write_component(writer, &page, "export default ");
    writer.rest_of_page(&page, &[]);
}

fn attributes<'p>(page: &'p Page) -> impl Iterator<Item = (&'p str, Range<usize>)> {
    page.tags.iter().flat_map(|tag| &tag.attributes).filter_map(|it| Some((page.at(&it.name), it.value.clone()?)))
}

pub fn has_bypass(page: &Page) -> bool {
    attributes(page).any(|(name, value)| may_bypass(name, page.at(&value)))
}

/// Writes the function that stands for the template, after `lead`, if the template has anything to keep.
pub fn write_component(writer: &mut Writer, page: &Page, lead: &str) {
    let text = writer.text;
    let bindings: Vec<_> = attributes(page).filter(|(name, value)| may_bypass(name, page.at(value))).collect();
    if let Some((_, first)) = bindings.first() {
        writer.grammar = Dialect::TypeScript;
        writer.code.push(&format!("{lead}function $$component() {{\nconst $$self = $$.controller();\n"), first.start);
        elements::begin_view(writer, first.start);
        writer.code.push("with ($$self) {\n", first.start);
        let structures = attributes(page).filter(|(name, _)| name.starts_with("*ng")).map(|(_, value)| value);
        let mut heads: Vec<_> = structures.chain(block_heads(text)).collect();
        heads.sort_by_key(|head| head.start);
        heads.iter().for_each(|head| _ = declare(writer, head, &bindings));
        bindings.iter().for_each(|(_, value)| writer.call("bindTrusted", piped(writer, value), value));
        writer.code.push("}", text.len());
        elements::end_component(writer);
    }
}

fn may_bypass(attribute: &str, code: &str) -> bool {
    let Some(name) = attribute.strip_prefix('[').and_then(|name| name.strip_suffix(']')) else { return false };
    let is_own_text = code.trim_start().starts_with('\'');
    match WORDS.raw_bindings.has_in_any_case(name) {
        true => code.contains(['|', '(']) && !is_own_text,
        false => code.split('|').skip(1).any(|pipe| WORDS.trusting_words.has_part_of(&pipe.to_ascii_lowercase())),
    }
}

/// What stands between the brackets of each `@for` and `@if`.
fn block_heads(text: &str) -> impl Iterator<Item = Range<usize>> {
    ["@for", "@if"].into_iter().flat_map(|word| text.match_indices(word)).filter_map(|(at, word)| {
        let open = text.len() - text[at + word.len()..].trim_start().len();
        let limit = text[open..].find('{').map_or(text.len(), |length| open + length);
        text[open..].starts_with('(').then(|| Some(open + 1..scan::closing(text, open, limit)?))?
    })
}

/// `let note of notes; …`, `note of notes; …`, `notes | async as all` or `notes | async; as all`.
fn declare(writer: &mut Writer, head: &Range<usize>, bindings: &[(&str, Range<usize>)]) -> Option<()> {
    let text = writer.text;
    let sign = scan::find(text, head, &[" of ", " as "])?;
    let before = head.start..scan::find(text, &(head.start..sign.start), &[";"]).map_or(sign.start, |it| it.start);
    let after = sign.end..scan::find(text, &(sign.end..head.end), &[";"]).map_or(head.end, |it| it.start);
    let (name, value) = match &text[sign] {
        " of " => (text[before].split_whitespace().last()?, piped(writer, &after).and("[0]", after.end)),
        _ => (text[after].trim(), piped(writer, &before)),
    };
    let is_name = name.starts_with(char::is_alphabetic) && name.chars().all(scan::is_in_name);
    let is_in_scope = bindings.last().is_some_and(|(_, last)| head.start < last.end);
    (is_name && is_in_scope && !WORDS.reserved.has(name))
        .then(|| writer.add(value.between(&format!("var {name} = "), ";\n", head)))
}

/// `value | name: argument` as `$$.pipe("name", value, argument)`.
fn piped(writer: &Writer, range: &Range<usize>) -> Code {
    let (text, mut parts, mut start) = (writer.text, Vec::new(), range.start);
    let mut from = start;
    while let Some(sign) = scan::find(text, &(from..range.end), &["||", "|"]).filter(|_| parts.len() < MOST_PIPES) {
        from = sign.end;
        if sign.len() == 1 {
            parts.push(start..sign.start);
            start = sign.end;
        }
    }
    parts.push(start..range.end);
    parts[1..].iter().fold(writer.operand(&parts[0]), |value, pipe| {
        let (name, rest) = scan::split_start(text, &scan::trimmed(text, pipe.clone()), scan::is_in_name);
        let first = text[rest.clone()].starts_with(':').then(|| {
            let all = rest.start + 1..rest.end;
            writer.operand(&(all.start..scan::find(text, &all, &[":"]).map_or(all.end, |next| next.start)))
        });
        let opening = format!("$$.pipe({}, ", scan::quoted(&text[name]));
        Code::joined([value].into_iter().chain(first), pipe.end).between(&opening, ")", &(range.start..pipe.end))
    })
}

//! Svelte's components.

use std::ops::Range;

use super::code::Code;
use super::html::{Island, Page};
use super::scan::{self, is_in_name};
use super::writer::Writer;
use super::{braces, elements};

const PROPERTY: &str = "export let ";

pub fn write(writer: &mut Writer) {
    let islands = braces::islands(writer, 0);
    let page = Page::read(writer.text, &islands);
    writer.note_page(&page);
    writer.note_edited(&page, "bind:");
    let mut own = Vec::new();
    for (tag, script) in page.tags.iter().filter_map(|tag| Some((tag, page.script_in(tag)?))) {
        writer.note_language(&page, tag);
        let is_module = page.attribute(tag, "module").is_some() || page.attribute(tag, "context") == Some("module");
        if is_module { writer.script(&script, &[]) } else { own.push(script) }
    }
    let start = page.tags.first().map_or(0, |tag| tag.range.start);
    writer.code.push("export default function $$component($$props) {\n", start);
    own.iter().for_each(|script| instance(writer, script));
    elements::begin_view(writer, start);
    braces::walk(writer, &page, &islands, |writer, island| {
        if tag(writer, island).is_none() {
            writer.broken.push(island.range.clone());
        }
    });
    elements::end_component(writer);
}

/// Before version 5, `export let` declares a property.
fn instance(writer: &mut Writer, script: &Range<usize>) {
    let (text, mut start) = (writer.text, script.start);
    for at in text[script.clone()].match_indices(PROPERTY).map(|(at, _)| script.start + at) {
        let (name, _) = scan::split_start(text, &(at + PROPERTY.len()..script.end), is_in_name);
        if at >= start && !name.is_empty() {
            writer.code.append(writer.copy(&(start..at)).and("let ", at).then(writer.copy(&name)));
            writer
                .code
                .append(Code::made(" = $$props.", name.start).then(writer.copy(&name)).and(", $$default", name.end));
            start = name.end;
        }
    }
    writer.script(&(start..script.end), &[]);
    writer.scripts.push(script.clone());
}

fn tag(writer: &mut Writer, island: &Island) -> Option<()> {
    let (text, range, at) = (writer.text, &island.range, island.range.start);
    let inner = braces::inside(text, island);
    let Some(mark) = text[inner.clone()].chars().next().filter(|mark| "#:/@".contains(*mark)) else { return Some(()) };
    let (word, rest) = scan::split_start(text, &(inner.start + 1..inner.end), is_in_name);
    let word = &text[word];
    let settled = |pattern: &Range<usize>| match pattern.is_empty() {
        true => Code::default(),
        false => Code::copied(text, pattern.clone()).between("var ", " = await $$promise;\n", pattern),
    };
    match (mark, word) {
        // A comment.
        ('/', "") => {}
        ('/', _) => writer.close(word, range.end),
        ('@', "html") if !rest.is_empty() => elements::write_raw(writer, writer.operand(&rest), range),
        ('@', "const") => writer.add(writer.copy(&rest).between("const ", "\n;", range)),
        ('@', "render") => writer.statement(writer.operand(&rest), range.end),
        ('@', "debug" | "attach") | (':', "else" | "catch") => {}
        (':', "then") => writer.add(settled(&rest)),
        ('#', "each") => {
            let sign = scan::find(text, &rest, &[" as ", " as\n", "\nas ", "\tas "]);
            let mut item = sign.as_ref().map(|sign| sign.end..rest.end);
            // In `items as const as item` the last one names it.
            while let Some(later) = item.as_ref().and_then(|item| scan::find(text, item, &[" as "])) {
                item = Some(later.end..rest.end);
            }
            let item =
                item.map(|item| item.start..scan::find(text, &item, &[",", "("]).map_or(item.end, |it| it.start));
            let item = item.map_or_else(|| Code::made("$$item", at), |item| writer.copy(&item));
            let head =
                item.and(" of ", at).then(writer.operand(&(rest.start..sign.map_or(rest.end, |sign| sign.start))));
            writer.open(word, at, head.between("for (const ", ") {\n", range), "}\n", Vec::new());
        }
        ('#', "await") => {
            let sign = scan::find(text, &rest, &[" then", " catch"]);
            let promise = writer.operand(&(rest.start..sign.as_ref().map_or(rest.end, |sign| sign.start)));
            let result = sign.map(|sign| settled(&scan::trimmed(text, sign.end..rest.end))).unwrap_or_default();
            writer.open(
                word,
                at,
                promise.between("{ const $$promise = ", ";\n", range).then(result),
                "}\n",
                Vec::new(),
            );
        }
        ('#', "snippet") => {
            writer.open(word, at, writer.copy(&rest).between("function ", " {\n", range), "}\n", Vec::new())
        }
        ('#', "if" | "key") => writer.open(word, at, Code::made("{\n", at), "}\n", Vec::new()),
        _ => return None,
    }
    Some(())
}

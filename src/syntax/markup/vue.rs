//! Vue's single-file components.

use std::ops::Range;

use super::code::Code;
use super::elements::{self, Binding};
use super::html::{Attribute, Page, Tag, TagKind};
use super::words::WORDS;
use super::writer::Writer;
use super::{pug, scan};

const DEFAULT_EXPORT: &str = "export default";

pub fn write(writer: &mut Writer) {
    let (text, page) = (writer.text, Page::read(writer.text, &[]));
    writer.note_page(&page);
    writer.note_edited(&page, "v-model");
    let (mut setups, mut options) = (Vec::new(), "{}");
    for (tag, script) in page.tags.iter().filter_map(|tag| Some((tag, page.script_in(tag)?))) {
        writer.note_language(&page, tag);
        if page.attribute(tag, "setup").is_some() {
            setups.push(script);
        } else if module(writer, &script) {
            options = "$$options";
        }
    }
    let start = page.tags.first().map_or(0, |tag| tag.range.start);
    writer.code.push(
        &format!("export default function $$component($$props) {{\nconst $$self = $$.instance({options}, $$props);\n"),
        start,
    );
    setups.iter().for_each(|script| writer.script(script, &[]));
    let template = page.tags.iter().find(|tag| page.at(&tag.name) == "template");
    elements::begin_view(writer, template.map_or(start, |tag| tag.range.start));
    writer.code.push("with ($$self) {\n", start);
    let end = page.tags.iter().rfind(|tag| page.at(&tag.name) == "template").filter(|tag| tag.kind != TagKind::Start);
    match template.zip(end) {
        Some((tag, end)) if page.attribute(tag, "lang") == Some("pug") => {
            indented(writer, tag.range.end..end.range.start.max(tag.range.end));
        }
        _ => nested(writer, &page),
    }
    writer.broken.extend(template.filter(|_| end.is_none()).map(|tag| tag.range.clone()));
    writer.code.push("}", text.len());
    elements::end_component(writer);
}

/// Writes the function that stands for a template which is a string among the options in the variable `options`.
pub fn write_inline<'t>(writer: &mut Writer<'t>, page: &Page<'t>, options: &str) {
    writer.note_edited(page, "v-model");
    writer
        .code
        .push(&format!("function $$component($$props) {{\nconst $$self = $$.instance({options}, $$props);\n"), 0);
    elements::begin_view(writer, 0);
    writer.code.push("with ($$self) {\n", 0);
    nested(writer, page);
    close_to(writer, 0, writer.text.len());
    writer.code.push("}", writer.text.len());
    elements::end_component(writer);
}

/// Copies a script that runs once, and tells whether it exports the component's options.
fn module(writer: &mut Writer, script: &Range<usize>) -> bool {
    let text = writer.text;
    let starts = text[script.clone()].match_indices(DEFAULT_EXPORT).map(|(at, _)| script.start + at);
    let starts_line = |at: &usize| {
        text[script.start..*at].trim_end_matches([' ', '\t']).chars().next_back().is_none_or(|it| "\n;".contains(it))
    };
    let is_class = |at: &usize| text[at + DEFAULT_EXPORT.len()..].trim_start().starts_with("class");
    let export = starts.filter(starts_line).last().filter(|at| !is_class(at));
    if let Some(at) = export {
        writer.code.append(writer.copy(&(script.start..at)).and("const $$options =", at));
    }
    writer.script(&(export.map_or(script.start, |at| at + DEFAULT_EXPORT.len())..script.end), &[]);
    writer.scripts.push(script.clone());
    export.is_some()
}

fn nested(writer: &mut Writer, page: &Page) {
    // Each open element's name, and how many blocks were open before it.
    let mut open: Vec<(&str, usize)> = Vec::new();
    for tag in &page.tags {
        let (name, mut depth) = (page.at(&tag.name), writer.depth());
        if tag.kind == TagKind::End {
            let Some(position) = open.iter().rev().take(32).position(|(other, _)| *other == name) else { continue };
            depth = open[open.len() - position - 1].1;
            open.truncate(open.len() - position - 1);
        } else {
            element(writer, tag);
            if tag.kind == TagKind::Start && !WORDS.void_tags.has(name) {
                open.push((name, depth));
                continue;
            }
        }
        close_to(writer, depth, tag.range.end);
    }
}

fn indented(writer: &mut Writer, range: Range<usize>) {
    let (text, mut open) = (writer.text, Vec::<(usize, usize)>::new());
    for line in pug::lines(text, range.clone()) {
        while let Some((_, depth)) = open.pop_if(|(indent, _)| *indent >= line.indent) {
            close_to(writer, depth, line.range.start);
        }
        open.push((line.indent, writer.depth()));
        let Some((mut tag, _)) = pug::tag_of(text, &line.range) else { continue };
        for value in tag.attributes.iter_mut().filter_map(|it| it.value.as_mut()) {
            if value.len() > 1 && text[value.clone()].starts_with(['"', '\'', '`']) {
                *value = value.start + 1..text.floor_char_boundary(value.end - 1);
            }
        }
        element(writer, &tag);
    }
    close_to(writer, 0, range.end);
}

fn close_to(writer: &mut Writer, depth: usize, at: usize) {
    (depth..writer.depth()).for_each(|_| writer.close_innermost(at));
}

fn element(writer: &mut Writer, tag: &Tag) {
    let (text, mut bindings, mut directives) = (writer.text, Vec::new(), Vec::new());
    let mut slot = None;
    for Attribute { name, value } in &tag.attributes {
        let Some(value) = value.as_ref().filter(|value| !text[(*value).clone()].trim().is_empty()) else { continue };
        let (range, name) = (name.start..value.end, &text[name.clone()]);
        let binding = |name| Binding { name, value: writer.operand(value), range: range.clone() };
        let bound = [":", "v-bind:", ".", "v-model:"].iter().find_map(|mark| name.strip_prefix(mark));
        match (name, bound) {
            (_, Some(bound)) => bindings.push(binding(bound.split('.').next())),
            ("v-html", _) => bindings.push(binding(Some(name))),
            ("v-bind", _) => bindings.push(binding(None)),
            ("v-model", _) => bindings.push(binding(Some("modelValue"))),
            ("v-for", _) => repeat(writer, value),
            _ if name.starts_with('#') || name.starts_with("v-slot") || name == "slot-scope" => slot = Some(value),
            // A directive with options may be told to show its text as HTML.
            _ if name.starts_with("v-") && text[value.clone()].trim_start().starts_with('{') => {
                directives.push(binding(Some(name)))
            }
            _ => {}
        }
    }
    for Binding { name, value, range } in directives {
        let name = scan::camel_case(name.unwrap_or_default()[2..].split([':', '.']).next().unwrap_or_default());
        let arguments = value.and(", ", range.end).then(elements::properties(&bindings, range.end));
        writer.statement(arguments.between(&format!("$$.directive[{}](", scan::quoted(&name)), ")", &range), range.end);
    }
    elements::write(writer, &text[tag.name.clone()], &tag.range, bindings);
    if let Some(pattern) = slot {
        let opening = writer.copy(pattern).between("((", ") => {\n", pattern);
        writer.open("", pattern.start, opening, "})();\n", Vec::new());
    }
}

/// `item in items`, or `(item, index) in items`.
fn repeat(writer: &mut Writer, value: &Range<usize>) {
    let text = writer.text;
    let Some(sign) = scan::find(text, value, &[" in ", " of ", " in\n", " of\n", "\nin ", "\tin "]) else {
        return writer.broken.push(value.clone());
    };
    let mut item = scan::trimmed(text, value.start..sign.start);
    if text[item.clone()].starts_with('(') && text[item.clone()].ends_with(')') {
        item = item.start + 1..item.end - 1;
    }
    item.end = scan::find(text, &item, &[","]).map_or(item.end, |comma| comma.start);
    let head = writer.copy(&item).and(" of ", sign.start).then(writer.operand(&(sign.end..value.end)));
    writer.open("", value.start, Code::between(head, "for (const ", ") {\n", value), "}\n", Vec::new());
}

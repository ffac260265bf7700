//! What an element of a component does with the values that are bound to it.

use std::ops::Range;

use super::code::Code;
use super::scan::{self, camel_case, capitalised, quoted};
use super::words::WORDS;
use super::writer::Writer;

pub struct Binding<'t> {
    /// `None` for an object whose entries are all bound.
    pub name: Option<&'t str>,
    pub value: Code,
    pub range: Range<usize>,
}

/// An object of all the values.
pub fn properties(bindings: &[Binding], at: usize) -> Code {
    let entry = |it: &Binding| {
        let key = it.name.map_or("...".to_owned(), |name| format!("{}: ", quoted(&camel_case(name))));
        Code::made(&key, it.range.start).then(it.value.clone())
    };
    Code::joined(bindings.iter().map(entry), at).between("{", "}", &(at..at))
}

pub fn write(writer: &mut Writer, tag: &str, range: &Range<usize>, mut bindings: Vec<Binding>) {
    let is_raw = |it: &mut Binding| {
        it.name
            .is_some_and(|name| WORDS.raw_bindings.has_in_any_case(&camel_case(name)) || WORDS.raw_bindings.has(name))
    };
    for raw in bindings.extract_if(.., is_raw) {
        write_raw(writer, raw.value, &raw.range);
    }
    bindings.retain(|it| it.name.is_none_or(|name| !WORDS.idle_bindings.has(name)));
    let is_component = tag.starts_with(char::is_uppercase) || tag.contains(['-', '.']);
    let name = if tag.contains('.') { tag.to_owned() } else { capitalised(&camel_case(tag)) };
    let is_name = |part: &str| part.starts_with(char::is_alphabetic) && part.chars().all(scan::is_in_name);
    if is_component && !bindings.is_empty() && name.split('.').all(is_name) {
        let callee = Code::made(&format!("{name}, '{name}', "), range.start);
        writer.call("component", callee.then(properties(&bindings, range.start)), range);
    }
    for link in bindings.into_iter().filter(|it| it.name.is_some_and(|name| WORDS.is_link(tag, name))) {
        writer.call("link", link.value, &link.range);
    }
}

/// `$$.edited` first says which field of the value, if any, the same component lets people edit.
pub fn write_raw(writer: &mut Writer, value: Code, range: &Range<usize>) {
    let is_read = |field: &&str| {
        value
            .text()
            .split(|it| !scan::is_in_name(it) && it != '.')
            .any(|chain| chain.strip_prefix(*field).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')))
    };
    if let Some((holder, field)) = writer.edited.iter().copied().find(is_read).and_then(|it| it.rsplit_once('.')) {
        writer.call("edited", Code::made(&format!("{holder}, {}", quoted(field)), range.start), range);
    }
    writer.call("html", value, range);
}

/// Opens the function that a component's markup stands for. It is called again when the component's data changes.
pub fn begin_view(writer: &mut Writer, at: usize) {
    writer.code.push(";function $$view() {\n", at);
}

pub fn end_component(writer: &mut Writer) {
    writer.close_all();
    writer.code.push("}\n$$view();", writer.text.len());
    writer.end_function();
}

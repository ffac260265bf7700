//! The templates that Vue's and Angular's components keep as strings in a script.

use std::ops::Range;

use super::code::Code;
use super::html::Page;
use super::writer::Writer;
use super::{angular, vue};
use crate::syntax::kinds::{Field, Kind};
use crate::syntax::tree::{Node, Tree};

/// The `template` option of one component.
pub struct Inline {
    options: Range<usize>,
    /// With its quotes.
    string: Range<usize>,
    is_vue: bool,
}

/// Those that may write HTML, in the order of the file. One in the options of another is left out.
pub fn find(tree: &Tree) -> Vec<Inline> {
    let mut found: Vec<Inline> = Vec::new();
    let has = |sign: &str| memchr::memmem::find(tree.text.as_bytes(), sign.as_bytes()).is_some();
    if has("v-html") || has("@angular/core") {
        found.extend(tree.root().descendants(|_| true).filter_map(inline));
        found.sort_by_key(|it| it.options.start);
        found.dedup_by(|inner, outer| inner.options.start < outer.options.end);
    }
    found
}

fn inline(pair: Node) -> Option<Inline> {
    let is_option = pair.kind() == Kind::Pair && pair.get(Field::Key).text().trim_matches(['"', '\'']) == "template";
    let string = is_option.then(|| pair.get(Field::Value))?;
    let is_string = matches!(string.kind(), Kind::String | Kind::TemplateString) && string.bytes().len() > 2;
    let is_vue = string.text().contains("v-html");
    (is_string && (is_vue || angular::has_bypass(&Page::read(string.text(), &[])))).then(|| Inline {
        options: pair.parent().bytes(),
        string: string.bytes(),
        is_vue,
    })
}

/// Copies the script, with a function that shows the component in the place of each string.
pub fn write(writer: &mut Writer, templates: &[Inline]) {
    let mut start = 0;
    for (number, Inline { options, string, is_vue }) in templates.iter().enumerate() {
        let Some(markup) = writer.text.get(string.start + 1..string.end - 1).map(unescaped) else { continue };
        let (mut inner, page, name) = (Writer::new(&markup), Page::read(&markup, &[]), format!("$$options{number}"));
        if *is_vue {
            vue::write_inline(&mut inner, &page, &name)
        } else {
            angular::write_component(&mut inner, &page, "")
        }
        let shift = |range: &Range<usize>| range.start + string.start + 1..range.end + string.start + 1;
        writer.broken.extend(inner.broken.iter().map(shift));
        let view = if inner.code.text().is_empty() { Code::made("''", 0) } else { inner.code };
        let before = writer.copy(&(start..options.start)).and(&format!("({name} = "), options.start);
        let whole = writer.copy(&(options.start..string.start)).then(view.shifted(string.start + 1));
        writer.code.append(before.then(whole).then(writer.copy(&(string.end..options.end))).and(")", options.end));
        start = options.end;
    }
    let (end, names) = (writer.text.len(), (0..templates.len()).map(|number| format!("\n;var $$options{number};")));
    writer.code.append(writer.copy(&(start..end)).and(&names.collect::<String>(), end));
}

/// What the string holds, at the same offsets.
fn unescaped(string: &str) -> String {
    let escapes = [("\\\"", " \""), ("\\'", " '"), ("\\`", " `"), ("\\n", "  "), ("\\t", "  "), ("\\\n", " \n")];
    escapes.iter().fold(string.to_owned(), |text, (escape, plain)| text.replace(escape, plain))
}

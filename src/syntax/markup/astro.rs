//! Astro's components and pages, whose head runs on the server.

use std::ops::Range;

use super::html::{Island, Page, Role};
use super::writer::Writer;
use super::{braces, elements};

const FENCE: &str = "---";

pub fn write(writer: &mut Writer) {
    let (text, head) = (writer.text, head(writer));
    let start = head.as_ref().map_or(0, |head| (head.end + FENCE.len()).min(text.len()));
    let islands = braces::islands(writer, start);
    let masks: Vec<_> = [Island { range: 0..start, role: Role::Silent }].into_iter().chain(islands.clone()).collect();
    let page = Page::read(text, &masks);
    writer.note_page(&page);
    writer.grammar = crate::syntax::facts::Dialect::Tsx;
    writer.code.push("export default async function $$component($$props) {\n", 0);
    head.iter().for_each(|head| writer.script(head, &[]));
    elements::begin_view(writer, start);
    braces::walk(writer, &page, &islands, |writer, island| {
        let inner = braces::inside(text, island);
        if has_live_markup(&text[inner.clone()]) {
            writer.statement(writer.operand(&inner), island.range.end);
        }
    });
    elements::end_component(writer);
    writer.page_scripts(page.scripts(), &[], &[]);
}

/// The code between the two fences.
fn head(writer: &mut Writer) -> Option<Range<usize>> {
    let text = writer.text;
    let start = text.len() - text.trim_start().strip_prefix(FENCE)?.len();
    let end = text[start..].find("\n---").map(|length| start + length + 1);
    writer.broken.extend(end.is_none().then_some(start - FENCE.len()..start));
    Some(start..end.unwrap_or(text.len()))
}

/// Whether an expression holds an element that does more with a value than print it.
fn has_live_markup(code: &str) -> bool {
    let has_component = code.split('<').skip(1).any(|tag| tag.starts_with(char::is_uppercase));
    code.contains("set:html") || code.contains("href={") || (has_component && code.contains("={"))
}

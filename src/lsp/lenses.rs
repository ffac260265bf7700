//! A line above each route that names its guards.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::view::View;
use crate::analysis::{EntryKind, EntryPoint};
use crate::report::routes::guards_in_brief;
use crate::syntax::ir::Span;
use crate::text::shown;
use crate::triage::drift::some_of;

/// At each registration in the file, and at each handler that is registered in another.
pub fn of_routes(view: &View, path: &str) -> Vec<Value> {
    let has_caller =
        |entry: &&EntryPoint| !matches!(entry.kind, EntryKind::CommandLine | EntryKind::Page | EntryKind::Function);
    // Routes that share a line and their guards share a lens.
    let mut lenses: BTreeMap<(u32, String), Vec<String>> = BTreeMap::new();
    for entry in view.outcome.tip.entry_points.iter().filter(has_caller) {
        if let Some(place) = [&entry.registration, &entry.handler].into_iter().find(|place| place.path == path) {
            lenses.entry((place.span.line, guards_in_brief(entry))).or_default().push(entry.label());
        }
    }
    let lens = |((line, guards), routes): ((u32, String), Vec<String>)| {
        let range = view.text(path).range(Span { line, ..Span::default() });
        // With no command, it is only text.
        json!({"range": range, "command": {"title": shown(&format!("{} \u{b7} {guards}", some_of(routes))), "command": ""}})
    };
    lenses.into_iter().map(lens).collect()
}

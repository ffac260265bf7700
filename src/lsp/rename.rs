//! Renames an `#id` in every annotation, and in the records that refer to it.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use gen_lsp_types::{Position, Range, TextEdit};
use serde_json::{Value, json};

use super::annotations::{Meaning, find_all, name_at, names};
use super::view::View;
use crate::proof::scope;
use crate::syntax::ir::Span;
use crate::threats::{Claim, Entitlement, Located, is_id};
use crate::triage::entitlement::entitlements;
use crate::triage::ledger;

/// The id at this position without its `#`, where it stands, and the annotation that defines it.
fn id_at<'a>(view: &View<'a>, path: &str, at: Position) -> Option<(&'a str, Span, &'a Located)> {
    let (span, Meaning::Defined(definition)) = name_at(view, path, at)? else { return None };
    let (id, text) = (definition.claim().id()?, view.text(path));
    let written = &text.line(span.line)[span.column as usize..span.end_column as usize];
    (written.strip_prefix('#') == Some(id)).then_some((id, Span { column: span.column + 1, ..span }, definition))
}

pub fn prepare(view: &View, path: &str, at: Position) -> Option<Range> {
    id_at(view, path, at).map(|(_, span, _)| view.text(path).range(span))
}

pub fn edit(view: &View, path: &str, at: Position, new_name: &str) -> Result<Value> {
    let (old, _, definition) = id_at(view, path, at).context("only an #id that the project defines can be renamed")?;
    let (model, new) = (&view.outcome.tip.model, new_name.trim().trim_start_matches('#'));
    ensure!(is_id(new), "an id has only letters, digits, `-` and `_`");
    let taken = model.annotations.iter().find(|it| it.claim().id() == Some(new) && new != old);
    ensure!(taken.is_none(), "#{new} is already defined at {}", taken.map(Located::at).unwrap_or_default());

    let (old_tag, new_tag) = (format!("#{old}"), format!("#{new}"));
    // An id may be written without its `#`, unless the definition's name is the same word.
    let is_bare = |name: &str| name == old && !matches!(definition.claim(), Claim::Define(it) if it.name == old);
    let mut edits: BTreeMap<&str, BTreeMap<Span, String>> = BTreeMap::new();
    for located in &model.annotations {
        let used = names(model, located).into_iter().filter(|(_, meaning)| *meaning == Meaning::Defined(definition));
        for (name, _) in used.filter(|(name, _)| *name == old_tag || is_bare(name)) {
            let spans = find_all(&view.text(&located.path), located.annotation.span, &name).into_iter();
            // A plain word may come again in the text, as a word.
            let spans = spans.take(if name == old_tag { usize::MAX } else { 1 });
            edits.entry(&located.path).or_default().extend(spans.map(|span| (span, new_tag.clone())));
        }
    }
    // The ledger knows an accepted entitlement by its references and by an id that is made of them.
    let renamed = |name: &String| if *name == old_tag { new_tag.clone() } else { name.clone() };
    let proposed = view.outcome.tip.records.ledger.iter().flat_map(|it| &it.proposals).map(|it| it.claim());
    let claims = entitlements(model).map(|(_, claim)| claim.clone()).chain(proposed);
    let ids = claims.map(|it| {
        let (actor, asset, threat) =
            (renamed(&it.actor), it.asset.as_ref().map(renamed), it.threat.as_ref().map(renamed));
        (ledger::id_of(&it), ledger::id_of(&Entitlement { actor, asset, threat, ..it }))
    });
    let strings: BTreeMap<String, String> =
        ids.filter(|(a, b)| a != b).chain([(old_tag.clone(), new_tag.clone())]).collect();
    for record in [ledger::FILE, scope::FILE_NAME] {
        edits.entry(record).or_default().extend(in_json(view, record, &strings));
    }

    let of_file = |(path, edits): (&str, BTreeMap<Span, String>)| {
        let edit = |(span, new_text)| TextEdit { range: view.text(path).range(span), new_text };
        (view.uri(path).0, edits.into_iter().map(edit).collect::<Vec<_>>())
    };
    let changes: BTreeMap<_, _> = edits.into_iter().filter(|(_, edits)| !edits.is_empty()).map(of_file).collect();
    Ok(json!({"changes": changes}))
}

/// Each whole string of a JSON file that is one of these, with what it becomes.
fn in_json(view: &View, path: &str, strings: &BTreeMap<String, String>) -> Vec<(Span, String)> {
    let mut edits = Vec::new();
    for (line, number) in view.outcome.tip.source(path).unwrap_or_default().lines().zip(1..) {
        for (old, new) in strings {
            for (at, _) in line.match_indices(&format!("\"{old}\"")) {
                let (column, end_column) = (at as u32 + 1, (at + 1 + old.len()) as u32);
                edits.push((Span { line: number, column, end_line: number, end_column }, new.clone()));
            }
        }
    }
    edits
}

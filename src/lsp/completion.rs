//! Completes an annotation's verb, keywords and names, from each verb's own usage line.

use std::collections::BTreeMap;

use gen_lsp_types::{CompletionItem, CompletionItemKind, CompletionItemTextEdit, Position, Range, TextEdit};

use super::view::View;
use crate::model::{self, Claim, Kind, VERBS, Verb};
use crate::syntax::facts::Dialect;
use crate::syntax::{self, ir::Span};
use crate::text::shown;

/// Labels, each with a few words about it.
type Choices = BTreeMap<String, String>;

pub fn items(view: &View, path: &str, at: Position) -> Option<Vec<CompletionItem>> {
    let text = view.text(path);
    let (line, column) = text.point(at);
    let before = &text.line(line)[..column as usize];
    let start = before.rfind('@')?;
    let opens_its_comment = !before[..start].trim_end().ends_with(char::is_alphanumeric);
    if !opens_its_comment || before[start..].contains("--") || !is_in_comment(view, path, (line, start as u32))? {
        return None;
    }
    let typed = before[start..].rsplit(char::is_whitespace).next()?;
    let words: Vec<&str> = before[start..before.len() - typed.len()].split_whitespace().collect();
    let (choices, kind) = match words.split_first() {
        None => {
            let verbs = VERBS.iter().map(|verb| (format!("@{}", verb.name), verb.usage.to_owned()));
            (verbs.collect(), CompletionItemKind::Keyword)
        }
        Some((first, given)) => arguments(view, VERBS.iter().find(|verb| verb.name == &first[1..])?, given),
    };
    let range = Range { start: text.position(line, column - typed.len() as u32), end: text.position(line, column) };
    let item = |(label, detail): (String, String)| CompletionItem {
        text_edit: Some(CompletionItemTextEdit::TextEdit(TextEdit { range, new_text: shown(&label) })),
        label: shown(&label),
        detail: Some(shown(&detail)),
        kind: Some(kind),
        ..CompletionItem::default()
    };
    Some(choices.into_iter().map(item).collect())
}

/// A decorator starts with `@` too, and only the parser can tell it from a line of a docstring.
fn is_in_comment(view: &View, path: &str, point: (u32, u32)) -> Option<bool> {
    let Some(dialect) = Dialect::of_path(path) else {
        let text = view.text(path);
        let before = &text.line(point.0)[..point.1 as usize];
        let is_opened = |(open, _): (&str, &str)| before.contains(open) || before.trim() == "*";
        return Some(model::reads_as_text(path) && model::comment_marks(path).is_none_or(is_opened));
    };
    let (bytes, rules) = (view.document(path)?.1.text.as_bytes(), view.outcome.rules.rules());
    // On the pool, whose threads have the stack that lowering needs.
    let facts = crate::analysis::POOL.install(|| syntax::read_facts(bytes, dialect, rules)).ok()?;
    let holds = |span: Span| ((span.line, span.column)..(span.end_line, span.end_column)).contains(&point);
    Some(facts.comments.iter().any(|comment| holds(comment.span)))
}

/// What may follow the words that are already given.
fn arguments(view: &View, verb: &Verb, given: &[&str]) -> (Choices, CompletionItemKind) {
    let usage: Vec<&str> = verb.usage.split(' ').map(|part| part.trim_matches(['[', ']'])).collect();
    let is_keyword = |part: &str| verb.keywords.contains(&part) || part == "via";
    let place_of = |word: &&str| usage.iter().position(|part| part == word && is_keyword(part));
    let slot = given.iter().rev().find_map(place_of).map_or(0, |at| at + 1);
    let is_filled = given.last().is_some_and(|word| place_of(word).is_none());
    let plain = |word: &str| (word.to_owned(), String::new());
    let kind = match usage.get(slot).copied().unwrap_or_default() {
        part if is_filled || is_keyword(part) => {
            let ahead = || usage[slot..].iter().copied().filter(|part| is_keyword(part));
            // A keyword that must come hides those after it.
            let required = ahead().next().filter(|next| !verb.usage.contains(&format!("[{next} ")));
            let keywords = required.map_or_else(|| ahead().collect(), |next| vec![next]);
            return (keywords.into_iter().map(plain).collect(), CompletionItemKind::Keyword);
        }
        "ASSET" => Kind::Asset,
        "THREAT" => Kind::Threat,
        "CONTROL" => Kind::Control,
        "ACTOR" => Kind::Actor,
        part => {
            return (part.split('|').filter(|_| part.contains('|')).map(plain).collect(), CompletionItemKind::Value);
        }
    };
    (names(view, kind), CompletionItemKind::Reference)
}

/// What the project defines, and what its findings go by without a definition.
fn names(view: &View, kind: Kind) -> Choices {
    let tip = &view.outcome.tip;
    let mut choices: Choices = match kind {
        Kind::Asset => tip.findings.iter().map(|it| (it.asset.clone(), it.place.path.clone())).collect(),
        Kind::Threat => view.outcome.rules.catalogue().iter().map(|it| (it.threat.clone(), it.title.clone())).collect(),
        Kind::Control | Kind::Actor => Choices::new(),
    };
    choices.retain(|name, _| tip.model.definition(kind, name).is_none());
    for located in &tip.model.annotations {
        if let Claim::Define(definition) = located.claim()
            && definition.kind == kind
        {
            let label = definition.id.as_ref().map_or_else(|| definition.name.clone(), |id| format!("#{id}"));
            choices.insert(label, format!("{} {}", definition.name, located.text()).trim_end().to_owned());
        }
    }
    choices
}

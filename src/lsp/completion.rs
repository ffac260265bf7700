//! Completes an annotation's verb, keywords, names, severity and CWEs, and an entitlement's citation.

use std::collections::BTreeMap;

use gen_lsp_types::{CompletionItem, CompletionItemKind, CompletionItemTextEdit, Position, Range, TextEdit};

use super::text::Text;
use super::view::View;
use crate::rules::catalogue::Rule;
use crate::syntax::facts::Dialect;
use crate::syntax::{self, ir::Span};
use crate::text::shown;
use crate::threats::{self, Claim, Kind, Threat, VERBS, Verb};
use crate::triage::entitlement::{citation_for, guards_of};

/// Labels, each with a few words about it.
type Choices = BTreeMap<String, String>;

pub fn items(view: &View, path: &str, at: Position) -> Option<Vec<CompletionItem>> {
    let text = view.text(path);
    let (line, column) = text.point(at);
    let before = &text.line(line)[..column as usize];
    let typed = before.rsplit([' ', '\t', '"']).next()?;
    let (choices, kind) = match opening_of(&text, line, before)? {
        (start, _) if !is_in_comment(view, path, start)? => return None,
        (start, opening) if start.0 < line || opening.contains(" --") => {
            let is_in_text = before.matches('"').count() % 2 == 1 || (start.0 < line && !before.contains('"'));
            (opening.starts_with("@entitles ") && is_in_text).then(|| (citations(view), CompletionItemKind::File))?
        }
        (_, opening) => match opening[..opening.len().saturating_sub(typed.len())]
            .split_whitespace()
            .collect::<Vec<_>>()
            .split_first()
        {
            None => {
                let verbs = VERBS.iter().map(|verb| (format!("@{}", verb.name), verb.usage.to_owned()));
                (verbs.collect(), CompletionItemKind::Keyword)
            }
            Some((first, given)) => arguments(view, VERBS.iter().find(|verb| verb.name == &first[1..])?, given),
        },
    };
    // An editor closes a bracket as soon as it is opened.
    let closing = u32::from(typed.starts_with('[') && text.line(line)[column as usize..].starts_with(']'));
    let typed = typed.rfind('@').filter(|_| kind == CompletionItemKind::Keyword).map_or(typed, |at| &typed[at..]);
    let range =
        Range { start: text.position(line, column - typed.len() as u32), end: text.position(line, column + closing) };
    let item = |(label, detail): (String, String)| CompletionItem {
        text_edit: Some(CompletionItemTextEdit::TextEdit(TextEdit { range, new_text: shown(&label) })),
        label: shown(&label),
        detail: Some(shown(&detail)),
        kind: Some(kind),
        ..CompletionItem::default()
    };
    Some(choices.into_iter().map(item).collect())
}

/// Where the annotation that is being typed starts, and its text on that line. It may be a few lines up, if this line
/// goes on with its quoted text.
fn opening_of<'t>(text: &'t Text, line: u32, before: &'t str) -> Option<((u32, u32), &'t str)> {
    const MOST_LINES: u32 = 6;
    let opened = |number: u32, written: &'t str| {
        let opens = |at: &usize| written[..*at].trim_end().chars().next_back().is_none_or(|c| "#/*-!;%\"'".contains(c));
        let at = written.match_indices('@').map(|(at, _)| at).rfind(opens)?;
        Some(((number, at as u32), &written[at..]))
    };
    opened(line, before).or_else(|| {
        let (start, opening) =
            (line.saturating_sub(MOST_LINES)..line).rev().find_map(|it| opened(it, text.line(it)))?;
        let above: String = (start.0 + 1..line).map(|number| text.line(number)).collect();
        let is_wrapped = (opening.matches('"').count() + above.matches('"').count()) % 2 == 1;
        (is_wrapped || before.contains("-- \"")).then_some((start, opening))
    })
}

/// Each guard's place, as an entitlement should cite it.
fn citations(view: &View) -> Choices {
    let mut guards = guards_of(view.outcome.tip.side());
    guards.sort_by_key(|guard| (&guard.test, &guard.role));
    guards.dedup_by_key(|guard| (&guard.test, &guard.role));
    guards
        .iter()
        .map(|guard| (citation_for(guard, &guards), format!("{} {}", guard.name, guard.role).trim_end().into()))
        .collect()
}

/// The severities, unless a reference is given already, and the CWEs of the threat, or of every rule if it is unknown.
fn ratings(view: &View, given: &[&str]) -> Choices {
    let (model, catalogue) = (&view.outcome.tip.model, view.outcome.rules.catalogue());
    let named: Vec<Threat> = given.iter().map(|word| model.threat(word.trim_matches(['(', ')']))).collect();
    let is_named =
        |rule: &&Rule| named.iter().any(|it| it.matches(&Threat::known_as(&[&rule.id, &rule.threat], &rule.cwe)));
    let mut rules: Vec<&Rule> = catalogue.iter().filter(is_named).collect();
    if rules.is_empty() {
        rules.extend(catalogue.iter());
    }
    let cwes = rules.iter().flat_map(|rule| rule.cwe.iter().map(|cwe| (format!("cwe:{cwe}"), rule.title.clone())));
    let is_rated = given.iter().any(|word| word.starts_with('[') || word.contains(':'));
    let severities = ["critical", "high", "medium", "low"].map(|word| (format!("[{word}]"), "severity".to_owned()));
    cwes.filter(|(cwe, _)| !given.contains(&cwe.as_str())).chain(severities.into_iter().filter(|_| !is_rated)).collect()
}

/// A decorator starts with `@` too, and only the parser can tell it from a line of a docstring.
fn is_in_comment(view: &View, path: &str, point: (u32, u32)) -> Option<bool> {
    let Some(dialect) = Dialect::of_path(path) else {
        let text = view.text(path);
        let before = &text.line(point.0)[..point.1 as usize];
        let is_opened = |(open, _): (&str, &str)| before.contains(open) || before.trim() == "*";
        return Some(threats::reads_as_text(path) && threats::comment_marks(path).is_none_or(is_opened));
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
            let keywords: Vec<&str> = required.map_or_else(|| ahead().collect(), |next| vec![next]);
            if keywords.is_empty() && verb.usage.contains("severity") {
                return (ratings(view, given), CompletionItemKind::Value);
            }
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

//! From a name in an annotation to its definition and its other uses.

use gen_lsp_types::{Location, Position, Range};

use super::text::Text;
use super::view::View;
use crate::report::markdown_code;
use crate::syntax::ir::Span;
use crate::text::shown;
use crate::threats::{Citation, Claim, Kind, Located, ThreatModel, VERBS, written};

/// What a name stands for. One that nothing defines is still the same thing wherever it is written.
#[derive(PartialEq)]
pub enum Meaning<'a> {
    Defined(&'a Located),
    Undefined(Kind, String),
}

fn meaning<'a>(model: &'a ThreatModel, kind: Kind, name: &str) -> Meaning<'a> {
    // An actor or a boundary may stand where an asset does.
    let by_id = || model.annotations.iter().find(|it| name.starts_with('#') && it.claim().id() == Some(&name[1..]));
    match model.declaration(kind, name).or_else(by_id) {
        Some(located) => Meaning::Defined(located),
        None => Meaning::Undefined(kind, model.canonical(kind, name)),
    }
}

/// Each name that an annotation defines or uses, as it is written.
pub fn names<'a>(model: &'a ThreatModel, located: &'a Located) -> Vec<(String, Meaning<'a>)> {
    let claim = located.claim();
    let own_name = if let Claim::Define(definition) = claim { Some(definition.name.clone()) } else { None };
    let defined = claim.id().map(|id| format!("#{id}")).into_iter().chain(own_name);
    let used = claim.references().into_iter().map(|(kind, name)| (name.to_owned(), meaning(model, kind, name)));
    defined.map(|name| (name, Meaning::Defined(located))).chain(used).collect()
}

/// Each place where `name` stands as a whole word in an annotation.
pub fn find_all(text: &Text, annotation: Span, name: &str) -> Vec<Span> {
    let continues_a_name = |c: char| c.is_alphanumeric() || "_-#@".contains(c);
    let in_line = |number: u32| {
        let (line, from) = (text.line(number), if number == annotation.line { annotation.column as usize } else { 0 });
        let starts = line.match_indices(name).map(|(at, _)| at).filter(move |&at| {
            let (before, after) = (&line[..at], &line[at + name.len()..]);
            let goes_on =
                after.strip_prefix('.').unwrap_or(after).starts_with(continues_a_name) && !after.starts_with("->");
            at == from && name.starts_with('@')
                || at > from && !goes_on && !before.strip_suffix('.').unwrap_or(before).ends_with(continues_a_name)
        });
        starts.map(move |at| Span {
            line: number,
            column: at as u32,
            end_line: number,
            end_column: (at + name.len()) as u32,
        })
    };
    (annotation.line..=annotation.end_line).flat_map(in_line).collect()
}

fn find(text: &Text, annotation: Span, name: &str) -> Option<Span> {
    find_all(text, annotation, name).into_iter().next()
}

fn holds(span: Span, point: (u32, u32)) -> bool {
    ((span.line, span.column)..=(span.end_line, span.end_column)).contains(&point)
}

/// A chain of flows is several annotations in one place.
fn annotations_at<'a>(view: &View<'a>, path: &str, point: (u32, u32)) -> impl Iterator<Item = &'a Located> {
    view.outcome.tip.model.annotations.iter().filter(move |it| it.path == path && holds(it.annotation.span, point))
}

pub fn name_at<'a>(view: &View<'a>, path: &str, at: Position) -> Option<(Span, Meaning<'a>)> {
    let text = view.text(path);
    let point = text.point(at);
    annotations_at(view, path, point).find_map(|located| {
        names(&view.outcome.tip.model, located).into_iter().find_map(|(name, meaning)| {
            let mut spans = find_all(&text, located.annotation.span, &name).into_iter();
            spans.find(|&span| holds(span, point)).map(|span| (span, meaning))
        })
    })
}

/// The annotation that defines the name at this position, or the code that an entitlement cites there.
pub fn definition(view: &View, path: &str, at: Position) -> Option<Location> {
    if let Some((_, Meaning::Defined(located))) = name_at(view, path, at) {
        return Some(view.location(&located.path, located.annotation.span));
    }
    let text = view.text(path);
    let located = annotations_at(view, path, text.point(at)).next()?;
    let citation = Citation::first_in(located.text())?;
    find(&text, located.annotation.span, &citation.raw).filter(|&span| holds(span, text.point(at)))?;
    let snapshot = &view.outcome.tip.snapshot;
    let file = snapshot.file(&citation.file).or_else(|| snapshot.files().iter().find(|it| citation.names(&it.path)))?;
    Some(view.location(&file.path, Span { line: citation.line.unwrap_or(1), ..Span::default() }))
}

pub fn references(view: &View, path: &str, at: Position, with_definition: bool) -> Option<Vec<Location>> {
    let (model, (_, wanted)) = (&view.outcome.tip.model, name_at(view, path, at)?);
    let others = model.annotations.iter().filter(|&it| with_definition || wanted != Meaning::Defined(it));
    let uses = others.filter_map(|located| {
        let (name, _) = names(model, located).into_iter().find(|(_, meaning)| *meaning == wanted)?;
        let span = located.annotation.span;
        Some(view.location(&located.path, find(&view.text(&located.path), span, &name).unwrap_or(span)))
    });
    let mut uses: Vec<Location> = uses.collect();
    uses.dedup();
    Some(uses)
}

/// What the verb at this position means. One whose annotation is malformed needs that most.
fn verb_hover(view: &View, path: &str, at: Position) -> Option<(String, Range)> {
    let (model, text) = (&view.outcome.tip.model, view.text(path));
    let (point, written) = (text.point(at), model.annotations.iter().map(|it| (&it.path, it.annotation.span)));
    let mut starts = written.chain(model.problems.iter().map(|it| (&it.path, it.span)));
    let (_, start) = starts.find(|(own, span)| *own == path && span.line == point.0)?;
    let word = text.line(start.line).get(start.column as usize..)?.split_whitespace().next()?;
    let verb = VERBS.iter().find(|verb| word.strip_prefix('@') == Some(verb.name))?;
    let span = Span { end_line: start.line, end_column: start.column + word.len() as u32, ..start };
    let form = if view.client.reads_markdown { markdown_code(&verb.form()) } else { verb.form() };
    holds(span, point).then(|| (format!("{form}\n\n{}", verb.meaning), text.range(span)))
}

/// The meaning of the verb, or the definition of the name, at this position.
pub fn hover(view: &View, path: &str, at: Position) -> Option<(String, Range)> {
    let Some((span, Meaning::Defined(located))) = name_at(view, path, at) else { return verb_hover(view, path, at) };
    let quoted = |text: &str| if view.client.reads_markdown { markdown_code(text) } else { shown(text) };
    let definition = written(located.claim(), located.annotation.description.as_deref());
    Some((format!("{}\n\nDefined at {}", quoted(&definition), quoted(&located.at())), view.text(path).range(span)))
}

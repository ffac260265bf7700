//! The asset of each group of entry points: its name, its place, and the boundary that callers cross to reach it.

use std::collections::BTreeSet;

use super::grouping::Subject;
use super::outline::{Home, Naming, Outline, Paragraph};
use super::sheets::Sheets;
use super::words::{WORDS, spelling_path, telling_parts, without_extension};
use crate::analysis::{EntryKind, Place};
use crate::findings::module_path;
use crate::threats::{Claim, Kind, Located, SourceText, is_path};
use crate::triage::drift::{MOST_NAMED, open_among_guarded};
use crate::triage::{Survey, Surveyed, distinct};

/// Who calls each kind of entry point, and how.
const CALLERS: [(EntryKind, &str, &str); 7] = [
    (EntryKind::Http, "Internet", "HTTP"),
    (EntryKind::Resolver, "Internet", "HTTP"),
    (EntryKind::Page, "Internet", "HTTP"),
    (EntryKind::Socket, "Internet", "sockets"),
    (EntryKind::Queue, "Queue", "messages"),
    (EntryKind::Tool, "Agent", "tool calls"),
    (EntryKind::CommandLine, "Shell", "arguments"),
];
/// The most characters of paths that an asset's text lists.
const LONGEST_LIST: usize = 36;

pub struct Asset<'s> {
    /// How annotations refer to it.
    pub reference: String,
    /// Where what is said of it stands.
    pub home: Home,
    pub entries: Vec<&'s Surveyed<'s>>,
}

pub fn reserve_callers(outline: &mut Outline) {
    CALLERS.iter().for_each(|(_, caller, _)| outline.reserve(Kind::Asset, caller));
}

/// `relied_on` are the assets that lifts and reports name. `None` if the language has no name that would cover it.
/// A file that `is_mounting` a folder's routes gets no annotation, since that would cover those too.
pub fn declare<'s>(
    (subject, entries): (Subject<'s>, Vec<&'s Surveyed<'s>>),
    is_mounting: bool,
    outline: &mut Outline,
    survey: &Survey,
    sheets: &Sheets,
    relied_on: &[String],
) -> Option<Asset<'s>> {
    let model = outline.model;
    let apart = |name: String| (Home::Definitions(Paragraph::Asset, name.clone()), name);
    let by_path = |path: &str| spelling_path(path).filter(|name| outline.is_free(Kind::Asset, name)).map(apart);
    // `views.py` is its package's one router, unless the package has others.
    let keeps_last = match subject {
        Subject::File(path) | Subject::Folder(path) => {
            let (folder, last) = path.rsplit_once('/').unwrap_or(("", path));
            let mut others = survey.entries.iter().map(|it| &it.point.handler.path).filter(|it| !it.starts_with(path));
            WORDS.plumbing.has(without_extension(last)) && others.any(|it| it.starts_with(folder))
        }
        Subject::Declared(_) => false,
    };
    let (path, (home, name)) = match subject {
        Subject::Declared(name) => {
            let home = below(model.declaration(Kind::Asset, name)?, survey, sheets);
            let home = home.unwrap_or_else(|| apart(name.to_owned()).0);
            return Some(Asset { reference: model.reference(Kind::Asset, name), home, entries });
        }
        Subject::Folder(path) => (path, by_path(path)?),
        Subject::File(file) => {
            let (path, module) = (without_extension(file), module_path(file));
            let is_relied_on = relied_on.iter().any(|it| module == *it || module.starts_with(&format!("{it}.")));
            let speaker = survey.seats.speaker_for(model, &Place { path: file.to_owned(), ..Place::default() });
            // An `@asset` at the head would take the file's findings from the asset that they have.
            let placed = match speaker.and_then(|it| it.claim().asset()) {
                Some(name) if is_path(name) && name.is_ascii() => match outline.defined(Kind::Asset, name) {
                    Some(_) => return None,
                    None => apart(name.to_owned()),
                },
                None if !is_relied_on && !is_mounting && sheets.open(file).is_some() => {
                    (Home::Head(file.to_owned()), own_name(path, keeps_last, outline))
                }
                // A lift may have the name that spells the path. The module's own name leaves that lift as it is.
                _ => by_path(path).or_else(|| {
                    let is_new = model.definition(Kind::Asset, &module).is_none();
                    (is_relied_on && is_new && is_path(&module) && module.is_ascii()).then(|| apart(module))
                })?,
            };
            (path, placed)
        }
    };
    let parts = telling_parts(path, keeps_last);
    let (last, two) = (parts[parts.len() - 1].clone(), parts[parts.len().saturating_sub(2)..].join("-"));
    let ids = if keeps_last { vec![two] } else { vec![last.clone(), two, format!("{last}-routes")] };
    let reference = outline.define(&home, Naming { kind: Kind::Asset, key: name.clone(), name, ids }, about(&entries));
    Some(Asset { reference, home, entries })
}

/// The last two telling parts of its path, or as many more as it takes to be the only one.
fn own_name(path: &str, keeps_last: bool, outline: &Outline) -> String {
    let parts = telling_parts(path, keeps_last);
    let endings = (0..=parts.len().saturating_sub(2)).rev().map(|from| parts[from..].join("."));
    let numbered = (2..).map(|number| format!("Routes{number}.{}", parts[parts.len() - 1]));
    let mut names = endings.chain(spelling_path(path)).chain(numbered);
    names.find(|name| outline.is_free(Kind::Asset, name)).expect("there are numbers enough")
}

/// The end of the annotations that start with this one, if they are line comments at the head of a file.
fn below(declaration: &Located, survey: &Survey, sheets: &Sheets) -> Option<Home> {
    let (path, span) = (&declaration.path, declaration.annotation.span);
    let sheet = sheets.open(path).filter(|_| declaration.annotation.anchor.whole_file)?;
    let source = SourceText::new(path, &sheet.text);
    let opening = source.line(span.line).get(..span.column as usize)?.trim();
    let later = survey.side.model.annotations.iter().filter(|it| it.path == *path).map(|it| it.annotation.span);
    let end = later.fold(span.end_line, |end, next| if next.line == end + 1 { next.end_line } else { end });
    (source.marks_at(span.line)?.0 == opening).then(|| Home::Below(path.clone(), end))
}

/// What it serves: the path that its routes share, or else the first few that tell them apart.
fn about(entries: &[&Surveyed]) -> Option<String> {
    let handlers = distinct(entries.iter().copied());
    let paths = handlers.iter().map(|it| &it.point.route).filter(|route| route.starts_with('/'));
    let is_fixed = |step: &&str| !step.contains([':', '<', '{', '[', '*', '$', '(']);
    let paths: Vec<Vec<&str>> =
        paths.map(|it| it.split('/').filter(|step| !step.is_empty()).take_while(is_fixed).collect()).collect();
    if paths.is_empty() {
        let names: BTreeSet<String> =
            handlers.iter().map(|it| it.point.route.clone()).filter(|it| !it.is_empty()).collect();
        // Several commands under one name have none of their own.
        return (names.len() == handlers.len()).then(|| format!("Serves {}", listed(names)));
    }
    let shared = (0..).take_while(|&at| paths.iter().all(|it| it.get(at).is_some() && it[at] == paths[0][at])).count();
    let is_telling = |step: &&str| !WORDS.route_prefix.has(step);
    let start_of = |steps: &Vec<&str>| {
        let first_telling = steps.iter().position(is_telling).map_or(steps.len(), |at| at + 1);
        format!("/{}", steps[..first_telling.max(shared)].join("/"))
    };
    let starts: BTreeSet<String> = paths.iter().filter(|steps| !steps.is_empty()).map(start_of).collect();
    (!starts.is_empty()).then(|| format!("Serves {}", listed(starts)))
}

fn listed(names: BTreeSet<String>) -> String {
    let mut names: Vec<String> = names.into_iter().collect();
    let (all, mut length) = (names.len(), 0);
    let fitting = names.iter().take_while(|name| {
        length += name.len() + ", ".len();
        length <= LONGEST_LIST
    });
    names.truncate(fitting.count().max(1));
    if names.len() == all { names.join(", ") } else { format!("{} and more", names.join(", ")) }
}

/// A boundary and a flow for each kind of caller, unless the model has some.
pub fn add_callers(asset: &Asset, outline: &mut Outline) {
    let (model, own) = (outline.model, &asset.reference);
    let has_inflow = model
        .annotations
        .iter()
        .any(|it| matches!(it.claim(), Claim::Flows { target, .. } if model.same(Kind::Asset, target, own)));
    let mut callers: Vec<_> =
        CALLERS.iter().filter(|it| asset.entries.iter().any(|entry| entry.point.kind == it.0)).collect();
    callers.dedup_by_key(|(_, caller, _)| *caller);
    for (_, caller, mechanism) in callers {
        let declared = model.definitions(Kind::Asset).find(|(_, it)| it.name.rsplit('.').next() == Some(*caller));
        let outside = model.reference(Kind::Asset, declared.map_or(*caller, |(_, it)| &it.name));
        if model.boundary_of(own).is_none() {
            let text = (*caller == "Internet").then(|| how_guarded(&asset.entries)).flatten();
            outline.add(&asset.home, Claim::Boundary { a: outside.clone(), b: own.clone(), id: None }, text);
        }
        if !has_inflow {
            let flow = Claim::Flows { source: outside, target: own.clone(), mechanism: Some((*mechanism).to_owned()) };
            outline.add(&asset.home, flow, None);
        }
    }
}

/// It names the few open routes, so that `bugb model check` can tell a new one from them.
fn how_guarded(entries: &[&Surveyed]) -> Option<String> {
    let handlers = distinct(entries.iter().copied().filter(|it| it.is_remote()));
    let open: Vec<&Surveyed> = handlers.iter().copied().filter(|it| it.point.guards.is_empty()).collect();
    let naming = |open: &[&Surveyed]| open.iter().map(|it| it.point.label()).collect::<Vec<_>>().join(", ");
    let unexplained = open_among_guarded(entries);
    Some(match open.len() {
        _ if !handlers.iter().any(|it| it.is_guarded()) => return None,
        0 if handlers.len() == 1 => return None,
        0 if handlers.iter().all(|it| it.is_guarded()) => "Every route is guarded".to_owned(),
        1..=MOST_NAMED => format!("No guard on {}", naming(&open)),
        _ if !unexplained.is_empty() => format!("No guard on {}, nor on the public routes", naming(&unexplained)),
        _ => "Only some routes are guarded".to_owned(),
    })
}

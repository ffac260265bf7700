//! Which annotations bear on a finding. They are indexed by line, so that a finding is held only against its neighbours.

use rustc_hash::FxHashMap;

use super::{Finding, Status};
use crate::analysis::{EntryPoint, Place, Step, StepRole};
use crate::syntax::ir::Span;
use crate::threats::{Claim, Kind, Located, Threat, ThreatModel};

/// So many lines share one list of annotations.
const LINES_PER_BLOCK: u32 = 16;

/// How an annotation bears on a finding, the nearest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// It sits on a function or route of the trace, this many steps before its end.
    Function(usize),
    /// It stands at the head of a file of the trace.
    File,
}

/// Where a model's annotations sit. Its methods must be given the model that it was made from.
pub struct Seats<'a> {
    /// For each annotation, the routes whose registration it stands above. It applies to those alone.
    routes: Vec<Vec<&'a EntryPoint>>,
    /// For each annotation, the threat that it names.
    threats: Vec<Option<Threat>>,
    files: FxHashMap<String, FileSeats>,
}

/// Positions among the model's annotations, of those that speak of one file.
#[derive(Default)]
struct FileSeats {
    at_head: Vec<usize>,
    blocks: FxHashMap<u32, Vec<usize>>,
    /// Those that can name the asset of a finding which has none on its trace.
    speakers: Vec<usize>,
}

impl<'a> Seats<'a> {
    pub fn of(model: &ThreatModel, entry_points: &'a [EntryPoint]) -> Self {
        let mut registered: FxHashMap<(&str, u32), Vec<usize>> = FxHashMap::default();
        for (at, EntryPoint { registration, .. }) in entry_points.iter().enumerate() {
            registered.entry((&registration.path, registration.span.line / LINES_PER_BLOCK)).or_default().push(at);
        }
        let routes_under = |located: &Located| {
            let blocks = located.annotation.anchor.subject.into_iter().flat_map(blocks_of);
            let mut near: Vec<usize> = blocks
                .filter_map(|block| registered.get(&(located.subject_path(), block)))
                .flatten()
                .copied()
                .collect();
            near.sort_unstable();
            near.into_iter().map(|at| &entry_points[at]).filter(|it| stands_above(located, &it.registration)).collect()
        };
        let mut seats = Self {
            routes: model.annotations.iter().map(routes_under).collect(),
            threats: model.annotations.iter().map(|located| model.threat_of(located.claim())).collect(),
            files: FxHashMap::default(),
        };
        model.annotations.iter().enumerate().for_each(|(at, located)| seats.seat(at, located));
        for file in seats.files.values_mut() {
            let is_definition = |at: &usize| matches!(model.annotations[*at].claim(), Claim::Define(_));
            let lists_assets = file.speakers.iter().filter(|at| is_definition(at)).count() > 1;
            file.speakers.retain(|at| seats.routes[*at].is_empty() && !(lists_assets && is_definition(at)));
        }
        seats
    }

    fn seat(&mut self, at: usize, located: &Located) {
        let (anchor, path) = (&located.annotation.anchor, located.subject_path());
        let file = self.files.entry(path.to_owned()).or_default();
        file.at_head.extend(anchor.whole_file.then_some(at));
        let handlers =
            self.routes[at].iter().map(|route| &route.handler).filter(|it| it.path == path).map(|it| it.span);
        let spans = [anchor.subject, anchor.within, Some(located.subject_span())].into_iter().flatten().chain(handlers);
        for block in spans.flat_map(blocks_of) {
            let seated = file.blocks.entry(block).or_default();
            seated.extend((seated.last() != Some(&at)).then_some(at));
        }
        // An entitlement on another function must not draw a finding under itself.
        let is_confined = matches!(located.claim(), Claim::Entitles(_)) && !anchor.whole_file;
        file.speakers.extend((located.claim().asset().is_some() && !is_confined).then_some(at));
    }

    /// The routes that the annotation at this position stands above.
    pub fn routes(&self, at: usize) -> &[&'a EntryPoint] {
        &self.routes[at]
    }

    /// The annotations on a finding's trace, in the model's order.
    pub fn near<'m>(&self, model: &'m ThreatModel, finding: &Finding) -> Vec<(&'m Located, Reach)> {
        let reaching = |at: usize| Some((&model.annotations[at], self.reach(at, model, finding)?));
        self.neighbours(finding).into_iter().filter_map(reaching).collect()
    }

    /// The asset that the nearest annotation names: on a function of the trace, else in the finding's file.
    pub fn asset_of(&self, model: &ThreatModel, finding: &Finding) -> Option<String> {
        if self.files.is_empty() {
            return None;
        }
        let threat = finding.known_threat();
        let other_threat = |at: usize| !self.names_threat(at, &threat);
        let naming = self.neighbours(finding).into_iter().filter(|&at| model.annotations[at].claim().asset().is_some());
        let on_trace = naming.filter_map(|at| match self.reach(at, model, finding)? {
            Reach::Function(steps) => Some((other_threat(at), steps, at)),
            Reach::File => None,
        });
        let in_file = || self.speaker(model, &finding.place, other_threat);
        let nearest = on_trace.min().map(|(.., at)| at).or_else(in_file)?;
        Some(model.canonical(Kind::Asset, model.annotations[nearest].claim().asset()?))
    }

    /// The nearest annotation that speaks for the file. Of equally near ones, one that `is_lesser` loses.
    fn speaker(&self, model: &ThreatModel, place: &Place, is_lesser: impl Fn(usize) -> bool) -> Option<usize> {
        self.files.get(&place.path)?.speakers.iter().copied().min_by_key(|&at| {
            let located = &model.annotations[at];
            let at_head = located.annotation.anchor.whole_file;
            (if at_head { 0 } else { located.subject_span().line.abs_diff(place.span.line) }, is_lesser(at))
        })
    }

    /// The annotation that names the asset of a place, when none stands on its function.
    pub fn speaker_for<'m>(&self, model: &'m ThreatModel, place: &Place) -> Option<&'m Located> {
        self.speaker(model, place, |_| false).map(|at| &model.annotations[at])
    }

    /// The annotations above an entry point's registration, or on or in its handler.
    pub fn on_entry<'m>(&self, model: &'m ThreatModel, entry: &EntryPoint) -> Vec<&'m Located> {
        let seated = |place: &Place| self.files.get(&place.path)?.blocks.get(&(place.span.line / LINES_PER_BLOCK));
        let applies = |&&at: &&usize| match (self.routes[at].as_slice(), &model.annotations[at]) {
            ([], it) => !it.annotation.anchor.whole_file && sits_on(it, &entry.handler, Some(entry.handler.span)),
            (routes, _) => routes.iter().any(|route| route.registration == entry.registration),
        };
        let near = [&entry.registration, &entry.handler].into_iter().filter_map(seated).flatten();
        near.filter(applies).map(|&at| &model.annotations[at]).collect()
    }

    /// The positions of the `@exposes` and `@confirmed` that speak of this very finding.
    pub fn exposures(&self, model: &ThreatModel, finding: &Finding) -> Vec<usize> {
        let declares = |&at: &usize| {
            let located = &model.annotations[at];
            let Some(exposure) = located.claim().exposure() else { return false };
            let is_same_file_and_asset = || {
                located.subject_path() == finding.place.path && model.same(Kind::Asset, &exposure.asset, &finding.asset)
            };
            let is_near = match self.reach(at, model, finding) {
                _ if finding.verdict.status == Status::Declared => {
                    located.subject_span() == finding.place.span && is_same_file_and_asset()
                }
                Some(Reach::Function(_)) => true,
                Some(Reach::File) => is_same_file_and_asset(),
                None => false,
            };
            is_near && self.names_threat(at, &finding.known_threat())
        };
        self.neighbours(finding).into_iter().filter(declares).collect()
    }

    fn names_threat(&self, at: usize, threat: &Threat) -> bool {
        self.threats[at].as_ref().is_some_and(|named| named.matches(threat))
    }

    /// Every annotation that may reach the finding, and few others.
    fn neighbours(&self, finding: &Finding) -> Vec<usize> {
        let registration = finding.entry.as_ref().map(|entry| (&entry.registration, None));
        let mut found = Vec::new();
        for (place, function) in places_of(finding).chain(registration).chain([(&finding.place, None)]) {
            let Some(file) = self.files.get(&place.path) else { continue };
            let lines = [Some(place.span.line), function.map(|function| function.end_line)].into_iter().flatten();
            found.extend(lines.filter_map(|line| file.blocks.get(&(line / LINES_PER_BLOCK))).flatten());
            found.extend(&file.at_head);
        }
        found.sort_unstable();
        found.dedup();
        found
    }

    /// For one of the finding's neighbours, which therefore speaks of one of its files.
    fn reach(&self, at: usize, model: &ThreatModel, finding: &Finding) -> Option<Reach> {
        let (located, routes) = (&model.annotations[at], &self.routes[at]);
        if !routes.is_empty() {
            let applies = routes.iter().any(|route| match &finding.entry {
                Some(entry) => entry.registration == route.registration,
                None => {
                    route.handler.path == finding.place.path && holds_line(route.handler.span, finding.place.span.line)
                }
            });
            let on_sink = finding.entry.is_none() && stands_above(located, &finding.place);
            return (applies || on_sink).then_some(Reach::Function(finding.verdict.trace.len()));
        }
        if located.annotation.anchor.whole_file {
            return Some(Reach::File);
        }
        places_of(finding).position(|(place, function)| sits_on(located, place, function)).map(Reach::Function)
    }
}

/// The places that a flaw passes, from its sink back to its handler, each with the function that holds it.
fn places_of(finding: &Finding) -> impl Iterator<Item = (&Place, Option<Span>)> {
    // Sibling routes and guards are shown in a trace, but the flaw does not pass through them.
    let passed = |step: &&Step| !matches!(step.role, StepRole::Entry | StepRole::Guard | StepRole::Evidence);
    let trace = &finding.verdict.trace;
    let handler = finding.entry.iter().map(|entry| (&entry.handler, Some(entry.handler.span)));
    let steps = trace.iter().rev().filter(passed).map(|step| (&step.place, step.function));
    steps.chain(handler).chain(trace.is_empty().then_some((&finding.place, None)))
}

fn blocks_of(span: Span) -> std::ops::RangeInclusive<u32> {
    span.line / LINES_PER_BLOCK..=span.end_line.max(span.line) / LINES_PER_BLOCK
}

fn holds_line(span: Span, line: u32) -> bool {
    (span.line..=span.end_line).contains(&line)
}

/// Whether the statement under the annotation holds the start of `place`.
fn stands_above(located: &Located, place: &Place) -> bool {
    let subject = located.annotation.anchor.subject;
    subject.is_some_and(|subject| holds_line(subject, place.span.line)) && located.subject_path() == place.path
}

/// Whether the annotation is on `place`, or on or in the function that holds it.
pub(super) fn sits_on(located: &Located, place: &Place, function: Option<Span>) -> bool {
    let anchor = &located.annotation.anchor;
    let in_body = anchor.within.is_some_and(|within| match function {
        Some(function) => within.end_line == function.end_line && holds_line(function, within.line),
        None => holds_line(within, place.span.line),
    });
    let on_function = anchor.subject.zip(function).is_some_and(|(subject, function)| {
        holds_line(subject, function.line) && holds_line(subject, function.end_line)
    });
    stands_above(located, place) || ((in_body || on_function) && located.subject_path() == place.path)
}

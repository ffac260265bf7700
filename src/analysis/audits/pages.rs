//! What a page writes as HTML: its own address, and what a route answers it.

use rustc_hash::FxHashSet;

use super::describe;
use super::entry::Entry;
use super::flows::{chooses_scheme, worst_of};
use super::injection::direct;
use super::page_notices::Notices;
use super::page_text::{Texts, feeding_file};
use super::stored_input::{self, Read, Writes};
use crate::analysis::DoubtKind;
use crate::analysis::domain::label::{Site, Source};
use crate::analysis::domain::value::HOLE;
use crate::analysis::facts::{Flow, PageData, SnapshotFacts, Store};
use crate::analysis::output::{Analysis, Confidence, EntryKind, EntryPoint, Flaw, InputKind, Place};
use crate::analysis::program::Program;
use crate::analysis::words::WORDS;
use crate::rules::models::SinkKind;
use crate::syntax::ir::Name;

struct Audit<'a, 'e> {
    program: &'a Program<'a>,
    entries: &'e [Entry<'e>],
    stores: &'a [Store],
    writes: Writes<'e>,
    escaped: &'a FxHashSet<Name>,
}

/// It comes after the other audits of flows, and adds nothing at a sink that they have shown.
pub fn gather<'e>(
    program: &Program,
    entries: &'e [Entry<'e>],
    facts: &SnapshotFacts,
    escaped: &FxHashSet<Name>,
    analysis: &mut Analysis,
) {
    let pages: Vec<_> = entries.iter().filter(|entry| !entry.run.seen.page_flows.is_empty()).collect();
    // A template may hand a record's field to a filter that trusts it, with no sink of its own.
    let is_filtered = |flow: &&Flow| {
        let is_markup = |unit| program.unit(unit).dialect.is_markup();
        flow.label.source.record().is_some()
            && is_open(flow)
            && !is_markup(flow.at.site.function.unit)
            && is_markup(feeding_file(program, flow))
    };
    let filtered =
        entries.iter().flat_map(|it| it.run.seen.flows.iter().filter(is_filtered).map(move |flow| (it, flow)));
    let filtered: Vec<_> = filtered.collect();
    if pages.is_empty() && filtered.is_empty() {
        return;
    }
    let audit = Audit { program, entries, stores: &facts.stores, writes: stored_input::all_writes(entries), escaped };
    let flows = pages
        .iter()
        .flat_map(|page| worst_of(&page.run.seen.page_flows, EntryKind::Page).into_iter().map(move |it| (*page, it)));
    // What is only seldom harmful, such as a selector, is not worth a question in every script.
    let notices = Notices::new(program);
    let mut flows: Vec<_> = flows.filter(|(_, flow)| !flow.doubtful && !notices.escape(flow)).collect();
    // A sink's own file speaks for it before the files that import that one.
    flows.sort_by_key(|(page, flow)| page.run.declared.handler.function.unit != flow.at.site.function.unit);
    let (own, stored): (Vec<_>, Vec<_>) =
        flows.into_iter().partition(|(_, flow)| flow.label.source.input().is_some_and(|it| it != InputKind::Stored));

    let others = entries.iter().map(|entry| &entry.run.seen).chain([&facts.loading]).flat_map(|seen| &seen.flows);
    let mut known: FxHashSet<(Site, Source)> = others.map(|flow| (flow.at.site, flow.label.source)).collect();
    for (page, flow) in own.into_iter().filter(|(_, flow)| known.insert((flow.at.site, flow.label.source))) {
        let Some(input) = describe::input(&flow.label.source) else { continue };
        let is_doubtful = matches!(input.kind, InputKind::Header | InputKind::Cookie);
        let excuse = is_doubtful
            .then_some((DoubtKind::Harm, "bugb cannot show that an attacker can set it in a victim's request"));
        // A page that keeps its address in its own state reads it back too, which is the same flaw.
        let place = program.place(flow.at.site);
        if flow.label.danger(flow.kind) == 2 && !is_doubtful {
            analysis
                .flaws
                .retain(|it| !(it.place == place && it.entry.handler == page.point.handler && is_read_back(it)));
        }
        direct(program, &page.point, flow, input, Vec::new, excuse, analysis);
    }

    // A doubtful way from the request says nothing of the other text that comes to the same sink.
    let settles = |flaw: &Flaw| flaw.confidence == Confidence::High || is_read_back(flaw);
    let shown = analysis.flaws.iter().filter(|flaw| flaw.rule == SinkKind::Xss.rule() && settles(flaw));
    let shown: FxHashSet<Place> = shown.map(|flaw| flaw.place.clone()).collect();
    let open = || {
        stored
            .iter()
            .chain(&filtered)
            .filter(|(_, flow)| is_open(flow) && !shown.contains(&program.place(flow.at.site)))
    };
    let texts = Texts::new(program, entries);
    let is_fetched_address = |flow: &Flow| {
        chooses_scheme(flow)
            && PageData::of(&flow.label.source).is_some_and(|it| WORDS.address_field.matches(&it.field))
    };
    let followed = open().chain(stored.iter().filter(|(_, flow)| is_fetched_address(flow)));
    let mut linked: Vec<_> = followed.filter_map(|(page, flow)| Some((*flow, audit.stored(page, flow)?))).collect();
    let by_shape = |page, flow| texts.flaw(page, flow, |data| audit.is_escaped_elsewhere(data));
    let mut unlinked: Vec<_> = open().filter_map(|(page, flow)| Some((*flow, by_shape(page, flow)?))).collect();
    [&mut linked, &mut unlinked]
        .into_iter()
        .for_each(|all| all.sort_by_key(|(_, it)| std::cmp::Reverse(it.confidence)));
    // A further file that feeds an old sink adds a flaw. A further field in the same file does not.
    let mut fed = FxHashSet::default();
    let all = linked.into_iter().chain(unlinked);
    analysis
        .flaws
        .extend(all.filter(|(flow, _)| fed.insert((flow.at.site, feeding_file(program, flow)))).map(|it| it.1));
}

/// A browser shows a response as a page only after a link or a form, and those send nothing but `GET` and `POST`.
pub fn is_never_shown(flow: &Flow, point: &EntryPoint) -> bool {
    flow.kind == SinkKind::Xss
        && flow.note.ends_with("HTML response")
        && point.method.split('|').all(|method| matches!(method, "PUT" | "PATCH" | "DELETE"))
}

fn is_read_back(flaw: &Flaw) -> bool {
    flaw.input.as_ref().is_some_and(|input| input.kind == InputKind::Stored)
}

fn is_open(flow: &Flow) -> bool {
    flow.kind == SinkKind::Xss && flow.label.danger(flow.kind) == 2
}

/// The flows that settle their sink. A record's field that is written as HTML does only if it is stored escaped, since
/// a route that bugb does not see may write it.
pub fn judged_flows<'e>(entries: &'e [Entry<'e>], escaped: &FxHashSet<Name>) -> impl Iterator<Item = &'e Flow> {
    entries.iter().flat_map(|entry| &entry.run.seen.flows).filter(move |flow| {
        let is_open =
            flow.kind == SinkKind::Xss && flow.label.source.record().is_some() && flow.label.danger(flow.kind) > 0;
        flow.place.is_none() && (!is_open || flow.label.source.last_field().is_some_and(|it| escaped.contains(&it)))
    })
}

/// The names of the columns in which routes store inputs, and escape or clean every one.
pub fn stored_escaped(entries: &[Entry]) -> FxHashSet<Name> {
    let columns = entries.iter().flat_map(|entry| &entry.run.seen.accesses).flat_map(|access| &access.data);
    let (mut escaped, mut plain) = (FxHashSet::default(), FxHashSet::default());
    for (name, label) in columns.filter(|(_, label)| label.is_input()) {
        if label.danger(SinkKind::Xss) == 0 { &mut escaped } else { &mut plain }.extend(*name);
    }
    &escaped - &plain
}

impl<'e> Audit<'_, 'e> {
    /// The flaw, if some route lets its callers write the column that the page shows.
    fn stored(&self, page: &Entry, flow: &Flow) -> Option<Flaw> {
        let reads = match PageData::of(&flow.label.source) {
            Some(data) => self.routes(data.request).flat_map(|route| self.columns(route, &data)).collect(),
            None => stored_input::reads_by(page, flow.label.source, self.stores),
        };
        let flaw = |read: &Read| stored_input::flaw_from(self.program, page, flow, read, &self.writes, self.stores);
        reads.iter().find_map(flaw)
    }

    /// The routes that may answer a request. Its address may lack a prefix, which a client adds.
    fn routes(&self, request: &str) -> impl Iterator<Item = &'e Entry<'e>> {
        let (method, path) = request.split_once(' ').unwrap_or_default();
        let path = path.split_once("://").map_or(path, |(_, rest)| rest.split_once('/').map_or("", |(_, path)| path));
        let asked: Vec<_> = path.trim_start_matches(HOLE).split(['/', '.']).filter(|part| !part.is_empty()).collect();
        self.entries.iter().filter(move |entry| {
            let parts: Vec<_> = entry.point.route.split(['/', '.']).filter(|part| !part.is_empty()).collect();
            let is_parameter = |part: &str| part.contains([':', '<', '{', '[', '*', '(']);
            let pairs = || asked.iter().rev().zip(parts.iter().rev());
            // A route's own prefix may be unknown too, but an address is seldom more than an API's prefix longer.
            let is_prefix =
                asked.iter().rev().skip(parts.len()).all(|part| WORDS.api_prefix.has(part) || part.contains(HOLE));
            (entry.point.method.contains(method) || entry.point.method == "ANY")
                && is_prefix
                && pairs().any(|(asked, part)| asked == part)
                && pairs().all(|(asked, part)| asked == part || is_parameter(part))
        })
    }

    /// The columns that a field of a route's answer may come from.
    fn columns(&self, route: &Entry, data: &PageData) -> Vec<Read> {
        let named: Vec<_> = route.run.seen.answered.iter().filter(|it| it.field == data.field).collect();
        if !named.is_empty() {
            let plain = named.iter().filter(|it| !it.is_escaped);
            return plain.flat_map(|it| stored_input::reads_by(route, it.source, self.stores)).collect();
        }
        let accesses = route.run.seen.accesses.iter().filter(|access| access.in_handler && !access.counts);
        let tables = [data.holder].into_iter().chain(accesses.filter_map(|access| access.resource));
        tables.map(|holder| Read { store: Store::column(&holder, data.field), path: Vec::new(), holder }).collect()
    }

    /// Whether the field is escaped wherever a route stores or sends one of its name.
    fn is_escaped_elsewhere(&self, data: &PageData) -> bool {
        let mut answered = self.routes(data.request).flat_map(|route| &route.run.seen.answered);
        self.escaped.contains(&data.field) || answered.any(|it| it.field == data.field && it.is_escaped)
    }
}

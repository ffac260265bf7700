//! An input that one entry point puts into a store, and that reaches a sink in another.

use rustc_hash::{FxHashMap, FxHashSet};

use super::describe::{self, Trace};
use super::entry::Entry;
use super::flow_doubts::sink_phrase;
use super::flows::{finish, worst_flows};
use crate::analysis::DoubtKind;
use crate::analysis::domain::label::{Label, Marks, Moment, Source};
use crate::analysis::facts::{Flow, Holder, Store, stored_position};
use crate::analysis::output::{Analysis, Confidence, EntryKind, Flaw, Input, Step, StepRole};
use crate::analysis::program::Program;
use crate::analysis::words::{self, WORDS};
use crate::rules::models::SinkKind;
use crate::rules::models::access::GuardKind;
use crate::rules::models::rows::InputKind;
use crate::syntax::ir::Name;

/// One input that is put into a store.
pub(super) struct Written<'e> {
    entry: &'e Entry<'e>,
    part: Option<Name>,
    label: &'e Label,
    at: &'e Moment,
}

/// What a flow starts from, if that is a store.
pub(super) struct Read {
    pub store: Store,
    /// The fields inside the stored value.
    pub path: Vec<Name>,
    /// What a report calls the holder. Keys hold it.
    pub holder: Name,
}

pub fn gather(program: &Program, entries: &[Entry], stores: &[Store], analysis: &mut Analysis) {
    let writes = all_writes(entries);
    for entry in entries {
        let (mut flows, first) = (worst_flows(&entry.run.seen, entry.point.kind), analysis.flaws.len());
        let is_far = |flow: &Flow| {
            let (seen, record) = (&entry.run.seen, flow.label.source.record());
            flow.is_far || record.is_some_and(|at| seen.accesses[at as usize].is_far || seen.far_records.contains(&at))
        };
        flows.sort_by_key(|flow| is_far(flow));
        for flow in flows.iter().filter(|flow| flow.label.danger(flow.kind) == 2 && !flow.doubtful) {
            let reads = reads_by(entry, flow.label.source, stores);
            let Some(read) = reads.into_iter().find(|read| writes.contains_key(&read.store)) else { continue };
            if !flows.iter().any(|direct| is_direct_twin(direct, flow, &read)) {
                let Some(found) = flaw_from(program, entry, flow, &read, &writes, stores) else { continue };
                // A further way from the same store to the same sink adds nothing, and as a twin it would move the key.
                let is_same = |known: &Flaw| known.is_like(&found) && known.place == found.place;
                if !(is_far(flow) && analysis.flaws[first..].iter().any(is_same)) {
                    analysis.flaws.push(found);
                }
            }
        }
    }
}

pub(super) type Writes<'e> = FxHashMap<Store, Vec<Written<'e>>>;

pub(super) fn all_writes<'e>(entries: &'e [Entry<'e>]) -> Writes<'e> {
    let mut writes = Writes::default();
    for (store, written) in entries.iter().flat_map(writes_of) {
        writes.entry(store).or_default().push(written);
    }
    writes
}

/// The flaw, if some input comes to what the flow reads.
pub(super) fn flaw_from(
    program: &Program,
    entry: &Entry,
    flow: &Flow,
    read: &Read,
    writes: &Writes,
    stores: &[Store],
) -> Option<Flaw> {
    // Where a value is escaped, a column that holds a number or a choice is common and harmless.
    let is_text = |field: Name| words::names_text(&field) || WORDS.address_field.matches(&field);
    if flow.place.is_some() && !read.store.field.is_some_and(is_text) {
        return None;
    }
    flaw(program, entry, flow, read, &way_into(read, flow.kind, writes, stores, &mut FxHashSet::default())?)
}

/// What a source may read: its own store, or a column of the related record that it goes through.
pub(super) fn reads_by(entry: &Entry, source: Source, stores: &[Store]) -> Vec<Read> {
    let fields: Vec<_> = source.fields().filter(|_| source.record().is_some()).collect();
    let related = fields.last_chunk().map(|&[holder, field]| Read {
        store: Store::column(&holder, field),
        path: Vec::new(),
        holder,
    });
    read_by(entry, source, stores).into_iter().chain(related).collect()
}

/// The writes that bring an input to what is read: that of the input itself, and each that copies it to a further store.
fn way_into<'w, 'e>(
    read: &Read,
    kind: SinkKind,
    writes: &'w FxHashMap<Store, Vec<Written<'e>>>,
    stores: &[Store],
    visited: &mut FxHashSet<Store>,
) -> Option<Vec<&'w Written<'e>>> {
    let fits = |it: &&Written| it.label.danger(kind) == 2 && it.part.is_none_or(|part| read.path.contains(&part));
    let mut fitting = writes.get(&read.store).filter(|_| visited.insert(read.store))?.iter().filter(fits);
    if let Some(first) =
        fitting.clone().find(|it| it.label.source.input().is_some_and(|kind| kind != InputKind::Stored))
    {
        return Some(vec![first]);
    }
    fitting.find_map(|copy| {
        let mut earlier = read_by(copy.entry, copy.label.source, stores)?;
        earlier.path.extend(&read.path);
        let mut way = way_into(&earlier, kind, writes, stores, visited)?;
        way.push(copy);
        Some(way)
    })
}

fn writes_of<'e>(entry: &'e Entry<'e>) -> impl Iterator<Item = (Store, Written<'e>)> {
    let columns = entry.run.seen.accesses.iter().flat_map(move |access| {
        let is_copy = |label: &Label| label.source.record().is_some() && !label.marks.contains(Marks::TESTED);
        let inputs = access.data.iter().filter(move |(_, label)| label.can_harm() || is_copy(label));
        let table = access.resource.filter(|_| !access.data.is_empty()).map(|it| Store::column(&it, it));
        inputs.filter_map(move |(field, label)| {
            Some((Store { field: Some((*field)?), ..table? }, Written { entry, part: None, label, at: &access.at }))
        })
    });
    let others = entry.run.seen.writes.iter();
    columns.chain(others.map(move |it| (it.store, Written { entry, part: it.part, label: &it.label, at: &it.at })))
}

fn read_by(entry: &Entry, source: Source, stores: &[Store]) -> Option<Read> {
    let path = source.fields().skip(1).collect();
    if let Some(record) = source.record() {
        let holder = entry.run.seen.accesses[record as usize].resource?;
        return Some(Read { store: Store::column(&holder, source.fields().next()?), path, holder });
    }
    let store = stores[entry.run.seen.first_store + stored_position(&source)?];
    Some(Read { store, path, holder: if let Holder::Library(kind, _) = store.holder { kind } else { "memory".into() } })
}

/// The same request has just put the input there, and that flow is reported as it is.
fn is_direct_twin(direct: &Flow, flow: &Flow, read: &Read) -> bool {
    !matches!(read.store.holder, Holder::Table(_))
        && (direct.kind, direct.at.site) == (flow.kind, flow.at.site)
        && direct.label.source.input().is_some_and(|kind| kind != InputKind::Stored)
        && direct.label.danger(direct.kind) > 0
}

fn flaw(program: &Program, entry: &Entry, flow: &Flow, read: &Read, way: &[&Written]) -> Option<Flaw> {
    let (written, last) = (way.first()?, way.last()?);
    let is_table = matches!(read.store.holder, Holder::Table(_));
    // A variable may be renamed, and a key must not move with it.
    let field = if is_table { read.store.field } else { read.path.first().copied() };
    let fields: Vec<_> = [read.holder].into_iter().chain(field).map(|name| name.to_string()).collect();
    let mut trace = Trace::new(program, &entry.point);
    let origin = describe::phrase(&describe::input(&written.label.source)?);
    trace.follow(written.label, format!("{origin} of {}", written.entry.point.label()), Some(flow.kind));
    for (write, copy) in way.iter().zip(&way[1..]) {
        trace.at(StepRole::Step, write.at, format!("stored where {} reads it", copy.entry.point.label()));
    }
    trace.at(StepRole::Step, last.at, format!("stored in {}", fields.join(".")));
    let first_read = trace.steps.len();
    trace.follow(&flow.label, format!("{} is read back", read.holder), Some(flow.kind));
    // What is in memory has its label from the start of the run, so the place where it is read is not known.
    let is_placed = is_table || matches!(read.store.holder, Holder::Library(..));
    let later = trace.steps.split_off(first_read).into_iter().filter(|step| is_placed || step.role != StepRole::Source);
    trace
        .steps
        .extend(later.map(|it| if it.role == StepRole::Source { Step { role: StepRole::Step, ..it } } else { it }));
    let stored = format!("{origin} of {} is stored in {}", written.entry.point.label(), fields.join("."));
    let flaw = finish(program, &entry.point, flow, Input { kind: InputKind::Stored, fields }, trace, Confidence::High);
    let flaw = Flaw { guards: describe::guards(program, entry.run, &flow.guards), ..flaw };
    let copied = (way.len() > 1).then_some((DoubtKind::Stored, "it is copied from one store to another on the way"));
    Some(match copied.or_else(|| doubt(flow, read, written, entry.point.kind)) {
        Some((kind, why)) => flaw.doubted(kind, format!("{stored} and reaches {}; {why}", sink_phrase(&flow.note))),
        None => flaw,
    })
}

/// An address or a path that any user can put into a record is as much theirs as one in the request. Among the
/// application's settings it is often a feature.
fn doubt(flow: &Flow, read: &Read, written: &Written, entry: EntryKind) -> Option<(DoubtKind, &'static str)> {
    use SinkKind::*;
    let is_table = matches!(read.store.holder, Holder::Table(_));
    let by_anyone = written.entry.run.guards.iter().all(|guard| guard.kind != GuardKind::Role);
    // Text that was made of several values, and is parsed again, does not say which field holds the input.
    let is_blurred = !is_table && written.part.is_none() && !written.label.is_raw() && !read.path.is_empty();
    // Without markup around it, a value from memory may be a list or an object, which is sent as JSON.
    let is_markup =
        is_table || entry == EntryKind::Page || flow.library.is_some_and(|it| it == "$$") || flow.text.contains('<');
    match flow.kind {
        _ if is_blurred => Some((DoubtKind::Stored, "bugb cannot tell which field of the stored text holds it")),
        _ if matches!(written.entry.point.kind, EntryKind::Queue | EntryKind::CommandLine) => Some((
            DoubtKind::Stored,
            "a job or a command stores it, and bugb cannot tell who chooses what that is given",
        )),
        Deserialization | Template => None,
        _ if !by_anyone => {
            Some((DoubtKind::Privilege, "storing it takes a role, which may be meant to have that power"))
        }
        Sql | Command | Code => None,
        Ssrf | Path if is_table && !WORDS.settings_table.matches(&read.holder) => None,
        Xss if flow.place.is_some() => {
            Some((DoubtKind::Stored, "bugb cannot tell whether the column's type or a form limits it"))
        }
        Xss if is_markup => None,
        Xss => Some((DoubtKind::Harm, "bugb cannot show that it is sent as a page and not as JSON")),
        _ => Some((DoubtKind::Stored, "bugb cannot tell whether its users are meant to choose that")),
    }
}

//! The tables that an asset works on and the services that it calls, each an asset with a flow to it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::assets::Asset;
use super::outline::{Home, Naming, Outline, Paragraph};
use super::words::{WORDS, capitalised};
use crate::analysis::{EntryKind, RecordEffect, Service, Table, table_key, words_of};
use crate::threats::{Claim, Kind, spelling};
use crate::triage::drift::TABLES;
use crate::triage::{Survey, distinct};

/// What an asset is taken to cost before its contacts, with its share of the controls and the actors.
const LINES_PER_ASSET: usize = 5;
/// The first part of the name of an asset that is an outside service.
const SERVICES: &str = "External";
const MOST_SERVICES: usize = 8;

/// The lines that a draft may come to. Lesser flows are left out to keep within it.
fn room(handlers: usize) -> usize {
    (handlers * 3 / 2).clamp(24, 24 + handlers / 2)
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Party {
    /// By its key, with its name.
    Table(String, String),
    Service(String),
}

/// One asset's use of a table or a service.
struct Contact {
    asset: usize,
    party: Party,
    /// It is named after the table, and how many of its handlers use the party. One that changes it counts twice.
    weight: (bool, usize),
    changes: bool,
    /// How the service is reached.
    service: Option<Service>,
}

/// Each asset gets its main table and each service its main caller. While there is room, so does each table, and then the rest.
pub fn add_flows(assets: &[Asset], outline: &mut Outline, survey: &Survey) {
    let tables = tables_of(survey);
    let mut contacts: Vec<Contact> =
        assets.iter().enumerate().flat_map(|(at, it)| contacts_of(at, it, &tables)).collect();
    // A tie is broken by the code, since a second run meets the assets in another order.
    let first_file = |it: &Contact| assets[it.asset].entries.iter().map(|entry| &entry.point.handler.path).min();
    contacts.sort_by_cached_key(|it| (it.service == Some(Service::AnyHost), Reverse(it.weight), first_file(it)));
    let (mut with_table, mut known, mut services) = (BTreeSet::new(), BTreeSet::new(), 0);
    let (mut chosen, mut lesser): (Vec<&Contact>, Vec<&Contact>) = contacts.iter().partition(|it| {
        let is_main = match it.party {
            Party::Table(..) => with_table.insert(it.asset),
            Party::Service(_) => !known.contains(&it.party) && services < MOST_SERVICES,
        };
        services += usize::from(is_main && it.service.is_some());
        known.extend(is_main.then_some(&it.party));
        is_main
    });
    let cost = |it: &Contact| if it.service.is_some() { 2 } else { 1 };
    let mut lines = assets.len() * LINES_PER_ASSET + known.len() + chosen.iter().map(|it| cost(it)).sum::<usize>();
    // What no entry point changes may be a column or a label that a query names.
    let changed: BTreeSet<&Party> = contacts.iter().filter(|it| it.changes).map(|it| &it.party).collect();
    lesser.retain(|it| it.service.is_some() || changed.contains(&it.party) || known.contains(&it.party));
    lesser.sort_by_key(|it| known.contains(&it.party));
    let room = room(distinct(&survey.entries).len());
    for contact in lesser {
        lines += cost(contact) + usize::from(known.insert(&contact.party));
        chosen.extend((lines <= room).then_some(contact));
    }
    chosen.sort_by_key(|it| (&it.party, it.asset));
    for contact in chosen {
        match &contact.party {
            Party::Table(key, name) => add_table(&assets[contact.asset], (key, name), contact.changes, outline, survey),
            Party::Service(name) => add_service(&assets[contact.asset], name, contact.service, outline, survey),
        }
    }
}

/// Each table's name by its key. What is only ever created may be the class of an answer.
fn tables_of<'s>(survey: &Survey<'s>) -> BTreeMap<&'s str, String> {
    let uses = survey.entries.iter().map(|it| it.point).flat_map(|it| &it.conduct.contacts.tables);
    uses.filter(|it| it.effect != RecordEffect::Create)
        .filter_map(|it| Some((it.key.as_str(), table_name(it)?)))
        .collect()
}

fn table_name(table: &Table) -> Option<String> {
    let mut words = words_of(&table.name);
    words.pop_if(|last| WORDS.table_suffix.has(last));
    let is_column = words.last().is_some_and(|last| last == "id");
    capitalised(&words.join("_"))
        .filter(|name| name.len() > 2 && !is_column && !WORDS.no_table.has(&name.to_lowercase()))
}

fn contacts_of(at: usize, asset: &Asset, tables: &BTreeMap<&str, String>) -> Vec<Contact> {
    let mut contacts: BTreeMap<Party, Contact> = BTreeMap::new();
    let mut count = |party: Party, is_namesake: bool, changes: bool, service: Option<Service>| {
        let contact = contacts.entry(party.clone()).or_insert(Contact {
            asset: at,
            party,
            weight: (is_namesake, 0),
            changes: false,
            service,
        });
        contact.weight.1 += 1 + usize::from(changes);
        contact.changes |= changes;
    };
    let end_of = |path: &str| path.rsplit('/').take(2).map(spelling).collect::<Vec<_>>().join("/");
    let ends: BTreeSet<String> = asset.entries.iter().map(|it| end_of(&it.point.handler.path)).collect();
    // What a page fetches, the visitor's browser fetches.
    for entry in distinct(asset.entries.iter().copied().filter(|it| it.point.kind != EntryKind::Page)) {
        let used = &entry.point.conduct.contacts;
        for uses in used.tables.chunk_by(|one, next| one.key == next.key) {
            let (key, changes) = (&uses[0].key, uses.iter().any(|it| it.effect != RecordEffect::Read));
            let Some(name) = tables.get(key.as_str()) else { continue };
            if WORDS.sign_in_table.has(key) && uses.iter().all(|it| it.effect != RecordEffect::Create) {
                continue;
            }
            let is_namesake = ends.iter().all(|end| end.contains(key));
            count(Party::Table(key.clone(), name.clone()), is_namesake, changes, None);
        }
        for &service in &used.services {
            service_name(service).into_iter().for_each(|name| count(Party::Service(name), false, false, Some(service)));
        }
    }
    contacts.into_values().collect()
}

fn add_table(asset: &Asset, (key, name): (&str, &str), changes: bool, outline: &mut Outline, survey: &Survey) {
    let (ids, name) = (vec![format!("{name}-table")], format!("{TABLES}.{name}"));
    let naming = Naming { kind: Kind::Asset, key: name.clone(), name, ids };
    if let Some(target) = partner(outline, survey, Paragraph::Tables, naming, None, |last| table_key(last) == key) {
        add_flow(asset, outline, &target, Some(if changes { "reads and writes" } else { "reads" }));
    }
}

fn add_service(asset: &Asset, name: &str, service: Option<Service>, outline: &mut Outline, survey: &Survey) {
    let (text, mechanism) = match service {
        Some(Service::Host(host)) => (Some(host.to_string()), Some("HTTP")),
        Some(Service::AnyHost) => (Some("Hosts that a setting or a caller names".to_owned()), Some("HTTP")),
        _ => (None, None),
    };
    let (id, whole) = (spelling(name), format!("{SERVICES}.{name}"));
    let naming = Naming {
        kind: Kind::Asset,
        key: whole.to_lowercase(),
        name: whole,
        ids: vec![id.clone(), format!("{id}-service")],
    };
    let Some(target) = partner(outline, survey, Paragraph::Services, naming, text, |last| spelling(last) == id) else {
        return;
    };
    if !joins(outline, "boundary", &asset.reference, &target) {
        outline.add(&asset.home, Claim::Boundary { a: asset.reference.clone(), b: target.clone(), id: None }, None);
    }
    add_flow(asset, outline, &target, mechanism);
}

fn service_name(service: Service) -> Option<String> {
    match service {
        Service::Named(name) => Some(name.to_string()),
        Service::Host(host) => capitalised(host.rsplit('.').skip(1).find(|label| !WORDS.registry.has(label))?),
        Service::AnyHost => Some("Web".to_owned()),
    }
}

/// The reference to a table or a service. It is defined, unless the last part of some asset's name `is_it`.
fn partner(
    outline: &mut Outline,
    survey: &Survey,
    paragraph: Paragraph,
    naming: Naming,
    text: Option<String>,
    is_it: impl Fn(&str) -> bool,
) -> Option<String> {
    let model = outline.model;
    let serves = |name: &str| survey.entries.iter().any(|it| it.asset.as_deref() == Some(name));
    // A table and a service may have the same name.
    let other = if paragraph == Paragraph::Tables { SERVICES } else { TABLES };
    let declared = model.definitions(Kind::Asset).map(|(_, definition)| definition.name.as_str());
    let mut declared = declared.filter(|name| name.split('.').next() != Some(other));
    let declared = declared.find(|name| name.rsplit('.').next().is_some_and(&is_it) && !serves(name));
    let known =
        declared.map(|name| model.reference(Kind::Asset, name)).or_else(|| outline.defined(Kind::Asset, &naming.key));
    let home = Home::Definitions(paragraph, String::new());
    known.or_else(|| outline.is_free(Kind::Asset, &naming.name).then(|| outline.define(&home, naming, text)))
}

fn add_flow(asset: &Asset, outline: &mut Outline, target: &str, mechanism: Option<&str>) {
    if !joins(outline, "flows", &asset.reference, target) {
        let (source, target) = (asset.reference.clone(), target.to_owned());
        outline.add(&asset.home, Claim::Flows { source, target, mechanism: mechanism.map(str::to_owned) }, None);
    }
}

/// Whether the model has an annotation with this verb between the two, in either direction.
fn joins(outline: &Outline, verb: &str, one: &str, other: &str) -> bool {
    let model = outline.model;
    model.annotations.iter().map(|located| located.claim()).filter(|claim| claim.verb() == verb).any(|claim| {
        let ends = claim.references();
        [one, other].iter().all(|asset| ends.iter().any(|(_, end)| model.same(Kind::Asset, end, asset)))
    })
}

//! The ids that a route takes, and whether it brings each together with the caller. That needs no model of its storage.

use super::entry::Entry;
use crate::analysis::domain::label::Source;
use crate::analysis::facts::{bare_name, ids_behind, is_chosen_input, normal_name};
use crate::analysis::limits::Limit;
use crate::analysis::route::parameters;
use crate::analysis::words::effects::LISTS;
use crate::analysis::words::{self, WORDS};
use crate::rules::models::rows::InputKind;

pub struct TakenId {
    /// What it names: `form` for `form_id`, and for the `id` of `/forms/:id` or `forms.delete`.
    pub names: String,
    pub source: Source,
    pub is_checked: bool,
    /// bugb has seen where it goes.
    pub is_used: bool,
}

/// Those that it checks or uses, and those of its path. `given` is what the route's hurdles are given.
pub fn taken_ids<'e>(entry: &'e Entry, given: impl Iterator<Item = &'e Source>) -> Vec<TakenId> {
    let (seen, mut checked) = (&entry.run.seen, Vec::new());
    let tested = entry.run.guards.iter().filter(|guard| guard.tested.is_some()).flat_map(|guard| &guard.subjects);
    let given = given.chain(seen.consulted.iter().map(|(_, it)| it));
    let limited = seen.accesses.iter().filter(|access| access.is_limited_to_caller() || access.names_owner);
    for subject in tested.chain(given).chain(limited.flat_map(|access| &access.filter).map(|(_, it)| &it.source)) {
        ids_behind(&seen.accesses, subject, 3, &mut checked);
    }
    let mut ids: Vec<TakenId> = Vec::new();
    let own = seen.accesses.iter().filter(|access| access.in_handler);
    // What a read stores is only a note of it.
    let stores = !["GET", "QUERY"].contains(&entry.point.method.as_str());
    let own = own.flat_map(|it| it.filter.iter().chain(it.data.iter().filter(move |_| stores)));
    let used = own.map(|(_, label)| label).chain(seen.flows.iter().map(|flow| &flow.label)).map(|label| label.source);
    let used = checked.iter().chain(&seen.ids_handed_on).copied().chain(used.filter(is_chosen_input));
    let in_path = seen.ids.iter().copied().filter(|id| id.input() == Some(InputKind::Path));
    for (source, is_used) in used.map(|id| (id, true)).chain(in_path.map(|id| (id, false))) {
        let Some(names) = named_by(entry, &source) else { continue };
        let (is_checked, has_room) = (checked.contains(&source), ids.len() < Limit::TakenIds.most());
        match ids.iter_mut().find(|known| known.names == names) {
            Some(known) => known.is_checked |= is_checked,
            None => ids.extend(has_room.then_some(TakenId { names, source, is_checked, is_used })),
        }
    }
    ids
}

fn named_by(entry: &Entry, source: &Source) -> Option<String> {
    let field = source.last_field().filter(|field| words::names_key(field))?;
    let (kind, own) = (source.input()?, bare_name(&field));
    if matches!(kind, InputKind::Header | InputKind::Cookie | InputKind::Stored)
        || [&WORDS.credential, &WORDS.unguessable, &WORDS.paging].iter().any(|list| list.matches(&field))
    {
        return None;
    } else if !own.is_empty() {
        return Some(own);
    }
    let mut parts = entry.point.route.trim_end_matches('/').rsplit(['/', '.']);
    match kind {
        InputKind::Path => drop(parts.find(|part| parameters(part).any(|name| field == name))?),
        _ if source.fields().count() == 1 => drop(parts.next()),
        _ => return None,
    }
    let is_verb = |part: &&str| {
        [&LISTS.changing, &LISTS.deleting, &LISTS.reading, &WORDS.write_permission].iter().any(|it| it.matches(part))
    };
    let is_noun = |part: &&str| part.starts_with(char::is_alphabetic) && !WORDS.api_prefix.has(part);
    parts.find(|part| !is_verb(part)).filter(is_noun).map(normal_name)
}

//! A route that is open to anyone, where its peers ask who the caller is.

use super::circles::Circle;
use super::entry::{Entry, is_reaction, looks_up_credential};
use super::missing_guard::{AUTHENTICATION, Difference, Lack, may_guard_itself, resources};
use super::ownership::Owners;
use super::profile::Profile;
use crate::analysis::domain::label::Source;
use crate::analysis::output::ChangeKind;
use crate::analysis::program::Program;
use crate::analysis::route::parameters;
use crate::analysis::words::WORDS;
use crate::rules::models::SinkKind;
use crate::rules::models::access::Effect;
use crate::rules::models::routing::EntryKind;
use crate::rules::models::rows::InputKind;
use crate::syntax::ir::Name;

pub fn unauthenticated<'p, 'e>(
    program: &Program,
    own: &Profile,
    circle: &Circle,
    peers: &[&'p Profile<'e>],
    owners: &Owners,
) -> Option<Difference<'p, 'e>> {
    let (entry, seen) = (own.entry, &own.entry.run.seen);
    if seen.uses_caller() || !(seen.work > 0 || seen.reads_input || own.changes) {
        return None;
    }
    let (guarded, mut open): (Vec<&Profile>, Vec<&Profile>) = peers.iter().partition(|other| other.is_signed_in);
    open.retain(|other| other.changes == own.changes);
    let (count, data) = (guarded.len(), resources(own));
    let shares_data = guarded.iter().any(|other| !resources(other).is_disjoint(&data));
    // Middleware that only this route has, and that bugb cannot see into, may be its guard.
    let has_own_opaque = seen.opaque.iter().any(|name| peers.iter().all(|it| !it.entry.run.seen.opaque.contains(name)));
    let has_own_hurdle = own.demands.iter().any(|demand| guarded.iter().any(|other| !other.has(demand.name)));
    // With no data in reach and no object named, it is as likely a preview or a preference.
    let is_idle = (own.work.is_empty() && seen.work == seen.accesses.len())
        && entry.point.kind == EntryKind::Http
        && parameters(&entry.point.route).next().is_none()
        && !WORDS.admin_area.matches(&entry.point.route);
    let has_own_key = key_headers(own).any(|key| guarded.iter().all(|other| key_headers(other).all(|it| it != key)));
    let may_guard = has_own_opaque || has_own_hurdle || has_own_key || may_guard_itself(program, own, &guarded);
    let stores = own.changes && own.work.iter().any(|access| access.effect != Effect::Read);
    let alters = own.changes && own.work.iter().any(|it| it.effect >= Effect::Update && it.resource.is_some());
    let picks_owned = picks_owned_record(own, owners);
    let is_rare = matches!(circle, Circle::Application(_)) && picks_owned && open.len() * 2 <= count;
    // An open page of help is no reason for an open record.
    if is_rare {
        open.retain(|other| picks_owned_record(other, owners));
    }
    let is_for_administrators = entry.point.handler.path.rsplit('/').take(2).any(|it| WORDS.admin_area.matches(it));
    let is_shown_already = !stores && open.iter().any(|other| !resources(other).is_disjoint(&data));
    let mut keys = own.work.iter().flat_map(|access| access.keys()).filter_map(|key| key.last_field()).peekable();
    let is_by_secret = keys.peek().is_some() && keys.all(|key| WORDS.unguessable.matches(&key));
    let is_clean = |open: usize| match circle {
        _ if is_shown_already && open > 0 => false,
        _ if is_by_secret || is_reaction(&entry.point) => false,
        _ if may_guard || is_idle || seen.looks_for_caller || takes_credential(entry) || entry.signed => false,
        Circle::Router(_) | Circle::File(..) if open == 0 => count >= 2 && (shares_data || own.changes || count >= 3),
        Circle::Router(_) | Circle::File(..) => count >= 8 * open && (shares_data || stores),
        Circle::Prefix(prefix) if WORDS.admin_area.matches(prefix) => count >= 2 && open == 0,
        Circle::Prefix(_) => count >= 3 && open == 0 && shares_data,
        Circle::Parameter(_) | Circle::Changing(_) => count >= 3 && open == 0 && alters,
        Circle::Application(_) if is_for_administrators && alters => count >= 3,
        Circle::Application(_) if is_rare => count >= 4 * open.max(1),
        Circle::Application(_) => count >= 10 * open.max(1) && (alters || picks_owned || acts_on_request(own)),
        Circle::Deleting => count >= 4 && open == 0,
        Circle::Reading(_) | Circle::Listing(_) | Circle::Id(_) => false,
    };
    let lack = Lack {
        rule: AUTHENTICATION,
        is: "is open to anyone".to_owned(),
        asks: "who the caller is".to_owned(),
        may_guard,
        example: None,
    };
    Difference::of(lack, circle, guarded, open, is_clean)
}

/// It changes a record that has an owner, or reads one that its owner cannot publish, by a plain id.
fn picks_owned_record(profile: &Profile, owners: &Owners) -> bool {
    profile.work.iter().any(|access| {
        let is_by_id = |key: Source| key.last_field().is_some_and(|field| WORDS.plain_id.matches(&field));
        let is_changed = profile.changes && access.effect >= Effect::Update;
        let is_private = |name: Name| owners.is_owned(&name) && (is_changed || !owners.can_be_published(&name));
        !access.counts
            && !access.asks_if_published
            && access.keys().any(is_by_id)
            && access.resource.is_some_and(is_private)
    })
}

/// Whatever it stores its data in, it replaces or deletes some, or runs a program.
fn acts_on_request(own: &Profile) -> bool {
    let point = &own.entry.point;
    let runs_program =
        own.entry.run.seen.flows.iter().any(|it| matches!(it.kind, SinkKind::Command | SinkKind::Argument));
    let deletes = point.conduct.change.as_ref().is_some_and(|change| change.kind == ChangeKind::Deletes);
    ["PUT", "PATCH", "DELETE"].contains(&point.method.as_str()) || (own.changes && deletes) || runs_program
}

/// The headers that it reads and that are named like a credential.
fn key_headers<'p>(profile: &'p Profile) -> impl Iterator<Item = &'p str> {
    let headers = profile.entry.run.conduct.inputs.iter().filter(|input| input.kind == InputKind::Header);
    let names = headers.filter_map(|input| input.fields.last().map(String::as_str));
    names.filter(|name| WORDS.credential.matches(name) && !WORDS.anti_forgery.matches(name))
}

/// Signing up, signing in and redeeming a token come before there is a caller to ask about.
pub fn takes_credential(entry: &Entry) -> bool {
    let last = entry.point.route.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    if entry.point.method == "POST" && WORDS.sign_up_route.has(last) && !WORDS.admin_area.matches(&entry.point.route) {
        return true;
    }
    looks_up_credential(entry)
}

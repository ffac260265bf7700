//! What is worth asking about a route once, when a change adds it, although no peer speaks against it.

use super::circles::Circle;
use super::entry::is_public_by_nature;
use super::idor_flaw::detour_flaw;
use super::missing_authentication::takes_credential;
use super::missing_guard::{AUTHENTICATION, missing_guard, trace_of_work};
use super::ownership::Owners;
use super::profile::{Demand, Profile};
use crate::analysis::DoubtKind;
use crate::analysis::limits::Limit;
use crate::analysis::output::{Confidence, Flaw};
use crate::analysis::program::Program;
use crate::analysis::route::parameters;
use crate::analysis::words::{self, WORDS};
use crate::rules::models::access::Effect;
use crate::rules::models::routing::EntryKind;

const ASK: &str =
    "Ask who the caller is. If the route is open on purpose, say so in a comment above it: `@public-route`.";

/// What the application's routes have already answered.
pub struct Habits {
    /// Some route asks who the caller is.
    has_guards: bool,
    /// Some route asks for a role or keeps to the caller's own records.
    pub tells_users_apart: bool,
    /// Some signed-in routes that serve all callers alike, if none that takes an id keeps them apart.
    sharing: Vec<String>,
}

impl Habits {
    pub fn of(profiles: &[Profile]) -> Self {
        let signed_in = || profiles.iter().filter(|profile| profile.is_signed_in);
        let keeps_apart = |it: &Profile| it.checks_object || it.uses_caller || it.entry.run.seen.hands_on_caller;
        let by_id = || signed_in().filter(|profile| id_of(profile).is_some());
        let sharing: Vec<_> = match () {
            () if by_id().any(keeps_apart) => Vec::new(),
            () if signed_in().any(keeps_apart) => by_id().collect(),
            () => signed_in().filter(|it| it.entry.run.seen.work > 0 || id_of(it).is_some()).collect(),
        };
        let sharing = sharing.iter().take(Limit::Peers.most()).map(|it| it.entry.point.label());
        let tells_users_apart = signed_in().any(|it| it.has_role() || keeps_apart(it));
        Self { has_guards: signed_in().next().is_some(), tells_users_apart, sharing: sharing.collect() }
    }

    /// The routes that are as open as this one, where that is the rule around it.
    pub fn answering(&self, own: &Profile, circles: &[(Circle, Vec<&Profile>)]) -> Vec<String> {
        if own.is_signed_in {
            return self.sharing.clone();
        }
        let is_open = |(circle, peers): &&(Circle, Vec<&Profile>)| {
            matches!(circle, Circle::Router(_) | Circle::File(..)) && peers.iter().all(|peer| !peer.is_signed_in)
        };
        let peers = circles.iter().filter(is_open).flat_map(|(_, peers)| peers);
        peers.filter(|peer| peer.changes >= own.changes).map(|peer| peer.entry.point.label()).collect()
    }
}

pub fn question_about(program: &Program, own: &Profile, owners: &Owners, habits: &Habits) -> Option<Flaw> {
    let (point, route) = (&own.entry.point, own.entry.point.label());
    let ask = |rule, message, fix: &str, kind, doubt: String| {
        let trace = trace_of_work(program, own);
        missing_guard(rule, point, Confidence::Medium, message, fix.to_owned(), trace).doubted(kind, doubt)
    };
    if point.kind == EntryKind::Function {
        return None;
    } else if !own.is_signed_in {
        let doubt = format!("{route} is new and has no guard; bugb cannot tell whether it is meant for everyone");
        return is_unexplained(own, habits.has_guards)
            .then(|| ask(AUTHENTICATION, format!("{route} is open to anyone."), ASK, DoubtKind::Guard, doubt));
    }
    if let Some(flaw) = own.entry.run.seen.detours.first().and_then(|it| detour_flaw(program, own.entry, it)) {
        return Some(flaw);
    }
    let id = unchecked_id(own, owners)?;
    let message = format!("{route} takes `{id}` from any signed-in user, and checks neither a role nor the object.");
    let doubt = format!("{route} is new and takes `{id}`; bugb cannot tell whether every user may use what it names");
    Some(ask("idor", message, "Check that the object is the caller's before using it.", DoubtKind::Owner, doubt))
}

/// It hands out or replaces data in bulk, and nothing before it can refuse anyone, in an application that has sign-in.
pub fn open_store(program: &Program, own: &Profile, habits: &Habits) -> Option<Flaw> {
    let (point, seen) = (&own.entry.point, &own.entry.run.seen);
    let is_bare = !own.is_signed_in && seen.hurdles.is_empty() && seen.opaque.is_empty() && seen.denials == 0;
    let is_of_all = WORDS.whole_store.matches(&point.route) && parameters(&point.route).next().is_none();
    let does_work = seen.work > 0 || point.conduct.change.is_some();
    if !(habits.has_guards && is_bare && is_of_all && does_work && is_unexplained(own, true)) || seen.looks_for_caller {
        return None;
    }
    let message = format!("{} hands out or replaces stored data, and is open to anyone.", point.label());
    let flaw =
        missing_guard(AUTHENTICATION, point, Confidence::Medium, message, ASK.to_owned(), trace_of_work(program, own));
    Some(flaw.doubted(DoubtKind::Guard, format!("bugb cannot tell whether {} is meant for everyone", point.label())))
}

/// Nothing about an unguarded route says why it needs no guard.
fn is_unexplained(own: &Profile, has_guards: bool) -> bool {
    let (entry, point) = (own.entry, &own.entry.point);
    let changes_rows = own.work.iter().any(|access| access.effect >= Effect::Update);
    let takes_id = parameters(&point.route).any(words::names_key);
    match () {
        () if entry.signed || entry.run.seen.uses_caller() || takes_credential(entry) => false,
        () if ["OPTIONS", "HEAD"].contains(&point.method.as_str()) => false,
        // Whoever starts the program or the server is its caller.
        () if matches!(point.kind, EntryKind::Tool | EntryKind::CommandLine | EntryKind::Queue) => false,
        () if point.kind != EntryKind::Http && entry.run.seen.work == 0 && !entry.run.seen.reads_input => false,
        // Where nobody ever signs in, the answer would be the same for each route.
        () if !has_guards => changes_rows && takes_id,
        () if is_public_by_nature(point) => changes_rows || takes_id,
        () => true,
    }
}

/// The name of an id that the route takes, unless it picks from a catalogue or something may check it.
fn unchecked_id(own: &Profile, owners: &Owners) -> Option<String> {
    let seen = &own.entry.run.seen;
    let is_checked =
        own.has_role() || own.checks_object || own.uses_caller || own.demands.iter().any(Demand::is_particular);
    if is_checked || seen.hands_on_caller || !seen.consulted.is_empty() || own.reads_only_for_all(owners) {
        return None;
    }
    id_of(own).map(str::to_owned)
}

fn id_of<'p>(own: &'p Profile) -> Option<&'p str> {
    let read = own.entry.run.seen.ids.iter().copied();
    let keys = own.work.iter().flat_map(|access| access.keys()).chain(read).filter_map(|key| key.last_field());
    parameters(&own.entry.point.route).chain(keys.map(|key| key.as_str())).find(|name| words::names_key(name))
}

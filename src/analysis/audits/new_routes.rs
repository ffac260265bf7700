//! What is worth asking about a route once, when a change adds it, although no peer speaks against it.

use super::entry::is_public_by_nature;
use super::missing_authentication::takes_credential;
use super::missing_guard::{AUTHENTICATION, missing_guard, trace_of_work};
use super::ownership::Owners;
use super::profile::{Demand, Profile};
use crate::analysis::DoubtKind;
use crate::analysis::facts::Access;
use crate::analysis::output::{Confidence, Flaw};
use crate::analysis::program::Program;
use crate::analysis::route::parameters;
use crate::analysis::words;
use crate::rules::models::access::Effect;
use crate::rules::models::routing::EntryKind;

/// `has_guards` says that some route of the application asks who the caller is.
pub fn question_about(program: &Program, own: &Profile, owners: &Owners, has_guards: bool) -> Option<Flaw> {
    let (point, route) = (&own.entry.point, own.entry.point.label());
    let ask = |rule, message, fix: &str, kind, doubt: String| {
        let trace = trace_of_work(program, own);
        missing_guard(rule, point, Confidence::Medium, message, fix.to_owned(), trace).doubted(kind, doubt)
    };
    if point.kind == EntryKind::Function {
        return None;
    } else if !own.is_signed_in {
        let fix =
            "Ask who the caller is. If the route is open on purpose, say so in a comment above it: `@public-route`.";
        let doubt = format!("{route} is new and has no guard; bugb cannot tell whether it is meant for everyone");
        return is_unexplained(own, has_guards)
            .then(|| ask(AUTHENTICATION, format!("{route} is open to anyone."), fix, DoubtKind::Guard, doubt));
    }
    let id = unchecked_id(own, owners)?;
    let message = format!("{route} takes `{id}` from any signed-in user, and checks neither a role nor the object.");
    let doubt = format!("{route} is new and takes `{id}`; bugb cannot tell whether every user may use what it names");
    Some(ask("idor", message, "Check that the object is the caller's before using it.", DoubtKind::Owner, doubt))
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
        // Where nobody ever signs in, the answer would be the same for each route.
        () if !has_guards => changes_rows && takes_id,
        () if is_public_by_nature(point) => changes_rows || takes_id,
        () => true,
    }
}

/// The name of an id that the route takes, unless it picks from a catalogue or something may check it.
fn unchecked_id(own: &Profile, owners: &Owners) -> Option<String> {
    let seen = &own.entry.run.seen;
    let is_checked = own.has_role() || own.is_self_service() || own.demands.iter().any(Demand::is_particular);
    let keyed = || own.work.iter().filter(|access| access.keys().next().is_some());
    let is_for_all = |it: &&Access| {
        it.effect == Effect::Read
            && (it.asks_if_published || it.resource.is_some_and(|name| owners.is_catalogue(&name)))
    };
    if is_checked || !seen.consulted.is_empty() || (keyed().next().is_some() && keyed().all(is_for_all)) {
        return None;
    }
    let read = own.entry.run.conduct.inputs.iter().filter_map(|input| input.fields.last().map(String::as_str));
    let keys = keyed().flat_map(|access| access.keys()).filter_map(|key| Some(key.last_field()?.as_str()));
    parameters(&own.entry.point.route).chain(keys).chain(read).find(|name| words::names_key(name)).map(str::to_owned)
}

//! A route that acts for whichever user the request names, and never looks at who is calling.

use super::describe;
use super::entry::{is_public_by_nature, is_reaction};
use super::missing_authentication::takes_credential;
use super::missing_guard::{missing_guard, trace_of_work};
use super::ownership::Owners;
use super::profile::Profile;
use super::unchecked_id::{is_for_administrators, may_check};
use crate::analysis::DoubtKind;
use crate::analysis::domain::label::Origin;
use crate::analysis::facts::Access;
use crate::analysis::output::{Confidence, Flaw};
use crate::analysis::program::Program;
use crate::analysis::words::WORDS;
use crate::rules::models::access::Effect;
use crate::rules::models::rows::InputKind;

pub fn acts_for_named_user(program: &Program, own: &Profile, owners: &Owners) -> Option<Flaw> {
    // Beside another id, the user is someone whom that thing is given to.
    let [id] = &own.ids[..] else { return None };
    if !WORDS.user_table.has(&id.names) || !serves_any_user(own) {
        return None;
    }
    let by_user = || own.work.iter().filter(|access| access.keys().any(|key| key == id.source));
    let does_work = id.is_used || own.entry.point.conduct.change.is_some();
    let changes = (does_work && ["PUT", "PATCH", "DELETE"].contains(&own.entry.point.method.as_str()))
        || (own.changes && by_user().any(|access| access.effect >= Effect::Update));
    let is_private = |access: &Access| {
        let resource = access.resource.unwrap_or_default();
        let mut columns =
            access.filter.iter().filter(|(_, it)| it.source == id.source).filter_map(|(column, _)| *column);
        !access.counts
            && !access.asks_if_published
            && !owners.can_be_published(&resource)
            && columns.any(|column| owners.is_owner_column(&resource, &column))
    };
    // A user in the path is the subject of a page, which others may be meant to see.
    let says_who_calls = id.source.input() != Some(InputKind::Path);
    let reads_own = says_who_calls && by_user().any(|access| is_private(access));
    if !changes && !reads_own {
        return None;
    }
    let (point, input) = (&own.entry.point, describe::input(&id.source)?);
    let acts = format!("{} acts for whichever user {} names", point.label(), describe::phrase(&input));
    let fix = "Take the user from the session, or ask for a role that may act for others.".to_owned();
    let message = format!("{acts}, and never looks at who is calling.");
    let flaw = missing_guard("idor", point, Confidence::Medium, message, fix, trace_of_work(program, own));
    Some(flaw.doubted(DoubtKind::Owner, format!("{acts}; bugb cannot tell whether every caller may")))
}

fn serves_any_user(own: &Profile) -> bool {
    let (entry, seen) = (own.entry, &own.entry.run.seen);
    let is_known = match own.is_signed_in {
        // Another service has no user of its own.
        true => entry.run.guards.iter().any(|it| it.tested.is_some_and(|tested| tested.origin == Origin::Identity)),
        false => seen.hurdles.is_empty() && seen.opaque.is_empty() && seen.denials == 0,
    };
    let is_exempt =
        entry.signed || takes_credential(entry) || is_public_by_nature(&entry.point) || is_reaction(&entry.point);
    is_known && !is_exempt && !own.has_role() && !own.uses_caller && !may_check(own) && !is_for_administrators(own)
}

//! A route that takes an id and never brings it together with the caller, where the others that take such an id do.

use super::circles::Circle;
use super::describe;
use super::entry::is_reaction;
use super::missing_guard::{Difference, Lack};
use super::ownership::Owners;
use super::profile::{Demand, Profile};
use crate::analysis::facts::is_chosen_input;
use crate::analysis::words::WORDS;

pub fn lacks_tie<'p, 'e>(
    own: &Profile,
    circle: &Circle,
    peers: &[&'p Profile<'e>],
    owners: &Owners,
) -> Option<Difference<'p, 'e>> {
    let Circle::Id(thing) = circle else { return None };
    let id = own.id_naming(thing)?;
    let is_person = owners.schema.is_account(thing) || WORDS.principal.matches(thing);
    if may_check(own) || is_for_administrators(own) || own.reads_only_for_all(owners) || (is_person && !own.changes) {
        return None;
    }
    let checks = |it: &Profile| it.id_naming(thing).is_some_and(|id| id.is_checked);
    // A role may be meant to reach everyone's records, unless the routes that have one check theirs too.
    let witnesses = peers
        .iter()
        .copied()
        .filter(|it| it.is_signed_in && it.has_role() >= own.has_role() && (checks(it) || !is_for_administrators(it)));
    let (guarded, mut open): (Vec<&Profile>, Vec<&Profile>) =
        witnesses.partition(|it| checks(it) || it.entry.run.seen.hands_on_caller);
    open.retain(|other| other.changes == own.changes && !may_check(other));
    let (count, sure) = (guarded.len(), guarded.iter().filter(|it| checks(it)).count());
    let is_alike = guarded.iter().filter(|it| it.changes == own.changes).count() >= 2;
    // To comment on a post is not to change it.
    let only_refers = own.changes && own.uses_caller && !guarded.iter().any(|it| !it.changes);
    let is_clean = |open: usize| {
        (sure >= 3 || count >= 5)
            && open * 4 <= count
            && is_alike
            && !is_reaction(&own.entry.point)
            && !only_refers
            && !own.entry.signed
    };
    let example = guarded.iter().flat_map(|it| &it.demands).find(|it| it.is_firm && !it.subjects.is_empty());
    let lack = Lack {
        rule: "idor",
        is: format!("takes {} from any signed-in user", describe::phrase(&describe::input(&id.source)?)),
        asks: "whether the caller may use it".to_owned(),
        may_guard: false,
        example: example.map(Lack::example),
    };
    Difference::of(lack, circle, guarded, open, is_clean)
}

pub fn is_for_administrators(profile: &Profile) -> bool {
    profile.is_for_administrators() || WORDS.admin_area.matches(&profile.entry.point.route)
}

/// Something that it does may tie an id to the caller.
pub fn may_check(profile: &Profile) -> bool {
    let seen = &profile.entry.run.seen;
    // Middleware that can refuse has loaded a record by an id.
    let loads = seen.accesses.iter().any(|it| !it.in_handler && it.keys().any(|key| is_chosen_input(&key)));
    profile.checks_object
        || (loads && profile.demands.iter().any(Demand::is_particular))
        || seen.hands_on_caller
        || !seen.consulted.is_empty()
        || profile.ids.iter().any(|id| id.is_checked)
        || profile.unknown_demands().next().is_some()
        || profile.work.iter().any(|it| it.is_limited_to_caller() || it.compared_at.is_some() || it.is_handed_on)
}

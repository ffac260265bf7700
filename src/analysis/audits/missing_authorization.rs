//! A route that asks less of a signed-in caller than its peers do.

use super::circles::Circle;
use super::missing_guard::{AUTHORIZATION, Difference, Lack, may_guard_itself, resources};
use super::ownership::Owners;
use super::profile::{Demand, Profile, is_only_tenants};
use crate::analysis::domain::label::Origin;
use crate::analysis::facts::{Access, normal_name};
use crate::analysis::program::Program;
use crate::analysis::route::parameters;
use crate::analysis::words::{self, WORDS};
use crate::rules::models::access::{Effect, GuardKind};

/// A peer that is as open excuses nothing, where so many are guarded for each such one.
const OUTNUMBERED: usize = 6;

type Compared<'p, 'e> = Option<Difference<'p, 'e>>;

fn is_about_own_account(own: &Profile) -> bool {
    let route = &own.entry.point.route;
    let is_token = |name| WORDS.sign_in_field.matches(name) && !WORDS.plain_id.matches(name);
    (WORDS.own_route.matches(route) && parameters(route).next().is_none())
        || (words::names_public(route) && parameters(route).any(is_token))
}

/// Its peers ask for a role, and it asks for none.
pub fn unauthorised<'p, 'e>(
    program: &Program,
    own: &Profile,
    circle: &Circle,
    peers: &[&'p Profile<'e>],
    owners: &Owners,
) -> Compared<'p, 'e> {
    if own.has_role() || own.is_self_service() || is_about_own_account(own) {
        return None;
    }
    // A route that serves each caller their own records is no witness either way.
    let is_witness =
        |it: &&Profile| !is_about_own_account(it) && (!it.is_self_service() || (it.has_role() && !it.checks_object));
    let (guarded, mut open): (Vec<&Profile>, Vec<&Profile>) =
        peers.iter().copied().filter(is_witness).partition(|it| it.has_role());
    open.retain(|other| other.changes == own.changes);
    let (count, data) = (guarded.len(), resources(own));
    let is_high = guarded.iter().all(|other| other.is_for_administrators());
    let is_one_kind = peers.iter().filter(|it| !is_witness(it)).count() <= count;
    let shares_data = guarded.iter().any(|other| !resources(other).is_disjoint(&data));
    let changed =
        own.work.iter().filter(|it| it.effect != Effect::Read).filter_map(|it| it.resource.as_deref().map(normal_name));
    let may_guard = own.demands.iter().any(Demand::is_particular) || may_guard_itself(program, own, &guarded);
    let is_roster = |it: &&Access| {
        it.filter.is_empty() && !it.counts && it.resource.is_some_and(|it| owners.schema.is_account(&it))
    };
    let lists_accounts = !own.changes && data.len() == 1 && own.work.iter().any(is_roster);
    let is_clean = |open: usize| match circle {
        _ if may_guard || own.entry.signed => false,
        Circle::Deleting => count >= 5.max(4 * open) && is_one_kind,
        Circle::Application(_) => count >= 12 * open.max(1) && is_one_kind && changed.clone().next().is_some(),
        _ if open * OUTNUMBERED > count => false,
        Circle::Prefix(prefix) if WORDS.admin_area.matches(prefix) => count >= 1,
        _ if circle.is_place() && lists_accounts && is_high && is_one_kind => count >= 1,
        Circle::Router(_) | Circle::File(..) if WORDS.admin_area.matches(&own.entry.point.route) => count >= 2,
        Circle::Router(_) | Circle::File(..) | Circle::Prefix(_) | Circle::Parameter(_) if own.changes => {
            count >= 2 && is_one_kind && (shares_data || (is_high && (!own.work.is_empty() || takes_id(own))))
        }
        Circle::Router(_) | Circle::File(..) | Circle::Prefix(_) => {
            count >= 3 && is_one_kind && is_high && !own.work.is_empty()
        }
        Circle::Changing(resource) => {
            count >= if is_high { 1 } else { 2 } && is_one_kind && changed.clone().all(|other| other == *resource)
        }
        Circle::Listing(_) => count >= 1 && is_high && lists_accounts,
        _ => false,
    };
    let lack = Lack {
        rule: AUTHORIZATION,
        is: "is open to every signed-in user".to_owned(),
        asks: "for a role".to_owned(),
        may_guard,
        example: guarded
            .first()
            .and_then(|it| it.demands.iter().find(|it| it.kind == Some(GuardKind::Role) && !it.is_common))
            .map(Lack::example),
    };
    Difference::of(lack, circle, guarded, open, is_clean)
}

/// It changes something, and asks only for the permission that its peers ask of readers.
pub fn only_reads_permitted<'p, 'e>(own: &Profile, circle: &Circle, peers: &[&'p Profile<'e>]) -> Compared<'p, 'e> {
    let writes = own.work.iter().any(|access| access.effect != Effect::Read)
        || ["PUT", "PATCH", "DELETE"].contains(&own.entry.point.method.as_str());
    let is_permission = |demand: &&Demand| demand.is_particular() && !demand.arguments.is_empty();
    let asks = |other: &Profile, demand: &Demand| {
        other.demands.iter().any(|it| (it.name, &it.arguments) == (demand.name, &demand.arguments))
    };
    let is_for_readers = |demand: &Demand| {
        demand.arguments.split(',').any(|it| WORDS.read_permission.matches(it))
            && !WORDS.write_permission.matches(&demand.arguments)
    };
    let mut permissions = own.demands.iter().filter(is_permission);
    let demand = permissions.clone().next().filter(|_| own.changes && writes && permissions.all(is_for_readers))?;
    // Marking a page as a favourite changes only a row of the caller's own.
    if own
        .work
        .iter()
        .any(|it| it.effect == Effect::Create && it.data.iter().any(|(_, it)| it.source.origin == Origin::Identity))
    {
        return None;
    }
    let writers = peers.iter().copied().filter(|other| other.changes && other.has(demand.name));
    let (open, guarded): (Vec<&Profile>, Vec<&Profile>) = writers.partition(|other| asks(other, demand));
    let example = guarded.first()?.demands.iter().find(|it| it.name == demand.name && !it.arguments.is_empty())?;
    let count = guarded.len();
    let lack = Lack {
        rule: AUTHORIZATION,
        is: format!("makes a change and asks only for `{}`", demand.arguments),
        asks: "for more".to_owned(),
        may_guard: false,
        example: Some(Lack::example(example)),
    };
    Difference::of(lack, circle, guarded, open, |open| open == 0 && count >= 2 && circle.is_place())
}

/// Its peers all make one call before they act, whether or not bugb understands it, and it makes none in its place.
pub fn lacks_hurdle<'p, 'e>(own: &Profile, circle: &Circle, peers: &[&'p Profile<'e>]) -> Compared<'p, 'e> {
    let is_missing = |it: &&Demand| it.is_firm && it.kind != Some(GuardKind::Authentication) && !own.makes(it);
    let alike = || peers.iter().copied().filter(|other| other.changes == own.changes);
    let candidates = alike().take(3).flat_map(|other| &other.demands).filter(is_missing);
    let demand = candidates.max_by_key(|demand| alike().filter(|other| other.makes(demand)).count())?;
    let is_about_object = demand.kind == Some(GuardKind::Object) || !demand.subjects.is_empty();
    let is_witness =
        |it: &&Profile| it.makes(demand) || !is_about_object || (takes_id(it) && !it.is_for_administrators());
    let (guarded, open): (Vec<&Profile>, Vec<&Profile>) = alike().filter(is_witness).partition(|it| it.makes(demand));
    // What the peers do beside the hurdle cannot be what takes its place.
    let is_beside = |has: &dyn Fn(&Profile) -> bool| !has(own) || guarded.iter().all(|other| has(other));
    let has_substitute =
        own.demands.iter().filter(|it| it.is_particular()).any(|it| guarded.iter().all(|other| !other.has(it.name)))
            || !is_beside(&|it| it.has_role())
            || !is_beside(&|it| it.uses_caller)
            || !is_beside(&|it| it.is_self_service())
            || (own.uses_caller && is_about_object && !is_scoped_by_tenant(own))
            || (own.checks_object
                && (is_about_object && !is_scoped_by_tenant(own) || !is_beside(&|it| it.checks_object)))
            || (own.has_role() && !is_about_object);
    if has_substitute
        || guards_other_area(own, demand, &guarded)
        || is_about_own_account(own)
        || (is_about_object && !takes_id(own))
    {
        return None;
    }
    let (count, is_understood) = (guarded.len(), demand.kind.is_some());
    // A route that makes an object has none to test.
    let makes_one = is_about_object && own.work.iter().any(|access| access.effect == Effect::Create);
    let depth = |it: &Profile| parameters(&it.entry.point.route).count();
    let is_its_member =
        |other: &&Profile| depth(other) > depth(own) && other.entry.point.route.starts_with(&own.entry.point.route);
    let is_of_collection = (own.has(demand.name) && guarded.iter().any(is_its_member))
        || (makes_one && guarded.iter().all(|other| depth(other) > depth(own)));
    let is_clean = |open: usize| {
        let is_wide = matches!(circle, Circle::Application(_) | Circle::Listing(_) | Circle::Deleting);
        let does_work = own.changes || takes_id(own);
        (open == 0 || (open * OUTNUMBERED <= count && own.always_signs_in() && !own.has(demand.name)))
            && !is_of_collection
            && count >= if is_understood { 3 } else { 4 }
            && !is_wide
            && does_work
            && (is_about_object || !own.is_self_service())
    };
    let lack = Lack {
        rule: if demand.kind == Some(GuardKind::Object) { "idor" } else { AUTHORIZATION },
        is: format!("does not pass `{}`", demand.name),
        asks: "for it".to_owned(),
        may_guard: false,
        example: Some(Lack::example(demand)),
    };
    Difference::of(lack, circle, guarded, open, is_clean)
}

/// The hurdle is applied once, to a part of the application that the route lies outside of.
fn guards_other_area(own: &Profile, demand: &Demand, guarded: &[&Profile]) -> bool {
    let Some(first) = guarded.first().map(|first| &first.entry.point.route) else { return false };
    let shared =
        |it: &Profile| it.entry.point.route.split('/').zip(first.split('/')).take_while(|(a, b)| a == b).count();
    let is_applied_once = |it: &&Profile| {
        it.entry.run.seen.hurdles.iter().any(|it| it.is_layer && it.name == demand.name && Some(it.at) == demand.at)
    };
    guarded.iter().all(|it| is_applied_once(it) && shared(it) > shared(own))
}

pub fn takes_id(profile: &Profile) -> bool {
    parameters(&profile.entry.point.route).next().is_some()
        || profile.work.iter().any(|access| access.keys().next().is_some())
}

/// All that it takes from the caller is which tenant they belong to, and it tests no record.
fn is_scoped_by_tenant(own: &Profile) -> bool {
    let scoped = || own.work.iter().filter(|access| access.is_limited_to_caller());
    let is_query = |site| own.work.iter().any(|access| access.at.site == site);
    scoped().next().is_some()
        && scoped().all(|access| is_only_tenants(access))
        && own.entry.run.guards.iter().filter(|it| it.kind == GuardKind::Object).all(|it| is_query(it.at.site))
}

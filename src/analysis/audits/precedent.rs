//! How the application's other routes treat a resource: which tie it to the caller, and which leave it open.

use rustc_hash::{FxHashMap, FxHashSet};

use super::entry::Entry;
use super::ownership::Owners;
use super::ties::{Act, Tie, Use};
use crate::analysis::domain::label::Source;
use crate::analysis::limits::Limit;
use crate::analysis::output::Guard;
use crate::analysis::words::{self, WORDS};
use crate::rules::models::access::{Effect, GuardKind};

/// With fewer open changes than this, an application is not taken to share its records.
const FEW_OPEN: usize = 4;

pub struct Precedents<'u, 'e> {
    owners: &'u Owners<'u>,
    by_resource: FxHashMap<String, Vec<&'u Use<'e>>>,
    /// For each owned resource, how many handlers change it by a key: tied, and open.
    changes: FxHashMap<String, [usize; 2]>,
}

/// One use for each other handler.
#[derive(Default)]
pub struct Precedent<'u, 'e> {
    pub tied: Vec<&'u Use<'e>>,
    pub open: Vec<&'u Use<'e>>,
}

impl Precedent<'_, '_> {
    pub fn is_empty(&self) -> bool {
        self.tied.is_empty() && self.open.is_empty()
    }
}

fn is_open(used: &Use) -> bool {
    used.tie == Tie::None
        && used.hedged.is_none()
        && !used.entry.signed
        && !used.access.asks_if_published
        && !used.profile.is_nested()
        && used.profile.is_declared()
}

/// Routes for signing in and for administrators say nothing of how users are kept apart.
fn is_special(used: &Use) -> bool {
    let route = &used.entry.point.route;
    WORDS.admin_area.matches(route) || (words::names_public(route) && !used.profile.always_signs_in())
}

/// Where routes with a role still tie the records that they pick, a role says what one may do, and not to whose records.
/// Administrators' routes are counted apart from the others.
pub fn confine_roles(uses: &mut [Use], owners: &Owners) {
    let (mut counts, mut counted) = ([[0, 0]; 2], FxHashSet::default());
    let class = |used: &Use| usize::from(used.profile.is_for_administrators());
    let counts_here = |used: &&Use| {
        // In "the owner or an administrator", the tie is not the administrator's.
        let is_either =
            used.profile.roles.iter().all(|role| !role.everywhere) && used.profile.overriding_roles().next().is_some();
        used.key.is_some()
            && used.profile.has_role()
            && !is_either
            && !is_special(used)
            && owners.owner(&used.resource).is_some()
    };
    for used in uses.iter().filter(counts_here).filter(|used| used.is_tied() || used.hedged.is_none()) {
        counts[class(used)][usize::from(!used.is_tied())] += usize::from(counted.insert(used.profile.identity()));
    }
    for used in uses
        .iter_mut()
        .filter(|used| used.tie == Tie::Role && used.key.is_some() && owners.owner(&used.resource).is_some())
    {
        let [tied, open] = counts[class(used)];
        if tied >= FEW_OPEN && tied >= open * 2 {
            used.tie = Tie::None;
        }
    }
}

impl<'u, 'e> Precedents<'u, 'e> {
    pub fn of(uses: &'u [Use<'e>], owners: &'u Owners<'u>) -> Self {
        let mut all = Self { owners, by_resource: FxHashMap::default(), changes: FxHashMap::default() };
        let mut counted = FxHashSet::default();
        for used in uses {
            let name = owners.schema.known_as(&used.resource);
            let counts = used.is_change()
                && used.key.is_some()
                && used.profile.is_signed_in
                && !used.is_by_secret()
                && !is_special(used);
            if counts
                && (used.is_tied() || is_open(used))
                && owners.is_owned(&name)
                && counted.insert(used.profile.identity())
            {
                all.changes.entry(name.clone()).or_default()[usize::from(!used.is_tied())] += 1;
            }
            all.by_resource.entry(name).or_default().push(used);
        }
        all
    }

    /// The uses of a resource by other handlers than this one's.
    pub fn others<'p>(&'p self, used: &'p Use, resource: &str) -> impl Iterator<Item = &'u Use<'e>> + use<'p, 'u, 'e> {
        let uses = self.by_resource.get(&self.owners.schema.known_as(resource)).into_iter().flatten().copied();
        uses.filter(|other| other.entry.run.declared.handler != used.entry.run.declared.handler)
    }

    /// Most changes of other owned records are open too. Either the users share everything, or bugb cannot see how
    /// this application keeps them apart, and in both cases the schema alone proves nothing.
    pub fn are_shared_beside(&self, resource: &str) -> bool {
        let own = self.owners.schema.known_as(resource);
        let others = self.changes.iter().filter(|(name, _)| **name != own);
        let [tied, open] = others.fold([0, 0], |sum, (_, counts)| [sum[0] + counts[0], sum[1] + counts[1]]);
        open >= FEW_OPEN && open > tied
    }

    pub fn among(&self, used: &Use, resource: &str, is_alike: impl Fn(&Use) -> bool) -> Precedent<'u, 'e> {
        let (mut found, mut counted) = (Precedent::default(), FxHashSet::default());
        for other in self.others(used, resource).filter(|other| is_alike(other)) {
            let side = if other.is_tied() { &mut found.tied } else { &mut found.open };
            if side.len() < Limit::Peers.most() && counted.insert((other.profile.identity(), other.is_tied())) {
                side.push(other);
            }
        }
        found
    }

    /// Of the routes that tie the resource, those that keep it to its one owner, and those that go by its parent or tenant.
    pub fn personal(&self, used: &Use) -> Precedent<'u, 'e> {
        let (mut found, mut counted) = (Precedent::default(), FxHashSet::default());
        let is_alike = |other: &&Use| {
            let is_same_act =
                if used.is_change() { other.is_change() && other.key.is_some() } else { shows_record(other) };
            let names_owner = other.access.is_limited_to_caller() && other.is_personal;
            other.is_tied() && (is_same_act || names_owner) && other.profile.has_role() <= used.profile.has_role()
        };
        for other in self.others(used, &used.resource).filter(is_alike) {
            let side = if other.is_personal { &mut found.tied } else { &mut found.open };
            side.extend(counted.insert(other.profile.identity()).then_some(other));
        }
        found
    }

    /// Whether the other routes show such a record to its owner alone, with few exceptions.
    pub fn is_shown_only_to_owner(&self, used: &Use) -> bool {
        let Precedent { tied, open } = self.like(&Use { act: Act::Reads, ..used.clone() });
        tied.iter().any(|other| other.key.is_some()) && tied.len() > open.len() * 2
    }

    /// Reads may be open to all where changes are not, so a read is compared only with reads.
    /// A resource that no other route uses in this way is compared through its parents.
    pub fn like(&self, used: &Use) -> Precedent<'u, 'e> {
        let is_alike = |other: &Use| {
            // What only its owner may see, only its owner may change.
            let is_kept = other.is_tied() && other.is_direct;
            let is_same_act = if used.is_change() { other.is_change() || is_kept } else { shows_record(other) };
            // A record that a secret opens says nothing of one that an id names.
            let is_same_key = match (used.is_by_secret(), other.is_by_secret()) {
                (true, true) => other.profile.is_signed_in && column_of(used) == column_of(other),
                (true, false) => false,
                (false, by_secret) => !by_secret || other.is_tied(),
            };
            let counts = if other.is_tied() {
                other.is_direct || other.key.is_some() || used.is_change()
            } else {
                // A page for administrators that lacks its role does not show that the rows are for everyone.
                is_open(other) && !WORDS.admin_area.matches(&other.entry.point.route)
            };
            is_same_act && is_same_key && counts && has_same_callers(used.entry, other.entry)
        };
        let resources = [used.resource.as_str()].into_iter().chain(self.owners.ancestors(&used.resource));
        resources.map(|resource| self.among(used, resource, is_alike)).find(|it| !it.is_empty()).unwrap_or_default()
    }
}

fn column_of(used: &Use) -> Option<&'static str> {
    Some(used.key.as_ref()?.0?.as_str())
}

/// A read that a changing route makes is mostly a step of the change.
fn shows_record(used: &Use) -> bool {
    let reads =
        || used.profile.work.iter().filter(|it| it.resource == Some(used.resource) && it.effect == Effect::Read);
    let serves_reads =
        !used.profile.changes || (used.entry.point.method == "ANY" && used.key.is_none() && used.is_tied());
    let lists_all = reads().next().is_some() && reads().all(|access| access.filter.is_empty());
    used.act == Act::Reads && !used.access.counts && serves_reads && (used.key.is_some() || used.is_tied() || lists_all)
}

fn logins<'e>(entry: &'e Entry) -> impl Iterator<Item = &'e Guard> {
    entry.point.guards.iter().filter(|guard| guard.kind == GuardKind::Authentication)
}

fn tested_inline(entry: &Entry) -> Option<Source> {
    let mut own = entry
        .run
        .guards
        .iter()
        .filter(|guard| guard.library.is_none() && Some(guard.at.site.function) == entry.run.declared.function);
    own.find(|guard| guard.kind == GuardKind::Authentication).and_then(|guard| guard.tested)
}

/// A route for API keys or other services has no user to tie a record to, as a route for sessions has.
pub fn has_same_callers(first: &Entry, second: &Entry) -> bool {
    logins(first).next().is_none()
        || tested_inline(first).is_some_and(|tested| tested_inline(second) == Some(tested))
        || logins(second).next().is_none()
        || logins(first).any(|own| logins(second).any(|other| other.name == own.name || other.digest == own.digest))
}

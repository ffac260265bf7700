//! Object checks: a record that the request chooses, and that nothing ties to the caller.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::describe;
use super::entry::is_reaction;
use super::idor_flaw::{neglected_test, untied_flaw};
use super::missing_authentication::takes_credential;
use super::ownership::{Owners, Ownership};
use super::precedent::{Precedent, Precedents, confine_roles};
use super::profile::{Demand, Profile, is_only_tenants};
use super::ties::{Act, Tie, Use, reaches, uses_of};
use crate::analysis::domain::label::{Origin, Site, Source};
use crate::analysis::facts::{Access, normal_name};
use crate::analysis::newcomer::{Newcomer, Witnesses};
use crate::analysis::output::{Analysis, Confidence, Flaw, Protection, Strength};
use crate::analysis::program::Program;
use crate::analysis::words::{self, WORDS};
use crate::rules::models::access::Effect;
use crate::rules::models::rows::InputKind;

/// How far the evidence goes. Each short of `Shown` says what bugb cannot tell.
enum Verdict {
    Shown,
    /// Worth a look whenever the project is scanned.
    Likely(String),
    /// Worth a question when a change adds it.
    Possible(String),
    /// It matters only if a base tied it.
    Unlikely,
}

pub fn gather(program: &Program, profiles: &[Profile], owners: &Owners, analysis: &mut Analysis) {
    let mut uses: Vec<_> = profiles.par_iter().flat_map_iter(|profile| uses_of(program, profile, owners)).collect();
    confine_roles(&mut uses, owners);
    let precedents = Precedents::of(&uses, owners);
    let mut reported = FxHashSet::default();
    let subject = |used: &Use| (std::ptr::from_ref(used.entry).addr(), used.resource);
    let unclear = uses.iter().filter(|used| !used.is_tied());
    let hedges: FxHashMap<_, _> = unclear.filter_map(|used| Some((subject(used), used.hedged?))).collect();
    for used in &uses {
        let Some(input) = used.key.as_ref().and_then(|(_, label)| describe::input(&label.source)) else { continue };
        let strength = Strength::Checks(usize::from(used.has_parent) + usize::from(used.hedged.is_some()));
        let hedge = used.hedged.or_else(|| hedges.get(&subject(used)).copied());
        let case = Case { program, used, hedge, owners, precedents: &precedents };
        let is_open = !used.is_tied() || case.lacks_personal_tie();
        if is_open && !used.entry.public && reported.insert((std::ptr::from_ref(used.entry), describe::shape(&input))) {
            case.report(strength, analysis);
        }
        let protection = match used.tie {
            Tie::Caller(site) => Some((site, Strength::Proven)),
            _ => used.hedged.or(used.has_parent.then_some(used.access.at.site)).map(|site| (site, strength)),
        };
        analysis.protections.extend(protection.map(|(site, strength)| Protection {
            entry: used.entry.point.label(),
            rule: "idor".to_owned(),
            source_shape: describe::shape(&input),
            sink_shape: normal_name(&used.resource),
            sink: program.place(used.access.at.site),
            strength,
            check: program.place(site),
        }));
    }
}

struct Case<'c, 'e> {
    program: &'c Program<'c>,
    used: &'c Use<'e>,
    /// A test that may tie this record, or another of its kind that the route can measure it against.
    hedge: Option<Site>,
    owners: &'c Owners<'c>,
    precedents: &'c Precedents<'c, 'e>,
}

impl Case<'_, '_> {
    fn report(&self, strength: Strength, analysis: &mut Analysis) {
        let used = self.used;
        let precedent = if used.is_tied() { self.precedents.personal(used) } else { self.precedents.like(used) };
        let verdict = self.verdict(&precedent, precedent.open.len());
        let (confidence, unknown) = match &verdict {
            Verdict::Shown => (Confidence::High, ""),
            Verdict::Likely(unknown) | Verdict::Possible(unknown) => (Confidence::Medium, unknown.as_str()),
            Verdict::Unlikely => (Confidence::Low, "whether it has an owner"),
        };
        let Some(flaw) = untied_flaw(self.program, used, self.owners, self.precedents, unknown) else { return };
        let flaw = Flaw { confidence, ..flaw };
        if confidence != Confidence::High && !used.access.counts && !used.is_tied() {
            analysis.suspects.push((flaw.clone(), strength));
        }
        if confidence == Confidence::Medium {
            // Routes that arrive together do not vouch for each other.
            let is_shown = |open: &usize| matches!(self.verdict(&precedent, *open), Verdict::Shown);
            let witnesses = (0..precedent.open.len()).take_while(is_shown).last().map(|tolerated| {
                let open = precedent.open.iter().map(|other| other.entry.point.label()).collect();
                Witnesses { open, tolerated, ..Witnesses::default() }
            });
            analysis.newcomers.push(Newcomer {
                flaw: flaw.clone(),
                needs_new_route: false,
                witnesses,
                answered_by: Vec::new(),
            });
        }
        analysis.flaws.extend(matches!(verdict, Verdict::Shown | Verdict::Likely(_)).then_some(flaw));
    }

    /// `open` is how many of the open routes count.
    fn verdict(&self, precedent: &Precedent, open: usize) -> Verdict {
        let tied = &precedent.tied;
        // A neighbour that ties its record behind no login shows that there is a caller here all the same.
        let has_unseen_caller = open == 0
            && tied.iter().any(|other| {
                other.key.is_some()
                    && !other.profile.has_login()
                    && other.entry.point.handler.path == self.used.entry.point.handler.path
            });
        let tied_alike = tied.iter().filter(|other| other.is_change() == self.used.is_change()).count();
        let (used, resource, tied) = (self.used, self.used.resource, tied.len());
        let (route, is_signed_in) = (&used.entry.point.route, used.profile.is_signed_in || has_unseen_caller);
        let is_private_row =
            || used.is_change() || !(used.profile.changes || used.access.asks_if_published || used.access.counts);
        if used.is_tied()
            && tied >= 2
            && open == 0
            && is_private_row()
            && used.profile.unknown_demands().next().is_none()
        {
            return Verdict::Shown;
        } else if used.is_tied() {
            return Verdict::Possible(format!("whether its members may use each other's {resource}"));
        } else if neglected_test(used).is_some() {
            return Verdict::Shown;
        } else if used.tie == Tie::Role {
            return self.behind_role();
        }
        let is_owned = self.owners.is_owned(&resource) || used.act == Act::Claims;
        // The request says whose rows it wants.
        let names_owner = is_signed_in
            && !self.owners.schema.is_account(&resource)
            && used
                .key
                .as_ref()
                .and_then(|(column, _)| *column)
                .is_some_and(|it| WORDS.personal_owner.is_meant_by(&it));
        let may_be_owned = is_owned || names_owner || tied > 0 || self.owners.owner(&resource).is_some();
        let is_second = self.is_plain() && self.checks_its_parent();
        if (!is_signed_in && !used.is_change())
            || (words::names_public(route) && !used.profile.always_signs_in())
            || WORDS.admin_area.matches(route)
            || (used.is_by_secret() && (tied < 2 || !is_signed_in))
            || (!used.is_change() && (used.access.asks_if_published || used.access.counts))
            || (used.act == Act::Reads && self.is_looked_up())
            || !(may_be_owned || is_second)
        {
            return Verdict::Unlikely;
        }
        let is_private = tied >= 1
            && open == 0
            && (is_owned || self.precedents.among(used, &resource, |it| it.is_tied()).tied.len() >= 2);
        // One flaw is no reason for the next, where most routes show that such records are private.
        let is_public = || {
            self.owners.can_be_published(&resource)
                || precedent.open.iter().any(|other| other.key.is_none() || !other.profile.is_signed_in)
        };
        let is_mostly_private = (tied_alike >= 3 && open * 4 <= tied_alike)
            || (tied_alike >= 2 && open * 2 <= tied_alike && (used.is_change() || !is_public()))
            || (used.is_change() && is_owned && open <= tied && self.precedents.is_shown_only_to_owner(used));
        let is_shared = self.precedents.are_shared_beside(&resource);
        let is_shown_by_schema = open == 0 && !is_shared && self.schema_suffices();
        let is_shown = is_signed_in && (is_private || is_mostly_private || is_shown_by_schema || is_second);
        let unknown = match self.obstacle() {
            None if is_shown => return Verdict::Shown,
            Some(obstacle) => obstacle,
            None if !is_signed_in => "whether a guard that it does not see covers the route".to_owned(),
            None if used.has_parent => {
                "whether the parent record that also limits the query is the caller's".to_owned()
            }
            None => format!("whether every caller may use any {resource}"),
        };
        let is_only_named = !used.is_change() && used.profile.changes && self.owners.schema.is_account(&resource);
        match () {
            // Other routes show it to all, or the route only names a user whom it shares something with.
            () if is_only_named || (!used.is_change() && tied == 0 && open >= 3) => Verdict::Unlikely,
            () if tied_alike > open || ((used.is_change() || names_owner) && !is_shared && open < 2) => {
                Verdict::Likely(unknown)
            }
            () => Verdict::Possible(unknown),
        }
    }

    /// A change of an owned row needs no sibling. Nor does putting a row under one that some route keeps to its owner.
    fn schema_suffices(&self) -> bool {
        let (used, is_owned) = (self.used, self.owners.is_owned(&self.used.resource));
        let is_kept = || self.precedents.others(used, &used.resource).any(|it| it.is_tied() && it.is_direct);
        let has_members = || self.owners.owner(&used.resource).is_some_and(|it| matches!(it.by, Ownership::Members(_)));
        match used.act {
            Act::Reads => is_owned && used.access.shows_secret && !takes_credential(used.entry),
            Act::Links => is_owned && (is_kept() || has_members()),
            Act::Claims | Act::Changes | Act::Deletes => is_owned,
        }
    }

    /// A role says what one may do, and not to whose records, where routes with the same role tie theirs.
    fn behind_role(&self) -> Verdict {
        let (used, resource) = (self.used, self.used.resource);
        let roles = |profile: &Profile| {
            let mut roles: Vec<_> = profile.roles.iter().map(|guard| (guard.at.site, guard.role)).collect();
            roles.sort_unstable();
            roles
        };
        let own = roles(used.profile);
        let is_alike = |other: &Use| {
            other.key.is_some()
                && other.is_change() >= used.is_change()
                && (other.is_direct || !other.is_tied())
                && roles(other.profile).iter().filter(|role| own.contains(role)).count() == own.len()
                && other.profile.has_role()
        };
        let Precedent { tied, open } = self.precedents.among(used, &resource, is_alike);
        let is_high = used.profile.is_for_administrators();
        let needed = if is_high || !self.owners.is_owned(&resource) { 3 } else { 2 };
        let is_tied_elsewhere = || self.precedents.others(used, &resource).any(|it| it.is_tied() && it.key.is_some());
        match self.obstacle() {
            None if tied.len() >= needed && open.len() * 4 <= tied.len() && !used.is_by_secret() => Verdict::Shown,
            _ if is_high || used.is_by_secret() || !is_tied_elsewhere() => Verdict::Unlikely,
            _ if tied.is_empty() && open.len() >= 3 => Verdict::Unlikely,
            _ => {
                Verdict::Possible(format!("whether the role that it asks for is meant to reach everyone's {resource}"))
            }
        }
    }

    /// The key is an id that the caller simply gives.
    fn is_plain(&self) -> bool {
        let Some((column, label)) = &self.used.key else { return false };
        let (kind, mut names) = (label.source.input(), label.source.last_field().into_iter().chain(*column));
        let is_id = kind == Some(InputKind::Path) || names.any(|name| words::names_key(&name.replace("__in", "")));
        !self.is_looked_up()
            && kind != Some(InputKind::Header)
            && (is_id || matches!(self.used.act, Act::Claims | Act::Links))
    }

    /// A field with members of its own is a record that a form looked up, or one of a list of other people.
    fn is_looked_up(&self) -> bool {
        self.used.key.as_ref().is_some_and(|(_, label)| {
            (label.source.input() == Some(InputKind::Form) || self.used.access.effect == Effect::Create)
                && label.source.fields().count() > 1
        })
    }

    /// What keeps the finding short of certain, however the other routes treat the resource.
    fn obstacle(&self) -> Option<String> {
        let (used, resource) = (self.used, self.used.resource);
        let is_account = self.owners.schema.is_account(&resource);
        // What a route passes before it ties the record by itself is not what ties it.
        let is_beside_tie = |demand: &Demand| {
            let ties_itself = |it: &Use| {
                let is_inline =
                    matches!(it.tie, Tie::Caller(at) if Some(at.function) == it.entry.run.declared.function);
                it.access.is_limited_to_caller() || is_inline
            };
            self.precedents.others(used, &resource).any(|it| ties_itself(it) && it.profile.has(demand.name))
        };
        let unknown = used.profile.unknown_demands().find(|demand| !is_beside_tie(demand));
        Some(match (self.hedge.map(|site| self.program.place(site)), unknown) {
            (Some(test), _) => format!("whether the test at {}:{} ties it to the caller", test.path, test.span.line),
            (_, Some(demand)) => format!("whether `{}` ties it to the caller", demand.label()),
            _ if !used.profile.is_declared() => "whether middleware ties it, since the route was not found".to_owned(),
            _ if used.access.guessed => {
                "whether this route really makes that query, since only a name leads to it".to_owned()
            }
            _ if used.entry.run.seen.starved => "whether a call that a limit cut off ties it to the caller".to_owned(),
            _ if used.entry.run.seen.never_serves && used.act == Act::Reads && used.profile.changes => {
                "whether the rest of the handler, which it could not follow, ties it to the caller".to_owned()
            }
            _ if used.entry.signed => "whether the signature or token that it checks covers that record".to_owned(),
            _ if !self.is_plain() => format!("whether that value picks somebody else's {resource}"),
            _ if used.act == Act::Links && used.access.form.is_some() && used.access.effect == Effect::Update => {
                format!("whether the form may point at any {resource}")
            }
            _ if self.only_looks_for_twin() => "whether the caller gets to see or use it".to_owned(),
            _ if !used.is_change() && is_account && !used.access.shows_secret => {
                "whether every user may see another's account".to_owned()
            }
            _ if used.act == Act::Claims && self.owners.is_membership(&resource) => "who may add members".to_owned(),
            _ if is_reaction(&used.entry.point) || self.only_keeps_count() => {
                format!("whether anyone may do that to any {resource}")
            }
            _ => return None,
        })
    }

    /// It reads a row that then goes into no query, before it stores one of the same kind.
    fn only_looks_for_twin(&self) -> bool {
        let (used, accesses) = (self.used, &self.used.entry.run.seen.accesses);
        let index = accesses.iter().position(|access| std::ptr::eq(access, used.access)).map(|index| index as u32);
        let mut columns = accesses.iter().flat_map(|access| access.filter.iter().chain(&access.data));
        used.act == Act::Reads
            && accesses.iter().any(|access| access.effect == Effect::Create && access.resource == Some(used.resource))
            && !columns.any(|(_, label)| label.source.record() == index)
    }

    /// It stores nothing of the request's in the row, on a read or beside a row of the caller's own.
    fn only_keeps_count(&self) -> bool {
        let (used, data) = (self.used, || self.used.access.data.iter().map(|(_, label)| label));
        let is_by_get = ["GET", "QUERY"].contains(&used.entry.point.method.as_str());
        let counts_up = data().any(|label| label.source.record().is_some());
        let adds_own = || used.profile.uses_caller && used.profile.work.iter().any(|it| it.effect == Effect::Create);
        used.act == Act::Changes
            && used.access.form.is_none()
            && !data().any(|label| label.is_input())
            && ((is_by_get && counts_up) || adds_own())
    }

    /// It is tied only through a parent or a tenant, while other routes keep such rows to the one user whom they name.
    fn lacks_personal_tie(&self) -> bool {
        let used = self.used;
        let by_own_id = used.key.as_ref().and_then(|(column, _)| *column).is_some_and(|it| WORDS.id_suffix.has(&it));
        let is_persons = self.owners.owner(&used.resource).is_some_and(|owner| owner.by == Ownership::Person);
        let is_by_tenant = !used.access.is_limited_to_caller() || is_only_tenants(used.access);
        if !by_own_id || !is_persons || used.is_personal || !is_by_tenant || used.profile.is_for_administrators() {
            return false;
        }
        let Precedent { tied, open } = self.precedents.personal(used);
        let names_owner = |other: &&Use| other.access.is_limited_to_caller();
        tied.len() > open.len() && tied.iter().any(names_owner)
    }

    /// The route checks one object, and then picks by its bare id another that belongs to such an object.
    fn checks_its_parent(&self) -> bool {
        let used = self.used;
        let (accesses, route) = (&used.entry.run.seen.accesses, &used.entry.point.route);
        let is_account = WORDS.principal.matches(&used.resource) && !used.is_change();
        if used.has_parent || is_account || matches!(used.act, Act::Claims | Act::Links) {
            return false;
        }
        let guards = used.access.guards.iter().chain(&used.entry.run.guards).filter(|guard| guard.tested.is_some());
        let earlier = (0..).zip(accesses).take_while(|(_, access)| !std::ptr::eq(*access, used.access));
        let scoped = earlier.filter(|(_, access)| access.keys().next().is_some() && access.is_limited_to_caller());
        let mut subjects = guards
            .flat_map(|guard| guard.subjects.iter().copied())
            .chain(scoped.map(|(index, _)| Source::new(Origin::Record(index))));
        let position = |source: &Source| {
            route.find(source.last_field().filter(|_| source.input() == Some(InputKind::Path))?.as_str())
        };
        // A route that changes something may read another's record only to link to it.
        let is_its_subject = used.is_change() || (!used.profile.changes && self.owners.is_owned(&used.resource));
        let inner = used.key.as_ref().and_then(|(_, label)| position(&label.source)).filter(|_| is_its_subject);
        let is_parent = |name: &str| self.owners.lies_under(&used.resource, name) && !WORDS.principal.matches(name);
        subjects.any(|subject| {
            let record = subject.record().map(|record| &accesses[record as usize]);
            let chose_it = |key: &Source| reaches(accesses, &subject, key, 3);
            let keys: Vec<_> = accesses.iter().flat_map(Access::keys).filter(chose_it).chain([subject]).collect();
            let is_nested = keys.iter().filter_map(position).any(|outer| inner.is_some_and(|inner| outer < inner));
            let columns = record.into_iter().flat_map(|record| &record.filter).filter_map(|(column, _)| *column);
            let resource = record.and_then(|record| record.resource);
            let mut names = resource.into_iter().chain(columns).chain(keys.iter().filter_map(Source::last_field));
            is_nested || names.any(|name| is_parent(&name))
        })
    }
}

//! What each route asks of its caller and which data it works on, apart from what nearly every route does.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::entry::{Entry, changes_state};
use super::ownership::Owners;
use super::taken_ids::{TakenId, taken_ids};
use crate::analysis::domain::known::Passed;
use crate::analysis::domain::label::{Origin, Site, Source, activations};
use crate::analysis::facts::{Access, Basis, Hurdle, LEVEL, Standing, is_chosen};
use crate::analysis::output::{Guard, Place};
use crate::analysis::program::Program;
use crate::analysis::words::{self, WORDS};
use crate::rules::models::access::{Effect, GuardKind};
use crate::rules::models::routing::EntryKind;
use crate::syntax::ir::Name;

/// With fewer routes than this, what most of them do is no habit of the application.
const FEW_ROUTES: usize = 8;

pub struct Profile<'e> {
    pub entry: &'e Entry<'e>,
    pub demands: Vec<Demand>,
    /// The handler's accesses, without those that sign the caller in or that most routes make.
    pub work: Vec<&'e Access>,
    /// Its tests of a role that set it apart from other routes.
    pub roles: Vec<&'e Passed>,
    pub ids: Vec<TakenId>,
    pub is_signed_in: bool,
    pub changes: bool,
    /// It tests the caller against an object that the request names.
    pub checks_object: bool,
    /// It limits a query to the caller's records, or makes a record theirs.
    pub uses_caller: bool,
    /// All that those do is to keep it inside the caller's tenant, as most routes are kept.
    pub is_in_tenant: bool,
    /// It asks for a role that other routes accept in place of an object check.
    is_for_overriders: bool,
}

/// A guard or another hurdle, as routes are compared by it.
pub struct Demand {
    pub name: Name,
    pub arguments: String,
    pub kind: Option<GuardKind>,
    /// It is applied to the route itself and can refuse, so that a peer without it lacks something.
    pub is_firm: bool,
    /// Nearly every route makes it.
    pub is_common: bool,
    /// The ids and records of the request that it is given, and where, if it is a hurdle.
    pub subjects: Vec<Source>,
    pub at: Option<Site>,
    pub place: Place,
}

impl Demand {
    pub fn label(&self) -> String {
        if self.arguments.is_empty() { self.name.to_string() } else { format!("{}({})", self.name, self.arguments) }
    }

    /// It may ask for more than a login, and not every route makes it.
    pub fn is_particular(&self) -> bool {
        !self.is_common && self.kind != Some(GuardKind::Authentication)
    }
}

impl<'e> Profile<'e> {
    pub fn has(&self, name: Name) -> bool {
        self.demands.iter().any(|demand| demand.name == name)
    }

    /// One class may ask for a login on every route, and test the object only on some.
    pub fn makes(&self, demand: &Demand) -> bool {
        self.demands.iter().any(|it| it.name == demand.name && it.kind != Some(GuardKind::Authentication))
    }

    pub fn id_naming(&self, name: &str) -> Option<&TakenId> {
        self.ids.iter().find(|id| id.is_used && id.names == name)
    }

    pub fn has_login(&self) -> bool {
        let kinds = self.demands.iter().filter_map(|demand| demand.kind);
        kinds
            .chain(self.entry.point.guards.iter().map(|guard| guard.kind))
            .any(|kind| kind == GuardKind::Authentication)
    }

    /// Nobody gets past it without proving who they are.
    pub fn always_signs_in(&self) -> bool {
        self.entry.point.guards.iter().any(|guard| guard.on_every_path)
    }

    /// It resolves a field of what another entry point gave, behind that one's guards.
    pub fn is_nested(&self) -> bool {
        self.entry.point.method == "FIELD"
    }

    pub fn has_role(&self) -> bool {
        let asks = |it: &Demand| it.kind == Some(GuardKind::Role) && it.is_firm && !it.is_common;
        !self.roles.is_empty() || self.demands.iter().any(asks)
    }

    /// An administrator who is only one of those that pass does not make it so.
    pub fn is_for_administrators(&self) -> bool {
        let is_high = |name: &str| WORDS.administrator.matches(name) || words::rank_of_role(name) > Some(0);
        let admits_all = |names: &str| names.split(',').any(words::names_ordinary_role);
        let mut demands =
            self.demands.iter().filter(|it| it.kind == Some(GuardKind::Role) && !admits_all(&it.arguments));
        let mut roles = self.roles.iter().filter(|role| role.everywhere || !self.checks_object);
        self.is_for_overriders
            || roles.any(|role| is_high(&role.role))
            || demands.any(|it| (it.is_firm || !self.checks_object) && (is_high(&it.name) || is_high(&it.arguments)))
    }

    /// It serves each caller their own records.
    pub fn is_self_service(&self) -> bool {
        (self.checks_object || self.uses_caller) && !self.is_in_tenant
    }

    /// Its route is known, and so are the guards before it.
    pub fn is_declared(&self) -> bool {
        self.entry.run.declared.standing == Standing::Declared
    }

    /// Its tests of the caller against an object, but for those that its own queries make.
    fn object_checks(&self) -> impl Iterator<Item = Site> + '_ {
        let is_check = |guard: &&Passed| guard.tested.is_some() && !guard.subjects.is_empty();
        let is_query = |guard: &&Passed| {
            let is_key = |subject: &Source| {
                self.work.iter().any(|it| it.is_limited_to_caller() && it.keys().any(|key| key == *subject))
            };
            guard.subjects.iter().any(is_key)
        };
        self.entry.run.guards.iter().filter(is_check).filter(move |guard| !is_query(guard)).map(|guard| guard.at.site)
    }

    /// The roles in its tests of the form "this role, or the owner".
    pub fn overriding_roles(&self) -> impl Iterator<Item = &'e Passed> + '_ {
        let is_beside_check = |role: &&Passed| {
            let mut checks = self.entry.run.guards.iter().filter(|it| it.kind == GuardKind::Object && !it.everywhere);
            checks.any(|check| check.tested.is_some() && check.at.site.function == role.at.site.function)
        };
        let is_site_wide = |role: &&Passed| !role.role.is_empty() && role.subjects.is_empty();
        self.roles.iter().copied().filter(|role| !role.everywhere).filter(is_site_wide).filter(is_beside_check)
    }

    /// What stands before its work, and that bugb cannot see the point of.
    pub fn unknown_demands(&self) -> impl Iterator<Item = &Demand> {
        let is_unclear = |it: &Demand| {
            it.kind.is_none() || (it.kind == Some(GuardKind::Object) && it.is_firm && !self.checks_object)
        };
        self.demands.iter().filter(move |demand| is_unclear(demand) && !demand.is_common)
    }

    /// All that it picks by a key is read from a catalogue, or is published.
    pub fn reads_only_for_all(&self, owners: &Owners) -> bool {
        let mut keyed = self.work.iter().filter(|access| access.keys().next().is_some()).peekable();
        keyed.peek().is_some()
            && keyed.all(|it| {
                it.effect == Effect::Read
                    && (it.asks_if_published || it.resource.is_some_and(|name| owners.is_catalogue(&name)))
            })
    }

    pub fn is_role(&self, guard: &Passed) -> bool {
        self.roles.iter().any(|role| role.test == guard.test)
    }

    /// Profiles with the same identity are one handler under several paths.
    pub fn identity(&self) -> (Site, bool) {
        (self.entry.run.declared.handler, self.changes)
    }
}

/// How many handlers have each thing.
fn tally<'e, T: std::hash::Hash + Eq, I: Iterator<Item = T>>(
    profiles: &'e [Profile],
    things: impl Fn(&'e Profile) -> I,
) -> FxHashMap<T, usize> {
    let (mut counts, mut counted) = (FxHashMap::default(), FxHashSet::default());
    for profile in profiles.iter().filter(|profile| counted.insert(profile.identity())) {
        things(profile).collect::<FxHashSet<_>>().into_iter().for_each(|it| *counts.entry(it).or_default() += 1);
    }
    counts
}

pub fn profiles_of<'e>(program: &Program, entries: &[&'e Entry<'e>]) -> Vec<Profile<'e>> {
    let has_caller =
        |it: &&&Entry| !matches!(it.point.kind, EntryKind::CommandLine | EntryKind::Queue | EntryKind::Page);
    let mut profiles: Vec<_> = entries.par_iter().filter(has_caller).map(|entry| alone(program, entry)).collect();
    let signed_in = profiles.iter().filter(|it| it.is_signed_in).map(Profile::identity).collect::<FxHashSet<_>>().len();
    let is_habit = |count: usize, quarters: usize| signed_in >= FEW_ROUTES && count * 4 >= signed_in * quarters;
    let demands = tally(&profiles, |it| it.demands.iter().map(|demand| (demand.name, demand.arguments.clone())));
    let roles = tally(&profiles, |it| it.roles.iter().map(|role| (role.at.site, role.role)));
    let accesses = tally(&profiles, |it| it.work.iter().map(|access| (access.at.site, access.resource)));
    let checks = tally(&profiles, |it| it.object_checks());
    let overriding: FxHashSet<_> = profiles.iter().flat_map(|it| it.overriding_roles()).map(|it| it.role).collect();
    for profile in &mut profiles {
        profile.is_for_overriders = profile.roles.iter().any(|it| it.everywhere && overriding.contains(&it.role));
        let is_high = |role: &str| role.split(',').all(|role| WORDS.administrator.matches(role));
        for demand in &mut profile.demands {
            let count = demands.get(&(demand.name, demand.arguments.clone())).copied().unwrap_or_default();
            demand.is_common = is_habit(count, 3) && !is_high(&demand.label());
        }
        let count = |role: &Passed| roles.get(&(role.at.site, role.role)).copied().unwrap_or_default();
        profile.roles.retain(|role| !is_habit(count(role), 3) || (role.everywhere && is_high(&role.role)));
        let count = |access: &Access| accesses.get(&(access.at.site, access.resource)).copied().unwrap_or_default();
        profile.work.retain(|access| access.keys().next().is_some() || !is_habit(count(access), 1));
        profile.uses_caller = profile.work.iter().any(|access| is_callers(access));
        // Middleware that every route has, and that holds no guard, only loads the session.
        let is_login = |it: &Demand| it.kind.is_some_and(|kind| kind != GuardKind::Authentication || !it.is_common);
        profile.is_signed_in &= !profile.entry.point.guards.is_empty()
            || profile.entry.run.seen.hurdles.iter().any(|it| it.kind.is_none() && is_named_login(it))
            || profile.demands.iter().any(|it| it.is_firm && is_login(it));
        profile.is_in_tenant = profile.work.iter().filter(|it| is_callers(it)).all(|it| is_only_tenants(it))
            && profile.object_checks().all(|site| is_habit(checks.get(&site).copied().unwrap_or_default(), 2))
            && profile.demands.iter().all(|demand| demand.is_common || demand.subjects.is_empty());
    }
    profiles
}

fn alone<'e>(program: &Program, entry: &'e Entry<'e>) -> Profile<'e> {
    let (run, accesses) = (entry.run, &entry.run.seen.accesses);
    let work: Vec<_> = accesses.iter().filter(|access| access.in_handler && !is_part_of_login(entry, access)).collect();
    let mut guards: Vec<_> = run.guards.iter().chain(work.iter().flat_map(|access| &access.guards)).collect();
    let mut known = FxHashSet::default();
    guards.retain(|guard| guard.tested.is_some() && known.insert(guard.test));
    let demands = demands_of(program, entry);
    // What a read stores by the way, such as a line of a log, is not what it is for.
    let is_chosen_row = |it: &Access| it.filter.iter().any(|(_, label)| is_chosen(accesses, &label.source, 3));
    let writes = work.iter().any(|access| access.effect >= Effect::Update && is_chosen_row(access));
    let is_read = ["GET", "HEAD", "QUERY"].contains(&entry.point.method.as_str());
    let bars_strangers =
        |it: &Hurdle| it.is_sure() && (it.refuses_strangers || it.kind != Some(GuardKind::Authentication));
    let is_barred =
        demands.iter().any(|it| it.is_firm && it.kind.is_some()) && run.seen.hurdles.iter().any(bars_strangers);
    Profile {
        entry,
        is_signed_in: !entry.point.guards.is_empty() || is_barred,
        changes: changes_state(entry) && (writes || !is_read),
        checks_object: demands.iter().any(|it| it.is_firm && !it.subjects.is_empty())
            || guards.iter().any(|guard| guard.subjects.iter().any(|subject| is_chosen(accesses, subject, 3))),
        roles: guards.into_iter().filter(|it| it.kind == GuardKind::Role && !is_exemption(entry, it)).collect(),
        ids: taken_ids(entry, demands.iter().flat_map(|demand| &demand.subjects)),
        uses_caller: false,
        is_in_tenant: false,
        is_for_overriders: false,
        demands,
        work,
    }
}

/// An administrator goes round a demand that is about something else, such as a confirmed address.
fn is_exemption(entry: &Entry, role: &Passed) -> bool {
    let is_about_roles = |name: Name| WORDS.role.matches(&name) || words::names_permission(name);
    let mut holders = entry.run.seen.hurdles.iter().filter(|it| it.is_outermost && it.tests.contains(&role.test));
    !role.everywhere
        && WORDS.administrator.matches(&role.role)
        && holders.clone().any(|hurdle| hurdle.is_layer && WORDS.account_state.matches(&hurdle.name))
        && !holders.any(|hurdle| is_about_roles(hurdle.name))
}

/// Middleware that can turn a stranger away, and whose name says that it is a login.
fn is_named_login(hurdle: &Hurdle) -> bool {
    let is_bare_layer = hurdle.is_layer && hurdle.arguments.is_empty();
    is_bare_layer && hurdle.is_sure() && hurdle.refuses_strangers && words::names_login(&hurdle.name)
}

fn demand_of(program: &Program, entry: &Entry, hurdle: &Hurdle) -> Demand {
    let accesses = &entry.run.seen.accesses;
    let is_own_role = |guard: &&Passed| guard.kind == GuardKind::Role && hurdle.tests.contains(&guard.test);
    let kind = match hurdle.kind.or(hurdle.only_signs_in.then_some(GuardKind::Authentication)) {
        Some(GuardKind::Role)
            if entry.run.guards.iter().find(is_own_role).is_some_and(|it| is_exemption(entry, it)) =>
        {
            Some(GuardKind::Authentication)
        }
        None if is_named_login(hurdle) => Some(GuardKind::Authentication),
        // Its name promises more than bugb has understood of it.
        Some(GuardKind::Authentication)
            if !hurdle.is_layer && words::names_caller_test(hurdle.name) == Some(GuardKind::Role) =>
        {
            None
        }
        kind => kind,
    };
    // A wrapper that tests a role is given the handler's arguments only to hand them on.
    let is_tested = |subject: &Source| match kind {
        Some(GuardKind::Authentication) => false,
        Some(GuardKind::Role) if hurdle.is_layer && subject.record().is_none() => false,
        _ => is_chosen(accesses, subject, 3),
    };
    let subjects: Vec<_> = hurdle.subjects.iter().copied().filter(is_tested).collect();
    let kind = match kind {
        Some(_) if !subjects.is_empty() => Some(GuardKind::Object),
        _ if hurdle.is_sure() && WORDS.administrator.matches(&hurdle.label()) => Some(GuardKind::Role),
        kind => kind,
    };
    let arguments = hurdle.arguments.iter().filter_map(|argument| argument.split(LEVEL).next());
    Demand {
        name: hurdle.name,
        arguments: arguments.collect::<Vec<_>>().join(", "),
        kind,
        is_firm: hurdle.is_sure() && hurdle.is_outermost,
        is_common: false,
        subjects,
        at: Some(hurdle.at),
        place: program.place(hurdle.at),
    }
}

fn demands_of(program: &Program, entry: &Entry) -> Vec<Demand> {
    let files = [entry.run.declared.handler, entry.run.declared.registration].map(|site| site.function.unit);
    let may_decide = |it: &&Hurdle| it.basis > Basis::Unread || (it.is_layer && files.contains(&it.at.function.unit));
    let hurdles = entry.run.seen.hurdles.iter().filter(may_decide);
    let mut demands: Vec<_> = hurdles.map(|hurdle| demand_of(program, entry, hurdle)).collect();
    let is_named = |guard: &&Guard| guard.name != entry.point.handler_name && !guard.name.starts_with('(');
    let is_void = |guard: &&Guard| {
        guard.kind == GuardKind::Role && !guard.on_every_path && WORDS.account_state.matches(&guard.via)
    };
    for guard in entry.point.guards.iter().filter(is_named).filter(|guard| !is_void(guard)) {
        let name = Name::from(guard.name.rsplit('.').next().unwrap_or_default());
        demands.push(Demand {
            name,
            arguments: guard.role.clone(),
            kind: Some(guard.kind),
            is_firm: false,
            is_common: false,
            subjects: Vec::new(),
            at: None,
            place: guard.test.clone(),
        });
    }
    demands
}

/// The handler makes it inside a call that only finds out who the caller is.
fn is_part_of_login(entry: &Entry, access: &Access) -> bool {
    let calls = || activations(&access.at.stack).map(|call| call.callee);
    let Some(handler) = entry.run.declared.function.filter(|handler| calls().any(|it| it == *handler)) else {
        return false;
    };
    let logins = || entry.run.guards.iter().filter(|guard| guard.kind == GuardKind::Authentication);
    let mut inner = calls().take_while(|callee| *callee != handler);
    access.keys().next().is_none()
        && access.resource.is_none_or(|resource| WORDS.principal.matches(&resource))
        && inner.any(|callee| logins().any(|login| login.at.site.function == callee))
}

fn is_callers(access: &Access) -> bool {
    let mut stored = access.data.iter().filter(|_| access.effect == Effect::Create);
    access.is_limited_to_caller()
        || stored.any(|(column, label)| {
            label.source.origin == Origin::Identity && column.is_none_or(|it| words::names_owner(&it))
        })
}

/// All that it takes from the caller is which tenant they belong to.
pub fn is_only_tenants(access: &Access) -> bool {
    let stored = access.data.iter().filter(|_| access.effect == Effect::Create);
    let callers = access.filter.iter().chain(stored).filter(|(_, label)| label.source.origin == Origin::Identity);
    let mut names = callers.flat_map(|(column, label)| column.or(label.source.last_field()));
    names.clone().any(|name| WORDS.tenant.is_meant_by(&name)) && !names.any(|it| WORDS.personal_owner.is_meant_by(&it))
}

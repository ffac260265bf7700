//! The groups of routes that a route is compared with.

use rustc_hash::{FxHashMap, FxHashSet};

use super::entry::is_public_by_nature;
use super::profile::Profile;
use crate::analysis::facts::{bare_name, is_chosen, normal_name};
use crate::analysis::limits::Limit;
use crate::analysis::route::parameters;
use crate::analysis::words::WORDS;
use crate::rules::models::access::Effect;
use crate::rules::models::routing::EntryKind;

/// More routes than this that are declared together serve several purposes.
const MAX_ONE_AREA: usize = 24;

/// What the routes of a group share.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Circle {
    /// They are declared on one router in one file.
    Router(u64),
    /// The same, with their handlers in one file, where the router has too many.
    File(u64, String),
    Prefix(String),
    Parameter(String),
    /// They take the id of this kind of thing, in any part of the request.
    Id(String),
    /// They change this resource, list all of it, or read it by a key.
    Changing(String),
    Listing(String),
    Reading(String),
    /// They delete a record by its key, whichever it is.
    Deleting,
    /// They are entry points of one kind in one framework.
    Application(String),
}

impl Circle {
    /// It is where the route was put, as opposed to what it does.
    pub fn is_place(&self) -> bool {
        matches!(self, Self::Router(_) | Self::File(..) | Self::Prefix(_))
    }

    /// Ends the phrase "3 of …".
    pub fn phrase(&self) -> String {
        match self {
            Self::Router(_) | Self::File(..) => "its siblings".to_owned(),
            Self::Prefix(prefix) => format!("the other routes under `{prefix}`"),
            Self::Parameter(_) => "the other routes with the same path parameter".to_owned(),
            Self::Id(thing) => format!("the other routes that take the id of a {thing}"),
            Self::Changing(resource) => format!("the other routes that change {resource}"),
            Self::Listing(resource) => format!("the other routes that list every {resource}"),
            Self::Reading(resource) => format!("the other routes that read {resource}"),
            Self::Deleting => "the other routes that delete a record".to_owned(),
            Self::Application(_) => "the application's other routes".to_owned(),
        }
    }
}

pub struct Circles<'p, 'e> {
    profiles: &'p [Profile<'e>],
    /// Positions in `profiles`, in order, with one for each handler.
    members: FxHashMap<Circle, Vec<usize>>,
}

/// Its guards are known, and nothing says that it needs none.
pub fn is_judged(profile: &Profile) -> bool {
    let (entry, seen) = (profile.entry, &profile.entry.run.seen);
    let is_followed = entry.run.declared.function.is_some() || !profile.work.is_empty() || profile.has_role();
    is_followed && profile.is_declared() && !profile.is_nested() && !entry.public && !seen.opted_out && !seen.starved
}

impl<'p, 'e> Circles<'p, 'e> {
    pub fn of(profiles: &'p [Profile<'e>]) -> Self {
        let (mut members, mut counted) = (FxHashMap::<_, Vec<_>>::default(), FxHashSet::default());
        let is_peer = |it: &Profile| is_judged(it) && (it.is_signed_in || !is_public_by_nature(&it.entry.point));
        for (at, profile) in profiles.iter().enumerate().filter(|(_, profile)| is_peer(profile)) {
            for circle in circles_of(profile).into_iter().filter(|it| counted.insert((it.clone(), profile.identity())))
            {
                members.entry(circle).or_default().push(at);
            }
        }
        Self { profiles, members }
    }

    /// The groups of the route at this position, each with its nearest other members. Narrow ones come first.
    pub fn around(&self, at: usize) -> Vec<(Circle, Vec<&'p Profile<'e>>)> {
        let (own, most) = (&self.profiles[at], Limit::Peers.most());
        let size = |circle: &Circle| self.members.get(circle).map_or(0, Vec::len);
        let is_large = size(&Circle::Router(own.entry.run.declared.group)) > MAX_ONE_AREA + 1
            && own.entry.point.kind == EntryKind::Http;
        let applies = |circle: &Circle| match circle {
            Circle::Router(_) => !is_large,
            Circle::File(..) => is_large,
            _ => true,
        };
        let with_peers = |circle: Circle| {
            let members = self.members.get(&circle)?;
            let start =
                members.partition_point(|it| *it < at).saturating_sub(most / 2).min(members.len().saturating_sub(most));
            // The whole application is sampled evenly.
            let (start, step) =
                if matches!(circle, Circle::Application(_)) { (0, members.len().div_ceil(most)) } else { (start, 1) };
            let near = members[start..].iter().step_by(step).take(most).map(|it| &self.profiles[*it]);
            let peers: Vec<_> = near.filter(|other| other.identity() != own.identity()).collect();
            (!peers.is_empty()).then_some((circle, peers))
        };
        circles_of(own).into_iter().filter(applies).filter_map(with_peers).collect()
    }
}

fn circles_of(profile: &Profile) -> Vec<Circle> {
    let (point, group) = (&profile.entry.point, profile.entry.run.declared.group);
    let mut circles = vec![Circle::Router(group), Circle::File(group, point.handler.path.clone())];
    let (route, separator) =
        (point.route.trim_end_matches(['/', '?', '$']), if point.kind == EntryKind::Http { '/' } else { '.' });
    let prefixes = [route].into_iter().chain(route.rmatch_indices(separator).map(|(at, _)| &route[..at]));
    let names_area =
        |prefix: &&str| prefix.split(separator).any(|part| !part.is_empty() && !WORDS.api_prefix.has(part));
    circles.extend(prefixes.filter(names_area).map(|prefix| Circle::Prefix(prefix.to_owned())));
    circles.extend(
        parameters(route)
            .map(bare_name)
            .filter(|name| !name.is_empty() && !WORDS.page_parameter.matches(name))
            .map(Circle::Parameter),
    );
    circles.extend(profile.ids.iter().filter(|id| id.is_used).map(|id| Circle::Id(id.names.clone())));
    let accesses = &profile.entry.run.seen.accesses;
    let writes = profile.changes && profile.work.iter().any(|access| access.effect != Effect::Read);
    for access in &profile.work {
        let Some(resource) = access.resource.as_deref().map(normal_name) else { continue };
        let circle = match access.effect {
            Effect::Read if writes || access.counts => continue,
            Effect::Read if access.filter.is_empty() && !profile.changes => Circle::Listing(resource),
            Effect::Read if access.keys().next().is_none() => continue,
            Effect::Read => Circle::Reading(resource),
            _ if !profile.changes => continue,
            Effect::Create => Circle::Changing(resource),
            // A row that no id leads to is changed by the way.
            _ if !access.filter.is_empty()
                && !access.filter.iter().any(|(_, it)| is_chosen(accesses, &it.source, 3)) =>
            {
                continue;
            }
            _ => Circle::Changing(resource),
        };
        circles.extend((!circles.contains(&circle)).then_some(circle));
    }
    let deletes = profile.work.iter().any(|access| access.effect == Effect::Delete && access.keys().next().is_some());
    circles.extend(deletes.then_some(Circle::Deleting));
    circles.push(Circle::Application(point.framework.clone()));
    circles
}

//! Finds the guard that an entitlement cites, and finds it again after the code has changed.

use crate::analysis::{Guard, Place};
use crate::findings::short_hash;
use crate::threats::{Citation, normalise};
use crate::triage::Side;
use crate::triage::ledger::Pin;

/// What has become of a pinned guard.
pub enum Fate<'a> {
    Unchanged(&'a Guard),
    /// It tests something else now.
    Changed(&'a Guard),
    Gone,
}

impl Pin {
    pub fn of(guard: &Guard) -> Self {
        Self {
            name: guard.name.replace(|c: char| c.is_whitespace() || "[]\"\\".contains(c), "_"),
            digest: short_hash(&[&guard.role, &guard.digest]),
        }
    }

    /// Its own, and those that earlier releases may have made of the same test.
    fn all_of(guard: &Guard) -> impl Iterator<Item = Self> {
        let earlier =
            guard.earlier.iter().map(|(role, digest)| Self { digest: short_hash(&[role, digest]), ..Self::of(guard) });
        [Self::of(guard)].into_iter().chain(earlier)
    }

    /// Whether the guard tests what this pin was made of.
    pub fn fits(&self, guard: &Guard) -> bool {
        Self::all_of(guard).any(|pin| pin == *self)
    }

    /// The `[guard NAME DIGEST]` in an annotation's text, and the text without it.
    pub fn split_from(text: &str) -> (Option<Self>, &str) {
        let parts = text.trim_end().strip_suffix(']').and_then(|text| text.rsplit_once("[guard "));
        match parts.and_then(|(before, pin)| Some((before, pin.rsplit_once(' ')?))) {
            Some((before, (name, digest))) => {
                (Some(Self { name: name.into(), digest: digest.into() }), before.trim_end())
            }
            None => (None, text),
        }
    }

    pub fn written(&self) -> String {
        format!("[guard {} {}]", self.name, self.digest)
    }

    /// The guard in the cited file comes first: a namesake elsewhere must not hide that it has changed.
    pub fn follow<'a>(&self, citation: &Citation, guards: &[&'a Guard]) -> Fate<'a> {
        let first = |place: &dyn Fn(&Guard) -> bool, fits: &dyn Fn(&Self) -> bool| {
            guards.iter().copied().find(|guard| place(guard) && Self::all_of(guard).any(|pin| fits(&pin)))
        };
        let here = |fits: &dyn Fn(&Self) -> bool| {
            first(&|guard| is_cited(citation, guard), fits)
                .or_else(|| first(&|guard| is_in_file(citation, guard), fits))
        };
        let anywhere = |fits: &dyn Fn(&Self) -> bool| first(&|_| true, fits);
        let (same, namesake) = (|pin: &Self| pin == self, |pin: &Self| pin.name == self.name);
        (here(&same).map(Fate::Unchanged))
            .or_else(|| here(&namesake).map(Fate::Changed))
            .or_else(|| here(&|pin| pin.digest == self.digest).map(Fate::Unchanged))
            .or_else(|| anywhere(&same).map(Fate::Unchanged))
            .or_else(|| anywhere(&namesake).map(Fate::Changed))
            .unwrap_or(Fate::Gone)
    }
}

/// Every guard that some entry point passes, once for each way in which it is applied.
pub fn guards_of<'a>(side: Side<'a>) -> Vec<&'a Guard> {
    let of_entries = side.entry_points.iter().flat_map(|entry| &entry.guards);
    of_entries.chain(side.findings.iter().flat_map(|finding| &finding.guards)).collect()
}

/// The places by which a guard can be cited, the most exact first.
fn places(guard: &Guard) -> impl Iterator<Item = &Place> {
    [&guard.test].into_iter().chain(&guard.applied).chain(&guard.function)
}

fn points_at(citation: &Citation, place: &Place) -> bool {
    citation.names(&place.path)
        && citation.line.is_none_or(|line| (place.span.line..=place.span.end_line).contains(&line))
}

pub fn is_cited(citation: &Citation, guard: &Guard) -> bool {
    places(guard).any(|place| points_at(citation, place))
}

pub fn is_in_file(citation: &Citation, guard: &Guard) -> bool {
    places(guard).any(|place| citation.names(&place.path))
}

pub fn place_of(guard: &Guard) -> String {
    format!("{}:{}", guard.test.path, guard.test.span.line)
}

/// Whether their pins are equal, told without hashing, since a guard is listed once for each route.
fn tests_the_same(one: &Guard, other: &Guard) -> bool {
    (&one.name, &one.role, &one.digest) == (&other.name, &other.role, &other.digest)
}

/// A citation that leaves no doubt: the test, unless other guards share that, as the roles of one decorator do.
pub fn citation_for(guard: &Guard, guards: &[&Guard]) -> String {
    let shared = guards.iter().any(|other| other.test == guard.test && !tests_the_same(other, guard));
    let place = guard.applied.first().filter(|_| shared).unwrap_or(&guard.test);
    format!("{}:{}", place.path, place.span.line)
}

/// The one guard that a citation points at, or else all that it might mean.
///
/// Of several, the strongest kind is meant, so that a login check never stands in for a role.
/// `hints` are normalised words, such as the actor's names, which may give a guard's role or name.
pub fn resolve<'a>(citation: &Citation, hints: &[String], guards: &[&'a Guard]) -> Result<&'a Guard, Vec<&'a Guard>> {
    let mut found: Vec<&Guard> = guards.iter().copied().filter(|guard| is_cited(citation, guard)).collect();
    let strongest = found.iter().map(|guard| guard.kind).max();
    let preferences: [&dyn Fn(&Guard) -> bool; 4] = [
        &|guard| citation.line.is_some() && points_at(citation, &guard.test),
        &|guard| Some(guard.kind) == strongest,
        &|guard| !guard.role.is_empty() && hints.contains(&normalise(&guard.role)),
        &|guard| hints.contains(&normalise(&guard.name)),
    ];
    for preferred in preferences {
        if found.iter().any(|guard| preferred(guard)) {
            found.retain(|guard| preferred(guard));
        }
    }
    found.dedup_by(|one, other| tests_the_same(one, other));
    found.sort_by_cached_key(|guard| (guard.name.clone(), Pin::of(guard).digest));
    found.dedup_by_key(|guard| Pin::of(guard));
    match found.as_slice() {
        [only] => Ok(only),
        _ => Err(found),
    }
}

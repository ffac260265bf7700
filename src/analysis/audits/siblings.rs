//! The application is its own specification: compares each route with its peers, and keeps the strongest difference.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::circles::{Circle, Circles, is_judged};
use super::entry::is_public_by_nature;
use super::missing_authentication::{takes_credential, unauthenticated};
use super::missing_authorization::{lacks_hurdle, only_reads_permitted, unauthorised};
use super::missing_guard::{Difference, Grade, unlike_peers};
use super::named_user::acts_for_named_user;
use super::neglected_guard::neglected_guard;
use super::new_routes::{Habits, open_store, question_about};
use super::ownership::Owners;
use super::precedent::has_same_callers;
use super::profile::Profile;
use super::unchecked_id::lacks_tie;
use crate::analysis::newcomer::{Newcomer, Witnesses};
use crate::analysis::output::{Analysis, Confidence, Flaw};
use crate::analysis::program::Program;

/// More open peers than this are a pattern, even if they all arrive together.
const FEW_OPEN: usize = 6;

pub fn gather(program: &Program, profiles: &[Profile], owners: &Owners, analysis: &mut Analysis) {
    let circles = Circles::of(profiles);
    let habits = Habits::of(profiles);
    let judge = |(at, profile): (usize, &Profile)| match neglected_guard(program, profile.entry) {
        Some(flaw) => (Some(flaw), None),
        None => {
            let around = circles.around(at);
            let found = compared(program, profile, &around, owners);
            let is_certain = matches!(found, Some((Some(_), None)));
            let for_another = || acts_for_named_user(program, profile, owners).filter(|_| habits.tells_users_apart);
            if let Some(flaw) = open_store(program, profile, &habits).or_else(for_another).filter(|_| !is_certain) {
                let witnesses = Some(Witnesses::default());
                let newcomer = Newcomer { flaw, needs_new_route: true, witnesses, answered_by: Vec::new() };
                return (found.and_then(|(flaw, _)| flaw), Some(newcomer));
            }
            found.unwrap_or_else(|| {
                let answered_by = habits.answering(profile, &around);
                let question = question_about(program, profile, owners, &habits);
                (None, question.map(|flaw| Newcomer { flaw, needs_new_route: true, witnesses: None, answered_by }))
            })
        }
    };
    let found: Vec<_> = profiles.par_iter().enumerate().filter(|(_, it)| is_judged(it)).map(judge).collect();
    for (flaw, newcomer) in found {
        // Where an access shows which record is open, the route need not say so too.
        let is_shown = |flaw: &Flaw| {
            let mut others = analysis.flaws.iter().filter(|it| it.rule == "idor" && it.confidence == Confidence::High);
            others.any(|other| other.entry.handler == flaw.entry.handler && other.entry.label() == flaw.entry.label())
        };
        let flaw = flaw.filter(|flaw| flaw.rule != "idor" || !is_shown(flaw));
        analysis.flaws.extend(flaw);
        analysis.newcomers.extend(newcomer);
    }
}

fn compared(
    program: &Program,
    own: &Profile,
    circles: &[(Circle, Vec<&Profile>)],
    owners: &Owners,
) -> Option<(Option<Flaw>, Option<Newcomer>)> {
    // A route that tests a password or a signature of its own has no signed-in caller to ask more of.
    let has_own_proof = own.is_signed_in && !own.has_login() && (takes_credential(own.entry) || !own.has_role());
    if has_own_proof || (!own.always_signs_in() && is_public_by_nature(&own.entry.point)) {
        return None;
    }
    let mut differences: Vec<Difference> = Vec::new();
    for (circle, peers) in circles {
        // Reads may be open to all where changes are not, so a read is compared only with reads.
        let mut peers: Vec<_> = peers.iter().copied().filter(|other| own.changes || !other.changes).collect();
        if own.is_signed_in {
            // A test of a role is often a login of its own.
            peers.retain(|it| {
                has_same_callers(own.entry, it.entry) || (circle.is_place() && it.is_for_administrators())
            });
            if matches!(circle, Circle::Id(_)) {
                differences.extend(lacks_tie(own, circle, &peers, owners));
                continue;
            }
            differences.extend(unauthorised(program, own, circle, &peers, owners));
            differences.extend(only_reads_permitted(own, circle, &peers));
            differences.extend(lacks_hurdle(own, circle, &peers));
        } else if !matches!(circle, Circle::Id(_)) {
            differences.extend(unauthenticated(program, own, circle, &peers, owners));
        }
    }
    let nearest = circles.iter().find(|(circle, peers)| {
        matches!(circle, Circle::Prefix(_)) && peers.iter().any(|other| other.changes == own.changes)
    });
    // What a wider group does counts for less where the route's nearest neighbours all do as it does.
    for difference in differences.iter_mut().filter(|it| it.tolerated.is_some()) {
        let near: Vec<_> =
            nearest.iter().flat_map(|(_, peers)| peers).filter(|it| it.changes == own.changes).copied().collect();
        let is_like_own = |other: &&Profile| {
            other.is_signed_in == own.is_signed_in
                && !other.is_self_service()
                && difference.guarded.iter().all(|it| it.identity() != other.identity())
                && other.has_role() == own.has_role()
        };
        if !near.is_empty() && near.iter().all(is_like_own) {
            (difference.grade, difference.neighbours) = (difference.grade.min(Grade::Mostly), near);
        }
    }
    let rank =
        |it: &Difference| (it.grade == Grade::Clean, it.tolerated.map(|most| Reverse(it.open.len() - most)), it.grade);
    let strongest = differences.into_iter().rev().max_by_key(rank)?;
    let flaw = unlike_peers(program, own, &strongest);
    let labels = |peers: &[&Profile]| peers.iter().map(|peer| peer.entry.point.label()).collect();
    let witnesses =
        strongest.tolerated.filter(|most| strongest.open.len() <= most + FEW_OPEN).map(|tolerated| Witnesses {
            open: labels(&strongest.open),
            tolerated,
            guarded: labels(&strongest.guarded),
            neighbours: labels(&strongest.neighbours),
        });
    let newcomer = (strongest.grade < Grade::Clean).then(|| Newcomer {
        flaw: flaw.clone(),
        needs_new_route: true,
        witnesses,
        answered_by: Vec::new(),
    });
    Some(((strongest.grade >= Grade::Mostly).then_some(flaw), newcomer))
}

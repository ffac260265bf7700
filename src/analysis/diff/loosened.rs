//! A route keeps its guards, and they hold less than they did.

use super::lost_hurdles::FIX;
use super::routes::Change;
use crate::analysis::audits::missing_guard::{AUTHORIZATION, ending_at, missing_guard};
use crate::analysis::output::{Confidence, Flaw, LOSS, Listing, Obstacle, Posture};
use crate::analysis::words::{self, List, WORDS};
use crate::rules::models::access::GuardKind;

impl Obstacle {
    fn arguments(&self) -> impl Iterator<Item = &str> {
        self.label[self.name.len()..].trim_matches(['(', ')']).split(", ").filter(|argument| !argument.is_empty())
    }
}

fn names_role(hurdle: &Obstacle) -> bool {
    hurdle.kind == Some(GuardKind::Role) || WORDS.role.matches(&hurdle.name)
}

/// The hurdles that the route itself applies on one side, and not with the same arguments on the other.
fn only_in<'p>(own: &'p Posture, other: &'p Posture) -> impl Iterator<Item = &'p Obstacle> {
    let applied = own.obstacles.iter().filter(|it| it.is_sure() && it.is_outermost);
    applied.filter(|it| other.obstacles.iter().all(|other| other.label != it.label))
}

impl Change<'_> {
    /// The check of an id has moved into a branch, and its use has not.
    pub(super) fn opened_detour(&self) -> Option<Flaw> {
        let is_new = |detour: &&Flaw| {
            self.was.checked.contains(&detour.source_shape)
                && self.was.detours.iter().all(|old| old.source_shape != detour.source_shape)
        };
        self.now.detours.iter().find(is_new).map(|detour| Flaw { confidence: Confidence::High, ..detour.clone() })
    }

    /// A hurdle is now given a role that every account has, or on a route that makes changes, a reader's permission.
    pub(super) fn lowered_demand(&self) -> Option<Flaw> {
        let changes = ["POST", "PUT", "PATCH", "DELETE", "MUTATION"].contains(&self.new.method.as_str());
        let admits_all = |it: &Obstacle| it.arguments().any(words::names_ordinary_role);
        let has = |it: &Obstacle, list: &List| it.arguments().any(|argument| list.matches(argument));
        let is_lower = |had: &Obstacle, now: &Obstacle| {
            let only_reads = has(now, &WORDS.read_permission) && !has(now, &WORDS.write_permission);
            (admits_all(now) && !admits_all(had) && had.arguments().next().is_some() && names_role(now))
                || (changes && only_reads && has(had, &WORDS.write_permission))
        };
        let (had, now) = only_in(self.was, self.now).find_map(|had| {
            Some((had, only_in(self.now, self.was).find(|now| now.name == had.name && is_lower(had, now))?))
        })?;
        // It may have gained a check of the object in exchange.
        if self.now.checked.iter().any(|id| !self.was.checked.contains(id)) || (self.now.scoped && !self.was.scoped) {
            return None;
        }
        let message = format!("{} passed `{}`, and now passes only `{}`.", self.new.label(), had.label, now.label);
        let note = format!("`{}`, which was applied at {}:{}, {LOSS}", had.label, had.at.path, had.at.span.line);
        let flaw = missing_guard(AUTHORIZATION, self.new, Confidence::High, message, FIX.to_owned(), self.trace(note));
        Some(ending_at(flaw, &now.at, "the guard that asks for less"))
    }

    /// A query that gave only the caller's rows now gives everyone's.
    pub(super) fn lost_scope(&self) -> Option<Flaw> {
        let is_widened = |now: &&Listing| {
            let count = |posture: &Posture, is_callers| {
                posture.listings.iter().filter(|it| it.resource == now.resource && it.is_callers == is_callers).count()
            };
            now.is_callers == Some(false)
                && count(self.now, Some(true)) == 0
                && count(self.was, Some(true)) > 0
                && count(self.now, Some(false)) > count(self.was, Some(false))
                && count(self.now, None) <= count(self.was, None)
        };
        let now = self.now.listings.iter().find(is_widened)?;
        let had = self.was.listings.iter().find(|it| it.resource == now.resource && it.is_callers == Some(true))?;
        let is_new = |digest: &String| self.old.guards.iter().all(|old| old.digest != *digest);
        if self.new.guards.iter().any(|guard| guard.kind != GuardKind::Authentication && is_new(&guard.digest)) {
            return None;
        }
        let message =
            format!("{} no longer limits its query of {} to the caller's rows.", self.new.label(), now.resource);
        let note = format!("the limit that was at {}:{} {LOSS}", had.at.path, had.at.span.line);
        let fix = "Limit the query to the caller again, or ask for a role that may see everyone's rows.".to_owned();
        let flaw = missing_guard("idor", self.new, Confidence::High, message, fix, self.trace(note));
        Some(ending_at(flaw, &now.at, "the query that is no longer limited"))
    }
}

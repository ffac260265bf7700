//! A route keeps its guards, and what it works on is no longer held to them.

use super::routes::Change;
use crate::analysis::audits::missing_guard::{ending_at, missing_guard};
use crate::analysis::output::{Confidence, Flaw, LOSS, Listing, Posture};
use crate::rules::models::access::GuardKind;

impl Change<'_> {
    /// The check of an id has moved into a branch, and its use has not.
    pub(super) fn opened_detour(&self) -> Option<Flaw> {
        let is_new = |detour: &&Flaw| {
            self.was.checked.contains(&detour.source_shape)
                && self.was.detours.iter().all(|old| old.source_shape != detour.source_shape)
        };
        self.now.detours.iter().find(is_new).map(|detour| Flaw { confidence: Confidence::High, ..detour.clone() })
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

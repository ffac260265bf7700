//! A layer or a call that could refuse the caller leaves a route, whether or not bugb understood what it tested.

use super::comparison::{Comparison, lost};
use super::routes::{Change, is_same_test};
use crate::analysis::audits::missing_guard::{AUTHENTICATION, AUTHORIZATION, ending_at, missing_guard};
use crate::analysis::output::{Answer, Basis, Confidence, Flaw, Guard, LOSS, Obstacle, Place};
use crate::analysis::words::WORDS;
use crate::analysis::{Doubt, DoubtKind};
use crate::rules::models::access::GuardKind;

pub(super) const FIX: &str = "Put the guard back, before the route does its work. \
                              If the route is now open on purpose, say so in a comment above it: `@public-route`.";

impl Obstacle {
    /// Whether a new test of this kind can be meant to take its place.
    fn gives_way_to(&self, kind: Option<GuardKind>) -> bool {
        kind != Some(GuardKind::Authentication) || self.kind.is_none_or(|own| own == GuardKind::Authentication)
    }
}

/// A route's hurdles.
struct Hurdles<'c>(Change<'c>);

impl<'c> Comparison for Hurdles<'c> {
    type Defence = &'c Obstacle;

    fn effective(&self) -> impl Iterator<Item = &'c Obstacle> {
        self.0.was.obstacles.iter().filter(|had| had.answer == Answer::Heeded)
    }

    fn is_gone(&self, had: &Obstacle) -> bool {
        self.0.has_left(had)
    }

    fn is_made_up_for(&self, had: &Obstacle) -> bool {
        self.0.is_replaced(had) || self.0.was_needless(had)
    }

    fn doubt(&self, had: &Obstacle) -> Option<String> {
        self.0.doubt_of(had)
    }

    fn rank(&self, had: &'c Obstacle) -> impl Ord {
        (!had.is_outermost, !had.is_layer)
    }
}

impl Change<'_> {
    pub(super) fn lost_hurdle(&self) -> Option<Flaw> {
        lost(&Hurdles(*self)).map(|(had, doubt)| self.hurdle_flaw(had, doubt))
    }

    fn has_left(&self, had: &Obstacle) -> bool {
        let is_namesake = |other: &&Obstacle| other.name == had.name && other.answer == Answer::Heeded;
        let (before, after) =
            (self.was.obstacles.iter().filter(is_namesake), self.now.obstacles.iter().filter(is_namesake));
        if self.is_past_limit(&had.at) || (!had.is_layer && !self.now.has_code && self.was.has_code) {
            return false;
        }
        if after.clone().next().is_none() {
            let is_unheeded = self.now.obstacles.iter().any(|other| other.name == had.name);
            // What it tested is compared by the guards' kinds.
            let is_still_called = self.now.gates.contains(&had.name) && had.name != "(inline)";
            return is_unheeded || !is_still_called || (!had.is_layer && self.now.denials < self.was.denials);
        }
        // It was called for two permissions or two records, and is now called for one.
        let covers = |other: &Obstacle| {
            other.label == had.label
                && other.is_conditional <= had.is_conditional
                && had.keys.iter().all(|key| other.keys.contains(key))
        };
        after.clone().count() < before.count() && !after.into_iter().any(covers)
    }

    fn is_replaced(&self, had: &Obstacle) -> bool {
        let is_new = |other: &&Obstacle| {
            other.is_sure()
                && other.is_late <= had.is_late
                && self.was.obstacles.iter().all(|old| old.label != other.label)
        };
        let is_new_test = |guard: &&Guard| {
            let is_old = |old: &Guard| is_same_test(old, guard) && (old.name == guard.name || old.via != had.name);
            // A function that makes no more tests than it did is only read differently without the hurdle.
            let count = |guards: &[Guard]| guards.iter().filter(|it| it.name == guard.name).count();
            let is_outside = |old: &Guard| old.name == guard.name && !had.digests.contains(&old.digest);
            let is_reread = self.old.guards.iter().filter(|old| is_outside(old)).count() >= count(&self.new.guards);
            // One that is left with no test is taken for a guard by its name.
            let is_emptied = guard.function.is_none() && self.was.gates.contains(&guard.name);
            !self.old.guards.iter().any(is_old) && !is_reread && !is_emptied
        };
        self.now.obstacles.iter().filter(is_new).any(|other| had.gives_way_to(other.kind))
            || self.new.guards.iter().filter(is_new_test).any(|guard| had.gives_way_to(Some(guard.kind)))
            || (had.kind == Some(GuardKind::Object) && self.now.scoped && !self.was.scoped)
    }

    /// Another guard does all that it did, or the work that it guarded has gone too.
    fn was_needless(&self, had: &Obstacle) -> bool {
        let always = || self.new.guards.iter().filter(|guard| guard.on_every_path);
        let own = || self.old.guards.iter().filter(|guard| had.digests.contains(&guard.digest));
        let is_kept = |old: &Guard| {
            let is_as_wide = |guard: &&Guard| guard.on_every_path || !old.on_every_path;
            let overrides = |guard: &Guard| {
                guard.on_every_path
                    && (old.kind, guard.kind) == (GuardKind::Role, GuardKind::Role)
                    && WORDS.overriding_role.matches(&guard.role)
                    && !WORDS.overriding_role.matches(&old.role)
            };
            self.new.guards.iter().filter(is_as_wide).any(|guard| is_same_test(guard, old) || overrides(guard))
        };
        // A test in the handler may only read what the layer had put there.
        let is_login = |guard: &Guard| {
            let is_in_layer = self.now.obstacles.iter().any(|it| it.is_layer && it.digests.contains(&guard.digest));
            guard.kind == GuardKind::Authentication && (is_in_layer || !had.is_layer)
        };
        let is_called_for_another = self.now.obstacles.iter().any(|other| other.label == had.label && other.is_sure());
        let is_repeated = own().any(|guard| Some(guard.kind) == had.kind && guard.kind != GuardKind::Authentication)
            && own().all(|guard| is_kept(guard) && (guard.on_every_path || !had.is_layer))
            && !is_called_for_another;
        let is_key_unused = !had.keys.is_empty() && !had.keys.iter().any(|key| self.now.keys.contains(key));
        match () {
            () if had.basis == Basis::Unread => {
                !had.is_layer || !self.new.guards.is_empty() || self.new_unread_layer().is_some()
            }
            () if had.only_signs_in && always().any(is_login) => true,
            () if is_repeated => true,
            () if had.is_layer => false,
            () => (had.is_conditional || is_key_unused || !had.is_outermost) && !self.keeps_its_work(),
        }
    }

    fn doubt_of(&self, had: &Obstacle) -> Option<String> {
        let has_role = self.new.guards.iter().any(|guard| guard.kind == GuardKind::Role && guard.on_every_path);
        Some(match self.new_unread_layer() {
            Some(name) => format!("`{name}` is new here, and bugb cannot read it"),
            None if had.basis == Basis::Unread => "bugb cannot read it, so it may have refused nobody".to_owned(),
            None if had.only_signs_in && has_role => "the test of a role may turn strangers away too".to_owned(),
            None if had.is_conditional && self.was.deeds.is_empty() => "what it guarded may have gone too".to_owned(),
            None if self.was.signs_in
                && had.kind == Some(GuardKind::Authentication)
                && !had.is_layer
                && had.is_conditional =>
            {
                "it may have been a step of signing in".to_owned()
            }
            None => return self.may_have_been_exempt(),
        })
    }

    fn hurdle_flaw(&self, had: &Obstacle, doubt: Option<String>) -> Flaw {
        let (rule, also) = match had.kind {
            Some(GuardKind::Authentication) => (AUTHENTICATION, None),
            Some(GuardKind::Object) => ("idor", None),
            Some(GuardKind::Role) => (AUTHORIZATION, None),
            None => (AUTHORIZATION, Some("CWE-306".to_owned())),
        };
        let loss = format!("{} no longer passes `{}`, which could refuse the caller", self.new.label(), had.label);
        let (confidence, message) = match doubt {
            Some(doubt) => (Confidence::Medium, format!("{loss}, though {doubt}.")),
            None => (Confidence::High, format!("{loss}.")),
        };
        let note = format!("`{}`, which was applied at {}:{}, {LOSS}", had.label, had.at.path, had.at.span.line);
        let flaw = missing_guard(rule, self.new, confidence, message, FIX.to_owned(), self.trace(note));
        let doubt = Some(Doubt::new(DoubtKind::Removed, &flaw.message));
        self.ending_on_repair(Flaw { also_cwe: also.into_iter().collect(), doubt, ..flaw }, Some(had))
    }

    /// Ends the trace where the guard is to be mended or put back.
    pub(super) fn ending_on_repair(&self, flaw: Flaw, had: Option<&Obstacle>) -> Flaw {
        let Some(had) = had else { return flaw };
        let is_inside = |place: &Place, whole: &Place| {
            place.path == whole.path && (whole.span.line..=whole.span.end_line).contains(&place.span.line)
        };
        let holder = self.was.obstacles.iter().find(|it| it.function.as_ref().is_some_and(|it| is_inside(&had.at, it)));
        let now = |name: &String| self.now.obstacles.iter().find(|other| other.name == *name);
        match (now(&had.name), holder.and_then(|holder| now(&holder.name)?.function.as_ref())) {
            (Some(kept), _) if kept.answer != Answer::Heeded => {
                ending_at(flaw, &kept.at, "its answer decides nothing here")
            }
            (Some(Obstacle { function: Some(function), label, .. }), _) if *label == had.label => {
                ending_at(flaw, function, "the guard that no longer makes the test")
            }
            (_, Some(function)) => ending_at(flaw, function, "the guard that no longer makes the call"),
            _ if had.is_layer && !is_inside(&had.at, &self.old.handler) => {
                ending_at(flaw, &self.new.registration, "the route that it must stand before")
            }
            _ => flaw,
        }
    }
}

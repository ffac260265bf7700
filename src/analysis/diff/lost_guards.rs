//! A guard that a route had in a base, and that is gone or weaker at the tip. What the route is called decides nothing.

use rustc_hash::FxHashSet;

use super::comparison::{Comparison, lost};
use super::lost_hurdles::FIX;
use super::routes::{Change, Pairing, is_same_test};
use crate::analysis::audits::missing_guard::{AUTHENTICATION, AUTHORIZATION, missing_guard};
use crate::analysis::audits::privilege::admits_only_administrators;
use crate::analysis::output::{Analysis, Confidence, Exemption, Flaw, Guard, LOSS, Obstacle, Step};
use crate::analysis::words::{self, WORDS};
use crate::analysis::{Doubt, DoubtKind};
use crate::rules::models::access::GuardKind;

pub(super) fn lost_guards(tip: &Analysis, pairing: &Pairing) -> Vec<Flaw> {
    let open = tip.suspects.iter().map(|(flaw, _)| flaw).chain(&tip.flaws).filter(|flaw| flaw.rule == "idor");
    let untied: FxHashSet<_> = open.map(|flaw| (&flaw.entry.method, &flaw.entry.route)).collect();
    let are_exemptions_clear = tip.postures.iter().all(|posture| posture.exemption != Exemption::Unclear);
    let mut flaws = Vec::new();
    for (new, now) in tip.routes().filter(|(_, posture)| posture.followed && !posture.public) {
        let is_untied = untied.contains(&(&new.method, &new.route));
        let change = |(old, was)| Change { old, was, new, now, is_untied, are_exemptions_clear };
        let losses: Option<Vec<_>> = pairing.partners(new, now).into_iter().map(|old| change(old).flaw()).collect();
        flaws.extend(losses.and_then(|losses| losses.into_iter().min_by_key(|flaw| flaw.confidence)));
    }
    flaws
}

/// A route's guards.
struct Guards<'c>(Change<'c>);

impl<'c> Comparison for Guards<'c> {
    type Defence = &'c Guard;

    /// One that bugb can no longer read is left out.
    fn effective(&self) -> impl Iterator<Item = &'c Guard> {
        let Self(route) = self;
        route.old.guards.iter().filter(move |had| {
            let is_in_layer = route.hurdle_of(had).is_some_and(|hurdle| hurdle.is_layer);
            let is_handler_lost = route.was.has_code && !route.now.has_code;
            let is_unread = route.now.unread.contains(&had.test.path) || route.is_past_limit(&had.test);
            !is_unread && (is_in_layer || !is_handler_lost)
        })
    }

    fn is_gone(&self, had: &Guard) -> bool {
        self.0.is_lost(had)
    }

    fn is_made_up_for(&self, had: &Guard) -> bool {
        self.0.is_still_asked(had)
    }

    fn doubt(&self, had: &Guard) -> Option<String> {
        self.0.doubt(had)
    }

    fn rank(&self, had: &'c Guard) -> impl Ord {
        had.kind
    }
}

impl Change<'_> {
    fn flaw(&self) -> Option<Flaw> {
        // A browser's preflight and a program's own user need no guard, unless they get work done.
        let needs_none = matches!(self.new.method.as_str(), "OPTIONS" | "CLI");
        // A guard may go with the work that it guarded.
        let is_rewritten = self.now.code != self.was.code || self.was.obstacles.is_empty();
        let has_gone = || !self.keeps_its_work() || self.did_only_own_work() || self.has_lost_its_body();
        let is_emptied = self.now.work == 0 && (needs_none || (is_rewritten && has_gone()));
        if !self.was.followed || (is_emptied && self.was.has_code == self.now.has_code) {
            return None;
        }
        let guards = Guards(*self);
        let loss = lost(&guards).map(|(had, doubt)| self.loss(had, doubt));
        let weakening = guards.effective().find_map(|had| self.weakening(had));
        let found =
            [loss, self.lost_hurdle(), self.opened_detour(), self.lost_scope(), self.lowered_demand(), weakening];
        found.into_iter().flatten().rev().max_by_key(|flaw| flaw.confidence)
    }

    /// All that it did was to read the caller's own records, and no layer or call stood before that.
    fn did_only_own_work(&self) -> bool {
        self.was.work > 0 && self.was.obstacles.is_empty()
    }

    /// The handler made several calls that bugb does not follow, and makes none of them now.
    fn has_lost_its_body(&self) -> bool {
        let is_work = |call: &&String| self.was.obstacles.iter().all(|hurdle| hurdle.name != **call);
        let mut had = self.was.calls.iter().filter(is_work);
        had.clone().count() >= 2 && !had.any(|call| self.now.calls.contains(call)) && self.now.calls.len() < 2
    }

    /// The handler is as it was, and all that could refuse the caller still can.
    fn keeps_its_hurdles(&self) -> bool {
        let is_kept = |old: &Obstacle| self.now.obstacles.iter().any(|new| new.label == old.label && new.is_sure());
        let mut had = self.was.obstacles.iter().filter(|old| old.is_outermost).peekable();
        self.now.code == self.was.code
            && self.now.denials >= self.was.denials
            && had.peek().is_some()
            && had.all(is_kept)
    }

    fn hurdle_of(&self, had: &Guard) -> Option<&Obstacle> {
        self.was.obstacles.iter().find(|hurdle| hurdle.name == had.via && hurdle.digests.contains(&had.digest))
    }

    /// The call that held the guard is made as before and can still refuse, so only bugb's reading of it has changed.
    fn is_still_asked(&self, had: &Guard) -> bool {
        let Some(old) = self.hurdle_of(had).filter(|old| !old.is_layer) else { return false };
        self.now.obstacles.iter().any(|new| {
            (new.label == old.label && new.keys == old.keys && new.is_sure())
                && new.kind.is_none_or(|kind| kind == had.kind)
                && (new.is_late <= old.is_late && new.is_conditional <= old.is_conditional)
                && self.now.denials >= self.was.denials
        })
    }

    fn is_lost(&self, had: &Guard) -> bool {
        let is_kept = || {
            let mut alike = self.new.guards.iter().filter(|guard| guard.kind == had.kind && may_cover(guard, had));
            alike.any(|guard| {
                is_same_test(guard, had)
                    || guard.name == had.name
                    || !had.on_every_path
                    || (guard.on_every_path && had.kind == GuardKind::Role)
            })
        };
        match had.kind {
            // It guarded one of several things that the route did.
            _ if !had.on_every_path && !self.keeps_its_work() => false,
            // The request named no object, so a login was misread.
            GuardKind::Object if self.was.checked.is_empty() && self.keeps_its_hurdles() => false,
            _ if self.new.guards.is_empty() => true,
            // What is left was there before, and lets some callers by.
            GuardKind::Authentication => {
                let is_old = |guard: &Guard| self.old.guards.iter().any(|old| is_same_test(old, guard));
                had.on_every_path
                    && self.new.guards.iter().all(|it| !it.on_every_path && it.kind != had.kind && is_old(it))
            }
            GuardKind::Role if self.is_opened(had) => true,
            // A role says what one may do, and not to whose records.
            GuardKind::Object if self.is_untied && !self.replacements().any(Guard::may_stand_for_tie) => !is_kept(),
            _ if self.replacements().next().is_some() || is_kept() => false,
            GuardKind::Role => true,
            // The test may have moved into the query.
            GuardKind::Object => !self.now.scoped || self.is_untied,
        }
    }

    /// The tests of a role or an object that the base did not make.
    fn replacements(&self) -> impl Iterator<Item = &Guard> {
        let is_new = |guard: &&Guard| self.old.guards.iter().all(|had| !is_same_test(had, guard));
        self.new.guards.iter().filter(|guard| guard.kind != GuardKind::Authentication).filter(is_new)
    }

    /// Only an administrator passed, and now an ordinary user does.
    fn is_opened(&self, had: &Guard) -> bool {
        let admits_users = |guard: &Guard| guard.role.split(',').any(words::names_ordinary_role);
        let is_kept = |guard: &Guard| {
            guard.kind == GuardKind::Object && self.old.guards.iter().any(|it| it.digest == guard.digest)
        };
        let mut permissions =
            self.new.guards.iter().filter(|it| it.kind != GuardKind::Authentication && !is_kept(it)).peekable();
        had.on_every_path
            && had.role.split(',').any(|role| WORDS.administrator.matches(role))
            && !admits_users(had)
            && permissions.peek().is_some()
            && permissions.all(admits_users)
    }

    /// Why the guard may be there still, or may never have applied.
    fn doubt(&self, had: &Guard) -> Option<String> {
        if let Some(name) = self.new_unread_layer() {
            return Some(format!("`{name}` is new here, and bugb cannot read it"));
        }
        let is_called_in_vain = |old: &&Obstacle| {
            let is_no_hurdle = self.now.obstacles.iter().all(|new| new.name != old.name);
            !old.is_layer && is_no_hurdle && self.now.gates.contains(&old.name) && self.now.denials >= self.was.denials
        };
        if let Some(old) = self.hurdle_of(had).filter(is_called_in_vain).filter(|_| self.now.denials > 0) {
            return Some(format!("it still calls `{}`, and bugb cannot see what becomes of the answer", old.name));
        }
        match () {
            () if had.on_every_path => None,
            () if self.was.signs_in && self.now.signs_in && self.was_inline(had) => {
                Some("the test may have been a step of signing in".to_owned())
            }
            () => self.may_have_been_exempt(),
        }
    }

    fn was_inline(&self, had: &Guard) -> bool {
        had.test.path == self.old.handler.path && [&self.old.handler_name, "(inline)"].contains(&had.name.as_str())
    }

    fn loss(&self, had: &Guard, doubt: Option<String>) -> Flaw {
        let (rule, lacks) = match had.kind {
            GuardKind::Authentication => (AUTHENTICATION, "asks who the caller is".to_owned()),
            GuardKind::Role if had.role.is_empty() => (AUTHORIZATION, "checks the caller's role".to_owned()),
            GuardKind::Role => (AUTHORIZATION, format!("asks for the role {}", had.role)),
            GuardKind::Object => ("idor", "ties its object to the caller".to_owned()),
        };
        let (confidence, message) = match doubt {
            Some(doubt) => (Confidence::Medium, format!("{} no longer {lacks}, though {doubt}.", self.new.label())),
            None => (Confidence::High, format!("{} no longer {lacks}.", self.new.label())),
        };
        let mut flaw = missing_guard(rule, self.new, confidence, message, FIX.to_owned(), self.guard_trace(had));
        flaw.doubt = Some(Doubt::new(DoubtKind::Removed, &flaw.message));
        if self.new.guards.is_empty() {
            let has_role = self.old.guards.iter().any(|guard| guard.kind == GuardKind::Role);
            let more = [("CWE-306", rule != AUTHENTICATION), ("CWE-862", rule != AUTHORIZATION && has_role)];
            flaw.also_cwe = more.iter().filter(|(_, applies)| *applies).map(|(cwe, _)| (*cwe).to_owned()).collect();
        }
        if had.kind == GuardKind::Role && had.is_about_record {
            flaw.also_cwe.push("CWE-639".to_owned());
        }
        self.ending_on_repair(flaw, self.hurdle_of(had))
    }

    /// A role that gave way to a test which bugb cannot show to be as strict.
    fn weakening(&self, had: &Guard) -> Option<Flaw> {
        let roles = || self.new.guards.iter().filter(|guard| guard.kind == GuardKind::Role);
        let is_as_strict = |guard: &Guard| match (had.role.as_str(), guard.role.as_str()) {
            _ if is_same_test(guard, had) => true,
            ("", _) | (_, "") => guard.name == had.name && guard.role == had.role,
            (old, new) => new.split(',').all(|role| old.split(',').any(|was| is_at_least(role, was))),
        };
        let is_kept = roles().any(|guard| is_as_strict(guard) && guard.on_every_path >= had.on_every_path);
        // Where several roles each open a path, a further one is a further way in.
        let is_further = |guard: &Guard| {
            guard.kind == GuardKind::Role
                && !guard.on_every_path
                && self.old.guards.iter().all(|it| it.role != guard.role)
        };
        let is_widened = !had.on_every_path && self.replacements().any(is_further);
        if had.kind != GuardKind::Role {
            return self.narrowing(had);
        }
        if is_kept && !is_widened {
            return None;
        }
        let successor = self.replacements().find(|guard| guard.kind != GuardKind::Role || !is_as_strict(guard));
        let is_applied_as_before = self.hurdle_of(had).is_some_and(|old| {
            self.now.obstacles.iter().any(|new| new.label == old.label && new.is_sure() && new.label != new.name)
        });
        let now = match successor {
            // The same role is still named, and its test now looks at the object too.
            Some(guard) if guard.kind == GuardKind::Object && is_applied_as_before => return None,
            Some(guard) => format!("{}, which bugb cannot show to be as strict", demand(guard)),
            None if had.on_every_path && roles().any(is_as_strict) => "it only on some paths".to_owned(),
            None => return None,
        };
        let message = format!("{} asked for {}, and now asks for {now}.", self.new.label(), demand(had));
        let fix = "Make sure that everyone whom the route now admits is meant to use it, or put the old guard back.";
        let flaw = missing_guard(
            AUTHORIZATION,
            self.new,
            Confidence::Medium,
            message.clone(),
            fix.to_owned(),
            self.guard_trace(had),
        );
        Some(flaw.doubted(DoubtKind::Removed, message))
    }

    /// A login or an object check that every request passed, and that some now go round.
    fn narrowing(&self, had: &Guard) -> Option<Flaw> {
        let alike = || self.new.guards.iter().filter(|guard| guard.kind == had.kind);
        let is_narrowed = had.on_every_path
            && alike().all(|guard| !guard.on_every_path && self.old.guards.iter().any(|old| is_same_test(old, guard)))
            && alike().any(|guard| is_same_test(guard, had))
            && self.replacements().next().is_none()
            && self.now.deeds == self.was.deeds;
        let rule = if had.kind == GuardKind::Object { "idor" } else { AUTHENTICATION };
        let message =
            is_narrowed.then(|| format!("{} now passes `{}` only on some paths.", self.new.label(), had.known_as()))?;
        let fix = "Make sure that no request can take the new path unless it is meant to.".to_owned();
        let flaw = missing_guard(rule, self.new, Confidence::Medium, message.clone(), fix, self.guard_trace(had));
        Some(flaw.doubted(DoubtKind::Removed, message))
    }

    fn guard_trace(&self, had: &Guard) -> Vec<Step> {
        let (name, test) = (had.known_as(), &had.test);
        self.trace(format!("the guard `{name}`, which was at {}:{}, {LOSS}", test.path, test.span.line))
    }
}

impl Guard {
    /// It may be about an object too, or it admits only those who may use everyone's.
    pub(super) fn may_stand_for_tie(&self) -> bool {
        self.kind == GuardKind::Object
            || self.is_about_record
            || self.role.is_empty()
            || admits_only_administrators(std::slice::from_ref(self))
    }
}

fn demand(guard: &Guard) -> String {
    match guard.kind {
        GuardKind::Role if !guard.role.is_empty() => format!("the role {}", guard.role),
        GuardKind::Role => format!("the role that `{}` tests", guard.name),
        _ => format!("the tie to an object that `{}` tests", guard.name),
    }
}

/// One named permission does not stand in for another, though an administrator's may.
fn may_cover(kept: &Guard, had: &Guard) -> bool {
    let are_named = had.kind == GuardKind::Role && !had.role.is_empty() && !kept.role.is_empty();
    !are_named || !had.on_every_path || kept.role == had.role || WORDS.overriding_role.matches(&kept.role)
}

/// Whether it is the same role, however it is spelled, or a higher one.
fn is_at_least(role: &str, other: &str) -> bool {
    words::words(role) == words::words(other)
        || words::rank_of_role(role).zip(words::rank_of_role(other)).is_some_and(|(own, theirs)| own > theirs)
}

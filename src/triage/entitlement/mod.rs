//! Whether an `@entitles` has effect. Too little granted is noise and too much hides a flaw, so doubt denies.

mod guard;
mod precedent;
mod proposal;
mod role;
mod writer;

use guard::{Fate, is_cited, is_in_file, resolve};
pub use guard::{citation_for, guards_of, place_of};
pub use proposal::{Draft, Review, propose};
pub use writer::Edit;

pub use super::ledger::Pin;
use super::ledger::{self, Ledger, Proposal, State};
use super::privilege::ANONYMOUS;
use super::{Measurement, Policy, Side};
use crate::analysis::Guard;
use crate::findings::Finding;
use crate::threats::{Citation, Claim, Entitlement, Kind, Level, Located, Problem, Threat, ThreatModel, normalise};

const OWNERSHIP: &str =
    "its threat is one of ownership: that a role may do something says nothing about whose object it is";

/// An entitlement, with everything that can be judged of it without a finding.
#[derive(Clone, Debug)]
pub struct Standing {
    pub located: Located,
    pub claim: Entitlement,
    /// The guard that it keeps to, changed or not.
    pub guard: Option<Guard>,
    /// That guard as it was when it was cited.
    pub pin: Option<Pin>,
    /// Why it has no effect on any finding.
    pub defects: Vec<Defect>,
    asset: Option<String>,
    threat: Option<Threat>,
    /// The actor's normalised id and name.
    actor: Vec<String>,
    /// The citation to write instead, when the guard has moved.
    moved_to: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Defect {
    pub kind: DefectKind,
    pub reason: String,
    pub suggestion: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DefectKind {
    Faulty,
    Stale,
    /// It may be stale, and this clone cannot tell.
    LacksHistory,
    /// Its guard lets in others than the actor. A probe can still show that only the actor succeeds.
    WeakGuard,
}

fn defect(reason: impl Into<String>, suggestion: impl Into<String>) -> Defect {
    Defect { kind: DefectKind::Faulty, reason: reason.into(), suggestion: suggestion.into() }
}

pub fn entitlements(model: &ThreatModel) -> impl Iterator<Item = (&Located, &Entitlement)> {
    model.annotations.iter().filter_map(|located| match located.claim() {
        Claim::Entitles(claim) => Some((located, claim)),
        _ => None,
    })
}

/// Whether two entitlements grant the same: the capability is only a label.
pub fn same_grant(one: &Entitlement, other: &Entitlement, model: &ThreatModel) -> bool {
    let same = |kind, one: &Option<String>, other: &Option<String>| {
        one.as_ref().zip(other.as_ref()).is_some_and(|(one, other)| model.same(kind, one, other))
    };
    model.same(Kind::Actor, &one.actor, &other.actor)
        && same(Kind::Asset, &one.asset, &other.asset)
        && same(Kind::Threat, &one.threat, &other.threat)
}

/// The annotation in `model` that is an earlier version of `located`.
pub fn earlier_version<'a>(located: &Located, now: &ThreatModel, model: &'a ThreatModel) -> Option<&'a Located> {
    let Claim::Entitles(claim) = located.claim() else { return None };
    let versions =
        entitlements(model).filter(|(_, old)| *old == claim || same_grant(old, claim, now)).map(|(old, _)| old);
    versions.max_by_key(|old| {
        let same_symbol = old.annotation.anchor.symbol == located.annotation.anchor.symbol;
        (
            old.text() == located.text(),
            Citation::first_in(old.text()) == Citation::first_in(located.text()),
            same_symbol,
        )
    })
}

/// Whether judging the entitlement calls for the commits in which it was written.
pub fn needs_history(located: &Located, side: Side) -> bool {
    let (Claim::Entitles(claim), Some(citation)) = (located.claim(), Citation::first_in(located.text())) else {
        return false;
    };
    let Some(pin) = Pin::split_from(located.text()).0 else { return true };
    let awaits_acceptance = |ledger| proposal_for(claim, ledger, side.model).and_then(Proposal::acceptance).is_none();
    side.records.ledger.as_ref().is_some_and(awaits_acceptance) || !file_holds(&citation, &pin, side)
}

fn proposal_for<'a>(claim: &Entitlement, ledger: &'a Ledger, model: &ThreatModel) -> Option<&'a Proposal> {
    ledger.proposals.iter().find(|proposal| same_grant(&proposal.claim(), claim, model))
}

fn file_holds(citation: &Citation, pin: &Pin, side: Side) -> bool {
    guards_of(side).iter().any(|guard| is_in_file(citation, guard) && Pin::of(guard).name == pin.name)
}

fn cited_file(text: &str) -> Option<String> {
    Citation::first_in(text).map(|citation| citation.file)
}

fn actor_names(actor: &str, model: &ThreatModel) -> Vec<String> {
    let declared = model.definition(Kind::Actor, actor).into_iter().flat_map(|it| it.id.iter().chain([&it.name]));
    declared.map(|name| normalise(name)).chain([normalise(actor)]).collect()
}

/// The words that may tell which of several guards is meant.
fn hints(actor: &[String], text: &str) -> Vec<String> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    words.map(normalise).chain(actor.iter().cloned()).collect()
}

impl Standing {
    /// The policy's `past`, and then `bases`, show what each guard tested when it was cited.
    pub fn of_all<'a>(side: Side, policy: &Policy<'a>, bases: &[Side<'a>]) -> Vec<Self> {
        let standing = |(located, claim)| {
            let id = ledger::id_of(claim);
            let own_past = policy.past.iter().filter(|(of, _)| *of == id).map(|(_, side)| side);
            let earlier: Vec<Side> = own_past.chain(bases).copied().collect();
            Self::new(located, claim, side, &earlier, policy.cut_short.contains(&id))
        };
        entitlements(side.model).map(standing).collect()
    }

    fn new(located: &Located, claim: &Entitlement, side: Side, earlier: &[Side], is_cut_short: bool) -> Self {
        let model = side.model;
        let mut standing = Self {
            located: located.clone(),
            claim: claim.clone(),
            guard: None,
            pin: None,
            defects: Vec::new(),
            asset: claim.asset.as_ref().map(|asset| model.canonical(Kind::Asset, asset)),
            threat: model.threat_of(located.claim()),
            actor: actor_names(&claim.actor, model),
            moved_to: None,
        };
        standing.check_claim(model);
        let ledger = side.records.ledger.as_ref();
        let proposal = ledger.and_then(|ledger| proposal_for(claim, ledger, model));
        match Citation::first_in(located.text()) {
            Some(citation) => standing.check_citation(&citation, proposal, side, earlier, is_cut_short),
            None => {
                let suggestion = standing.suggested_citation(side);
                standing.defects.push(defect("it cites no authorization code", suggestion));
            }
        }
        if let Some(ledger) = ledger {
            standing.check_ledger(ledger, proposal, side, earlier);
        }
        standing
    }

    fn check_citation(
        &mut self,
        citation: &Citation,
        proposal: Option<&Proposal>,
        side: Side,
        earlier: &[Side],
        is_cut_short: bool,
    ) {
        let guards = guards_of(side);
        let accepted = proposal.and_then(|proposal| proposal.acceptance()?.guard.clone());
        let is_pinned = accepted.is_some() || Pin::split_from(self.located.text()).0.is_some();
        let pin = accepted.clone().or_else(|| self.pin_in_history(side, earlier));
        self.check_guard(citation, pin.clone(), &guards);
        self.pin = pin.clone();
        let (Some(pin), Some(guard)) = (pin, self.guard.clone()) else { return };

        // A guard has moved only if it once was where the text says.
        let cites_the_same = |text: &str| cited_file(text).as_ref() == Some(&citation.file);
        let was_cited_in = |old: &Side| {
            earlier_version(&self.located, side.model, old.model).is_some_and(|version| cites_the_same(version.text()))
                && file_holds(citation, &pin, *old)
        };
        let was_accepted = accepted.is_some() && proposal.is_some_and(|proposal| cites_the_same(&proposal.rationale));
        if !is_in_file(citation, &guard) && !was_accepted && !earlier.iter().any(was_cited_in) {
            let reason = format!("it cites {}, which is not known to have ever held `{}`", citation.file, guard.name);
            self.defects.push(defect(reason, format!("cite {}", citation_for(&guard, &guards))));
            self.moved_to = None;
        }
        if is_cut_short && !is_pinned {
            let reason = "it may be stale: this clone does not show its history back to the commit that wrote it";
            let advice =
                format!("run `git fetch --unshallow`, or free it of history with `bugb entitle accept {}`", self.id());
            self.defects.push(Defect { kind: DefectKind::LacksHistory, ..defect(reason, advice) });
        }
        if let Some(reason) = role::mismatch(&guard, &self.actor, &guards, side.model) {
            let advice =
                "put the route behind the actor's own guard and cite that, or name the actor who really reaches it";
            self.defects.push(Defect { kind: DefectKind::WeakGuard, ..defect(reason, advice) });
        }
    }

    pub fn id(&self) -> String {
        ledger::id_of(&self.claim)
    }

    fn check_claim(&mut self, model: &ThreatModel) {
        if self.asset.is_none() || self.threat.is_none() {
            self.defects.push(defect("it does not name both an asset and a threat", "add `on ASSET against THREAT`"));
        }
        if model.definition(Kind::Actor, &self.claim.actor).is_none() {
            let advice = format!("add `{}`", proposal::actor_definition(&self.claim.actor));
            self.defects.push(defect(format!("no @actor declares {}", self.claim.actor), advice));
        }
        if self.threat.as_ref().is_some_and(Threat::is_ownership) {
            self.defects.push(defect(OWNERSHIP, "check the owner in the code, or record the risk with `bugb decide`"));
        }
    }

    fn check_ledger(&mut self, ledger: &Ledger, proposal: Option<&Proposal>, side: Side, earlier: &[Side]) {
        // Only a person's act takes the effect from an older entitlement. A damaged ledger may hold one.
        let is_undecided = proposal.is_none_or(|it| it.status == State::Proposed && it.history.is_empty());
        let is_damaged = side.records.problems.iter().any(|problem| problem.path == ledger::FILE);
        if is_undecided && !is_damaged && self.predates(&ledger.written_before, earlier) {
            return;
        }
        let reason = match proposal.map(|proposal| (proposal, proposal.acceptance())) {
            Some((it, Some(entry)))
                if entry.guard.is_some() || cited_file(&it.rationale) == cited_file(self.located.text()) =>
            {
                return;
            }
            Some((_, Some(_))) => "it cites other code than the proposal that was accepted".to_owned(),
            Some((proposal, None)) => {
                format!("nobody has accepted it in the ledger, where it is {}", proposal.standing())
            }
            None => "nobody has accepted it in the ledger, and it is not known to be older than that".to_owned(),
        };
        let id = proposal.map_or_else(|| self.id(), |proposal| proposal.id.clone());
        self.defects.push(defect(reason, format!("a person can run `bugb entitle accept {id}`")));
    }

    /// The guard as it was when it was first cited. Only a new pin renews that, or a citation of another guard:
    /// rewording the text or correcting its line does not.
    fn pin_in_history(&self, side: Side, earlier: &[Side]) -> Option<Pin> {
        let versions =
            earlier.iter().filter_map(|old| Some((earlier_version(&self.located, side.model, old.model)?, *old)));
        let (mut pin, mut last_cited): (Option<Pin>, Option<Citation>) = (None, None);
        for (version, side) in versions.chain([(&self.located, side)]) {
            let cited = Citation::first_in(version.text());
            if let (Some(written), _) = Pin::split_from(version.text()) {
                pin = Some(written);
            } else if let Some(citation) = cited.as_ref().filter(|_| pin.is_none() || cited != last_cited)
                && let Ok(guard) = resolve(citation, &hints(&self.actor, version.text()), &guards_of(side))
                && pin.as_ref().is_none_or(|pin| pin.name != Pin::of(guard).name)
            {
                pin = Some(Pin::of(guard));
            }
            last_cited = cited;
        }
        pin
    }

    fn check_guard(&mut self, citation: &Citation, pin: Option<Pin>, guards: &[&Guard]) {
        let Some(pin) = pin else {
            let meant = resolve(citation, &hints(&self.actor, self.located.text()), guards).err().unwrap_or_default();
            self.defects.push(unresolved(citation, &meant, guards));
            return;
        };
        let renew = format!("`bugb entitle review {0}` shows it, and `bugb entitle accept {0}` renews it", self.id());
        match pin.follow(citation, guards) {
            Fate::Unchanged(guard) => {
                self.moved_to = (!is_cited(citation, guard)).then(|| citation_for(guard, guards));
                self.guard = Some(guard.clone());
            }
            Fate::Changed(guard) => {
                let reason = format!(
                    "it is stale: what `{}` tests ({}) has changed since it was cited",
                    pin.name,
                    place_of(guard)
                );
                self.defects.push(Defect { kind: DefectKind::Stale, ..defect(reason, renew) });
                self.guard = Some(guard.clone());
            }
            Fate::Gone => {
                let reason = format!("it is stale: `{}`, which it cites, no longer guards any entry point", pin.name);
                self.defects.push(Defect {
                    kind: DefectKind::Stale,
                    ..defect(reason, "restore the guard, or remove the entitlement")
                });
            }
        }
    }

    fn suggested_citation(&self, side: Side) -> String {
        let mut named = side.findings.iter().filter(|finding| self.names(&finding.asset, &finding.known_threat()));
        match named.find_map(super::privilege::strongest_guard) {
            Some(guard) => format!("cite `{}` in its text: {}", guard.name, citation_for(guard, &guards_of(side))),
            None => "cite the guard in its text, as path/file.py:LINE".to_owned(),
        }
    }

    pub fn names(&self, asset: &str, threat: &Threat) -> bool {
        self.asset.as_deref() == Some(asset) && self.threat.as_ref().is_some_and(|named| named.matches(threat))
    }

    /// Why it is not effective for a finding that it names.
    pub fn obstacle(&self, finding: &Finding, measurement: Option<&Measurement>) -> Option<String> {
        self.obstacle_apart_from(None, finding, measurement)
    }

    /// Whether only the want of history keeps it from being effective for a finding that it names.
    pub fn awaits_history(&self, finding: &Finding, measurement: Option<&Measurement>) -> bool {
        self.defects.iter().any(|defect| defect.kind == DefectKind::LacksHistory)
            && self.obstacle_apart_from(Some(DefectKind::LacksHistory), finding, measurement).is_none()
    }

    fn obstacle_apart_from(
        &self,
        kind: Option<DefectKind>,
        finding: &Finding,
        probe: Option<&Measurement>,
    ) -> Option<String> {
        if finding.known_threat().is_ownership() {
            return Some(OWNERSHIP.to_owned());
        }
        let (weak, others): (Vec<&Defect>, Vec<_>) =
            self.defects.iter().partition(|it| it.kind == DefectKind::WeakGuard);
        match (others.iter().find(|defect| Some(defect.kind) != kind), &self.guard) {
            (None, Some(guard)) => {
                unproven_privilege(guard, weak.first().map(|it| &it.reason), &self.actor, finding, probe)
            }
            (defect, _) => Some(defect.map_or("it cites no guard", |defect| &defect.reason).to_owned()),
        }
    }

    pub fn cited_at(&self) -> Option<String> {
        self.guard.as_ref().map(place_of)
    }

    /// What it grants, in a sentence that a reviewer can disagree with.
    pub fn grant(&self) -> String {
        let guard = self.guard.as_ref().map(|guard| format!(", as `{}` checks at {}", guard.name, place_of(guard)));
        format!("{} is entitled to {}{}", self.claim.actor, self.claim.capability, guard.unwrap_or_default())
    }

    pub fn problems(&self) -> Vec<Problem> {
        let defects = self.defects.iter().map(|defect| {
            let code = if defect.kind == DefectKind::Stale { "stale-entitlement" } else { "ineffective-entitlement" };
            Problem::new(
                Level::Error,
                code,
                format!("this @entitles has no effect: {}", defect.reason),
                &defect.suggestion,
            )
        });
        let moved = self.moved_to.as_ref().zip(Citation::first_in(self.located.text())).map(|(place, old)| {
            Problem::new(
                Level::Warning,
                "moved-citation",
                "the guard that this cites has moved",
                format!("cite {place}"),
            )
            .correcting(old.raw, place)
        });
        defects.chain(moved).map(|problem| problem.at(&self.located.path, self.located.annotation.span)).collect()
    }
}

/// A citation that points at no guard, or at several.
fn unresolved(citation: &Citation, meant: &[&Guard], guards: &[&Guard]) -> Defect {
    let in_file = guards.iter().filter(|guard| is_in_file(citation, guard));
    let candidates: Vec<&&Guard> = if meant.is_empty() { in_file.collect() } else { meant.iter().collect() };
    let mut offers: Vec<String> =
        candidates.iter().map(|it| format!("{} (`{}`)", citation_for(it, guards), it.name)).collect();
    offers.sort();
    offers.dedup();
    offers.truncate(5);
    let reason = if meant.is_empty() { "is no guard that an entry point passes" } else { "could mean several guards" };
    let advice = if offers.is_empty() { "one that `bugb routes` lists".to_owned() } else { offers.join(" or ") };
    defect(format!("{} {reason}", citation.raw), format!("cite {advice}"))
}

/// Why it is not established that only the actor reaches the finding. `mismatch` says why the guard cannot show that.
fn unproven_privilege(
    guard: &Guard,
    mismatch: Option<&String>,
    actor: &[String],
    finding: &Finding,
    probe: Option<&Measurement>,
) -> Option<String> {
    if let Some(probe) = probe {
        let is_actor = |name: &String| !name.is_empty() && name != ANONYMOUS && actor.contains(&normalise(name));
        let as_actor = is_actor(&probe.role) || is_actor(&probe.profile);
        if as_actor && probe.least {
            return None;
        }
        // Identities are tried from the lowest up, so one that came after the actor's has no less privilege.
        let holds_role = !guard.role.is_empty() && normalise(&guard.role) == normalise(&probe.role);
        if !as_actor && !holds_role && !probe.exercised.iter().take_while(|name| **name != probe.profile).any(is_actor)
        {
            return Some(format!("a probe succeeded as {}, who is not that actor", probe.profile));
        }
    }
    if mismatch.is_some() {
        return mismatch.cloned();
    }
    let Some(entry) = &finding.entry else { return Some("no entry point is known to lead here".to_owned()) };
    let mut passed = finding.guards.iter().filter(|passed| Pin::of(passed) == Pin::of(guard)).peekable();
    let how = match passed.peek() {
        None => "does not pass",
        Some(_) => {
            if passed.any(|passed| passed.on_every_path) {
                return None;
            } else {
                "has a path that goes round"
            }
        }
    };
    Some(format!("{} {how} `{}` ({})", entry.label(), guard.name, place_of(guard)))
}

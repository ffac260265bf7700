//! Whether an `@entitles` has effect. Too little granted is noise and too much hides a flaw, so doubt denies.

mod guard;
mod proposal;
mod writer;

use guard::{Fate, citation_for, guards_of, is_cited, resolve};
pub use guard::{Pin, place_of};
pub use proposal::{Draft, Review, propose};
pub use writer::Edit;

use super::ledger::{self, Ledger, Proposal};
use super::privilege::ANONYMOUS;
use super::{Measurement, Side};
use crate::analysis::Guard;
use crate::findings::Finding;
use crate::model::{Citation, Claim, Entitlement, Kind, Level, Located, Problem, Threat, ThreatModel, normalise};

const OWNERSHIP: &str =
    "its threat is one of ownership: that a role may do something says nothing about whose object it is";

/// An entitlement, with everything that can be judged of it without a finding.
#[derive(Clone, Debug)]
pub struct Standing {
    pub located: Located,
    pub claim: Entitlement,
    /// The guard that it keeps to, changed or not.
    pub guard: Option<Guard>,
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
    pub stale: bool,
    pub reason: String,
    pub suggestion: String,
}

fn defect(reason: impl Into<String>, suggestion: impl Into<String>) -> Defect {
    Defect { stale: false, reason: reason.into(), suggestion: suggestion.into() }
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
    /// `past`, by entitlement, and then `bases` show what each guard tested when it was cited.
    pub fn of_all<'a>(side: Side, past: &[(&str, Side<'a>)], bases: &[Side<'a>]) -> Vec<Self> {
        let standing = |(located, claim)| {
            let id = ledger::id_of(claim);
            let own_past = past.iter().filter(|(of, _)| *of == id).map(|(_, side)| side);
            Self::new(located, claim, side, &own_past.chain(bases).copied().collect::<Vec<_>>())
        };
        entitlements(side.model).map(standing).collect()
    }

    fn new(located: &Located, claim: &Entitlement, side: Side, earlier: &[Side]) -> Self {
        let model = side.model;
        let mut standing = Self {
            located: located.clone(),
            claim: claim.clone(),
            guard: None,
            defects: Vec::new(),
            asset: claim.asset.as_ref().map(|asset| model.canonical(Kind::Asset, asset)),
            threat: model.threat_of(located.claim()),
            actor: actor_names(&claim.actor, model),
            moved_to: None,
        };
        standing.check_claim(model);
        let proposal = side.records.ledger.as_ref().and_then(|ledger| standing.check_ledger(ledger, model));
        match Citation::first_in(located.text()) {
            Some(citation) => {
                let accepted = proposal.and_then(|proposal| proposal.acceptance()?.guard.clone());
                let pin = accepted.or_else(|| standing.pin_in_history(side, earlier));
                standing.check_guard(&citation, pin, &guards_of(side));
            }
            None => {
                let suggestion = standing.suggested_citation(side);
                standing.defects.push(defect("it cites no authorization code", suggestion));
            }
        }
        standing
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

    /// The accepted proposal behind it.
    fn check_ledger<'a>(&mut self, ledger: &'a Ledger, model: &ThreatModel) -> Option<&'a Proposal> {
        let proposal = ledger.proposals.iter().find(|proposal| same_grant(&proposal.claim(), &self.claim, model));
        let cited_file = |text: &str| Citation::first_in(text).map(|citation| citation.file);
        let reason = match proposal.map(|proposal| (proposal, proposal.acceptance())) {
            Some((it, Some(entry)))
                if entry.guard.is_some() || cited_file(&it.rationale) == cited_file(self.located.text()) =>
            {
                return proposal;
            }
            Some((_, Some(_))) => "it cites other code than the proposal that was accepted".to_owned(),
            Some((proposal, None)) => {
                format!("nobody has accepted it in the ledger, where it is {}", proposal.standing())
            }
            None => "the project keeps a ledger, and nobody has accepted it there".to_owned(),
        };
        let id = proposal.map_or_else(|| self.id(), |proposal| proposal.id.clone());
        self.defects.push(defect(reason, format!("a person can run `bugb entitle accept {id}`")));
        None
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
                self.defects.push(Defect { stale: true, ..defect(reason, renew) });
                self.guard = Some(guard.clone());
            }
            Fate::Gone => {
                let reason = format!("it is stale: `{}`, which it cites, no longer guards any entry point", pin.name);
                self.defects
                    .push(Defect { stale: true, ..defect(reason, "restore the guard, or remove the entitlement") });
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
        if finding.known_threat().is_ownership() {
            return Some(OWNERSHIP.to_owned());
        }
        match (self.defects.first(), &self.guard) {
            (None, Some(guard)) => unproven_privilege(guard, &self.actor, finding, measurement),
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
            let code = if defect.stale { "stale-entitlement" } else { "ineffective-entitlement" };
            Problem::new(
                Level::Error,
                code,
                format!("this @entitles has no effect: {}", defect.reason),
                &defect.suggestion,
            )
        });
        let moved = self.moved_to.as_ref().map(|place| {
            Problem::new(
                Level::Warning,
                "moved-citation",
                "the guard that this cites has moved",
                format!("cite {place}"),
            )
        });
        defects.chain(moved).map(|problem| problem.at(&self.located.path, self.located.annotation.span)).collect()
    }
}

/// A citation that points at no guard, or at several.
fn unresolved(citation: &Citation, meant: &[&Guard], guards: &[&Guard]) -> Defect {
    let whole_file = Citation { line: None, ..citation.clone() };
    let in_file = guards.iter().filter(|guard| is_cited(&whole_file, guard));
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

/// Why it is not established that only the actor reaches the finding.
fn unproven_privilege(
    guard: &Guard,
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

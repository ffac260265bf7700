//! The ledger of entitlement proposals, in GuardLink's format. Fields that bugb does not know are kept.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::damaged::Damaged;
use crate::threats::{Citation, Entitlement, normalise};

pub const FILE: &str = ".guardlink/entitlement-proposals.json";
const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    #[serde(default = "version")]
    version: Value,
    pub proposals: Vec<Proposal>,
    /// The entitlements that were in the source when bugb began this ledger. They need no accepting.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub written_before: Vec<Precedent>,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Precedent {
    pub id: String,
    /// The name of the guard that it cited.
    pub guard: String,
}

fn version() -> Value {
    VERSION.to_string().into()
}

impl Default for Ledger {
    fn default() -> Self {
        Self { version: version(), proposals: Vec::new(), written_before: Vec::new(), unknown: Map::new() }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    #[default]
    Proposed,
    Accepted,
    Rejected,
    Deferred,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Proposal {
    #[serde(default)]
    pub id: String,
    pub actor: String,
    pub capability: String,
    #[serde(default)]
    pub canonical_capability: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub asset: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub threat: Option<String>,
    #[serde(default)]
    pub rationale: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub citation: Option<Cited>,
    /// It cites nothing. This is written for GuardLink, and never trusted.
    #[serde(default)]
    pub inert: bool,
    pub target: Target,
    #[serde(default)]
    pub proposed_by: String,
    #[serde(default)]
    pub proposed_at: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub updated_at: Option<String>,
    #[serde(default)]
    pub status: State,
    #[serde(default)]
    pub warnings: Vec<String>,
    /// The latest of `history`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decision: Option<Entry>,
    #[serde(default)]
    pub history: Vec<Entry>,
    /// The hex part of the finding that it was proposed for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finding: Option<String>,
    /// The cited guard, as it was when this was proposed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub guard: Option<Pin>,
    /// That guard's test when this was proposed or last accepted, for a reviewer to compare.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub guard_test: Option<GuardTest>,
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GuardTest {
    /// That of the guard's pin.
    pub digest: String,
    pub role: String,
    pub code: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cited {
    #[serde(flatten)]
    pub citation: Citation,
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

/// Where the annotation is to be written.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Target {
    pub file: String,
    pub line: u32,
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

/// A person's decision on a proposal.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub status: State,
    pub by: String,
    #[serde(default)]
    pub at: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub written_to: Option<String>,
    /// The cited guard, as it was when the person accepted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub guard: Option<Pin>,
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

/// The same claim always has the same id, in GuardLink's tool too.
pub fn id_of(claim: &Entitlement) -> String {
    let actor = normalise(&claim.actor);
    match (&claim.asset, &claim.threat) {
        (Some(asset), Some(threat)) => format!("ent-{actor}.{}.{}", normalise(asset), normalise(threat)),
        _ => format!("ent-{actor}.{}", normalise(&claim.capability)),
    }
}

impl Ledger {
    pub fn after(written_before: Vec<Precedent>) -> Self {
        Self { written_before, ..Self::default() }
    }

    pub fn parse(text: &str) -> Result<Self, Damaged> {
        Damaged::unless_merged(FILE, text)?;
        let damaged = |error: serde_json::Error| Damaged::new(FILE, error.line(), error.to_string());
        // The version comes first, since a newer ledger's fields would otherwise be reported as damage.
        let stated =
            serde_json::from_str::<Value>(text).map_err(damaged)?.get("version").cloned().unwrap_or_else(version);
        let major = stated.to_string().trim_matches('"').split('.').next().and_then(|major| major.parse::<u32>().ok());
        if major.is_none_or(|major| major > VERSION) {
            let reason = format!("it has version {stated}, and this bugb reads up to {VERSION}: upgrade bugb");
            return Err(Damaged::new(FILE, 1, reason));
        }
        let mut ledger: Self = serde_json::from_str(text).map_err(damaged)?;
        for proposal in ledger.proposals.iter_mut().filter(|proposal| proposal.id.is_empty()) {
            proposal.id = id_of(&proposal.claim());
        }
        Ok(ledger)
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a ledger has only string keys") + "\n"
    }

    pub fn get(&self, id: &str) -> Option<&Proposal> {
        self.proposals.iter().find(|proposal| proposal.id == id)
    }

    /// Stores `proposal`, with a person's decision on it.
    pub fn record(&mut self, mut proposal: Proposal, entry: Entry) -> &Proposal {
        proposal.status = entry.status;
        proposal.updated_at = Some(entry.at.clone());
        proposal.history.push(entry.clone());
        proposal.decision = Some(entry);
        let index = self.proposals.iter().position(|old| old.id == proposal.id).unwrap_or(self.proposals.len());
        self.proposals.splice(index..self.proposals.len().min(index + 1), [proposal]);
        &self.proposals[index]
    }

    /// Adds a proposal, or replaces the undecided one of the same claim and keeps its history.
    pub fn file(&mut self, proposal: Proposal) -> Result<(), AlreadyDecided> {
        let Some(old) = self.proposals.iter_mut().find(|old| old.id == proposal.id) else {
            self.proposals.push(proposal);
            return Ok(());
        };
        if matches!(old.status, State::Accepted | State::Rejected) {
            return Err(AlreadyDecided { id: proposal.id, standing: old.standing() });
        }
        let Proposal { proposed_at, history, unknown, target, .. } = std::mem::take(old);
        let updated_at = Some(proposal.proposed_at.clone());
        let target = Target { unknown: target.unknown, ..proposal.target };
        *old = Proposal { proposed_at, updated_at, history, unknown, target, ..proposal };
        Ok(())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{id} was {standing}; only a person can change that, with `bugb entitle accept`, `reject` or `defer`")]
pub struct AlreadyDecided {
    id: String,
    standing: String,
}

impl Proposal {
    pub fn claim(&self) -> Entitlement {
        let Self { actor, capability, asset, threat, .. } = self.clone();
        Entitlement { actor, capability, asset, threat }
    }

    /// The act by which a named person accepted it, while that stands.
    pub fn acceptance(&self) -> Option<&Entry> {
        let accepts = |entry: &&Entry| entry.status == State::Accepted && !entry.by.trim().is_empty();
        self.decision.as_ref().filter(accepts).filter(|_| self.status == State::Accepted)
    }

    /// Such as `rejected by Ada on 2030-03-01`.
    pub fn standing(&self) -> String {
        let state = format!("{:?}", self.status).to_lowercase();
        match &self.decision {
            Some(entry) if self.status != State::Proposed => format!("{state} by {} on {}", entry.by, entry.at),
            _ => format!("proposed by {} on {}", self.proposed_by, self.proposed_at),
        }
    }
}

/// A guard as it was when someone vouched for it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pin {
    pub name: String,
    /// Of what it tests.
    pub digest: String,
}

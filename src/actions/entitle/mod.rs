//! Proposing an entitlement, and a person's decision on one.

mod accept;
mod review;

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};

use crate::pipeline::{Outcome, Pipeline, Request};
use crate::repo::Workspace;
use crate::syntax::secrets::redact;
use crate::threats::{Claim, one_line, written};
use crate::triage::decision::is_a_reason;
use crate::triage::entitlement::{self, DefectKind, Draft, Standing, same_grant};
use crate::triage::ledger::{self, Entry, Precedent, Proposal, State};
use crate::triage::store::Store;
use crate::triage::{self, today};

/// What was written, for whoever asked. It quotes the project, so it is not yet safe to show.
pub struct Receipt {
    pub lines: Vec<String>,
    /// Consequences that were not asked for.
    pub notes: Vec<String>,
}

/// The working tree's entitlements, wherever they are recorded.
pub struct Desk {
    outcome: Outcome,
    standings: Vec<Standing>,
    /// The ledger's, then one for each annotation that the ledger does not have.
    pub proposals: Vec<Proposal>,
}

impl Desk {
    pub fn open(pipeline: &Pipeline, request: &Request) -> Result<Self> {
        let outcome = pipeline.run(request)?;
        let (tip, records) = (&outcome.tip, &outcome.tip.records);
        if let Some(damage) = records.problems.iter().find(|problem| problem.path == ledger::FILE) {
            bail!(
                "{}:{}: {}\nIt was left as it is: {}",
                damage.path,
                damage.span.line,
                damage.message,
                damage.suggestion
            );
        }
        let standings = triage::standings(tip.side(), &[], &outcome.triage_policy());
        let mut proposals = records.ledger.iter().flat_map(|ledger| ledger.proposals.clone()).collect::<Vec<_>>();
        for standing in &standings {
            if !proposals
                .iter()
                .any(|it| it.id == standing.id() || same_grant(&it.claim(), &standing.claim, &tip.model))
            {
                proposals.push(Proposal::of_annotation(standing));
            }
        }
        Ok(Self { outcome, standings, proposals })
    }

    pub fn find(&self, id: &str) -> Result<&Proposal> {
        let starts =
            |proposal: &&Proposal| proposal.id.starts_with(id) || proposal.id.starts_with(&format!("ent-{id}"));
        let fitting: Vec<&Proposal> = self.proposals.iter().filter(starts).collect();
        match (fitting.iter().find(|proposal| proposal.id == id), fitting.as_slice()) {
            (Some(proposal), _) | (None, [proposal]) => Ok(proposal),
            (None, []) => bail!("no proposal has the id {id}: see `bugb entitle list`"),
            (None, _) => bail!("{} proposals have an id that starts like {id}, so give more of it", fitting.len()),
        }
    }

    pub fn in_ledger(&self, proposal: &Proposal) -> bool {
        self.outcome.tip.records.ledger.as_ref().is_some_and(|ledger| ledger.get(&proposal.id).is_some())
    }

    /// Its annotation in the source; of several, the one in the worst state.
    pub fn standing(&self, proposal: &Proposal) -> Option<&Standing> {
        let is_its = |it: &&Standing| {
            it.id() == proposal.id || same_grant(&it.claim, &proposal.claim(), &self.outcome.tip.model)
        };
        self.standings.iter().filter(is_its).max_by_key(|standing| standing.defects.len())
    }

    /// A proposal with its outcome, as data.
    pub fn record(&self, it: &Proposal) -> Value {
        let at = self.standing(it).map(|standing| standing.located.at());
        json!({"id": it.id, "status": self.state(it), "effect": self.effect(it), "annotation_at": at, "actor": it.actor,
               "capability": it.capability, "asset": it.asset, "threat": it.threat, "rationale": it.rationale,
               "history": it.history})
    }

    /// `None` for an annotation that is in no ledger.
    pub fn state(&self, proposal: &Proposal) -> Option<State> {
        self.in_ledger(proposal).then_some(proposal.status)
    }

    pub fn is_shielded(&self, proposal: &Proposal) -> bool {
        let located = self.standing(proposal).map(|standing| &standing.located);
        located.is_some_and(|it| self.outcome.tip.model.is_shielded(&it.path, it.annotation.span.line))
    }

    /// What the annotation does now: `none`, `in-force`, `stale` or `ineffective`.
    pub fn effect(&self, proposal: &Proposal) -> &'static str {
        match self.standing(proposal).map(|standing| standing.defects.as_slice()) {
            None => "none",
            Some([]) => "in-force",
            Some(defects) if defects.iter().any(|defect| defect.kind == DefectKind::Stale) => "stale",
            Some(_) => "ineffective",
        }
    }
}

/// Files a proposal in the ledger.
pub fn propose(workspace: &Workspace, outcome: &Outcome, draft: &Draft) -> Result<(Proposal, Receipt)> {
    let mut proposal = entitlement::propose(outcome.tip.side(), draft)?;
    proposal.guard_test = proposal.guard.as_ref().and_then(|pin| review::test_in(pin, &outcome.tip));
    Store::lock(workspace)?.update_ledger(precedents(outcome), |ledger| Ok(ledger.file(proposal.clone())?))?;
    let lines = vec![
        format!("Proposed {} in {}:", proposal.id, ledger::FILE),
        format!("  {}", written(&Claim::Entitles(proposal.claim()), Some(&proposal.rationale))),
        "It grants nothing yet.".to_owned(),
    ];
    let notes = proposal.warnings.iter().cloned().chain(new_ledger_note(outcome)).collect();
    Ok((proposal, Receipt { lines, notes }))
}

fn precedents(outcome: &Outcome) -> Vec<Precedent> {
    let standings = triage::standings(outcome.tip.side(), &[], &outcome.triage_policy());
    standings.iter().filter_map(Standing::as_precedent).collect()
}

fn new_ledger_note(outcome: &Outcome) -> Option<String> {
    let matters =
        outcome.tip.records.ledger.is_none() && entitlement::entitlements(&outcome.tip.model).next().is_some();
    let note = "the project now keeps a ledger, so each @entitles that is written from now on needs accepting there";
    matters.then(|| note.to_owned())
}

/// A person's decision, as the ledger records it.
pub fn entry(status: State, by: String, reason: Option<&str>) -> Result<Entry> {
    let note = reason.map(|reason| redact(&one_line(reason)).into_owned()).filter(|note| is_a_reason(note));
    ensure!(note.is_some() || status != State::Rejected, "--reason must say why, in words");
    Ok(Entry { status, by, at: today().to_string(), note, ..Entry::default() })
}

/// Accepts, rejects or defers the proposal that `id` names.
pub fn decide(pipeline: &Pipeline, request: &Request, id: &str, entry: Entry) -> Result<Receipt> {
    // The lock comes first, so that no other writer moves the lines that the analysis names.
    let store = Store::lock(pipeline.workspace())?;
    let desk = Desk::open(pipeline, request)?;
    let proposal = desk.find(id)?;
    if entry.status == State::Accepted {
        return Ok(Receipt { lines: accept::run(&desk, &store, proposal, entry)?, notes: Vec::new() });
    }
    let decided = store
        .update_ledger(precedents(&desk.outcome), |ledger| Ok(ledger.record(proposal.clone(), entry).standing()))?;
    let idle = |it: &Standing| format!("the @entitles at {} has no effect now, and can be removed", it.located.at());
    Ok(Receipt {
        lines: vec![format!("{} is {decided}. Commit {}.", proposal.id, ledger::FILE)],
        notes: desk.standing(proposal).map(idle).into_iter().chain(new_ledger_note(&desk.outcome)).collect(),
    })
}

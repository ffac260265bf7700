//! Proposing an entitlement, and showing a person what accepting it would do.

use anyhow::{Context, Result, bail};

use super::guard::{Fate, citation_for, guards_of, resolve};
use super::{DefectKind, Pin, Standing, actor_names, hints, role, unproven_privilege, unresolved};
use crate::analysis::Guard;
use crate::findings::{Finding, Seats, module_path};
use crate::syntax::secrets::redact;
use crate::threats::{Anchor, Annotation, Citation, Claim, Definition, Entitlement, FileModel, Kind, Located, Rating};
use crate::threats::{ThreatModel, normalise, one_line, written};
use crate::triage::decision::is_a_reason;
use crate::triage::ledger::{self, Cited, Proposal, Target};
use crate::triage::privilege::strongest_guard;
use crate::triage::{Cover, Policy, Side, today};

/// What a person or an agent asks for. The finding supplies whatever is left out.
#[derive(Clone, Debug, Default)]
pub struct Draft<'a> {
    pub finding: Option<&'a Finding>,
    pub actor: String,
    pub capability: String,
    pub asset: Option<String>,
    pub threat: Option<String>,
    /// Why it is by design. If it cites no guard, the finding's strongest is cited.
    pub rationale: String,
    /// The file and line above which the annotation is to stand.
    pub target: Option<(String, u32)>,
    pub by: String,
}

/// A proposal for the ledger. It grants nothing until a person accepts it.
pub fn propose(side: Side, draft: &Draft) -> Result<Proposal> {
    let claim = claim_of(draft, side)?;
    let mut named = side.findings.iter().filter(|finding| names(&claim, &finding.asset, finding, side.model));
    let finding = draft.finding.or_else(|| named.find(|finding| strongest_guard(finding).is_some()));
    refuse_ownership(&claim, finding, side.model)?;

    let guards = guards_of(side);
    let mut rationale = redact(&one_line(&draft.rationale)).into_owned();
    if !is_a_reason(&rationale) {
        bail!("a proposal needs a reason, in words");
    }
    if Citation::first_in(&rationale).is_none() {
        let guard = finding.and_then(strongest_guard).context(
            "there is no guard to cite: no finding of this kind lies behind one on every path. \
             Add the guard first, or record the risk with `bugb decide`",
        )?;
        rationale = format!("{}. Checked at {}", rationale.trim_end_matches('.'), citation_for(guard, &guards));
    }
    let citation = Citation::first_in(&rationale).context("the guard's path cannot be written as a citation")?;
    let guard = cited_guard(&citation, &claim, &rationale, finding, side)?;

    let route = finding.and_then(|finding| finding.entry.as_ref()).map(|entry| &entry.registration);
    let target = draft.target.clone().or_else(|| route.map(|route| (route.path.clone(), route.span.line)));
    let (file, line) = target.context("say where the annotation is to stand, as FILE:LINE")?;
    Ok(Proposal {
        target: Target { file, line, ..Target::default() },
        finding: finding.filter(|_| draft.target.is_none()).map(|finding| finding.identity.hex.clone()),
        guard: Some(Pin::of(guard)),
        warnings: role::mismatch(guard, &actor_names(&claim.actor, side.model), &guards, side.model)
            .into_iter()
            .collect(),
        ..Proposal::of_claim(&claim, &rationale, &draft.by)
    })
}

impl Proposal {
    fn of_claim(claim: &Entitlement, rationale: &str, by: &str) -> Self {
        let Entitlement { actor, capability, asset, threat } = claim.clone();
        let mut proposal = Self {
            id: ledger::id_of(claim),
            canonical_capability: normalise(&capability),
            proposed_by: one_line(by),
            proposed_at: today().to_string(),
            actor,
            capability,
            asset,
            threat,
            ..Self::default()
        };
        proposal.set_rationale(rationale);
        proposal
    }

    /// For an annotation that was written by hand.
    pub fn of_annotation(standing: &Standing) -> Self {
        let located = &standing.located;
        let target = Target { file: located.path.clone(), line: located.annotation.span.line, ..Target::default() };
        Self { target, ..Self::of_claim(&standing.claim, Pin::split_from(located.text()).1, "unknown") }
    }

    pub fn set_rationale(&mut self, rationale: &str) {
        let unknown = self.citation.take().map(|cited| cited.unknown).unwrap_or_default();
        self.citation = Citation::first_in(rationale).map(|citation| Cited { citation, unknown });
        self.inert = self.citation.is_none();
        self.rationale = rationale.to_owned();
    }
}

/// The declared asset that covers a finding. An annotation above its route brings the finding under that.
fn declared_asset(finding: &Finding, side: Side) -> Option<String> {
    let seats = Seats::of(side.model, side.entry_points);
    Cover { model: side.model, seats: &seats }.of_finding(finding).filter(|_| finding.entry.is_some())
}

fn claim_of(draft: &Draft, side: Side) -> Result<Entitlement> {
    let model = side.model;
    let by_id = |kind, name: &str| model.reference(kind, &one_line(name));
    let declared = || declared_asset(draft.finding.filter(|_| draft.target.is_none())?, side);
    let asset = draft.asset.clone().or_else(declared).or_else(|| Some(draft.finding?.asset.clone()));
    let threat =
        draft.threat.clone().or_else(|| draft.finding.map(|it| model.name_for(&it.known_threat(), &it.threat)));
    let (asset, threat) = asset.zip(threat).context("name a finding's key, or both an asset and a threat")?;
    let claim = Entitlement {
        actor: by_id(Kind::Actor, &draft.actor),
        capability: draft.capability.clone(),
        asset: Some(by_id(Kind::Asset, &asset)),
        threat: Some(by_id(Kind::Threat, &threat)),
    };
    must_read_back(&claim)?;
    Ok(claim)
}

/// Keeps anything but one well-formed annotation out of the source.
fn must_read_back(claim: &Entitlement) -> Result<()> {
    let claim = Claim::Entitles(claim.clone());
    let line = written(&claim, None);
    match FileModel::of_text(".gal", &line).annotations.as_slice() {
        [read] if read.claim == claim && line == one_line(&line) => Ok(()),
        _ => bail!("`{line}` is no annotation: the capability must be one word, such as choose-export-path"),
    }
}

fn refuse_ownership(claim: &Entitlement, finding: Option<&Finding>, model: &ThreatModel) -> Result<()> {
    let threat = claim.threat.as_deref().unwrap_or_default();
    if model.threat(threat).is_ownership() || finding.is_some_and(|finding| finding.known_threat().is_ownership()) {
        bail!(
            "{threat} is a question of ownership, which no entitlement can answer: that a role may do something says \
             nothing about whose object it is. Check the owner in the code, or record the risk with `bugb decide`"
        );
    }
    Ok(())
}

fn names(claim: &Entitlement, asset: &str, finding: &Finding, model: &ThreatModel) -> bool {
    claim.asset.as_ref().is_some_and(|named| model.same(Kind::Asset, named, asset))
        && claim.threat.as_ref().is_some_and(|threat| model.threat(threat).matches(&finding.known_threat()))
}

/// The finding's own guards come first, since one line can apply several.
fn cited_guard<'a>(
    citation: &Citation,
    claim: &Entitlement,
    text: &str,
    finding: Option<&'a Finding>,
    side: Side<'a>,
) -> Result<&'a Guard> {
    let (hints, guards) = (hints(&actor_names(&claim.actor, side.model), text), guards_of(side));
    let own: Vec<&Guard> = finding.iter().flat_map(|finding| &finding.guards).collect();
    resolve(citation, &hints, &own).or_else(|_| resolve(citation, &hints, &guards)).map_err(|meant| {
        let defect = unresolved(citation, &meant, &guards);
        anyhow::anyhow!("{}: {}", defect.reason, defect.suggestion)
    })
}

pub(super) fn actor_definition(actor: &str) -> Claim {
    let id = actor.strip_prefix('#').filter(|id| !id.contains('.'));
    let name = id.unwrap_or(actor).to_owned();
    Claim::Define(Definition { kind: Kind::Actor, name, id: id.map(str::to_owned), rating: Rating::default() })
}

/// What accepting a proposal would do, to the code as it is now.
pub struct Review<'a> {
    pub claim: Entitlement,
    pub guard: Guard,
    /// The guard tests something else than when it was cited.
    pub guard_changed: bool,
    /// The guard as it was then.
    pub cited: Option<Pin>,
    /// The annotation, if it is in the source already.
    pub existing: Option<Located>,
    /// The file and line of the annotation, or of the code that it is to stand above.
    pub target: (String, u32),
    /// The reason as it will be written, with the guard's present place as its citation.
    pub rationale: String,
    /// The `@actor` that has to be written too.
    pub new_actor: Option<Claim>,
    /// Every finding that it names, with the reason if it would not be lifted.
    pub findings: Vec<(&'a Finding, Option<String>)>,
}

impl<'a> Review<'a> {
    /// `anchor` tells what an annotation above a line of a file would speak of. An error says why it cannot be accepted.
    pub fn new(
        proposal: &Proposal,
        existing: Option<&Standing>,
        side: Side<'a>,
        policy: &Policy,
        anchor: impl Fn(&str, u32) -> Anchor,
    ) -> Result<Self> {
        let mut claim = proposal.claim();
        must_read_back(&claim)?;
        refuse_ownership(&claim, None, side.model)?;
        if claim.asset.is_none() || claim.threat.is_none() {
            bail!("it does not name both an asset and a threat, so it could have no effect");
        }
        let text = existing.map_or(proposal.rationale.as_str(), |standing| Pin::split_from(standing.located.text()).1);
        let citation =
            Citation::first_in(text).context("it cites no guard: add one to its text, as path/file.py:LINE")?;
        let (guard, guard_changed) = present_guard(proposal, existing, &citation, text, side)?;

        let proposed_for =
            side.findings.iter().find(|finding| Some(&finding.identity.hex) == proposal.finding.as_ref());
        // The model may have gained an asset for this code since the proposal was made.
        let is_undeclared = |asset: &String| side.model.definition(Kind::Asset, asset).is_none();
        let named_by_default = |it: &&Finding| claim.asset.as_ref() == Some(&module_path(&it.place.path));
        if existing.is_none()
            && claim.asset.as_ref().is_some_and(is_undeclared)
            && let Some(asset) = proposed_for.filter(named_by_default).and_then(|it| declared_asset(it, side))
        {
            claim.asset = Some(side.model.reference(Kind::Asset, &asset));
        }
        let target = match (existing, proposed_for.and_then(|finding| finding.entry.as_ref())) {
            (Some(standing), _) => (standing.located.path.clone(), standing.located.annotation.span.line),
            (None, Some(entry)) => (entry.registration.path.clone(), entry.registration.span.line),
            (None, None) => (proposal.target.file.clone(), proposal.target.line),
        };
        let mut review = Self {
            rationale: one_line(&text.replacen(&citation.raw, &citation_for(&guard, &guards_of(side)), 1)),
            new_actor: side
                .model
                .definition(Kind::Actor, &claim.actor)
                .is_none()
                .then(|| actor_definition(&claim.actor)),
            existing: existing.map(|standing| standing.located.clone()),
            cited: existing.map_or_else(|| proposal.guard.clone(), |standing| standing.pin.clone()),
            findings: Vec::new(),
            claim,
            guard,
            guard_changed,
            target,
        };
        review.findings = review.named_findings(side, policy, anchor);
        Ok(review)
    }

    /// A new annotation names an asset, so it may itself bring findings under that.
    fn named_findings(
        &self,
        side: Side<'a>,
        policy: &Policy,
        anchor: impl Fn(&str, u32) -> Anchor,
    ) -> Vec<(&'a Finding, Option<String>)> {
        let (path, line) = self.target.clone();
        let added = self.existing.is_none().then(|| {
            let claim = Claim::Entitles(self.claim.clone());
            let annotation =
                Annotation { claim, description: None, span: Default::default(), anchor: anchor(&path, line) };
            Located { path, annotation }
        });
        let model = side.model.with_annotations(side.model.annotations.iter().cloned().chain(added).collect());
        let actor = actor_names(&self.claim.actor, &model);
        let seats = Seats::of(&model, side.entry_points);
        let named = side.findings.iter().filter(|finding| {
            let asset = seats.asset_of(&model, finding);
            names(&self.claim, asset.as_ref().unwrap_or(&finding.asset), finding, &model)
        });
        let mismatch = role::mismatch(&self.guard, &actor, &guards_of(side), &model);
        let obstacle = |finding: &Finding| {
            let probe = policy.measurements.get(&finding.identity.hex);
            match finding.known_threat().is_ownership() {
                true => Some(super::OWNERSHIP.to_owned()),
                false => unproven_privilege(&self.guard, mismatch.as_ref(), &actor, finding, probe),
            }
        };
        named.map(|finding| (finding, obstacle(finding))).collect()
    }
}

/// The guard that a proposal cites, and whether it has changed since.
fn present_guard(
    proposal: &Proposal,
    existing: Option<&Standing>,
    citation: &Citation,
    text: &str,
    side: Side,
) -> Result<(Guard, bool)> {
    if let Some((standing, guard)) = existing.and_then(|standing| Some((standing, standing.guard.clone()?))) {
        return Ok((guard, standing.defects.iter().any(|defect| defect.kind == DefectKind::Stale)));
    }
    Ok(match proposal.guard.as_ref().map(|pin| pin.follow(citation, &guards_of(side))) {
        Some(Fate::Unchanged(guard)) => (guard.clone(), false),
        Some(Fate::Changed(guard)) => (guard.clone(), true),
        gone => {
            let guard = cited_guard(citation, &proposal.claim(), text, None, side)?;
            (guard.clone(), gone.is_some() || existing.is_some())
        }
    })
}

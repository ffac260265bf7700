//! Gathers what a project's records say of one finding.

use std::borrow::Cow;
use std::rc::Rc;

use super::decision::{self, Decision, Ruling};
use super::entitlement::Standing;
use super::{
    Base, Cover, EarlierReport, Excluded, Exclusion, Lift, LiftKind, Measurement, Policy, Records, Side, trust,
};
use crate::analysis::Confidence;
use crate::config::Patterns;
use crate::findings::{Finding, Reach, Seats, Status};
use crate::threats::{Claim, Kind, Located, Threat, ThreatModel, one_line};

/// One side's records, made ready for all of its findings.
pub struct Assessor<'a> {
    pub side: Side<'a>,
    pub policy: &'a Policy<'a>,
    /// Under `--policy-from`, these three hold only what that revision holds too.
    pub model: Cow<'a, ThreatModel>,
    pub records: &'a Records,
    pub exclusions: Option<&'a [Exclusion]>,
    pub entitlements: Vec<Standing>,
    decisions: Vec<Option<&'a Decision>>,
    excluded_paths: Vec<(&'a Exclusion, Patterns)>,
    /// Of `model`, and of the side's own model.
    seats: Rc<Seats<'a>>,
    own_seats: Rc<Seats<'a>>,
}

impl<'a> Assessor<'a> {
    pub fn new(side: Side<'a>, bases: &[Base<'a>], policy: &'a Policy<'a>) -> Self {
        let authority = policy.trusted.unwrap_or(side);
        let model =
            policy.trusted.map_or(Cow::Borrowed(side.model), |trusted| Cow::Owned(trust::vouched(side, trusted)));
        let recent =
            policy.trusted.map_or_else(|| bases.iter().map(|base| base.side).collect(), |trusted| vec![trusted]);
        let judged = Side { model: &model, records: authority.records, ..side };
        let entitlements = Standing::of_all(judged, policy, &recent);
        let patterns = |exclusion: &'a Exclusion| match &exclusion.target {
            Excluded::Path(path) => Some((exclusion, Patterns::try_from(vec![path.clone()]).ok()?)),
            Excluded::Asset(_) => None,
        };
        let own_seats = Rc::new(Seats::of(side.model, side.entry_points));
        Self {
            seats: policy.trusted.map_or_else(|| own_seats.clone(), |_| Seats::of(&model, side.entry_points).into()),
            own_seats,
            decisions: decision::assign(&authority.records.decisions, side.findings),
            excluded_paths: authority.exclusions.unwrap_or_default().iter().filter_map(patterns).collect(),
            records: authority.records,
            exclusions: authority.exclusions,
            side,
            policy,
            model,
            entitlements,
        }
    }

    pub fn case(&self, index: usize) -> Case<'_> {
        let finding = &self.side.findings[index];
        let (asset, threat) = (self.asset_of(finding), finding.known_threat());
        let measurement = self.policy.measurements.get(&finding.identity.hex);
        let naming = self.entitlements.iter().filter(|standing| standing.names(&asset, &threat));
        Case {
            assessor: self,
            finding,
            near: self.seats.near(&self.model, finding),
            entitlements: naming.map(|standing| (standing, standing.obstacle(finding, measurement))).collect(),
            decision: self.decisions[index],
            exclusion: self.exclusion(finding, &asset),
            measurement,
            asset,
            threat,
        }
    }

    /// A change must not move a finding under a trusted lift by giving it another asset.
    fn asset_of(&self, finding: &Finding) -> String {
        if self.policy.trusted.is_none() || finding.verdict.status == Status::Declared {
            return finding.asset.clone();
        }
        let module_path = || self.own_seats.asset_of(self.side.model, finding).is_none().then(|| finding.asset.clone());
        self.seats.asset_of(&self.model, finding).or_else(module_path).unwrap_or_default()
    }

    fn exclusion(&self, finding: &Finding, asset: &str) -> Option<&'a Exclusion> {
        let by_path = self.excluded_paths.iter().find(|(_, patterns)| patterns.matches(&finding.place.path));
        let covers_asset = |exclusion: &&Exclusion| match &exclusion.target {
            Excluded::Asset(excluded) => {
                let below = asset.strip_prefix(&self.model.canonical(Kind::Asset, excluded));
                !asset.is_empty() && below.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
            }
            Excluded::Path(_) => false,
        };
        by_path.map(|(exclusion, _)| *exclusion).or_else(|| self.exclusions?.iter().find(covers_asset))
    }
}

pub struct Case<'a> {
    pub assessor: &'a Assessor<'a>,
    pub finding: &'a Finding,
    pub asset: String,
    pub threat: Threat,
    /// The annotations on the trace.
    near: Vec<(&'a Located, Reach)>,
    /// The entitlements that name it, each with the reason why it is not effective, if there is one.
    pub entitlements: Vec<(&'a Standing, Option<String>)>,
    /// The decision that was made on it, even if it has expired or lapsed.
    pub decision: Option<&'a Decision>,
    pub exclusion: Option<&'a Exclusion>,
    pub measurement: Option<&'a Measurement>,
}

impl<'a> Case<'a> {
    pub fn model(&self) -> &'a ThreatModel {
        &self.assessor.model
    }

    /// The declared asset that covers it. That is its own, if the model declares its own.
    pub fn covering_asset(&self) -> Option<String> {
        Cover { model: self.model(), seats: &self.assessor.seats }.of_finding(self.finding)
    }

    fn names_threat(&self, located: &Located) -> bool {
        self.model().threat_of(located.claim()).is_some_and(|threat| threat.matches(&self.threat))
    }

    fn names_asset(&self, located: &Located) -> bool {
        located.claim().asset().is_some_and(|asset| self.model().same(Kind::Asset, asset, &self.asset))
    }

    fn nearest(&self, verb: &str, fits: impl Fn(&Located, Reach) -> bool) -> Option<&'a Located> {
        let fitting =
            self.near.iter().filter(|(located, reach)| located.claim().verb() == verb && fits(located, *reach));
        fitting.min_by_key(|(_, reach)| *reach).map(|(located, _)| *located)
    }

    pub fn acceptance(&self) -> Option<&'a Located> {
        self.nearest("accepts", |located, _| decision::is_a_reason(located.text()) && self.names_threat(located))
    }

    /// A `@mitigates` of this threat on the trace.
    pub fn mitigation(&self) -> Option<&'a Located> {
        self.nearest("mitigates", |it, reach| self.names_threat(it) && (reach != Reach::File || self.names_asset(it)))
    }

    pub fn assumption(&self) -> Option<&'a Located> {
        self.nearest("assumes", |located, _| !located.text().is_empty())
    }

    /// An annotation with this verb that names the finding's asset and threat, wherever it stands.
    pub fn elsewhere(&self, verb: &str) -> Option<&'a Located> {
        self.model().said_of(verb, &self.asset).find(|located| self.names_threat(located))
    }

    /// The `@exposes` and `@confirmed` that speak of this finding.
    pub fn exposures(&self) -> impl Iterator<Item = &'a Located> {
        let model = self.assessor.side.model;
        self.assessor.own_seats.exposures(model, self.finding).into_iter().map(|at| &model.annotations[at])
    }

    pub fn effective_entitlement(&self) -> Option<&'a Standing> {
        self.entitlements.iter().find(|(_, obstacle)| obstacle.is_none()).map(|(standing, _)| *standing)
    }

    pub fn live_decision(&self) -> Option<&'a Decision> {
        self.decision.filter(|it| !it.has_expired(self.assessor.policy.today) && it.lost_check(self.finding).is_none())
    }

    pub fn closing_decision(&self) -> Option<&'a Decision> {
        self.live_decision().filter(|decision| decision.ruling.closes())
    }

    /// The decision that calls it false, though a probe or a `@confirmed` has shown it.
    pub fn contradicted_decision(&self) -> Option<&'a Decision> {
        let is_confirmed = || {
            self.finding.verdict.status == Status::Confirmed
                || self.exposures().any(|located| matches!(located.claim(), Claim::Confirmed(_)))
        };
        self.live_decision().filter(|decision| decision.ruling == Ruling::FalsePositive && is_confirmed())
    }

    /// An entitlement would lift it, if this clone had the history to show that it is not stale.
    pub fn awaits_history(&self) -> bool {
        self.entitlements.iter().any(|(standing, _)| standing.awaits_history(self.finding, self.measurement))
    }

    pub fn earlier_report(&self) -> Option<&'a EarlierReport> {
        self.assessor.policy.earlier_reports.iter().flatten().find(|report| {
            self.model().same(Kind::Asset, &report.asset, &self.asset)
                && self.model().threat(&report.threat).matches(&self.threat)
        })
    }

    /// The first deliberate act that covers it, in the rubric's order.
    pub fn lift(&self) -> Option<Lift> {
        let lift = |by, reason: String, at: String| Lift { by, reason: one_line(&reason), at };
        let scope = self.exclusion.map(|it| {
            let (Excluded::Asset(target) | Excluded::Path(target)) = &it.target;
            let why = if it.reason.is_empty() { String::new() } else { format!(": {}", it.reason) };
            lift(LiftKind::Scope, format!("the documented scope leaves out {target}{why}"), it.file.clone())
        });
        let decision = || self.closing_decision().map(|it| lift(LiftKind::Decision, it.to_string(), it.file.clone()));
        let accepts =
            || self.acceptance().map(|it| lift(LiftKind::Accepts, format!("accepted: {}", it.text()), it.at()));
        let entitlement =
            || self.effective_entitlement().map(|it| lift(LiftKind::Entitlement, it.grant(), it.located.at()));
        scope.or_else(decision).or_else(accepts).or_else(entitlement)
    }
}

/// Whether the verdict alone would stop a push. No annotation and no argument has a say in this.
pub fn would_stop(finding: &Finding, policy: &Policy) -> bool {
    finding.can_stop
        && finding.verdict.status != Status::Declared
        && finding.verdict.confidence == Confidence::High
        && finding.severity >= policy.threshold
}

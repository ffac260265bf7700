//! On whose authority a finding was tested and is reported.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::proof::evidence::{Kind, Log, Record};
use crate::proof::gate::Attestation;
use crate::proof::scope::{SafeHarbor, Scope};

/// Whose authority the work rests on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Authority {
    pub engagement_id: String,
    pub owner: String,
    pub authorization_basis: String,
    pub sponsor: String,
    pub sponsor_warrants: bool,
    pub scope_file: String,
    pub scope_digest: String,
    /// When a person attested to it or, failing that, when the gate last checked it.
    pub reviewed_at: Option<Timestamp>,
    pub reviewed_by: Option<String>,
    pub safe_harbor: SafeHarbor,
}

impl Authority {
    pub fn of(scope: &Scope, log: &Log) -> Self {
        let gate_ref = scope.reference("engagement_id");
        let is_gate = |record: &&Record| record.entry.kind == Kind::Gate && record.entry.stamp.scope_ref == gate_ref;
        let review = Attestation::Reviewed.find(scope, log).or_else(|| log.records().iter().rfind(is_gate));
        Self {
            engagement_id: scope.engagement_id.clone(),
            owner: scope.owner.clone(),
            authorization_basis: scope.basis.name().into(),
            sponsor: scope.sponsor.clone(),
            sponsor_warrants: scope.sponsor_warrants,
            scope_file: scope.file.clone(),
            scope_digest: scope.digest.clone(),
            reviewed_at: review.map(|record| record.at),
            reviewed_by: review.and_then(|record| record.entry.by.clone()),
            safe_harbor: scope.safe_harbor.clone(),
        }
    }

    pub(super) fn reference(&self) -> String {
        crate::proof::scope::reference(&self.engagement_id, &self.scope_digest, "disclosure")
    }
}

/// The sentences that end every report of an engagement.
pub fn closing(authority: Option<&Authority>) -> String {
    const RECORD: &str = "This is an engineering record and no legal advice.";
    let Some(authority) = authority else {
        return format!("No scope file is on record, so this report rests on nobody's stated authority. {RECORD}");
    };
    let Authority { owner, authorization_basis, sponsor, scope_file, scope_digest, .. } = authority;
    let warrant = if authority.sponsor_warrants { "as warranted by" } else { "with no warrant from" };
    let review = match (authority.reviewed_at, &authority.reviewed_by) {
        (Some(at), Some(by)) => format!("reviewed by {by} at {at}"),
        (Some(at), None) => format!("last reviewed by the scope gate at {at}"),
        (None, _) => "which has not been reviewed".into(),
    };
    format!(
        "This report rests on the authority of {owner} ({authorization_basis}), {warrant} {sponsor}, under the scope \
         file {scope_file} (digest {scope_digest:.12}), {review}. {RECORD}"
    )
}

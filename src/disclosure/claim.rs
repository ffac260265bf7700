//! A finding's claim to a bounty: its context from the records, and a person's word where that leaves it open.

use serde::Serialize;

use super::bounty::{self, AssetType, Context, Resolution, Ruling};
use super::cases::{Case, Cases};
use crate::proof::scope::{Reach, Scope, Target};
use crate::triage::Item;

#[derive(Debug, Serialize)]
pub struct Claim {
    pub key: String,
    #[serde(flatten)]
    pub ruling: Ruling,
    pub resolved_by: Option<String>,
    pub duplicate_of: Option<String>,
    pub context: Context,
}

impl Claim {
    pub fn of(case: &Case, cases: &Cases, scope: Option<&Scope>) -> Self {
        let original = cases.original_of(case);
        let excluded = case.subject.assessment.rubric_failed.contains(&Item::OutOfDocumentedScope)
            || scope.is_some_and(|scope| !is_listed(case, scope));
        let asset_type =
            if excluded { Some(AssetType::OutOfProgram) } else { case.stated.asset_type.or(case.subject.asset_type) };
        let context = Context {
            asset_type,
            is_duplicate: Some(original.is_some()),
            ambiguous_scope: case.stated.ambiguous_scope.or(Some(scope.is_some() && asset_type.is_none())),
            program_known: Some(scope.is_some_and(|scope| scope.check_authority().is_ok())),
            ..case.stated
        };
        let resolution = case.resolution.as_ref().filter(|resolution| resolution.context == context);
        let resolved =
            |by: &Resolution| Ruling { decision: by.decision, reason: by.reason.clone(), requires_human: false };
        Self {
            key: case.subject.key.clone(),
            ruling: resolution.map_or_else(|| bounty::decide(&context), resolved),
            resolved_by: resolution.map(|resolution| resolution.by.clone()),
            duplicate_of: original.map(|original| original.subject.key.clone()),
            context,
        }
    }
}

/// A scope that lists assets or paths leaves out the code that it does not list.
fn is_listed(case: &Case, scope: &Scope) -> bool {
    let subject = &case.subject;
    if subject.path.contains("://") {
        return Target::parse(&subject.path).is_ok_and(|target| scope.check_target(&target).is_ok());
    }
    let mut listings =
        scope.in_scope.iter().filter(|entry| matches!(entry.reach, Reach::Asset | Reach::Path)).peekable();
    listings.peek().is_none() || listings.any(|entry| entry.covers_code(&subject.asset, &subject.path))
}

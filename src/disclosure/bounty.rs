//! Whether a report earns a bounty: one pure function over closed types, tied to no platform.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[value(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum AssetType {
    WebApp,
    Api,
    Mobile,
    Infrastructure,
    OutOfProgram,
    #[default]
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[value(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Decision {
    Eligible,
    Duplicate,
    NotEligible,
    #[value(skip)]
    NeedsReview,
}

/// `None` is "not known" for `is_duplicate` and `in_program`, and "nothing unusual" for the rest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Context {
    pub asset_type: Option<AssetType>,
    pub is_duplicate: Option<bool>,
    pub in_program: Option<bool>,
    pub policy_violation: Option<bool>,
    pub ambiguous_scope: Option<bool>,
    pub exception_requested: Option<bool>,
    pub duplicate_disputed: Option<bool>,
    pub program_known: Option<bool>,
}

impl Context {
    /// These facts, and the `other`'s where these are silent.
    pub fn or(self, other: Self) -> Self {
        Self {
            asset_type: self.asset_type.or(other.asset_type),
            is_duplicate: self.is_duplicate.or(other.is_duplicate),
            in_program: self.in_program.or(other.in_program),
            policy_violation: self.policy_violation.or(other.policy_violation),
            ambiguous_scope: self.ambiguous_scope.or(other.ambiguous_scope),
            exception_requested: self.exception_requested.or(other.exception_requested),
            duplicate_disputed: self.duplicate_disputed.or(other.duplicate_disputed),
            program_known: self.program_known.or(other.program_known),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Ruling {
    pub decision: Decision,
    pub reason: String,
    pub requires_human: bool,
}

/// The first row that fits decides.
pub fn decide(context: &Context) -> Ruling {
    use Decision::{Duplicate, Eligible, NeedsReview, NotEligible};
    let in_scope = matches!(context.asset_type, Some(AssetType::WebApp | AssetType::Api | AssetType::Mobile));
    let (decision, reason) = match (context.is_duplicate, context.in_program) {
        _ if context.ambiguous_scope == Some(true) => (NeedsReview, "the scope is ambiguous"),
        _ if context.exception_requested == Some(true) => (NeedsReview, "an exception was requested"),
        _ if context.duplicate_disputed == Some(true) => (NeedsReview, "whether it is a duplicate is disputed"),
        _ if !in_scope => (NotEligible, "the asset is out of scope"),
        _ if context.program_known == Some(false) => (NotEligible, "the program is not known"),
        _ if context.policy_violation == Some(true) => (NotEligible, "the program's policy was violated"),
        (None, _) => (NeedsReview, "whether it is a duplicate is not known"),
        (_, None) => (NeedsReview, "whether the reporter is in the program is not known"),
        (Some(false), Some(true)) => (Eligible, "it is the first report, and the reporter is in the program"),
        (Some(true), Some(true)) => (Duplicate, "the same threat on the same asset was reported earlier"),
        (Some(false), Some(false)) => (NotEligible, "the reporter is outside the program"),
        (Some(true), Some(false)) => (NeedsReview, "it is a duplicate from outside the program"),
    };
    Ruling { decision, reason: reason.into(), requires_human: decision == NeedsReview }
}

/// A person's answer where the facts leave the ruling open.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Resolution {
    pub decision: Decision,
    pub by: String,
    pub reason: String,
    pub at: Timestamp,
    /// The facts that it was made on. It lapses when they change.
    pub context: Context,
}

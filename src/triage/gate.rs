//! Which findings stop a change.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Lift;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Gate {
    /// Never true when `gate.mode` is `warn`.
    pub blocked: bool,
    /// The findings that stop the change, or would if the gate did not only warn.
    pub keys: Vec<String>,
    /// Each new finding that was lifted, and whatever the change itself switches off.
    pub lifted: Vec<Lifted>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Lifted {
    /// `null` for a setting, which names no one finding.
    pub key: Option<String>,
    #[serde(flatten)]
    pub lift: Lift,
}

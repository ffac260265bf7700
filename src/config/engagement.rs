//! The settings of `bugb verify` and `bugb triage --judge`. The hook uses none of them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The running application that `bugb verify` probes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct VerifySettings {
    /// Its address, such as `http://127.0.0.1:5000`.
    pub url: Option<String>,
    /// 1 asks before each request, 2 before each finding, and 3 runs the whole read-only plan.
    pub autonomy: u32,
    /// An ordinary value for each path parameter or request field, by name.
    pub values: BTreeMap<String, Scalar>,
    /// Other fields that a route needs, by its method and route, such as `"GET /search"`.
    pub extra_fields: BTreeMap<String, BTreeMap<String, Scalar>>,
    /// A harmless file on the server that no request should be able to read.
    pub canary_file: Option<CanaryFile>,
    pub identities: Vec<IdentitySettings>,
}

impl Default for VerifySettings {
    fn default() -> Self {
        let (values, extra_fields, identities) = Default::default();
        Self { url: None, autonomy: 1, values, extra_fields, canary_file: None, identities }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a string or a whole number")]
pub enum Scalar {
    Text(String),
    Number(i64),
}

impl std::fmt::Display for Scalar {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Text(text) => text.fmt(out),
            Self::Number(number) => number.fmt(out),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CanaryFile {
    /// Its absolute path on the server.
    pub path: String,
    /// Text that it holds and no page does.
    pub text: String,
}

/// A test account. `${BUGB_NAME}` in a header or a login field stands for that environment variable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct IdentitySettings {
    pub name: String,
    pub role: String,
    /// From 1 up: a higher rank may do more. A caller who has not signed in has rank 0.
    pub rank: u32,
    /// Headers that sign it in.
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    pub login: Option<Login>,
    /// The id of an object that it owns, by the request field's name or the route's collection, such as `notes`.
    #[serde(default)]
    pub owns: BTreeMap<String, Scalar>,
}

/// A POST request that signs in. The cookies that it sets are sent from then on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Login {
    pub path: String,
    /// Fields to send as a form.
    #[serde(default)]
    pub form: BTreeMap<String, String>,
    /// Fields to send as JSON.
    #[serde(default)]
    pub json: BTreeMap<String, String>,
    /// The field of the JSON answer that holds a bearer token, such as `data.token`.
    pub token: Option<String>,
}

/// The language model that `bugb triage --judge` asks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct JudgeSettings {
    /// An OpenAI-compatible address, such as `http://127.0.0.1:8080/v1`. `BUGB_JUDGE_URL` overrides it.
    pub url: Option<String>,
    /// `BUGB_JUDGE_MODEL` overrides it.
    pub model: Option<String>,
    /// How long to wait for each answer.
    pub timeout_seconds: u32,
}

impl Default for JudgeSettings {
    fn default() -> Self {
        Self { url: None, model: None, timeout_seconds: 60 }
    }
}

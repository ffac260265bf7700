//! Why a request has no result.

use lsp_server::ErrorCode;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub struct Refusal(pub ErrorCode, pub String);

impl From<anyhow::Error> for Refusal {
    fn from(error: anyhow::Error) -> Self {
        Self(ErrorCode::RequestFailed, format!("{error:#}"))
    }
}

pub fn parse<T: DeserializeOwned>(params: Value) -> Result<T, Refusal> {
    serde_json::from_value(params).map_err(|error| Refusal(ErrorCode::InvalidParams, error.to_string()))
}

//! What the log keeps of a call: the request as bugb built it, and of the answer only its outline.

use serde_json::{Value, json};
use url::Position;

use super::{Effect, Purpose, Refusal, Request, Response};
use crate::proof::evidence::{Class, Entry, Kind, Redactor, Stamp};
use crate::proof::local;
use crate::proof::scope::Scope;

pub fn capture(
    scope: &Scope,
    field: &str,
    request: &Request,
    purpose: Purpose,
    outcome: &Result<Response, Refusal>,
    redactor: &Redactor,
) -> (Entry, String) {
    let (kind, field, result) = match outcome {
        Ok(response) => (Kind::Call, field, response.status.to_string()),
        Err(Refusal::Denied(denied)) => (Kind::Blocked, denied.field.as_str(), "denied by the scope".into()),
        Err(Refusal::NoAnswer(_) | Refusal::Stopped(_)) => (Kind::Call, field, "no answer".into()),
        Err(_) => (Kind::Blocked, field, "not sent".into()),
    };
    let entry = Entry {
        class: Class::Redacted,
        finding: purpose.finding.map(str::to_owned),
        by: purpose.identity.map(str::to_owned),
        ..Entry::public(kind, Stamp::new(scope, field), format!("{}: {result}", purpose.step))
    };
    let private = request.effect() == Effect::SignIn;
    let url = format!(
        "{}{}",
        request.url.origin().ascii_serialization(),
        &request.url[Position::BeforePath..Position::AfterQuery]
    );
    let headers: Vec<_> =
        request.headers.iter().map(|(name, value)| redactor.all(&format!("{name}: {value}"))).collect();
    let payload = json!({
        "request": format!("{} {}", request.method, redactor.all(&url)),
        "headers": headers,
        "body": request.body.as_deref().filter(|_| !private).map(|body| redactor.all(body)),
        "answer": match outcome {
            Ok(response) if private => json!({"status": response.status}),
            Ok(response) => outline(response, redactor),
            Err(refusal) => redactor.all(&refusal.to_string()).into(),
        },
    });
    (entry, payload.to_string())
}

fn outline(response: &Response, redactor: &Redactor) -> Value {
    json!({
        "status": response.status,
        "content_type": response.header("content-type").map(|kind| redactor.all(kind)),
        "redirects_to": response.redirect().map(|url| url.origin().ascii_serialization()),
        "bytes": response.body.len(),
        "sha256": local::digest(&response.body),
    })
}

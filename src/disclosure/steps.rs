//! The steps that reproduce a finding, each with a request that can be pasted into a shell.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::call::{ANONYMOUS, Call, VALUE, is_csrf};
use super::exhibits::Exhibit;
use super::subject::Subject;
use crate::findings::Status;
use crate::proof::evidence::Kind;

#[derive(Debug, Serialize)]
pub struct Step {
    pub text: String,
    pub command: Option<String>,
}

fn say(text: String) -> Step {
    Step { text, command: None }
}

pub fn steps(subject: &Subject, exhibits: &[Exhibit]) -> Vec<Step> {
    let sent = if subject.verdict.status == Status::Confirmed { sent(subject, exhibits) } else { Vec::new() };
    if sent.is_empty() { from_trace(subject) } else { from_proof(subject, &sent, exhibits) }
}

struct Sent<'a> {
    identity: &'a str,
    purpose: &'a str,
    call: Call,
    answer: &'a Value,
}

/// The requests of the attempt that succeeded, with its controls.
fn sent<'a>(subject: &Subject, exhibits: &'a [Exhibit]) -> Vec<Sent<'a>> {
    let least = &subject.assessment.min_privilege;
    let mut all: Vec<Sent> = Vec::new();
    let calls = exhibits.iter().filter(|exhibit| exhibit.kind == Kind::Call);
    for exhibit in calls.filter(|exhibit| !crate::proof::probe::is_aside(exhibit.purpose_and_result().0)) {
        let (Some(payload), identity) = (&exhibit.payload, exhibit.identity.as_deref().unwrap_or(ANONYMOUS)) else {
            return Vec::new();
        };
        let is_other_attempt = identity != least.profile && least.exercised.iter().any(|tried| tried == identity);
        let Some(call) = Call::deserialize(payload).ok().filter(|_| !is_other_attempt) else { continue };
        let (purpose, answer) = (exhibit.purpose_and_result().0, &payload["answer"]);
        if exhibit.is_redirect {
            // After any other redirect, curl would repeat a method that a browser drops.
            let is_same = |it: &&mut Sent| {
                it.call.request.starts_with("GET ") || matches!(it.answer["status"].as_u64(), Some(307 | 308))
            };
            all.last_mut().filter(is_same).into_iter().for_each(|it| (it.call.follows, it.answer) = (true, answer));
            continue;
        }
        // Each attempt repeats the controls.
        let is_repeated = |it: &Sent| (&it.call.request, &it.call.body) == (&call.request, &call.body);
        all.retain(|earlier| (earlier.identity, earlier.purpose) != (identity, purpose) || !is_repeated(earlier));
        all.push(Sent { identity, purpose, call, answer });
    }
    // A probe tries one way of quoting SQL after another, as in "a true condition in single quotes". The last worked.
    let way = |sent: &Sent<'a>| sent.purpose.split_once(" in ").filter(|_| subject.threat == "sql-injection");
    let proving: Vec<&str> =
        all.iter().rev().filter(|sent| way(sent).is_some()).take(3).map(|sent| sent.purpose).collect();
    all.retain(|sent| way(sent).is_none() || proving.contains(&sent.purpose));
    all
}

fn start(subject: &Subject) -> String {
    let at = subject.revision.as_ref().map(|revision| format!(" at commit `{:.12}`", revision.commit));
    format!("Start the application{}", at.unwrap_or_default())
}

fn from_proof(subject: &Subject, sent: &[Sent], exhibits: &[Exhibit]) -> Vec<Step> {
    let address = sent[0].call.request.split_once(' ').and_then(|(_, address)| url::Url::parse(address).ok());
    let origin = address.map(|url| url.origin().ascii_serialization()).unwrap_or_default();
    let mut steps = vec![say(format!(
        "{}. The requests below were sent to `{origin}`, so put in your own address, and your own ids for any objects.",
        start(subject)
    ))];
    let mut variables = BTreeSet::new();
    for Sent { identity, .. } in sent {
        let own = sent.iter().filter(|other| other.identity == *identity);
        let mut needed: Vec<_> = own.flat_map(|other| other.call.credentials(identity)).collect();
        needed.retain(|(variable, _)| variables.insert(variable.clone()));
        steps.extend((!needed.is_empty()).then(|| say(sign_in(subject, identity, &needed))));
    }
    steps.extend(stand_ins(subject, sent).into_iter().map(|advice| say(advice.into())));
    let first = steps.len() + 1;
    for (index, Sent { identity, purpose, call, answer }) in sent.iter().enumerate() {
        let who = if *identity == ANONYMOUS { "Without signing in".into() } else { format!("As {identity}") };
        let is_twin = |earlier: &Sent| {
            answer["bytes"].as_u64() > Some(0) && answer["redirects_to"].is_null() && earlier.answer == *answer
        };
        let outcome = match sent[..index].iter().position(is_twin) {
            Some(twin) => format!("It got the very same answer as step {}.", first + twin),
            None => outcome(answer, &origin),
        };
        let text = format!("{who}, send this ({purpose}).{} {outcome}", call.decoded());
        steps.push(Step { text, command: Some(call.command(identity)) });
    }
    let proof = exhibits.last().and_then(|verdict| verdict.summary.split_once(": "));
    steps.extend(proof.map(|(_, proof)| say(format!("Compare the answers. In our test, {proof}."))));
    steps
}

fn sign_in(subject: &Subject, identity: &str, needed: &[(String, String)]) -> String {
    let least = &subject.assessment.min_privilege;
    let account = match identity {
        ANONYMOUS => "Open the application without signing in".to_owned(),
        _ if identity != least.profile && subject.threat == "idor" => {
            format!("Sign in with the account that owns the object, here called {identity}")
        }
        _ if identity != least.profile => format!("Sign in with an account that may use this, here called {identity}"),
        _ if subject.is_sent_by_victim() => format!("Sign in as the victim who follows a link, here called {identity}"),
        _ if least.role.is_empty() => format!("Sign in with the attacker's account, here called {identity}"),
        _ => format!("Sign in with the attacker's account, here called {identity} (role {})", least.role),
    };
    let set = |(variable, header): &(String, String)| {
        let value = if is_csrf(header) { "its CSRF token".into() } else { format!("its `{header}` header") };
        format!("set `{variable}` to {value}")
    };
    format!("{account}, and {}.", needed.iter().map(set).collect::<Vec<_>>().join(" and "))
}

/// What the requests name that the reader does not have.
fn stand_ins(subject: &Subject, sent: &[Sent]) -> Vec<&'static str> {
    let is_masked = sent
        .iter()
        .any(|sent| ["[redacted]", "=withheld", ":\"withheld"].iter().any(|it| sent.call.command("").contains(it)));
    let canary = match subject.threat.as_str() {
        "path-traversal" => {
            Some("Put a harmless file outside the served folder, and name it in place of the canary file.")
        }
        "ssrf" => Some("Start a listener that the server can reach, and name it in place of the canary's address."),
        _ => None,
    };
    let masked =
        "Where a request says `[redacted]` or `withheld`, put in your own value, such as the form's CSRF token.";
    canary.into_iter().chain(is_masked.then_some(masked)).collect()
}

fn outcome(answer: &Value, origin: &str) -> String {
    match (answer["status"].as_u64(), answer["redirects_to"].as_str(), answer["bytes"].as_u64()) {
        (Some(status), Some(to), _) if to == origin => {
            format!("It was answered with {status}, a redirect within the site.")
        }
        (Some(status), Some(to), _) => format!("It was answered with {status}, a redirect to `{to}`."),
        (Some(status), _, Some(bytes)) => format!("It was answered with {status} and {bytes} bytes."),
        (Some(status), ..) => format!("It was answered with {status}."),
        (None, ..) => "It got no answer.".into(),
    }
}

/// Says plainly that these steps were read from the code, and not carried out.
fn from_trace(subject: &Subject) -> Vec<Step> {
    let standing = match subject.verdict.status {
        Status::Confirmed => {
            "The requests of the probe that confirmed it are no longer held, so this follows the code."
        }
        Status::NotReproduced => "This follows the code. A probe did not reproduce it.",
        _ => "This follows the code, and has not been tried on a running application.",
    };
    let look =
        say(format!("Look at what happens at `{}:{}`. {} {standing}", subject.path, subject.line, subject.summary));
    let Some(call) = &subject.request else {
        let reach = subject.entry.as_ref().map(|entry| say(format!("{}, and call `{entry}`.", start(subject))));
        return reach.into_iter().chain([look]).collect();
    };
    let identity = if subject.assessment.min_privilege.profile == ANONYMOUS { ANONYMOUS } else { "user" };
    let mut steps = vec![say(format!("{}, and set `BASE_URL` to its address.", start(subject)))];
    for (variable, header) in call.credentials(identity) {
        steps
            .push(say(format!("Sign in, and set `{variable}` to your `{header}` header, or send your token instead.")));
    }
    let command = call.command(identity);
    let value = match subject.threat.as_str() {
        _ if !command.contains(VALUE) => String::new(),
        "idor" => format!(", with the id of someone else's object in place of `{VALUE}`"),
        _ => format!(", with the attacker's value in place of `{VALUE}`"),
    };
    steps.extend([Step { text: format!("Send this request{value}."), command: Some(command) }, look]);
    steps
}

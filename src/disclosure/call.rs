//! One request of an advisory, and the `curl` command that sends it.

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::analysis::{EntryKind, InputKind};
use crate::findings::Finding;
use crate::proof::route;

pub(super) const ANONYMOUS: &str = "anonymous";
/// Stands for the attacker's value in a request that no probe has sent.
pub(super) const VALUE: &str = "VALUE";

/// A request, as the evidence log stores it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// The method and the address. One that was only traced has a path for its address.
    pub(super) request: String,
    headers: Vec<String>,
    /// The names of the headers that said who called.
    #[serde(default)]
    signed_by: Option<Vec<String>>,
    pub(super) body: Option<String>,
    /// The answer that matters came after a redirect.
    #[serde(skip)]
    pub(super) follows: bool,
}

impl Call {
    /// The request that reaches a finding, with [`VALUE`] in its field and each other parameter's name in capitals.
    pub fn traced(finding: &Finding) -> Option<Self> {
        let entry = finding.entry.as_ref().filter(|entry| entry.kind == EntryKind::Http)?;
        let input = finding.input.as_ref().and_then(|input| Some((input.kind, input.fields.split_first()?)));
        let is_tested = |name: &str| input.is_some_and(|(kind, (own, _))| kind == InputKind::Path && own == name);
        let mut path =
            route::fill(&entry.route, |name| if is_tested(name) { VALUE.into() } else { name.to_uppercase() })?;
        let mut call = Self::default();
        if let Some((kind, (first, rest))) = input {
            let name = rest.iter().fold(first.clone(), |outer, inner| format!("{outer}[{inner}]"));
            let pair = url::form_urlencoded::Serializer::new(String::new()).append_pair(&name, VALUE).finish();
            let inner = rest.iter().rev().fold(json!(VALUE), |value, name| json!({name: value}));
            match kind {
                InputKind::Query => path += &format!("?{pair}"),
                InputKind::Header => call.headers.push(format!("{name}: {VALUE}")),
                InputKind::Cookie => call.headers.push(format!("cookie: {pair}")),
                InputKind::Form => call.body = Some(pair),
                InputKind::Json | InputKind::Body => {
                    call.headers.push("content-type: application/json".into());
                    call.body = Some(json!({first: inner}).to_string());
                }
                _ => {}
            }
        }
        let methods = entry.method.replace("ANY", "GET|POST");
        let method = methods.split('|').find(|method| call.body.is_none() || *method != "GET").unwrap_or("GET");
        Some(Self { request: format!("{method} {path}"), ..call })
    }

    /// The headers that sign `identity` in, each with the shell variable that stands for its value.
    pub(super) fn credentials(&self, identity: &str) -> Vec<(String, String)> {
        let usual = (identity != ANONYMOUS).then(|| "cookie".to_owned());
        let variable = |header: &String| {
            // Frameworks name this header in several ways, and a probe sends them all.
            let kind = if is_csrf(header) { "csrf_token" } else { header };
            let name = format!("{identity}_{kind}").to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            if name.starts_with(char::is_numeric) { format!("_{name}") } else { name }
        };
        let headers = self.signed_by.clone().unwrap_or_else(|| usual.into_iter().collect());
        headers.into_iter().map(|header| (variable(&header), header)).collect()
    }

    /// A sentence for each field of the query or the form that its encoding makes hard to read.
    pub(super) fn decoded(&self) -> String {
        let query = self.request.split_once('?').map(|(_, query)| query);
        let form = self.body.as_deref().filter(|body| !body.starts_with(['{', '[']));
        let pairs = query.into_iter().chain(form).flat_map(|text| text.split('&')).filter(|pair| pair.contains('%'));
        let fields = pairs.flat_map(|pair| url::form_urlencoded::parse(pair.as_bytes()));
        let shown = fields.filter(|(name, value)| !name.contains('`') && !value.contains(['`', '[']));
        shown.map(|(name, value)| format!(" Decoded, `{name}` is `{value}`.")).collect()
    }

    pub(super) fn command(&self, identity: &str) -> String {
        let (method, address) = self.request.split_once(' ').unwrap_or_default();
        let base = if address.starts_with('/') { "\"$BASE_URL\"" } else { "" };
        let mut first = if self.follows { "curl -i -L" } else { "curl -i" }.to_owned();
        if address.contains(['[', '{']) {
            first += " --globoff";
        }
        if method != "GET" || self.body.is_some() {
            first += &format!(" -X {}", quote(method));
        }
        let mut parts = vec![format!("{first} {base}{}", quote(address))];
        for (variable, header) in self.credentials(identity) {
            let is_plain = header.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
            let name = if is_plain { format!("\"{header}: ") } else { format!("{}\": ", quote(&header)) };
            parts.push(format!("-H {name}${variable}\""));
        }
        parts.extend(self.headers.iter().map(|header| format!("-H {}", quote(header))));
        parts.extend(self.body.iter().map(|body| format!("--data-raw {}", quote(body))));
        parts.join(" \\\n  ")
    }
}

pub(super) fn is_csrf(header: &str) -> bool {
    header.contains("csrf") || header.contains("xsrf")
}

/// One word for a POSIX shell, in which nothing is expanded.
fn quote(text: &str) -> String {
    if !text.is_empty() && text.chars().all(|c| c.is_ascii_uppercase()) {
        return text.into();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

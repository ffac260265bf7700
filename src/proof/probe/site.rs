//! Where a finding can be reached: builds requests from its own route and source.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, Value};
use url::Url;

use crate::analysis::{EntryKind, EntryPoint, Input, InputKind};
use crate::config::{BodyEncoding, IdentitySettings, Scalar, VerifySettings};
use crate::findings::Finding;
use crate::proof::door::{Effect, Request};
use crate::proof::route;

/// A route with one of these words is taken to change state, whatever its method.
const CHANGING_WORDS: [&str; 22] = [
    "add", "approve", "ban", "cancel", "clear", "create", "delete", "destroy", "disable", "drop", "enable", "logout",
    "promote", "purge", "remove", "reset", "restart", "revoke", "send", "toggle", "transfer", "update",
];

pub struct Site<'a> {
    base: &'a Url,
    settings: &'a VerifySettings,
    entry: &'a EntryPoint,
    method: &'a str,
    input: Option<Input>,
}

impl<'a> Site<'a> {
    pub fn of(finding: &'a Finding, base: &'a Url, settings: &'a VerifySettings) -> Result<Self> {
        let entry = finding.entry.as_ref().filter(|entry| entry.kind == EntryKind::Http);
        let entry = entry.context("it has no HTTP route to send a request to")?;
        let input = finding.input.clone().map(|mut input| {
            if input.kind == InputKind::Path && input.fields.is_empty() {
                input.fields.extend(route::parameters(&entry.route).pop().map(str::to_owned));
            }
            input
        });
        let has_body = input.as_ref().is_some_and(|input| is_in_body(input.kind));
        let offered = |method: &&str| entry.method.split('|').any(|own| own == *method || own == "ANY");
        let gentlest = ["GET", "POST", "PUT", "PATCH"].into_iter().skip(usize::from(has_body)).find(offered);
        let method = gentlest.with_context(|| format!("a {} request has no harmless proof", entry.method))?;
        Ok(Self { base, settings, entry, method, input })
    }

    /// The name of the field that the flaw starts from.
    pub fn field(&self) -> Result<&str> {
        let input = self.input.as_ref().context("it does not start from one field of the request")?;
        let name = input.fields.last().context("it starts from a whole part of the request, not from one field")?;
        Ok(name)
    }

    /// For an access check: the field that names the object, else the route's last parameter.
    pub fn keyed_by_object(mut self) -> Self {
        if self.field().is_err() {
            let last = route::parameters(&self.entry.route).pop();
            self.input = last.map(|name| Input { kind: InputKind::Path, fields: vec![name.to_owned()] });
        }
        self
    }

    /// The ordinary value that the settings give for a field.
    pub fn value(&self, field: &str) -> Option<String> {
        self.own_fields()
            .and_then(|fields| fields.get(field))
            .or(self.settings.values.get(field))
            .map(Scalar::to_string)
    }

    /// The id of an object that `owner` has, of the kind that `field` names.
    pub fn owned(&self, owner: &IdentitySettings, field: &str) -> Option<String> {
        owner.owns.get(self.collection(field)).or(owner.owns.get(field)).map(Scalar::to_string)
    }

    pub fn collection(&self, field: &str) -> &str {
        route::collection(&self.entry.route, field)
    }

    fn own_fields(&self) -> Option<&'a BTreeMap<String, Scalar>> {
        self.settings.routes.get(&format!("{} {}", self.method, self.entry.route))
    }

    /// A request with `value` in the flaw's field, that names `owner`'s objects elsewhere.
    pub fn request(&self, value: Option<&str>, owner: Option<&IdentitySettings>) -> Result<Request> {
        let tested = value.zip(self.input.as_ref());
        let parameter = |name: &str| match tested {
            Some((value, input)) if input.kind == InputKind::Path && input.fields == [name] => value.to_owned(),
            _ => owner.and_then(|owner| self.owned(owner, name)).or_else(|| self.value(name)).unwrap_or("1".into()),
        };
        let path = route::fill(&self.entry.route, parameter).context("its route is a pattern with no one path")?;
        let mut request = Request::new(self.method, under(self.base, &path));
        if self.seems_to_change_state() {
            request.effect = Effect::StateChange;
        }
        let parameters = route::parameters(&self.entry.route);
        let is_extra =
            |name: &str| !parameters.contains(&name) && (tested.is_none() || self.field().ok() != Some(name));
        let extra = self.own_fields().into_iter().flatten().filter(|(name, _)| is_extra(name));
        let extra = extra.map(|(name, value)| (vec![name.clone()], value.to_json()));
        let (mut query, mut body): (Fields, Fields) =
            if self.method == "GET" { (extra.collect(), Vec::new()) } else { (Vec::new(), extra.collect()) };
        if let Some((value, input)) = tested {
            let name = self.field()?;
            match input.kind {
                InputKind::Path => ensure!(parameters.contains(&name), "its route has no parameter {name}"),
                InputKind::Query => query.push((input.fields.clone(), value.into())),
                InputKind::Header => request.headers.push((header_name(name), value.into())),
                InputKind::Cookie => request.headers.push(("cookie".into(), format!("{name}={value}"))),
                kind if is_in_body(kind) => body.push((input.fields.clone(), value.into())),
                _ => bail!("its source is no query, path, body, header or cookie field"),
            }
        }
        request.url.set_query(Some(form(&query).as_str()).filter(|query| !query.is_empty()));
        if self.method != "GET" {
            set_body(&mut request, &body, self.encoding());
        }
        Ok(request)
    }

    fn encoding(&self) -> BodyEncoding {
        match self.input.as_ref().map(|input| input.kind) {
            Some(InputKind::Form) => BodyEncoding::Form,
            Some(InputKind::Json) => BodyEncoding::Json,
            _ => self.settings.body,
        }
    }

    fn seems_to_change_state(&self) -> bool {
        let spaced = |c: char| if c.is_uppercase() { format!(" {}", c.to_ascii_lowercase()) } else { c.to_string() };
        let names: String = format!("{} {}", self.entry.route, self.entry.handler_name).chars().map(spaced).collect();
        names.split(|c: char| !c.is_alphabetic()).any(|word| CHANGING_WORDS.contains(&word))
    }
}

/// Each value with the names that lead to it.
pub type Fields = Vec<(Vec<String>, Value)>;

/// `path` below the application's address, which no path can leave.
pub fn under(base: &Url, path: &str) -> Url {
    let (path, query) = path.split_once('?').map_or((path, None), |(path, query)| (path, Some(query)));
    let mut url = base.clone();
    url.set_path(&format!("{}/{}", base.path().trim_end_matches('/'), path.trim_start_matches('/')));
    url.set_query(query);
    url
}

pub fn set_body(request: &mut Request, fields: &Fields, encoding: BodyEncoding) {
    let (kind, body) = match encoding {
        BodyEncoding::Form => ("application/x-www-form-urlencoded", form(fields)),
        BodyEncoding::Json => ("application/json", json(fields)),
    };
    request.headers.push(("content-type".into(), kind.into()));
    request.body = Some(body);
}

fn is_in_body(kind: InputKind) -> bool {
    matches!(kind, InputKind::Form | InputKind::Json | InputKind::Body)
}

/// Frameworks show `X-Name` as `HTTP_X_NAME` or `x_name`.
fn header_name(field: &str) -> String {
    field.strip_prefix("HTTP_").unwrap_or(field).replace('_', "-").to_lowercase()
}

fn form(fields: &Fields) -> String {
    let mut text = url::form_urlencoded::Serializer::new(String::new());
    for (names, value) in fields {
        let name = names.iter().cloned().reduce(|outer, inner| format!("{outer}[{inner}]")).unwrap_or_default();
        text.append_pair(&name, &value.as_str().map_or_else(|| value.to_string(), str::to_owned));
    }
    text.finish()
}

fn json(fields: &Fields) -> String {
    let nested = |(names, value): &(Vec<String>, Value)| {
        let inner = |value, name: &String| Value::Object(Map::from_iter([(name.clone(), value)]));
        let (first, rest) = names.split_first()?;
        Some((first.clone(), rest.iter().rev().fold(value.clone(), inner)))
    };
    Value::Object(fields.iter().filter_map(nested).collect()).to_string()
}

//! Signs test accounts in, once each and only when a probe needs them.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use url::Url;

use super::Caller;
use super::site::{Fields, set_body, under};
use crate::config::{BodyEncoding, IdentitySettings, Login, VerifySettings};
use crate::proof::door::{Door, Effect, Purpose, Refusal, Request, Response};
use crate::proof::secrets;

#[derive(Clone, Default)]
pub struct Session {
    headers: Vec<(String, String)>,
    /// The application showed that it knows this caller. Otherwise a refusal may only mean a failed sign-in.
    pub is_proven: bool,
}

pub struct Sessions<'a> {
    base: &'a Url,
    settings: &'a VerifySettings,
    /// A failure is kept too, so that a wrong password is tried once and locks nobody out.
    known: BTreeMap<String, Result<Session, String>>,
}

impl Session {
    pub fn sign(&self, request: &Request) -> Request {
        let mut signed = Request { credentials: self.headers.clone(), ..request.clone() };
        // Servers read one Cookie header, so a cookie under test joins the session's.
        let is_cookie = |(name, _): &(String, String)| name.eq_ignore_ascii_case("cookie");
        if let Some((_, jar)) = signed.credentials.iter_mut().find(|header| is_cookie(header)) {
            jar.extend(
                signed.headers.extract_if(.., |header| is_cookie(header)).map(|(_, cookie)| format!("; {cookie}")),
            );
        }
        signed
    }
}

impl<'a> Sessions<'a> {
    pub fn new(base: &'a Url, settings: &'a VerifySettings) -> Self {
        Self { base, settings, known: BTreeMap::new() }
    }

    pub fn of(&mut self, caller: Caller, door: &mut Door) -> Result<Session> {
        let Caller::Identity(identity) = caller else { return Ok(Session::default()) };
        if !self.known.contains_key(&identity.name) {
            let session = match self.sign_in(identity, door) {
                Err(error) if matches!(error.downcast_ref(), Some(Refusal::Stopped(_) | Refusal::Declined)) => {
                    return Err(error);
                }
                other => other.map_err(|error| format!("{} could not sign in: {error:#}", identity.name)),
            };
            self.known.insert(identity.name.clone(), session);
        }
        self.known[&identity.name].clone().map_err(anyhow::Error::msg)
    }

    fn sign_in(&self, identity: &IdentitySettings, door: &mut Door) -> Result<Session> {
        let purpose = Purpose { step: "sign-in", identity: Some(&identity.name), ..Purpose::default() };
        let mut session = Session::default();
        for (name, template) in &identity.headers {
            let value = secrets::expand(template, &mut |secret| door.redactor.learn(secret))?;
            door.redactor.learn(&value);
            session.headers.push((name.clone(), value));
        }
        if let Some(login) = &identity.login {
            let request = session.sign(&login_request(login, self.base, |template| {
                secrets::expand(template, &mut |secret| door.redactor.learn(secret))
            })?);
            let answer = door.call(&request, purpose)?;
            session.headers.extend(issued(login, &answer, &mut |secret| door.redactor.learn(secret))?);
            session.is_proven = login.token.is_some();
        }
        if let Some(path) = &self.settings.signed_in_path {
            let request = Request { follow_redirects: false, ..Request::new("GET", under(self.base, path)) };
            let purpose = Purpose { step: "sign-in check", ..purpose };
            if !self.known.values().any(Result::is_ok) {
                let stranger = door.call(&request, Purpose { identity: Some(Caller::Anonymous.name()), ..purpose })?;
                ensure!(!stranger.is_success(), "verify.signed_in_path ({path}) answers strangers too");
            }
            let answer = door.call(&session.sign(&request), purpose)?;
            ensure!(answer.is_success(), "verify.signed_in_path ({path}) then answered {}", answer.status);
            session.is_proven = true;
        }
        Ok(session)
    }
}

fn login_request(login: &Login, base: &Url, mut expand: impl FnMut(&str) -> Result<String>) -> Result<Request> {
    let (fields, encoding) = match (login.form.is_empty(), login.json.is_empty()) {
        (false, true) => (&login.form, BodyEncoding::Form),
        (true, false) => (&login.json, BodyEncoding::Json),
        _ => bail!("its login needs either `form` or `json`"),
    };
    let field = |(name, template): (&String, &String)| Ok((vec![name.clone()], expand(template)?.into()));
    let fields = fields.iter().map(field).collect::<Result<Fields>>()?;
    let mut request =
        Request { effect: Effect::SignIn, follow_redirects: false, ..Request::new("POST", under(base, &login.path)) };
    set_body(&mut request, &fields, encoding);
    Ok(request)
}

/// The headers that carry what a login gave out.
fn issued(login: &Login, answer: &Response, learn: &mut impl FnMut(&str)) -> Result<Vec<(String, String)>> {
    ensure!(answer.status < 400, "{} answered {}", login.path, answer.status);
    let mut headers = Vec::new();
    let cookies: Vec<&str> = answer.all("set-cookie").filter_map(|cookie| cookie.split(';').next()).collect();
    cookies.iter().filter_map(|cookie| cookie.split_once('=')).for_each(|(_, value)| learn(value));
    if !cookies.is_empty() {
        headers.push(("cookie".into(), cookies.join("; ")));
    }
    if let Some(field) = &login.token {
        let body: serde_json::Value = serde_json::from_str(&answer.body).unwrap_or_default();
        let token = field.split('.').fold(&body, |value, name| &value[name]).as_str();
        let token = token.with_context(|| format!("the answer of {} has no field {field}", login.path))?;
        learn(token);
        headers.push(("authorization".into(), format!("Bearer {token}")));
    }
    ensure!(!headers.is_empty(), "{} set no cookie, and `token` names no field of its answer", login.path);
    Ok(headers)
}

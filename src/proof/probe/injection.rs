//! Probes that put a harmless value in one field, and look for one sign in what follows.

use std::io::Write;

use anyhow::{Context, Result, ensure};
use url::Url;

use super::site::Site;
use super::trial::{Attempt, Caller, Probe, Step, Trial, nonce};
use crate::config::{CanaryFile, VerifySettings};
use crate::proof::door::{Request, Response};
use crate::proof::listener::{Listener, Reply};
use crate::proof::scope;

/// Enough to reach the root from any folder that an application serves.
const CLIMB: usize = 12;

pub struct Injection<'a> {
    site: Site<'a>,
    settings: &'a VerifySettings,
    control: String,
    /// Each with its label.
    values: Vec<(&'static str, String)>,
    sign: Sign,
}

pub enum Sign {
    /// A made-up element comes back unescaped.
    Markup(String),
    /// A redirect names a host under `.invalid`. It is never followed.
    Redirect(String),
    Sum {
        operand: String,
        sum: String,
    },
    /// `made` is bugb's own file, which an application in a container cannot see.
    File {
        text: String,
        made: Option<tempfile::NamedTempFile>,
    },
    Callback(Listener, String),
}

type Recipe = (String, Vec<(&'static str, String)>, Sign);

impl<'a> Injection<'a> {
    pub fn new(site: Site<'a>, settings: &'a VerifySettings, (control, values, sign): Recipe) -> Self {
        Self { site, settings, control, values, sign }
    }
}

fn marker() -> String {
    format!("bugb{}", nonce())
}

pub fn markup() -> Recipe {
    let marker = marker();
    (marker.clone(), vec![("a made-up element", format!("{marker}<{marker}>"))], Sign::Markup(marker))
}

pub fn redirect(ordinary: Option<String>) -> Recipe {
    let host = format!("{}.invalid", marker());
    let values = vec![
        ("another site's address", format!("https://{host}/")),
        ("an address with no scheme", format!("//{host}/")),
        ("an address with a backslash", format!("/\\{host}/")),
    ];
    (ordinary.unwrap_or_else(|| format!("/{}", marker())), values, Sign::Redirect(host))
}

pub fn template() -> Recipe {
    let (a, b) = (nonce(), nonce());
    let values = vec![
        ("a sum in {{ }}", format!("{{{{{a}+{b}}}}}")),
        ("a sum in <%= %>", format!("<%={a}+{b}%>")),
        ("a sum in ${ }", format!("${{{a}+{b}}}")),
        ("a sum in #{ }", format!("#{{{a}+{b}}}")),
        ("a sum by the add filter", format!("{{{{{a}|add:{b}}}}}")),
    ];
    (a.to_string(), values, Sign::Sum { operand: a.to_string(), sum: (a + b).to_string() })
}

/// The sum calls a built-in function, so that a mere calculator does not work it out.
pub fn code(is_python: bool) -> Recipe {
    let (a, b) = (nonce(), nonce());
    let (number, text) = if is_python { ("int", "str") } else { ("Number", "String") };
    let sum = format!("{number}({a})+{b}");
    let values = vec![
        ("a sum as code", sum.clone()),
        ("a sum inside single quotes", format!("'+{text}({sum})+'")),
        ("a sum inside double quotes", format!("\"+{text}({sum})+\"")),
    ];
    (a.to_string(), values, Sign::Sum { operand: a.to_string(), sum: (a + b).to_string() })
}

pub fn traversal(ordinary: Option<String>, placed: Option<&CanaryFile>, base: &Url) -> Result<Recipe> {
    let (path, text, made) = match placed {
        Some(canary) => (canary.path.clone(), canary.text.clone(), None),
        None => {
            ensure!(
                scope::is_loopback(base),
                "the application is on another machine: place a file there, and set verify.canary_file"
            );
            let (mut file, text) =
                (tempfile::Builder::new().prefix("bugb-canary-").suffix(".txt").tempfile()?, marker());
            file.write_all(text.as_bytes())?;
            (file.path().to_string_lossy().into_owned(), text, Some(file))
        }
    };
    ensure!(!path.contains(&text), "verify.canary_file.text must be text that its path does not hold");
    let climbing = format!("{}{}", "../".repeat(CLIMB), path.trim_start_matches('/'));
    let stem = std::path::Path::new(&climbing).with_extension("").to_string_lossy().into_owned();
    let values = vec![
        ("the canary file, by ../", climbing),
        ("the canary file, by its absolute path", path),
        ("the canary file, with no extension", stem),
    ];
    Ok((ordinary.unwrap_or_else(marker), values, Sign::File { text, made }))
}

/// The control is empty, so that the application is never asked to call anything but the canary.
pub fn callback(base: &Url) -> Result<Recipe> {
    ensure!(scope::is_loopback(base), "the canary listens on loopback, and the application is on another machine");
    let (listener, marker) = (Listener::start(|_| Reply::Status(200)).context("the canary cannot listen")?, marker());
    let url = listener.url(&marker);
    let values = vec![
        ("the canary's address", url.to_string()),
        ("the canary's address, with no scheme", format!("{}?", &url[url::Position::BeforeHost..])),
    ];
    Ok((String::new(), values, Sign::Callback(listener, marker)))
}

impl<'a> Probe<'a> for Injection<'a> {
    fn callers(&self) -> Vec<Caller<'a>> {
        Caller::ladder(&self.settings.identities)
    }

    fn steps(&self, caller: Caller<'a>) -> Result<Vec<Step<'a>>> {
        // Following a redirect to the canary would have bugb call it, and not the application.
        let follow_redirects = !matches!(self.sign, Sign::Redirect(_) | Sign::Callback(..));
        let values = self.values.iter().map(|(label, value)| (*label, value));
        let step = |(label, value): (&str, &String)| {
            let request = Request { follow_redirects, ..self.site.request(Some(value), caller.identity())? };
            Ok(Step { label: label.into(), caller, request })
        };
        [("control", &self.control)].into_iter().chain(values).map(step).collect()
    }

    fn attempt(&self, steps: &[Step<'a>], trial: &mut Trial<'_, 'a>) -> Result<Attempt> {
        let control = trial.send(&steps[0])?;
        if let Some(how) = steps[0].turned_away(&control) {
            return Ok(Attempt::TurnedAway(how));
        }
        if self.sign.shown_by(&control).is_some() {
            return Ok(Attempt::Unclear("the control request already shows the sign".into()));
        }
        let mut answers = Vec::new();
        for step in &steps[1..] {
            let answer = trial.send(step)?;
            if let Some(proof) = self.sign.shown_by(&answer) {
                return Ok(Attempt::Shown { proof, excerpt: None });
            }
            answers.push(answer);
        }
        Ok(match answers.iter().find(|answer| answer.status >= 500) {
            Some(answer) => Attempt::Unclear(format!("a probe met a server error ({})", answer.status)),
            None => self.without_sign(&control, &answers),
        })
    }
}

impl Injection<'_> {
    /// No sign is a defence only if something shows that the value got to where the flaw would be.
    fn without_sign(&self, control: &Response, answers: &[Response]) -> Attempt {
        let field = self.site.field().unwrap_or_default();
        let missed = |what: &str| Attempt::Missed(format!("the control request ({}) {what}", control.status));
        let held = |how: &str| Attempt::Held(how.into());
        let is_rejected = |answer: &Response| matches!(answer.status, 400 | 403 | 422);
        match &self.sign {
            Sign::Markup(text) | Sign::Sum { operand: text, .. } if !control.body.contains(text) => {
                missed("did not come back in the answer")
            }
            Sign::Markup(marker) if is_html(control) && is_in_tag_or_script(&control.body, marker) => {
                Attempt::Unclear("the value lands in a tag or a script, where escaping < is not enough".into())
            }
            Sign::Markup(_) => held("the element came back escaped, or not as HTML"),
            Sign::Sum { .. } => held("the value came back, and no sum was worked out"),
            Sign::Redirect(_) if control.redirect().is_none() => {
                missed(&format!("was not redirected: set verify.values.{field}"))
            }
            Sign::Redirect(_) if control.redirect() != control.url.join(&self.control).ok() => {
                missed(&format!("was redirected, but not to its value: set verify.values.{field}"))
            }
            Sign::Redirect(_) => held("the control was redirected, and no redirect left the site"),
            Sign::File { .. } if !control.is_success() => missed(&format!("read no file: set verify.values.{field}")),
            Sign::File { made: Some(_), .. } if !answers.iter().all(is_rejected) => Attempt::Unclear(
                "the canary was not read, but the application may not see this machine's files: set verify.canary_file"
                    .into(),
            ),
            Sign::File { .. } => held("an ordinary file was read, and the canary was not"),
            Sign::Callback(..) if answers.iter().all(is_rejected) => {
                held("the canary's address was rejected, and it was not called")
            }
            Sign::Callback(..) => {
                missed("and the probes led to no call, though the application may not share this loopback")
            }
        }
    }
}

impl Sign {
    fn shown_by(&self, answer: &Response) -> Option<String> {
        let (is_shown, proof) = match self {
            Self::Markup(marker) => (
                is_html(answer) && answer.body.contains(&format!("<{marker}>")),
                format!("the element <{marker}> came back unescaped in HTML"),
            ),
            Self::Redirect(host) => (
                answer.redirect().is_some_and(|to| to.host_str() == Some(host)),
                format!("a redirect left the site for {host}"),
            ),
            Self::Sum { sum, .. } => (answer.body.contains(sum), format!("a sum was worked out to {sum}")),
            Self::File { text, .. } => (answer.body.contains(text), "the canary file's text came back".into()),
            Self::Callback(listener, marker) => (
                listener.visits().iter().any(|visit| visit.path.contains(marker)),
                "the application called the canary on loopback".into(),
            ),
        };
        is_shown.then_some(proof)
    }
}

/// Browsers show neither a redirect's body nor a download.
fn is_html(answer: &Response) -> bool {
    let is_download = answer.header("content-disposition").is_some_and(|how| how.starts_with("attachment"));
    answer.header("content-type").is_none_or(|kind| kind.to_lowercase().contains("html"))
        && answer.redirect().is_none()
        && !is_download
}

fn is_in_tag_or_script(page: &str, marker: &str) -> bool {
    let page = page.to_lowercase();
    page.match_indices(marker)
        .map(|(start, _)| &page[..start])
        .any(|before| before.rfind('<') > before.rfind('>') || before.rfind("<script") > before.rfind("</script"))
}

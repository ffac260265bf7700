//! One web page that holds everything, loads nothing, and reads well with its script switched off.

mod access;
mod cards;
mod drawing;
mod gaps;
mod threats;

use base64::Engine;
pub use gaps::other_languages;
use minijinja::{Environment, UndefinedBehavior, Value, context, escape_formatter};
use sha2::{Digest, Sha256};

use super::Report;
use super::commands::abbreviated;
use super::document::inline_html;
use super::routes::Matrix;
use super::summary::Standing;
use crate::pipeline::Evaluated;
use crate::text::shown;
use crate::triage::today;

const TEMPLATES: [(&str, &str); 6] = [
    ("page.html", include_str!("page.html")),
    ("parts.html", include_str!("parts.html")),
    ("cards.html", include_str!("cards.html")),
    ("access.html", include_str!("access.html")),
    ("threats.html", include_str!("threats.html")),
    ("gaps.html", include_str!("gaps.html")),
];
const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

impl Report<'_> {
    pub(super) fn html(&self) -> String {
        render(self.page()).expect("a test renders every part of the page") + "\n"
    }

    fn page(&self) -> Value {
        let outcome = self.outcome;
        let lift = |(key, text): (Option<&str>, String)| context! { key, text };
        context! {
            style => inline(STYLE),
            script => inline(SCRIPT),
            version => env!("CARGO_PKG_VERSION"),
            project => &self.project.name,
            tip => self.describe_side(&outcome.tip),
            bases => list(outcome.bases.iter().map(|base| self.describe_side(base))),
            date => today().to_string(),
            paths => list(&outcome.paths),
            verdict => self.verdict(),
            blocked => outcome.gate.blocked,
            extent => self.extent(),
            notices => list(self.notices().into_iter().filter(|notice| Some(notice) != self.limited_to().as_ref())),
            tally => context! {
                stops => self.tally(Standing::Stops), open => self.tally(Standing::Open),
                old => self.tally(Standing::Old), closed => self.tally(Standing::Closed),
            },
            lifted => list(self.lifts().into_iter().map(lift)),
            findings => self.cards(),
            questions => self.asked(),
            matrix => access::matrix(&Matrix::new(outcome)),
            model => self.threat_model(),
            gaps => gaps::of(outcome),
        }
    }

    /// Such as `3f9c01ab77de (origin/main)`.
    fn describe_side(&self, side: &Evaluated) -> String {
        match (side.commit, self.project.head) {
            (Some(commit), _) if commit.to_string().starts_with(&side.name) => abbreviated(commit),
            (Some(commit), _) => format!("{} ({})", abbreviated(commit), side.name),
            (None, Some(head)) => format!("{}, with any changes in {}", abbreviated(head), side.name),
            (None, None) => format!("none, only {}", side.name),
        }
    }
}

fn render(page: Value) -> Result<String, minijinja::Error> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    // Here, so that no value can reach the page without it.
    environment.set_formatter(|out, state, value| match value.as_str() {
        Some(text) if !value.is_safe() => escape_formatter(out, state, &shown(text).into()),
        _ => escape_formatter(out, state, value),
    });
    environment.add_filter("prose", |text: String| Value::from_safe_string(inline_html(&shown(&text))));
    for (name, source) in TEMPLATES {
        environment.add_template(name, source)?;
    }
    environment.get_template("page.html")?.render(page)
}

fn list<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Value {
    items.into_iter().map(Into::into).collect::<Vec<Value>>().into()
}

/// Our own style or script, with the hash by which the page's security policy allows it and no other.
fn inline(text: &str) -> Value {
    // A browser hashes what it parsed, in which every line ends alike.
    let text = text.replace("\r\n", "\n");
    let hash = base64::prelude::BASE64_STANDARD.encode(Sha256::digest(&text));
    context! { hash => Value::from_safe_string(hash), text => Value::from_safe_string(text) }
}

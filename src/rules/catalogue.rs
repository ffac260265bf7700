//! Every rule that a finding can name.

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use include_dir::{Dir, File, include_dir};
use serde::Deserialize;

use super::advice::{Advice, Setting};
pub use super::models::Language;
pub use crate::config::Severity;

/// A `<id>.toml` for each rule, and `<id>.<language>.scm` for each quick one.
pub(super) static BUILT_IN_FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/queries/rules");

/// Each is parsed when a finding first names it, so that a push pays only for the rules that it meets.
static BUILT_IN: LazyLock<Vec<BuiltIn>> = LazyLock::new(|| {
    let rule = |file: &'static File| {
        let id = file.path().to_str()?.strip_suffix(".toml")?;
        Some(BuiltIn { id, text: file.contents(), parsed: OnceLock::new() })
    };
    BUILT_IN_FILES.files().filter_map(rule).collect()
});

struct BuiltIn {
    /// Its file's name.
    id: &'static str,
    text: &'static [u8],
    parsed: OnceLock<Rule>,
}

impl BuiltIn {
    fn rule(&self) -> &Rule {
        self.parsed.get_or_init(|| toml::from_slice(self.text).expect("a test loads every built-in rule"))
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// Of the file's format. It is checked before the rest is read.
    #[serde(rename = "version")]
    _version: Option<u32>,
    pub id: String,
    pub title: String,
    pub threat: String,
    /// Such as `CWE-89`.
    pub cwe: Vec<String>,
    pub severity: Severity,
    /// Only a scan with no base reports it, and it neither stops a push nor is asked about.
    #[serde(default)]
    pub lesser: bool,
    /// What the flaw is and what it costs, in a paragraph.
    pub description: String,
    /// How to repair it, in a sentence or two.
    pub fix: String,
    /// Repairs for one language, library or sink, the most exact first.
    #[serde(default)]
    pub advice: Vec<Advice>,
    #[serde(default)]
    pub examples: BTreeMap<Language, Example>,
}

impl Rule {
    /// The first advice that fits, or else the rule's own.
    pub fn fix_for(&self, setting: &Setting) -> &str {
        self.advice.iter().find(|advice| advice.fits(setting)).map_or(&self.fix, |advice| &advice.fix)
    }
}

/// Two whole programs: the rule reports the first and not the second.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Example {
    pub flawed: String,
    pub repaired: String,
}

/// The built-in rules, then a project's own.
#[derive(Default)]
pub struct Catalogue {
    own: Vec<Rule>,
}

impl Catalogue {
    pub(super) fn add(&mut self, rule: Rule) {
        self.own.push(rule);
    }

    pub fn get(&self, id: &str) -> Option<&Rule> {
        let built_in = BUILT_IN.iter().find(|rule| rule.id == id);
        built_in.map(BuiltIn::rule).or_else(|| self.own.iter().find(|rule| rule.id == id))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Rule> {
        BUILT_IN.iter().map(BuiltIn::rule).chain(&self.own)
    }
}

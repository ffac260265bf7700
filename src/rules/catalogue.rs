//! Every rule that a finding can name.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    Low,
    Medium,
    High,
    Critical,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Rule {
    pub id: String,
    pub title: String,
    pub threat: String,
    /// Such as `CWE-89`.
    pub cwe: Vec<String>,
    pub severity: Severity,
    /// What the flaw is and what it costs, in a paragraph.
    pub description: String,
    /// How to repair it, in a sentence or two.
    pub fix: String,
}

#[derive(Default)]
pub struct Catalogue {
    rules: Vec<Rule>,
}

impl Catalogue {
    pub fn get(&self, id: &str) -> Option<&Rule> {
        self.rules.iter().find(|rule| rule.id == id)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Rule> {
        self.rules.iter()
    }
}

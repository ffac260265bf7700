//! When two names mean the same thing.

use unicode_normalization::UnicodeNormalization;

use crate::rules::catalogue::Severity;

/// The form in which threats, controls and actors are compared: `SQL Injection` and `#sql-injection` are one.
pub fn normalise(name: &str) -> String {
    let name = name.trim_start_matches('#').nfkc().collect::<String>().to_lowercase();
    let words = name.split(|c: char| c.is_whitespace() || c == '-' || c == '_');
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}

/// Only its letters and digits, in lower case: the form in which a name is compared with one in the code.
pub fn spelling(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// A threat as an annotation names it, with what its definition adds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Threat {
    /// Normalised: as written, then the declared name and id.
    pub names: Vec<String>,
    /// Such as `CWE-89`.
    pub cwe: Vec<String>,
    pub severity: Option<Severity>,
}

const OWNERSHIP_CWES: [&str; 5] = ["CWE-566", "CWE-639", "CWE-862", "CWE-863", "CWE-1220"];
const OWNERSHIP_WORDS: [&str; 11] = [
    "idor",
    "bola",
    "object_reference",
    "object_level",
    "ownership",
    "tenant",
    "tenancy",
    "namespace_isolation",
    "horizontal_privilege",
    "missing_authorization",
    "incorrect_authorization",
];

impl Threat {
    /// A finding's or a rule's threat.
    pub fn known_as(names: &[&str], cwe: &[String]) -> Self {
        Self { names: names.iter().map(|name| normalise(name)).collect(), cwe: cwe.to_vec(), severity: None }
    }

    pub fn matches(&self, other: &Self) -> bool {
        self.cwe.iter().any(|cwe| other.cwe.contains(cwe)) || self.names.iter().any(|name| other.names.contains(name))
    }

    /// Whether it asks whose object it is, which no role can answer.
    pub fn is_ownership(&self) -> bool {
        let has_word =
            |name: &String| OWNERSHIP_WORDS.iter().any(|word| format!("_{name}_").contains(&format!("_{word}_")));
        self.cwe.iter().any(|cwe| OWNERSHIP_CWES.contains(&cwe.as_str())) || self.names.iter().any(has_word)
    }
}

/// `CWE-89` for `cwe:CWE-89`, `cwe:89` or `CWE-089`.
pub(super) fn cwe_in(reference: &str) -> Option<String> {
    let lower = reference.trim_start_matches('#').to_ascii_lowercase();
    let number = lower.strip_prefix("cwe")?.trim_start_matches(':').trim_start_matches("cwe");
    Some(format!("CWE-{}", number.trim_start_matches(['-', '_']).parse::<u32>().ok()?))
}

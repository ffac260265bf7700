//! The objections of `queries/objections.toml`, one for each threat.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Objection {
    pub says: String,
    pub answer: String,
}

static OBJECTIONS: LazyLock<BTreeMap<String, Objection>> =
    LazyLock::new(|| toml::from_str(include_str!("../../queries/objections.toml")).expect("a test reads every row"));

pub fn to(threat: &str) -> Option<&'static Objection> {
    OBJECTIONS.get(threat)
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_built_in_rule_has_one_that_speaks_of_its_finding() {
        for rule in crate::rules::catalogue::Catalogue::default().iter() {
            let objection = super::to(&rule.threat).unwrap_or_else(|| panic!("{} has none", rule.threat));
            assert!(objection.says.contains("{at}") || objection.says.contains("{entry}"), "{}", rule.threat);
        }
    }
}

//! What bugb knows, loaded from `queries/` and from a project's `.bugb/`.

pub mod catalogue;
pub mod models;
pub mod page;

/// A project's own rule or model file: its path from the root, and its text.
pub type RuleFile = (String, String);

pub struct Rules {
    pub catalogue: catalogue::Catalogue,
    pub models: models::Models,
}

impl Rules {
    /// The built-in rules, and a project's own from `.bugb/models/` and `.bugb/rules/`.
    pub fn load(own: &[RuleFile]) -> anyhow::Result<Self> {
        Ok(Self { catalogue: catalogue::Catalogue::default(), models: models::Models::load(own)? })
    }
}

//! Chooses the advice that fits one finding's language, library and sink.

use serde::Deserialize;

use super::models::Language;

/// A repair that is more exact than its rule's. It fits a finding that meets each condition that it gives.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Advice {
    pub language: Option<Language>,
    /// The sink belongs to one of these modules or packages.
    #[serde(default)]
    pub libraries: Vec<String>,
    /// The function that is called, or the member that is assigned, has one of these names.
    #[serde(default)]
    pub calls: Vec<String>,
    /// The note of the sink has one of these phrases.
    #[serde(default)]
    pub sinks: Vec<String>,
    pub fix: String,
}

/// What is known of a finding's sink.
#[derive(Default)]
pub struct Setting<'a> {
    pub language: Option<Language>,
    /// The library that it belongs to, or where that is not known, those that its file imports.
    pub libraries: Vec<&'a str>,
    pub call: &'a str,
    pub note: &'a str,
}

impl Advice {
    pub(super) fn fits(&self, setting: &Setting) -> bool {
        let any = |names: &[String], holds: &dyn Fn(&str) -> bool| names.is_empty() || names.iter().any(|it| holds(it));
        self.language.is_none_or(|language| setting.language == Some(language))
            && any(&self.libraries, &|library| setting.libraries.iter().any(|module| is_part_of(module, library)))
            && any(&self.calls, &|call| call == setting.call)
            && any(&self.sinks, &|phrase| setting.note.contains(phrase))
    }
}

fn is_part_of(module: &str, library: &str) -> bool {
    module.strip_prefix(library).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '/']))
}

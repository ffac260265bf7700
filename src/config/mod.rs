//! A project's settings: `bugb.toml` at its root.

mod engagement;
mod patterns;

pub use engagement::*;
pub use patterns::Patterns;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub const SETTINGS_FILE: &str = "bugb.toml";

/// The version of `bugb.toml` that this build reads.
const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The version of this file's format. It is 1 when left out.
    pub version: Option<u32>,
    /// Files that bugb does not read, as patterns such as `legacy/` or `**/*.gen.ts`.
    #[schemars(with = "Vec<String>")]
    pub exclude: Patterns,
    pub gate: GateSettings,
    pub triage: TriageSettings,
    pub verify: VerifySettings,
    pub judge: JudgeSettings,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    Low,
    Medium,
    High,
    Critical,
}

/// What stops a push.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct GateSettings {
    /// The least severity that stops a push.
    pub severity: Severity,
    pub mode: GateMode,
    /// What becomes of a new finding that bugb could not prove.
    pub questions: Questions,
    /// The revision that stands in for a base when a push has none.
    pub since: Option<String>,
}

impl Default for GateSettings {
    fn default() -> Self {
        Self { severity: Severity::Medium, mode: GateMode::Block, questions: Questions::Ask, since: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum GateMode {
    /// Stop the push.
    Block,
    /// Print the findings and let the push through.
    Warn,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Questions {
    /// Ask nothing. The findings stay in the reports.
    Off,
    /// Print the first three and let the push through.
    Ask,
    /// Stop the push, if the finding's severity is at least `gate.severity`.
    Stop,
}

/// What assessments say. None of it changes what stops a push.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TriageSettings {
    /// The severity in a hardened deployment, by a key's hex part, a rule or a threat.
    pub hardened: std::collections::BTreeMap<String, Hardened>,
}

/// The severity in a hardened deployment, as the project states it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Hardened {
    Unstated,
    None,
    Low,
    Medium,
    High,
    Critical,
}

impl Settings {
    pub fn parse(text: &str) -> Result<Self, TomlError> {
        parse_versioned_toml(SETTINGS_FILE, text, VERSION)
    }
}

/// A mistake in a TOML file that a person wrote.
#[derive(Debug, thiserror::Error)]
#[error("{path}:{line}: {message}\n    {source_line}")]
pub struct TomlError {
    pub path: String,
    pub line: usize,
    pub message: String,
    source_line: String,
}

impl TomlError {
    fn at(path: &str, text: &str, offset: usize, message: String) -> Self {
        let line = text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
        let source_line = text.lines().nth(line - 1).unwrap_or_default().trim().chars().take(120).collect();
        Self { path: path.to_owned(), line, message, source_line }
    }
}

/// Parses a file whose optional `version` key may be at most `newest`. An error names the line and shows it.
pub fn parse_versioned_toml<T: DeserializeOwned>(path: &str, text: &str, newest: u32) -> Result<T, TomlError> {
    #[derive(Deserialize)]
    struct Versioned {
        version: Option<toml::Spanned<u32>>,
    }
    let located = |error: toml::de::Error| {
        TomlError::at(path, text, error.span().map_or(0, |span| span.start), error.message().to_owned())
    };
    // The version comes first, since a newer file's keys would otherwise be reported as mistakes.
    if let Some(version) = toml::from_str::<Versioned>(text).map_err(located)?.version
        && *version.get_ref() > newest
    {
        let message = format!("this file has version {version}, and this bugb reads up to {newest}: upgrade bugb");
        return Err(TomlError::at(path, text, version.span().start, message));
    }
    toml::from_str(text).map_err(located)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_keys_that_version_1_gained_open_too() {
        let settings = Settings::parse(include_str!("../../tests/formats/bugb-1-later-keys.toml")).unwrap();
        let [member, admin] = settings.verify.identities.as_slice() else { panic!("{:?}", settings.verify) };
        assert_eq!(settings.gate.questions, Questions::Stop);
        assert_eq!(member.command, ["./sign-in.sh", "alice"]);
        assert_eq!(admin.login.as_ref().unwrap().page.as_deref(), Some("/login"));
    }

    #[test]
    fn version_1_opens_whole() {
        let settings = Settings::parse(include_str!("../../tests/formats/bugb-1.toml")).unwrap();
        let gate = GateSettings {
            severity: Severity::High,
            mode: GateMode::Warn,
            questions: Questions::Ask,
            since: Some("v1.0".to_owned()),
        };
        assert_eq!((settings.version, settings.gate), (Some(1), gate));
        assert_eq!(settings.exclude.written(), ["legacy/", "*.gen.ts"]);
        assert_eq!(settings.triage.hardened["ssrf"], Hardened::None);
        let [member, admin] = settings.verify.identities.as_slice() else { panic!("{:?}", settings.verify) };
        assert_eq!((member.login.as_ref().unwrap().token.as_deref(), admin.rank), (Some("token"), 2));
        assert_eq!((settings.verify.body, settings.judge.max_questions), (BodyEncoding::Form, 10));
    }
}

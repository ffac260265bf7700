//! What one annotation says, and where.

use serde::{Deserialize, Serialize};

use crate::rules::catalogue::Severity;
use crate::syntax::ir::Span;

/// An annotation's verb and arguments. References are kept as written (`#id`, `App.Path`), less any quotes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Claim {
    Define(Definition),
    Mitigates { asset: String, threat: String, control: Option<String> },
    Exposes(Exposure),
    Confirmed(Exposure),
    Accepts { threat: String, asset: String },
    Entitles(Entitlement),
    Transfers { threat: String, source: String, target: String },
    Flows { source: String, target: String, mechanism: Option<String> },
    Boundary { a: String, b: String, id: Option<String> },
    Validates { control: String, asset: String },
    Audit { asset: String },
    Owns { owner: String, asset: String },
    Handles { classification: String, asset: String },
    Assumes { asset: String },
    Feature { name: String },
    Comment,
    Shield,
    ShieldBegin,
    ShieldEnd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Kind {
    Asset,
    Threat,
    Control,
    Actor,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Definition {
    pub kind: Kind,
    pub name: String,
    /// Without its `#`.
    pub id: Option<String>,
    pub rating: Rating,
}

/// A severity and references such as `cwe:CWE-89`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Rating {
    pub severity: Option<Severity>,
    pub external_refs: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Exposure {
    pub asset: String,
    pub threat: String,
    pub rating: Rating,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Entitlement {
    pub actor: String,
    pub capability: String,
    pub asset: Option<String>,
    pub threat: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Annotation {
    pub claim: Claim,
    pub description: Option<String>,
    /// From its `@` to the end of its last line, in the file that holds it.
    pub span: Span,
    pub anchor: Anchor,
}

/// The code that an annotation speaks of.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Anchor {
    /// The statement that it stands above or trails, or what its docstring documents.
    pub subject: Option<Span>,
    /// The name of the function that it stands on or in.
    pub symbol: Option<String>,
    /// It stands at the head of its file, so it speaks of the whole file.
    pub whole_file: bool,
    /// The file and line that a sidecar's `@source` gives.
    pub source: Option<(String, u32)>,
}

/// Something wrong with an annotation or a record.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Problem {
    /// Empty in a [`super::FileModel`], which does not know its path.
    pub path: String,
    pub span: Span,
    pub level: Level,
    /// Such as `malformed-annotation`.
    pub code: String,
    pub message: String,
    pub suggestion: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    Error,
    Warning,
}

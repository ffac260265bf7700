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
    /// The function whose body holds it, unless its subject is a function of its own.
    pub within: Option<Span>,
    /// The name of the function that it stands on or in.
    pub symbol: Option<String>,
    /// It stands at the head of its file, so it speaks of the whole file.
    pub whole_file: bool,
    /// Its file holds more than comments and imports.
    pub in_code: bool,
    /// The file and line that a sidecar's `@source` gives.
    pub source: Option<(String, u32)>,
}

/// Something wrong with an annotation or a record.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Problem {
    /// Empty in a [`FileModel`], which does not know its path.
    pub path: String,
    pub span: Span,
    pub level: Level,
    /// Such as `malformed-annotation`.
    pub code: String,
    pub message: String,
    pub suggestion: String,
    /// The word of the annotation that is wrong and the one to write instead, where that is known.
    pub correction: Option<(String, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    Error,
    Warning,
}

impl Problem {
    pub fn new(level: Level, code: &str, message: impl Into<String>, suggestion: impl Into<String>) -> Self {
        let (message, suggestion) = (message.into(), suggestion.into());
        Self {
            path: String::new(),
            span: Span::default(),
            level,
            code: code.into(),
            message,
            suggestion,
            correction: None,
        }
    }

    pub fn correcting(self, wrong: impl Into<String>, right: impl Into<String>) -> Self {
        Self { correction: Some((wrong.into(), right.into())), ..self }
    }

    pub fn at(self, path: &str, span: Span) -> Self {
        Self { path: path.into(), span, ..self }
    }
}

impl Kind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Asset => "asset",
            Self::Threat => "threat",
            Self::Control => "control",
            Self::Actor => "actor",
        }
    }
}

impl Claim {
    pub fn verb(&self) -> &'static str {
        match self {
            Self::Define(definition) => definition.kind.as_str(),
            Self::Mitigates { .. } => "mitigates",
            Self::Exposes(_) => "exposes",
            Self::Confirmed(_) => "confirmed",
            Self::Accepts { .. } => "accepts",
            Self::Entitles(_) => "entitles",
            Self::Transfers { .. } => "transfers",
            Self::Flows { .. } => "flows",
            Self::Boundary { .. } => "boundary",
            Self::Validates { .. } => "validates",
            Self::Audit { .. } => "audit",
            Self::Owns { .. } => "owns",
            Self::Handles { .. } => "handles",
            Self::Assumes { .. } => "assumes",
            Self::Feature { .. } => "feature",
            Self::Comment => "comment",
            Self::Shield => "shield",
            Self::ShieldBegin => "shield:begin",
            Self::ShieldEnd => "shield:end",
        }
    }

    /// The one asset that it speaks of. A flow, a boundary and a transfer have two, and so none.
    pub fn asset(&self) -> Option<&str> {
        match self {
            Self::Define(Definition { kind: Kind::Asset, name: asset, .. })
            | Self::Mitigates { asset, .. }
            | Self::Exposes(Exposure { asset, .. })
            | Self::Confirmed(Exposure { asset, .. })
            | Self::Accepts { asset, .. }
            | Self::Validates { asset, .. }
            | Self::Audit { asset }
            | Self::Owns { asset, .. }
            | Self::Handles { asset, .. }
            | Self::Assumes { asset } => Some(asset),
            Self::Entitles(entitlement) => entitlement.asset.as_deref(),
            _ => None,
        }
    }

    pub fn threat(&self) -> Option<&str> {
        match self {
            Self::Mitigates { threat, .. }
            | Self::Exposes(Exposure { threat, .. })
            | Self::Confirmed(Exposure { threat, .. })
            | Self::Accepts { threat, .. }
            | Self::Transfers { threat, .. } => Some(threat),
            Self::Entitles(entitlement) => entitlement.threat.as_deref(),
            _ => None,
        }
    }

    /// An `@exposes` or a `@confirmed`.
    pub fn exposure(&self) -> Option<&Exposure> {
        match self {
            Self::Exposes(exposure) | Self::Confirmed(exposure) => Some(exposure),
            _ => None,
        }
    }

    /// The id that it defines.
    pub fn id(&self) -> Option<&str> {
        match self {
            Self::Define(Definition { id, .. }) | Self::Boundary { id, .. } => id.as_deref(),
            _ => None,
        }
    }

    /// Everything that it refers to, with the kind of definition that each should have.
    pub fn references(&self) -> Vec<(Kind, &str)> {
        let others: Vec<(Kind, &str)> = match self {
            Self::Define(_) => return Vec::new(),
            Self::Mitigates { control: Some(control), .. } | Self::Validates { control, .. } => {
                vec![(Kind::Control, control)]
            }
            Self::Entitles(entitlement) => vec![(Kind::Actor, &entitlement.actor)],
            Self::Transfers { source: a, target: b, .. }
            | Self::Flows { source: a, target: b, .. }
            | Self::Boundary { a, b, .. } => vec![(Kind::Asset, a), (Kind::Asset, b)],
            _ => Vec::new(),
        };
        let asset = self.asset().map(|asset| (Kind::Asset, asset));
        asset.into_iter().chain(self.threat().map(|threat| (Kind::Threat, threat))).chain(others).collect()
    }
}

/// One file's annotations. It depends only on the file's bytes and extension, so it can be cached by blob.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FileModel {
    pub annotations: Vec<Annotation>,
    pub problems: Vec<Problem>,
    /// The first and last line of each region under `@shield`.
    pub shielded: Vec<(u32, u32)>,
}

//! A finding and its verdict.

use serde::{Deserialize, Serialize};

use super::Sight;
use crate::analysis::{Confidence, Doubt, DoubtKind, EntryPoint, Guard, Input, Place, Step};
use crate::rules::catalogue::Severity;
use crate::syntax::facts::Secret;

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub identity: Identity,
    /// The nearest annotation's asset, else the dotted module path.
    pub asset: String,
    pub rule: String,
    pub threat: String,
    pub cwe: Vec<String>,
    pub severity: Severity,
    pub place: Place,
    /// One sentence that says what happens.
    pub message: String,
    pub fix: String,
    pub entry: Option<EntryPoint>,
    pub input: Option<Input>,
    /// The guards in force at the sink.
    pub guards: Vec<Guard>,
    /// The value that it reports, if it is a token or a credential in the code.
    pub secret: Option<Secret>,
    /// The code that a decision on it is about. It is worked out only where there is a decision.
    pub sight: Option<Sight>,
    /// False in test, vendored and generated files, secrets apart.
    pub can_stop: bool,
    /// Its rule is one that only whole scans report. It cannot stop.
    pub is_lesser: bool,
    pub new: bool,
    pub verdict: Verdict,
}

impl Finding {
    pub fn secret_digest(&self) -> Option<&str> {
        self.secret.as_ref().map(|secret| secret.digest.as_str())
    }

    pub fn key(&self) -> String {
        format!("{}::{}@{}#{}", self.asset, self.threat, self.place.path, self.identity.hex)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    /// The key's twelve hex digits. It is `stem` unless several findings share that.
    pub hex: String,
    /// The hash of the rule, the entry point, the source and the sink.
    pub stem: String,
    /// Tells apart findings of one stem, so that a decision stays with its own when a twin appears.
    pub detail: String,
    /// The hash of the rule, the source and the sink, which pairs findings across a renamed route.
    pub flow: String,
    /// The hashes of the sink alone, and of the words of the constant text that goes to it. They pair a reworded finding.
    pub sink: String,
    pub text: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    pub status: Status,
    pub confidence: Confidence,
    /// What bugb could not show. There is one exactly when the confidence is below high.
    pub doubt: Option<Doubt>,
    pub trace: Vec<Step>,
}

impl Verdict {
    /// Lowers high confidence to medium, for this reason. A doubt that it already has stays.
    pub fn lower(&mut self, kind: DoubtKind, text: impl AsRef<str>) {
        self.confidence = self.confidence.min(Confidence::Medium);
        self.doubt.get_or_insert_with(|| Doubt::new(kind, text));
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Declared,
    Matched,
    Traced,
    Confirmed,
    NotReproduced,
}

//! Why a flaw is short of high confidence.

use serde::{Deserialize, Serialize};

use super::output::{Confidence, Flaw};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Doubt {
    pub kind: DoubtKind,
    /// One plain sentence on exactly what bugb could not show.
    pub sentence: String,
}

/// What is missing. Questions are asked in this order: the kind that most often proves real in the benchmark comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum DoubtKind {
    /// An input reaches the sink past a check that bugb cannot show to be enough.
    Check,
    /// Nothing ties a record to the caller, and it may be meant for all.
    Owner,
    /// A route lacks a guard, and may be open on purpose.
    Guard,
    /// The change removes or weakens a defence, and something else may do its job.
    Removed,
    /// A dangerous call is given a value whose origin bugb could not find.
    Origin,
    /// Only an administrator, or whoever runs the program, chooses the value.
    Privilege,
    /// An input reaches the sink through code that bugb could not follow.
    Unfollowed,
    /// An input reaches the sink, and may do no harm there.
    Harm,
    /// An input is stored and reaches the sink later, which may be a feature.
    Stored,
    /// The flaw was there before, and the change only edits the code that it leads into.
    Inherited,
    /// A pattern matches, or somebody says so, and nothing was traced.
    Untraced,
}

impl Doubt {
    /// `text` gets its capital and its full stop here. bugb's own name keeps its small letter.
    pub fn new(kind: DoubtKind, text: impl AsRef<str>) -> Self {
        let text = text.as_ref().trim_end_matches('.');
        let (first, rest) = text.split_at(text.chars().next().map_or(0, char::len_utf8));
        let first = if text.starts_with("bugb") { first.to_owned() } else { first.to_uppercase() };
        Self { kind, sentence: format!("{first}{rest}.") }
    }
}

impl Flaw {
    /// Makes it a question: its confidence is medium at most.
    pub fn doubted(self, kind: DoubtKind, text: impl AsRef<str>) -> Self {
        Self { confidence: self.confidence.min(Confidence::Medium), doubt: Some(Doubt::new(kind, text)), ..self }
    }
}

//! Pairs a tip's findings with a base's.

/// Why a finding counts as new.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Novelty {
    NoBase,
    /// No base has its entry point.
    NewEntryPoint,
    /// A base has the same flaw at this sink, but not from here.
    NewCaller,
    /// A base has one just like it, which is still there.
    Copy,
    /// Its entry point passed these guards in a base, and no longer does.
    LostGuard(Vec<String>),
    /// It is in a commit being sent, though no longer at the tip.
    InHistory(String),
    Introduced,
}

impl std::fmt::Display for Novelty {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::NoBase => write!(formatter, "there is no base to compare with"),
            Self::NewEntryPoint => write!(formatter, "this change adds the entry point"),
            Self::NewCaller => write!(formatter, "the sink is old, and this change opens another path to it"),
            Self::Copy => write!(formatter, "this change adds another copy of an old finding"),
            Self::LostGuard(names) => write!(formatter, "this change removes {} from its path", names.join(", ")),
            Self::InHistory(commit) => {
                write!(formatter, "commit {commit} adds it; a later one removes it, but history is published too")
            }
            Self::Introduced => write!(formatter, "the base does not have it"),
        }
    }
}

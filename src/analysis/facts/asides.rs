//! What a run notes in passing, for the lesser rules and for `doctor`. Nothing that can stop a push rests on it.

use serde::{Deserialize, Serialize};

use crate::analysis::domain::label::{Label, Moment, Site};
use crate::syntax::ir::Name;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Asides {
    pub remarks: Vec<Remark>,
    pub reads_session: bool,
    /// The last call with no model that the handler gave an input to, and its package if that is known.
    pub handed_out: Option<(Name, Option<Name>, Site)>,
}

/// A labelled value in a place that a reviewer would look at.
#[derive(Clone, Serialize, Deserialize)]
pub struct Remark {
    pub place: Spot,
    pub label: Label,
    pub at: Moment,
    pub callee: Name,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Spot {
    Log,
    Session,
    /// A test of whether a file exists.
    FileTest,
    /// A call that sends it to the caller as it is.
    Reply,
    /// The handler's result, which a framework may filter.
    Result,
}

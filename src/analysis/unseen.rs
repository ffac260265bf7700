//! Where the analysis may be blind although no file was left out, and how the project's own rows fare.

use serde::{Deserialize, Serialize};

use super::output::Place;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Unseen {
    /// The place of each row that does not do what it seems to, and why.
    pub idle_rows: Vec<(String, String)>,
    pub vouched: Vec<Vouched>,
    /// The handlers that are known only by their form, each with its name.
    pub unrouted: Vec<(Place, String)>,
    /// The routes whose input reaches no query and no sink, but code that bugb does not know.
    pub dead_ends: Vec<DeadEnd>,
    /// The labels of the routes of an administrators' area that ask for no role.
    pub roleless: Vec<(Place, String)>,
}

/// A function of the project whose row can take findings away.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Vouched {
    pub row: String,
    pub name: String,
    /// A digest of its code.
    pub code: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeadEnd {
    pub route: String,
    pub place: Place,
    /// The call that takes the input. `None` if the handler is not seen to read any.
    pub taker: Option<String>,
}

//! A flaw that is worth a question on the change that adds it, and would only be noise in a whole scan.

use serde::{Deserialize, Serialize};

use super::output::Flaw;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Newcomer {
    pub flaw: Flaw,
    /// Without this, an old route that newly does what the flaw says is asked about too.
    pub needs_new_route: bool,
    /// It would be certain, but for some peers that are as open.
    pub witnesses: Option<Witnesses>,
    /// The routes that do as it does, where no other does better. If enough of them are old, there is nothing to ask.
    pub answered_by: Vec<String>,
}

/// Routes, by their labels.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Witnesses {
    pub open: Vec<String>,
    /// So many of those excuse nothing, even if they are old.
    pub tolerated: usize,
    /// Any of these that is old excuses the route.
    pub neighbours: Vec<String>,
    /// The peers that set the standard. None are needed where the schema does.
    pub guarded: Vec<String>,
}

//! What testing a value establishes.

use crate::analysis::domain::known::Known;

/// What becomes known when a value is found true, and when it is found false. `None` cannot happen.
#[derive(Clone, Debug, Hash)]
pub struct Truth {
    pub yes: Option<Known>,
    pub no: Option<Known>,
}

impl Truth {
    pub fn new(yes: Known, no: Known) -> Self {
        Self { yes: Some(yes), no: Some(no) }
    }

    pub fn blank() -> Self {
        Self::new(Known::default(), Known::default())
    }

    pub fn negated(self) -> Self {
        Self { yes: self.no, no: self.yes }
    }

    pub fn join(&self, other: &Self) -> Self {
        Self {
            yes: Known::any_of(self.yes.iter().chain(&other.yes)),
            no: Known::any_of(self.no.iter().chain(&other.no)),
        }
    }

    /// The outcomes of a test that is made only once `known` holds.
    pub fn after(&self, known: &Known) -> Self {
        Self { yes: self.yes.as_ref().map(|yes| known.and(yes)), no: self.no.as_ref().map(|no| known.and(no)) }
    }

    pub fn sides(&self) -> impl Iterator<Item = &Known> {
        self.yes.iter().chain(&self.no)
    }
}

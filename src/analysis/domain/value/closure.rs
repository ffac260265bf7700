//! The project's functions as values.

use std::sync::Arc;

use super::{Args, ObjectId, Value};
use crate::analysis::domain::digest;
use crate::analysis::domain::label::{FunctionRef, Site, UnitId};

#[derive(Clone, Debug, Hash)]
pub struct Closure {
    pub function: FunctionRef,
    pub scope: Option<ObjectId>,
    pub this: Option<Value>,
    /// The class that it is a method of, for `super`.
    pub home: Option<ObjectId>,
    pub bound: Option<Arc<Args>>,
    /// The function that a project's decorator or wrapper made this one from.
    pub wraps: Option<Arc<Closure>>,
    pub wrapped_at: Option<Site>,
    /// Libraries' decorators and wrappers around it, innermost first.
    pub layers: Vec<Applied>,
}

impl Closure {
    /// A module's top level, as a function that can be run again.
    pub fn of_module(unit: UnitId) -> Self {
        Self::new(unit.body(), None)
    }

    pub fn new(function: FunctionRef, scope: Option<ObjectId>) -> Self {
        Self { function, scope, this: None, home: None, bound: None, wraps: None, wrapped_at: None, layers: Vec::new() }
    }

    pub fn id(&self) -> u64 {
        digest((self.function, self.scope))
    }

    /// Itself, then each function that it wraps.
    pub fn nest(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |closure| closure.wraps.as_deref())
    }

    pub fn innermost(&self) -> &Self {
        self.nest().last().unwrap_or(self)
    }
}

/// A middleware or decorator, and where it was put in place.
#[derive(Clone, Debug, Hash)]
pub struct Applied {
    pub value: Value,
    pub site: Site,
}

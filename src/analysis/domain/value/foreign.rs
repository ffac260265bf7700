//! Libraries' values.

use std::sync::Arc;

use super::{Args, ObjectId};
use crate::rules::models::{CALL, Language, States};
use crate::syntax::ir::Name;

/// A value from outside the project, known by the members and calls that led to it.
#[derive(Debug, Hash)]
pub struct Foreign {
    pub id: u64,
    pub parent: Option<Arc<Foreign>>,
    pub step: Name,
    /// The arguments, when the step is a call.
    pub args: Option<Args>,
    pub language: Language,
    pub states: States,
    /// The project's class or object that it is an inherited member of.
    pub owner: Option<ObjectId>,
    /// The chain starts at an import or a global, and not at a value that bugb lost track of.
    pub imported: bool,
    /// The chain starts at something that the framework gave to the handler.
    pub live: bool,
}

impl Foreign {
    /// Itself, then each step before it.
    pub fn chain(self: &Arc<Self>) -> impl Iterator<Item = &Arc<Self>> {
        std::iter::successors(Some(self), |node| node.parent.as_ref())
    }

    /// The last step that is no call.
    pub fn name(&self) -> Name {
        match &self.parent {
            Some(parent) if self.step == *CALL => parent.name(),
            _ => self.step,
        }
    }

    /// What was called, if this is a call's result, and otherwise itself.
    pub fn callee(self: &Arc<Self>) -> &Arc<Self> {
        self.parent.as_ref().filter(|_| self.args.is_some()).unwrap_or(self)
    }
}

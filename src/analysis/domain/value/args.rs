//! What a call is given.

use super::Value;
use crate::syntax::ir::Name;

#[derive(Clone, Debug, Default, Hash)]
pub struct Args {
    pub receiver: Value,
    pub positional: Vec<Value>,
    pub keywords: Vec<(Name, Value)>,
    /// What a spread of unknown length holds.
    pub more: Option<Value>,
    /// A spread of unknown keywords.
    pub more_keywords: Option<Value>,
}

impl Args {
    pub fn of(positional: impl IntoIterator<Item = Value>) -> Self {
        Self { positional: positional.into_iter().collect(), ..Self::default() }
    }

    pub fn keyword(&self, name: Name) -> Option<&Value> {
        self.keywords.iter().find(|(key, _)| *key == name).map(|(_, value)| value)
    }

    /// Every argument but the receiver.
    pub fn values(&self) -> impl Iterator<Item = &Value> {
        let keywords = self.keywords.iter().map(|(_, value)| value);
        self.positional.iter().chain(keywords).chain(&self.more).chain(&self.more_keywords)
    }

    pub fn with_receiver(&self) -> impl Iterator<Item = &Value> {
        std::iter::once(&self.receiver).chain(self.values())
    }
}

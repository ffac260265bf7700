//! The layers and calls that can turn a caller away, whether or not bugb understands what they test.

use serde::{Deserialize, Serialize};

use crate::analysis::domain::known::TestId;
use crate::analysis::domain::label::{FunctionRef, Site, Source};
use crate::analysis::output::Manner;
use crate::syntax::ir::Name;

/// Parts a role's name from the number that it stands for. Reports show the name, and stored digests hold the number.
pub const LEVEL: char = '\u{2}';

#[derive(Clone, Serialize, Deserialize)]
pub struct Hurdle {
    /// The declared name of the function, the class or the factory, or else the library's.
    pub name: Name,
    /// The constant texts and enum members that it or its factory is given.
    pub arguments: Vec<Name>,
    pub manner: Manner,
    /// It can refuse a request that has no credential.
    pub refuses_strangers: bool,
    /// The inputs and records that it is given.
    pub subjects: Vec<Source>,
    /// The tests that can make it refuse.
    pub tests: Vec<TestId>,
    /// How many accesses and sinks the run had reached when it began, and when it ended.
    pub work: [usize; 2],
    /// `None` for a library's.
    pub function: Option<FunctionRef>,
    /// Where it is applied or called.
    pub at: Site,
}

impl Hurdle {
    /// `requireRole(admin)`, or the name alone.
    pub fn label(&self) -> String {
        let arguments: Vec<_> = self.arguments.iter().map(Name::as_str).collect();
        if arguments.is_empty() { self.name.to_string() } else { format!("{}({})", self.name, arguments.join(", ")) }
    }
}

impl std::ops::Deref for Hurdle {
    type Target = Manner;

    fn deref(&self) -> &Manner {
        &self.manner
    }
}

impl std::ops::DerefMut for Hurdle {
    fn deref_mut(&mut self) -> &mut Manner {
        &mut self.manner
    }
}

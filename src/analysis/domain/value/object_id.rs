//! How a value, and a stored fact, refer to an object.

use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

/// An object of one snapshot. Ids are ordered by age, and hashed by name, so a digest of one holds in other snapshots.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ObjectId {
    pub(in crate::analysis::domain) position: u32,
    pub(in crate::analysis::domain) name: ObjectName,
}

impl ObjectId {
    pub fn name(self) -> ObjectName {
        self.name
    }
}

impl Hash for ObjectId {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

/// What facts know an object by. It stays the same while the code that makes the object does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ObjectName(pub(in crate::analysis::domain) u32);

impl ObjectName {
    const OF_A_RUN: u32 = 1 << 31;

    pub(in crate::analysis::domain) fn shared(digest: u64) -> Self {
        Self(digest as u32 & !Self::OF_A_RUN)
    }

    pub(in crate::analysis::domain) fn of_a_run(count: usize) -> Self {
        Self(count as u32 | Self::OF_A_RUN)
    }
}

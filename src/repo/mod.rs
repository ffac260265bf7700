//! Git and the file system: snapshots of a project, what a change adds, and safe writes.

mod disk;
mod git;
mod id;
mod program;
mod snapshot;
mod workspace;
mod write;

pub use git::{Commit, Git};
pub use id::ObjectId;
pub use snapshot::{File, ReadError, Snapshot};
pub use workspace::{Buffers, Workspace};
pub use write::write_atomically;

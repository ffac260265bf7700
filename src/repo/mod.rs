//! Git and the file system: snapshots of a project, what a change adds, and safe writes.

mod disk;
mod draft;
mod file;
mod git;
mod history;
pub mod hook;
mod id;
mod listing;
mod origins;
mod program;
mod push;
mod remote;
mod snapshot;
mod store;
mod tree;
mod workspace;
mod write;

pub use draft::Draft;
pub use file::{File, ReadError};
pub use git::{Commit, Git};
pub use history::Outgoing;
pub use id::ObjectId;
pub use push::RefUpdate;
pub use remote::{Object, Sent};
pub use snapshot::Snapshot;
pub use store::{Key, Store};
pub use workspace::{Buffers, Workspace};
pub use write::{rewrite, write_remakable};

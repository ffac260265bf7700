//! One plan goes in, and one entry point's facts come out. They depend on no other plan.

mod alone;
mod archive;
mod declared_forms;
mod entry;
mod pages;
mod reuse;
mod snapshot;
mod stores;
mod subproject;
mod views;

pub use alone::{load_alone, run_alone};
pub use archive::Archive;
pub use reuse::{Earlier, Work};
pub use snapshot::run_snapshot;

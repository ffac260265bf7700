//! Notes the fields that a run reads, and whatever it does that a read-only probe must not set off.
//!
//! It only observes. What it cannot show to be harmless counts against the entry point.

mod calls;
mod contacts;
mod hooks;
mod notes;
mod state;
mod statements;

pub use state::{Deeds, WithDeeds};

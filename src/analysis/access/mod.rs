//! What a call or a test means for the caller: identity, guards, refusals and stored records.

mod callees;
mod detours;
mod forms;
mod guards;
mod hooks;
mod hurdles;
mod identity;
mod inference;
mod libraries;
mod members;
mod outcome;
mod records;
mod refusals;
mod state;
mod taught;
mod wholesale;

pub use forms::fill_from_form;
pub use inference::{heed_lookup, heed_objection, heed_verdict};
pub use libraries::{note_misplaced, pass_foreign_layer, pass_inherited_guard, pass_mark};
pub use outcome::guards_of_run;
pub use records::whole_record;
pub use refusals::{note_carrying_on, refuse_if_error, turn_away};
pub use state::{AccessControl, WithAccess};

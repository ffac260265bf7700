//! What a call or a test means for the labels of inputs: sources, sinks, checks and sanitisers.

mod asides;
mod checks;
mod comparisons;
mod conditions;
mod helpers;
mod hooks;
mod inputs;
mod members;
mod pages;
mod patterns;
mod prefixes;
mod responses;
mod results;
mod schema_calls;
mod schemas;
mod sinks;
mod sources;
mod state;
mod target;
mod templates;
mod uses;
mod validators;

pub use checks::{judged, note_incidental};
pub use inputs::input;
pub use patterns::{Effect, Pattern};
pub use schemas::narrow;
pub use state::{Exposure, Taint, WithTaint};
pub use target::{Target, reach};
pub use templates::{Render, answered, note_render};
pub use validators::{call_validator, hold_to_schema, pass_validator, prove_field};

//! Compares two snapshots: what a base had, and the tip lacks.
//!
//! `routes` pairs the two sides' entry points and `functions` their functions. `comparison` alone decides what a pair
//! has lost. Each kind of defence says only how it is known: a check on a value's way (`losses`), a route's guard or
//! hurdle (`lost_guards`, `lost_hurdles`), a function's test of a permission (`permissions`), a template's tag
//! (`tags`), a file's `safeguards`.

mod changed_file;
mod comparison;
mod functions;
mod loosened;
mod losses;
mod lost_checks;
mod lost_guards;
mod lost_hurdles;
mod newcomers;
mod outline;
mod own_passages;
mod permissions;
mod regressions;
mod routes;
mod safeguards;
mod tags;
mod wording;

pub use changed_file::{ChangedFile, does_nothing};
pub use regressions::flaws_against;
pub use wording::may_move;

//! The project's files, functions and modules, and the indexes into them.

mod cancel;
mod dependencies;
mod flags;
mod index;
mod manifests;
pub mod markup;
pub mod modules;
pub mod paths;
pub mod project;
mod subprojects;
pub mod tree;
mod usage;

pub use cancel::Cancel;
pub use flags::Flags;
pub use index::{Program, language_of};
pub use subprojects::subprojects;
pub use usage::usage;

//! One abstract interpreter for both languages. It knows no framework, no sink and no guard.
//!
//! It first loads the program's modules. It then runs each entry point on a layer of its own over that state.

mod added_members;
mod budget;
mod builtins;
mod calls;
mod classes;
mod containers;
mod contents;
mod control;
mod decorators;
mod errors;
mod events;
mod expressions;
mod folders;
mod folding;
mod following;
mod foreign;
mod frame;
mod gathered;
mod handler;
mod implementations;
mod imports;
mod injection;
mod journal;
mod loops;
mod machine;
mod members;
mod memory;
mod operands;
mod positions;
mod quoting;
mod reach;
mod registries;
mod repeats;
mod selectors;
mod sharing;
mod statements;
mod stores;
mod switches;
mod taught;
mod templates;
mod text;
mod trails;
mod truth;
mod workers;
mod world;

pub use decorators::Decorator;
pub use folding::fixed;
pub use frame::{Branch, Called, Exit, Finished, Fork, Side};
pub use machine::{AccessHooks, DeedsHooks, LinkHooks, Machine, Parts, TaintHooks, Tally};
pub use operands::Operands;
pub use text::placed;
pub use truth::both;
pub use world::World;

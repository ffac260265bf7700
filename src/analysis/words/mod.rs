//! What names suggest. A name is only ever a hint: it can quieten a finding or describe a guard, and
//! it decides nothing that the code's behaviour shows.

pub mod effects;
mod names;
mod vocabulary;

pub use names::*;
pub use vocabulary::{List, WORDS, split, words};

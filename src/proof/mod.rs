//! Taking a finding further: the scope, the one door, evidence, probes, imports and a model's second opinion.

mod clearance;
pub mod clock;
pub mod door;
pub mod evidence;
pub mod gate;
pub mod imports;
pub mod judge;
mod listener;
pub mod local;
pub mod probe;
pub mod route;
pub mod scope;
mod secrets;

//! Taking a finding further: the scope, the one door, evidence, probes, imports and a model's second opinion.

pub mod clock;
pub mod door;
pub mod evidence;
pub mod gate;
mod listener;
pub mod local;
pub mod scope;
mod secrets;

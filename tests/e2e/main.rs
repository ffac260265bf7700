//! Tests that run the real binary and real git. Each module is one topic.

mod cache;
mod changes;
mod disclosure;
mod door;
mod evidence;
mod imports;
mod install;
mod judge;
mod probes;
mod push;
mod repositories;
mod rules;
mod scope;
mod settings;
mod stand_in;
mod support;
mod walkthrough;

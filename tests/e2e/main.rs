//! Tests that run the real binary and real git. Each module is one topic.

mod cache;
mod changes;
mod console;
mod decisions;
mod disclosure;
mod door;
mod engagement_formats;
mod entitlements;
mod evidence;
mod imports;
mod install;
mod judge;
mod probes;
mod push;
mod repositories;
mod rubric;
mod rules;
mod scope;
mod settings;
mod stand_in;
mod support;
mod threat_model;
mod walkthrough;

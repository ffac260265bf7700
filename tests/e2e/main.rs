//! Tests that run the real binary and real git. Each module is one topic.

mod cache;
mod changes;
mod install;
mod push;
mod repositories;
mod rules;
mod settings;
mod support;

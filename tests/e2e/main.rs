//! Tests that run the real binary and real git. Each module is one topic.

mod rules;
mod support;

//! The whole pipeline, through the real programs, on small repositories made here.
//! Stand-ins for a failing bugb and for a peer are shell scripts.
#![cfg(unix)]

mod curation;
mod editor;
mod formats;
mod freezing;
mod history;
mod introduced;
mod judging;
mod manual;
mod matrix;
mod peers;
mod planted;
mod runs;
mod suites;
mod support;
mod sweeps;
mod verdicts;

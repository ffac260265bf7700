//! What the server wakes up for.

use std::path::PathBuf;

use anyhow::Result;
use lsp_server::Message;

use super::transport::Malformed;
use crate::pipeline::{Outcome, Request};

pub enum Event {
    Message(Message),
    Malformed(Malformed),
    Analysed(Box<Analysed>),
    InputEnded,
}

/// One run of the pipeline for the project at `root`.
pub struct Analysed {
    pub root: PathBuf,
    pub request: Request,
    pub outcome: Result<Outcome>,
}

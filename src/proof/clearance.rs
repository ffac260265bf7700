//! What the scope gate grants, and the door asks for.

use std::fs::File;
use std::sync::Arc;

use super::evidence::Log;
use super::scope::Scope;

/// Leave to send traffic under one scope. While it lives, no other run in this project can get one.
pub struct Clearance {
    scope: Arc<Scope>,
    log: Log,
    _sole_run: File,
}

impl Clearance {
    /// Only the scope gate calls this. `sole_run` is the lock that keeps other runs out.
    pub(super) fn new(scope: Arc<Scope>, log: Log, sole_run: File) -> Self {
        Self { scope, log, _sole_run: sole_run }
    }

    pub(super) fn scope(&self) -> &Arc<Scope> {
        &self.scope
    }

    pub(super) fn log(&mut self) -> &mut Log {
        &mut self.log
    }
}

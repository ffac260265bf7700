//! The rules in force, loaded only when something must be parsed or analysed.

use std::sync::{LazyLock, OnceLock};

use anyhow::Result;
use sha2::{Digest, Sha256};

use crate::rules::catalogue::Catalogue;
use crate::rules::{RuleFile, Rules};

pub struct RuleSet {
    pub(super) own: Vec<RuleFile>,
    /// Of `own`. The store itself knows the engine and its built-in rules.
    pub(super) digest: [u8; 32],
    loaded: OnceLock<Rules>,
}

impl RuleSet {
    /// A project's own rules are loaded at once, so that a mistake in them shows whatever is cached.
    pub(super) fn new(own: Vec<RuleFile>) -> Result<Self> {
        let loaded = if own.is_empty() { OnceLock::new() } else { Rules::load(&own)?.into() };
        Ok(Self { digest: Sha256::digest(postcard::to_stdvec(&own)?).into(), own, loaded })
    }

    pub fn rules(&self) -> &Rules {
        self.loaded.get_or_init(|| Rules::load(&[]).expect("a test loads the built-in rules"))
    }

    pub fn catalogue(&self) -> &Catalogue {
        static BUILT_IN: LazyLock<Catalogue> = LazyLock::new(Catalogue::default);
        if self.own.is_empty() { &BUILT_IN } else { &self.rules().catalogue }
    }
}

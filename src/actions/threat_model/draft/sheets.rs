//! The files that a draft may write into.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crate::analysis::POOL;
use crate::pipeline::Outcome;
use crate::syntax;
use crate::syntax::facts::{Dialect, FileFacts};
use crate::text::printable;
use crate::threats::{Citation, Claim, SourceText, speaks_for_project};

/// A file as it is on disk.
pub struct Sheet {
    pub text: String,
    pub facts: FileFacts,
}

pub struct Sheets<'a> {
    outcome: &'a Outcome,
    /// The files that are to stay as they are.
    spared: &'a BTreeSet<String>,
    opened: RefCell<BTreeMap<String, Option<Rc<Sheet>>>>,
}

impl<'a> Sheets<'a> {
    pub fn new(outcome: &'a Outcome, spared: &'a BTreeSet<String>) -> Self {
        Self { outcome, spared, opened: RefCell::default() }
    }

    /// `None` for a file that a comment could harm, or in which it would not be read.
    pub fn open(&self, path: &str) -> Option<Rc<Sheet>> {
        let mut opened = self.opened.borrow_mut();
        opened.entry(path.to_owned()).or_insert_with(|| self.read(path).map(Rc::new)).clone()
    }

    fn read(&self, path: &str) -> Option<Sheet> {
        let tip = &self.outcome.tip;
        let is_own = speaks_for_project(path) && printable(path) == path && !path.contains(['"', '\\']);
        let file = tip.snapshot.file(path).filter(|file| is_own && !file.is_link() && !self.spared.contains(path))?;
        let text = String::from_utf8(tip.snapshot.read(file).ok()?).ok()?;
        let source = SourceText::new(path, &text);
        // A page would send its comments to every visitor, and no patch can tell lines that end in CR apart.
        let is_served = match Dialect::of_path(path)? {
            Dialect::Astro => source.free_line(1) == 1,
            dialect => dialect.is_template(),
        };
        if is_served || text.replace("\r\n", "").contains('\r') || self.has_lines_on_record(path) {
            return None;
        }
        let facts = self.facts_of(path, &text).filter(|facts| !facts.generated)?;
        Some(Sheet { text, facts })
    }

    pub fn facts_of(&self, path: &str, text: &str) -> Option<FileFacts> {
        let (dialect, rules) = (Dialect::of_path(path)?, self.outcome.rules.rules());
        POOL.install(|| syntax::read_facts(text.as_bytes(), dialect, rules)).ok()
    }

    /// Whether a citation, a sidecar or a proposal gives a line of this file, which further lines would make wrong.
    fn has_lines_on_record(&self, path: &str) -> bool {
        let tip = &self.outcome.tip;
        let cites = |text: &str| Citation::first_in(text).is_some_and(|it| it.line.is_some() && it.names(path));
        let mut proposals = tip.records.ledger.iter().flat_map(|ledger| &ledger.proposals);
        proposals.any(|it| it.finding.is_none() && it.decision.is_none() && it.target.file == path)
            || tip.model.annotations.iter().any(|it| {
                let is_in_sidecar = it.annotation.anchor.source.as_ref().is_some_and(|(source, _)| source == path);
                is_in_sidecar || (matches!(it.claim(), Claim::Entitles(_)) && cites(it.text()))
            })
    }
}

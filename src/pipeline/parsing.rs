//! One source file's facts, from the cache or from parsing it.

use std::sync::Arc;

use super::jobs::{Failure, Job, Product};
use super::{RuleSet, catch_panic};
use crate::repo::{File, Key, Snapshot, Store};
use crate::syntax;
use crate::syntax::facts::{Dialect, FileFacts, Secret};

pub(super) type Parsed = Result<Arc<FileFacts>, syntax::Unreadable>;

impl Product for Parsed {
    fn quoted_secrets(&self) -> Vec<&Secret> {
        self.iter().flat_map(|facts| &facts.matches).filter_map(|found| found.secret.as_ref()).collect()
    }
}

pub(super) fn facts_key(file: &File, dialect: Dialect, rules_digest: &[u8]) -> Key {
    Key::of(&[b"facts", &[dialect as u8], rules_digest, file.id.as_bytes()])
}

pub(super) fn text_key(file: &File) -> Key {
    Key::of(&[b"text", file.id.as_bytes()])
}

/// What parsing one source file gives, from the store if it is there.
pub(super) fn parsed(snapshot: &Snapshot, file: &File, rules: &RuleSet, store: &Store) -> Result<Parsed, Failure> {
    let dialect = Dialect::of_path(&file.path).expect("only source files are parsed");
    let job = Job { key: facts_key(file, dialect, &rules.digest), snapshot, file, is_kept: false };
    match job.load(store) {
        Some(parsed) => Ok(parsed),
        None => parse_with(snapshot, file, |bytes| syntax::read_facts(bytes, dialect, rules.rules())),
    }
}

/// The same, but a minified file is parsed too.
pub(super) fn unpacked(snapshot: &Snapshot, file: &File, rules: &RuleSet, store: &Store) -> Result<Parsed, Failure> {
    match (parsed(snapshot, file, rules, store)?, Dialect::of_path(&file.path)) {
        (Err(syntax::Unreadable::Minified), Some(dialect)) => {
            parse_with(snapshot, file, |bytes| syntax::read_packed_facts(bytes, dialect, rules.rules()))
        }
        (parsed, _) => Ok(parsed),
    }
}

fn parse_with(
    snapshot: &Snapshot,
    file: &File,
    parse: impl FnOnce(&[u8]) -> Result<FileFacts, syntax::Unreadable>,
) -> Result<Parsed, Failure> {
    let bytes = snapshot.read(file).map_err(Failure::Read)?;
    catch_panic(|| parse(&bytes).map(Arc::new)).map_err(Failure::Panic)
}

/// One source file's facts, for the few that are needed when a whole scan comes from the cache.
/// That scan's coverage says why a file has none.
pub(super) fn facts_of(snapshot: &Snapshot, path: &str, rules: &RuleSet, store: &Store) -> Option<Arc<FileFacts>> {
    let file = snapshot.file(path).filter(|_| Dialect::of_path(path).is_some())?;
    unpacked(snapshot, file, rules, store).ok()?.ok()
}

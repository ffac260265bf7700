//! Finds the row that would settle a finding, by analysing the project again with each likely one.

use std::cell::RefCell;
use std::sync::Arc;

use anyhow::Result;
use rustc_hash::FxHashMap;

use crate::analysis::{self, Lesson, Sources, Unsettled};
use crate::findings::Finding;
use crate::pipeline::{Change, Outcome, Pipeline, Request};
use crate::syntax::facts::{Dialect, FileFacts};

/// The lesson, and a free path for its file. `trial` should have no cache, which the trials would only fill.
pub fn settling_row(
    trial: &Pipeline,
    outcome: &Outcome,
    finding: &Finding,
    change: &Change,
) -> Result<Option<(Lesson, String)>> {
    let Some(entry) = &finding.entry else { return Ok(None) };
    let (verdict, files) = (&finding.verdict, Files { outcome, parsed: RefCell::default() });
    let unsettled = Unsettled { rule: &finding.rule, entry, doubt: verdict.doubt.as_ref(), trace: &verdict.trace };
    let is_known = |other: &Finding| outcome.tip.findings.iter().any(|it| it.identity.hex == other.identity.hex);
    // A row that only turns it into another finding has settled nothing.
    let remains = |other: &Finding| {
        other.identity.hex == finding.identity.hex || (other.place == finding.place && !is_known(other))
    };
    for lesson in analysis::lessons(&unsettled, outcome.tip.analysis(), &files, &outcome.rules.rules().models) {
        let path = free_path(outcome, &lesson.function);
        let request = Request {
            change: change.clone(),
            tried_model: Some((path.clone(), lesson.model.clone())),
            ..Request::default()
        };
        if !trial.run(&request)?.tip.findings.iter().any(remains) {
            return Ok(Some((lesson, path)));
        }
    }
    Ok(None)
}

fn free_path(outcome: &Outcome, function: &str) -> String {
    let stem: String = function.chars().filter(|letter| letter.is_ascii_alphanumeric() || *letter == '_').collect();
    let path = |number: usize| {
        format!(".bugb/models/{stem}{}.toml", if number == 1 { String::new() } else { format!("-{number}") })
    };
    (1..).map(path).find(|path| outcome.tip.snapshot.file(path).is_none()).unwrap_or_default()
}

struct Files<'f> {
    outcome: &'f Outcome,
    parsed: RefCell<FxHashMap<String, Option<Arc<FileFacts>>>>,
}

impl Sources for Files<'_> {
    fn facts(&self, path: &str) -> Option<Arc<FileFacts>> {
        let snapshot = &self.outcome.tip.snapshot;
        let parse = || {
            let bytes = snapshot.read(snapshot.file(path)?).ok()?;
            crate::syntax::read_facts(&bytes, Dialect::of_path(path)?, self.outcome.rules.rules()).ok().map(Arc::new)
        };
        self.parsed.borrow_mut().entry(path.to_owned()).or_insert_with(parse).clone()
    }

    fn holding(&self, word: &str) -> Vec<String> {
        let snapshot = &self.outcome.tip.snapshot;
        let is_code =
            |path: &str| Dialect::of_path(path).is_some_and(|it| !it.is_markup()) && !path.contains("node_modules/");
        let files = snapshot.files().iter().filter(|file| is_code(&file.path));
        let holds = |bytes: Vec<u8>| memchr::memmem::find(&bytes, word.as_bytes()).is_some();
        files.filter(|file| snapshot.read(file).is_ok_and(holds)).map(|file| file.path.clone()).collect()
    }
}

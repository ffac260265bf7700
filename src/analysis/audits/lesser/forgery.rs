//! A form's route that trusts a cookie, in an application with no defence against forged requests.

use std::cell::LazyCell;

use super::{Entry, Trace, Wording, is_mentioned, lesser_flaw};
use crate::analysis::facts::Standing;
use crate::analysis::output::{ChangeKind, Flaw, InputKind, StepRole};
use crate::analysis::program::Program;
use crate::analysis::words::WORDS;

pub fn gather(program: &Program, entries: &[&Entry]) -> Vec<Flaw> {
    let is_defended = LazyCell::new(|| is_mentioned(program, &WORDS.forgery_defence));
    let takes_forms = LazyCell::new(|| is_mentioned(program, &WORDS.form_parser));
    let signs_in_by_cookie =
        LazyCell::new(|| is_mentioned(program, &WORDS.cookie_login) && !is_mentioned(program, &WORDS.header_login));
    let is_forgeable = |entry: &&&Entry| {
        let (point, run) = (&entry.point, entry.run);
        let reads = |kind| point.conduct.inputs.iter().any(|input| input.kind == kind);
        let tests = |kind| run.guards.iter().any(|guard| guard.tested.is_some_and(|it| it.input() == Some(kind)));
        let changes = point.conduct.change.as_ref().is_some_and(|change| change.kind != ChangeKind::Unknown);
        // Another site's form can send only a POST, with no header of its own and no JSON.
        (point.method.contains("POST") && changes && run.declared.standing == Standing::Declared)
            && WORDS.open_to_forgery.has(&point.framework)
            && (!point.guards.is_empty() || run.seen.uses_caller())
            && (!reads(InputKind::Json) || reads(InputKind::Form))
            && !tests(InputKind::Header)
            && !entry.signed
            && !*is_defended
            && (run.seen.asides.reads_session || tests(InputKind::Cookie) || *signs_in_by_cookie)
            && (!reads(InputKind::Body) || *takes_forms)
    };
    let flaw = |entry: &&Entry| {
        let mut trace = Trace::new(program, &entry.point);
        trace.at_site(StepRole::Sink, entry.run.declared.handler, "the handler".to_owned());
        let label = entry.point.label();
        let wording = Wording {
            rule: "missing-csrf-protection",
            happens: &format!(
                "{label} changes data for whoever has the session's cookie, and nothing checks a CSRF token"
            ),
            unknown: "whether a proxy or the browser's own rules keep other sites' forms out",
            sink: "",
        };
        lesser_flaw(entry, None, trace, &wording)
    };
    entries.iter().filter(is_forgeable).map(flaw).collect()
}

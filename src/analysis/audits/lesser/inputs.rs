//! An input that is written to a log or to the session, or that names a file to look for, as it came.

use rustc_hash::FxHashSet;

use super::{Entry, Trace, Wording, describe, lesser_flaw};
use crate::analysis::facts::{Remark, Spot};
use crate::analysis::output::{Flaw, StepRole};
use crate::analysis::program::Program;
use crate::rules::models::SinkKind;

pub fn gather(program: &Program, entries: &[&Entry]) -> Vec<Flaw> {
    let mut known = FxHashSet::default();
    let remarks = entries.iter().flat_map(|entry| entry.run.seen.asides.remarks.iter().map(move |it| (entry, it)));
    remarks.filter(|(_, it)| known.insert(it.at.site)).filter_map(|(entry, it)| flaw(program, entry, it)).collect()
}

fn flaw(program: &Program, entry: &Entry, remark: &Remark) -> Option<Flaw> {
    // A field that later requests are known to trust has a rule of its own.
    let is_poisoning =
        || entry.run.seen.flows.iter().any(|it| it.kind == SinkKind::Session && it.at.site == remark.at.site);
    // Where the file is also used, that use is judged, with the checks that come between.
    let is_used =
        || entry.run.seen.flows.iter().any(|it| it.kind == SinkKind::Path && it.label.source == remark.label.source);
    let (rule, deed, unknown) = match remark.place {
        Spot::Log => {
            ("log-injection", "is written to a log with its line breaks", "whether the log's format escapes them")
        }
        Spot::Session if !is_poisoning() => {
            ("trust-boundary", "is stored in the session unchecked", "whether later code trusts it")
        }
        Spot::FileTest if !is_used() => {
            ("file-probing", "names any file whose existence is tested", "whether the answer shows the result")
        }
        _ => return None,
    };
    let input = describe::input(&remark.label.source)?;
    let (phrase, mut trace) = (describe::phrase(&input), Trace::new(program, &entry.point));
    trace.follow(&remark.label, phrase.clone(), None);
    let note = match remark.place {
        Spot::Log => "a log's text",
        Spot::FileTest => "the path of a file that is looked for",
        _ => "the session",
    };
    trace.at(StepRole::Sink, &remark.at, note.to_owned());
    let wording = Wording { rule, happens: &format!("{phrase} {deed}"), unknown, sink: &remark.callee };
    Some(lesser_flaw(entry, Some(input), trace, &wording))
}

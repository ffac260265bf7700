//! Traced flaws that the base lacks, although the change gives an attacker nothing new.

use crate::analysis::domain::value::HOLE;
use crate::analysis::output::{Analysis, Confidence, EntryKind, Flaw, Place};
use crate::rules::models::SinkKind;

const UNTOUCHED: &str = "no file on its way has changed, and a limit kept bugb from reading both versions alike";
const AS_FREE: &str = "another input of this entry point already chose all of that";

/// Their positions among `traced`, each with its doubt. `changed` are the tip's files that differ from the base's.
pub fn no_worse(base: &Analysis, tip: &Analysis, changed: &[&str], traced: &[Flaw]) -> Vec<(usize, String)> {
    let is_certain = |flaw: &Flaw| flaw.confidence == Confidence::High && flaw.input.is_some();
    let is_new = |flaw: &Flaw| is_certain(flaw) && !flaw.is_about_access() && !base.was_certain_of(flaw);
    let doubt = |(at, flaw): (usize, &Flaw)| {
        let why = match () {
            () if is_untouched([base, tip], changed, flaw) => UNTOUCHED,
            () if was_as_free(base, tip, flaw) => AS_FREE,
            () => return None,
        };
        Some((at, format!("{}; {why}", flaw.message.trim_end_matches('.'))))
    };
    traced.iter().enumerate().filter(|(_, flaw)| is_new(flaw)).filter_map(doubt).collect()
}

/// What differs is how far each run came, and not the code.
fn is_untouched(ends: [&Analysis; 2], changed: &[&str], flaw: &Flaw) -> bool {
    let places = || flaw.trace.iter().map(|step| &step.place).chain([&flaw.entry.registration]);
    let is_on_way = |limit: &Place| {
        places().any(|it| it.path == limit.path && (limit.span.line..=limit.span.end_line).contains(&it.span.line))
    };
    let met_limit = |end: &&Analysis| end.limits_met.iter().any(|(place, _)| is_on_way(place));
    let was_there = || {
        flaw.entry.kind == EntryKind::Page || ends[0].entry_points.iter().any(|old| old.label() == flaw.entry.label())
    };
    places().all(|place| !changed.contains(&place.path.as_str())) && ends.iter().any(met_limit) && was_there()
}

/// Whether the same call was, and still is, given a whole path or address that the same caller chooses.
fn was_as_free(base: &Analysis, tip: &Analysis, flaw: &Flaw) -> bool {
    let is_twin = |other: &&Flaw| {
        (&other.rule, &other.place, &other.entry) == (&flaw.rule, &flaw.place, &flaw.entry)
            && base.was_certain_of(other)
    };
    let is_whole = |old: &Flaw| old.detail.split_once(' ').is_some_and(|(_, text)| text.chars().all(|it| it == HOLE));
    [SinkKind::Path, SinkKind::Ssrf].iter().any(|kind| kind.rule() == flaw.rule)
        && tip.flaws.iter().filter(is_twin).any(|twin| base.flaws.iter().any(|old| old.is_like(twin) && is_whole(old)))
}

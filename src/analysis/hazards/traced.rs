//! Sets a hazard beside what the entry points' runs found at the same call. They know more of an input that they
//! have followed there: the middleware, the schemas and the tests.

use std::collections::BTreeSet;

use super::dangers::MODULE_PATH;
use super::grade::{Grade, is_grave};
use super::hazard::Hazard;
use super::search::{Form, Search};
use super::value::{Hole, Origin, Sign};
use crate::analysis::DoubtKind;
use crate::analysis::domain::value::HOLE;
use crate::analysis::judged::Reached;
use crate::analysis::output::{Confidence, Flaw, Place};
use crate::rules::models::SinkKind;

impl Search<'_> {
    /// The call, or for text that is known by its form, the function that builds it.
    fn extent(&self, hazard: &Hazard) -> Place {
        let (program, danger) = (self.program, &hazard.danger);
        program.place(if danger.form == Form::Text { program.site(danger.call.function) } else { danger.call })
    }

    /// The positions of the traced flaws that pass through the hazard's call.
    pub fn traced_at(&self, hazard: &Hazard, traced: &[Flaw]) -> Vec<usize> {
        let (call, danger) = (self.extent(hazard), &hazard.danger);
        let of_programs = [SinkKind::Command, SinkKind::Argument];
        let is_kin = |rule: &str| {
            rule == danger.kind.rule()
                || (danger.note == MODULE_PATH && rule == SinkKind::Code.rule())
                || (of_programs.contains(&danger.kind) && of_programs.iter().any(|it| it.rule() == rule))
        };
        let last = if danger.form == Form::Text { call.span.end_line } else { call.span.line };
        let is_at = |place: &Place| place.path == call.path && (call.span.line..=last).contains(&place.span.line);
        let is_here = |flaw: &Flaw| is_at(&flaw.place) || flaw.trace.iter().any(|step| is_at(&step.place));
        (0..traced.len()).filter(|&at| is_kin(&traced[at].rule) && is_here(&traced[at])).collect()
    }

    /// Whether anything is left to report beside the flaws that are `shown` at its call.
    pub fn is_left_over(&self, hazard: &mut Hazard, shown: &[&Flaw]) -> bool {
        let (kind, is_grave) = (hazard.danger.kind, is_grave(&hazard.danger, hazard.hole()));
        let kind = if hazard.danger.note == MODULE_PATH { SinkKind::Code } else { kind };
        let most = match self.analysis.judged.reached(&self.extent(hazard), kind) {
            _ if shown.iter().any(|flaw| flaw.confidence == Confidence::High) => return false,
            // A doubt about one part of a text excuses no other part.
            _ if !shown.is_empty() => {
                let names: BTreeSet<_> = hazard.danger.holes.iter().map(|hole| &hole.name).collect();
                let inputs: BTreeSet<_> = shown.iter().map(|flaw| &flaw.source_shape).collect();
                let parts = hazard.hole().text().matches(HOLE).count();
                if names.len() < 2 || parts <= inputs.len() { Grade::Pass } else { Grade::Stop }
            }
            None => return true,
            // No run follows what a document or an archive holds.
            _ if matches!(hazard.hole().origin, Origin::Presumed(Sign::Link | Sign::ArchiveEntry)) => return true,
            Some(Reached::Input) => Grade::Ask,
            // The runs saw only a record come here, and not who chose this value or wrote that address.
            Some(Reached::Record) if hazard.hole().is_from_outside() && hazard.hole().origin != Origin::Handler => {
                return true;
            }
            Some(Reached::Record) if kind == SinkKind::Ssrf && hazard.grade == Grade::Ask => return true,
            // A record's own field is often a path or a name in SQL. It is never code.
            Some(Reached::Record) if kind == SinkKind::Sql => Grade::Ask,
            Some(Reached::Record) => Grade::Stop,
        };
        let is_unseen = |hole: &Hole| matches!(hole.origin, Origin::Data | Origin::Unknown);
        let stops: Vec<_> =
            hazard.danger.holes.iter().map(|it| self.grade(&hazard.danger, it) == Grade::Stop).collect();
        let mut stops = stops.into_iter();
        hazard.danger.holes.retain(|hole| stops.next() == Some(true) && is_unseen(hole));
        hazard.grade = hazard.grade.min(most);
        is_grave && hazard.grade > Grade::Pass && !hazard.danger.holes.is_empty()
    }
}

/// Whether the flaw only lacked a link, which the hazard at its call supplies or does not need.
pub fn settles(hazard: &Hazard, flaw: &Flaw) -> bool {
    let is_grave = is_grave(&hazard.danger, hazard.hole());
    if hazard.danger.note == MODULE_PATH {
        return hazard.grade == Grade::Stop && flaw.doubt.as_ref().is_some_and(|doubt| doubt.kind == DoubtKind::Harm);
    }
    let lacked_a_link = flaw.doubt.as_ref().is_some_and(|doubt| match doubt.kind {
        DoubtKind::Unfollowed => is_grave || hazard.danger.kind != SinkKind::Xss,
        kind => kind == DoubtKind::Removed && is_grave,
    });
    hazard.grade == Grade::Stop && flaw.rule == hazard.danger.kind.rule() && lacked_a_link
}

//! Puts a hazard into words.

use super::dangers::MODULE_PATH;
use super::grade::{Grade, is_grave};
use super::hazard::Hazard;
use super::search::{Form, Search};
use super::texts::is_quoted;
use super::value::Origin;
use crate::analysis::DoubtKind;
use crate::analysis::audits::advice::advice;
use crate::analysis::audits::describe::sentence;
use crate::analysis::audits::flow_doubts::sink_phrase;
use crate::analysis::audits::privilege::ADMINISTRATOR;
use crate::analysis::domain::label::{FunctionRef, Site};
use crate::analysis::limits::Limit;
use crate::analysis::output::{Confidence, EntryPoint, Flaw, Step, StepRole};
use crate::rules::models::SinkKind;

impl Search<'_> {
    pub fn flaw(&mut self, hazard: &Hazard) -> Flaw {
        let (program, danger, hole) = (self.program, &hazard.danger, hazard.hole());
        let name = if hazard.function.is_empty() { "(function)".to_owned() } else { hazard.function.clone() };
        let place = program.place(hazard.site);
        let handler = if hazard.site.function.id == 0 {
            place.clone()
        } else {
            program.place(program.site(hazard.site.function))
        };
        let (happens, (kind, unknown)) = (reaches(hazard), self.unknown(hazard));
        let flaw = Flaw {
            rule: danger.kind.rule().to_owned(),
            also_cwe: (danger.note == MODULE_PATH).then(|| "CWE-94".to_owned()).into_iter().collect(),
            confidence: Confidence::High,
            doubt: None,
            message: sentence(&match hole.is_from_outside() {
                true => happens.clone(),
                false => format!("{happens}, and nothing shows it to be a constant, a setting, a number or escaped"),
            }),
            fix: advice(program, danger.kind, danger.sink, None, &danger.callee, &danger.note),
            input: None,
            guards: Vec::new(),
            trace: self.trace(hazard),
            place,
            source_shape: "unproved".to_owned(),
            sink_shape: danger.callee.to_string(),
            detail: format!("{name} {}", hole.text()),
            entry: EntryPoint::of_function(name, handler),
        };
        if hazard.grade == Grade::Stop { flaw } else { flaw.doubted(kind, format!("{happens}; {unknown}")) }
    }

    /// Exactly what could not be shown.
    fn unknown(&self, hazard: &Hazard) -> (DoubtKind, String) {
        let (danger, hole) = (&hazard.danger, hazard.hole());
        let at = |site: Site| format!("{}:{}", self.program.unit(site.function.unit).path, site.span.line);
        let kind =
            if is_grave(danger, hole) || hole.is_from_outside() { DoubtKind::Unfollowed } else { DoubtKind::Origin };
        match (&hole.origin, hole.marks.doubt.filter(|_| hole.marks.doubted.has(danger.kind)), hole.marks.unread) {
            _ if self.is_for_administrators(danger, hole) => (DoubtKind::Privilege, ADMINISTRATOR.to_owned()),
            (Origin::Operator, ..) => (
                DoubtKind::Privilege,
                "bugb cannot tell whether anyone but the program's own user writes it".to_owned(),
            ),
            (_, Some(check), _) => {
                (DoubtKind::Check, format!("bugb cannot show that the check at {} is enough", at(check)))
            }
            (_, _, Some(call)) if hole.is_from_outside() && !call.is_empty() => {
                (kind, format!("`{call}()` was not understood"))
            }
            (Origin::Presumed(sign), ..) => {
                (kind, format!("it is {}, and bugb cannot tell who may send that", sign.phrase()))
            }
            _ if danger.form == Form::Text && matches!(danger.kind, SinkKind::Path | SinkKind::Command) => {
                (kind, "bugb cannot tell what is done with that".to_owned())
            }
            _ if hole.is_from_outside() => (DoubtKind::Harm, "bugb cannot show that it does harm there".to_owned()),
            (Origin::Parameter(function, ..), ..) if self.program.is_whole_view(*function) => {
                (kind, format!("bugb cannot tell what {} is given", function.unit.0))
            }
            (Origin::Parameter(function, ..), ..) => {
                let name = Some(self.program.name(*function)).filter(|name| !name.is_empty());
                let name =
                    name.map_or_else(|| format!("the function at {}", at(hole.read)), |name| format!("`{name}()`"));
                (kind, format!("bugb cannot tell what the callers of {name} give it"))
            }
            _ if hole.source == hole.name || hole.source.is_empty() => {
                (kind, "bugb cannot tell who chooses it".to_owned())
            }
            _ => (
                kind,
                format!("it comes from `{}` at {}, and bugb cannot tell who chooses that", hole.source, at(hole.read)),
            ),
        }
    }

    fn trace(&mut self, hazard: &Hazard) -> Vec<Step> {
        let (program, danger, hole) = (self.program, &hazard.danger, hazard.hole());
        let step = |role, site: Site, note: String| Step {
            role,
            place: program.place(site),
            note,
            function: program.function_span(site.function),
        };
        let mut steps = Vec::new();
        if hole.origin == Origin::Request {
            let way = self.way_from_entry(hole.read.function).into_iter().rev();
            steps.extend(way.map(|call| step(StepRole::Step, call, "hands the request on".to_owned())));
        }
        let origin = match hole.origin {
            Origin::Request | Origin::Handler => "from the request",
            Origin::Presumed(sign) => sign.phrase(),
            Origin::Page => "from the page's address",
            Origin::Operator => "from the command line",
            Origin::Parameter(function, ..) if program.is_whole_view(function) => "which this file is given",
            Origin::Parameter(..) => "a parameter",
            Origin::Data | Origin::Unknown => "whose origin is not known",
        };
        steps.push(step(StepRole::Source, hole.read, format!("{}, {origin}", quoted(&hole.source))));
        steps.extend(hole.marks.doubt.map(|check| step(StepRole::Check, check, "may not be enough".to_owned())));
        let built = hole
            .placed
            .map(|(site, _)| site)
            .filter(|site| site.span.line != danger.sink.span.line || site.function != danger.sink.function);
        let mut calls = hole.calls.iter().rev().copied().filter(|call| *call != danger.sink).peekable();
        while let Some(call) = calls.next_if(|call| built.is_some_and(|built| built.function != call.function)) {
            steps.push(step(StepRole::Step, call, "passed on".to_owned()));
        }
        steps.extend(
            built.map(|site| step(StepRole::Built, site, format!("{} is put into the text", quoted(&hole.name)))),
        );
        steps.extend(calls.map(|call| step(StepRole::Step, call, "passed on".to_owned())));
        steps.push(step(StepRole::Sink, danger.sink, danger.note.clone()));
        steps
    }

    /// The calls by which a function that reads the request is given it, while there is only one way, the nearest first.
    fn way_from_entry(&mut self, mut function: FunctionRef) -> Vec<Site> {
        let mut way = Vec::new();
        while way.len() < Limit::BackwardCalls.most() && self.entry_of(function).is_none() {
            let [call] = self.callers_of(function)[..] else { break };
            way.push(call.site());
            function = call.function;
        }
        way
    }
}

fn quoted(name: &str) -> String {
    if name.is_empty() || name.starts_with('[') { "a value".to_owned() } else { format!("`{name}`") }
}

fn reaches(hazard: &Hazard) -> String {
    let (danger, hole) = (&hazard.danger, hazard.hole());
    let (name, sink) = (quoted(&hole.name), sink_phrase(&danger.note));
    let name = match hole.origin {
        Origin::Presumed(_) if hazard.grade < Grade::Stop => name,
        _ if hole.is_from_outside() => format!("{name}, which the caller chooses,"),
        _ => name,
    };
    match danger.kind {
        SinkKind::Sql if is_quoted(hole) => format!("{name} is put between quotes in {sink}"),
        _ if danger.form == Form::Text || hole.placed.is_some() => format!("{name} is put into {sink}"),
        _ => format!("{name} reaches {sink}"),
    }
}

//! Puts a lost defence into words.

use super::losses::Loss;
use super::routes::handler_step;
use crate::analysis::domain::label::Site;
use crate::analysis::output::{Confidence, EntryPoint, Flaw, Step, StepRole, loss_note};
use crate::analysis::program::Program;
use crate::analysis::{DoubtKind, words};

/// Makes a flaw certain because of what it has lost, or else a question about that.
pub(super) fn with_loss(mut flaw: Flaw, loss: &Loss) -> Flaw {
    let (path, line) = (loss.defence.path, loss.defence.span.line);
    flaw.trace.insert(1, handler_step(&flaw.entry, loss_note(&path, line)));
    flaw.confidence = Confidence::High;
    let Some(doubt) = &loss.doubt else { return flaw };
    let text = format!(
        "{}, and no longer passes the test that was at {path}:{line}; {doubt}",
        flaw.message.trim_end_matches('.')
    );
    flaw.doubted(DoubtKind::Removed, text)
}

/// A loss that is known by its function and the defence's name, and not by an input and a sink.
pub(super) struct Removal<'r> {
    pub rule: &'r str,
    /// What the defence protected, in the tip.
    pub left: Site,
    /// Where it was in the base.
    pub line: u32,
    pub defence: &'r str,
    pub message: String,
    /// What bugb cannot tell, if the loss is only a question.
    pub doubt: Option<String>,
}

impl Removal<'_> {
    pub fn into_flaw(self, program: &Program) -> Flaw {
        let (function, place) = (self.left.function, program.place(self.left));
        let name = title(program, self.left);
        let handler = if function.id == 0 { place.clone() } else { program.place(program.site(function)) };
        let step = |role, place, note| Step { role, place, note, function: program.function_span(function) };
        let doubt = self.doubt.map(|doubt| format!("{}; {doubt}", self.message.trim_end_matches('.')));
        let flaw = Flaw {
            rule: self.rule.to_owned(),
            also_cwe: Vec::new(),
            confidence: Confidence::High,
            doubt: None,
            message: self.message,
            fix: Some("Put it back. If something else now does its job, record that with `bugb decide`.".to_owned()),
            input: None,
            guards: Vec::new(),
            trace: vec![
                step(StepRole::Entry, handler.clone(), format!("CALL {name}")),
                step(StepRole::Check, handler.clone(), loss_note(&place.path, self.line)),
                step(StepRole::Sink, place.clone(), "what it protected".to_owned()),
            ],
            place,
            source_shape: String::new(),
            sink_shape: self.defence.to_owned(),
            detail: name.clone(),
            entry: EntryPoint::of_function(name, handler),
        };
        doubt.into_iter().fold(flaw, |flaw, doubt| flaw.doubted(DoubtKind::Removed, doubt))
    }
}

/// The nearest function around a site that has a name.
pub(super) fn title(program: &Program, site: Site) -> String {
    let mut names = program.enclosing(site.function).map(|outer| program.name(outer));
    names.find(|name| !name.is_empty()).unwrap_or_else(|| "(function)".to_owned())
}

/// Whether the flaw is the loss of a call that would do its job in another file too. Its name is the sink's shape.
pub fn may_move(flaw: &Flaw) -> bool {
    let name = &flaw.sink_shape;
    flaw.input.is_none() && (!words::sanitises(name).is_empty() || words::validator_by_name(name).is_some())
}

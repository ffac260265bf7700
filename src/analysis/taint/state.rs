//! What a run has seen of inputs and sinks.

use super::conditions::Condition;
use crate::analysis::domain::label::Label;
use crate::analysis::domain::value::{Args, Value};
use crate::analysis::facts::{Alone, Flow, Seen};
use crate::analysis::interp::Parts;
use crate::rules::models::Kinds;

pub trait WithTaint: Parts<Taint = Taint> {}

#[derive(Clone, Default)]
pub struct Taint {
    pub(super) exposure: Exposure,
    pub(super) flows: Vec<Flow>,
    pub(super) renders: Vec<super::templates::Render>,
    /// What the run answers with.
    pub(super) bodies: Vec<Value>,
    pub(super) alone: Alone,
    pub observer: super::asides::Observer,
    pub(super) conditions: Vec<Condition>,
    pub(super) reads_input: bool,
    pub(super) inputs: u32,
    /// For each time that an input was examined, the kinds of sink that the test may rule out.
    pub(super) examinations: Vec<Kinds>,
}

/// How an entry point meets its callers.
#[derive(Clone, Default)]
pub struct Exposure {
    /// Text that the handler returns is served as HTML.
    pub returns_html: bool,
    /// Its route has no parameter.
    pub has_fixed_path: bool,
    /// One function is being run by itself.
    pub alone: bool,
    /// What the framework validates the input against.
    pub schema: Option<Value>,
}

impl Taint {
    pub fn expose(&mut self, exposure: Exposure) {
        self.exposure = exposure;
    }

    /// The framework calls a function with these.
    pub fn note_given(&mut self, args: &Args) {
        self.reads_input |= args.values().any(|value| value.labels().iter().any(Label::is_input));
    }

    pub fn count_flows(&self) -> usize {
        self.flows.len()
    }

    /// Drops all but the first so many flows, since another run reports them.
    pub fn keep_flows(&mut self, count: usize) {
        self.flows.truncate(count);
        self.renders.clear();
    }

    pub fn take_renders(&mut self) -> Vec<super::templates::Render> {
        std::mem::take(&mut self.renders)
    }

    pub fn answer(&self) -> Value {
        Value::any_of(self.bodies.iter().cloned()).unwrap_or_default()
    }

    /// A key knows a sink in a template by the call that fills the template in.
    pub fn name_template_flows(&mut self, first: usize, callee: crate::syntax::ir::Name) {
        let own = self.flows[first..].iter_mut().filter(|flow| flow.library.is_some_and(|library| library == "$$"));
        own.for_each(|flow| flow.callee = callee);
    }

    pub fn report(self, seen: &mut Seen) {
        (seen.flows, seen.alone, seen.reads_input) = (self.flows, self.alone, self.reads_input);
    }
}

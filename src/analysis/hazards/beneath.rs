//! An old flaw that only had code edited beneath it.
//!
//! The input is read and put into its text by code that the change leaves alone, and the base shows that the text was
//! already unsafe. A new driver, wrapper or back end below that brings it to another call, and adds no flaw.

use rustc_hash::FxHashSet;

use super::change::{Touched, same_function};
use super::grade::Grade;
use super::search::Search;
use crate::analysis::DoubtKind;
use crate::analysis::domain::label::FunctionRef;
use crate::analysis::output::{Analysis, Confidence, Flaw, Step, StepRole};
use crate::analysis::program::Program;
use crate::rules::models::SinkKind;

/// The positions of such flaws among the tip's, each with its doubt.
pub fn inherited(base: &mut Search, tip: &Program, touched: &Touched, traced: &[Flaw]) -> Vec<(usize, String)> {
    let edited: FxHashSet<_> = touched.edited.iter().map(|it| (it.unit.0.as_str(), tip.function_span(*it))).collect();
    let is_edited = |step: &Step| edited.contains(&(step.place.path.as_str(), step.function));
    let mut found = Vec::new();
    for (at, flaw) in traced.iter().enumerate().filter(|(_, flaw)| is_certain(flaw) && !flaw.is_about_access()) {
        let Some(built) = flaw.trace.iter().position(|step| step.role == StepRole::Built) else { continue };
        let (above, below) = flaw.trace.split_at(built + 1);
        let is_own = |step: &&Step| step.role != StepRole::Entry;
        let is_beneath = !above.iter().filter(is_own).any(is_edited) && below.iter().any(is_edited);
        if is_beneath && !flaw.trace.iter().any(Step::tells_of_loss) && has_more(traced, base.analysis, flaw) {
            let text = &above[built];
            let function = function_at(tip, text).and_then(|it| same_function(tip, it, base.program));
            if function.is_some_and(|function| was_unsafe(base, function, flaw)) {
                let (path, line) = (&text.place.path, text.place.span.line);
                let why = format!("the text is built at {path}:{line} as before, and only the code beneath is new");
                found.push((at, format!("{}; {why}", flaw.message.trim_end_matches('.'))));
            }
        }
    }
    found
}

fn is_certain(flaw: &Flaw) -> bool {
    flaw.confidence == Confidence::High
}

fn has_same_input(one: &Flaw, other: &Flaw) -> bool {
    (&one.source_shape, &one.entry.method, &one.entry.route)
        == (&other.source_shape, &other.entry.method, &other.entry.route)
}

/// Any other pairs with a flaw of the base, and is old already.
fn has_more(traced: &[Flaw], base: &Analysis, flaw: &Flaw) -> bool {
    let count = |all: &[Flaw]| {
        all.iter().filter(|it| is_certain(it) && it.rule == flaw.rule && has_same_input(it, flaw)).count()
    };
    count(traced) > count(&base.flaws) && base.entry_points.iter().any(|old| old.label() == flaw.entry.label())
}

fn function_at(program: &Program, step: &Step) -> Option<FunctionRef> {
    let unit = program.modules.unit(&step.place.path)?;
    let mut functions = (0..program.unit(unit).facts.functions.len() as u32).map(|id| FunctionRef { unit, id });
    functions.find(|it| program.function_span(*it) == step.function)
}

/// Whether the base took the text that its `function` builds to the same kind of place, with nothing in the way.
fn was_unsafe(base: &mut Search, function: FunctionRef, flaw: &Flaw) -> bool {
    let (span, label) = (base.program.function_span(function), flaw.entry.label());
    let passages = base.analysis.passages.iter();
    let mut known = passages.filter(|it| it.rule == flaw.rule && it.entry == label && it.value == flaw.source_shape);
    if known.clone().any(|it| it.is_proven) {
        return false;
    }
    // A program that was given the path has opened it.
    let is_argument = |rule: &str| [SinkKind::Command, SinkKind::Argument].iter().any(|it| it.rule() == rule);
    let mut own = base.analysis.passages.iter().filter(|it| it.entry == label && it.value == flaw.source_shape);
    if flaw.rule == SinkKind::Path.rule() && own.any(|it| is_argument(&it.rule)) {
        return true;
    }
    let is_built_there = |old: &Flaw| {
        let mut texts = old.trace.iter().filter(|step| step.role == StepRole::Built);
        texts.any(|step| step.function == span && step.place.path == function.unit.0.as_str())
    };
    let was_open =
        |old: &Flaw| old.rule == flaw.rule && old.doubt.as_ref().is_none_or(|it| it.kind == DoubtKind::Unfollowed);
    let mut earlier = base.analysis.flaws.iter().filter(|old| has_same_input(old, flaw) && is_built_there(old));
    earlier.any(was_open)
        || (known.next().is_none() && {
            let mut hazards = Vec::new();
            base.steps = 0;
            base.add_hazards(function, &mut hazards);
            let is_alike = |kind: SinkKind| kind.rule() == flaw.rule;
            hazards.iter().any(|it| it.grade == Grade::Stop && is_alike(it.danger.kind) && it.hole().is_from_outside())
        })
}

//! Handlers that no declared route reaches, known by how they use a request; and code that runs in a page.

use std::cell::OnceCell;

use rustc_hash::FxHashSet;

use super::pages::{address_hooks, address_readers, leavers};
use super::plan::{Plan, framework_of};
use super::{ambient, lookalikes};
use crate::analysis::domain::label::{FunctionRef, UnitId};
use crate::analysis::domain::value::{Args, Closure, Shape, Value};
use crate::analysis::facts::{EntryFacts, Standing};
use crate::analysis::interp::World;
use crate::analysis::program::Program;
use crate::analysis::program::project::FileRole;
use crate::analysis::words::WORDS;
use crate::rules::models::Language;
use crate::rules::models::routing::{EntryKind, Style};
use crate::syntax::facts::Function;
use crate::syntax::ir::Name;

/// The `spare` plans are kept if nothing reaches their handlers.
pub fn undeclared<'r>(
    world: &World,
    spare: Vec<Plan>,
    runs: impl Iterator<Item = &'r EntryFacts> + Clone,
) -> Vec<Plan> {
    let program = world.program;
    let reached: FxHashSet<_> = runs.clone().flat_map(|run| &run.seen.called).collect();
    let frameworks: FxHashSet<_> = runs.map(|run| run.declared.framework.as_str()).collect();
    let closures = world.definitions.wrappers.iter().chain(&world.definitions.closures);
    let closures = closures.filter(|closure| !reached.contains(&closure.innermost().function));
    let closures = closures.filter(|closure| !program.unit(closure.function.unit).dialect.is_markup());
    let spare = spare.into_iter().filter(|plan| plan.function.is_some_and(|function| !reached.contains(&function)));
    // A handler that is known by its form is surer than one whose senders are only guessed.
    let (guesses, routes): (Vec<_>, Vec<_>) = spare.partition(|plan| plan.style.kind == EntryKind::Queue);
    let mut planned: FxHashSet<_> = routes.iter().filter_map(|plan| plan.function).collect();
    let mut plans = super::pages::plans(world);
    plans.extend(routes);
    let mut others = Vec::new();
    let mut pages = Pages::default();
    for closure in closures.filter(|closure| program.unit(closure.function.unit).role == FileRole::Application) {
        let (function, language) = (program.function(closure.function), program.language(closure.function.unit));
        let styles = &program.library(language).styles;
        let fitting = styles.iter().filter(|style| has_form_of(style, function));
        let handler = fitting.min_by_key(|style| !frameworks.contains(framework_of(style.id)));
        let page = || {
            styles
                .iter()
                .find(|style| style.id == "browser")
                .filter(|_| language == Language::JavaScript && pages.reads_address(world, closure.function))
        };
        let Some(style) = handler.or_else(page) else {
            others.push(&**closure);
            continue;
        };
        // A wrapper that reads the request stands for each function that it was put around.
        let own = closure.innermost().function;
        if planned.contains(&own) {
            continue;
        }
        planned.extend([own, closure.function]);
        let (method, standing) =
            if style.kind == EntryKind::Page { ("PAGE", Standing::Unlisted) } else { ("ANY", Standing::Recognised) };
        let name = name_of_handler(program, own);
        plans.push(
            Plan::new(style, method, name, program.site(own), standing)
                .calling(&with_receiver(world, closure), program),
        );
    }
    plans.extend(guesses.into_iter().filter(|plan| plan.function.is_some_and(|function| planned.insert(function))));
    others.retain(|closure| !planned.contains(&closure.innermost().function));
    let readers = ambient::readers(program, &others, &frameworks);
    planned.extend(readers.iter().filter_map(|plan| plan.function));
    others.retain(|closure| !planned.contains(&closure.innermost().function));
    plans.extend(readers.into_iter().chain(lookalikes::plans(program, &others)));
    plans
}

pub(super) fn name_of_handler(program: &Program, function: FunctionRef) -> String {
    Some(program.name(function)).filter(|name| !name.is_empty()).unwrap_or_else(|| "(handler)".to_owned())
}

pub(super) fn has_form_of(style: &Style, function: &Function) -> bool {
    style.known_by.contains(&function.outline.first_param)
        && function.outline.reads.iter().any(|member| style.reading.contains(member))
        && (style.params.len() < 3 || answers(function))
}

/// A client's functions take a `request` too, but none of them takes a response after it.
fn answers(function: &Function) -> bool {
    let after = function.body().params.iter().skip(usize::from(function.outline.position) + 1);
    after.take(2).any(|param| WORDS.response_param.matches(&param.name))
}

fn with_receiver(world: &World, closure: &Closure) -> Value {
    let is_method = world.program.function(closure.function).header.class.is_some();
    let this = closure.home.filter(|_| is_method).map(|class| Shape::Typed(class.into()).into());
    let before = world.program.function(closure.function).outline.position.into();
    let bound = (before > 0).then(|| Args::of(vec![Value::UNKNOWN; before]).into());
    Closure { this: this.or(closure.this.clone()), bound, ..closure.clone() }.into()
}

/// For one file at a time, the functions that mention the page's address, and those around them.
#[derive(Default)]
struct Pages {
    unit: Option<UnitId>,
    readers: FxHashSet<FunctionRef>,
    hooks: OnceCell<Vec<Name>>,
}

impl Pages {
    fn reads_address(&mut self, world: &World, function: FunctionRef) -> bool {
        let program = world.program;
        if self.unit.replace(function.unit) != Some(function.unit) {
            let (unit, hooks) =
                (program.unit(function.unit), || &self.hooks.get_or_init(|| address_hooks(program))[..]);
            let readers = address_readers(program, unit).into_iter().chain(leavers(unit, hooks));
            self.readers = readers.flat_map(|id| program.enclosing(FunctionRef { id, ..function })).collect();
        }
        self.readers.contains(&function)
    }
}

/// The functions that set-up code left running. They are given no request, and meet inputs only in stores.
pub fn background(world: &World) -> Vec<Plan> {
    let (program, mut planned) = (world.program, FxHashSet::default());
    let mut plan = |task: &Value| {
        let function = task.closures().next()?.innermost().function;
        let style = program.library(program.language(function.unit)).style("background".into())?;
        let name = Some(program.name(function)).filter(|name| !name.is_empty()).unwrap_or_else(|| "(task)".to_owned());
        let plan = Plan::new(style, "TASK", name, program.site(function), Standing::Unlisted);
        planned.insert(function).then(|| plan.calling(task, program))
    };
    world.definitions.background.iter().filter_map(&mut plan).collect()
}

//! Loads the program, so that its set-up code declares its routes.

use super::plan::Plan;
use super::resources::declared_resources;
use super::state::{Machine, take_seen};
use super::{files, routers, settings, views, wiring};
use crate::analysis::domain::label::{FunctionRef, UnitId};
use crate::analysis::domain::value::{Args, Closure};
use crate::analysis::facts::{Resources, Seen};
use crate::analysis::interp::World;
use crate::analysis::program::Program;
use crate::analysis::program::project::FileRole;
use crate::analysis::words::WORDS;
use crate::rules::models::Language;

pub struct Linked<'a> {
    pub world: World<'a>,
    /// The declared entry points.
    pub plans: Vec<Plan>,
    pub loading: Seen,
    pub resources: Resources,
}

pub fn load<'a>(program: &'a Program<'a>) -> Linked<'a> {
    let mut machine = Machine::loading(program);
    roots(program).into_iter().for_each(|unit| machine.load(unit));
    run_uncalled_set_up(&mut machine);
    wiring::run_set_up(&mut machine);
    super::page_context::register_listed_processors(&mut machine);
    machine.index_implementations();
    super::declarations::add_late_tables(&mut machine);
    let mut plans = routers::plans(&mut machine);
    super::groups::apply(&mut machine, &mut plans);
    plans.extend(super::tables::views(&mut machine, &plans));
    plans.extend(views::unrouted(&mut machine, &plans));
    plans.extend(settings::middleware_plan(&mut machine, &plans));
    plans.extend(files::plans(&mut machine));
    plans.extend(super::guessed::plans(&mut machine, &plans));
    plans.extend(super::ambient::scripts(program));
    let (resources, loading) = (declared_resources(&mut machine), take_seen(&mut machine));
    Linked { world: machine.into_world().serving(plans.len()), plans, loading, resources }
}

/// The files to load, packages before what is in them. A test's mocks and patches must not reach the application.
fn roots(program: &Program) -> Vec<UnitId> {
    let is_run = |unit: &UnitId| matches!(program.unit(*unit).role, FileRole::Application | FileRole::Imported);
    let mut roots: Vec<_> = program.units().filter(is_run).collect();
    roots.sort_by_key(|unit| {
        let unit = program.unit(*unit);
        (unit.role != FileRole::Application, !unit.path.ends_with("__init__.py"), unit.path.matches('/').count())
    });
    roots
}

fn registers(program: &Program, function: FunctionRef) -> bool {
    let (unit, language) = (program.unit(function.unit), program.language(function.unit));
    let Some(outline) = unit.facts.functions.get(function.id as usize).map(|function| &function.outline) else {
        return false;
    };
    let calls_router = || outline.registers.iter().any(|name| program.library(language).routing_words.contains(name));
    !unit.dialect.is_markup() && (calls_router() || (outline.lists_routes && language == Language::Python))
}

/// Factories and `register(app)` functions are often called in ways that bugb cannot follow. Those with
/// no parameters go first, since they make the application and hand it to the others.
fn run_uncalled_set_up(machine: &mut Machine) {
    let program = machine.program;
    let (factories, mut next) = (super::lookalikes::factories(program), 0);
    while next < machine.definitions.closures.len() {
        let mut waiting: Vec<_> = machine.definitions.closures[next..]
            .iter()
            .filter(|closure| factories.contains(&closure.function) || registers(program, closure.function))
            .cloned()
            .collect();
        next = machine.definitions.closures.len();
        waiting.sort_by_key(|closure| {
            WORDS.application_param.matches(&program.function(closure.function).outline.first_param)
        });
        for closure in
            waiting.iter().filter(|closure| program.unit(closure.function.unit).role == FileRole::Application)
        {
            if machine.journal.called.contains(&closure.function) || is_handler(machine, closure) {
                continue;
            }
            machine.restart(program.site(closure.function));
            let function = machine.bound_to_instance(closure);
            machine.call(&function, &Args::default());
        }
    }
}

/// A handler that calls `api.get("/x")` is a client, and declares nothing.
fn is_handler(machine: &Machine, closure: &Closure) -> bool {
    let param = machine.program.function(closure.function).outline.first_param;
    machine
        .program
        .library(machine.program.language(closure.function.unit))
        .styles
        .iter()
        .any(|style| style.known_by.contains(&param))
}

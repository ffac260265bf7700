//! Runs the code of one file that may write HTML, as the browser, the framework and the user would call it.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::analysis::domain::label::{Event, FunctionRef, Site, UnitId};
use crate::analysis::domain::value::{Args, Closure, Value};
use crate::analysis::facts::{PageData, Seen, stored_position};
use crate::analysis::limits::Limit;
use crate::analysis::link::{Machine, call_model, connected_properties, page_context};
use crate::analysis::program::tree::last_name;
use crate::analysis::words::WORDS;
use crate::rules::models::Language;
use crate::syntax::ir::{Expr, FunctionId, Name, Stmt, Variable};
use crate::syntax::is_renderer;
use crate::syntax::outline::visit_block;

/// `functions` are the file's closures that loading made. `callees` name other files' functions that write HTML.
pub fn run_page(machine: &mut Machine, unit: UnitId, functions: &[Value], callees: &[Name]) {
    machine.journal.is_page = true;
    let wanted = wanted(machine, unit, callees);
    let loaded = functions.iter().flat_map(Value::closures);
    let mut waiting: Vec<_> = loaded.filter(|it| wanted.contains(&it.function.id)).cloned().collect();
    // A function that another will call is best run with that one's arguments.
    waiting.sort_by_key(|closure| wanted.iter().position(|id| *id == closure.function.id));
    let mut started: Vec<Arc<Closure>> = Vec::new();
    let script = is_script(machine, unit).then(|| Arc::new(Closure::of_module(unit)));
    let (mut waiting, mut next) = (script.into_iter().chain(waiting), 0);
    let mut made: Vec<Arc<Closure>> = Vec::new();
    loop {
        // What this run has made comes first, since it has the variables that this run has filled.
        made.extend(machine.definitions.closures[next..].iter().filter(|it| it.function.unit == unit).cloned());
        next = machine.definitions.closures.len();
        let is_wanted =
            |it: &Closure| wanted.contains(&it.function.id) || machine.program.enclosing(it.function).nth(1).is_some();
        made.retain(|it| !machine.journal.called.contains(&it.function) && is_wanted(it));
        let rank = |it: &Closure| wanted.iter().position(|id| *id == it.function.id);
        let first = (0..made.len()).min_by_key(|at| rank(&made[*at])).map(|at| made.remove(at));
        let Some(closure) = first.or_else(|| waiting.find(|it| !machine.journal.called.contains(&it.function))) else {
            break;
        };
        if !start(machine, &closure) {
            return;
        }
        started.push(closure);
    }
    if machine.journal.has_gained() {
        show_again(machine, unit, &started, &wanted);
    }
}

/// What is shown may depend on what a later function has stored.
fn show_again(machine: &mut Machine, unit: UnitId, started: &[Arc<Closure>], wanted: &[FunctionId]) {
    let program = machine.program;
    let is_view =
        |it: &&Arc<Closure>| it.function.unit == unit && program.function(it.function).header.name == "(view)";
    let views: Vec<_> = machine.definitions.closures.iter().filter(is_view).cloned().collect();
    let has_state = machine.link.has_state;
    let shows = |it: &&Arc<Closure>| {
        let function = program.function(it.function);
        it.function.id != 0 && wanted.contains(&it.function.id) && (has_state || function.body().params.is_empty())
    };
    started.iter().filter(shows).chain(&views).all(|closure| start(machine, closure));
}

/// False if the page's steps are spent.
fn start(machine: &mut Machine, closure: &Closure) -> bool {
    let header = &machine.program.function(closure.function).header;
    if !machine.go_on_with_page(machine.program.site(closure.function)) {
        machine.note_limit(Limit::PageSteps);
        return false;
    }
    machine.journal.is_rendering = header.name == "(template)";
    let given = match header.name.as_str() {
        "onmessage" if hears_windows(machine, closure.function) => {
            Some(machine.foreign_named("page.MessageEvent", true))
        }
        "(template)" => page_context(machine, closure.function),
        _ => connected_properties(machine, closure),
    };
    let function = machine.bound_to_instance(closure);
    let result = machine.call_back(&function, &Args::of(given));
    machine.journal.called.insert(closure.function);
    if !machine.is_python() && is_renderer(machine.program.function(closure.function)) {
        show_result(machine, closure.function, result);
    }
    true
}

/// Whether the function is assigned to the window. A socket or a worker has an `onmessage` too.
fn hears_windows(machine: &Machine, function: FunctionRef) -> bool {
    let outer = FunctionRef { id: machine.program.function(function).header.parent.unwrap_or(0), ..function };
    let (body, mut hears) = (machine.program.function(outer).body(), false);
    visit_block(&body.statements, &mut |expr| {
        if let Expr::Assign(assign) = expr
            && matches!(assign.value, Expr::Function(id) if id == function.id)
        {
            hears |= match &assign.target {
                Expr::Member(holder, ..) => WORDS.own_window.has(&last_name(body, holder)),
                target => matches!(target, Expr::Variable(Variable::Free(_))),
            };
        }
    });
    hears
}

/// The sink is a library's, so the finding stands where the markup is built.
fn show_result(machine: &mut Machine, function: FunctionRef, result: Value) {
    let events = || result.labels().iter().flat_map(|label| label.events());
    let built = events().find(|it| it.event == Event::Built && it.at.site.function == function).map(|it| it.at.site);
    machine.site = built.unwrap_or_else(|| machine.program.site(function));
    call_model(machine, "$$.rendered", [result]);
}

/// A file that exports nothing is run for what its top level does.
fn is_script(machine: &Machine, unit: UnitId) -> bool {
    let module = machine.program.function(unit.body());
    let exports =
        || module.mentions("exports") || module.body().statements.iter().any(|it| matches!(it, Stmt::Export { .. }));
    machine.program.language(unit) == Language::JavaScript && (module.outline.writes_markup || !exports())
}

/// The functions that write HTML or set the state, those that call one by name, and those around either. Callers come first.
fn wanted(machine: &Machine, unit: UnitId, callees: &[Name]) -> Vec<FunctionId> {
    let file = machine.program.unit(unit);
    let functions = || (0..).zip(&file.facts.functions).skip(1);
    let is_whole = |name: Name| file.dialect.is_markup() && name.starts_with('(');
    let first = functions().filter(|(_, it)| {
        let sets_state = it.header.class.is_some() && it.names(&WORDS.state_method);
        it.outline.writes_markup || sets_state || is_whole(it.header.name) || callees.iter().any(|name| it.names(name))
    });
    let (mut found, mut all, mut seen) =
        (first.map(|(id, _)| id).collect::<Vec<_>>(), Vec::new(), FxHashSet::default());
    for _ in 0..=Limit::PageCallers.most() {
        let around = found.iter().flat_map(|id| machine.program.enclosing(FunctionRef { unit, id: *id }));
        let new: Vec<_> = around.map(|function| function.id).filter(|id| seen.insert(*id)).collect();
        let names = new.iter().map(|id| file.facts.functions[*id as usize].header.name).filter(|name| name.len() > 3);
        let names: Vec<_> = names.collect();
        found = functions()
            .filter(|(id, it)| !seen.contains(id) && names.iter().any(|name| it.names(name)))
            .map(|(id, _)| id)
            .collect();
        all.splice(0..0, new);
    }
    all
}

/// A page's own flows are judged apart, since other entry points may show them better. Its data fills no store.
pub fn set_apart(seen: &mut Seen, file: Site) {
    // Its functions share their limits, so each is named once.
    let mut named = FxHashSet::default();
    seen.limits.retain(|(_, limit)| named.insert(*limit));
    seen.limits.iter_mut().for_each(|(site, _)| *site = file);
    seen.limits_met.clear();
    seen.page_flows = seen.flows.extract_if(.., |flow| stored_position(&flow.label.source).is_none()).collect();
    seen.writes.retain(|write| PageData::of(&write.label.source).is_none());
    seen.accesses.iter_mut().for_each(|access| access.data.clear());
}

//! What every template is given, whichever route fills it in: the results of context processors, and flashed messages.
//!
//! They are followed only where a template that prints raw is run by itself, so no route pays for them.

use super::page_stores::{call_model, entries, made_by};
use super::state::Machine;
use super::templates::{HELPERS, PROCESSORS, register_processor};
use crate::analysis::domain::label::FunctionRef;
use crate::analysis::domain::value::{Args, Closure, Value};
use crate::analysis::words::WORDS;
use crate::syntax::ir::{Arg, Constant, Entry, Expr, Name, Operator};
use crate::syntax::outline::visit_block;

/// Registers those that the settings list by their dotted names.
pub(super) fn register_listed_processors(machine: &mut Machine) {
    let mut path = WORDS.processor_setting.iter();
    for (site, engines) in machine.settings_named(path.next().unwrap_or_default()) {
        machine.restart(site);
        let within = |engine| {
            WORDS.processor_setting.iter().skip(1).try_fold(engine, |it, name| machine.literal_field(&it, name))
        };
        let lists: Vec<_> = machine.flatten(&engines, 1).into_iter().filter_map(within).collect();
        let names: Vec<_> = lists.iter().flat_map(|list| machine.flatten(list, 1)).filter_map(|it| it.text()).collect();
        for name in names {
            let function = machine.import_dotted(site.function.unit, name);
            if function.is_function() {
                register_processor(machine, function);
            }
        }
    }
}

/// `None` if the template names nothing of the kind.
pub fn page_context(machine: &mut Machine, template: FunctionRef) -> Option<Value> {
    let (function, site) = (machine.program.function(template), machine.site);
    let is_read = |name: Name| function.names(&name);
    let processors = machine.member_in_place(HELPERS.into(), PROCESSORS.into()).unwrap_or_default();
    let mut given = Vec::new();
    for processor in processors.closures() {
        if possible_keys(machine, processor).into_iter().any(is_read) {
            machine.site = machine.program.site(processor.function);
            let request = machine.foreign_named(&WORDS.processor_request, true);
            let result = machine.aside(|it| it.call_back(&Closure::clone(processor).into(), &Args::of([request])));
            given.extend(entries(machine, &result));
        }
    }
    machine.site = site;
    if is_read(WORDS.flashed_messages) {
        let tagged = call_model(machine, "$$.taggedMessages", []);
        let others = (!chooses_by_tag(machine, template)).then(|| call_model(machine, "$$.plainMessages", []));
        given.push((WORDS.flashed_messages, others.iter().fold(tagged, Value::join)));
    }
    (!given.is_empty()).then(|| {
        let (context, others) = (machine.new_object(given), made_by(machine, "$$.props", []));
        context.objects().for_each(|id| machine.heap.edit(id).parents.push(others.clone()));
        context
    })
}

/// The names that a function spells as a key, a keyword or a text.
fn possible_keys(machine: &Machine, closure: &Closure) -> Vec<Name> {
    let mut keys = Vec::new();
    visit_block(&machine.program.function(closure.innermost().function).body().statements, &mut |expr| match expr {
        Expr::Object(all) => {
            keys.extend(all.iter().filter_map(|it| if let Entry::Named(key, _) = it { Some(*key) } else { None }))
        }
        Expr::Call(call) => {
            keys.extend(call.args.iter().filter_map(|it| if let Arg::Keyword(key, _) = it { Some(*key) } else { None }))
        }
        Expr::Assign(assign) => {
            if let Expr::Index(_, key, _) = &assign.target
                && let Expr::Constant(Constant::Text(key)) = **key
            {
                keys.push(key);
            }
        }
        _ => {}
    });
    keys
}

/// As in `{% if "safe" in message.tags %}`, where only the messages that were given a tag are printed raw.
fn chooses_by_tag(machine: &Machine, template: FunctionRef) -> bool {
    let mut chooses = false;
    visit_block(&machine.program.function(template).body().statements, &mut |expr| {
        if let Expr::Binary(Operator::In, _, tags, _) | Expr::Binary(Operator::Equal, tags, ..) = expr {
            chooses |= matches!(**tags, Expr::Member(_, name, _) if WORDS.message_tags.has(&name));
        }
    });
    chooses
}

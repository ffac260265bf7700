//! Sinks: which values of a call or an assignment reach one.

use std::sync::Arc;

use super::responses::response_body;
use super::state::WithTaint;
use super::target::{Target, reach};
use crate::analysis::domain::label::{Label, Marks};
use crate::analysis::domain::value::{Args, Foreign, HOLE, Value};
use crate::analysis::domain::word;
use crate::analysis::interp::{AccessHooks, Machine};
use crate::analysis::sql;
use crate::analysis::words::WORDS;
use crate::rules::models::rows::Sink;
use crate::rules::models::{Kinds, SinkKind};
use crate::syntax::ir::Name;

pub(super) fn called_sinks(machine: &mut Machine<impl WithTaint>, node: &Arc<Foreign>, args: &Args) -> bool {
    let mut is_sink = false;
    for row in machine.rows_of::<Sink>(node).filter(|row| !row.assigned) {
        if machine.all_hold(&row.when, args) && !machine.any_holds(&row.unless, args) {
            is_sink = true;
            let first = machine.taint.flows.len();
            sink(machine, row, node.name(), args);
            let library = node.chain().last().filter(|root| root.imported).map(|root| root.step);
            machine.taint.flows[first..].iter_mut().for_each(|flow| flow.library = library);
            if row.rule == SinkKind::Ssrf && machine.taint.flows.len() > first && filters_addresses(machine, args) {
                let here = machine.here();
                let flows = machine.taint.flows[first..].iter_mut();
                flows.for_each(|flow| flow.label.protect(&here, Kinds::NONE, SinkKind::Ssrf.into()));
            }
        } else if row.rule == SinkKind::Path && row.when.is_empty() {
            confined(machine, row, node.name(), args);
        }
    }
    is_sink
}

/// Whether the client, an agent that it is given or an option that is set beside the call may refuse private addresses.
fn filters_addresses(machine: &mut Machine<impl WithTaint>, args: &Args) -> bool {
    let is_filter = |node: &Arc<Foreign>| node.chain().last().is_some_and(|root| WORDS.address_filter.has(&root.step));
    let bases: Vec<_> = args.receiver.objects().flat_map(|id| machine.foreign_bases(id)).collect();
    let options = args.values().flat_map(Value::objects).flat_map(|id| machine.heap.get(id).values());
    let function = machine.program.function(machine.site.function);
    bases.iter().any(|(_, base)| is_filter(base))
        || args.with_receiver().chain(options).flat_map(Value::foreigns).any(is_filter)
        || WORDS.address_filter.iter().any(|name| function.names(&name))
}

/// An option keeps the path in its folder. The flow is kept, so that the input is known to have been judged here.
fn confined(machine: &mut Machine<impl WithTaint>, row: &Sink, callee: Name, args: &Args) {
    let given = machine.select(&row.arg, args);
    let labels =
        given.iter().flat_map(Value::labels).map(|it| Label { cleared: it.cleared | Kinds::PATHS, ..it.clone() });
    reach(machine, &Target { kind: row.rule, callee, note: &row.note, text: "", doubtful: row.doubtful }, labels);
}

pub(super) fn assigned_sinks(machine: &mut Machine<impl WithTaint>, target: &Value, name: Name, value: &Value) {
    let library = machine.library();
    let mut states = target.foreigns().flat_map(|node| library.step(&node.states, name)).collect::<Vec<_>>();
    if let Some(view) = target.objects().find(|id| machine.heap.get(*id).live) {
        states.extend(machine.foreign_bases(view).iter().flat_map(|(_, base)| library.step(&base.states, name)));
    }
    if states.is_empty() && target.objects().next().is_none() {
        states = library.step_unknown(name).to_vec();
    }
    for row in library.rows::<Sink>(&states).filter(|row| row.assigned) {
        let args = Args::of([value.clone()]);
        if machine.all_hold(&row.when, &args) && !machine.any_holds(&row.unless, &args) {
            sink(machine, row, name, &args);
        }
    }
}

fn sink<P: WithTaint>(machine: &mut Machine<P>, row: &Sink, callee: Name, args: &Args) {
    let is_effect = !matches!(row.rule, SinkKind::Xss | SinkKind::Redirect | SinkKind::Header | SinkKind::Regex);
    if is_effect && machine.journal.at_start.is_some() {
        P::Access::acting(machine);
    }
    let target = Target { kind: row.rule, callee, note: &row.note, text: "", doubtful: row.doubtful };
    if let Some(rest) = &row.argv {
        let words = [machine.select(&row.arg, args), machine.select(rest, args)].concat();
        return program_arguments(machine, &words, &target);
    }
    for value in machine.select(&row.arg, args) {
        let target = Target { text: value.template().unwrap_or_default(), ..target };
        match row.rule {
            _ if row.plain && machine.known.markup != Some(true) => {}
            _ if row.place.is_some() => {
                let first = machine.taint.flows.len();
                reach(machine, &target, super::pages::in_place(machine, row.place, &value));
                machine.taint.flows[first..].iter_mut().for_each(|flow| flow.place = row.place);
            }
            _ if row.response => response_body(machine, &value, &target),
            SinkKind::Xss if !row.deep => reach(machine, &target, super::pages::as_markup(&value, row.adds_tags)),
            SinkKind::Sql if is_built_statement(&value) => bound(machine, value.labels(), &target),
            SinkKind::Path if row.recursive => {
                reach(machine, &target, value.labels().iter().map(|it| climbing(it, &target)))
            }
            SinkKind::NoSql if row.deep => query_object(machine, &value, &target, row.secrets_only),
            _ if row.refuses_dots => reach(machine, &target, value.labels().iter().map(unless_resolved)),
            _ if row.deep => reach(machine, &target, machine.deep_labels(&value)),
            _ => reach(machine, &target, value.labels().to_vec()),
        }
        if row.rule == SinkKind::Redirect {
            P::Access::redirecting(machine, &value);
        }
    }
    if row.rule == SinkKind::Sql {
        bound_parameters(machine, args, &target);
    }
}

/// At a sink that refuses `..`, only a path that was resolved on its way there has climbed.
fn unless_resolved(label: &Label) -> Label {
    let refused = if label.marks.contains(Marks::NORMALISED) { Kinds::NONE } else { Kinds::CLIMBING };
    Label { cleared: label.cleared | refused, ..label.clone() }
}

/// When a function is run by itself its sink is often in another file, so markup, SQL or a command counts as it is built.
pub(super) fn built_text(machine: &mut Machine<impl WithTaint>, text: &str, labels: &[Label]) {
    let is_option = |word: &str| word.starts_with('-') && word.trim_start_matches('-').starts_with(char::is_alphabetic);
    let (kind, note) = match () {
        () if labels.is_empty() => return,
        () if text.contains("</") || text.contains("=\"") && text.contains('<') => (SinkKind::Xss, "markup"),
        () if sql::reads_as_sql(text) => (SinkKind::Sql, "SQL text"),
        () if text.split(' ').skip(1).any(is_option) => (SinkKind::Command, "text of a command"),
        () => return,
    };
    reach(machine, &Target { kind, callee: word!("+"), note, text, doubtful: false }, labels.to_vec());
}

/// A name with no slash that is a whole step of the path can still be `..`, and so the folder above.
fn climbing(label: &Label, target: &Target) -> Label {
    let is_step = target.text.is_empty() || target.text.split(['/', '\\']).any(|step| step.chars().eq([HOLE]));
    let cleared = match is_step && label.marks.contains(Marks::NAME) && label.cleared != Kinds::ALL {
        true => (label.cleared - SinkKind::Path.into()) | Kinds::ABSOLUTE,
        false => label.cleared,
    };
    Label { cleared, doubted: label.doubted - (label.cleared - cleared), ..label.clone() }
}

/// An object that a query builder made, which binds the values that it was given.
fn is_built_statement(statement: &Value) -> bool {
    let calls = || statement.foreigns().flat_map(|node| node.chain()).filter(|node| node.args.is_some());
    let is_spliced = |call: &Arc<Foreign>| {
        let is_input = |text: &&Value| text.labels().iter().any(Label::can_harm);
        call.args.iter().flat_map(Args::values).filter(is_input).flat_map(Value::templates).any(sql::reads_as_condition)
    };
    statement.template().is_none()
        && calls().any(|call| WORDS.building_call.has(&call.name()))
        && !calls().any(is_spliced)
}

/// Binding is a protection too, so that a value which moves into the text is seen to have lost it.
fn bound_parameters(machine: &mut Machine<impl WithTaint>, args: &Args, target: &Target) {
    let given = args.values().filter(|value| value.template().is_none()).flat_map(|value| machine.deep_labels(value));
    bound(machine, &given.collect::<Vec<_>>(), target);
}

fn bound(machine: &mut Machine<impl WithTaint>, labels: &[Label], target: &Target) {
    let here = machine.here();
    let mut labels: Vec<_> =
        labels.iter().filter(|it| it.is_input() && it.danger(SinkKind::Sql) > 0).cloned().collect();
    labels.iter_mut().for_each(|label| label.protect(&here, SinkKind::Sql.into(), Kinds::NONE));
    reach(machine, target, labels);
}

/// With no shell, a value can still be read as an option, or be the program itself.
fn program_arguments(machine: &mut Machine<impl WithTaint>, selected: &[Value], target: &Target) {
    let is_options = |value: &&Value| value.objects().any(|id| !machine.heap.get(id).is_list());
    let words: Vec<_> = selected.iter().flat_map(|value| machine.flatten(value, 2)).collect();
    let words: Vec<_> = words.iter().filter(|value| !is_options(value) && !value.is_function()).cloned().collect();
    let Some((program, arguments)) = words.split_first() else { return };
    let (name, stem) = program_name(program);
    let chosen = program.labels().iter().filter(|label| !label.marks.contains(Marks::NOT_FIRST)).cloned();
    reach(
        machine,
        &Target {
            kind: SinkKind::Command,
            note: "the program to run",
            doubtful: words.len() == 1 && program.labels().iter().all(|label| !label.is_raw()),
            ..*target
        },
        chosen,
    );
    let (mut previous, mut options_ended) = (String::new(), false);
    // That no shell reads them is a protection, which can be lost.
    let (here, mut unread) = (machine.here(), arguments.iter().flat_map(Value::labels).cloned().collect::<Vec<_>>());
    unread.iter_mut().for_each(|label| label.protect(&here, SinkKind::Command.into(), Kinds::NONE));
    reach(machine, &Target { kind: SinkKind::Command, ..*target }, unread);
    // One program may start another, as `sudo` and `docker exec` do.
    let (mut running, mut operands) = (stem, 0);
    for argument in arguments {
        let text = argument.template().unwrap_or_default();
        let is_operand = !text.starts_with('-') && !previous.starts_with('-');
        let is_remote = WORDS.remote_shell.has(running) && (operands > 0 || (is_operand && text.contains(' ')));
        if is_remote || (WORDS.interpreter.has(running) && WORDS.script_option.has(&previous)) {
            reach(
                machine,
                &Target { kind: SinkKind::Command, note: "a script for an interpreter", text, ..*target },
                argument.labels().to_vec(),
            );
        } else {
            let here = machine.here();
            let labels = argument.labels().iter().filter(|label| !label.marks.contains(Marks::NOT_FIRST)).cloned().map(
                |mut label| {
                    label.protect(
                        &here,
                        if options_ended { SinkKind::Argument.into() } else { Kinds::NONE },
                        Kinds::NONE,
                    );
                    label
                },
            );
            let is_option_value = previous.starts_with('-') && !previous.contains('=') && !options_ended;
            reach(
                machine,
                &Target {
                    kind: SinkKind::Argument,
                    text: name,
                    doubtful: !WORDS.obedient_program.has(stem) || is_option_value,
                    ..*target
                },
                labels,
            );
        }
        let next = program_name(argument).1;
        (running, operands) = match () {
            () if WORDS.remote_shell.has(running) => (running, operands + usize::from(is_operand)),
            () if WORDS.interpreter.has(next) || WORDS.remote_shell.has(next) => (next, 0),
            () if is_operand && WORDS.interpreter.has(running) && text.contains('.') => ("", 0),
            () => (running, operands),
        };
        previous = argument.text().filter(|_| argument.labels().is_empty()).unwrap_or_default().to_ascii_lowercase();
        options_ended |= previous == "--" || previous == "--end-of-options";
    }
}

/// The last step of a program's path, with its ending and without.
fn program_name(program: &Value) -> (&str, &str) {
    let name = program.template().and_then(|path| path.rsplit(['/', '\\']).next()).unwrap_or_default();
    (name, name.split('.').next().unwrap_or_default())
}

/// An operator in place of a plain value widens a query. That is sure to matter when the caller writes the whole query,
/// a script in it or the secret that it looks for, or names an account or a record that nothing else narrows down.
fn query_object(machine: &mut Machine<impl WithTaint>, query: &Value, target: &Target, secrets_only: bool) {
    let labels = machine.labels_by_field(query);
    let is_narrowed = labels.iter().any(|(_, label)| !label.is_input());
    let picks_one = |field: &str| {
        !secrets_only && (WORDS.account_key.is_meant_by(field) || WORDS.key.has(field.trim_start_matches('_')))
    };
    for (field, label) in labels {
        if field == Some(word!("$where")) {
            reach(
                machine,
                &Target { kind: SinkKind::Code, note: "a script that the database runs", ..*target },
                [label],
            );
        } else if label.is_input() && (label.is_raw() || label.danger(SinkKind::NoSql) == 0) {
            let matters = field.is_none_or(|it| WORDS.credential.matches(&it) || (!is_narrowed && picks_one(&it)));
            let counted = (matters || !secrets_only).then_some(label);
            reach(machine, &Target { doubtful: target.doubtful || !matters, ..*target }, counted);
        }
    }
}

/// A member is set on what `table[key]` gave, and `__proto__` gives every object's prototype.
pub(super) fn polluted(machine: &mut Machine<impl WithTaint>, target: &Value, member: Option<&Value>, value: &Value) {
    let keys: Vec<_> = target.labels().iter().filter(|label| label.marks.contains(Marks::LOOKED_UP)).cloned().collect();
    if keys.is_empty() {
        return;
    }
    let is_chosen = |value: &Value| machine.deep_labels(value).iter().any(Label::is_input);
    // A member of a fixed name on every object does harm too, once the caller chooses what it holds.
    let is_written =
        |value: &Value| value.labels().iter().any(|it| it.can_harm() && !it.marks.contains(Marks::LOOKED_UP));
    let doubtful = !member.map_or_else(|| is_written(value), |member| is_chosen(member) && is_chosen(value));
    reach(
        machine,
        &Target {
            kind: SinkKind::Prototype,
            callee: word!("="),
            note: "the key of an object whose member is set",
            text: "",
            doubtful,
        },
        keys,
    );
}

pub(super) fn stored_in_session(machine: &mut Machine<impl WithTaint>, name: Name, value: &Value) {
    let is_trusted =
        WORDS.role.matches(&name) || (WORDS.presence.matches(&name) && !WORDS.untrusted_session_field.matches(&name));
    let labels = value.labels().iter().filter(|label| is_trusted && label.is_raw()).cloned().collect::<Vec<_>>();
    reach(
        machine,
        &Target {
            kind: SinkKind::Session,
            callee: word!("session"),
            note: "session state that later requests trust",
            text: "",
            doubtful: true,
        },
        labels,
    );
}

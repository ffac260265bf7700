//! What the code calls a guard, and the constants that it gives it.

use super::state::WithAccess;
use crate::analysis::domain::heap::Kind;
use crate::analysis::domain::label::FunctionRef;
use crate::analysis::domain::value::{Args, Closure, Shape, Value};
use crate::analysis::interp::Machine;
use crate::analysis::program::Program;
use crate::analysis::words::WORDS;
use crate::syntax::ir::{Constant, Expr, Name, Stmt, Variable};

/// Longer texts are messages.
const MAX_NAME: usize = 64;

/// The function, and each around it that is only there to make it.
fn makers(machine: &Machine<impl WithAccess>, function: FunctionRef) -> Vec<FunctionRef> {
    let (program, mut makers) = (machine.program, vec![function]);
    let routing_words = &program.library(program.language(function.unit)).routing_words;
    for outer in program.enclosing(function).skip(1).take_while(|outer| machine.handler != Some(*outer)) {
        let is_set_up = program.function(outer).outline.registers.iter().any(|name| routing_words.contains(name));
        let is_named = makers.iter().any(|inner| !program.function(*inner).header.name.is_empty());
        if is_set_up && (is_named || !returns_something(program, outer)) {
            break;
        }
        makers.push(outer);
    }
    makers
}

fn returns_something(program: &Program, function: FunctionRef) -> bool {
    matches!(program.function(function).body().statements[..], [Stmt::Return(Some(_), _)])
}

/// A layer is known by its factory or its class, and a function with no name by the variable that holds it.
pub(super) fn name_of(machine: &Machine<impl WithAccess>, function: FunctionRef, is_layer: bool) -> Name {
    let header = |function: &FunctionRef| &machine.program.function(*function).header;
    if !is_layer && !header(&function).name.is_empty() {
        return header(&function).name;
    }
    let is_named = |maker: &&FunctionRef| !matches!(header(maker).name.as_str(), "" | "exports" | "default");
    match makers(machine, function).iter().rfind(is_named).map(header) {
        Some(maker) => maker.class.unwrap_or(maker.name),
        None => holding_variable(machine.program, function).unwrap_or_else(|| "(inline)".into()),
    }
}

fn holding_variable(program: &Program, function: FunctionRef) -> Option<Name> {
    let (module, span) = (program.function(function.unit.body()).body(), program.function(function).header.span);
    module.statements.iter().find_map(|statement| match statement {
        Stmt::Expr(Expr::Assign(it)) if (it.span.line..=it.span.end_line).contains(&span.line) => match &it.target {
            Expr::Variable(Variable::Local(slot)) => Some(module.locals[*slot as usize].name),
            Expr::Member(_, name, _) if *name != "exports" => Some(*name),
            _ => None,
        },
        _ => None,
    })
}

/// The names among a call's arguments and, for a layer, among those of its factory or its constructor.
pub(super) fn arguments_of(machine: &Machine<impl WithAccess>, layer: Option<&Closure>, args: &Args) -> Vec<Name> {
    let is_service = |value: &Value| value.objects().any(|id| !machine.heap.get(id).is_container());
    let mut given: Vec<Value> = args.values().filter(|value| !is_service(value)).cloned().collect();
    if let Some(closure) = layer {
        given.extend(closure.this.clone());
        let mut scope = closure.scope;
        for maker in makers(machine, closure.function).into_iter().skip(1) {
            let Some(variables) = scope.map(|scope| machine.heap.get(scope)) else { break };
            let params = machine.program.function(maker).body().params.iter();
            given.extend(params.filter_map(|param| variables.field(param.name)).cloned());
            scope = if let Kind::Scope(outer) = variables.kind { outer } else { None };
        }
    }
    let mut names = Vec::new();
    given.iter().for_each(|value| gather_names(machine, value, 2, &mut names));
    names
}

fn gather_names(machine: &Machine<impl WithAccess>, value: &Value, depth: u32, names: &mut Vec<Name>) {
    if !value.labels().is_empty() || value.shapes().len() > 1 {
        return;
    }
    match value.shapes().first() {
        Some(Shape::Object(id)) if depth > 0 => {
            let object = machine.heap.get(*id);
            if !object.live && (object.is_container() || (depth == 2 && matches!(object.kind, Kind::Instance))) {
                object.values().for_each(|inner| gather_names(machine, inner, depth - 1, names));
            }
        }
        Some(Shape::Foreign(node)) if node.chain().any(|step| WORDS.settings_holder.has(&step.step)) => {}
        Some(shape) => {
            let is_name = |name: &Name| {
                name.starts_with(char::is_alphabetic)
                    && !name.contains([' ', '/'])
                    && !name.ends_with('.')
                    && !WORDS.error_param.matches(name)
            };
            names.extend(name_in(value, shape).filter(|name| is_name(name) && !names.contains(name)));
        }
        None => {}
    }
}

/// What a role that is given as this value is called. A bare number says nothing.
pub(super) fn name_in(value: &Value, shape: &Shape) -> Option<Name> {
    match shape {
        Shape::Constant(Constant::Text(text)) => Some(*text).filter(|text| text.len() < MAX_NAME),
        Shape::Foreign(node) if node.step.starts_with(char::is_uppercase) && !node.live => Some(node.step),
        Shape::Constant(_) | Shape::Foreign(_) => value.title(),
        _ => None,
    }
}

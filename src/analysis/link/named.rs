//! What a handler's parameter is given where only its name, or its decorator's, says so.

use super::state::Machine;
use crate::analysis::domain::label::Site;
use crate::analysis::domain::value::{Args, Closure, Value};
use crate::analysis::domain::word;
use crate::analysis::interp::Decorator;
use crate::analysis::words::WORDS;
use crate::rules::models::routing::Style;
use crate::rules::models::{ROOT, States};
use crate::syntax::ir::{Expr, Param, ParamKind};

pub(super) fn given(machine: &mut Machine, closure: &Closure, param: &Param, style: &Style) -> Option<Value> {
    // A default such as `Depends(…)` says more than the name.
    style.named.filter(|_| !matches!(param.default, Some(Expr::Call(_))))?;
    machine.site = Site { function: closure.function, span: param.span };
    let Some(decorator) = param.decorators.first() else { return member(machine, style, &param.name) };
    let body = machine.program.function(closure.function).body();
    let Decorator { name, text, .. } = Decorator::of(body, decorator, &Value::UNKNOWN, machine.site);
    let whole = member(machine, style, &name)?;
    Some(text.map_or(whole.clone(), |field| machine.member(&whole, field)))
}

/// What the first parameters are given by their names, and the parameters after those.
pub(super) fn leading<'p>(
    machine: &mut Machine,
    closure: &Closure,
    params: &'p [Param],
    style: &Style,
) -> (Vec<Value>, &'p [Param]) {
    let positional = params.iter().take_while(|param| param.kind == ParamKind::Positional);
    let values: Vec<_> = positional.map_while(|param| given(machine, closure, param, style)).collect();
    let rest = &params[values.len()..];
    (values, rest)
}

/// Fills `**kwargs`, with the caller's other fields or else with the request.
pub(super) fn add_keywords(machine: &mut Machine, params: &[Param], style: &Style, args: &mut Args) {
    if style.named.is_some() && params.iter().any(|param| param.kind == ParamKind::Keywords) {
        args.more_keywords = member(machine, style, "$keywords");
        if args.more_keywords.is_none() && args.keyword(word!("request")).is_none() {
            args.keywords.extend(member(machine, style, "request").map(|request| (word!("request"), request)));
        }
    }
}

/// Whether the hint names something that no caller can send: a class with a constructor, or an unknown library's.
pub(super) fn is_service(machine: &mut Machine, hint: &Value) -> bool {
    match machine.class_info(hint) {
        Some((class, _)) => {
            [word!("__init__"), word!("constructor")].into_iter().any(|it| machine.defined_method(class, it).is_some())
        }
        None => hint.foreigns().any(|node| {
            let package = node.chain().last().map_or(node.step, |root| root.step);
            node.parent.is_some() && node.states.is_empty() && !WORDS.data_package.has_name(package)
        }),
    }
}

fn member(machine: &mut Machine, style: &Style, name: &str) -> Option<Value> {
    let path = format!("{}.{}", style.named?, name.trim_start_matches('_'));
    let states = path.split('.').fold([ROOT][..].into(), |at: States, step| machine.library().step(&at, step.into()));
    (!states.is_empty()).then(|| machine.foreign_named(&path, true))
}

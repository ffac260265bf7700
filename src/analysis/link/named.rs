//! What a handler's parameter is given where only its name, or its decorator's, says so.

use super::state::Machine;
use crate::analysis::domain::label::{Label, Site};
use crate::analysis::domain::value::{Args, Closure, Value};
use crate::analysis::domain::word;
use crate::analysis::interp::Decorator;
use crate::analysis::taint;
use crate::analysis::words::WORDS;
use crate::rules::models::routing::{EntryKind, Style};
use crate::rules::models::rows::InputKind;
use crate::rules::models::{ROOT, States};
use crate::syntax::ir::{Expr, Param, ParamKind};

pub(super) fn given(machine: &mut Machine, closure: &Closure, param: &Param, style: &Style) -> Option<Value> {
    // A default such as `Depends(…)` says more than the name.
    style.named.filter(|_| !matches!(param.default, Some(Expr::Call(_))))?;
    machine.site = Site { function: closure.function, span: param.span };
    let Some(decorator) = param.decorators.first() else {
        let is_in_path = machine.link.route.params.iter().flatten().any(|it| it.name == param.name);
        let value = member(machine, style, &param.name).filter(|_| !is_in_path)?;
        if !machine.is_python() || !value.labels().iter().any(Label::is_input) {
            return Some(value);
        }
        // Without a model as its hint, a parameter called `path` or `query` may be filled by anything.
        let schema = machine.eval_later(closure.function, closure.scope, true, param.hint.as_ref()?);
        machine.class_info(&schema)?;
        return Some(taint::narrow(machine, Value::labelled(value.labels().iter().cloned()), &schema));
    };
    let body = machine.program.function(closure.function).body();
    let Decorator { name, text, .. } = Decorator::of(body, decorator, &Value::UNKNOWN, machine.site);
    let whole = member(machine, style, &name)?;
    Some(text.map_or(whole.clone(), |field| machine.member(&whole, field)))
}

/// Fills the parameters that have such names, and gives those that are left for the path's groups.
pub(super) fn supply<'p>(
    machine: &mut Machine,
    closure: &Closure,
    params: &'p [Param],
    style: &Style,
    args: &mut Args,
) -> &'p [Param] {
    let declared = machine.link.route.params.as_ref().filter(|_| style.rest == Some(InputKind::Path));
    if declared.is_some_and(|declared| declared.iter().all(|param| !param.name.is_empty())) {
        for param in params.iter().filter(|it| matches!(it.kind, ParamKind::Positional | ParamKind::KeywordOnly)) {
            args.keywords.extend(given(machine, closure, param, style).map(|value| (param.name, value)));
        }
        return params;
    }
    let positional = params.iter().take_while(|param| param.kind == ParamKind::Positional);
    let is_no_input = |value: &Value| !value.labels().iter().any(Label::is_input);
    let leading: Vec<_> = positional.map_while(|it| given(machine, closure, it, style).filter(is_no_input)).collect();
    let others = &params[leading.len()..];
    args.positional.extend(leading);
    others
}

/// Fills `**kwargs`, with the caller's other fields or else with the request.
pub(super) fn add_keywords(machine: &mut Machine, params: &[Param], style: &Style, args: &mut Args) {
    if style.named.is_some() && params.iter().any(|param| param.kind == ParamKind::Keywords) {
        if let Some(fields) = member(machine, style, "$keywords") {
            args.more_keywords = Some(fields);
        } else if args.keyword(word!("request")).is_none() {
            // The caller's fields would hide it.
            args.more_keywords.take_if(|_| style.kind != EntryKind::Http);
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

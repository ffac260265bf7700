//! The arguments that a framework gives to a handler, a middleware or a dependency.

use super::route_facts::RouteParam;
use super::state::Machine;
use super::{named, suppliers};
use crate::analysis::domain::known::Passed;
use crate::analysis::domain::label::{Label, Origin, Site};
use crate::analysis::domain::value::{Args, Closure, Value};
use crate::analysis::domain::word;
use crate::analysis::facts::Misplaced;
use crate::analysis::limits::Limit;
use crate::analysis::words::WORDS;
use crate::analysis::{access, taint};
use crate::rules::models::Language;
use crate::rules::models::access::GuardKind;
use crate::rules::models::routing::{Parameter, Style};
use crate::rules::models::rows::{InputKind, Type};
use crate::syntax::ir::{Name, Param, ParamKind};

/// Calls a function as the framework would.
pub fn call_in_style(machine: &mut Machine, function: &Value, style: &Style) -> Value {
    let site = machine.site;
    let args = arguments(machine, function, style);
    machine.site = site;
    machine.taint.note_given(&args);
    args.values().for_each(|value| machine.deeds.note_fields(value));
    let this = style.this.map(|this| machine.foreign_named(&this, true));
    let function = match (function.closures().next(), this) {
        (Some(closure), Some(this)) => Closure { this: Some(this), ..Closure::clone(closure) }.into(),
        _ => function.clone(),
    };
    machine.call_back(&function, &args)
}

pub(super) fn leading_arguments(machine: &mut Machine, style: &Style) -> Args {
    Args::of(
        style
            .params
            .iter()
            .map(|name| if name.is_empty() { Value::UNKNOWN } else { machine.foreign_named(name, true) })
            .collect::<Vec<_>>(),
    )
}

fn arguments(machine: &mut Machine, function: &Value, style: &Style) -> Args {
    let Some(outer) = function.closures().next() else { return leading_arguments(machine, style) };
    let closure = outer.innermost().clone();
    machine.site = machine.program.site(closure.function);
    let mut args = leading_arguments(machine, style);
    let is_python = machine.program.language(closure.function.unit) == Language::Python;
    let filled = usize::from(is_python && outer.this.is_some())
        + closure.bound.as_ref().map_or(0, |bound| bound.positional.len());
    let params = machine.program.function(closure.function).body().params.get(filled..).unwrap_or_default();
    let skipped = params.iter().position(|param| Some(param.name) == style.starts_at).unwrap_or(0);
    args.positional.splice(0..0, vec![Value::UNKNOWN; skipped]);
    let params = params.get(args.positional.len()..).unwrap_or_default();
    if style.typed {
        for param in params.iter().filter(|param| matches!(param.kind, ParamKind::Positional | ParamKind::KeywordOnly))
        {
            let value = named::given(machine, &closure, param, style);
            let value = value.unwrap_or_else(|| typed_argument(machine, &closure, param, style));
            if is_python { args.keywords.push((param.name, value)) } else { args.positional.push(value) }
        }
        named::add_keywords(machine, params, style, &mut args);
    } else if let Some(kind) = style.rest {
        let (site, own) = (machine.site, named::supply(machine, &closure, params, style, &mut args));
        machine.site = site;
        plain_arguments(machine, &closure, own, kind, &mut args);
        named::add_keywords(machine, params, style, &mut args);
        hold_to_hints(machine, outer, params, &mut args);
        suppliers::add_parsed(machine, outer, params, &mut args);
    }
    args
}

fn hold_to_hints(machine: &mut Machine, handler: &Closure, params: &[Param], args: &mut Args) {
    let mut decorators =
        handler.nest().flat_map(|closure| closure.layers.iter()).flat_map(|layer| layer.value.foreigns());
    if !decorators.any(|node| {
        machine.rows_of::<Type>(node.callee()).chain(machine.rows_of::<Type>(node)).any(|row| row.enforces_hints)
    }) {
        return;
    }
    let inner = handler.innermost();
    for (name, value) in &mut args.keywords {
        if let Some(hint) = params.iter().find(|param| param.name == *name).and_then(|param| param.hint.as_ref()) {
            let hint = machine.eval_later(inner.function, inner.scope, true, hint);
            *value = taint::narrow(machine, std::mem::take(value), &hint);
        }
    }
}

fn plain_arguments(machine: &mut Machine, closure: &Closure, params: &[Param], kind: InputKind, args: &mut Args) {
    let declared = machine.link.route.params.clone().filter(|_| kind == InputKind::Path);
    let by_name = declared.as_ref().filter(|declared| declared.iter().all(|param| !param.name.is_empty()));
    if let Some(declared) = by_name {
        for RouteParam { name, .. } in declared {
            let span = params.iter().find(|param| param.name == *name).map_or(machine.site.span, |param| param.span);
            machine.site = Site { function: closure.function, span };
            args.keywords.push((*name, Value::labelled([named_input(machine, kind, *name, None)])));
        }
        return;
    }
    for (position, param) in params.iter().enumerate() {
        machine.site = Site { function: closure.function, span: param.span };
        let is_named = matches!(param.kind, ParamKind::Positional | ParamKind::KeywordOnly);
        let label = if is_named && machine.is_python() {
            named_input(machine, kind, param.name, Some(position))
        } else {
            taint::input(machine, kind, None, kind == InputKind::Path)
        };
        let value = Value::labelled([label]);
        match param.kind {
            _ if !machine.is_python() && WORDS.callback_param.matches(&param.name) => {
                args.positional.push(Value::UNKNOWN)
            }
            ParamKind::Positional if !machine.is_python() || declared.is_some() => args.positional.push(value),
            ParamKind::Positional | ParamKind::KeywordOnly => args.keywords.push((param.name, value)),
            ParamKind::Rest => args.more = Some(value),
            ParamKind::Keywords => args.more_keywords = Some(value),
        }
    }
}

pub(super) fn named_input(machine: &Machine, kind: InputKind, name: Name, position: Option<usize>) -> Label {
    let mut label = taint::input(
        machine,
        kind,
        Some(name),
        !matches!(kind, InputKind::Message | InputKind::Json | InputKind::Body),
    );
    let declared = machine.link.route.params.iter().flatten().enumerate();
    let mut own = declared.filter(|(index, param)| {
        kind == InputKind::Path && (param.name == name || (param.name.is_empty() && Some(*index) == position))
    });
    if let Some((_, param)) = own.next() {
        label.protect(&machine.here(), param.clears, param.doubts);
    }
    label
}

/// A parameter whose hint, default or decorators say what it is.
fn typed_argument(machine: &mut Machine, closure: &Closure, param: &Param, style: &Style) -> Value {
    let declared = [param.hint.iter().collect::<Vec<_>>(), param.default.iter().chain(&param.decorators).collect()];
    let [hint, markers] = declared.map(|exprs| {
        exprs
            .into_iter()
            .map(|expr| machine.eval_later(closure.function, closure.scope, true, expr))
            .collect::<Vec<_>>()
    });
    let hint = hint.into_iter().next().unwrap_or_default();
    machine.site = Site { function: closure.function, span: param.span };
    let mut kind = None;
    let mut field = Some(param.name);
    for marker in markers.iter().chain([&hint]).flat_map(Value::foreigns) {
        let Some(row) =
            machine.rows_of::<Parameter>(marker.callee()).chain(machine.rows_of::<Parameter>(marker)).next()
        else {
            continue;
        };
        let args = marker.args.clone().unwrap_or_default();
        if row.depends.is_some() {
            let dependency = machine.optional(&row.depends, &args).unwrap_or_else(|| hint.clone());
            let value = depend_with_demands(machine, &dependency, (row, &args), style);
            machine.site = Site { function: closure.function, span: param.span };
            return if value.links() { value } else { machine.hinted(value, &hint) };
        }
        let made = marker.callee().args.as_ref();
        if let Some(input) = made.and_then(|made| suppliers::made_input(machine, row, made, &args)) {
            let pipes = args.positional.iter().filter(|pipe| pipe.foreigns().next().is_some());
            return pipes.fold(input, |input, pipe| taint::narrow(machine, input, pipe));
        }
        if let Some(name) = row.demanded {
            let scopes = machine.new_list(machine.link.demands.clone());
            machine.link.asked_for_demands = true;
            return machine.new_object(vec![(name, scopes)]);
        }
        if let Some(name) = row.is {
            return machine.foreign_named(&name, true);
        }
        let named = machine.optional(&row.field, &args).and_then(|field| field.text());
        (kind, field) = (row.kind.or(kind), named.or(field.filter(|_| !row.whole)));
    }
    let Some(kind) = kind.or_else(|| kind_by_hint(machine, param.name, &hint, style)) else {
        // A project's own decorator, as in `@CurrentUser() user`.
        let is_caller = !param.decorators.is_empty() && WORDS.identity.is_meant_by(&param.name);
        let caller = is_caller.then(|| Label::new(Origin::Identity, machine.here()));
        return machine.hinted(Value::labelled(caller), &hint);
    };
    let is_model = machine.class_info(&hint).is_some() && kind != InputKind::Message;
    let label = match field
        .filter(|_| !(is_model && machine.is_python() && matches!(kind, InputKind::Json | InputKind::Body)))
    {
        Some(field) => named_input(machine, kind, field, None),
        None => taint::input(machine, kind, None, kind == InputKind::Path),
    };
    // A TypeScript hint is enforced only through a class's validating decorators, and pipes.
    let plain = hint.foreigns().next().zip(style.hints).filter(|_| hint.shapes().len() == 1);
    let plain = plain.map(|(node, hints)| machine.foreign_named(&format!("{hints}.{}", node.name()), false));
    let enforced = plain.or(Some(hint).filter(|_| machine.is_python() || is_model));
    let pipes = markers
        .iter()
        .flat_map(Value::foreigns)
        .filter_map(|marker| marker.args.as_ref())
        .flat_map(|args| args.positional.clone());
    let schemas: Vec<_> = enforced.into_iter().chain(markers.iter().cloned()).chain(pipes).collect();
    schemas.iter().fold(Value::labelled([label]), |value, schema| taint::narrow(machine, value, schema))
}

fn kind_by_hint(machine: &mut Machine, name: Name, hint: &Value, style: &Style) -> Option<InputKind> {
    let rest = style.rest?;
    let in_path = machine.link.route.params.iter().flatten().any(|param| param.name == name);
    let is_object =
        machine.class_info(hint).is_some() || hint.foreigns().any(|node| WORDS.object_hint.has(&node.name()));
    let is_framework_object =
        hint.foreigns().any(|node| WORDS.framework_hint.matches(&node.name())) || name == word!("self");
    Some(match rest {
        _ if is_framework_object || (style.named.is_some() && named::is_service(machine, hint)) => return None,
        InputKind::Query if in_path => InputKind::Path,
        InputKind::Query if is_object => InputKind::Json,
        kind => kind,
    })
}

/// Runs a dependency with the scopes that this marker adds.
pub(super) fn depend_with_demands(
    machine: &mut Machine,
    dependency: &Value,
    (row, args): (&Parameter, &Args),
    style: &Style,
) -> Value {
    let (outer, before) = (machine.link.demands.len(), machine.known.clone());
    let demands = machine.optional(&row.demands, args).map(|list| machine.flatten(&list, 1));
    machine.link.demands.extend(demands.unwrap_or_default());
    let was_asked = std::mem::take(&mut machine.link.asked_for_demands);
    let value = depend_on(machine, dependency, style);
    if machine.link.asked_for_demands && machine.link.demands.is_empty() {
        // With no scope to ask for, its test of scopes refuses nobody.
        let is_void = |guard: &Passed| guard.kind == GuardKind::Role && guard.role.is_empty();
        let is_old = |guard: &Passed| before.guards.iter().any(|old| old.test == guard.test);
        machine.known.edit().guards.edit().retain(|guard| !is_void(guard) || is_old(guard));
    }
    machine.link.asked_for_demands = was_asked;
    machine.link.demands.truncate(outer);
    if value.is_function() {
        access::note_misplaced(machine, Misplaced::FactoryUncalled, |machine| drop(depend_on(machine, &value, style)));
    }
    value
}

/// Runs a dependency, which may also be a guard, and gives its result.
fn depend_on(machine: &mut Machine, dependency: &Value, style: &Style) -> Value {
    if machine.link.dependencies >= Limit::Dependencies.most()
        || (machine.link.dependencies > 1 && machine.is_exhausted())
    {
        machine.note_limit(Limit::Dependencies);
        return Value::UNKNOWN;
    }
    machine.link.dependencies += 1;
    let callable =
        machine.own_member(dependency, word!("__call__")).filter(|_| machine.class_info(dependency).is_none());
    let value = match callable.as_ref().unwrap_or(dependency) {
        function if function.is_function() => call_in_style(machine, function, style),
        other => match machine.class_info(other) {
            Some((class, _)) => suppliers::construct(machine, class, style),
            None => foreign_dependency(machine, dependency),
        },
    };
    machine.link.dependencies -= 1;
    machine.known.edit().refused = None;
    value
}

fn foreign_dependency(machine: &mut Machine, dependency: &Value) -> Value {
    let guards = machine.known.guards.len();
    access::pass_foreign_layer(machine, dependency);
    let value = machine.call(dependency, &Args::default());
    // What a guard gives back, if it is no token from the request, is the caller.
    if machine.known.guards.len() > guards && value.labels().is_empty() {
        value.with_labels([Label::new(Origin::Identity, machine.here())])
    } else {
        value
    }
}

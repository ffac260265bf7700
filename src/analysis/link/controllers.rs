//! Handlers that are methods, and that a route names without an instance.

use super::state::Machine;
use crate::analysis::domain::value::{Args, Closure, ObjectId, Shape, Value};
use crate::analysis::program::Program;
use crate::analysis::program::tree::last_name;
use crate::analysis::words::WORDS;
use crate::rules::models::Language;

/// A method that was decorated in its class's body is called on an instance, so `self` is no input.
pub(super) fn with_instance(program: &Program, handler: Value) -> Value {
    let bound = |outer: &Closure| {
        let inner = outer.innermost();
        let class = inner.home.filter(|_| outer.this.is_none() && inner.this.is_none())?;
        let first = program.function(inner.function).body().params.first();
        let has_receiver = program.language(inner.function.unit) != Language::Python
            || first.is_some_and(|param| WORDS.receiver_param.has_name(param.name));
        has_receiver.then(|| Closure { this: Some(Shape::Typed(class.into()).into()), ..outer.clone() })
    };
    let method = handler.closures().next().and_then(|outer| bound(outer));
    method.map_or(handler, Value::from)
}

/// The method that `[Notes, "show"]` or `"Notes.show"` stands for. `Notes` may be a function that imports the class.
pub(super) fn method_named_by(machine: &mut Machine, handler: &Value) -> Option<Value> {
    let (class, name) = match machine.exact_items(handler).map(<[Value]>::to_vec) {
        Some(items) => (class_behind(machine, items.first()?)?, items.get(1).and_then(Value::text)),
        None => {
            let (class, name) = handler.text()?.as_str().rsplit_once('.')?;
            let file = machine.import(machine.site.function.unit, class.into());
            let file = machine.default_export(&file);
            (machine.class_of(&file).or_else(|| class_named(machine, class))?, Some(name.into()))
        }
    };
    let method = match name {
        Some(name) => machine.defined_method(class, name),
        None => method_given_context(machine, class),
    };
    Some(with_instance(machine.program, method?))
}

fn class_behind(machine: &mut Machine, value: &Value) -> Option<ObjectId> {
    machine.class_of(value).or_else(|| {
        let module = machine.aside(|machine| machine.call_back(value, &Args::default()));
        let class = machine.default_export(&module);
        let class = machine.settle(class);
        machine.class_of(&class)
    })
}

/// The project's one class of this name, which may have a module or a folder before it.
pub(super) fn class_named(machine: &Machine, name: &str) -> Option<ObjectId> {
    let name = name.rsplit(['.', '/']).next()?;
    let is_it = |class: &&ObjectId| machine.heap.get(**class).class().is_some_and(|info| info.syntax.name == name);
    let mut found = machine.definitions.classes.iter().filter(is_it);
    found.next().filter(|_| found.next().is_none()).copied()
}

/// The one action of a class: its last method whose first parameter is declared to be the framework's context.
fn method_given_context(machine: &Machine, class: ObjectId) -> Option<Value> {
    let takes_context = |closure: &Closure| {
        let body = machine.program.function(closure.function).body();
        let hint = body.params.first().and_then(|param| param.hint.as_ref());
        hint.is_some_and(|hint| WORDS.framework_hint.matches(&last_name(body, hint)))
    };
    machine.heap.get(class).values().filter(|it| it.closures().any(|it| takes_context(it))).last().cloned()
}

//! The project's functions that its own rows name. Each still runs, and its rows then apply as a library's would.

use std::sync::Arc;

use super::frame::Frame;
use super::machine::{AccessHooks, Machine, Parts, TaintHooks};
use super::truth::both;
use crate::analysis::domain::known::Known;
use crate::analysis::domain::label::FunctionRef;
use crate::analysis::domain::value::{Applied, Args, Closure, Foreign, Shape, Truth, Value};
use crate::analysis::domain::{digest, word};
use crate::analysis::program::tree;
use crate::analysis::words;
use crate::rules::models::access::Guard;
use crate::rules::models::rows::{Check, Flow, Outcome, Sink};
use crate::rules::models::{Declared, Kinds, States};
use crate::syntax::ir::{Constant, Expr, Name, Operator, ParamKind, Stmt, Variable};

/// The rows that a function got from the variable that holds it, or from the factory that made it.
fn mark_of(layer: &Applied) -> Option<&Arc<Foreign>> {
    layer.value.foreigns().next().filter(|node| node.chain().last().is_some_and(|root| root.step == word!("(taught)")))
}

impl<'a, P: Parts> Machine<'a, P> {
    fn knows_no_own_rows(&self) -> bool {
        self.program.own_models().is_empty() || self.library().taught.is_empty()
    }

    fn taught_node(&self, name: Name, states: States) -> Option<Arc<Foreign>> {
        let root = Arc::new(self.root(word!("(taught)"), digest(&states), States::new(), true));
        (!states.is_empty()).then(|| Arc::new(Foreign { states, ..self.after(&root, name) }))
    }

    fn node_of_function(&self, function: FunctionRef) -> Option<Arc<Foreign>> {
        let declared = self.program.declared(function);
        self.taught_node(declared.word(), self.library().taught.states(&declared))
    }

    /// A module's variable may hold what a factory or a library made, or a class.
    pub(super) fn assigned_as_taught(&mut self, frame: &Frame<'a>, target: &Expr, value: Value) -> Value {
        let name = match target {
            _ if frame.function.id != 0 || self.knows_no_own_rows() => return value,
            Expr::Variable(Variable::Local(slot)) => frame.body.locals[*slot as usize].name,
            Expr::Member(_, name, _) => *name,
            _ => return value,
        };
        let declared = Declared { path: frame.function.unit.0.as_str(), class: None, name };
        let Some(node) = self.taught_node(declared.word(), self.library().taught.states(&declared)) else {
            return value;
        };
        let has_rows = |own: &Arc<Foreign>| node.states.iter().all(|state| own.states.contains(state));
        let closure = value.closures().next().cloned();
        if let Some(closure) = closure {
            let own = self.node_of_function(closure.function);
            let is_known = own.iter().chain(closure.layers.iter().filter_map(mark_of)).any(has_rows);
            return if is_known { value } else { self.layered(&value, node.into()) };
        }
        if let Some((class, _)) = self.class_info(&value) {
            let parents = &self.heap.get(class).parents;
            if self.is_guard(&node) && !parents.iter().flat_map(Value::foreigns).any(has_rows) {
                self.heap.edit(class).parents.insert(0, node.into());
            }
            return value;
        }
        match value.shapes() {
            [Shape::Foreign(own)] if has_rows(own) => value,
            [Shape::Foreign(_)] | [] => node.into(),
            _ => value,
        }
    }

    /// A TypeScript decorator is not called, so only its rows say what it does.
    pub(super) fn decorator_as_taught(&self, decorator: Value) -> Value {
        let Some(closure) = decorator.closures().next().filter(|_| !self.knows_no_own_rows()) else { return decorator };
        let node = closure.layers.iter().find_map(mark_of).cloned().or_else(|| self.node_of_function(closure.function));
        node.filter(|node| self.is_guard(node)).map_or(decorator, Value::from)
    }

    pub(super) fn call_as_taught(&mut self, closure: &Arc<Closure>, args: &Args, callback: bool) -> Value {
        if self.knows_no_own_rows() {
            return self.call_closure(closure, args, callback);
        }
        if let Some((at, node)) = closure.layers.iter().enumerate().find_map(|(at, it)| Some((at, mark_of(it)?))) {
            let mut inner = Closure::clone(closure);
            inner.layers.remove(at);
            let inner = Arc::new(inner);
            return self.under_rows(node, closure, args, |it, args| it.call_as_taught(&inner, args, callback));
        }
        match self.node_of_function(closure.function) {
            Some(node) => self.under_rows(&node, closure, args, |it, args| it.call_closure(closure, args, callback)),
            None => self.call_closure(closure, args, callback),
        }
    }

    fn under_rows(
        &mut self,
        node: &Arc<Foreign>,
        closure: &Closure,
        args: &Args,
        run: impl FnOnce(&mut Self, &Args) -> Value,
    ) -> Value {
        let (named, site, before) = (self.with_parameter_names(closure, args), self.site, self.known.clone());
        if self.is_loading() {
            let made = run(self, args);
            return self.made_by_taught(node, &named, made);
        }
        let is_layer = self.depth == 0
            || self.handler == Some(closure.innermost().function)
            || args.values().any(|value| self.is_next(value));
        if is_layer {
            self.site = closure.wrapped_at.unwrap_or(site);
            P::Access::taught_guard(self, node, &named, None);
            self.site = site;
        }
        let reported = self.rows_of::<Sink>(node).fold(Kinds::NONE, |kinds, row| kinds | row.rule.into());
        if !reported.is_empty() {
            self.without_gains(|machine| P::Taint::calling(machine, node, &named));
        }
        // What the function does with a value that was reported at its call is the same flaw.
        let passed_on = |value: &Value| value.clone().relabelled(|label| label.cleared |= reported);
        let positional = args.positional.iter().map(passed_on).collect();
        let keywords = args.keywords.iter().map(|(name, value)| (*name, passed_on(value))).collect();
        let result = run(self, &Args { positional, keywords, ..args.clone() });
        self.site = site;
        if result.is_function() && self.handler != Some(closure.innermost().function) {
            self.known = before;
            return self.made_by_taught(node, &named, result);
        }
        if !self.alive {
            return result;
        }
        let (result, waiting) = match result.shapes() {
            [Shape::Promise(inner, gained)] => (inner.clone(), Some(gained.clone())),
            _ => (result, None),
        };
        let (result, gained) = self.without_gains(|machine| {
            // A check holds once the function has returned, and not inside it.
            let is_check = machine.rows_of::<Check>(node).next().is_some();
            let checked = is_check.then(|| P::Taint::calling(machine, node, &named).1).flatten();
            let truth = machine.answer_of_rows(node, &named, checked, Some((closure.function, is_layer)));
            let result = machine.result_of_rows(node, &named, result);
            truth.map_or(result.clone(), |truth| result.clone().with_truth(both(&result.outcomes(), &truth)))
        });
        let is_awaited = self.program.function(closure.function).header.is_async && self.is_guard(node) && !is_layer;
        match waiting.or_else(|| is_awaited.then(Known::default)) {
            Some(waiting) => {
                let labels = result.labels().to_vec();
                Value::from(Shape::Promise(result, waiting.and(&gained))).with_labels(labels)
            }
            None => {
                self.known = self.known.and(&gained);
                result
            }
        }
    }

    /// What `work` gives, and what it would have made known.
    fn without_gains<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, Known) {
        let before = self.known.clone();
        let result = work(self);
        (result, std::mem::replace(&mut self.known, before.clone()).since(&before))
    }

    /// A row may pick an argument by its position or by its parameter's name, however the call gives it.
    fn with_parameter_names(&self, closure: &Closure, args: &Args) -> Args {
        let params = &self.program.function(closure.function).body().params;
        let params = params.iter().skip(usize::from(self.is_python() && closure.this.is_some()));
        let mut named = args.clone();
        for (position, param) in params.filter(|param| param.kind == ParamKind::Positional).enumerate() {
            match (args.positional.get(position), args.keyword(param.name)) {
                (Some(value), None) => named.keywords.push((param.name, value.clone())),
                (None, Some(value)) if named.positional.len() == position => named.positional.push(value.clone()),
                _ => {}
            }
        }
        named
    }

    /// A factory or a decorator hands its rows on to what it makes, with the arguments of the first call.
    fn made_by_taught(&mut self, node: &Arc<Foreign>, args: &Args, made: Value) -> Value {
        let mark = match node.args {
            Some(_) => node.clone(),
            None => Arc::new(Foreign { states: node.states.clone(), ..self.result_of(node, args) }),
        };
        match () {
            () if made.is_function() => self.layered(&made, mark.into()),
            () if !self.is_guard(node) => made,
            () if self.class_info(&made).is_some() => self.layered(&made, mark.into()),
            () => mark.into(),
        }
    }

    fn result_of_rows(&mut self, node: &Arc<Foreign>, args: &Args, result: Value) -> Value {
        let given = Arc::new(self.result_of(node, args));
        let result = match self.rows_of::<Flow>(node).find(|row| self.all_hold(&row.when, args)) {
            Some(row) if row.from.is_none() && result.objects().next().is_none() => {
                let here = self.here();
                result.relabelled(|label| label.protect(&here, row.clears, row.doubts))
            }
            Some(_) => P::Taint::result(self, node, args, &Value::UNKNOWN).unwrap_or(result),
            None => result,
        };
        if given.states.is_empty() {
            return result;
        }
        let result = P::Taint::named(self, &given, result.with_shape(Shape::Foreign(given.clone())));
        P::Access::named(self, &given, result.opened_keeping_truth())
    }

    /// What the answer of a library's call shows, by the project's own rows too.
    pub(super) fn library_answer(&mut self, node: &Arc<Foreign>, args: &Args, checked: Option<Truth>) -> Option<Truth> {
        if self.knows_no_own_rows() || self.is_loading() {
            checked
        } else {
            self.answer_of_rows(node, args, checked, None)
        }
    }

    /// `own` is the project's function that was called, and whether it has been passed as a layer.
    fn answer_of_rows(
        &mut self,
        node: &Arc<Foreign>,
        args: &Args,
        mut checked: Option<Truth>,
        own: Option<(FunctionRef, bool)>,
    ) -> Option<Truth> {
        let infers = self.rows_of::<Check>(node).any(|row| row.infers);
        let guards = !own.is_some_and(|(_, is_layer)| is_layer)
            && self.rows_of::<Guard>(node).any(|row| row.is_taught() || own.is_some());
        if !infers && !guards {
            return checked;
        }
        let outcome =
            if self.answers_by_result(node.name(), own.map(|it| it.0)) { Outcome::True } else { Outcome::Return };
        if let Some(truth) = checked.take_if(|_| infers && outcome == Outcome::Return) {
            self.known = self.known.and(&truth.yes.unwrap_or_default());
            checked = Some(Truth::blank());
        }
        let guarded = guards.then(|| P::Access::taught_guard(self, node, args, Some(outcome))).flatten();
        checked.into_iter().chain(guarded).reduce(|first, second| both(&first, &second))
    }

    /// Whether a function says yes or no, where its row does not tell. Any other refuses by throwing.
    fn answers_by_result(&self, name: Name, function: Option<FunctionRef>) -> bool {
        let mut results = Vec::new();
        if let Some(function) = function {
            tree::each_statement(&self.program.function(function).body().statements, &mut |statement| {
                if let Stmt::Return(Some(result), _) = statement {
                    results.push(result);
                }
            });
            if results.is_empty() {
                return false;
            }
        }
        let is_verdict = |result: &&Expr| {
            matches!(result, Expr::Not(_) | Expr::Constant(Constant::Bool(false)))
                || matches!(result, Expr::Binary(Operator::Equal | Operator::In, ..))
        };
        results.iter().any(is_verdict)
            || (words::names_check(&name) && !words::names_assertion(&name))
            || tree::is_tested(self.program.function(self.site.function).body(), self.site.span)
    }
}

//! Calls of the project's own functions.
//!
//! A call is followed with its real arguments, so callbacks, wrappers and decorators need no special
//! treatment. Its result is kept as a summary for the next call with the same arguments and facts.

use std::sync::Arc;

use super::budget::Interest;
use super::following::Decision;
use super::frame::{Called, Exit, Finished, Frame};
use super::machine::{AccessHooks, DeedsHooks, LinkHooks, Machine, Parts, TaintHooks};
use crate::analysis::domain::heap::Kind;
use crate::analysis::domain::known::{HANDED_ON, Known};
use crate::analysis::domain::label::{Activation, Event, Label, Marks, activations};
use crate::analysis::domain::value::{Args, Closure, Shape, Truth, Value};
use crate::analysis::domain::word;
use crate::analysis::limits::Limit;
use crate::analysis::words::WORDS;
use crate::syntax::ir::{Arg, Call, CallStyle, Constant, Expr, FunctionKind, Name, Param, ParamKind};

/// Of the things that a callee may be, only this many are called when nothing of a request is involved.
const FEW_TARGETS: usize = Limit::Targets.most();

impl<'a, P: Parts> Machine<'a, P> {
    pub(super) fn eval_call(&mut self, frame: &mut Frame<'a>, call: &Call) -> Value {
        let (cut_lookups, thrown) = (self.budget.cut_lookups, self.thrown.len());
        let (receiver, callee) = match &call.callee {
            Expr::Member(base, name, span) => {
                let holder = self.eval(frame, base);
                let receiver = if matches!(**base, Expr::Super) { frame.this.clone() } else { holder.clone() };
                self.go_to(frame, *span);
                let callee = self.method(&holder, &receiver, *name);
                (receiver, callee)
            }
            Expr::Super => {
                (frame.this.clone(), self.method(&self.bases(frame.home), &frame.this.clone(), word!("constructor")))
            }
            callee => (Value::UNKNOWN, self.eval(frame, callee)),
        };
        let is_lost = cut_lookups != self.budget.cut_lookups && !callee.is_function();
        let mut args = Args { receiver, ..Args::default() };
        if let (CallStyle::Tagged, [Arg::Positional(Expr::Text(parts, _))], true) =
            (call.style, &call.args[..], callee.is_function())
        {
            self.eval_template(frame, parts, &mut args);
            self.go_to(frame, call.span);
            return self.call(&callee, &args);
        }
        call.args.iter().for_each(|arg| self.eval_arg(frame, arg, &mut args));
        self.go_to(frame, call.span);
        if !self.alive {
            return Value::UNKNOWN;
        }
        if is_lost && self.is_given_input(&args) {
            self.note_limit(Limit::Lookups);
        }
        self.thrown_before_receiver = thrown;
        match call.style {
            CallStyle::New if callee.is_function() => self.construct_with_function(&callee, &args),
            CallStyle::Tagged => self.tagged(&callee, args),
            _ => self.call(&callee, &args),
        }
    }

    /// The project's own tag is given the constant parts of its template, and then each value.
    fn eval_template(&mut self, frame: &mut Frame<'a>, parts: &[Expr], args: &mut Args) {
        let mut texts = vec![Value::of_text(Name::default())];
        for part in parts {
            let value = self.eval(frame, part);
            match texts.last_mut().filter(|_| matches!(part, Expr::Constant(Constant::Text(_)))) {
                Some(text) => *text = value,
                None => {
                    args.positional.push(value);
                    texts.push(Value::of_text(Name::default()));
                }
            }
        }
        args.positional.insert(0, self.new_list(texts));
    }

    fn eval_arg(&mut self, frame: &mut Frame<'a>, arg: &Arg, args: &mut Args) {
        let expr = arg.value();
        let value = self.eval(frame, expr);
        match arg {
            Arg::Positional(_) => args.positional.push(value),
            Arg::Keyword(name, _) => args.keywords.push((*name, value)),
            Arg::Spread(_) => self.spread(&value, args),
            Arg::SpreadKeywords(_) => self.spread_keywords(&value, args),
        }
    }

    pub fn spread(&mut self, list: &Value, args: &mut Args) {
        match self.exact_items(list) {
            Some(items) => args.positional.extend_from_slice(items),
            None => args.more = Value::any_of([self.element(list)].into_iter().chain(args.more.take())),
        }
    }

    pub fn spread_keywords(&mut self, value: &Value, args: &mut Args) {
        let objects: Vec<_> = value.objects().map(|id| self.heap.get(id)).collect();
        let first = args.keywords.len();
        for (name, field) in objects.iter().flat_map(|object| &object.fields) {
            match args.keywords[first..].iter_mut().find(|(known, _)| known == name) {
                Some((_, known)) => *known = std::mem::take(known).join(field),
                None => args.keywords.push((*name, field.clone())),
            }
        }
        let unnamed = objects.iter().flat_map(|object| object.parents.iter().chain(&object.rest)).cloned();
        let whole = objects.is_empty().then(|| value.clone());
        args.more_keywords = Value::any_of(unnamed.chain(whole).chain(args.more_keywords.take()));
    }

    pub fn method(&mut self, holder: &Value, receiver: &Value, name: Name) -> Value {
        // A Python dictionary's keys are not its methods.
        let is_dictionary = self.is_python() && holder.objects().any(|id| self.heap.get(id).is_container());
        let found = if is_dictionary { None } else { self.lookup(holder, receiver, name) };
        found
            .filter(|found| found.shapes().iter().any(|shape| self.is_callable(shape)))
            .unwrap_or_else(|| self.lost_member(receiver, name))
    }

    fn is_callable(&self, shape: &Shape) -> bool {
        match shape {
            Shape::Object(id) => !self.heap.get(*id).is_container(),
            _ => matches!(shape, Shape::Function(_) | Shape::Foreign(_) | Shape::Resolver(_)),
        }
    }

    pub fn call(&mut self, callee: &Value, args: &Args) -> Value {
        self.call_as(callee, args, false)
    }

    /// Calls a function as a library would, and goes on along the path on which it did not refuse.
    pub fn call_back(&mut self, callee: &Value, args: &Args) -> Value {
        let result = self.call_as(callee, args, true);
        self.alive = true;
        self.awaited(result)
    }

    fn call_as(&mut self, callee: &Value, args: &Args, callback: bool) -> Value {
        let links = callee.links();
        let resolved = |shape: &&Shape| !links || !matches!(shape, Shape::Foreign(node) if node.states.is_empty());
        let mut targets: Vec<_> =
            callee.shapes().iter().filter(|shape| self.is_callable(shape)).filter(resolved).collect();
        if callee.is_function() {
            // Guesses at a member of an unknown value give way to a function that is really there.
            targets.retain(|shape| !matches!(shape, Shape::Foreign(node) if !node.imported || node.owner.is_some()));
        }
        if targets.len() > 1 && !self.is_loading() {
            // Several connections or clients of one kind make one call.
            let mut seen = Vec::new();
            targets.retain(|shape| match shape {
                Shape::Foreign(node) => {
                    !seen.contains(&&node.states) && {
                        seen.push(&node.states);
                        true
                    }
                }
                _ => true,
            });
        }
        if targets.len() > FEW_TARGETS || callee.is_cut() {
            let has_input = self.is_given_input(args);
            if has_input && callee.is_cut() {
                self.note_limit(if callee.is_function() { Limit::Functions } else { Limit::Objects });
            }
            let is_given_more = has_input || args.values().any(|value| self.interest_of(value, 2) == Interest::Input);
            let mut position = 0;
            targets.retain(|shape| {
                position += 1;
                is_given_more
                    || position <= FEW_TARGETS
                    || matches!(shape, Shape::Function(it) if self.may_meet_input(it, args))
            });
        }
        let (before, site) = (self.known.clone(), self.site);
        let (mut values, mut paths) = (Vec::new(), Vec::new());
        for target in &targets {
            (self.known, self.alive) = (before.clone(), true);
            let value = match target {
                Shape::Function(closure) => self.call_as_taught(closure, args, callback),
                Shape::Object(object) => self.call_object(*object, args),
                // In `.then(schema.parse)` the method keeps its schema.
                Shape::Foreign(node) if callback && args.receiver.shapes().is_empty() && node.args.is_none() => {
                    let owner = node.parent.clone().filter(|_| args.receiver.labels().is_empty());
                    let receiver = owner.map_or_else(|| args.receiver.clone(), Value::from);
                    self.call_foreign(node, &Args { receiver, ..args.clone() })
                }
                Shape::Foreign(node) => self.call_foreign(node, args),
                Shape::Resolver(results) => {
                    let value = self.with_checks(args.positional.first().cloned().unwrap_or_default(), &self.known);
                    self.note_write(*results, None, &value);
                    self.heap.edit(*results).add_rest(&value);
                    self.journal.resolved.push((*results, self.known.clone()));
                    Value::UNKNOWN
                }
                _ => Value::UNKNOWN,
            };
            self.site = site;
            if self.alive {
                values.push(value);
                paths.push(self.known.clone());
            }
        }
        if targets.is_empty() {
            P::Deeds::unresolved(self, callee);
            return self.unknown_call(None, args);
        }
        self.alive = !paths.is_empty();
        self.known = Known::any_of(&paths).unwrap_or_else(|| self.known.clone());
        Value::any_of(values).unwrap_or_default()
    }

    pub(super) fn call_closure(&mut self, closure: &Arc<Closure>, args: &Args, callback: bool) -> Value {
        let bound = closure.bound.as_ref().map(|bound| Args {
            positional: bound.positional.iter().chain(&args.positional).cloned().collect(),
            keywords: args.keywords.iter().chain(&bound.keywords).cloned().collect(),
            ..args.clone()
        });
        let args = bound.as_ref().unwrap_or(args);
        if !self.is_loading() {
            closure.layers.iter().rev().for_each(|layer| P::Link::decorated(self, layer));
        }
        P::Access::entering(self, self.program.function(closure.function).header.name, args);
        // A decorator may call the handler on several paths.
        let is_handler = self.handler == Some(closure.function);
        let is_entered = is_handler && activations(&self.stack).all(|call| call.callee != closure.function);
        if is_entered {
            let result = self.enter_handler(closure, args, callback);
            self.known.turn(HANDED_ON);
            return result;
        }
        let (before, tally) = (self.known.clone(), [self.access.refusals(), self.access.work()]);
        let result = self.call_if_worth(closure, args, callback, self.interest_in(closure, args, callback));
        P::Access::called(self, &Called { closure, args, before: &before, tally }, &result);
        result
    }

    pub(super) fn call_if_worth(
        &mut self,
        closure: &Closure,
        args: &Args,
        callback: bool,
        interest: Interest,
    ) -> Value {
        match self.decide(closure, args, interest) {
            Decision::Follow => self.follow(closure, args, callback, interest),
            Decision::FollowOn(reserve) => {
                if reserve == Limit::CallerSteps {
                    let given: Vec<_> = args.values().flat_map(|value| self.deep_labels(value)).collect();
                    self.journal.far_records.extend(given.iter().filter_map(|label| label.source.record()));
                }
                self.drawing_on(reserve, |machine| machine.follow(closure, args, callback, interest))
            }
            Decision::Skip => self.skipped_call(closure, args),
        }
    }

    fn follow(&mut self, closure: &Closure, args: &Args, callback: bool, interest: Interest) -> Value {
        let mark = match self.recall(closure, args, callback) {
            Ok(result) => return result,
            Err(mark) => mark,
        };
        let outer = (self.budget.interest, self.budget.interest_depth, self.budget.interest_since);
        (self.budget.interest, self.budget.interest_depth, self.budget.interest_since) =
            if interest == outer.0 { (interest, outer.1 + 1, outer.2) } else { (interest, 1, self.budget.steps) };
        let ceiling = self.budget.ceiling;
        self.budget.ceiling = self.ceiling_for(closure, callback);
        let (origin, evaluated) = (self.heap.name_within(closure.function), self.evaluated);
        let result = self.invoke(closure, args, callback);
        self.heap.name_after(origin);
        self.budget.ceiling = ceiling;
        (self.budget.interest, self.budget.interest_depth, self.budget.interest_since) = outer;
        let result = self.mark_wrapper(result, args);
        self.remember(closure, &mark, &result);
        if !self.is_loading() && !callback {
            self.count_call(closure, self.evaluated - evaluated, &result);
        }
        if self.stack.is_none() {
            self.serve_waiting();
        }
        result
    }

    fn skipped_call(&mut self, closure: &Closure, args: &Args) -> Value {
        P::Deeds::skipping(self, closure);
        let given = args.values().filter(|_| !self.keeps_its_inputs(closure));
        let result = Value::labelled(given.flat_map(|value| self.deep_labels(value)).map(|label| label.guessed()));
        let name = self.program.function(closure.function).header.name;
        let result = self.unread(name, args, result);
        self.with_return_hint(closure, result)
    }

    fn invoke(&mut self, closure: &Closure, args: &Args, callback: bool) -> Value {
        let function = self.program.function(closure.function);
        let (body, before, call) = (function.body(), self.known.clone(), self.here());
        self.stack =
            Some(Arc::new(Activation { call: self.site, callee: closure.function, caller: self.stack.take() }));
        self.depth += 1;
        self.journal.called.insert(closure.function);
        self.site = self.program.site(closure.function);
        let is_handler = self.handler == Some(closure.function);
        let mut frame = Frame::new(closure.function, body, closure.scope, self.branches);
        frame.home = closure.home;
        frame.this = closure.this.clone().unwrap_or_else(|| args.receiver.clone());
        let receiver =
            closure.this.as_ref().filter(|_| self.is_python() && function.header.kind == FunctionKind::Plain);
        self.bind_params(&mut frame, receiver, args);
        let (decisions, throws, nesting) =
            (self.taint.tally().decisions, self.journal.throws, std::mem::take(&mut self.nesting));
        self.run_block(&mut frame, &body.statements, true);
        self.nesting = nesting;
        if is_handler {
            let served = frame.exits.iter().map(|exit| &exit.known).filter(|known| known.refused.is_none());
            self.journal.at_end = Known::any_of(served.chain(&self.journal.at_end));
        }
        let mut result = self.gather_exits(&mut frame, &before, callback);
        let returned = self.here();
        self.depth -= 1;
        (self.site, self.stack) = (call.site, call.stack);
        if self.alive {
            let threw = self.journal.throws > throws;
            let call = Finished { name: function.header.name, args, before: &before, decisions, threw };
            result = P::Taint::returned(self, &call, result);
            result = P::Access::returned(self, &call, result);
            result = result.relabelled(|label| {
                let last = label
                    .events()
                    .find(|trail| !matches!(trail.event, Event::Built | Event::Unread(_)))
                    .map(|trail| trail.at.site.function);
                if !label.marks.contains(Marks::TESTED) && last != Some(closure.function) {
                    label.note(&returned, Event::Returned);
                }
            });

            result = self.with_return_hint(closure, result);
        }
        if function.header.is_async && self.alive && !self.is_loading() {
            self.promised(result, before)
        } else {
            result
        }
    }

    fn bind_params(&mut self, frame: &mut Frame<'a>, receiver: Option<&Value>, args: &Args) {
        let params = &frame.body.params;
        let mut positional = receiver.into_iter().chain(&args.positional).cloned();
        for param in params {
            let value = match param.kind {
                ParamKind::Rest if param.name == word!("arguments") => {
                    Some(self.rest_list(args.positional.clone(), args))
                }
                ParamKind::Rest => Some(self.rest_list(positional.by_ref().collect(), args)),
                ParamKind::Keywords => Some(self.rest_keywords(params, args)),
                ParamKind::Positional => {
                    positional.next().or_else(|| args.keyword(param.name).cloned()).or_else(|| args.more.clone())
                }
                ParamKind::KeywordOnly => args.keyword(param.name).cloned(),
            };
            let value = value.unwrap_or_else(|| self.missing_argument(frame, param, args));
            let value = match param.hint.as_ref().filter(|_| !value.links() && value.template().is_none()) {
                Some(hint) => {
                    let hint = self.eval(frame, hint);
                    let value = self.hinted(value, &hint);
                    if value.shapes().is_empty() && value.labels().is_empty() {
                        self.lost_value(param.name)
                    } else {
                        value
                    }
                }
                None if value.shapes().is_empty() && value.labels().is_empty() => self.lost_value(param.name),
                None => value,
            };
            self.write_local(frame, param.slot, value);
        }
    }

    fn missing_argument(&mut self, frame: &mut Frame<'a>, param: &Param, args: &Args) -> Value {
        let default = param.default.as_ref().map(|default| self.eval(frame, default));
        let from_keywords = args.more_keywords.as_ref().map(|keywords| self.member(keywords, param.name));
        // The callers of an entry point or a callback are not all known, so its defaults settle nothing.
        let value = Value::any_of(default.into_iter().chain(from_keywords)).unwrap_or_default();
        if self.depth == 1 { value.opened() } else { value }
    }

    fn rest_list(&mut self, items: Vec<Value>, args: &Args) -> Value {
        let list = self.new_list(items);
        list.objects().for_each(|id| self.heap.edit(id).rest = args.more.clone());
        list
    }

    fn rest_keywords(&mut self, params: &[Param], args: &Args) -> Value {
        let unclaimed = args
            .keywords
            .iter()
            .filter(|(name, _)| params.iter().all(|param| param.name != *name || param.kind == ParamKind::Keywords));
        let object = self.new_object(unclaimed.cloned().collect());
        object.objects().for_each(|id| self.heap.edit(id).parents.extend(args.more_keywords.clone()));
        object
    }

    /// Joins a function's ways out. What each established goes with its value, for the caller's test of it.
    fn gather_exits(&mut self, frame: &mut Frame<'a>, before: &Known, callback: bool) -> Value {
        let mut exits = std::mem::take(&mut frame.exits);
        self.alive = !exits.is_empty();
        let differ = exits.iter().any(|exit| !exit.known.is_same(&exits[0].known));
        let values: Vec<_> = exits
            .iter()
            .map(|exit| if differ { self.with_exit_facts(exit, before) } else { exit.value.clone() })
            .collect();
        if differ {
            P::Access::leaving(self, frame.function, &exits, before);
        }
        if callback && exits.iter().any(|exit| exit.known.refused.is_none()) {
            exits.retain(|exit| exit.known.refused.is_none());
        }
        let result = Value::any_of(values).unwrap_or_default();
        if let Some(mut known) = Known::any_of(exits.iter().map(|exit| &exit.known)) {
            if !known.is_same(before) {
                let tells = result.truth().is_some_and(|truth| {
                    truth.sides().any(|side| side.answered.is_none()) && truth.sides().count() == 2
                });
                known.keep_failures_of_all(before, exits.iter().map(|exit| &exit.known));
                let facts = known.edit();
                facts.refused = if callback { before.refused } else { facts.refused.filter(|status| *status != 0) };
                facts.answered = if tells || callback { before.answered.clone() } else { facts.answered.take() };
            }
            self.known = known;
        }
        match frame.yields.is_empty() {
            true => result,
            // A context manager or a dependency stands for what it yields, and a generator for a list of that.
            false => Value::any_of(std::mem::take(&mut frame.yields)).unwrap_or_default().opened(),
        }
    }

    fn with_exit_facts(&mut self, exit: &Exit, before: &Known) -> Value {
        let mut gained = exit.known.since(before);
        if gained.refused.is_some() {
            gained.edit().refused = None;
        }
        let mut truth = self.test(&exit.value);
        // `{ ok: false }` and `(False, "why")` are tested by a field.
        for id in exit
            .value
            .objects()
            .filter(|id| self.heap.get(*id).is_container() && !self.heap.is_shared(*id))
            .collect::<Vec<_>>()
        {
            let object = self.heap.edit(id);
            for field in object.fields.iter_mut().map(|(_, field)| field).chain(&mut object.items) {
                if matches!(field.constant(), Some(Constant::Bool(_) | Constant::Null | Constant::Text(_)))
                    || field.truth().is_some()
                {
                    *field = field.clone().with_truth(field.outcomes().after(&gained));
                }
            }
        }
        let is_object = |shape: &Shape| match shape {
            Shape::Object(id) => !self.is_python() || matches!(self.heap.get(*id).kind, Kind::Instance),
            Shape::Foreign(node) => node.args.is_some() && WORDS.redirect.matches(&node.name()),
            _ => matches!(shape, Shape::Text(_)),
        };
        let refuses = exit.known.refused.is_some()
            && (exit.value.foreigns().next().is_some() || exit.value.objects().next().is_some());
        if refuses || (!exit.value.is_open() && exit.value.shapes().iter().all(is_object)) {
            truth = Truth { yes: truth.yes.or_else(|| Some(Known::default())), no: None };
        }
        exit.value.clone().with_truth(truth.after(&gained))
    }

    /// What an async function establishes holds only for a caller that waits for it.
    fn promised(&mut self, result: Value, before: Known) -> Value {
        let gained = self.known.since(&before);
        if gained.guards.is_empty()
            && result.truth().is_none_or(|truth| truth.sides().all(|side| side.guards.is_empty()))
        {
            return result;
        }
        self.known = before;
        let labels: Vec<Label> = result.labels().to_vec();
        Value::from(Shape::Promise(result, gained)).with_labels(labels)
    }

    pub(super) fn awaited(&mut self, value: Value) -> Value {
        let is_promise = |value: &Value| value.shapes().iter().any(|shape| matches!(shape, Shape::Promise(..)));
        // `Promise.all` gives its list back, and awaiting it awaits each item.
        if let Some(items) =
            self.exact_items(&value).filter(|items| items.iter().any(is_promise)).map(<[Value]>::to_vec)
        {
            let items =
                items.into_iter().map(|item| if is_promise(&item) { self.settled(item) } else { item }).collect();
            return self.new_list(items);
        }
        if is_promise(&value) { self.settled(value) } else { value }
    }

    fn settled(&mut self, value: Value) -> Value {
        let parts = value.shapes().iter().map(|shape| match shape {
            Shape::Promise(result, gained) => {
                self.known = self.known.and(gained);
                result.clone()
            }
            _ => Value::from(shape.clone()).with_labels(value.labels().iter().cloned()),
        });
        Value::any_of(parts).unwrap_or_default()
    }

    /// A function that takes a function and returns another is a wrapper, and the inner one is the real handler.
    fn mark_wrapper(&mut self, result: Value, args: &Args) -> Value {
        if !result.is_function() || result.closures().count() != result.shapes().len() {
            return result;
        }
        let in_options = |value: &Value| {
            let fields = value.objects().flat_map(|id| &self.heap.get(id).fields);
            fields
                .filter(|(name, _)| WORDS.wrapped_option.has(name))
                .find_map(|(_, field)| field.closures().next())
                .cloned()
        };
        let inner = args
            .positional
            .iter()
            .rev()
            .find_map(|value| value.closures().next().cloned().or_else(|| in_options(value)));
        let is_new = |inner: &Arc<Closure>| {
            result.closures().flat_map(|outer| outer.nest()).all(|known| known.id() != inner.id())
        };
        let Some(inner) = inner.filter(is_new) else { return result };
        let wrap = |outer: &Arc<Closure>| Closure {
            wraps: Some(inner.clone()),
            wrapped_at: Some(self.site),
            ..Closure::clone(outer)
        };
        let wrappers: Vec<_> = result.closures().map(wrap).map(Arc::new).collect();
        if self.is_loading() {
            self.definitions.wrappers.extend(wrappers.iter().cloned());
        }
        Value::any_of(wrappers.into_iter().map(|wrapper| Shape::Function(wrapper).into())).unwrap_or(result)
    }
}

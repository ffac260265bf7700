//! Values and calls that lead out of the project, matched against the library models.

use std::sync::Arc;

use super::budget::Interest;
use super::machine::{AccessHooks, DeedsHooks, LinkHooks, Machine, Parts, TaintHooks};
use crate::analysis::domain::label::{Label, Marks, Origin, activations};
use crate::analysis::domain::value::{Args, Closure, Foreign, ObjectId, Shape, Value};
use crate::analysis::domain::{digest, word};
use crate::analysis::limits::Limit;
use crate::analysis::words::{self, WORDS};
use crate::rules::models::access::Guard;
use crate::rules::models::rows::{self, Builtin, Flow, Operation};
use crate::rules::models::{CALL, Kinds, ROOT, Row, States, Table};
use crate::syntax::ir::Name;

impl<'a, P: Parts> Machine<'a, P> {
    pub fn rows_of<'n, T: Table + 'a>(
        &self,
        node: &'n Foreign,
    ) -> impl Iterator<Item = &'a Arc<T>> + use<'a, 'n, T, P> {
        self.program.library(node.language).rows(&node.states)
    }

    pub(super) fn root(&self, name: Name, id: u64, states: States, imported: bool) -> Foreign {
        Foreign {
            id,
            parent: None,
            step: name,
            args: None,
            language: self.language(),
            states,
            owner: None,
            imported,
            live: false,
        }
    }

    pub fn fresh_id(&mut self) -> u64 {
        self.heap.fresh_id()
    }

    pub(super) fn global(&mut self, name: Name) -> Value {
        let states = self.library().step(&[ROOT], name);
        let states = if states.is_empty() { self.library().step_unknown(name) } else { states };
        self.arrive(self.root(name, digest(name), states, true))
    }

    /// A value that bugb knows only the name of, such as a parameter that no call filled.
    pub(super) fn lost_value(&mut self, name: Name) -> Value {
        let id = self.fresh_id();
        self.arrive(self.root(name, id, self.library().step_unknown(name), false))
    }

    /// A library's name, such as `os.path`, or with `live` a type that a framework gives to a handler.
    pub fn foreign_named(&mut self, path: &str, live: bool) -> Value {
        let mut steps = path.split('.').flat_map(|part| {
            let name = part.trim_end_matches("()");
            std::iter::once(Name::from(name)).chain((name != part).then_some(*CALL))
        });
        let first = steps.next().unwrap_or_default();
        let root = Foreign { live, ..self.root(first, digest(first), self.library().step(&[ROOT], first), true) };
        let node = steps.fold(root, |node, step| self.after(&Arc::new(node), step));
        self.arrive(node)
    }

    pub(super) fn after(&self, node: &Arc<Foreign>, step: Name) -> Foreign {
        Foreign {
            id: digest((node.id, step)),
            parent: Some(node.clone()),
            step,
            args: None,
            states: self.program.library(node.language).step(&node.states, step),
            live: node.live || WORDS.request_member.has_name(step),
            ..**node
        }
    }

    pub fn result_of(&mut self, node: &Arc<Foreign>, args: &Args) -> Foreign {
        Foreign { id: self.fresh_id(), args: Some(args.clone()), ..self.after(node, *CALL) }
    }

    /// A library's class, seen as the type of a value: what models say of the class and of its instances both apply.
    pub(super) fn instance_of_foreign(&self, class: &Arc<Foreign>, owner: Option<ObjectId>) -> Arc<Foreign> {
        let mut instance = self.after(class, *CALL);
        instance.states.extend(class.states.iter().copied());
        let live = owner.is_some_and(|owner| self.heap.get(owner).live);
        Arc::new(Foreign { id: digest((instance.id, owner)), owner, live, ..instance })
    }

    fn with_fallback_states(&self, mut node: Foreign, receiver: &Value) -> Foreign {
        let library = self.program.library(node.language);
        if node.states.is_empty() {
            node.states = library.step_unknown(node.step);
            if receiver
                .labels()
                .iter()
                .any(|label| label.is_raw() && !label.is_input() && !label.marks.contains(Marks::SESSION))
            {
                node.states.extend(library.step(&library.step(&[ROOT], word!("record")), node.step));
            }
        }
        node
    }

    pub(super) fn foreign_member(&mut self, node: &Arc<Foreign>, receiver: &Value, name: Name) -> Value {
        if name == word!("default") && node.parent.is_none() {
            return node.clone().into();
        }
        let stored = self.heap.attached(node.id).and_then(|holder| self.heap.get(holder).field(name)).cloned();
        let next = self.after(node, name);
        if let Some(added) =
            (stored.is_none() && next.states.is_empty()).then(|| self.added_member(node, name)).flatten()
        {
            return added;
        }
        let is_unmodelled = node.live && next.states.is_empty() && receiver.labels().is_empty() && !self.is_loading();
        let mut member = self.arrive(self.with_fallback_states(next, receiver));
        if is_unmodelled && stored.as_ref().is_none_or(|stored| stored.labels().is_empty()) {
            member = P::Access::member_of_request(self, name, member);
        }
        match stored {
            // `req.body = parsed` replaces the input, and `req.user = user` is still the caller.
            Some(stored) => {
                let replaced = !stored.labels().is_empty();
                let labels = member.labels().iter().filter(|label| !(replaced && label.is_input())).cloned();
                let stored = if stored.is_function() {
                    stored
                } else {
                    member.shapes().iter().cloned().fold(stored, Value::with_shape)
                };
                stored.opened().with_labels(labels)
            }
            None => member,
        }
    }

    pub(super) fn lost_member(&mut self, receiver: &Value, name: Name) -> Value {
        let id = self.fresh_id();
        let owner = self.class_of(receiver);
        self.arrive(self.with_fallback_states(Foreign { owner, ..self.root(name, id, States::new(), false) }, receiver))
    }

    /// The value of a foreign name, labelled if it is an input or the caller's identity.
    fn arrive(&mut self, node: Foreign) -> Value {
        let node = Arc::new(node);
        if node.states.is_empty() {
            return node.into();
        }
        self.turn_switches(&node, None);
        let value = P::Taint::named(self, &node, node.clone().into());
        P::Access::named(self, &node, value)
    }

    /// Whether the models make the value an alias of this made-up type.
    pub fn is_of_type(&self, value: &Value, name: Name) -> bool {
        value.foreigns().any(|node| {
            self.program
                .library(node.language)
                .step(&[ROOT], name)
                .first()
                .is_some_and(|state| node.states.contains(state))
        })
    }

    /// `Optional[T]` stands for `T`; `Repository<T>` is the library's type, given `T`.
    pub(super) fn generic_type(&mut self, base: &Value, key: &Value) -> Option<Value> {
        let is_type = |shape: &Shape| match shape {
            Shape::Foreign(node) => node.imported,
            _ => matches!(shape, Shape::Object(_) | Shape::Pending(..)),
        };
        if self.class_info(base).is_some() && key.labels().is_empty() && key.shapes().iter().any(is_type) {
            return Some(base.clone());
        }
        let node = base.foreigns().next().filter(|node| node.imported && !node.live && base.labels().is_empty())?;
        let arguments = self.exact_items(key).map_or_else(|| vec![key.clone()], <[Value]>::to_vec);
        if self.rows_of::<Builtin>(node).any(|row| row.does == Operation::Generic) {
            return Value::any_of(arguments);
        }
        // `Manager["Note"]` names a class that is defined further down.
        let is_class = |name: Name| name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase);
        if self.is_python() && is_class(node.step) && key.text().is_some_and(is_class) {
            return Some(base.clone());
        }
        let is_type = self.rows_of::<rows::Type>(node).next().is_some()
            || (key.labels().is_empty() && arguments.iter().any(Value::links));
        let mut applied = is_type.then(|| self.result_of(node, &Args::of(arguments)))?;
        applied.states.extend(node.states.iter().copied());
        Some(Arc::new(applied).into())
    }

    pub(super) fn call_foreign(&mut self, node: &Arc<Foreign>, args: &Args) -> Value {
        P::Deeds::calling(self, node, args);
        P::Taint::using(self, node, args);
        self.turn_switches(node, Some(args));
        if let Some(declared) = P::Link::calling(self, node, args) {
            return declared;
        }
        if node.states.is_empty() {
            return self.unknown_call(Some(node), args);
        }
        let settled = args.values().any(|value| matches!(value.shapes(), [Shape::Promise(..)])).then(|| Args {
            positional: args.positional.iter().map(|value| self.awaited(value.clone())).collect(),
            ..args.clone()
        });
        let args = settled.as_ref().unwrap_or(args);
        let (is_sink, truth) = P::Taint::calling(self, node, args);
        let truth = self.library_answer(node, args, truth);
        let is_modelled = is_sink || truth.is_some() || self.is_guard(node);
        let result = match P::Access::calling(self, node, args) {
            Some(record) => self.give_to_callbacks(args, record),
            None => match self.builtin(node, args) {
                Some(result) => result,
                None => self.modelled_call(node, args, is_modelled),
            },
        };
        match truth {
            Some(truth) if truth.sides().any(|side| !side.is_empty()) => {
                result.with_labels(args.with_receiver().flat_map(Value::labels).map(Label::inert)).with_truth(truth)
            }
            _ => result,
        }
    }

    fn modelled_call(&mut self, node: &Arc<Foreign>, args: &Args, modelled: bool) -> Value {
        let result = self.result_of(node, args);
        let typed = !result.states.is_empty();
        let result = self.arrive(result);
        let is_caller = result.labels().iter().any(|label| label.source.origin == Origin::Identity);
        let result = result.with_labels(self.through_store(node, args, is_caller));
        let is_layer = self.program.library(node.language).all_rows(&node.states).any(|row| match row {
            Row::Route(route) => route.member,
            _ => matches!(row, Row::Layer(_) | Row::Parameter(_) | Row::Type(_) | Row::View(_)),
        });
        match P::Taint::result(self, node, args, &result) {
            Some(result) => result,
            None if is_layer => result,
            None if modelled
                || !result.labels().is_empty()
                || (typed && node.imported && !args.with_receiver().any(|value| !value.labels().is_empty())) =>
            {
                let result = if typed && !modelled { result } else { self.wrap_function(node, args, result) };
                self.give_to_callbacks(args, result)
            }
            None => self.unknown_call(Some(node), args),
        }
    }

    /// A library that is given a function is taken to call it, with the call's result.
    pub fn give_to_callbacks(&mut self, args: &Args, result: Value) -> Value {
        let mut returned = Vec::new();
        // A list of steps, as in `waterfall([first, second], done)`.
        let steps = args.positional.first().filter(|_| !self.is_loading()).into_iter().flat_map(Value::objects);
        let steps = steps
            .map(|id| self.heap.get(id))
            .filter(|steps| steps.is_container() && steps.values().all(Value::is_function));
        let steps: Vec<_> = steps.flat_map(|steps| steps.values()).cloned().collect();
        for callback in steps.iter().chain(args.values()).filter(|value| value.is_function()) {
            let Some(closure) = callback.closures().next() else { continue };
            let params = &self.program.function(closure.function).body().params;
            if self.is_loading()
                && (self.is_python() || params.first().is_some_and(|param| self.names_request(param.name)))
            {
                continue;
            }
            let given = Value::labelled(result.labels().iter().cloned());
            // A hook that is set by keyword hears of something else than the call's result.
            let is_hook = args.keywords.iter().any(|(_, hook)| hook.is_same(callback));
            let given = if is_hook {
                Value::UNKNOWN
            } else if result.links() && !result.is_function() {
                result.clone()
            } else {
                given
            };
            let values =
                params.iter().map(|param| if words::names_error(&param.name) { Value::UNKNOWN } else { given.clone() });
            self.branches += u32::from(!self.is_loading());
            returned.push(self.call_back(callback, &Args::of(values)));
            self.branches -= u32::from(!self.is_loading());
        }
        if args.values().any(|value| self.is_next(value)) {
            P::Link::handing_on(self, None);
        }
        // A transaction, a lock or a retry gives back what its callback returns.
        let returned = Value::any_of(returned.into_iter().filter(|value| !value.labels().is_empty()));
        returned.map_or(result.clone(), |returned| result.join(&returned))
    }

    fn names_request(&self, param: Name) -> bool {
        self.library().styles.iter().any(|style| style.known_by.contains(&param))
    }

    /// A library call that is given one function may be a wrapper or a decorator around it.
    fn wrap_function(&mut self, node: &Arc<Foreign>, args: &Args, result: Value) -> Value {
        let mut functions = args
            .positional
            .iter()
            .filter(|value| value.is_function() || (self.is_python() && self.class_info(value).is_some()));
        let Some(target) = functions.next().filter(|_| functions.next().is_none() && self.is_loading()) else {
            return result;
        };
        if !target.is_function() && !self.is_decorator(node, args) {
            return result;
        }
        let wrapped = self.layered(&target.clone(), node.clone().into());
        result
            .foreigns()
            .filter(|node| !node.states.is_empty())
            .fold(wrapped, |value, node| value.with_shape(Shape::Foreign(node.clone())))
    }

    fn is_decorator(&self, node: &Arc<Foreign>, args: &Args) -> bool {
        args.values().count() == 1 && self.is_guard(node)
    }

    /// A call that no model explains. Its result may hold any of its inputs, which lowers confidence.
    pub(super) fn unknown_call(&mut self, node: Option<&Arc<Foreign>>, args: &Args) -> Value {
        if let Some(result) = node.and_then(|node| self.call_by_name(node, args)) {
            return result;
        }
        let guessed = |mut label: Label| {
            if let Some(node) = node.filter(|_| label.can_harm() && !label.marks.contains(Marks::GUESSED)) {
                label.note(&self.here(), crate::analysis::domain::label::Event::Unread(node.name()));
            }
            label.guessed()
        };
        let labels: Vec<_> = args.with_receiver().flat_map(|value| self.deep_labels(value)).map(guessed).collect();
        let Some(node) = node else { return self.give_to_callbacks(args, Value::labelled(labels)) };
        let result = self.result_of(node, args);
        let result = self.arrive(result).with_labels(labels);
        let result = self.unread(node.name(), args, result);
        let result = self.wrap_function(node, args, result);
        self.give_to_callbacks(args, result)
    }

    /// What the name of a call that is not followed suggests of its result.
    pub(super) fn unread(&mut self, name: Name, args: &Args, result: Value) -> Value {
        let result = P::Taint::unread(self, name, args, result);
        P::Access::unread(self, name, args, result)
    }

    /// Follows a method of a value that bugb lost track of into the project's few functions of that name.
    fn call_by_name(&mut self, node: &Arc<Foreign>, args: &Args) -> Option<Value> {
        let is_input = args.receiver.labels().iter().any(Label::is_input);
        let candidates =
            self.world.filter(|_| !node.imported && node.args.is_none() && !is_input)?.by_name.get(&node.step)?;
        let takes_request =
            args.values().any(|value| value.foreigns().any(|node| node.live) && value.labels().is_empty());
        let fits = |closure: &&Arc<Closure>| {
            self.program.language(closure.function.unit) == node.language
                && (takes_request || !self.names_request(self.program.function(closure.function).outline.first_param))
        };
        let has_several_words = words::split(&node.step).nth(1).is_some();
        let most = if has_several_words { Limit::Namesakes.most() } else { 1 };
        if (!has_several_words && !node.states.is_empty())
            || !args.values().any(|value| self.interest_of(value, 2) == Interest::Input)
        {
            return None;
        }
        let candidates: Vec<_> = candidates.iter().filter(fits).take(most + 1).collect();
        if candidates.is_empty() || (!has_several_words && candidates.len() > 1) {
            return None;
        }
        if candidates.len() > Limit::Namesakes.most() {
            if self.is_given_input(args) {
                self.note_limit(Limit::Namesakes);
            }
            return None;
        }
        let is_sure = matches!(candidates[..], [only] if self.is_named_after(&args.receiver, only));
        let bound = candidates.into_iter().map(|closure| match closure.home {
            Some(class) => {
                let this = Value::from(Shape::Typed(class.into())).with_labels(args.receiver.labels().iter().cloned());
                self.bind_member(class, node.step, Shape::Function(closure.clone()).into(), &this)
            }
            None => Shape::Function(closure.clone()).into(),
        });
        let callee = Value::any_of(bound).filter(Value::is_function)?;
        let (flows, accesses) = (self.taint.tally().flows, self.access.accesses());
        let result = self.call(&callee, args);
        self.alive = true;
        self.access.guessed_since(accesses);
        if is_sure {
            return Some(result);
        }
        self.taint.guessed_since(flows);
        Some(result.relabelled(|label| label.marks.set(Marks::GUESSED, label.is_input())))
    }

    /// Whether the receiver goes by the name of the function's class or file, as `userStore` does for `UserStore`.
    fn is_named_after(&self, receiver: &Value, closure: &Closure) -> bool {
        let class = self.program.function(closure.function).header.class;
        let file = closure.function.unit.0.as_str().rsplit('/').next().and_then(|file| Some(file.rsplit_once('.')?.0));
        let own = words::words(class.map(|class| class.as_str()).or(file).unwrap_or_default());
        let is_running = activations(&self.stack).any(|call| call.callee == closure.function);
        !is_running
            && receiver.foreigns().any(|node| {
                let name = words::words(&node.name());
                !name.is_empty() && name.iter().all(|word| own.contains(word))
            })
    }

    /// A library's tag such as `sql` or `html` binds or escapes its values, unless a model says that they flow through.
    pub(super) fn tagged(&mut self, tag: &Value, mut args: Args) -> Value {
        if !tag.foreigns().any(|node| self.rows_of::<Flow>(node).next().is_some()) {
            args.positional =
                args.positional.into_iter().map(|text| text.relabelled(|label| label.cleared = Kinds::ALL)).collect();
        }
        self.call(tag, &args)
    }

    pub fn is_guard(&self, node: &Arc<Foreign>) -> bool {
        self.rows_of::<Guard>(node).chain(self.rows_of::<Guard>(node.callee())).next().is_some()
    }

    pub(super) fn is_next(&self, value: &Value) -> bool {
        value.foreigns().any(|node| node.live && self.rows_of::<Builtin>(node).any(|row| row.does == Operation::Next))
    }
}

//! Classes, instances, decorators, and values known only by their declared type.

use std::sync::Arc;

use super::decorators::Decorator;
use super::frame::Frame;
use super::machine::{AccessHooks, LinkHooks, Machine, Parts, TaintHooks};
use crate::analysis::domain::heap::{ClassInfo, Kind, Object};
use crate::analysis::domain::label::{FunctionRef, Site};
use crate::analysis::domain::value::{Applied, Args, Closure, Foreign, ObjectId, Shape, Value};
use crate::analysis::domain::{digest, word};
use crate::analysis::limits::Limit;
use crate::syntax::ir::{self, Expr, FunctionKind, MemberKind, Name};

fn instance_key(class: ObjectId) -> u64 {
    digest((word!("instance"), class))
}

impl<'a, P: Parts> Machine<'a, P> {
    pub(super) fn define_class(&mut self, frame: &mut Frame<'a>, syntax: &ir::Class) -> Value {
        let parents = syntax.bases.iter().map(|base| self.eval(frame, base)).collect();
        let site = Site { function: frame.function, span: syntax.span };
        let info = ClassInfo { syntax: syntax.clone(), site, scope: Some(self.scope_of(frame)) };
        let class = self.heap.add(Object {
            kind: Kind::Class(Arc::new(info)),
            parents,
            depth: self.branches,
            ..Object::default()
        });
        let outer = frame.class_body.replace(class);
        for member in &syntax.members {
            let value = match &member.value {
                Some(Expr::Function(id)) => self.close_over(frame, *id, Some(class)),
                Some(value) => self.eval(frame, value),
                None => continue,
            };
            self.go_to(frame, member.span);
            let value = self.decorate(frame, &member.decorators, value);
            self.heap.edit(class).set(member.name, value, true);
        }
        frame.class_body = outer;
        if self.is_loading() {
            self.definitions.note_class(class, site);
            if self.is_python() { self.announce_subclass(class) } else { self.run_method_decorators(class) }
        }
        class.into()
    }

    pub(super) fn decorate(&mut self, frame: &mut Frame<'a>, decorators: &[Expr], target: Value) -> Value {
        let whole = self.site;
        let mut written = Vec::new();
        let result = decorators.iter().rev().fold(target, |target, expr| {
            self.site = whole;
            let decorator = self.eval(frame, expr);
            self.site = match expr {
                Expr::Call(call) => Site { span: call.span, ..whole },
                Expr::Member(_, _, span) => Site { span: *span, ..whole },
                _ => whole,
            };
            if self.is_loading() {
                self.register_decorated(&decorator, &target);
                written.push(Decorator::of(frame.body, expr, &decorator, self.site));
            }
            // A TypeScript decorator leaves metadata for a framework, and seldom replaces its target.
            if !self.is_python() {
                if let Some((class, _)) = self.class_info(&target).filter(|_| decorator.is_function()) {
                    self.run_decorator(&decorator, class, &Args::of([target.clone()]));
                }
                return self.layered(&target, self.decorator_as_taught(decorator));
            }
            let result = self.aside(|machine| machine.call(&decorator, &Args::of([target.clone()])));
            let is_class = |value: &Value| value.objects().any(|id| self.heap.get(id).class().is_some());
            match if is_class(&target) { is_class(&result) } else { result.is_function() } {
                true => result,
                false => self.layered(&target, decorator),
            }
        });
        if !written.is_empty() {
            P::Link::defined(self, &written, &result);
        }
        result
    }

    /// The function or class, with a decorator around it that bugb does not look into.
    pub(super) fn layered(&mut self, target: &Value, decorator: Value) -> Value {
        let layer = Applied { value: decorator, site: self.site };
        if let Some(closure) = target.closures().next() {
            let mut closure = Closure::clone(closure);
            closure.layers.push(layer);
            return closure.into();
        }
        target.objects().for_each(|class| self.heap.edit(class).layers.push(layer.clone()));
        target.clone()
    }

    pub(super) fn bases(&self, class: Option<ObjectId>) -> Value {
        let bases = class.map(|class| &self.heap.get(class).parents[..]).unwrap_or_default();
        Value::any_of(bases.iter().cloned()).unwrap_or_default()
    }

    /// An object, then its class and the project's classes above that.
    pub fn lineage(&mut self, object: ObjectId) -> Vec<ObjectId> {
        let mut lineage = vec![object];
        let mut next = 0;
        while let Some(id) = lineage.get(next).copied().filter(|_| next < Limit::Lineage.most()) {
            for parent in self.heap.get(id).parents.clone() {
                let new: Vec<_> = self.settle(parent).objects().filter(|parent| !lineage.contains(parent)).collect();
                lineage.extend(new);
            }
            next += 1;
        }
        lineage
    }

    /// The libraries' classes that it inherits from, each with the class that names it.
    pub fn foreign_bases(&mut self, object: ObjectId) -> Vec<(ObjectId, Arc<Foreign>)> {
        let lineage = self.lineage(object);
        let bases = |id: ObjectId| {
            self.heap.get(id).parents.iter().flat_map(Value::foreigns).map(move |node| (id, node.clone()))
        };
        lineage.into_iter().flat_map(bases).collect()
    }

    pub fn class_info(&self, value: &Value) -> Option<(ObjectId, Arc<ClassInfo>)> {
        value.objects().find_map(|id| Some((id, self.heap.get(id).class()?.clone())))
    }

    pub fn bind_member(&mut self, holder: ObjectId, name: Name, member: Value, receiver: &Value) -> Value {
        let Some(closure) = member.closures().next().filter(|_| member.closures().count() == 1) else { return member };
        let object = self.heap.get(holder);
        let declared = object.class().and_then(|info| info.syntax.members.iter().find(|member| member.name == name));
        let kind = declared.map_or(MemberKind::Plain, |member| member.kind);
        let is_class = |value: &Value| value.objects().any(|id| self.heap.get(id).class().is_some());
        let this = match (self.program.language(closure.function.unit) == crate::rules::models::Language::Python, kind)
        {
            _ if closure.this.is_some() || matches!(object.kind, Kind::Scope(_)) => return member,
            (true, MemberKind::OfClass) => self.class_of(receiver).unwrap_or(holder).into(),
            (true, _) if object.class().is_none() || kind == MemberKind::Static || is_class(receiver) => return member,
            _ => receiver.clone(),
        };
        let bound = Value::from(Closure { this: Some(this), ..Closure::clone(closure) });
        match kind {
            MemberKind::Getter if self.alive => {
                let result = self.call(&bound, &Args::default());
                self.alive = true;
                result
            }
            _ => bound,
        }
    }

    /// The class itself, or the class of an instance.
    pub fn class_of(&self, value: &Value) -> Option<ObjectId> {
        value.shapes().iter().find_map(|shape| match shape {
            Shape::Object(id) if self.heap.get(*id).class().is_some() => Some(*id),
            Shape::Object(id) if matches!(self.heap.get(*id).kind, Kind::Instance) => {
                self.class_info(self.heap.get(*id).parents.first()?).map(|(class, _)| class)
            }
            Shape::Typed(of_type) => self.class_info(of_type).map(|(class, _)| class),
            _ => None,
        })
    }

    /// The project's definitions come first, since a library's base may have any member at all.
    pub(super) fn inherited_member(
        &mut self,
        object: ObjectId,
        parents: &[Value],
        receiver: &Value,
        name: Name,
    ) -> Option<Value> {
        let mut foreign = Vec::new();
        for parent in parents {
            let parent = self.settle(parent.clone());
            if self.heap.get(object).is_container()
                && (parent.objects().next().is_none() || !parent.labels().is_empty())
            {
                let found = self.member(&parent, name);
                foreign
                    .extend((!matches!(found.shapes(), [Shape::Pending(..)]) || parents.len() == 1).then_some(found));
            } else if let Some(base) = parent.foreigns().next() {
                let owner = receiver.objects().next().or_else(|| self.class_of(receiver)).unwrap_or(object);
                let base = self.instance_of_foreign(base, Some(owner));
                foreign.push(self.foreign_member(&base, receiver, name));
            } else if let Some(found) = self.lookup(&parent, receiver, name) {
                if !matches!(found.shapes(), [Shape::Foreign(node)] if node.owner.is_some() && node.step == name) {
                    return Some(found);
                }
                foreign.push(found);
            }
        }
        Value::any_of(foreign)
    }

    /// Evaluates an expression of a class's or a function's declaration, long after the code around it ran.
    pub fn eval_later(&mut self, function: FunctionRef, scope: Option<ObjectId>, inside: bool, expr: &Expr) -> Value {
        let body = self.program.function(function).body();
        let outer =
            scope.and_then(|scope| if let Kind::Scope(outer) = self.heap.get(scope).kind { outer } else { None });
        let mut frame = match inside {
            true => Frame::new(function, body, scope, self.branches),
            false => Frame { scope, ..Frame::new(function, body, outer, self.branches) },
        };
        let site = std::mem::replace(&mut self.site, self.program.site(function));
        let value = self.aside(|machine| machine.eval(&mut frame, expr));
        self.site = site;
        value
    }

    pub fn eval_in_class(&mut self, info: &ClassInfo, expr: &Expr) -> Value {
        self.eval_later(info.site.function, info.scope, false, expr)
    }

    /// A field that a class only declares, and that a framework or a caller fills.
    pub(super) fn declared_member(&mut self, class: ObjectId, name: Name) -> Option<Value> {
        let info = self.heap.get(class).class()?.clone();
        let field = info.syntax.members.iter().find(|member| member.name == name)?;
        if let Some(injected) = self.injected_field(&info, field) {
            return Some(injected);
        }
        let hint = self.eval_in_class(&info, field.hint.as_ref()?);
        Some(self.hinted(Value::UNKNOWN, &hint)).filter(Value::links)
    }

    pub(super) fn with_return_hint(&mut self, closure: &Closure, result: Value) -> Value {
        let hint = self.program.function(closure.function).body().returns.as_ref();
        let Some(hint) = hint.filter(|_| !result.links() && result.template().is_none() && result.truth().is_none())
        else {
            return result;
        };
        let hint = self.eval_later(closure.function, closure.scope, true, hint);
        self.hinted(result, &hint)
    }

    /// The value, also known to be of a declared type.
    pub fn hinted(&mut self, value: Value, hint: &Value) -> Value {
        hint.shapes().iter().fold(value.opened(), |value, shape| match shape {
            Shape::Object(id) if self.heap.get(*id).class().is_some() => {
                value.with_shape(Shape::Typed(Value::from(*id)))
            }
            Shape::Foreign(node) => {
                let instance = self.instance_of_foreign(node, None);
                if instance.states.is_empty() { value } else { value.with_shape(Shape::Foreign(instance)) }
            }
            _ => value,
        })
    }

    pub(super) fn typed_member(&mut self, of_type: &Value, receiver: &Value, name: Name) -> Option<Value> {
        let (class, _) = self.class_info(of_type)?;
        // A record or an input is data: no constructor of the project's made it.
        if !receiver.labels().is_empty() {
            return self.object_member(class, receiver, name);
        }
        if let Some(found) = self.stand_ins(class, name).and_then(|others| self.member_of_each(&others, name)) {
            return Some(found);
        }
        let is_one_of_many = receiver.shapes().iter().filter(|shape| matches!(shape, Shape::Typed(_))).count() > 1;
        let receiver = if is_one_of_many { Shape::Typed(class.into()).into() } else { receiver.clone() };
        let instance = self.instance_for_type(of_type)?;
        self.object_member(instance, &receiver, name)
    }

    /// What an injector gives for a class, or else the classes that implement it, unless the member was assigned.
    fn stand_ins(&mut self, class: ObjectId, member: Name) -> Option<Value> {
        let is_itself = |shape: &Shape| matches!(shape, Shape::Typed(of) if of.objects().any(|id| id == class));
        let provided = self.provided(&class.into()).filter(|it| it.links() && !it.shapes().iter().any(is_itself));
        let others = provided.or_else(|| self.implementations(class))?;
        let is_assigned = |instance| self.heap.get(instance).field(member).is_some();
        (!self.heap.attached(instance_key(class)).is_some_and(is_assigned)).then_some(others)
    }

    /// Each method is bound to its own object.
    fn member_of_each(&mut self, holders: &Value, name: Name) -> Option<Value> {
        let each = holders.shapes().iter().cloned().map(Value::from);
        let found = Value::any_of(each.filter_map(|holder| self.lookup(&holder, &holder, name)))?;
        Some(found.edit(|data| data.cut |= holders.is_cut()))
    }

    /// One instance for each class, built as an injector would: from its constructor's tokens and declared types.
    pub fn instance_for_type(&mut self, of_type: &Value) -> Option<ObjectId> {
        let (class, _) = self.class_info(of_type)?;
        if let Some(instance) = self.heap.attached(instance_key(class)) {
            return Some(instance);
        }
        let instance = self.new_instance(class);
        self.heap.attach(instance_key(class), instance);
        let branches = std::mem::replace(&mut self.heap.edit(instance).depth, self.branches + 1);
        self.as_injector(|machine| {
            let args = machine.injected_arguments(class);
            machine.initialise(instance, &args)
        });
        self.heap.edit(instance).depth = branches;
        self.note_service(class, instance);
        Some(instance)
    }

    pub fn new_instance(&mut self, class: ObjectId) -> ObjectId {
        self.heap.add(Object {
            kind: Kind::Instance,
            parents: vec![class.into()],
            depth: self.branches,
            ..Object::default()
        })
    }

    /// Runs the constructor, or else keeps the keyword arguments as fields, as data classes do.
    pub fn initialise(&mut self, instance: ObjectId, args: &Args) {
        let this = Value::from(instance);
        let constructor =
            [word!("__init__"), word!("constructor")].into_iter().find_map(|name| self.own_member(&this, name));
        if let Some(constructor) = constructor.filter(Value::is_function) {
            self.call(&constructor, args);
            self.alive = true;
            return;
        }
        let declared = self.class_of(&this).and_then(|class| self.heap.get(class).class().cloned());
        let names = declared
            .iter()
            .flat_map(|info| &info.syntax.members)
            .filter(|member| member.hint.is_some())
            .map(|member| member.name);
        let fields: Vec<_> = names.zip(args.positional.iter().cloned()).chain(args.keywords.iter().cloned()).collect();
        fields.into_iter().for_each(|(name, value)| self.store_in(instance, name, value));
    }

    pub(super) fn call_object(&mut self, object: ObjectId, args: &Args) -> Value {
        if self.heap.get(object).class().is_none() {
            let this = Value::from(object);
            // The member may also be the object itself, and calling that again would never end.
            let member = self.own_member(&this, word!("__call__")).unwrap_or_default();
            return match Value::any_of(member.closures().map(|closure| Shape::Function(closure.clone()).into())) {
                _ if self.is_supplied(object) && args.values().next().is_none() => this,
                Some(method) => self.call(&method, args),
                None => self.unknown_call(None, args),
            };
        }
        let instance = self.new_instance(object);
        self.initialise(instance, args);
        P::Access::constructing(self, object, args);
        let mut result = Value::from(instance);
        // What a library's base class does when it is made: a form validates, a model is a new record.
        for (_, base) in self.foreign_bases(object).into_iter().filter(|(_, base)| !base.states.is_empty()) {
            result = self.made_by_foreign_base(&base, object, result, args);
        }
        result
    }

    fn made_by_foreign_base(&mut self, base: &Arc<Foreign>, class: ObjectId, instance: Value, args: &Args) -> Value {
        if self.is_loading() {
            P::Link::calling(self, base, args);
            return instance;
        }
        self.inherit_message(base, &instance, args);
        match P::Access::constructed(self, base, class, args) {
            Some(record) => instance.with_labels(record.labels().iter().cloned()),
            None => P::Taint::constructed(self, base, class, instance, args),
        }
    }

    /// The function that a class or one of its own bases defines under this name, bound to nothing.
    pub fn defined_method(&mut self, class: ObjectId, name: Name) -> Option<Value> {
        let found = self.lineage(class).into_iter().find_map(|holder| self.heap.get(holder).field(name).cloned());
        found.filter(Value::is_function)
    }

    /// The function, as a method of an instance of its class if it has one.
    pub fn bound_to_instance(&mut self, closure: &Closure) -> Value {
        let header = &self.program.function(closure.function).header;
        let instance =
            closure.home.filter(|_| header.class.is_some()).map(|class| Value::from(Shape::Typed(class.into())));
        let method = instance.and_then(|instance| self.own_member(&instance, header.name));
        method.filter(Value::is_function).unwrap_or_else(|| closure.clone().into())
    }

    /// Makes the instance that the method would be bound to, on a small budget.
    pub fn make_instance_for(&mut self, method: &Closure) {
        self.briefly(|machine| machine.bound_to_instance(method));
    }

    /// `new F()` for a JS function with a prototype.
    pub(super) fn construct_with_function(&mut self, callee: &Value, args: &Args) -> Value {
        let parents = vec![self.member(callee, word!("prototype"))];
        let this = Value::from(self.heap.add(Object {
            kind: Kind::Instance,
            parents,
            depth: self.branches,
            ..Object::default()
        }));
        let unbound = callee.closures().map(|closure| match self.program.function(closure.function).header.kind {
            FunctionKind::Arrow => Closure::clone(closure).into(),
            _ => Closure { this: Some(this.clone()), ..Closure::clone(closure) }.into(),
        });
        let result = self.call(&Value::any_of(unbound).unwrap_or_default(), args);
        // A constructor may return another object on one path only, as when it is called without `new`.
        let is_filled = this.objects().any(|id| !self.heap.get(id).fields.is_empty());
        match result.links() {
            true if is_filled => result.join(&this),
            true => result,
            false => this,
        }
    }
}

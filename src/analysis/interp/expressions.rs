//! Expressions and variables.

use super::budget::Interest;
use super::frame::Frame;
use super::machine::{AccessHooks, DeedsHooks, LinkHooks, Machine, Parts, TaintHooks};
use crate::analysis::domain::heap::{Kind, Object};
use crate::analysis::domain::known::Known;
use crate::analysis::domain::label::{FunctionRef, Label};
use crate::analysis::domain::value::{Args, Closure, ObjectId, Probe, Shape, Truth, Value};
use crate::analysis::domain::word;
use crate::rules::models::Kinds;
use crate::rules::models::rows::{Builtin, Operation};
use crate::syntax::ir::{
    Assign, Constant, Element, Entry, Expr, FunctionId, FunctionKind, Item, Name, Operator, Sharing, Sign, Slot, Span,
    Stmt, Variable,
};

impl<'a, P: Parts> Machine<'a, P> {
    pub(super) fn eval(&mut self, frame: &mut Frame<'a>, expr: &Expr) -> Value {
        self.budget.steps += 1;
        self.evaluated += 1;
        match expr {
            Expr::Unknown | Expr::Caught => Value::UNKNOWN,
            Expr::Constant(constant) => (*constant).into(),
            Expr::Variable(variable) => self.read(frame, variable),
            Expr::This => frame.this.clone(),
            Expr::Super => self.bases(frame.home),
            Expr::Import(module) => self.import(frame.function.unit, *module),
            Expr::Member(base, name, span) => {
                let value = self.eval(frame, base);
                self.go_to(frame, *span);
                match **base {
                    Expr::Import(_) if *name == word!("default") && !self.is_python() => self.default_export(&value),
                    // A pattern holds its value in a temporary.
                    Expr::Variable(Variable::Local(slot)) if frame.body.locals[slot as usize].name.starts_with('%') => {
                        let member = self.member(&value, *name);
                        self.read_by_name(member)
                    }
                    _ => {
                        let member = self.member(&value, *name);
                        self.as_template_reads(&value, *name, member)
                    }
                }
            }
            Expr::Index(base, key, span) => {
                let from_end = places_from_end(key);
                let (base, key) = (self.eval(frame, base), self.eval(frame, key));
                self.go_to(frame, *span);
                self.index(&base, &from_end.map_or(key, |places| Constant::Integer(-places).into()))
            }
            Expr::Slice(base) => {
                let base = self.eval(frame, base);
                self.slice(&base)
            }
            Expr::Call(call) => self.eval_call(frame, call),
            Expr::Text(parts, spans) => {
                let parts: Vec<_> = parts.iter().map(|part| self.eval(frame, part)).collect();
                self.concat_at(&parts, spans)
            }
            Expr::List(items) => self.eval_list(frame, items),
            Expr::Object(entries) => self.eval_object(frame, entries.iter()),
            Expr::Collect { statements, pairs } => self.collect(frame, statements, *pairs),
            Expr::Function(id) => self.close_over(frame, *id, None),
            Expr::Class(class) => self.define_class(frame, class),
            Expr::Decorated(decorators, target, span) => {
                let target = self.eval(frame, target);
                self.go_to(frame, *span);
                self.decorate(frame, decorators, target)
            }
            Expr::Assign(assign) => self.assign(frame, assign),
            Expr::Binary(operator, left, right, span) => self.binary(frame, *operator, [left, right], *span),
            Expr::Not(operand) => {
                let value = self.eval(frame, operand);
                let truth = self.test(&value).negated();
                self.verdict(&[&value], truth)
            }
            Expr::TypeOf(operand) => Shape::Probe(Probe::TypeOf, self.eval(frame, operand)).into(),
            Expr::Choice(parts, span) => self.choose(frame, parts, *span),
            Expr::Await(operand) => {
                let value = self.eval(frame, operand);
                self.awaited(value)
            }
            Expr::Yield(operand) => {
                let value = self.eval(frame, operand);
                frame.yields.push(self.with_checks(value, &self.known));
                Value::UNKNOWN
            }
            Expr::Sequence(parts) => {
                parts.iter().map(|part| self.eval(frame, part)).fold(Value::UNKNOWN, |_, last| last)
            }
            Expr::Element(element) => self.jsx(frame, element),
        }
    }

    /// A module's variables, and those that inner functions assign, are kept in the scope alone.
    fn scope_holding(frame: &Frame, slot: Slot) -> Option<(ObjectId, Name)> {
        let local = &frame.body.locals[slot as usize];
        let shared = local.sharing == Sharing::Written || (local.sharing == Sharing::Read && frame.function.id == 0);
        frame.scope.filter(|_| shared).map(|scope| (scope, local.name))
    }

    fn read(&mut self, frame: &mut Frame<'a>, variable: &Variable) -> Value {
        let value = match variable {
            Variable::Local(slot) => match Self::scope_holding(frame, *slot) {
                Some((scope, name)) => self.variable_in(scope, name),
                None if frame.looping => {
                    frame.note_read(*slot);
                    frame.locals[*slot as usize].clone().opened()
                }
                None => frame.locals[*slot as usize].clone(),
            },
            Variable::Outer { depth, name } => {
                let value = self.outer_scope(frame, *depth).map(|scope| self.variable_in(scope, *name));
                P::Access::imported(self, value.unwrap_or_default())
            }
            Variable::Free(name) => self.free_variable(frame, *name),
        };
        self.settle(value)
    }

    fn variable_in(&self, scope: ObjectId, name: Name) -> Value {
        self.heap.get(scope).field(name).cloned().unwrap_or_default()
    }

    fn outer_scope(&self, frame: &Frame, depth: u32) -> Option<ObjectId> {
        (1..depth).try_fold(
            frame.outer?,
            |scope, _| if let Kind::Scope(outer) = self.heap.get(scope).kind { outer } else { None },
        )
    }

    pub(super) fn write_local(&mut self, frame: &mut Frame<'a>, slot: Slot, value: Value) {
        let local = &frame.body.locals[slot as usize];
        if let Some((scope, name)) = Self::scope_holding(frame, slot) {
            let value = if local.sharing == Sharing::Written { value.opened() } else { value };
            return self.store_in(scope, name, value);
        }
        if let Some(scope) = frame.scope.filter(|_| local.sharing == Sharing::Read) {
            self.heap.edit(scope).set(local.name, value.clone(), true);
        }
        frame.note_assigned(slot);
        frame.locals[slot as usize] = value;
    }

    pub(super) fn scope_of(&mut self, frame: &mut Frame<'a>) -> ObjectId {
        *frame.scope.get_or_insert_with(|| {
            let shared =
                frame.body.locals.iter().zip(&frame.locals).filter(|(local, _)| local.sharing != Sharing::Private);
            let fields = shared.map(|(local, value)| match local.sharing {
                Sharing::Written => (local.name, value.clone().opened()),
                _ => (local.name, value.clone()),
            });
            let (kind, live) =
                (Kind::Scope(frame.outer), self.world.is_some() && self.budget.interest != Interest::Idle);
            self.heap.add(Object { kind, fields: fields.collect(), depth: frame.branches, live, ..Object::default() })
        })
    }

    pub(super) fn close_over(&mut self, frame: &mut Frame<'a>, id: FunctionId, home: Option<ObjectId>) -> Value {
        let function = FunctionRef { id, ..frame.function };
        let is_arrow = self.program.function(function).header.kind == FunctionKind::Arrow;
        let closure = std::sync::Arc::new(Closure {
            function,
            scope: Some(self.scope_of(frame)),
            this: is_arrow.then(|| frame.this.clone()),
            home: home.or(frame.home),
            bound: None,
            wraps: None,
            wrapped_at: None,
            layers: Vec::new(),
        });
        if self.is_loading() || self.journal.is_page {
            self.definitions.note_closure(&closure);
        }
        Shape::Function(closure).into()
    }

    fn assign(&mut self, frame: &mut Frame<'a>, assign: &Assign) -> Value {
        let is_caught = matches!(assign.value, Expr::Caught);
        let mut value =
            if is_caught { self.catch(frame, assign.hint.as_ref()) } else { self.eval(frame, &assign.value) };
        let is_known = value.links() || (is_caught && self.is_python());
        if let Some(hint) = assign.hint.as_ref().filter(|_| !is_known) {
            let hint = self.eval(frame, hint);
            value = self.hinted(value, &hint);
        }
        let value = self.assigned_as_taught(frame, &assign.target, value);
        match &assign.target {
            Expr::Variable(Variable::Local(slot)) => self.write_local(frame, *slot, value.clone()),
            Expr::Variable(Variable::Outer { depth, name }) => {
                if let Some(scope) = self.outer_scope(frame, *depth) {
                    P::Deeds::assigning_outer(self, scope, *name, &value);
                    self.store_in(scope, *name, value.clone().opened());
                }
            }
            Expr::Variable(Variable::Free(name)) => {
                let globals = self.globals(frame.function.unit);
                self.go_to(frame, assign.span);
                self.store(&globals, *name, value.clone());
            }
            Expr::Member(base, name, _) => {
                let base = self.eval(frame, base);
                self.go_to(frame, assign.span);
                self.store(&base, *name, value.clone());
            }
            Expr::Index(base, key, _) => {
                let (base, key) = (self.eval(frame, base), self.eval(frame, key));
                self.go_to(frame, assign.span);
                self.store_at(&base, &key, value.clone());
            }
            _ => {}
        }
        value
    }

    fn eval_list(&mut self, frame: &mut Frame<'a>, items: &[Item]) -> Value {
        let list = self.allocate(Kind::List);
        for item in items {
            let (Item::One(expr) | Item::Spread(expr)) = item;
            let value = self.eval(frame, expr);
            match item {
                Item::One(_) => self.heap.edit(list).push(value),
                Item::Spread(_) => self.extend(list, &value),
            }
        }
        list.into()
    }

    fn eval_object<'e>(&mut self, frame: &mut Frame<'a>, entries: impl Iterator<Item = &'e Entry>) -> Value {
        let object = self.allocate(Kind::Plain);
        for entry in entries {
            match entry {
                Entry::Named(name, value) => {
                    let value = self.eval(frame, value);
                    self.store_in(object, *name, value);
                }
                Entry::Computed(key, value) => {
                    let (key, value) = (self.eval(frame, key), self.eval(frame, value));
                    let rows = key.foreigns().flat_map(|node| self.rows_of::<Builtin>(node));
                    let named = rows.filter(|row| row.does == Operation::Key).find_map(|row| row.with);
                    self.store_at(&object.into(), &named.map_or(key, Value::of_text), value);
                }
                Entry::Spread(value) => {
                    let value = self.eval(frame, value);
                    self.extend(object, &value);
                }
            }
        }
        object.into()
    }

    fn collect(&mut self, frame: &mut Frame<'a>, statements: &[Stmt], pairs: bool) -> Value {
        let outer = std::mem::take(&mut frame.yields);
        self.aside(|machine| machine.run(frame, statements));
        let elements = std::mem::replace(&mut frame.yields, outer);
        if !pairs {
            return self.list_of(elements);
        }
        let object = self.allocate(Kind::Plain).into();
        for pair in elements {
            let [key, value] = [0, 1].map(|position| self.index(&pair, &Constant::Integer(position).into()));
            self.store_at(&object, &key, value);
        }
        object
    }

    fn binary(&mut self, frame: &mut Frame<'a>, operator: Operator, [left, right]: [&Expr; 2], span: Span) -> Value {
        if let Some(constant) = self.folded_fractions(frame, operator, [left, right]).filter(|_| !frame.looping) {
            return constant;
        }
        let member = if let Expr::Member(_, name, _) = left { Some(*name) } else { None };
        let left = self.eval(frame, left);
        self.go_to(frame, span);
        if matches!(operator, Operator::And | Operator::Or | Operator::Coalesce) {
            return self.short_circuit(frame, operator, left, right);
        }
        let right = self.eval(frame, right);
        self.go_to(frame, span);
        // What a pass of a loop finds in an object, the next may not.
        if let Some(constant) = self.folded(operator, &left, &right).filter(|_| !frame.looping) {
            return constant;
        }
        match operator {
            Operator::Add => self.add(&left, &right),
            Operator::Modulo if self.is_python() => self.percent(&left, &right),
            Operator::Divide
                if self.is_python()
                    && (left.links() || left.template().or(right.template()).is_some() || self.holds_text(&right)) =>
            {
                self.join_path(&[left, right], None)
            }
            Operator::Union | Operator::Intersect => {
                P::Link::composed(self, operator, [&left, &right]).unwrap_or_else(|| left.join(&right).opened())
            }
            Operator::Equal => P::Access::condition(self, member, &left, &right)
                .unwrap_or_else(|| P::Taint::compared(self, operator, &left, &right)),
            Operator::In
            | Operator::InstanceOf
            | Operator::Less
            | Operator::LessOrEqual
            | Operator::Greater
            | Operator::GreaterOrEqual => P::Taint::compared(self, operator, &left, &right),
            _ => self.number_from(&[&left, &right]),
        }
    }

    fn short_circuit(&mut self, frame: &mut Frame<'a>, operator: Operator, left: Value, right: &Expr) -> Value {
        let flip = |truth: Truth| if operator == Operator::And { truth.negated() } else { truth };
        // From here on the operator reads as `or`: `yes` keeps the left value, and `no` goes on to the right.
        let first = flip(self.test(&left));
        let Some(going_on) = first.no.clone().or_else(|| (operator == Operator::Coalesce).then(Known::default)) else {
            return left;
        };
        let before = self.known.clone();
        self.known = before.on_side(&going_on);
        self.branches += 1;
        let (site, right) = (self.site, self.eval(frame, right));
        self.branches -= 1;
        self.site = site;
        let (gained, survived) = (self.known.since(&before), std::mem::replace(&mut self.alive, true));
        let stops = first.yes.clone().or_else(|| (operator == Operator::Coalesce).then(Known::default));
        self.known = Known::any_of(
            stops.iter().map(|yes| before.and(yes)).collect::<Vec<_>>().iter().chain(survived.then_some(&self.known)),
        )
        .unwrap_or(before);
        let second = flip(self.test(&right)).after(&gained);
        let mut either = Truth { yes: stops.clone(), no: None }.join(&second);
        // The branch that this decides is still to come, and a check that may have failed on a side protects nothing there.
        if let Some((stops, yes)) = stops.as_ref().zip(either.yes.as_mut()) {
            for test in stops.failed.iter().filter(|test| going_on.checks.iter().any(|check| check.test == **test)) {
                yes.fail(*test);
            }
        }
        let truth = flip(either);
        let right = self.with_checks(right, &gained);
        let value = match stops {
            None => right,
            // What `a && b` keeps of `a` is empty, so it holds nothing of a request.
            Some(_) if operator == Operator::And => right.opened().with_labels(left.labels().iter().map(Label::inert)),
            // That `user || true` holds says nothing of the caller.
            Some(yes) if right.constant() == Some(Constant::Bool(true)) => {
                self.with_checks(left, &yes).join(&right).edit(|data| data.labels.retain(Label::is_input))
            }
            Some(yes) => self.with_checks(left, &yes).join(&right),
        };
        value.with_truth(truth)
    }

    fn choose(&mut self, frame: &mut Frame<'a>, [test, then, otherwise]: &[Expr; 3], span: Span) -> Value {
        let tested = self.eval(frame, test);
        self.go_to(frame, span);
        let truth = self.test(&tested);
        if let (Some(yes), Some(no)) = (&truth.yes, &truth.no) {
            P::Access::branching(self, &tested, [yes, no]);
        }
        let before = self.known.clone();
        let (mut values, mut paths) = (Vec::new(), Vec::new());
        self.branches += 1;
        for (gained, expr) in [(truth.yes, then), (truth.no, otherwise)] {
            let Some(gained) = gained else { continue };
            (self.known, self.alive) = (before.on_side(&gained), true);
            let value = self.eval(frame, expr);
            if self.alive {
                let truth = self.test(&value).after(&gained);
                values.push(self.with_checks(value, &gained).with_truth(truth));
                paths.push(self.path(frame));
            }
        }
        self.branches -= 1;
        self.merge(frame, paths);
        Value::any_of(values).unwrap_or_default()
    }

    fn jsx(&mut self, frame: &mut Frame<'a>, element: &Element) -> Value {
        // While loading, and with nothing of a request in reach, a page's markup leads nowhere.
        if self.is_loading() || (self.budget.interest == Interest::Idle && !self.journal.is_page) {
            return Value::UNKNOWN;
        }
        let tag = self.eval(frame, &element.tag);
        let props = self.eval_object(frame, element.attributes.iter().map(|(entry, _)| entry));
        let attributes = self.global(word!("jsx"));
        for (entry, span) in &element.attributes {
            let Entry::Named(name, _) = entry else { continue };
            self.go_to(frame, *span);
            let value = self.member(&props, *name);
            P::Taint::assigning(self, &attributes, *name, &value);
            if value.is_function() {
                self.aside(|machine| machine.call_back(&value, &Args::default()));
            }
        }
        let is_known = tag.is_function() || tag.foreigns().any(|node| node.imported && !node.states.is_empty());
        let is_shown =
            |label: &Label| label.is_input() || (label.source.record().is_some() && label.cleared != Kinds::ALL);
        if is_known && self.deep_labels(&props).iter().any(is_shown) {
            self.go_to(frame, element.span);
            self.aside(|machine| machine.call(&tag, &Args::of([props])));
        }
        Value::UNKNOWN
    }
}

/// The `1` of `items[items.length - 1]`.
fn places_from_end(key: &Expr) -> Option<i64> {
    let Expr::Binary(Operator::Arithmetic(Sign::Minus), left, right, _) = key else { return None };
    match (&**left, &**right) {
        (Expr::Member(_, name, _), Expr::Constant(Constant::Integer(places @ 1..=3))) if *name == "length" => {
            Some(*places)
        }
        _ => None,
    }
}

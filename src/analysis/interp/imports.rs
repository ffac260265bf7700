//! Loads modules on first import, and resolves the names that come from outside a file.

use super::budget::Interest;
use super::frame::Frame;
use super::machine::{Machine, Parts};
use super::world::ModuleState;
use crate::analysis::domain::heap::Kind;
use crate::analysis::domain::label::{Site, UnitId};
use crate::analysis::domain::value::{Data, HOLE, ObjectId, Shape, Value};
use crate::analysis::domain::{digest, word};
use crate::analysis::limits::Limit;
use crate::analysis::program::project::FileRole;
use crate::rules::models::Language;
use crate::syntax::ir::{Expr, Name, Slot, Stmt, Variable};

/// Marks a pending name as one of the module's variables, and not one of its exports.
const VARIABLE: char = '%';

impl<'a, P: Parts> Machine<'a, P> {
    pub fn load(&mut self, unit: UnitId) {
        if self.loaded(unit).is_none() {
            self.program.modules.packages_above(unit).into_iter().chain([unit]).for_each(|unit| self.run_module(unit));
        }
    }

    fn run_module(&mut self, unit: UnitId) {
        let is_cancelled = self.program.is_cancelled();
        if is_cancelled || self.loaded(unit).is_some() || self.import_depth >= Limit::ImportDepth.count() {
            return;
        }
        let function = unit.body();
        let outer = (self.site, self.stack.take(), std::mem::take(&mut self.known), self.alive);
        let loader = std::mem::take(&mut self.loader);
        let counters =
            (self.branches, self.depth, self.budget.interest, self.budget.steps, std::mem::take(&mut self.nesting));
        (self.branches, self.depth, self.budget.interest, self.budget.steps, self.alive) =
            (0, 0, Interest::Input, 0, true);
        self.site = self.program.site(function);
        let origin = self.heap.name_after(digest(unit));
        let (scope, exports) = (self.allocate(Kind::Scope(None)), self.allocate(Kind::Plain));
        let module = self.allocate(Kind::Plain);
        self.store_in(module, word!("exports"), exports.into());
        self.modules.to_mut().insert(unit, ModuleState { scope, module, loading: true });
        let body = self.program.function(function).body();
        self.import_depth += 1;
        self.run(&mut Frame { scope: Some(scope), ..Frame::new(function, body, None, 0) }, &body.statements);
        self.import_depth -= 1;
        self.loader = loader;
        self.heap.name_after(origin);
        self.modules.to_mut().insert(unit, ModuleState { scope, module, loading: false });
        (self.site, self.stack, self.known, self.alive) = outer;
        (self.branches, self.depth, self.budget.interest, self.budget.steps, self.nesting) = counters;
    }

    pub fn import(&mut self, from: UnitId, import: Name) -> Value {
        let bare = import.strip_prefix("node:").unwrap_or(&import);
        let first = bare.split('.').next().unwrap_or_default();
        match self.program.module_named(from, &import) {
            Some(module) => self.settle(Shape::Module(module).into()),
            None if first.is_empty() => self.lost_value(import.rsplit(['/', '.']).next().unwrap_or_default().into()),
            None => self.foreign_named(bare, false),
        }
    }

    fn loaded(&self, unit: UnitId) -> Option<ModuleState> {
        self.modules.get(&unit).copied()
    }

    fn state(&mut self, module: Name) -> Option<(UnitId, Option<ModuleState>)> {
        let unit = self.program.modules.unit(&module)?;
        self.load(unit);
        Some((unit, self.loaded(unit)))
    }

    /// The object that holds a loaded module's variables.
    pub fn scope_of_module(&self, unit: UnitId) -> Option<ObjectId> {
        self.loaded(unit).map(|state| state.scope)
    }

    /// What a script exports.
    pub fn exports(&self, unit: UnitId) -> Value {
        let exports = self.loaded(unit).and_then(|state| self.heap.get(state.module).field(word!("exports")));
        exports.cloned().unwrap_or_default()
    }

    /// Replaces references to modules that were still loading, now that they may have finished.
    pub fn settle(&mut self, value: Value) -> Value {
        let is_python = |module: &Name| module.ends_with(".py") || self.program.modules.unit(module).is_none();
        let waits = |shape: &Shape| {
            matches!(shape, Shape::Pending(..)) || matches!(shape, Shape::Module(module) if !is_python(module))
        };
        if !value.shapes().iter().any(waits) {
            return value;
        }
        let (waiting, ready): (Vec<_>, Vec<_>) = value.shapes().iter().cloned().partition(waits);
        let settled = waiting.into_iter().map(|shape| match shape {
            Shape::Pending(module, name) => self.module_member(module, name).unwrap_or_else(|| self.lost_value(name)),
            Shape::Module(module) => match self.state(module) {
                Some((unit, Some(ModuleState { loading: false, .. }))) => self.exports(unit),
                _ => shape.into(),
            },
            _ => shape.into(),
        });
        let rest = (!ready.is_empty()).then(|| Data { shapes: ready.into(), ..Data::default() }.into());
        Value::any_of(settled.chain(rest)).unwrap_or_default().with_labels(value.labels().iter().cloned())
    }

    pub fn module_member(&mut self, module: Name, name: Name) -> Option<Value> {
        // Re-exports can go round in a circle.
        self.nested(|machine| machine.find_in_module(module, name))
    }

    fn find_in_module(&mut self, module: Name, name: Name) -> Option<Value> {
        let loaded = self.state(module);
        let state = loaded.and_then(|(_, state)| state);
        let found = match (state, name.strip_prefix(VARIABLE)) {
            (Some(state), Some(variable)) => self.heap.get(state.scope).field(variable.into()).cloned(),
            (Some(state), None) if module.ends_with(".py") => self.in_scope(state.scope, name),
            (Some(state), None) if name == word!("default") && !state.loading => {
                Some(self.default_export(&self.exports(loaded?.0)))
            }
            (Some(_), None) => self.own_member(&self.exports(loaded?.0), name),
            (None, _) => None,
        };
        if let Some(folder) = self.program.modules.python_package(module).filter(|_| name == word!("__path__")) {
            return Some(Shape::Text(format!("{HOLE}/{}", folder.trim_end_matches('/')).into()).into());
        }
        let submodule = || self.program.modules.python_in(self.program.modules.python_package(module)?, &name);
        let waits = loaded.is_some() && state.is_none_or(|state| state.loading);
        let found = found.or_else(|| submodule().map(|module| Shape::Module(module).into()));
        // Another module's flag is a setting, which a deployment may change.
        found.map(|value| self.settle(value).opened()).or_else(|| waits.then(|| Shape::Pending(module, name).into()))
    }

    fn in_scope(&mut self, scope: ObjectId, name: Name) -> Option<Value> {
        let object = self.heap.get(scope);
        object.field(name).cloned().or_else(|| self.in_star_imports(scope, name))
    }

    fn in_star_imports(&mut self, scope: ObjectId, name: Name) -> Option<Value> {
        self.heap.get(scope).parents.clone().iter().rev().find_map(|module| match module.shapes() {
            [Shape::Module(module)] => {
                self.module_member(*module, name).filter(|found| !matches!(found.shapes(), [Shape::Pending(..)]))
            }
            _ => Some(self.member(module, name)).filter(Value::links),
        })
    }

    pub fn default_export(&mut self, module: &Value) -> Value {
        match module.shapes() {
            [Shape::Module(path)] => Shape::Pending(*path, word!("default")).into(),
            [Shape::Foreign(_)] => module.clone(),
            _ => self.own_member(module, word!("default")).unwrap_or_else(|| module.clone()),
        }
    }

    /// An exported variable that functions assign later, such as a connection.
    pub(super) fn live_binding(&self, frame: &Frame, slot: Slot) -> Value {
        let name = format!("{VARIABLE}{}", frame.body.locals[slot as usize].name);
        Shape::Pending(frame.function.unit.0, name.as_str().into()).into()
    }

    pub(super) fn import_all(&mut self, frame: &mut Frame<'a>, module: Name) {
        let unit = frame.function.unit;
        let module = self.import(unit, module);
        // It must run now, before the modules after it that depend on it.
        if let [Shape::Module(module)] = module.shapes() {
            self.state(*module);
        }
        if let Some(namespace) = self.namespace(unit) {
            self.heap.edit(namespace).parents.push(module);
        }
    }

    /// The object whose fields are a module's members.
    pub(super) fn namespace(&self, unit: UnitId) -> Option<ObjectId> {
        match self.program.language(unit) {
            Language::Python => self.loaded(unit).map(|state| state.scope),
            Language::JavaScript => self.exports(unit).objects().next(),
        }
    }

    /// Where an assignment to an undeclared name goes.
    pub(super) fn globals(&mut self, unit: UnitId) -> Value {
        match self.loaded(unit).filter(|_| self.is_python()) {
            Some(state) => state.scope.into(),
            None => self.global(word!("globalThis")),
        }
    }

    pub(super) fn free_variable(&mut self, frame: &Frame<'a>, name: Name) -> Value {
        let unit = frame.function.unit;
        let Some(state) = self.loaded(unit) else { return self.global(name) };
        if self.is_python() {
            let in_class = frame.class_body.and_then(|class| self.heap.get(class).field(name)).cloned();
            return in_class.or_else(|| self.in_scope(state.scope, name)).unwrap_or_else(|| self.global(name));
        }
        match name.as_str() {
            "module" => state.module.into(),
            "exports" => self.exports(unit),
            "undefined" => Value::null(),
            "global" => self.global(word!("globalThis")),
            _ => {
                let globals = self.global(word!("globalThis"));
                self.stored_on(&globals, name).unwrap_or_else(|| self.global(name))
            }
        }
    }

    /// The value of each module-level variable of this name in the project's Python, such as a setting.
    pub fn settings_named(&self, name: Name) -> Vec<(Site, Value)> {
        let own = self.program.units().filter(|unit| self.program.role(*unit) == FileRole::Application);
        let setting = |unit: UnitId| {
            let value = self.heap.get(self.loaded(unit)?.scope).field(name)?.clone();
            let (whole, body) = (self.program.site(unit.body()), self.program.function(unit.body()).body());
            let is_it = |target: &Expr| matches!(target, Expr::Variable(Variable::Local(slot)) if body.locals[*slot as usize].name == name);
            let span = body.statements.iter().find_map(|statement| match statement {
                Stmt::Expr(Expr::Assign(assign)) if is_it(&assign.target) => Some(assign.span),
                _ => None,
            });
            Some((Site { span: span.unwrap_or(whole.span), ..whole }, value))
        };
        own.filter_map(setting).collect()
    }

    /// What a dotted name in a setting, such as `app.urls` or `app.auth.Check`, refers to.
    pub fn import_dotted(&mut self, from: UnitId, name: Name) -> Value {
        let whole = self.import(from, name);
        match name.rsplit_once('.').filter(|_| !matches!(whole.shapes(), [Shape::Module(_)])) {
            Some((module, member)) => {
                let module = self.import(from, module.into());
                self.member(&module, member.into())
            }
            None => whole,
        }
    }
}

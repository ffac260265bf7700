//! Names to variables. A scope's names are all declared before its code is lowered.

use super::{Builder, literals, make};
use crate::syntax::ir::{Expr, FunctionKind, Item, Local, Name, Param, ParamKind, Sharing, Slot, Span, Variable};

pub(super) struct Binding<'t> {
    name: &'t str,
    frame: usize,
    meaning: Meaning,
    shadows: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Meaning {
    Slot(Slot),
    /// Python's `global`: whatever the module means by the name.
    Global,
    /// Bound in a Python class body, which the functions inside it cannot see.
    ClassMember,
}

#[derive(Clone, Copy)]
pub struct Scope(usize);

impl<'t> Builder<'t> {
    pub fn open_scope(&self) -> Scope {
        Scope(self.bindings.len())
    }

    pub fn function_scope(&mut self) -> Scope {
        self.frame().scope
    }

    pub fn close_scope(&mut self, scope: Scope) {
        for binding in self.bindings.drain(scope.0..).rev() {
            match binding.shadows {
                Some(outer) => self.innermost.insert(binding.name, outer),
                None => self.innermost.remove(binding.name),
            };
        }
    }

    fn bind(&mut self, name: &'t str, meaning: Meaning) {
        let (frame, shadows) = (self.frames.len() - 1, self.innermost.get(name).copied());
        if shadows.is_none_or(|outer| (self.bindings[outer].frame, self.bindings[outer].meaning) != (frame, meaning)) {
            self.innermost.insert(name, self.bindings.len());
            self.bindings.push(Binding { name, frame, meaning, shadows });
        }
    }

    pub fn is_declared_in(&self, scope: Scope, name: &str) -> bool {
        self.innermost.get(name).is_some_and(|&index| index >= scope.0)
    }

    /// Declares a variable, unless the scope has it already.
    pub fn declare_in(&mut self, scope: Scope, name: &'t str) {
        if !self.is_declared_in(scope, name) {
            self.declare(name);
        }
    }

    /// Declares a variable for the whole function, unless it has it already.
    pub fn declare_in_function(&mut self, name: &'t str) {
        let scope = self.function_scope();
        self.declare_in(scope, name);
    }

    pub fn declare(&mut self, name: &'t str) -> Slot {
        let id = self.frame().id;
        let earlier = self.namesakes.entry((id, name)).and_modify(|count| *count += 1).or_default();
        let unique = if *earlier == 0 { literals::name(name) } else { Name::from(&format!("{name}#{earlier}")) };
        let slot = self.add_local(self.frames.len() - 1, unique);
        self.bind(name, Meaning::Slot(slot));
        slot
    }

    pub fn declare_global(&mut self, name: &'t str) {
        self.bind(name, Meaning::Global);
    }

    pub fn declare_class_member(&mut self, name: &'t str) {
        self.bind(name, Meaning::ClassMember);
    }

    fn add_local(&mut self, frame: usize, name: Name) -> Slot {
        let frame = &mut self.frames[frame];
        frame.body.locals.push(Local { name, sharing: Sharing::Private });
        frame.assigned.push(false);
        frame.body.locals.len() as Slot - 1
    }

    pub fn temporary(&mut self) -> Slot {
        let name = literals::name(&format!("%{}", self.body().locals.len()));
        self.add_local(self.frames.len() - 1, name)
    }

    /// Adds a parameter, which is unnamed if it is destructured.
    pub fn parameter(&mut self, name: Option<&'t str>, kind: ParamKind, span: Span) -> &mut Param {
        let slot = match name {
            Some(name) => self.declare(name),
            None => self.temporary(),
        };
        self.frame().assigned[slot as usize] = true;
        let name = literals::name(name.unwrap_or_default());
        self.body().params.push_mut(Param { name, slot, kind, hint: None, default: None, decorators: Vec::new(), span })
    }

    pub fn read(&mut self, name: &str) -> Expr {
        Expr::Variable(self.resolve(name, Sharing::Read))
    }

    /// The variable as the target of an assignment.
    pub fn write(&mut self, name: &str) -> Expr {
        let variable = self.resolve(name, Sharing::Written);
        if let Variable::Local(slot) = variable {
            self.frame().assigned[slot as usize] = true;
        }
        Expr::Variable(variable)
    }

    /// What a declaration with no value assigns: `Unknown`, unless it would wipe out an earlier value.
    pub fn value_so_far(&mut self, name: &str) -> Expr {
        match self.resolve(name, Sharing::Read) {
            Variable::Local(slot) if self.frame().assigned[slot as usize] => make::local(slot),
            _ => Expr::Unknown,
        }
    }

    fn resolve(&mut self, name: &str, access: Sharing) -> Variable {
        let current = self.frames.len() - 1;
        let mut next = self.innermost.get(name).copied();
        let mut only_module = false;
        while let Some(index) = next {
            let Binding { frame, meaning, shadows, .. } = self.bindings[index];
            match meaning {
                Meaning::Slot(slot) if frame == 0 || !only_module => return self.reach(frame, slot, access),
                Meaning::ClassMember if frame == current && !only_module => break,
                Meaning::Global => only_module = true,
                _ => {}
            }
            next = shadows;
        }
        Variable::Free(literals::name(name))
    }

    fn reach(&mut self, frame: usize, slot: Slot, access: Sharing) -> Variable {
        let depth = (self.frames.len() - 1 - frame) as u32;
        if depth == 0 {
            return Variable::Local(slot);
        }
        let local = &mut self.frames[frame].body.locals[slot as usize];
        local.sharing = local.sharing.max(access);
        Variable::Outer { depth, name: local.name }
    }

    /// JS `arguments`, which belongs to the nearest function that is no arrow.
    pub fn read_arguments(&mut self) -> Expr {
        let owner = self.frames.iter().rposition(|frame| self.headers[frame.id as usize].kind == FunctionKind::Plain);
        let Some(owner) = owner.filter(|_| !self.innermost.contains_key("arguments")) else {
            return self.read("arguments");
        };
        let slot = self.frames[owner].arguments.unwrap_or_else(|| self.add_local(owner, "arguments".into()));
        self.frames[owner].arguments = Some(slot);
        Expr::Variable(self.reach(owner, slot, Sharing::Read))
    }

    /// If the function read `arguments`, adds its hidden parameter and returns the assignment that
    /// puts the named parameters in front of it.
    pub fn gather_arguments(&mut self, span: Span) -> Option<Expr> {
        let slot = self.frame().arguments?;
        let params = &mut self.body().params;
        let named = params.len();
        if params.last().is_none_or(|last| last.kind != ParamKind::Rest) {
            let (name, kind) = ("arguments".into(), ParamKind::Rest);
            params.push(Param { name, slot, kind, hint: None, default: None, decorators: Vec::new(), span });
        }
        let item = |param: &Param| match param.kind {
            ParamKind::Rest => Item::Spread(make::local(param.slot)),
            _ => Item::One(make::local(param.slot)),
        };
        (named > 0).then(|| make::assign(make::local(slot), Expr::List(params.iter().map(item).collect()), None, span))
    }

    /// Assigns the value to a new temporary, and returns that.
    pub fn hold(&mut self, value: Expr, hint: Option<Expr>, span: Span, steps: &mut Vec<Expr>) -> Expr {
        let slot = self.temporary();
        steps.push(make::assign(make::local(slot), value, hint, span));
        make::local(slot)
    }

    /// An expression for the same value that can be repeated without repeating any effect.
    pub fn repeatable(&mut self, value: Expr, span: Span, steps: &mut Vec<Expr>) -> Expr {
        if is_plain(&value, PLAIN_DEPTH) { value } else { self.hold(value, None, span, steps) }
    }

    /// Assigns to a variable, member or index, and names the value after it.
    pub fn store(&mut self, target: Expr, mut value: Expr, hint: Option<Expr>, span: Span) -> Expr {
        if matches!(value, Expr::Function(_) | Expr::Class(_))
            && let Some(name) = self.name_of(&target)
        {
            self.christen(&mut value, name);
        }
        match target {
            Expr::Variable(_) | Expr::Member(..) | Expr::Index(..) => make::assign(target, value, hint, span),
            _ => Expr::Sequence(vec![target, value]),
        }
    }

    /// `target = combine(target)`, with the parts of the target evaluated once.
    pub fn update(&mut self, target: Expr, span: Span, combine: impl FnOnce(Expr) -> Expr) -> Expr {
        let mut steps = Vec::new();
        let target = match target {
            Expr::Member(object, name, at) => make::member(self.repeatable(*object, at, &mut steps), name, at),
            Expr::Index(object, key, at) => {
                make::index(self.repeatable(*object, at, &mut steps), self.repeatable(*key, at, &mut steps), at)
            }
            Expr::Variable(_) => target,
            _ => return combine(target),
        };
        let value = combine(target.clone());
        make::after(steps, make::assign(target, value, None, span))
    }

    fn name_of(&mut self, target: &Expr) -> Option<Name> {
        let unique = match target {
            Expr::Variable(Variable::Local(slot)) => self.body().locals[*slot as usize].name,
            Expr::Variable(Variable::Outer { name, .. }) => *name,
            Expr::Variable(Variable::Free(name)) | Expr::Member(_, name, _) => return Some(*name),
            Expr::Index(_, key, _) => return make::as_text(key),
            _ => return None,
        };
        unique.split('#').next().filter(|name| !name.starts_with('%')).map(Name::from)
    }
}

/// Bounds the size of what is copied instead of held.
const PLAIN_DEPTH: u32 = 6;

fn is_plain(value: &Expr, depth: u32) -> bool {
    match value {
        Expr::Variable(_) | Expr::Constant(_) | Expr::This | Expr::Super | Expr::Unknown => true,
        Expr::Member(inner, ..) | Expr::TypeOf(inner) => depth > 0 && is_plain(inner, depth - 1),
        Expr::Index(object, key, _) => depth > 0 && is_plain(object, depth - 1) && is_plain(key, depth / 2),
        _ => false,
    }
}

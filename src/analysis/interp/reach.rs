//! Whether a call that is not worth its steps could meet an input, so that it must be followed all the same.

use std::collections::VecDeque;
use std::iter::successors;
use std::sync::{Arc, PoisonError};

use rustc_hash::{FxHashMap, FxHashSet};

use super::machine::{Machine, Parts};
use super::sharing::{Holders, each_goal};
use super::world::{References, World};
use crate::analysis::domain::holdings::Held;
use crate::analysis::domain::label::{FunctionRef, Label};
use crate::analysis::domain::reads::{self, Goal, Read};
use crate::analysis::domain::value::{Args, Closure, Shape, Value};
use crate::analysis::limits::Limit;
use crate::rules::models::access::Identity;
use crate::rules::models::rows::{self, InputKind};
use crate::rules::models::{CALL, Library, ROOT, States};
use crate::syntax::ir::{Expr, Name, Variable};
use crate::syntax::outline;

/// A method on an unknown object may be any of this many of its name.
const FEW_NAMESAKES: usize = Limit::Namesakes.most();

impl<P: Parts> Machine<'_, P> {
    pub(super) fn is_given_input(&self, args: &Args) -> bool {
        args.values()
            .any(|value| value.labels().iter().any(Label::can_harm) || self.heap.held_by(value).contains(Held::INPUT))
    }

    pub(super) fn may_meet_input(&self, closure: &Closure, args: &Args) -> bool {
        if self.is_given_input(args) {
            return true;
        }
        let shared = self.journal.shared_inputs.iter().copied();
        self.held_around(closure).contains(Held::INPUT)
            || (!self.follows_stores())
                .then_some(Goal::REQUEST)
                .into_iter()
                .chain(shared)
                .any(|goal| self.leads_to(closure.function, goal))
    }

    /// A function that `is_dull` has shown no guard, so the caller is no reason to follow it again.
    pub(super) fn may_meet_caller_or_record(&self, closure: &Closure, args: &Args, is_dull: bool) -> bool {
        if self.is_loading() || self.follows_stores() {
            return false;
        }
        let held = args.values().map(|value| self.heap.held_by(value)).collect::<Held>() | self.held_around(closure);
        held.contains(Held::RECORD)
            || (!is_dull && (held.contains(Held::CALLER) || self.leads_to(closure.function, Goal::CALLER)))
    }

    /// What a function has without being given it.
    fn held_around(&self, closure: &Closure) -> Held {
        let scope = closure.scope.map(Value::from);
        closure.this.iter().chain(&scope).map(|value| self.heap.held_by(value)).collect()
    }

    fn leads_to(&self, function: FunctionRef, goal: Goal) -> bool {
        self.world.is_some_and(|world| world.leads_to(function, goal))
    }
}

impl World<'_> {
    /// Whether the function, or one that it leads to, can come to the goal. Runs share the answers.
    pub(super) fn leads_to(&self, start: FunctionRef, goal: Goal) -> bool {
        reads::derived(Read::LeadsTo(start.into(), goal), || search(self, start, goal))
    }
}

fn search(world: &World, start: FunctionRef, goal: Goal) -> bool {
    let known = || world.references.answers.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(answer) = known().get(&(start, goal)) {
        return *answer;
    }
    let ways = ways_to(world, goal);
    // Each function that is met, with the one that led to it.
    let (mut came_from, mut pending) = (FxHashMap::from_iter([(start, None)]), VecDeque::from([start]));
    while let Some(function) = pending.pop_front() {
        let earlier = known().get(&(function, goal)).copied();
        if earlier == Some(false) {
            continue;
        }
        let references = references(world, function);
        if earlier.is_some() || references.goals.iter().any(|goal| ways.contains(goal)) {
            known().extend(successors(Some(function), |it| came_from[it]).map(|it| ((it, goal), true)));
            return true;
        }
        for next in &references.functions {
            came_from.entry(*next).or_insert_with(|| {
                pending.push_back(*next);
                Some(function)
            });
        }
    }
    known().extend(came_from.into_keys().map(|function| ((function, goal), false)));
    false
}

fn ways_to(world: &World, goal: Goal) -> Arc<FxHashSet<Goal>> {
    let mut known = world.references.ways_to.lock().unwrap_or_else(PoisonError::into_inner);
    let ways = || match goal {
        Goal::REQUEST | Goal::CALLER => FxHashSet::from_iter([goal]),
        _ => world.references.holders.get_or_init(|| Holders::of(world)).leading_to(goal),
    };
    known.entry(goal).or_insert_with(|| ways().into()).clone()
}

fn references(world: &World, function: FunctionRef) -> Arc<References> {
    let known = || world.references.direct.lock().unwrap_or_else(PoisonError::into_inner);
    let cached = known().get(&function).cloned();
    cached.unwrap_or_else(|| {
        let references = Arc::new(references_of(world, function));
        known().insert(function, references.clone());
        references
    })
}

fn references_of(world: &World, function: FunctionRef) -> References {
    let (program, mut found) = (world.program, References::default());
    let library = program.library(program.language(function.unit));
    let (mut members, mut variables, mut states) = (vec![*CALL], Vec::new(), States::new());
    outline::visit_block(&program.function(function).body().statements, &mut |expr| match expr {
        Expr::Variable(Variable::Outer { name, .. }) => variables.push(*name),
        Expr::Variable(Variable::Free(name)) | Expr::Import(name) => {
            variables.push(*name);
            states.extend(name.split('.').fold(States::from_slice(&[ROOT]), |at, step| library.step(&at, step.into())));
        }
        Expr::Member(_, name, _) => members.push(*name),
        Expr::Function(id) => found.functions.push(FunctionRef { id: *id, ..function }),
        _ => {}
    });
    for names in [&mut members, &mut variables] {
        names.sort_unstable();
        names.dedup();
    }
    let mut values = Vec::new();
    if let Some(scope) = world.modules.get(&function.unit).map(|module| module.scope) {
        found.goals.extend(variables.iter().map(|name| Goal::variable(scope.name(), *name)));
        values.extend(variables.iter().filter_map(|name| world.heap.get(scope).field(*name)));
    }
    values.iter().for_each(|value| each_goal(world, value, &mut |goal| found.goals.push(goal)));
    let (mut holders, mut modules) = (Vec::new(), vec![function.unit.0]);
    for shape in values.into_iter().flat_map(Value::shapes) {
        match shape {
            Shape::Function(closure) => found.functions.extend(closure.nest().map(|it| it.function)),
            Shape::Foreign(node) => states.extend(node.states.iter().copied()),
            Shape::Object(id) => holders.push(*id),
            Shape::Module(module) => modules.push(*module),
            Shape::Pending(_, name) => members.push(*name),
            _ => {}
        }
    }
    let classes = holders.iter().flat_map(|id| &world.heap.get(*id).parents).flat_map(Value::objects);
    for object in holders.iter().copied().chain(classes).map(|id| world.heap.get(id)) {
        let is_used = |name: &Name| members.contains(name) || *name == "__init__" || *name == "constructor";
        let fields = object.fields.iter().filter(|(name, _)| object.is_container() || is_used(name));
        let values = fields.map(|(_, value)| value).chain(&object.items);
        found.functions.extend(values.flat_map(Value::closures).flat_map(|it| it.nest()).map(|it| it.function));
    }
    for (name, namesakes) in members.iter().filter_map(|name| Some((name, world.by_name.get(name)?))) {
        let is_distinct = namesakes.len() <= FEW_NAMESAKES && library.step_unknown(*name).is_empty();
        let functions = namesakes.iter().map(|closure| closure.function);
        found.functions.extend(functions.filter(|it| is_distinct || modules.contains(&it.unit.0)));
    }
    for states in near(library, states, &members) {
        let reads_request = library.rows::<rows::Source>(&states).any(|row| row.kind != InputKind::Argument);
        found.goals.extend(reads_request.then_some(Goal::REQUEST));
        found.goals.extend(library.rows::<Identity>(&states).next().map(|_| Goal::CALLER));
    }
    found
}

/// Where a few of these members lead from a library's value.
fn near(library: &Library, start: States, members: &[Name]) -> Vec<States> {
    let further = |states: &States| Some(members.iter().flat_map(|member| library.step(states, *member)).collect());
    successors(Some(start), further).take(4).collect()
}

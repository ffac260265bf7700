//! The interpreter's state, and all that it asks of the parts that give a program its meaning.
//!
//! The interpreter holds each part's state and cannot see into it. A hook is a function of the machine, not a method of
//! the part, since most hooks go on interpreting.

use std::borrow::Cow;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::budget::{Budget, Remembered};
use super::decorators::Decorator;
use super::folders::Loader;
use super::frame::{Branch, Called, Exit, Finished, Fork, Side};
use super::journal::Journal;
use super::operands::Operands;
use super::world::{Definitions, ModuleState, World};
use crate::analysis::domain::heap::Heap;
use crate::analysis::domain::known::Known;
use crate::analysis::domain::label::{FunctionRef, Label, Site, Stack, UnitId};
use crate::analysis::domain::reads::Table;
use crate::analysis::domain::value::{Applied, Args, Closure, Foreign, ObjectId, Truth, Value};
use crate::analysis::facts::Store;
use crate::analysis::program::Program;
use crate::rules::models::rows::{Builtin, Outcome};
use crate::syntax::ir::{Name, Operator};

pub trait Parts: Clone {
    type Taint: TaintHooks<Self>;
    type Access: AccessHooks<Self>;
    type Link: LinkHooks<Self>;
    type Deeds: DeedsHooks<Self>;
}

#[derive(Clone)]
pub struct Machine<'a, P: Parts> {
    pub program: &'a Program<'a>,
    pub heap: Heap<'a>,
    /// `None` while the program loads.
    pub(super) world: Option<&'a World<'a>>,
    pub(super) modules: Cow<'a, Table<UnitId, ModuleState>>,
    pub definitions: Definitions,
    /// How many expressions it has evaluated in all.
    pub evaluated: u64,
    pub journal: Journal,
    /// The handler that the run is for, once its middleware has been passed.
    pub handler: Option<FunctionRef>,
    /// What holds on the path being followed.
    pub known: Known,
    /// False once that path has returned or thrown.
    pub alive: bool,
    /// The errors that hold an input and have not been caught, and how many there were before the latest call's receiver.
    pub(super) thrown: Vec<Value>,
    pub(super) thrown_before_receiver: usize,
    /// The stores that some entry point writes an input to, when this run is to find out where that leads.
    pub(super) written: &'a [Store],
    pub site: Site,
    pub stack: Stack,
    /// How many calls are in progress.
    pub depth: u32,
    /// How many conditional branches are open.
    pub(super) branches: u32,
    pub(super) import_depth: u32,
    pub(super) loader: Loader,
    /// How many lookups through bases, spreads and re-exports are in progress.
    pub(super) nesting: u32,
    pub(super) budget: Budget,
    pub(super) remembered: FxHashMap<u64, Remembered>,
    pub taint: P::Taint,
    pub access: P::Access,
    pub link: P::Link,
    pub deeds: P::Deeds,
}

/// How many flows and uses were found, how many conditions stand, and how many times an input was read or examined.
#[derive(Clone, Copy)]
pub struct Tally {
    pub flows: usize,
    pub uses: usize,
    pub conditions: usize,
    pub inputs: u32,
    pub decisions: usize,
}

/// What a call or a test means for the labels of inputs.
pub trait TaintHooks<P: Parts>: Clone + Default {
    fn tally(&self) -> Tally;
    /// The flows after the first so many were reached through a call that only its name resolves.
    fn guessed_since(&mut self, flows: usize);
    /// A library's value, which may be a source.
    fn named(machine: &mut Machine<P>, node: &Foreign, value: Value) -> Value;
    /// A member of a value that has labels.
    fn member(machine: &mut Machine<P>, holder: &Value, name: Name, found: Value) -> Value;
    /// An element that a computed key chose.
    fn looked_up(machine: &mut Machine<P>, table: &Value, key: &Value, element: Value) -> Value;
    fn assigning(machine: &mut Machine<P>, target: &Value, name: Name, value: &Value);
    fn assigning_by_key(machine: &mut Machine<P>, target: &Value, key: &Value, value: &Value);
    /// Whether a library acts on what is assigned to this member, and does not keep it.
    fn consumes(machine: &Machine<P>, holder: &Foreign, name: Name) -> bool;
    /// Text was put together.
    fn built(machine: &mut Machine<P>, text: &str, labels: &[Label]);
    /// An input is used as a condition.
    fn tested(machine: &Machine<P>, input: &Label) -> Truth;
    fn compared(machine: &mut Machine<P>, operator: Operator, left: &Value, right: &Value) -> Value;
    fn branched(machine: &mut Machine<P>, fork: &Fork);
    /// Any call that leads out of the project.
    fn using(machine: &mut Machine<P>, node: &Arc<Foreign>, args: &Args);
    /// Whether a library call is a sink, and what it proves if it is a check.
    fn calling(machine: &mut Machine<P>, node: &Arc<Foreign>, args: &Args) -> (bool, Option<Truth>);
    /// A library call's result, if a model says what it is made of.
    fn result(machine: &mut Machine<P>, node: &Arc<Foreign>, args: &Args, bare: &Value) -> Option<Value>;
    fn builtin(machine: &mut Machine<P>, row: &Builtin, operands: &Operands, args: &Args) -> Option<Value>;
    /// An instance of a class that has a library's class as its base.
    fn constructed(machine: &mut Machine<P>, base: &Arc<Foreign>, class: ObjectId, new: Value, args: &Args) -> Value;
    /// The result of a call that is not followed.
    fn unread(machine: &mut Machine<P>, name: Name, args: &Args, result: Value) -> Value;
    fn returned(machine: &mut Machine<P>, call: &Finished, result: Value) -> Value;
    /// The handler returns.
    fn responding(machine: &mut Machine<P>, value: &Value);
}

/// What a call or a test means for the caller, its guards and the stored records.
pub trait AccessHooks<P: Parts>: Clone + Default {
    fn accesses(&self) -> usize;
    /// How many accesses and sinks the run has reached.
    fn work(&self) -> usize;
    /// How many times a path has turned the caller away.
    fn refusals(&self) -> usize;
    fn guessed_since(&mut self, accesses: usize);
    /// A library's value, which may be the caller.
    fn named(machine: &Machine<P>, node: &Foreign, value: Value) -> Value;
    /// A variable of an outer function or of the module.
    fn imported(machine: &Machine<P>, value: Value) -> Value;
    /// `None` if the member's name says more than what was found.
    fn member(machine: &mut Machine<P>, holder: &Value, name: Name, found: Value) -> Option<Value>;
    /// A member that no model knows, of something that the framework gave.
    fn member_of_request(machine: &Machine<P>, name: Name, member: Value) -> Value;
    fn assigning(machine: &mut Machine<P>, target: &Value, name: Name, value: &Value);
    fn assigning_by_key(machine: &mut Machine<P>, target: &Value, key: &Value, value: &Value);
    fn extending(machine: &mut Machine<P>, target: &Value, source: &Value);
    /// The caller or a record is used as a condition.
    fn tested(machine: &mut Machine<P>, label: &Label) -> Truth;
    /// A value is used as a condition, and may be a credential.
    fn offered(machine: &Machine<P>, value: &Value) -> Option<Truth>;
    fn tested_unawaited(machine: &mut Machine<P>, result: &Value, gained: &Known);
    /// What it shows of the caller that two values are equal, or that the first is the greater.
    fn equal(machine: &Machine<P>, left: &Value, right: &Value) -> Truth;
    fn ordered(machine: &Machine<P>, left: &Value, right: &Value) -> Truth;
    /// The value of an `==` that builds a query and tests nothing.
    fn condition(machine: &mut Machine<P>, member: Option<Name>, left: &Value, right: &Value) -> Option<Value>;
    /// Both sides of a branch are about to run.
    fn branching(machine: &mut Machine<P>, tested: &Value, gained: [&Known; 2]);
    /// Both sides of a branch have run.
    fn branched(
        machine: &mut Machine<P>,
        exits: &mut [Exit],
        tested: &Value,
        gained: [&Known; 2],
        sides: &mut [Side; 2],
    );
    fn discarded(machine: &mut Machine<P>, result: &Value, is_awaited: bool);
    fn throwing(machine: &mut Machine<P>);
    /// A `catch` lets the code go on, whatever was refused since there were so many refusals.
    fn swallowing(machine: &mut Machine<P>, refusals: usize);
    /// A value is returned or thrown.
    fn ending_with(machine: &mut Machine<P>, value: &Value);
    fn answering(machine: &mut Machine<P>, status: &Value);
    fn redirecting(machine: &mut Machine<P>, target: &Value);
    /// The handler reaches a sink that does work.
    fn acting(machine: &mut Machine<P>);
    /// A library call. If it is an access, the records that it gives.
    fn calling(machine: &mut Machine<P>, node: &Arc<Foreign>, args: &Args) -> Option<Value>;
    /// A guard that a project's own row declares is called, or with no `Outcome` is passed as a layer.
    fn taught_guard(machine: &mut Machine<P>, node: &Arc<Foreign>, args: &Args, on: Option<Outcome>) -> Option<Truth>;
    fn constructing(machine: &mut Machine<P>, class: ObjectId, args: &Args);
    /// The new record, if the class is a model.
    fn constructed(machine: &mut Machine<P>, base: &Arc<Foreign>, class: ObjectId, args: &Args) -> Option<Value>;
    /// A function of this name is called, whether or not it is followed.
    fn entering(machine: &mut Machine<P>, name: Name, args: &Args);
    /// A call of the project's own function is over, whether or not it was followed.
    fn called(machine: &mut Machine<P>, call: &Called, result: &Value);
    /// A function's ways out have established different things.
    fn leaving(machine: &mut Machine<P>, function: FunctionRef, exits: &[Exit], before: &Known);
    fn returned(machine: &mut Machine<P>, call: &Finished, result: Value) -> Value;
    /// The result of a call that is not followed, and the guard that the call seems to be.
    fn unread(machine: &mut Machine<P>, name: Name, args: &Args, result: Value) -> Value;
    fn unread_guard(machine: &Machine<P>, name: Name, args: &Args, result: &Value) -> Option<Truth>;
}

/// What a call or a test means to the framework.
pub trait LinkHooks<P: Parts>: Clone + Default {
    /// How many routes, routers, mounts and resources there are so far.
    fn declared(&self) -> usize;
    /// A library call's result, if it declares something or is the framework's own work.
    fn calling(machine: &mut Machine<P>, node: &Arc<Foreign>, args: &Args) -> Option<Value>;
    /// A function is called that has this decorator around it.
    fn decorated(machine: &mut Machine<P>, layer: &Applied);
    /// Set-up code has put these decorators, innermost first, on a function or a class, with this result.
    fn defined(machine: &mut Machine<P>, decorators: &[Decorator], result: &Value);
    /// The handler returns this.
    fn responding(machine: &mut Machine<P>, value: &Value);
    /// A middleware calls `next` with these operands or, with none, gives it to a library.
    fn handing_on(machine: &mut Machine<P>, given: Option<&Operands>);
    /// These three answer a test that is about the route itself, such as one of its path.
    fn builtin(machine: &mut Machine<P>, row: &Builtin, operands: &Operands) -> Option<Value>;
    fn equal(machine: &mut Machine<P>, value: &Value, other: &Value) -> Option<Value>;
    fn among(machine: &mut Machine<P>, value: &Value, list: &Value) -> Option<Value>;
    /// The result of `|` or `&`, if it makes one middleware of two.
    fn composed(machine: &mut Machine<P>, operator: Operator, operands: [&Value; 2]) -> Option<Value>;
    /// Both sides of a branch are about to run.
    fn branching(machine: &mut Machine<P>, tested: &Value);
}

/// Only observes: which fields a run reads, and what it changes.
pub trait DeedsHooks<P: Parts>: Clone + Default {
    /// The value may hold fields of the request.
    fn given(&mut self, value: &Value);
    fn calling(machine: &mut Machine<P>, node: &Arc<Foreign>, args: &Args);
    fn skipping(machine: &mut Machine<P>, closure: &Closure);
    fn unresolved(machine: &mut Machine<P>, callee: &Value);
    fn assigning(machine: &mut Machine<P>, target: &Value);
    fn assigning_outer(machine: &mut Machine<P>, scope: ObjectId, name: Name, value: &Value);
    /// It must call `run`, which runs that side of the branch.
    fn on_side<'a>(machine: &mut Machine<'a, P>, branch: &Branch, outcome: bool, run: impl FnOnce(&mut Machine<'a, P>));
}

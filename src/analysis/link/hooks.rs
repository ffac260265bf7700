//! Where the interpreter comes in.

use std::sync::Arc;

use super::answers::{answer_with, note_decorator};
use super::declarations::declare;
use super::layers::{extend_context, hand_on, note_handed_on, pass_by_hand, pass_decorator};
use super::permissions::composed;
use super::questions::{about_route, note_open_test, route_among, route_equals};
use super::state::{Engine, Link, Machine};
use super::wiring::wire;
use crate::analysis::domain::value::{Applied, Args, Foreign, Value};
use crate::analysis::interp::{Decorator, LinkHooks, Operands};
use crate::rules::models::rows::{Builtin, Operation};
use crate::syntax::ir::Operator;

impl LinkHooks<Engine> for Link {
    fn declared(&self) -> usize {
        self.registry.declared()
    }

    fn calling(machine: &mut Machine, node: &Arc<Foreign>, args: &Args) -> Option<Value> {
        wire(machine, node, args).or_else(|| declare(machine, node, args)).or_else(|| pass_by_hand(machine, node, args))
    }

    fn decorated(machine: &mut Machine, layer: &Applied) {
        note_decorator(machine, layer);
        pass_decorator(machine, layer);
    }

    fn defined(machine: &mut Machine, decorators: &[Decorator], result: &Value) {
        super::handovers::note_decorators(machine, decorators, result);
    }

    fn responding(machine: &mut Machine, value: &Value) {
        answer_with(machine, value);
    }

    fn handing_on(machine: &mut Machine, given: Option<&Operands>) {
        match given {
            Some(operands) => hand_on(machine, operands.given(0)),
            None => note_handed_on(machine),
        }
    }

    fn builtin(machine: &mut Machine, row: &Builtin, operands: &Operands) -> Option<Value> {
        if let (Operation::Next, Some(context)) = (row.does, row.with) {
            extend_context(machine, context, operands.at(0));
            hand_on(machine, None);
            return Some(Value::UNKNOWN);
        }
        about_route(machine, row, [operands.at(0), operands.at(1)], operands.given(2))
    }

    fn equal(machine: &mut Machine, value: &Value, other: &Value) -> Option<Value> {
        route_equals(machine, value, other)
    }

    fn among(machine: &mut Machine, value: &Value, list: &Value) -> Option<Value> {
        route_among(machine, value, list)
    }

    fn composed(machine: &mut Machine, operator: Operator, operands: [&Value; 2]) -> Option<Value> {
        composed(machine, operator, operands)
    }

    fn branching(machine: &mut Machine, tested: &Value) {
        note_open_test(machine, tested);
    }
}

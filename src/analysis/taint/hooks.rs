//! Where the interpreter comes in.

use std::sync::Arc;

use super::asides;
use super::checks::{absence, library_checks};
use super::comparisons::{contains, ends_with, equals, is_instance, matches, order};
use super::conditions::branched;
use super::helpers::{judge_own_check, judge_unknown_check};
use super::members::{assigning, looked_up, member_of_labelled};
use super::prefixes::{common_start, starts_with};
use super::responses::{returned_response, set_media_type};
use super::results::{flow, replace};
use super::schema_calls::validated;
use super::sinks::{built_text, called_sinks, polluted};
use super::sources::labelled_if_input;
use super::state::{Taint, WithTaint};
use super::templates::{note_answer, render};
use super::uses;
use super::validators::built_by_base;
use crate::analysis::domain::label::{Label, Marks};
use crate::analysis::domain::value::{Args, Foreign, ObjectId, Probe, Shape, Truth, Value};
use crate::analysis::facts::Spot;
use crate::analysis::interp::{Finished, Fork, Machine, Operands, TaintHooks, Tally};
use crate::rules::models::rows::{Builtin, Flow, Operation};
use crate::syntax::ir::{Name, Operator};

impl<P: WithTaint> TaintHooks<P> for Taint {
    fn tally(&self) -> Tally {
        Tally {
            flows: self.flows.len(),
            uses: self.alone.uses.len(),
            conditions: self.conditions.len(),
            inputs: self.inputs,
            decisions: self.examinations.len(),
        }
    }

    fn guessed_since(&mut self, flows: usize) {
        self.flows[flows..].iter_mut().for_each(|flow| flow.label.marks |= Marks::GUESSED);
    }

    fn named(machine: &mut Machine<P>, node: &Foreign, value: Value) -> Value {
        labelled_if_input(machine, node, value)
    }

    fn member(machine: &mut Machine<P>, holder: &Value, name: Name, found: Value) -> Value {
        asides::member_read(machine, holder);
        match holder.labels() {
            [] => super::pages::unseen_text(machine, holder, name, found),
            _ => member_of_labelled(machine, holder, name, found),
        }
    }

    fn looked_up(machine: &mut Machine<P>, table: &Value, key: &Value, element: Value) -> Value {
        looked_up(machine, table, key, element)
    }

    fn assigning(machine: &mut Machine<P>, target: &Value, name: Name, value: &Value) {
        asides::stored(machine, target, value);
        assigning(machine, target, name, value);
    }

    fn consumes(machine: &Machine<P>, holder: &Foreign, name: Name) -> bool {
        super::pages::browser_consumes(machine, holder, name)
    }

    fn assigning_by_key(machine: &mut Machine<P>, target: &Value, key: &Value, value: &Value) {
        [key, value].into_iter().for_each(|written| asides::stored(machine, target, written));
        polluted(machine, target, Some(key), value);
    }

    fn built(machine: &mut Machine<P>, text: &str, labels: &[Label]) {
        if machine.taint.exposure.alone {
            built_text(machine, text, labels);
        }
    }

    fn tested(machine: &Machine<P>, input: &Label) -> Truth {
        absence(machine, input)
    }

    fn compared(machine: &mut Machine<P>, operator: Operator, left: &Value, right: &Value) -> Value {
        match operator {
            Operator::Equal => equals(machine, left, right),
            Operator::In => contains(machine, right, left),
            Operator::InstanceOf => is_instance(machine, left, right),
            _ => order(machine, operator, left, right),
        }
    }

    fn branched(machine: &mut Machine<P>, fork: &Fork) {
        branched(machine, fork);
    }

    fn using(machine: &mut Machine<P>, node: &Arc<Foreign>, args: &Args) {
        asides::called(machine, node, args);
        uses::called(machine, node, args);
    }

    fn calling(machine: &mut Machine<P>, node: &Arc<Foreign>, args: &Args) -> (bool, Option<Truth>) {
        (called_sinks(machine, node, args) | render(machine, node, args), library_checks(machine, node, args))
    }

    fn result(machine: &mut Machine<P>, node: &Arc<Foreign>, args: &Args, bare: &Value) -> Option<Value> {
        let row = machine.rows_of::<Flow>(node).find(|row| machine.all_hold(&row.when, args))?;
        Some(flow(machine, row, args, bare.clone()))
    }

    fn builtin(machine: &mut Machine<P>, row: &Builtin, operands: &Operands, args: &Args) -> Option<Value> {
        let (first, second, with) = (operands.at(0), operands.at(1), row.with.map_or("", |with| with.as_str()));
        match row.does {
            Operation::Status => args.values().for_each(|headers| set_media_type(machine, headers, None)),
            Operation::ContentType => set_media_type(machine, &operands.first_or(row.with), Some(operands.given(1))),
            _ => {}
        }
        Some(match row.does {
            Operation::Validate => validated(machine, first, second, with),
            Operation::Replace => replace(machine, first, second, operands.at(2), with),
            Operation::Matches => matches(machine, first, second, with),
            Operation::StartsWith => starts_with(machine, first, second),
            Operation::CommonStart => common_start(machine, first, with == "folders"),
            Operation::EndsWith => ends_with(machine, first, second),
            Operation::Contains => contains(machine, first, second),
            Operation::IndexOf => {
                let tests = vec![contains(machine, first, second), starts_with(machine, first, second)];
                Shape::Probe(Probe::Position, machine.new_list(tests)).into()
            }
            Operation::Equals => equals(machine, first, second),
            Operation::IsInstance => is_instance(machine, first, second),
            _ => return None,
        })
    }

    fn constructed(machine: &mut Machine<P>, base: &Arc<Foreign>, class: ObjectId, new: Value, args: &Args) -> Value {
        built_by_base(machine, base, class, new, args)
    }

    fn unread(machine: &mut Machine<P>, name: Name, args: &Args, result: Value) -> Value {
        let result = judge_unknown_check(machine, name, args, result);
        uses::unread(machine, name, args, result)
    }

    fn returned(machine: &mut Machine<P>, call: &Finished, result: Value) -> Value {
        judge_own_check(machine, call, result)
    }

    fn responding(machine: &mut Machine<P>, value: &Value) {
        asides::answered(machine, Spot::Result, value);
        note_answer(machine, value);
        returned_response(machine, value);
        uses::returned(machine, value);
    }
}

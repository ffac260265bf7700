//! Notes inputs that go to a log, a session or unknown code, and records that go to the caller. It only observes.

use std::sync::Arc;

use super::state::WithTaint;
use crate::analysis::domain::label::{Label, Marks, Moment};
use crate::analysis::domain::value::{Args, Foreign, Value};
use crate::analysis::domain::word;
use crate::analysis::facts::{Asides, Remark, Seen, Spot};
use crate::analysis::interp::Machine;
use crate::analysis::limits::Limit;
use crate::analysis::words::WORDS;
use crate::analysis::words::effects::only_computes;
use crate::rules::models::SinkKind;
use crate::rules::models::pages::Reply;
use crate::rules::models::rows::{Check, InputKind};
use crate::rules::models::selector::Operand;
use crate::syntax::ir::Name;

#[derive(Clone, Default)]
pub struct Observer {
    noted: Asides,
    /// They are searched only once the run is known to have read an account.
    answers: Vec<(Spot, Value, Moment)>,
}

fn is_session(value: &Value) -> bool {
    value.labels().iter().any(|label| label.is_raw() && label.marks.contains(Marks::SESSION))
}

/// `like` is the kind of sink whose checks make a value harmless here too.
fn remark(machine: &mut Machine<impl WithTaint>, (place, like): (Spot, SinkKind), callee: Name, value: &Value) {
    for label in value.labels().iter().filter(|label| label.can_harm() && label.danger(like) == 2) {
        let remarks = &machine.taint.observer.noted.remarks;
        if remarks.len() >= Limit::Remarks.most() || remarks.iter().any(|known| known.at.site == machine.site) {
            return;
        }
        let mut label = label.clone();
        machine.known.apply(&mut label);
        if label.danger(like) == 2 && (place != Spot::Log || may_break_line(&label)) {
            let at = machine.here();
            machine.taint.observer.noted.remarks.push(Remark { place, label, at, callee });
        }
    }
}

/// A header, a cookie and an address arrive on one line, and an object is printed with its line breaks escaped.
fn may_break_line(label: &Label) -> bool {
    use InputKind::*;
    matches!(label.source.input(), Some(Query | Path | Form | Json | Body | Message))
        && label.source.last_field().is_some()
        && !label.marks.contains(Marks::LIST)
}

fn is_plain_log(node: &Arc<Foreign>) -> bool {
    let is_logger = |holder: &Arc<Foreign>| WORDS.logging.matches(&holder.step) || WORDS.console.has(&holder.step);
    WORDS.kept_log_level.has(&node.step)
        && node.chain().skip(1).any(is_logger)
        && !node.chain().any(|holder| holder.live || WORDS.escaping_logger.has(&holder.step))
}

/// A query and a cache have an `exists` too, so a receiver counts only if it is known to be a path.
fn tested_path(machine: &mut Machine<impl WithTaint>, node: &Arc<Foreign>, args: &Args) -> Option<Value> {
    let row = machine.rows_of::<Check>(node).next()?;
    let is_method = row.arg.0.iter().any(|choice| choice.operand == Operand::Receiver);
    let is_of_any = is_method && WORDS.shared_file_test.has(&node.step);
    let is_path = |value: &Value| {
        value.template().is_some() || value.foreigns().any(|it| it.chain().any(|it| WORDS.path_class.has(&it.step)))
    };
    machine.one(&row.arg, args).filter(|value| !is_of_any || is_path(value))
}

/// No row could make a sink of this call.
fn is_inert(node: &Arc<Foreign>) -> bool {
    WORDS.inert_call.matches(&node.name())
        || node.chain().last().is_some_and(|root| root.imported && only_computes(root.step))
}

pub(super) fn called(machine: &mut Machine<impl WithTaint>, node: &Arc<Foreign>, args: &Args) {
    if machine.is_loading() || machine.taint.exposure.alone {
        return;
    }
    if let Some(body) = machine.rows_of::<Reply>(node).next().and_then(|row| machine.one(&row.body, args)) {
        answered(machine, Spot::Reply, &body);
    }
    if is_session(&args.receiver) {
        machine.taint.observer.noted.reads_session = true;
        for value in args.values().filter(|_| WORDS.session_writer.has(&node.step)) {
            let held = Value::labelled(machine.deep_labels(value));
            remark(machine, (Spot::Session, SinkKind::Session), word!("session"), &held);
        }
    }
    if !args.with_receiver().flat_map(Value::labels).any(Label::can_harm) {
        return;
    }
    if is_plain_log(node) {
        let is_escaped = args.positional.first().and_then(Value::template).is_some_and(|text| {
            WORDS.escaping_placeholder.iter().any(|it| text.contains(it.as_str())) && !text.contains("%s")
        });
        for value in args.positional.iter().filter(|_| !is_escaped) {
            remark(machine, (Spot::Log, SinkKind::Header), node.step, value);
        }
    } else if WORDS.file_test.has(&node.step) {
        if let Some(path) = tested_path(machine, node, args) {
            remark(machine, (Spot::FileTest, SinkKind::Path), node.step, &path);
        }
    } else if node.states.is_empty() && machine.journal.at_start.is_some() && !is_inert(node) {
        // A password or a token is meant to end in a library.
        let is_data =
            |label: &Label| label.can_harm() && !label.source.fields().any(|it| WORDS.credential.matches(&it));
        if args.values().flat_map(Value::labels).any(is_data) {
            let package = node.chain().last().filter(|root| root.imported).map(|root| root.step);
            machine.taint.observer.noted.handed_out = Some((node.name(), package, machine.site));
        }
    }
}

pub(super) fn member_read(machine: &mut Machine<impl WithTaint>, holder: &Value) {
    machine.taint.observer.noted.reads_session |= is_session(holder);
}

/// `written` is a value that is stored in the target, or the key that it is stored under.
pub(super) fn stored(machine: &mut Machine<impl WithTaint>, target: &Value, written: &Value) {
    if is_session(target) && !machine.taint.exposure.alone {
        remark(machine, (Spot::Session, SinkKind::Session), word!("session"), written);
    }
}

pub(super) fn answered(machine: &mut Machine<impl WithTaint>, spot: Spot, body: &Value) {
    if body.may_hold_labels() && machine.taint.observer.answers.len() < Limit::Remarks.most() {
        let at = machine.here();
        machine.taint.observer.answers.push((spot, body.clone(), at));
    }
}

impl Observer {
    /// Call this once `seen` has the run's accesses.
    pub fn report(self, machine: &Machine<impl WithTaint>, seen: &mut Seen) {
        seen.asides = self.noted;
        let is_account = |at: usize| {
            seen.accesses.get(at).and_then(|it| it.resource).is_some_and(|it| WORDS.account_table.matches(&it))
        };
        if self.answers.is_empty() || !(0..seen.accesses.len()).any(is_account) {
            return;
        }
        let may_be_secret = |label: &Label| {
            label.is_raw()
                && label.source.record().is_some_and(|at| is_account(at as usize))
                && label.source.last_field().is_none_or(|field| WORDS.stored_password.is_meant_by(&field))
        };
        let mut remarks = Vec::new();
        for (place, body, at) in self.answers {
            let labels = machine.deep_labels(&body).into_iter().filter(may_be_secret);
            remarks.extend(labels.map(|label| Remark { place, label, at: at.clone(), callee: word!("answer") }));
        }
        seen.asides.remarks.extend(remarks);
    }
}

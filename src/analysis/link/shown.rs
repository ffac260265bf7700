//! The pages that are made once a handler has run: of its templates, of what it returned, or of what its view declares.

use super::plan::{Plan, Shown};
use super::state::{Machine, take_seen};
use super::templates::fill_in;
use crate::analysis::domain::value::{Args, Value};
use crate::analysis::facts::Seen;
use crate::analysis::taint;
use crate::analysis::words::WORDS;
use crate::rules::models::access::Effect;
use crate::rules::models::pages::Template;
use crate::syntax::ir::Name;

/// Takes from the machine all that it has seen, and then what it sees in the pages that the run has asked for.
pub fn take_seen_with_pages(machine: &mut Machine, plan: &Plan) -> Seen {
    let (mut renders, answer, answered) =
        (machine.taint.take_renders(), machine.taint.answer(), taint::answered(machine));
    let mut seen = Seen { answered, ..take_seen(machine) };
    let is_read = plan.method.contains("GET") || plan.method == "ANY";
    let view = machine.link.view.take().filter(|_| is_read && renders.is_empty());
    let shown = plan.shown.as_ref().filter(|_| is_read);
    if renders.is_empty() && view.is_none() && shown.is_none() {
        return seen;
    }
    let deeds = machine.deeds.clone();
    machine.handler = None;
    machine.access.resume(&seen);
    machine.end_stage();
    shown.into_iter().for_each(|shown| component(machine, shown, answer.clone()));
    view.into_iter().for_each(|view| _ = view_template(machine, &view));
    renders.extend(machine.taint.take_renders());
    renders.into_iter().for_each(|render| fill_in(machine, render));
    add_shown(&mut seen, take_seen(machine));
    machine.deeds = deeds;
    seen
}

fn component(machine: &mut Machine, shown: &Shown, answer: Value) {
    let Some(closure) = shown.component.closures().next() else { return };
    machine.renew_budget(machine.program.site(closure.function));
    let data = shown.from.map_or(answer.clone(), |member| machine.member(&answer, member));
    if machine.deep_labels(&data).is_empty() {
        return;
    }
    let properties = shown.property.map_or(data.clone(), |name| machine.new_object(vec![(name, data.clone())]));
    machine.link.route_data = Some(data);
    machine.call_back(&shown.component, &Args::of([properties]));
}

/// A class-based view names its template, and its base class puts the records into the context.
fn view_template(machine: &mut Machine, view: &Value) -> Option<()> {
    let class = machine.class_of(view)?;
    machine.renew_budget(machine.heap.get(class).class()?.site);
    let own = |machine: &mut Machine, name: Name| {
        machine.own_member(view, name).filter(|found| !found.shapes().is_empty() || found.may_hold_labels())
    };
    let (row, callee) = machine.foreign_bases(class).into_iter().find_map(|(_, base)| {
        let states = machine.library().step(&base.states, WORDS.view_render);
        Some((machine.library().rows::<Template>(&states).next()?, WORDS.view_render))
    })?;
    let model = own(machine, WORDS.model_member).filter(|model| machine.class_info(model).is_some());
    let lower = model.as_ref().and_then(|model| Some(machine.class_info(model)?.1.syntax.name.to_ascii_lowercase()));
    let one = own(machine, WORDS.view_record).filter(|record| !record.labels().is_empty());
    let usual = lower.as_ref().map(|model| format!("{model}_{}.html", if one.is_some() { "detail" } else { "list" }));
    let name = own(machine, WORDS.view_template).and_then(|name| name.text()).map(|name| name.to_string()).or(usual)?;
    machine.program.markup.template(machine.site.function.unit, &name)?;

    let result = |machine: &mut Machine, name: Name| {
        let method = own(machine, name).filter(Value::is_function)?;
        Some(machine.call_back(&method, &Args::default()))
    };
    let records = one.or_else(|| result(machine, WORDS.view_rows)).or_else(|| {
        let manager = machine.member(&model?, WORDS.manager_member);
        let all = machine.method(&manager, &manager, WORDS.all_rows);
        Some(machine.call_back(&all, &Args { receiver: manager, ..Args::default() }))
    });
    let given = own(machine, WORDS.view_record_name).and_then(|name| name.text());
    let by_model = lower.iter().flat_map(|model| [Name::from(model), Name::from(&format!("{model}_list"))]);
    let names = WORDS.view_records.iter().chain(given).chain(by_model);
    let fields =
        names.filter_map(|name| Some((name, records.clone()?))).chain([(Name::from("view"), view.clone())]).collect();
    let contexts = result(machine, WORDS.view_context).into_iter().chain([machine.new_object(fields)]).collect();
    taint::note_render(machine, row, callee, &name, contexts, false);
    Some(())
}

/// Adds what was seen while a page was made. What a page tests or reads is no part of its route's work.
fn add_shown(seen: &mut Seen, mut shown: Seen) {
    for mut access in shown.accesses.drain(..).skip(seen.accesses.len()) {
        (access.effect, access.in_handler, access.guessed) = (Effect::Read, false, true);
        (access.filter, access.data) = Default::default();
        seen.accesses.push(access);
        seen.work += 1;
    }
    seen.called.extend(std::mem::take(&mut shown.called));
    seen.holders_read.append(&mut shown.holders_read);
    seen.take_flows_of(shown);
}

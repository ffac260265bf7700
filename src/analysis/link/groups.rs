//! The prefixes and guards that handlers get from what lists them, after they have declared their own routes.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::declarations::option_as_call;
use super::paths;
use super::plan::{Plan, PlannedLayer};
use super::state::Machine;
use crate::analysis::domain::label::FunctionRef;
use crate::analysis::domain::value::{Applied, Args, ObjectId, Value};
use crate::analysis::limits::Limit;
use crate::rules::models::routing::Group;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Member {
    Function(FunctionRef),
    Class(ObjectId),
    Call(u64),
}

#[derive(Clone)]
struct Holder {
    own: Member,
    prefix: String,
    layers: Vec<Applied>,
}

pub(super) fn apply(machine: &mut Machine, plans: &mut [Plan]) {
    let calls = std::mem::take(&mut machine.link.registry.groups);
    let mut holders = FxHashMap::default();
    for (row, call, site) in calls {
        machine.restart(site);
        let args = call.args.clone().unwrap_or_default();
        let held = machine.optional(&row.holds, &args).map(|held| machine.flatten(&held, 2)).unwrap_or_default();
        add(machine, &mut holders, (&row, &args), Member::Call(call.id), held);
    }
    for class in machine.definitions.classes.clone() {
        let parents = machine.heap.get(class).parents.iter().flat_map(Value::foreigns);
        let row = parents.flat_map(|base| machine.rows_of::<Group>(base)).next();
        let Some((row, site)) = row.zip(machine.heap.get(class).class().map(|info| info.site)) else { continue };
        machine.restart(site);
        let args = Args { keywords: machine.heap.get(class).fields.to_vec(), ..Args::default() };
        add(
            machine,
            &mut holders,
            (row, &args),
            Member::Class(class),
            args.values().filter(|it| it.is_function()).cloned().collect(),
        );
    }
    for plan in plans.iter_mut().filter(|_| !holders.is_empty()) {
        let first = plan.function.and_then(|function| holders.get(&Member::Function(function)));
        for holder in std::iter::successors(first, |inner| holders.get(&inner.own)).take(Limit::Segments.most()) {
            plan.move_to(paths::finished(&paths::join(&holder.prefix, &plan.route), true));
            let layer =
                |applied: &Applied| PlannedLayer { applied: applied.clone(), style: plan.style.clone(), shared: false };
            let layers: Vec<_> = holder.layers.iter().map(layer).collect();
            plan.layers.splice(0..0, layers);
        }
    }
}

fn add(
    machine: &mut Machine,
    holders: &mut FxHashMap<Member, Holder>,
    (row, args): (&Arc<Group>, &Args),
    own: Member,
    held: Vec<Value>,
) {
    let prefix = machine.one(&row.prefix, args).map(|prefix| paths::text_of(&prefix)).unwrap_or_default();
    let mut holder = Holder { own, prefix, layers: Vec::new() };
    for (name, selector) in &row.options {
        let value = machine.one(selector, args).map(|option| option_as_call(machine, name, option));
        holder.layers.extend(value.map(|value| Applied { value, site: machine.site }));
    }
    for value in held {
        let value = machine.settle(value);
        let functions = value.closures().map(|closure| Member::Function(closure.innermost().function));
        let members =
            functions.chain(value.objects().map(Member::Class)).chain(value.foreigns().map(|it| Member::Call(it.id)));
        members.for_each(|member| _ = holders.entry(member).or_insert_with(|| holder.clone()));
    }
}

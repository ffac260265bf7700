//! How components keep their state, and hand it to one another.
//!
//! State lives in a box that belongs to the call which made it, so a second pass through a component finds what the
//! first one put there.

use std::sync::Arc;

use super::page_stores::{self, call_model, entries, made_by};
use super::state::Machine;
use super::templates;
use crate::analysis::domain::heap::{Kind, Object};
use crate::analysis::domain::label::activations;
use crate::analysis::domain::value::{Args, Foreign, ObjectId, Shape, Value};
use crate::analysis::domain::{digest, word};
use crate::analysis::facts::{EDITED, PageData};
use crate::analysis::words::WORDS;
use crate::rules::models::pages::{Component, Keeping};
use crate::syntax::ir::Name;

/// The member by which a box is known. No program can spell it.
const BOX: &str = "%box";

pub(super) fn keep(machine: &mut Machine, row: &Component, node: &Arc<Foreign>, args: &Args) -> Option<Value> {
    let at = |position: usize| args.positional.get(position).cloned().unwrap_or_default();
    let first = if row.arg.is_some() { machine.optional(&row.arg, args)? } else { at(0) };
    Some(match row.does {
        Keeping::Pair => {
            let initial = if first.is_function() { machine.call_back(&first, &Args::default()) } else { first };
            let cell = cell(machine, initial);
            let pair = vec![unwrap(machine, &cell.into()), Shape::Resolver(cell).into()];
            machine.new_list(pair)
        }
        Keeping::Reduced => {
            let cell = Value::from(cell(machine, at(1)));
            let pair = vec![unwrap(machine, &cell), made_by(machine, "$$.dispatcher", [first, cell])];
            machine.new_list(pair)
        }
        Keeping::Act => {
            let [reducer, cell] = &node.args.as_ref()?.positional[..] else { return None };
            let given = Args::of([unwrap(machine, cell), first]);
            let next = machine.aside(|machine| machine.call_back(reducer, &given));
            machine.call_back(&Shape::Resolver(cell.objects().next()?).into(), &Args::of([next]))
        }
        Keeping::Cell => cell(machine, first).into(),
        Keeping::Unwrap => unwrap(machine, &first),
        Keeping::Compute => {
            let getter = machine.literal_field(&first, word!("get")).unwrap_or(first);
            let result = machine.aside(|machine| machine.call_back(&getter, &Args::default()));
            match row.with {
                Some(member) if member == word!("value") => {
                    machine.new_object(vec![(member, result), (BOX.into(), Value::null())])
                }
                Some(member) => machine.new_object(vec![(member, result)]),
                None => result,
            }
        }
        Keeping::Instance => instance(machine, &first, &at(1)),
        Keeping::Show => {
            show(machine, &first, at(1).text(), at(2));
            Value::UNKNOWN
        }
        Keeping::Store => store(machine, node, &first)?,
        Keeping::Merge => {
            let target = match row.with {
                Some(member) => machine.member(&args.receiver, member),
                None => node.args.as_ref()?.positional.first()?.clone(),
            };
            let given =
                if first.is_function() { machine.call_back(&first, &Args::of([target.clone()])) } else { first };
            page_stores::merge(machine, &target, &given);
            Value::UNKNOWN
        }
        Keeping::RouteData => machine.link.route_data.clone()?,
        Keeping::Listen => {
            let event = machine.foreign_named(&row.with?, true);
            if !machine.is_loading() {
                machine.aside(|machine| machine.call_back(&first, &Args::of([event])));
            }
            Value::UNKNOWN
        }
        Keeping::Include => templates::include(machine, &first, &at(1), &at(2)),
        Keeping::Tag => templates::show_tag(machine, &first, &at(1)),
        Keeping::Controller => controller(machine).unwrap_or_default(),
        Keeping::Edited => {
            edited(machine, &first, at(1).text()?);
            Value::UNKNOWN
        }
        Keeping::InPage if machine.journal.is_page => call_model(machine, &row.with?, []),
        Keeping::InPage => return None,
        Keeping::Shared(does) => page_stores::share(machine, does, node, first, args)?,
    })
}

/// Angular keeps a component's class in the file of its template's name.
fn controller(machine: &mut Machine) -> Option<Value> {
    let (stem, _) = machine.site.function.unit.0.as_str().rsplit_once('.')?;
    let exports = machine.exports(machine.program.modules.unit(&format!("{stem}.ts"))?);
    let (_, class) = entries(machine, &exports).into_iter().find(|(_, it)| machine.class_info(it).is_some())?;
    let instance = Value::from(machine.instance_for_type(&class)?);
    for name in WORDS.option_hook.iter() {
        if let Some(hook) = machine.own_member(&instance, name).filter(Value::is_function) {
            machine.aside(|machine| machine.call_back(&hook, &Args::default()));
        }
    }
    Some(instance)
}

/// A field that the component made itself holds only what its own user types.
fn edited(machine: &mut Machine, holder: &Value, field: Name) {
    let value = machine.member(holder, field);
    let is_given = value.template().is_none() || value.labels().iter().any(|it| PageData::of(&it.source).is_some());
    if machine.journal.is_page && is_given && value.constant().is_none() {
        let label = PageData::label(EDITED, Name::default(), field, machine.here());
        machine.store(holder, field, value.with_labels([label]));
    }
}

fn cell(machine: &mut Machine, initial: Value) -> ObjectId {
    let calls: Vec<_> = activations(&machine.stack).map(|call| call.call).collect();
    // The outermost call is the framework's, whichever pass makes it.
    let key = digest((word!("state"), machine.site, calls.split_last().map(|(_, inner)| inner)));
    let known = machine.heap.attached(key);
    let cell = known.unwrap_or_else(|| machine.allocate(Kind::Plain));
    if known.is_none() {
        machine.heap.attach(key, cell);
        let (provider, object) = (merger(machine, cell), machine.heap.edit(cell));
        object.set(BOX.into(), Value::null(), true);
        WORDS.state_setter.iter().for_each(|name| object.set(name, Shape::Resolver(cell).into(), true));
        object.set(WORDS.state_provider, provider, true);
        // Whatever is assigned later, the page may have been shown before it.
        object.depth = 0;
    }
    machine.heap.edit(cell).set(word!("value"), initial, false);
    machine.link.has_state = true;
    cell
}

/// A function that puts entries into the object.
fn merger(machine: &mut Machine, target: ObjectId) -> Value {
    made_by(machine, "$$.merger", [target.into()])
}

fn unwrap(machine: &mut Machine, value: &Value) -> Value {
    let cells = value.objects().map(|id| machine.heap.get(id)).filter(|object| object.field(BOX.into()).is_some());
    let held = cells.flat_map(|cell| cell.field(word!("value")).into_iter().chain(&cell.rest));
    let Some(held) = Value::any_of(held.cloned()) else { return value.clone() };
    // A setter may be given a function of the value before.
    let plain = held.clone().edit(|data| data.shapes.retain(|shape| !matches!(shape, Shape::Function(_)))).opened();
    match held.is_function() {
        true => machine.aside(|machine| machine.call_back(&held, &Args::of([plain.clone()]))).join(&plain),
        false => plain,
    }
}

/// A component is run where it is shown only if it is given something that has a label.
fn show(machine: &mut Machine, component: &Value, name: Option<Name>, properties: Value) {
    if machine.deep_labels(&properties).is_empty() {
        return;
    }
    let by_name = name.and_then(|name| machine.program.markup.component(machine.site.function.unit, &name));
    let component = match by_name.filter(|_| !component.is_function()) {
        Some(unit) => machine.default_export(&machine.exports(unit)),
        None => component.clone(),
    };
    if component.is_function() {
        machine.aside(|machine| machine.call(&component, &Args::of([properties])));
    }
}

fn store(machine: &mut Machine, node: &Arc<Foreign>, given: &Value) -> Option<Value> {
    if let Some(store) = node.args.as_ref().and_then(|earlier| earlier.keyword(BOX.into())) {
        let store = store.clone();
        return Some(if given.is_function() { machine.call_back(given, &Args::of([store])) } else { store });
    }
    let store: Value = if given.is_function() {
        let store = machine.allocate(Kind::Plain);
        let set = merger(machine, store);
        let members = machine.call_back(given, &Args::of([set]));
        machine.add_to_context(store, &members);
        store.into()
    } else {
        instance(machine, Some(given).filter(|options| options.objects().next().is_some())?, &Value::UNKNOWN)
    };
    store.objects().for_each(|id| page_stores::leave_open(machine, id, 1));
    let kept = Args { keywords: vec![(BOX.into(), store)], ..Args::default() };
    Some(Arc::new(machine.result_of(node, &kept)).into())
}

/// The object that a component's options describe, after the framework and the user have called all that it has.
fn instance(machine: &mut Machine, options: &Value, properties: &Value) -> Value {
    let id = machine.heap.add(Object {
        parents: vec![properties.clone()],
        live: !machine.is_loading(),
        ..Object::default()
    });
    let this = Value::from(id);
    let tables = |machine: &Machine, names: &mut dyn Iterator<Item = Name>| -> Vec<(Name, Value)> {
        let tables = names.filter_map(|name| machine.literal_field(options, name)).collect::<Vec<_>>();
        tables.iter().flat_map(Value::objects).flat_map(|id| machine.heap.get(id).fields.to_vec()).collect()
    };
    let run = |machine: &mut Machine, function: &Value, given: &Value| {
        let function = WORDS
            .option_function
            .iter()
            .find_map(|name| machine.literal_field(function, name))
            .unwrap_or(function.clone());
        let args = Args { receiver: this.clone(), ..Args::of([given.clone()]) };
        function.is_function().then(|| machine.aside(|machine| machine.call_back(&function, &args)))
    };
    let methods = tables(machine, &mut WORDS.option_methods.iter());
    methods.iter().for_each(|(name, method)| machine.heap.edit(id).set(*name, method.clone(), true));
    for maker in WORDS.option_data.iter().filter_map(|name| machine.literal_field(options, name)).collect::<Vec<_>>() {
        let data = run(machine, &maker, properties).unwrap_or(maker);
        let fields: Vec<_> = data.objects().flat_map(|id| machine.heap.get(id).fields.to_vec()).collect();
        fields.into_iter().for_each(|(name, value)| machine.heap.edit(id).set(name, value, false));
    }
    let computed = tables(machine, &mut WORDS.option_computed.iter());
    let compute = |machine: &mut Machine| {
        page_stores::give_store(machine, id);
        for (name, getter) in &computed {
            let of_store = |machine: &mut Machine| machine.aside(|machine| machine.call_back(getter, &Args::default()));
            let value = run(machine, getter, &this).unwrap_or_else(|| of_store(machine));
            machine.heap.edit(id).set(*name, value, true);
        }
    };
    if !machine.is_loading() {
        let injected = machine.literal_field(options, WORDS.option_inject).map(|names| machine.flatten(&names, 1));
        for name in injected.iter().flatten().filter_map(Value::text) {
            let value = page_stores::inject(machine, name);
            machine.heap.edit(id).set(name, value, true);
        }
        compute(machine);
        let hooks = WORDS.option_hook.iter().filter_map(|name| machine.literal_field(options, name));
        let watchers = tables(machine, &mut WORDS.option_watchers.iter()).into_iter().map(|(_, watcher)| watcher);
        for function in hooks.chain(watchers).chain(methods.into_iter().map(|(_, method)| method)).collect::<Vec<_>>() {
            if !function.closures().any(|it| machine.journal.called.contains(&it.function)) {
                run(machine, &function, &Value::UNKNOWN);
            }
        }
        compute(machine);
        let provided = machine.literal_field(options, WORDS.option_provide);
        let provided = provided.map(|it| run(machine, &it, &Value::UNKNOWN).unwrap_or(it)).unwrap_or_default();
        entries(machine, &provided).iter().for_each(|(key, value)| _ = page_stores::provide(machine, *key, value));
    }
    this
}

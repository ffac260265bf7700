//! The state that a page's components share: Redux's, Vuex's, and what one provides to those inside it.
//!
//! The state is an object that loading leaves, so what one component puts there and another shows is joined as for any
//! other store.

use std::sync::Arc;

use super::state::Machine;
use crate::analysis::domain::heap::Kind;
use crate::analysis::domain::value::{Args, Closure, Foreign, ObjectId, Shape, Value};
use crate::analysis::domain::word;
use crate::analysis::limits::Limit;
use crate::analysis::words::WORDS;
use crate::rules::models::pages::Sharing;
use crate::syntax::ir::{Constant, Name};

/// The place in which the application's store is kept, and members that no program can spell.
const PLACE: &str = "page state";
const IS_STATE: &str = "%state";
const CONNECTED: &str = "%connected";

pub(super) fn share(
    machine: &mut Machine,
    does: Sharing,
    node: &Arc<Foreign>,
    first: Value,
    args: &Args,
) -> Option<Value> {
    let at = |position: usize| args.positional.get(position).cloned().unwrap_or_default();
    let bound = |position: usize| node.args.as_ref()?.positional.get(position).cloned();
    Some(match does {
        Sharing::Slice => slice(machine, &first),
        Sharing::Reduce => {
            let action = machine.new_object(vec![(word!("payload"), first)]);
            reduce(machine, &bound(0)?, &bound(1)?, &action);
            Value::UNKNOWN
        }
        Sharing::Reducers => {
            let mut reducers = Vec::new();
            let state = state_of_reducers(machine, &first, &mut reducers, Limit::FieldDepth.most());
            let reducers = machine.new_list(reducers);
            keep(machine, vec![(word!("redux"), state), (word!("reducers"), reducers)]);
            machine.foreign_named("page.Redux", false)
        }
        Sharing::Select => {
            let state = kept(machine, word!("redux"))?;
            if args.positional.is_empty() { state } else { call_aside(machine, &first, [state]) }
        }
        Sharing::Derive => {
            let given = node.args.as_ref()?.positional.iter().flat_map(|it| machine.flatten(it, 1));
            let mut functions: Vec<_> = given.filter(|it| it.objects().next().is_none()).collect();
            let combine = functions.pop()?;
            let parts: Vec<_> = functions.iter().map(|it| call_aside(machine, it, args.positional.clone())).collect();
            call_aside(machine, &combine, parts)
        }
        Sharing::Dispatch => dispatch(machine, &first),
        Sharing::Connect => {
            machine.store(&first, CONNECTED.into(), bound(0).filter(Value::is_function)?);
            first
        }
        Sharing::Modules => {
            let tables = [word!("mutations"), word!("actions"), word!("getters")];
            let tables = tables.map(|name| (name, machine.allocate(Kind::Plain)));
            let state = install(machine, &first, "", &tables, Limit::FieldDepth.most());
            let tables = tables.iter().map(|(name, table)| (*name, Value::from(*table)));
            keep(machine, tables.chain([(word!("vuex"), state.clone())]).collect());
            context(machine, state, Name::default())
        }
        Sharing::Whole => vuex(machine)?,
        Sharing::Map => mapped(machine, node.name(), args),
        Sharing::Run => {
            let (table, prefix) = (bound(0)?.text()?, bound(1)?.text()?);
            match bound(2) {
                Some(target) => run_member(machine, table, prefix, &target, first),
                None => run_member(machine, table, prefix, &first, at(1)),
            }
            .unwrap_or_default()
        }
        Sharing::Provide => provide(machine, key_of(&first)?, &at(1)),
        Sharing::Inject => inject(machine, key_of(&first)?),
    })
}

/// What calling one of the models' own functions with these gives. A row finds them again when that is called.
pub(super) fn made_by(machine: &mut Machine, function: &str, given: impl IntoIterator<Item = Value>) -> Value {
    let maker = machine.foreign_named(function, false).foreigns().next().cloned();
    maker.map(|maker| Arc::new(machine.result_of(&maker, &Args::of(given))).into()).unwrap_or_default()
}

pub fn call_model(machine: &mut Machine, function: &str, given: impl IntoIterator<Item = Value>) -> Value {
    let function = machine.foreign_named(function, false);
    call_aside(machine, &function, given)
}

fn call_aside(machine: &mut Machine, function: &Value, given: impl IntoIterator<Item = Value>) -> Value {
    machine.aside(|machine| machine.call_back(function, &Args::of(given)))
}

fn keep(machine: &mut Machine, members: Vec<(Name, Value)>) {
    let members = machine.new_object(members);
    machine.fill_place(PLACE.into(), &members);
}

fn kept(machine: &Machine, name: Name) -> Option<Value> {
    machine.member_in_place(PLACE.into(), name)
}

pub(super) fn entries(machine: &Machine, table: &Value) -> Vec<(Name, Value)> {
    table.objects().flat_map(|id| machine.heap.get(id).fields.to_vec()).collect()
}

fn entries_under(machine: &Machine, options: &Value, name: Name) -> Vec<(Name, Value)> {
    machine.literal_field(options, name).map(|table| entries(machine, &table)).unwrap_or_default()
}

pub(super) fn merge(machine: &mut Machine, target: &Value, from: &Value) {
    let fields = entries(machine, from);
    machine.aside(|machine| fields.into_iter().for_each(|(name, value)| machine.store(target, name, value)));
}

/// Code that a run does not see fills shared state, so what starts empty there is not known.
pub(super) fn leave_open(machine: &mut Machine, state: ObjectId, depth: usize) {
    let is_empty = |value: &Value| match value.constant() {
        Some(Constant::Text(text)) => text.is_empty(),
        constant => constant == Some(Constant::Null),
    };
    let unseen = made_by(machine, "$$.state", []);
    let object = machine.heap.edit(state);
    object.fields.retain(|(_, value)| !is_empty(value) || !value.labels().is_empty());
    object.parents = vec![unseen];
    let inner: Vec<_> = object.fields.iter().flat_map(|(_, value)| value.objects()).collect();
    for id in inner.into_iter().filter(|_| depth > 1) {
        if matches!(machine.heap.get(id).kind, Kind::Plain) {
            leave_open(machine, id, depth - 1);
        }
    }
}

fn new_state(machine: &mut Machine, initial: Option<Value>) -> ObjectId {
    let initial = initial.map(|it| if it.is_function() { call_aside(machine, &it, []) } else { it });
    let (fields, state) = (entries(machine, &initial.unwrap_or_default()), machine.allocate(Kind::Plain));
    let marked = fields.into_iter().chain([(IS_STATE.into(), Constant::Bool(true).into())]);
    marked.for_each(|(name, value)| machine.heap.edit(state).set(name, value, true));
    leave_open(machine, state, 2);
    state
}

/// A slice's reducer stands for its state, and making an action stands for dispatching it.
fn slice(machine: &mut Machine, options: &Value) -> Value {
    let initial = machine.literal_field(options, word!("initialState"));
    let state = Value::from(new_state(machine, initial));
    let reducers = entries_under(machine, options, word!("reducers")).into_iter();
    let actions = reducers.map(|(name, it)| (name, made_by(machine, "$$.reducer", [it, state.clone()]))).collect();
    let actions = machine.new_object(actions);
    machine.new_object(vec![(word!("actions"), actions), (word!("reducer"), state)])
}

/// Adds each reducer that is a function to `reducers`, as a pair with its state.
fn state_of_reducers(machine: &mut Machine, given: &Value, reducers: &mut Vec<Value>, depth: usize) -> Value {
    if given.is_function() {
        let state = Value::from(new_state(machine, None));
        reducers.push(machine.new_list(vec![given.clone(), state.clone()]));
        return state;
    }
    if given.objects().next().is_none() || machine.literal_field(given, IS_STATE.into()).is_some() || depth == 0 {
        return given.clone();
    }
    let state = new_state(machine, None);
    for (name, part) in entries(machine, given) {
        let part = state_of_reducers(machine, &part, reducers, depth - 1);
        machine.heap.edit(state).set(name, part, true);
    }
    state.into()
}

fn reduce(machine: &mut Machine, reducer: &Value, state: &Value, action: &Value) {
    if reducer.is_function() && !machine.deep_labels(action).is_empty() {
        let next = call_aside(machine, reducer, [state.clone(), action.clone()]);
        merge(machine, state, &next);
    }
}

fn dispatch(machine: &mut Machine, action: &Value) -> Value {
    if action.is_function() {
        let given = ["page.Redux.dispatch", "page.Redux.getState"].map(|name| machine.foreign_named(name, false));
        return call_aside(machine, action, given);
    }
    let pairs = kept(machine, word!("reducers")).filter(|_| !machine.deep_labels(action).is_empty());
    for pair in pairs.map(|all| machine.flatten(&all, 1)).unwrap_or_default() {
        if let [reducer, state] = &machine.flatten(&pair, 1)[..] {
            reduce(machine, reducer, state, action);
        }
    }
    Value::UNKNOWN
}

/// The properties that Redux gives to the component which this is, or is a method of.
pub fn connected_properties(machine: &mut Machine, closure: &Closure) -> Option<Value> {
    let state = kept(machine, word!("redux"))?;
    let holder = closure.home.or_else(|| machine.heap.attached(closure.id()))?;
    let select = machine.heap.get(holder).field(CONNECTED.into())?.clone();
    let (chosen, others) = (call_aside(machine, &select, [state]), made_by(machine, "$$.props", []));
    let properties = machine.new_object(entries(machine, &chosen));
    properties.objects().for_each(|id| machine.heap.edit(id).parents.push(others.clone()));
    let Some(class) = closure.home else { return Some(properties) };
    machine.store(&Shape::Typed(class.into()).into(), word!("props"), properties);
    None
}

/// Adds a Vuex module's functions to the tables, each with the module's state and prefix, and gives that state.
fn install(machine: &mut Machine, module: &Value, prefix: &str, tables: &[(Name, ObjectId)], depth: usize) -> Value {
    let initial = machine.literal_field(module, word!("state"));
    let state = new_state(machine, initial);
    for (kind, table) in tables {
        for (name, function) in entries_under(machine, module, *kind) {
            let entry = machine.new_list(vec![function, state.into(), Value::of_text(prefix.into())]);
            machine.heap.edit(*table).set(format!("{prefix}{name}").as_str().into(), entry, true);
        }
    }
    for (name, inner) in entries_under(machine, module, word!("modules")).into_iter().filter(|_| depth > 0) {
        let inner = machine.settle(inner);
        let is_apart = machine.literal_field(&inner, word!("namespaced")).and_then(|it| it.constant());
        let prefix = if is_apart == Some(Constant::Bool(true)) { format!("{prefix}{name}/") } else { prefix.into() };
        let inner = install(machine, &inner, &prefix, tables, depth - 1);
        machine.heap.edit(state).set(name, inner, true);
    }
    state.into()
}

/// A Vuex store, as the actions of the module with this prefix see it.
fn context(machine: &mut Machine, state: Value, prefix: Name) -> Value {
    let mut runner = |table: Name| made_by(machine, "$$.runner", [table, prefix].map(Value::of_text));
    let (commit, dispatch) = (runner(word!("mutations")), runner(word!("actions")));
    machine.new_object(vec![(word!("state"), state), (word!("commit"), commit), (word!("dispatch"), dispatch)])
}

/// The Vuex store, with the getters that the running file names.
pub(super) fn vuex(machine: &mut Machine) -> Option<Value> {
    let state = kept(machine, word!("vuex"))?;
    let (store, getters) = (context(machine, state, Name::default()), new_state(machine, None));
    let functions = &machine.program.unit(machine.site.function.unit).facts.functions;
    let is_named = |name: &str| functions.iter().any(|function| function.names(name));
    let table = kept(machine, word!("getters")).filter(|_| is_named("getters")).unwrap_or_default();
    for (name, _) in entries(machine, &table).into_iter().filter(|(name, _)| is_named(name)) {
        let value = run_member(machine, word!("getters"), Name::default(), &Value::of_text(name), Value::UNKNOWN);
        machine.heap.edit(getters).set(name, value.unwrap_or_default(), true);
    }
    store.objects().for_each(|id| machine.heap.edit(id).set(word!("getters"), getters.into(), true));
    Some(store)
}

/// `mapState("notes", ["draft"])` and its kin. The store may not have been made yet, so each entry finds it when it is run.
fn mapped(machine: &mut Machine, helper: Name, args: &Args) -> Value {
    let table = Value::of_text(helper.trim_start_matches("map").to_ascii_lowercase().as_str().into());
    let module = args.positional.first().and_then(Value::text).map(|it| format!("{}/", it.trim_end_matches('/')));
    let (prefix, given) = (Value::of_text(module.unwrap_or_default().as_str().into()), args.positional.last());
    let listed = given.map(|given| machine.flatten(given, 1)).unwrap_or_default();
    let named = listed.iter().filter_map(|name| Some((name.text()?, name.clone())));
    let all: Vec<_> = named.chain(given.into_iter().flat_map(|given| entries(machine, given))).collect();
    let runner = |(name, target)| (name, made_by(machine, "$$.runner", [table.clone(), prefix.clone(), target]));
    let runners = all.into_iter().map(runner).collect();
    machine.new_object(runners)
}

/// Reads Vuex's state, or runs the getter, the mutation or the action that `target` names.
fn run_member(machine: &mut Machine, table: Name, prefix: Name, target: &Value, payload: Value) -> Option<Value> {
    if table == word!("state") {
        let root = kept(machine, word!("vuex"))?;
        let state = prefix.split_terminator('/').fold(root, |state, module| machine.member(&state, module.into()));
        return Some(match target.text() {
            Some(name) => machine.member(&state, name),
            None => call_aside(machine, target, [state]),
        });
    }
    let (all, name) = (kept(machine, table)?, target.text()?);
    let names = [format!("{prefix}{name}").as_str().into(), name];
    let entry = names.into_iter().find_map(|name| machine.literal_field(&all, name))?;
    let [function, state, own]: [Value; 3] = machine.flatten(&entry, 1).try_into().ok()?;
    // An action may fetch what the page shows.
    let is_action = table == word!("actions");
    let matters = table == word!("getters") || (is_action && machine.journal.is_page);
    let first = if is_action { context(machine, state, own.text()?) } else { state };
    (matters || !machine.deep_labels(&payload).is_empty()).then(|| call_aside(machine, &function, [first, payload]))
}

/// A text, a symbol's description, or the name of the constant that holds the key.
fn key_of(key: &Value) -> Option<Name> {
    let description = || key.foreigns().find_map(|symbol| symbol.args.as_ref()?.positional.first()?.text());
    key.text().or_else(description).or(key.title())
}

pub(super) fn provide(machine: &mut Machine, key: Name, value: &Value) -> Value {
    let held = call_model(machine, "$$.unwrap", [value.clone()]);
    call_model(machine, "$$.provide", [Value::of_text(key), held]);
    value.clone()
}

pub(super) fn inject(machine: &mut Machine, key: Name) -> Value {
    call_model(machine, "$$.inject", [Value::of_text(key)])
}

/// Gives a component's instance the store, if its file names that.
pub(super) fn give_store(machine: &mut Machine, instance: ObjectId) {
    let functions = &machine.program.unit(machine.site.function.unit).facts.functions;
    let is_named = || functions.iter().any(|function| function.names(&WORDS.store_member));
    if let Some(store) = kept(machine, word!("vuex")).filter(|_| is_named()).and_then(|_| vuex(machine)) {
        machine.heap.edit(instance).set(WORDS.store_member, store, true);
    }
}

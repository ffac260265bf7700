//! Stored resources: logs each access, with what chooses its rows and what it writes.

use std::sync::Arc;

use super::detours::note_uses;
use super::guards::role_named_by;
use super::identity::with_caller_if_found;
use super::refusals::{note_carrying_on, refuse_unless};
use super::state::WithAccess;
use super::wholesale::mass_assigned;
use crate::analysis::domain::label::{Label, Origin};
use crate::analysis::domain::value::{Args, Foreign, ObjectId, Shape, Value};
use crate::analysis::domain::word;
use crate::analysis::facts::Access;
use crate::analysis::interp::Machine;
use crate::analysis::limits::Limit;
use crate::analysis::sql;
use crate::analysis::words::{self, WORDS};
use crate::rules::models::access::{Effect, Resource, Step, Table};
use crate::rules::models::{CALL, Kinds, access as rows};
use crate::syntax::ir::Name;

type Columns = Vec<(Option<Name>, Label)>;

/// The records that a call gives, if it is an access.
pub(super) fn accessed(machine: &mut Machine<impl WithAccess>, node: &Arc<Foreign>, args: &Args) -> Option<Value> {
    if machine.is_loading() {
        return None;
    }
    let row = machine.rows_of::<rows::Access>(node).find(|row| applies(machine, row, args))?;
    let (filters, data) = (filters_of(machine, row, args), machine.select_all(&row.data, args));
    match row.step {
        Step::Query => {}
        Step::Condition => return Some(condition(machine, &filters)),
        Step::Commit => return Some(committed(machine)),
    }
    let named = machine.optional(&row.resource, args);
    let subject = named
        .as_ref()
        .filter(|named| named.labels().iter().any(|label| label.is_raw() || !label.is_input()))
        .unwrap_or(&args.receiver);
    let statement = machine.optional(&row.sql, args).and_then(|text| sql::table_and_effect(text.template()?));
    let earlier = whole_record(subject);
    let member = node.parent.as_ref().filter(|it| row.table == Table::Member && it.args.is_none());
    let model = named
        .as_ref()
        .and_then(|named| resource_of(machine, named))
        .or_else(|| resource_on_chain(machine, node, &args.receiver))
        .or(member.map(|member| (member.name(), None)));
    let index = match earlier.filter(|_| statement.is_none()) {
        Some(index) => index,
        None if row.sql.is_some()
            && statement.is_none()
            && !args.values().flat_map(Value::labels).any(|label| label.source.record().is_some()) =>
        {
            return None;
        }
        None => {
            // `project.issues` chooses its rows by the project.
            let parents = subject.labels().iter().filter(|label| !label.is_input()).map(|label| (None, label.clone()));
            let relation = subject.labels().first().and_then(|label| label.source.last_field());
            let resource = statement.map(|(table, _)| table).or(relation).or(model.as_ref().map(|(name, _)| *name));
            open_access(machine, resource, parents.collect())?
        }
    };
    let effect = statement.map_or(row.does, |(_, effect)| effect);
    let (filter, written) = (columns(machine, &filters), columns(machine, &data));
    let (filter, written) =
        if statement.is_some() && effect == Effect::Create { (Vec::new(), filter) } else { (filter, written) };
    let asks_if_published = filters.iter().any(|filter| names_published(machine, filter, 3));
    let role = filters.iter().find_map(|filter| role_asked(machine, filter, 3));
    let names_owner = filters.iter().any(|filter| names_lost_owner(machine, filter, 3));
    let entry = &mut machine.access.accesses[index as usize];
    entry.names_owner |= names_owner;
    entry.role = entry.role.or(role);
    entry.asks_if_published |= asks_if_published;
    entry.resource = entry.resource.or(model.as_ref().map(|(name, _)| *name));
    entry.filter.extend(filter.into_iter().filter(|(_, label)| label.source.record() != Some(index)));
    entry.counts = entry.effect == Effect::Read && effect == Effect::Read && WORDS.counting.matches(&node.name());
    write_record(machine, index, effect, written);
    // `record.settings.update(…)` fills a column, and not a row.
    let is_row = subject.labels().iter().all(|label| label.source.last_field().is_none());
    data.iter().for_each(|data| mass_assigned(machine, index, data, is_row));
    let record = records_given(machine, node, row, args, index, model.and_then(|(_, class)| class));
    // A cursor's rows are those of its latest statement.
    if statement.is_some() && machine.is_of_type(&args.receiver, word!("cursor")) {
        machine.store(&args.receiver, word!("[]"), record.clone());
    }
    if row.throws {
        let found = machine.test(&record).yes.unwrap_or_default();
        found.guards.iter().for_each(|guard| refuse_unless(machine, guard));
        machine.known = machine.known.and(&found);
    }
    Some(record)
}

fn applies(machine: &mut Machine<impl WithAccess>, row: &rows::Access, args: &Args) -> bool {
    machine.all_hold(&row.when, args)
        && (row.table != Table::Declared
            || machine.optional(&row.resource, args).is_some_and(|it| is_stored(machine, &it)))
}

/// A model or a table that the project declares, or rows of one.
fn is_stored(machine: &mut Machine<impl WithAccess>, value: &Value) -> bool {
    let bases = machine.class_info(value).map(|(class, _)| machine.foreign_bases(class)).unwrap_or_default();
    let nodes = bases.iter().map(|(_, base)| base).chain(value.foreigns().filter(|node| node.args.is_some()));
    let mut nodes = nodes.flat_map(|node| [node, node.callee()]);
    whole_record(value).is_some() || nodes.any(|node| machine.rows_of::<Resource>(node).next().is_some())
}

/// The access whose rows the value is.
pub fn whole_record(value: &Value) -> Option<u32> {
    let whole = value.labels().iter().filter(|label| label.is_raw() && label.source.last_field().is_none());
    whole.into_iter().find_map(|label| label.source.record())
}

/// What chooses the rows, under its column's name where another argument gives that.
fn filters_of(machine: &mut Machine<impl WithAccess>, row: &rows::Access, args: &Args) -> Vec<Value> {
    let mut filters = machine.select_all(&row.filter, args);
    for filter in filters.iter_mut().filter(|filter| filter.is_function() && row.table == Table::Member) {
        *filter = machine.call_back(filter, &Args::default());
    }
    let column = machine.optional(&row.column, args).filter(|column| column.labels().is_empty() && filters.len() > 1);
    let name = column.and_then(|column| match column.text() {
        Some(text) => text.rsplit('.').next().filter(|_| !text.contains([' ', '='])).map(Name::from),
        None => column.foreigns().find(|node| node.args.is_none()).map(|node| node.name()),
    });
    let Some(name) = name else { return filters };
    let labels: Vec<_> = filters.iter().flat_map(|filter| machine.deep_labels(filter)).collect();
    vec![machine.new_object(vec![(name, Value::labelled(labels))])]
}

/// The values in a condition are bound, so they harm no sink.
fn condition(machine: &mut Machine<impl WithAccess>, parts: &[Value]) -> Value {
    let named = parts.iter().flat_map(Value::objects).flat_map(|id| machine.heap.get(id).fields.iter()).next();
    let name = named.map_or(word!("where"), |(name, _)| *name);
    let labels = parts.iter().flat_map(|part| machine.deep_labels(part));
    let bound = Value::labelled(labels.map(|label| Label { cleared: Kinds::ALL, ..label }));
    machine.new_object(vec![(name, bound)])
}

/// A commit stores what was assigned to the rows that were loaded.
fn committed(machine: &mut Machine<impl WithAccess>) -> Value {
    let assigned = (0..).zip(&machine.access.accesses).filter(|(_, it)| it.is_assigned && it.effect == Effect::Read);
    for index in assigned.map(|(index, _)| index).collect::<Vec<_>>() {
        write_record(machine, index, Effect::Update, Vec::new());
    }
    Value::UNKNOWN
}

fn names_published(machine: &Machine<impl WithAccess>, filter: &Value, depth: u32) -> bool {
    filter.objects().map(|id| machine.heap.get(id)).filter(|it| depth > 0 && it.is_container()).any(|object| {
        object.fields.iter().any(|(name, _)| WORDS.published.matches(name))
            || object.values().any(|inner| names_published(machine, inner, depth - 1))
    })
}

/// `userId: id`, where nothing is known of `id`.
fn names_lost_owner(machine: &Machine<impl WithAccess>, filter: &Value, depth: u32) -> bool {
    let objects = filter.objects().map(|id| machine.heap.get(id)).filter(|it| depth > 0 && it.is_container());
    objects.flat_map(|object| object.fields.iter()).any(|(name, value)| {
        let is_lost = !value.may_hold_labels() && value.constant().is_none();
        if is_lost { words::names_owner(name) } else { names_lost_owner(machine, value, depth - 1) }
    })
}

/// The constant that `role="admin"` or `role: { in: [...] }` compares with.
fn role_asked(machine: &Machine<impl WithAccess>, filter: &Value, depth: u32) -> Option<Name> {
    let objects = filter.objects().map(|id| machine.heap.get(id)).filter(|it| depth > 0 && it.is_container());
    objects.flat_map(|object| object.fields.iter()).find_map(|(name, value)| {
        if !name.split("__").any(|part| WORDS.rank_field.has(part)) {
            return role_asked(machine, value, depth - 1);
        }
        let listed = WORDS.query_operator.iter().find_map(|operator| machine.literal_field(value, operator));
        Some(role_named_by(machine, listed.as_ref().unwrap_or(value)))
            .filter(|it| !it.is_empty() && value.labels().is_empty())
    })
}

/// The code tests this field of a record.
pub(super) fn note_if_published(machine: &mut Machine<impl WithAccess>, label: &Label) {
    let asks = |_: &u32| label.source.fields().any(|field| WORDS.published.matches(&field));
    if let Some(index) = label.source.record().filter(asks) {
        machine.access.accesses[index as usize].asks_if_published = true;
    }
}

/// `Note.id == key` tests nothing: it builds a query's condition.
pub(super) fn column_condition(
    machine: &mut Machine<impl WithAccess>,
    name: Option<Name>,
    column: &Value,
    key: &Value,
) -> Option<Value> {
    column.labels().iter().for_each(|label| note_if_published(machine, label));
    for (one, other) in [(column, key), (key, column)] {
        // Another record's owner or tenant may stand for the caller.
        let is_peer = |label: &Label| {
            let is_owner =
                |it: &Label| it.source.record().and(it.source.last_field()).is_some_and(|it| words::names_owner(&it));
            other.labels().first().is_some_and(|it| it.source.origin != label.source.origin && is_owner(it))
                && is_owner(label)
        };
        let is_caller = one.labels().iter().any(|label| label.source.origin == Origin::Identity || is_peer(label));
        for index in other.labels().iter().filter(|_| is_caller).filter_map(|label| label.source.record()) {
            let access = &mut machine.access.accesses[index as usize];
            if access.effect == Effect::Read {
                access.compared_at = Some(machine.site);
            }
        }
    }
    let name = name.filter(|_| column.labels().is_empty() && machine.is_of_type(column, word!("column")))?;
    let bound = Value::labelled(key.labels().iter().map(|label| Label { cleared: Kinds::ALL, ..label.clone() }));
    Some(machine.new_object(vec![(name, bound)]))
}

pub(super) fn open_access(
    machine: &mut Machine<impl WithAccess>,
    resource: Option<Name>,
    filter: Columns,
) -> Option<u32> {
    let index = machine.access.accesses.len();
    // Those that the reserve pays for are bounded by its steps, and must not crowd out the handler's own.
    let counted = || machine.access.accesses.iter().filter(|access| !access.is_far).count();
    if index >= Limit::Accesses.most() && counted() >= Limit::Accesses.most() {
        machine.note_limit(Limit::Accesses);
        return None;
    }
    note_carrying_on(machine);
    let (at, guards, in_handler) = (machine.here(), machine.known.guards.clone(), machine.journal.at_start.is_some());
    machine.access.accesses.push(Access {
        is_far: machine.journal.is_far,
        resource,
        effect: Effect::Read,
        at,
        filter,
        data: Vec::new(),
        guards,
        guessed: false,
        counts: false,
        in_handler,
        asks_if_published: false,
        role: None,
        shows_secret: false,
        compared_at: None,
        names_owner: false,
        is_handed_on: false,
        is_assigned: false,
        form: None,
    });
    Some(index as u32)
}

fn columns(machine: &Machine<impl WithAccess>, values: &[Value]) -> Columns {
    let labelled = values.iter().flat_map(|value| machine.labels_by_field(value));
    labelled
        .map(|(field, mut label)| {
            machine.known.apply(&mut label);
            (field, label)
        })
        .collect()
}

pub(super) fn write_record(machine: &mut Machine<impl WithAccess>, index: u32, effect: Effect, written: Columns) {
    if effect != Effect::Read {
        note_carrying_on(machine);
        machine.access.note_change(machine.journal.at_start.is_some());
        if !machine.access.skips.is_empty() {
            let chosen_by = machine.access.accesses[index as usize].filter.clone();
            let is_new = machine.access.accesses[index as usize].guards.is_same(&machine.known.guards);
            note_uses(machine, chosen_by.iter().filter(|_| is_new).chain(&written).map(|(_, label)| label));
        }
    }
    let (guards, in_handler) = (machine.known.guards.clone(), machine.journal.at_start.is_some());
    let access = &mut machine.access.accesses[index as usize];
    access.data.extend(written);
    // The first write is the effect that a guard has to come before.
    if access.effect == Effect::Read && effect != Effect::Read {
        (access.effect, access.guards, access.in_handler) = (effect, guards, in_handler);
    }
}

fn records_given(
    machine: &mut Machine<impl WithAccess>,
    node: &Arc<Foreign>,
    row: &rows::Access,
    args: &Args,
    index: u32,
    class: Option<ObjectId>,
) -> Value {
    let mut result = machine.result_of(node, args);
    if let Some(returns) = row.returns {
        result.states.extend(machine.foreign_named(&returns, false).foreigns().flat_map(|node| node.states.clone()));
    }
    let mut record =
        Value::from(Arc::new(result)).opened().with_labels([Label::new(Origin::Record(index), machine.here())]);
    let typed = class
        .map(|class| Shape::Typed(class.into()))
        .or_else(|| args.receiver.shapes().iter().find(|shape| matches!(shape, Shape::Typed(_))).cloned());
    record = typed.into_iter().fold(record, Value::with_shape);
    with_caller_if_found(machine, index, args, record)
}

/// The name of the resource that a model class, a model object or a table's name stands for.
pub(super) fn resource_of(machine: &mut Machine<impl WithAccess>, value: &Value) -> Option<(Name, Option<ObjectId>)> {
    if let Some(class) = machine.class_of(value) {
        return Some((machine.heap.get(class).class()?.syntax.name, Some(class)));
    }
    if machine.is_of_type(value, word!("column")) {
        return value.title().map(|model| (model, None));
    }
    let table = value.text().and_then(|text| text.split([' ', '.']).next().map(Name::from));
    let foreign = value.foreigns().next().and_then(|node| {
        // A statement is not named after its last clause.
        let is_clause = machine.is_python() && node.args.is_some() && node.name().starts_with(char::is_lowercase);
        resource_on_chain(machine, node, &Value::UNKNOWN).or((!is_clause).then(|| (node.name(), None)))
    });
    let (name, class) = table.map(|table| (table, None)).or(foreign)?;
    Some((if WORDS.user_model_setting.has(&name) { word!("User") } else { name }, class))
}

fn resource_on_chain(
    machine: &mut Machine<impl WithAccess>,
    node: &Arc<Foreign>,
    receiver: &Value,
) -> Option<(Name, Option<ObjectId>)> {
    for step in node.chain() {
        let Some(args) = &step.args else { continue };
        if let Some(name) =
            machine.rows_of::<Resource>(step.callee()).find_map(|row| machine.optional(&row.called, args)?.text())
        {
            return Some((name, None));
        }
        let is_model =
            |first: &&Value| machine.class_info(first).is_some_and(|(_, info)| !names_rows(info.syntax.name));
        if let Some(class) = args.positional.first().filter(is_model) {
            return resource_of(machine, class);
        }
    }
    // A project's subclass of a client holds every table, each as a member.
    let is_table =
        !machine.is_python() && node.parent.as_ref().is_some_and(|it| it.parent.is_some() && it.step != *CALL);
    match node.owner.filter(|_| !is_table).map(Value::from).or_else(|| machine.class_of(receiver).map(Value::from)) {
        Some(owner) => {
            let models = [receiver, &owner].map(|it| machine.literal_field(it, WORDS.model_member));
            let model = models.into_iter().flatten().find(|model| machine.class_info(model).is_some());
            resource_of(machine, &model.unwrap_or(owner)).filter(|(name, _)| !names_rows(*name))
        }
        // `prisma.note.findMany`, or a model whose import led nowhere.
        None => node
            .chain()
            .skip(1)
            .take_while(|step| step.args.is_none())
            .filter(|step| step.imported || step.parent.is_some() || step.step.starts_with(char::is_uppercase))
            .map(|step| step.name())
            .find(|name| !WORDS.rows_member.has(name))
            .filter(|name| name.starts_with(if machine.is_python() { char::is_uppercase } else { char::is_alphabetic }))
            .map(|name| (name, None)),
    }
}

/// A manager or a query set, which serves a model and is none.
fn names_rows(class: Name) -> bool {
    WORDS.rows_class_suffix.iter().any(|suffix| class.ends_with(suffix.as_str()))
}

/// A member as an ORM sets it up, or `None` if its name says more than its value.
pub(super) fn as_model_member(
    machine: &mut Machine<impl WithAccess>,
    holder: &Value,
    name: Name,
    found: Value,
) -> Option<Value> {
    if name == WORDS.manager_member && machine.class_info(holder).is_some() {
        // A manager of the project's own learns its model from the class that holds it.
        let mut manager = found.objects().map(|id| machine.heap.get(id)).find(|it| it.class().is_none())?.clone();
        manager.set(WORDS.model_member, holder.clone(), true);
        return Some(machine.heap.add(manager).into());
    }
    if machine.is_loading() {
        return Some(found);
    }
    // In `select(Note.title)`, only the column says which model is meant.
    let model = holder.objects().find_map(|id| machine.heap.get(id).class()).map(|class| class.syntax.name);
    if model.is_some() && machine.is_of_type(&found, word!("column")) {
        return Some(found.edit(|data| data.title = model));
    }
    // `db[model.name] = model` loses every name.
    let is_unnamed = |id| machine.heap.get(id).rest.is_some() && machine.heap.get(id).field(name).is_none();
    let is_registered = name.starts_with(char::is_uppercase) && holder.objects().any(is_unnamed);
    (!is_registered || found.is_function() || !found.labels().is_empty()).then_some(found)
}

/// `Note(text=…)`, for a class that is a model.
pub(super) fn new_record(
    machine: &mut Machine<impl WithAccess>,
    base: &Arc<Foreign>,
    class: ObjectId,
    args: &Args,
) -> Option<Value> {
    machine.rows_of::<Resource>(base).chain(machine.rows_of::<Resource>(base.callee())).next()?;
    // A model that only gives a token's claims their types is still the caller.
    let claims = args.more_keywords.as_ref().filter(|_| args.keywords.is_empty()).map_or(&[][..], Value::labels);
    if !claims.is_empty() && claims.iter().all(|label| label.source.origin == Origin::Identity) {
        return Some(Value::labelled([Label::new(Origin::Identity, machine.here())]));
    }
    let index = open_access(machine, machine.heap.get(class).class().map(|info| info.syntax.name), Vec::new())?;
    let mut data = machine.new_object(args.keywords.clone());
    data = args.positional.iter().chain(&args.more_keywords).fold(data, Value::join);
    write_record(machine, index, Effect::Create, columns(machine, &[data.clone()]));
    // A constructor's keyword is one column, even if a query would read it as an operator.
    if args.keywords.iter().any(|(name, _)| WORDS.query_operator.has(name)) {
        let others = args.keywords.iter().filter(|(name, _)| !WORDS.query_operator.has(name)).cloned().collect();
        data = args.positional.iter().chain(&args.more_keywords).fold(machine.new_object(others), Value::join);
    }
    // What stands by position may be one field's value.
    mass_assigned(machine, index, &data, args.positional.is_empty());
    Some(Value::labelled([Label::new(Origin::Record(index), machine.here())]))
}

pub(super) fn assigned_to_record(
    machine: &mut Machine<impl WithAccess>,
    index: u32,
    field: Option<Name>,
    value: &Value,
) {
    let written = columns(machine, std::slice::from_ref(value)).into_iter().map(|(_, label)| (field, label));
    let access = &mut machine.access.accesses[index as usize];
    access.data.extend(written);
    access.is_assigned = true;
}

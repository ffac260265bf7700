//! Which values are the caller, or the caller's own.

use smallvec::SmallVec;

use super::state::WithAccess;
use crate::analysis::domain::digest;
use crate::analysis::domain::known::{Known, OFFERED, as_presence};
use crate::analysis::domain::label::{Label, Marks, Origin, Source};
use crate::analysis::domain::value::{Args, Foreign, Shape, Truth, Value};
use crate::analysis::facts::{Access, normal_name};
use crate::analysis::interp::Machine;
use crate::analysis::words::{self, List, WORDS};
use crate::rules::models::access::{Effect, Identity};
use crate::rules::models::rows::InputKind;
use crate::syntax::ir::Name;

/// A header, cookie or field that the caller proves itself with.
pub fn is_credential(source: &Source) -> bool {
    // `token_id` in a path or a body names a record, and proves nothing.
    let is_id = |field: &Name| source.input() != Some(InputKind::Header) && WORDS.plain_id.matches(field);
    let named = || source.fields().any(|field| WORDS.credential.matches(&field) && !is_id(&field));
    source.input().is_some_and(|kind| {
        (kind == InputKind::Cookie || named()) && !source.fields().any(|field| WORDS.anti_forgery.matches(&field))
    })
}

/// The path on which a credential is found missing is a stranger's.
pub(super) fn credential_offered(machine: &Machine<impl WithAccess>, value: &Value) -> Option<Truth> {
    let is_offered = |label: &Label| {
        matches!(label.source.input(), Some(InputKind::Header | InputKind::Cookie))
            && !label.marks.intersects(Marks::TESTED | Marks::GUESSED)
            && is_credential(&label.source)
    };
    let absent = || Known::failing(as_presence(digest(machine.site)));
    value.labels().iter().any(is_offered).then(|| Truth::new(Known::failing(OFFERED), absent()))
}

/// The account that a session or a token finds is the caller, and so is the tenant that the caller's own key finds.
pub(super) fn with_caller_if_found(
    machine: &mut Machine<impl WithAccess>,
    index: u32,
    args: &Args,
    record: Value,
) -> Value {
    let access = &machine.access.accesses[index as usize];
    // Where the client could not be followed, the member that was read of it still names the table.
    let table = access.resource.or_else(|| Some(args.receiver.foreigns().next()?.name()));
    let is_table_of = |list: &List| table.is_some_and(|name| list.matches(&name));
    let is_tenant = table.is_some_and(|name| WORDS.tenant.is_meant_by(&normal_name(&name)));
    let finds_caller = |(column, label): &(Option<Name>, Label)| {
        let is_callers_own =
            label.source.record().is_none_or(|other| other < index) && is_only_callers(machine, &label.source);
        let is_of_tenant =
            column.iter().copied().chain(label.source.last_field()).any(|it| WORDS.tenant.is_meant_by(&it));
        let is_sent_as_login = matches!(label.source.input(), Some(InputKind::Header | InputKind::Cookie))
            || column.is_some_and(|column| WORDS.login_column.matches(&column));
        match () {
            () if is_credential(&label.source) => is_table_of(&WORDS.principal) || (is_tenant && is_sent_as_login),
            () if is_tenant => {
                is_callers_own && column.is_none_or(|column| WORDS.plain_id.has(column.trim_start_matches('_')))
            }
            // The accounts of the caller's tenant are not the caller.
            () => is_callers_own && is_table_of(&WORDS.principal) && !is_of_tenant,
        }
    };
    // What only decided which value was used chooses no row, and nor does the record that a session was filled from.
    let is_key = |(column, label): &&(Option<Name>, Label)| {
        let is_callers_id = |(own, it): &(Option<Name>, Label)| own == column && it.source.origin == Origin::Identity;
        let is_its_origin =
            label.source.record().is_some() && column.is_some() && access.filter.iter().any(is_callers_id);
        !label.marks.contains(Marks::TESTED) && !is_its_origin
    };
    let mut keys = access.filter.iter().filter(is_key).peekable();
    if access.effect != Effect::Read || keys.peek().is_none() || !keys.all(finds_caller) {
        machine.access.callers.remove(&index);
        return record;
    }
    let by_role = args.keywords.iter().any(|(name, _)| WORDS.role.matches(name))
        || args.values().any(|value| filters_by_role(machine, value, 2));
    *machine.access.callers.entry(index).or_default() |= by_role;
    record.with_labels([Label::new(Origin::Identity, machine.here())])
}

fn filters_by_role(machine: &Machine<impl WithAccess>, query: &Value, depth: u32) -> bool {
    let mut fields = query.objects().filter(|_| depth > 0).flat_map(|id| &machine.heap.get(id).fields);
    fields.any(|(name, inner)| {
        WORDS.role.matches(name) || (WORDS.query_operator.has(name) && filters_by_role(machine, inner, depth - 1))
    })
}

fn caller_label(machine: &Machine<impl WithAccess>, row: &Identity) -> Label {
    let mut label = Label::new(Origin::Identity, machine.here());
    label.marks.set(Marks::SESSION, row.session);
    label
}

pub(super) fn labelled_if_caller(machine: &Machine<impl WithAccess>, node: &Foreign, value: Value) -> Value {
    // A proxy such as `session` is imported once, and read by every request.
    let applies = !machine.is_loading() || (node.imported && !node.live && node.args.is_none());
    value.with_labels(machine.rows_of::<Identity>(node).filter(|_| applies).map(|row| caller_label(machine, row)))
}

/// A member of the request that no model knows is the caller if its name says so.
pub(super) fn labelled_by_name(machine: &Machine<impl WithAccess>, name: Name, member: Value) -> Value {
    if !WORDS.identity.is_meant_by(&name) {
        return member;
    }
    let caller = Label::new(Origin::Identity, machine.here());
    member.with_labels([if WORDS.role.matches(&name) { caller.field(name) } else { caller }])
}

/// A proxy such as `current_user` is imported before there is any caller.
pub(super) fn with_identity(machine: &Machine<impl WithAccess>, value: Value) -> Value {
    let [Shape::Foreign(node)] = value.shapes() else { return value };
    let row = machine.rows_of::<Identity>(node).next();
    let Some(row) = row.filter(|_| !machine.is_loading() && value.labels().is_empty()) else { return value };
    value.with_labels([caller_label(machine, row)])
}

/// The caller's identity, or a record that was chosen by it.
pub(super) fn is_callers(machine: &Machine<impl WithAccess>, source: &Source) -> bool {
    match source.origin {
        Origin::Identity => true,
        Origin::Record(access) => machine.access.is_caller(access) || is_scoped(machine, access),
        Origin::Input(_) => false,
    }
}

/// The caller's own, with nothing of the request to choose it: an account, its role or its permissions.
pub(super) fn is_only_callers(machine: &Machine<impl WithAccess>, source: &Source) -> bool {
    only_callers(machine, source, &mut Visited::new())
}

/// Many queries are filtered by the same earlier rows, so a search that met each again would grow exponentially.
type Visited = SmallVec<[u32; 8]>;

fn is_first_visit(visited: &mut Visited, access: u32) -> bool {
    let is_first = !visited.contains(&access);
    visited.extend(is_first.then_some(access));
    is_first
}

fn only_callers(machine: &Machine<impl WithAccess>, source: &Source, visited: &mut Visited) -> bool {
    let Some(access) = source.record() else { return source.origin == Origin::Identity };
    let Access { effect, filter, data, .. } = &machine.access.accesses[access as usize];
    // A token's claims are often put into a model of their own.
    if *effect == Effect::Create && filter.is_empty() {
        return !data.is_empty()
            && data.iter().all(|(column, label)| column.is_none() && label.source.origin == Origin::Identity);
    }
    machine.access.is_caller(access)
        || !is_first_visit(visited, access)
        || (is_scoped(machine, access) && choosers(machine, access).all(|it| only_callers(machine, it, visited)))
}

pub(super) fn is_scoped(machine: &Machine<impl WithAccess>, access: u32) -> bool {
    scoped(machine, access, &mut Visited::new())
}

fn scoped(machine: &Machine<impl WithAccess>, access: u32, visited: &mut Visited) -> bool {
    choosers(machine, access).any(|source| match source.origin {
        Origin::Identity => true,
        Origin::Record(other) => {
            machine.access.is_caller(other) || (is_first_visit(visited, other) && scoped(machine, other, visited))
        }
        Origin::Input(_) => false,
    })
}

/// What a query is filtered by, apart from the rows of later ones.
fn choosers<'m>(machine: &'m Machine<impl WithAccess>, access: u32) -> impl Iterator<Item = &'m Source> {
    let filter = machine.access.accesses[access as usize].filter.iter().map(|(_, label)| &label.source);
    filter.filter(move |source| source.record().is_none_or(|other| other < access))
}

/// The result of a call, marked as the caller if bugb lost track of it and the call's name says so.
pub(super) fn with_caller_by_name(
    machine: &mut Machine<impl WithAccess>,
    name: Name,
    args: &Args,
    result: Value,
) -> Value {
    let is_request = |value: &Value| value.labels().is_empty() && value.foreigns().any(|node| node.live);
    // What is looked up by nothing but a credential is whoever holds it.
    let is_guess = |label: &Label| label.marks.contains(Marks::GUESSED) && is_credential(&label.source);
    let is_sent_as_login = |label: &Label| matches!(label.source.input(), Some(InputKind::Header | InputKind::Cookie));
    if result.labels().iter().all(is_guess)
        && result.labels().iter().any(is_sent_as_login)
        && words::names_login_lookup(&name)
    {
        return result.with_labels([Label::new(Origin::Identity, machine.here())]);
    }
    if machine.is_loading()
        || !result.labels().is_empty()
        || !words::names_caller_getter(name)
        || !args.values().all(is_request)
    {
        return result;
    }
    let caller = Label::new(Origin::Identity, machine.here());
    result.opened().with_labels([if WORDS.role.matches(&name) { caller.field("role".into()) } else { caller }])
}

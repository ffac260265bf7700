//! What a library call changes.

use std::sync::Arc;

use super::contacts::{note_client, note_request};
use super::notes::{is_in_handler, note_deed, outlives_request};
use super::state::WithDeeds;
use super::statements::sql_change;
use crate::analysis::domain::label::{Label, Marks};
use crate::analysis::domain::value::{Args, Foreign, Value};
use crate::analysis::interp::Machine;
use crate::analysis::output::ChangeKind;
use crate::analysis::sql;
use crate::analysis::words::effects::LISTS;
use crate::analysis::words::{self, WORDS};
use crate::rules::models::SinkKind;
use crate::rules::models::access::{Access, Effect, Step};
use crate::rules::models::rows::Sink;
use crate::syntax::ir::Name;

type Judgement = Option<(ChangeKind, &'static str)>;

pub(super) fn note_call(machine: &mut Machine<impl WithDeeds>, node: &Arc<Foreign>, args: &Args) {
    note_client(machine, node);
    if machine.is_loading() || machine.deeds.worst_by_get.is_some_and(|deed| deed.kind == ChangeKind::Deletes) {
        return;
    }
    let judgement = judge_access(machine, node, args)
        .or_else(|| judge_sink(machine, node, args))
        .unwrap_or_else(|| judge_by_name(machine, node, args));
    if let Some((kind, what)) = judgement {
        note_deed(machine, kind, what, node.name());
    }
}

fn judge_access(machine: &mut Machine<impl WithDeeds>, node: &Arc<Foreign>, args: &Args) -> Option<Judgement> {
    let row =
        machine.rows_of::<Access>(node).find(|row| row.step != Step::Commit && machine.all_hold(&row.when, args))?;
    let statement = machine.optional(&row.sql, args);
    let is_built = |statement: &Value| statement.labels().iter().any(|label| label.source.record().is_some());
    match statement.filter(|statement| statement.template().is_some() || !is_built(statement)) {
        // `get` and `all` are also a map's and a promise's.
        Some(statement) if !runs_sql(machine, node, &statement) => None,
        Some(statement) => {
            machine.deeds.ran_sql = true;
            let unread = statement.template().is_none().then_some(ChangeKind::Unknown);
            Some(statement.templates().filter_map(sql_change).max().or(unread).map(sql_judgement))
        }
        None => {
            machine.deeds.used_orm |= row.returns.is_some() || !row.filter.is_empty();
            Some(match row.does {
                Effect::Read => None,
                Effect::Delete => Some((ChangeKind::Deletes, "deletes a record")),
                Effect::Create | Effect::Update => Some((ChangeKind::Changes, "writes a record")),
            })
        }
    }
}

fn runs_sql(machine: &Machine<impl WithDeeds>, node: &Arc<Foreign>, statement: &Value) -> bool {
    !LISTS.shared_with_sql.has(&node.name())
        || statement.template().is_some_and(sql::reads_as_sql)
        || machine.rows_of::<Sink>(node).any(|row| row.rule == SinkKind::Sql && row.when.is_empty())
}

fn judge_sink(machine: &mut Machine<impl WithDeeds>, node: &Arc<Foreign>, args: &Args) -> Option<Judgement> {
    let runs_program = |row: &Sink| matches!(row.rule, SinkKind::Command | SinkKind::Argument);
    let row = machine
        .rows_of::<Sink>(node)
        .find(|row| !row.assigned && (machine.all_hold(&row.when, args) || (node.imported && runs_program(row))))?;
    let (value, name) = (machine.one(&row.arg, args).unwrap_or_default(), node.name());
    if row.rule == SinkKind::Ssrf && !row.doubtful {
        note_request(machine, node, &value);
    }
    let changes = |what| Some((ChangeKind::Changes, what));
    Some(match row.rule {
        SinkKind::Command | SinkKind::Argument => changes("runs a program with {}"),
        SinkKind::Archive => changes("unpacks an archive with {}"),
        // It may be a piece of a statement, so only what it plainly does counts.
        SinkKind::Sql if value.templates().next().is_some() || by_words(name).is_none() => value
            .templates()
            .filter_map(sql_change)
            .filter(|kind| *kind != ChangeKind::Unknown)
            .max()
            .map(sql_judgement),
        // Code that comes from the request alone does only what the probe puts there.
        SinkKind::Code if value.labels().iter().all(Label::is_input) && !value.labels().is_empty() => {
            value.templates().any(holds_call).then_some((ChangeKind::Changes, "runs code with {}"))
        }
        SinkKind::Code => changes("runs code with {}"),
        SinkKind::Path if WORDS.opening_call.matches(&name) => {
            let is_writing = |mode: &str| mode.len() <= 3 && mode.contains(['w', 'a', 'x', '+']);
            let modes = args.values().filter(|mode| !mode.is_same(&value)).flat_map(Value::texts);
            modes.into_iter().any(|mode| is_writing(&mode)).then_some((ChangeKind::Changes, "opens a file to write"))
        }
        SinkKind::Path if LISTS.harmless.contains(&name) => None,
        SinkKind::Path if WORDS.writing_note.matches(&row.note) => changes("calls {}"),
        SinkKind::Path => by_words(name).map(|kind| (kind, "calls {}")),
        SinkKind::Ssrf if may_post(machine, node, &value, args) => changes("asks another service to act, with {}"),
        SinkKind::Ssrf | SinkKind::Xss | SinkKind::Redirect | SinkKind::Header | SinkKind::Template => None,
        _ => return None,
    })
}

/// Whether an outgoing request is more than a plain `GET` of an address that only reads.
fn may_post(machine: &Machine<impl WithDeeds>, node: &Arc<Foreign>, address: &Value, args: &Args) -> bool {
    let fields = args.values().flat_map(Value::objects).flat_map(|id| &machine.heap.get(id).fields);
    let mut options = args.keywords.iter().chain(fields);
    let is_unsafe = |text: Name| LISTS.unsafe_methods.has(&text.to_ascii_lowercase());
    let has_body = |node: &Arc<Foreign>| {
        node.args.iter().flat_map(|args| &args.keywords).any(|(name, _)| LISTS.request_options.has(name))
    };
    by_words(node.name()).is_some()
        || address.template().is_some_and(|text| by_words(text.into()).is_some())
        || address.foreigns().any(has_body)
        || (LISTS.body_by_position.has(&node.name()) && args.positional.len() > 1)
        || args.positional.iter().flat_map(Value::texts).any(is_unsafe)
        || options.any(|(name, value)| match name.as_str() {
            "method" => value.text().is_none_or(is_unsafe),
            other => LISTS.body_options.has(other),
        })
}

fn judge_by_name(machine: &Machine<impl WithDeeds>, node: &Arc<Foreign>, args: &Args) -> Judgement {
    let (name, receiver, lists) = (node.name(), &args.receiver, &*LISTS);
    if receiver.objects().any(|id| outlives_request(machine, id)) && !node.imported {
        let kind = by_words(name).or(lists.growing.has(&name).then_some(ChangeKind::Changes));
        return kind
            .filter(|_| is_in_handler(machine))
            .map(|kind| (kind, "calls {} on data that outlives the request"));
    }
    let is_sent = |label: &Label| label.is_input() && !label.marks.contains(Marks::GUESSED);
    let is_own_data = !node.imported
        && (receiver.template().is_some() || receiver.objects().any(|id| machine.heap.get(id).is_container()));
    let holder = node.parent.as_ref().map(|parent| parent.name());
    let root = node.chain().last().filter(|root| root.imported && !root.live).map(|root| root.step);
    let notes = &machine.deeds;
    let is_request_data = !receiver.labels().is_empty() && receiver.labels().iter().all(is_sent);
    // A form that was filled from the request is its data too, and can still be saved.
    let stays_in_memory = by_words(name).is_none() || lists.in_memory.contains(&name);
    if ((is_own_data || is_request_data) && stays_in_memory)
        || lists.harmless.contains(&name)
        || holder.is_some_and(|holder| lists.answering.contains(&holder))
        || root.is_some_and(|root| lists.pure.contains(&root))
        // The statements have told what there is to commit.
        || (lists.committing.has(&name) && notes.ran_sql && !notes.used_orm)
        // A handler class writes its answer.
        || (lists.writing_answer.has(&name) && node.live && node.owner.is_some())
    {
        return None;
    }
    if receiver.labels().iter().any(|label| label.marks.contains(Marks::SESSION)) {
        let signs_out = lists.signing_out.has(&name) && is_in_handler(machine);
        return signs_out.then_some((ChangeKind::Changes, "ends the caller's session"));
    }
    if let Some(kind) = by_words(name) {
        // Middleware keeps sessions and counters in ways that bugb cannot tell from stored data.
        let is_plain = is_in_handler(machine) || (kind == ChangeKind::Deletes && root.is_some() && !node.live);
        return Some((if is_plain { kind } else { ChangeKind::Unknown }, "calls {}"));
    }
    let reads = words::words(&name).first().is_some_and(|verb| lists.reading.matches(verb));
    // A field holds plain data, while a whole record may have a method that saves it.
    let is_field = |label: &Label| label.source.last_field().is_some() || !label.is_raw();
    let is_data = receiver.labels().iter().any(|label| !label.marks.contains(Marks::GUESSED) && is_field(label));
    let is_known = reads || is_data || !node.states.is_empty() || name.starts_with(char::is_uppercase);
    (!is_known).then_some((ChangeKind::Unknown, "calls {}, which bugb knows nothing of"))
}

fn by_words(name: Name) -> Option<ChangeKind> {
    [(&LISTS.deleting, ChangeKind::Deletes), (&LISTS.changing, ChangeKind::Changes)]
        .into_iter()
        .find_map(|(list, kind)| list.matches(&name).then_some(kind))
}

fn holds_call(code: &str) -> bool {
    code.match_indices('(').any(|(at, _)| code[..at].ends_with(char::is_alphanumeric))
}

fn sql_judgement(kind: ChangeKind) -> (ChangeKind, &'static str) {
    let what = match kind {
        ChangeKind::Unknown => "runs SQL whose text bugb cannot read",
        ChangeKind::Changes => "runs SQL that writes",
        ChangeKind::Deletes => "runs SQL that deletes",
    };
    (kind, what)
}

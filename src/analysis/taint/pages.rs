//! The data that a page shows, and the places in a page where escaping does not make it safe.

use super::state::WithTaint;
use crate::analysis::domain::heap::Kind;
use crate::analysis::domain::label::{Event, Label, Marks};
use crate::analysis::domain::value::{Args, Foreign, Shape, Value};
use crate::analysis::facts::PageData;
use crate::analysis::interp::Machine;
use crate::analysis::words::{self, WORDS};
use crate::rules::models::SinkKind;
use crate::rules::models::rows::{InputKind, PagePlace, Sink};
use crate::syntax::ir::Name;

/// In a page's run, a field that is named like a person's text, of a value that bugb knows nothing of.
pub(super) fn unseen_text(machine: &Machine<impl WithTaint>, holder: &Value, name: Name, found: Value) -> Value {
    let is_made = |node: &std::sync::Arc<Foreign>| node.chain().any(|step| step.args.is_some());
    let is_data = |shape: &Shape| match shape {
        // A library's constant, or a setting that another script leaves, is the project's own text.
        Shape::Foreign(node) if node.imported => {
            is_made(node) && node.chain().all(|step| !WORDS.no_page_data.has(&step.step))
        }
        Shape::Foreign(node) => node.chain().all(|step| !WORDS.no_page_data.has(&step.step)),
        _ => false,
    };
    if !found.labels().is_empty()
        || found.shapes().is_empty()
        || !found.shapes().iter().all(is_data)
        || !words::names_text(&name)
    {
        return found;
    }
    // Of the project's own objects, only a model's instance has fields that someone else fills.
    let is_own = holder.shapes().iter().any(|shape| match shape {
        Shape::Object(id) => {
            let object = machine.heap.get(*id);
            !matches!(object.kind, Kind::Plain) || object.parents.is_empty()
        }
        Shape::Typed(of) => machine.class_info(of).is_none_or(|(_, info)| !info.syntax.is_structural),
        Shape::Constant(_) | Shape::Foreign(_) => false,
        _ => true,
    });
    let is_column =
        machine.class_info(holder).is_none() && found.foreigns().any(|node| WORDS.free_text_column.has(&node.name()));
    if is_own && !is_column {
        return found;
    }
    let named = holder.foreigns().next().map(|node| node.name());
    let holder =
        named.unwrap_or_else(|| if holder.shapes().is_empty() { WORDS.unnamed_reply } else { Name::default() });
    found.with_labels([PageData::label("", holder, name, machine.here())])
}

/// The labels of a value that can do harm at this place in a page.
pub(super) fn in_place(machine: &Machine<impl WithTaint>, place: Option<PagePlace>, value: &Value) -> Vec<Label> {
    let chooses_scheme = |label: &Label| {
        // The page's own address, and its path, start as the page's does.
        let is_own_address = label.source.input() == Some(InputKind::Url)
            && label.source.last_field().is_none()
            && !label.marks.contains(Marks::PART);
        let is_tested = (label.cleared | label.doubted).has(SinkKind::Redirect);
        !label.marks.contains(Marks::NOT_FIRST) && !is_tested && !is_own_address
    };
    let mut labels = machine.with_checks(value.clone(), &machine.known).labels().to_vec();
    // Nearly all that is put in such a place is harmless, so a guess at where it comes from is not worth a question.
    labels.retain(|label| !label.marks.contains(Marks::GUESSED) || machine.taint.exposure.alone);
    labels.retain(|label| match place {
        Some(PagePlace::Link) => chooses_scheme(label),
        Some(PagePlace::Selector) => !label.marks.contains(Marks::NOT_FIRST),
        Some(PagePlace::Script) | None => true,
    });
    labels
}

/// Whether the browser acts on what is assigned to this member, as on `location.href` or `innerHTML`. The assignment is
/// the sink, so code that reads the member later adds no flaw.
pub(super) fn browser_consumes(machine: &Machine<impl WithTaint>, holder: &Foreign, name: Name) -> bool {
    let library = machine.library();
    let states = library.step(&holder.states, name);
    let states = if states.is_empty() { library.step_unknown(name) } else { states };
    !holder.live && !machine.is_python() && library.rows::<Sink>(&states).any(|row| row.assigned)
}

/// The labels of a value that is read as HTML. Encoding it as JSON leaves its tags as they are.
pub(super) fn as_markup(value: &Value, adds_tags: bool) -> Vec<Label> {
    let is_json = value.foreigns().any(|node| node.args.is_some() && WORDS.json_call.has(&node.name()));
    let mut labels = value.labels().to_vec();
    labels.iter_mut().filter(|_| adds_tags).for_each(|label| label.marks |= Marks::IN_MARKUP);
    for label in labels.iter_mut().filter(|_| is_json) {
        let checks = label.events().filter(|it| matches!(it.event, Event::Checked(kinds) if kinds.has(SinkKind::Xss)));
        if checks.count() == 1 {
            label.doubted = label.doubted - SinkKind::Xss.into();
        }
    }
    labels
}

/// Whether a replacement puts tags into a page's text.
pub(super) fn has_tags(machine: &mut Machine<impl WithTaint>, replacement: &Value) -> bool {
    let inserted = match replacement.is_function() && machine.journal.is_page {
        true => machine.aside(|machine| machine.call_back(replacement, &Args::default())),
        false => replacement.clone(),
    };
    inserted.template().is_some_and(words::has_tag)
}

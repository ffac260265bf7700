//! Text that a page writes as HTML, and whose writer bugb has not found. It goes by what the code takes the value for.

use std::cell::OnceCell;

use super::describe::{self, Trace};
use super::entry::Entry;
use super::flow_doubts::sink_phrase;
use super::flows::finish;
use crate::analysis::DoubtKind;
use crate::analysis::domain::label::{Marks, UnitId, activations};
use crate::analysis::facts::{EDITED, Flow, PageData};
use crate::analysis::output::{Confidence, EntryKind, Flaw, Input, InputKind};
use crate::analysis::program::Program;
use crate::analysis::program::project::FileRole;
use crate::analysis::words::{self, WORDS};
use crate::syntax::ir::Name;

/// Why the value should not be read as HTML.
#[derive(Clone, Copy, PartialEq)]
enum Sign {
    /// The same component lets people edit it.
    Edited,
    /// Code that puts a name or a message between tags takes it for text.
    InMarkup,
    /// A record's name is never meant as HTML.
    Named,
    /// It is only worth a question. The search from a new sink cannot ask it, since the sink is in another file.
    HandedOn,
}

pub(super) struct Texts<'a, 'e> {
    program: &'a Program<'a>,
    entries: &'e [Entry<'e>],
    has_server: OnceCell<bool>,
}

/// The file whose own code brings the value to the sink.
pub(super) fn feeding_file(program: &Program, flow: &Flow) -> UnitId {
    let mut callers = activations(&flow.at.stack).map(|call| call.callee.unit);
    let template = callers.find(|unit| program.unit(*unit).dialect.is_template());
    template.or_else(|| Some(flow.label.events().last()?.at.site.function.unit)).unwrap_or(flow.at.site.function.unit)
}

fn data_of(flow: &Flow) -> Option<PageData> {
    let of_record = || Some(PageData { request: "", holder: Name::default(), field: flow.label.source.last_field()? });
    PageData::of(&flow.label.source).or_else(of_record).filter(|_| flow.place.is_none())
}

impl<'a, 'e> Texts<'a, 'e> {
    pub fn new(program: &'a Program<'a>, entries: &'e [Entry<'e>]) -> Self {
        Self { program, entries, has_server: OnceCell::new() }
    }

    /// A site that only shows its own files has no other people's text.
    fn may_be_others(&self, data: &PageData) -> bool {
        let has_server = || {
            let own = self.program.project.units.iter().filter(|unit| unit.role == FileRole::Application);
            let is_client = |import: &Name| {
                WORDS.remote_client.has(import) || WORDS.remote_client.has(import.split('/').next().unwrap_or_default())
            };
            self.entries.iter().any(|entry| entry.point.kind != EntryKind::Page && entry.run.seen.reads_input)
                || own.flat_map(|unit| &unit.facts.imports).any(is_client)
        };
        (data.is_fetched() && !data.request.ends_with(".json")) || *self.has_server.get_or_init(has_server)
    }

    fn sign(&self, entry: &Entry, flow: &Flow, data: &PageData) -> Option<Sign> {
        let (holder, field, sink) = (data.holder, data.field, flow.at.site.function);
        if data.request == EDITED {
            return Some(Sign::Edited);
        }
        let is_reply = [&WORDS.reply, &WORDS.failure].iter().any(|list| list.has(&holder.to_ascii_lowercase()));
        let is_own_words = is_reply && WORDS.reply_text.matches(&field);
        if !words::names_text(&field) || is_own_words || WORDS.no_page_data.matches(&holder) {
            return None;
        }
        let last = words::words(&field).pop().unwrap_or_default();
        let is_of_record = (!holder.is_empty() && !holder.starts_with(['$', '%']) && !WORDS.no_record.matches(&holder))
            || flow.label.source.record().is_some();
        let is_in_page = || !self.program.function(sink).body().directives.iter().any(|it| *it == "no tags");
        let feeder = feeding_file(self.program, flow);
        let is_handed_on = feeder != sink.unit && self.program.unit(feeder).dialect.is_markup();
        match () {
            () if entry.point.kind != EntryKind::Page => is_handed_on.then_some(Sign::HandedOn),
            () if words::has_tag(&flow.text) || flow.label.marks.contains(Marks::IN_MARKUP) => Some(Sign::InMarkup),
            () if WORDS.name_field.has(&last) && is_of_record && is_in_page() => Some(Sign::Named),
            () => is_handed_on.then_some(Sign::HandedOn),
        }
    }

    /// `is_escaped` tells whether a route escapes such a field before the page gets it.
    pub fn flaw(&self, entry: &Entry, flow: &Flow, is_escaped: impl Fn(&PageData) -> bool) -> Option<Flaw> {
        let data = data_of(flow)?;
        let sign = self.sign(entry, flow, &data).filter(|_| self.may_be_others(&data) && !is_escaped(&data))?;
        let (field, sink) = (data.field, sink_phrase(&flow.note));
        let origin = match () {
            () if sign == Sign::Edited => "what this component lets people edit",
            () if data.is_fetched() => "what the page fetches",
            () if flow.label.source.record().is_some() => "a stored record",
            () => "data whose origin bugb does not see",
        };
        let mut trace = Trace::new(self.program, &entry.point);
        trace.follow(&flow.label, format!("the field {field} of {origin}"), Some(flow.kind));
        let happens = match sign {
            Sign::Edited => format!("the field {field}, which this component lets people edit, reaches {sink}"),
            Sign::InMarkup => format!("the field {field} is made part of markup without escaping, and reaches {sink}"),
            Sign::Named => format!("the field {field} holds plain text, and reaches {sink}"),
            Sign::HandedOn => {
                format!("the field {field}, which {} hands on, reaches {sink}", feeding_file(self.program, flow).0)
            }
        };
        let input = Input { kind: InputKind::Stored, fields: Vec::new() };
        let flaw = finish(self.program, &entry.point, flow, input, trace, Confidence::High);
        let flaw = Flaw { message: describe::sentence(&happens), ..flaw };
        Some(match sign {
            Sign::HandedOn => flaw.doubted(DoubtKind::Origin, format!("{happens}; bugb cannot tell who writes it")),
            _ => flaw,
        })
    }
}

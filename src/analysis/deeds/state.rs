//! What a run has been seen to read and to change.

use crate::analysis::domain::label::{FunctionRef, Origin, Site, Source, activations};
use crate::analysis::domain::value::Value;
use crate::analysis::facts::{Access, Seen, is_chosen_input, normal_name};
use crate::analysis::interp::Parts;
use crate::analysis::limits::Limit;
use crate::analysis::output::{Change, ChangeKind, Conduct, Input, RecordUse};
use crate::analysis::program::Program;
use crate::analysis::surface::{Contacts, Service, Table};
use crate::rules::models::access::{Effect, GuardKind};
use crate::syntax::ir::Name;

pub trait WithDeeds: Parts<Deeds = Deeds> {}

const MAX_INPUTS: usize = Limit::ProbeFields.most();

#[derive(Clone, Copy)]
pub(super) struct Deed {
    pub(super) kind: ChangeKind,
    /// A sentence, in which `{}` stands for `name`.
    pub(super) what: &'static str,
    pub(super) name: Name,
    pub(super) site: Site,
}

#[derive(Clone, Default)]
pub struct Deeds {
    pub(super) inputs: Vec<Source>,
    pub(super) worst: Option<Deed>,
    pub(super) worst_by_get: Option<Deed>,
    /// The project's functions that a limit kept the run out of.
    pub(super) skipped: Vec<(FunctionRef, Site)>,
    /// No `GET` takes the path being followed.
    pub(super) past_get: bool,
    /// The branch that a `GET` takes has just returned.
    pub(super) get_returned: bool,
    pub(super) ran_sql: bool,
    pub(super) used_orm: bool,
    pub(super) services: Vec<Service>,
}

impl Deeds {
    pub fn note_fields(&mut self, value: &Value) {
        for label in value.labels().iter().filter(|label| label.is_input() && label.is_raw()) {
            if label.source.last_field().is_some()
                && self.inputs.len() < MAX_INPUTS
                && !self.inputs.contains(&label.source)
            {
                self.inputs.push(label.source);
            }
        }
    }

    pub fn ids(&self) -> Vec<Source> {
        self.inputs.iter().copied().filter(is_chosen_input).collect()
    }

    pub(super) fn add(&mut self, deed: Deed) {
        let by_get = (!self.past_get).then_some(&mut self.worst_by_get);
        for worst in [&mut self.worst].into_iter().chain(by_get) {
            if worst.is_none_or(|worst| worst.kind < deed.kind) {
                *worst = Some(deed);
            }
        }
    }

    /// `unread` is the handler, if the run never entered it.
    pub fn conduct(&self, program: &Program, seen: &Seen, unread: Option<Site>) -> Conduct {
        let mut notes = Self { past_get: false, ..self.clone() };
        let unknown = |what, name, site| Deed { kind: ChangeKind::Unknown, what, name, site };
        if let Some(handler) = unread {
            notes.add(unknown("is code that bugb cannot read", Name::default(), handler));
        }
        if let Some((function, site)) = self.skipped.iter().find(|(it, _)| !seen.called.contains(it)) {
            notes.add(unknown("calls {}, which bugb did not follow", program.function(*function).header.name, *site));
        }
        let change = |deed: Deed| Change {
            kind: deed.kind,
            what: deed.what.replace("{}", &deed.name),
            place: program.place(deed.site),
        };
        let is_outer = |source: &&Source| notes.inputs.iter().any(|inner| inner != *source && source.covers(inner));
        let records = seen.accesses.iter().filter(|access| access.in_handler).filter_map(|access| {
            let fields = access.filter.iter().chain(&access.data);
            let fields =
                fields.filter_map(|(column, label)| Some((column.map(|it| it.to_string()), input(&label.source)?)));
            // A record whose fields are assigned is saved by a later commit.
            let is_assigned = access.effect == Effect::Read && !access.data.is_empty() && notes.worst.is_some();
            Some(RecordUse {
                resource: normal_name(&access.resource?),
                effect: if is_assigned { Effect::Update } else { access.effect },
                fields: fields.collect(),
                by_caller: access.filter.iter().any(|(_, label)| label.source.origin == Origin::Identity),
            })
        });
        Conduct {
            inputs: notes.inputs.iter().filter(|source| !is_outer(source)).filter_map(input).collect(),
            records: records.collect(),
            change: notes.worst.map(change),
            change_by_get: notes.worst_by_get.map(change),
            contacts: self.contacts(seen),
        }
    }

    /// For an entry point that is never probed.
    pub fn contacts_alone(&self, seen: &Seen) -> Conduct {
        Conduct { contacts: self.contacts(seen), ..Conduct::default() }
    }

    fn contacts(&self, seen: &Seen) -> Contacts {
        let own = || seen.accesses.iter().filter(|access| access.in_handler && !access.guessed);
        // To look up who is calling is no part of a handler's work.
        let signing_in = seen.hurdles.iter().filter(|it| !it.is_layer && it.kind == Some(GuardKind::Authentication));
        let signing_in: Vec<FunctionRef> = signing_in.filter_map(|it| it.function).collect();
        let is_work = |it: &&Access| {
            signing_in.is_empty() || !activations(&it.at.stack).any(|call| signing_in.contains(&call.callee))
        };
        let tables = own().filter(is_work).filter_map(|access| {
            let effect = if access.is_assigned { Effect::Update } else { access.effect };
            access.resource.map(|name| (name, effect))
        });
        let table = |(name, effect): (Name, Effect)| Table { key: normal_name(&name), name, effect };
        let sites = own().map(|access| access.at.site).chain(seen.flows.iter().map(|flow| flow.at.site));
        Contacts {
            tables: sorted(tables).into_iter().map(table).collect(),
            services: sorted(self.services.iter().copied()),
            files: sorted(sites.map(|site| site.function.unit.0)),
        }
    }
}

fn sorted<T: Ord + std::hash::Hash>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items.collect::<rustc_hash::FxHashSet<T>>());
    items.sort_unstable();
    items
}

fn input(source: &Source) -> Option<Input> {
    Some(Input { kind: source.input()?, fields: source.fields().map(|field| field.to_string()).collect() })
}

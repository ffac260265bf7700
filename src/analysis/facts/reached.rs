//! The sinks, the stored records and the neglected guards that a run reached.

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::analysis::domain::known::{Guards, Passed};
use crate::analysis::domain::label::{Event, FunctionRef, Label, Moment, Origin, Site, Source};
use crate::analysis::words;
use crate::rules::models::access::Effect;
use crate::rules::models::rows::InputKind;
use crate::rules::models::{Kinds, SinkKind};
use crate::syntax::ir::Name;

/// A labelled value at a sink. Harmless ones are kept, so that a lost check can be noticed.
#[derive(Clone, Serialize, Deserialize)]
pub struct Flow {
    pub kind: SinkKind,
    pub label: Label,
    pub at: Moment,
    /// Where in a page it goes, if that is a place where escaping is not enough.
    pub place: Option<crate::rules::models::rows::PagePlace>,
    pub callee: Name,
    /// The module that the callee comes from, where that is known.
    pub library: Option<Name>,
    pub note: String,
    /// The constant text around the value.
    pub text: String,
    pub doubtful: bool,
    pub guards: Guards,
    /// The tests that bear on it, and that the path had passed.
    pub checks_in_force: Vec<Site>,
    /// The branches on this input that decide whether it gets here, whatever they prove.
    pub conditions: Vec<Site>,
    /// Only the reserve for the caller and for records reached it.
    pub is_far: bool,
}

impl Flow {
    /// The checks and sanitisers that bear on it, latest first.
    pub fn checks(&self) -> Vec<Site> {
        let passed =
            self.label.events().filter(|it| matches!(it.event, Event::Checked(kinds) if bears_on(kinds, self.kind)));
        let mut seen = FxHashSet::default();
        passed
            .map(|trail| trail.at.site)
            .chain(self.checks_in_force.iter().copied())
            .filter(|site| seen.insert(*site))
            .collect()
    }
}

/// Whether a check for these kinds of sink says anything about this one.
pub fn bears_on(kinds: Kinds, kind: SinkKind) -> bool {
    kinds.has(kind) || (kind == SinkKind::Path && !(kinds & Kinds::PATHS).is_empty())
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Access {
    /// As the code names it. `None` when it could not be told.
    pub resource: Option<Name>,
    pub effect: Effect,
    pub at: Moment,
    /// What chooses the rows, with the column where that is known.
    pub filter: Vec<(Option<Name>, Label)>,
    pub data: Vec<(Option<Name>, Label)>,
    /// The guards in force at its first change, or else where it began.
    pub guards: Guards,
    /// It was reached through a call that only its name resolves.
    pub guessed: bool,
    /// It only counts the rows.
    pub counts: bool,
    /// It was made by the handler, and not by middleware.
    pub in_handler: bool,
    /// As for a [`Flow`].
    pub is_far: bool,
    /// The query or a test asks whether the row is published.
    pub asks_if_published: bool,
    /// The roles that its filter asks of the row.
    pub role: Option<Name>,
    /// The code reads a password or a key of the row.
    pub shows_secret: bool,
    /// Where a field of the row is compared with the caller before it is changed, whatever comes of it.
    pub compared_at: Option<Site>,
    /// Its filter names the owner's column, with a value that bugb lost track of.
    pub names_owner: bool,
    /// Its rows were given, with the caller, to a call that is not followed.
    pub is_handed_on: bool,
    /// A field of the loaded row was assigned, which the next commit stores.
    pub is_assigned: bool,
    pub form: Option<Box<Form>>,
}

/// A form, a serializer or a schema that fills a record from the request.
#[derive(Clone, Serialize, Deserialize)]
pub struct Form {
    /// `None` if it takes every field of the model.
    pub listed: Option<Vec<Name>>,
    /// The fields that it leaves out, only shows, or validates by a method of their own.
    pub closed: Vec<Name>,
    pub methods: Vec<FunctionRef>,
    pub input: Label,
    /// Where it lists its fields.
    pub at: Site,
}

impl Access {
    pub fn is_limited_to_caller(&self) -> bool {
        self.filter.iter().any(|(_, label)| label.source.origin == Origin::Identity)
    }

    pub fn keys(&self) -> impl Iterator<Item = Source> + '_ {
        self.filter.iter().map(|(_, label)| label.source).filter(|source| source.input().is_some())
    }
}

/// An id from the request, or a record that one leads to.
pub fn is_chosen(accesses: &[Access], source: &Source, depth: u32) -> bool {
    match source.record() {
        Some(record) => {
            let mut filter = accesses[record as usize].filter.iter();
            depth > 0 && filter.any(|(_, label)| is_chosen(accesses, &label.source, depth - 1))
        }
        None => is_chosen_input(source),
    }
}

pub fn is_chosen_input(source: &Source) -> bool {
    source.input() == Some(InputKind::Path)
        || source.input().and(source.last_field()).is_some_and(|name| words::names_key(&name))
}

/// The ids from the request that a source is, or that chose it.
pub fn ids_behind(accesses: &[Access], source: &Source, depth: u32, ids: &mut Vec<Source>) {
    match source.record() {
        Some(record) if depth > 0 => {
            let filter = accesses[record as usize].filter.iter().filter(|(_, it)| it.source.record() != Some(record));
            filter.for_each(|(_, label)| ids_behind(accesses, &label.source, depth - 1, ids));
        }
        None if !ids.contains(source) && is_chosen_input(source) => ids.push(*source),
        _ => {}
    }
}

/// An id that is checked on one side of a branch which the caller chooses, and is used after both.
#[derive(Clone, Serialize, Deserialize)]
pub struct Detour {
    pub id: Source,
    pub branch: Site,
    pub used: Moment,
}

/// A guard that was computed and then had no say.
#[derive(Clone, Serialize, Deserialize)]
pub struct Neglected {
    pub how: Neglect,
    pub at: Moment,
    pub guard: Option<Passed>,
    /// How many accesses and effects came before it.
    pub after: usize,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Neglect {
    Ignored,
    NotAwaited,
    CarriesOn,
    /// It is declared where the framework does not look. `Misplaced` says how.
    NeverRuns(Misplaced),
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Misplaced {
    /// A decorator stands above the one that declares the route.
    AboveRoute,
    /// Middleware is listed after the function that answers.
    AfterHandler,
    /// A mixin is listed after the view's base class.
    AfterBase,
    /// A function that makes a guard is given, and not the guard.
    FactoryUncalled,
    /// No guard of the route reads the mark.
    MarkUnread,
    /// The view's base class does not read the attribute or the decorator.
    OtherFramework,
}

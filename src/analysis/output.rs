//! What the analysis of one snapshot yields. It holds no key, annotation or decision.

use serde::{Deserialize, Serialize};

use super::doubt::Doubt;
use super::newcomer::Newcomer;
use super::passage::{Passage, Weight};
pub use crate::rules::models::access::{Effect as RecordEffect, GuardKind};
pub use crate::rules::models::routing::EntryKind;
pub use crate::rules::models::rows::InputKind;
use crate::syntax::ir::Span;

/// The framework of an entry point that is known only by the form of its registration.
pub const UNKNOWN_FRAMEWORK: &str = "unknown";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Analysis {
    pub entry_points: Vec<EntryPoint>,
    pub flaws: Vec<Flaw>,
    /// Functions where a limit cut the analysis short, and which limit.
    pub limits: Vec<(Place, String)>,
    /// The functions in which those limits were met, or that they kept a run out of.
    pub limits_met: Vec<(Place, String)>,
    /// The flaws of the lesser classes, which only a whole scan reports.
    pub lesser: Vec<Flaw>,
    pub unseen: super::Unseen,
    /// One for each entry point.
    pub(super) postures: Vec<Posture>,
    /// Each input that reaches a sink, with the defences on its way.
    pub(super) passages: Vec<Passage>,
    /// The checks that keep an access from being a flaw.
    pub(super) protections: Vec<Protection>,
    /// Flaws short of high confidence. A base in which they were better protected makes them certain.
    pub(super) suspects: Vec<(Flaw, Strength)>,
    pub(super) judged: super::judged::Judged,
    /// Flaws that are raised only on the change that adds them.
    pub(super) newcomers: Vec<Newcomer>,
}

impl Analysis {
    /// Whether the entry points already settle a flaw that was found in one function: they stop it as new, or all protect it.
    pub fn accounts_for(&self, flaw: &Flaw, traced: &[Flaw], bases: &[&Self]) -> bool {
        let is_here = |other: &&Flaw| {
            other.rule == flaw.rule
                && other.trace.iter().any(|step| step.role == StepRole::Sink && step.place == flaw.place)
        };
        // A removal that follows no value is known only by its function.
        let is_inside = |place: &Place| {
            let function = &flaw.entry.handler;
            flaw.input.is_none()
                && place.path == function.path
                && (function.span.line..=function.span.end_line).contains(&place.span.line)
        };
        let is_checked = |it: &&Passage| it.is_proven || it.defences.iter().any(|own| own.weight == Weight::Check);
        let flows = self.passages.iter().filter(is_checked).map(|it| (it.rule.as_str(), &it.place));
        let mut protected = flows.chain(self.protections.iter().map(|it| (it.rule.as_str(), &it.sink)));
        let is_protected = protected.any(|(rule, sink)| rule == flaw.rule && (*sink == flaw.place || is_inside(sink)));
        let passes_through = |other: &&Flaw| {
            (other.rule == flaw.rule || (other.is_about_access() && flaw.is_about_access()))
                && (is_inside(&other.entry.handler) || other.trace.iter().any(|step| is_inside(&step.place)))
        };
        let is_near = |other: &&Flaw| is_here(other) || passes_through(other);
        let is_open = self.suspects.iter().map(|(suspect, _)| suspect).chain(traced).any(|other| is_near(&other));
        let is_stopped = traced
            .iter()
            .filter(is_near)
            .any(|other| other.confidence == Confidence::High && !bases.iter().any(|base| base.was_certain_of(other)));
        let is_asked = flaw.confidence < Confidence::High && traced.iter().any(|other| is_near(&other));
        is_stopped || is_asked || (is_protected && !is_open)
    }

    pub(super) fn was_certain_of(&self, flaw: &Flaw) -> bool {
        self.flaws.iter().any(|old| old.confidence == Confidence::High && old.is_like(flaw))
    }

    /// Whether some route tests a permission in a way that none did in the base.
    pub fn has_new_permission_test(&self, base: &Self) -> bool {
        let permissions = |analysis: &'_ Self| -> std::collections::BTreeSet<String> {
            let guards = analysis.entry_points.iter().flat_map(|point| &point.guards);
            guards.filter(|guard| guard.kind != GuardKind::Authentication).map(|guard| guard.digest.clone()).collect()
        };
        !permissions(self).is_subset(&permissions(base))
    }

    /// The entry points that are marked `@public-route`.
    pub fn public_routes(&self) -> impl Iterator<Item = &EntryPoint> {
        self.routes().filter(|(_, posture)| posture.public).map(|(point, _)| point)
    }

    pub(super) fn routes(&self) -> impl Iterator<Item = (&EntryPoint, &Posture)> {
        self.entry_points.iter().zip(&self.postures)
    }
}

/// What decides whether an entry point's guards can be compared with a base's.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Posture {
    /// Its handler was followed to its end.
    pub followed: bool,
    /// The handler is the project's own code, and not a library's.
    pub has_code: bool,
    pub public: bool,
    /// Digests of the calls that a limit cut off, in order, and of those without which each guard's test is not seen.
    pub cut: Vec<u64>,
    pub needs: Vec<(Span, u64)>,
    /// One of its queries is limited to the caller's records.
    pub scoped: bool,
    pub opaque: Vec<String>,
    /// The files whose guards answer with an object, such as `{ status: "denied" }`, which bugb may fail to read.
    pub unread: Vec<String>,
    /// How many accesses and sinks it reaches.
    pub work: usize,
    /// Digests of the kinds of work that it is there for, in order.
    pub deeds: Vec<u64>,
    /// What the handler calls, if bugb sees no work in it.
    pub calls: Vec<String>,
    /// The fields of the request that its work uses.
    pub keys: Vec<String>,
    /// Those of them that it ties to the caller, and a flaw for each that the caller can get used unchecked.
    pub checked: Vec<String>,
    pub detours: Vec<Flaw>,
    pub listings: Vec<Listing>,
    /// A digest of the handler's own code.
    pub code: u64,
    pub obstacles: Vec<Obstacle>,
    /// As in `Seen`.
    pub gates: Vec<String>,
    pub denials: usize,
    pub exemption: Exemption,
    /// It looks up or stores a password, a token or a code from the request.
    pub signs_in: bool,
}

/// A query of the handler's that no id from the request narrows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Listing {
    pub resource: String,
    /// `None` if something that bugb cannot judge may keep it to the caller's rows.
    pub is_callers: Option<bool>,
    pub at: Place,
}

/// A run's `Hurdle`, in the terms by which two snapshots can be compared.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Obstacle {
    pub name: String,
    pub label: String,
    pub manner: Manner,
    /// The fields of the request that lead to what it is given.
    pub keys: Vec<String>,
    /// Of the route's guards that lie in it.
    pub digests: Vec<String>,
    pub at: Place,
    pub function: Option<Place>,
}

impl std::ops::Deref for Obstacle {
    type Target = Manner;

    fn deref(&self) -> &Manner {
        &self.manner
    }
}

/// How a layer or a call can turn the caller away.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Manner {
    pub basis: Basis,
    /// The strongest thing that it asks, if that is known.
    pub kind: Option<GuardKind>,
    pub answer: Answer,
    /// It is middleware, a decorator, a wrapper, a dependency or a permission class, and no plain call.
    pub is_layer: bool,
    /// It is not inside another hurdle.
    pub is_outermost: bool,
    /// It is called on one side of a branch.
    pub is_conditional: bool,
    /// The handler has already changed something.
    pub is_late: bool,
    /// It refuses only those who are not signed in.
    pub only_signs_in: bool,
}

impl Manner {
    pub fn is_sure(&self) -> bool {
        self.basis >= Basis::Named && self.answer == Answer::Heeded
    }
}

/// Why something is taken for a hurdle, from the weakest ground up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Basis {
    /// It cannot be read, it is given the request or the caller, and its name says nothing.
    Unread,
    /// It cannot be read, and is named like a guard.
    Named,
    /// It can turn the caller away, by a test that bugb does not understand.
    Refuses,
    /// It holds a guard.
    Guards,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Answer {
    Heeded,
    /// Its result is dropped, or its error is caught and the code goes on.
    Ignored,
    NotAwaited,
}

/// Whether middleware tests the request's path, as one that exempts some routes does, and whether bugb could answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) enum Exemption {
    #[default]
    None,
    Clear,
    Unclear,
}

/// How well an access is protected: whether it is tied to the caller, and else how many checks it has passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Strength {
    Checks(usize),
    Proven,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Protection {
    pub entry: String,
    pub rule: String,
    pub source_shape: String,
    pub sink_shape: String,
    pub sink: Place,
    pub strength: Strength,
    pub check: Place,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Place {
    pub path: String,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Confidence {
    Low,
    Medium,
    High,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EntryPoint {
    pub kind: EntryKind,
    pub framework: String,
    /// `GET`, `ANY`, several as `GET|POST`, or a word such as `EVENT`, `TOOL` or `CLI`.
    pub method: String,
    /// With its mount prefixes, in the framework's own spelling (`/notes/:id`, `/notes/<int:id>`).
    pub route: String,
    /// What keys hold in place of its label, where an earlier release knew less of its path.
    pub keyed_as: Option<String>,
    pub handler_name: String,
    /// The whole handler, from its first decorator.
    pub handler: Place,
    /// The call or decorator that declares the route.
    pub registration: Place,
    pub guards: Vec<Guard>,
    /// Empty but for its contacts, unless it is an HTTP route.
    pub conduct: std::sync::Arc<Conduct>,
}

impl EntryPoint {
    /// Stands in for an entry point where a flaw is found in a function that no known route reaches.
    pub(super) fn of_function(name: String, handler: Place) -> Self {
        Self {
            kind: EntryKind::Function,
            framework: "function".to_owned(),
            method: "CALL".to_owned(),
            route: name.clone(),
            handler_name: name,
            registration: handler.clone(),
            handler,
            guards: Vec::new(),
            keyed_as: None,
            conduct: Default::default(),
        }
    }

    pub fn label(&self) -> String {
        format!("{} {}", self.method, self.route)
    }
}

/// A test of the caller that comes before the effect and stops on denial.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Guard {
    pub kind: GuardKind,
    /// The function, decorator or class that makes the test; the handler's name for a test in its body.
    pub name: String,
    /// The outermost layer or call through which the route passes it, which is the name that its author wrote.
    pub via: String,
    /// The role or permission asked for, or `""` when it is not known.
    pub role: String,
    /// The test itself. For a library's guard, the place where it is applied.
    pub test: Place,
    /// The project function that holds the test, unless that is the handler.
    pub function: Option<Place>,
    /// The decorators, mounts and calls through which this entry point comes to pass it.
    pub applied: Vec<Place>,
    /// A digest of what is tested. It survives moves, renamed variables and reformatting.
    pub digest: String,
    /// The roles and digests that earlier releases may have given the same test, which stored entitlements hold.
    pub earlier: Vec<(String, String)>,
    /// False when some path, such as a setting or an exempt method, goes round it.
    pub on_every_path: bool,
    /// Its answer depends on a stored record, as a permission on one object does.
    pub is_about_record: bool,
}

impl Guard {
    /// The name that a reader of the route would look for.
    pub fn known_as(&self) -> &str {
        if self.via.is_empty() || self.via == "(inline)" { &self.name } else { &self.via }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum StepRole {
    Entry,
    Source,
    /// A call or a return.
    Step,
    /// Where the input becomes part of the text that reaches the sink.
    Built,
    /// A check that was met and judged too weak, or one that the base had.
    Check,
    /// A guard in force.
    Guard,
    /// A sibling route or a schema line that shows what is missing.
    Evidence,
    Sink,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub role: StepRole,
    pub place: Place,
    pub note: String,
    /// The function that holds it, or `None` at module level.
    pub function: Option<Span>,
}

impl Step {
    /// Whether it says that a base had a check or a guard here.
    pub fn tells_of_loss(&self) -> bool {
        self.role == StepRole::Check && self.note.ends_with(LOSS)
    }
}

/// The part of a request that a flaw starts from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Input {
    pub kind: InputKind,
    /// The field and the fields inside it. Empty for the whole part.
    pub fields: Vec<String>,
}

/// A path from an entry point to a sink, or a missing check.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Flaw {
    pub rule: String,
    /// CWEs beyond the rule's own.
    pub also_cwe: Vec<String>,
    pub confidence: Confidence,
    /// What bugb could not show. It counts only below high confidence.
    pub doubt: Option<Doubt>,
    /// The sink; for a missing check, the handler.
    pub place: Place,
    /// One sentence that says what happens.
    pub message: String,
    /// The repair in this project's idiom, when it is more exact than the rule's.
    pub fix: Option<String>,
    pub entry: EntryPoint,
    pub input: Option<Input>,
    /// The guards in force at the sink.
    pub guards: Vec<Guard>,
    pub trace: Vec<Step>,
    /// The source and the sink for the key: no local names, constant text or positions.
    pub source_shape: String,
    pub sink_shape: String,
    /// Tells apart flaws whose shapes are alike, by their functions' names and constant text.
    pub detail: String,
}

impl Flaw {
    pub fn is_about_access(&self) -> bool {
        matches!(self.rule.as_str(), "idor" | "missing-authorization" | "missing-authentication")
    }

    /// The same flow from the same route, in another version of the program.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        (&self.rule, &self.source_shape, &self.sink_shape) == (&other.rule, &other.source_shape, &other.sink_shape)
            && (&self.entry.method, &self.entry.route) == (&other.entry.method, &other.entry.route)
    }
}

pub(super) const LOSS: &str = "no longer protects this";

/// The note of the step that says where a base had a check.
pub(super) fn loss_note(path: &str, line: u32) -> String {
    format!("the check that was at {path}:{line} {LOSS}")
}

/// What an HTTP entry point takes from a request and what it does, for building a probe that harms nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Conduct {
    /// Each field of the request that it reads.
    pub inputs: Vec<Input>,
    pub records: Vec<RecordUse>,
    /// The worst that it may do beyond reading.
    pub change: Option<Change>,
    /// The same, leaving out the branches that a `GET` does not take.
    pub change_by_get: Option<Change>,
    /// Known for every kind of entry point.
    pub contacts: super::surface::Contacts,
}

/// One query of the handler.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordUse {
    /// The table or model, in one spelling for both.
    pub resource: String,
    pub effect: RecordEffect,
    /// The request's fields that choose its rows or are stored, each with its column if that is known.
    pub fields: Vec<(Option<String>, Input)>,
    /// The caller's identity chooses its rows.
    pub by_caller: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub kind: ChangeKind,
    /// What the code does, such as `calls os.remove`.
    pub what: String,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum ChangeKind {
    /// bugb cannot tell what the code does.
    Unknown,
    Changes,
    Deletes,
}

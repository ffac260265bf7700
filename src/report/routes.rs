//! The access matrix: every entry point with its guards, and what a change does to them.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::effect::Effect;
use super::json::{Entry, GuardInForce, VERSION};
use super::summary::gap_location;
use crate::analysis::{EntryPoint, Guard, GuardKind};
use crate::pipeline::{Coverage, Outcome};
use crate::records::reports::TOOL;
use crate::text::{self, DOUBTFUL, count, shown, table};

pub(super) const HEADS: [&str; 6] = ["METHOD", "PATH", "HANDLER", "AUTHENTICATION", "ROLE", "OBJECT CHECK"];

/// In the order of the columns.
const KINDS: [(GuardKind, &str); 3] =
    [(GuardKind::Authentication, "authentication"), (GuardKind::Role, "role"), (GuardKind::Object, "object check")];

pub struct Matrix<'a> {
    /// By route, then method.
    pub(super) entries: Vec<&'a EntryPoint>,
    /// `None` when there is no base.
    pub(super) changes: Option<Vec<Pair<'a>>>,
    coverage: &'a Coverage,
}

/// An entry point that a change adds, removes or guards differently.
#[derive(Clone, Copy)]
pub(super) enum Pair<'a> {
    Added(&'a EntryPoint),
    Removed(&'a EntryPoint),
    Changed { before: &'a EntryPoint, after: &'a EntryPoint },
}

/// The output of `bugb routes --format json`.
#[derive(Serialize, JsonSchema)]
pub struct Routes<'a> {
    #[schemars(extend("const" = VERSION))]
    version: u32,
    #[schemars(extend("const" = TOOL))]
    tool: &'static str,
    routes: Vec<Route<'a>>,
    /// `null` when no change is named.
    changes: Option<Vec<RouteChange<'a>>>,
    coverage: &'a Coverage,
}

#[derive(Serialize, JsonSchema)]
struct Route<'a> {
    #[serde(flatten)]
    entry: Entry<'a>,
    effect: Effect,
    authentication: Vec<GuardInForce<'a>>,
    role: Vec<GuardInForce<'a>>,
    object_check: Vec<GuardInForce<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct RouteChange<'a> {
    #[schemars(extend("enum" = ["added", "removed", "changed"]))]
    change: &'static str,
    /// The kinds of guard that it had on every path and no longer has.
    lost: Vec<GuardKind>,
    before: Option<Route<'a>>,
    after: Option<Route<'a>>,
}

impl<'a> Matrix<'a> {
    pub fn new(outcome: &'a Outcome) -> Self {
        let mut entries: Vec<&EntryPoint> = outcome.tip.entry_points.iter().collect();
        entries.sort_by_key(|entry| order(entry));
        let changes = outcome.bases.first().map(|base| changes(&base.entry_points, &entries));
        Self { entries, changes, coverage: &outcome.coverage }
    }

    pub fn json(&self) -> String {
        let change = |pair: &Pair<'a>| {
            let (change, before, after) = match *pair {
                Pair::Added(after) => ("added", None, Some(after)),
                Pair::Removed(before) => ("removed", Some(before), None),
                Pair::Changed { before, after } => ("changed", Some(before), Some(after)),
            };
            let lost = pair.lost().map(|(kind, _)| kind).collect();
            RouteChange { change, lost, before: before.map(Route::of), after: after.map(Route::of) }
        };
        text::json(&Routes {
            version: VERSION,
            tool: TOOL,
            routes: self.entries.iter().map(|entry| Route::of(entry)).collect(),
            changes: self.changes.as_ref().map(|changes| changes.iter().map(change).collect()),
            coverage: self.coverage,
        })
    }

    /// The whole matrix, or with a base, only the rows that differ.
    pub fn text(&self) -> String {
        let total = count(self.entries.len(), "entry point");
        let mut text = match &self.changes {
            None if self.entries.is_empty() => {
                format!(
                    "No entry point in {}. `bugb doctor` shows what bugb cannot see.\n",
                    count(self.coverage.analysed, "file")
                )
            }
            None => {
                let open = self.entries.iter().filter(|entry| entry.guards.is_empty()).count();
                format!(
                    "{}\n{total}, {open} with no guard that bugb can see.\n",
                    table(&HEADS, self.entries.iter().map(|entry| cells(entry)))
                )
            }
            Some(changes) if changes.is_empty() => {
                format!("The change leaves the access matrix as it was ({total}).\n")
            }
            Some(changes) => {
                let rows = changes.iter().map(|pair| [vec![pair.describe()], pair.cells()].concat());
                let rows = table(&[&["CHANGE"], &HEADS[..]].concat(), rows);
                format!("{rows}\n{} to the access matrix, which now has {total}.\n", count(changes.len(), "change"))
            }
        };
        for gap in self.coverage.blind_spots() {
            text +=
                &format!("{DOUBTFUL}not analysed{DOUBTFUL:#}: {}: {}\n", shown(&gap_location(gap)), shown(&gap.reason));
        }
        text
    }
}

impl<'a> Route<'a> {
    fn of(entry: &'a EntryPoint) -> Self {
        let [authentication, role, object_check] =
            KINDS.map(|(kind, _)| guards(entry, kind).map(GuardInForce::of).collect());
        Self { entry: Entry::of(entry), effect: Effect::of(entry).0, authentication, role, object_check }
    }
}

impl<'a> Pair<'a> {
    pub(super) fn entry(self) -> &'a EntryPoint {
        match self {
            Self::Added(entry) | Self::Removed(entry) | Self::Changed { after: entry, .. } => entry,
        }
    }

    pub(super) fn lost(self) -> impl Iterator<Item = (GuardKind, &'static str)> {
        let holds = |entry, kind| guards(entry, kind).any(|guard| guard.on_every_path);
        KINDS.into_iter().filter(move |&(kind, _)| {
            matches!(self, Self::Changed { before, after } if holds(before, kind) && !holds(after, kind))
        })
    }

    pub(super) fn describe(self) -> String {
        let lost: Vec<&str> = self.lost().map(|(_, name)| name).collect();
        match self {
            Self::Added(_) => "added".to_owned(),
            Self::Removed(_) => "removed".to_owned(),
            Self::Changed { .. } if lost.is_empty() => "changed".to_owned(),
            Self::Changed { .. } => format!("loses {}", lost.join(", ")),
        }
    }

    pub(super) fn cells(self) -> Vec<String> {
        let Self::Changed { before, after } = self else { return cells(self.entry()) };
        let mut row = cells(after);
        for (cell, (kind, _)) in row[HEADS.len() - KINDS.len()..].iter_mut().zip(KINDS) {
            if tests(before, kind) != tests(after, kind) {
                let old = guard_cell(before, kind);
                *cell =
                    if old == *cell { format!("{old} (tests something else)") } else { format!("{cell} (was {old})") };
            }
        }
        row
    }
}

fn order(entry: &EntryPoint) -> impl Ord + use<'_> {
    (entry.kind, &entry.route, &entry.method, &entry.handler)
}

/// Two applications in one repository may have the same route, so a partner in the same file is taken first.
fn changes<'a>(base: &'a [EntryPoint], tip: &[&'a EntryPoint]) -> Vec<Pair<'a>> {
    let mut unpaired: rustc_hash::FxHashMap<_, Vec<&EntryPoint>> = Default::default();
    let name = |entry: &'a EntryPoint| (entry.kind, &entry.method, &entry.route);
    base.iter().for_each(|entry| unpaired.entry(name(entry)).or_default().push(entry));
    let alike = |a: &EntryPoint, b: &EntryPoint| KINDS.iter().all(|&(kind, _)| tests(a, kind) == tests(b, kind));
    let (mut pairs, mut added) = (Vec::new(), tip.to_vec());
    for (same_file, same_guards) in [(true, true), (true, false), (false, true), (false, false)] {
        added.retain(|&after| {
            let fits = |before: &&EntryPoint| {
                (!same_file || before.handler.path == after.handler.path) && (!same_guards || alike(before, after))
            };
            let partner = unpaired.get_mut(&name(after)).and_then(|all| Some(all.remove(all.iter().position(fits)?)));
            pairs.extend(partner.filter(|_| !same_guards).map(|before| Pair::Changed { before, after }));
            partner.is_none()
        });
    }
    pairs.extend(added.into_iter().map(Pair::Added).chain(unpaired.into_values().flatten().map(Pair::Removed)));
    pairs.sort_by_key(|pair| order(pair.entry()));
    pairs
}

fn guards(entry: &EntryPoint, kind: GuardKind) -> impl Iterator<Item = &Guard> {
    entry.guards.iter().filter(move |guard| guard.kind == kind)
}

/// What the guards test, whatever they are called and wherever they stand.
fn tests(entry: &EntryPoint, kind: GuardKind) -> BTreeSet<(&str, &str, bool)> {
    guards(entry, kind).map(|guard| (guard.digest.as_str(), guard.role.as_str(), guard.on_every_path)).collect()
}

/// One row, under [`HEADS`].
pub(super) fn cells(entry: &EntryPoint) -> Vec<String> {
    let handler = format!("{}:{} {}", entry.handler.path, entry.handler.span.line, entry.handler_name);
    let mut row = vec![entry.method.clone(), entry.route.clone(), handler.trim_end().to_owned()];
    row.extend(KINDS.map(|(kind, _)| guard_cell(entry, kind)));
    row
}

/// An entry point's guards on one line, such as `authentication: login_required; role: admin_only: admin`.
pub fn guards_in_brief(entry: &EntryPoint) -> String {
    let kinds = KINDS.iter().filter(|(kind, _)| guards(entry, *kind).next().is_some());
    let cells: Vec<String> = kinds.map(|&(kind, name)| format!("{name}: {}", guard_cell(entry, kind))).collect();
    if cells.is_empty() { "no guard that bugb can see".to_owned() } else { cells.join("; ") }
}

/// A layer is named once, however many tests it makes.
fn guard_cell(entry: &EntryPoint, kind: GuardKind) -> String {
    let always = || guards(entry, kind).filter(|guard| guard.on_every_path);
    let is_repeat = |guard: &&Guard| match kind {
        // Once the caller is known, a handler's own look at them is not what guards the route.
        GuardKind::Authentication if guard.via.is_empty() => always().any(|other| !other.via.is_empty()),
        _ => {
            !guard.on_every_path
                && always().any(|it| {
                    it.role.eq_ignore_ascii_case(&guard.role)
                        && (it.known_as() == guard.known_as() || !it.role.is_empty())
                })
        }
    };
    let mut names: Vec<String> = Vec::new();
    for name in guards(entry, kind).filter(|guard| !is_repeat(guard)).map(describe) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    if names.is_empty() { "none".to_owned() } else { names.join(", ") }
}

pub(super) fn describe(guard: &Guard) -> String {
    let name = if guard.name.is_empty() { "in the handler" } else { guard.known_as() };
    let role = if guard.role.is_empty() { String::new() } else { format!(": {}", guard.role) };
    format!("{name}{role}{}", if guard.on_every_path { "" } else { " [some paths]" })
}

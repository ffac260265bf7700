//! Pairs each route of the tip with what it was in a base.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::output::{Analysis, EntryPoint, Exemption, Guard, Place, Posture, Step, StepRole};

pub(super) type Route<'r> = (&'r EntryPoint, &'r Posture);

/// One route in a base and at the tip.
#[derive(Clone, Copy)]
pub(super) struct Change<'c> {
    pub old: &'c EntryPoint,
    pub was: &'c Posture,
    pub new: &'c EntryPoint,
    pub now: &'c Posture,
    /// At the tip, it picks a record that nothing ties to the caller.
    pub is_untied: bool,
    /// At the tip, bugb can tell of every route whether middleware exempts it.
    pub are_exemptions_clear: bool,
}

pub(super) struct Pairing<'p> {
    by_path: FxHashMap<(&'p str, &'p str), Vec<Route<'p>>>,
    /// The base's routes whose method and path the tip lacks, by their handler's file and name.
    by_handler: FxHashMap<(&'p str, &'p str), Vec<Route<'p>>>,
    tip: &'p Analysis,
}

fn address(point: &EntryPoint) -> (&str, &str) {
    (&point.method, &point.route)
}

fn handler(point: &EntryPoint) -> (&str, &str) {
    (&point.handler.path, &point.handler_name)
}

impl<'p> Pairing<'p> {
    pub fn new(tip: &'p Analysis, base: &'p Analysis) -> Self {
        let kept: FxHashSet<_> = tip.entry_points.iter().map(address).collect();
        let mut pairing = Self { by_path: FxHashMap::default(), by_handler: FxHashMap::default(), tip };
        for route @ (old, _) in base.routes() {
            pairing.by_path.entry(address(old)).or_default().push(route);
            if !kept.contains(&address(old)) {
                pairing.by_handler.entry(handler(old)).or_default().push(route);
            }
        }
        pairing
    }

    /// Several applications in one repository may have the same route.
    pub fn partners(&self, new: &'p EntryPoint, now: &Posture) -> Vec<Route<'p>> {
        let Some(same_route) = self.by_path.get(&address(new)) else { return self.renamed(new, now) };
        let has_moved = |(old, _): &Route| {
            let stays =
                |it: &EntryPoint| address(it) == address(old) && it.handler.path == old.handler.path && it != new;
            !self.tip.entry_points.iter().any(stays)
        };
        let partners: Vec<_> = same_route.iter().copied().filter(|(old, _)| handler(old) == handler(new)).collect();
        if partners.is_empty() { same_route.iter().copied().filter(has_moved).collect() } else { partners }
    }

    /// For the label of each of the base's routes that was renamed, its label at the tip.
    pub fn new_labels(&self) -> FxHashMap<String, String> {
        let added = self.tip.routes().filter(|(new, _)| !self.by_path.contains_key(&address(new)));
        added
            .flat_map(|(new, now)| self.renamed(new, now).into_iter().map(|(old, _)| (old.label(), new.label())))
            .collect()
    }

    /// A handler with no name is known by its method and by what it does.
    fn renamed(&self, new: &EntryPoint, now: &Posture) -> Vec<Route<'p>> {
        let last = |point: &EntryPoint| point.route.rsplit('/').find(|part| !part.is_empty()).map(str::to_owned);
        let is_same = |(old, was): &Route| {
            let does_the_same = was.deeds == now.deeds && (!now.deeds.is_empty() || last(old) == last(new));
            old.kind == new.kind && (!new.handler_name.is_empty() || (old.method == new.method && does_the_same))
        };
        self.by_handler.get(&handler(new)).into_iter().flatten().copied().filter(is_same).collect()
    }
}

/// Whether two guards test the same thing for the same role.
pub(super) fn is_same_test(first: &Guard, second: &Guard) -> bool {
    first.digest == second.digest && first.role == second.role
}

impl Change<'_> {
    /// Whether a limit now keeps the run from this place. The coverage says so, and the guard may be there still.
    pub fn is_past_limit(&self, place: &Place) -> bool {
        let is_cut = |posture: &Posture, need: &u64| posture.cut.binary_search(need).is_ok();
        let mut needs = self.was.needs.iter().filter(|(span, _)| *span == place.span);
        needs.any(|(_, need)| is_cut(self.now, need) && !is_cut(self.was, need))
    }

    /// Whether the route still does all that it did, so that no guard can have gone with its work.
    pub fn keeps_its_work(&self) -> bool {
        self.was.deeds.iter().all(|deed| self.now.deeds.binary_search(deed).is_ok())
    }

    pub fn may_have_been_exempt(&self) -> Option<String> {
        let is_newly_clear = self.was.exemption == Exemption::Unclear
            && self.now.exemption == Exemption::Clear
            && self.are_exemptions_clear;
        is_newly_clear.then(|| "bugb could not tell whether the base exempted this path".to_owned())
    }

    /// Middleware that is new here and that bugb cannot read.
    pub fn new_unread_layer(&self) -> Option<&String> {
        self.now.opaque.iter().find(|name| !self.was.opaque.contains(name))
    }

    pub fn trace(&self, note: String) -> Vec<Step> {
        let place = self.new.registration.clone();
        vec![
            Step { role: StepRole::Entry, place, note: self.new.label(), function: None },
            handler_step(self.new, note),
        ]
    }
}

pub fn handler_step(entry: &EntryPoint, note: String) -> Step {
    Step { role: StepRole::Check, place: entry.handler.clone(), note, function: Some(entry.handler.span) }
}

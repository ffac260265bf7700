//! Pairs a tip's findings with a base's.

use std::collections::VecDeque;
use std::hash::Hash;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Finding;
use crate::analysis::{EntryKind, EntryPoint, Guard, GuardKind, InputKind, Place, Step, StepRole};
use crate::rules::models::SinkKind;

/// For each of the tip's findings, the index of its partner among the base's. Two share one only where the second
/// is a further way into the same code.
///
/// Stems stand in for hex parts here, since a finding's hex changes when a twin appears beside it.
pub fn pair<'a>(tip: &'a [Finding], tip_entry_points: &[EntryPoint], base: &'a [Finding]) -> Vec<Option<usize>> {
    let mut pairing = Pairing { tip, base, partners: vec![None; tip.len()], taken: vec![false; base.len()] };
    let any = |_: &Finding| true;
    // Of two twins, the surer one must not take the other's partner, or it would seem to have grown worse.
    let is_sure = |it: &Finding| it.verdict.doubt.is_none();
    pairing.by(any, |it| Some((&it.identity.stem, &it.identity.detail, &it.place.path, is_sure(it))));
    pairing.by(any, |it| Some((&it.identity.stem, &it.identity.detail, &it.place.path)));
    pairing.by(any, |it| Some((&it.identity.stem, &it.identity.detail)));
    pairing.by(any, |it| Some((&it.identity.stem, &it.place.path, is_sure(it))));
    pairing.by(any, |it| Some((&it.identity.stem, &it.place.path)));
    pairing.by(any, |it| Some(&it.identity.stem));

    // What is left may be a renamed route: the same flow in the same handler, whose old route is gone.
    let handler = |it: &'a Finding| it.entry.as_ref().map(|entry| (&entry.handler_name, &entry.handler.path));
    let remaining: FxHashSet<_> = tip_entry_points.iter().map(|it| (&it.method, &it.route, &it.handler.path)).collect();
    let is_gone = |it: &Finding| {
        it.entry.as_ref().is_some_and(|entry| !remaining.contains(&(&entry.method, &entry.route, &entry.handler.path)))
    };
    pairing.by(is_gone, |it| Some((&it.identity.flow, handler(it)?, &it.identity.detail)));
    pairing.by(is_gone, |it| Some((&it.identity.flow, handler(it)?)));
    pairing.by(is_gone, |it| Some((&it.identity.flow, handler(it)?.0, &it.identity.detail)));

    // Or it was reworded or ported: the same input on the same route, now with another library's call.
    let route = |it: &'a Finding| it.entry.as_ref().map(|entry| (&entry.method, bare_route(&entry.route)));
    pairing.by(any, |it| Some((&it.rule, route(it)?, field(it), &it.identity.sink)));
    pairing.by(any, |it| Some((&it.rule, route(it)?, field(it))));
    pairing.by(is_gone, |it| Some((&it.rule, field(it)?, handler(it).filter(|(name, _)| !name.is_empty())?.0)));
    pairing.by(is_gone, |it| Some((&it.rule, field(it)?, it.entry.as_ref().and(it.identity.text.as_ref())?)));
    pairing.by(any, |it| it.entry.is_none().then_some((&it.rule, &it.place.path, &it.identity.detail)));
    pairing.share_among_mounts();
    pairing.share_among_readers();
    pairing.partners
}

/// A route without the names and the types of its parameters, which each framework spells in its own way.
fn bare_route(route: &str) -> Vec<&str> {
    let parts = route.split('/').map(|part| part.trim_matches(['^', '$'])).filter(|part| !part.is_empty());
    parts.map(|part| if part.contains([':', '<', '{', '[', '(', '*']) { "*" } else { part }).collect()
}

/// The input's own name, wherever in the request it travels. A parameter of the path is known by its position, since
/// the handler names it.
fn field(finding: &Finding) -> Option<String> {
    let (input, entry) = (finding.input.as_ref()?, finding.entry.as_ref()?);
    let name = input.fields.last().cloned().unwrap_or_default();
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let parameters = entry.route.split('/').filter(|part| part.contains([':', '<', '{', '[', '(', '*']));
    let position =
        || parameters.into_iter().position(|part| part.split(|letter| !is_word(letter)).any(|word| word == name));
    Some(if input.kind == InputKind::Path { format!("#{}", position().unwrap_or(0)) } else { name })
}

/// The code between the input and the sink, or for a missing check, the handler.
fn own_path(finding: &Finding) -> Option<(&str, Vec<&Place>)> {
    let steps = finding.verdict.trace.iter().skip_while(|step| step.role != StepRole::Source);
    let places =
        steps.filter(|step| !matches!(step.role, StepRole::Guard | StepRole::Evidence)).map(|step| &step.place);
    finding.entry.as_ref().map(|_| (finding.rule.as_str(), places.chain([&finding.place]).collect()))
}

fn is_as_guarded(new: &Finding, old: &Finding) -> bool {
    let guards = |it: &'_ Finding| {
        it.guards.iter().chain(it.entry.iter().flat_map(|entry| &entry.guards)).cloned().collect::<Vec<_>>()
    };
    let covers = |own: &Guard, had: &Guard| {
        let is_as_strict =
            own.digest == had.digest || (had.kind == GuardKind::Authentication && own.kind != GuardKind::Object);
        is_as_strict && own.on_every_path >= had.on_every_path
    };
    let own = guards(new);
    guards(old).iter().all(|had| own.iter().any(|own| covers(own, had)))
}

struct Pairing<'a> {
    tip: &'a [Finding],
    base: &'a [Finding],
    partners: Vec<Option<usize>>,
    taken: Vec<bool>,
}

impl<'a> Pairing<'a> {
    /// A further mount, method, subclass or caller that adds no code to an old flaw's path, and drops no guard, is that flaw.
    fn share_among_mounts(&mut self) {
        let mut old: FxHashMap<_, Vec<usize>> = FxHashMap::default();
        for (finding, partner) in self.tip.iter().zip(&self.partners) {
            if let (Some(path), Some(partner)) = (own_path(finding), partner) {
                old.entry((path, field(finding))).or_default().push(*partner);
            }
        }
        for (finding, partner) in self.tip.iter().zip(&mut self.partners).filter(|(_, partner)| partner.is_none()) {
            let alike = own_path(finding).and_then(|path| old.get(&(path, field(finding))));
            let has_lost_a_check = finding.verdict.trace.iter().any(Step::tells_of_loss);
            let open = alike
                .into_iter()
                .flatten()
                .copied()
                .filter(|&at| !has_lost_a_check && is_as_guarded(finding, &self.base[at]));
            *partner = open.max_by_key(|&at| self.base[at].verdict.confidence);
        }
    }

    /// Whoever stores an address or a path gains nothing when one more route leads to the same use of it.
    fn share_among_readers(&mut self) {
        let key = |it: &'a Finding| {
            let input = it.input.as_ref().filter(|input| input.kind == InputKind::Stored)?;
            let is_destination = [SinkKind::Ssrf, SinkKind::Path].iter().any(|kind| kind.rule() == it.rule);
            is_destination.then_some((&it.rule, &input.fields, &it.place.path, &it.identity.detail))
        };
        let mut old: Vec<_> = self.base.iter().zip(0..).filter_map(|(it, at)| Some((key(it)?, at))).collect();
        old.sort_by_key(|(_, at)| self.base[*at].verdict.confidence);
        let old: FxHashMap<_, usize> = old.into_iter().collect();
        for (finding, partner) in self.tip.iter().zip(&mut self.partners).filter(|(_, partner)| partner.is_none()) {
            *partner = key(finding).and_then(|key| old.get(&key).copied());
        }
    }

    /// Pairs, in order, the findings still alone that have equal keys. A secret with another value is another secret.
    fn by<K: Hash + Eq>(&mut self, eligible: impl Fn(&Finding) -> bool, key: impl Fn(&'a Finding) -> Option<K>) {
        let key = |finding: &'a Finding| Some((key(finding)?, finding.secret_digest()));
        let mut waiting: FxHashMap<_, VecDeque<usize>> = FxHashMap::default();
        for (index, finding) in self.base.iter().enumerate().filter(|&(index, it)| !self.taken[index] && eligible(it)) {
            if let Some(key) = key(finding) {
                waiting.entry(key).or_default().push_back(index);
            }
        }
        for (finding, partner) in self.tip.iter().zip(&mut self.partners).filter(|(_, partner)| partner.is_none()) {
            *partner = key(finding).and_then(|key| waiting.get_mut(&key)?.pop_front());
            if let Some(index) = *partner {
                self.taken[index] = true;
            }
        }
    }
}

/// Why a finding counts as new.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Novelty {
    NoBase,
    /// No base has its entry point.
    NewEntryPoint,
    /// A base has the same flaw at this sink, but not from here.
    NewCaller,
    /// A base has one just like it, which is still there.
    Copy,
    /// Its entry point passed these guards in a base, and no longer does.
    LostGuard(Vec<String>),
    /// It is sent, though it is in no file of the tip. The sentence says how.
    InHistory(String),
    /// A base has it, but it stopped nothing there. Such a finding is not `new`, and still stops the change.
    NowStops,
    Introduced,
}

impl Novelty {
    /// Why a finding that has no partner is new, from each base's findings and entry points.
    pub fn of(finding: &Finding, bases: &[(&[Finding], &[EntryPoint])]) -> Self {
        let all = bases.iter().flat_map(|(findings, _)| *findings);
        let mut old_findings = all.filter(|old| old.secret_digest() == finding.secret_digest());
        if bases.is_empty() {
            return Self::NoBase;
        } else if old_findings.clone().any(|old| old.identity.stem == finding.identity.stem) {
            return Self::Copy;
        }
        let Some(entry) = &finding.entry else { return Self::Introduced };
        let same_route = |old: &&EntryPoint| old.method == entry.method && old.route == entry.route;
        let old_entries = bases.iter().flat_map(|(_, entry_points)| *entry_points).filter(same_route);
        let Some(old_entry) = old_entries.min_by_key(|old| old.handler.path != entry.handler.path) else {
            // These are not among the entry points that a base lists.
            let is_unlisted = matches!(entry.kind, EntryKind::Function | EntryKind::Page);
            return if is_unlisted { Self::Introduced } else { Self::NewEntryPoint };
        };
        let is_lost =
            |old: &&Guard| !entry.guards.iter().any(|kept| kept.name == old.name || kept.digest == old.digest);
        let lost: Vec<String> =
            old_entry.guards.iter().filter(is_lost).map(|guard| format!("`{}`", guard.name)).collect();
        if !lost.is_empty() {
            Self::LostGuard(lost)
        } else if old_findings.any(|old| old.rule == finding.rule && old.place == finding.place) {
            Self::NewCaller
        } else {
            Self::Introduced
        }
    }
}

impl std::fmt::Display for Novelty {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::NoBase => write!(formatter, "there is no base to compare with"),
            Self::NewEntryPoint => write!(formatter, "this change adds the entry point"),
            Self::NewCaller => write!(formatter, "the sink is old, and this change opens another path to it"),
            Self::Copy => write!(formatter, "this change adds another copy of an old finding"),
            Self::LostGuard(names) => write!(formatter, "this change removes {} from its path", names.join(", ")),
            Self::InHistory(how) => write!(formatter, "{how}"),
            Self::NowStops => {
                write!(formatter, "the base has it too, but it was lifted or could not stop a push there")
            }
            Self::Introduced => write!(formatter, "the base does not have it"),
        }
    }
}

//! A `@mitigates` whose defence the code no longer has.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::{Drift, in_all, some_of};
use crate::analysis::{Confidence, EntryPoint, Guard, GuardKind};
use crate::findings::{Finding, Reach, Status};
use crate::threats::{Claim, Kind, Level, Located, Problem, Threat, ThreatModel, spelling};
use crate::triage::{Assessment, Survey};

pub(super) fn find(tip: &Survey, bases: &[Survey], assessments: &[Assessment]) -> Vec<Drift> {
    let model = tip.side.model;
    if !model.uses("mitigates") {
        return Vec::new();
    }
    let passed = getting_past(tip, assessments);
    let drift = |(at, located): (usize, &Located)| {
        let now = Mitigation::at(tip, at)?;
        let lost: Vec<Option<String>> = bases.iter().map(|base| now.lost_since(&now.counterpart(base)?)).collect();
        let is_new = in_all(&lost, Option::is_some);
        let removed = lost.into_iter().next().flatten().filter(|_| is_new).or_else(|| now.absence());
        let level = |is_new| if is_new { Level::Error } else { Level::Warning };
        let advice = "put the defence back, or correct the annotation";
        if let Some(cause) = removed {
            let message = format!("this @mitigates claims {}, but {cause}", now.control_name());
            return Some(Drift::at(located, Problem::new(level(is_new), "removed-control", message, advice), is_new));
        }
        let findings = passed.get(&(located.path.as_str(), located.annotation.span.line))?;
        let keys = some_of(findings.iter().map(|it| format!("{} ({})", it.identity.hex, it.rule)));
        let message = format!("this @mitigates claims {}, but a finding gets past it: {keys}", now.control_name());
        let is_new = in_all(bases, |base| now.counterpart(base).is_some()) && findings.iter().any(|it| it.new);
        Some(Drift::at(located, Problem::new(level(is_new), "contradicted-mitigation", message, advice), is_new))
    };
    model.annotations.iter().enumerate().filter_map(drift).collect()
}

/// By the file and line of a `@mitigates`, the certain findings of its threat that pass through its code.
fn getting_past<'a>(tip: &Survey<'a>, assessments: &[Assessment]) -> BTreeMap<(&'a str, u32), Vec<&'a Finding>> {
    let (model, mut passed) = (tip.side.model, BTreeMap::<_, Vec<_>>::new());
    for (finding, assessment) in tip.side.findings.iter().zip(assessments) {
        let is_shown = matches!(finding.verdict.status, Status::Matched | Status::Traced | Status::Confirmed);
        if !is_shown || finding.verdict.confidence < Confidence::High || assessment.lifted_by.is_some() {
            continue;
        }
        for (located, reach) in tip.seats.near(model, finding) {
            let Claim::Mitigates { asset, threat, .. } = located.claim() else { continue };
            let applies = reach != Reach::File || model.same(Kind::Asset, asset, &finding.asset);
            if applies && model.threat(threat).matches(&finding.known_threat()) {
                passed.entry((located.path.as_str(), located.annotation.span.line)).or_default().push(finding);
            }
        }
    }
    passed
}

/// One `@mitigates` in one snapshot.
struct Mitigation<'s, 'a> {
    survey: &'s Survey<'a>,
    located: &'a Located,
    control: Option<&'a str>,
    /// The spellings by which the code may know the control.
    names: BTreeSet<String>,
    /// The entry points that it speaks for.
    routes: Vec<&'a EntryPoint>,
    /// The weakest kind of guard that answers its threat, if a guard can.
    needs: Option<GuardKind>,
}

impl<'s, 'a> Mitigation<'s, 'a> {
    fn at(survey: &'s Survey<'a>, at: usize) -> Option<Self> {
        let (model, located) = (survey.side.model, &survey.side.model.annotations[at]);
        let Claim::Mitigates { asset, threat, control } = located.claim() else { return None };
        let mut mitigation = Self {
            survey,
            located,
            control: control.as_deref(),
            names: control.iter().flat_map(|control| spellings(model, control)).collect(),
            routes: survey.seats.routes(at).to_vec(),
            needs: guard_for(&model.threat(threat)),
        };
        let (anchor, points) = (&located.annotation.anchor, || survey.entries.iter().map(|it| it.point));
        if mitigation.routes.is_empty() && anchor.symbol.is_some() {
            let in_file = points().filter(|point| point.handler.path == located.subject_path());
            let is_on = |it: &&EntryPoint| survey.seats.on_entry(model, it).iter().any(|on| std::ptr::eq(*on, located));
            mitigation.routes = in_file.filter(is_on).collect();
        }
        if mitigation.routes.is_empty() && (anchor.symbol.is_none() || mitigation.needs.is_some()) {
            // On a function that is no handler, that function is the defence.
            mitigation.names.extend(anchor.symbol.iter().flat_map(|symbol| parts_of(symbol)));
            let asset = model.canonical(Kind::Asset, asset);
            let covered = survey.entries.iter().filter(|it| it.asset.as_ref() == Some(&asset) && it.is_remote());
            mitigation.routes = covered.map(|it| it.point).collect();
        }
        Some(mitigation)
    }

    fn control_name(&self) -> &str {
        self.control.unwrap_or("a defence")
    }

    fn counterpart<'b>(&self, base: &'b Survey<'b>) -> Option<Mitigation<'b, 'b>> {
        let is_same = |old: &Located| {
            (&old.path, old.claim(), &old.annotation.anchor.symbol)
                == (&self.located.path, self.located.claim(), &self.located.annotation.anchor.symbol)
        };
        let alike = base.side.model.annotations.iter().enumerate().filter(|(_, old)| is_same(old));
        let alike: Vec<Mitigation> = alike.filter_map(|(at, _)| Mitigation::at(base, at)).collect();
        // Above unnamed handlers, only their routes tell them apart.
        let shares_route =
            |old: &Mitigation| old.routes.iter().any(|a| self.routes.iter().any(|b| route(a) == route(b)));
        let at = alike.iter().position(shares_route).or((alike.len() == 1).then_some(0))?;
        alike.into_iter().nth(at)
    }

    fn is_control(&self, guard: &Guard) -> bool {
        [guard.known_as(), &guard.name].into_iter().flat_map(parts_of).any(|name| self.names.contains(&name))
    }

    fn is_enough(&self, guard: &Guard) -> bool {
        self.needs.is_some_and(|kind| kind == GuardKind::Authentication || guard.kind != GuardKind::Authentication)
    }

    /// What has become of the defence that it had in a base.
    fn lost_since(&self, old: &Mitigation) -> Option<String> {
        let is_tied = old.routes.iter().flat_map(|it| &it.guards).any(|guard| old.is_control(guard));
        let before: FxHashMap<_, &EntryPoint> = old.routes.iter().map(|&it| (route(it), it)).collect();
        let has_lost = |now: &&&EntryPoint| {
            let counts = |guard: &&Guard| if is_tied { old.is_control(guard) } else { old.is_enough(guard) };
            let had: Vec<&Guard> = before.get(&route(now)).iter().flat_map(|it| &it.guards).filter(counts).collect();
            // A guard that tests the same has only been renamed.
            let keeps = |guard: &Guard| {
                let is_same = had.iter().any(|old| old.digest == guard.digest) || self.is_control(guard);
                let is_as_firm = guard.on_every_path || had.iter().all(|old| !old.on_every_path);
                is_as_firm && (is_same || (!is_tied && self.is_enough(guard)))
            };
            !had.is_empty() && !now.guards.iter().any(keeps)
        };
        let lost: Vec<String> = self.routes.iter().filter(has_lost).map(|it| it.label()).collect();
        if !lost.is_empty() {
            return Some(format!("this change takes it from {}", some_of(lost)));
        }
        let blob = |it: &Mitigation| it.survey.snapshot.file(it.located.subject_path()).map(|file| file.id);
        let is_dropped = !is_tied && blob(self) != blob(old) && old.is_called() && !self.is_called();
        is_dropped.then(|| "this change removes its use from the code".to_owned())
    }

    /// What shows, with no base, that the defence is not there.
    fn absence(&self) -> Option<String> {
        let guards = || self.routes.iter().flat_map(|it| &it.guards);
        if self.needs.is_none() || self.routes.is_empty() || guards().any(|guard| self.is_control(guard)) {
            return None;
        }
        let elsewhere = self.survey.entries.iter().flat_map(|it| &it.point.guards);
        let is_a_guard = || elsewhere.into_iter().any(|guard| self.is_control(guard));
        let routes = || some_of(self.routes.iter().map(|it| it.label()));
        let is_absent = (!guards().any(|guard| self.is_enough(guard)) || is_a_guard()) && !self.is_called();
        is_absent.then(|| format!("bugb sees no such guard on {}", routes()))
    }

    /// Whether the code under the annotation names the control, apart from its comments and imports.
    fn is_called(&self) -> bool {
        let anchor = &self.located.annotation.anchor;
        let lines = match anchor.within.or(anchor.subject).filter(|_| !anchor.whole_file) {
            Some(span) => span.line..=span.end_line,
            None => 1..=u32::MAX,
        };
        let source = self.survey.source(self.located.subject_path()).unwrap_or_default();
        let is_use = |line: &&str| {
            let openings = ["#", "//", "/*", "*", "import ", "from ", "def ", "async def ", "function ", "} from "];
            !openings.iter().any(|it| line.trim_start().starts_with(it)) && !line.contains("require(")
        };
        let code = source.lines().zip(1..).filter(|(_, number)| lines.contains(number)).map(|it| it.0).filter(is_use);
        let mut words = code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_'));
        words.any(|word| self.names.contains(&spelling(word)))
    }
}

fn route(entry: &EntryPoint) -> (&str, &str) {
    (&entry.method, &entry.route)
}

/// The spellings of a control's name, of its id, and of the function that its definition stands on.
fn spellings(model: &ThreatModel, control: &str) -> Vec<String> {
    let definition = model.definition(Kind::Control, control);
    let declared = definition.into_iter().flat_map(|it| it.id.iter().chain([&it.name])).map(String::as_str);
    let symbol = model.declaration(Kind::Control, control).and_then(|it| it.annotation.anchor.symbol.as_deref());
    let names = declared.chain([control]).map(spelling).chain(symbol.into_iter().flat_map(parts_of));
    names.filter(|name| !name.is_empty()).collect()
}

/// A method is known by its class, since every guard class has a method of the same name.
fn parts_of(name: &str) -> Vec<String> {
    let class = name.split_once('.').map(|(class, _)| class).filter(|it| it.starts_with(char::is_uppercase));
    [name, class.or(name.rsplit('.').next()).unwrap_or(name)].map(spelling).into()
}

fn guard_for(threat: &Threat) -> Option<GuardKind> {
    let cwes = |numbers: &[u32]| numbers.iter().map(|number| format!("CWE-{number}")).collect::<Vec<_>>();
    if threat.matches(&Threat::known_as(&["missing-authentication"], &cwes(&[306]))) {
        Some(GuardKind::Authentication)
    } else {
        threat.matches(&Threat::known_as(&["missing-authorization"], &cwes(&[862]))).then_some(GuardKind::Role)
    }
}

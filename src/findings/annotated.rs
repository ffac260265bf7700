//! The findings that the threat model declares.

use rustc_hash::{FxHashMap, FxHashSet};

use super::seats::{Seats, sits_on};
use super::{Finding, Identity, Status, Verdict, short_hash};
use crate::analysis::{Confidence, Doubt, DoubtKind, EntryPoint, Place, Step, StepRole};
use crate::rules::catalogue::{Catalogue, Severity};
use crate::threats::{Claim, Exposure, Kind, Located, Threat, ThreatModel, normalise, one_line};

impl Finding {
    pub fn known_threat(&self) -> Threat {
        Threat::known_as(&[&self.threat, &self.rule], &self.cwe)
    }
}

/// One finding for each `@exposes` and `@confirmed` that none of `found` already stands for.
/// Each hex is its stem: twins are still to be told apart.
pub fn declared(
    model: &ThreatModel,
    seats: &Seats,
    found: &[Finding],
    entry_points: &[EntryPoint],
    catalogue: &Catalogue,
) -> Vec<Finding> {
    let shown: FxHashSet<usize> = found.iter().flat_map(|finding| seats.exposures(model, finding)).collect();
    let mut confirmed: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for located in &model.annotations {
        if let Claim::Confirmed(exposure) = located.claim() {
            let anchor = &located.annotation.anchor;
            confirmed.entry((located.subject_path(), anchor.subject)).or_default().push((anchor, exposure));
        }
    }
    let is_confirmed_beside = |located: &Located, exposure: &Exposure| {
        let anchor = &located.annotation.anchor;
        let mut beside = confirmed.get(&(located.subject_path(), anchor.subject)).into_iter().flatten();
        matches!(located.claim(), Claim::Exposes(_))
            && beside.any(|(other, confirmed)| {
                *other == anchor
                    && model.same(Kind::Asset, &exposure.asset, &confirmed.asset)
                    && model.same(Kind::Threat, &exposure.threat, &confirmed.threat)
            })
    };
    let mut handlers: FxHashMap<&str, Vec<&EntryPoint>> = FxHashMap::default();
    entry_points.iter().for_each(|entry| handlers.entry(&entry.handler.path).or_default().push(entry));
    let finding = |(at, located): (usize, &Located)| {
        let exposure =
            located.claim().exposure().filter(|it| !shown.contains(&at) && !is_confirmed_beside(located, it))?;
        let in_handler = || {
            let mut in_file = handlers.get(located.subject_path())?.iter();
            in_file.find(|entry| sits_on(located, &entry.handler, Some(entry.handler.span)))
        };
        let entry = seats.routes(at).first().copied().or_else(|| in_handler().copied());
        Some(declared_finding(located, exposure, model, entry, catalogue))
    };
    model.annotations.iter().enumerate().filter_map(finding).collect()
}

fn declared_finding(
    located: &Located,
    exposure: &Exposure,
    model: &ThreatModel,
    entry: Option<&EntryPoint>,
    catalogue: &Catalogue,
) -> Finding {
    let threat = model.threat_of(located.claim()).unwrap_or_default();
    let by_name = catalogue.iter().find(|rule| threat.names.contains(&normalise(&rule.id)));
    let by_cwe = || {
        let alike = catalogue.iter().filter(|rule| rule.cwe.first().is_some_and(|cwe| threat.cwe.contains(cwe)));
        alike.max_by_key(|rule| (rule.severity, std::cmp::Reverse(rule.id.len())))
    };
    let rule = by_name.or_else(by_cwe);
    let own_name = model.canonical(Kind::Threat, &exposure.threat).replace(|c: char| !c.is_alphanumeric(), "-");
    let name = by_name.map_or(own_name, |rule| rule.threat.clone());
    let asset = model.canonical(Kind::Asset, &exposure.asset);
    let place = Place { path: located.subject_path().to_owned(), span: located.subject_span() };
    let confirmed = matches!(located.claim(), Claim::Confirmed(_));
    let statement = format!("@{} declares {name} in {asset}", located.claim().verb());
    Finding {
        identity: declared_identity(located, exposure, entry),
        rule: rule.map_or_else(|| name.clone(), |rule| rule.id.clone()),
        cwe: rule.filter(|_| threat.cwe.is_empty()).map_or_else(|| threat.cwe.clone(), |rule| rule.cwe.clone()),
        severity: threat.severity.or(rule.map(|rule| rule.severity)).unwrap_or(Severity::Medium),
        message: if located.text().is_empty() { statement.clone() } else { one_line(located.text()) },
        fix: rule.map_or("Repair the weakness that the annotation describes, and remove it.".to_owned(), |rule| {
            super::advice(rule, &place.path, "")
        }),
        entry: entry.cloned(),
        input: None,
        guards: entry.map(|entry| entry.guards.clone()).unwrap_or_default(),
        secret: None,
        sight: None,
        can_stop: false,
        is_lesser: false,
        new: true,
        verdict: Verdict {
            status: Status::Declared,
            confidence: if confirmed { Confidence::High } else { Confidence::Medium },
            doubt: (!confirmed)
                .then(|| Doubt::new(DoubtKind::Untraced, "an annotation says so, and bugb traced no such flaw")),
            trace: declared_trace(located, entry, place.clone(), statement),
        },
        asset,
        threat: name,
        place,
    }
}

fn declared_trace(located: &Located, entry: Option<&EntryPoint>, place: Place, note: String) -> Vec<Step> {
    let entry = entry.map(|entry| Step {
        role: StepRole::Entry,
        place: entry.registration.clone(),
        note: entry.label(),
        function: None,
    });
    let anchor = &located.annotation.anchor;
    entry
        .into_iter()
        .chain([Step { role: StepRole::Sink, place, note, function: anchor.within.or(anchor.subject) }])
        .collect()
}

/// It hashes the references as written, so that defining one of them later changes no key.
fn declared_identity(located: &Located, exposure: &Exposure, entry: Option<&EntryPoint>) -> Identity {
    let flow = short_hash(&["declared", &normalise(&exposure.threat), &normalise(&exposure.asset)]);
    let stem = short_hash(&[&flow, &entry.map(EntryPoint::label).unwrap_or_default()]);
    let detail = short_hash(&[located.annotation.anchor.symbol.as_deref().unwrap_or(""), &one_line(located.text())]);
    Identity { hex: stem.clone(), sink: stem.clone(), stem, detail, flow, text: None }
}

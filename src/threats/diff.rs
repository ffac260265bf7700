//! What a change does to the model. An annotation that only moved, even to another file, has not changed.

use serde::Serialize;

use super::{Claim, Kind, Located, ThreatModel, one_line, written};

#[derive(Debug, PartialEq, Serialize)]
pub struct Change {
    pub class: Class,
    pub before: Option<Version>,
    pub after: Option<Version>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Version {
    pub annotation: String,
    pub path: String,
    pub line: u32,
}

/// The classes of GuardLink's specification, the worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Class {
    RemovedDefense,
    SeverityEscalation,
    RemovedAcceptance,
    NewExposure,
    NewRisk,
    Accepted,
    Improved,
    Info,
}

impl Class {
    pub fn meaning(self) -> &'static str {
        match self {
            Self::RemovedDefense => "A defence is gone and its exposure stays",
            Self::SeverityEscalation => "Severity raised",
            Self::RemovedAcceptance => "No longer accepted",
            Self::NewExposure => "New exposures",
            Self::NewRisk => "New exposures that are mitigated or accepted",
            Self::Accepted => "Newly accepted or entitled",
            Self::Improved => "Improvements",
            Self::Info => "Other changes",
        }
    }
}

pub fn changes(before: &ThreatModel, after: &ThreatModel) -> Vec<Change> {
    let mut gone: Vec<&Located> = before.annotations.iter().collect();
    let mut come: Vec<&Located> = after.annotations.iter().collect();
    // Those that stayed in their file pair first, so that what is left over is named in the right one.
    pair_off(&mut gone, &mut come, |old, new| old.path == new.path && says_the_same(old, new));
    pair_off(&mut gone, &mut come, says_the_same);
    let edited =
        pair_off(&mut gone, &mut come, |old, new| is_edit(old, new) && old.subject_path() == new.subject_path());

    let pairs = edited.into_iter().map(|(old, new)| (Some(old), Some(new)));
    let pairs =
        pairs.chain(gone.into_iter().map(|old| (Some(old), None))).chain(come.into_iter().map(|new| (None, Some(new))));
    let change = |(old, new): (Option<&Located>, Option<&Located>)| Change {
        class: classify(old.map(Located::claim), new.map(Located::claim), before, after),
        before: old.map(version),
        after: new.map(version),
    };
    let mut changes: Vec<Change> = pairs.map(change).collect();
    changes.sort_by_key(|change| change.class);
    changes
}

fn pair_off<'a>(
    gone: &mut Vec<&'a Located>,
    come: &mut Vec<&'a Located>,
    alike: impl Fn(&Located, &Located) -> bool,
) -> Vec<(&'a Located, &'a Located)> {
    let mut pairs = Vec::new();
    gone.retain(|old| {
        let partner = come.iter().position(|new| alike(old, new));
        pairs.extend(partner.map(|index| (*old, come.remove(index))));
        partner.is_none()
    });
    pairs
}

/// An `@accepts` that comes to cover its whole file says more than it did.
fn says_the_same(old: &Located, new: &Located) -> bool {
    let reach =
        |located: &Located| matches!(located.claim(), Claim::Accepts { .. }) && located.annotation.anchor.whole_file;
    old.claim() == new.claim() && one_line(old.text()) == one_line(new.text()) && reach(old) == reach(new)
}

fn is_edit(old: &Located, new: &Located) -> bool {
    let (old, new) = (old.claim(), new.claim());
    let same_subject = old.threat().is_some() && (old.asset(), old.threat()) == (new.asset(), new.threat());
    old.verb() == new.verb() && (old == new || same_subject || (old.id().is_some() && old.id() == new.id()))
}

fn classify(old: Option<&Claim>, new: Option<&Claim>, before: &ThreatModel, after: &ThreatModel) -> Class {
    let severity = |model: &ThreatModel, claim: &Claim| match claim {
        Claim::Define(definition) => definition.rating.severity,
        _ => model.threat_of(claim).and_then(|threat| threat.severity),
    };
    let still = |claim: &Claim, verbs: &[&str]| {
        let same =
            |kind, one: Option<&str>, other: Option<&str>| one.zip(other).is_some_and(|(a, b)| after.same(kind, a, b));
        after.annotations.iter().map(Located::claim).any(|other| {
            verbs.contains(&other.verb())
                && same(Kind::Asset, claim.asset(), other.asset())
                && same(Kind::Threat, claim.threat(), other.threat())
        })
    };
    match (old, new) {
        (Some(old), Some(new)) if severity(after, new) > severity(before, old) => Class::SeverityEscalation,
        (Some(old), None) => match old.verb() {
            "mitigates" if still(old, &["exposes", "confirmed"]) => Class::RemovedDefense,
            "accepts" if !still(old, &["mitigates"]) => Class::RemovedAcceptance,
            _ => Class::Info,
        },
        (None, Some(new)) => match new.verb() {
            "exposes" if still(new, &["mitigates", "accepts"]) => Class::NewRisk,
            "exposes" | "confirmed" => Class::NewExposure,
            "accepts" | "entitles" => Class::Accepted,
            "mitigates" | "control" => Class::Improved,
            _ => Class::Info,
        },
        _ => Class::Info,
    }
}

fn version(located: &Located) -> Version {
    let annotation = written(located.claim(), located.annotation.description.as_deref());
    Version { annotation, path: located.path.clone(), line: located.annotation.span.line }
}

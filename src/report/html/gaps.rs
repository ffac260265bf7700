//! What the page says nothing about: the gaps in the coverage, and the code in other languages.

use std::collections::{BTreeMap, BTreeSet};

use minijinja::{Value, context};
use serde::Deserialize;

use super::list;
use crate::pipeline::{Gap, Outcome};
use crate::report::gap_location;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Wording {
    languages: BTreeMap<String, String>,
    reason: Vec<Reason>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Reason {
    has: Vec<String>,
    means: String,
}

static WORDING: std::sync::LazyLock<Wording> = std::sync::LazyLock::new(|| {
    toml::from_str(include_str!("../../../queries/report.toml")).expect("a test renders every part of the page")
});

pub fn of(outcome: &Outcome) -> Value {
    let wording = &*WORDING;
    let mut by_reason: BTreeMap<(bool, &str), Vec<&Gap>> = BTreeMap::new();
    for gap in outcome.coverage.gaps() {
        by_reason.entry((gap.expected, &gap.reason)).or_default().push(gap);
    }
    let reason = |(&(expected, reason), gaps): (&(bool, &str), &Vec<&Gap>)| {
        let known = wording.reason.iter().find(|known| known.has.iter().any(|phrase| reason.contains(phrase)));
        let places = list(gaps.iter().map(|gap| gap_location(gap)));
        context! { reason, expected, places, means => known.map(|known| known.means.as_str()) }
    };
    let languages = other_languages(outcome);
    let paths = outcome.coverage.gaps().map(|gap| gap.path.as_str()).chain(languages.values().flatten().copied());
    context! {
        count => paths.collect::<BTreeSet<_>>().len(),
        reasons => list(by_reason.iter().map(reason)),
        languages => list(languages.iter().map(|(&name, paths)| context! { name, places => list(paths.iter().copied()) })),
    }
}

/// The files of each language that bugb does not read, less those in a folder that is left out whole.
pub fn other_languages(outcome: &Outcome) -> BTreeMap<&str, Vec<&str>> {
    let by_extension: BTreeMap<&str, &str> = (WORDING.languages.iter())
        .flat_map(|(name, extensions)| extensions.split(' ').map(move |extension| (extension, name.as_str())))
        .collect();
    let folders: Vec<&str> = outcome.coverage.gaps().map(|gap| &gap.path[..]).filter(|it| it.ends_with('/')).collect();
    let is_asked_about = |path: &str| {
        outcome.paths.is_empty() || outcome.paths.iter().any(|top| std::path::Path::new(path).starts_with(top))
    };
    let mut languages: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for path in outcome.tip.snapshot.files().iter().map(|file| file.path.as_str()) {
        let extension = path.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase()).unwrap_or_default();
        if let Some(language) = by_extension.get(extension.as_str())
            && is_asked_about(path)
            && !folders.iter().any(|folder| path.starts_with(folder))
        {
            languages.entry(language).or_default().push(path);
        }
    }
    languages
}

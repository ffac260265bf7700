//! Every file's annotations together.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::anchor::whole_line;
use super::names::cwe_in;
use super::{Anchor, Annotation, Claim, Definition, FileModel, Kind, Level, Problem, Threat, normalise, spelling};
use crate::syntax::facts::FileFacts;
use crate::syntax::ir::Span;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ThreatModel {
    /// By path, then position.
    pub annotations: Vec<Located>,
    /// The annotations that could not be read.
    pub problems: Vec<Problem>,
    shielded: BTreeMap<String, Vec<(u32, u32)>>,
    /// Indices into `annotations`, by [`lookup_key`]. The first definition wins.
    definitions: BTreeMap<String, usize>,
    /// Indices into `annotations`, by verb and then by the canonical name of each asset that they refer to.
    mentions: BTreeMap<String, BTreeMap<String, Vec<usize>>>,
    /// Indices into `annotations` of the assets that are defined away from code, by the path that each one's name spells.
    spelled: BTreeMap<String, usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Located {
    /// The file that holds it.
    pub path: String,
    pub annotation: Annotation,
}

impl Located {
    pub fn claim(&self) -> &Claim {
        &self.annotation.claim
    }

    /// Its description, or `""`.
    pub fn text(&self) -> &str {
        self.annotation.description.as_deref().unwrap_or("").trim()
    }

    /// The file that it speaks of, which for a sidecar is not the one that holds it.
    pub fn subject_path(&self) -> &str {
        self.annotation.anchor.source.as_ref().map_or(&self.path, |(path, _)| path)
    }

    /// Its position in [`Located::subject_path`].
    pub fn subject_span(&self) -> Span {
        self.annotation.anchor.source.as_ref().map_or(self.annotation.span, |(_, line)| whole_line(*line))
    }

    /// False in a file of definitions, and in a sidecar's lines that name no source.
    pub fn stands_in_code(&self) -> bool {
        let anchor = &self.annotation.anchor;
        anchor.source.is_some() || (anchor.in_code && !self.path.starts_with(".guardlink/"))
    }

    /// Where it is written, as `path:line`.
    pub fn at(&self) -> String {
        format!("{}:{}", self.path, self.annotation.span.line)
    }
}

/// Whether a file's annotations describe the project. Those of tests, dependencies and build output are samples or copies.
pub fn speaks_for_project(path: &str) -> bool {
    const ANYWHERE: [&str; 8] = ["tests", "test", "__tests__", "node_modules", "vendor", "dist", ".next", ".bravos"];
    let mut folders = path.split('/').rev().skip(1);
    let skipped = path.starts_with("build/") || path.starts_with("target/") || folders.any(|f| ANYWHERE.contains(&f));
    !skipped || path.starts_with(".guardlink/")
}

/// Ids and the paths of assets are compared exactly, other names in their normal form.
fn lookup_key(kind: Kind, reference: &str) -> String {
    let name = match kind {
        _ if reference.starts_with('#') => reference.to_owned(),
        Kind::Asset => key_safe(reference),
        _ => normalise(reference),
    };
    format!("{} {name}", kind.as_str())
}

/// An asset's name with nothing that divides a key, or that a shell would take apart.
fn key_safe(name: &str) -> String {
    name.trim_start_matches('#').replace(|c: char| !c.is_alphanumeric() && !"._-/".contains(c), "_")
}

fn spelled_path<'a>(parts: impl Iterator<Item = &'a str>) -> String {
    parts.map(spelling).collect::<Vec<_>>().join("/")
}

impl ThreatModel {
    /// From each file's path and annotations, in any order. Empty ones may be left out.
    pub fn new(files: impl IntoIterator<Item = (String, FileModel)>) -> Self {
        Self::with_imported(files, |_| false)
    }

    /// A flaw can stop a push in a vendored file that the application imports, so an `@accepts` there counts.
    pub fn with_imported(
        files: impl IntoIterator<Item = (String, FileModel)>,
        is_imported: impl Fn(&str) -> bool,
    ) -> Self {
        let mut model = Self::default();
        for (path, file) in files.into_iter().filter(|(_, file)| !file.is_empty()).collect::<BTreeMap<_, _>>() {
            let is_own = speaks_for_project(&path);
            if is_own || is_imported(&path) {
                let located = |annotation| Located { path: path.clone(), annotation };
                let counts = |it: &Annotation| is_own || matches!(it.claim, Claim::Accepts { .. });
                model.annotations.extend(file.annotations.into_iter().filter(counts).map(located));
            }
            if is_own {
                model
                    .problems
                    .extend(file.problems.into_iter().map(|problem| Problem { path: path.clone(), ..problem }));
            }
            model.shielded.insert(path, file.shielded);
        }
        model.index();
        model
    }

    /// The same project with other annotations.
    pub fn with_annotations(&self, annotations: Vec<Located>) -> Self {
        let mut model = Self { annotations, shielded: self.shielded.clone(), ..Self::default() };
        model.index();
        model
    }

    fn index(&mut self) {
        for (index, located) in self.annotations.iter().enumerate() {
            let Claim::Define(definition) = located.claim() else { continue };
            for reference in definition.id.iter().map(|id| format!("#{id}")).chain([definition.name.clone()]) {
                self.definitions.entry(lookup_key(definition.kind, &reference)).or_insert(index);
            }
            if definition.kind == Kind::Asset && !located.stands_in_code() {
                self.spelled.entry(spelled_path(definition.name.split('.'))).or_insert(index);
            }
        }
        let mut said = BTreeSet::new();
        for (index, located) in self.annotations.iter().enumerate() {
            for (_, asset) in located.claim().references().into_iter().filter(|(kind, _)| *kind == Kind::Asset) {
                let asset = self.canonical(Kind::Asset, asset);
                if !said.insert((located.claim().verb(), asset.clone(), located.claim().threat())) {
                    continue;
                }
                self.mentions
                    .entry(located.claim().verb().to_owned())
                    .or_default()
                    .entry(asset)
                    .or_default()
                    .push(index);
            }
        }
    }

    /// Ties the annotations of sidecars to the functions that their `@source` lines name.
    pub fn anchor_sidecars(&mut self, facts_of: impl Fn(&str) -> Option<Arc<FileFacts>>) {
        let mut loaded = BTreeMap::new();
        for Located { path: sidecar, annotation } in &mut self.annotations {
            let Anchor { source: Some((path, line)), symbol, .. } = annotation.anchor.clone() else { continue };
            let found = match loaded.entry(path.clone()).or_insert_with(|| facts_of(&path)) {
                Some(facts) => Anchor::of_line(line, symbol.as_deref(), facts),
                None => Some(Anchor::outside_functions(line, symbol.as_deref(), 0)),
            };
            if found.is_none() {
                let message = format!("{path} has no `{}`, so this speaks of no code", symbol.as_deref().unwrap_or(""));
                let problem = Problem::new(Level::Warning, "lost-source", message, "correct the @source line above it");
                self.problems.push(problem.at(sidecar, annotation.span));
            }
            let found = found.unwrap_or_default();
            if annotation.claim == Claim::Shield {
                self.shielded.entry(path.clone()).or_default().push(found.lines_shielded_from(line));
            }
            annotation.anchor = Anchor { source: Some((path, line)), symbol, ..found };
        }
    }

    /// Whether this line lies under `@shield`, and so must never be sent to a language model.
    pub fn is_shielded(&self, path: &str, line: u32) -> bool {
        self.shielded
            .get(path)
            .is_some_and(|regions| regions.iter().any(|&(first, last)| (first..=last).contains(&line)))
    }

    /// The `@asset`, `@threat`, `@control` or `@actor` that a reference means.
    pub fn declaration(&self, kind: Kind, reference: &str) -> Option<&Located> {
        let find = |reference: &str| self.definitions.get(&lookup_key(kind, reference));
        let as_id = || (!reference.starts_with('#')).then(|| find(&format!("#{reference}"))).flatten();
        find(reference).or_else(as_id).map(|&index| &self.annotations[index])
    }

    pub fn definition(&self, kind: Kind, reference: &str) -> Option<&Definition> {
        match self.declaration(kind, reference)?.claim() {
            Claim::Define(definition) => Some(definition),
            _ => None,
        }
    }

    /// One spelling for every reference to the same thing. For an asset it is the name that keys use.
    pub fn canonical(&self, kind: Kind, reference: &str) -> String {
        let name = self.definition(kind, reference).map_or(reference, |definition| &definition.name);
        if kind == Kind::Asset { key_safe(name) } else { normalise(name) }
    }

    /// How another annotation should refer to it: by its `#id`, if it has one.
    pub fn reference(&self, kind: Kind, name: &str) -> String {
        let id = self.definition(kind, name).and_then(|definition| definition.id.as_ref());
        id.map_or_else(|| name.to_owned(), |id| format!("#{id}"))
    }

    /// Each definition of this kind, with its annotation.
    pub fn definitions(&self, kind: Kind) -> impl Iterator<Item = (&Located, &Definition)> {
        self.annotations.iter().filter_map(move |located| match located.claim() {
            Claim::Define(definition) if definition.kind == kind => Some((located, definition)),
            _ => None,
        })
    }

    /// The assets whose names spell this file or a folder above it, the innermost first. `App.Routes` spells `app/routes/`.
    pub fn assets_spelling<'a>(&'a self, path: &str) -> impl Iterator<Item = String> + use<'a> {
        let stem = path.rsplit_once('.').filter(|(_, end)| !end.contains('/')).map_or(path, |(stem, _)| stem);
        let whole = (!self.spelled.is_empty()).then(|| spelled_path(stem.split('/')));
        let outwards = std::iter::successors(whole, |inner| Some(inner.rsplit_once('/')?.0.to_owned()));
        let assets = outwards.filter_map(|key| self.annotations[*self.spelled.get(&key)?].claim().asset());
        assets.map(key_safe)
    }

    pub fn same(&self, kind: Kind, one: &str, other: &str) -> bool {
        self.canonical(kind, one) == self.canonical(kind, other)
    }

    pub fn threat(&self, reference: &str) -> Threat {
        let mut threat = Threat::known_as(&[reference], cwe_in(reference).as_slice());
        if let Some(definition) = self.definition(Kind::Threat, reference) {
            threat.names.extend(definition.id.iter().chain([&definition.name]).map(|name| normalise(name)));
            threat.cwe.extend(definition.rating.external_refs.iter().filter_map(|reference| cwe_in(reference)));
            threat.severity = definition.rating.severity;
        }
        threat
    }

    /// The name under which the project declares a threat, or else `otherwise`.
    pub fn name_for(&self, threat: &Threat, otherwise: &str) -> String {
        let mut declared = self.definitions(Kind::Threat).map(|(_, definition)| definition.name.as_str());
        declared.find(|name| self.threat(name).matches(threat)).unwrap_or(otherwise).to_owned()
    }

    /// The threat that a claim names. An exposure's own severity and CWEs come before the definition's.
    pub fn threat_of(&self, claim: &Claim) -> Option<Threat> {
        let mut threat = self.threat(claim.threat()?);
        if let Some(exposure) = claim.exposure() {
            let own: Vec<String> = exposure.rating.external_refs.iter().filter_map(|r| cwe_in(r)).collect();
            threat.cwe.retain(|cwe| !own.contains(cwe));
            threat.cwe.splice(..0, own);
            threat.severity = exposure.rating.severity.or(threat.severity);
        }
        Some(threat)
    }

    /// The first `@boundary` that names the asset.
    pub fn boundary_of(&self, asset: &str) -> Option<&Located> {
        self.said_of("boundary", asset).next()
    }

    /// The annotations with this verb that name the asset: of those that name one threat, or none, only the first.
    pub fn said_of<'a>(&'a self, verb: &str, asset: &str) -> impl Iterator<Item = &'a Located> + use<'a> {
        let found = self.mentions.get(verb).and_then(|assets| assets.get(&self.canonical(Kind::Asset, asset)));
        found.into_iter().flatten().map(|&index| &self.annotations[index])
    }

    /// Whether some annotation has this verb and names an asset.
    pub fn uses(&self, verb: &str) -> bool {
        self.mentions.contains_key(verb)
    }
}

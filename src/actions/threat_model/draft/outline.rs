//! The annotations of a draft with the place of each, and the names that they take.

use std::collections::{BTreeMap, BTreeSet};

use super::words::hyphenated;
use crate::syntax::secrets::redact;
use crate::threats::{Claim, Definition, Kind, Rating, ThreatModel, is_id, normalise, spelling};

/// Where a block of annotations stands.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Home {
    /// Below a file's imports.
    Head(String),
    /// Above the function that starts on this line.
    Above(String, u32),
    /// Below the annotation that ends on this line.
    Below(String, u32),
    /// In the file of definitions, in the paragraph that has this rank and title.
    Definitions(Paragraph, String),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Paragraph {
    Access,
    Tables,
    Services,
    Asset,
}

pub type Block = Vec<(Claim, Option<String>)>;

pub struct Outline<'a> {
    pub model: &'a ThreatModel,
    pub blocks: BTreeMap<Home, Block>,
    /// Whatever is defined or referred to already. To define such a name would change what an annotation means.
    ids: BTreeSet<String>,
    names: BTreeSet<(Kind, String)>,
    /// The assets that the scope excludes, with all below them.
    excluded: Vec<String>,
    /// How to refer to what this draft has defined, by its kind and its identity in the code.
    defined: BTreeMap<(Kind, String), String>,
}

impl<'a> Outline<'a> {
    pub fn new(model: &'a ThreatModel, excluded: Vec<String>) -> Self {
        let (mut ids, mut names) = (BTreeSet::new(), BTreeSet::new());
        for claim in model.annotations.iter().map(|located| located.claim()) {
            ids.extend(claim.id().map(normalise));
            if let Claim::Define(definition) = claim {
                names.insert((definition.kind, spelling(&definition.name)));
            }
            for (kind, reference) in claim.references() {
                // A plain name also finds the definition that has it as its id.
                ids.insert(normalise(reference));
                names.insert((kind, spelling(reference)));
            }
        }
        ids.extend(excluded.iter().map(|name| normalise(name)));
        Self { model, blocks: BTreeMap::new(), ids, names, excluded, defined: BTreeMap::new() }
    }

    pub fn add(&mut self, home: &Home, claim: Claim, text: Option<String>) {
        // Either mark, wherever it stood in a comment, would quieten bugb.
        let harmless =
            |text: String| redact(&text).replace("@public-route", "public-route").replace("@generated", "generated");
        self.blocks.entry(home.clone()).or_default().push((claim, text.map(harmless)));
    }

    pub fn is_free(&self, kind: Kind, name: &str) -> bool {
        let is_below =
            |top: &String| name.strip_prefix(top).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        let is_excluded = kind == Kind::Asset && self.excluded.iter().any(is_below);
        !is_excluded && !self.names.contains(&(kind, spelling(name)))
    }

    /// Keeps a name from being given to anything else.
    pub fn reserve(&mut self, kind: Kind, name: &str) {
        self.names.insert((kind, spelling(name)));
    }

    /// The reference to what this draft has defined under this key.
    pub fn defined(&self, kind: Kind, key: &str) -> Option<String> {
        self.defined.get(&(kind, key.to_owned())).cloned()
    }

    /// Writes a definition, and returns the reference to it. Its id is the first of `ids` that is free.
    pub fn define(&mut self, home: &Home, what: Naming, text: Option<String>) -> String {
        let Naming { kind, key, name, ids } = what;
        let wanted: Vec<String> = ids.iter().map(|id| hyphenated(id)).filter(|id| is_id(id)).collect();
        let stem = wanted.first().cloned().unwrap_or_else(|| kind.as_str().to_owned());
        let mut candidates = wanted.into_iter().chain((2..).map(|number| format!("{stem}-{number}")));
        let id = candidates.find(|id| self.ids.insert(normalise(id))).expect("there are numbers enough");
        self.reserve(kind, &name);
        self.defined.insert((kind, key), format!("#{id}"));
        self.add(home, Claim::Define(Definition { kind, name, id: Some(id.clone()), rating: Rating::default() }), text);
        format!("#{id}")
    }
}

pub struct Naming {
    pub kind: Kind,
    /// What it is in the code.
    pub key: String,
    pub name: String,
    /// In order of preference, in any spelling.
    pub ids: Vec<String>,
}

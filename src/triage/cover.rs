//! Which declared asset covers an entry point, a file or a finding.
//!
//! A finding's own asset, which opens its key, comes from the annotations on its trace alone. These reach further, to
//! its entry point and to folders, and so they can answer the rubric but never lower a finding.

use crate::analysis::{EntryPoint, Place};
use crate::findings::{Finding, Seats, module_path};
use crate::threats::{Kind, Located, ThreatModel};

/// Assets are given by their canonical names.
#[derive(Clone, Copy)]
pub struct Cover<'a> {
    pub model: &'a ThreatModel,
    pub seats: &'a Seats<'a>,
}

impl Cover<'_> {
    fn declared(&self, name: &str) -> Option<String> {
        self.model.definition(Kind::Asset, name).map(|_| self.model.canonical(Kind::Asset, name))
    }

    fn named_by(&self, located: &Located) -> Option<String> {
        self.declared(located.claim().asset()?)
    }

    /// By an annotation in the file, or by the name of its module.
    fn of_own_file(&self, place: &Place) -> Option<String> {
        let spoken_for = self.seats.speaker_for(self.model, place).and_then(|it| self.named_by(it));
        spoken_for.or_else(|| self.declared(&module_path(&place.path)))
    }

    pub fn of_file(&self, path: &str) -> Option<String> {
        let place = Place { path: path.to_owned(), ..Place::default() };
        self.of_own_file(&place).or_else(|| self.model.assets_spelling(path).next())
    }

    /// By an annotation on its route, on its handler, or in the file of either.
    pub fn of_entry_itself(&self, entry: &EntryPoint) -> Option<String> {
        let on_route = self.seats.on_entry(self.model, entry).into_iter().find_map(|it| self.named_by(it));
        on_route.or_else(|| self.of_own_file(&entry.handler)).or_else(|| self.of_own_file(&entry.registration))
    }

    pub fn of_entry(&self, entry: &EntryPoint) -> Option<String> {
        self.of_entry_itself(entry).or_else(|| self.model.assets_spelling(&entry.handler.path).next())
    }

    /// Its own asset if that is declared, else that of its entry point, else that of its folder.
    pub fn of_finding(&self, finding: &Finding) -> Option<String> {
        let of_entry = || self.of_entry(finding.entry.as_ref()?);
        self.declared(&finding.asset)
            .or_else(of_entry)
            .or_else(|| self.model.assets_spelling(&finding.place.path).next())
    }
}

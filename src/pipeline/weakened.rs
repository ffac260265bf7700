//! Asks of each changed file which of its functions lost a check.

use rayon::prelude::*;

use super::catch_panic;
use super::evidence::Evidence;
use super::inventory::Source;
use super::{files, roles};
use crate::analysis::{self, FileRole, Flaw, Unit};

impl Evidence<'_> {
    /// What was lost since every base, unless an entry point already shows it or shows that the sink is still protected.
    pub(super) fn weakened_since(&self, bases: &[Evidence], traced: &[Flaw]) -> Vec<Flaw> {
        let is_edited = |source: &&Source| {
            let path = &source.file.path;
            let differs = |base: &Evidence| base.side.snapshot.file(path).is_some_and(|old| old.id != source.file.id);
            !bases.is_empty()
                && bases.iter().all(differs)
                && self.is_application(path)
                && !roles::is_for_development(path)
        };
        let edited: Vec<_> = self.inventory.sources.iter().filter(is_edited).collect();
        let lost_in = |source: &Source| {
            let since = |base: &Evidence| {
                let units = [base.unit(source)?, self.unit(source)?];
                catch_panic(|| analysis::weakened(units, self.rules.rules())).ok()
            };
            let in_both = |mut all: Vec<Flaw>, also: Vec<Flaw>| {
                all.retain(|flaw| also.iter().any(|other| (&other.rule, &other.place) == (&flaw.rule, &flaw.place)));
                all
            };
            bases.iter().map(|base| since(base).unwrap_or_default()).reduce(in_both).unwrap_or_default()
        };
        let mut lost: Vec<_> = edited.into_par_iter().flat_map_iter(lost_in).collect();
        let (analysis, before): (_, Vec<_>) =
            (&self.scan.analysis, bases.iter().map(|base| &base.scan.analysis).collect());
        // A test that left one file may have gone to a middleware in another.
        let may_have_moved =
            |flaw: &Flaw| flaw.is_about_access() && before.iter().any(|base| analysis.has_new_permission_test(base));
        let went_elsewhere =
            |flaw: &Flaw| analysis::may_move(flaw) && bases.iter().any(|base| self.newly_mentions(base, flaw));
        lost.retain(|flaw| {
            !analysis.accounts_for(flaw, traced, &before) && !may_have_moved(flaw) && !went_elsewhere(flaw)
        });
        lost
    }

    /// Whether another changed file names the removed defence in more functions than it did.
    fn newly_mentions(&self, base: &Evidence, removal: &Flaw) -> bool {
        let mentions = |side: &Evidence, source: &Source| {
            let functions = side.unit(source).map(|unit| unit.facts);
            functions.map_or(0, |facts| facts.functions.iter().filter(|it| it.mentions(&removal.sink_shape)).count())
        };
        let is_other = |source: &&Source| {
            let path = &source.file.path;
            *path != removal.place.path
                && self.is_application(path)
                && base.side.snapshot.file(path).is_none_or(|old| old.id != source.file.id)
        };
        self.inventory.sources.iter().filter(is_other).any(|source| mentions(self, source) > mentions(base, source))
    }

    fn unit(&self, source: &Source) -> Option<Unit> {
        let path = source.file.path.clone();
        let key = files::facts_key(self.side.snapshot.file(&path)?, source.dialect, &self.rules.digest);
        let parsed = self.parsed.get(&key).and_then(|parsed| parsed.clone().ok()?.ok());
        let facts = parsed.or_else(|| files::facts_of(&self.side.snapshot, &path, self.rules, self.store))?;
        Some(Unit { path, dialect: source.dialect, role: FileRole::Application, facts })
    }
}

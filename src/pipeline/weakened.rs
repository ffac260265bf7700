//! Asks of each changed file which of its functions lost a check.

use rayon::prelude::*;

use super::evidence::Evidence;
use super::inventory::Source;
use super::jobs::Failure;
use super::renames::renames;
use super::{Gap, catch_panic, parsing, roles};
use crate::analysis::{self, FileRole, Flaw, Unit};
use crate::repo::File;
use crate::rules::Rules;
use crate::syntax::ir::Name;

impl Evidence<'_> {
    /// What was lost since every base, unless an entry point already shows it or shows that the sink is still protected.
    /// The gaps are the files whose versions could not be compared.
    pub(super) fn weakened_since(&self, bases: &[Evidence], traced: &[Flaw]) -> (Vec<Flaw>, Vec<Gap>) {
        let is_watched = |path: &str| self.is_own_source(path) && !roles::is_for_development(path);
        let moves: Vec<_> = bases
            .iter()
            .map(|base| renames(&base.side.snapshot, &self.side.snapshot, |it| is_watched(&it.path)))
            .collect();
        // A file's other version in each base, if it differs from them all.
        let earlier = |file: &File| -> Option<Vec<&File>> {
            let versions = bases.iter().zip(&moves).map(|(base, moves)| {
                let moved = || moves.binary_search_by_key(&&file.path, |(_, new)| &new.path).ok().map(|at| moves[at].0);
                base.side.snapshot.file(&file.path).or_else(moved).filter(|old| old.id != file.id && !old.is_link())
            });
            versions.collect::<Option<Vec<_>>>().filter(|versions| !versions.is_empty())
        };
        let sources = self.inventory.sources.iter().filter_map(|source| Some((source, earlier(source.file)?)));
        let edited: Vec<_> = sources.filter(|(source, _)| is_watched(&source.file.path)).collect();
        let lost_in = |(source, versions): (&Source, Vec<&File>)| {
            let since = |(base, old): (&Evidence, &File)| match (base.unit(source, old), self.unit(source, source.file))
            {
                (Ok(Some(old)), Ok(Some(new))) => {
                    let facts = old.facts.clone();
                    lost_between([old, new], self.rules.rules(), &|name| base.is_idle(&facts.imports, name))
                }
                (Err(failure), Ok(Some(_))) => {
                    (Vec::new(), Some(format!("its version in {} is {failure}", base.side.name)))
                }
                // Coverage names the tip's file if that was not read.
                _ => (Vec::new(), None),
            };
            let in_both = |mut all: Vec<Flaw>, also: Vec<Flaw>| {
                all.retain(|flaw| also.iter().any(|other| (&other.rule, &other.place) == (&flaw.rule, &flaw.place)));
                all
            };
            let (lost, causes): (Vec<_>, Vec<_>) = bases.iter().zip(versions).map(since).unzip();
            let gap = causes.into_iter().flatten().next().map(|cause| not_compared(&source.file.path, &cause));
            (lost.into_iter().reduce(in_both).unwrap_or_default(), gap)
        };
        let (lost, gaps): (Vec<_>, Vec<_>) = edited.into_par_iter().map(lost_in).unzip();
        let (mut lost, gaps) = (lost.concat(), gaps.into_iter().flatten().collect());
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
        (lost, gaps)
    }

    /// Whether another changed file names the removed defence in more functions than it did.
    fn newly_mentions(&self, base: &Evidence, removal: &Flaw) -> bool {
        let mentions = |side: &Evidence, source: &Source| {
            // A file that cannot be read mentions nothing, so the removal stands.
            let unit = side.side.snapshot.file(&source.file.path).and_then(|file| side.unit(source, file).ok()?);
            unit.map_or(0, |unit| unit.facts.functions.iter().filter(|it| it.mentions(&removal.sink_shape)).count())
        };
        let is_other = |source: &&Source| {
            let path = &source.file.path;
            *path != removal.place.path
                && self.is_application(path)
                && base.side.snapshot.file(path).is_none_or(|old| old.id != source.file.id)
        };
        self.inventory.sources.iter().filter(is_other).any(|source| mentions(self, source) > mentions(base, source))
    }

    /// Whether the files that go by the names of these modules define the function, and it does nothing in any of them.
    fn is_idle(&self, modules: &[Name], function: &str) -> bool {
        let is_imported = |source: &&Source| {
            let stem = source.file.path.rsplit('/').next().and_then(|file| file.split('.').next());
            modules.iter().any(|module| module.split(['/', '.']).any(|step| Some(step) == stem))
        };
        let units = self.inventory.sources.iter().filter(is_imported).filter_map(|it| self.unit(it, it.file).ok()?);
        units.filter_map(|unit| analysis::does_nothing(&unit, function)).min() == Some(true)
    }

    /// This side's `file` under the name of `source`. `None` if it is past a limit.
    fn unit(&self, source: &Source, file: &File) -> Result<Option<Unit>, Failure> {
        let key = parsing::facts_key(file, source.dialect, &self.rules.digest);
        let parsed = match self.parsed.get(&key) {
            Some(Ok(Ok(facts))) => Ok(facts.clone()),
            _ => parsing::unpacked(&self.side.snapshot, file, self.rules, self.store)?,
        };
        let (path, dialect) = (source.file.path.clone(), source.dialect);
        Ok(parsed.ok().map(|facts| Unit { path, dialect, role: FileRole::Application, facts }))
    }
}

/// With what kept the versions from being wholly compared, if anything did.
fn lost_between(
    versions: [Unit; 2],
    rules: &Rules,
    is_idle: &(dyn Fn(&str) -> bool + Sync),
) -> (Vec<Flaw>, Option<String>) {
    catch_panic(|| analysis::weakened(versions, rules, is_idle)).unwrap_or_else(|fault| (Vec::new(), Some(fault)))
}

/// The rest of the file's analysis stands, so the gap is a part of it.
fn not_compared(path: &str, cause: &str) -> Gap {
    Gap { line: Some(1), ..Gap::added(path, format!("not searched for removed checks: {cause}")) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::facts::Dialect;

    #[test]
    fn a_panic_is_a_cause_that_names_its_place_and_no_empty_answer() {
        // Parsing never gives facts without a module's body.
        let unit = || Unit {
            path: "a.py".to_owned(),
            dialect: Dialect::Python,
            role: FileRole::Application,
            facts: Default::default(),
        };
        let cause = lost_between([unit(), unit()], &Rules::load(&[]).unwrap(), &|_| false).1.unwrap();
        assert!(cause.starts_with("a fault in bugb at "), "{cause}");
    }
}

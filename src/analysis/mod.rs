//! Links a project's files and follows each entry point to what it reaches. It does no I/O.

mod access;
mod audits;
mod deeds;
mod diff;
mod domain;
mod doubt;
mod facts;
mod hazards;
mod interp;
mod judged;
mod lessons;
mod limits;
mod link;
mod newcomer;
mod output;
mod passage;
mod program;
pub mod route;
mod run;
mod sql;
mod surface;
mod taint;
#[cfg(test)]
mod tests;
mod unseen;
mod words;

pub use diff::{does_nothing, flaws_against, may_move};
pub use doubt::{Doubt, DoubtKind};
pub use facts::normal_name as table_key;
pub use hazards::{End, Unproved, is_developers, unproved};
pub use lessons::{Lesson, Sources, Unsettled, lessons};
pub use output::*;
pub use program::project::{FileRole, Project, Unit};
pub use program::{Cancel, Flags, usage};
pub use run::{Archive, Earlier, Work};
pub use surface::{Service, Table};
pub use unseen::Unseen;
pub use words::{List as WordList, is_library_folder, words as words_of};

use rayon::prelude::*;

use crate::rules::Rules;
use crate::syntax::facts::Dialect;
use program::Program;

/// The interpreter recurses as the program's imports, calls and expressions nest. Only what it touches is ever committed.
const STACK_BYTES: usize = 256 << 20;

/// The threads on which all of a run's work is done.
pub static POOL: std::sync::LazyLock<rayon::ThreadPool> = std::sync::LazyLock::new(|| {
    rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build().expect("threads can be started")
});

/// The defences that the functions of one file have in its first version, and lack in its second. With them comes the
/// limit that cut the comparison short, if one did. `is_idle` says whether an imported function does nothing.
pub fn weakened(
    versions: [Unit; 2],
    rules: &Rules,
    is_idle: &(dyn Fn(&str) -> bool + Sync),
) -> (Vec<Flaw>, Option<String>) {
    let projects = versions.map(|unit| Project { units: vec![unit], ..Project::default() });
    POOL.install(|| {
        let [before, after] = projects.each_ref().map(|project| Program::new(project, &rules.models));
        let file = diff::ChangedFile::new([&before, &after]);
        let [old, new] = file.subjects();
        if old.is_empty() {
            return file.losses([&[], &[]], is_idle);
        }
        let world = run::load_alone(&before);
        let had = run::run_alone(&world, &old);
        let world = run::load_alone(&after);
        file.losses([&had, &run::run_alone(&world, &new)], is_idle)
    })
}

/// Reads the models that files of these dialects will need, so that it can be done while they are parsed.
pub fn prepare(dialects: impl Iterator<Item = Dialect>, rules: &Rules) {
    let mut languages: Vec<_> = dialects.map(program::language_of).collect();
    languages.sort_by_key(|language| *language as usize);
    languages.dedup();
    languages.into_par_iter().for_each(|language| _ = rules.models.of(language));
}

/// Analyses a snapshot. With the runs of an `earlier` one, it makes only those that no longer hold, and gives back
/// this snapshot's. It calls `lap` with the name of each stage that it ends.
pub fn analyse(
    project: &Project,
    rules: &Rules,
    earlier: Option<Earlier>,
    lap: &(dyn Fn(&'static str) + Sync),
) -> (Analysis, Option<Archive>, Work) {
    if project.units.is_empty() {
        return Default::default();
    }
    POOL.install(|| {
        let program = Program::new(project, &rules.models);
        let subprojects = program::subprojects(&program);
        let programs: Vec<_> = subprojects.par_iter().map(|it| Program::new(it, &rules.models)).collect();
        let programs: Vec<_> = if programs.is_empty() { vec![&program] } else { programs.iter().collect() };
        lap("resolving imports");
        let (facts, archive, work) = run::run_snapshot(&programs, earlier, lap);
        let analysis = if program.is_cancelled() { Analysis::default() } else { audits::audit(&program, &facts) };
        lap("auditing");
        facts.entries.into_par_iter().for_each(drop);
        lap("freeing memory");
        (analysis, archive, work)
    })
}

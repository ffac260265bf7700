//! Links a project's files and follows each entry point to what it reaches. It does no I/O.

mod cancel;
mod domain;
mod entries;
mod flaws;
mod manifests;
mod modules;
mod output;
mod program;
mod project;
mod removals;
mod solver;
mod sql;
mod words;

pub use cancel::Cancel;
pub use flaws::flaws_against;
pub use output::*;
pub use project::{FileRole, Project, Unit};

use crate::rules::Rules;
use flaws::Version;

/// The solver recurses as the program's imports, calls and expressions nest. Only what it touches is ever committed.
const STACK_BYTES: usize = 256 << 20;

static POOL: std::sync::LazyLock<rayon::ThreadPool> = std::sync::LazyLock::new(|| {
    rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build().expect("threads can be started")
});

/// The functions of one file that protected a sink in its first version, and do not in its second.
pub fn weakened(versions: [Unit; 2], rules: &Rules) -> Vec<Flaw> {
    let projects = versions.map(|unit| Project { units: vec![unit], ..Project::default() });
    POOL.install(|| {
        let mut lost = lost_checks(&projects, rules);
        let [before, after] = projects.each_ref().map(|project| program::Program::new(project, &rules.models));
        let removed = removals::removed(&before, &after).into_iter();
        let is_new = |flaw: &Flaw| lost.iter().all(|known| known.rule != flaw.rule);
        lost.extend(removed.filter(is_new).collect::<Vec<_>>());
        lost
    })
}

fn lost_checks(versions: &[Project; 2], rules: &Rules) -> Vec<Flaw> {
    let [before, after] = versions.each_ref().map(|project| program::Program::new(project, &rules.models));
    let world = entries::load_alone(&before);
    let mut old = entries::run_alone(&world);
    old.retain(flaws::is_protective);
    if old.is_empty() {
        return Vec::new();
    }
    let world = entries::load_alone(&after);
    let new = entries::run_alone(&world);
    flaws::weakened(&Version { program: &before, runs: &old }, &Version { program: &after, runs: &new })
}

pub fn analyse(project: &Project, rules: &Rules) -> Analysis {
    if project.units.is_empty() {
        return Analysis::default();
    }
    POOL.install(|| {
        let program = program::Program::new(project, &rules.models);
        let (world, plans, loading) = entries::load(&program);
        let mut runs = entries::run_all(&world, plans);
        runs.extend(entries::run_all(&world, entries::undeclared(&world, &runs)));
        flaws::gather(&world, &runs, &loading)
    })
}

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
mod solver;
mod sql;
mod words;

pub use cancel::Cancel;
pub use flaws::flaws_against;
pub use output::*;
pub use project::{FileRole, Project, Unit};

use crate::rules::Rules;

/// The solver recurses as the program's imports, calls and expressions nest. Only what it touches is ever committed.
const STACK_BYTES: usize = 256 << 20;

pub fn analyse(project: &Project, rules: &Rules) -> Analysis {
    static POOL: std::sync::LazyLock<rayon::ThreadPool> = std::sync::LazyLock::new(|| {
        rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build().expect("threads can be started")
    });
    if project.units.is_empty() {
        return Analysis::default();
    }
    POOL.install(|| {
        let program = program::Program::new(project, &rules.models);
        let t0 = std::time::Instant::now(); //STAT
        let (world, plans, loading) = entries::load(&program);
        let t1 = t0.elapsed(); //STAT
        let mut runs = entries::run_all(&world, plans);
        runs.extend(entries::run_all(&world, entries::undeclared(&world, &runs)));
        let t2 = t0.elapsed(); //STAT
        let analysis = flaws::gather(&world, &runs, &loading);
        if std::env::var_os("STAT").is_some() { eprintln!("load {t1:?} ({} steps) runs {:?} ({} runs, {} steps, {} in layers) gather {:?}", loading.total, t2 - t1, runs.len(), runs.iter().map(|r| r.log.total).sum::<u64>(), runs.iter().map(|r| r.log.layered).sum::<u64>(), t0.elapsed() - t2); let mut all = std::collections::HashMap::<_, (u64, u64)>::new(); for r in runs.iter().map(|r| &r.log).chain([&loading]) { for (f, n) in &r.by { let e = all.entry(*f).or_default(); e.0 += n.0; e.1 += n.1; } } let mut all: Vec<_> = all.into_iter().collect(); all.sort_by_key(|x| std::cmp::Reverse(x.1)); for (f, n) in all.iter().take(8) { eprintln!("  {n:?} {} {}", program.unit(f.unit).path, program.name(*f)); } } //STAT
        analysis
    })
}

//! Where a command's time went, for `--timings`.
//!
//! The stages follow one another, so each is charged the time since the last one ended. There is one clock for the
//! process, since its processor time cannot be divided among requests.

use std::fmt::Write;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;

use crate::analysis::Work;

struct Clock {
    last: (Instant, Duration),
    /// Each stage's name, its time on the wall and its time on all processors.
    stages: Vec<(&'static str, Duration, Duration)>,
    notes: Vec<String>,
}

static CLOCK: Mutex<Option<Clock>> = Mutex::new(None);

fn with_clock<T>(work: impl FnOnce(&mut Clock) -> T) -> Option<T> {
    CLOCK.lock().unwrap_or_else(PoisonError::into_inner).as_mut().map(work)
}

fn now() -> (Instant, Duration) {
    (Instant::now(), ProcessTime::try_now().map_or(Duration::ZERO, |time| time.as_duration()))
}

pub fn start() {
    let clock = Clock { last: (Instant::now(), Duration::ZERO), stages: Vec::new(), notes: Vec::new() };
    *CLOCK.lock().unwrap_or_else(PoisonError::into_inner) = Some(clock);
}

/// For a backend's next run, if the clock was started.
pub fn restart() {
    with_clock(|clock| *clock = Clock { last: now(), stages: Vec::new(), notes: Vec::new() });
}

/// A stage has ended.
pub fn lap(stage: &'static str) {
    with_clock(|clock| {
        let now = now();
        let (wall, processors) = (now.0 - clock.last.0, now.1.saturating_sub(clock.last.1));
        match clock.stages.iter_mut().find(|(name, ..)| *name == stage) {
            Some(known) => *known = (stage, known.1 + wall, known.2 + processors),
            None => clock.stages.push((stage, wall, processors)),
        }
        clock.last = now;
    });
}

pub(super) fn note_parsed(files: usize, of: usize) {
    with_clock(|clock| clock.notes.push(format!("Parsed {files} of {of} source files.")));
}

pub(super) fn note_work(work: &Work) {
    let Work { runs, reused_runs, untracked_runs, steps, reused_steps, subprojects, loaded_subprojects, .. } = work;
    with_clock(|clock| {
        let mut note =
            format!("Reused {reused_runs} of {runs} runs of entry points, and {reused_steps} of {steps} steps.");
        if *untracked_runs > 0 {
            let _ = write!(note, " {untracked_runs} of the runs cannot be stored.");
        }
        clock.notes.extend([format!("Loaded {loaded_subprojects} of {subprojects} subprojects."), note]);
    });
}

/// `None` unless the clock was started.
pub fn table() -> Option<String> {
    with_clock(|clock| {
        let add = |all: (_, Duration, Duration), it: &(_, Duration, Duration)| (all.0, all.1 + it.1, all.2 + it.2);
        let total = clock.stages.iter().fold(("total", Duration::ZERO, Duration::ZERO), add);
        let mut table = format!("{:<28}{:>10}{:>10}\n", "stage", "wall ms", "CPU ms");
        for (stage, wall, processors) in clock.stages.iter().chain([&total]) {
            let [wall, processors] = [wall, processors].map(|time| time.as_secs_f64() * 1000.0);
            let _ = writeln!(table, "{stage:<28}{wall:>10.1}{processors:>10.1}");
        }
        clock.notes.iter().fold(table, |table, note| table + note + "\n")
    })
}

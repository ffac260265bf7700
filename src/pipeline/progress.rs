//! A progress bar that appears only on a terminal, and only once a run has proved long.

use std::io::IsTerminal;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const SHOWN_AFTER: Duration = Duration::from_millis(400);

/// It clears itself when dropped.
pub(super) struct Progress(Option<(ProgressBar, Sender<()>, JoinHandle<()>)>);

impl Progress {
    pub fn start(wanted: bool) -> Self {
        if !wanted || !std::io::stderr().is_terminal() {
            return Self(None);
        }
        let style =
            ProgressStyle::with_template("{spinner} {msg:9} [{bar:30}] {pos}/{len}").expect("it is well formed");
        let bar = ProgressBar::hidden().with_style(style.progress_chars("=> "));
        let (done, waiting) = mpsc::channel();
        let shown = bar.clone();
        let ticker = std::thread::spawn(move || {
            if waiting.recv_timeout(SHOWN_AFTER) == Err(RecvTimeoutError::Timeout) {
                shown.set_draw_target(ProgressDrawTarget::stderr());
                while waiting.recv_timeout(Duration::from_millis(100)) == Err(RecvTimeoutError::Timeout) {
                    shown.tick();
                }
                shown.finish_and_clear();
            }
        });
        Self(Some((bar, done, ticker)))
    }

    pub fn stage(&self, name: &'static str, steps: usize) {
        if let Some((bar, ..)) = &self.0 {
            bar.set_message(name);
            bar.set_position(0);
            bar.set_length(steps as u64);
        }
    }

    pub fn step(&self) {
        if let Some((bar, ..)) = &self.0 {
            bar.inc(1);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((_, done, ticker)) = self.0.take() {
            drop(done);
            let _ = ticker.join();
        }
    }
}

//! Panics as values.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, Once, PoisonError};

// For the whole process, since a panic in a pool's thread is caught in the thread that waits for it.
static CATCHERS: AtomicUsize = AtomicUsize::new(0);
static LAST_PLACE: Mutex<String> = Mutex::new(String::new());

/// Runs `work`, and turns a panic into a sentence instead of printing it.
pub fn catch_panic<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            let place = info.location().map(|at| format!(" at {}:{}", at.file(), at.line()));
            *LAST_PLACE.lock().unwrap_or_else(PoisonError::into_inner) = place.unwrap_or_default();
            if CATCHERS.load(Ordering::SeqCst) == 0 || std::env::var_os("RUST_BACKTRACE").is_some() {
                usual(info);
            }
        }));
    });
    CATCHERS.fetch_add(1, Ordering::SeqCst);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    CATCHERS.fetch_sub(1, Ordering::SeqCst);
    // The panic's own message is left out: it may quote the file, and so a secret.
    result.map_err(|_| format!("a fault in bugb{}", LAST_PLACE.lock().unwrap_or_else(PoisonError::into_inner)))
}

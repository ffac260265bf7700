//! Threads with room to recurse, and panics as values.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

/// Lowering and the solver recurse to their own limits. Stack that is never used costs nothing.
const STACK_BYTES: usize = 64 << 20;

thread_local! {
    static CATCHING: Cell<bool> = const { Cell::new(false) };
    static LAST_PLACE: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Gives every later parallel job a deep stack.
pub(super) fn start_pool() {
    // This fails only if the pool is already running.
    let _ = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build_global();
}

/// Runs `work`, and turns a panic into a sentence instead of printing it.
pub fn catch_panic<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            LAST_PLACE.set(info.location().map(|at| format!(" at {}:{}", at.file(), at.line())).unwrap_or_default());
            if !CATCHING.get() || std::env::var_os("RUST_BACKTRACE").is_some() {
                usual(info);
            }
        }));
    });
    let outer = CATCHING.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    CATCHING.set(outer);
    // The panic's own message is left out: it may quote the file, and so a secret.
    result.map_err(|_| format!("a fault in bugb{}", LAST_PLACE.take()))
}

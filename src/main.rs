//! bugb: a pre-push security check for Python and JS/TS. `docs/architecture.md` maps the code.

mod analysis;
mod findings;
mod rules;
mod syntax;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {}

//! bugb: a pre-push security check for Python and JS/TS. `docs/architecture.md` maps the code.

#![cfg_attr(fuzzing, no_main)]

mod actions;
mod analysis;
mod cli;
mod config;
mod disclosure;
mod findings;
#[cfg(any(test, fuzzing))]
mod fuzz;
mod lsp;
mod mcp;
mod pipeline;
mod proof;
mod records;
mod repo;
mod report;
mod rules;
mod syntax;
mod text;
mod threats;
mod triage;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::main()
}

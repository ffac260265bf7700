//! `bugb lsp`.

use anyhow::Result;

use super::Exit;

#[derive(clap::Args)]
pub struct Args {
    /// Changes nothing: some clients always pass it
    #[arg(long)]
    stdio: bool,
}

/// The protocol asks for status 1 when the client leaves without a shutdown.
pub fn run(_: Args) -> Result<Exit> {
    Ok(Exit::stopped_if(!crate::lsp::serve()))
}

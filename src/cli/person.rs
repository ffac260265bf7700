//! Whose act it is.

use std::io::{IsTerminal, Write};

use anyhow::{Result, bail};

use crate::repo::Workspace;
use crate::text::printable;

/// The name given with `--by`, or git's user once they have agreed at a terminal.
pub fn name(by: Option<String>, workspace: &Workspace) -> Result<String> {
    if let Some(name) = by {
        return crate::actions::person(&name);
    }
    let at_terminal = std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
    match workspace.git().map(|git| git.config("user.name")).transpose()?.flatten() {
        Some(name) if at_terminal && agrees(&format!("Record this in the name of {name}?")) => Ok(name),
        _ => bail!("this is a person's act, and needs their name: add --by NAME"),
    }
}

/// Asks on standard error. Anything but a yes is a no, and so is the end of the input.
pub fn agrees(question: &str) -> bool {
    let mut answer = String::new();
    write!(std::io::stderr(), "{} [y/N] ", printable(question)).is_ok()
        && std::io::stdin().read_line(&mut answer).is_ok()
        && matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}

//! Finds the finding that a person names.

use anyhow::{Result, bail};

use super::Finding;

/// Whether `key`, a whole key or the start of a hex part, names the finding with this hex part.
pub fn names(key: &str, hex: &str) -> bool {
    let start = key.rsplit('#').next().unwrap_or_default().trim();
    !start.is_empty() && hex.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start))
}

/// The index of the one finding that `key` names. It is an error if several fit.
pub fn find(findings: &[Finding], key: &str) -> Result<Option<usize>> {
    let fitting: Vec<usize> = (0..findings.len()).filter(|&index| names(key, &findings[index].identity.hex)).collect();
    if fitting.len() > 1 {
        let keys: String = fitting.iter().take(5).map(|&index| format!("\n  {}", findings[index].key())).collect();
        bail!("{} findings have a key that starts like {key}, so give more of it:{keys}", fitting.len());
    }
    Ok(fitting.first().copied())
}

//! The hex part of a key. Decisions are filed under it, so what goes into it can never change.

use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};

use super::{Finding, Identity};
use crate::analysis::{Flaw, InputKind};

/// Twelve hex digits of SHA-256 over the parts, each led by its length.
pub fn short_hash(parts: &[&str]) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hasher.finalize()[..6].iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Identity {
    pub fn of_flaw(flaw: &Flaw) -> Self {
        let entry = flaw.entry.keyed_as.clone().unwrap_or_else(|| flaw.entry.label());
        let stem = short_hash(&[&flaw.rule, &entry, &flaw.source_shape, &flaw.sink_shape]);
        let flow = short_hash(&[&flaw.rule, &source_by_position(flaw), &flaw.sink_shape]);
        // The detail starts with the function's name.
        let words: Vec<&str> = flaw
            .detail
            .split_once(' ')
            .map_or("", |it| it.1)
            .split(|c: char| !c.is_alphanumeric())
            .filter(|it| !it.is_empty())
            .collect();
        let (sink, text) = (short_hash(&[&flaw.sink_shape]), (!words.is_empty()).then(|| short_hash(&words)));
        Self { hex: stem.clone(), stem, detail: short_hash(&[&flaw.detail]), flow, sink, text }
    }

    /// For a finding with no entry point, such as a quick match or a secret.
    pub fn of_match(rule: &str, shape: &str, detail: &str) -> Self {
        let stem = short_hash(&[rule, shape]);
        Self {
            hex: stem.clone(),
            flow: stem.clone(),
            sink: stem.clone(),
            stem,
            detail: short_hash(&[detail]),
            text: None,
        }
    }
}

/// The source with each of the route's parameters named by its position, since their names are the route's.
fn source_by_position(flaw: &Flaw) -> String {
    if flaw.input.as_ref().is_some_and(|input| input.kind != InputKind::Path) {
        return flaw.source_shape.clone();
    }
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let segments: Vec<&str> =
        flaw.entry.route.split('/').filter(|part| part.contains([':', '<', '{', '[', '*', '$'])).collect();
    let position = |word: &str| segments.iter().position(|part| part.split(|c| !is_word(c)).any(|name| name == word));
    let renamed = |piece: &str| {
        let word = piece.trim_end_matches(|c| !is_word(c));
        position(word)
            .filter(|_| !word.is_empty())
            .map_or(piece.to_owned(), |at| format!("#{at}{}", &piece[word.len()..]))
    };
    flaw.source_shape.split_inclusive(|c| !is_word(c)).map(renamed).collect()
}

/// Gives findings that share a hex their own: by their details, then their files, then their order.
/// Each step is tried only where the one before fails, since each is easier to disturb.
pub fn tell_twins_apart(findings: &mut [Finding]) {
    let steps: [fn(&Finding, usize) -> String; 3] = [
        |finding, _| finding.identity.detail.clone(),
        |finding, _| finding.place.path.clone(),
        |_, ordinal| ordinal.to_string(),
    ];
    for step in steps {
        let mut by_hex: FxHashMap<String, Vec<usize>> = FxHashMap::default();
        for (index, finding) in findings.iter().enumerate() {
            by_hex.entry(finding.identity.hex.clone()).or_default().push(index);
        }
        for (hex, mut twins) in by_hex.into_iter().filter(|(_, twins)| twins.len() > 1) {
            twins.sort_by_key(|&index| &findings[index].place);
            for (ordinal, index) in twins.into_iter().enumerate() {
                findings[index].identity.hex = short_hash(&[&hex, &step(&findings[index], ordinal)]);
            }
        }
    }
}

//! Writes an accepted entitlement into its file, in that file's own comment style, indentation and line ends.

use anyhow::{Context, Result};

use super::{Pin, Review};
use crate::threats::{Citation, Claim, SourceText, within_a_block, wrapped};

/// A file with the annotation in it.
pub struct Edit {
    pub text: String,
    /// The annotation's line.
    pub line: u32,
    /// Its reason, whose citation allows for the lines that the edit itself moves.
    pub rationale: String,
}

impl Review<'_> {
    /// `text` is the target file as it is on disk.
    pub fn edit(&self, text: &str) -> Result<Edit> {
        let (path, source) = (&self.target.0, SourceText::new(&self.target.0, text));
        let line = if self.existing.is_some() { self.target.1 } else { source.free_line(self.target.1) };
        let start = source.start_of(line).with_context(|| format!("{path} has no line {line}"))?;
        let old = self.existing.as_ref().map(|located| located.annotation.span);
        let replaced = match old {
            Some(span) => {
                source.range_of(span).filter(|it| text.get(it.clone()).is_some_and(|old| old.starts_with('@')))
            }
            None => Some(start..start),
        };
        let replaced = replaced.with_context(|| format!("{path} changed while it was being read"))?;
        let opening = &text[start..replaced.start];
        let lines_with = |rationale: &str| -> Result<Vec<String>> {
            let description = within_a_block(&format!("{rationale} {}", Pin::of(&self.guard).written()));
            let entitles = Claim::Entitles(self.claim.clone());
            let lines = |(claim, description): (&Claim, Option<&str>)| match old {
                Some(_) => Some(in_place_of_another(&source, opening, claim, description)),
                None => source.comment(line, claim, description),
            };
            let claims = self.new_actor.iter().map(|actor| (actor, None)).chain([(&entitles, Some(&description[..]))]);
            let lines: Option<Vec<_>> = claims.map(lines).collect();
            Ok(lines.with_context(|| format!("bugb knows no comment style for {path}"))?.concat())
        };
        // A citation of a later line moves by as many lines as it takes to write that citation.
        let shift = |lines: &[String]| lines.len() as i64 - old.map_or(0, |it| i64::from(it.end_line - it.line + 1));
        let mut lines = lines_with(&self.rationale)?;
        lines = lines_with(&self.rationale_after(shift(&lines)))?;
        let rationale = self.rationale_after(shift(&lines));
        lines = lines_with(&rationale)?;

        let written = match old {
            Some(_) => lines.join(&format!("{}{}", source.line_end(), continuation(opening))),
            None => lines.iter().map(|line| format!("{line}{}", source.line_end())).collect(),
        };
        let mut text = text.to_owned();
        text.replace_range(replaced, &written);
        Ok(Edit { text, line: line + u32::from(self.new_actor.is_some()), rationale })
    }

    fn rationale_after(&self, shift: i64) -> String {
        match Citation::first_in(&self.rationale) {
            Some(Citation { file, line: Some(line), raw }) if file == self.target.0 && line >= self.target.1 => {
                self.rationale.replacen(&raw, &format!("{file}:{}", i64::from(line) + shift), 1)
            }
            _ => self.rationale.clone(),
        }
    }
}

/// What starts a further line of the comment whose line starts with `opening`.
fn continuation(opening: &str) -> String {
    let indent = &opening[..opening.len() - opening.trim_start().len()];
    match ["//", "#", "--"].into_iter().find(|marker| opening.trim_end().ends_with(marker)) {
        Some(marker) if !is_closed_later(opening) => format!("{indent}{marker} "),
        _ if opening.trim() == "*" => opening.to_owned(),
        _ => indent.to_owned(),
    }
}

/// A markup's comment, which has an end of its own.
fn is_closed_later(opening: &str) -> bool {
    ["<!--", "{#", "<%#"].iter().any(|open| opening.trim_end().ends_with(open))
}

fn in_place_of_another(source: &SourceText, opening: &str, claim: &Claim, description: Option<&str>) -> Vec<String> {
    // After code, further lines would speak of the next statement.
    let is_alone = !opening.contains(char::is_alphanumeric) && !is_closed_later(opening);
    wrapped(claim, description, if is_alone { source.room_after(opening) } else { usize::MAX })
}

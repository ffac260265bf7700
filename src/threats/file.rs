//! Finds one file's annotations.

use super::anchor::whole_line;
use super::comments::{self, Line};
use super::styles::style_of;
use super::{Anchor, FileModel, VERBS, reader, slips};
use crate::syntax::facts::FileFacts;

/// Whether this file, which is no Python or JS/TS, can hold annotations.
pub fn reads_as_text(path: &str) -> bool {
    is_sidecar(path) || style_of(path).is_some()
}

pub(super) fn is_sidecar(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| extension.eq_ignore_ascii_case("gal"))
}

/// A quick test that spares nearly every file the scan. Three letters also let a misspelt verb through.
fn may_be_annotated(text: &str) -> bool {
    memchr::memchr_iter(b'@', text.as_bytes()).any(|at| {
        let start = text[at + 1..].strip_prefix(' ').unwrap_or(&text[at + 1..]).as_bytes().get(..3).unwrap_or_default();
        let names = VERBS.iter().map(|verb| verb.name).chain([slips::PUBLIC_ROUTE]);
        names.into_iter().any(|name| name.as_bytes()[..3].eq_ignore_ascii_case(start))
    })
}

impl FileModel {
    pub fn of_source(facts: &FileFacts) -> Self {
        let mut file = Self::of_comments(facts);
        // Read apart, so that a string can keep text from a language model, and neither hide an annotation nor end a
        // comment's shield.
        let markers: Vec<Line> = facts.quoted_shields.iter().flat_map(comments::lines_of).collect();
        let quoted = reader::read(&markers, false, |_| Anchor::default());
        file.shielded.extend(quoted.shielded);
        file.annotations.extend(quoted.annotations);
        file.annotations.sort_by_key(|annotation| annotation.span);
        file
    }

    fn of_comments(facts: &FileFacts) -> Self {
        if !facts.comments.iter().any(|comment| may_be_annotated(&comment.text)) {
            return Self::default();
        }
        let numbered = facts.comments.iter().enumerate();
        let (owners, lines): (Vec<usize>, Vec<Line>) =
            numbered.flat_map(|(owner, comment)| comments::lines_of(comment).map(move |line| (owner, line))).unzip();
        let run_ends = run_ends(&lines);
        reader::read(&lines, false, |at| Anchor::of_comment(&facts.comments[owners[at]], run_ends[at], facts))
    }

    /// For a file that [`reads_as_text`], as [`crate::syntax::decode`] gives it.
    pub fn of_text(path: &str, text: &str) -> Self {
        if is_sidecar(path) {
            let lines = text.split('\n').zip(1..).map(|(line, number)| Line::new(line, number, 0, false));
            return reader::read(&lines.collect::<Vec<_>>(), true, |_| Anchor::default());
        }
        let Some(style) = style_of(path).filter(|_| may_be_annotated(text)) else { return Self::default() };
        let scanned = style.scan(text);
        reader::read(&scanned.comments, false, |at| {
            let next = scanned.code.partition_point(|&code| code < scanned.comments[at].number);
            let whole_file = next == 0 && !scanned.comments[at].trailing;
            let subject = scanned.code.get(next).copied().map(whole_line);
            Anchor { subject, whole_file, in_code: !scanned.code.is_empty(), ..Anchor::default() }
        })
    }

    pub fn is_empty(&self) -> bool {
        self.annotations.is_empty() && self.problems.is_empty() && self.shielded.is_empty()
    }
}

/// For each line, the last line of the unbroken run of comments that holds it.
fn run_ends(lines: &[Line]) -> Vec<u32> {
    let runs = lines.chunk_by(|line, next| next.number <= line.number + 1);
    runs.flat_map(|run| std::iter::repeat_n(run[run.len() - 1].number, run.len())).collect()
}

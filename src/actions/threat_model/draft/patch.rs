//! One file with lines added to it, and the patch that says so.

use crate::syntax::secrets::redact;
use crate::text::printable;

const CONTEXT: usize = 3;
const BYTE_ORDER_MARK: char = '\u{feff}';

pub struct EditedFile {
    pub path: String,
    /// `None` for a file that the draft makes.
    pub old: Option<String>,
    /// Each run of lines with the number of the line that it goes above, in order. They have no line ends.
    pub insertions: Vec<(u32, Vec<String>)>,
    pub line_end: &'static str,
    /// The old text with its secrets masked.
    pub(super) masked: String,
}

/// A line of a patch, with its line end.
struct Row {
    sign: char,
    text: String,
    /// What is printed in its place, if it holds a secret or would drive a terminal.
    shown: Option<String>,
}

impl EditedFile {
    fn rows(&self) -> Vec<Row> {
        let row = |sign, text: String| Row { sign, text, shown: None };
        let (mut rows, mut masked) = (Vec::new(), self.masked.lines());
        let added =
            |lines: &[String]| lines.iter().map(|it| row('+', format!("{it}{}", self.line_end))).collect::<Vec<_>>();
        let mut insertions = self.insertions.iter().peekable();
        for (line, number) in self.old.as_deref().unwrap_or_default().split_inclusive('\n').zip(1..) {
            let (bare, masked) = (line.trim_start_matches(BYTE_ORDER_MARK), masked.next().unwrap_or_default());
            let is_safe =
                masked == bare.trim_end_matches(['\r', '\n']) && printable(masked) == masked.replace('\t', "    ");
            let old = |sign, text: &str| Row {
                shown: (!is_safe).then(|| format!("{}\n", printable(masked))),
                ..row(sign, text.into())
            };
            let mut above = Vec::new();
            while let Some((_, lines)) = insertions.next_if(|(at, _)| *at <= number) {
                above.extend(added(lines));
            }
            // The mark must stay first, and the last line needs an end if more follow.
            let moves_mark = bare.len() < line.len() && !above.is_empty();
            let lacks_end = !line.ends_with('\n') && insertions.peek().is_some();
            if moves_mark {
                above[0].text.insert(0, BYTE_ORDER_MARK);
            }
            let kept =
                format!("{}{}", if moves_mark { bare } else { line }, if lacks_end { self.line_end } else { "" });
            rows.extend((kept != line).then(|| old('-', line)));
            rows.extend(above);
            rows.push(old(if kept == line { ' ' } else { '+' }, &kept));
        }
        rows.extend(insertions.flat_map(|(_, lines)| added(lines)));
        rows
    }

    pub fn new_text(&self) -> String {
        self.rows().into_iter().filter(|row| row.sign != '-').map(|row| row.text).collect()
    }

    /// As `git apply` reads it, and whether it is exact. It is not if a line that it cannot do without is unfit to show.
    pub fn patch(&self) -> (String, bool) {
        let rows = self.rows();
        let is_plain = |at: &usize| rows.get(*at).is_some_and(|row| row.sign == ' ' && row.shown.is_none());
        let mut hunks: Vec<std::ops::Range<usize>> = Vec::new();
        for at in (0..rows.len()).filter(|&at| rows[at].sign != ' ') {
            let start = at - (0..at).rev().take(CONTEXT).take_while(is_plain).count();
            // With no line after it, git would take a hunk for the end of the file.
            let end = rows.len().min(at + 1 + (at + 1..).take(CONTEXT).take_while(is_plain).count().max(1));
            match hunks.last_mut() {
                Some(last) if start <= last.end => last.end = end,
                _ => hunks.push(start..end),
            }
        }
        let path = redact(&self.path);
        // git ends a name that has a space with a tab.
        let named = |side: &str| format!("{side}/{path}{}", if path.contains(' ') { "\t" } else { "" });
        let mut text = match self.old {
            Some(_) => format!("diff --git a/{path} b/{path}\n--- {}\n", named("a")),
            None => format!("diff --git a/{path} b/{path}\nnew file mode 100644\n--- /dev/null\n"),
        };
        text += &format!("+++ {}\n", named("b"));
        for hunk in &hunks {
            let place = |absent: char| {
                let count = |rows: &[Row]| rows.iter().filter(|row| row.sign != absent).count();
                let length = count(&rows[hunk.clone()]);
                format!("{},{length}", count(&rows[..hunk.start]) + length.min(1))
            };
            text += &format!("@@ -{} +{} @@\n", place('+'), place('-'));
            for row in &rows[hunk.clone()] {
                let line = row.shown.as_ref().unwrap_or(&row.text);
                text += &format!(
                    "{}{line}{}",
                    row.sign,
                    if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" }
                );
            }
        }
        (text, hunks.into_iter().flatten().all(|at| rows[at].shown.is_none()))
    }
}

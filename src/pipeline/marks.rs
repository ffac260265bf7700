//! The files that `.gitattributes` marks as `linguist-vendored` or `linguist-generated`.

use gix_attributes::glob::{Pattern, pattern::Case, wildmatch};
use gix_attributes::{AssignmentRef, StateRef, parse};

use super::roles::Layout;
use crate::analysis::FileRole;
use crate::repo::Snapshot;

const FILE_NAME: &str = ".gitattributes";

#[derive(Default)]
pub(super) struct Marks(pub Vec<Mark>);

pub(super) struct Mark {
    pub file: String,
    pub pattern: Pattern,
    role: FileRole,
    /// `None` takes back what an earlier line says, and leaves the file to the conventions.
    pub is_set: Option<bool>,
}

impl Marks {
    pub fn read(snapshot: &Snapshot) -> Self {
        let layout = Layout::of(std::iter::empty());
        let is_read = |path: &&str| path.rsplit('/').next() == Some(FILE_NAME) && layout.installed_in(path).is_none();
        let mut paths: Vec<&str> = snapshot.files().iter().map(|file| file.path.as_str()).filter(is_read).collect();
        // A deeper file overrides those above it.
        paths.sort_by_key(|path| path.len());
        let mut marks = Self::default();
        for path in paths {
            // A file that cannot be read marks nothing, so more is checked, never less.
            marks.add(path, &snapshot.text(path).ok().flatten().unwrap_or_default());
        }
        marks
    }

    /// Like git, it passes over a malformed line.
    fn add(&mut self, file: &str, text: &str) {
        for (kind, assignments, _) in parse(text.as_bytes()).flatten() {
            let parse::Kind::Pattern(pattern) = kind else { continue };
            for (role, is_set) in assignments.flatten().filter_map(attribute) {
                if !(is_set == Some(true) && file == FILE_NAME && covers_a_language(&pattern.to_string())) {
                    self.0.push(Mark { file: file.to_owned(), pattern: pattern.clone(), role, is_set });
                }
            }
        }
    }

    /// The role of a file to which conventions give `usual`. The last line that matches decides.
    pub fn apply(&self, path: &str, usual: FileRole) -> FileRole {
        let says = |role| self.0.iter().rev().find(|mark| mark.role == role && mark.covers(path))?.is_set;
        match [FileRole::Vendored, FileRole::Generated].into_iter().find(|&role| says(role) == Some(true)) {
            Some(role) => role,
            None if says(usual) == Some(false) => FileRole::Application,
            None => usual,
        }
    }
}

impl Mark {
    fn covers(&self, path: &str) -> bool {
        let below = path.strip_prefix(self.file.trim_end_matches(FILE_NAME)).filter(|below| !below.starts_with('/'));
        below.is_some_and(|below| {
            let (name_at, mode) = (below.rfind('/').map(|slash| slash + 1), wildmatch::Mode::NO_MATCH_SLASH_LITERAL);
            self.pattern.matches_repo_relative_path(below.into(), name_at, Some(false), Case::Sensitive, mode)
        })
    }
}

fn attribute(AssignmentRef { name, state }: AssignmentRef) -> Option<(FileRole, Option<bool>)> {
    let role = match name.as_str() {
        "linguist-vendored" => FileRole::Vendored,
        "linguist-generated" => FileRole::Generated,
        _ => return None,
    };
    let is_set = match state {
        StateRef::Set => Some(true),
        StateRef::Unset => Some(false),
        StateRef::Value(value) => Some(value.as_bstr() != "false"),
        StateRef::Unspecified => None,
    };
    Some((role, is_set))
}

/// `*.js linguist-vendored` is written to change a forge's language bar, not to say whose code it is.
fn covers_a_language(pattern: &str) -> bool {
    let rest = pattern.trim_start_matches(['*', '/']);
    pattern.contains('*')
        && (rest.is_empty() || rest.strip_prefix('.').is_some_and(|end| end.chars().all(char::is_alphanumeric)))
}

#[cfg(test)]
mod tests {
    use FileRole::{Application, Generated, Vendored};

    use super::*;

    #[test]
    fn lines_are_read_as_git_reads_them() {
        let mut marks = Marks::default();
        let text = "\"old sdk/**\" linguist-vendored\nlib/** linguist-vendored\nlib/own.js !linguist-vendored\n\
                    !app.js linguist-vendored\n{a,b}.js linguist-vendored\n/top.js linguist-vendored\n";
        marks.add(".gitattributes", text);
        for path in ["old sdk/a.js", "lib/deep/a.js", "top.js"] {
            assert_eq!(marks.apply(path, Application), Vendored, "{path}");
        }
        for path in ["lib/own.js", "app.js", "a.js", "web/top.js", "web/lib/a.js"] {
            assert_eq!(marks.apply(path, Application), Application, "{path}");
        }
    }

    #[test]
    fn marks_override_conventions_unless_they_cover_a_language() {
        let mut marks = Marks::default();
        marks.add(
            ".gitattributes",
            "*.js linguist-vendored\r\nsdk/** linguist-generated=true\r\nvendor/** -linguist-vendored\r\n",
        );
        marks.add("sdk/.gitattributes", "# a.js linguist-vendored\nown.js linguist-generated=false\n");
        assert_eq!(marks.apply("app.js", Application), Application);
        assert_eq!(marks.apply("sdk/a.js", Application), Generated);
        assert_eq!(marks.apply("sdk/deep/own.js", Application), Application);
        assert_eq!(marks.apply("vendor/a.py", Vendored), Application);
    }
}

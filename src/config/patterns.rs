//! Patterns for paths, as settings and the scope file write them.

use ignore::gitignore::{Gitignore, GitignoreBuilder, Glob};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

/// As in `.gitignore`, one with no `/` inside matches at any depth, and a folder stands for all that it holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
pub struct Patterns {
    written: Vec<String>,
    set: Gitignore,
}

impl Default for Patterns {
    fn default() -> Self {
        Self { written: Vec::new(), set: Gitignore::empty() }
    }
}

impl Patterns {
    pub fn matches(&self, path: &str) -> bool {
        !self.written.is_empty() && self.match_of(path).is_some()
    }

    pub fn written(&self) -> &[String] {
        &self.written
    }

    /// Each pattern that matches none of `paths`, with the likely cause.
    pub fn idle(&self, paths: &[&str]) -> Vec<(String, String)> {
        let deciding: FxHashSet<&str> =
            paths.iter().filter_map(|path| self.match_of(path)).map(Glob::original).collect();
        // Of two that match a path only one is named, so the others are tried alone.
        let is_idle = |pattern: &&String| {
            let matches_alone = |alone: Self| paths.iter().any(|path| alone.matches(path));
            !deciding.contains(as_ignore_line(pattern).as_str())
                && !Self::try_from(vec![(*pattern).clone()]).is_ok_and(matches_alone)
        };
        self.written.iter().filter(is_idle).map(|pattern| (pattern.clone(), why_idle(pattern, paths))).collect()
    }

    fn match_of(&self, path: &str) -> Option<&Glob> {
        self.set.matched_path_or_any_parents(path.trim_matches(['/', '\\']), true).inner().copied()
    }
}

/// An ignore file knows no `./`, and would drop a first `#` or a last space.
fn as_ignore_line(pattern: &str) -> String {
    let line = pattern.strip_prefix("./").map_or_else(|| pattern.to_owned(), |rest| format!("/{rest}"));
    let line = line.strip_suffix(' ').map_or_else(|| line.clone(), |start| format!("{start}[ ]"));
    if line.starts_with('#') { format!("\\{line}") } else { line }
}

/// Tries the usual slips, and names the first whose repair would match a file.
fn why_idle(pattern: &str, paths: &[&str]) -> String {
    let first_match = |pattern: String, spell: fn(&str) -> String| {
        let patterns = Patterns::try_from(vec![pattern]).ok()?;
        paths.iter().find(|path| patterns.matches(&spell(path)))
    };
    let inner = pattern.trim_start_matches("./").trim_start_matches('/');
    let repairs = [
        (pattern.trim().to_owned(), "it has white space at an end"),
        (pattern.replace('\\', "/"), "folders are parted by `/`, never by `\\`"),
        (format!("**/{inner}"), "a pattern with a `/` inside starts at the root, unless it opens with `**/`"),
        (pattern.replace("/*.", "/**/*."), "`*` stays within one name, and `**` crosses folders"),
        (format!("*{pattern}"), "an ending needs a `*` before it"),
        (pattern.split([',', ' ']).next().unwrap_or(pattern).to_owned(), "each pattern is a string of its own"),
    ];
    let by_repair =
        repairs.into_iter().find_map(|(repaired, cause)| Some((first_match(repaired, str::to_owned)?, cause)));
    let by_case = || Some((first_match(pattern.to_lowercase(), str::to_lowercase)?, "letter case counts"));
    match by_repair.or_else(by_case) {
        Some((path, cause)) => format!("{cause} (it may be meant for {path})"),
        None => "no such file is here, or git ignores it already".to_owned(),
    }
}

impl PartialEq for Patterns {
    fn eq(&self, other: &Self) -> bool {
        self.written == other.written
    }
}

impl From<Patterns> for Vec<String> {
    fn from(patterns: Patterns) -> Self {
        patterns.written
    }
}

impl TryFrom<Vec<String>> for Patterns {
    type Error = String;

    fn try_from(written: Vec<String>) -> Result<Self, String> {
        let mut set = GitignoreBuilder::new(".");
        set.allow_unclosed_class(false);
        for pattern in &written {
            if pattern.trim_end_matches('/').is_empty() || pattern.starts_with('!') {
                return Err(format!("`{pattern}` is no path pattern: it may not be empty or start with `!`"));
            }
            set.add_line(None, &as_ignore_line(pattern)).map_err(|error| match error {
                ignore::Error::Glob { err, .. } => format!("`{pattern}` is no path pattern: {err}"),
                other => other.to_string(),
            })?;
        }
        Ok(Self { set: set.build().map_err(|error| error.to_string())?, written })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_is_not_idle_because_another_covers_its_files() {
        let patterns = Patterns::try_from(["old/", "*.py", "old/a.py", "gone"].map(str::to_owned).to_vec()).unwrap();
        let idle: Vec<String> = patterns.idle(&["old/a.py"]).into_iter().map(|(pattern, _)| pattern).collect();
        assert_eq!(idle, ["gone"]);
    }

    #[test]
    fn patterns() {
        let expected = [
            ("legacy/", "shop/legacy/a.py", true),
            ("legacy", "legacy.py", false),
            ("/legacy", "shop/legacy/a.py", false),
            ("./legacy", "legacy/deep/a.py", true),
            ("shop/*.py", "shop/a.py", true),
            ("shop/*.py", "shop/deep/a.py", false),
            ("shop/**/*.py", "shop/deep/a.py", true),
            ("*.gen.ts", "web/api.gen.ts", true),
            ("*.{js,ts}", "web/api.ts", true),
            ("legacy/", "shop/legacy/", true),
            ("#old", "#old/a.py", true),
            ("legacy ", "legacy/a.py", false),
            ("legacy", "/srv/legacy/a.py", true),
        ];
        for (pattern, path, matches) in expected {
            assert_eq!(
                Patterns::try_from(vec![pattern.to_owned()]).unwrap().matches(path),
                matches,
                "{pattern} {path}"
            );
        }
    }
}

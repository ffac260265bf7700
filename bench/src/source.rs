//! Which files are application source. Kept apart from bugb's own list, so that tuning bugb cannot move the draw.

use anyhow::{Context, Result};
use tree_sitter::{Parser, Tree};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Python,
    JavaScript,
    TypeScript,
    Tsx,
}

const OTHER_FOLDERS: &str = "test tests __tests__ __mocks__ spec specs e2e cypress fixtures example examples doc docs \
    node_modules vendor third_party dist build migrations";
const OTHER_INFIXES: [&str; 8] = [".test.", ".spec.", "-spec.", "_test.", ".stories.", ".config.", ".min.", ".d.ts"];
const OTHER_NAMES: [&str; 7] =
    ["setup.py", "conftest.py", "tests.py", "version.py", "_version.py", "__version__.py", "__about__.py"];

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        match path.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
            "py" | "pyw" => Some(Self::Python),
            "js" | "mjs" | "cjs" | "jsx" => Some(Self::JavaScript),
            "ts" | "mts" | "cts" => Some(Self::TypeScript),
            "tsx" => Some(Self::Tsx),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Python => "python",
            Self::JavaScript => "javascript",
            Self::TypeScript | Self::Tsx => "typescript",
        }
    }

    pub fn parse(self, parser: &mut Parser, source: &[u8]) -> Result<Tree> {
        let grammar = match self {
            Self::Python => tree_sitter_python::LANGUAGE,
            Self::JavaScript => tree_sitter_javascript::LANGUAGE,
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
            Self::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
        };
        parser.set_language(&grammar.into())?;
        parser.parse(source, None).context("the parser gave up")
    }
}

pub fn is_source(path: &str) -> bool {
    Language::of(path).is_some()
}

/// Source that is not a test, an example, a bundle, a migration or tooling.
pub fn is_application(path: &str) -> bool {
    let path = path.to_ascii_lowercase();
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", &path));
    is_source(name)
        && !folders.split('/').any(|folder| folder.starts_with('.') || OTHER_FOLDERS.split(' ').any(|o| o == folder))
        && !name.starts_with('.')
        && !name.starts_with("test_")
        && !OTHER_NAMES.contains(&name)
        && !OTHER_INFIXES.iter().any(|infix| name.contains(infix))
}

#[cfg(test)]
mod tests {
    use super::is_application;

    #[test]
    fn application_source_leaves_out_tests_bundles_and_tooling() {
        for path in ["app.py", "src/contest/latest.ts", "web/Page.TSX"] {
            assert!(is_application(path), "{path}");
        }
        for path in ["README.md", "a/tests/b.py", "test_a.py", "a.spec.ts", "a.min.js", "a.d.ts", ".github/a.js"] {
            assert!(!is_application(path), "{path}");
        }
    }
}

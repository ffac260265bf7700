//! The quick rules' tree-sitter queries. Compiling one takes longer than parsing most files, so each waits
//! until its trigger is seen, and is then compiled once for the process.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::Regex;
use tree_sitter::{Query, QueryErrorKind};
use ustr::Ustr;

use super::RuleError;
use super::catalogue::BUILT_IN_FILES;
use super::pattern::{Pattern, ascii_regex};

const TRIGGER_LINE: &str = "; trigger:";
const TESTED: &str = "a test compiles every built-in query, and a project's own are compiled when loaded";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grammar {
    Python,
    JavaScript,
    TypeScript,
    Tsx,
}

impl Grammar {
    pub fn language(self) -> tree_sitter::Language {
        match self {
            Self::Python => tree_sitter_python::LANGUAGE,
            Self::JavaScript => tree_sitter_javascript::LANGUAGE,
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
            Self::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
        }
        .into()
    }

    /// The grammars that `<rule>.<language>.scm` runs on.
    fn named(language: &str) -> Option<&'static [Self]> {
        match language {
            "python" => Some(&[Self::Python]),
            "javascript" => Some(&[Self::JavaScript, Self::TypeScript, Self::Tsx]),
            "typescript" => Some(&[Self::TypeScript, Self::Tsx]),
            "jsx" => Some(&[Self::JavaScript, Self::Tsx]),
            _ => None,
        }
    }
}

/// One `.scm` file.
pub struct QuickRule {
    pub id: Ustr,
    path: String,
    source: Cow<'static, str>,
    grammars: &'static [Grammar],
    trigger: OnceLock<Option<Regex>>,
    compiled: [OnceLock<Compiled>; 4],
}

pub struct Compiled {
    pub query: Query,
    /// The index of `@match`, the node that is reported.
    pub reported: u32,
    /// One for each of the query's patterns.
    pub patterns: Vec<Pattern>,
}

pub(super) fn built_in() -> Vec<QuickRule> {
    let files = BUILT_IN_FILES.files().filter_map(|file| Some((file.path().to_str()?, file)));
    files
        .filter(|(path, _)| path.ends_with(".scm"))
        .map(|(path, file)| QuickRule::new(path, file.contents_utf8().expect(TESTED).into()).expect(TESTED))
        .collect()
}

impl QuickRule {
    pub(super) fn new(path: &str, source: Cow<'static, str>) -> Result<Self, RuleError> {
        let name = super::file_stem(path);
        let named = name.split_once('.').and_then(|(id, language)| Some((id, Grammar::named(language)?)));
        let Some((id, grammars)) = named else {
            let message = "name a query RULE.python.scm, RULE.javascript.scm, RULE.typescript.scm or RULE.jsx.scm";
            return Err(RuleError::at(path, &source, 0, message));
        };
        let (trigger, compiled) = Default::default();
        Ok(Self { id: id.into(), path: path.to_owned(), source, grammars, trigger, compiled })
    }

    /// Compiles everything now, so that a mistake shows whether or not a file sets off the trigger.
    pub(super) fn check(&self) -> Result<(), RuleError> {
        let trigger = self.compile_trigger()?;
        self.trigger.get_or_init(|| trigger);
        for &grammar in self.grammars {
            let compiled = self.compile(grammar)?;
            self.compiled[grammar as usize].get_or_init(|| compiled);
        }
        Ok(())
    }

    /// The parts of a file where the query may match: none for another language, and all of it with no trigger.
    pub fn candidates(&self, grammar: Grammar, text: &str) -> Vec<Range<usize>> {
        if !self.grammars.contains(&grammar) {
            return Vec::new();
        }
        match self.trigger.get_or_init(|| self.compile_trigger().expect(TESTED)) {
            Some(trigger) => trigger.find_iter(text.as_bytes()).map(|found| found.range()).collect(),
            None => std::iter::once(0..text.len()).collect(),
        }
    }

    pub fn compiled(&self, grammar: Grammar) -> &Compiled {
        self.compiled[grammar as usize].get_or_init(|| self.compile(grammar).expect(TESTED))
    }

    fn error(&self, offset: usize, message: impl Into<String>) -> RuleError {
        RuleError::at(&self.path, &self.source, offset, message)
    }

    fn compile_trigger(&self) -> Result<Option<Regex>, RuleError> {
        let Some(offset) = self.source.find(TRIGGER_LINE) else { return Ok(None) };
        let line = self.source[offset + TRIGGER_LINE.len()..].lines().next().unwrap_or_default();
        ascii_regex(line.trim()).map(Some).map_err(|message| self.error(offset, message))
    }

    fn compile(&self, grammar: Grammar) -> Result<Compiled, RuleError> {
        let query = Query::new(&grammar.language(), &self.source).map_err(|error| {
            let message = match error.kind {
                QueryErrorKind::NodeType => format!("the {grammar:?} grammar has no node {}", error.message),
                QueryErrorKind::Field => format!("the {grammar:?} grammar has no field {}", error.message),
                QueryErrorKind::Capture => format!("the pattern captures nothing as {}", error.message),
                QueryErrorKind::Structure => format!("this pattern cannot occur in the {grammar:?} grammar"),
                QueryErrorKind::Syntax => "this is not a query: check its brackets and quotes".to_owned(),
                QueryErrorKind::Predicate | QueryErrorKind::Language => error.message,
            };
            RuleError { path: self.path.clone(), line: error.row + 1, message }
        })?;
        let first = if query.pattern_count() == 0 { 0 } else { query.start_byte_for_pattern(0) };
        let reported = query.capture_index_for_name("match").ok_or_else(|| self.error(first, Pattern::NO_MATCH))?;
        let read = |index| {
            Pattern::read(&query, index, reported).map_err(|why| self.error(query.start_byte_for_pattern(index), why))
        };
        let patterns = (0..query.pattern_count()).map(read).collect::<Result<_, _>>()?;
        Ok(Compiled { query, reported, patterns })
    }
}

#[cfg(test)]
mod tests {
    use rayon::prelude::*;

    use super::*;
    use crate::rules::catalogue::Catalogue;

    #[test]
    fn every_built_in_query_compiles_and_has_a_trigger_and_a_rule() {
        built_in().par_iter().for_each(|rule| {
            rule.check().unwrap();
            assert!(rule.trigger.get().unwrap().is_some(), "{} has no trigger", rule.path);
            assert!(Catalogue::default().get(&rule.id).is_some(), "{} has no rule", rule.path);
        });
    }

    #[test]
    fn a_file_without_the_trigger_has_no_candidates() {
        let rule = QuickRule::new("no-eval.python.scm", "; trigger: eval\n(call) @match".into()).unwrap();
        assert!(rule.candidates(Grammar::Python, "print(1)").is_empty());
        assert!(rule.candidates(Grammar::Tsx, "eval(a)").is_empty());
        assert_eq!(rule.candidates(Grammar::Python, "eval(a); eval(b)"), [0..4, 9..13]);
    }
}

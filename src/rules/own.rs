//! Reads a project's own quick rules from `.bugb/rules/`.

use super::catalogue::{Catalogue, Rule};
use super::quick::QuickRule;
use super::{RuleError, RuleFile, file_stem};
use crate::config::parse_versioned_toml;

const FOLDER: &str = ".bugb/rules/";
/// The version of a rule's description that this build reads.
const VERSION: u32 = 1;

pub(super) fn load(files: &[RuleFile]) -> Result<(Catalogue, Vec<QuickRule>), RuleError> {
    let ending = |end| files.iter().filter(move |(path, _)| path.starts_with(FOLDER) && has_extension(path, end));
    let mut catalogue = Catalogue::default();
    for (path, text) in ending("toml") {
        let rule = read_rule(path, text, &catalogue)?;
        catalogue.add(rule);
    }
    let mut queries = Vec::new();
    for (path, text) in ending("scm") {
        let query = QuickRule::new(path, text.trim_start_matches('\u{feff}').to_owned().into())?;
        if catalogue.get(&query.id).is_none() {
            let message = format!("there is no rule `{0}`: describe it in {FOLDER}{0}.toml", query.id);
            return Err(RuleError::at(path, text, 0, message));
        }
        query.check()?;
        queries.push(query);
    }
    Ok((catalogue, queries))
}

fn has_extension(path: &str, extension: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, end)| end.eq_ignore_ascii_case(extension))
}

fn read_rule(path: &str, text: &str, known: &Catalogue) -> Result<Rule, RuleError> {
    let rule: Rule = parse_versioned_toml(path, text, VERSION).map_err(|error| RuleError {
        path: error.path,
        line: error.line,
        message: error.message,
    })?;
    let is_cwe = |cwe: &String| cwe.strip_prefix("CWE-").is_some_and(|number| number.parse::<u32>().is_ok());
    let (key, message) = if rule.id != file_stem(path) {
        ("id", format!("`id` must be the file's name, \"{}\"", file_stem(path)))
    } else if !is_slug(&rule.id) {
        ("id", "`id` takes lower-case letters, digits and hyphens".to_owned())
    } else if known.get(&rule.id).is_some() {
        ("id", format!("there is already a rule `{}`", rule.id))
    } else if !is_slug(&rule.threat) {
        ("threat", "`threat` takes lower-case letters, digits and hyphens".to_owned())
    } else if !rule.cwe.iter().all(is_cwe) {
        ("cwe", "write each `cwe` like \"CWE-89\"".to_owned())
    } else {
        return Ok(rule);
    };
    let sets_key = |line: &str| line.split('=').next().is_some_and(|name| name.trim() == key);
    Err(RuleError { path: path.to_owned(), line: text.lines().position(sets_key).unwrap_or(0) + 1, message })
}

/// Ids and threats become parts of keys and command lines.
fn is_slug(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::pattern::Pattern;

    const RULE: &str = "id = \"no-eval\"\ntitle = \"eval\"\nthreat = \"code-injection\"\ncwe = [\"CWE-95\"]\n\
                        severity = \"high\"\ndescription = \"d\"\nfix = \"f\"\n";

    fn error(rule: &str, query_name: &str, query: &str) -> String {
        let files =
            [(format!("{FOLDER}no-eval.toml"), rule.to_owned()), (format!("{FOLDER}{query_name}"), query.to_owned())];
        load(&files).err().map_or_else(String::new, |error| error.to_string().replacen(FOLDER, "", 1))
    }

    #[test]
    fn a_mistake_in_a_rule_names_its_line() {
        for (old, new, expected) in [
            ("\"high\"", "\"grave\"", "no-eval.toml:5: unknown variant `grave`"),
            ("title", "titel", "no-eval.toml:2: unknown field `titel`"),
            ("no-eval", "other", "no-eval.toml:1: `id` must be the file's name"),
            ("code-injection", "a::b", "no-eval.toml:3: `threat` takes"),
            ("CWE-95", "95", "no-eval.toml:4: write each `cwe`"),
        ] {
            let error = error(&RULE.replace(old, new), "no-eval.python.scm", "(call) @match");
            assert!(error.starts_with(expected), "{error}");
        }
    }

    #[test]
    fn a_mistake_in_a_query_names_its_line() {
        for (query, expected) in [
            ("(cal) @match", "the Python grammar has no node \"cal\""),
            ("(call callee: (_)) @match", "the Python grammar has no field \"callee\""),
            ("(call)) @match", "this is not a query"),
            ("(call) @other", Pattern::NO_MATCH),
            ("((call) @match (#near? \"x\"))", "there is no predicate #near?"),
            ("((call) @match (#file-match? \"(\"))", "the regular expression is invalid: unclosed group"),
            ("((call) @match (#file-match?))", "#file-match? takes an optional capture and one string"),
            ("((call) @match (#set! certain \"no\"))", "#set! takes"),
            ("; trigger: [", "the regular expression is invalid"),
        ] {
            let error = error(RULE, "no-eval.python.scm", &format!("(call) @match\n\n{query}\n"));
            assert!(error.starts_with(&format!("no-eval.python.scm:3: {expected}")), "{error}");
        }
    }

    #[test]
    fn a_query_needs_a_language_and_a_rule() {
        assert!(error(RULE, "no-eval.scm", "").contains("name a query RULE.python.scm"));
        assert!(error(RULE, "other.python.scm", "").contains("there is no rule `other`"));
        assert_eq!(error(RULE, "ssrf.python.scm", "(call) @match"), "");
    }

    #[test]
    fn a_built_in_rule_cannot_be_replaced() {
        let files = [(format!("{FOLDER}ssrf.toml"), RULE.replace("no-eval", "ssrf"))];
        assert!(load(&files).err().unwrap().to_string().ends_with("there is already a rule `ssrf`"));
    }

    #[test]
    fn a_byte_order_mark_and_crlf_change_nothing() {
        let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(error(&saved(RULE), "no-eval.python.scm", &saved("; trigger: eval\n(call) @match\n")), "");
    }
}

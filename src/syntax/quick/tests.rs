use std::sync::LazyLock;

use super::*;
use crate::syntax::secrets::redact;

const PYTHON: &str = include_str!("../../../fixtures/rules/quick.py");
const JAVASCRIPT: &str = include_str!("../../../fixtures/rules/quick.js");
const FIXTURES: [(&str, Dialect); 4] = [
    (PYTHON, Dialect::Python),
    (JAVASCRIPT, Dialect::JavaScript),
    (JAVASCRIPT, Dialect::TypeScript),
    (JAVASCRIPT, Dialect::Tsx),
];

static RULES: LazyLock<Rules> = LazyLock::new(|| Rules::load(&[]).unwrap());

fn matches(text: &str, dialect: Dialect) -> Vec<QuickMatch> {
    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&dialect.language()).unwrap();
    find(&parser.parse(text, None).unwrap(), text, dialect, &RULES)
}

#[test]
fn the_fixtures_match_where_they_say() {
    let mut wrong = Vec::new();
    for (text, dialect) in FIXTURES {
        let found = matches(text, dialect);
        for (line, number) in text.lines().zip(1..).skip(1) {
            let here = found.iter().filter(|found| found.span.line == number);
            let actual: Vec<_> =
                here.map(|found| format!("{}{}", found.rule, if found.certain { "!" } else { "" })).collect();
            let expected = line.split_once("# is ").or_else(|| line.split_once("// is ")).map_or("", |(_, rule)| rule);
            if actual.join(" ") != expected {
                wrong.push(format!("{dialect:?} {number}: {line} gave {actual:?}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn every_credential_that_a_rule_matches_is_masked_and_never_kept() {
    for (text, dialect) in FIXTURES {
        for found in matches(text, dialect).iter().filter(|found| found.rule.starts_with("hardcoded-")) {
            let line = text.lines().nth(found.span.line as usize - 1).unwrap();
            let value = found.span.column as usize + 1..found.span.end_column as usize - 1;
            assert_eq!(redact(line)[value.clone()], "*".repeat(value.len()), "{line}");
            assert_eq!(found.shape, "text");
        }
    }
}

#[test]
fn a_shape_survives_harmless_edits() {
    let shape = |text| matches(text, Dialect::TypeScript).remove(0).shape;
    let plain = shape("res.cookie('token', user.token, { httpOnly: true })");
    assert_eq!(plain, shape("res.cookie(\n  \"jwt\", // who\n  (caller.token),\n  { \"httpOnly\": true, },\n);"));
    assert_ne!(plain, shape("res.cookie('token', user.id, { httpOnly: true })"));
}

#[test]
fn many_matches_in_one_file_are_all_found() {
    let count = MOST_DESCENTS * 3;
    assert_eq!(matches(&"requests.get(url, verify=False)\n".repeat(count), Dialect::Python).len(), count);
}

#[test]
fn a_match_is_found_after_a_very_long_list_of_arguments() {
    let text = format!("f({})\nos.getenv('SECRET_KEY', 'k9Zp2mQ7x')\n", "'SECRET_KEY', 'a',\n".repeat(3000));
    assert_eq!(matches(&text, Dialect::Python).iter().map(|found| found.span.line).collect::<Vec<_>>(), [3002]);
}

#[test]
fn a_match_is_found_beside_a_syntax_error() {
    let found = matches("def broken(:\n    pass\n\nrequests.get(url, verify=False)\n", Dialect::Python);
    assert_eq!(found.iter().map(|found| found.span.line).collect::<Vec<_>>(), [4]);
}

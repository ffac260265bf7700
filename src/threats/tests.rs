use proptest::prelude::*;

use super::*;
use crate::rules::Rules;
use crate::syntax::{self, facts::Dialect};

fn file(path: &str, text: &str) -> FileModel {
    match Dialect::of_path(path) {
        Some(dialect) => {
            FileModel::of_source(&syntax::read_facts(text.as_bytes(), dialect, &Rules::load(&[]).unwrap()).unwrap())
        }
        None => FileModel::of_text(path, &syntax::decode(text.as_bytes())),
    }
}

fn read(path: &str, text: &str) -> Vec<String> {
    file(path, text).annotations.iter().map(|it| written(&it.claim, it.description.as_deref())).collect()
}

fn model(text: &str) -> ThreatModel {
    ThreatModel::new([("a.gal".to_owned(), file("a.gal", text))])
}

fn codes(text: &str) -> Vec<String> {
    model(text).check().into_iter().map(|problem| problem.code).collect()
}

#[test]
fn reads_every_verb() {
    let lines = [
        r#"@asset Shop.Orders (#orders) -- "Takes \"orders\" \\ refunds""#,
        "@threat SQL_Injection (#sqli) [critical] cwe:CWE-89 owasp:A03:2021",
        "@control Bound_Values (#bound)",
        "@actor Clerk (#clerk)",
        "@mitigates #orders against #sqli using #lib.bound",
        r#"@exposes "Web -- UI" to xss [low] cwe:CWE-79 -- "see -- this""#,
        "@confirmed #sqli on Shop.Orders [high]",
        "@accepts #sqli on #orders",
        "@entitles #clerk to refund.any on #orders against #sqli",
        "@entitles #clerk to refund",
        "@transfers #sqli from A to B",
        "@flows A -> B via POST /orders (TLS)",
        "@boundary between A and B (#edge)",
        "@validates #bound for A",
        "@audit A",
        "@owns shop-team for A",
        "@handles pii on A",
        "@assumes A",
        r#"@feature "Gift cards""#,
        r#"@comment -- "A note""#,
        "@shield",
        "@shield:begin",
        "@shield:end",
    ];
    assert_eq!(read("a.gal", &lines.join("\n")), lines);
}

#[test]
fn other_spellings_mean_the_same() {
    for (spelling, meaning) in [
        (
            "@mitigates A against SQL Injection with Bound Values",
            r#"@mitigates A against "SQL Injection" using "Bound Values""#,
        ),
        ("@accepts Attack on Login to A", r#"@accepts "Attack on Login" on A"#),
        ("@connects A to B", "@flows A -> B"),
        ("@review A", "@audit A"),
        ("@audit Cafe\u{301}", "@audit Caf\u{e9}"),
        ("@boundary A|B", "@boundary between A and B"),
        ("@boundary A and B", "@boundary between A and B"),
        ("@exposes  A\tto xss [P1]", "@exposes A to xss [high]"),
        ("@exposes A to xss [HIGH]", "@exposes A to xss [high]"),
        ("@handles PII on A", "@handles pii on A"),
        ("@flows A -> B -> C via x", "@flows A -> B via x\n@flows B -> C via x"),
    ] {
        assert_eq!(read("a.gal", spelling).join("\n"), meaning);
    }
}

#[test]
fn text_continues_and_wraps() {
    let text =
        "# @audit A -- \"one\"\n#   -- \"two,\n#\n#      @exposes was here\"\n# -- \"three\"\n\n# -- \"apart\"\n";
    assert_eq!(read("a.py", text), ["@audit A -- \"one two, @exposes was here three\""]);
}

#[test]
fn an_open_quote_does_not_swallow_the_next_annotation() {
    let file = file("a.gal", "@accepts xss on A -- \"open\n@audit B -- \"closed\"\n");
    assert_eq!(file.annotations.iter().map(|it| it.claim.verb()).collect::<Vec<_>>(), ["audit"]);
    assert!(file.problems[0].message.contains("no closing quote"));
}

#[test]
fn reads_each_comment_style() {
    for (path, text) in [
        ("a.py", "x = 1  # @audit A"),
        ("a.py", "def f():\n    r'''Does f.\n\n    @audit A\n    '''"),
        ("a.ts", "/** @audit A */"),
        ("a.js", "/*\r\n * @audit A\r\n */"),
        ("a.tsx", "const a = <b>{/* @audit A */}</b>;"),
        ("a.go", "x := \"//\" // @audit A"),
        ("a.rs", "let q = '\"';\n/// @audit A"),
        ("A.YML", "\u{feff}# @audit A\r\nurl: http://a/#b"),
        ("a.sh", "cat <<END\nit's\nEND\n# @audit A"),
        ("a.sql", "SELECT 'it''s'; -- @audit A"),
        ("a.xml", "<p>it's</p><!-- @audit A -->"),
        ("a.xml", "<!--\n  @audit A\n-->"),
        ("a.css", "/* @audit A */"),
        ("a.hs", "{- @audit A -}"),
        ("a.ml", "(* @audit A *)"),
        ("a.erl", "%% @audit A"),
        ("a.clj", ";; @audit A"),
        ("a.bat", "REM @audit A"),
        ("a.vb", "' @audit A"),
        ("Dockerfile", "# @audit A"),
    ] {
        assert_eq!(read(path, text), ["@audit A"], "{path}");
    }
}

#[test]
fn what_only_looks_like_an_annotation_is_silent() {
    for (path, text) in [
        ("a.py", "# This code @exposes #a to #b"),
        ("a.py", "#   # @audit A"),
        ("a.py", "@audit\ndef f(): pass\n# @validates(\"name\")\n# @audit"),
        ("a.py", "x = '''\n# @audit A\n'''"),
        ("a.js", "const x = `\n// @audit A\n`;"),
        ("a.js", "/**\n * @accepts {Order} the order to ship\n * @source upstream\n * @author A\n * @flow\n */"),
        ("a.go", "x := `\n// @audit A\n`"),
        ("a.java", "var x = \"\"\"\n// @audit A\n\"\"\";"),
        ("a.sh", "cat <<-'END'\n# @audit A\nEND"),
        ("a.yml", "help: |\n  # @audit A\nother: \"x # @audit A\""),
        ("a.sql", "SELECT '\n-- @audit A\n';"),
        ("a.xml", "<code>12 // @audit A</code>"),
    ] {
        assert_eq!(file(path, text), FileModel::default(), "{path}: {text}");
    }
}

#[test]
fn tells_mistakes_from_prose() {
    for (text, code) in [
        ("@exposes #api to", "malformed-annotation"),
        ("@exposes A to xss [severe]", "malformed-annotation"),
        ("@audit A --", "malformed-annotation"),
        ("@audit A -- \u{201c}why\u{201d}", "malformed-annotation"),
        ("@audit A -- \"a \"quoted\" word\"", "malformed-annotation"),
        ("@entitles A to pick any path", "malformed-annotation"),
        ("@source file:a.py", "malformed-annotation"),
        ("@exposes was renamed in v1.2", "prose-like"),
        ("@feature still claims to describe it", "prose-like"),
        ("@migitates #a against #b", "unknown-verb"),
        ("@Accepts #a on #b", "unknown-verb"),
    ] {
        assert_eq!((codes(text), model(text).annotations.len()), (vec![code.to_owned()], 0), "{text}");
    }
}

#[test]
fn a_file_past_the_limit_says_so() {
    let text = "@audit A\n".repeat(2_005);
    assert_eq!((codes(&text), model(&text).annotations.len()), (vec!["too-many-annotations".to_owned()], 2_000));
}

#[test]
fn checks_ids() {
    assert_eq!(codes("@asset A (#a)\n@threat B (#a)"), ["duplicate-id"]);
    assert_eq!(codes("@threat T (#t)\n@audit #t"), ["dangling-reference"]);
    assert_eq!(codes("@exposes Undeclared to #other-repo.xss"), [""; 0]);
    assert_eq!(model("@asset A (#orders)\n@audit #order").check()[0].suggestion, "did you mean #orders?");
}

#[test]
fn shields_cover_their_code() {
    let text = "x = 1\n# @shield\ndef f():\n    pass\ny = 2\n# @shield:begin\n# @audit A\n# @shield:end\nz = 3\n";
    let model = ThreatModel::new([("a.py".to_owned(), file("a.py", text))]);
    assert_eq!((1..=9).filter(|&line| model.is_shielded("a.py", line)).collect::<Vec<_>>(), [2, 3, 4, 6, 7, 8]);
    assert!(model.annotations.iter().all(|located| located.claim().verb() != "audit"));
    assert_eq!(file("a.go", "// @shield:begin -- broken\nx\n").shielded, [(1, u32::MAX)]);
}

#[test]
fn a_shield_in_a_string_withholds_its_lines_and_does_nothing_else() {
    let prompt = "const p = `\n// @shield:begin\n// @audit Sample\n// @shield:end\n`;\n";
    assert_eq!(file("a.js", prompt).shielded, [(2, 4)]);
    assert_eq!(read("a.js", prompt), ["@shield:begin", "@shield:end"]);

    let unclosed = "p = '''\n# @shield:begin\n'''\n# @audit A\n";
    assert_eq!(read("a.py", unclosed), ["@shield:begin", "@audit A"]);
    assert_eq!(file("a.py", unclosed).problems, []);

    let nested = format!("// @shield:begin\n{prompt}secret();\n// @shield:end\n");
    assert_eq!(file("a.js", &nested).shielded, [(1, 8), (3, 5)]);
    assert_eq!(read("a.py", "def f():\n    '''\n    # @shield:begin\n    # @shield:end\n    '''\n").len(), 2);
}

#[test]
fn only_the_head_speaks_for_the_whole_file() {
    for (text, whole_file) in [
        ("# @audit A\nimport os\ndef f(): pass", true),
        ("\"\"\"@audit A\"\"\"\ndef f(): pass", true),
        ("import os\n# @audit A\n\ndef f(): pass", true),
        ("import os\n# @audit A\ndef f(): pass", false),
        ("def f():\n    \"\"\"@audit A\"\"\"", false),
        ("class C:\n    \"\"\"@audit A\"\"\"", false),
        ("x = 1\n# @audit A\ny = 2", false),
    ] {
        assert_eq!(file("a.py", text).annotations[0].anchor.whole_file, whole_file, "{text}");
    }
}

#[test]
fn threats_match_by_cwe_or_by_name() {
    let model = model("@threat Bad_Query (#bq) cwe:89\n@threat Peek (#peek) cwe:CWE-639");
    let found = Threat::known_as(&["sql-injection"], &["CWE-89".into()]);
    for name in ["#bq", "bad query", "#sql-injection", "SQL__Injection", "\u{ff33}QL\u{a0}injection", "CWE-89"] {
        assert!(model.threat(name).matches(&found), "{name}");
    }
    assert!(!model.threat("#sql").matches(&found));
    assert!(["#peek", "IDOR", "Tenant Isolation"].iter().all(|name| model.threat(name).is_ownership()));
    assert!(!model.threat("Corridor").is_ownership());
}

#[test]
fn a_citation_is_the_first_path() {
    for (text, cited) in [
        ("e.g. request.user, see (app/guards.py:12).", Some(("app/guards.py", Some(12)))),
        ("in `./guards.ts`, then b.py:3", Some(("guards.ts", None))),
        ("app/[id]/route.ts:4-9", Some(("app/[id]/route.ts", Some(4)))),
        ("https://example.com/a.py cwe:CWE-22 ../a.py:1 v1.2", None),
    ] {
        let found = Citation::first_in(text);
        assert_eq!(found.as_ref().map(|it| (it.file.as_str(), it.line)), cited, "{text}");
    }
}

const PIECES: &[&str] = &[
    "@asset",
    "@accepts",
    "@flows",
    "@entitles",
    "@boundary",
    "@exposes",
    "@shield:begin",
    "@source",
    "A",
    "#a",
    "(#a)",
    "on",
    "to",
    "via",
    "->",
    "|",
    "--",
    "\"",
    "\\",
    "\n",
    "\n#",
    "//",
    "/*",
    "*/",
    "<!--",
    "[high]",
    "é",
    "\u{a0}",
    "",
];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_jumble_is_read_with_true_positions(pieces in prop::collection::vec(prop::sample::select(PIECES), 0..24)) {
        crate::fuzz::annotations(pieces.join(" ").as_bytes());
    }

    #[test]
    fn what_is_written_is_read_back(asset in "[!-~é][ -~é]{0,12}", threat in "[!-~][ -~]{0,12}", text in "(?s).{0,40}") {
        let claim = Claim::Accepts { threat, asset };
        let read = file("a.gal", &written(&claim, Some(&text))).annotations;
        prop_assert_eq!(read.len(), 1);
        prop_assert_eq!((&read[0].claim, read[0].description.clone()), (&claim, Some(one_line(&text))));
    }

    #[test]
    fn what_is_wrapped_is_read_back(words in prop::collection::vec("[!-~é]{1,9}", 1..24), width in 20..90usize) {
        let (claim, text) = (Claim::Accepts { threat: "#xss".to_owned(), asset: "#a".to_owned() }, words.join(" "));
        let read = file("a.gal", &print::wrapped(&claim, Some(&text), width).join("\n")).annotations;
        prop_assert_eq!(read.len(), 1);
        prop_assert_eq!((&read[0].claim, read[0].description.clone()), (&claim, Some(text)));
    }
}

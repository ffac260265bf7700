use super::{lowered, read};
use crate::syntax::Unreadable;
use crate::syntax::facts::FileFacts;
use crate::syntax::limits::MAX_BYTES;

fn on_8_mb_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(8 << 20).spawn(test).unwrap().join().unwrap();
}

fn decode_every_body(facts: &FileFacts) -> usize {
    facts.functions.iter().map(|function| function.body().statements.len()).sum()
}

#[test]
fn nesting_is_read_up_to_the_limit_and_refused_past_it() {
    let shapes = [
        ("a.py", "x = ", "f(", "a", ")"),
        ("a.py", "x = ", "[", "a", " for a in b]"),
        ("a.py", "x = ", "lambda: ", "a", ""),
        ("a.py", "", "a = ", "1", ""),
        ("a.py", "a: ", "A[", "B", "]"),
        ("a.js", "x = ", "{a:\n", "1", "}\n"),
        ("a.js", "x = ", "a ? b :\n", "c", ""),
        ("a.js", "x = ", "<a b={\n", "1", "}/>\n"),
        ("a.js", "", "f(function () {\n", "", "})\n"),
        ("a.js", "", "class A { m() {\n", "", "}}\n"),
        ("a.js", "", "for (const a of b)\n", ";", ""),
        ("a.js", "", "try {} catch (e) {\n", "", "}\n"),
        ("a.js", "", "switch (a) { case 1: b(); case 2: if (c) break;\n", "", "}\n"),
        ("a.js", "", "a[\n", "0", "] += 1\n"),
        ("a.ts", "let a: ", "{a:\n", "1", "}\n"),
        ("a.ts", "", "export namespace A {\n", "", "}\n"),
    ];
    on_8_mb_stack(move || {
        for (path, start, open, middle, close) in shapes {
            let nested = |depth| read(path, format!("{start}{}{middle}{}", open.repeat(depth), close.repeat(depth)));
            let depths: Vec<usize> = (0..500).collect();
            // The search ends on the deepest code that is accepted.
            let refused =
                depths.partition_point(|&depth| nested(depth).inspect(|it| _ = decode_every_body(it)).is_ok());
            assert!((40..=401).contains(&refused), "{open}: {refused}");
            assert!(matches!(nested(2_000), Err(Unreadable::TooDeep { .. })), "{open}");
        }
    });
}

#[test]
fn chains_of_any_length_are_read() {
    let shapes = [
        ("a.py", "x = a", " + b - c"),
        ("a.py", "x = a", " or b == 1"),
        ("a.py", "x = a", " < b()"),
        ("a.py", "x = a", ".b(c)[0]"),
        ("a.py", "if a: b()", "\nelif c: d()"),
        ("a.js", "x = a", "\n.b(c)"),
        ("a.js", "if (a) b()", "\nelse if (c) d()"),
        ("a.ts", "type A = 'a'", "\n| 'b'"),
    ];
    on_8_mb_stack(move || {
        let switch = format!("switch (a) {{{}}}", "case 1: b()\n".repeat(3_000));
        let sources = shapes.map(|(path, start, link)| (path, format!("{start}{}", link.repeat(3_000))));
        for (path, source) in sources.into_iter().chain([("a.js", switch)]) {
            assert!(decode_every_body(&read(path, source).unwrap()) > 0);
        }
    });
}

#[test]
fn a_huge_file_is_refused() {
    let refusal = read("a.py", vec![b'\n'; MAX_BYTES + 1]).unwrap_err();
    assert_eq!(refusal.to_string(), "too large: 2097153 bytes, and the limit is 2 MiB");
}

#[test]
fn a_costly_parse_is_stopped_and_leaves_the_parser_usable() {
    let source = format!("def f():\n    a()\n{}    b()\n", "    # @flows a -> b\n".repeat(3_000));
    assert_eq!(read("a.py", source).unwrap_err(), Unreadable::TooCostly);
    assert_eq!(lowered("a.py", "run()"), "@run()");
}

#[test]
fn comments_after_a_long_chain_count_as_work() {
    let source = format!("if (a) b()\n{}{}e()\n", "else if (c) d()\n".repeat(3_000), "// a\n".repeat(3_000));
    assert_eq!(read("a.js", source).unwrap_err(), Unreadable::TooCostly);
}

#[test]
fn packed_code_is_minified_and_a_long_line_of_data_is_not() {
    assert_eq!(read("a.js", "function a(b){return b+1};".repeat(100)).unwrap_err(), Unreadable::Minified);
    for data in ["iVBORw0KGgo=", "<a href=\\'b\\' class=\"c\">"] {
        assert!(lowered("a.js", &format!("const a = '{}';\nrun(a)", data.repeat(500))).ends_with("@run(a)"));
    }
}

#[test]
fn binary_is_refused_and_one_nul_hides_nothing() {
    assert_eq!(read("a.ts", (0..=255).collect::<Vec<u8>>()).unwrap_err(), Unreadable::Binary);
    assert_eq!(read("a.py", b"r\0u\0n\0(\0)\0").unwrap_err(), Unreadable::Binary);
    assert_eq!(lowered("a.py", "# \0\nrun()"), "@run()");
    assert_eq!(lowered("a.js", "a = 'b\0'; run()"), "@a = 'b '\n@run()");
}

#[test]
fn a_coding_that_can_hide_code_is_refused() {
    for name in ["utf-7", "UTF7", "unicode_escape", "raw-unicode-escape", "cp037", "iso2022_jp", "hz", "unheard-of"] {
        let refusal = read("a.py", format!("#!/usr/bin/python\n# -*- coding: {name} -*-\n")).unwrap_err();
        assert_eq!(refusal, Unreadable::Coding { name: name.into() });
    }
    for name in ["utf-8", "UTF8", "utf_8_sig", "latin-1", "iso-8859-15", "cp1252", "gbk", "euc-kr"] {
        assert_eq!(lowered("a.py", &format!("# vim: set fileencoding={name} :\nrun()")), "@run()");
    }
    assert_eq!(lowered("a.py", "run()\n# coding: utf-7\n"), "@run()");
}

#[test]
fn latin_1_and_lone_carriage_returns_hide_nothing() {
    let facts = read("a.py", b"# caf\xe9\rname = 'Jos\xe9'\rrun(name)\r").unwrap();
    assert_eq!(super::print::print(&facts), "name = 'Jos\u{fffd}'\n@run(name)");
}

#[test]
fn an_empty_file_is_a_module() {
    for path in ["a.py", "a.js", "a.ts", "a.tsx"] {
        assert_eq!(lowered(path, ""), "");
    }
}

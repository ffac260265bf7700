use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::{lowered, print::print, read};
use crate::syntax::Lines;
use crate::syntax::ir::Expr;
use crate::syntax::outline::visit_block;

const SAMPLES: [(&str, &str); 9] = [
    ("page.html", include_str!("samples/page.html")),
    ("angular.html", include_str!("samples/angular.html")),
    ("page.ejs", include_str!("samples/page.ejs")),
    ("page.hbs", include_str!("samples/page.hbs")),
    ("page.pug", include_str!("samples/page.pug")),
    ("card.vue", include_str!("samples/card.vue")),
    ("card.svelte", include_str!("samples/card.svelte")),
    ("card.astro", include_str!("samples/card.astro")),
    ("inline.js", include_str!("samples/inline.js")),
];

const FRAGMENTS: [&str; 32] = [
    "",
    "{{",
    "}}",
    "{%",
    "%}",
    "{#",
    "{{{",
    "<%",
    "%>",
    "{",
    "}",
    "(",
    ")",
    "<",
    ">",
    "</",
    "<!--",
    "<script>",
    "</script>",
    "'",
    "\"",
    "`",
    "=",
    "|",
    "\\",
    "\n",
    "\n  ",
    "é",
    "\u{1f600}",
    "\u{a0}",
    "---",
    "{% endif %}",
];

/// The text of each place at which the file prints a value unescaped.
fn raw_outputs(path: &str, source: &str) -> Vec<String> {
    let (facts, text) = (read(path, source).unwrap(), crate::syntax::decode(source.as_bytes()));
    let mut found = Vec::new();
    for function in &facts.functions {
        visit_block(&function.body().statements, &mut |expr| match expr {
            Expr::Call(call) if matches!(&call.callee, Expr::Member(_, name, _) if *name == "html") => {
                found.push(format!("{}: {}", call.span.line, Lines::of(&text).text(call.span).unwrap()));
            }
            _ => {}
        });
    }
    found
}

#[test]
fn samples_lower_as_recorded() {
    for (name, source) in SAMPLES {
        insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(name, lowered(name, source));
        });
    }
}

#[test]
fn raw_output_stands_where_it_is_written_however_the_file_is_saved() {
    let cases = [
        ("a.html", "<p>\né {{ a|safe }}", "a|safe"),
        ("a.ejs", "<p>\né <%- a %>", "<%- a %>"),
        ("a.hbs", "<p>\né {{{a}}}", "{{{a}}}"),
        ("a.pug", "p\n  b é !{a}", "!{a}"),
        ("a.vue", "<template>\né <p v-html=\"a && b\"/></template>", "v-html=\"a && b"),
        ("a.svelte", "<p>\né {@html a}", "{@html a}"),
        ("a.astro", "<p>\né <b set:html={a} />", "set:html={a}"),
    ];
    for (path, source, written) in cases {
        for saved in [source.to_owned(), format!("\u{feff}{}", source.replace('\n', "\r\n"))] {
            assert_eq!(raw_outputs(path, &saved), [format!("2: {written}")], "{path}");
        }
    }
}

#[test]
fn a_fault_is_named_at_its_line_and_the_rest_is_read() {
    let cases = [
        ("a.html", "<p>\n{{ a </p>\n\n{{ b|safe }}"),
        ("a.html", "<p>\n{% if a %}\n\n{{ b|safe }}"),
        ("a.html", "<p>\n{% if a + %}{% endif %}\n\n{{ b|safe }}"),
        ("a.njk", "<p>\n{% endfor %}\n\n{{ b|safe }}"),
        ("a.ejs", "<p>\n<%= a\n\n<%- b %>"),
        ("a.hbs", "<p>\n{{#if a}}\n\n{{{b}}}"),
        ("a.pug", "p\n  a(href=b\n\np!= b"),
        ("a.vue", "<script setup>\nconst = ;\n</script>\n<template><p v-html=\"b\"/></template>"),
        ("a.svelte", "<p>\n{#if a}\n\n{@html b}"),
        ("a.astro", "<p>\n{a\n\n<b set:html={b} />"),
    ];
    for (path, source) in cases {
        assert_eq!(
            read(path, source).unwrap().broken.iter().map(|span| span.line).collect::<Vec<_>>(),
            [2],
            "{source}"
        );
        assert!(matches!(&raw_outputs(path, source)[..], [only] if only.starts_with("4: ")), "{source}");
    }
}

#[test]
fn another_librarys_braces_are_no_fault() {
    assert_eq!(
        read("a.html", "<p>{{ a?.b ? 'c' : 'd' | date: 'e' : 'f' }}</p><style>a{#b:c}</style>").unwrap().broken,
        []
    );
}

/// A sample in which a few stretches are replaced by fragments, read as any kind of file.
fn mutated() -> impl Strategy<Value = (&'static str, String)> {
    let edits = prop::collection::vec((any::<Index>(), 0..30usize, select(&FRAGMENTS[..])), 0..8);
    (select(&SAMPLES[..]), select(&SAMPLES[..]), 0..4, edits).prop_map(|((name, source), (other, _), swap, edits)| {
        let mut source = source.to_owned();
        for (at, length, fragment) in edits {
            let start = source.floor_char_boundary(at.index(source.len()));
            source.replace_range(start..source.floor_char_boundary(start + length.saturating_sub(15)), fragment);
        }
        (if swap == 0 { other } else { name }, source)
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 256, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    /// Printing decodes every body and follows every slot and function id.
    #[test]
    fn any_markup_gives_facts_whose_places_are_in_the_file((name, source) in mutated()) {
        let (facts, lines) = (read(name, &source).unwrap(), Lines::of(&source));
        print(&facts);
        raw_outputs(name, &source);
        let comments = facts.comments.iter().map(|comment| &comment.span);
        for span in facts.functions.iter().map(|function| &function.header.span).chain(&facts.broken).chain(comments) {
            prop_assert!(lines.text(*span).is_some(), "{span:?}");
        }
        for function in &facts.functions {
            let mut spans = Vec::new();
            visit_block(&function.body().statements, &mut |expr| match expr {
                Expr::Call(call) => spans.push(call.span),
                Expr::Assign(assign) => spans.push(assign.span),
                Expr::Member(.., span) | Expr::Index(.., span) => spans.push(*span),
                _ => {}
            });
            // What is absent has no line.
            prop_assert!(spans.iter().all(|span| span.line == 0 || lines.text(*span).is_some()), "{spans:?}");
        }
    }

    #[test]
    fn a_byte_order_mark_and_other_line_ends_change_no_markups_facts((name, source) in mutated()) {
        let encoded = |source: &str| postcard::to_stdvec(&read(name, source)).unwrap();
        let saved = format!("\u{feff}{}", source.replace('\n', "\r\n"));
        prop_assert!(encoded(&saved) == encoded(&source));
    }
}

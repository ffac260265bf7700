use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rustc_hash::FxHashSet;

use super::*;
use crate::analysis::{Confidence, EntryKind, EntryPoint, Flaw, Input, InputKind, Place};
use crate::rules::catalogue::Catalogue;
use crate::syntax::ir::Span;

fn flaw(route: &str, source: &str, detail: &str, path: &str, line: u32) -> Flaw {
    let place = Place { path: path.to_owned(), span: Span { line, end_line: line, ..Span::default() } };
    let entry = EntryPoint {
        kind: EntryKind::Http,
        framework: "flask".to_owned(),
        method: "GET".to_owned(),
        route: route.to_owned(),
        handler_name: detail.to_owned(),
        handler: place.clone(),
        registration: place.clone(),
        guards: Vec::new(),
        keyed_as: None,
        conduct: Default::default(),
    };
    Flaw {
        rule: "sql-injection".to_owned(),
        also_cwe: Vec::new(),
        confidence: Confidence::High,
        doubt: None,
        place,
        message: String::new(),
        fix: None,
        entry,
        input: source
            .strip_prefix("query.")
            .map(|field| Input { kind: InputKind::Query, fields: vec![field.to_owned()] }),
        guards: Vec::new(),
        trace: Vec::new(),
        source_shape: source.to_owned(),
        sink_shape: "cursor.execute(0)".to_owned(),
        detail: detail.to_owned(),
    }
}

fn findings(flaws: &[Flaw]) -> Vec<Finding> {
    let catalogue = Catalogue::default();
    let finding = |flaw: &Flaw| Finding::of_flaw(flaw.clone(), catalogue.get(&flaw.rule).unwrap(), true);
    let mut findings: Vec<Finding> = flaws.iter().map(finding).collect();
    tell_twins_apart(&mut findings);
    findings
}

fn hexes(flaws: &[Flaw]) -> Vec<String> {
    findings(flaws).into_iter().map(|finding| finding.identity.hex).collect()
}

fn partners(tip: &[Flaw], base: &[Flaw]) -> Vec<Option<usize>> {
    let entry_points: Vec<EntryPoint> = tip.iter().map(|flaw| flaw.entry.clone()).collect();
    pair(&findings(tip), &entry_points, &findings(base))
}

/// Users' decisions are filed under these values. If this test fails, mend the code, never the values.
#[test]
fn keys_are_the_same_in_every_version() {
    let featured = |detail, path, line| flaw("/featured", "query.name", detail, path, line);
    assert_eq!(
        findings(&[featured("a", "shop/store.py", 8)])[0].key(),
        "shop.store::sql-injection@shop/store.py#87e54ff5ad3e"
    );
    let twins =
        [featured("a", "x.py", 1), featured("b", "x.py", 2), featured("b", "y.py", 3), featured("b", "y.py", 4)];
    assert_eq!(hexes(&twins), ["c7b302674ca9", "e08250103a17", "995f55f4a2da", "2dfaa667d049"]);
    assert_eq!(Identity::of_match("secret", "digest", "").hex, "3db740d0f21b");
}

#[test]
fn assets_are_dotted_module_paths() {
    let expected = [
        ("app/routes/orders.js", "app.routes.orders"),
        ("shop/__init__.py", "shop"),
        (".env", "env"),
        ("a.b/Makefile", "a.b.Makefile"),
    ];
    for (path, asset) in expected {
        assert_eq!(module_path(path), asset);
    }
}

#[test]
fn a_renamed_route_or_path_parameter_is_old() {
    let by_path = |route, field: &str| Flaw {
        input: Some(Input { kind: InputKind::Path, fields: vec![field.to_owned()] }),
        ..flaw(route, &format!("path.{field}"), "show", "a.py", 1)
    };
    for (route, field) in
        [("/memos/:id", "id"), ("/notes/:note_id", "note_id"), ("/notes/<int:n>", "n"), ("/notes/{n}", "n")]
    {
        assert_eq!(partners(&[by_path(route, field)], &[by_path("/notes/:id", "id")]), [Some(0)], "{route}");
    }
    assert_eq!(partners(&[by_path("/:a/:b", "b")], &[by_path("/:a/:b", "a")]), [None]);
}

#[test]
fn a_second_route_another_field_and_another_handler_are_new() {
    let old = || flaw("/a", "query.name", "show", "a.py", 1);
    assert_eq!(partners(&[flaw("/b", "query.name", "show", "a.py", 9), old()], &[old()]), [None, Some(0)]);
    assert_eq!(partners(&[flaw("/a", "query.title", "show", "a.py", 1)], &[old()]), [None]);
    assert_eq!(partners(&[flaw("/b", "query.name", "other", "a.py", 1)], &[old()]), [None]);
}

#[test]
fn mending_one_route_does_not_excuse_the_same_flaw_in_another() {
    let (old, new) = ([flaw("/a", "query.name", "", "a.js", 1)], [flaw("/b", "query.name", "", "a.js", 9)]);
    let both = [old[0].entry.clone(), new[0].entry.clone()];
    assert_eq!(pair(&findings(&new), &both, &findings(&old)), [None]);
}

/// Few names, so that twins are common.
fn flaws() -> impl Strategy<Value = Vec<Flaw>> {
    prop::collection::vec(("/[ab]", "query\\.[xy]", "[fg]", "[mn]\\.py"), 0..12).prop_map(|parts| {
        let flaws =
            parts.iter().zip(1..).map(|((route, source, detail, path), line)| flaw(route, source, detail, path, line));
        flaws.collect()
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), ..ProptestConfig::default() })]

    #[test]
    fn hexes_are_distinct_and_ignore_order_and_line_numbers(flaws in flaws(), shift in 1..500u32) {
        let before = hexes(&flaws);
        prop_assert_eq!(before.iter().collect::<FxHashSet<_>>().len(), flaws.len());
        prop_assert!(before.iter().all(|hex| hex.len() == 12));
        let mut moved: Vec<Flaw> = flaws.into_iter().rev().collect();
        moved.iter_mut().for_each(|flaw| flaw.place.span.line += shift);
        prop_assert_eq!(hexes(&moved).into_iter().rev().collect::<Vec<_>>(), before);
    }

    #[test]
    fn renaming_files_makes_nothing_new(flaws in flaws()) {
        let mut renamed = flaws.clone();
        renamed.iter_mut().for_each(|flaw| flaw.place.path.insert_str(0, "src/"));
        prop_assert!(partners(&renamed, &flaws).iter().all(Option::is_some));
    }

    #[test]
    fn a_copy_is_new_and_the_others_keep_their_own_partners(base in flaws(), copied: prop::sample::Index) {
        prop_assume!(!base.is_empty());
        let mut copy = Flaw { detail: "pasted".to_owned(), ..copied.get(&base).clone() };
        copy.place.span.line = 99;
        let tip: Vec<Flaw> = [copy].into_iter().chain(base.clone()).collect();
        let expected: Vec<_> = [None].into_iter().chain((0..base.len()).map(Some)).collect();
        prop_assert_eq!(partners(&tip, &base), expected);
    }

    #[test]
    fn no_two_findings_share_a_partner(tip in flaws(), base in flaws()) {
        let paired: Vec<usize> = partners(&tip, &base).into_iter().flatten().collect();
        prop_assert_eq!(paired.iter().collect::<FxHashSet<_>>().len(), paired.len());
    }
}

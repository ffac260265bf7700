use crate::support::{Bench, assert_has, counts};

const CATALOG: &str = include_str!("../../../tests/formats/bench-catalog-v1.jsonl");
const FROZEN: &str = include_str!("../../../tests/formats/bench-frozen-v1.json");
const RESULTS: &str = include_str!("../../../tests/formats/bench-results-v1.jsonl");

fn with_samples() -> Bench {
    let bench = Bench::empty();
    bench.write("set.jsonl", CATALOG);
    bench.write("set.frozen.json", FROZEN);
    bench.write("results", RESULTS);
    bench.write("used", "other/app\n");
    bench
}

const RUN: &str = "run set.jsonl --repos repos --used used";

#[test]
fn the_samples_of_version_1_open_whole() {
    let bench = with_samples();
    let report = bench.json("report results");
    assert_eq!([counts(&report["recall"]), counts(&report["false_alarms"])], [[1, 1], [1, 20]]);
    assert_has(&bench.ok("show results"), "shop/stock.py:5");
    // The clones are looked for only once the whole catalog has matched its frozen digest.
    bench.refuses(RUN, "Acme/shop: the repository is missing");
}

#[test]
fn a_newer_version_is_refused() {
    for (file, command) in [("set.jsonl", RUN), ("set.frozen.json", RUN), ("results", "report results")] {
        let bench = with_samples();
        bench.write(
            file,
            &bench.read(file).replace(r#""version": 1"#, r#""version":1"#).replacen(
                r#""version":1"#,
                r#""version":2"#,
                1,
            ),
        );
        bench.refuses(command, "format version 2 needs a newer bugb-bench");
    }
}

#[test]
fn a_broken_record_is_named_by_its_line() {
    let bench = with_samples();
    bench.write("set.jsonl", &format!("{CATALOG}\n{{\"advisory\": \"CVE-2\"}}\n"));
    bench.refuses(RUN, "set.jsonl:3: missing field `repo`");
    bench.write("set.jsonl", &format!("[\n{CATALOG}]"));
    bench.refuses(RUN, "set.jsonl:1: a catalog has one JSON object on each line");
    bench.write("set.jsonl", &CATALOG.repeat(2));
    bench.refuses(RUN, "set.jsonl:2: Acme/shop CVE-1 is listed twice");
}

#[test]
fn no_repository_of_the_development_set_can_pass_as_held_out() {
    let bench = Bench::empty();
    let catalog = include_str!("../../development.jsonl");
    bench.write("set.jsonl", catalog);
    let refusal = bench.run("run set.jsonl --repos repos --held-out", "").stderr;
    for case in catalog.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()) {
        assert_has(&String::from_utf8_lossy(&refusal), case["repo"].as_str().unwrap());
    }
}

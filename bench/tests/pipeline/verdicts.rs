use serde_json::{Value, json};

use crate::support::{Bench, RUN, VULNERABLE, asks_about, assert_has, counts};

fn all_needless_open(judged: &Value) -> [u64; 3] {
    ["all", "needless", "not_judged"].map(|key| counts(&judged[key])[0])
}

#[test]
fn a_stop_is_needless_once_each_of_its_findings_is_judged_so() {
    let bench = Bench::new();
    let two_flaws = VULNERABLE.to_owned() + "\n\ndef pay(url):\n    return requests.post(url, verify=False)\n";
    let commit = bench.commit("shop/till.py", &two_flaws, "Add a till");
    bench.edit_case("history", &*commit);
    bench.write("verdicts", "");
    bench.ok(&format!("{RUN} --modes ordinary --negatives 21 --results out"));
    let stops = || bench.json("report out --verdicts verdicts")["stops"].clone();
    assert_eq!(all_needless_open(&stops()), [2, 0, 2]);

    let label =
        |commit: &str, rest: &str| bench.ok(&format!("label out {commit} --verdicts verdicts --by model {rest}"));
    label(&bench.noisy[..8], "--as right");
    let open = bench.ok("label out --verdicts verdicts");
    assert_has(&open, "Not yet judged: 1 of 2 pushes.");
    let marks: Vec<&str> =
        open.lines().filter(|it| it.contains("shop/till.py:") && !it.starts_with("   ")).map(|it| &it[2..12]).collect();
    label(&commit, &format!("--as wrong --marks {}", marks[0]));
    assert_eq!(all_needless_open(&stops()), [2, 0, 1]);
    label(&commit, &format!("--as by-design --marks {}", marks[1]));
    assert_eq!(all_needless_open(&stops()), [2, 1, 0]);
    assert_eq!(stops()["by_verdict"], json!({"by-design": 1, "right": 1}));
    assert_eq!(stops()["per_100_pushes"]["needless"].as_f64().unwrap().round(), 5.0);
    assert!(!bench.read("verdicts").contains("shop/"), "a verdict must not say where a flaw is");

    bench.ok("report out --verdicts verdicts --outcomes public");
    assert!(!bench.read("public").contains("till.py"));
    assert_eq!(bench.json("report public")["stops"], stops());

    label(&commit, &format!("--as right --marks {}", marks[0]));
    assert_eq!(all_needless_open(&stops()), [2, 0, 0]);
    bench.refuses("label out 0000000 --as wrong --by model --verdicts verdicts", "names 0 of the pushes");
    bench.refuses(&format!("label out {commit} --as wrong --by model --verdicts verdicts --marks 12"), "no finding 12");
}

#[test]
fn questions_are_counted_in_the_same_way_and_only_for_a_tool_that_asks() {
    let bench = Bench::new();
    bench.script("asks", &asks_about(&["shop/prices.py"]));
    bench.ok(&format!("{RUN} --modes ordinary --bugb ./asks --results out"));
    bench.ok(&format!("label out {} --questions --as wrong --by model --verdicts verdicts", bench.noisy));
    let report = bench.json("report out --verdicts verdicts");
    assert_eq!([all_needless_open(&report["questions"]), all_needless_open(&report["stops"])], [[20, 1, 19], [0; 3]]);
    let rates = ["stops_or_questions", "questions_worth_asking"].map(|name| crate::support::counts(&report[name]));
    assert_eq!(rates, [[20, 20], [0, 1]]);
    let kind = &report["by_doubt"][0];
    assert_eq!((&kind["kind"], counts(&kind["real"]), &kind["not_judged"]), (&json!("untraced"), [0, 1], &json!(19)));

    bench.script("lax", crate::support::LETS_ALL_THROUGH);
    let silent = bench.json(&format!("{RUN} --modes ordinary --first 1 --bugb ./lax"));
    assert_eq!(silent["questions"]["per_100_pushes"]["all"], Value::Null);
}

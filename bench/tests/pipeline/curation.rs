use serde_json::{Value, json};

use crate::support::{Bench, LETS_ALL_THROUGH, RUN, VULNERABLE, assert_has, succeeded};

#[test]
fn a_case_is_the_function_that_the_fix_changed_without_its_text() {
    let bench = Bench::new();
    let case = bench.case();
    let derived = json!(["path", "function", "lines", "fixed_lines", "language", "human_check"].map(|key| &case[key]));
    assert_eq!(derived, json!(["shop/client.py", "rates", [4, 5], [4, 6], "python", null]));
    // From `printf 'def rates(url):\n    return requests.get(url, verify=False)\n' | sha256sum`.
    assert_eq!(case["digests"][0], "3ca330adebd7acf9ec2eab5588cda56b10a3101b1e17ff1ea0bd03a71a871589");
    assert!(!bench.read("set.jsonl").contains("verify"));
    let again = format!("add set.jsonl --repos repos Acme/shop {} --family ssrf", case["fix"]);
    bench.refuses(&again, "already has Acme/shop CVE-1");
}

#[test]
fn a_guard_added_to_a_route_names_the_route_and_an_unreachable_case_does_not_count() {
    let bench = Bench::new();
    let route = |guard: &str| format!("app.get('/note', (request, reply) => {{\n{guard}  reply.send(note);\n}});\n");
    bench.commit("web.js", &route(""), "Serve a note");
    let helper = "function owns(request) {\n  const { user } = request;\n  return user.id === note.owner;\n}\n";
    bench.commit("web.js", &(helper.to_owned() + &route("  if (!owns(request)) return;\n")), "Guard it");
    let verdict = "--vulnerable yes:0.9 --addressed yes:0.8 --reachable no:0.7";
    let added = bench.ok(&format!("add set.jsonl --repos repos Acme/shop HEAD --family access-control {verdict}"));
    let case: Value = serde_json::from_str(&added).unwrap();
    assert_eq!(
        json!([case["function"], case["lines"], case["fixed_lines"]]),
        json!(["app.get('/note')", [1, 3], [5, 8]])
    );
    assert_eq!(case["verdict"]["reachable"], json!({"answer": false, "confidence": 0.7}));

    bench.script("lax", LETS_ALL_THROUGH);
    let report = bench.ok(&format!("{RUN} --bugb ./lax --modes revert"));
    assert_has(&report, "Cases: 1.");
    assert_has(&report, "judged not reachable");
}

#[test]
fn a_review_shows_the_excerpts_and_records_only_whole_answers() {
    let bench = Bench::new();
    bench.edit_case("needs", "local");
    let review = "review set.jsonl --repos repos --by Reviewer";
    assert_has(&succeeded(bench.run(review, "y\n")), "     5      return requests.get(url, verify=False)");
    assert_eq!(bench.case()["human_check"], Value::Null);

    succeeded(bench.run(review, "y\nperhaps\nY\nno\n"));
    let check = &bench.case()["human_check"];
    assert_eq!(json!([check["by"], check["addressed"], check["reachable"]]), json!(["Reviewer", true, false]));
    assert!(check["date"].as_str().unwrap().parse::<jiff::civil::Date>().is_ok());
    assert_eq!(bench.case()["needs"], "local");
    bench.script("lax", LETS_ALL_THROUGH);
    let report = bench.json(&format!("{RUN} --bugb ./lax --modes revert"));
    assert_eq!([&report["human_checked"], &report["human_disputed"]], [1, 1]);
}

#[test]
fn a_replay_is_left_with_a_clean_work_tree() {
    let bench = Bench::new();
    bench.ok("replay set.jsonl --repos repos CVE-1 --mode fresh --out study");
    assert_eq!(bench.read("study/shop/client.py"), VULNERABLE);
    assert_eq!(bench.git_in("study", "status --porcelain"), "");
    assert_eq!(bench.git_in("study", "diff --name-status origin/main"), "A\tshop/client.py");
    bench.refuses("replay set.jsonl --repos repos CVE-1 --out study", "not empty");

    bench.ok(&format!("replay set.jsonl --repos repos acme/shop --commit {} --out alarm", bench.noisy));
    assert_eq!(bench.git_in("alarm", "diff --name-status origin/main"), "A\tshop/stock.py");
}

#[test]
fn size_takes_fractions() {
    let bench = Bench::empty();
    assert_eq!(bench.ok("size --recall 0.5 --width 0.2"), "93");
    bench.refuses("size --recall 50 --width 0.2", "a fraction from 0 to 1");
}

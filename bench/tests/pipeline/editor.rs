use crate::support::{Bench, REPO, assert_has};

#[test]
fn every_edit_is_timed() {
    let bench = Bench::new();
    let figures = &bench.json(&format!("editor {REPO} --files 3 --edits 2"))["repositories"][0];
    assert_eq!(figures["edits"], 6);
    assert!(figures["median_ms"].as_f64().unwrap() > 0.0);
    assert_has(&bench.ok(&format!("editor {REPO} --edits 1")), " of 4 |");
}

#[test]
fn a_project_that_is_not_checked_gets_no_figure() {
    let bench = Bench::new();
    bench.commit("bugb.toml", "gate.severity = 'grave'\n", "Break the settings");
    bench.refuses(&format!("editor {REPO}"), "not checked");
}

use crate::support::{Bench, RUN, counts};

/// The real bugb, but for a model that doubts whatever is in `shop/stock.py`.
const WITH_OPINIONS: &str = r#"
"$REAL" "$@"; status=$?
if [ "$2" = --judge ]; then
    sed 's|"key": "shop.stock::|"opinion": {"false_alarm": true}, &|' report/triage.json > report/judged
    mv report/judged report/triage.json
fi
exit $status"#;

#[test]
fn a_doubted_stop_is_scored_as_no_stop_and_silence_changes_nothing() {
    let bench = Bench::new();
    bench.refuses(&format!("{RUN} --judge"), "BUGB_JUDGE_URL");
    let program = std::path::Path::new(env!("CARGO_BIN_EXE_bugb-bench"));
    let body = WITH_OPINIONS.replace("$REAL", program.with_file_name("bugb").to_str().unwrap());
    bench.script("judged", &body);

    // A server of our own that hangs up on every question.
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let variables = format!("BUGB_JUDGE_URL=http://{} BUGB_JUDGE_MODEL=small", server.local_addr().unwrap());
    std::thread::spawn(move || server.incoming().for_each(drop));
    bench.script("measure", &format!("{variables} '{}' {RUN} --judge --bugb ./judged --json", program.display()));

    let report: serde_json::Value = serde_json::from_str(&bench.shell("./measure")).unwrap();
    assert_eq!(report["tool"], "bugb less the doubts of small");
    assert_eq!([counts(&report["recall"]), counts(&report["false_alarms"])], [[1, 1], [0, 20]]);
}

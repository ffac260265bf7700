use crate::support::{Bench, REPO, RUN, assert_has, counts};

const SCANNER: &str = r#"
results=$(grep -rn verify=False . | awk -F: '{
    printf "%s{\"ruleId\": \"tls\", \"locations\": [{\"physicalLocation\": ", (NR > 1 ? "," : "")
    printf "{\"artifactLocation\": {\"uri\": \"%s\"}, \"region\": {\"startLine\": %s}}}]}", $1, $2
}')
rules='[{"id": "tls", "properties": {"tags": ["CWE-295: certificates"]}}]'
log="{\"runs\": [{\"tool\": {\"driver\": {\"rules\": $rules}}, \"results\": [$results]}]}"
if [ "$1" = -o ]; then echo "$log" > "$2"; else echo "$log"; fi
exit 1"#;

#[test]
fn a_peer_is_scored_on_what_only_the_tip_has() {
    let bench = Bench::new();
    bench.script("scanner", SCANNER);
    for command in ["./scanner {files}", "./scanner -o {sarif}"] {
        let report = bench.json(&format!("{RUN} --peer '{command}'"));
        let figures = ["recall", "recall_as_new_code", "false_alarms"].map(|key| counts(&report[key]));
        assert_eq!(figures, [[1, 1], [1, 1], [1, 20]], "{command}");
        assert_eq!(report["tool"], "scanner");
    }
    assert_eq!(bench.json(&format!("{RUN} --peer 'echo no log' --modes revert"))["errors"], 1);
}

#[test]
fn speed_measures_every_row() {
    let bench = Bench::new();
    bench.script("scanner", SCANNER);
    let speed = format!("speed {REPO} --runs 2 --pushes 3 --peer './scanner {{files}}'");
    let figures = &bench.json(&speed)["repositories"][0];
    let runs = |pointer: &str| figures.pointer(pointer).unwrap()["runs"].as_u64().unwrap();
    let repeated =
        ["/whole_scan", "/parsing", "/push_without_source", "/opening", "/tenfold/ten", "/peers/0/whole_scan"];
    assert_eq!(repeated.map(runs), [2; 6]);
    assert_eq!(["/push", "/peers/0/push"].map(runs), [3; 2]);
    assert!(figures["whole_scan"]["peak_bytes"].as_u64().unwrap() > 1_000_000);
    let table = bench.ok(&speed);
    assert_has(&table, "| Work | Target | Acme/shop |");
    assert!(!table.contains('–'), "{table}");
}

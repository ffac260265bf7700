use crate::support::{Bench, FLASK, assert_has};

const SAMPLE: &str = include_str!("../../../tests/formats/bench-matrix-v1.jsonl");

#[test]
fn a_row_is_wrong_if_it_omits_or_invents_a_guard_or_is_not_listed() {
    let (bench, commit) = Bench::with_files(&[("app.py", FLASK)]);
    let right = SAMPLE.replace("HEAD", &commit);
    let edits = [(r#"["login_required"]"#, "[]"), (r#""role":[]"#, r#""role":["admin"]"#), ("/search", "/gone")];
    bench.write("rows.jsonl", &(edits.map(|(old, new)| right.replace(old, new)).concat() + &right));
    let printed = bench.ok("matrix rows.jsonl --repos repos");
    for part in ["invents the authentication login_required", "omits the role admin", "not listed", "1 of 4"] {
        assert_has(&printed, part);
    }
    bench.write("rows.jsonl", &right.replace("object_check", "objects"));
    bench.refuses("matrix rows.jsonl --repos repos", "rows.jsonl:1");
}

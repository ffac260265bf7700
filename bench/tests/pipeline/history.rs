use crate::support::{Bench, LETS_ALL_THROUGH, REPO, assert_has};

#[test]
fn the_last_commits_are_pushed_and_equal_an_uncached_run() {
    let bench = Bench::new();
    let output = bench.ok(&format!("history {REPO} --last 13"));
    assert_has(&output, &format!("{} Read the stock\n    stops:", &bench.noisy[..10]));
    assert_has(&output, "Pushes: 13. Stopped: 1. Errors: 0.\nEqual to --no-cache, byte for byte: 13 of 13.");
}

#[test]
fn a_cache_that_changes_one_byte_fails_the_check() {
    let bench = Bench::new();
    bench.script("stale", &format!("{LETS_ALL_THROUGH}; [ $1 = hook ] || echo >> report/findings.json"));
    let output = bench.run(&format!("history {REPO} --last 2 --bugb ./stale"), "");
    assert_eq!(output.status.code(), Some(1));
    assert_has(&String::from_utf8_lossy(&output.stdout), "byte for byte: 0 of 2.");
}

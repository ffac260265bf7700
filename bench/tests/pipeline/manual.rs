//! The docs' commands need cloned applications to run, so they are only held to the program's arguments.

use std::path::Path;
use std::process::Command;

#[test]
fn each_documented_command_has_the_flags_that_it_is_given() {
    let mut count = 0;
    for entry in Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs").read_dir().unwrap() {
        let page = std::fs::read_to_string(entry.unwrap().path()).unwrap_or_default().replace("\\\n", "");
        for command in page.lines().flat_map(|line| line.split('`')).filter_map(|it| it.strip_prefix("bugb-bench ")) {
            // What follows `--peer` belongs to another program.
            let own = command.split(" # ").next().unwrap().split(" --peer ").next().unwrap();
            let name = own.split(' ').next().unwrap();
            let help = Command::new(env!("CARGO_BIN_EXE_bugb-bench")).args(["help", name]).output().unwrap();
            assert!(help.status.success(), "`{name}` is no command");
            let help = String::from_utf8(help.stdout).unwrap();
            for flag in own.split(' ').filter(|word| word.starts_with("--")) {
                assert!(help.split_whitespace().any(|word| word == flag), "`{name}` has no {flag}");
            }
            count += 1;
        }
    }
    assert!(count > 20, "only {count} commands were found");
}

//! Runs every small application under `fixtures/flows/`, whose expectations stand beside its code.
//!
//! A comment `expect: RULE` marks each line that has a traced finding of high confidence, and no other line
//! may have one. Comments such as `route: GET /notes authentication role object` list every route with its guards.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::support::Project;

const GUARDS: [(&str, &str); 3] = [("authentication", "authentication"), ("role", "role"), ("object_check", "object")];

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

fn files(folder: &Path) -> Vec<PathBuf> {
    entries(folder).flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

fn marked<'t>(line: &'t str, marker: &str) -> Option<&'t str> {
    let (_, rest) =
        ["# ", "// ", "/* ", "<!-- "].iter().find_map(|start| line.split_once(&format!("{start}{marker}: ")))?;
    rest.split(" */").next()?.split(" -->").next().map(str::trim)
}

/// What the application's comments expect and bugb does not report, and the reverse.
fn differences(folder: &Path) -> Vec<String> {
    let project = Project::folder();
    let (mut expected, mut found) = (BTreeSet::new(), BTreeSet::new());
    for file in files(folder) {
        let (path, text) =
            (file.strip_prefix(folder).unwrap().to_str().unwrap(), std::fs::read_to_string(&file).unwrap());
        project.write(path, &text);
        for (line, number) in text.lines().zip(1..) {
            let rules = marked(line, "expect")
                .into_iter()
                .flat_map(|rules| rules.split([',', ' ']))
                .filter(|rule| !rule.is_empty());
            expected.extend(rules.map(|rule| format!("{path}:{number} {rule}")));
            expected.extend(marked(line, "route").map(|route| format!("route {route}")));
        }
    }
    assert!(!expected.is_empty(), "{} expects nothing", folder.display());
    let report = project.bugb(&["triage", "--format", "json"]).json();
    for finding in report["findings"].as_array().unwrap() {
        if finding["verdict"]["status"] == "traced" && finding["verdict"]["confidence"] == "high" {
            found.insert(format!(
                "{}:{} {}",
                finding["path"].as_str().unwrap(),
                finding["line"],
                finding["rule"].as_str().unwrap()
            ));
        }
    }
    if expected.iter().any(|line| line.starts_with("route ")) {
        for route in project.bugb(&["routes", "--format", "json"]).json()["routes"].as_array().unwrap() {
            let guards =
                GUARDS.iter().filter(|(field, _)| !route[field].as_array().unwrap().is_empty()).map(|(_, word)| *word);
            let words = ["route", route["method"].as_str().unwrap(), route["route"].as_str().unwrap()]
                .into_iter()
                .chain(guards);
            found.insert(words.collect::<Vec<_>>().join(" "));
        }
    }
    let name = folder.file_name().unwrap().display();
    let missed = expected.difference(&found).map(|line| format!("{name}: missed {line}"));
    missed.chain(found.difference(&expected).map(|line| format!("{name}: unexpected {line}"))).collect()
}

fn check(group: &str) {
    let applications = entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/flows").join(group));
    let differences: Vec<_> = applications.flat_map(|folder| differences(&folder)).collect();
    assert!(differences.is_empty(), "\n{}", differences.join("\n"));
}

#[test]
fn library_models_find_each_sink_and_spare_its_safe_twin() {
    check("libraries");
}

#[test]
fn frameworks_give_their_routes_guards_and_flaws() {
    check("frameworks");
}

#[test]
fn the_solver_follows_each_construct_and_judges_each_check() {
    check("solver");
}

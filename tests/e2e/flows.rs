//! Runs every small application under `fixtures/flows/`, whose expectations stand beside its code.
//!
//! | Comment | Says |
//! |---|---|
//! | `expect: RULE` | The line has a traced finding of high confidence. No other line may have one. |
//! | `maybe: RULE` | The same, for medium confidence. |
//! | `missed: RULE` | The line has a flaw that bugb is known not to find. Once it does, the comment must change. |
//! | `route: GET /notes authentication role object` | A route and its guards. If one is listed, all must be. |
//!
//! `findings.snap` beside the code holds each finding's key and whole trace. `INSTA_UPDATE=always` writes it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{LESSER, Project};

/// The keys that bugb 0.1.0 gave. Decisions are filed under them, so a line here must never change.
const KEYS: &str = include_str!("../formats/keys-1.txt");

const GUARDS: [(&str, &str); 3] = [("authentication", "authentication"), ("role", "role"), ("object_check", "object")];

pub fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

pub fn files(folder: &Path) -> Vec<PathBuf> {
    entries(folder).flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

fn marked<'t>(line: &'t str, marker: &str) -> Option<&'t str> {
    let (_, rest) =
        ["# ", "// ", "/* ", "<!-- "].iter().find_map(|start| line.split_once(&format!("{start}{marker}: ")))?;
    [" */", " -->", " # ", " // "].iter().try_fold(rest, |rest, end| rest.split(end).next()).map(str::trim)
}

fn text<'v>(value: &'v Value, pointer: &str) -> &'v str {
    value.pointer(pointer).and_then(Value::as_str).unwrap()
}

fn place(value: &Value) -> String {
    format!("{}:{}", text(value, "/path"), value["line"])
}

fn hex(finding: &Value) -> &str {
    text(finding, "/key").rsplit('#').next().unwrap()
}

fn assert_traces(folder: &Path, findings: &[&Value]) {
    let mut traces = String::new();
    for finding in findings {
        let (rule, confidence) = (text(finding, "/rule"), text(finding, "/verdict/confidence"));
        traces += &format!("{} {rule}, {confidence}, {}\n", place(finding), hex(finding));
        for step in finding["verdict"]["trace"].as_array().unwrap() {
            traces += &format!("  {} {}: {}\n", text(step, "/role"), place(step), text(step, "/note"));
        }
    }
    insta::with_settings!({ snapshot_path => folder, prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!("findings", traces);
    });
}

/// What the application's comments expect and bugb does not report, and the reverse.
fn differences(folder: &Path) -> Vec<String> {
    let (project, name) = (Project::folder(), folder.file_name().unwrap().to_str().unwrap());
    let (mut expected, mut found) = (BTreeSet::new(), BTreeSet::new());
    let mut misses = Vec::new();
    for file in files(folder).into_iter().filter(|file| !file.to_str().unwrap().contains("findings.snap")) {
        let (path, text) =
            (file.strip_prefix(folder).unwrap().to_str().unwrap(), std::fs::read_to_string(&file).unwrap());
        project.write(path, &text);
        for (line, number) in text.lines().zip(1..) {
            let rules = |marker| marked(line, marker).into_iter().flat_map(|rules| rules.split(", "));
            expected.extend(rules("expect").map(|rule| format!("{path}:{number} {rule}, high")));
            expected.extend(rules("maybe").map(|rule| format!("{path}:{number} {rule}, medium")));
            misses.extend(rules("missed").map(|rule| format!("{path}:{number} {rule},")));
            expected.extend(marked(line, "route").map(|route| format!("route {route}")));
        }
    }
    assert!(!expected.is_empty(), "{} expects nothing", folder.display());
    let report = project.bugb(&["triage", "--format", "json"]).json();
    let findings = report["findings"].as_array().unwrap().iter();
    // Only the fixtures that are about the lesser classes mark them.
    let is_about_lesser = folder.parent().unwrap().ends_with("lesser");
    let counts = |finding: &&Value| match LESSER.contains(&text(finding, "/rule")) {
        true => is_about_lesser,
        false => finding["verdict"]["status"] == "traced",
    };
    let findings: Vec<_> = findings.filter(counts).collect();
    found.extend(
        findings.iter().map(|it| format!("{} {}, {}", place(it), text(it, "/rule"), text(it, "/verdict/confidence"))),
    );
    for miss in misses {
        assert!(!found.iter().any(|line| line.starts_with(&miss)), "{name}: {miss} is no longer a known miss");
    }
    for key in KEYS.lines().filter_map(|line| line.strip_prefix(name)?.strip_prefix(' ')) {
        assert!(findings.iter().any(|finding| hex(finding) == key), "{name}: the key {key} has moved");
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
    if expected == found {
        assert_traces(folder, &findings);
    }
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

#[test]
fn calls_find_their_code_through_injectors_folders_added_members_and_hooks() {
    check("wiring");
}

#[test]
fn data_is_followed_into_templates_and_components() {
    check("pages");
}

#[test]
fn whole_scans_report_the_lesser_classes_and_spare_their_safe_twins() {
    check("lesser");
}

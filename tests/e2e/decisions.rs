//! `bugb decide`.

use serde_json::{Value, json};

use crate::console::{HEAD, console, project, route};
use crate::support::{Project, Run};

fn decide(project: &Project, key: &str, more: &str) -> Run {
    project.bugb_line(format!("decide {key} --as accepted-risk --reason trusted --by Test {more}").trim_end())
}

fn listed(project: &Project) -> Vec<Value> {
    project.bugb_line("decide --list --format json").json()["decisions"].as_array().unwrap().clone()
}

/// With `POST /export` committed and decided. It returns the key and the decision's file too.
fn decided() -> (Project, String, String) {
    let project = project();
    project.commit(&[("console.py", &console(""))]);
    let key = project.key_of("POST /export");
    decide(&project, &key, "--commit").expect_status(0);
    let file = listed(&project)[0]["file"].as_str().unwrap().to_owned();
    (project, key, file)
}

#[test]
fn only_a_committed_decision_lifts_a_push() {
    let project = project();
    project.commit(&[("console.py", &console(""))]);
    let key = project.key_of("POST /export");
    project
        .bugb_line(&format!("decide {key} --as accepted-risk --reason trusted"))
        .expect_status(2)
        .expect_text("--by");
    decide(&project, &key, "--until 2001-01-01").expect_status(2).expect_text("has already passed");
    decide(&project, &key, "").expect_status(0).expect_text("commit .bugb/decisions/");
    project.push().expect_status(1);

    project.write("unrelated.txt", "staged");
    project.git(&["add", "unrelated.txt"]);
    decide(&project, &key, "--commit").expect_status(0);
    assert_eq!(project.git(&["status", "--short"]), "A  unrelated.txt");
    project.bugb_line("triage --range origin/main..HEAD --policy-from origin/main").expect_status(1);
    project.push().expect_status(0).expect_text("Test accepted the risk");
    let assessment = project.assess_route("POST /export");
    assert_eq!([&assessment["disposition"], &assessment["decided_by"]], ["already-known", "Test"]);

    project.bugb_line(&format!("decide {key} --withdraw --commit")).expect_status(0);
    assert_eq!(listed(&project), [Value::Null; 0]);
    project.push().expect_status(1);
}

#[test]
fn an_expired_decision_needs_a_new_one() {
    let (project, key, file) = decided();
    project.edit(&file, "[finding]", "until = 2001-01-01\nticket = 'SEC-4'\n[finding]");
    let assessment = project.assess_route("POST /export");
    assert_eq!((&assessment["disposition"], &assessment["stopping"]), (&json!("needs-decision"), &json!(true)));
    assert_eq!(listed(&project)[0]["state"], "expired");

    decide(&project, &key, "--until 2999-01-01").expect_status(0);
    assert_eq!(listed(&project)[0]["state"], "applies");
    assert!(project.read(&file).contains("SEC-4"), "unknown fields survive");
}

#[test]
fn a_person_can_overrule_the_rubric() {
    let project = Project::folder();
    project.write("console.py", format!("# @asset Console\n{HEAD}{}", route("export", "", "")));
    assert_eq!(project.assess_route("POST /export")["disposition"], "informational");
    let key = project.key_of("POST /export");
    project.bugb_line(&format!("decide {key} --as report --reason public --by Test")).expect_status(0);
    let assessment = project.assess_route("POST /export");
    assert_eq!([&assessment["disposition"], &assessment["decided_by"]], ["eligible", "Test"]);
    assert_eq!(
        (&assessment["rubric_failed"], &assessment["stopping"]),
        (&json!(["no-boundary-crossed"]), &json!(true))
    );
}

#[test]
fn survives_a_squash_merge_a_rename_and_a_reformat() {
    let (project, ..) = decided();
    project.git(&["branch", "feature"]);
    project.git(&["reset", "-q", "--hard", "origin/main"]);
    project.git(&["merge", "-q", "--squash", "feature"]);
    project.commit(&[]);
    project.push().expect_status(0);

    project.git(&["mv", "console.py", "web.py"]);
    let reformatted = project
        .read("web.py")
        .replace('\'', "\"")
        .replace("open(", "open(\n        ")
        .replace("def export", "def save");
    project.commit(&[("web.py", &reformatted)]);
    project.push().expect_status(0);
    assert_eq!(project.assess_route("POST /export")["decided_by"], "Test");
}

#[test]
fn stays_with_its_finding_when_twins_come_and_go() {
    let project = Project::folder();
    let fetch = |name: &str| format!("def {name}(url):\n    return requests.get(url, verify=False)\n");
    let deciders = |names: &[&str]| -> Vec<Value> {
        project.write("net.py", names.iter().fold("import requests\n".to_owned(), |text, name| text + &fetch(name)));
        project.bugb(&["triage"]);
        project.report("triage.json")["assessments"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["decided_by"].clone())
            .collect()
    };
    let decide_last =
        || decide(&project, project.findings().last().unwrap()["key"].as_str().unwrap(), "").expect_status(0);
    deciders(&["first"]);
    decide_last();
    assert_eq!(deciders(&["pasted", "first"]), ["rubric", "Test"]);

    decide_last();
    assert_eq!(listed(&project).len(), 1, "deciding again replaces the decision, though the key has changed");
    assert_eq!(deciders(&["first"]), ["Test"]);
    assert_eq!(deciders(&["pasted"]), ["rubric"]);
}

#[test]
fn a_damaged_file_is_named_lifts_nothing_and_is_kept() {
    let (project, key, file) = decided();
    let conflicted = format!("<<<<<<< HEAD\n{}=======\n>>>>>>> other\n", project.read(&file));
    project.write(&file, &conflicted);
    assert_eq!(project.assess_route("POST /export")["stopping"], true);
    project.bugb(&["triage"]).expect_text(&file);
    for format in ["text", "json", "markdown", "html"] {
        project.bugb(&["triage", "--format", format]).expect_text("it holds an unresolved merge conflict");
    }
    project.bugb_line("model check").expect_status(1).expect_text(&file).expect_text("merge conflict");
    decide(&project, &key, "").expect_status(2).expect_text(&file);
    project.bugb_line(&format!("decide {key} --withdraw")).expect_status(2);
    assert_eq!(project.read(&file), conflicted);
}

#[test]
fn a_file_as_an_editor_saves_it_still_counts() {
    let (project, _, file) = decided();
    project.write(&file, format!("\u{feff}\r\n{}", project.read(&file).replace('\n', "\r\n")));
    assert_eq!(project.assess_route("POST /export")["decided_by"], "Test");
}

//! Code actions, and the commands that write records.

use serde_json::{Value, json};

use super::editor::Editor;
use crate::console::{console, project};
use crate::support::Project;

/// An editor on `console.py`, whose saved text has a guarded path traversal.
fn opened(capabilities: Value) -> (Project, Editor) {
    let project = project();
    project.write("console.py", console(""));
    let mut editor = Editor::with(&project, capabilities);
    editor.edit("console.py", &console(""));
    (project, editor)
}

fn actions(editor: &mut Editor) -> Vec<Value> {
    editor.actions_after("console.py", "open(")
}

fn action(editor: &mut Editor, words: &str) -> Value {
    let all = actions(editor);
    all.iter().find(|it| it["title"].as_str().unwrap().contains(words)).unwrap_or_else(|| panic!("{all:#?}")).clone()
}

/// Runs a command with the `answers` that a client's prompts would add, and returns the whole response.
fn run(editor: &mut Editor, command: &Value, answers: Value) -> Value {
    let mut command = command.clone();
    command["arguments"][0].as_object_mut().unwrap().extend(answers.as_object().unwrap().clone());
    editor.ask("workspace/executeCommand", command)
}

fn entitle(editor: &mut Editor, verb: &str, answers: Value) -> Value {
    let command = json!({"command": format!("bugb.entitle.{verb}"), "arguments": [{"uri": editor.uri("")}]});
    run(editor, &command, answers)
}

fn propose(editor: &mut Editor) -> Value {
    let command = action(editor, "Propose an entitlement");
    let answers = json!({"actor": "#operator", "capability": "choose-path", "reason": "Operators own the disk"});
    run(editor, &command, answers)["result"]["id"].clone()
}

#[track_caller]
fn expect_refusal(response: &Value, words: &str) {
    assert!(response["error"]["message"].as_str().is_some_and(|it| it.contains(words)), "{response}");
}

#[test]
fn a_decision_needs_a_reason_and_a_name_and_then_lifts_the_push() {
    let (project, mut editor) = opened(json!({}));
    let command = action(&mut editor, "false positive");
    expect_refusal(&run(&mut editor, &command, json!({})), "--as false-positive --reason");
    expect_refusal(&run(&mut editor, &command, json!({"reason": " "})), "must say why");
    expect_refusal(&run(&mut editor, &command, json!({"reason": "Checked", "by": null})), "name");
    assert_eq!(editor.codes("console.py"), ["path-traversal error"]);

    let recorded = run(&mut editor, &command, json!({"reason": "The proxy checks it"}));
    let record = project.read(recorded["result"]["file"].as_str().unwrap());
    assert!(record.contains("The proxy checks it") && record.contains("Test"), "{record}");
    assert_eq!(editor.codes("console.py"), ["path-traversal hint"]);
    project.commit(&[]);
    project.push().expect_status(0);
}

#[test]
fn a_proposal_lifts_nothing_until_a_person_accepts_it() {
    let (project, mut editor) = opened(json!({}));
    let id = propose(&mut editor);
    assert_eq!(editor.codes("console.py"), ["path-traversal error"]);
    let awaiting = &entitle(&mut editor, "review", json!({}))["result"]["proposals"][0];
    assert_eq!(awaiting["id"], id);
    assert!(awaiting["page"].as_str().unwrap().contains("session.get('role') != 'operator'"), "{awaiting}");

    expect_refusal(&entitle(&mut editor, "accept", json!({"id": id})), "name");
    editor.edit("console.py", &console("# Unsaved.\n"));
    expect_refusal(&entitle(&mut editor, "accept", json!({"id": id, "by": "Test"})), "save it first");
    assert_eq!(project.read("console.py"), console(""));

    editor.edit("console.py", &console(""));
    assert_eq!(entitle(&mut editor, "accept", json!({"id": id, "by": "Test"}))["error"], Value::Null);
    assert!(project.read("console.py").contains("# @entitles #operator to choose-path"));
    editor.edit("console.py", &project.read("console.py"));
    assert_eq!(editor.codes("console.py"), ["path-traversal hint"]);
}

#[test]
fn a_deferred_proposal_still_awaits_and_a_rejected_one_does_not() {
    let (project, mut editor) = opened(json!({}));
    let id = propose(&mut editor);
    for (verb, awaiting) in [("defer", 1), ("reject", 0)] {
        assert_eq!(entitle(&mut editor, verb, json!({"id": id, "by": "Test", "reason": "No"}))["error"], Value::Null);
        assert_eq!(
            entitle(&mut editor, "review", json!({}))["result"]["proposals"].as_array().unwrap().len(),
            awaiting
        );
    }
    assert_eq!(project.read("console.py"), console(""));
}

#[test]
fn an_editor_with_no_prompt_can_start_an_accepts_comment() {
    let (_project, mut editor) = opened(json!({"textDocument": {"codeAction": {"codeActionLiteralSupport": {}}}}));
    assert_eq!(action(&mut editor, "accepted risk")["command"]["command"], "bugb.decide");
    let edit = action(&mut editor, "@accepts")["edit"].clone();
    editor.apply(&edit);
    assert!(editor.codes("console.py").contains(&"path-traversal error".to_owned()));
    editor.edit("console.py", &editor.text("console.py").replace("\"\"", "\"A lab machine\""));
    assert_eq!(editor.codes("console.py"), ["path-traversal hint"]);
}

#[test]
fn an_unguarded_finding_is_offered_no_entitlement() {
    let (_project, mut editor) = opened(json!({}));
    editor.edit("console.py", &console("").replace("@operator_only\n", ""));
    let commands: Vec<Value> = actions(&mut editor).iter().map(|it| it["command"].clone()).collect();
    assert_eq!(commands, ["bugb.decide"; 3]);
}

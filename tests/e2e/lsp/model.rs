//! Lenses, verbs, renames, quick fixes, groups and the draft.

use serde_json::{Value, json};

use super::editor::Editor;
use crate::console::{GUARDS, HEAD, console, project, route};
use crate::support::{Project, SAFE_APP, flawed_app};

fn capable(project: &Project) -> Editor {
    let mut editor = Editor::spawn(project);
    let capabilities = json!({"textDocument": {"codeAction": {"codeActionLiteralSupport": {}}},
                              "workspace": {"codeLens": {"refreshSupport": true}}});
    let options = json!({"commands": ["bugb.draftModel"]});
    editor
        .initialize(json!({"rootUri": editor.uri(""), "capabilities": capabilities, "initializationOptions": options}));
    editor
}

fn offered(editor: &mut Editor, path: &str, at: &str, title: &str) -> Option<Value> {
    editor.actions_after(path, at).into_iter().find(|it| it["title"].as_str().unwrap().contains(title))
}

fn execute(editor: &mut Editor, command: &str) -> Value {
    editor.ask("workspace/executeCommand", json!({"command": command, "arguments": [{"uri": editor.uri("")}]}))
}

#[test]
fn a_lens_shows_each_routes_guards_and_follows_an_edit_elsewhere() {
    let project = project();
    let mut editor = capable(&project);
    editor.edit("console.py", &(console("") + &route("share", "", "")));
    let lenses = |editor: &mut Editor| -> Value {
        let lenses =
            editor.request("textDocument/codeLens", json!({"textDocument": {"uri": editor.uri("console.py")}}));
        lenses
            .as_array()
            .unwrap()
            .iter()
            .map(|it| json!([it["range"]["start"]["line"], it["command"]["title"]]))
            .collect()
    };
    let open = json!([13, "POST /share \u{b7} no guard that bugb can see"]);
    assert_eq!(lenses(&mut editor), json!([[6, "POST /export \u{b7} role: operator_only: operator"], open]));
    editor.edit("guards.py", &GUARDS.replace("'operator'", "'admin'"));
    assert_eq!(lenses(&mut editor)[0][1], "POST /export \u{b7} role: operator_only: admin");
    editor.wait_for(|message| message["method"] == "workspace/codeLens/refresh");
}

#[test]
fn a_hover_explains_a_verb_even_where_the_rest_is_malformed() {
    let project = project();
    let mut editor = Editor::new(&project);
    editor.edit("new.py", "# @boundary between A and B\n# @mitigates #export\n@audit\ndef f(): pass\n");
    for (verb, words) in [("@bound", "trust changes here"), ("@mitig", "ASSET against THREAT")] {
        let hover = editor.request("textDocument/hover", editor.after("new.py", verb));
        assert!(hover["contents"]["value"].as_str().unwrap().contains(words), "{hover}");
    }
    assert_eq!(editor.request("textDocument/hover", editor.after("new.py", "@aud")), Value::Null);
}

#[test]
fn a_renamed_id_keeps_its_accepted_entitlement() {
    let project = project();
    project.write("console.py", console("# @flows #export -> #export-log -> #export\n# @asset Log (#export-log)\n"));
    let key = project.key_of("POST /export");
    project.bugb_line(&format!("entitle propose {key} --actor Operator --capability a --reason Meant --asset #export"));
    project.bugb_line("entitle accept operator --by Test").expect_status(0);
    let mut editor = Editor::new(&project);
    editor.edit("console.py", &project.read("console.py"));
    let mut at = editor.after("console.py", "@flows #exp");
    assert_eq!(editor.request("textDocument/prepareRename", at.clone())["start"], json!({"line": 6, "character": 10}));
    assert_eq!(editor.request("textDocument/prepareRename", editor.after("console.py", "def ex")), Value::Null);
    for (name, words) in [("operator", "already defined at threats.py:3"), ("a b", "only letters")] {
        at["newName"] = json!(name);
        assert!(editor.ask("textDocument/rename", at.clone())["error"]["message"].as_str().unwrap().contains(words));
    }
    at["newName"] = json!("#dump");
    let edit = editor.request("textDocument/rename", at);
    editor.apply(&edit).iter().for_each(|path| project.write(path, editor.text(path)));
    assert!(project.read("console.py").contains("@flows #dump -> #export-log -> #dump\n"));
    project.bugb_line("model check").expect_status(0);
    project.bugb_line("entitle list").expect_text("ent-operator.dump.path_traversal  accepted  in-force");
}

#[test]
fn what_was_meant_is_one_quick_fix_away() {
    let project = project();
    let mut editor = capable(&project);
    for (wrong, right) in [
        ("@audit #exprot", "@audit #export"),
        ("@Audit #export", "@audit #export"),
        ("@audit: #export", "@audit #export"),
        ("@audit:#export -- \"x\"", "@audit #export -- \"x\""),
        ("@ audit #export", "@audit #export"),
    ] {
        editor.edit("new.py", &format!("x = 1\n# {wrong}\n"));
        let fix = offered(&mut editor, "new.py", "# @", "Change ").unwrap_or_else(|| panic!("{wrong}"));
        editor.apply(&fix["edit"]);
        assert_eq!((editor.codes("new.py"), editor.text("new.py")), (vec![], &*format!("x = 1\n# {right}\n")));
    }
}

#[test]
fn a_finding_offers_to_write_its_exposure_once() {
    let project = project();
    let mut editor = capable(&project);
    editor.edit("console.py", &console("").replace("\napp =", "\n# @audit #export\n\napp =").replace('\n', "\r\n"));
    let action = offered(&mut editor, "console.py", "open(", "Write @exposes").unwrap();
    editor.apply(&action["edit"]);
    let text = editor.text("console.py");
    assert!(text.contains("# @exposes #export to #path-traversal [high] cwe:CWE-22\r\n#   -- \""), "{text}");
    assert_eq!(editor.codes("console.py"), ["path-traversal error"]);
    assert_eq!(offered(&mut editor, "console.py", "open(", "Write @exposes"), None);
}

#[test]
fn a_group_is_one_diagnostic_and_one_decision() {
    let project = Project::published(&[("app.py", SAFE_APP)]);
    let mut editor = capable(&project);
    editor.edit("app.py", &flawed_app().replace("@app.get('/ping')", "@app.get('/ping')\n@app.get('/v2/ping')"));
    let shown = editor.diagnostics("app.py");
    assert!(shown.len() == 1 && shown[0]["message"].as_str().unwrap().contains("same flaw at GET /"), "{shown:#?}");
    let mut command = offered(&mut editor, "app.py", "os.sys", "accepted risk").unwrap()["command"].clone();
    command["arguments"][0]["reason"] = json!("A lab machine");
    assert_eq!(editor.request("workspace/executeCommand", command)["files"].as_array().unwrap().len(), 2);
    assert_eq!(editor.codes("app.py"), ["command-injection hint"]);
}

#[test]
fn a_finding_in_a_template_shows_there_and_at_its_source() {
    let view = "from flask import render_template\n\n\n@app.get('/hi')\ndef hi():\n    \
                return render_template('hi.html', name=request.args['name'])\n";
    let project =
        Project::published(&[("app.py", &format!("{SAFE_APP}{view}")), ("templates/hi.html", "<p>{{ name }}</p>\n")]);
    let mut editor = capable(&project);
    editor.edit("templates/hi.html", "<p>{{ name|safe }}</p>\n");
    assert_eq!(
        (editor.codes("templates/hi.html"), editor.codes("app.py")),
        (vec!["xss error".into()], vec!["xss information".into()])
    );
    let action = offered(&mut editor, "templates/hi.html", "name|", "Write @exposes").unwrap();
    editor.apply(&action["edit"]);
    assert_eq!(editor.codes("templates/hi.html"), ["xss error"]);
}

#[test]
fn the_draft_is_offered_on_an_uncovered_route_and_never_written_over_unsaved_text() {
    let project = Project::published(&[("guards.py", GUARDS), ("console.py", &console(""))]);
    let mut editor = capable(&project);
    editor.edit("console.py", &format!("{HEAD}{}", route("share", "", "")));
    assert!(offered(&mut editor, "console.py", "@app.po", "Draft a threat model").is_some());
    assert!(execute(&mut editor, "bugb.model.draft")["result"]["patch"].as_str().unwrap().contains("Serves /share"));
    assert!(execute(&mut editor, "bugb.model.write")["error"]["message"].as_str().unwrap().contains("save it first"));
    assert_eq!(project.git(&["status", "--porcelain"]), "");

    editor.edit("console.py", &console(""));
    assert_eq!(execute(&mut editor, "bugb.model.write")["result"]["files"].as_array().unwrap().len(), 3);
    editor.edit("console.py", &project.read("console.py"));
    assert_eq!(offered(&mut editor, "console.py", "@app.po", "Draft a threat model"), None);
}

//! Completion, definitions, references and errors in annotations.

use serde_json::{Value, json};

use super::editor::Editor;
use crate::console::{console, project};

const EXPOSES: &str = "# @exposes #export to #path-traversal -- \"The target is the caller's\"\n";

/// The labels offered at the `|` in `text`.
fn completions(editor: &mut Editor, path: &str, text: &str) -> Vec<String> {
    editor.edit(path, &text.replace('|', ""));
    let items = editor.request("textDocument/completion", editor.after(path, text.split('|').next().unwrap()));
    items.as_array().into_iter().flatten().map(|item| item["label"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn completion_offers_verbs_keywords_and_the_projects_names() {
    let project = project();
    project.write("console.py", console(""));
    let mut editor = Editor::new(&project);
    assert_eq!(completions(&mut editor, "new.py", "# @exposes #export to xss [low] |"), ["cwe:CWE-79"]);
    for (path, text, label) in [
        ("new.py", "# @|", "@entitles"),
        ("new.py", "def f():\n    \"\"\"\n    @exp|\n    \"\"\"\n", "@exposes"),
        ("new.py", "# @exposes #|\n", "#export"),
        ("new.py", "# @exposes #export |\n", "to"),
        ("new.py", "# @exposes #export to |", "#path-traversal"),
        ("new.py", "# @exposes #export to |", "sql-injection"),
        ("new.ts", "/**\n * @entitles |\n */\n", "#operator"),
        ("new.ts", "const a = '😀'; // @entitles #operator to read |\n", "against"),
        ("new.py", "# @exposes #export to #path-traversal [|]\n", "[high]"),
        ("new.py", "# @exposes #export to #path-traversal [high] |\n", "cwe:CWE-22"),
        ("new.py", "# @threat Odd (#odd) cwe:|\n", "cwe:CWE-89"),
        ("new.py", "# @confirmed xss on #export |\n", "[critical]"),
        ("new.py", "# @entitles #operator to read -- \"Checked at |\"\n", "guards.py:8"),
        ("new.py", "# @entitles #operator to read\n#   -- \"Checked at gu|\n", "guards.py:8"),
        ("new.yml", "# @exposes |\n", "#export"),
    ] {
        let labels = completions(&mut editor, path, text);
        assert!(labels.iter().any(|it| it == label), "{text:?} gave {labels:?}");
    }
    for text in ["@|\ndef f(): pass\n", "a = '# @|'\n", "# write to me@|\n", "# @exposes #export to x -- \"a |\"\n"] {
        assert_eq!(completions(&mut editor, "new.py", text), [""; 0], "{text:?}");
    }
}

#[test]
fn a_name_leads_to_its_definition_and_its_uses() {
    let project = project();
    let mut editor = Editor::new(&project);
    editor.edit("console.py", &console(EXPOSES));
    let place = |it: &Value| json!([it["uri"], it["range"]["start"]["line"], it["range"]["start"]["character"]]);
    let (here, threats) = (editor.uri("console.py"), editor.uri("threats.py"));
    let definition = editor.request("textDocument/definition", editor.after("console.py", "#path-tr"));
    assert_eq!(place(&definition), json!([threats, 1, 2]));
    let mut at = editor.after("console.py", "#exp");
    let hover = editor.request("textDocument/hover", at.clone());
    assert!(hover["contents"]["value"].as_str().unwrap().contains("Writes exports to disk"), "{hover}");
    let mut references = |with_definition: bool| -> Value {
        at["context"] = json!({"includeDeclaration": with_definition});
        editor.request("textDocument/references", at.clone()).as_array().unwrap().iter().map(place).collect()
    };
    assert_eq!(references(false), json!([[here, 6, 11], [threats, 3, 33]]));
    assert_eq!(references(true), json!([[here, 6, 11], [threats, 0, 25], [threats, 3, 33]]));
}

#[test]
fn a_citation_leads_to_its_guard() {
    let project = project();
    let mut editor = Editor::new(&project);
    editor.edit("console.py", &console("# @entitles #operator to choose-path -- \"At guards.py:8\"\n"));
    let guard = editor.request("textDocument/definition", editor.after("console.py", "At gua"));
    assert_eq!(json!([guard["uri"], guard["range"]["start"]["line"]]), json!([editor.uri("guards.py"), 7]));
}

#[test]
fn a_faulty_annotation_has_its_own_diagnostic_until_it_is_mended() {
    let project = project();
    let mut editor = Editor::new(&project);
    for (text, words) in
        [(EXPOSES.replace("#export", "#exprot"), "#export"), (EXPOSES.replace(" to ", " "), "@exposes")]
    {
        editor.edit("new.py", &format!("VALUE = 1\n{text}"));
        let shown = editor.diagnostics("new.py");
        let is_it = |it: &Value| it["range"]["start"]["line"] == 1 && it["message"].as_str().unwrap().contains(words);
        assert!(shown.iter().any(|it| is_it(it) && it["data"].is_null()), "{shown:#?}");
    }
    editor.edit("new.py", EXPOSES);
    let shown = editor.diagnostics("new.py");
    assert!(shown.iter().all(|it| it["data"]["key"].is_string()), "{shown:#?}");
}

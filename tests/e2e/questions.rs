//! What a push leaves unproved is asked about once, and stops nothing.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{BUGB, Project, SAFE_APP, flawed_route};

/// A route whose input reaches a path through a function that no file defines.
pub fn doubtful_route(name: &str) -> String {
    format!(
        "\n\n@app.get('/{name}')\ndef {name}():\n    import vendor_kit\n    \
         open('{name}/' + vendor_kit.reshape(request.args['{name}_file']))\n    return 'ok'\n"
    )
}

/// The findings that the last run asked about, in its order.
pub fn asked(project: &Project) -> Vec<Value> {
    let (report, findings) = (project.report("findings.json"), project.findings());
    let of_key = |key: &Value| findings.iter().find(|finding| finding["key"] == *key).unwrap().clone();
    report["gate"]["questions"].as_array().unwrap().iter().map(of_key).collect()
}

#[test]
fn a_question_is_two_lines_and_is_asked_once() {
    let project = Project::published(&[("app.py", SAFE_APP)]);
    let app = format!("{SAFE_APP}{}", doubtful_route("ping"));
    project.commit(&[("app.py", &app)]);
    let run = project.push().expect_status(0);
    let lines: Vec<&str> = run.stdout.lines().collect();
    let [question] = &asked(&project)[..] else { panic!("{run:?}") };
    assert!(lines[0].contains("nothing stops this push"), "{run:?}");
    assert!(lines[1].starts_with("question: app.py:15: path-traversal"), "{run:?}");
    assert_eq!(lines[2].trim(), question["verdict"]["doubt"]);
    assert!(lines[2].contains("`reshape()` at app.py:15 was not understood"), "{run:?}");

    project.commit(&[("app.py", &format!("# A comment.\n{app}"))]);
    assert_eq!(project.push().expect_status(0).stdout.lines().count(), 1);
    assert!(asked(&project).is_empty());
}

#[test]
fn a_push_prints_three_questions_and_lists_them_all() {
    let project = Project::published(&[("app.py", SAFE_APP)]);
    let routes: String = ["ping", "dig", "host", "whois", "trace"].map(doubtful_route).concat();
    project.commit(&[("app.py", &format!("{SAFE_APP}{routes}"))]);
    let run = project.push().expect_status(0).expect_text("and 2 more questions");
    assert_eq!(run.stdout.matches("question: ").count(), 3);
    assert_eq!(asked(&project).len(), 5);
}

#[test]
fn a_stop_is_no_question_and_carries_no_doubt() {
    let project = Project::published(&[("app.py", SAFE_APP)]);
    project.commit(&[("app.py", &format!("{SAFE_APP}{}", flawed_route("ping")))]);
    project.push().expect_stopped();
    assert!(asked(&project).is_empty());
    assert!(project.stopping()[0]["verdict"].get("doubt").is_none());
}

#[test]
fn the_setting_makes_questions_stop_or_go() {
    let app = format!("{SAFE_APP}{}", doubtful_route("ping"));
    let strict = Project::published(&[("app.py", SAFE_APP), ("bugb.toml", "[gate]\nquestions = \"stop\"\n")]);
    strict.commit(&[("app.py", &app)]);
    strict.push().expect_stopped();
    assert!(asked(&strict).is_empty());

    strict.commit(&[("bugb.toml", "[gate]\nquestions = \"off\"\n")]);
    let run = strict.push().expect_status(0).expect_text("gate.questions goes from \"stop\" to \"off\"");
    assert!(!run.stdout.contains("question: ") && asked(&strict).is_empty(), "{run:?}");
    assert_eq!(strict.findings().len(), 1);
}

#[test]
fn tests_and_lifted_findings_are_not_asked_about() {
    let project = Project::published(&[("app.py", SAFE_APP)]);
    let app = format!("{SAFE_APP}{}", doubtful_route("ping"));
    let accepted =
        app.replace("def ping():\n", "def ping():\n    # @accepts path-traversal on app -- \"names are ours\"\n");
    project.commit(&[("app.py", &accepted), ("tests/test_app.py", &app)]);
    project.push().expect_status(0);
    assert!(!project.findings().is_empty() && asked(&project).is_empty());
}

#[test]
fn the_markdown_summary_lists_a_question_once() {
    let project = Project::published(&[("app.py", SAFE_APP)]);
    project.write("app.py", format!("{SAFE_APP}{}", doubtful_route("logs")));
    let run = project.bugb(&["triage", "--since", "HEAD", "--format", "markdown"]).expect_status(0);
    assert_eq!(run.stdout.matches("path-traversal").count(), 1, "{run:?}");
    run.expect_text("### Questions\n\n- `app.py:15`").expect_text("`reshape()`");
}

#[test]
fn an_agent_is_given_the_code_that_would_settle_a_question() {
    let project = Project::published(&[("app.py", SAFE_APP)]);
    let shielded = "    # @shield:begin\n    rate = 'plum-tart'\n    # @shield:end\n    return";
    project.write("app.py", format!("{SAFE_APP}{}", doubtful_route("logs").replace("    return", shielded)));
    let client =
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    let messages = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "check_change", "arguments": {}}}),
    ];
    let mut server = project.command(BUGB).arg("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    messages.iter().for_each(|message| writeln!(server.stdin.as_mut().unwrap(), "{message}").unwrap());
    let answer = BufReader::new(server.stdout.take().unwrap()).lines().nth(1).unwrap().unwrap();
    server.wait().unwrap();
    let question = &serde_json::from_str::<Value>(&answer).unwrap()["result"]["structuredContent"]["questions"][0];
    assert!(question["doubt"].as_str().unwrap().contains("`reshape()`"), "{answer}");
    assert!(question["spans"][0]["code"].as_str().unwrap().contains("import vendor_kit"), "{answer}");
    assert!(!answer.contains("plum-tart"));
}

#[test]
fn a_lesser_finding_is_for_whole_scans_and_neither_stops_a_push_nor_is_asked() {
    let app = "require('express')().get('/a', (req, res) => { console.log('a ' + req.query.q); res.end(); });";
    let project = Project::published(&[("bugb.toml", "[gate]\nseverity = 'low'\nquestions = 'stop'\n")]);
    project.commit(&[("app.js", app)]);
    project.bugb(&["triage"]).expect_status(0).expect_text("1 log-injection");
    let key = project.all_findings()[0]["key"].as_str().unwrap().to_owned();
    project.bugb(&["explain", &key]).expect_status(0).expect_text("only whole scans");
    project.bugb(&["bounty", &key]).expect_text(&key);
    project.bugb(&["triage", "--range", "HEAD~1..HEAD"]).expect_status(0);
    assert!(project.all_findings().is_empty());
}

//! `bugb mcp`, under the official client. `.ci/clients` installs it and runs these.

use serde_json::{Value, json};

use crate::console::{console, project};
use crate::packaging::shipped;
use crate::support::{Project, Run, SAFE_APP, flawed_app, flawed_route, token};

/// One session: the server's `tools`, and the `results` of `calls`, each of which is a name and its arguments.
fn session(project: &Project, calls: Value) -> Value {
    let script = shipped("tests/clients/mcp.mjs");
    Run::of(project.command("node").arg(script), &calls.to_string()).expect_status(0).json()
}

#[track_caller]
fn expect_text(result: &Value, is_error: bool, words: &str) {
    let text = result["content"][0]["text"].as_str().unwrap_or_default();
    assert!((result["isError"] == true) == is_error && text.contains(words), "{words:?} in {result:#}");
}

#[test]
#[ignore = "needs Node.js and the MCP client"]
fn an_agent_checks_a_change_and_reads_about_it() {
    let project = project();
    project.write("console.py", console(""));
    let key = project.key_of("POST /export");
    let calls = json!([
        ["check_change", {}],
        ["check_change", {"staged": true}],
        ["explain_finding", {"key": key}],
        ["explain_finding", {"key": "path-traversal"}],
        ["list_routes", {"containing": "/export"}],
        ["list_routes", {"containing": "/absent"}],
        ["read_threat_model", {}],
    ]);
    let results = &session(&project, calls)["results"];
    let record = |at: usize| &results[at]["structuredContent"];
    let finding = &record(0)["findings"][0];
    assert_eq!(json!([record(0)["blocked"], finding["key"], finding["stops"]]), json!([true, key, true]));
    assert_eq!(finding["verdict"], project.findings()[0]["verdict"]);
    assert_eq!(json!([record(1)["blocked"], record(1)["findings"]]), json!([false, []]));
    expect_text(&results[2], false, "open(request.form['target']");
    assert!(!results[2].to_string().contains("bugb decide"));
    expect_text(&results[3], false, "CWE-22");
    assert_eq!(record(4)["routes"], project.bugb_line("routes --format json").json()["routes"]);
    assert_eq!(record(5)["routes"], json!([]));
    expect_text(&results[6], false, "Runs the installation");
}

#[test]
#[ignore = "needs Node.js and the MCP client"]
fn an_agent_may_propose_but_never_decide_or_accept() {
    let project = project();
    project.write("console.py", console(""));
    let key = project.key_of("POST /export");
    let draft = json!({"key": key, "actor": "Operator", "capability": "choose-path", "reason": "Meant", "by": "Test"});
    let mut accepted = draft.clone();
    accepted["status"] = json!("accepted");
    let calls = json!([["propose_entitlement", accepted], ["propose_entitlement", draft], ["check_change", {}]]);
    let session = session(&project, calls);
    let tools = ["check_change", "explain_finding", "list_routes", "propose_entitlement", "read_threat_model"];
    assert_eq!(session["tools"], json!(tools));
    expect_text(&session["results"][0], true, "unknown field `status`");
    assert_eq!(session["results"][1]["structuredContent"]["status"], "proposed");
    assert_eq!(session["results"][2]["structuredContent"]["blocked"], true);
    assert_eq!(project.read("console.py"), console(""));
    assert!(project.read(".guardlink/entitlement-proposals.json").contains("an agent (Test)"));
}

#[test]
#[ignore = "needs Node.js and the MCP client"]
fn a_bad_call_names_its_cause_and_the_session_goes_on() {
    let project = Project::published(&[("app.py", SAFE_APP)]);
    project.write("app.py", flawed_app() + &flawed_route("dig"));
    let calls = json!([
        ["check_change", {"since": "nowhere"}],
        ["check_change", {"since": "HEAD", "staged": true}],
        ["check_change", {"sinse": "HEAD"}],
        ["explain_finding", {"key": "0123456789ab"}],
        ["check_change", {"since": "HEAD", "limit": 1}],
    ]);
    let results = &session(&project, calls)["results"];
    for (at, cause) in ["nowhere", "only one of", "sinse", "0123456789ab"].into_iter().enumerate() {
        expect_text(&results[at], true, cause);
    }
    assert_eq!(results[4]["structuredContent"]["findings_past_limit"], 1);
}

#[test]
#[ignore = "needs Node.js and the MCP client"]
fn secrets_and_shielded_code_reach_no_agent() {
    let project = Project::new();
    let route = flawed_route("dig").replace("'dig '", "'proprietary '");
    project.write("app.py", format!("{SAFE_APP}TOKEN = '{}'\n# @shield:begin\n{route}# @shield:end\n", token()));
    project.bugb(&["triage"]).expect_status(1);
    let explained = project.findings().into_iter().map(|it| json!(["explain_finding", {"key": it["key"]}]));
    let calls: Value = explained.chain([json!(["check_change", {}]), json!(["read_threat_model", {}])]).collect();
    let said = session(&project, calls).to_string();
    assert!(said.contains("CWE-78") && said.contains("CWE-798") && !said.contains("\"isError\":true"), "{said}");
    assert!(!said.contains(&token()) && !said.contains("proprietary"), "{said}");
}

//! `bugb mcp`, under a plain client on its standard input and output, and under the official one.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::console::{GUARDS, console, project};
use crate::packaging::shipped;
use crate::support::{BUGB, Project, Run, SAFE_APP, flawed_app, flawed_route, token};

const TOOLS: [&str; 9] = [
    "check_change",
    "draft_threat_model",
    "explain_finding",
    "list_proposals",
    "list_questions",
    "list_routes",
    "propose_entitlement",
    "read_grammar",
    "read_threat_model",
];

/// One session: the server's `tools`, and the `results` of `calls`, each of which is a name and its arguments.
fn session(project: &Project, calls: Value) -> Value {
    let mut server = project.command(BUGB).arg("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) = (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()).lines());
    let mut ids = 1..;
    let mut ask = |method: &str, params: Value| {
        writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": ids.next(), "method": method, "params": params})).unwrap();
        let answer: Value = serde_json::from_str(&output.next().unwrap().unwrap()).unwrap();
        if method == "initialize" {
            writeln!(input, "{}", json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).unwrap();
        }
        answer.get("result").unwrap_or_else(|| panic!("{method}: {answer}")).clone()
    };
    let client = json!({"name": "test", "version": "1"});
    ask("initialize", json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}));
    let listed = ask("tools/list", json!({}));
    let mut tools: Vec<&str> =
        listed["tools"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap()).collect();
    tools.sort_unstable();
    let calls = calls.as_array().unwrap().iter();
    let results: Value = calls.map(|call| ask("tools/call", json!({"name": call[0], "arguments": call[1]}))).collect();
    drop(input);
    assert!(server.wait().unwrap().success());
    json!({"tools": tools, "results": results})
}

/// The structured answers to calls that must succeed.
#[track_caller]
fn answers(project: &Project, calls: Value) -> Vec<Value> {
    let results = session(project, calls)["results"].as_array().unwrap().clone();
    assert!(results.iter().all(|it| it["isError"] != true), "{results:#?}");
    results.into_iter().map(|it| it["structuredContent"].clone()).collect()
}

#[track_caller]
fn expect_text(result: &Value, is_error: bool, words: &str) {
    let text = result["content"][0]["text"].as_str().unwrap_or_default();
    assert!((result["isError"] == true) == is_error && text.contains(words), "{words:?} in {result:#}");
}

#[test]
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
fn an_agent_may_propose_but_never_decide_or_accept() {
    let project = project();
    project.write("console.py", console(""));
    let key = project.key_of("POST /export");
    let draft = json!({"key": key, "actor": "Operator", "capability": "choose-path", "reason": "Meant", "by": "Test"});
    let mut accepted = draft.clone();
    accepted["status"] = json!("accepted");
    let calls = json!([["propose_entitlement", accepted], ["propose_entitlement", draft], ["check_change", {}]]);
    let session = session(&project, calls);
    assert_eq!(session["tools"], json!(TOOLS));
    expect_text(&session["results"][0], true, "unknown field `status`");
    assert_eq!(session["results"][1]["structuredContent"]["status"], "proposed");
    assert_eq!(session["results"][2]["structuredContent"]["blocked"], true);
    assert_eq!(project.read("console.py"), console(""));
    assert!(project.read(".guardlink/entitlement-proposals.json").contains("an agent (Test)"));
}

#[test]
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
fn secrets_and_shielded_code_reach_no_agent() {
    let project = Project::new();
    let route = flawed_route("dig").replace("'dig '", "'proprietary '");
    project.write("app.py", format!("{SAFE_APP}TOKEN = '{}'\n# @shield:begin\n{route}# @shield:end\n", token()));
    project.bugb(&["triage"]).expect_status(1);
    let explained = project.findings().into_iter().map(|it| json!(["explain_finding", {"key": it["key"]}]));
    let reading = TOOLS.iter().filter(|tool| !["explain_finding", "propose_entitlement"].contains(tool));
    let calls: Value = explained.chain(reading.map(|tool| json!([tool, {}]))).collect();
    let said = session(&project, calls).to_string();
    assert!(said.contains("CWE-78") && said.contains("CWE-798") && !said.contains("\"isError\":true"), "{said}");
    assert!(!said.contains(&token()) && !said.contains("proprietary"), "{said}");
}

#[test]
fn questions_come_with_their_code_in_pages() {
    let project = Project::published(&[("app.py", SAFE_APP)]);
    let reader = |name: &str| format!("def {name}(filename):\n    return open('{name}/' + filename)\n");
    project.write_all(&[("covers.py", &reader("cover")), ("maps.py", &reader("chart"))]);
    let calls = json!([
        ["list_questions", {"limit": 1}],
        ["list_questions", {"offset": 1}],
        ["list_questions", {"containing": "maps"}],
        ["list_questions", {"rule": "xss"}],
    ]);
    let [first, second, filtered, none] = &answers(&project, calls)[..] else { panic!() };
    assert_eq!(json!([first["total"], first["next_offset"], second["next_offset"]]), json!([2, 1, null]));
    assert_ne!(first["questions"][0]["key"], second["questions"][0]["key"]);
    let code = filtered["questions"][0]["spans"][0]["code"].as_str().unwrap();
    assert!(filtered["total"] == 1 && code.contains("open('chart/' + filename)"), "{filtered:#}");
    assert_eq!(none["questions"], json!([]));
}

#[test]
fn every_page_fits_and_together_they_hold_everything() {
    let project = Project::folder();
    let routes = (0..120).map(|n| flawed_route(&format!("r{n}")).replace("@app", &format!("# @audit Part{n}\n@app")));
    project.write("app.py", format!("{SAFE_APP}{}", routes.collect::<String>()));
    for (tool, list, total) in [
        ("check_change", "/findings", 120),
        ("list_routes", "/routes", 121),
        ("read_threat_model", "/model/audits", 120),
    ] {
        let (mut offset, mut seen) = (json!(0), std::collections::BTreeSet::new());
        while !offset.is_null() {
            let page = answers(&project, json!([[tool, {"limit": 1000, "offset": offset}]])).remove(0);
            assert!(page.to_string().len() < 24_000 && page["total"] == total, "{tool}: {page}");
            seen.extend(page.pointer(list).unwrap().as_array().unwrap().iter().map(Value::to_string));
            offset = page["next_offset"].clone();
        }
        assert_eq!(seen.len(), total, "{tool}");
    }
}

#[test]
fn one_asset_comes_with_its_owners_routes_and_findings() {
    let project = project();
    let said = "# @owns platform for #export\n# @exposes #export to #path-traversal\n";
    project.write_all(&[("console.py", &console(said)), ("other.py", "# @asset Other -- \"Unrelated\"\n\nx = 1\n")]);
    let calls = json!([
        ["read_threat_model", {"asset": "#export"}],
        ["read_threat_model", {"verb": "actor"}],
        ["read_threat_model", {"asset": "Absent"}],
        ["list_routes", {"unguarded": true}],
    ]);
    let results = &session(&project, calls)["results"];
    let (one, actors) = (&results[0]["structuredContent"], &results[1]["structuredContent"]);
    let asset = &one["asset"];
    assert_eq!(json!([asset["owners"], asset["entry_points"][0]["route"]]), json!([["platform"], "POST /export"]));
    assert_eq!(asset["findings"][0]["key"], project.key_of("POST /export"));
    assert!(one["model"]["threats"][0]["id"] == "path-traversal" && !one.to_string().contains("Unrelated"), "{one:#}");
    assert_eq!(json!([actors["total"], actors["model"]["actors"][0]["name"]]), json!([1, "Operator"]));
    expect_text(&results[2], true, "Console.Export");
    assert_eq!(results[3]["structuredContent"]["routes"], json!([]));
}

#[test]
fn the_grammar_and_the_draft_are_given_and_nothing_is_written() {
    let project = Project::published(&[("guards.py", GUARDS), ("console.py", &console(""))]);
    let calls = json!([
        ["read_grammar", {}],
        ["read_grammar", {"verb": "@expose"}],
        ["draft_threat_model", {}],
        ["draft_threat_model", {"containing": "console"}],
    ]);
    let results = &session(&project, calls)["results"];
    expect_text(&results[0], false, "@mitigates ASSET against THREAT [using CONTROL]");
    expect_text(&results[1], true, "exposes");
    assert_eq!(
        json!([results[2]["structuredContent"]["total"], project.git(&["status", "--porcelain"])]),
        json!([3, ""])
    );

    let insertion = &results[3]["structuredContent"]["files"][0]["insertions"][0];
    let (mut lines, at): (Vec<String>, _) =
        (console("").lines().map(str::to_owned).collect(), insertion["above_line"].as_u64().unwrap() as usize - 1);
    lines.splice(at..at, serde_json::from_value::<Vec<String>>(insertion["lines"].clone()).unwrap());
    project.bugb_line("model init --write").expect_status(0);
    assert_eq!(lines.join("\n") + "\n", project.read("console.py"));
}

#[test]
fn an_agent_learns_what_became_of_its_proposals() {
    let project = project();
    project.write("console.py", console(""));
    let key = project.key_of("POST /export");
    let propose =
        |actor| json!(["propose_entitlement", {"key": key, "actor": actor, "capability": "a", "reason": "Meant"}]);
    answers(&project, json!([propose("Operator"), propose("Visitor")]));
    project.bugb_line("entitle accept operator --by Test").expect_status(0);
    project.bugb_line("entitle reject visitor --by Test --reason Never").expect_status(0);
    let listed = answers(&project, json!([["list_proposals", {}], ["list_proposals", {"status": "rejected"}]]));
    let outcome = |it: &Value| json!([it["status"], it["effect"], it["history"][0]["note"]]);
    assert_eq!(outcome(&listed[0]["proposals"][0]), json!(["accepted", "in-force", null]));
    assert_eq!(
        (outcome(&listed[1]["proposals"][0]), &listed[1]["total"]),
        (json!(["rejected", "none", "Never"]), &json!(1))
    );
}

#[test]
#[ignore = "needs Node.js and the MCP client"]
fn the_official_client_gets_the_same_answers_from_every_tool() {
    let project = project();
    project.write("console.py", console(""));
    let key = project.key_of("POST /export");
    let call = |tool: &&str| match *tool {
        "explain_finding" => json!([tool, {"key": key}]),
        "propose_entitlement" => json!([tool, {"key": key, "actor": "Operator", "capability": "a", "reason": "Meant"}]),
        _ => json!([tool, {}]),
    };
    let calls: Value = TOOLS.iter().map(call).collect();
    // The first session files the proposal that the others list.
    answers(&project, calls.clone());
    let script = shipped("tests/clients/mcp.mjs");
    let official = Run::of(project.command("node").arg(script), &calls.to_string()).expect_status(0).json();
    assert_eq!(official, session(&project, calls));
}

//! `bugb model`, and what findings take from annotations.

use serde_json::json;

use crate::console::{HEAD, THREATS, console, project, route};
use crate::support::Project;

#[test]
fn prints_the_model_as_text_json_and_mermaid() {
    let project = Project::folder();
    project.bugb(&["model"]).expect_status(0).expect_text("no annotations");
    project.write_all(&[
        (".guardlink/definitions.py", THREATS),
        ("deploy.yml", "# @flows Internet -> #export via \"HTTPS\" <443> -- \"\u{1b}[2J\"\n"),
        ("tests/sample.py", "# @asset Sample (#export)\n"),
        (".guardlink/annotations/a.py.gal", "@source file:a.py line:1 symbol:f\n@exposes #export to #path-traversal\n"),
        ("a.py", "def f(): pass\n"),
    ]);
    project.bugb(&["model"]).expect_text("Console.Export (#export): Writes exports to disk");

    let printed = project.bugb_line("model --format json");
    assert!(!printed.stdout.contains('\u{1b}'));
    let model = printed.json();
    assert_eq!((&model["annotations_parsed"], &model["assets"][0]["path"]), (&json!(6), &json!(["Console", "Export"])));
    let location = json!({"file": "a.py", "line": 1, "parent_symbol": "f",
                          "origin_file": ".guardlink/annotations/a.py.gal", "origin_line": 2});
    let exposure = json!({"asset": "#export", "threat": "#path-traversal", "severity": "high", "external_refs": [],
                          "location": location});
    assert_eq!(model["exposures"], json!([exposure]));

    let diagram = project.bugb_line("model --format mermaid");
    diagram.expect_text("n1 -.-|\"trust boundary: edge\"| n0").expect_text("n1 ==>|\"#34;HTTPS#34; #60;443#62;\"| n0");
}

#[test]
fn check_gives_position_reason_and_suggestion() {
    let project = Project::folder();
    project.write_all(&[("threats.py", THREATS), ("a.js", "// @exposes was renamed\n")]);
    project.bugb_line("model check").expect_status(0).expect_text("a.js:1:4: warning[prose-like]");
    project.write("a.js", "f();\n  // @exposes #export\n// @audit #exprt\n// @asset Other (#export)\n");
    project
        .bugb_line("model check")
        .expect_status(1)
        .expect_text("a.js:2:6: error[malformed-annotation]: malformed @exposes: expected `to`, found nothing")
        .expect_text("help: did you mean #export?")
        .expect_text("#export is already defined at a.js:4");
    let problems = project.bugb_line("model check --format json").json()["problems"].clone();
    assert_eq!(problems.as_array().unwrap().iter().filter(|it| it["level"] == "error").count(), 3);
}

#[test]
fn diff_is_blind_to_moves() {
    let project = Project::new();
    let exposes = "# @exposes A to xss [low] -- \"Shown raw\"\n";
    project.commit(&[("a.py", &format!("{exposes}# @mitigates A against xss\nx = 1\n"))]);
    project.commit(&[("a.py", &format!("x = 1\n\n{exposes}")), ("b.py", "# @mitigates A against xss\n")]);
    project.bugb_line("model diff HEAD~1..HEAD").expect_status(0).expect_text("No annotation has changed");

    project.commit(&[("a.py", &exposes.replace("low", "high")), ("b.py", "# @exposes B to ssrf\n")]);
    let changes = project.bugb_line("model diff HEAD~1..HEAD --format json").json()["changes"].clone();
    let classes: Vec<_> = changes.as_array().unwrap().iter().map(|change| &change["class"]).collect();
    assert_eq!(classes, ["removed-defense", "severity-escalation", "new-exposure"]);
}

#[test]
fn an_exposure_and_its_trace_are_one_finding() {
    let project = project();
    project.commit(&[("console.py", &console("# @exposes #export to #path-traversal [low]\n"))]);
    project.push().expect_status(1);
    let assessment = project.assess_route("POST /export");
    assert!(assessment["key"].as_str().unwrap().starts_with("Console.Export::path-traversal@console.py#"));
    assert_eq!((&assessment["severity_by_config"]["default"], &assessment["route"]), (&json!("low"), &json!("batch")));
    let finding = &project.findings()[0];
    assert_eq!((&finding["verdict"]["status"], &finding["severity"]), (&json!("traced"), &json!("high")));
}

#[test]
fn declaring_a_weakness_stops_nothing() {
    let project = project();
    project
        .commit(&[("console.py", &format!("{HEAD}# @confirmed Data_Loss on #export [critical]\ndef wipe(): pass\n"))]);
    project.push().expect_status(0);
    let finding = &project.findings()[0];
    assert_eq!((&finding["verdict"]["status"], &finding["threat"]), (&json!("declared"), &json!("data-loss")));
}

#[test]
fn an_annotation_above_a_route_applies_to_it_alone() {
    let project = Project::folder();
    let routes = "const app = require('express')();\nconst run = (req, res) => { eval(req.query.sum); };\n\
        module.exports = function () {\n  // @accepts code-injection on Tools -- \"A calculator\"\n  \
        app.get('/a', run);\n  app.get('/b', run);\n};\n";
    project.write("app.js", routes);
    let (a, b) = (project.assess_route("GET /a"), project.assess_route("GET /b"));
    assert_eq!((&a["disposition"], &b["disposition"]), (&json!("already-known"), &json!("eligible")));
    assert!(a["key"].as_str().unwrap().starts_with("Tools::") && b["key"].as_str().unwrap().starts_with("app::"));
}

#[test]
fn a_sidecar_follows_its_symbol_when_lines_drift() {
    let project = project();
    let sidecar = "@source file:console.py line:7 symbol:export\n@accepts #path-traversal on #export -- \"Trusted\"\n";
    project.write(".guardlink/annotations/console.py.gal", sidecar);
    project.write("console.py", format!("{HEAD}{}{}", route("share", "", ""), route("export", "", "")));
    assert_eq!(project.assess_route("POST /export")["disposition"], "already-known");
    assert_eq!(project.assess_route("POST /share")["stopping"], true);

    project.edit("console.py", "def export", "def save");
    assert_eq!(project.assess_route("POST /share")["stopping"], true);
    project.bugb_line("model check").expect_text("console.py has no `export`");
}

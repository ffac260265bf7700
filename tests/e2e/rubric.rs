//! Assessments, and what the gate makes of annotations.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::console::{GUARDS, HEAD, THREATS, console, project, route};
use crate::support::Project;

const ACCEPTS: &str = "# @accepts #path-traversal on #export -- \"Runs on one laptop\"\n";

#[test]
fn with_no_records_every_item_is_open() {
    let project = Project::folder();
    project.write_all(&[("guards.py", GUARDS), ("console.py", &(console("") + &route("share", "", "")))]);
    let (guarded, open) = (project.assess_route("POST /export"), project.assess_route("POST /share"));
    let items = json!(["out-of-documented-scope", "already-known", "entitled-principal", "no-boundary-crossed"]);
    assert_eq!((&guarded["disposition"], &guarded["unresolved"]), (&json!("eligible"), &items));
    assert_eq!((&guarded["route"], &guarded["decided_by"]), (&json!("surface"), &json!("rubric")));
    assert_eq!(guarded["severity_by_config"], json!({"default": "high", "hardened": "unstated"}));

    let privilege = &guarded["min_privilege"];
    assert_eq!([&privilege["role"], &privilege["source"]], ["operator", "route-guards"]);
    assert_eq!((&privilege["measured"], &open["min_privilege"]["role"]), (&json!(false), &json!("")));
    assert_eq!(guarded["cvss"], json!({"vector": "CVSS:3.1/AV:N/AC:L/PR:H/UI:N/S:U/C:H/I:H/A:N", "score": 6.5}));
    assert_eq!(open["cvss"]["score"], 9.1);
    assert!(guarded["rebuttal"].as_str().unwrap().contains("`operator_only` (guards.py:8)"), "{guarded:#}");
    assert!(open["counter_argument"].as_str().unwrap().contains("POST /share"), "{open:#}");
}

#[test]
fn an_argument_names_the_source_and_the_sink_in_a_sentence() {
    let project = Project::folder();
    let page =
        route("page", "", "").replace("open(request.form['target'], 'w').write('export')", "return request.form['a']");
    project.write("console.py", format!("{HEAD}{page}"));
    let counter = project.assess_route("POST /page")["counter_argument"].to_string();
    assert!(counter.contains("the form field a (console.py:9) reaches an HTML response (console.py:9)."), "{counter}");
}

#[test]
fn a_missing_boundary_closes_the_report_but_not_the_gate() {
    let project = project();
    let threats = THREATS.replace("# @boundary between Internet and #export (#edge)\n", "");
    project.commit(&[("threats.py", &threats), ("console.py", &console("# @audit #export\n"))]);
    project.push().expect_status(1);
    let assessment = project.assess_route("POST /export");
    assert_eq!([&assessment["disposition"], &assessment["route"]], ["informational", "discard"]);
    assert_eq!(assessment["rubric_failed"], json!(["no-boundary-crossed"]));
    assert!(assessment["counter_argument"].as_str().unwrap().contains("reverses this closure"));

    project.write("threats.py", THREATS);
    assert_eq!(project.assess_route("POST /export")["disposition"], "eligible");
}

#[test]
fn an_accepts_needs_the_threat_a_reason_and_a_place_on_the_trace() {
    let project = project();
    for (text, lifts) in [
        (console(ACCEPTS), true),
        (format!("{ACCEPTS}{}", console("")), true),
        (console("").replace("    return 'done'", &format!("    {ACCEPTS}    return 'done'")), true),
        (console("# @accepts #path-traversal on #export\n"), false),
        (console("# @accepts #path-traversal on #export -- \"unclosed\n"), false),
        (console(&ACCEPTS.replace("#path-traversal", "xss")), false),
        (format!("{}\n\n{ACCEPTS}def other(): pass\n", console("")), false),
        (format!("{}\n\n{ACCEPTS}", console("")), false),
    ] {
        project.write("console.py", &text);
        let assessment = project.assess_route("POST /export");
        assert_eq!(
            (assessment["disposition"] == "already-known", &assessment["stopping"]),
            (lifts, &json!(!lifts)),
            "{text}"
        );
    }
}

#[test]
fn a_lift_is_listed_once_and_its_removal_stops_the_push() {
    let project = project();
    project.commit(&[("console.py", &console(ACCEPTS))]);
    project.push().expect_status(0).expect_text("Runs on one laptop");
    let lifted = &project.report("findings.json")["gate"]["lifted"][0];
    assert_eq!([&lifted["by"], &lifted["at"]], ["accepts", "console.py:7"]);

    project.commit(&[("notes.py", "x = 1\n")]);
    project.push().expect_status(0);
    assert_eq!(project.report("findings.json")["gate"]["lifted"], json!([]));

    project.commit(&[("console.py", &console(""))]);
    project.push().expect_status(1);
}

#[test]
fn a_contradicted_mitigation_needs_a_decision() {
    let project = project();
    project.write("console.py", console("# @mitigates #export against #path-traversal -- \"The path is checked\"\n"));
    let assessment = project.assess_route("POST /export");
    assert_eq!((&assessment["disposition"], &assessment["stopping"]), (&json!("needs-decision"), &json!(true)));
    assert!(assessment["rebuttal"].as_str().unwrap().contains("The path is checked"));
}

#[test]
fn settings_state_the_hardened_severity_and_the_mode() {
    let project = project();
    let settings = "[gate]\nmode = 'warn'\n[triage.hardened]\npath-traversal = 'low'\n";
    project.commit(&[("bugb.toml", settings), ("console.py", &console(""))]);
    project.push().expect_status(0);
    assert_eq!(project.stopping().len(), 1);
    assert_eq!(
        project.assess_route("POST /export")["severity_by_config"],
        json!({"default": "high", "hardened": "low"})
    );
}

#[test]
fn a_change_cannot_approve_itself() {
    let project = project();
    let spare = route("spare", ACCEPTS, "").replace("request.form['target']", "'log'");
    let other = "# @accepts #noise on #export -- \"Harmless\"\n";
    let trusted = format!("{HEAD}{spare}{}", route("other", other, "").replace("request.form['target']", "'log'"));
    project.publish(&[("console.py", &trusted)]);
    let check = |files: &[(&str, &str)], status| {
        project.git(&["reset", "-q", "--hard", "origin/main"]);
        project.commit(files);
        project.bugb_line("triage --range origin/main..HEAD").expect_status(0);
        project.bugb_line("triage --range origin/main..HEAD --policy-from origin/main").expect_status(status);
    };
    let flawed_other = format!("{HEAD}{spare}{}", route("other", other, ""));
    let redefined = format!("{THREATS}# @threat Noise (#noise) cwe:CWE-22\n");
    check(&[("console.py", &format!("{trusted}{}", route("export", ACCEPTS, "")))], 1);
    check(&[("console.py", &format!("{HEAD}{}", route("export", ACCEPTS, "")))], 1);
    check(&[("console.py", &flawed_other), ("threats.py", &redefined)], 1);
    check(&[("console.py", &format!("{HEAD}\n\n{}", route("spare", ACCEPTS, "")))], 0);
}

const ANNOTATIONS: &[&str] = &[
    "",
    "@asset Other.Asset",
    "@accepts #path-traversal on #export -- \"Fine\"",
    "@exposes Other to #path-traversal [low]",
    "@confirmed #path-traversal on #export [critical]",
    "@mitigates #export against #path-traversal",
    "@entitles #operator to export on #export against #path-traversal -- \"At guards.py:8\"",
    "@boundary Other.Asset | Internet",
    "@shield",
    "@shield:begin",
    "@exposes #export to",
];
const SETTINGS: &[&str] =
    &["", "[gate]\nseverity = 'critical'", "[gate]\nmode = 'warn'", "[triage.hardened]\npath-traversal = 'none'"];
const DECISIONS: &[&str] = &["--withdraw", "--as false-positive", "--as accepted-risk", "--as report"];

#[test]
fn nothing_in_triage_changes_an_identity_or_a_verdict() {
    let project = Project::folder();
    let inside = route("share", "# SLOT\n", "").replace("    open", "    # SLOT\n    open");
    let template = format!("# SLOT\n{}{inside}", console("# SLOT\n"));
    project.write_all(&[("threats.py", THREATS), ("guards.py", GUARDS), ("console.py", &template)]);
    let traced = || -> Vec<Value> {
        assert!(project.bugb(&["triage"]).status < 2);
        let traced = project.findings().into_iter().filter(|finding| finding["verdict"]["status"] != "declared");
        traced
            .map(|it| json!([it["key"].as_str().unwrap().rsplit('#').next(), it["severity"], it["verdict"]]))
            .collect()
    };
    let plain = traced();
    assert!(plain.len() >= 2);

    let seen = std::cell::RefCell::new(std::collections::BTreeSet::new());
    let pick = prop::sample::select;
    let inputs = (prop::collection::vec(pick(ANNOTATIONS), 4), pick(SETTINGS), pick(DECISIONS));
    let config = Config { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let result = TestRunner::new(config).run(&inputs, |(annotations, settings, decision)| {
        let annotated =
            annotations.iter().fold(template.clone(), |text, annotation| text.replacen("SLOT", annotation, 1));
        project.write_all(&[("console.py", &annotated), ("bugb.toml", settings)]);
        let reason = if decision == "--withdraw" { "" } else { " --reason why --by Test" };
        project.bugb_line(&format!("decide {} {decision}{reason}", plain[0][0].as_str().unwrap()));
        prop_assert_eq!(&traced(), &plain);
        let assessments = project.report("triage.json")["assessments"].as_array().unwrap().clone();
        seen.borrow_mut().extend(assessments.iter().map(|it| it["disposition"].to_string()));
        Ok(())
    });
    result.unwrap();
    assert!(seen.borrow().len() >= 4, "the inputs should move the dispositions: {seen:?}");
}

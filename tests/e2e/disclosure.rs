//! `bugb bounty` and `bugb disclose`.

use serde_json::{Value, json};

use crate::support::{Project, Run, SAFE_APP, flawed_app, flawed_route};

/// A project with one threat twice on one asset, and the two keys.
fn reportable() -> (Project, [String; 2]) {
    let project = Project::new();
    project.write("app.py", flawed_app() + &flawed_route("trace"));
    project.scope_with(|_| {});
    project.bugb(&["triage"]).expect_status(1);
    let keys = [0, 1].map(|index| project.findings()[index]["key"].as_str().unwrap().to_owned());
    (project, keys)
}

fn record(project: &Project, key: &str, event: &str, at: &str) -> Run {
    project.bugb(&["disclose", key, "--record", event, "--at", at, "--by", "Test"])
}

#[test]
fn every_row_of_the_bounty_table() {
    let project = Project::folder();
    let rows = [
        (json!({"ambiguous_scope": true, "asset_type": "INFRASTRUCTURE"}), "NEEDS_REVIEW"),
        (json!({"exception_requested": true, "policy_violation": true}), "NEEDS_REVIEW"),
        (json!({"duplicate_disputed": true, "program_known": false}), "NEEDS_REVIEW"),
        (json!({"asset_type": "INFRASTRUCTURE", "is_duplicate": null}), "NOT_ELIGIBLE"),
        (json!({"asset_type": "OUT_OF_PROGRAM"}), "NOT_ELIGIBLE"),
        (json!({"asset_type": "UNKNOWN"}), "NOT_ELIGIBLE"),
        (json!({"asset_type": "SATELLITE"}), "NOT_ELIGIBLE"),
        (json!({"asset_type": null}), "NOT_ELIGIBLE"),
        (json!({"program_known": false, "in_program": null}), "NOT_ELIGIBLE"),
        (json!({"policy_violation": true}), "NOT_ELIGIBLE"),
        (json!({"is_duplicate": null}), "NEEDS_REVIEW"),
        (json!({"in_program": null}), "NEEDS_REVIEW"),
        (json!({}), "ELIGIBLE"),
        (json!({"asset_type": "API", "program_known": true, "policy_violation": false}), "ELIGIBLE"),
        (json!({"asset_type": "MOBILE"}), "ELIGIBLE"),
        (json!({"is_duplicate": true}), "DUPLICATE"),
        (json!({"in_program": false}), "NOT_ELIGIBLE"),
        (json!({"is_duplicate": true, "in_program": false}), "NEEDS_REVIEW"),
    ];
    for (changes, decision) in rows {
        let mut context = json!({"asset_type": "WEB_APP", "is_duplicate": false, "in_program": true});
        context.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        project.write("context.json", format!("\u{feff}{context}\r\n"));
        let ruling = project.bugb(&["bounty", "--context", "context.json"]).expect_status(0).json();
        assert_eq!(
            (&ruling["decision"], &ruling["requires_human"]),
            (&json!(decision), &json!(decision == "NEEDS_REVIEW")),
            "{context}"
        );
    }
    project.write("context.json", r#"{"asset_type": "API", "policy_violaton": true}"#);
    project.bugb(&["bounty", "--context", "context.json"]).expect_status(2).expect_text("policy_violaton");
}

#[test]
fn duplicates_come_from_earlier_reports_and_only_a_person_settles_a_dispute() {
    let (project, [first, second]) = reportable();
    let bounty = |key: &str, flags: &[&str]| project.bugb(&[&["bounty", key], flags].concat());
    let decision = |key: &str, flags: &[&str]| bounty(key, flags).expect_status(0).json()["decision"].clone();
    assert_eq!(decision(&first, &[]), "NEEDS_REVIEW");
    for key in [&first, &second] {
        assert_eq!(decision(key, &["--in-program", "true"]), "ELIGIBLE");
    }
    record(&project, &first, "submitted", "2020-01-01T00:00:00Z").expect_status(0);
    record(&project, &second, "submitted", "2020-01-02T00:00:00Z").expect_status(0);
    assert_eq!(decision(&first, &[]), "ELIGIBLE");
    assert_eq!(bounty(&second, &[]).expect_text("DUPLICATE").json()["duplicate_of"], first);

    let resolve = ["--resolve", "ELIGIBLE", "--reason", "another root cause", "--by", "Test"];
    bounty(&second, &resolve).expect_status(2).expect_text("only NEEDS_REVIEW");
    assert_eq!(decision(&second, &["--duplicate-disputed", "true"]), "NEEDS_REVIEW");
    bounty(&second, &resolve[..4]).expect_status(2).expect_text("--by NAME");
    bounty(&second, &resolve).expect_status(0);
    assert_eq!(bounty(&second, &[]).expect_text("\"ELIGIBLE\"").json()["resolved_by"], "Test");
    assert_eq!(decision(&second, &["--policy-violation", "true"]), "NEEDS_REVIEW", "new facts reopen it");
}

#[test]
fn a_report_makes_its_duplicates_known_until_that_is_disputed() {
    let (project, [first, second]) = reportable();
    project.bugb(&["disclose", &first, "--record", "submitted"]).expect_status(0);
    project.bugb(&["triage"]).expect_status(1);
    assert_eq!(project.assessment_of(&second)["disposition"], "already-known");
    project.bugb(&["bounty", &second, "--duplicate-disputed", "true"]).expect_status(0);
    project.bugb(&["triage"]).expect_status(1);
    assert_eq!(project.assessment_of(&second)["disposition"], "needs-decision");
}

#[test]
fn one_finding_goes_from_discovery_to_publication() {
    let (project, [key, _]) = reportable();
    let draft = project.bugb(&["disclose", &key]).expect_status(0);
    let parts = [
        "Not for publication yet",
        "CVSS:3.1/",
        "nothing was suppressed",
        "in_scope_only",
        "Example Ltd",
        "no legal advice",
    ];
    parts.into_iter().fold(draft, Run::expect_text);
    let publish = || record(&project, &key, "published", "2020-06-01T00:00:00Z");
    publish().expect_status(1).expect_text("has not been submitted").expect_text("sign-off");
    record(&project, &key, "fixed", "2020-01-01T00:00:00Z").expect_status(2).expect_text("--record submitted");
    record(&project, &key, "submitted", "2020-01-01T12:00:00").expect_status(2).expect_text("no time zone");
    record(&project, &key, "submitted", "2999-01-01T12:00:00Z").expect_status(2).expect_text("in the future");
    record(&project, &key, "submitted", "2020-01-01T12:00:00+02:00").expect_status(0);
    record(&project, &key, "acknowledged", "2020-01-03T00:00:00Z").expect_status(0);
    publish().expect_status(1).expect_text("not fixed");

    // The fix removes the finding, and disclosure outlasts the scope.
    project.write("app.py", SAFE_APP);
    project.scope_with(|scope| scope["valid_until"] = json!("2020-01-08T00:00:00Z"));
    record(&project, &key, "fixed", "2020-01-20T00:00:00Z").expect_status(0);
    publish().expect_status(1).expect_text("sign-off");
    project.bugb(&["disclose", &key, "--record", "signed-off"]).expect_status(2).expect_text("--by NAME");
    record(&project, &key, "signed-off", "2020-01-21T00:00:00Z").expect_status(0);
    publish().expect_status(0);

    let advisory = project.bugb(&["disclose", &key, "--format", "json"]).expect_status(0).json();
    let times: Vec<&Value> =
        advisory["timeline"].as_array().unwrap().iter().map(|milestone| &milestone["at"]).collect();
    let expected = ["01-01T10", "01-01T10", "01-08T10", "01-03T00", "02-15T10", "01-20T00", "01-21T00", "06-01T00"];
    assert_eq!(json!(times), json!(expected.map(|time| format!("2020-{time}:00:00Z"))));
    assert_eq!(
        (&advisory["open_conditions"], &advisory["finding"]["assessment"]["disposition"]),
        (&json!([]), &json!("eligible"))
    );
    assert_eq!(project.evidence().len(), 5);
}

#[test]
fn silence_allows_publication_only_when_the_window_has_passed() {
    let (project, [key, _]) = reportable();
    project.scope_with(|scope| {
        scope["disclosure"] = json!({"policy": "CVD", "coordination_window_days": 10, "requires_vendor_signoff_for_publication": false});
    });
    record(&project, &key, "submitted", "2020-01-01T00:00:00Z").expect_status(0);
    record(&project, &key, "published", "2020-01-10T23:59:59Z")
        .expect_status(1)
        .expect_text("until 2020-01-11T00:00:00Z");
    record(&project, &key, "published", "2020-01-11T00:00:00Z").expect_status(0);
}

#[test]
fn names_stay_text_in_an_advisory() {
    let (project, [key, _]) = reportable();
    project.scope_with(|scope| scope["asset_owner"]["name"] = json!("<script>x</script> [a](b)"));
    let page = project.bugb(&["disclose", &key, "--format", "html"]).expect_text("&lt;script&gt;x");
    assert!(!page.stdout.contains("<script>"));
    project.bugb(&["disclose", &key]).expect_text("`<script>x</script>` `[a](b)`");
}

//! The six conditions of an entitlement, and `bugb entitle`.

use serde_json::{Value, json};

use crate::console::{GUARDS, HEAD, console, project, route};
use crate::support::{Project, Run};

pub const ENTITLES: &str =
    "# @entitles #operator to choose-path on #export against #path-traversal -- \"At guards.py:8\"\n";
pub const LEDGER: &str = ".guardlink/entitlement-proposals.json";
pub const ID: &str = "ent-operator.export.path_traversal";

/// With a hand-written entitlement published, and no ledger.
pub fn entitled() -> Project {
    let project = project();
    project.commit(&[("console.py", &console(ENTITLES))]);
    project.push().expect_status(0);
    project
}

pub fn disposition(project: &Project) -> Value {
    project.assess_route("POST /export")["disposition"].clone()
}

pub fn widen(project: &Project) {
    project.edit("guards.py", "!= 'operator'", "not in ('operator', 'guest')");
}

fn propose(project: &Project, actor: &str) -> Run {
    let key = project.key_of("POST /export");
    project.bugb_line(&format!("entitle propose {key} --actor {actor} --capability choose-path --reason Intended"))
}

fn ledger(project: &Project) -> Value {
    serde_json::from_str(&project.read(LEDGER)).unwrap()
}

#[test]
fn an_effective_entitlement_closes_with_its_citation() {
    let project = entitled();
    let assessment = project.assess_route("POST /export");
    assert_eq!([&assessment["disposition"], &assessment["citation"]], ["by-design", "guards.py:8"]);
    project.bugb_line("model check").expect_status(0);
    for citation in ["guards.py", "guards.py:5", "console.py:9"] {
        let project = self::project();
        project.write("console.py", console(&ENTITLES.replace("guards.py:8", citation)));
        assert_eq!(disposition(&project), "by-design", "{citation}");
    }
}

#[test]
fn a_faulty_entitlement_lifts_nothing_and_check_says_why() {
    let project = project();
    for (old, new, reason) in [
        (" against #path-traversal", "", "both an asset and a threat"),
        ("#operator", "Stranger", "no @actor declares Stranger"),
        ("At guards.py:8", "Trust us", "cite `operator_only` in its text: guards.py:8"),
        ("guards.py:8", "guards.py:1", "guards.py:1 is no guard"),
        ("guards.py:8", "missing.py:8", "missing.py:8 is no guard"),
        ("#path-traversal", "IDOR", "ownership"),
    ] {
        project.write("console.py", console(&ENTITLES.replace(old, new)));
        assert_eq!(project.assess_route("POST /export")["stopping"], true, "{new}");
        project.bugb_line("model check").expect_status(1).expect_text(reason);
    }
}

#[test]
fn a_weaker_guard_from_the_cited_file_is_not_enough() {
    let project = project();
    let entitles = ENTITLES.replace(":8", "");
    project.write("console.py", console(&entitles) + &route("share", &entitles, "@signed_in\n"));
    assert_eq!(disposition(&project), "by-design");
    let shared = project.assess_route("POST /share");
    assert_eq!((&shared["disposition"], &shared["stopping"]), (&json!("needs-decision"), &json!(true)));
}

#[test]
fn lapses_when_its_guard_is_removed() {
    let project = entitled();
    project.edit("console.py", "@operator_only\n", "");
    project.commit(&[]);
    project.push().expect_status(1);
    assert!(project.stopping().iter().any(|finding| finding["rule"] == "path-traversal"));
}

#[test]
fn keeps_to_its_guard_when_lines_move() {
    let project = entitled();
    let (operator_only, signed_in) = GUARDS.split_at(GUARDS.find("def signed_in").unwrap());
    let swapped = operator_only.replace("def operator_only", &format!("{signed_in}\n\ndef operator_only"));
    project.commit(&[("guards.py", &swapped.replace("view", "handler"))]);
    project.push().expect_status(0);
    assert_eq!(project.assess_route("POST /export")["citation"], "guards.py:17");
    project.bugb_line("model check").expect_status(0).expect_text("help: cite guards.py:17");
}

#[test]
fn a_widened_guard_leaves_it_stale_until_a_person_renews_it() {
    let project = entitled();
    widen(&project);
    project.commit(&[]);
    project.push().expect_status(1).expect_text("stale");
    project.bugb_line("model diff HEAD~1..HEAD").expect_text("stale-entitlement");

    project.publish(&[]);
    project.edit("console.py", "At guards.py:8", "Checked at guards.py:7");
    project.git(&["mv", "console.py", "web.py"]);
    project.commit(&[]);
    project.push().expect_status(0);
    assert_eq!(disposition(&project), "needs-decision", "neither time, rewording nor a move renews it");
    project.bugb_line("model check").expect_status(1).expect_text("stale-entitlement");

    project.bugb_line("entitle review").expect_text("CHANGED").expect_text("'guest'");
    project.bugb_line(&format!("entitle accept {ID} --by Test")).expect_status(0).expect_text("Renewed");
    assert_eq!((disposition(&project), project.read("web.py").matches("@entitles").count()), (json!("by-design"), 1));
    assert!(!project.root.join(LEDGER).exists());
    project.commit(&[]);
    project.push().expect_status(0);
    assert_eq!(project.report("findings.json")["gate"]["lifted"][0]["by"], "entitlement");
}

#[test]
fn removing_a_stale_one_makes_nothing_new() {
    let project = entitled();
    widen(&project);
    project.publish(&[]);
    project.commit(&[("console.py", &console(""))]);
    project.push().expect_status(0);
}

#[test]
fn any_change_to_the_condition_is_a_change_to_the_guard() {
    let project = entitled();
    for (condition, holds) in [
        ("(session.get(\n                \"role\") != \"operator\")", true),
        ("session.get('role', 'operator') != 'operator'", false),
        ("session.get('role') != 'operator' and session.get('role') != 'guest'", false),
        ("session.get('role') != 'operator' and not kwargs.get('preview')", false),
        ("session.get('role') == 'operator'", false),
    ] {
        project.write("guards.py", GUARDS.replace("session.get('role') != 'operator'", condition));
        assert_eq!(disposition(&project) == "by-design", holds, "{condition}");
    }
}

#[test]
fn a_proposal_grants_nothing_until_it_is_accepted() {
    let project = project();
    project.write("console.py", console("# @audit #export\n") + &route("share", "# @audit #export\n", ""));
    let before = project.read("console.py");
    propose(&project, "Operator").expect_status(0).expect_text("Checked at guards.py:8");
    let review =
        project.bugb_line("entitle review").expect_text("lifts 1 finding").expect_text("POST /share does not pass");
    review.expect_text("session.get('role') != 'operator'");
    project.bugb_line(&format!("entitle accept {ID}")).expect_status(2).expect_text("--by");
    project.bugb_line(&format!("entitle defer {ID} --by Test")).expect_status(0);
    assert_eq!((project.read("console.py"), disposition(&project)), (before, json!("eligible")));

    project.bugb_line(&format!("entitle accept {ID} --by Test")).expect_status(0);
    assert_eq!(disposition(&project), "by-design");
    project.bugb_line("entitle list").expect_text("accepted  in-force");
    project.bugb_line(&format!("entitle reject {ID} --by Test --reason mistaken")).expect_status(0);
    assert_eq!(disposition(&project), "needs-decision");
    propose(&project, "Operator").expect_status(2).expect_text("rejected by Test");
    let history = ledger(&project)["proposals"][0]["history"].clone();
    assert_eq!(
        history.as_array().unwrap().iter().map(|it| &it["status"]).collect::<Vec<_>>(),
        ["deferred", "accepted", "rejected"]
    );
}

#[test]
fn one_that_is_written_after_the_ledger_began_needs_accepting() {
    let project = project();
    project.commit(&[(LEDGER, r#"{"version": "1", "proposals": []}"#)]);
    project.commit(&[("console.py", &console(ENTITLES))]);
    assert_eq!(disposition(&project), "needs-decision");
    project.bugb_line(&format!("entitle accept {ID} --by Test")).expect_status(0);
    assert_eq!(disposition(&project), "by-design");
    widen(&project);
    project.write("console.py", console(ENTITLES));
    assert_eq!(disposition(&project), "needs-decision");
}

#[test]
fn accept_keeps_the_style_of_the_file_and_needs_no_history() {
    let project = Project::folder();
    let app = "\u{feff}const fs = require('fs');\nconst app = require('express')();\nfunction mount() {\n\
        \tapp.post('/export', adminOnly, (req, res) => { fs.writeFileSync(req.body.target, ''); res.end(); });\n}\n\
        function adminOnly(req, res, next) {\n\tif (req.session.role !== 'admin') return res.sendStatus(403);\n\tnext();\n}\nmount();\n";
    let app = app.replace('\n', "\r\n");
    project.write("app.js", &app);
    propose(&project, "Admin").expect_status(0);
    project.bugb_line("entitle accept admin --by Test").expect_status(0);
    let written = project.read("app.js");
    let (added, kept): (Vec<&str>, Vec<&str>) =
        written.split_inclusive('\n').partition(|line| line.starts_with("\t// "));
    assert_eq!((kept.concat(), added[0]), (app, "\t// @actor Admin\r\n"));
    let (cited, text) = (format!("Checked at app.js:{}", 7 + added.len()), added.concat());
    assert!(text.contains(&cited) && text.contains("[guard adminOnly ") && text.ends_with("]\"\r\n"), "{added:?}");
    assert_eq!(disposition(&project), "by-design");
    project.bugb_line("model check").expect_status(0).expect_text("0 warnings");

    project.edit("app.js", "!== 'admin'", "=== 'banned'");
    assert_eq!(disposition(&project), "needs-decision");
}

#[test]
fn propose_refuses_ownership_and_unguarded_code() {
    let project = project();
    project.write("console.py", format!("{HEAD}{}", route("export", "", "")));
    propose(&project, "Operator").expect_status(2).expect_text("no guard to cite");
    let idor = "entitle propose --actor Operator --capability read --asset #export --threat idor --reason guards.py:8";
    project.bugb_line(idor).expect_status(2).expect_text("whose object");
    assert!(!project.root.join(LEDGER).exists());
}

#[test]
fn a_damaged_ledger_accepts_nothing_and_is_kept() {
    let project = entitled();
    project.write(LEDGER, "{\"proposals\": [");
    assert_eq!(disposition(&project), "needs-decision");
    propose(&project, "Operator").expect_status(2).expect_text(LEDGER);
    project.bugb_line(&format!("entitle accept {ID} --by Test")).expect_status(2).expect_text(LEDGER);
    assert_eq!(project.read(LEDGER), "{\"proposals\": [");
}

#[test]
fn a_ledger_cannot_send_an_annotation_outside_the_project() {
    let project = project();
    project.write("console.py", console(""));
    std::fs::write(project.outside("other.py"), "x = 1\n").unwrap();
    let proposal = json!({"actor": "#operator", "capability": "a", "asset": "#export", "threat": "#path-traversal",
                          "rationale": "guards.py:8", "target": {"file": "../other.py", "line": 1}});
    project.write(LEDGER, json!({"proposals": [proposal]}).to_string());
    project
        .bugb_line(&format!("entitle accept {ID} --by Test"))
        .expect_status(2)
        .expect_text("no file of this project");
    assert_eq!(std::fs::read_to_string(project.outside("other.py")).unwrap(), "x = 1\n");
}

#[test]
fn writers_at_once_lose_nothing() {
    let project = project();
    project.write("console.py", console(""));
    let old =
        json!({"id": "old", "actor": "A", "capability": "b", "votes": 2, "target": {"file": "a", "line": 1, "col": 3}});
    project.write(LEDGER, json!({"version": "1", "team": "core", "proposals": [old]}).to_string());
    let (project, key) = (&project, &project.key_of("POST /export"));
    std::thread::scope(|scope| {
        for n in 0..6 {
            let line = format!("entitle propose {key} --actor Role{n} --capability a --reason Intended");
            scope.spawn(move || project.bugb_line(&line).expect_status(0));
        }
    });
    let ledger = ledger(project);
    let proposals = ledger["proposals"].as_array().unwrap();
    assert_eq!((proposals.len(), &ledger["team"]), (7, &json!("core")));
    assert_eq!((&proposals[0]["votes"], &proposals[0]["target"]["col"]), (&json!(2), &json!(3)));
}

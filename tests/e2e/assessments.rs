//! Assessments that say what to do, the acts that a stop offers, and what a reviewer of an entitlement sees.

use serde_json::{Value, json};

use crate::console::{GUARDS, HEAD, THREATS, console, project, route};
use crate::support::{Project, Run};

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// Runs a command that bugb printed, with its blanks filled in.
fn follow(project: &Project, command: &str) -> Run {
    let command = command.replace("\"...\"", "Meant --by Test").replace("NAME", "choose-path");
    project.run("sh", &["-c", &command]).expect_status(0)
}

fn offered(run: &Run, act: &str) -> Option<String> {
    run.stdout.lines().find_map(|line| Some(line.split_once(&format!("= {act}: "))?.1.to_owned()))
}

#[test]
fn following_each_step_settles_its_item() {
    let project = Project::new();
    project.commit(&[("guards.py", GUARDS), ("console.py", &console(""))]);
    for item in ["no-boundary-crossed", "entitled-principal", "already-known", "out-of-documented-scope"] {
        let assessment = project.assess_route("POST /export");
        let steps = assessment["next_steps"].as_array().unwrap();
        assert_eq!(steps.iter().map(|it| it["item"].clone()).collect::<Value>(), assessment["unresolved"]);
        let step = text(&steps.iter().find(|it| it["item"] == item).unwrap()["step"]);
        project.bugb(&["explain", text(&assessment["key"])]).expect_text(&format!("unresolved        {item}: "));
        let command = step.split('`').find(|part| part.starts_with("bugb ")).unwrap();
        follow(&project, &command.replace("model init", "model init --write"));
        if item == "entitled-principal" {
            project.bugb_line("entitle accept operator --by Test").expect_status(0);
        }
        assert!(!project.assess_route("POST /export")["unresolved"].to_string().contains(item), "{step}");
    }
}

#[test]
fn behind_a_mere_sign_in_each_threat_has_its_own_rebuttal() {
    let project = Project::folder();
    let flaw = |name: &str, code: &str| {
        route(name, "", "@signed_in\n").replace("open(request.form['target'], 'w').write('export')", code)
    };
    let note =
        "class Note(db.Model):\n    id = db.Column(db.Integer)\n    owner_id = db.Column(db.ForeignKey('user.id'))\n";
    let head =
        format!("import os, requests\nfrom flask_sqlalchemy import SQLAlchemy\n{HEAD}db = SQLAlchemy(app)\n{note}");
    let routes = [
        ("drop", "db.session.delete(Note.query.get(request.form['id']))", "The ids cannot be guessed"),
        ("fetch", "requests.get(request.form['url'])", "Fetching an address that the caller names"),
        ("ping", "os.system('ping ' + request.form['host'])", "fills in the form field host"),
    ];
    let app: String = routes.iter().map(|(name, code, _)| flaw(name, code)).collect();
    project.write_all(&[("guards.py", GUARDS), ("console.py", &(head + &app))]);
    for (name, _, words) in routes {
        let assessment = project.assess_route(&format!("POST /{name}"));
        let (rebuttal, counter) = (text(&assessment["rebuttal"]), text(&assessment["counter_argument"]));
        assert!(rebuttal.contains(words) && rebuttal.contains(&format!("POST /{name}")), "{rebuttal}");
        assert!(counter.contains("Any account passes `signed_in` (guards.py:17)"), "{counter}");
    }
}

#[test]
fn what_would_stop_a_push_is_not_counted_as_closed() {
    let project =
        Project::published(&[("guards.py", GUARDS), ("console.py", &format!("# @asset Console\n\n{}", console("")))]);
    let assessment = project.assess_route("POST /export");
    assert!(assessment["disposition"] == "informational" && text(&assessment["reason"]).contains("still stops"));
    project.commit(&[("notes.py", "x = 1\n")]);
    let pushed = project.push().expect_status(0).expect_text("1 old finding");
    let explained = project.bugb(&["explain", text(&assessment["key"])]).expect_text("against reporting");
    assert!(!pushed.stdout.contains("closed") && !explained.stdout.contains("closed by"));
}

#[test]
fn a_stop_offers_the_acts_that_fit_it_and_each_works() {
    let project = project();
    project.commit(&[("console.py", &format!("{HEAD}{}", route("export", "", "@signed_in\n")))]);
    let stop = project.push().expect_stopped().expect_text("= fix: ");
    assert_eq!(offered(&stop, "if it is meant"), None);
    assert!(offered(&stop, "to overrule").unwrap().contains("--as false-positive"));
    follow(&project, &offered(&stop, "to live with it").unwrap()).expect_text("accepted the risk");
    std::fs::remove_dir_all(project.root.join(".bugb")).unwrap();

    project.commit(&[("console.py", &console(""))]);
    follow(&project, &offered(&project.push().expect_stopped(), "if it is meant").unwrap());
    project.bugb_line("entitle accept operator --by Test").expect_status(0);
    project.commit(&[]);
    project.push().expect_status(0);
    let explained =
        project.bugb(&["explain", &project.key_of("POST /export")]).expect_text("closed by         entitled-principal");
    assert!(!explained.stdout.contains("rubric failed"));
}

fn propose(project: &Project) -> Run {
    let key = project.key_of("POST /export");
    let reason = "Operators run the installation, and so they are the ones who choose where each export is kept";
    project.bugb(&["entitle", "propose", &key, "--actor", "Operator", "--capability", "choose", "--reason", reason])
}

#[test]
fn an_accepted_entitlement_names_the_declared_asset_and_wraps() {
    let calling =
        console("").replace("open(request.form['target'], 'w').write('export')", "save(request.form['target'])");
    let plain = format!("from store import save\n{calling}");
    let declared = format!("# @asset Console (#console)\n# @boundary Internet | #console\n\n{plain}");
    for when_proposed in [&declared, &plain] {
        let project = Project::folder();
        project.write_all(&[
            ("guards.py", GUARDS),
            ("console.py", when_proposed),
            ("store.py", "def save(to):\n    open(to, 'w')\n"),
        ]);
        propose(&project).expect_status(0);
        project.write("console.py", &declared);
        project.bugb_line("entitle accept operator --by Test").expect_status(0);
        let written = project.read("console.py");
        assert!(
            written.contains("# @entitles Operator to choose on #console against path-traversal\n#   -- \""),
            "{written}"
        );
        assert!(written.lines().all(|line| line.len() <= 88), "{written}");
        assert_eq!(project.assess_route("POST /export")["disposition"], "by-design");

        project.edit("guards.py", "!= 'operator'", "not in ('operator', 'clerk')");
        project.bugb_line("entitle accept operator --by Test").expect_status(0).expect_text("Renewed");
        assert_eq!(project.read("console.py").lines().count(), written.lines().count());
        assert_eq!(project.bugb_line("model check --format json").json()["problems"], json!([]));
    }
}

#[test]
fn a_review_shows_what_a_stale_guard_tested_and_what_it_tests() {
    let by_hand = "# @entitles #operator to choose on #export against #path-traversal -- \"guards.py:8\"\n";
    let in_ledger = Project::folder();
    in_ledger.write_all(&[("threats.py", THREATS), ("guards.py", GUARDS), ("console.py", &console(""))]);
    propose(&in_ledger).expect_status(0);
    let (unpinned, pinned) = (project(), project());
    unpinned.commit(&[("console.py", &console(by_hand))]);
    pinned.commit(&[("console.py", &console(by_hand))]);
    for project in [&in_ledger, &pinned] {
        project.bugb_line("entitle accept operator --by Test").expect_status(0);
    }
    for project in [&in_ledger, &unpinned, &pinned] {
        project.edit("guards.py", "!= 'operator'", "not in ('operator', 'clerk')");
        if project.root.join(".git").exists() {
            project.commit(&[]);
        }
        let review =
            project.bugb_line("entitle review").expect_text("operator:\n  - if session.get('role') != 'operator':");
        review.expect_text("\n  + if session.get('role') not in ('operator', 'clerk'):");
    }
}

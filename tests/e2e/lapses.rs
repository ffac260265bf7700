//! A decision is about the code that the person saw.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::support::Project;

type Edit = (&'static str, &'static str, &'static str);

const PYTHON: &str = "\
import os
from flask import Flask, abort, request, session
from inventory import is_known, limited, lookup, tidy
from rules import must_be_short

app = Flask(__name__)


def run(target):
    if target.startswith('-'):
        raise ValueError('an option')
    os.system('ping ' + target)


@app.get('/ping')
@limited
def ping():
    if session.get('role') != 'staff':
        abort(403)
    page = request.args.get('page')
    if not page:
        return 'which page?'
    host = request.args['host']
    print('asked for', host)
    must_be_short(host)
    known = is_known(host)
    if not known:
        abort(400)
    run(tidy(host))
    return 'ok'
";

const RULES: &str = "\
LONGEST = 40
SETTINGS = {'short': True}


def must_be_short(text):
    if SETTINGS['short'] and len(text) > LONGEST:
        raise ValueError('too long')
";

const JAVASCRIPT: &str = "\
const app = require('express')();
const { exec } = require('child_process');
const { isKnown, validate } = require('inventory');

app.get('/ping', validate('host'), (req, res) => {
  const { host, page } = req.query;
  if (!page) return res.send('which page?');
  if (!isKnown(host)) return res.sendStatus(400);
  setTimeout(() => exec('ping ' + host), 10);
});
";

fn findings_of(project: &Project, rule: &str) -> Vec<Value> {
    assert!(project.bugb(&["triage"]).status < 2);
    let assessments = project.report("triage.json")["assessments"].as_array().unwrap().clone();
    project
        .all_findings()
        .iter()
        .zip(assessments)
        .filter(|(finding, _)| finding["rule"] == rule)
        .map(|it| it.1)
        .collect()
}

fn decide(project: &Project, rule: &str, index: usize) {
    let key = findings_of(project, rule)[index]["key"].as_str().unwrap().to_owned();
    project.bugb_line(&format!("decide {key} --as false-positive --reason checked --by Test")).expect_status(0);
}

fn dispositions(project: &Project, rule: &str) -> Vec<String> {
    findings_of(project, rule).iter().map(|it| it["disposition"].as_str().unwrap().to_owned()).collect()
}

/// Makes each edit by itself, wherever its text occurs in its file.
#[track_caller]
fn expect_after(project: &Project, rule: &str, edits: &[Edit], disposition: &str) {
    for (path, old, new) in edits {
        let before = project.read(path);
        assert!(before.contains(old), "{old}");
        project.write(path, before.replace(old, new));
        assert_eq!(dispositions(project, rule), [disposition], "{old:?} became {new:?}");
        project.write(path, before);
    }
}

#[test]
fn it_lapses_when_any_check_on_its_trace_goes_and_only_then() {
    let project = Project::new();
    project.write_all(&[("app.py", PYTHON), ("rules.py", RULES)]);
    decide(&project, "command-injection", 0);
    let losses = [
        ("app.py", "    if not known:\n        abort(400)\n", ""),
        ("app.py", "abort(400)", "print('unknown')"),
        ("app.py", "if not known", "if known"),
        ("app.py", "is_known(host)", "is_known(page)"),
        ("app.py", "is_known(host)", "lookup(host)"),
        ("app.py", "tidy(host)", "host"),
        ("app.py", "    must_be_short(host)\n", ""),
        ("app.py", "@limited\n", ""),
        ("app.py", "session.get('role') != 'staff'", "'user_id' not in session"),
        ("app.py", "raise ValueError('an option')", "pass"),
        ("rules.py", "raise ValueError('too long')", "pass"),
        ("rules.py", "= 40", "= 4000"),
    ];
    expect_after(&project, "command-injection", &losses, "needs-decision");
    let harmless = [
        ("app.py", "'", "\""),
        ("app.py", "target", "address"),
        ("app.py", "if not known:", "if not (\n        known  # of ours\n    ):"),
        ("app.py", "    if not page:\n        return 'which page?'\n", ""),
        ("app.py", "    print('asked for', host)\n", ""),
        ("app.py", "    run(", "    lookup(host)\n    run("),
        ("app.py", "'ping '", "'ping -c 1 '"),
        ("app.py", "run(", "start("),
        ("rules.py", "LONGEST", "LIMIT"),
        ("rules.py", "True}", "True, 'theme': 'dark'}"),
        ("rules.py", "too long", "over the limit"),
    ];
    expect_after(&project, "command-injection", &harmless, "already-known");
}

#[test]
fn middleware_and_the_checks_before_a_callback_count() {
    let project = Project::folder();
    project.write("app.js", JAVASCRIPT);
    decide(&project, "command-injection", 0);
    let losses = [("app.js", "validate('host'), ", ""), ("app.js", "return res.sendStatus(400)", "console.log(host)")];
    expect_after(&project, "command-injection", &losses, "needs-decision");
    let harmless = [
        ("app.js", "  if (!page) return res.send('which page?');\n", ""),
        ("app.js", "return res.sendStatus(400);", "{\n    return res.status(400).send('unknown')\n  }"),
    ];
    expect_after(&project, "command-injection", &harmless, "already-known");
}

#[test]
fn the_push_that_removes_the_check_is_stopped_until_a_person_decides_again() {
    let project = Project::published(&[]);
    project.write("app.js", JAVASCRIPT);
    decide(&project, "command-injection", 0);
    project.publish(&[]);
    project.edit("app.js", "  if (!isKnown(host)) return res.sendStatus(400);\n", "");
    project.commit(&[]);
    project.push().expect_stopped().expect_text("has lapsed").expect_text("app.js:8");
    project.bugb_line("triage --range origin/main..HEAD --policy-from origin/main").expect_status(1);
    project.bugb_line("decide --list").expect_text("lapsed");
    decide(&project, "command-injection", 0);
    project.commit(&[]);
    project.push().expect_status(0);
    assert_eq!(fs::read_dir(project.root.join(".bugb/decisions")).unwrap().count(), 1);
}

const CLIENT: &str =
    "import requests\n\n\ndef status():\n    return requests.get('https://status.test', verify=False)\n";
const TLS: &str = "tls-verification-off";

#[test]
fn it_never_passes_to_another_functions_match() {
    let project = Project::folder();
    project.write("net.py", CLIENT);
    decide(&project, TLS, 0);
    let edits = [("net.py", "def status", "def health"), ("net.py", "verify=False", "verify=False, timeout=5")];
    expect_after(&project, TLS, &edits, "already-known");
    let others = [
        ("net.py", "status", "bank"),
        ("net.py", "status():\n", "pay(card):\n    charge(card)\n"),
        ("net.py", "def status():\n    return ", ""),
    ];
    expect_after(&project, TLS, &others, "eligible");

    project.write_all(&[("net.py", ""), ("moved.py", CLIENT)]);
    assert_eq!(dispositions(&project, TLS), ["already-known"]);
    project.write("moved.py", CLIENT.replace("status.test", "bank.test"));
    assert_eq!(dispositions(&project, TLS), ["eligible"]);
}

#[test]
fn it_stays_with_its_own_line_of_a_function() {
    let project = Project::folder();
    let calls = |hosts: &[&str]| {
        let lines = hosts.iter().map(|host| format!("    requests.get('https://{host}.test', verify=False)\n"));
        project.write("net.py", format!("import requests\n\n\ndef sync():\n{}", lines.collect::<String>()));
        dispositions(&project, TLS)
    };
    calls(&["status", "bank"]);
    decide(&project, TLS, 0);
    assert_eq!(calls(&["mail", "bank", "status"]), ["eligible", "eligible", "already-known"]);
    assert_eq!(calls(&["bank"]), ["eligible"]);
    assert_eq!(calls(&["bank", "mail"]), ["eligible", "eligible"]);
}

#[test]
fn it_never_passes_to_another_secret() {
    let (project, rule) = (Project::folder(), "hardcoded-signing-key");
    project.write("app.py", "from flask import Flask\napp = Flask(__name__)\napp.secret_key = 'only for the demo'\n");
    decide(&project, rule, 0);
    expect_after(&project, rule, &[("app.py", "'", "\""), ("app.py", "app", "application")], "already-known");
    expect_after(&project, rule, &[("app.py", "only for the demo", "for the demo and beyond")], "eligible");
}

#[test]
fn dots_are_no_reason() {
    let project = Project::folder();
    project.write("net.py", format!("# @accepts {TLS} on net -- \"...\"\n{CLIENT}"));
    let finding = findings_of(&project, TLS).remove(0);
    assert_eq!(finding["stopping"], true);
    for reason in ["...", "…", " - ", "?"] {
        let key = finding["key"].as_str().unwrap();
        let run = project.bugb(&["decide", key, "--as", "false-positive", "--by", "Test", "--reason", reason]);
        run.expect_status(2).expect_text("must say why");
    }
    assert!(!project.root.join(".bugb/decisions").exists());
}

#[test]
fn calling_a_confirmed_finding_false_is_a_conflict() {
    let project = Project::folder();
    project.write("net.py", format!("# @confirmed {TLS} on net -- \"seen with a proxy\"\n{CLIENT}"));
    decide(&project, TLS, 0);
    assert_eq!(dispositions(&project, TLS), ["needs-decision"]);
    project.bugb(&["triage"]).expect_text("it is confirmed, and yet Test judged it a false positive");
}

/// A project with the records that some version of bugb wrote for it.
fn with_records_of(sample: &str) -> Project {
    let project = Project::new();
    let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats").join(sample).join(".");
    project.run("cp", &["-R", sample.to_str().unwrap(), "."]).expect_status(0);
    project.publish(&[]);
    project.publish(&[("README.md", "Later.\n")]);
    project
}

fn states(project: &Project) -> Vec<String> {
    let listed = project.bugb_line("decide --list --format json").json();
    let mut states: Vec<String> =
        listed["decisions"].as_array().unwrap().iter().map(|it| it["state"].to_string()).collect();
    states.sort();
    states.iter().map(|state| state.trim_matches('"').to_owned()).collect()
}

#[test]
fn records_of_every_version_go_on_applying_to_their_code_and_to_no_other() {
    for sample in ["decided-v1", "decided-v2"] {
        let project = with_records_of(sample);
        assert_eq!(states(&project), ["applies"; 4], "{sample}");
        assert_eq!(states(&project.clone_with("shallow", &["--depth", "1"])), ["applies"; 4], "{sample}");
        assert_eq!(dispositions(&project, "path-traversal"), ["by-design", "eligible"]);
        project.bugb_line("entitle accept ent-operator.backup --by Test").expect_status(0);
        project.bugb(&["triage"]).expect_status(0);

        project.edit("app.py", "    if not is_known(host):\n        abort(400)\n", "");
        project.edit("app.py", "only for the demo", "for the demo and beyond");
        project.write("net.py", project.read("net.py").replace("status", "bank"));
        project.publish(&[]);
        project.publish(&[("README.md", "Later still.\n")]);
        assert_eq!(states(&project), ["applies", "lapsed", "no-finding", "no-finding"], "{sample}");
    }
}

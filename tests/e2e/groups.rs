//! One flaw is shown once, counted once and decided once.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{Project, Run, SAFE_APP, flawed_app, flawed_route};

/// One line of code behind two mounts and two methods, whose input comes from two parts of the request.
const MOUNTED: &str = "\
const express = require('express');
const { exec } = require('child_process');
const app = express();
const tools = express.Router();

function ping(req, res) {
  const host = req.query.host || req.body.host;
  exec('ping ' + host);
  res.end();
}

tools.get('/ping', ping);
tools.post('/ping', ping);
app.use('/v1', tools);
app.use('/v2', tools);
";

fn hex(finding: &Value) -> String {
    finding["key"].as_str().unwrap().rsplit('#').next().unwrap().to_owned()
}

/// The numbers of findings and of groups.
fn sizes(files: &[(&str, &str)]) -> (usize, usize) {
    let project = Project::folder();
    project.write_all(files);
    project.bugb(&["triage"]).expect_status(1);
    let findings = project.findings();
    (findings.len(), findings.iter().map(|it| it["group"].as_str().unwrap()).collect::<BTreeSet<_>>().len())
}

fn decide(project: &Project, arguments: &[&str]) -> Run {
    project.bugb(&[&["decide", "--as", "accepted-risk", "--reason", "lab only", "--by", "Test"], arguments].concat())
}

fn decisions(project: &Project) -> usize {
    std::fs::read_dir(project.root.join(".bugb/decisions")).map_or(0, Iterator::count)
}

#[test]
fn mounts_methods_and_merged_parts_are_shown_and_counted_once_in_every_format() {
    assert_eq!(sizes(&[("app.js", MOUNTED)]), (8, 1));
    let project = Project::folder();
    project.write("app.js", MOUNTED);
    let report = |format| project.bugb(&["triage", "--format", format]).expect_status(1);
    for (format, once) in [("text", "error["), ("markdown", "### "), ("html", "class=\"finding\"")] {
        let printed = report(format).expect_text("1 finding stops").expect_text(" --group").stdout;
        assert_eq!(
            (printed.matches(once).count(), printed.matches("--as false-positive").count()),
            (1, 1),
            "{printed}"
        );
    }
    report("text").expect_text("same flaw at: ").expect_text("and 2 more, which findings.json lists");
    let sarif = report("sarif").json();
    let [result] = sarif["runs"][0]["results"].as_array().unwrap().as_slice() else { panic!("{sarif}") };
    assert_eq!(result["codeFlows"].as_array().unwrap().len(), 8);
    assert_eq!(project.stopping().len(), 8);
}

#[test]
fn subclasses_that_inherit_a_flaw_are_one_group() {
    let app = "\
import os
from flask import Flask, request
from flask.views import MethodView

app = Flask(__name__)


class Export(MethodView):
    def get(self):
        os.system('export ' + request.args['name'])
        return 'ok'


class Notes(Export):
    pass


class Tasks(Export):
    pass


app.add_url_rule('/notes', view_func=Notes.as_view('notes'))
app.add_url_rule('/tasks', view_func=Tasks.as_view('tasks'))
";
    assert_eq!(sizes(&[("app.py", app)]), (2, 1));
}

#[test]
fn flaws_that_need_edits_of_their_own_stay_apart() {
    let helpers = "\n\ndef name():\n    return request.args['name']\n\n\ndef run(line):\n    os.system(line)\n";
    let route = |path: &str, line: &str| format!("\n\n@app.get('/{path}')\ndef {path}():\n    run({line})\n");
    for routes in [
        route("a", "'cat ' + name()") + &route("b", "'rm ' + name()"),
        route("a", "request.args['line']") + &route("b", "request.args['line']"),
        route("a", "request.args['program'] + request.args['flags']"),
    ] {
        assert_eq!(sizes(&[("app.py", &format!("{SAFE_APP}{helpers}{routes}"))]), (2, 2), "{routes}");
    }
}

#[test]
fn a_decision_on_a_group_covers_its_present_members_and_no_later_one() {
    let project = Project::published(&[("README", "")]);
    project.commit(&[("app.js", MOUNTED)]);
    project.push().expect_stopped();
    let key = hex(&project.findings()[3]);
    decide(&project, &[&key]).expect_status(0).expect_text("7 other findings, which --group covers too");
    assert_eq!(decisions(&project), 1);
    decide(&project, &[&key, "--group", "--commit"]).expect_status(0).expect_text("Committed 8 files");
    let pushed = project.push().expect_status(0).expect_text("with 7 others of its group");
    assert_eq!(pushed.stdout.matches("lifted: ").count(), 1);
    project.write("app.js", format!("{MOUNTED}app.use('/v3', tools);\n"));
    project.bugb(&["triage"]).expect_status(1).expect_text("1 finding stops");
    assert_eq!(project.stopping().len(), 4);
    project.bugb(&["decide", &key, "--withdraw", "--group"]).expect_status(0);
    assert_eq!(decisions(&project), 0);
}

#[test]
fn several_keys_are_decided_together_or_not_at_all() {
    let project = Project::folder();
    project.write("app.py", flawed_app() + &flawed_route("dig") + &flawed_route("host"));
    project.bugb(&["triage"]).expect_status(1);
    let keys: Vec<String> = project.findings().iter().map(hex).collect();
    decide(&project, &[&keys[0], "000000000000"]).expect_status(2).expect_text("000000000000");
    assert_eq!(decisions(&project), 0);
    decide(&project, &[&keys[0], &keys[2], &keys[0]]).expect_status(0);
    project.bugb(&["triage"]).expect_text("1 finding stops");
    assert_eq!((hex(&project.stopping()[0]), decisions(&project)), (keys[1].clone(), 2));
    project.bugb(&["decide", "--withdraw", &keys[0], &keys[2]]).expect_status(0);
    assert_eq!(decisions(&project), 0);
}

#[test]
fn a_first_run_folds_lesser_findings_away_and_a_change_does_not() {
    let project = Project::new();
    project.commit(&[("app.py", &flawed_app())]);
    project.write("tests/test_api.py", "import requests\n\nrequests.get('https://localhost', verify=False)\n");
    for format in ["text", "markdown"] {
        let first = project.bugb(&["triage", "--format", format]).expect_text("Folded away: 1 lesser finding (1 tls-");
        assert!(!first.stdout.contains("test_api.py"), "{}", first.stdout);
    }
    assert_eq!(project.findings().len(), 2);
    project.bugb(&["triage", "--all"]).expect_text("tests/test_api.py:3");
    project.bugb(&["triage", "--since", "HEAD"]).expect_text("tests/test_api.py:3");
}

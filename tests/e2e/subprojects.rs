//! The programs in one repository are loaded apart, and only those that a change touches are loaded again.

use crate::support::{Project, Run};

const SERVER: &str =
    r#"{"version": "1.0.0", "scripts": {"start": "node app.js"}, "dependencies": {"express": "^4.1.0"}}"#;
const CLIENT: &str = r#"{"scripts": {"dev": "vite"}}"#;
const APP: &str = "const app = require('express')();\nconst { run } = require('../shared/run');
app.get('/run', (req, res) => run(req.query.line));\n";
const RUN: &str = "exports.run = (line) => require('child_process').exec(line);\n";
const PAGE: &str = "export function show() {\n  document.body.innerHTML = location.hash;\n}\n";

fn server_and_client() -> Project {
    let project = Project::new();
    project.commit(&[
        ("server/package.json", SERVER),
        ("server/app.js", APP),
        ("shared/run.js", RUN),
        ("client/package.json", CLIENT),
        ("client/page.js", PAGE),
    ]);
    project
}

/// How many subprojects a scan loads, of how many. Its findings must be those of a scan without the cache.
fn loaded(project: &Project) -> (usize, usize) {
    let report = |run: &Run| (run.status, run.stdout.clone(), project.read("report/findings.json"));
    let run = project.bugb(&["triage", "--all", "--timings"]);
    assert_eq!(report(&run), report(&project.bugb(&["triage", "--all", "--no-cache"])));
    let line = run.stderr.lines().rfind(|line| line.starts_with("Loaded ")).unwrap_or_else(|| panic!("{run:?}"));
    let words: Vec<_> = line.split(' ').collect();
    (words[1].parse().unwrap(), words[3].parse().unwrap())
}

/// The rule and the file of each finding that an entry point leads to.
fn traced(project: &Project) -> Vec<String> {
    let traced = project.findings().into_iter().filter(|it| it["verdict"]["status"] == "traced");
    let mut found: Vec<_> = traced.map(|it| format!("{} {}", it["rule"], it["path"]).replace('"', "")).collect();
    found.sort();
    found
}

#[test]
fn only_the_subprojects_that_a_change_touches_are_loaded() {
    let project = server_and_client();
    assert_eq!(loaded(&project), (3, 3));
    assert_eq!(traced(&project), ["command-injection shared/run.js", "xss client/page.js"]);
    project.commit(&[("client/page.js", &PAGE.replace("innerHTML", "textContent"))]);
    assert_eq!(loaded(&project), (1, 3));
    assert_eq!(traced(&project), ["command-injection shared/run.js"]);
    project.commit(&[("shared/run.js", "exports.run = (line) => line;\n")]);
    assert_eq!(loaded(&project), (2, 3));
    assert_eq!(traced(&project), [""; 0]);
}

#[test]
fn a_new_version_number_loads_nothing() {
    let project = server_and_client();
    loaded(&project);
    project.commit(&[("server/package.json", &SERVER.replace("1.0.0", "1.1.0").replace("4.1.0", "4.2.0"))]);
    assert_eq!(loaded(&project), (0, 3));
    project.commit(&[("server/package.json", &SERVER.replace("4.1.0", "5.0.0"))]);
    assert_eq!(loaded(&project).0, 3);
}

#[test]
fn a_package_that_another_imports_or_whose_routes_are_declared_outside_it_is_not_set_apart() {
    let project = server_and_client();
    project.commit(&[("main.js", "require('./client/page');\n")]);
    assert_eq!(loaded(&project).1, 2);
    let routes = "const router = require('express').Router();\nrouter.get('/list', (req, res) => res.end());
module.exports = router;\n";
    let app = "const app = require('express')();\napp.use('/notes', require('../shared/routes'));\n";
    project.commit(&[("shared/routes.js", routes), ("server/app.js", app)]);
    assert_eq!(loaded(&project).1, 1);
    let listed = project.bugb(&["routes"]).stdout;
    assert_eq!((listed.matches("/notes/list").count(), listed.matches("/list").count()), (1, 1), "{listed}");
}

#[test]
fn a_shared_handler_or_page_is_reported_once() {
    let project = server_and_client();
    project.commit(&[
        ("shared/run.js", "exports.run = (req, res) => eval(req.query.line);\n"),
        ("server/app.js", "require('express')().get('/run', require('../shared/run').run);\n"),
        ("shared/page.js", PAGE),
        ("client/page.js", "import '../shared/page.js';\n"),
    ]);
    assert_eq!(loaded(&project), (3, 3));
    assert_eq!(traced(&project), ["code-injection shared/run.js", "xss shared/page.js"]);
}

#[test]
fn a_server_renders_a_template_that_is_kept_with_its_client() {
    let project = server_and_client();
    let app = "require('express')().get('/', (req, res) => res.render('home.ejs', { name: req.query.name }));\n";
    project.commit(&[("server/app.js", app), ("client/page.js", "\n"), ("client/home.ejs", "<%- name %>\n")]);
    loaded(&project);
    assert_eq!(traced(&project), ["xss client/home.ejs"]);
}

#[test]
fn an_input_passes_through_a_file_from_one_subproject_to_another() {
    let project = Project::new();
    let app =
        |route: &str| format!("const fs = require('fs');\nrequire('express')().post('/', (req, res) => {route});\n");
    project.commit(&[
        ("api/package.json", SERVER),
        ("api/app.js", &app("fs.writeFileSync('/var/job.txt', 'date')")),
        ("worker/package.json", SERVER),
        ("worker/app.js", &app("require('child_process').exec(fs.readFileSync('/var/job.txt', 'utf8'))")),
    ]);
    assert_eq!(loaded(&project), (2, 2));
    assert_eq!(traced(&project), [""; 0]);
    project.commit(&[("api/app.js", &app("fs.writeFileSync('/var/job.txt', req.body.line)"))]);
    assert_eq!(loaded(&project), (2, 2));
    assert_eq!(traced(&project), ["command-injection worker/app.js"]);
    project.commit(&[("api/other.js", "exports.other = 1;\n")]);
    assert_eq!(loaded(&project), (1, 2));
    assert_eq!(traced(&project), ["command-injection worker/app.js"]);
}

#[test]
fn a_program_with_very_many_routes_gives_each_fewer_steps_and_says_so() {
    let work: String = (0..2_000).map(|n| format!("    a{n} = line + 'x' + line + 'y'\n")).collect();
    let app = |others: usize| {
        let others: String = (0..others).map(|n| format!("@app.get('/{n}')\ndef r{n}(): ...\n")).collect();
        format!(
            "from flask import Flask, request\napp = Flask(__name__)\n{others}def keep(line):\n    return line
@app.get('/long')\ndef long():\n    line = request.args['a']\n{work}    return len(keep(line))\n"
        )
    };
    let project = Project::folder();
    for (others, is_named) in [(10, false), (1_000, true)] {
        project.write("app.py", app(others));
        project.bugb(&["triage"]);
        assert_eq!(project.read("report/findings.json").contains("limit of 500 routes"), is_named, "{others}");
    }
}

//! `bugb doctor`.

use crate::support::{Project, SAFE_APP};

#[test]
fn fails_until_the_hook_will_run() {
    let project = Project::new();
    project.commit(&[("app.py", SAFE_APP)]);
    project.bugb(&["doctor"]).expect_status(1).expect_text("bugb install");
    project.bugb(&["install"]).expect_status(0);
    project.bugb(&["doctor"]).expect_status(0).expect_text("the hook will run").expect_text("1 entry point in 1 file");
}

#[test]
fn names_a_framework_with_no_model_in_any_manifest() {
    let manifests = [
        (
            "requirements.txt",
            "\u{feff}# web\r\n\r\nFlask==3.0\r\nMasonite[ssl] >= 18 ; python_version > '3'\r\n",
            "masonite",
        ),
        ("api/requirements/base.in", "flask\nmasonite\n", "masonite"),
        ("pyproject.toml", "[project]\nkeywords = ['hug']\ndependencies = ['flask', 'Masonite>=18']\n", "masonite"),
        ("pyproject.toml", "[tool.poetry.dependencies]\nmasonite = '*'\n", "masonite"),
        ("Pipfile", "[packages]\nmasonite = '*'\n", "masonite"),
        ("setup.py", "setup(install_requires=['masonite>=18'])\n", "masonite"),
        ("web/package.json", "\u{feff}{\"dependencies\": {\"express\": \"5\", \"moleculer\": \"1\"}}", "moleculer"),
    ];
    for (path, text, framework) in manifests {
        let project = Project::folder();
        project.write(path, text);
        let printed =
            project.bugb(&["doctor"]).expect_status(0).expect_text(&format!("no model of {framework} ({path})"));
        assert_eq!(printed.stdout.matches("no model of").count(), 1, "{}", printed.stdout);
    }
}

#[test]
fn names_what_it_could_not_read() {
    let project = Project::folder();
    project.write_all(&[
        ("package.json", "{"),
        ("data.py", "\0\0\0\u{1}\0binary"),
        ("bugb.toml", "gate.mode = 'warn'"),
    ]);
    let printed = project.bugb(&["doctor"]).expect_text("cannot read a manifest: package.json");
    printed.expect_text("not analysed: binary").expect_text("data.py").expect_text("no push is stopped");
}

#[test]
fn names_the_handlers_inputs_routes_and_files_that_it_cannot_vouch_for() {
    let app = "const app = require('express')(), ledger = require('ledger-client'), fs = require('fs');
        const staff = (req, res, next) => (req.user.role === 'admin' ? next() : res.sendStatus(403));
        app.post('/admin/purge', (req, res) => { fs.rmSync('/tmp/cache'); res.end(); });
        app.post('/admin/reset', staff, (req, res) => { fs.rmSync('/tmp/cache'); res.end(); });
        app.post('/admin/login', (req, res) => res.end());
        app.post('/pay', (req, res) => { ledger.post(req.body.sum); res.end(); });
        exports.forgotten = (req, res) => res.json(req.query.x);";
    let project = Project::folder();
    project.write_all(&[("app.js", app), ("legacy/pay.php", "<?php echo 1;")]);
    let printed = project.bugb(&["doctor"]).expect_text("reach 1 handler").expect_text("forgotten (app.js:7)");
    let printed =
        printed.expect_text("ends in `post()` of ledger-client: POST /pay").expect_text("PHP: legacy/pay.php");
    let printed = printed.expect_text("on 1 admin route").expect_text("POST /admin/purge");
    assert!(!printed.stdout.contains("no source file is left out"));
}

#[test]
fn an_input_that_ends_in_a_harmless_call_is_no_dead_end() {
    let app = "import itertools, flask, ledger, vault
app = flask.Flask(__name__)
@app.get('/first')
def first(): return list(itertools.islice(ledger.ROWS, flask.request.args['count']))
@app.post('/unlock')
def unlock(): vault.check_password(flask.request.form['phrase'])
@app.post('/reload')
def reload(): vault.session.refresh(flask.request.form['item'])
@app.post('/pay')
def pay():
    ledger.post(flask.request.form['sum'])
    itertools.islice(ledger.ROWS, flask.request.form['sum'])
";
    let project = Project::folder();
    project.write("app.py", app);
    project.bugb(&["doctor"]).expect_text("the input of 1 route").expect_text("ends in `post()` of ledger: POST /pay");
}

#[test]
fn a_test_of_a_file_is_neither_named_nor_scored_as_a_path_traversal() {
    let app = "import flask, os
app = flask.Flask(__name__)
@app.get('/ready')
def ready(): return {'ready': os.path.exists('/srv/' + flask.request.args['name'])}
";
    let project = Project::folder();
    project.write("app.py", app);
    let report = project.bugb(&["triage", "--format", "json"]).json();
    assert_eq!(report["findings"][0]["cwe"], serde_json::json!(["CWE-203"]));
    let assessments = project.read("report/triage.json");
    assert!(assessments.contains("C:L/I:N/A:N"), "{assessments}");
}

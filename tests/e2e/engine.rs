//! What the analysis promises whatever the size or the shape of the code.

use crate::support::Project;

/// Each traced finding's key, confidence and trace.
fn traced(project: &Project) -> Vec<String> {
    let report = project.bugb(&["triage", "--format", "json"]).json();
    let findings = report["findings"].as_array().unwrap().iter().filter(|it| it["verdict"]["status"] == "traced");
    findings.map(|finding| format!("{} {}", finding["key"], finding["verdict"])).collect()
}

#[test]
fn a_routes_findings_do_not_depend_on_its_siblings() {
    let work: String = (0..200).map(|n| format!("  total += settings.weight{n};\n")).collect();
    let app = format!(
        "const {{ exec }} = require('child_process');
const settings = require('some-settings');
const app = require('express')();
function run(line, mode) {{
  let total = 0;
{work}  if (mode === 'run') exec(line);
}}
app.use((req, res, next) => {{
  ['a', 'b', 'c', 'd'].forEach((name) => run(req.query[name], name));
  next();
}});
app.get('/run', (req, res) => res.json(run(req.query.line, 'run')));
"
    );
    let project = Project::folder();
    project.write("app.js", &app);
    let alone = traced(&project);
    project.write("app.js", app + "app.get('/health', (req, res) => res.end());\n");
    assert_eq!((alone.len(), &alone), (1, &traced(&project)));
}

#[test]
fn an_object_that_may_be_its_own_call_method_is_still_analysed() {
    let callable = "\nclass Task:\n    pass\n\n\ndef work():\n    return 1\n\n\ntask = Task()\n\
        task.__call__ = work if os.environ.get('PLAIN') else task\ntask()\n";
    let project = Project::folder();
    project.write("app.py", crate::support::flawed_app() + callable);
    project.bugb(&["triage"]).expect_status(1).expect_text("command-injection");
}

/// The limits that the report names for an application, which `--strict` must stop at.
fn limits_named(path: &str, text: &str) -> String {
    let project = Project::folder();
    project.write(path, text);
    let report = project.bugb(&["triage", "--strict", "--format", "json"]).expect_status(1).json();
    report["coverage"]["partly_analysed"].to_string()
}

fn each(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

#[test]
fn a_limit_that_an_input_meets_is_named() {
    let route = |body: &str| format!("app.post('/', (req, res) => {{\n{body}\n}});\n");
    let cases = [
        (
            "24 calls",
            each(30, |n| format!("const f{n} = (it) => f{}(it);\n", n + 1))
                + "const f30 = exec;"
                + &route("f0(req.body.a)"),
        ),
        (
            "256 functions",
            format!("const table = [{} (it) => exec(it)];", each(300, |n| format!("() => {n},\n")))
                + &route("table[req.body.action](req.body.a)"),
        ),
        (
            "64 objects",
            route(&format!(
                "for (const row of [{} {{ a: req.body.a }}]) exec(row.a)",
                each(70, |n| format!("{{ a: '{n}' }},\n"))
            )),
        ),
        ("64 fields", route(&format!("exec([{}].join(' '))", each(70, |n| format!("req.body.f{n},\n"))))),
        (
            "16 passes",
            route(&format!(
                "let {} v20 = '';\nwhile (req.body.more) {{\nexec(v0);\n{}v20 = req.body.a;\n}}",
                each(20, |n| format!("v{n} = '', ")),
                each(20, |n| format!("v{n} = v{};\n", n + 1))
            )),
        ),
        (
            "8 levels",
            format!("function turn(a, {0}z) {{ exec(a); turn({0}z, ''); }}\n", each(10, |n| format!("v{n}, ")))
                + &route(&format!("turn({}req.body.a)", "'', ".repeat(11))),
        ),
        (
            "12 bases",
            "class C0 { run(it) { exec(it); } }\n".to_owned()
                + &each(15, |n| format!("class C{} extends C{n} {{}}\n", n + 1))
                + &route("new C15().run(req.body.a)"),
        ),
        (
            "64 ways",
            "const inner = require('express').Router();\ninner.get('/', (req, res) => res.end());\n".to_owned()
                + &each(70, |n| format!("app.use('/v{n}', inner);\n")),
        ),
    ];
    for (limit, code) in cases {
        let app = format!("const {{ exec }} = require('child_process');\nconst app = require('express')();\n{code}");
        let named = limits_named("app.js", &app);
        assert!(named.contains(&format!("it passes the limit of {limit}")), "{limit}: {named}");
    }
}

/// Python functions `f0` to `f{count}`, each of which calls the next.
fn chain(count: usize, params: &str, last: &str) -> String {
    each(count, |n| format!("def f{n}({params}):\n    return f{}({params})\n", n + 1))
        + &format!("def f{count}({params}):\n    {last}\n")
}

const FLASK: &str =
    "import os\nfrom flask import Flask, abort, request, session\nfrom helpers import *\napp = Flask(__name__)\n";

#[test]
fn a_stored_value_is_followed_through_many_calls() {
    let routes = "from flask_sqlalchemy import SQLAlchemy
db = SQLAlchemy(app)
class Job(db.Model):
    line = db.Column(db.Text)
@app.post('/add')
def add():
    db.session.add(Job(line=request.form['line']))
@app.post('/run')
def run():
    f0(Job.query.first().line)
    f0(Job.query.get(1).line)
";
    let project = Project::folder();
    project.write("app.py", format!("{FLASK}{routes}"));
    project.write("helpers.py", format!("import os\n{}", chain(12, "it", "os.system(it)")));
    let found = traced(&project);
    assert_eq!(found.iter().filter(|it| it.contains("command-injection@helpers.py")).count(), 1, "{found:?}");
}

#[test]
fn no_limit_makes_a_guard_look_lost() {
    let app = format!("{FLASK}@app.post('/wipe')\ndef wipe():\n    f0()\n    os.system('wipe')\n    return 'ok'\n");
    let helpers = |depth, last| format!("from flask import abort, session\n{}", chain(depth, "", last));
    let guard = "if not session.get('user_id'):\n        abort(401)";
    let project = Project::published(&[("app.py", &app), ("helpers.py", &helpers(1, guard))]);
    let since = |status| project.bugb(&["triage", "--since", "HEAD", "--format", "json"]).expect_status(status).json();

    project.write("helpers.py", helpers(8, guard));
    assert_eq!(since(0)["findings"].to_string(), "[]");
    project.write("helpers.py", helpers(30, guard));
    let report = since(0);
    assert_eq!(report["findings"].to_string(), "[]");
    assert!(report["coverage"]["partly_analysed"].to_string().contains("24 calls"), "{report}");
    project.write("helpers.py", helpers(8, "pass"));
    assert_eq!(since(1)["findings"][0]["rule"], "missing-authentication");
}

#[test]
fn a_limit_is_named_in_the_changed_file_where_it_was_met() {
    let app = format!("{FLASK}@app.post('/run')\ndef run():\n    f0(request.form['line'])\n");
    let project = Project::published(&[("app.py", &app), ("helpers.py", &chain(30, "it", "pass"))]);
    project.write("helpers.py", format!("import os\n{}", chain(30, "it", "os.system(it)")));
    let report = project.bugb(&["triage", "--since", "HEAD", "--strict", "--format", "json"]).expect_status(1).json();
    let gaps = report["coverage"]["partly_analysed"].as_array().unwrap();
    assert!(gaps.iter().any(|gap| gap["path"] == "helpers.py" && gap["changed"] == true), "{gaps:?}");
}

#[test]
fn a_decision_stays_with_what_its_key_stood_for_when_twins_share_its_sink() {
    let route = "const router = require('express').Router();
router.post('/', (req, res) => require('./run')(req.body.line));
";
    let run = "module.exports = (line) => require('child_process').exec(line);\n";
    let open = |project: &Project| -> Vec<String> {
        let report = project.bugb(&["triage", "--format", "json"]).json();
        let stops = |finding: &&serde_json::Value| report["gate"]["keys"].as_array().unwrap().contains(&finding["key"]);
        let stopping = report["findings"].as_array().unwrap().iter().filter(stops);
        let mut handlers: Vec<_> = stopping.map(|it| it["entry_point"]["path"].as_str().unwrap().to_owned()).collect();
        handlers.sort();
        handlers
    };
    for is_from_earlier_release in [false, true] {
        let project = Project::published(&[("m.js", route), ("run.js", run)]);
        let report = project.bugb(&["triage", "--format", "json"]).json();
        let key = report["findings"][0]["key"].as_str().unwrap();
        project
            .bugb(&["decide", key, "--as", "accepted-risk", "--reason", "Internal", "--by", "Test"])
            .expect_status(0);
        if is_from_earlier_release {
            // That release wrote version 1, and saw only one of the routes that were there.
            let file = project.git(&["ls-files", "--others", ".bugb/decisions"]);
            let text = project.read(file.trim()).replace("version = 2", "version = 1");
            project.write(file.trim(), &text[..text.find("statement = ").unwrap()]);
            project.write_all(&[("b.js", route), ("y.js", route)]);
        }
        project.publish(&[]);
        assert_eq!(open(&project), [""; 0]);
        project.commit(&[("a.js", route), ("z.js", route)]);
        assert_eq!(open(&project), ["a.js", "z.js"]);
    }
}

#[test]
fn a_handler_gets_what_any_path_of_its_decorator_gives_it() {
    let ways = each(5, |n| {
        format!(
            "        if request.headers.get('X-Way') == '{n}':\n            if not current_user.is_admin:\n                \
             abort(403)\n            return view('uptime')\n"
        )
    });
    let app = format!(
        "import os\nfrom flask import Flask, abort, request\nfrom flask_login import current_user\n\n\
         from flask_wtf import CSRFProtect\napp = Flask(__name__)\nCSRFProtect(app)\n\n\ndef signed(view):\n    def wrapper():\n{ways}        \
         return view(request.args['line'])\n    return wrapper\n\n\n\
         @app.post('/run')\n@signed\ndef run(line):\n    os.system(line)\n    return 'ok'\n"
    );
    let project = Project::folder();
    project.write("app.py", app);
    let report = project.bugb(&["triage", "--format", "json"]).expect_status(1).json();
    assert_eq!(report["findings"][0]["rule"], "command-injection");
    let triage: serde_json::Value = serde_json::from_str(&project.read("report/triage.json")).unwrap();
    assert_ne!(triage["assessments"][0]["min_privilege"]["role"], "admin");
}

#[test]
fn a_logger_is_followed_again_when_a_word_sends_it_elsewhere() {
    let project = Project::folder();
    project.write(
        "logger.js",
        "const { exec } = require('child_process');
exports.log = function log(channel, text) { if (channel === 'syslog') exec('logger ' + text); };\n",
    );
    let quiet = each(20, |n| format!("  log('console', 'step {n} for ' + req.query.name);\n"));
    project.write(
        "app.js",
        format!(
            "const {{ log }} = require('./logger');\nrequire('express')().get('/', (req, res) => {{\n{quiet}  \
             log('syslog', req.query.name);\n}});\n"
        ),
    );
    project.bugb(&["triage"]).expect_status(1).expect_text("command-injection");
}

#[test]
fn a_costly_function_that_is_called_again_and_again_loses_no_input_in_silence() {
    let app = |last: &str| {
        let work = each(300, |n| format!("  total += settings.weight{n};\n"));
        let calls = each(8, |n| format!("  run(query.line, 'step {n}');\n"));
        format!(
            "const {{ exec }} = require('child_process');
const settings = require('some-settings');
function run(line, mode) {{
  let total = 0;
{work}  if (mode === 'run') exec(line);
  return line.startsWith('a');
}}
function work(query) {{
{calls}  run(query.{last}, 'run');
}}
require('express')().get('/run', (req, res) => res.json(work(req.query)));
"
        )
    };
    assert!(limits_named("app.js", &app("line")).contains("bring it no new input"));
    let project = Project::folder();
    project.write("app.js", app("other"));
    project.bugb(&["triage"]).expect_status(1).expect_text("command-injection");
}

#[test]
fn only_the_readers_of_a_written_variable_are_run_again() {
    let readers = each(20, |n| format!("@app.get('/{n}')\ndef other{n}():\n    return title\n"));
    let project = Project::folder();
    project.write(
        "app.py",
        format!(
            "import os\nfrom flask import Flask, request\napp = Flask(__name__)\ntitle = 'Shop'\ncommand = 'ls'\n\
             @app.post('/set')\ndef keep():\n    global command\n    command = request.form['c']\n\
             @app.post('/run')\ndef run():\n    os.system(command)\n{readers}"
        ),
    );
    let run = project.bugb(&["triage", "--timings"]);
    run.expect_status(1).expect_text("command-injection").expect_text("of 24 runs");
}

#[test]
fn queries_that_are_each_filtered_by_all_earlier_rows_do_not_hang_the_run() {
    let query = |n: usize| {
        let earlier: String = (n.saturating_sub(12)..n).map(|other| format!(", c{other}=r{other}.id")).collect();
        format!("    r{n} = Note.objects.filter(title='a'{earlier}).first()\n    if not r{n}:\n        return 'none'\n")
    };
    let queries: String = (0..48).map(query).collect();
    let project = Project::folder();
    project.write(
        "app.py",
        format!(
            "import os\nfrom django.db import models\nfrom flask import Flask, request\napp = Flask(__name__)
class Note(models.Model): ...\n@app.get('/')\ndef chain():\n{queries}    os.system(request.args['line'])\n"
        ),
    );
    let run = project.bugb(&["triage"]).expect_status(1);
    assert!(run.stdout.contains("command-injection"), "{run:?}");
}

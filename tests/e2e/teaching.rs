//! A project's rows for its own functions: each spelling works, is refused or is reported, and `explain` writes them.

use serde_json::Value;

use crate::support::Project;

const MODEL: &str = ".bugb/models/own.toml";

/// Nothing that bugb can read shows these helpers to do anything.
const HELPERS: &str = "
import functools
import vault
from flask import request

def door(view):
    @functools.wraps(view)
    def inner(*args, **kwargs):
        vault.admit(request)
        return view(*args, **kwargs)
    return inner

def ranked(rank):
    def wrap(view):
        def inner(*args, **kwargs):
            vault.admit(request, rank)
            return view(*args, **kwargs)
        return inner
    return wrap

def knock():
    vault.admit(request)

def peep():
    return vault.peep(request)

def whoami():
    return vault.lookup()

def tidy(name):
    return vault.polish(name)

def looks_valid(name):
    return vault.judge(name)

def launch(timeout, script):
    vault.submit(script, timeout)

made = vault.build('staff')
";

fn flask(routes: &str) -> Project {
    let project = Project::new();
    let head =
        "import os\nfrom flask import Flask, abort, request\nfrom shop.helpers import *\napp = Flask(__name__)\n";
    project.write_all(&[("shop/__init__.py", ""), ("shop/helpers.py", HELPERS), ("app.py", &[head, routes].concat())]);
    project
}

/// Each route with the kinds of its guards, such as `/a role`.
fn guarded(project: &Project) -> Vec<String> {
    let routes = project.bugb(&["routes", "--format", "json"]).expect_status(0).json();
    let describe = |route: &Value| {
        let kinds = ["authentication", "role", "object_check"].into_iter();
        let kinds = kinds.filter(|kind| !route[kind].as_array().unwrap().is_empty());
        [route["route"].as_str().unwrap()].into_iter().chain(kinds).collect::<Vec<_>>().join(" ")
    };
    routes["routes"].as_array().unwrap().iter().map(describe).collect()
}

fn rules(project: &Project) -> Vec<String> {
    let run = project.bugb(&["triage"]);
    assert!(run.status < 2, "{run:?}");
    project.findings().iter().map(|it| format!("{} {}", it["line"], it["rule"].as_str().unwrap())).collect()
}

const DOOR: &str = "@app.get('/a')\n@door\ndef a():\n    return 'a'\n";

#[test]
fn each_natural_spelling_declares_a_guard_and_no_stored_run_outlasts_it() {
    let project = flask(DOOR);
    let names = ["shop/helpers.py:door", "./shop/helpers.py::door", "shop/helpers.py#door", "helpers.py:door"];
    let more = ["shop.helpers.door", "shop.helpers:door", "shop/helpers.door", "door", "@door", "door()"];
    let rows = names.iter().chain(&more).map(|name| format!("guard = [{{ name = ['{name}'], kind = 'role' }}]"));
    let others = [
        "[[guard]]\nfile = 'shop/helpers.py'\nname = 'door'\nkind = 'role'",
        "[[guards]]\nfile = 'shop/helpers.py'\nfunction = 'door'\nrole = 'staff'",
        "[guard]\nname = 'shop/helpers.py:door'\nasks = 'staff'",
    ];
    for row in rows.chain(others.map(str::to_owned)) {
        project.write(MODEL, "language = 'python'");
        assert_eq!(guarded(&project), ["/a"]);
        project.write(MODEL, format!("\u{feff}language = 'python'\r\n{row}\r\n"));
        assert_eq!(guarded(&project), ["/a role"], "{row}");
    }
}

#[test]
fn a_row_that_would_do_nothing_is_refused_or_reported() {
    let project = flask(DOOR);
    for (row, status, message) in [
        ("guard = [{ name = ['door'] }]", 2, "line 2: a guard needs a kind"),
        ("guard = ['door']", 2, "line 2: each row is a table"),
        ("guard = [{ name = ['door'], kind = 'admin' }]", 2, "expected one of `authentication`"),
        ("guard = [{ name = ['ranked(1)'], kind = 'role' }]", 2, "with no arguments"),
        ("check = [{ name = ['tidy'] }]", 2, "a check needs the rules"),
        ("layer = [{ name = ['shop/helpers.py:door'], items = '0' }]", 2, "only these tables"),
        ("guard = [{ name = ['shop/helpers.py:dor'], kind = 'role' }]", 0, "nearest name is `shop/helpers.py:door`"),
        ("guard = [{ name = ['shop/auth.py:door'], kind = 'role' }]", 0, "nearest name is `shop/helpers.py:door`"),
        (
            "guard = [{ name = ['shop.auth.door'], kind = 'role' }]",
            0,
            "own.toml:2: the guard `shop.auth.door` matches nothing",
        ),
        ("guard = [{ name = ['vault.admitt'], kind = 'role' }]", 0, "the code uses is `admit`"),
        ("sink = [{ name = ['launch'], rule = 'ssrf', arg = 'url' }]", 0, "it takes `timeout`, `script`"),
        ("validator = [{ name = ['tidy'], proves = ['xss'] }]", 0, "which a `validator` row cannot name"),
    ] {
        project.write(MODEL, format!("language = 'python'\n{row}\n"));
        project.bugb(&["triage"]).expect_status(status).expect_text(message);
    }
    project.bugb(&["doctor"]).expect_text("row cannot name");
    project.write(".bugb/models.toml", "");
    project.bugb(&["triage"]).expect_text(".bugb/models.toml is not read");
}

#[test]
fn a_guard_counts_as_a_factory_a_variable_a_call_or_a_test_and_only_when_heeded() {
    let project = flask(
        "@app.get('/a')\n@ranked('chief')\ndef a():\n    return 'a'
@app.get('/b')\n@made\ndef b():\n    return 'b'
@app.get('/c')\ndef c():\n    knock()\n    return 'c'
@app.get('/d')\ndef d():\n    if not peep():\n        return 'no'\n    os.system('ls')
@app.get('/e')\ndef e():\n    peep()\n    os.system('ls')
@app.get('/f')\ndef f():\n    if not whoami():\n        return 'no'\n    os.system('ls')\n",
    );
    assert_eq!(guarded(&project), ["/a", "/b", "/c", "/d", "/e", "/f"]);
    project.write(
        MODEL,
        "guard = [{ name = ['shop/helpers.py:{ranked,made,knock}'], kind = 'role' }, { name = 'peep', kind = 'role', on = true }]
        identity = [{ name = ['shop/helpers.py:whoami'] }]",
    );
    assert_eq!(guarded(&project), ["/a role", "/b role", "/c role", "/d role", "/e", "/f authentication"]);
    project.bugb(&["routes"]).expect_text("chief");
}

#[test]
fn a_script_names_its_middleware_its_default_export_its_methods_and_its_classes() {
    let project = Project::folder();
    let app = "const app = require('express')();
        const { door, ranked, Policy, late } = require('./lib/auth');
        const policy = new Policy(), done = (req, res) => res.end();
        app.get('/a', door, done);
        app.get('/b', ranked('chief'), done);
        app.get('/c', require('./lib/lobby'), done);
        app.get('/d', (req, res) => { policy.knock(req); res.end(); });
        app.get('/e', async (req, res) => { await late(req); res.end(); });
        app.get('/f', async (req, res) => { late(req); res.end(); });";
    let auth = "const vault = require('vault');
        exports.door = (req, res, next) => vault.wait(req).then(() => next());
        exports.ranked = (rank) => (req, res, next) => { vault.admit(req, rank); next(); };
        exports.Policy = class Policy { knock(req) { vault.admit(req); } };
        exports.late = async (req) => { await vault.admit(req); };";
    let lobby = "module.exports = function (req, res, next) { require('vault').admit(req); next(); };";
    let nest = "import { Controller, Get, UseGuards } from '@nestjs/common';
        import vault from 'vault';
        class Porter { canActivate(context) { return vault.peep(1); } }
        const Ranked = (rank) => vault.mark(rank);
        @Controller() export class Desk {
          @Get('g') @UseGuards(Porter) g() { return 1; }
          @Get('h') @Ranked('chief') h() { return 1; }
        }";
    project.write_all(&[("app.js", app), ("lib/auth.js", auth), ("lib/lobby.js", lobby), ("desk.ts", nest)]);
    assert_eq!(guarded(&project), ["/a", "/b", "/c", "/d", "/e", "/f", "/g", "/h"]);
    let names =
        "'./lib/auth.door', 'lib/auth.js:{ranked,late,Policy.knock}', 'lib/lobby.js', 'desk.ts:{Porter,Ranked}'";
    project.write(MODEL, format!("language = 'typescript'\nguard = [{{ name = [{names}], kind = 'role' }}]"));
    assert_eq!(guarded(&project), ["/a role", "/b role", "/c role", "/d role", "/e role", "/f", "/g role", "/h role"]);
    project.bugb(&["doctor"]).expect_text("each name in the project's 1 own row is in use");
}

const FLOWS: &str = "@app.get('/a')\ndef a():\n    return open('/srv/' + tidy(request.args['n'])).read()
@app.get('/b')\ndef b():\n    n = request.args['n']\n    if not looks_valid(n):\n        abort(400)\n    os.remove('/srv/' + n)
@app.get('/c')\ndef c():\n    launch(5, script=request.args['n'])\n";

#[test]
fn validators_and_sanitisers_clear_only_their_rules_and_a_sink_is_reported_at_its_call() {
    let project = flask(FLOWS);
    assert_eq!(rules(&project), ["7 path-traversal", "13 path-traversal"]);
    let model = "sanitizer = [{ name = 'shop/helpers.py:tidy', clears = 'RULE' }]
        validator = [{ file = 'shop/helpers.py', name = 'looks_valid', proves = ['RULE'] }]
        sink = [{ name = 'shop/helpers.py:launch', rule = 'command-injection', arg = 1 }]";
    project.write(MODEL, model.replace("RULE", "path-traversal"));
    assert_eq!(rules(&project), ["16 command-injection"]);
    project.write(MODEL, model.replace("RULE", "xss"));
    assert_eq!(rules(&project), ["7 path-traversal", "13 path-traversal", "16 command-injection"]);
}

/// Saves the file that `explain` prints for the first finding.
fn paste_row(project: &Project, expected: &str) {
    let key = project.findings()[0]["key"].as_str().unwrap().to_owned();
    let printed = project.bugb(&["explain", &key]).expect_status(0).expect_text(expected).stdout;
    let advice = printed.split_once("Teach bugb").unwrap().1;
    let path = advice.split_whitespace().find(|word| word.starts_with(".bugb/")).unwrap().trim_end_matches('.');
    project.write(path, advice.split_once("\n\n").unwrap().1);
}

#[test]
fn pasting_the_row_that_explain_prints_settles_a_flow() {
    let project = flask(FLOWS);
    assert_eq!(rules(&project).len(), 2);
    paste_row(&project, "[[flow]]");
    assert_eq!(rules(&project), ["13 path-traversal"]);
    paste_row(&project, "[[check]]");
    assert_eq!(rules(&project), [""; 0]);
}

#[test]
fn pasting_the_row_that_explain_prints_settles_a_missing_guard() {
    let route =
        |name: &str, guard: &str| format!("@app.put('/notes/{name}')\n@{guard}\ndef {name}():\n    os.system('ls')\n");
    let peers = ["a", "b", "c"].map(|name| route(name, "login_required")).concat();
    for (guard, name) in [("door", "shop/helpers.py:door"), ("vault.lobby", "vault.lobby")] {
        let project =
            flask(&format!("import vault\nfrom flask_login import login_required\n{peers}{}", route("d", guard)));
        assert_eq!(rules(&project).len(), 1, "{guard}");
        paste_row(&project, &format!("name = [\"{name}\"]"));
        assert_eq!(rules(&project), [""; 0]);
    }
}

#[test]
fn explain_offers_no_row_for_a_flaw_that_bugb_has_shown() {
    let project =
        flask("def same(n):\n    return n\n@app.get('/a')\ndef a():\n    os.system(same(request.args['n']))\n");
    assert_eq!(rules(&project).len(), 1);
    let key = project.findings()[0]["key"].as_str().unwrap().to_owned();
    assert!(!project.bugb(&["explain", &key]).expect_status(0).stdout.contains("Teach bugb"));
}

#[test]
fn a_row_is_a_lift_that_a_change_cannot_grant_itself() {
    let project = flask("");
    project.commit(&[]);
    let flawed = "import os\nfrom shop.helpers import tidy\nfrom flask import Flask, request\napp = Flask(__name__)
@app.get('/a')\ndef a():\n    os.system('ls ' + tidy(request.args['n']))\n";
    project.commit(&[("app.py", flawed), (MODEL, "\nflow = [{ name = ['shop/helpers.py:tidy'], clears = ['all'] }]")]);
    project.bugb(&["triage", "--range", "HEAD~1..HEAD"]).expect_status(0).expect_text("adds a flow row");
    let gate = &project.report("findings.json")["gate"];
    assert!(gate["lifted"].as_array().unwrap().iter().any(|lift| lift["at"] == format!("{MODEL}:2")), "{gate}");
    assert_eq!(gate["questions"], serde_json::json!([]));
    project.bugb(&["triage", "--range", "HEAD~1..HEAD", "--policy-from", "HEAD~1"]).expect_status(1);
    project.commit(&[("shop/helpers.py", &HELPERS.replace("vault.polish(name)", "name"))]);
    project.bugb(&["triage", "--range", "HEAD~1..HEAD"]).expect_text("this change edits `shop/helpers.py:tidy`");
}

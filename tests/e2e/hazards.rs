//! A dangerous call that a push adds must be shown to be safe, with or without a route to it.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use crate::questions::asked;
use crate::support::{Project, SAFE_APP};

/// Pushes a folder of `fixtures/hazards/`, whose comments say what each line must get: `stop: RULE` or `ask: RULE`.
fn gets_what_its_comments_say(folder: &str) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/hazards").join(folder);
    let (project, mut expected) = (Project::published(&[("README.md", "Printing.\n")]), BTreeSet::new());
    for file in ignore::Walk::new(&root).map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file()) {
        let path = file.strip_prefix(&root).unwrap().to_str().unwrap().replace('\\', "/");
        let text = std::fs::read_to_string(&file).unwrap();
        for (line, number) in text.lines().zip(1..) {
            let start = [" stop: ", " ask: "].iter().find_map(|mark| line.find(mark));
            expected.extend(start.map(|start| format!("{path}:{number}{}", &line[start..])));
        }
        project.write(&path, text);
    }
    project.commit(&[]);
    project.push().expect_stopped();
    let said = |answer: &str, it: &Value| {
        format!("{}:{} {answer}: {}", it["path"].as_str().unwrap(), it["line"], it["rule"].as_str().unwrap())
    };
    let stops = project.stopping().into_iter().map(|finding| said("stop", &finding));
    let found: BTreeSet<_> = stops.chain(asked(&project).iter().map(|finding| said("ask", finding))).collect();
    let (missing, extra): (Vec<_>, Vec<_>) =
        (expected.difference(&found).collect(), found.difference(&expected).collect());
    assert!(missing.is_empty() && extra.is_empty(), "missing: {missing:#?}\nnot expected: {extra:#?}");
}

#[test]
fn python_calls_stop_ask_or_pass() {
    gets_what_its_comments_say("python");
}

#[test]
fn javascript_calls_stop_ask_or_pass() {
    gets_what_its_comments_say("javascript");
}

#[test]
fn python_checks_count_by_their_effect() {
    gets_what_its_comments_say("checks-python");
}

#[test]
fn javascript_checks_count_by_their_effect() {
    gets_what_its_comments_say("checks-javascript");
}

const OLD: &str = "import os\n\n\ndef pack(job):\n    os.system('tar czf out.tgz ' + job.folder)\n";

fn pushed(base: &str, files: &[(&str, &str)]) -> Project {
    let project = Project::published(&[("jobs.py", base)]);
    project.commit(files);
    project
}

#[test]
fn an_old_call_that_is_moved_or_reworded_is_quiet() {
    let ported = "import subprocess\n\n\nasync def archive(task):\n    line = f'tar czf out.tgz {task.folder}'\n    subprocess.run(line, shell=True)\n";
    let wrapped = "import os\n\n\ndef sh(line):\n    os.system(line)\n\n\ndef pack(job):\n    sh('tar czf out.tgz ' + job.folder)\n";
    let split = format!("{OLD}    if job.again:\n        os.system('tar tf ' + job.folder)\n");
    let called = "from jobs import pack\n\n\ndef nightly(queue):\n    pack(queue.head)\n";
    let changes: [&[_]; 4] = [
        &[("jobs.py", ""), ("archive.py", ported)],
        &[("jobs.py", wrapped)],
        &[("jobs.py", &split)],
        &[("cron.py", called)],
    ];
    for files in changes {
        let project = pushed(OLD, files);
        assert_eq!(project.push().expect_status(0).stdout.lines().count(), 1, "{files:?}");
    }
}

#[test]
fn a_copy_stops_and_a_further_hole_is_asked_about() {
    let copy = format!("{OLD}\n\ndef pack_again(job):\n    os.system('tar czf out.tgz ' + job.folder)\n");
    let project = pushed(OLD, &[("jobs.py", &copy)]);
    project.push().expect_stopped().expect_text("jobs.py:9");
    assert_eq!(project.stopping().len(), 1);

    let project = pushed(OLD, &[("jobs.py", &OLD.replace("job.folder", "job.folder + ' ' + job.extra"))]);
    project.push().expect_status(0).expect_text("`job.extra` is put into the shell command");
}

#[test]
fn a_first_caller_that_gives_no_constant_stops() {
    let base =
        "import os\n\n\ndef restart(unit):\n    os.system('service ' + unit + ' restart')\n\n\nrestart('cups')\n";
    let caller = "from jobs import restart\n\n\ndef repair(alert):\n    restart(alert.unit)\n";
    pushed(base, &[("repair.py", caller)]).push().expect_stopped().expect_text("repair.py:5");
}

#[test]
fn what_a_route_has_checked_is_not_reported_again() {
    let route =
        "\n\n@app.get('/kill/<int:worker>')\ndef kill(worker):\n    os.system(f'kill {worker}')\n    return 'ok'\n";
    let project = Project::published(&[("app.py", SAFE_APP)]);
    project.commit(&[("app.py", &format!("{SAFE_APP}{route}"))]);
    assert_eq!(project.push().expect_status(0).stdout.lines().count(), 1);
}

#[test]
fn an_unread_call_does_not_excuse_a_new_shell_command() {
    let route = "\n\n@app.get('/du')\ndef du():\n    import kit\n    os.system('du ' + kit.reshape(request.args['in']))\n    return 'ok'\n";
    let project = Project::published(&[("app.py", SAFE_APP)]);
    project.commit(&[("app.py", &format!("{SAFE_APP}{route}"))]);
    project.push().expect_stopped().expect_text("GET /du");
    assert_eq!(project.findings().len(), 1);
}

#[test]
fn a_path_that_an_administrator_or_a_local_tool_chooses_is_a_question() {
    let route = |name: &str, role: &str| {
        format!(
            "\n\n@app.get('/{name}')\ndef {name}():\n    if session.get('role') != '{role}':\n        abort(403)\n    \
             open(request.args['file']).close()\n"
        )
    };
    let head = format!("from flask import abort, session\n{SAFE_APP}");
    let tools = "from mcp.server.fastmcp import FastMCP\n\nserver = FastMCP('files')\n\n\n@server.tool()\n\
        def show(path: str):\n    return open(path).read()\n\n\n@server.tool()\ndef note(name: str):\n    \
        return open('notes/' + name).read()\n";
    let project = Project::published(&[("app.py", &head)]);
    project.commit(&[
        ("app.py", &[head, route("logs", "admin"), route("drafts", "editor")].concat()),
        ("tools.py", tools),
    ]);
    let run = project.push().expect_stopped();
    let places = |findings: Vec<Value>| {
        findings
            .iter()
            .filter(|it| it["rule"] == "path-traversal")
            .map(|it| format!("{}:{}", it["path"], it["line"]))
            .collect::<Vec<_>>()
    };
    assert_eq!(places(asked(&project)), ["\"app.py\":17", "\"tools.py\":8"]);
    assert_eq!(places(project.stopping()), ["\"app.py\":24", "\"tools.py\":13"]);
    assert_eq!(run.stdout.matches("If it is meant: `bugb entitle propose").count(), 2, "{run:?}");
}

#[test]
fn a_doubt_about_one_part_of_a_command_excuses_no_other() {
    let app = "const { execSync } = require('child_process');\nconst kit = require('vendor-kit');\n\
        const app = require('express')();\napp.post('/lists', (req, res) => {\n  \
        if (!kit.isValid(req.body.list)) return res.sendStatus(400);\n  \
        kit.eachMember((member) => execSync(`htpasswd -b ${req.body.list} ${member.login}`));\n});\n";
    pushed("", &[("app.js", app)]).push().expect_stopped().expect_text("`member.login` is put into the shell command");
    pushed("", &[("app.js", &app.replace(" ${member.login}", ""))]).push().expect_status(0).expect_text("question");
}

#[test]
fn a_helper_that_stops_making_a_value_safe_is_seen_at_its_callers() {
    let base = "import os\n\n\ndef worker(job):\n    return int(job.worker)\n\n\n\
        def stop(job):\n    os.system(f'kill {worker(job)}')\n";
    pushed(base, &[("jobs.py", &base.replace("int(job.worker)", "job.worker"))]).push().expect_stopped();
}

#[test]
fn another_way_to_ask_for_a_key_is_no_lost_check() {
    let base =
        "import os\n\n\ndef scan(folder, seen):\n    if not seen.has_key(folder):\n        os.system('du ' + folder)\n";
    let project = pushed(base, &[("jobs.py", &base.replace("not seen.has_key(folder)", "folder not in seen"))]);
    assert_eq!(project.push().expect_status(0).stdout.lines().count(), 1);
}

#[test]
fn old_code_that_a_push_first_puts_to_use_is_new() {
    let view = "import os\n\nfrom chunks import FinishView\n\n\nclass Finish(FinishView):\n    \
        def on_finish(self, upload, request):\n        open(os.path.join('media', request.POST['name']), 'wb')\n";
    let urls = "from django.urls import path\n\nimport views\n\nurlpatterns = []\n";
    let mounted = urls.replace("[]", "[path('finish/', views.Finish.as_view())]");
    let handler = "const fs = require('fs');\nexports.show = function show(req, res) {\n  \
        res.json(fs.readFileSync('docs/' + req.query.name));\n};\n";
    let app = "const docs = require('./docs');\nconst app = require('express')();\n";
    let routed = format!("{app}app.get('/docs', docs.show);\n");
    let cases = [(("views.py", view), "urls.py", urls, &mounted), (("docs.js", handler), "app.js", app, &routed)];
    for (old, path, before, after) in cases {
        let project = Project::published(&[old, (path, before)]);
        project.commit(&[(path, after)]);
        project.push().expect_stopped().expect_text(old.0);
        assert_eq!(project.stopping().len(), 1);

        let project = Project::published(&[old, (path, after)]);
        project.commit(&[(path, &after.replace("finish/", "done/").replace("'/docs'", "'/manual'"))]);
        project.push().expect_status(0);
    }
}

#[test]
fn an_old_flaw_with_new_code_beneath_it_is_only_asked_about() {
    let routes = "from flask import Flask, request\n\nimport store\n\napp = Flask(__name__)\n\n\n@app.get('/items')\n\
        def items():\n    return store.ask(\"SELECT * FROM items WHERE name = '%s'\" % request.args['name'])\n";
    let store = "import vendor_db\n\n\ndef ask(text):\n    return vendor_db.transmit(text)\n";
    let ported = "import sqlite3\n\n\ndef ask(text):\n    return sqlite3.connect('a.db').execute(text).fetchall()\n";
    let app = "const save = require('./save');\nrequire('express')().post('/notes', (req, res) => {\n  \
        save('notes/' + req.body.name);\n  res.end();\n});\n";
    let save = "const fs = require('fs');\nmodule.exports = (path) => {\n  fs.writeFileSync(path, '');\n};\n";
    let twice = save.replace("  fs.", "  fs.rmSync(path);\n  fs.");
    for (old, path, before, after) in
        [(("app.py", routes), "store.py", store, ported), (("app.js", app), "save.js", save, &twice)]
    {
        let project = Project::published(&[old, (path, before)]);
        project.commit(&[(path, after)]);
        project.push().expect_status(0).expect_text("only the code beneath is new");
    }

    let by_program = save.replace("fs.writeFileSync(path, '')", "require('child_process').execFile('touch', [path])");
    let project = Project::published(&[("app.js", app), ("save.js", &by_program)]);
    project.commit(&[("save.js", save)]);
    project.push().expect_status(0).expect_text("only the code beneath is new");

    // Here it is the code beneath that makes the text dangerous.
    let routes = routes.replace("\"SELECT * FROM items WHERE name = '%s'\"", "'%%%s%%'");
    let bound = ported.replace("execute(text)", "execute('SELECT * FROM items WHERE name LIKE ?', (text,))");
    let project = Project::published(&[("app.py", &routes), ("store.py", &bound)]);
    project.commit(&[(
        "store.py",
        &ported.replace("execute(text)", "execute(f\"SELECT * FROM items WHERE name LIKE '{text}'\")"),
    )]);
    project.push().expect_stopped();
}

#[test]
fn a_decision_lifts_it() {
    let project = pushed("", &[("jobs.py", OLD)]);
    project.push().expect_stopped();
    let key = project.stopping()[0]["key"].as_str().unwrap().to_owned();
    project
        .bugb(&["decide", &key, "--as", "false-positive", "--reason", "folders are ours", "--by", "Test"])
        .expect_status(0);
    project.commit(&[]);
    project.push().expect_status(0).expect_text("lifted");
}

const SHELF: &str = "\
import os


def read_sheet(name):
    return open(os.path.join('/srv/sheets', name)).read()


class Sheet:
    def __init__(self, name):
        self.name = name

    def discard(self):
        os.remove('/srv/sheets/' + self.name)


def on_view(socket, message):
    return read_sheet(message.name)
";

#[test]
fn a_new_way_for_an_outsider_into_an_old_sink_stops() {
    for call in ["read_sheet(upload.filename)", "Sheet(upload.filename).discard()"] {
        let caller = format!("from jobs import Sheet, read_sheet\n\n\ndef receive(upload):\n    return {call}\n");
        pushed(SHELF, &[("intake.py", &caller)]).push().expect_stopped().expect_text("intake.py:5");
        let constant = caller.replace("upload.filename", "'index'");
        assert_eq!(pushed(SHELF, &[("intake.py", &constant)]).push().expect_status(0).stdout.lines().count(), 1);
    }
}

const HOOKS: &str = "\
const express = require('express');
const { PrismaClient } = require('@prisma/client');

const [app, prisma] = [express(), new PrismaClient()];

async function announce() {
  for (const hook of await prisma.hook.findMany()) await fetch(hook.target);
}

app.post('/hooks', async (req, res) => res.json(await prisma.hook.create({ data: { target: req.body.target } })));
app.post('/orders', async (req, res) => res.json(await announce()));
";

#[test]
fn an_address_that_any_user_stores_stops_once() {
    pushed("", &[("app.js", HOOKS)]).push().expect_stopped().expect_text("hook.target");
    pushed("", &[("app.js", &HOOKS.replace("prisma.hook", "prisma.setting"))]).push().expect_status(0);

    let project = Project::published(&[("app.js", HOOKS)]);
    project.commit(&[(
        "app.js",
        &format!("{HOOKS}app.post('/refunds', async (req, res) => res.json(await announce()));\n"),
    )]);
    project.push().expect_status(0);
}

#[test]
fn a_second_input_for_a_path_that_was_wholly_free_is_a_question() {
    let route = "\n\n@app.get('/sheet')\ndef sheet():\n    name = request.args['file']\n    return open(name).read()\n";
    let project = Project::published(&[("app.py", &format!("{SAFE_APP}{route}"))]);
    let wider = route.replace("['file']", ".get('file') or request.args['preset']");
    project.commit(&[("app.py", &format!("{SAFE_APP}{wider}"))]);
    project.push().expect_status(0).expect_text("already chose all of that");
}

#[test]
fn a_passwords_md5_is_one_finding() {
    let code = "import hashlib\n\n\ndef stored(password):\n    return hashlib.md5(password).hexdigest()\n";
    let project = pushed("", &[("accounts.py", code)]);
    project.push().expect_status(0).expect_text("weak-hash");
    let whole = project.bugb(&["triage", "--all"]);
    assert!(whole.stdout.contains("weak-password-hash") && !whole.stdout.contains("weak-hash"), "{}", whole.stdout);
}

#[test]
fn a_column_that_is_called_data_takes_no_other_field() {
    let route = "\
from django.db import models
from django.urls import path


class Account(models.Model):
    is_admin = models.BooleanField()
    data = models.JSONField()


def join(request):
    Account(data=request.POST).save()


urlpatterns = [path('join', join)]
";
    pushed("", &[("urls.py", route)]).push().expect_status(0);
    pushed("", &[("urls.py", &route.replace("data=request", "**request"))]).push().expect_stopped();
}

//! What shows only against a base: a check that was published, and that a push takes away.

use serde_json::Value;

use crate::support::{Project, Run};

const ARCHIVE: &str = "\
import os
import shlex


def pack(folder):
    os.system('tar czf out.tgz ' + shlex.quote(folder))
";

const CONVERT: &str = "\
const { exec, execFile } = require('child_process');

function thumbnail(name) {
  execFile('convert', ['in/' + name, 'out.png']);
}

module.exports = { thumbnail };
";

const NOTES: &str = "\
const { PrismaClient } = require('@prisma/client');

const prisma = new PrismaClient();

async function removeNote(id, userId) {
  return prisma.note.deleteMany({ where: { id, userId } });
}

module.exports = { removeNote };
";

const SEARCH: &str = "\
import sqlite3

from flask import Flask, request
from house_style import tidy

app = Flask(__name__)


@app.get('/items')
def items():
    name = request.args['name']
    return sqlite3.connect('shop.db').execute('SELECT * FROM items WHERE name = ?', (name,)).fetchall()
";

const REPORTS: &str = "\
const express = require('express');
const { PrismaClient } = require('@prisma/client');

const app = express();
const prisma = new PrismaClient();

function signedIn(req, res, next) {
  if (!req.session.user) return res.sendStatus(401);
  next();
}

app.delete('/reports/:id', signedIn, async (req, res) => {
  const user = req.session.user;
  if (user.role !== 'editor') return res.sendStatus(403);
  const report = await prisma.report.findUnique({ where: { id: req.params.id } });
  if (report.ownerId !== user.id) return res.sendStatus(403);
  res.json(await prisma.report.delete({ where: { id: req.params.id } }));
});
";

const PAYOUTS: &str = "\
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.urls import path

from .models import Payout


@login_required
def release(request):
    if not request.user.has_perm('billing.view_payout'):
        raise PermissionDenied
    if not request.user.has_perm('billing.release_payout'):
        raise PermissionDenied
    Payout.objects.filter(state='held').update(state='released')
    return HttpResponse('released')


urlpatterns = [path('payouts/release', release)]
";

/// Publishes `text`, and pushes it again with each replacement made.
fn push_edited(path: &str, text: &str, edits: &[(&str, &str)]) -> (Project, Run) {
    let project = Project::published(&[(path, text)]);
    let edited = edits.iter().fold(text.to_owned(), |text, (from, to)| {
        assert!(text.contains(from), "{from:?} is not in {path}");
        text.replace(from, to)
    });
    project.commit(&[(path, &edited)]);
    let run = project.push();
    (project, run)
}

/// The one finding that stopped the push.
#[track_caller]
fn expect_stopped_by(rule: &str, (project, run): (Project, Run)) -> Value {
    assert!(!run.stdout.contains("adds the entry point"), "{}", run.stdout);
    run.expect_stopped().expect_text("no longer protects this");
    let stopping = project.stopping();
    assert_eq!(stopping.iter().map(|finding| &finding["rule"]).collect::<Vec<_>>(), [rule]);
    assert_eq!(stopping[0]["verdict"]["status"], "traced");
    stopping[0].clone()
}

#[track_caller]
fn expect_quiet((project, run): (Project, Run)) {
    run.expect_status(0);
    assert_eq!(project.findings(), [Value::Null; 0]);
}

fn drop_quoting() -> (Project, Run) {
    push_edited("archive.py", ARCHIVE, &[("shlex.quote(folder)", "folder")])
}

#[test]
fn a_function_with_no_entry_point_that_loses_its_sanitiser_is_stopped() {
    let finding = expect_stopped_by("command-injection", drop_quoting());
    assert_eq!((&finding["path"], &finding["line"]), (&"archive.py".into(), &6.into()));
}

#[test]
fn a_function_that_never_had_a_sanitiser_is_quiet() {
    let unquoted = ARCHIVE.replace("shlex.quote(folder)", "folder");
    expect_quiet(push_edited("archive.py", &unquoted, &[("czf", "cjf")]));
}

#[test]
fn an_argument_list_that_becomes_a_shell_string_is_stopped() {
    let edit = ("execFile('convert', ['in/' + name, 'out.png'])", "exec(`convert in/${name} out.png`)");
    expect_stopped_by("command-injection", push_edited("convert.js", CONVERT, &[edit]));
}

#[test]
fn a_query_that_loses_its_owner_is_stopped() {
    let finding = expect_stopped_by("idor", push_edited("notes.js", NOTES, &[("{ id, userId }", "{ id }")]));
    assert_eq!(finding["line"], 6);
}

#[test]
fn a_sanitiser_that_moves_to_the_caller_is_quiet() {
    let text = format!("{ARCHIVE}\n\ndef back_up(target):\n    pack(target)\n");
    let edits = [("shlex.quote(folder)", "folder"), ("pack(target)", "pack(shlex.quote(target))")];
    expect_quiet(push_edited("archive.py", &text, &edits));
}

const NOTICES: &str = "\
def notice(kind, text):
    if kind != 'warning':
        return None
    return f'<p class=\"{kind}\">Please read this</p>'
";

#[track_caller]
fn expect_asked_about_loss((project, run): (Project, Run)) {
    let run = run.expect_status(0).expect_text("no longer passes the test that was at");
    assert_eq!(crate::questions::asked(&project).len(), 1, "{}", run.stdout);
}

#[test]
fn a_plain_comparison_that_is_removed_is_a_question() {
    let comparison = "    if kind != 'warning':\n        return None\n";
    expect_asked_about_loss(push_edited("notices.py", NOTICES, &[(comparison, "")]));
}

#[test]
fn a_lost_check_can_be_explained_and_a_decision_lifts_it() {
    let (project, run) = drop_quoting();
    run.expect_stopped();
    let finding = project.stopping().remove(0);
    let key = finding["key"].as_str().unwrap();
    project.bugb(&["explain", key]).expect_status(0).expect_text("the check that was at archive.py:6");

    let reason = "Only constants are passed";
    project.bugb(&["decide", key, "--as", "false-positive", "--reason", reason, "--by", "Ada"]).expect_status(0);
    project.push().expect_stopped();
    project.commit(&[]);
    project.push().expect_status(0).expect_text("Ada");
    let gate = &project.report("findings.json")["gate"];
    assert_eq!((&gate["blocked"], &gate["lifted"][0]["key"]), (&false.into(), &key.into()));
}

#[test]
fn a_bound_parameter_that_moves_into_the_text_through_an_unknown_call_is_stopped() {
    let edit = ("name = ?', (name,))", "name = ' + tidy(name))");
    let (project, run) = push_edited("app.py", SEARCH, &[edit]);
    // Without the base, the unknown call might be what protects it.
    let alone = project.clone_with("alone", &[]);
    alone.write("app.py", project.read("app.py"));
    alone.bugb(&["triage"]).expect_status(0);
    expect_stopped_by("sql-injection", (project, run));
}

#[test]
fn a_route_that_keeps_its_owner_test_and_loses_its_role_test_is_stopped() {
    let edit = ("  if (user.role !== 'editor') return res.sendStatus(403);\n", "");
    expect_stopped_by("missing-authorization", push_edited("app.js", REPORTS, &[edit]));
}

#[test]
fn a_route_that_keeps_its_role_test_and_loses_its_owner_test_is_stopped() {
    let edit = ("  if (report.ownerId !== user.id) return res.sendStatus(403);\n", "");
    expect_stopped_by("idor", push_edited("app.js", REPORTS, &[edit]));
}

#[test]
fn a_route_that_loses_one_of_two_permissions_is_stopped() {
    let edit = ("    if not request.user.has_perm('billing.release_payout'):\n        raise PermissionDenied\n", "");
    expect_stopped_by("missing-authorization", push_edited("billing/urls.py", PAYOUTS, &[edit]));
}

#[test]
fn a_role_that_the_remaining_one_outranks_may_go() {
    let member = "  if (!user.roles.includes('member')) return res.sendStatus(403);\n";
    let admin = member.replace("member", "admin");
    let text =
        REPORTS.replace("  if (user.role !== 'editor') return res.sendStatus(403);\n", &format!("{member}{admin}"));
    expect_quiet(push_edited("app.js", &text, &[(member, "")]));
    expect_stopped_by("missing-authorization", push_edited("app.js", &text, &[(&admin, "")]));
}

const CHAT: &str = "\
const escapeHtml = require('escape-html');

exports.relay = function relay(room, message) {
  room.broadcast('chat', { text: escapeHtml(message.text) });
};
";

const PAGES: &str = "\
from .errors import Forbidden
from .rights import can_edit


def rename(actor, page, title):
    if not can_edit(actor, page):
        raise Forbidden()
    page.retitle(title)
";

const LETTERS: &str = "\
from jinja2.sandbox import SandboxedEnvironment


def letter(campaign):
    return SandboxedEnvironment().from_string(campaign.body).render()
";

#[test]
fn a_sanitiser_that_is_only_removed_is_stopped_though_no_sink_is_known() {
    let edit = ("escapeHtml(message.text)", "message.text");
    assert_eq!(expect_stopped_by("xss", push_edited("chat.js", CHAT, &[edit]))["line"], 4);
}

#[test]
fn a_sanitiser_that_gives_way_to_another_or_goes_with_its_value_is_quiet() {
    expect_quiet(push_edited("chat.js", CHAT, &[("escape-html", "sanitize-html"), ("escapeHtml", "sanitizeHtml")]));
    expect_quiet(push_edited("chat.js", CHAT, &[("text: escapeHtml(message.text)", "id: message.id")]));
}

#[test]
fn a_permission_test_that_is_only_removed_is_stopped_though_no_route_is_known() {
    let edit = ("    if not can_edit(actor, page):\n        raise Forbidden()\n", "");
    expect_stopped_by("missing-authorization", push_edited("pages.py", PAGES, &[edit]));
}

#[test]
fn a_permission_test_in_another_form_is_quiet() {
    let test = "    if not can_edit(actor, page):\n        raise Forbidden()\n";
    expect_quiet(push_edited("pages.py", PAGES, &[(test, "    require_permission(actor, page)\n")]));
}

#[test]
fn a_sandbox_that_is_dropped_is_stopped_unless_its_templates_go_too() {
    let edits = [("jinja2.sandbox", "jinja2"), ("SandboxedEnvironment", "Environment")];
    let (project, run) = push_edited("letters.py", LETTERS, &edits);
    expect_stopped_by("template-injection", (project, run));
    expect_quiet(push_edited("letters.py", LETTERS, &[(LETTERS, "def letter(campaign):\n    return campaign.body\n")]));
}

#[test]
fn an_administrators_role_that_gives_way_to_everyones_is_stopped() {
    let text = REPORTS.replace("'editor'", "'admin'");
    expect_stopped_by("missing-authorization", push_edited("app.js", &text, &[("'admin'", "'member'")]));
}

const LIST: &str = "\
fetch('/files').then((answer) => answer.json()).then((files) => {
  for (const file of files) {
    const row = document.createElement('li');
    row.textContent = file.path;
    document.body.append(row);
  }
});
";

const BACKUP: &str = "\
import subprocess

from .jobs import next_job


def work():
    job = next_job()
    command = ['pg_dump', job.database]
    subprocess.run(command)
";

const PREVIEW: &str = "\
from .browser import open_page
from .checks import ensure_safe_url


def capture(bookmark):
    ensure_safe_url(bookmark.address)
    return open_page(bookmark.address)
";

#[test]
fn text_that_becomes_html_is_stopped() {
    for html in ["row.innerHTML = file.path;", "const cell = `<b>${file.path}</b>`;\n    row.innerHTML = cell;"] {
        expect_stopped_by("xss", push_edited("list.js", LIST, &[("row.textContent = file.path;", html)]));
    }
}

#[test]
fn text_that_becomes_escaped_or_other_html_is_quiet() {
    for html in [
        "row.innerHTML = `<b>${escapeHtml(file.path)}</b>`;",
        "file.path = escapeHtml(file.path);\n    row.innerHTML = file.path;",
        "row.innerHTML = '<b>A file</b>';",
    ] {
        expect_quiet(push_edited("list.js", LIST, &[("row.textContent = file.path;", html)]));
    }
}

#[test]
fn text_that_becomes_html_from_an_unknown_call_stops_nothing() {
    push_edited("list.js", LIST, &[("row.textContent = file.path;", "row.innerHTML = render(file);")])
        .1
        .expect_status(0);
}

#[test]
fn an_argument_that_moves_into_a_shell_is_stopped_unless_it_is_quoted() {
    let shell = ("run(command)", "run(command, shell=True)");
    let push = |command| push_edited("backup.py", BACKUP, &[("['pg_dump', job.database]", command), shell]);
    expect_stopped_by("command-injection", push("f'pg_dump {job.database}'"));
    expect_quiet(push("f'pg_dump {shlex.quote(job.database)}'"));
    expect_quiet(push("'pg_dumpall'"));
}

#[test]
fn a_validator_that_is_only_removed_is_stopped() {
    let check = "    ensure_safe_url(bookmark.address)\n";
    expect_stopped_by("ssrf", push_edited("preview.py", PREVIEW, &[(check, "")]));
    expect_quiet(push_edited("preview.py", PREVIEW, &[(check, "    screen(bookmark.address)\n")]));
}

#[test]
fn a_validator_that_moves_to_another_file_is_quiet() {
    let browser = "def open_page(address):\n    return address\n";
    let project = Project::published(&[("preview.py", PREVIEW), ("browser.py", browser)]);
    let preview = PREVIEW.replace("    ensure_safe_url(bookmark.address)\n", "");
    let browser = browser.replace("    return", "    ensure_safe_url(address)\n    return");
    project.commit(&[("preview.py", &preview), ("browser.py", &browser)]);
    let run = project.push();
    expect_quiet((project, run));
}

#[test]
fn an_escaping_option_that_is_dropped_is_stopped() {
    let text = "def complain(form):\n    return form.errors.as_json(escape_html=True)\n";
    expect_stopped_by("xss", push_edited("errors.py", text, &[("escape_html=True", "")]));
}

const EXPORTS: &str = "\
from flask import Flask, abort, request
from house_style import locate, looks_odd

app = Flask(__name__)


@app.get('/export')
def export():
    name = request.args['name']
    if looks_odd(name):
        abort(400)
    return open(locate(name)).read()
";

#[test]
fn a_condition_that_a_route_loses_before_an_old_sink_is_a_question() {
    let condition = "    if looks_odd(name):\n        abort(400)\n";
    expect_asked_about_loss(push_edited("app.py", EXPORTS, &[(condition, "")]));
}

#[test]
fn a_condition_that_is_only_reworded_is_not_lost() {
    for (old, new) in [
        ("    if looks_odd(name):", "    odd = looks_odd(name)\n    app.logger.info('export')\n    if odd:"),
        ("looks_odd", "is_strange"),
    ] {
        let (project, run) = push_edited("app.py", EXPORTS, &[(old, new)]);
        let run = run.expect_status(0);
        assert!(crate::questions::asked(&project).is_empty(), "{}", run.stdout);
    }
}

#[test]
fn a_check_that_gives_way_to_one_that_bugb_cannot_read_stops_nothing() {
    let text = EXPORTS.replace("looks_odd(name)", "not name.isalnum()");
    push_edited("app.py", &text, &[("not name.isalnum()", "not is_valid_name(name)")]).1.expect_status(0);
    expect_stopped_by("path-traversal", push_edited("app.py", &text, &[("not name.isalnum()", "not name")]));
}

#[test]
fn a_lost_sanitiser_is_seen_through_renames() {
    let removal = ("escapeHtml(message.text)", "message.text");
    for rename in [("message", "line"), ("relay", "pass"), ("  room.", "  const out = room;\n  out.")] {
        expect_stopped_by("xss", push_edited("chat.js", CHAT, &[removal, rename]));
    }
    let edits = [("shlex.quote(folder)", "folder"), ("folder", "directory")];
    expect_stopped_by("command-injection", push_edited("archive.py", ARCHIVE, &edits));
}

#[test]
fn a_sanitiser_of_a_field_or_in_a_script_is_lost_too() {
    let card = "import html\n\n\nclass Card:\n    def title(self):\n        return html.escape(self.name)\n";
    expect_stopped_by("xss", push_edited("card.py", card, &[("html.escape(self.name)", "self.name")]));
    let script = "const note = loadNote();\nshowToast(escapeHtml(note.title));\n";
    expect_stopped_by("xss", push_edited("toast.js", script, &[("escapeHtml(note.title)", "note.title")]));
}

#[test]
fn a_defence_that_had_no_effect_may_go() {
    let escaped = LIST.replace("= file.path", "= escapeHtml(file.path)");
    expect_quiet(push_edited("list.js", &escaped, &[("escapeHtml(file.path)", "file.path")]));
    let listed =
        BACKUP.replace("job.database", "'--', shlex.quote(job.database)").replace("import sub", "import shlex, sub");
    expect_quiet(push_edited("backup.py", &listed, &[("shlex.quote(job.database)", "job.database")]));
    let constant = CHAT.replace("message.text", "'Hello'");
    expect_quiet(push_edited("chat.js", &constant, &[("escapeHtml('Hello')", "'Hello'")]));
}

#[test]
fn a_helper_that_does_nothing_may_go_whichever_file_it_is_in() {
    let project =
        Project::published(&[("pages.py", PAGES), ("rights.py", "def can_edit(actor, page):\n    return True\n")]);
    project
        .commit(&[("pages.py", &PAGES.replace("    if not can_edit(actor, page):\n        raise Forbidden()\n", ""))]);
    let run = project.push();
    expect_quiet((project, run));
}

#[test]
fn a_permission_test_that_is_inverted_is_stopped_and_one_that_is_turned_round_is_not() {
    expect_stopped_by("missing-authorization", push_edited("pages.py", PAGES, &[("if not can_edit", "if can_edit")]));
    let test = "    if not can_edit(actor, page):\n        raise Forbidden()\n    page.retitle(title)\n";
    let turned = "    if can_edit(actor, page):\n        page.retitle(title)\n    else:\n        raise Forbidden()\n";
    expect_quiet(push_edited("pages.py", PAGES, &[(test, turned)]));
    let held = "    allowed = can_edit(actor, page)\n    if not allowed:";
    expect_quiet(push_edited("pages.py", PAGES, &[("    if not can_edit(actor, page):", held)]));
}

#[test]
fn a_test_of_one_deep_field_does_not_hide_the_loss_of_anothers() {
    let text = "\
import requests

from .checks import ensure_safe_url


def load(order):
    for line in order.lines:
        for part in line.parts:
            if part.kind == 'picture':
                ensure_safe_url(part.picture.address)
                requests.get(part.picture.address)
";
    let check = "                ensure_safe_url(part.picture.address)\n";
    expect_stopped_by("ssrf", push_edited("orders.py", text, &[(check, "")]));
}

#[test]
fn an_escaping_option_is_lost_before_a_response_too() {
    let text = "\
from django.http import HttpResponse


def complain(form):
    return HttpResponse(form.errors.as_json(escape_html=True))
";
    expect_stopped_by("xss", push_edited("errors.py", text, &[("escape_html=True", "")]));
}

#[test]
fn an_input_that_its_route_shows_to_be_harmless_is_not_judged_again_from_the_sink() {
    let text = "\
const app = require('express')();
const { MongoClient } = require('mongodb');

const codes = new MongoClient().db().collection('codes');
// routes
";
    let routes = "\
app.get('/logo', (req, res) => res.sendFile(req.query.file, { root: 'logos' }));
app.get('/code', async (req, res) => res.json(await codes.countDocuments({ secret: String(req.query.code) })));
";
    push_edited("app.js", text, &[("// routes\n", routes)]).1.expect_status(0);
}

#[test]
fn a_check_that_goes_while_its_route_is_renamed_is_lost() {
    let app = "import kit\nfrom flask import Flask, abort, request\n\napp = Flask(__name__)\n\n\n@app.get('/manual')\n\
        def manual():\n    name = request.args['name']\n    if not name.isalnum():\n        abort(400)\n    \
        open('manuals/' + kit.reshape(name)).close()\n";
    let project = Project::published(&[("app.py", app)]);
    let renamed = app.replace("'/manual'", "'/guide'").replace("    if not name.isalnum():\n        abort(400)\n", "");
    project.commit(&[("app.py", &renamed)]);
    project.push().expect_stopped().expect_text("no longer protects this");
}

#[test]
fn a_permission_test_that_goes_while_its_function_is_reworded_is_lost() {
    let base = "const { canEdit } = require('./rights');\nexports.rename = async function rename(user, page, title) {\n  \
        if (!canEdit(user, page)) throw new Error('Forbidden');\n  await page.retitle(title);\n  return page.save();\n};\n";
    let tip = "exports.retitle = async function retitle(user, doc, title) {\n  await doc.retitle(title.trim());\n  \
        return doc.save();\n};\n";
    let project = Project::published(&[("pages.js", base)]);
    project.commit(&[("pages.js", tip)]);
    project.push().expect_stopped().expect_text("missing-authorization");
}

#[test]
fn a_template_that_loses_its_tag_is_stopped() {
    let text = "exports.total = function total(statement, column) {\n  statement.add(sql`sum(${column})`);\n};\n";
    expect_stopped_by("sql-injection", push_edited("totals.js", text, &[("sql`", "`")]));
    expect_quiet(push_edited("totals.js", text, &[("sql`sum(${column})`", "'sum(?)', [column]")]));
    let (_project, run) = push_edited("totals.js", text, &[("sql`", "`"), ("{column}", "{named(column)}")]);
    run.expect_status(0).expect_text("`named()` is new");
}

#[test]
fn a_permission_test_counts_by_what_its_failing_side_does() {
    let without = |test: &str| {
        let text = format!(
            "def only_staff(user):\n    if not user.is_staff:\n        raise Halt()\n\n\n\
             def rename(user, page, title):\n{test}    page.retitle(title)\n"
        );
        push_edited("pages.py", &text, &[(test, "")])
    };
    expect_stopped_by("idor", without("    if page.owner_id != user.id:\n        raise Halt()\n"));
    expect_stopped_by("missing-authorization", without("    only_staff(user=user)\n"));
    for asked in ["    if not user.is_admin:\n        return None\n", "    if page.sealed:\n        abort(403)\n"] {
        let (project, run) = without(asked);
        assert_eq!(crate::questions::asked(&project).len(), 1, "{}", run.expect_status(0).stdout);
    }
    expect_quiet(without("    if not user.is_admin:\n        log.warning('permission is not checked yet')\n"));
    expect_quiet(without("    if not user.role:\n        raise Halt()\n"));
}

#[test]
fn a_safeguard_that_the_remaining_code_never_relied_on_may_go() {
    let footer = "import jinja2\n\n\ndef footer():\n    return jinja2.Template('Yours, {{ shop }}')\n";
    expect_quiet(push_edited("letters.py", &format!("{LETTERS}{footer}"), &[(LETTERS, "")]));
    let unused = "from jinja2.sandbox import SandboxedEnvironment\n";
    expect_quiet(push_edited("letters.py", &format!("{unused}{footer}"), &[(unused, "")]));
}

#[test]
fn a_changed_function_that_runs_out_of_steps_is_named() {
    let helper = |at: usize| format!("def step{at}(text):\n{}    return text\n", "    text = text + 'a'\n".repeat(200));
    let calls: String = (0..80).map(|at| format!("    text = step{at}(text)\n")).collect();
    let text = format!("{}def whole(text):\n{calls}    return text.strip()\n", (0..80).map(helper).collect::<String>());
    let (_project, run) = push_edited("steps.py", &text, &[("text.strip()", "text")]);
    run.expect_status(0).expect_text("not searched for removed checks: in `whole` it passes the limit of");
}

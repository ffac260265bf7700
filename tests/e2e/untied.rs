//! An id or a record that escapes the checks which the rest of the application makes.

use serde_json::Value;

use crate::ownership::{passes_in_silence, push_adding, question, stop};
use crate::questions::asked;
use crate::support::Project;

const SCHEMA: &str = "\
model User {\n  id Int @id\n}
model Kiln {\n  id Int @id\n  userId Int\n}
model Firing {\n  id Int @id\n  userId Int\n  oven Int\n}
model Studio {\n  id Int @id\n}
model UserStudioRank {\n  userId Int\n  studioId Int\n  role String\n}
model Shelf {\n  id Int @id\n  studioId Int\n}
";
const APP: &str = "\
const app = require('express')();
const prisma = new (require('@prisma/client').PrismaClient)();
const store = require('pottery-store');
const signedIn = (req, res, next) => (req.user ? next() : res.sendStatus(401));
async function ownKiln(req, id) {
  const kiln = await prisma.kiln.findUnique({ where: { id } });
  if (kiln.userId !== req.user.id) throw Object.assign(new Error(), { status: 403 });
  return kiln;
}
";

fn route(address: &str, body: &str) -> String {
    open_route(address, body).replacen(" async", " signedIn, async", 1)
}

fn open_route(address: &str, body: &str) -> String {
    let (method, path) = address.split_once(' ').unwrap();
    format!("app.{method}('{path}', async (req, res) => {{\n  {body}\n  res.end();\n}});\n")
}

fn on_kiln(call: &str, filter: &str) -> String {
    format!(
        "res.json(await prisma.kiln.{call}({{ where: {{ id: req.params.id, {filter} }}, data: {{ hot: true }} }}));"
    )
}

/// What stops a push that rewrites the last file, and what it asks.
fn rewriting(files: &[(&str, &str)], old: &str, new: &str) -> (Vec<Value>, Vec<Value>) {
    let (project, (path, text)) = (Project::published(files), files[files.len() - 1]);
    assert!(text.contains(old), "{old}");
    project.commit(&[(path, &text.replace(old, new))]);
    project.push();
    (project.stopping(), asked(&project))
}

fn stops_saying((stopping, asked): (Vec<Value>, Vec<Value>), text: &str) {
    assert!(stopping.iter().any(|it| it["message"].as_str().unwrap().contains(text)), "{stopping:#?}\n{asked:#?}");
}

fn is_silent((stopping, asked): (Vec<Value>, Vec<Value>)) {
    assert!(stopping.is_empty() && asked.is_empty(), "{stopping:#?}\n{asked:#?}");
}

#[test]
fn an_older_flaw_excuses_no_change_of_a_record_that_only_its_owner_sees() {
    let older = route("post /cool/:id", &on_kiln("update", ""));
    let app = |filter| APP.to_owned() + &route("get /kilns/:id", &on_kiln("findFirst", filter)) + &older;
    let new = route("post /heat/:id", &on_kiln("update", ""));
    stop(&[("schema.prisma", SCHEMA), ("app.js", &app("userId: req.user.id"))], &new, "idor");
    question(&[("schema.prisma", SCHEMA), ("app.js", &app(""))], &new);
}

#[test]
fn a_route_that_takes_the_place_of_an_open_one_adds_nothing() {
    let old = route("post /cool/:id", &on_kiln("update", ""));
    let app = APP.to_owned() + &route("get /kilns/:id", &on_kiln("findFirst", "")) + &old;
    let other = route("post /vent/:id", &on_kiln("update", ""));
    let files = [("schema.prisma", SCHEMA), ("app.js", &(app + &other)[..])];
    is_silent(rewriting(&files, &old, &route("put /ovens/:id/cold", &on_kiln("update", ""))));
}

#[test]
fn a_checked_parent_does_not_vouch_for_a_child_that_is_read_by_its_own_id() {
    let open = route("get /firings/:id", "res.json(await prisma.firing.findUnique({ where: { id: req.params.id } }));");
    let files = [("schema.prisma", SCHEMA), ("app.js", &(APP.to_owned() + &open)[..])];
    let reading = |filter: &str| {
        let body = format!(
            "const kiln = await ownKiln(req, req.params.kilnId);
  res.json(await prisma.firing.findFirst({{ where: {{ id: req.params.firingId, {filter} }} }}));"
        );
        route("get /kilns/:kilnId/firings/:firingId", &body)
    };
    stop(&files, &reading(""), "idor");
    passes_in_silence(&files, &reading("oven: kiln.id"));
}

#[test]
fn a_table_that_gives_users_a_role_in_something_makes_them_its_members() {
    let removal = route("delete /shelves/:id", "await prisma.shelf.delete({ where: { id: req.params.id } });");
    stop(&[("schema.prisma", SCHEMA), ("app.js", APP)], &removal, "idor");
}

#[test]
fn an_id_that_its_peers_check_must_be_checked_whatever_stores_it() {
    let checks = ["mayEdit", "isOwner", "canManage"].iter().zip(["glaze", "trim", "sign"]).map(|(check, act)| {
        let body = format!(
            "if (!store.{check}(req.user, req.body.potId)) return res.sendStatus(403);\n  await store.{act}(req.body.potId);"
        );
        route(&format!("post /{act}"), &body)
    });
    let app = APP.to_owned() + &checks.collect::<String>();
    let files = [("app.js", app.as_str())];
    let finding = stop(&files, &route("post /smash", "await store.smash(req.body.potId);"), "idor");
    assert!(finding.contains("take the id of a pot"), "{finding}");
    passes_in_silence(&files, &route("post /smash", "await store.smash(req.body.potId, req.user.id);"));
    assert!(push_adding(&files, &route("post /order", "await store.order(req.body.clayId);")).0.is_empty());
}

const MOVE: &str = "if (req.body.kilnId) await ownKiln(req, req.body.kilnId);
  if (req.body.twinId) await ownKiln(req, req.body.twinId);
  await store.schedule({ by: req.user.id, kiln: req.body.kilnId, twin: req.body.twinId });";

#[test]
fn a_check_that_moves_into_a_branch_must_take_the_use_with_it() {
    let app = APP.to_owned() + &route("post /move", MOVE);
    let files = [("schema.prisma", SCHEMA), ("app.js", &app)];
    let either = MOVE.replace("  if (req.body.twinId)", "  else if (req.body.twinId)");
    stops_saying(rewriting(&files, MOVE, &either), "checks body field twinId on one side");
    is_silent(rewriting(&files, MOVE, &either.replace(", twin: req.body.twinId", "")));
    assert!(question(&files, &route("post /shift", &either)).contains("uses it after both"));
    passes_in_silence(&files, &route("post /shift", MOVE));
}

#[test]
fn a_list_must_stay_limited_to_the_caller() {
    let limit = "where: { userId: req.user.id }";
    let app = APP.to_owned() + &route("get /kilns", &format!("res.json(await prisma.kiln.findMany({{ {limit} }}));"));
    let files = [("schema.prisma", SCHEMA), ("app.js", &app)];
    stops_saying(rewriting(&files, limit, "take: 20"), "no longer limits its query of kiln");
    is_silent(rewriting(&files, limit, "where: { userId: store.whoever() }"));
    is_silent(rewriting(&files, limit, "where: { published: true }"));
}

#[test]
fn an_open_route_stops_if_it_picks_a_private_record_or_moves_data_in_bulk() {
    let guarded = ["a", "b", "c", "d"].map(|name| route(&format!("get /{name}"), "store.look(req.query.q);"));
    let app = APP.to_owned() + &guarded.concat() + &open_route("get /hours", "store.hours(req.query.day);");
    let files = [("schema.prisma", SCHEMA), ("app.js", &app)];
    let apart = |code: String| {
        format!("const more = require('express').Router();\napp.use(more);\n{}", code.replacen("app.", "more.", 1))
    };
    stop(&files, &apart(open_route("get /peek/:id", &on_kiln("findFirst", ""))), "missing-authentication");
    let bulk = apart(open_route("post /backup/restore", "await store.overwrite(req.body);"));
    assert!(stop(&files, &bulk, "missing-authentication").contains("hands out or replaces"));
    question(&files, &apart(open_route("post /suggest", "await store.suggest(req.body);")));
    passes_in_silence(&[("app.js", APP)], &bulk);
}

#[test]
fn a_record_keeps_its_tie_inside_a_wrapper_that_has_no_model() {
    let app = APP.to_owned() + "const Maybe = require('maybe-so');\n";
    let body = "const shelf = Maybe.some(await prisma.shelf.findUnique({ where: { id: req.params.id } }));
  const where = { studioId: shelf.value.studioId, userId: req.user.id };
  if (!(await prisma.userStudioRank.findFirst({ where }))) return res.sendStatus(403);
  await prisma.shelf.delete({ where: { id: req.params.id } });";
    passes_in_silence(&[("schema.prisma", SCHEMA), ("app.js", &app)], &route("delete /shelves/:id", body));
}

const DJANGO: [(&str, &str); 2] = [
    ("urls.py", "from django.urls import path\nimport views\nurlpatterns = [path('k/<int:pk>', views.show)]\n"),
    (
        "views.py",
        "\
from django.conf import settings
from django.db import models
from django.shortcuts import render

class Kiln(models.Model):
    potter = models.ForeignKey(settings.AUTH_USER_MODEL)

class Helper(models.Model):
    kiln = models.ForeignKey(Kiln)
    user = models.ForeignKey(settings.AUTH_USER_MODEL)

def show(request, pk):
    kiln = Kiln.objects.get(pk=pk)
    helps = Helper.objects.filter(kiln=kiln, user=request.user).count()
    if request.user != kiln.potter:
        return render(request, 'none.html')
    return render(request, 'kiln.html', {'helpers': Helper.objects.filter(kiln=kiln)})
",
    ),
];

#[test]
fn counting_the_callers_rows_is_a_second_way_to_be_tied() {
    is_silent(rewriting(&DJANGO, "!= kiln.potter:", "!= kiln.potter and helps == 0:"));
    is_silent(rewriting(&DJANGO, "!= kiln.potter:", "!= kiln.potter and not helps > 0:"));
}

#[test]
fn a_selected_column_names_its_model() {
    let app = "\
from flask import Flask
from flask_login import current_user, login_required
from flask_sqlalchemy import SQLAlchemy
from sqlalchemy import select
app = Flask(__name__)
db = SQLAlchemy(app)

class User(db.Model):
    id = db.Column(db.Integer, primary_key=True)

class Recipe(db.Model):
    id = db.Column(db.Integer, primary_key=True)
    cook = db.Column(db.ForeignKey('user.id'))
    steps = db.Column(db.Text)

@app.get('/recipes/<int:id>')
@login_required
def show(id):
    return db.session.scalar(select(Recipe).where(Recipe.id == id, Recipe.cook == current_user.id)).steps
";
    let steps = "\
@app.get('/steps/<int:id>')
@login_required
def steps(id):
    return db.session.scalar(select(Recipe.steps).where(Recipe.id == id))";
    assert!(stop(&[("app.py", app)], steps, "idor").contains("reads the Recipe"));
}

#[test]
fn a_role_that_stands_in_for_the_owner_elsewhere_needs_no_tie() {
    let either = |act: &str| {
        let body = format!(
            "const kiln = await prisma.kiln.findUnique({{ where: {{ id: req.params.id }} }});
  if (req.user.role !== 'foreman' && kiln.userId !== req.user.id) return res.sendStatus(403);\n  {}",
            on_kiln("update", "")
        );
        route(&format!("post /{act}/:id"), &body)
    };
    let app = APP.to_owned() + &["heat", "cool", "vent", "load"].map(either).concat();
    let body = format!("if (req.user.role !== 'foreman') return res.sendStatus(403);\n  {}", on_kiln("delete", ""));
    passes_in_silence(&[("schema.prisma", SCHEMA), ("app.js", &app)], &route("delete /kilns/:id", &body));
}

#[test]
fn a_lookup_that_something_else_narrows_keeps_the_next_from_stopping() {
    let files = [("schema.prisma", SCHEMA), ("app.js", APP)];
    let removal = |first: &str| {
        let body = format!("{first}\n  await prisma.firing.delete({{ where: {{ id: req.body.firingId }} }});");
        route("post /discard", &body)
    };
    let finding = |filter: &str| {
        format!(
            "const kiln = await ownKiln(req, req.body.kilnId);
  if (!(await prisma.firing.findFirst({{ where: {{ id: req.body.firingId, {filter} }} }}))) return res.sendStatus(404);"
        )
    };
    stop(&files, &removal(&finding("")), "idor");
    for filter in ["oven: kiln.id", "token: String(req.body.token)", "userId: store.whoever()"] {
        assert!(push_adding(&files, &removal(&finding(filter))).0.is_empty(), "{filter}");
    }
}

#[test]
fn a_hook_that_takes_no_callback_is_not_the_handler() {
    let app = "\
const app = require('fastify')();
const prisma = new (require('@prisma/client').PrismaClient)();
const preHandler = async (request, reply) => {
  if (!request.user) return reply.status(401).send({ error: 'Who are you?' });
};
";
    let removal = |filter: &str| {
        format!(
            "app.delete('/kilns/:id', {{ preHandler }}, async (request, reply) => {{
  const kiln = await prisma.kiln.findUnique({{ where: {{ id: request.params.id }} }});
  {filter}
  reply.send(await prisma.kiln.delete({{ where: {{ id: request.params.id }} }}));\n}});"
        )
    };
    let files = [("schema.prisma", SCHEMA), ("app.js", app)];
    passes_in_silence(&files, &removal("if (kiln.userId !== request.user.id) return reply.status(403).send();"));
    assert!(stop(&files, &removal(""), "idor").contains("deletes the kiln"));
}

#[test]
fn a_route_must_not_act_for_whichever_user_it_is_told() {
    let app = APP.to_owned() + &route("get /kilns/:id", &on_kiln("findFirst", "userId: req.user.id"));
    let files = [("schema.prisma", SCHEMA), ("app.js", &app)];
    let saving = route("put /aprons/:userId", "await store.overwrite(req.params.userId, req.body);");
    assert!(stop(&files, &saving, "idor").contains("acts for whichever user"));
    let listing =
        |user: &str| format!("res.json(await prisma.firing.findMany({{ where: {{ userId: req.{user} }} }}));");
    stop(&files, &open_route("get /firings", &listing("query.userId")), "idor");
    assert!(push_adding(&files, &route("get /potters/:userId/firings", &listing("params.userId"))).0.is_empty());
    let checked =
        saving.replace("  await", "  if (req.params.userId !== req.user.id) return res.sendStatus(403);\n  await");
    passes_in_silence(&files, &checked);
    let shared = APP.to_owned() + &route("get /hours", "store.hours(req.query.day);");
    assert!(push_adding(&[("app.js", &shared)], &saving).0.is_empty());
}

#[test]
fn a_guard_must_not_be_given_less_to_ask_for() {
    let app = APP.to_owned()
        + "function requireRole(req, least) {
  if (!store.ranks(req.user, least)) throw Object.assign(new Error(), { status: 403 });
}
" + &route("post /fire", "requireRole(req, 'stoker');\n  await store.fire(req.body);")
        + &route("post /price", "requireRole(req, 'prices:write');\n  await store.price(req.body);");
    let files = [("app.js", app.as_str())];
    stops_saying(rewriting(&files, "'stoker'", "'viewer'"), "now passes only `requireRole(viewer)`");
    stops_saying(rewriting(&files, "prices:write", "prices:read"), "now passes only");
    assert!(rewriting(&files, "'stoker'", "'fireman'").0.is_empty());
}

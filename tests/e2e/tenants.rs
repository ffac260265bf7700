//! Applications whose users work inside tenants: a role, a tenant and an owner each limit something else.

use crate::ownership::{passes_in_silence, push_adding, question, stop};
use crate::support::Project;

const SCHEMA: &str = "\
model User {\n  id Int @id\n  teamId Int\n}
model Team {\n  id Int @id\n}
model Draft {\n  id Int @id\n  teamId Int\n  userId Int\n}
model Relay {\n  id Int @id\n  teamId Int\n  apiKey String\n}
";
const APP: &str = "\
const app = require('express')();
const prisma = new (require('@prisma/client').PrismaClient)();
const signedIn = (req, res, next) => (req.user ? next() : res.sendStatus(401));
const may = (scope) => (req, res, next) => (req.user.scopes.includes(scope) ? next() : res.sendStatus(403));
";
const IN_TEAM: &str = "teamId: req.user.teamId";

fn route(method: &str, path: &str, guards: &str, call: &str, filter: &str) -> String {
    format!(
        "app.{method}('/{path}/:id', {guards} async (req, res) => {{
  res.json(await prisma.{call}({{ where: {{ id: req.params.id, {filter} }} }}));\n}});\n"
    )
}

fn removal(table: &str, guards: &str, filter: &str) -> String {
    route("delete", table, guards, &format!("{table}.delete"), filter)
}

/// Each table has a route that deletes from it, inside the team and behind a permission of its own.
fn with_tables() -> (String, String) {
    let tables = ["bell", "drum", "flute", "gong", "harp"];
    let schema = tables.map(|table| format!("model {table} {{\n  id Int @id\n  teamId Int\n}}\n"));
    let routes = tables.map(|table| removal(table, &format!("signedIn, may('{table}s'),"), IN_TEAM));
    (SCHEMA.to_owned() + &schema.concat(), APP.to_owned() + &routes.concat())
}

#[test]
fn a_role_does_not_stand_for_the_tenant_nor_the_tenant_for_a_role() {
    let (schema, app) = with_tables();
    let files = [("schema.prisma", schema.as_str()), ("app.js", &app)];
    stop(&files, &removal("relay", "signedIn, may('relays'),", ""), "idor");
    stop(&files, &removal("relay", "signedIn,", IN_TEAM), "missing-authorization");
    passes_in_silence(&files, &removal("relay", "signedIn, may('relays'),", IN_TEAM));
    passes_in_silence(&files, &removal("draft", "signedIn,", "userId: req.user.id"));
}

#[test]
fn an_open_route_stops_wherever_it_stands_if_it_deletes() {
    let (schema, app) = with_tables();
    let code = format!("const more = require('express').Router();\napp.use(more);\n{}", removal("relay", "", ""));
    let (stopping, _) =
        push_adding(&[("schema.prisma", &schema), ("app.js", &app)], &code.replace("app.delete", "more.delete"));
    assert!(stopping.iter().any(|finding| finding["rule"] == "missing-authentication"), "{stopping:#?}");
}

#[test]
fn the_tenant_is_not_enough_for_a_row_that_other_routes_keep_to_its_owner() {
    let own = format!("{IN_TEAM}, userId: req.user.id");
    let app =
        [APP, &route("get", "drafts", "signedIn,", "draft.findFirst", &own), &removal("draft", "signedIn,", &own)]
            .concat();
    let files = [("schema.prisma", SCHEMA), ("app.js", &app)];
    let changing = |filter| route("delete", "prints", "signedIn,", "draft.delete", filter);
    assert!(stop(&files, &changing(IN_TEAM), "idor").contains("only its parent or its tenant"));
    let reading = route("get", "prints", "signedIn,", "draft.findFirst", IN_TEAM);
    stop(&files, &reading, "idor");
    let only_shown = [APP, &route("get", "drafts", "signedIn,", "draft.findFirst", &own)].concat();
    assert!(question(&[("schema.prisma", SCHEMA), ("app.js", &only_shown)], &reading).contains("each other's"));
    passes_in_silence(&files, &changing(&own));
}

#[test]
fn reading_the_secret_of_an_owned_row_needs_no_sibling() {
    let reading = |field: &str| {
        format!(
            "app.get('/relays/:id', signedIn, async (req, res) => {{
  res.json((await prisma.relay.findUnique({{ where: {{ id: req.params.id }} }})).{field});\n}});"
        )
    };
    let files = [("schema.prisma", SCHEMA), ("app.js", APP)];
    stop(&files, &reading("apiKey"), "idor");
    assert!(push_adding(&files, &reading("id")).0.is_empty());
}

#[test]
fn a_tie_that_gives_way_to_a_permission_is_lost_and_one_that_gives_way_to_an_administrator_is_not() {
    let handler = |guard: &str, test: &str| {
        format!(
            "{APP}app.delete('/relays/:id', signedIn, {guard} async (req, res) => {{
  const relay = await prisma.relay.findUnique({{ where: {{ id: req.params.id }} }});
  {test}\n  res.json(await prisma.relay.delete({{ where: {{ id: relay.id }} }}));\n}});\n"
        )
    };
    let tied = handler("", "if (relay.teamId !== req.user.teamId) return res.sendStatus(403);");
    for (guard, status) in [("may('relays'),", 1), ("may('admin'),", 0)] {
        let project = Project::published(&[("schema.prisma", SCHEMA), ("app.js", &tied)]);
        project.commit(&[("app.js", &handler(guard, ""))]);
        project.push().expect_status(status);
    }
}

#[test]
fn where_no_route_keeps_its_callers_apart_an_id_is_no_question() {
    let reading = |at: usize| {
        format!("app.get('/films/:id/{at}', signedIn, (req, res) => res.json(films.get(req.params.id)));\n")
    };
    let app = |routes: usize| {
        format!("{APP}const films = require('films');\n{}", (0..routes).map(reading).collect::<String>())
    };
    passes_in_silence(&[("app.js", &app(6))], &reading(99));
    assert_eq!(push_adding(&[("app.js", &app(3))], &reading(99)).1.len(), 1);
}

#[test]
fn a_guard_goes_with_a_body_that_bugb_did_not_follow() {
    let page =
        |body: &str| format!("{APP}const kit = require('kit');\napp.get('/old', (req, res) => {{\n  {body}\n}});\n");
    let work = "res.json(kit.format(kit.load()));";
    let guarded = page(&format!("if (!req.user) return res.sendStatus(401);\n  {work}"));
    for (body, status) in [("res.redirect('/new');", 0), (work, 1)] {
        let project = Project::published(&[("app.js", &guarded)]);
        project.commit(&[("app.js", &page(body))]);
        project.push().expect_status(status);
    }
}

#[test]
fn an_id_that_is_handed_on_with_the_caller_is_no_question() {
    let app = format!("{APP}const films = require('films');\n");
    let reading =
        |args: &str| format!("app.get('/films/:id', signedIn, (req, res) => res.json(films.screen({args})));");
    passes_in_silence(&[("app.js", &app)], &reading("req.params.id, req.user.id"));
    assert_eq!(push_adding(&[("app.js", &app)], &reading("req.params.id")).1.len(), 1);
}

#[test]
fn a_route_that_reads_a_key_of_its_own_may_guard_itself() {
    let (schema, app) = with_tables();
    let files = [("schema.prisma", schema.as_str()), ("app.js", &app)];
    let open = removal("relay", "", "");
    stop(&files, &open, "missing-authentication");
    let keyed = open.replace("  res.json", "  await gateway.meter(req.headers['x-api-key']);\n  res.json");
    assert_eq!(push_adding(&files, &keyed).0.len(), 0);
}

#[test]
fn a_tie_outlasts_a_wrapper_around_its_record() {
    let app = |team: &str| {
        format!(
            "{APP}const boxes = require('boxes');
const seatIn = (teamId, userId) => prisma.teamMember.findFirst({{ where: {{ teamId, userId }} }});
async function inTeam(req, res, next) {{
  const relay = await prisma.relay.findUnique({{ where: {{ id: req.params.id }} }});
  const teamId = {team};
  const seat = await seatIn(teamId, req.user.id);
  if (!seat) throw new Error('no seat');
  next();
}}
app.delete('/relays/:id', signedIn, inTeam, (req, res) => res.json(boxes.discard(req.params.id)));
"
        )
    };
    let project = Project::published(&[("app.js", &app("relay.teamId"))]);
    project.commit(&[("app.js", &app("boxes.some(relay).value.teamId"))]);
    project.push();
    assert!(project.stopping().is_empty() && crate::questions::asked(&project).is_empty());
}

//! `bugb model init`.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};

use crate::console::{GUARDS, HEAD, console, route};
use crate::flows::{entries, files};
use crate::shop::{drafted_shop, handler, router, shop};
use crate::support::{Project, Run, SAFE_APP, flawed_app, token};

/// By each key's hex part: whether it stops, whether it is a question, its disposition and its route.
fn standings(project: &Project) -> BTreeMap<String, Value> {
    assert!(project.bugb(&["triage"]).status < 2);
    let gate = &project.report("findings.json")["gate"];
    let standing = |it: &Value| {
        let is_in = |list: &str| gate[list].as_array().unwrap().contains(&it["key"]);
        let hex = it["key"].as_str().unwrap().rsplit('#').next().unwrap().to_owned();
        (hex, json!([is_in("keys"), is_in("questions"), it["disposition"], it["route"]]))
    };
    project.report("triage.json")["assessments"].as_array().unwrap().iter().map(standing).collect()
}

fn problems(project: &Project) -> Value {
    project.bugb_line("model check --format json").json()["problems"].clone()
}

/// Writes the draft, holds it to all that every draft promises, and returns it as a patch.
#[track_caller]
fn draft(project: &Project) -> String {
    let (before, patch) = (standings(project), project.bugb_line("model init").expect_status(0).stdout);
    project.bugb_line("model init --write").expect_status(0);
    assert_eq!(standings(project), before, "{patch}");
    assert_eq!(project.bugb_line("model init").expect_status(0).stdout, "", "a second run, after:\n{patch}");
    let is_lift = |line: &str| ["@accepts", "@entitles", "@public-route"].iter().any(|lift| line.contains(lift));
    assert!(!patch.lines().any(|line| line.starts_with('+') && is_lift(line)), "{patch}");
    if !patch.is_empty() {
        Run::of(project.command("git").args(["apply", "--check", "--reverse"]), &patch).expect_status(0);
    }
    patch
}

#[test]
fn twenty_routes_get_a_short_model_that_takes_effect() {
    let project = shop();
    let unresolved = || project.assess_route("GET /orders/find")["unresolved"].to_string();
    assert!(unresolved().contains("no-boundary-crossed"));
    let patch = draft(&project);
    for line in [
        "# @actor Operator (#operator) -- \"Passes operator_only\"",
        "# @control signed_in (#signed-in) -- \"Checks who is calling\"\n def signed_in",
        "# @asset Shop.Orders (#orders) -- \"Serves /orders\"",
        "# @boundary between Internet and #orders -- \"Every route is guarded\"",
        "# @boundary between Internet and #reviews -- \"No guard on GET /reviews/stars\"",
        "# @flows Internet -> #orders via HTTP",
        "# @mitigates #admin against missing-authorization using #operator-only",
        "# @asset Tables.Orders (#orders-table)",
        "# @flows #orders -> #orders-table via reads",
        "# @asset External.Rates (#rates) -- \"api.rates.example\"",
        "# @boundary between #orders and #rates",
    ] {
        assert!(patch.contains(&format!("+{line}")), "{line} is not in:\n{patch}");
    }
    let written = patch.lines().filter(|line| line.starts_with("+#")).count();
    assert!(written <= 33 && !patch.contains("hidden"), "{written} lines in:\n{patch}");
    assert!(!unresolved().contains("no-boundary-crossed"));
    assert_eq!(problems(&project), json!([]));
    project.commit(&[]);
    assert_eq!(project.push().expect_status(0).stdout.lines().count(), 1);
}

#[test]
fn the_patch_is_what_write_does_and_alone_writes_nothing() {
    let (project, written) = (shop(), drafted_shop());
    let patch = project.bugb_line("model init").expect_text("--write");
    assert_eq!(project.git(&["status", "--porcelain"]), "");
    Run::of(project.command("git").arg("apply"), &patch.stdout).expect_status(0);
    project.commit(&[]);
    assert_eq!(project.git(&["rev-parse", "HEAD^{tree}"]), written.git(&["rev-parse", "HEAD^{tree}"]));
}

#[test]
fn a_second_run_adds_only_what_is_new_and_keeps_what_a_person_changed() {
    let project = drafted_shop();
    project.write(
        "shop/orders.py",
        project
            .read("shop/orders.py")
            .replace("Shop.Orders", "Sales")
            .replace("#orders ", "#sales ")
            .replace("(#orders)", "(#sales)"),
    );
    project.write("shop/gifts.py", router("wrapped boxed", "signed_in", "gifts"));
    project.write(
        "shop/admin.py",
        project.read("shop/admin.py")
            + &handler("tell", "operator_only", "requests.post('https://hooks.chat.example/a')"),
    );
    let patch = draft(&project);
    let added: Vec<&str> = patch.lines().filter(|line| line.starts_with("+#")).collect();
    assert!(added.iter().all(|line| line.contains("#gifts") || line.contains("#chat")), "{patch}");
    assert!(
        patch.contains(" # @flows #admin -> #accounts-table via reads\n+# @boundary between #admin and #chat"),
        "{patch}"
    );
    assert!(patch.contains("+# @mitigates #gifts against missing-authentication using #signed-in"), "{patch}");
}

#[test]
fn what_opens_a_file_stays_as_it_is() {
    let express = "const app = require('express')();\napp.get('/a', (req, res) => eval(req.query.a));";
    let astro = "---\nconst name = Astro.url.searchParams.get('name');\n---\n<p set:html={name} />\n";
    for (path, opening, rest) in [
        (
            "a.py",
            "#!/usr/bin/env python\n# -*- coding: utf-8 -*-\n\"\"\"Says é.\"\"\"\nfrom __future__ import annotations\n",
            &*flawed_app(),
        ),
        (
            "b.py",
            "#!/usr/bin/env python\n# coding: utf-8\n",
            "app = __import__('flask').Flask('b')\nimport flask\nweb = flask.Flask('b')\n@web.get('/b')\ndef b(): pass\n",
        ),
        ("c.js", "#!/usr/bin/env node\n'use strict';\n", express),
        ("d.js", "/*\n * Copyright 2030 Example\n */\n", express),
        ("e f.js", "", &format!("// eslint-disable-next-line\n{express}")),
        (
            "app/go/route.ts",
            "'use server';\n",
            "export async function GET(request: Request) { return fetch(request.url); }\n",
        ),
        ("src/pages/hi.astro", "---\n", &astro["---\n".len()..]),
    ] {
        for (mark, line_end) in [("", "\n"), ("\u{feff}", "\r\n")] {
            let project = Project::folder();
            let text = format!("{mark}{opening}{rest}").replace('\n', line_end);
            project.write_all(&[(path, &text), ("package.json", r#"{"dependencies": {"next": "15", "astro": "5"}}"#)]);
            let patch = draft(&project);
            let written = project.read(path);
            assert!(
                written.contains("@asset") && written.starts_with(&format!("{mark}{opening}").replace('\n', line_end)),
                "{path}: {patch}"
            );
            assert_eq!(written.matches('\n').count(), written.matches(line_end).count(), "{path}");
            let code = |text: &str| -> Vec<String> {
                let lines = text[mark.len()..]
                    .lines()
                    .filter(|it| !it.is_empty() && !it.contains(" @") && !it.contains(" -- \""));
                lines.map(str::to_owned).collect()
            };
            assert_eq!(code(&written), code(&text));
            assert!(!rest.contains("eslint") || written.contains(&format!("next-line{line_end}const app")));
            assert_eq!(problems(&project), json!([]), "{path}");
        }
    }
}

#[test]
fn routes_that_are_files_share_their_folders_asset() {
    let project = Project::folder();
    project.write("package.json", r#"{"dependencies": {"next": "15"}}"#);
    let page = "export async function GET(request) { eval(request.nextUrl.searchParams.get('a')); }\n";
    for path in
        ["teams", "teams/[id]", "teams/[id]/keys", "teams/new", "plans", "plans/[id]", "plans/old", "plans/free"]
    {
        project.write(&format!("app/api/{path}/route.ts"), page);
    }
    let patch = draft(&project);
    assert!(patch.contains("// @asset App.Api.Teams (#teams)") && patch.matches("diff --git").count() == 1, "{patch}");
    project.write("app/api/teams/late/route.ts", page);
    assert!(!project.assess_route("GET /api/teams/late")["unresolved"].to_string().contains("no-boundary-crossed"));
}

#[test]
fn the_file_that_mounts_a_folders_routes_does_not_take_them_over() {
    let project = Project::folder();
    let mut app = "const app = require('express')();\n".to_owned();
    for name in "a b c d e f g h i".split(' ') {
        project.write(&format!("server/pages/{name}.js"), "exports.show = (req, res) => res.json({});\n");
        app += &format!("app.get('/{name}', require('./pages/{name}').show);\n");
        app += &format!("app.get('/own/{name}', (req, res) => res.json({{}}));\n");
    }
    project.write("server/web.js", app);
    assert!(draft(&project).contains("@asset Server.Pages"));
    assert_eq!(project.bugb_line("model").expect_status(0).stdout.matches("covers 9 entry points").count(), 2);
}

#[test]
fn no_lift_gains_or_loses_its_effect() {
    let two_routes = |above: &str| {
        format!("{HEAD}{}{}", route("export", above, "@operator_only\n"), route("share", "", "@operator_only\n"))
    };
    let entitles = "# @entitles Operator to choose on console against path-traversal -- \"guards.py:8\"\n";
    let scope = |asset: &str| json!({"in_scope": [], "out_of_scope": [{"type": "asset", "value": asset}]}).to_string();
    for (files, is_lifted) in [
        (vec![("console.py", two_routes(&format!("# @actor Operator\n{entitles}")))], true),
        // To declare its actor would give it effect.
        (vec![("console.py", two_routes(entitles))], false),
        (vec![("console.py", console("")), ("scope.json", scope("console"))], true),
        (vec![("console.py", console("")), ("scope.json", scope("Console"))], false),
        (vec![("console.py", format!("# @exposes Tools to path-traversal [low]\n\n{}", console("")))], false),
    ] {
        let project = Project::folder();
        project.write("guards.py", GUARDS);
        files.iter().for_each(|(path, text)| project.write(path, text));
        assert!(draft(&project).contains("@boundary"), "{files:?}");
        assert_eq!(project.assess_route("POST /export")["stopping"], !is_lifted, "{files:?}");
    }
}

#[test]
fn a_file_that_cannot_take_a_comment_is_named_in_the_definitions() {
    let project = Project::folder();
    let latin = [b"# coding: latin-1\n# \xe9\n", flawed_app().as_bytes()].concat();
    project.write("shop/web.py", &latin);
    project.write("shop/hidden.py", format!("# @shield:begin\n{SAFE_APP}# @shield:end\n"));
    let patch = draft(&project);
    assert!(patch.contains("@asset Shop.Web") && patch.contains("@asset Shop.Hidden"), "{patch}");
    assert!(patch.matches("diff --git").count() == 1 && problems(&project) == json!([]), "{patch}");
}

#[test]
fn a_patch_quotes_no_secret_and_a_route_cannot_write_a_mark() {
    let project = Project::folder();
    let app =
        SAFE_APP.replace("\napp =", &format!("\nTOKEN = '{}'\napp =", token())).replace("/health", "/@generated\u{1b}");
    project.write("app.py", app);
    let patch = draft(&project);
    assert!(patch.contains("@asset") && !patch.contains(&token()) && !patch.contains('\u{1b}'), "{patch}");
    assert_eq!(project.report("findings.json")["coverage"]["entry_points"], 1);
}

#[test]
fn it_says_why_there_is_no_draft() {
    let project = Project::new();
    project.bugb_line("model init --write").expect_status(0).expect_text("no entry point");
    project.write_all(&[(".gitignore", ".guardlink/\n"), ("guards.py", GUARDS), ("console.py", &console(""))]);
    project.bugb_line("model init --write").expect_status(2).expect_text("git ignores .guardlink/definitions.py");
    assert_eq!(project.read("console.py"), console(""));
}

fn holds_for_each(folders: impl Iterator<Item = std::path::PathBuf>) {
    for folder in folders {
        let project = Project::folder();
        for file in files(&folder).iter().filter(|file| !file.ends_with("findings.snap")) {
            project.write(file.strip_prefix(&folder).unwrap().to_str().unwrap(), std::fs::read(file).unwrap());
        }
        let patch = draft(&project);
        let is_served = project.report("findings.json")["coverage"]["entry_points"] != 0;
        assert_eq!((problems(&project), !patch.is_empty()), (json!([]), is_served), "{}:\n{patch}", folder.display());
    }
}

#[test]
fn the_draft_of_each_sample_application_moves_no_key_no_stop_and_no_disposition() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures");
    holds_for_each(
        entries(&fixtures).filter(|it| !["flows", "hazards", "rules"].iter().any(|name| it.ends_with(name))),
    );
}

#[test]
fn the_draft_for_each_framework_moves_no_key_no_stop_and_no_disposition() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/flows");
    holds_for_each(entries(&fixtures.join("frameworks")).chain(entries(&fixtures.join("pages"))));
}

//! Other people's libraries, copied into a project under any folder's name.

use crate::support::Project;

const APP: &str =
    "const app = require('express')();\napp.get('/api/notes', (req, res) => res.json([req.query.words]));\n";
const FLAW: &str = "window.show = function (row) { document.body.innerHTML = '<b>' + row.name + '</b>'; };";
const BANNER: &str = "// Rowlib 1.4.4\n// (c) Rowlib's authors. It may be shared under the MIT licence.\n";

fn wrapped(code: &str) -> String {
    format!("(function () {{\n  {code}\n}}).call(this);\n")
}

fn for_any_loader(code: &str) -> String {
    let choice =
        "if (typeof define === 'function' && define.amd) define(['jquery'], make); else make(require('jquery'));";
    format!("!function (make) {{\n  {choice}\n}}(function ($) {{\n  {code}\n}});\n")
}

fn pushed(path: &str, text: &str) -> crate::support::Run {
    let project = Project::published(&[("app.js", APP)]);
    project.commit(&[(path, text)]);
    project.push()
}

#[test]
fn a_release_of_a_library_stops_nothing_and_raises_no_question() {
    let squeezed = format!("{}\n{}{FLAW}\n", "if(a){b()};c();".repeat(80), "var keywords = /if|else/;\n".repeat(80));
    let copies = [
        ("web/js/rows.js", format!("\u{feff}{}", (BANNER.to_owned() + &wrapped(FLAW)).replace('\n', "\r\n"))),
        ("web/js/rows.js", format!("/*! Rows v2.1 */\nvar Rows = {}", wrapped(FLAW))),
        ("web/js/rows.js", for_any_loader(FLAW)),
        ("web/js/rows.js", squeezed),
        ("static/js/rows-2.1.0/rows.js", FLAW.to_owned()),
    ];
    for (path, text) in copies {
        assert_eq!(pushed(path, &text).expect_status(0).stdout.lines().count(), 1, "{text}");
    }
}

#[test]
fn what_applications_write_in_their_own_files_is_no_such_sign() {
    let own = [
        format!("{BANNER}{FLAW}\n"),
        format!("{BANNER}$(function () {{\n  {FLAW}\n}});\n"),
        format!("{BANNER}export const version = 1;\n{}", wrapped(FLAW)),
        format!("// @version 1.0.0\n{}", wrapped(FLAW)),
        format!("// Copyright Shop. Licensed under the Apache License, Version 2.0.\n{}", wrapped(FLAW)),
        format!("{BANNER}{}", wrapped(&format!("{FLAW} fetch('/api/notes?words=' + 1);"))),
        for_any_loader(&format!("{FLAW} $.ajax({{ url: '/api/notes' }});")),
        wrapped(&format!("/* No define.amd here. */ {FLAW}")),
    ];
    for text in own {
        pushed("web/js/rows.js", &text).expect_stopped();
    }
}

#[test]
fn a_project_can_claim_such_a_file() {
    let project = Project::published(&[("app.js", APP), (".gitattributes", "web/** -linguist-vendored\n")]);
    project.commit(&[("web/rows.js", &for_any_loader(FLAW))]);
    project.push().expect_stopped();
}

#[test]
fn a_change_cannot_pass_its_own_code_off_as_a_library() {
    for path in ["web/old.js", "web/new.js"] {
        let project = Project::new();
        project.commit(&[("app.js", APP), ("web/old.js", "window.ready = true;\n")]);
        project.git(&["switch", "-qc", "topic"]);
        project.commit(&[(path, &(BANNER.to_owned() + &for_any_loader(FLAW)))]);
        project.bugb(&["triage", "--range", "main...HEAD", "--policy-from", "main"]).expect_status(1).expect_text(path);
        let as_pushed = project.bugb(&["triage", "--range", "main...HEAD"]).expect_status(0);
        assert_eq!(as_pushed.stdout.contains("somebody else's library"), path == "web/old.js");
    }
}

#[test]
fn a_route_that_reaches_a_flaw_in_a_library_still_stops() {
    let app = format!("{APP}app.get('/run', (req, res) => res.json(require('./web/rows').run(req.query.line)));\n");
    let library = for_any_loader("exports.run = (line) => require('child_process').execSync(line);");
    let project = Project::published(&[("app.js", APP)]);
    project.commit(&[("app.js", &app), ("web/rows.js", &library)]);
    project.push().expect_stopped().expect_text("command-injection");
}

//! What bugb could not check, or did not understand, never reads as clean.

use crate::support::{Project, SAFE_APP, flawed_app};

fn with_comment(comment: &str) -> String {
    flawed_app().replace("@app.get('/ping')", &format!("# {comment}\n@app.get('/ping')"))
}

#[test]
fn a_near_miss_of_an_annotation_is_named_with_its_cause() {
    let near_misses = [
        ("@Accepts command-injection on App", "written in lower case"),
        ("@ACCEPTS command-injection on App -- \"Private\"", "written in lower case"),
        ("@accepts: command-injection on App -- \"Private\"", "no colon"),
        ("@accepts:command-injection on App", "no colon"),
        ("@ accepts command-injection on App", "no space may follow the @"),
        ("@accept command-injection on App -- \"Private\"", "did you mean @accepts?"),
        ("@accepts command-injection on App -- \u{201c}Private\u{201d}", "in curly quotes"),
        ("@accepts command-injection on App -- \"Private\u{201d}", "ends in a curly quote"),
        ("@accepts command-injection on App -- 'Private'", "in single quotes"),
        ("@accepts command-injection on App -- Private", "not in double quotes"),
        ("@accepts command-injection on App \u{2014} \"Private\"", "two plain hyphens"),
        ("@accepts command-injection on App - \"Private\"", "two plain hyphens"),
        ("@accepts command-injection On App -- \"Private\"", "expected `on`"),
        ("@accepts command-injection on App", "gives no reason"),
        ("@accepts comand-injection on App -- \"Private\"", "the finding here is command-injection"),
        ("@public_route", "did you mean @public-route?"),
        ("@Public-Route -- \"Open\"", "did you mean @public-route?"),
    ];
    let project = Project::folder();
    for (comment, cause) in near_misses {
        project.write("app.py", with_comment(comment));
        let said = project.bugb(&["triage"]).expect_status(1).stdout;
        assert!(
            said.lines().any(|line| line.starts_with("ignored: app.py:12") && line.contains(cause)),
            "{comment}: {said}"
        );
    }
}

#[test]
fn other_tags_and_other_threats_are_no_near_misses() {
    let project = Project::folder();
    for comment in
        ["@public", "@PublicRoute()", "@public-route.", "@Review this later", "@accepts ssrf on App -- \"Private\""]
    {
        project.write("app.py", with_comment(comment));
        assert!(!project.bugb(&["triage"]).expect_status(1).stdout.contains("ignored"), "{comment}");
    }
}

#[test]
fn an_exclusion_that_matches_nothing_is_named_with_its_cause() {
    let slips = [
        ("Legacy/", "letter case counts"),
        ("shop\\legacy", "never by"),
        ("legacy/old", "starts at the root"),
        ("shop/*.py", "`**` crosses folders"),
        (".py", "needs a `*`"),
        ("legacy/ ", "white space"),
        ("legacy, docs", "a string of its own"),
        ("gone/", "no such file"),
    ];
    let project = Project::new();
    project.write("shop/legacy/old/app.py", SAFE_APP);
    for (pattern, cause) in slips {
        project.write("bugb.toml", format!("exclude = ['{pattern}']\n"));
        project.bugb(&["triage"]).expect_text(&format!("`{pattern}` in exclude matches no file")).expect_text(cause);
    }
    project.publish(&[]);
    project.bugb(&["install"]);
    project.commit(&[("app.py", SAFE_APP)]);
    assert!(!project.push().expect_status(0).stdout.contains("exclude"), "only the push that adds it says so");
    project.commit(&[("bugb.toml", "exclude = ['gone/', 'Shop/']\n")]);
    project.push().expect_text("`Shop/` in exclude");
}

#[test]
fn a_report_that_is_limited_says_so_in_every_format() {
    let project = Project::new();
    project.commit(&[("shop/app.py", &flawed_app()), ("blog/app.py", SAFE_APP)]);
    project.bugb(&["triage", "blog"]).expect_status(0).expect_text("nothing in blog stops");
    project.bugb(&["triage", "shop"]).expect_status(1).expect_text("1 finding in shop stops");
    assert_eq!(project.report("findings.json")["paths"], serde_json::json!(["shop"]));
    for format in ["json", "sarif", "markdown", "html"] {
        project.bugb(&["triage", "blog", "--format", format]).expect_text("what passes through blog");
    }
}

#[test]
fn a_file_whose_earlier_version_cannot_be_read_is_not_called_clean() {
    let helper = |value: &str| format!("import os\n\n\ndef go(host):\n    open('logs/' + {value})\n");
    let project = Project::new();
    project.commit(&[("net.py", &helper("os.path.basename(host)"))]);
    let old = project.git(&["rev-parse", "HEAD:net.py"]);
    project.commit(&[("net.py", &helper("host"))]);
    std::fs::remove_file(project.root.join(format!(".git/objects/{}/{}", &old[..2], &old[2..]))).unwrap();
    let range = ["triage", "--range", "HEAD~1..HEAD"];
    project
        .bugb(&range)
        .expect_status(0)
        .expect_text("not searched for removed checks")
        .expect_text("not wholly analysed");
    project.bugb(&[&range[..], &["--policy-from", "HEAD~1"]].concat()).expect_status(1);
    project.git(&["rm", "-q", "net.py"]);
    project.commit(&[]);
    project.bugb(&["triage", "--range", "HEAD~2..HEAD"]).expect_text("deleted, and its version in HEAD~2 is missing");
}

#[test]
fn a_manifest_that_cannot_be_read_is_named() {
    let project = Project::published(&[("app.py", SAFE_APP)]);
    project.commit(&[
        ("tsconfig.json", "\u{feff}{\r\n  // Comments are usual here.\r\n  \"files\": [],\r\n}"),
        ("tests/package.json", "{"),
    ]);
    project.bugb(&["triage", "--range", "origin/main..", "--strict"]).expect_status(0);
    project.commit(&[("tsconfig.json", "{")]);
    project.push().expect_status(0).expect_text("tsconfig.json: no valid JSON");
}

#[test]
fn script_in_a_file_of_another_type_is_named() {
    let with_script = [
        ("App.riot", "<app>\n<script>\nrun()\n</script>\n"),
        ("inline.TWIG", "\u{feff}<SCRIPT type=module>\r\n run() </SCRIPT>"),
        ("handler.liquid", "<a onclick=\"run()\">"),
        ("prints.mako", "<p>${name | n}</p>"),
        ("book.ipynb", r#"{"cells": [{"cell_type": "code"}]}"#),
        ("site.wsgi", "import app\n"),
        ("bin/serve", "#!/usr/bin/env python3\n"),
        ("bin/tool", "#!/usr/bin/env -S node --no-warnings\n"),
    ];
    let without = [
        ("plain.twig", "<script src=\"a.js\">\n</script><p>on = off</p>"),
        ("App.vue", "<script>run()</script>\n"),
        ("bin/setup", "#!/bin/sh\npython3 app.py\n"),
        ("Makefile", "all:\n\tnode app.js\n"),
        ("tests/page.twig", "<script>run()</script>"),
    ];
    let project = Project::published(&[("app.py", SAFE_APP)]);
    project.commit(&[&with_script[..], &without].concat());
    project.push().expect_status(0).expect_text("not analysed: App.riot");
    let coverage = project.report("findings.json")["coverage"]["not_analysed"].clone();
    let named: Vec<&str> = coverage.as_array().unwrap().iter().map(|gap| gap["path"].as_str().unwrap()).collect();
    let mut expected = with_script.map(|(path, _)| path);
    expected.sort_unstable();
    assert_eq!(named, expected);
}

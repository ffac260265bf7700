//! A project's own rules and models of version 1 still open, and newer ones are refused.

use crate::support::{Project, flawed_app};

const RULE: &str = ".bugb/rules/raw-query.toml";
const MODEL: &str = ".bugb/models/shop.toml";

fn sample() -> Project {
    let project = Project::folder();
    let app = flawed_app()
        .replace("import os", "import shop, tenants")
        .replace("os.system(", "tenants.raw_query('all')\n    shop.run(")
        .replace("_host'])", "_host'], shell=True)");
    project.write_all(&[
        ("app.py", &app),
        (RULE, include_str!("../formats/rule-1.toml")),
        (".bugb/rules/raw-query.python.scm", include_str!("../formats/rule-1.python.scm")),
        (MODEL, include_str!("../formats/model-1.toml")),
    ]);
    project
}

#[test]
fn version_1_opens_whole() {
    let project = sample();
    project.bugb(&["triage"]).expect_status(1);
    let rules: Vec<_> = project.stopping().into_iter().map(|mut finding| finding["rule"].take()).collect();
    assert_eq!(rules, ["raw-query", "command-injection"]);
    project.bugb(&["explain", "raw-query"]).expect_text("tenant=own");
}

#[test]
fn a_newer_version_is_refused() {
    for path in [RULE, MODEL] {
        let project = sample();
        project.edit(path, "version = 1", "version = 2");
        project.bugb(&["triage"]).expect_status(2).expect_text(path).expect_text("has version 2");
    }
}

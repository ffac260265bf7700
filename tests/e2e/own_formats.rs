//! A project's own rules and models of version 1 still open, and newer ones are refused. Its reports keep their fields.

use serde_json::Value;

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

#[test]
fn each_row_about_the_projects_own_functions_still_applies() {
    let helper = |name| format!("def {name}(script=None):\n    return remote.{name}(script)\n\n\n");
    let helpers = ["let_in", "who", "wish", "known", "mend", "submit"].map(helper).concat();
    let app = "from flask import Flask\nfrom helpers import known, let_in, mend, submit, who, wish\n\napp = Flask(__name__)\n\n\n\
               @app.post('/run')\ndef run():\n    let_in(who())\n    line = wish()\n    submit(mend(line))\n    \
               if known(line):\n        submit(line)\n    submit(line)\n";
    let project = Project::folder();
    let model = include_str!("../formats/model-1-own-functions.toml");
    project.write_all(&[("app.py", app), ("helpers.py", &format!("import remote\n\n\n{helpers}")), (MODEL, model)]);
    project.bugb(&["triage"]).expect_status(1);
    let [finding] = &project.findings()[..] else { panic!("{:?}", project.findings()) };
    assert_eq!((finding["line"].as_u64(), finding["guards"][0]["role"].as_str()), (Some(14), Some("staff")));
}

/// The path of each field of `old` that `new` lacks, or has as another kind of value.
fn lost(old: &Value, new: Option<&Value>, path: &str) -> Vec<String> {
    let Some(new) = new.filter(|new| std::mem::discriminant(*new) == std::mem::discriminant(old)) else {
        return vec![path.to_owned()];
    };
    match old {
        Value::Object(fields) => {
            fields.iter().flat_map(|(name, old)| lost(old, new.get(name), &format!("{path}.{name}"))).collect()
        }
        Value::Array(items) => items.first().map(|old| lost(old, new.get(0), path)).unwrap_or_default(),
        _ => Vec::new(),
    }
}

#[test]
fn reports_of_version_1_are_replaced_by_ones_that_keep_every_field() {
    let project = Project::new();
    project.unpack("reports-v1");
    let routes = serde_json::from_str(&project.read("routes.json")).unwrap();
    let old = [project.report("findings.json"), project.report("triage.json"), routes];
    project.write("app.py", format!("\n{}", project.read("app.py")));
    project.bugb(&["triage"]).expect_status(1);
    let routes = project.bugb(&["routes", "--format", "json"]).json();
    let new = [project.report("findings.json"), project.report("triage.json"), routes];
    for (old, new) in old.iter().zip(&new) {
        assert_eq!((lost(old, Some(new), ""), &new["version"]), (Vec::new(), &old["version"]));
    }
    assert_eq!((&new[0]["gate"]["keys"], new[0]["findings"][0]["line"].as_u64()), (&old[0]["gate"]["keys"], Some(12)));
}

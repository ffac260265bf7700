//! `bugb model check` against the code, what the hook says of it, and what `bugb model` shows.

use serde_json::json;

use crate::console::{GUARDS, HEAD, console, route};
use crate::shop::{IMPORTS, drafted_shop, handler};
use crate::support::{Project, flawed_app};

/// Each problem's level and code.
fn codes(project: &Project) -> Vec<String> {
    let problems = project.bugb_line("model check --format json").json()["problems"].clone();
    let words = |it: &serde_json::Value| format!("{} {}", it["level"].as_str().unwrap(), it["code"].as_str().unwrap());
    problems.as_array().unwrap().iter().map(words).collect()
}

/// Commits and pushes, and returns what the hook said of the model.
fn mentioned(project: &Project) -> Vec<String> {
    project.commit(&[]);
    let run = project.push();
    run.stdout
        .lines()
        .chain(run.stderr.lines())
        .filter(|it| it.starts_with("threat model: "))
        .map(str::to_owned)
        .collect()
}

#[test]
fn an_asset_needs_code_or_a_tie_to_code() {
    let project = Project::folder();
    project.write("shop/web.py", flawed_app());
    for (definitions, expected) in [
        ("# @asset Billing (#it)\n# @boundary between Internet and #it\n", &["warning asset-without-code"][..]),
        ("# @asset Shop (#it)\n# @boundary between Internet and #it\n", &[]),
        ("# @asset Shop.Web (#it)\n# @boundary Internet | #it\n# @asset Bank\n# @flows #it -> Bank\n", &[]),
        (
            "# @asset Shop (#it)\n# @boundary Internet | #it\n# @asset Bank\n# @flows Internet -> Bank\n",
            &["warning asset-without-code"],
        ),
        (
            "# @asset Shop (#it)\n# @boundary Internet | #it\n# @asset Tables.Gone\n# @flows #it -> Tables.Gone\n",
            &["warning asset-without-code"],
        ),
    ] {
        project.write("threats.py", definitions);
        assert_eq!(codes(&project), expected, "{definitions}");
    }
}

#[test]
fn an_asset_with_no_boundary_is_named_with_the_findings_that_it_demotes() {
    let project = Project::published(&[("guards.py", GUARDS), ("console.py", &console(""))]);
    project.write("console.py", format!("# @asset Console\n\n{}", console("")));
    let hex = project.key_of("POST /export").rsplit('#').next().unwrap().to_owned();
    let check = project.bugb_line("model check").expect_status(0).expect_text("warning[asset-without-boundary]");
    check.expect_text(&format!("reached by POST /export. That demotes to informational: {hex} (path-traversal)"));
    assert!(mentioned(&project)[0].contains(&hex));
    project.write("notes.py", "x = 1\n");
    assert_eq!(mentioned(&project), [""; 0]);
}

#[test]
fn a_guard_that_a_push_takes_from_a_route_breaks_its_mitigation() {
    let project = drafted_shop();
    project.write("guards.py", project.read("guards.py").replace("def signed_in", "def member"));
    for path in ["admin", "orders", "pages", "reviews"].map(|name| format!("shop/{name}.py")) {
        project.write(&path, project.read(&path).replace("signed_in", "member"));
    }
    assert_eq!((codes(&project), mentioned(&project)), (vec![], vec![]));

    project.edit("shop/admin.py", "@operator_only\ndef taxes", "@member\ndef taxes");
    let check = project.bugb_line("model check").expect_status(1).expect_text("error[removed-control]");
    check.expect_text("claims #operator-only, but this change takes it from GET /admin/taxes");
    assert!(mentioned(&project).iter().any(|it| it.contains("shop/admin.py:") && it.contains("GET /admin/taxes")));

    // Once it is pushed, only the code can show it.
    project.publish(&[("shop/admin.py", &project.read("shop/admin.py").replace("@operator_only\n", "@member\n"))]);
    project.bugb_line("model check").expect_status(0).expect_text("warning[removed-control]");
}

#[test]
fn a_sanitiser_that_a_push_stops_calling_breaks_its_mitigation() {
    let cleaning = "\n\n# @control Tidy_Name (#tidy)\ndef tidy(name):\n    return name.title()\n";
    let greeting = |name: &str| {
        let route = route("greet", "# @mitigates Console against xss using #tidy\n", "");
        format!("{HEAD}{cleaning}{}", route.replace("open(request.form['target'], 'w').write('export')", name))
    };
    let project = Project::published(&[("guards.py", GUARDS), ("console.py", &greeting("print(tidy('a'))"))]);
    project.write("console.py", greeting("print(tidy('b'))"));
    assert_eq!(codes(&project), [""; 0]);
    project.write("console.py", greeting("print('a')"));
    assert_eq!(codes(&project), ["error removed-control"]);
    project.write("console.py", greeting("print('a')").replace(cleaning, ""));
    assert!(mentioned(&project).iter().any(|it| it.contains("no @control defines #tidy")));
}

#[test]
fn a_finding_that_gets_past_a_mitigation_is_reported_until_it_is_mended() {
    let project = Project::folder();
    project
        .write_all(&[("guards.py", GUARDS), ("console.py", &console("# @mitigates Console against path-traversal\n"))]);
    assert_eq!(codes(&project), ["warning contradicted-mitigation"]);
}

#[test]
fn a_new_unguarded_route_goes_round_the_boundary() {
    let project = drafted_shop();
    let orders = project.read("shop/orders.py");
    for harmless in [
        handler("held", "signed_in", "pass"),
        handler("held", "", "pass").replace("@routes", "# @public-route\n@routes"),
    ] {
        project.write("shop/orders.py", format!("{orders}{harmless}"));
        assert_eq!(codes(&project), [""; 0], "{harmless}");
    }
    project.write("shop/orders.py", format!("{orders}{}", handler("held", "", "pass")));
    assert!(codes(&project).contains(&"error bypassed-boundary".to_owned()));
    assert!(
        mentioned(&project)
            .iter()
            .any(|it| it.contains("GET /orders/held") && it.contains("goes round this @boundary"))
    );

    project.publish(&[]);
    assert!(codes(&project).contains(&"warning bypassed-boundary".to_owned()));
    project.edit("shop/orders.py", "Every route is guarded", "No guard on GET /orders/held.");
    assert!(!codes(&project).concat().contains("bypassed-boundary"));
}

#[test]
fn a_route_in_another_file_goes_round_it_by_the_table_behind_it() {
    let project = drafted_shop();
    project.write("shop/peek.py", format!("{IMPORTS}{}", handler("peek", "", "db.execute('SELECT * FROM texts')")));
    assert_eq!(codes(&project), [""; 0]);
    project.edit("shop/peek.py", "texts", "accounts");
    project
        .bugb_line("model check")
        .expect_status(1)
        .expect_text("shop/admin.py:")
        .expect_text("GET /peek (shop/peek.py:9) goes round");
    project.commit(&[]);
    project.bugb_line("model check --since HEAD").expect_status(0);
}

#[test]
fn the_model_shows_each_assets_owner_and_findings_and_what_is_uncovered() {
    let project = drafted_shop();
    project.edit("shop/orders.py", "# @boundary", "# @owns sales for #orders\n# @boundary");
    project.write("lab.py", flawed_app());
    let key = project.key_of("GET /orders/find");
    let shown = project.bugb(&["model"]).expect_status(0).stdout;
    let orders = shown.split("\n\n").find(|part| part.starts_with("Shop.Orders")).unwrap();
    assert!(orders.contains("owned by sales") && orders.contains("covers 6 entry points"), "{shown}");
    assert!(
        orders.contains(&format!("finding {}: critical sql-injection at shop/store.py:7", &key[key.len() - 12..])),
        "{shown}"
    );
    assert!(shown.contains("Entry points that no asset covers\n  GET /health  (lab.py:7)\n  GET /ping"), "{shown}");
    let code = &project.bugb_line("model --format json").json()["code"];
    let orders = &code["assets"]["Shop.Orders"];
    assert_eq!(json!([orders["owners"], orders["findings"][0]["key"]]), json!([["sales"], key]));
    assert_eq!(code["uncovered_entry_points"][1], json!({"route": "GET /ping", "path": "lab.py", "line": 12}));
}

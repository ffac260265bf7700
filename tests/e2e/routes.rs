//! `bugb routes`.

use serde_json::json;

use crate::support::Project;

const APP: &str = "\
from flask import Flask
from flask_login import login_required

app = Flask(__name__)


@app.get('/notes')
@login_required
def notes():
    return 'notes'


@app.get('/about')
def about():
    return 'about'
";

fn words(line: &str) -> String {
    line.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn lists_every_entry_point_with_its_guards() {
    let project = Project::folder();
    project.write("app.py", APP);
    let table: Vec<String> = project.bugb(&["routes"]).expect_status(0).stdout.lines().map(words).collect();
    let expected = [
        "METHOD PATH HANDLER AUTHENTICATION ROLE OBJECT CHECK",
        "GET /about app.py:13 about none none none",
        "GET /notes app.py:7 notes login_required none none",
        "",
        "2 entry points, 1 with no guard that bugb can see.",
    ];
    assert_eq!(table, expected);
    let matrix = project.bugb(&["routes", "--format", "json"]).json();
    assert_eq!(matrix["routes"][1]["authentication"][0]["name"], "login_required");
    assert_eq!((&matrix["routes"][1]["object_check"], &matrix["changes"]), (&json!([]), &json!(null)));
    assert!(!project.root.join("report").exists());
}

#[test]
fn a_range_shows_what_a_change_does_to_the_matrix() {
    let project = Project::new();
    project.commit(&[("app.py", APP)]);
    project.commit(&[("app.py", &APP.replace("@login_required\n", "").replace("/about", "/team"))]);
    let table: Vec<String> = project.bugb(&["routes", "--range", "HEAD~..HEAD"]).stdout.lines().map(words).collect();
    let expected = [
        "removed GET /about app.py:13 about none none none",
        "loses authentication GET /notes app.py:7 notes none (was login_required) none none",
        "added GET /team app.py:12 about none none none",
    ];
    assert_eq!(table[1..4], expected);
    let matrix = project.bugb(&["routes", "--range", "HEAD~..HEAD", "--format", "json"]).json();
    assert_eq!(
        (&matrix["changes"][1]["change"], &matrix["changes"][1]["lost"]),
        (&json!("changed"), &json!(["authentication"]))
    );
}

#[test]
fn moved_routes_are_no_change() {
    let project = Project::new();
    project.commit(&[("app.py", APP)]);
    project.write_all(&[("app.py", ""), ("web.py", &format!("# Moved.\n{APP}"))]);
    project.bugb(&["routes", "--since", "HEAD"]).expect_status(0).expect_text("leaves the access matrix as it was");
}

//! Pushes that change only documents and data.

use crate::support::{BUGB, Project, Run, SAFE_APP, flawed_app};

const LOOKED_UP: &str = "looking the answer up";

/// What the hook says of a push of `main`, with both reports.
fn pre_push(project: &Project, cache: Option<&str>) -> (Run, [String; 2]) {
    let [tip, old] = ["HEAD", "origin/main"].map(|name| project.git(&["rev-parse", name]));
    let mut command = project.command(BUGB);
    command.args(["hook", "pre-push", "--timings", "origin"]);
    command.envs(cache.map(|it| ("BUGB_CACHE_DIR", project.outside(it))));
    let run = Run::of(&mut command, &format!("refs/heads/main {tip} refs/heads/main {old}\n"));
    (run, ["findings", "triage"].map(|name| project.read(&format!("report/{name}.json"))))
}

/// A project with an old flaw, whose last push changed source and added no finding.
fn after_a_clean_push() -> Project {
    let project = Project::published(&[("old.py", &flawed_app()), ("README.md", "# Shop\n")]);
    project.commit(&[("app.py", SAFE_APP)]);
    assert!(!pre_push(&project, None).0.expect_status(0).stderr.contains(LOOKED_UP));
    project.git(&["push", "-q", "--no-verify", "origin", "main"]);
    project
}

#[test]
fn a_push_of_documents_gets_the_same_answer_without_a_triage() {
    let project = after_a_clean_push();
    for (round, file) in [("README.md", "# The shop\nIt requires Python.\n"), ("docs/a.json", "{}")].iter().enumerate()
    {
        project.commit(&[*file]);
        let (run, reports) = pre_push(&project, None);
        let (expected, expected_reports) = pre_push(&project, Some(&format!("cache {round}")));
        assert!(run.stderr.contains(LOOKED_UP) && !expected.stderr.contains(LOOKED_UP));
        assert!(reports[0].contains("old.py"));
        assert_eq!((run.status, run.stdout, reports), (0, expected.stdout, expected_reports));
        project.git(&["push", "-q", "--no-verify", "origin", "main"]);
    }
}

#[test]
fn whatever_could_change_the_answer_gets_the_whole_check() {
    let token = format!("token: ghp_{}{}\n", "aB3dE5fG7hJ9kL1mN2", "pQ4rS6tU8vW0xY2zA4");
    let project = after_a_clean_push();
    for (path, text, stops) in [
        ("notes.md", token.as_str(), true),
        ("deploy.yml", "# @asset Shop.Web (#web)\n", false),
        ("plugin.txt", "module.exports = () => require('fs')\n", false),
        ("package.json", "{}", false),
        ("bugb.toml", "version = 1\n", false),
        ("more.py", &flawed_app(), true),
    ] {
        project.commit(&[(path, text)]);
        let run = pre_push(&project, None).0;
        assert_eq!((run.stderr.contains(LOOKED_UP), run.status == 1), (false, stops), "{path}");
        project.git(&["reset", "-q", "--hard", "origin/main"]);
        pre_push(&project, None).0.expect_status(0);
    }
    project.commit(&[("notes.md", &token)]);
    project.commit(&[("notes.md", "gone\n")]);
    pre_push(&project, None).0.expect_stopped();
    project.git(&["reset", "-q", "--hard", "origin/main"]);
    project.git(&["commit", "-q", "--allow-empty", "-m", &token]);
    pre_push(&project, None).0.expect_stopped();
}

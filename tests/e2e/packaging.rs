//! What ships beside the binary: schemas, the manual, completions and the GitHub Action's script.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::Project;

/// A file of this repository.
pub fn shipped(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

#[test]
fn the_schemas_are_current() {
    for name in ["settings", "findings", "triage", "routes"] {
        let schema = Project::folder().bugb(&["schema", name]).expect_status(0).stdout;
        let path = shipped(&format!("schemas/{name}.schema.json"));
        if std::env::var_os("UPDATE_DOCS").is_some() {
            fs::write(&path, &schema).unwrap();
        }
        let committed = fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
        assert!(committed == schema, "{} is stale: run `UPDATE_DOCS=1 cargo test current`", path.display());
    }
}

#[test]
fn the_manual_has_a_page_for_each_command() {
    let project = Project::folder();
    project.bugb(&["man"]).expect_status(0).expect_text(".TH bugb 1").expect_text("Exit status");
    project.bugb(&["man", "--out", "man1"]).expect_status(0);
    assert!(project.read("man1/bugb-triage.1").contains(r"policy\-from"));
}

#[test]
fn each_shell_gets_completions() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        Project::folder().bugb(&["completions", shell]).expect_status(0).expect_text("policy-from");
    }
}

#[cfg(unix)]
mod action {
    use super::*;
    use crate::support::{BUGB, Run, SAFE_APP, flawed_app};

    /// Runs the script with what a runner and action.yml would give it.
    fn run(project: &Project, event: &[(&str, &str)]) -> Run {
        let mut command = project.command("bash");
        command.arg(shipped("packaging/github-action.sh")).env("BUGB", BUGB).env("BUGB_DEFAULT_BRANCH", "main");
        for name in ["GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "RUNNER_TEMP"] {
            command.env(name, project.outside(name));
        }
        Run::of(command.envs(event.iter().copied()), "")
    }

    #[test]
    fn a_pull_request_cannot_approve_itself() {
        let project = Project::new();
        let base = project.commit(&[("app.py", SAFE_APP)]);
        project.commit(&[("app.py", &flawed_app()), ("bugb.toml", "gate.mode = 'warn'\n")]);
        run(&project, &[("BUGB_TARGET", &base)]).expect_status(1).expect_text("command-injection");
        assert!(project.read("../GITHUB_OUTPUT").contains("blocked=true"));
        assert!(project.read("../GITHUB_STEP_SUMMARY").starts_with("## bugb: 1 finding stops"));
        assert!(project.read("../RUNNER_TEMP/bugb-reports/bugb.sarif").contains("baselineState"));
    }

    #[test]
    fn a_push_is_compared_with_what_was_there() {
        let project = Project::new();
        let before = project.publish(&[("app.py", &flawed_app())]);
        project.commit(&[("util.py", "VALUE = 1\n")]);
        run(&project, &[("BUGB_BEFORE", &before), ("GITHUB_REF_NAME", "main")]).expect_status(0);
        let nothing = "0".repeat(40);
        run(&project, &[("BUGB_BEFORE", &nothing), ("GITHUB_REF_NAME", "topic")]).expect_status(0);
        run(&project, &[("BUGB_BEFORE", &nothing), ("GITHUB_REF_NAME", "main")]).expect_status(1);
    }

    #[test]
    fn a_shallow_checkout_gets_the_fetch_command() {
        let project = Project::new();
        let base = project.commit(&[("app.py", SAFE_APP)]);
        project.commit(&[("app.py", &flawed_app())]);
        project.git(&["clone", "-q", "--depth=1", &format!("file://{}", project.root.display()), "../shallow"]);
        let shallow = project.at(project.outside("shallow"));
        run(&shallow, &[("BUGB_TARGET", &base)]).expect_status(2).expect_text("git fetch --unshallow");
    }
}

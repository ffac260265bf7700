//! Real pushes from every kind of repository, including those that libgit2 cannot read.

use std::fs;

use crate::support::{Project, SAFE_APP, flawed_app, flawed_route};

/// Expects `app.py` to have a published flaw. Adds another, through every way of naming a change.
fn finds_only_the_new_flaw(project: &Project) {
    project.bugb(&["install"]).expect_status(0);
    project.commit(&[("util.py", "LIMIT = 3\n")]);
    project.push().expect_status(0);
    project.write("app.py", flawed_app() + &flawed_route("trace"));
    project.bugb(&["triage", "--since", "HEAD"]).expect_status(1);
    project.git(&["add", "app.py"]);
    project.bugb(&["triage", "--staged"]).expect_status(1);
    project.commit(&[]);
    project.bugb(&["triage", "--range", "HEAD~...HEAD"]).expect_status(1);
    fs::remove_dir_all(project.root.join("report")).unwrap();
    project.push().expect_stopped();
    assert_eq!((project.findings().len(), project.stopping().len()), (2, 1));
}

/// A remote whose sink is in one folder and whose route is in another, with history behind them.
fn origin() -> Project {
    let project = Project::new();
    project.git(&["-C", "../remote.git", "config", "uploadpack.allowFilter", "true"]);
    project.publish(&[("README.md", "Pings.\n")]);
    project.publish(&[
        ("app.py", &flawed_app()),
        ("lib/shell.py", "import os\n\n\ndef run(line):\n    os.system(line)\n"),
    ]);
    project
}

const CALLER: &str = "\
from flask import Flask, request
from lib.shell import run

app = Flask(__name__)


@app.get('/run')
def handle():
    run(request.args['line'])
    return 'ok'
";

#[test]
fn reftable() {
    let probe = Project::folder().run("git", &["init", "-q", "--ref-format=reftable"]);
    if probe.status != 0 {
        return eprintln!("skipped: reftable needs git 2.45");
    }
    let project = Project::with_init_flags(&["--ref-format=reftable"]);
    project.publish(&[("app.py", &flawed_app())]);
    finds_only_the_new_flaw(&project);
}

#[test]
fn sha256() {
    let project = Project::with_init_flags(&["--object-format=sha256"]);
    project.publish(&[("app.py", &flawed_app())]);
    finds_only_the_new_flaw(&project);
}

#[test]
fn a_linked_worktree_shares_the_hook_and_keeps_its_own_reports() {
    let project = origin();
    project.git(&["worktree", "add", "-q", "-b", "side", "../side"]);
    finds_only_the_new_flaw(&project.at(project.outside("side")));
    assert!(project.root.join(".git/hooks/pre-push").exists() && !project.root.join("report").exists());
}

#[test]
fn a_push_from_a_subfolder_or_a_bare_repository() {
    let project = origin();
    let below = project.at(project.root.join("lib"));
    below.bugb(&["install"]).expect_status(0);
    project.commit(&[("web.py", CALLER)]);
    below.push().expect_stopped();

    project.git(&["clone", "-q", "--bare", ".", "../bare.git"]);
    let bare = project.at(project.outside("bare.git"));
    bare.bugb(&["install"]).expect_status(0);
    bare.run("git", &["push", "../remote.git", "main"]).expect_stopped();
    bare.bugb(&["triage"]).expect_status(2).expect_text("--range");
}

#[test]
fn a_split_index_and_a_git_directory_kept_elsewhere() {
    let project = origin().clone_with("split", &["--separate-git-dir", "../elsewhere.git"]);
    project.git(&["update-index", "--split-index"]);
    finds_only_the_new_flaw(&project);
}

#[test]
fn a_shallow_clone() {
    finds_only_the_new_flaw(&origin().clone_with("shallow", &["--depth=1"]));
}

#[test]
fn a_shallow_clone_that_lacks_the_base_names_a_command_that_gets_it() {
    let project = origin();
    project.git(&["switch", "-qc", "feature"]);
    project.publish(&[("web.py", CALLER)]);
    for (name, flags) in [("one-branch", "--single-branch"), ("all-branches", "--no-single-branch")] {
        let shallow = project.clone_with(name, &["--depth=1", "--branch=feature", flags]);
        let arguments = ["triage", "--range", "origin/main...HEAD"];
        let error = shallow.bugb(&arguments).expect_status(2).expect_text("shallow clone").stderr;
        let command = error.split('`').find_map(|part| part.strip_prefix("git ")).unwrap();
        shallow.git(&command.split(' ').collect::<Vec<_>>());
        shallow.bugb(&arguments).expect_status(1);
    }
}

#[test]
fn a_sparse_checkout_is_analysed_whole() {
    for (name, filter) in [("sparse", "--no-tags"), ("blobless", "--filter=blob:none"), ("treeless", "--filter=tree:0")]
    {
        let project = origin().clone_with(name, &["--sparse", filter]);
        project.git(&["sparse-checkout", "reapply", "--sparse-index"]);
        assert!(!project.root.join("lib").exists());
        project.bugb(&["install"]).expect_status(0);
        project.commit(&[("web.py", CALLER)]);
        project.push().expect_stopped();
        assert_eq!(project.stopping()[0]["path"], "lib/shell.py", "{name}");
        project.bugb(&["triage", "--since", "origin/main"]).expect_status(1);
    }
}

#[test]
fn a_blob_that_cannot_be_fetched_is_named_and_analysed_once_it_can_be() {
    let project = origin().clone_with("partial", &["--sparse", "--filter=blob:none"]);
    project.commit(&[("web.py", CALLER)]);
    let (remote, away) = (project.outside("remote.git"), project.outside("away.git"));
    fs::rename(&remote, &away).unwrap();
    project.bugb(&["triage", "--range", "origin/main..HEAD"]).expect_status(0);
    let gap = &project.report("findings.json")["coverage"]["not_analysed"][0];
    assert_eq!((&gap["path"], &gap["reason"]), (&"lib/shell.py".into(), &"missing from the clone".into()));
    fs::rename(&away, &remote).unwrap();
    project.bugb(&["triage", "--range", "origin/main..HEAD"]).expect_status(1);
}

#[test]
fn a_replaced_commit_is_checked_as_it_is_sent() {
    let project = Project::with_init_flags(&["--object-format=sha256"]);
    let safe = project.publish(&[("app.py", SAFE_APP)]);
    project.bugb(&["install"]).expect_status(0);
    project.git(&["replace", &project.commit(&[("app.py", &flawed_app())]), &safe]);
    project.run("git", &["push", "--force", "origin", "main"]).expect_stopped();
}

#[cfg(target_os = "linux")]
#[test]
fn odd_names_links_submodules_and_attributes() {
    use std::os::unix::ffi::OsStrExt;

    let project = Project::published(&[(".gitattributes", "*.py -diff\n")]);
    fs::write(project.root.join(std::ffi::OsStr::from_bytes(b"caf\xe9 \n.py")), flawed_app()).unwrap();
    std::os::unix::fs::symlink("loop.py", project.root.join("loop.py")).unwrap();
    std::os::unix::fs::symlink(".", project.root.join("here")).unwrap();
    project.git(&["add", "-A"]);
    project.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{},module.js", "1".repeat(40))]);
    project.git(&["commit", "-qm", "odd"]);
    project.push().expect_stopped();
    let pushed = project.report("findings.json");
    assert_eq!(pushed["findings"][0]["path"], "caf%E9 \n.py");
    assert_eq!(pushed["coverage"]["not_analysed"][0]["path"], "loop.py");
    assert_eq!(pushed["coverage"]["not_analysed"][1]["path"], "module.js/");
    project.bugb(&["triage"]).expect_status(1);
    assert_eq!(project.report("findings.json")["gate"], pushed["gate"]);
}

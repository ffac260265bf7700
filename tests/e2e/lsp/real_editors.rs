//! The server under real editors. `.ci/clients` installs them and runs these.

use super::two_files;
use crate::console::{GUARDS, console, project};
use crate::packaging::shipped;
use crate::support::Project;

/// Published, but for a guarded path traversal in `console.py`.
fn guarded() -> Project {
    let project = project();
    project.write("console.py", console(""));
    project
}

#[test]
#[ignore = "needs Neovim 0.11"]
fn neovim_with_the_shipped_settings() {
    let project = two_files();
    let [settings, script] = ["editors/neovim", "tests/clients/neovim.lua"].map(|it| shipped(it).display().to_string());
    // An older one would not take `-l` for a script, and would wait for ever.
    project.run("nvim", &["--help"]).expect_text("-l <script>");
    let find_settings = format!("set runtimepath+={settings}");
    project.run("nvim", &["--clean", "--headless", "--cmd", &find_settings, "-l", &script]).expect_status(0);
    let decisions = project.git(&["grep", "--untracked", "-h", "The proxy checks it"]);
    assert!(decisions.starts_with("reason"), "{decisions}");
}

fn in_vs_code(project: &Project, scene: &str) {
    let [script, extension] = ["tests/clients/vscode.mjs", "editors/vscode/bugb.vsix"].map(shipped);
    project.run("node", &[script.to_str().unwrap(), extension.to_str().unwrap(), scene]).expect_status(0);
}

#[test]
#[ignore = "needs code-server, Chromium, Node.js and the packaged extension"]
fn vs_code_proposes_and_accepts_an_entitlement() {
    let project = guarded();
    in_vs_code(&project, "entitlement");
    assert!(project.read("console.py").contains("# @entitles #operator to choose-path"));
    assert_eq!(project.assess_route("POST /export")["disposition"], "by-design");
}

#[test]
#[ignore = "needs code-server, Chromium, Node.js and the packaged extension"]
fn vs_code_starts_for_a_component_shows_guards_and_writes_the_draft() {
    let project = Project::published(&[("guards.py", GUARDS), ("console.py", &console(""))]);
    project.write("Find.svelte", "<script>\nconst words = location.hash;\n</script>\n<p>{@html words}</p>\n");
    in_vs_code(&project, "draft");
    assert!(project.read("guards.py").contains("# @control operator_only"));
    project.bugb_line("model check").expect_status(0).expect_text("0 warnings");
}

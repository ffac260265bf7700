//! The server under real editors. `.ci/clients` installs them and runs these.

use super::two_files;
use crate::console::{console, project};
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

#[test]
#[ignore = "needs code-server, Chromium, Node.js and the packaged extension"]
fn vs_code_proposes_and_accepts_an_entitlement() {
    let project = guarded();
    let [script, extension] = ["tests/clients/vscode.mjs", "editors/vscode/bugb.vsix"].map(shipped);
    project.run("node", &[script.to_str().unwrap(), extension.to_str().unwrap()]).expect_status(0);
    assert!(project.read("console.py").contains("# @entitles #operator to choose-path"));
    assert_eq!(project.assess_route("POST /export")["disposition"], "by-design");
}

//! A throw-away project for the binary to work on.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use serde_json::Value;
use tempfile::TempDir;

pub const BUGB: &str = env!("CARGO_BIN_EXE_bugb");

/// A Flask application with one route and no flaw.
pub const SAFE_APP: &str = "\
import os
from flask import Flask, request

app = Flask(__name__)


@app.get('/health')
def health():
    return 'ok'
";

/// [`SAFE_APP`] with a command injection (CWE-78) at `GET /ping`.
pub fn flawed_app() -> String {
    format!("{SAFE_APP}{}", flawed_route("ping"))
}

/// A route `GET /NAME` with a command injection, to append to [`SAFE_APP`].
pub fn flawed_route(name: &str) -> String {
    format!(
        "\n\n@app.get('/{name}')\ndef {name}():\n    os.system('{name} ' + request.args['{name}_host'])\n    return 'ok'\n"
    )
}

/// A provider's token, put together at run time so that the repository holds none.
pub fn token() -> String {
    ["gh", "p_", "x7Kq2MvR9tLw4ZbN8cYd", "3HfJ6sGa1PeU5oTi"].concat()
}

/// A folder whose commands see none of the user's git settings, and find the binary on `PATH`.
pub struct Project {
    pub root: PathBuf,
    sandbox: Arc<TempDir>,
}

impl Project {
    /// A repository on `main` with no commit, and an empty bare remote named `origin`.
    pub fn new() -> Self {
        Self::with_init_flags(&[])
    }

    pub fn with_init_flags(flags: &[&str]) -> Self {
        let project = Self::folder();
        let remote = project.outside("remote.git");
        let remote = remote.to_str().unwrap();
        project.git(&[&["init", "-q", "--bare", "-b", "main", remote], flags].concat());
        project.git(&[&["init", "-q", "-b", "main"], flags].concat());
        project.git(&["remote", "add", "origin", remote]);
        project
    }

    /// A repository whose `files` are already on the remote, with the hook installed.
    pub fn published(files: &[(&str, &str)]) -> Self {
        let project = Self::new();
        project.publish(files);
        project.bugb(&["install"]).expect_status(0);
        project
    }

    /// A folder that is no repository.
    pub fn folder() -> Self {
        let sandbox = TempDir::new().unwrap();
        let settings = "[user]\nname = Test\nemail = test@example.com\n[maintenance]\nauto = false\n";
        fs::write(sandbox.path().join("gitconfig"), settings).unwrap();
        let root = sandbox.path().canonicalize().unwrap().join("work");
        fs::create_dir(&root).unwrap();
        Self { root, sandbox: Arc::new(sandbox) }
    }

    /// Another folder of the same sandbox, such as a subfolder, a clone or a linked worktree.
    pub fn at(&self, root: PathBuf) -> Self {
        Self { root, sandbox: self.sandbox.clone() }
    }

    /// A clone of the remote beside the project.
    pub fn clone_with(&self, name: &str, flags: &[&str]) -> Self {
        let (url, clone) = (format!("file://{}", self.outside("remote.git").display()), self.outside(name));
        self.git(&[&["clone", "-q", &url, clone.to_str().unwrap()], flags].concat());
        self.at(clone)
    }

    /// A path beside the project, removed with it.
    pub fn outside(&self, name: &str) -> PathBuf {
        self.sandbox.path().canonicalize().unwrap().join(name)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn write_all(&self, files: &[(&str, &str)]) {
        files.iter().for_each(|(path, content)| self.write(path, content));
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap_or_else(|error| panic!("cannot read {path}: {error}"))
    }

    /// Writes `files`, commits everything, and returns the commit's id.
    pub fn commit(&self, files: &[(&str, &str)]) -> String {
        self.write_all(files);
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", "change"]);
        self.git(&["rev-parse", "HEAD"])
    }

    /// Commits `files` and pushes them past the hook.
    pub fn publish(&self, files: &[(&str, &str)]) -> String {
        let id = self.commit(files);
        self.git(&["push", "-q", "--no-verify", "origin", "HEAD"]);
        id
    }

    /// Pushes the current branch through the hook.
    pub fn push(&self) -> Run {
        self.run("git", &["push", "origin", "HEAD"])
    }

    pub fn bugb(&self, arguments: &[&str]) -> Run {
        self.run(BUGB, arguments)
    }

    /// Runs git, which must succeed, and returns its output, trimmed.
    pub fn git(&self, arguments: &[&str]) -> String {
        self.run("git", arguments).expect_status(0).stdout.trim().to_owned()
    }

    pub fn run(&self, program: &str, arguments: &[&str]) -> Run {
        Run::of(self.command(program).args(arguments), "")
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        for (name, _) in std::env::vars_os() {
            let prefixes = ["GIT_", "BUGB_", "PRE_COMMIT", "GITHUB_", "CLICOLOR", "XDG_"];
            if prefixes.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let folders =
            [Path::new(BUGB).parent().unwrap().to_owned()].into_iter().chain(std::env::split_paths(&inherited));
        command
            .current_dir(&self.root)
            .env("PATH", std::env::join_paths(folders).unwrap())
            .env("HOME", self.sandbox.path())
            .env("GIT_CONFIG_GLOBAL", self.outside("gitconfig"))
            .env("GIT_CONFIG_NOSYSTEM", "1");
        command
    }

    /// A JSON file under `report/`, such as `findings.json`.
    pub fn report(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(&format!("report/{name}"))).unwrap()
    }

    /// The findings of the last run.
    pub fn findings(&self) -> Vec<Value> {
        self.all_findings().into_iter().filter(|it| !LESSER.contains(&it["rule"].as_str().unwrap())).collect()
    }

    /// With the lesser ones, which most small applications have in passing.
    pub fn all_findings(&self) -> Vec<Value> {
        self.report("findings.json")["findings"].as_array().unwrap().clone()
    }

    /// The findings that stopped the last run.
    pub fn stopping(&self) -> Vec<Value> {
        let keys = self.report("findings.json")["gate"]["keys"].as_array().unwrap().clone();
        self.findings().into_iter().filter(|finding| keys.contains(&finding["key"])).collect()
    }
}

/// The rules that only whole scans report.
pub const LESSER: [&str; 7] = [
    "file-probing",
    "log-injection",
    "trust-boundary",
    "cleartext-password",
    "weak-password-hash",
    "sensitive-data-exposure",
    "missing-csrf-protection",
];

/// A finished command.
#[derive(Debug)]
pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command, input: &str) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // A command may end without reading its input.
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        let output = child.wait_with_output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { status: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn expect_status(self, status: i32) -> Self {
        assert_eq!(self.status, status, "the command printed:\n{}{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that a push failed because the gate stopped it, and not for an error.
    #[track_caller]
    pub fn expect_stopped(self) -> Self {
        let is_verdict =
            |line: &str| line.contains("finding stops this push") || line.contains("findings stop this push");
        assert!(self.status != 0 && self.stdout.lines().chain(self.stderr.lines()).any(is_verdict), "{self:?}");
        self
    }

    /// Asserts that standard output or standard error holds `text`.
    #[track_caller]
    pub fn expect_text(self, text: &str) -> Self {
        let printed = format!("{}{}", self.stdout, self.stderr);
        assert!(printed.contains(text), "{text:?} is not in:\n{printed}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in:\n{}{}", self.stdout, self.stderr))
    }
}

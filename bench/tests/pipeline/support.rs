//! A folder with a small application's history, and a catalog of its one fix.

use std::fs;
use std::io::{Seek, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

pub const REPO: &str = "repos/Acme+shop/repo";
pub const RUN: &str = "run set.jsonl --repos repos";

pub const VULNERABLE: &str = "import requests\n\n\ndef rates(url):\n    return requests.get(url, verify=False)\n";
const FIXED: &str = "import requests\n\n\ndef rates(url):\n    reply = requests.get(url)\n    return reply\n";

pub struct Bench {
    folder: TempDir,
    /// The ordinary commit that brings in a flaw of its own.
    pub noisy: String,
}

impl Bench {
    pub fn empty() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), noisy: String::new() }
    }

    /// Exactly twenty commits are ordinary. The others are the root, two fixes, and changes to no application source.
    pub fn new() -> Self {
        let mut bench = Self::empty();
        fs::create_dir_all(bench.path(REPO)).unwrap();
        bench.git("init --quiet --initial-branch=main");
        bench.commit("shop/client.py", VULNERABLE, "Start");
        (1..10).for_each(|number| drop(bench.ordinary_commit(number)));
        let fix = bench.commit("shop/client.py", FIXED, "Tidy the client");
        bench.commit("README.md", "A shop.\n", "Describe it");
        bench.commit("tests/test_shop.py", "assert True\n", "Test it");
        bench.commit("shop/page.py", "TITLE = 'Shop'\n", "Mend an XSS");
        bench.noisy = bench.commit("shop/stock.py", &VULNERABLE.replace("rates", "stock"), "Read the stock");
        (10..20).for_each(|number| drop(bench.ordinary_commit(number)));
        let labels = "--advisory CVE-1 --family transport --cwe CWE-295 --entry shop/client.py:4 --framework requests";
        bench.ok(&format!("add set.jsonl --repos repos Acme/shop {fix} {labels}"));
        bench
    }

    /// A repository of these files alone, and its commit.
    pub fn with_files(files: &[(&str, &str)]) -> (Self, String) {
        let bench = Self::empty();
        files.iter().for_each(|(path, content)| bench.write(&format!("{REPO}/{path}"), content));
        bench.git("init --quiet --initial-branch=main");
        let commit = bench.commit("README.md", "A shop.\n", "Start");
        (bench, commit)
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    pub fn write(&self, relative: &str, content: &str) {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), content).unwrap();
    }

    pub fn script(&self, name: &str, body: &str) {
        self.write(name, &format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn case(&self) -> Value {
        serde_json::from_str(self.read("set.jsonl").lines().next().unwrap()).unwrap()
    }

    pub fn edit_case(&self, key: &str, value: impl Into<Value>) {
        let mut case = self.case();
        case[key] = value.into();
        self.write("set.jsonl", &format!("{case}\n"));
    }

    pub fn git(&self, arguments: &str) -> String {
        self.git_in(REPO, arguments)
    }

    pub fn git_in(&self, folder: &str, arguments: &str) -> String {
        let identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
        succeeded(self.command("git", arguments, &identity).current_dir(self.path(folder)).output().unwrap())
    }

    pub fn commit(&self, path: &str, content: &str, message: &str) -> String {
        self.write(&format!("{REPO}/{path}"), content);
        self.git("add --all");
        self.git(&format!("commit --quiet -m '{message}'"));
        self.git("rev-parse HEAD")
    }

    pub fn ordinary_commit(&self, number: usize) -> String {
        self.commit("shop/prices.py", &format!("PRICE = {number}\n"), "Change the price")
    }

    fn command(&self, program: &str, arguments: &str, first: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.folder.path());
        command.args(first).args(shlex::split(arguments).unwrap()).current_dir(self.folder.path());
        command
    }

    pub fn run(&self, arguments: &str, typed: &str) -> Output {
        let program = env!("CARGO_BIN_EXE_bugb-bench");
        assert!(Path::new(program).with_file_name("bugb").exists(), "bugb is not built: use `cargo test --workspace`");
        let mut input = tempfile::tempfile().unwrap();
        input.write_all(typed.as_bytes()).unwrap();
        input.rewind().unwrap();
        self.command(program, arguments, &[]).stdin(input).output().unwrap()
    }

    pub fn shell(&self, script: &str) -> String {
        succeeded(self.command("sh", script, &[]).output().unwrap())
    }

    pub fn ok(&self, arguments: &str) -> String {
        succeeded(self.run(arguments, ""))
    }

    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{arguments} --json"))).unwrap()
    }

    #[track_caller]
    pub fn refuses(&self, arguments: &str, reason: &str) {
        let output = self.run(arguments, "");
        assert_eq!((output.status.code(), &output.stdout[..]), (Some(2), &[][..]), "{output:?}");
        assert_has(&String::from_utf8_lossy(&output.stderr), reason);
    }
}

pub fn succeeded(output: Output) -> String {
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

/// A rate's hits and total.
pub fn counts(rate: &Value) -> [u64; 2] {
    ["hits", "total"].map(|key| rate[key].as_u64().unwrap())
}

/// The script of a bugb that lets every push through.
pub const LETS_ALL_THROUGH: &str =
    r#"mkdir -p report; echo '{"findings": [], "gate": {"blocked": false, "keys": []}}' > report/findings.json"#;

/// The script of a bugb that asks about a line in each of these files, in this order, and stops nothing.
pub fn asks_about(paths: &[&str]) -> String {
    let finding = |path: &&str| {
        serde_json::json!({
            "key": path, "rule": "tls", "cwe": ["CWE-295"], "severity": "high", "path": path, "line": 5, "new": true,
            "verdict": {"status": "matched", "confidence": "medium", "doubt_kind": "untraced", "trace": []},
        })
    };
    let findings: Vec<Value> = paths.iter().map(finding).collect();
    let report = serde_json::json!({"findings": findings, "gate": {"blocked": false, "keys": [], "questions": paths}});
    format!("mkdir -p report; echo '{report}' > report/findings.json")
}

/// A small application with a guard on each of its routes.
pub const FLASK: &str = r#"from flask import Flask, request
from flask_login import login_required

app = Flask(__name__)


@app.get("/search")
@login_required
def search_items():
    wanted = request.args["q"]
    return {"wanted": wanted}


@app.post("/items")
@login_required
def add_item():
    return {"added": True}
"#;

//! The docs, held to the binary: their commands run, their settings load and their links lead somewhere.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::console;
use crate::packaging::shipped;
use crate::support::{Project, Run};

/// Each page's path and text, apart from the rules' pages, which are generated.
fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(shipped("docs")).unwrap().map(|entry| entry.unwrap().path());
    let paths = docs.chain(["README.md", "CONTRIBUTING.md", "CHANGELOG.md"].map(shipped));
    let read = |path: PathBuf| (path.clone(), fs::read_to_string(path).unwrap().replace("\r\n", "\n"));
    paths.filter(|path| path.extension().is_some_and(|it| it == "md")).map(read).collect()
}

fn blocks<'a>(page: &'a str, language: &str) -> impl Iterator<Item = &'a str> {
    page.split("\n```").skip(1).step_by(2).filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

fn prose(page: &str) -> String {
    page.split("\n```").step_by(2).collect()
}

/// What a reader would type, in the page's order.
fn commands(page: &str) -> Vec<String> {
    let typed = |block: &str| -> Vec<String> {
        let prompt = if block.starts_with("console\n") { "$ " } else { "" };
        block.replace("\\\n", "").lines().filter_map(|line| line.strip_prefix(prompt)).map(str::to_owned).collect()
    };
    let shell =
        page.split("\n```").skip(1).step_by(2).filter(|it| it.starts_with("sh\n") || it.starts_with("console\n"));
    shell.flat_map(typed).filter(|line| line.starts_with("bugb ") || line.starts_with("mkdir ")).collect()
}

/// A branch that adds a flaw behind a role's guard, and that finding's hex part.
fn readers_project() -> (Project, String) {
    let project = console::project();
    project.git(&["switch", "-qc", "feature"]);
    project.commit(&[("console.py", &console::console(""))]);
    project.write("results.sarif", project.bugb(&["triage", "--format", "sarif"]).stdout);
    let hex = project.findings()[0]["key"].as_str().unwrap().rsplit('#').next().unwrap().to_owned();
    (project, hex)
}

/// Those that need a server or a client are left to the tests that have one. `walkthrough` runs `engagement.md`.
#[test]
fn the_commands_in_code_blocks_run() {
    let needs_a_peer = Regex::new(r"^bugb (lsp|mcp|verify( [^-]|$))|--judge").unwrap();
    let key = Regex::new(r"\b(KEY|[0-9a-f]{8}|[0-9a-f]{12})\b").unwrap();
    let mut count = 0;
    for (path, page) in pages().iter().filter(|(path, _)| !path.ends_with("engagement.md")) {
        let reader = std::cell::LazyCell::new(readers_project);
        for command in commands(page).iter().filter(|command| !needs_a_peer.is_match(command)) {
            let (project, hex) = &*reader;
            let typed = key.replace_all(command.split(" # ").next().unwrap(), hex);
            let run = |line: &str| Run::of(project.command("sh").args(["-c", line]).env("BASE", "origin/main"), "");
            let mut outcome = run(&typed);
            // At a terminal, bugb would have offered git's user.
            if outcome.status == 2 && outcome.stderr.contains("--by") {
                outcome = run(&format!("{typed} --by Reader"));
            }
            assert!(matches!(outcome.status, 0 | 1), "{}: {command}\n{}", path.display(), outcome.stderr);
            count += 1;
        }
    }
    assert!(count > 20, "only {count} commands were found");
}

#[test]
fn each_command_that_is_mentioned_has_the_flags_that_it_is_given() {
    let (project, mut helps) = (Project::folder(), BTreeMap::new());
    let (span, flag) = (Regex::new(r"`(bugb [^`]+)`").unwrap(), Regex::new(r" (--[a-z-]+)").unwrap());
    for (path, page) in pages() {
        let prose = prose(&page).replace('\n', " ");
        let mentioned = span.captures_iter(&prose).map(|found| found[1].to_owned());
        for command in mentioned.chain(commands(&page)).filter(|command| command.starts_with("bugb ")) {
            let mut help_of = |words: &[&str]| -> Option<String> {
                let ask = || Some(project.bugb(&[&["help"], words].concat())).filter(|run| run.status == 0);
                helps.entry(words.join(" ")).or_insert_with(|| ask().map(|run| run.stdout)).clone()
            };
            let is_word = |word: &&str| word.starts_with(char::is_lowercase);
            let words: Vec<&str> = command.split(' ').skip(1).take_while(is_word).take(2).collect();
            let top = help_of(&words[..words.len().min(1)]);
            let help =
                if top.as_ref().is_some_and(|help| help.contains("\nCommands:")) { help_of(&words) } else { top };
            let help = help.unwrap_or_else(|| panic!("{}: `{command}` is no command", path.display()));
            for found in flag.captures_iter(&command) {
                let mut known = help.split(|letter: char| !letter.is_alphabetic() && letter != '-');
                assert!(known.any(|it| it == &found[1]), "{}: `{command}` has no {}", path.display(), &found[1]);
            }
        }
    }
    assert!(helps.len() > 20, "only {} commands were found", helps.len());
}

#[test]
fn the_examples_of_settings_load() {
    let is_settings = Regex::new(r"(?m)^\[+(gate|triage|verify|judge)\b").unwrap();
    let (project, pages) = (Project::folder(), pages());
    let examples = pages.iter().flat_map(|(_, page)| blocks(page, "toml")).filter(|block| is_settings.is_match(block));
    let load = |settings: &&str| {
        project.write("bugb.toml", settings);
        project.bugb(&["routes"]).expect_status(0);
    };
    assert!(examples.inspect(load).count() > 3);
}

#[test]
fn each_link_leads_to_a_file_and_its_heading() {
    let link = Regex::new(r"\]\(([^)#: ]*)(?:#([^)]+))?\)").unwrap();
    let anchor_of = |line: &str| {
        let heading = line.strip_prefix('#')?.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        Some(heading.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), ""))
    };
    let has_heading = |file: &Path, anchor: &str| {
        prose(&fs::read_to_string(file).unwrap()).lines().filter_map(anchor_of).any(|it| it == anchor)
    };
    let mut broken = Vec::new();
    for (path, page) in pages() {
        let outside_code: String = prose(&page).split('`').step_by(2).collect();
        for found in link.captures_iter(&outside_code) {
            let file = if found[1].is_empty() { path.clone() } else { path.with_file_name(&found[1]) };
            if !file.exists() || found.get(2).is_some_and(|anchor| !has_heading(&file, anchor.as_str())) {
                broken.push(format!("{}: {}", path.display(), &found[0]));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

#[test]
fn the_readme_shows_what_a_stopped_push_prints() {
    let app = "from flask import Flask, request\nfrom store import find_products\n\napp = Flask(__name__)\n";
    let route = "\n@app.get(\"/search\")\ndef search():\n    return find_products(request.args[\"name\"])\n";
    let store = "import sqlite3\n\ndef find_products(name):\n    db = sqlite3.connect(\"shop.db\")\n    \
                 return db.execute(f\"SELECT * FROM products WHERE name = '{name}'\").fetchall()\n";
    let project = Project::published(&[("app.py", app), ("store.py", store)]);
    project.commit(&[("app.py", &format!("{app}{route}"))]);
    let readme = fs::read_to_string(shipped("README.md")).unwrap().replace("\r\n", "\n");
    let shown = blocks(&readme, "console").next().unwrap().lines().skip(1);
    shown.fold(project.push().expect_stopped(), |push, line| push.expect_text(line.trim_matches([' ', '|', '…'])));
}

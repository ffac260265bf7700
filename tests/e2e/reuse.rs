//! An entry point is run again when something that it read has changed, and only then.

use std::fs;
use std::path::Path;

use sha2::{Digest, Sha256};
use xxhash_rust::xxh3::xxh3_64;

use crate::support::{BUGB, Project, Run, flawed_app, token};

fn triage(project: &Project, more: &[&str]) -> Run {
    let run = project.bugb(&[&["triage", "--all", "--timings"], more].concat());
    assert!(run.status < 2, "{run:?}");
    run
}

/// Makes every run, and fails if one differs from what the cache in `folder` holds for it.
fn checked(project: &Project, folder: &Path) -> Run {
    let mut command = project.command(BUGB);
    Run::of(command.args(["triage", "--timings"]).env("BUGB_CHECK_CACHE", "1").env("BUGB_CACHE_DIR", folder), "")
}

/// How many runs the last analysis reused, and how many it had.
pub fn reused(run: &Run) -> (usize, usize) {
    let Some(line) = run.stderr.lines().rfind(|line| line.starts_with("Reused ")) else { return (0, 0) };
    assert!(!line.contains("cannot be stored"), "a run makes a read that is not tracked: {line}");
    let words: Vec<_> = line.split(' ').collect();
    (words[1].parse().unwrap(), words[3].parse().unwrap())
}

fn picker() -> impl FnMut(usize) -> usize {
    let mut draws = (0u32..).map(|draw| Sha256::digest(draw.to_le_bytes()));
    move |count| draws.next().map(|bytes| usize::from(u16::from_le_bytes([bytes[0], bytes[1]]))).unwrap() % count
}

/// Two applications. `«a¦b»` is a choice, and a file that comes out empty does not exist.
const APPLICATIONS: [(&str, &str); 18] = [
    (
        "web/package.json",
        r#"{"version": "1.«0¦1».0", "scripts": {"start": "node ."}, "dependencies": {"express": "«4¦5»", "ejs": "3"}}"#,
    ),
    (
        "web/server.js",
        "const express = require('express');
const { login, admin, tidy } = require('./middleware');
const app = express();
«¦app.use(tidy);
»app.use('/notes', «login, ¦¦admin, »require('./notes'));
app.use('/tools', require('./tools'));
app.get('/health', (req, res) => res.send('ok'));
app.use((error, req, res, next) => res.send(«'sorry'¦'<p>' + error.message + '</p>'»));
",
    ),
    (
        "web/middleware.js",
        "«¦// A comment that moves every line.
»const { ROLE } = require('./constants');
exports.login = (req, res, next) => {
  «if (!req.user) return res.sendStatus(401);¦»
  next();
};
exports.admin = (req, res, next) => (req.user.role «===¦!==» ROLE ? next() : res.sendStatus(403));
exports.tidy = (req, res, next) => (/^«[a-z]+¦.*»$/.test(req.query.line) ? next() : res.sendStatus(400));
",
    ),
    (
        "web/constants.js",
        "module.exports = { ROLE: '«admin¦editor»', ORIGIN: '«https://api.example.com/¦https://»', PATTERN: /^«[a-z]+¦.+»$/ };\n",
    ),
    ("web/state.js", "«¦const unused = {};\n»module.exports = { queue: [], other: [] };\n"),
    (
        "web/notes.js",
        "const router = require('express').Router();
const state = require('./state');
router.post('/', (req, res) => {
  state.«queue¦other».push(«req.body.line¦'date'»);
  res.end();
});
router.get('/page', (req, res) => res.render('page.ejs', { title: req.query.title }));
router.get('/fail', (req, res) => {
  throw new Error(req.query.why);
});
module.exports = router;
",
    ),
    (
        "web/tools.js",
        "const router = require('express').Router();
const { exec } = require('child_process');
const constants = require('./constants');
const { queue } = require('./state');
router.get('/fetch', (req, res) => fetch(constants.ORIGIN + req.query.to));
router.get('/word', (req, res) => constants.PATTERN.test(req.query.word) && exec(req.query.word));
router.get('/next', (req, res) => exec(queue.pop()));
router.get('/late', (req, res) => require('./runner').run(req.query.line));
router.get('/guess', (req, res) => req.app.anything.launchProgram(req.query.line));
module.exports = router;
",
    ),
    (
        "web/runner.js",
        "«¦exports.run = (line) => require('child_process').exec(line);\n¦exports.run = (line) => line;\n»",
    ),
    ("web/runner/index.js", "«exports.run = (line) => eval(line);\n¦»"),
    ("web/namesake.js", "«¦exports.launchProgram = function launchProgram(line) { eval(line); };\n»"),
    ("web/views/page.ejs", "«<h1><%= title %></h1>¦<h1><%- title %></h1>¦»"),
    (
        "api/app.py",
        "import os
from flask import Flask, render_template, request
import config
from guards import staff_only
from «shell¦safe» import Runner
app = Flask(__name__)
@app.post('/run')
«@staff_only
¦»def run():
    return Runner().start(request.form['line'])
@app.get('/mode')
def mode():
    if request.args['mode'] in config.MODES:
        os.system(request.args['mode'])
@app.get('/hello')
def hello():
    return render_template('hello.html', name=request.args['name'])
@app.get('/late')
def late():
    import plugin
    plugin.apply(request.args['line'])
",
    ),
    ("api/config.py", "import os\nMODES = «['fast', 'slow']¦os.environ['MODES']»\n"),
    (
        "api/guards.py",
        "from flask import abort, session
def staff_only(view):
    def wrapper():
        if «session['role'] != 'staff'¦not session.get('user_id')¦False»:
            abort(403)
        return view()
    return wrapper
",
    ),
    (
        "api/shell.py",
        "import os, shlex
«¦def earlier(): ...
»class Base:
    def start(self, line):
        os.system(self.prepared(line))
    def prepared(self, line):
        return line
class Runner(Base):
    «pass¦def prepared(self, line): return 'ls ' + shlex.quote(line)»
",
    ),
    ("api/safe.py", "class Runner:\n    def start(self, line):\n        return len(line)\n"),
    ("api/plugin.py", "«¦def apply(line):\n    eval(line)\n»"),
    ("api/templates/hello.html", "<p>{{ name«¦ | safe» }}</p>\n"),
];

/// Each choice's alternatives, and the fixed text between them as choices of one.
fn parts(text: &str) -> Vec<Vec<&str>> {
    text.split(['«', '»']).map(|part| part.split('¦').collect()).collect()
}

#[test]
fn edits_of_middleware_guards_constants_state_templates_and_imports_give_what_no_cache_gives() {
    let project = Project::new();
    let files: Vec<_> = APPLICATIONS.iter().map(|(path, text)| (*path, parts(text))).collect();
    let mut chosen: Vec<Vec<usize>> = files.iter().map(|(_, parts)| vec![0; parts.len()]).collect();
    let write = |file: usize, chosen: &[usize]| {
        let (path, parts) = &files[file];
        let text: String = parts.iter().zip(chosen).map(|(part, at)| part[at % part.len()]).collect();
        if text.is_empty() { drop(fs::remove_file(project.root.join(path))) } else { project.write(path, text) }
    };
    (0..files.len()).for_each(|file| write(file, &chosen[file]));
    project.commit(&[]);
    let choices = files.iter().enumerate().flat_map(|(file, (_, parts))| (0..parts.len()).map(move |at| (file, at)));
    let choices: Vec<_> = choices.filter(|(file, at)| files[*file].1[*at].len() > 1).collect();
    let (mut pick, mut answers, mut totals) = (picker(), std::collections::BTreeSet::new(), (0, 0));
    // Each choice is changed once by itself, and then some are changed together.
    let mut steps: Vec<_> = choices.iter().map(|choice| vec![*choice]).collect();
    steps.extend((0..10).map(|_| (0..=pick(3)).map(|_| choices[pick(choices.len())]).collect()));
    for (step, edits) in steps.into_iter().enumerate() {
        for (file, at) in edits {
            chosen[file][at] += 1;
            write(file, &chosen[file]);
        }
        project.commit(&[]);
        let reports = |run: Run| {
            (run.status, run.stdout, project.read("report/findings.json"), project.read("report/triage.json"))
        };
        let run = triage(&project, &["--range", "HEAD~..HEAD"]);
        totals = (totals.0 + reused(&run).0, totals.1 + reused(&run).1);
        let cached = reports(run);
        assert_eq!(cached, reports(triage(&project, &["--range", "HEAD~..HEAD", "--no-cache"])), "step {step}");
        answers.insert(project.findings().iter().map(|finding| finding["key"].to_string()).collect::<Vec<_>>());
    }
    assert!(answers.len() > 12, "the edits must change the findings, and gave {} answers", answers.len());
    assert!(totals.0 * 2 > totals.1, "most runs must be reused, and {totals:?} were");
}

/// This is what notices a run that reads something without noting it, in any feature that has a fixture.
#[test]
fn every_run_of_the_fixtures_that_seems_to_hold_equals_a_new_one() {
    let (project, mut pick) = (Project::folder(), picker());
    let (fixtures, cache) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/flows"), project.outside("cache"));
    let mut files = Vec::new();
    for entry in ignore::WalkBuilder::new(&fixtures).sort_by_file_name(Ord::cmp).build().map(Result::unwrap) {
        if let Some(text) = fs::read_to_string(entry.path()).ok().filter(|_| entry.file_name() != "findings.snap") {
            let path = entry.path().strip_prefix(&fixtures).unwrap().to_str().unwrap().to_owned();
            project.write(&path, &text);
            files.push((path, text));
        }
    }
    assert_eq!(reused(&checked(&project, &cache)).0, 0);
    project.write("unrelated/notes.py", "def unrelated(): ...\n");
    let (held, all) = reused(&checked(&project, &cache).expect_status(1));
    assert!(held * 10 > all * 9 && all > 400, "{held} of {all} runs hold after a change that none reads");
    for _ in 0..4 {
        // A line is emptied, which moves no other, so that only what it did has changed.
        for _ in 0..files.len() / 4 {
            let (path, text) = &files[pick(files.len())];
            let mut lines: Vec<_> = text.split('\n').collect();
            let at = pick(lines.len());
            lines[at] = "";
            project.write(path, lines.join("\n"));
        }
        let (held, all) = reused(&checked(&project, &cache).expect_status(1));
        assert!(held > all / 4 && held < all, "{held} of {all}");
    }
}

#[test]
fn an_edit_reruns_the_routes_that_reach_it_and_no_others() {
    let routes: String =
        (0..6).map(|n| format!("@app.get('/{n}')\ndef r{n}():\n    return work.f{n}(request.args['a'])\n")).collect();
    let app = format!("import work\nfrom flask import Flask, request\napp = Flask(__name__)\n{routes}");
    let work: String = (0..6).map(|n| format!("def f{n}(a):\n    return len(a)\n")).collect();
    let project = Project::new();
    project.commit(&[("app.py", &app), ("work.py", &work)]);
    assert_eq!(reused(&triage(&project, &[])), (0, 6));
    project.commit(&[("work.py", &work.replace("f2(a):\n    return len", "f2(a):\n    return eval"))]);
    assert_eq!(reused(&triage(&project, &[]).expect_status(1)), (5, 6));
    // It loads before the others, and so gives each of their objects another position.
    project.commit(&[("about.py", "TABLE = {'a': [1], 'b': [2]}\nclass About: ...\n")]);
    assert_eq!(reused(&triage(&project, &[]).expect_status(1)), (6, 6));
    project.commit(&[("about.py", "")]);
    assert_eq!(reused(&triage(&project, &["--policy-from", "HEAD~"])).0, 0);
}

#[test]
fn the_check_of_the_cache_fails_on_a_stored_run_that_is_wrong() {
    let project = Project::folder();
    let cache = project.outside("cache");
    project.write("app.py", flawed_app());
    checked(&project, &cache).expect_status(1);
    let mut paths = fs::read_dir(&cache).unwrap().map(|entry| entry.unwrap().path());
    let path = paths.find(|path| path.extension().is_some_and(|end| end == "bugb-latest")).unwrap();
    let mut bytes = fs::read(&path).unwrap();
    let at = memchr::memmem::find(&bytes, b"/ping").unwrap();
    bytes[at..at + 5].copy_from_slice(b"/pong");
    // The value is followed by its entry, which ends in its checksum, and then by the length and checksum of that.
    let (value, end) = (bytes.len() - 48, bytes.len());
    for (covered, checksum) in [(0..value, value + 24), (value..value + 32, end - 8)] {
        let sum = xxh3_64(&bytes[covered]).to_le_bytes();
        bytes[checksum..checksum + 8].copy_from_slice(&sum);
    }
    fs::write(path, bytes).unwrap();
    project.write("other.py", "");
    checked(&project, &cache).expect_status(2).expect_text("the cache would have given another result for GET /ping");
}

#[test]
fn a_run_that_quotes_a_secret_is_not_stored() {
    let route = format!(
        "\n@app.get('/call')\ndef call():\n    os.system('curl -H \"Authorization: {}\" ' + request.args['to'])\n",
        token()
    );
    let project = Project::new();
    project.commit(&[("app.py", &(flawed_app() + &route))]);
    triage(&project, &[]);
    project.commit(&[("other.py", "")]);
    assert_eq!(reused(&triage(&project, &[])), (2, 3));
    for entry in fs::read_dir(project.root.join(".git/bugb/cache")).unwrap() {
        assert!(!String::from_utf8_lossy(&fs::read(entry.unwrap().path()).unwrap()).contains(&token()));
    }
}

#[test]
fn a_route_runs_again_for_its_token_only_if_a_claim_reaches_a_sink() {
    let app = "import os, jwt
from flask import Flask, request
app = Flask(__name__)
def claims():
    return jwt.decode(request.headers['Token'], os.environ['KEY'], algorithms=['HS256'])
@app.post('/sign')
def sign():
    return jwt.encode({'name': request.form['name']}, os.environ['KEY'])
@app.get('/count')
def count():
    return {'letters': len(claims()['name'])}
@app.get('/greet')
def greet():
    os.system('greet ' + claims()['name'])
";
    let project = Project::new();
    project.commit(&[("app.py", app)]);
    let run = triage(&project, &[]).expect_status(1);
    assert!(run.stdout.contains("command-injection"), "{run:?}");
    assert_eq!(reused(&run), (0, 4), "three routes, and one of them again");
}

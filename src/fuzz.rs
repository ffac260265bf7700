//! Entry points for `fuzz/run`. To fuzz another parser, add a row to [`TARGETS`] and a folder to `fuzz/seeds/`.

use std::sync::LazyLock;

use crate::config::Settings;
use crate::pipeline::{Options, Pipeline, Request};
use crate::proof::evidence::{Log, Redactor};
use crate::proof::scope::{self, Target as Address};
use crate::proof::{clock, local::Local, route};
use crate::repo::{Key, RefUpdate, Store, Workspace};
use crate::rules::Rules;
use crate::syntax::facts::{Comment, Dialect, FileFacts};
use crate::syntax::{self, ir::Span};
use crate::threats::{self, Citation, FileModel, ThreatModel};
use crate::triage::{decision::Decision, ledger::Ledger};

type Target = fn(&[u8]);

const TARGETS: [(&str, Target); 6] = [
    ("annotations", annotations),
    ("imports", imports),
    ("markup", markup),
    ("project", project),
    ("small", small),
    ("source", source),
];

/// The parsers that share the `small` target. An input's first line names the one that reads the rest.
const SMALL: [(&str, Target); 6] = [
    ("evidence", evidence),
    ("messages", messages),
    ("pack", pack),
    ("records", records),
    ("scope", scope_file),
    ("settings", settings),
];

#[cfg(fuzzing)]
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    static CHOSEN: LazyLock<Target> = LazyLock::new(|| {
        let name = std::env::var("FUZZ_TARGET").unwrap_or_default();
        TARGETS.iter().find(|(known, _)| *known == name).expect("FUZZ_TARGET names no target").1
    });
    CHOSEN(bytes);
});

/// One file type for each way in which comments and strings are told apart.
const FILES: [&str; 10] = ["a.gal", "a.go", "a.rs", "a.sh", "a.yml", "a.sql", "a.lua", "a.html", "a.bat", "a.java"];

pub fn annotations(bytes: &[u8]) {
    let text = syntax::decode(bytes);
    let as_comment = |docstring| {
        let span = Span { line: 1, ..Span::default() };
        let comment = Comment { text: text.clone(), span, docstring, trailing: false, subject: None };
        FileModel::of_source(&FileFacts { comments: vec![comment], ..FileFacts::default() })
    };
    let as_files = FILES.map(|path| (path.to_owned(), FileModel::of_text(path, &text)));
    let as_comments = [("a.py".to_owned(), as_comment(true)), ("a.js".to_owned(), as_comment(false))];
    let model = ThreatModel::new(as_files.into_iter().chain(as_comments));

    let lines: Vec<&str> = text.split('\n').collect();
    for located in &model.annotations {
        let span = located.annotation.span;
        assert!(lines[span.line as usize - 1][span.column as usize..].starts_with('@'), "{located:?}");
        assert!(lines[span.end_line as usize - 1].is_char_boundary(span.end_column as usize), "{located:?}");
        let again = FileModel::of_text("a.gal", &threats::written(located.claim(), None));
        assert_eq!(again.annotations.first().map(|annotation| &annotation.claim), Some(located.claim()));
        Citation::first_in(located.text());
    }
    model.check();
    threats::summary::lines(&model, |_| Vec::new());
    threats::mermaid::diagram(&model);
    assert_eq!(threats::json::document(&model, "", [])["annotations_parsed"], model.annotations.len());
    assert_eq!(threats::diff::changes(&model, &model), []);
}

fn small(bytes: &[u8]) {
    for (name, parser) in SMALL {
        if let Some([b'\n', rest @ ..]) = bytes.strip_prefix(name.as_bytes()) {
            parser(rest);
        }
    }
}

/// Whatever is read can be written, and read again.
fn records(bytes: &[u8]) {
    let text = syntax::decode(bytes);
    if let Ok(ledger) = Ledger::parse(&text) {
        assert_eq!(Ledger::parse(&ledger.to_json()).unwrap().proposals.len(), ledger.proposals.len());
    }
    if let Ok(decision) = Decision::parse("a.toml", &text) {
        assert_eq!(Decision::parse("a.toml", &decision.to_toml()).unwrap().to_string(), decision.to_string());
    }
}

fn evidence(bytes: &[u8]) {
    let folder = folder_with([("evidence/log.jsonl", bytes)]);
    let _ = Log::open(&Local::at(folder.path())).and_then(|mut log| log.verify());
}

fn pack(bytes: &[u8]) {
    let folder = folder_with([(concat!(env!("BUGB_ENGINE"), "-0.bugb-cache"), bytes)]);
    Store::open(folder.path().to_owned()).get(Key::of(&[]));
}

fn settings(bytes: &[u8]) {
    let _ = Settings::parse(&syntax::decode(bytes));
}

fn scope_file(bytes: &[u8]) {
    let _ = scope::documented_exclusions(bytes);
    let Ok(scope) = scope::parse(bytes, None) else { return };
    for excluded in scope.out_of_scope.iter().filter_map(scope::Entry::example) {
        assert!(scope.check_target(&excluded).is_err(), "{excluded:?}");
    }
}

fn imports(bytes: &[u8]) {
    let folder = folder_with([("scan", bytes)]);
    let mut batch = crate::proof::imports::Batch::new().unwrap();
    let _ = crate::proof::imports::read(&folder.path().join("scan"), folder.path(), clock::now(), &mut batch);
}

/// What other programs send, and the texts that a probe's request is made of.
fn messages(mut bytes: &[u8]) {
    let text = syntax::decode(bytes);
    while crate::lsp::transport::read(&mut bytes).unwrap().is_some() {}
    let _ = RefUpdate::parse_all(&text);
    let _ = Address::parse(&text).map(|address| address.lenient_segments());
    Redactor::default().all(&text);
    for parameter in route::parameters(&text) {
        route::collection(&text, parameter);
    }
    if let Some(path) = route::fill(&text, |_| "1".to_owned()) {
        assert!(path.starts_with('/') && !path.starts_with("//"), "{path} would name another host");
    }
}

/// The whole pipeline, on the files that form feeds part the input into.
fn project(bytes: &[u8]) {
    const PATHS: [&str; 10] = [
        "app.py",
        "app.ts",
        "package.json",
        "tsconfig.json",
        "schema.prisma",
        "templates/a.html",
        ".gitattributes",
        ".bugb/models/a.toml",
        ".bugb/rules/a.toml",
        ".bugb/rules/a.python.scm",
    ];
    let folder = folder_with(PATHS.into_iter().zip(bytes.split(|byte| *byte == b'\x0c')));
    let pipeline = Pipeline::new(Workspace::open(folder.path()).unwrap(), Options { cache: false, progress: false });
    match pipeline.run(&Request::default()) {
        Ok(outcome) => assert_eq!(outcome.assessments.len(), outcome.tip.findings.len()),
        Err(error) => assert!(format!("{error:#}").contains(".bugb/"), "only a faulty rule ends a run: {error:#}"),
    }
}

fn folder_with<'a>(files: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(path, bytes)).unwrap();
    }
    folder
}

fn source(bytes: &[u8]) {
    static RULES: LazyLock<Rules> = LazyLock::new(|| Rules::load(&[]).unwrap());
    syntax::secrets::find(&syntax::decode(bytes));
    for dialect in [Dialect::Python, Dialect::JavaScript, Dialect::TypeScript, Dialect::Tsx] {
        let Ok(facts) = syntax::read_facts(bytes, dialect, &RULES) else { continue };
        facts.functions.iter().for_each(|function| _ = function.body());
        FileModel::of_source(&facts);
    }
}

/// Each template language and kind of component. No place may lie outside the file.
fn markup(bytes: &[u8]) {
    use Dialect::*;
    static RULES: LazyLock<Rules> = LazyLock::new(|| Rules::load(&[]).unwrap());
    let text = syntax::decode(bytes);
    let lines = syntax::Lines::of(&text);
    for dialect in [Html, Jinja, Ejs, Pug, Handlebars, Vue, Svelte, Astro] {
        let Ok(facts) = syntax::read_facts(bytes, dialect, &RULES) else { continue };
        facts.functions.iter().for_each(|function| _ = function.body());
        let mut spans = facts.functions.iter().map(|function| &function.header.span).chain(&facts.broken);
        assert!(spans.all(|span| lines.text(*span).is_some()), "{dialect:?}");
        FileModel::of_source(&facts);
    }
}

#[test]
fn every_target_takes_its_seeds() {
    for (name, target) in TARGETS {
        let seeds = std::fs::read_dir(format!("{}/fuzz/seeds/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let taken = seeds.map(|seed| target(&std::fs::read(seed.unwrap().path()).unwrap())).count();
        assert!(taken > 0, "{name} has no seeds");
    }
}

//! Entry points for `fuzz/run`. To fuzz another parser, add a row to [`TARGETS`] and a folder to `fuzz/seeds/`.

use std::sync::LazyLock;

use crate::config::Settings;
use crate::model::{self, Citation, FileModel, ThreatModel};
use crate::rules::Rules;
use crate::syntax::facts::{Comment, Dialect, FileFacts};
use crate::syntax::{self, ir::Span};
use crate::triage::{decision::Decision, ledger::Ledger};

type Target = fn(&[u8]);

const TARGETS: [(&str, Target); 4] =
    [("annotations", annotations), ("records", records), ("settings", settings), ("source", source)];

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
        let again = FileModel::of_text("a.gal", &model::written(located.claim(), None));
        assert_eq!(again.annotations.first().map(|annotation| &annotation.claim), Some(located.claim()));
        Citation::first_in(located.text());
    }
    model.check();
    model::summary::lines(&model);
    model::mermaid::diagram(&model);
    assert_eq!(model::json::document(&model, "", [])["annotations_parsed"], model.annotations.len());
    assert_eq!(model::diff::changes(&model, &model), []);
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

fn settings(bytes: &[u8]) {
    let _ = Settings::parse(&syntax::decode(bytes));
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

#[test]
fn every_target_takes_its_seeds() {
    for (name, target) in TARGETS {
        let seeds = std::fs::read_dir(format!("{}/fuzz/seeds/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let taken = seeds.map(|seed| target(&std::fs::read(seed.unwrap().path()).unwrap())).count();
        assert!(taken > 0, "{name} has no seeds");
    }
}

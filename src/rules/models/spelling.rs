//! Reads a project's own model file. It takes the spellings that people try first, and refuses what would do nothing.

use std::ops::Range;

use anyhow::{Result, anyhow, bail};
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeArray, DeTable, DeValue, Deserializer};

use super::ModelFile;
use super::names::Pattern;
use super::selector::Selector;

/// The tables whose rows can name one of the project's own functions.
pub const TEACHING: [&str; 6] = ["guard", "identity", "check", "flow", "sink", "source"];

const SYNONYMS: [(&str, &str); 12] = [
    ("guards", "guard"),
    ("identities", "identity"),
    ("checks", "check"),
    ("validators", "check"),
    ("flows", "flow"),
    ("sanitiser", "flow"),
    ("sanitisers", "flow"),
    ("sanitizer", "flow"),
    ("sanitizers", "flow"),
    ("sinks", "sink"),
    ("sources", "source"),
    ("aliases", "alias"),
];

/// A row of a project's own model, as its author wrote it.
#[derive(Clone)]
pub struct OwnRow {
    pub line: usize,
    pub table: String,
    pub names: Vec<(String, Pattern)>,
    pub arg: Option<Selector>,
    /// Its keys and values, whatever their layout.
    pub wording: String,
}

impl OwnRow {
    pub fn can_teach(&self) -> bool {
        TEACHING.contains(&self.table.as_str())
    }

    /// Whether it can take a finding away.
    pub fn quietens(&self) -> bool {
        matches!(self.table.as_str(), "guard" | "identity" | "check" | "flow" | "type" | "validator")
    }
}

pub(super) fn read(text: &str) -> Result<(ModelFile, Vec<OwnRow>)> {
    let mut file = DeTable::parse(text)?;
    let mut rows = Vec::new();
    for (key, mut value) in std::mem::take(file.get_mut()) {
        let written = key.get_ref().to_string();
        if written == "language" {
            respell_language(value.get_mut());
        }
        let name = SYNONYMS.iter().find(|(other, _)| *other == written).map_or(written.as_str(), |(_, name)| name);
        let tables = match value.get_ref() {
            DeValue::Table(_) if TEACHING.contains(&name) => vec![value.clone()],
            DeValue::Array(items) if !items.is_empty() && items.iter().all(|it| it.get_ref().is_table()) => {
                items.to_vec()
            }
            DeValue::Array(items) if TEACHING.contains(&name) && !items.is_empty() => {
                let line = line_at(text, key.span().start);
                bail!("line {line}: each row is a table, as in {name} = [{{ name = [\"app/auth.py:function\"], … }}]");
            }
            _ => {
                file.get_mut().insert(key, value);
                continue;
            }
        };
        for mut table in tables {
            let span = table.span();
            let DeValue::Table(keys) = table.get_mut() else { continue };
            let line = line_at(text, span.start);
            let row = Draft { keys, span }.respelled(name, line, text).map_err(|why| anyhow!("line {line}: {why}"))?;
            let key = Spanned::new(key.span(), row.table.clone().into());
            let all = file.get_mut().entry(key).or_insert(Spanned::new(value.span(), DeValue::Array(DeArray::new())));
            if let DeValue::Array(all) = all.get_mut() {
                all.push(table);
            }
            rows.push(row);
        }
    }
    if !file.get_ref().contains_key("language") {
        let Some(language) = language_of(&rows) else {
            bail!("line 1: say which language it is for, with language = \"python\" or \"javascript\"");
        };
        Draft { keys: file.get_mut(), span: 0..0 }.put("language", text_value(language));
    }
    rows.sort_by_key(|row| row.line);
    let model = ModelFile::deserialize(Deserializer::from(file)).map_err(|mut error| {
        error.set_input(Some(text));
        error
    })?;
    Ok((model, rows))
}

fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
}

fn text_value(text: &str) -> DeValue<'static> {
    DeValue::String(text.to_owned().into())
}

fn respell_language(value: &mut DeValue) {
    match value.as_str().map(str::to_ascii_lowercase).as_deref() {
        Some("python" | "py") => *value = text_value("python"),
        Some("javascript" | "js" | "typescript" | "ts") => *value = text_value("javascript"),
        _ => {}
    }
}

/// The one language of the files that the rows name.
fn language_of(rows: &[OwnRow]) -> Option<&'static str> {
    let files = rows.iter().flat_map(|row| &row.names).filter_map(|(name, _)| Some(name.rsplit_once(':')?.0));
    let mut languages = files.filter_map(language_of_file);
    languages.next().filter(|first| languages.all(|other| other == *first))
}

fn names_file(name: &str) -> bool {
    name.rsplit_once(':').is_some_and(|(file, _)| language_of_file(file).is_some())
}

fn language_of_file(path: &str) -> Option<&'static str> {
    match path.rsplit_once('.')?.1 {
        "py" => Some("python"),
        "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => Some("javascript"),
        _ => None,
    }
}

/// `app/auth.py:staff_only` for `./app/auth.py::staff_only` and the like. A script by itself is its default export.
fn plain_name(written: &str) -> String {
    let name = written.trim().trim_start_matches("node:").replace('\\', "/").replace("::", ":");
    let mut name = name.as_str();
    let starts = ["./", "../", "@/", "~/", "/"];
    let is_local = starts.iter().any(|start| name.starts_with(start));
    while let Some(rest) = starts.iter().find_map(|start| name.strip_prefix(start)) {
        name = rest;
    }
    match name.rsplit_once('#').filter(|(file, _)| !file.is_empty() && !file.ends_with('.')) {
        Some((file, function)) => format!("{file}:{function}"),
        None if !name.contains('/') && !is_local => name.trim_start_matches('@').to_owned(),
        None if !name.starts_with('@') && language_of_file(name) == Some("javascript") => format!("{name}:default"),
        None => name.to_owned(),
    }
}

/// One row's keys, while they are put into the form that the built-in files have.
struct Draft<'d, 'i> {
    keys: &'d mut DeTable<'i>,
    span: Range<usize>,
}

impl<'i> Draft<'_, 'i> {
    fn has(&self, key: &str) -> bool {
        self.keys.contains_key(key)
    }

    fn text(&self, key: &str) -> Option<String> {
        self.keys.get(key)?.get_ref().as_str().map(str::to_owned)
    }

    fn put(&mut self, key: &'static str, value: DeValue<'i>) {
        let span = self.keys.get(key).map_or(self.span.clone(), Spanned::span);
        self.keys.insert(Spanned::new(span.clone(), key.into()), Spanned::new(span, value));
    }

    fn put_if_missing(&mut self, key: &'static str, text: &str) {
        if !self.has(key) {
            self.put(key, text_value(text));
        }
    }

    fn put_list(&mut self, key: &'static str, texts: &[String]) {
        let items = texts.iter().map(|text| Spanned::new(self.span.clone(), text_value(text)));
        self.put(key, DeValue::Array(items.collect()));
    }

    fn rename(&mut self, old: &str, new: &'static str) {
        if !self.has(new)
            && let Some(value) = self.keys.remove(old)
        {
            self.keys.insert(Spanned::new(value.span(), new.into()), value);
        }
    }

    /// A text by itself is a list of one. `None` for any other value, which the row's own type refuses.
    fn list(&self, key: &str) -> Option<Vec<String>> {
        match self.keys.get(key)?.get_ref() {
            DeValue::Array(items) => items.iter().map(|item| item.get_ref().as_str().map(str::to_owned)).collect(),
            value => Some(vec![value.as_str()?.to_owned()]),
        }
    }

    fn respelled(mut self, table: &str, line: usize, text: &str) -> Result<OwnRow> {
        let mut wording: Vec<_> = self.keys.iter().map(|(key, it)| format!("{key}={}", &text[it.span()])).collect();
        wording.sort();
        let wording = wording.join(";").split_whitespace().collect();
        // The table `validator` is for the steps of a middleware, which have no argument.
        let is_function = ["file", "function", "arg", "on"].iter().any(|key| self.has(key))
            || self.list("name").is_some_and(|names| names.iter().any(|name| names_file(&plain_name(name))));
        let table = if table == "validator" && is_function { "check" } else { table };
        let can_teach = TEACHING.contains(&table);
        if can_teach {
            self.rename("function", "name");
            ["path", "module"].into_iter().for_each(|key| self.rename(key, "file"));
        }
        let file = self.text("file").filter(|_| can_teach).inspect(|_| _ = self.keys.remove("file"));
        let in_file = |name: String| plain_name(&file.as_ref().map_or(name.clone(), |file| format!("{file}:{name}")));
        let names: Vec<String> = self.list("name").unwrap_or_default().into_iter().map(in_file).collect();
        if can_teach && names.is_empty() {
            bail!("the row needs the name of a function, as in name = [\"app/auth.py:function\"]");
        }
        if let Some(name) = names.iter().find(|name| !can_teach && names_file(name)) {
            bail!("`{name}` is a function of the project, and only these tables can name one: {}", TEACHING.join(", "));
        }
        if !names.is_empty() {
            // A function that is named as the caller or an input stands for its result too.
            let gives = matches!(table, "identity" | "source");
            let called = names.iter().filter(|name| gives && !name.ends_with(')')).map(|name| format!("{name}()"));
            self.put_list("name", &names.iter().cloned().chain(called).collect::<Vec<_>>());
        }
        if can_teach {
            self.complete(table, &names[0])?;
        }
        let pattern = |name: String| Ok((name.clone(), Pattern::try_from(name).map_err(anyhow::Error::msg)?));
        let names = names.into_iter().map(pattern).collect::<Result<_>>()?;
        let arg = self.text("arg").and_then(|arg| Selector::try_from(arg).ok());
        Ok(OwnRow { line, table: table.to_owned(), names, arg, wording })
    }

    /// Fills in what goes without saying.
    fn complete(&mut self, table: &str, name: &str) -> Result<()> {
        if let Some(position) = self.keys.get("arg").and_then(|it| Some(it.get_ref().as_integer()?.to_string())) {
            self.put("arg", text_value(&position));
        }
        match table {
            "guard" => self.complete_guard()?,
            "check" => self.rename("clears", "proves"),
            "flow" => self.rename("proves", "clears"),
            "sink" => {
                let called = name.trim_end_matches("()").rsplit(['.', ':']).next().unwrap_or(name);
                self.put_if_missing("note", &format!("an argument of `{called}()`"));
            }
            _ => {}
        }
        for key in ["proves", "clears"] {
            self.list(key).into_iter().for_each(|rules| self.put_list(key, &rules));
        }
        if matches!(table, "check" | "sink") {
            self.put_if_missing("arg", "0");
        }
        if table == "check" && !self.has("proves") {
            bail!("a check needs the rules that it rules out, as in proves = [\"path-traversal\"]");
        }
        if table == "flow" && self.keys.len() == 1 && names_file(name) {
            bail!("a sanitiser needs the rules that it rules out, as in clears = [\"xss\"]");
        }
        if let Some(DeValue::Boolean(outcome)) = self.keys.get("on").map(Spanned::get_ref) {
            self.put("on", text_value(&outcome.to_string()));
        }
        if matches!(table, "check" | "guard") && !self.has("on") && !self.has("call") {
            self.put("infers", DeValue::Boolean(true));
        }
        Ok(())
    }

    fn complete_guard(&mut self) -> Result<()> {
        if self.has("role") || self.has("asks") {
            self.put_if_missing("kind", "role");
        }
        match self.text("kind").as_deref() {
            Some("public") => _ = self.keys.remove("kind"),
            None if !self.has("kind") => bail!(
                "a guard needs a kind: \"authentication\", \"role\" or \"object\", or \"public\" for a mark that opens a route"
            ),
            Some("role") if !self.has("asks") => match self.text("role") {
                // Where no argument has that name, it is the role's own.
                Some(word) if word.chars().all(|it| it.is_alphabetic() || "_-".contains(it)) => {
                    self.put("asks", text_value(&word))
                }
                _ => self.put_if_missing("role", "*"),
            },
            _ => {}
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn a_name_is_kept_or_refused_with_its_line(name in "[ab./:#@()é]{0,10}") {
            match read(&format!("language = 'python'\n\nidentity = [{{ name = '{name}' }}]")) {
                Ok((model, rows)) => prop_assert_eq!((model.identity.len(), rows[0].line), (1, 3)),
                Err(error) => prop_assert!(error.to_string().contains("line 3"), "{error}"),
            }
        }
    }
}

//! SARIF 2.1.0. A run may list its results before its rules, so the file is read twice.

use std::path::Path;

use anyhow::{Context, Result};
use percent_encoding::percent_decode_str;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::Value;

use super::record::{Imported, Item, address, brief};
use super::{Sink, stream};
use crate::findings::short_hash;
use crate::rules::catalogue::Severity;

/// How far one `uriBaseId` may lead to another.
const BASE_DEPTH: usize = 8;

/// A run without its results.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Run {
    tool: Value,
    #[serde(default)]
    original_uri_base_ids: Value,
    #[serde(default)]
    artifacts: Value,
}

struct Reader<'a> {
    run: Run,
    root: &'a Path,
    /// Each rule's place in the tool, by its id.
    rules: FxHashMap<String, String>,
    /// The lines on which each kind of result was seen, so that equal code in two places is two results.
    seen: FxHashMap<String, Vec<u32>>,
}

pub fn read(path: &Path, root: &Path, sink: Sink) -> Result<()> {
    let mut readers = Vec::new();
    stream::for_each(path, &["runs", "*"], |_, run: Run| Reader::new(run, root).map(|reader| readers.push(reader)))?;
    stream::for_each(path, &["runs", "*", "results", "*"], |run, result: Value| {
        let reader = readers.get_mut(run).context("the file changed while it was read")?;
        if is_open_flaw(&result) { sink(reader.item(&result)?) } else { Ok(()) }
    })
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn index(value: &Value) -> Option<usize> {
    usize::try_from(value.as_u64()?).ok()
}

fn is_open_flaw(result: &Value) -> bool {
    let is_accepted = |suppression: &Value| matches!(suppression["status"].as_str(), None | Some("accepted"));
    !matches!(text(&result["kind"]), "pass" | "notApplicable" | "informational")
        && result["baselineState"] != "absent"
        && !list(&result["suppressions"]).iter().any(is_accepted)
}

impl<'a> Reader<'a> {
    fn new(run: Run, root: &'a Path) -> Result<Self> {
        run.tool["driver"]["name"].as_str().context("a run has no tool.driver.name")?;
        let extensions = (0..list(&run.tool["extensions"]).len()).map(|number| format!("/extensions/{number}/rules"));
        let mut rules = FxHashMap::default();
        for pointer in extensions.chain(["/driver/rules".to_owned()]) {
            for (number, rule) in run.tool.pointer(&pointer).map_or(&[][..], list).iter().enumerate() {
                rules.insert(text(&rule["id"]).to_owned(), format!("{pointer}/{number}"));
            }
        }
        Ok(Self { run, root, rules, seen: FxHashMap::default() })
    }

    fn item(&mut self, result: &Value) -> Result<(String, Item)> {
        let rule = self.rule(result);
        let id = [&result["ruleId"], &result["rule"]["id"], &rule["id"]]
            .into_iter()
            .find_map(Value::as_str)
            .unwrap_or("unnamed");
        let message = message(&result["message"], rule).context("a result has no message")?;
        let labels = labels(result, rule);
        let tool = text(&self.run.tool["driver"]["name"]);
        let mut imported = Imported::new(tool, id, &message, labels.iter().map(String::as_str).chain([id]));
        let location = &result["locations"][0]["physicalLocation"];
        imported.path = self.path(&location["artifactLocation"]);
        let line = Option::deserialize(&location["region"]["startLine"]);
        imported.line = line.ok().context("a result's startLine is no whole number")?.unwrap_or(0);
        imported.severity = severity(result, rule);
        imported.fix = brief(text(&result["fixes"][0]["description"]["text"]));
        Ok((self.identify(&imported, result), Item::Result(imported)))
    }

    /// By the code, where the tool gives it or its hash, so that a result keeps its id when lines move.
    fn identify(&mut self, imported: &Imported, result: &Value) -> String {
        let snippet = &result["locations"][0]["physicalLocation"]["region"]["snippet"]["text"];
        let code = snippet.as_str().or(result["partialFingerprints"]["primaryLocationLineHash"].as_str());
        // Semgrep writes this where a signed-in user would get the value.
        let anchor = match code.filter(|code| *code != "requires login") {
            Some(code) => code.split_whitespace().collect(),
            None if imported.line > 0 => imported.line.to_string(),
            None => imported.message.clone(),
        };
        let kind = short_hash(&[&imported.tool, &imported.rule, &imported.path, &anchor]);
        let lines = self.seen.entry(kind.clone()).or_default();
        let ordinal = lines.iter().position(|line| *line == imported.line).unwrap_or_else(|| {
            lines.push(imported.line);
            lines.len() - 1
        });
        short_hash(&[&kind, &ordinal.to_string()])
    }

    fn rule(&self, result: &Value) -> &Value {
        let tool = &self.run.tool;
        let component =
            index(&result["rule"]["toolComponent"]["index"]).map_or(&tool["driver"], |at| &tool["extensions"][at]);
        let by_index =
            index(&result["ruleIndex"]).or(index(&result["rule"]["index"])).and_then(|at| component["rules"].get(at));
        let by_id = || tool.pointer(self.rules.get(result["ruleId"].as_str().or(result["rule"]["id"].as_str())?)?);
        by_index.or_else(by_id).unwrap_or(&Value::Null)
    }

    fn path(&self, location: &Value) -> String {
        let listed = index(&location["index"]).filter(|_| location["uri"].is_null());
        let mut location = listed.map_or(location, |at| &self.run.artifacts[at]["location"]);
        let mut uri = text(&location["uri"]).to_owned();
        for _ in 0..BASE_DEPTH {
            location = &self.run.original_uri_base_ids[text(&location["uriBaseId"])];
            if !uri.contains("://") && !uri.starts_with('/') {
                uri.insert_str(0, text(&location["uri"]));
            }
        }
        if uri.contains("://") && !uri.starts_with("file:") { address(&uri) } else { project_path(&uri, self.root) }
    }
}

/// The scan may have run in another folder or on another machine, so the longest ending that exists here wins.
fn project_path(uri: &str, root: &Path) -> String {
    let decoded = percent_decode_str(uri.strip_prefix("file:").unwrap_or(uri)).decode_utf8_lossy().replace('\\', "/");
    let parts: Vec<&str> = decoded.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    let is_absolute = decoded.starts_with('/') || parts.first().is_some_and(|first| first.ends_with(':'));
    if !is_absolute {
        return if parts.is_empty() { ".".into() } else { parts.join("/") };
    }
    let whole = format!("/{}", parts.join("/"));
    let own = Path::new(&whole).strip_prefix(root).ok().map(|rest| rest.to_string_lossy().into_owned());
    let ending = || (0..parts.len()).map(|start| parts[start..].join("/")).find(|ending| root.join(ending).is_file());
    own.or_else(ending).unwrap_or(whole)
}

fn message(message: &Value, rule: &Value) -> Option<String> {
    let by_id = || rule["messageStrings"][message["id"].as_str()?]["text"].as_str().or(message["id"].as_str());
    let template = message["text"].as_str().or(message["markdown"].as_str()).or_else(by_id)?;
    let fill = |filled: String, (number, argument)| filled.replace(&format!("{{{number}}}"), text(argument));
    Some(list(&message["arguments"]).iter().enumerate().fold(template.to_owned(), fill))
}

/// Every place where tools put a CWE or a CVE.
fn labels(result: &Value, rule: &Value) -> Vec<String> {
    let properties =
        [result, rule].into_iter().flat_map(|owner| ["tags", "cwe", "cve"].map(|name| &owner["properties"][name]));
    let mut labels: Vec<String> = properties.filter(|value| !value.is_null()).map(Value::to_string).collect();
    let targets = list(&rule["relationships"]).iter().map(|relationship| &relationship["target"]);
    let taxa = targets.chain(list(&result["taxa"]));
    labels.extend(taxa.map(|taxon| format!("{}-{}", text(&taxon["toolComponent"]["name"]), text(&taxon["id"]))));
    labels
}

fn severity(result: &Value, rule: &Value) -> Severity {
    let score = |owner: &Value| {
        let score = &owner["properties"]["security-severity"];
        score.as_f64().or_else(|| score.as_str()?.parse().ok())
    };
    let level = result["level"].as_str().or(rule["defaultConfiguration"]["level"].as_str());
    match (score(result).or_else(|| score(rule)), level) {
        (Some(9.0..), _) => Severity::Critical,
        (Some(7.0..), _) | (None, Some("error")) => Severity::High,
        (Some(4.0..), _) | (None, Some("warning") | None) => Severity::Medium,
        _ => Severity::Low,
    }
}

//! Reads the findings of a SARIF 2.1.0 log.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use url::Url;

use super::{Finding, Step};
use crate::family;

/// Paths are made relative to `root`, the folder that was scanned.
pub fn findings(log: &[u8], root: &Path) -> Result<Vec<Finding>> {
    let log: Value = serde_json::from_slice(log)?;
    let root = &root.canonicalize()?;
    let mut findings = Vec::new();
    for run in log["runs"].as_array().context("the log has no runs")? {
        let failed = items(&run["invocations"]).any(|invocation| invocation["executionSuccessful"] == false);
        ensure!(!failed, "the log says that the scan failed");
        findings.extend(items(&run["results"]).map(|result| finding(result, run, root)));
    }
    Ok(findings)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn finding(result: &Value, run: &Value, root: &Path) -> Finding {
    let id = result.get("ruleId").unwrap_or(&result["rule"]["id"]);
    let components = std::iter::once(&run["tool"]["driver"]).chain(items(&run["tool"]["extensions"]));
    let by_index = || run["tool"]["driver"]["rules"].get(usize::try_from(result["ruleIndex"].as_u64()?).ok()?);
    let mut rules = components.flat_map(|component| items(&component["rules"]));
    let rule = rules.find(|rule| rule["id"] == *id).or_else(by_index).unwrap_or(&Value::Null);
    let level = result["level"].as_str().or(rule["defaultConfiguration"]["level"].as_str()).unwrap_or("warning");
    let labels = [&rule["properties"], &rule["relationships"], &result["properties"], &result["taxa"]];
    let mut cwe = family::cwes_in(&labels.map(Value::to_string).concat());
    cwe.sort_unstable();
    cwe.dedup();
    let place = step(&result["locations"][0], root);
    let flows = items(&result["codeFlows"]).flat_map(|flow| items(&flow["threadFlows"]));
    Finding {
        rule: string(rule.get("id").unwrap_or(id)),
        cwe,
        path: place.path,
        line: place.line,
        message: string(&result["message"]["text"]),
        entry: None,
        trace: flows.flat_map(|flow| items(&flow["locations"])).map(|hop| step(&hop["location"], root)).collect(),
        new: true,
        standing: level.to_owned(),
        doubt_kind: None,
        is_real: None,
        stops: matches!(level, "error" | "warning") && items(&result["suppressions"]).next().is_none(),
    }
}

fn step(location: &Value, root: &Path) -> Step {
    let physical = &location["physicalLocation"];
    let uri = string(&physical["artifactLocation"]["uri"]);
    Step {
        role: "step".to_owned(),
        path: relative_path(&uri, root).unwrap_or(uri),
        line: physical["region"]["startLine"].as_u64().unwrap_or(0) as usize,
        note: string(&location["message"]["text"]),
    }
}

fn relative_path(uri: &str, root: &Path) -> Option<String> {
    let path = Url::from_directory_path(root).ok()?.join(uri).ok()?.to_file_path().ok()?;
    Some(path.strip_prefix(root).ok()?.to_str()?.replace('\\', "/"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(run: Value, root: &Path) -> Result<Vec<Finding>> {
        findings(json!({"runs": [run]}).to_string().as_bytes(), root)
    }

    fn at(uri: &str, line: usize) -> Value {
        json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}})
    }

    #[test]
    fn rules_give_the_cwe_and_the_level_and_paths_become_relative() {
        let root = std::env::temp_dir().canonicalize().unwrap();
        let absolute = Url::from_file_path(root.join("my app/db.py")).unwrap();
        let run = json!({
            "tool": {"driver": {"rules": [
                {"id": "sql", "properties": {"tags": ["external/cwe/cwe-089"]}},
                {"id": "style", "defaultConfiguration": {"level": "note"}},
            ]}},
            "results": [
                {"ruleId": "sql", "locations": [at(absolute.as_str(), 9)],
                 "codeFlows": [{"threadFlows": [{"locations": [{"location": at("./web.py", 3)}]}]}]},
                {"ruleIndex": 1, "locations": [at("web.py", 1)]},
                {"ruleId": "sql", "locations": [at("web.py", 2)], "suppressions": [{"kind": "inSource"}]},
            ],
        });
        let found = read(run, &root).unwrap();
        assert_eq!(found[0].places().collect::<Vec<_>>(), [("my app/db.py", 9), ("web.py", 3)]);
        assert_eq!(found[0].cwe, [89]);
        let stops: Vec<_> = found.iter().map(|finding| (&*finding.rule, finding.stops)).collect();
        assert_eq!(stops, [("sql", true), ("style", false), ("sql", false)]);
    }

    #[test]
    fn a_failed_scan_is_not_a_clean_one() {
        let run = json!({"invocations": [{"executionSuccessful": false}], "results": []});
        assert!(read(run, &std::env::temp_dir()).is_err());
    }
}

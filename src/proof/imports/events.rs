//! Tools that write one JSON object for each thing seen: nuclei, httpx, ffuf and subdomain finders.

use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::Value;

use super::record::{Asset, Imported, Item, address, brief};
use super::{Sink, stream};
use crate::findings::short_hash;
use crate::proof::scope::Target;
use crate::rules::catalogue::Severity;

/// The fields of all these tools together. Raw requests and responses are skipped unread.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Event {
    template_id: Option<String>,
    info: Value,
    matched_at: Option<String>,
    matcher_name: Option<String>,
    matcher_status: Option<bool>,
    host: Option<String>,
    url: Option<String>,
    /// Older versions of httpx spell it with a hyphen.
    #[serde(alias = "status_code")]
    status_code: Option<u16>,
    failed: bool,
    webserver: Option<String>,
    tech: Option<Vec<String>>,
    /// ffuf's.
    status: Option<u16>,
}

pub fn read_lines(path: &Path, sink: Sink) -> Result<()> {
    super::for_each_line(path, |line| {
        let event: Event = serde_json::from_str(line).map_err(|error| {
            let text = error.to_string();
            anyhow::anyhow!(
                "column {}: {}",
                error.column(),
                text.rsplit_once(" at line ").map_or(&*text, |(cause, _)| cause)
            )
        })?;
        event.send(sink)
    })
}

/// Reads the list of events that `steps` lead to.
pub fn read_list(path: &Path, steps: &[&str], sink: Sink) -> Result<()> {
    stream::for_each(path, steps, |_, event: Event| event.send(sink))
}

/// A host on each line.
pub fn read_hosts(path: &Path, sink: Sink) -> Result<()> {
    super::for_each_line(path, |line| if line.starts_with('#') { Ok(()) } else { sink(host(line)?) })
}

fn host(text: &str) -> Result<(String, Item)> {
    // Certificate logs list wildcards, which show that the name below them exists.
    let target = Target::parse(text.trim_start_matches("*.")).ok();
    let target = target.filter(|_| text.contains(['.', ':']) || text == "localhost");
    let target = target.context("it is no host name, and the file is in no other format that bugb reads")?;
    let is_bare = target.scheme.is_none() && target.port.is_none();
    Ok(Asset::item("list", if is_bare { target.host.to_string() } else { address(text) }, ""))
}

impl Event {
    fn send(self, sink: Sink) -> Result<()> {
        if self.failed || self.matcher_status == Some(false) {
            return Ok(());
        }
        sink(match (&self.template_id, &self.url, self.status_code, self.status, &self.host) {
            (Some(template), ..) => self.nuclei(template)?,
            (_, Some(url), Some(status), ..) => {
                let parts =
                    [status.to_string()].into_iter().chain(self.webserver).chain(self.tech.into_iter().flatten());
                Asset::item("httpx", address(url), &parts.collect::<Vec<_>>().join(", "))
            }
            (_, Some(url), _, Some(status), _) => Asset::item("ffuf", address(url), &status.to_string()),
            (_, None, None, None, Some(name)) => host(name)?,
            _ => bail!("this object is not from nuclei, httpx, ffuf or a subdomain finder, and the file is not SARIF"),
        })
    }

    fn nuclei(&self, template: &str) -> Result<(String, Item)> {
        let text = |name: &str| self.info[name].as_str().unwrap_or_default().trim();
        let place =
            self.matched_at.as_ref().or(self.host.as_ref()).context("a nuclei result has no matched-at and no host")?;
        let rule = self.matcher_name.as_ref().map_or(template.to_owned(), |matcher| format!("{template}:{matcher}"));
        let message = [text("name"), text("description")]
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join(". ");
        let labels = ["cwe-id", "cve-id"].map(|name| self.info["classification"][name].to_string());
        let mut imported =
            Imported::new("nuclei", &rule, &message, labels.iter().map(String::as_str).chain([template]));
        (imported.path, imported.fix) = (address(place), brief(text("remediation")));
        imported.severity = match text("severity").to_lowercase().as_str() {
            "critical" => Severity::Critical,
            "high" => Severity::High,
            "low" | "info" => Severity::Low,
            _ => Severity::Medium,
        };
        Ok((short_hash(&["nuclei", &rule, &imported.path]), Item::Result(imported)))
    }
}
